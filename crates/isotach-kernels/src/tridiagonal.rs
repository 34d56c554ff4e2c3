//! A tridiagonal solver that an item calls on its own row, a row of segments or a local array.

use isotach::prelude::*;

/// Solves a tridiagonal system by the Thomas algorithm, and leaves the solution in `rhs`.
///
/// Equation `k` is `lower[k] * x[k - 1] + diagonal[k] * x[k] + upper[k] * x[k + 1] = rhs[k]`, so the
/// first of `lower` and the last of `upper` are not read. `diagonal` is overwritten.
///
/// It does not pivot, which is stable for a matrix that is diagonally dominant or positive definite.
/// The item fails if the four lengths differ, or if a pivot is zero.
///
/// ```
/// use isotach::prelude::*;
/// use isotach_kernels::tridiagonal;
///
/// /// One implicit step of diffusion along each row.
/// #[kernel]
/// fn diffuse(i: usize, u: &mut View<f64, 2>) {
///     let (beside, mut diagonal) = ([-1.0; 3], [2.0, 3.0, 2.0]);
///     tridiagonal::solve(&beside, &mut diagonal, &beside, u.row_mut(i));
/// }
///
/// let stream = Device::open("cpu")?.stream();
/// let mut u = stream.upload_nd(&[0.0, 4.0, 0.0], [1, 3], Layout::RowMajor)?;
/// diffuse(&stream, 1, &mut u)?;
/// assert!(u.to_vec()?.iter().zip([1.0, 2.0, 1.0]).all(|(a, b)| (a - b).abs() < 1e-14));
/// # Ok::<(), isotach::Error>(())
/// ```
#[portable]
pub fn solve<T: Float>(lower: &[T], diagonal: &mut [T], upper: &[T], rhs: &mut [T]) {
    let n = rhs.len();
    assert!(
        lower.len() == n && diagonal.len() == n && upper.len() == n,
        "a tridiagonal system's three diagonals must each be as long as its right-hand side"
    );
    // Each equation is divided by its pivot, and `diagonal` takes what that leaves of `upper`.
    let (mut above, mut value) = (T::ZERO, T::ZERO);
    for k in 0..n {
        let below = if k > 0 { lower[k] } else { T::ZERO };
        let pivot = diagonal[k] - below * above;
        assert!(
            pivot != T::ZERO,
            "a tridiagonal system has a pivot of zero; use `lu` unless it is diagonally dominant"
        );
        above = if k + 1 < n { upper[k] / pivot } else { T::ZERO };
        value = (rhs[k] - below * value) / pivot;
        (diagonal[k], rhs[k]) = (above, value);
    }
    for back in 1..n {
        let k = n - 1 - back;
        value = rhs[k] - diagonal[k] * value;
        rhs[k] = value;
    }
}
