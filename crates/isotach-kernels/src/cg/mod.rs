//! Conjugate gradients with a Jacobi preconditioner, for symmetric positive definite systems.
//!
//! ```
//! use isotach::prelude::*;
//! use isotach_kernels::cg::{Options, Outcome, Solver};
//! use isotach_kernels::sparse::{Csr, Stencil};
//!
//! let stream = Device::best()?.stream();
//! let a = Csr::laplacian(Stencil::FivePoint, 8)?;
//! let b = stream.upload(&a.row_sums()?)?;
//! let mut x = stream.zeros::<f64>(a.rows())?;
//! let report = Solver::new(&stream, &a)?.solve(&stream, &b, &mut x, Options::default())?;
//! assert_eq!(report.outcome, Outcome::Converged);
//! assert!(x.to_vec()?.iter().all(|x| (x - 1.0).abs() < 1e-7));
//! # Ok::<(), isotach::Error>(())
//! ```

mod passes;
mod report;
mod round;
mod suitability;
mod verdict;

use isotach::Result;
use isotach::prelude::*;

use crate::checks::{check_length, invalid};
use crate::sparse::{Border, Csr, Matrix};
use crate::vector;
use passes::Record;
pub use report::{Options, Outcome, Progress, Report};
use round::Job;
pub use suitability::Refusal;
#[doc(hidden)]
pub use suitability::{Entry, check_square, checked_diagonal};

/// A matrix, its preconditioner and the work space, ready for any number of right-hand sides.
#[derive(Debug)]
pub struct Solver {
    matrix: Matrix,
    inverse: Buffer<f64>,
    r: Buffer<f64>,
    p: Buffer<f64>,
    q: Buffer<f64>,
    /// A p in the rows that are not in the matrix's slices. Empty if there are none.
    apart: Buffer<f64>,
    record: Buffer<Record>,
}

impl Solver {
    /// Copies a matrix to the stream's device.
    ///
    /// Refuses one that is not square, is not symmetric, or has a diagonal entry or a 2 × 2 minor
    /// that shows it is not positive definite.
    pub fn new(stream: &Stream, matrix: &Csr) -> Result<Self, Refusal> {
        check_square(matrix.rows(), matrix.cols())?;
        let diagonal = checked_diagonal(matrix, 0, &[])?;
        Ok(Self::unchecked(stream, diagonal, || {
            Matrix::new(stream, matrix)
        })?)
    }

    /// For `isotach-mpi`, whose matrix is one rank's rows. It is made once the diagonal is freed.
    #[doc(hidden)]
    pub fn unchecked(
        stream: &Stream,
        mut diagonal: Vec<f64>,
        matrix: impl FnOnce() -> Result<Matrix>,
    ) -> Result<Self> {
        diagonal.iter_mut().for_each(|value| *value = value.recip());
        let inverse = stream.upload(&diagonal)?;
        drop(diagonal);
        let (n, matrix) = (inverse.len(), matrix()?);
        Ok(Self {
            apart: stream.zeros(if matrix.has_rows_apart() { n } else { 0 })?,
            matrix,
            inverse,
            r: stream.zeros(n)?,
            p: stream.zeros(n)?,
            q: stream.zeros(n)?,
            record: stream.zeros(1)?,
        })
    }

    /// The matrix on the device.
    pub fn matrix(&self) -> &Matrix {
        &self.matrix
    }

    /// The bytes that an iteration reads and writes: the matrix, and twelve passes over a vector.
    #[doc(hidden)]
    pub fn bytes_per_iteration(&self) -> usize {
        self.matrix.bytes() + 12 * size_of::<f64>() * self.matrix.rows()
    }

    /// Solves `A x = b`, starting from zero. `x` is left as it was after the reported iteration,
    /// and is a solution only if the outcome is [`Outcome::Converged`].
    pub fn solve(
        &mut self,
        stream: &Stream,
        b: &Buffer<f64>,
        x: &mut Buffer<f64>,
        options: Options,
    ) -> Result<Report> {
        self.solve_watched(stream, b, x, options, |_| {})
    }

    /// As [`Self::solve`], and calls `watch` every few dozen iterations.
    pub fn solve_watched(
        &mut self,
        stream: &Stream,
        b: &Buffer<f64>,
        x: &mut Buffer<f64>,
        options: Options,
        mut watch: impl FnMut(Progress),
    ) -> Result<Report> {
        self.solve_with_border(stream, None, b, x, options, &mut watch)
    }

    /// The solve of one process or, for `isotach-mpi`, of one rank among several. There each
    /// reduction spans them all, so all take the same branches.
    #[doc(hidden)]
    pub fn solve_with_border(
        &mut self,
        stream: &Stream,
        border: Option<&mut (dyn Border + '_)>,
        b: &Buffer<f64>,
        x: &mut Buffer<f64>,
        options: Options,
        watch: &mut dyn FnMut(Progress),
    ) -> Result<Report> {
        let n = self.matrix.rows();
        let (tolerance, limit) = (options.tolerance, options.limit(n));
        check_length("b", b.len(), n)?;
        check_length("x", x.len(), n)?;
        if !(0.0..f64::INFINITY).contains(&tolerance) {
            return Err(invalid(format!(
                "the tolerance must be finite and not negative, not {tolerance}"
            )));
        }
        let mut job = Job {
            stream,
            border,
            watch,
            options,
            limit,
            iterations: 0,
        };
        self.run(&mut job, b, x)
    }

    /// The true relative residual ‖b − A x‖ / ‖b‖ of any x, or 0 if there is none.
    pub fn residual(&mut self, stream: &Stream, b: &Buffer<f64>, x: &Buffer<f64>) -> Result<f64> {
        self.residual_with_border(stream, None, b, x)
    }

    /// Is to [`Self::residual`] as [`Self::solve_with_border`] is to a solve.
    #[doc(hidden)]
    pub fn residual_with_border(
        &mut self,
        stream: &Stream,
        border: Option<&mut (dyn Border + '_)>,
        b: &Buffer<f64>,
        x: &Buffer<f64>,
    ) -> Result<f64> {
        check_length("b", b.len(), self.matrix.rows())?;
        self.multiply(stream, border, x)?;
        vector::axpy(stream, -1.0, b, &mut self.q)?;
        let (error, size) = (
            vector::Norm::of(stream, &self.q)?,
            vector::Norm::of(stream, b)?,
        );
        Ok(error.over(size))
    }

    /// Queues `q = A x`.
    fn multiply(
        &mut self,
        stream: &Stream,
        border: Option<&mut (dyn Border + '_)>,
        x: &Buffer<f64>,
    ) -> Result<()> {
        let Self { matrix, q, .. } = self;
        match border {
            Some(border) => matrix.multiply_with_border(stream, border, x, q),
            None => matrix.multiply(stream, x, q),
        }
    }
}
