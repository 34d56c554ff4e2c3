//! Timing, by the peers' rules.

use std::time::Instant;

use isotach::__private::tuning;
use isotach::prelude::*;

use crate::failure::Result;
use crate::output::rounded;

/// The baseline that is a peer in its own right, and not another way to use Isotach.
pub const RAYON: &str = "rayon";

const WINDOW_SECONDS: f64 = 0.15;
const FEWEST_SAMPLES: usize = 3;
/// Shorter repetitions are timed in batches, to keep out the clock's own cost.
const SAMPLE_SECONDS: f64 = 20e-6;
const LARGEST_BATCH: f64 = 1e4;

/// How long the tuner may take over a workload before it decides on the evidence that it has.
const TUNING_SECONDS: f64 = 4.0;

/// What one repetition does.
#[derive(Clone, Copy)]
pub enum Work {
    /// Bytes read and written, each counted once.
    Bytes(usize),
    /// Floating-point operations.
    Flops(usize),
    /// Items, where neither of those says much.
    Items(usize),
    /// Nothing but overhead.
    Launch,
}

/// One measurement.
pub struct Row {
    /// The name of a baseline, which does the workload's job in another way.
    pub baseline: Option<&'static str>,
    pub work: Work,
    pub seconds: f64,
    pub checksum: f64,
}

impl Row {
    /// Thousands of millions of the work's units in a second.
    pub fn rate(&self) -> f64 {
        match self.work {
            Work::Bytes(count) | Work::Flops(count) | Work::Items(count) => {
                count as f64 / self.seconds / 1e9
            }
            Work::Launch => 0.0,
        }
    }

    pub fn speed(&self) -> String {
        match self.work {
            Work::Bytes(_) => format!("{} GB/s", rounded(self.rate())),
            Work::Flops(_) => format!("{} GFLOP/s", rounded(self.rate())),
            Work::Items(_) => format!("{} M/s", rounded(1e3 * self.rate())),
            Work::Launch => String::new(),
        }
    }
}

/// Collects the measurements of one workload at one size.
#[derive(Default)]
pub struct Harness {
    pub rows: Vec<Row>,
    /// The device, if the workload is to be tuned there and not timed.
    pub tuned: Option<Device>,
    /// The results of one repetition, if only those are wanted.
    pub numbers: Option<Vec<f64>>,
}

impl Harness {
    /// Takes the checksum of `out` after one repetition, and the best time of those that follow.
    ///
    /// A repetition must end with a wait.
    pub fn time<O: Checksum>(
        &mut self,
        work: Work,
        out: &mut O,
        mut repetition: impl FnMut(&mut O) -> Result,
    ) -> Result {
        if let Some(device) = &self.tuned {
            return repeat_until_tuned(device, || repetition(out));
        }
        repetition(out)?;
        if let Some(numbers) = &mut self.numbers {
            numbers.extend(out.numbers()?);
            return Ok(());
        }
        let checksum = out.checksum()?;
        let (begin, mut seconds, mut samples, mut batch) = (Instant::now(), f64::INFINITY, 0, 1);
        while samples < FEWEST_SAMPLES || begin.elapsed().as_secs_f64() < WINDOW_SECONDS {
            let start = Instant::now();
            for _ in 0..batch {
                repetition(out)?;
            }
            seconds = seconds.min(start.elapsed().as_secs_f64() / f64::from(batch));
            batch = (SAMPLE_SECONDS / seconds).ceil().min(LARGEST_BATCH) as u32;
            samples += 1;
        }
        self.rows.push(Row {
            baseline: None,
            work,
            seconds,
            checksum,
        });
        Ok(())
    }

    /// As [`Self::time`], for a row that the workload's own is to be compared with.
    pub fn time_baseline<O: Checksum>(
        &mut self,
        name: &'static str,
        work: Work,
        out: &mut O,
        repetition: impl FnMut(&mut O) -> Result,
    ) -> Result {
        if self.tuned.is_some() || self.numbers.is_some() {
            return Ok(());
        }
        let row = self.rows.len();
        self.time(work, out, repetition)?;
        self.rows[row].baseline = Some(name);
        Ok(())
    }
}

/// Kernels that take little of the time, as a solve's first steps do, may be left unfinished.
fn repeat_until_tuned(device: &Device, mut repetition: impl FnMut() -> Result) -> Result {
    let begin = Instant::now();
    loop {
        let is_late = begin.elapsed().as_secs_f64() > TUNING_SECONDS;
        if is_late {
            tuning::conclude(device)?;
        }
        let (start, before) = (Instant::now(), tuning::raced(device)?);
        repetition()?;
        let share = (tuning::raced(device)? - before) / start.elapsed().as_nanos() as f64;
        if share == 0.0 || is_late && share < 0.05 {
            return Ok(());
        }
    }
}

/// A workload's result.
pub trait Checksum {
    /// Its numbers, in order.
    fn numbers(&self) -> Result<Vec<f64>>;

    fn checksum(&self) -> Result<f64> {
        Ok(self
            .numbers()?
            .iter()
            .enumerate()
            .map(|(i, x)| (1 + i % 7) as f64 * x.abs())
            .sum())
    }
}

impl Checksum for f64 {
    fn numbers(&self) -> Result<Vec<f64>> {
        Ok(vec![*self])
    }
}

impl<T: Element + Into<f64>, const N: usize> Checksum for Buffer<T, N> {
    fn numbers(&self) -> Result<Vec<f64>> {
        Ok(self.to_vec()?.into_iter().map(Into::into).collect())
    }
}

impl<C: Checksum, const N: usize> Checksum for [C; N] {
    fn numbers(&self) -> Result<Vec<f64>> {
        Ok(self
            .iter()
            .map(C::numbers)
            .collect::<Result<Vec<_>>>()?
            .concat())
    }
}
