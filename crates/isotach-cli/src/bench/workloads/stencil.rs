//! The mean of the four neighbours, inside a grid.

use super::prelude::*;

#[kernel]
pub fn stencil([i, j]: [usize; 2], a: &View<f64, 2>, b: &mut View<f64, 2>) {
    b[[i, j]] = 0.25 * (a[[i - 1, j]] + a[[i + 1, j]] + a[[i, j - 1]] + a[[i, j + 1]]);
}

pub fn run(harness: &mut Harness, stream: &Stream, size: &[usize]) -> Result {
    let (rows, cols) = (size[0], size[1]);
    let a = stream.upload_nd(
        &uniform::<f64>(rows * cols, 0),
        [rows, cols],
        Layout::RowMajor,
    )?;
    let mut b: Buffer<f64, 2> = stream.zeros_nd([rows, cols], Layout::RowMajor)?;
    harness.time(Work::Bytes(16 * rows * cols), &mut b, |b| {
        stencil(stream, [1..rows - 1, 1..cols - 1], &a, b)?;
        Ok(stream.wait()?)
    })
}
