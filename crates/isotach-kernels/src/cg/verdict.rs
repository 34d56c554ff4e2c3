//! Whether x solves the system, by its true residual, and more rounds where it does not yet.
//!
//! The recurrence can meet its tolerance with a wrong x in two ways. On a singular system it drifts
//! away from the true residual, and nothing helps. Where some rows are far larger than the rest, as
//! penalty rows are, they make up all of ‖b‖ and hide the others. Dividing each row by its diagonal
//! entry shows those, and another round then solves for what is missing.

use isotach::Result;
use isotach::prelude::*;

use super::passes::{self, Plain, Weighted};
use super::round::{Job, Round, Stop};
use super::{Options, Outcome, Report, Solver};
use crate::vector::{self, reciprocal_power_of_two};

/// One more round is usual. A round spans about 10¹⁵⁰ in the rows' sizes, so extremes need several.
const MOST_ROUNDS: usize = 6;
/// The scaled residual may be so many times the tolerance. On public matrices that are solved well,
/// it reaches about 220 times.
const SCALED_SLACK: f64 = 1000.0;
/// With a loose tolerance, more slack than this would let through an x that has no right digit.
const LARGEST_SLACK: f64 = 1e-3;
/// Where a row's terms are far larger than its diagonal's, D⁻¹ b dwarfs x and would excuse a wrong one.
/// So it counts for at most so many times x.
const LARGEST_OVER_X: f64 = 100.0;
/// So much of a scaled residual, relative to x and D⁻¹ b, is put down to rounding.
const ROUNDING: f64 = 1000.0 * f64::EPSILON;
/// Rounding x leaves a relative residual of at least about this, times the growth of a round.
const LEAST_ROUNDING: f64 = f64::EPSILON / 16.0;

/// With a smaller tolerance, the recurrence can pass the solution of a singular system that has one,
/// and then chase the rounding in b, which has none.
const SAFE_TOLERANCE: f64 = 1e-13;
/// The default limit is never lower. A lower one is there to cut the solve short, so x stands as it is.
const LONG_LIMIT: usize = 10_000;

/// Powers of two that bring b and D⁻¹ b near 1, where D is the diagonal.
#[derive(Clone, Copy)]
struct Units {
    plain: f64,
    scaled: f64,
}

/// What the true residual t = b − A x shows.
struct Audit {
    /// ‖t‖ / ‖b‖.
    plain: f64,
    /// ‖D⁻¹ t‖ / ‖D⁻¹ b‖.
    scaled: f64,
    /// The same, less what rounding explains.
    unexplained: f64,
    /// The two denominators, in their [`Units`].
    sizes: [f64; 2],
}

impl Solver {
    /// Solves, and once more if only the tolerance may have been at fault.
    pub(super) fn run(
        &mut self,
        job: &mut Job,
        b: &Buffer<f64>,
        x: &mut Buffer<f64>,
    ) -> Result<Report> {
        let report = self.run_rounds(job, b, x)?;
        let is_near = report.true_residual <= job.options.acceptable_residual();
        let has_failed = match report.outcome {
            Outcome::Converged => false,
            Outcome::IterationLimit => job.limit >= LONG_LIMIT && !is_near,
            _ => true,
        };
        if has_failed && job.options.tolerance < SAFE_TOLERANCE {
            (job.options.tolerance, job.iterations) = (SAFE_TOLERANCE, 0);
            return self.run_rounds(job, b, x);
        }
        Ok(report)
    }

    /// Runs rounds until x is right or cannot become so.
    fn run_rounds(
        &mut self,
        job: &mut Job,
        b: &Buffer<f64>,
        x: &mut Buffer<f64>,
    ) -> Result<Report> {
        let stream = job.stream;
        let [plain, weighted, scaled] =
            passes::cg_sizes(stream, b.len(), b, &self.inverse)?.get()?;
        if plain <= 0.0 || !plain.is_finite() {
            stream.fill(x, 0.0)?;
            let (outcome, residual) = match plain <= 0.0 {
                true => (Outcome::Converged, 0.0),
                false => (Outcome::OutOfRange, f64::NAN),
            };
            return Ok(Report {
                outcome,
                iterations: 0,
                residual,
                true_residual: residual,
            });
        }
        let units = Units {
            plain: reciprocal_power_of_two(plain),
            scaled: reciprocal_power_of_two(scaled),
        };
        // Puts r · r and r · z equally far from 1, so that neither overflows nor underflows.
        // A power of two changes no digit of the result.
        let scale = reciprocal_power_of_two(plain.sqrt() * weighted.sqrt());
        let (mut round, mut rounds) = (self.round(job, Plain, scale, b, x)?, 1);
        loop {
            let audit = self.audit(job, units, b, x)?;
            if let Some(outcome) = judge(job.options, &round, rounds, &audit) {
                return Ok(Report {
                    outcome,
                    iterations: job.iterations,
                    residual: round.residual,
                    true_residual: audit.plain,
                });
            }
            (round, rounds) = (self.correct(job, units, &audit, b, x)?, rounds + 1);
        }
    }

