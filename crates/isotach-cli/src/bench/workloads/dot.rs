//! x · y.

use super::prelude::*;

#[kernel(reduce = Sum)]
pub fn dot(i: usize, x: &[f64], y: &[f64]) -> f64 {
    x[i] * y[i]
}

pub fn run(harness: &mut Harness, stream: &Stream, size: &[usize]) -> Result {
    let n = size[0];
    let x = stream.upload(&uniform::<f64>(n, 0))?;
    let y = stream.upload(&uniform::<f64>(n, 1))?;
    harness.time(Work::Bytes(16 * n), &mut 0.0, |total| {
        *total = dot(stream, n, &x, &y)?.get()?;
        Ok(())
    })
}

pub fn sweep() -> Vec<Vec<usize>> {
    super::swept_lengths(8).map(|n| vec![n]).collect()
}
