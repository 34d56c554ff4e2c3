//! yᵀ A x for a dense matrix, with a team for each row.

use super::prelude::*;

#[kernel(reduce = Sum)]
fn yax(row: usize, team: Team, y: &[f64], a: &View<f64, 2>, x: &[f64]) -> f64 {
    y[row] * team.reduce(Sum, x.len(), |j| a[[row, j]] * x[j])
}

pub fn run(harness: &mut Harness, stream: &Stream, size: &[usize]) -> Result {
    let (rows, cols) = (size[0], size[1]);
    let a = stream.upload_nd(
        &uniform::<f64>(rows * cols, 0),
        [rows, cols],
        Layout::RowMajor,
    )?;
    let x = stream.upload(&uniform::<f64>(cols, 1))?;
    let y = stream.upload(&uniform::<f64>(rows, 2))?;
    harness.time(
        Work::Bytes(8 * (rows * cols + rows + cols)),
        &mut 0.0,
        |total| {
            *total = yax(stream, rows, &y, &a, &x)?.get()?;
            Ok(())
        },
    )
}

/// Matrices that are about square.
pub fn sweep() -> Vec<Vec<usize>> {
    let mut shapes: Vec<_> = super::swept_lengths(8)
        .map(|n| vec![n.div_ceil(n.isqrt()), n.isqrt()])
        .collect();
    shapes.dedup();
    shapes
}
