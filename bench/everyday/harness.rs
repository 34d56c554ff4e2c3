//! Times workloads, and makes their data. `harness.hpp` does the same for the twins.

use isotach::Result;
use isotach::prelude::*;
use std::time::{Duration, Instant};

/// Repeats a call until `budget` is spent, at least once, and keeps the least time.
pub struct Timer {
    budget: Duration,
    least: Duration,
}

impl Timer {
    fn new(budget: Duration) -> Self {
        Self {
            budget,
            least: Duration::MAX,
        }
    }

    pub fn run(&mut self, stream: &Stream, mut call: impl FnMut() -> Result<()>) -> Result<()> {
        stream.wait()?;
        let first = Instant::now();
        loop {
            let start = Instant::now();
            call()?;
            stream.wait()?;
            self.least = self.least.min(start.elapsed());
            if first.elapsed() >= self.budget {
                return Ok(());
            }
        }
    }
}

/// A number in `0..1` that depends only on its arguments.
pub fn noise(seed: u64, i: usize) -> f64 {
    let mut x = ((seed << 40) + i as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    x = (x ^ (x >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93);
    x = (x ^ (x >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93);
    (x >> 40) as f64 / 16_777_216.0
}

pub fn random(seed: u64, n: usize, low: f64, high: f64) -> Vec<f64> {
    (0..n)
        .map(|i| low + (high - low) * noise(seed, i))
        .collect()
}

#[allow(dead_code, reason = "only some of the programs use it")]
pub fn singles(seed: u64, n: usize, low: f64, high: f64) -> Vec<f32> {
    random(seed, n, low, high)
        .into_iter()
        .map(|x| x as f32)
        .collect()
}

/// A whole number below `limit`.
#[allow(dead_code, reason = "only some of the programs use it")]
pub fn pick(seed: u64, i: usize, limit: usize) -> usize {
    (noise(seed, i) * limit as f64) as usize
}

/// Depends on each value's place and sign, and has no cancellation.
pub fn checksum<T: Into<f64>>(values: impl IntoIterator<Item = T>) -> f64 {
    let term = |(i, v): (usize, f64)| (1 + i % 7) as f64 * (v + 2.0 * v.abs());
    values
        .into_iter()
        .map(Into::into)
        .enumerate()
        .map(term)
        .sum()
}

/// Sets up its data, hands one call to the timer, and returns its size and checksum.
pub type Workload = fn(&Stream, &mut Timer) -> Result<(String, f64)>;

/// Prints a line for each workload whose name contains the program's argument.
pub fn run(workloads: &[(&str, Workload)]) -> Result<()> {
    let filter = std::env::args().nth(1).unwrap_or_default();
    let stream = Device::best()?.stream();
    for (name, workload) in workloads.iter().filter(|(name, _)| name.contains(&filter)) {
        let mut timer = Timer::new(Duration::from_millis(200));
        workload(&stream, &mut timer)?;
        // The checksum is of one call on fresh data, so it does not depend on the number of repeats.
        let (size, sum) = workload(&stream, &mut Timer::new(Duration::ZERO))?;
        println!(
            "isotach,{name},{size},{:.6e},{sum:.16e}",
            timer.least.as_secs_f64()
        );
    }
    Ok(())
}
