//! The ways in which kernels and their helpers are declared, named and imported.

use isotach::prelude::*;

/// A user's own alias must not reach the macros' output.
type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

mod dot {
    /// The inner product, with nothing imported.
    #[isotach::kernel(reduce = isotach::Sum)]
    #[inline]
    pub fn dot<Real: isotach::Float>(i: usize, x: &[Real], y: &[Real]) -> Real {
        x[i] * y[i]
    }
}
use dot::dot;

mod physics {
    use isotach::{Float, portable};

    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    #[portable]
    #[repr(C)]
    pub struct Vector<T> {
        pub x: T,
        pub y: T,
    }

    #[portable]
    impl<T: Float> Vector<T> {
        pub const ORIGIN: Self = Self {
            x: T::ZERO,
            y: T::ZERO,
        };

        pub fn new(x: T, y: T) -> Self {
            Self { x, y }
        }

        pub fn norm(&self) -> T {
            [self.x, self.y].iter().map(|&c| c * c).sum::<T>().sqrt()
        }

        pub fn scale(&mut self, by: T) {
            self.x *= by;
            self.y *= by;
        }
    }

    #[portable]
    impl<T: Float> std::ops::Add for Vector<T> {
        type Output = Self;

        fn add(self, other: Self) -> Self::Output {
            Self::new(self.x + other.x, self.y + other.y)
        }
    }

    #[portable]
    impl std::ops::Mul<Vector<f32>> for f32 {
        type Output = Vector<f32>;

        fn mul(self, v: Vector<f32>) -> Vector<f32> {
            Vector::new(self * v.x, self * v.y)
        }
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    #[portable]
    pub enum Phase {
        #[default]
        Solid,
        Liquid,
    }

    #[portable]
    #[derive(Clone, Copy)]
    pub struct Metres(pub f32);

    #[portable]
    pub trait Force {
        fn at(&self, place: Vector<f32>) -> Vector<f32>;

        fn strength(&self) -> f32 {
            self.at(Vector::ORIGIN).norm()
        }
    }

    #[portable]
    pub const fn square(x: f32) -> f32 {
        x * x
    }
}
use physics::{Force, Metres, Phase, Vector, square as squared};

#[portable]
#[derive(Clone, Copy)]
struct Gravity;

#[portable]
impl Force for Gravity {
    fn at(&self, _: Vector<f32>) -> Vector<f32> {
        Vector::new(0.0, -2.0)
    }
}

/// A functor that carries a table.
#[portable]
struct Field<'a> {
    table: &'a [Vector<f32>],
    gain: f32,
}

#[portable]
impl Force for Field<'_> {
    fn at(&self, place: Vector<f32>) -> Vector<f32> {
        self.gain * self.table[place.x as usize]
    }
}

#[kernel]
fn push(i: usize, force: &impl Force, phase: Phase, places: &mut [Vector<f32>]) {
    if phase == Phase::Liquid {
        places[i] = places[i] + force.at(places[i]);
        places[i].scale(force.strength());
    }
}

#[test]
fn traits_and_types_work_across_modules() -> Result {
    for device in crate::devices()? {
        let stream = device.stream();
        let mut places = stream.upload(&[Vector::new(1.0f32, 3.0); 40])?;
        push(&stream, 40, Gravity, Phase::Solid, &mut places)?;
        push(&stream, 40, Gravity, Phase::Liquid, &mut places)?;
        assert_eq!(places.to_vec()?, [Vector::new(2.0, 2.0); 40]);
        let table =
            stream.upload(&[(3.0, 4.0), (0.0, 0.0), (1.0, 0.5)].map(|(x, y)| Vector { x, y }))?;
        push(
            &stream,
            40,
            Field::bind(&table, 2.0),
            Phase::Liquid,
            &mut places,
        )?;
        assert_eq!(places.to_vec()?, [Vector::new(40.0, 30.0); 40]);
        assert_eq!(
            dot(&stream, 2, &vec![1.0, 2.0], &vec![3.0, 4.0])?.get()?,
            11.0
        );
    }
    Ok(())
}