    /// Leaves A x in `q`.
    fn audit(
        &mut self,
        job: &mut Job,
        units: Units,
        b: &Buffer<f64>,
        x: &Buffer<f64>,
    ) -> Result<Audit> {
        let (stream, Units { plain, scaled }) = (job.stream, units);
        self.multiply(stream, job.border.as_deref_mut(), x)?;
        let squares =
            passes::cg_audit(stream, b.len(), plain, scaled, b, &self.q, &self.inverse, x)?;
        let [b, t, scaled_b, scaled_t, x] = squares.get()?.map(f64::sqrt);
        let size = match x > 0.0 {
            true => scaled_b.min(LARGEST_OVER_X * x),
            false => scaled_b,
        };
        Ok(Audit {
            plain: t / b,
            scaled: scaled_t / size,
            unexplained: (scaled_t - ROUNDING * (x + scaled_b)).max(0.0) / size,
            sizes: [b, size],
        })
    }

    /// After an audit, solves for the residual and adds that to x.
    fn correct(
        &mut self,
        job: &mut Job,
        units: Units,
        audit: &Audit,
        b: &Buffer<f64>,
        x: &mut Buffer<f64>,
    ) -> Result<Round> {
        let (stream, n) = (job.stream, b.len());
        let (mut rest, mut correction) = (stream.zeros(n)?, stream.zeros(n)?);
        passes::cg_rest(stream, n, b, &self.q, &mut rest)?;
        let [_, weighted, _] = passes::cg_sizes(stream, n, &rest, &self.inverse)?.get()?;
        // The gauge keeps the other sum near 1, so this need only see to r · z.
        let scale = reciprocal_power_of_two(weighted);
        let gauge = Weighted {
            plain: units.plain / scale / audit.sizes[0],
            scaled: units.scaled / scale / audit.sizes[1],
        };
        let round = self.round(job, gauge, scale, &rest, &mut correction)?;
        vector::axpy(stream, 1.0, &correction, x)?;
        Ok(round)
    }
}

/// How the solve has ended after so many rounds, or `None` if it needs another.
fn judge(options: Options, round: &Round, rounds: usize, audit: &Audit) -> Option<Outcome> {
    let (tolerance, acceptable) = (options.tolerance, options.acceptable_residual());
    let slack = SCALED_SLACK * tolerance;
    let acceptable_scaled = acceptable.max(slack.min(LARGEST_SLACK));
    // Rounding explains much if x is huge. A second round's growth tells whether it should be.
    let is_balanced = audit.unexplained <= acceptable_scaled.min(slack)
        && (audit.scaled <= acceptable_scaled || rounds > 1);
    // On a singular matrix x grows until A x is all rounding, which can equal b by chance.
    let is_singular = round.growth * LEAST_ROUNDING > acceptable;
    let is_within = |bound: f64| audit.plain <= bound && !is_singular;
    let is_out_of_range = !audit.plain.is_finite()
        || round.stop == Stop::Range
        || rounds == 1 && round.lost > acceptable;
    Some(match round.stop {
        Stop::Curvature => Outcome::NotPositiveDefinite,
        Stop::Limit if !(is_within(tolerance) && is_balanced) => Outcome::IterationLimit,
        _ if is_within(acceptable) && !is_balanced && rounds < MOST_ROUNDS => return None,
        _ if is_within(acceptable) && audit.unexplained <= acceptable_scaled => Outcome::Converged,
        _ if is_out_of_range && !(is_singular && audit.plain.is_finite()) => Outcome::OutOfRange,
        _ => Outcome::Inaccurate,
    })
}
