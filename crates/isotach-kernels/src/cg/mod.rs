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
mod suitability;

use isotach::Result;
use isotach::prelude::*;

use crate::checks::{check_length, invalid};
use crate::sparse::{Border, Csr, Matrix};
use crate::vector;
use passes::Record;
pub use report::{Options, Outcome, Progress, Report};
pub use suitability::Refusal;
#[doc(hidden)]
pub use suitability::{check_square, checked_diagonal};

/// The iterations queued between two waits for the device.
const BURST: usize = 32;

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

/// The sums that one iteration hands to the next, without leaving the device.
struct Sums {
    rz: Value<f64>,
    rr: Value<f64>,
}

impl Solver {
    /// Copies a matrix to the stream's device.
    ///
    /// Refuses one that is not square, is not symmetric, or has a diagonal entry or a 2 × 2 minor
    /// that shows it is not positive definite.
    pub fn new(stream: &Stream, matrix: &Csr) -> Result<Self, Refusal> {
        check_square(matrix.rows(), matrix.cols())?;
        let diagonal = checked_diagonal(matrix, 0, |_, _| None)?;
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

    /// Solves `A x = b`, starting from zero. `x` is left as it was after the reported iteration.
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
        mut border: Option<&mut (dyn Border + '_)>,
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

        let (plain, weighted) = passes::cg_sizes(stream, n, b, &self.inverse)?;
        let (plain, weighted) = (plain.get()?, weighted.get()?);
        if plain <= 0.0 || !plain.is_finite() {
            stream.fill(x, 0.0)?;
            let (outcome, residual) = if plain <= 0.0 {
                (Outcome::Converged, 0.0)
            } else {
                (Outcome::OutOfRange, f64::NAN)
            };
            return Ok(Report {
                outcome,
                iterations: 0,
                residual,
            });
        }
        // Puts r · r and r · z equally far from 1, so that neither overflows nor underflows.
        // A power of two changes no digit of the result.
        let scale = vector::reciprocal_power_of_two(plain.sqrt() * weighted.sqrt());
        let (rz, rr) = passes::cg_start(
            stream,
            n,
            scale,
            b,
            &self.inverse,
            x,
            &mut self.r,
            &mut self.p,
        )?;
        if let Some(border) = &mut border {
            border.pack(stream, &self.p)?;
            border.exchange(stream, &mut || Ok(()))?;
        }
        let bb = rr.get()?;
        let goal = tolerance * (tolerance * bb);
        let progress = |record: &Record| Progress {
            iterations: record.iterations,
            residual: record.rr.sqrt() / bb.sqrt(),
        };

        let mut record = Record {
            iterations: 0,
            rr: bb,
            rz: 0.0,
            pq: 0.0,
        };
        stream.fill(&mut self.record, record)?;
        let (mut sums, mut queued) = (Sums { rz, rr }, 0);
        let mut outcome = loop {
            if !bb.is_normal() || !record.rr.is_finite() {
                break Outcome::OutOfRange;
            } else if record.rr <= goal {
                break Outcome::Converged;
            } else if record.iterations < queued {
                break breakdown(&record);
            } else if queued == limit {
                break Outcome::IterationLimit;
            }
            for _ in 0..BURST.min(limit - queued) {
                sums = self.iterate(stream, border.as_deref_mut(), queued, &sums, goal, x)?;
                queued += 1;
            }
            record = self.record.to_vec()?[0];
            watch(progress(&record));
        };

        let lost = passes::cg_finish(stream, n, scale, 1.0 / scale, &self.inverse, x)?.get()?;
        if outcome != Outcome::NotPositiveDefinite
            && (lost.is_nan() || lost > tolerance.max(f64::EPSILON) * bb.sqrt())
        {
            outcome = Outcome::OutOfRange;
        }
        let Progress {
            iterations,
            residual,
        } = progress(&record);
        Ok(Report {
            outcome,
            iterations,
            residual,
        })
    }

    fn iterate(
        &mut self,
        stream: &Stream,
        mut border: Option<&mut (dyn Border + '_)>,
        iteration: usize,
        sums: &Sums,
        goal: f64,
        x: &mut Buffer<f64>,
    ) -> Result<Sums> {
        let Self {
            matrix,
            inverse,
            r,
            p,
            q,
            apart,
            record,
        } = self;
        let n = matrix.rows();
        matrix.multiply_loose(stream, p, apart)?;
        if let Some(border) = &mut border {
            border.multiply(stream, p, apart)?;
        }
        let pq = passes::cg_curvature(stream, n, &sums.rr, goal, matrix.slices(), p, apart, q)?;
        let (rz, rr) = passes::cg_descend(stream, n, &sums.rz, &pq, q, inverse, r)?;
        if let Some(border) = &mut border {
            let (rows, outbox) = border.outbox();
            passes::cg_turn_ahead(
                stream,
                rows.len(),
                &sums.rz,
                &rz,
                rows,
                r,
                inverse,
                p,
                outbox,
            )?;
        }
        let mut turn = || passes::cg_turn(stream, n, &sums.rz, &pq, &rz, r, inverse, x, p);
        match border {
            Some(border) => border.exchange(stream, &mut turn)?,
            None => turn()?,
        }
        passes::cg_note(stream, 1, iteration, &sums.rz, &pq, &rr, record)?;
        Ok(Sums { rz, rr })
    }

    /// The true relative residual ‖b − A x‖ / ‖b‖, or 0 if there is none. It can exceed that of the recurrence.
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
        match border {
            Some(border) => self
                .matrix
                .multiply_with_border(stream, border, x, &mut self.q)?,
            None => self.matrix.multiply(stream, x, &mut self.q)?,
        }
        vector::axpy(stream, -1.0, b, &mut self.q)?;
        let (error, size) = (
            vector::Norm::of(stream, &self.q)?,
            vector::Norm::of(stream, b)?,
        );
        Ok(error.over(size))
    }
}

/// Why a step could not be taken.
fn breakdown(record: &Record) -> Outcome {
    // p · A p is r · z over the step length. Far below this, it can vanish by underflow alone.
    const SMALLEST_TRUSTED: f64 = 1e-270;
    if record.pq < f64::MIN_POSITIVE && record.rz > SMALLEST_TRUSTED {
        Outcome::NotPositiveDefinite
    } else {
        Outcome::OutOfRange
    }
}