#[test]
fn parameters_take_any_name_and_pattern() -> Result {
    #[kernel(reduce = Sum)]
    #[allow(non_snake_case)]
    fn named<T: Float, const N: usize>(
        _i: usize,
        stream: Vector<T>,
        (range, _): (f32, u8),
        Metres(length): Metres,
        mut value: f32,
        A: &[T; N],
        r#type: bool,
    ) -> f32 {
        const HALF: f32 = 0.5;
        use std::f32::consts::PI;
        let (T0, cx) = (Metres(squared(length)), A[N - 1].to_f32());
        value += if r#type { PI.floor() } else { HALF };
        stream.norm().to_f32() + range + T0.0 + value + cx
    }

    let stream = Device::best()?.stream();
    let vector = Vector::new(3.0f64, 4.0);
    let total = named(
        &stream,
        2,
        vector,
        (1.0, 0),
        Metres(3.0),
        2.0,
        [7.0, 8.0],
        true,
    )?;
    assert_eq!(total.get()?, 56.0);
    Ok(())
}

macro_rules! elementwise {
    ($name:ident: $t:ty, $x:ident => $formula:expr, $($bias:literal)?) => {
        #[kernel]
        fn $name(i: usize, input: &[$t], output: &mut [$t]) {
            let $x = input[i];
            output[i] = 2 as $t * $formula $(+ $bias)?;
        }
    };
}

elementwise!(after: u32, i => i + 1, 5);
elementwise!(halve: f32, input => input.abs() / 4.0,);

#[test]
fn macros_make_kernels() -> Result {
    let stream = Device::best()?.stream();
    let (mut integers, mut floats) = (vec![0; 2], vec![0.0]);
    after(&stream, 2, &vec![10, 20], &mut integers)?;
    halve(&stream, 1, &vec![-3.0], &mut floats)?;
    assert_eq!((integers, floats), (vec![27, 47], vec![1.5]));
    Ok(())
}

#[kernel]
fn multiply(
    [ti, tj]: [usize; 2],
    team: Team,
    a: &View<f32, 2>,
    b: &View<f32, 2>,
    c: &mut View<f32, 4>,
) {
    const T: usize = 4;
    let mut left = team.scratch([T, T], 0.0f32);
    let mut right = team.scratch([T, T], 0.0f32);
    for start in (0..a.shape()[1]).step_by(T) {
        team.for_each([T, T], |[r, s]| {
            left[[r, s]] = a[[T * ti + r, start + s]];
            right[[r, s]] = b[[start + r, T * tj + s]];
        });
        team.for_each([T, T], |[r, s]| {
            c[[ti, tj, r, s]] = c[[ti, tj, r, s]].max(0.0);
            let term = |k: usize| left[[r, k]].abs() * right[[k, s]];
            c[[ti, tj, r, s]] += (0..T).map(term).sum::<f32>();
        });
    }
}

#[test]
fn a_tiled_matrix_product_is_safe_code() -> Result {
    let entries: Vec<f32> = (0..64).map(|k| (k % 7) as f32).collect();
    let entry = |k: usize| {
        (0..8)
            .map(|m| entries[k / 8 * 8 + m] * entries[m * 8 + k % 8])
            .sum()
    };
    for device in crate::devices()? {
        let stream = device.stream();
        let a = stream.upload_nd(&entries, [8, 8], Layout::RowMajor)?;
        let mut c = stream.zeros_nd([8, 8], Layout::RowMajor)?;
        multiply(&stream, [2, 2], &a, &a, &mut c.tiles_mut([4, 4])?)?;
        assert_eq!(c.to_vec()?, (0..64).map(entry).collect::<Vec<f32>>());
    }
    Ok(())
}

#[test]
fn a_generic_element_keeps_its_fields() -> isotach::Result<()> {
    #[kernel(reduce = isotach::Sum)]
    fn products<T: isotach::Float>(i: usize, pairs: &[(T, [T; 1])]) -> T {
        pairs[i].0 * pairs[i].1[0]
    }

    let stream = isotach::Device::open("reference")?.stream();
    let total = products(&stream, 2, &[(2.0f32, [3.0]), (4.0, [5.0])])?;
    assert_eq!(total.get()?, 26.0);
    Ok(())
}
