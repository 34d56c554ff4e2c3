//! Arrays as slices, getters, `Index`, and several borrows at once.

twice! {
    const COEFFICIENTS: [i32; 3] = [2, -1, 5];
    const WEIGHTS: &[i32] = &[1, 4, 1];
    static TABLE: [[i32; 2]; 4] = [[1, 2], [3, 4], [5, 6], [7, 8]];

    fn polynomial(coefficients: &[i32], x: i32) -> i32 {
        assert!(!coefficients.is_empty());
        coefficients[1..].iter().fold(coefficients[0], |total, c| total * x + c)
    }

    fn sort(items: &mut [i32]) {
        for end in 1..items.len() {
            let mut k = end;
            while k > 0 && items[k - 1] > items[k] {
                items.swap(k - 1, k);
                k -= 1;
            }
        }
    }

    pub fn arrays_as_slices(a: i32, b: i32, all: &[i32]) -> ([i32; 4], [i32; 5]) {
        let mut local = [a, b, 3, a * b];
        sort(&mut local);
        let k = b as usize;
        let values = [
            polynomial(&local, b),
            polynomial(&COEFFICIENTS, a),
            polynomial(&all[k..k + 3], a),
            TABLE[k % 4][k / 4] + TABLE.len() as i32,
            WEIGHTS[k % 3] * WEIGHTS.iter().sum::<i32>(),
        ];
        (local, values)
    }

    #[derive(Clone, Copy, Default)]
    pub struct Point {
        x: i32,
        y: i32,
    }

    impl Point {
        fn larger(&self) -> &i32 {
            if self.x > self.y { &self.x } else { &self.y }
        }

        fn positive(&self) -> Option<&i32> {
            if self.x > 0 { Some(&self.x) } else { None }
        }

        fn shift(&mut self, by: i32) {
            self.x += by;
        }
    }

    impl std::ops::Index<usize> for Point {
        type Output = i32;

        fn index(&self, axis: usize) -> &Self::Output {
            match axis {
                0 => &self.x,
                1 => &self.y,
                _ => panic!("a point has two axes"),
            }
        }
    }

    impl std::ops::IndexMut<usize> for Point {
        fn index_mut(&mut self, axis: usize) -> &mut Self::Output {
            match axis {
                0 => &mut self.x,
                1 => &mut self.y,
                _ => panic!("a point has two axes"),
            }
        }
    }

    pub struct Matrix<T, const N: usize>([[T; N]; N]);

    impl<T, const N: usize> std::ops::Index<(usize, usize)> for Matrix<T, N> {
        type Output = T;

        fn index(&self, (row, column): (usize, usize)) -> &T {
            &self.0[row][column]
        }
    }

    impl<T, const N: usize> std::ops::IndexMut<(usize, usize)> for Matrix<T, N> {
        fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut T {
            &mut self.0[row][column]
        }
    }

    pub fn indexing(a: i32, b: i32, _: &[i32]) -> [i32; 5] {
        let (k, mut point) = (b as usize, Point { x: a, y: b });
        point[k % 2] += 3;
        let mut grid = Matrix([[Point::default(); 2]; 2]);
        grid[(k % 2, 1)] = point;
        grid[(1, k / 4)].shift(a);
        if a > 0 {
            grid[(0, 1)][1] -= 1;
        }
        let positive = point.positive().map_or(0, |x| *x);
        [grid[(1, 1)][0], grid[(0, 1)].y, grid[(1, 0)][0].abs(), *point.larger(), positive]
    }

    fn exchange(x: &mut i32, y: &mut i32) {
        (*x, *y) = (*y + 1, *x * 2);
    }

    pub fn disjoint_fields(a: i32, b: i32, _: &[i32]) -> [i32; 4] {
        let (k, mut points) = (b as usize % 2, [Point { x: a, y: b }; 2]);
        exchange(&mut points[k].x, &mut points[0].y);
        [points[0].x, points[0].y, points[1].x, points[1].y]
    }
}

same_as_rust! {
    arrays_as_slices -> ([i32; 4], [i32; 5]);
    indexing -> [i32; 5];
    disjoint_fields -> [i32; 4];
}

#[test]
fn two_fields_of_an_output_element_are_both_written() -> isotach::Result<()> {
    #[isotach::kernel]
    fn exchange(i: usize, pairs: &mut [(i32, i32)], rows: &mut [[i32; 3]]) {
        std::mem::swap(&mut pairs[i].0, &mut pairs[i].1);
        rows[i].swap(0, 2);
    }

    for device in crate::devices()? {
        let (mut pairs, mut rows) = ([(1, 2); 70], [[1, 2, 3]; 70]);
        exchange(&device.stream(), 70, &mut pairs[..], &mut rows[..])?;
        assert_eq!((pairs, rows), ([(2, 1); 70], [[3, 2, 1]; 70]));
    }
    Ok(())
}

#[test]
fn a_constants_slice_is_read_or_refused_even_when_a_branch_chooses_it() -> isotach::Result<()> {
    use isotach::prelude::*;

    #[portable]
    #[derive(Clone, Copy)]
    struct Table<'a>(&'a [u32]);

    const FIXED: Table = Table(&[5]);

    #[kernel]
    fn choose(i: usize, given: Table, y: &mut [u32]) {
        let table = if i == 0 { given } else { FIXED };
        // After an update, the item cannot be run again by other code.
        y[i] += 1;
        y[i] += table.0[0];
    }

    for device in crate::devices()? {
        let mut y = [0; 2];
        let outcome = choose(&device.stream(), 2, Table::bind(&[3]), &mut y);
        if device.name() == "interpreter" {
            let error = outcome.unwrap_err().to_string();
            assert!(error.contains("a slice of the host's"), "{error}");
        } else {
            assert_eq!((outcome, y), (Ok(()), [4, 6]));
        }
    }
    Ok(())
}

#[test]
fn a_constant_reference_can_be_followed() -> isotach::Result<()> {
    const WEIGHTS: &[u32] = &[3, 5];
    const OFFSET: &u32 = &10;

    #[isotach::kernel]
    fn weigh(i: usize, y: &mut [u32]) {
        y[i] = (*WEIGHTS)[i] + *OFFSET;
    }

    for device in crate::devices()? {
        let mut y = [0; 2];
        weigh(&device.stream(), 2, &mut y)?;
        assert_eq!(y, [13, 15]);
    }
    Ok(())
}
