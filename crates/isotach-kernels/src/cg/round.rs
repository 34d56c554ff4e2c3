//! One run of the recurrence, from zero until it stops.

use isotach::Result;
use isotach::prelude::*;

use super::passes::{self, Gauge, Record};
use super::{Options, Progress, Solver};
use crate::sparse::Border;

/// The iterations queued between two waits for the device.
const BURST: usize = 32;
/// A smaller tolerance counts as this one. By then x has long ceased to change, and the sums would
/// only go on towards underflow.
const SMALLEST_TOLERANCE: f64 = 1e-50;

/// What the rounds of one solve share.
pub struct Job<'a, 'b> {
    pub stream: &'a Stream,
    pub border: Option<&'a mut (dyn Border + 'b)>,
    pub watch: &'a mut dyn FnMut(Progress),
    pub options: Options,
    pub limit: usize,
    /// The steps of all rounds so far.
    pub iterations: usize,
}

/// Why the recurrence stopped.
#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    Tolerance,
    Limit,
    /// p · A p was not positive.
    Curvature,
    /// A sum overflowed or underflowed.
    Range,
}

/// A round that has ended.
pub struct Round {
    pub stop: Stop,
    /// The recurrence's relative residual, by the round's gauge.
    pub residual: f64,
    /// In a first round, the relative residual that comes from elements of x that `f64` cannot hold.
    pub lost: f64,
    /// ‖x‖ / ‖b‖ once A is scaled to a unit diagonal: a lower bound on that matrix's condition number.
    pub growth: f64,
}

/// The sums that one iteration hands to the next, without leaving the device.
struct Sums {
    rz: Value<f64>,
    rr: Value<f64>,
}

/// An iteration that has been queued: the r · z that it began with, its p · A p, and its r · r.
struct Step {
    rz: Value<f64>,
    pq: Value<f64>,
    rr: Value<f64>,
}

impl Solver {
    /// Solves `A x = b` by the recurrence alone. It works on `scale` times b, a power of two.
    pub(super) fn round<G: Gauge>(
        &mut self,
        job: &mut Job,
        gauge: G,
        scale: f64,
        b: &Buffer<f64>,
        x: &mut Buffer<f64>,
    ) -> Result<Round> {
        let (stream, n) = (job.stream, b.len());
        let (r, p) = (&mut self.r, &mut self.p);
        let (first_rz, rr) =
            passes::cg_start::<G>(stream, n, gauge, scale, b, &self.inverse, x, r, p)?;
        if let Some(border) = &mut job.border {
            border.pack(stream, &self.p)?;
            border.exchange(stream, &mut || Ok(()))?;
        }
        let mut record = Record {
            iterations: job.iterations,
            rr: rr.get()?,
            rz: 0.0,
            pq: 0.0,
            squares: [0.0; 2],
        };
        let bb = if G::IS_RELATIVE { 1.0 } else { record.rr };
        let tolerance = job.options.tolerance.max(SMALLEST_TOLERANCE);
        let goal = tolerance * (tolerance * bb);
        let progress = |record: &Record| Progress {
            iterations: record.iterations,
            residual: record.rr.sqrt() / bb.sqrt(),
        };

        let stop_at = |record: &Record, queued, limit| {
            if !bb.is_normal() || !record.rr.is_finite() {
                Some(Stop::Range)
            } else if record.rr <= goal {
                Some(Stop::Tolerance)
            } else if record.iterations < queued {
                Some(breakdown(record))
            } else {
                (queued == limit).then_some(Stop::Limit)
            }
        };

        let (rz, mut queued) = (first_rz.clone(), job.iterations);
        let (mut sums, mut burst) = (Sums { rz, rr }, Vec::with_capacity(BURST));
        while stop_at(&record, queued, job.limit).is_none() {
            for _ in 0..BURST.min(job.limit - queued) {
                burst.push(self.iterate(job, gauge, &mut sums, goal, x)?);
                queued += 1;
            }
            // Once a step is not taken, every r · r is 0. So any other shows that all were taken.
            let rr = sums.rr.get()?;
            if rr == 0.0 {
                break;
            }
            (record.iterations, record.rr) = (queued, rr);
            burst.clear();
            (job.watch)(progress(&record));
        }

        let squares = passes::cg_finish(stream, n, scale, bb.sqrt(), &first_rz, &self.inverse, x)?;
        if burst.is_empty() {
            record.squares = squares.get()?;
        } else {
            // Only the burst in which the device has stopped needs launches to find out where.
            stream.fill(&mut self.record, record)?;
            for (k, Step { rz, pq, rr }) in (record.iterations..).zip(&burst) {
                passes::cg_note(stream, 1, k, rz, pq, rr, &squares, &mut self.record)?;
            }
            record = self.record.to_vec()?[0];
            (job.watch)(progress(&record));
        }
        job.iterations = record.iterations;
        let stop = stop_at(&record, queued, job.limit).expect("an r · r of 0 meets every goal");
        let [lost, growth] = record.squares.map(f64::sqrt);
        Ok(Round {
            stop,
            residual: progress(&record).residual,
            lost,
            growth,
        })
    }

    fn iterate<G: Gauge>(
        &mut self,
        job: &mut Job,
        gauge: G,
        sums: &mut Sums,
        goal: f64,
        x: &mut Buffer<f64>,
    ) -> Result<Step> {
        let Self {
            matrix,
            inverse,
            r,
            p,
            q,
            apart,
            ..
        } = self;
        let (stream, n) = (job.stream, matrix.rows());
        matrix.multiply_loose(stream, p, apart)?;
        if let Some(border) = &mut job.border {
            border.multiply(stream, p, apart)?;
        }
        let pq = passes::cg_curvature(stream, n, &sums.rr, goal, matrix.slices(), p, apart, q)?;
        let (rz, rr) = passes::cg_descend::<G>(stream, n, gauge, &sums.rz, &pq, q, inverse, r)?;
        if let Some(border) = &mut job.border {
            let (rows, outbox) = border.outbox();
            let count = rows.len();
            passes::cg_turn_ahead(stream, count, &sums.rz, &rz, rows, r, inverse, p, outbox)?;
        }
        let mut turn = || passes::cg_turn(stream, n, &sums.rz, &pq, &rz, r, inverse, x, p);
        match &mut job.border {
            Some(border) => border.exchange(stream, &mut turn)?,
            None => turn()?,
        }
        let rz = std::mem::replace(&mut sums.rz, rz);
        sums.rr = rr.clone();
        Ok(Step { rz, pq, rr })
    }
}

/// Why a step could not be taken.
fn breakdown(record: &Record) -> Stop {
    // p · A p is r · z over the step length. Far below this, it can vanish by underflow alone.
    const SMALLEST_TRUSTED: f64 = 1e-270;
    if record.pq < f64::MIN_POSITIVE && record.rz > SMALLEST_TRUSTED {
        Stop::Curvature
    } else {
        Stop::Range
    }
}
