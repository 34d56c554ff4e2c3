//! a = b + 3 c.

use super::prelude::*;

#[kernel]
pub fn triad(i: usize, a: &mut [f64], b: &[f64], c: &[f64]) {
    a[i] = b[i] + 3.0 * c[i];
}

pub fn run(harness: &mut Harness, stream: &Stream, size: &[usize]) -> Result {
    let n = size[0];
    let b = stream.upload(&uniform::<f64>(n, 0))?;
    let c = stream.upload(&uniform::<f64>(n, 1))?;
    harness.time(Work::Bytes(24 * n), &mut stream.zeros::<f64>(n)?, |a| {
        triad(stream, n, a, &b, &c)?;
        Ok(stream.wait()?)
    })
}

/// Lengths that move as many bytes as `dot` and `yax` do in their sweeps.
pub fn sweep() -> Vec<Vec<usize>> {
    super::swept_lengths(7)
        .map(|n| vec![(2 * n).div_ceil(3)])
        .collect()
}
