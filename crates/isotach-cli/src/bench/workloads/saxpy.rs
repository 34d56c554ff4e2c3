//! y += a x, in single precision.

use super::prelude::*;

#[kernel]
pub fn saxpy(i: usize, a: f32, x: &[f32], y: &mut [f32]) {
    y[i] += a * x[i];
}

pub fn run(harness: &mut Harness, stream: &Stream, size: &[usize]) -> Result {
    let n = size[0];
    let x = stream.upload(&uniform::<f32>(n, 0))?;
    let mut y = stream.upload(&uniform::<f32>(n, 1))?;
    harness.time(Work::Bytes(12 * n), &mut y, |y| {
        saxpy(stream, n, 0.5, &x, y)?;
        Ok(stream.wait()?)
    })
}
