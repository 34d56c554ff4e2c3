//! Functions and operators that have namesakes, where Rust and a kernel still find the same one.

use isotach::prelude::*;

twice! {
    pub trait Scalar: Copy {
        fn sqrt(self) -> Self;
        fn halved(self) -> Self;
    }

    impl Scalar for f64 {
        fn sqrt(self) -> f64 {
            -self
        }

        fn halved(self) -> f64 {
            self / 2.0
        }
    }

    fn root<T: Scalar>(x: T) -> T {
        x.sqrt()
    }

    pub fn a_trait_may_share_a_name_with_std(a: i32, _: i32, _: &[i32]) -> [f64; 4] {
        let x = a as f64;
        [root(x), Scalar::sqrt(x), <f64 as Scalar>::sqrt(x), x.halved()]
    }

    pub trait Norm {
        fn size(&self) -> f64;

        fn weight(&self) -> f64 {
            1.0
        }

        fn unit() -> f64 {
            2.0
        }

        fn times(&self, by: impl Scalar) -> f64;

        fn ignoring<U>(&self, _: U) -> f64 {
            self.size()
        }
    }

    #[derive(Clone, Copy)]
    pub struct Pair<T: Copy, const N: usize>([T; N]);

    impl<T: isotach::Float, const N: usize> Norm for Pair<T, N> {
        fn size(&self) -> f64 {
            self.0[0].to_f64()
        }

        fn times(&self, _: impl Scalar) -> f64 {
            3.0
        }
    }

    impl Pair<f64, 2> {
        fn size(&self) -> f64 {
            self.0[1]
        }
    }

    impl<T: Copy, const N: usize> Pair<T, N> {
        fn weight(&self) -> f64 {
            N as f64
        }
    }

    #[allow(clippy::clone_on_copy)]
    pub fn a_marked_function_may_hide_a_traits(a: i32, b: i32, _: &[i32]) -> [f64; 7] {
        let (wide, narrow) = (Pair([a as f64, b as f64]), Pair([a as f32]));
        [
            wide.size(),
            narrow.clone().size(),
            wide.weight(),
            Norm::weight(&wide),
            Pair::<f32, 1>::unit(),
            wide.times(1.0),
            Norm::ignoring(&wide, 0),
        ]
    }

    pub trait Twice: Copy {
        fn twice(self) -> [Self; 2] {
            [self; 2]
        }
    }

    impl<T: Copy> Twice for T {}

    fn both<T: isotach::Float, U: Twice + Scalar>(x: T, y: U) -> (T, U) {
        (Twice::twice(x)[0], y.twice()[1])
    }

    fn float<T: isotach::Float>(x: T) -> T {
        x.twice()[1]
    }

    pub fn a_blanket_impl_can_be_called(a: i32, b: i32, _: &[i32]) -> [f64; 5] {
        let (x, y) = both(a as f64, b as f64);
        [x, y, float(x), 3.twice()[0] as f64, Twice::twice(Pair([y]))[0].0[0]]
    }

    #[allow(clippy::op_ref, clippy::cloned_instead_of_copied)]
    pub fn references_to_numbers_have_stds_meaning(a: i32, b: i32, all: &[i32]) -> [i32; 6] {
        let (first, mut total) = (all.first().unwrap(), [0; 2]);
        for x in all.iter().filter(|x| x.is_positive()) {
            total[(x % 2) as usize] += x;
            total[0] -= -x * first;
        }
        assert_eq!(first, &all[0]);
        let same = all.iter().cloned().zip(all).all(|(x, y)| &x == y);
        [total[0], total[1], *first.max(&a), first.pow(2) + &b, same as i32, all.iter().map(|x| x + 1).sum()]
    }
}

same_as_rust! {
    a_trait_may_share_a_name_with_std -> [f64; 4];
    a_marked_function_may_hide_a_traits -> [f64; 7];
    a_blanket_impl_can_be_called -> [f64; 5];
    references_to_numbers_have_stds_meaning -> [i32; 6];
}

#[test]
fn operators_for_references_and_unmarked_traits_may_exist_beside_a_kernel() -> Result<()> {
    #[portable]
    #[derive(Clone, Copy)]
    struct Metres(f64);

    #[portable]
    impl std::ops::Add for Metres {
        type Output = f64;

        fn add(self, other: Self) -> f64 {
            self.0 + other.0
        }
    }

    impl std::ops::Add for &Metres {
        type Output = f64;

        fn add(self, _: Self) -> f64 {
            0.0
        }
    }

    /// Rust finds std's methods of an `f64` before these.
    #[allow(dead_code)]
    trait Signed: Sized {
        fn abs(&self) {}
        fn sqrt(self) {}
    }

    impl Signed for f64 {}

    #[kernel]
    fn length(i: usize, a: &Metres, y: &mut [f64]) {
        y[i] = (*a + *a).abs().sqrt() + y[i].abs().to_f64();
    }

    let mut y = [-1.0];
    length(&Device::open("cpu")?.stream(), 1, Metres(-2.0), &mut y)?;
    assert_eq!(y, [3.0]);
    Ok(())
}

#[test]
fn the_host_calls_an_enums_own_equality() {
    #[portable]
    #[derive(Clone, Copy)]
    enum Side {
        Left,
        Right,
    }

    impl PartialEq for Side {
        fn eq(&self, _: &Self) -> bool {
            true
        }
    }

    #[portable]
    fn same(a: Side, b: Side) -> bool {
        a == b
    }

    assert!(same(Side::Left, Side::Right));
}
