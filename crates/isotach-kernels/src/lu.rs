//! LU with partial pivoting, for a small dense system that belongs to one item.
//!
//! [`factor`] and [`solve`] take a matrix whose rows lie end to end: a local array, a row of segments
//! or a row of a view with two axes. Those in [`view`] take a row of a view with three.
//!
//! ```
//! use isotach::prelude::*;
//! use isotach_kernels::lu;
//!
//! #[kernel]
//! fn solve_each(i: usize, a: &mut View<f64, 3>, b: &mut View<f64, 2>) {
//!     let mut pivots = [0; 2];
//!     assert!(lu::view::factor(a.row_mut(i), &mut pivots), "the matrix is singular");
//!     lu::view::solve(a.row(i), &pivots, b.row_mut(i));
//! }
//!
//! let stream = Device::open("cpu")?.stream();
//! let mut a = stream.upload_nd(&[0.0, 2.0, 4.0, 1.0], [1, 2, 2], Layout::RowMajor)?;
//! let mut b = stream.upload_nd(&[6.0, 11.0], [1, 2], Layout::RowMajor)?;
//! solve_each(&stream, 1, &mut a, &mut b)?;
//! assert_eq!(b.to_vec()?, [2.0, 3.0]);
//! # Ok::<(), isotach::Error>(())
//! ```

use isotach::prelude::*;

/// Defines the two functions for one type of matrix. Beside them, `at(n, i, j)` must index an element.
macro_rules! lu {
    (|$a:ident: $matrix:ty, $n:ident| $is_square:expr) => {
        /// Replaces a matrix by its factors, and says whether it has them: it is not singular.
        ///
        /// `pivots` has an entry for each row, and receives the row that was swapped with it. `L` is
        /// left below the diagonal, without its ones. The item fails if the sizes do not agree.
        #[portable]
        #[must_use = "the factors of a singular matrix solve nothing"]
        pub fn factor<T: Float>($a: &mut $matrix, pivots: &mut [u32]) -> bool {
            let $n = pivots.len();
            assert!(
                $is_square,
                "an LU's matrix must be square, with a pivot for each row"
            );
            let mut is_regular = true;
            for k in 0..$n {
                let (mut row, mut pivot) = (k, $a[at($n, k, k)]);
                for i in k + 1..$n {
                    if $a[at($n, i, k)].abs() > pivot.abs() {
                        (row, pivot) = (i, $a[at($n, i, k)]);
                    }
                }
                pivots[k] = row as u32;
                // A NaN is no pivot either.
                is_regular &= pivot.abs() > T::ZERO;
                for j in 0..$n {
                    ($a[at($n, k, j)], $a[at($n, row, j)]) = ($a[at($n, row, j)], $a[at($n, k, j)]);
                }
                for i in k + 1..$n {
                    let multiple = $a[at($n, i, k)] / pivot;
                    $a[at($n, i, k)] = multiple;
                    for j in k + 1..$n {
                        let taken = multiple * $a[at($n, k, j)];
                        $a[at($n, i, j)] -= taken;
                    }
                }
            }
            is_regular
        }

        /// Replaces a right-hand side by the solution, given what [`factor`] has made of the matrix.
        ///
        /// The item fails if the sizes do not agree.
        #[portable]
        pub fn solve<T: Float>($a: &$matrix, pivots: &[u32], rhs: &mut [T]) {
            let $n = pivots.len();
            assert!(
                $is_square && rhs.len() == $n,
                "an LU's matrix must be square, with a pivot and a right-hand side for each row"
            );
            for i in 0..$n {
                rhs.swap(i, pivots[i] as usize);
                let mut rest = rhs[i];
                for j in 0..i {
                    rest -= $a[at($n, i, j)] * rhs[j];
                }
                rhs[i] = rest;
            }
            for i in (0..$n).rev() {
                let mut rest = rhs[i];
                for j in i + 1..$n {
                    rest -= $a[at($n, i, j)] * rhs[j];
                }
                rhs[i] = rest / $a[at($n, i, i)];
            }
        }
    };
}

#[portable]
fn at(n: usize, i: usize, j: usize) -> usize {
    i * n + j
}

lu!(|a: [T], n| a.len() == n * n);

/// The same for a matrix that is a view.
pub mod view {
    use isotach::prelude::*;

    #[portable]
    fn at(_: usize, i: usize, j: usize) -> [usize; 2] {
        [i, j]
    }

    lu!(|a: View<T, 2>, n| a.shape() == [n, n]);
}
