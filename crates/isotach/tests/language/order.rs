//! The order of the two sides of `place += value`, which depends on their types.

use isotach::prelude::*;

twice! {
    fn next(n: &mut usize) -> usize {
        *n += 1;
        *n
    }

    #[derive(Clone, Copy)]
    pub struct Tally(i32);

    impl std::ops::AddAssign<i32> for Tally {
        fn add_assign(&mut self, more: i32) {
            self.0 += more;
        }
    }

    impl std::ops::SubAssign<Tally> for i32 {
        fn sub_assign(&mut self, less: Tally) {
            *self -= less.0;
        }
    }

    pub struct Row([Tally; 4]);

    impl std::ops::Index<usize> for Row {
        type Output = Tally;

        fn index(&self, k: usize) -> &Tally {
            &self.0[k % 4]
        }
    }

    impl std::ops::IndexMut<usize> for Row {
        fn index_mut(&mut self, k: usize) -> &mut Tally {
            &mut self.0[k % 4]
        }
    }

    fn row(n: &mut usize) -> Row {
        Row([Tally(next(n) as i32); 4])
    }

    fn floats<T: isotach::Float>(start: T) -> [T; 10] {
        let (mut n, mut v) = (0, [start; 10]);
        v[next(&mut n)] += T::from_usize(next(&mut n));
        v[next(&mut n)] -= T::from_usize(next(&mut n));
        v[next(&mut n)] *= T::from_usize(next(&mut n));
        v[next(&mut n)] /= T::from_usize(next(&mut n));
        v[n] %= T::from_usize(next(&mut n));
        v[0] += v[1].abs();
        v
    }

    pub fn generic_places_come_first(a: i32, _: i32, _: &[i32]) -> [f64; 10] {
        floats(a as f64)
    }

    fn bits<T>(mut v: [T; 10], all: [T; 11]) -> [T; 10]
    where
        T: Copy + std::ops::BitAndAssign + std::ops::BitOrAssign + std::ops::BitXorAssign,
        T: std::ops::ShlAssign<usize> + std::ops::ShrAssign<usize>,
    {
        let mut n = 0;
        v[next(&mut n)] &= all[next(&mut n)];
        v[next(&mut n)] |= all[next(&mut n)];
        v[next(&mut n)] ^= all[next(&mut n)];
        v[next(&mut n)] <<= next(&mut n);
        v[next(&mut n)] >>= next(&mut n) - 9;
        v
    }

    pub fn so_do_generic_bits(a: i32, b: i32, _: &[i32]) -> [i32; 10] {
        bits([a; 10], std::array::from_fn(|k| k as i32 + b))
    }

    pub fn primitive_values_come_first(a: i32, b: i32, _: &[i32]) -> [i32; 8] {
        let (mut n, mut v, mut open) = (0, [a; 8], [1; 4]);
        open[next(&mut n)] += next(&mut n) as i32;
        v[next(&mut n)] <<= next(&mut n);
        v[n] += next(&mut n) as i32 + open[2];
        for k in 0..2 {
            v[k * 100] += if k == 1 { continue } else { b };
        }
        v
    }

    pub fn a_structs_place_comes_first(a: i32, b: i32, _: &[i32]) -> [i32; 8] {
        let (mut n, mut grid) = (0, [[(0, Tally(a)); 4]; 2]);
        grid[next(&mut n)][next(&mut n)].1 += next(&mut n) as i32;
        let alias = &mut grid[0];
        alias[n].1 += { n = b as usize; a };
        let (mut own, mut numbers) = (row(&mut n), [0; 2]);
        own[next(&mut n)] += next(&mut n) as i32;
        numbers[next(&mut n) % 2] -= Tally(next(&mut n) as i32);
        let mut seen = 0;
        row(&mut n)[0] += { seen += n as i32; 0 };
        let Row([Tally(w), Tally(x), Tally(y), Tally(z)]) = own;
        [grid[1][2].1.0, grid[0][3].1.0, w - x, y - z, w - y, numbers[0], numbers[1], seen]
    }
}

same_as_rust! {
    generic_places_come_first -> [f64; 10];
    so_do_generic_bits -> [i32; 10];
    primitive_values_come_first -> [i32; 8];
    a_structs_place_comes_first -> [i32; 8];
}

#[test]
fn a_generic_place_is_checked_before_its_value_can_return() -> Result<()> {
    #[kernel]
    fn add<T: Float>(i: usize, y: &mut [T]) {
        y[i] += if i > 0 { return } else { T::ONE };
    }

    for device in crate::devices()? {
        let error = add(&device.stream(), 2, &mut [0.0f32]).unwrap_err();
        assert_eq!(error.kind(), isotach::ErrorKind::OutOfRange);
    }
    Ok(())
}
