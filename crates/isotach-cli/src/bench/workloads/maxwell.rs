//! Yee's scheme in two dimensions: staggered fields that are updated in place, and a point source.

use super::prelude::*;

#[kernel]
fn magnetic([i, j]: [usize; 2], ez: &View<f64, 2>, hx: &mut View<f64, 2>, hy: &mut View<f64, 2>) {
    hx[[i, j]] -= 0.5 * (ez[[i, j + 1]] - ez[[i, j]]);
    hy[[i, j]] += 0.5 * (ez[[i + 1, j]] - ez[[i, j]]);
}

#[kernel]
fn electric([i, j]: [usize; 2], hx: &View<f64, 2>, hy: &View<f64, 2>, ez: &mut View<f64, 2>) {
    ez[[i, j]] += 0.5 * (hy[[i, j]] - hy[[i - 1, j]] - hx[[i, j]] + hx[[i, j - 1]]);
}

#[kernel]
fn source([i, j]: [usize; 2], strength: f64, ez: &mut View<f64, 2>) {
    ez[[i, j]] += strength;
}

pub fn run(harness: &mut Harness, stream: &Stream, size: &[usize]) -> Result {
    let (steps, n, m) = (size[0], size[1], size[2]);
    let mut ez = grid::<f64, 2>(stream, [n, m], 0)?;
    let field = || stream.zeros_nd([n - 1, m - 1], Layout::RowMajor);
    let (mut hx, mut hy) = (field()?, field()?);
    harness.time(Work::Items(steps * n * m), &mut ez, |ez| {
        for step in 0..steps {
            magnetic(stream, [n - 1, m - 1], ez, &mut hx, &mut hy)?;
            electric(stream, [1..n - 1, 1..m - 1], &hx, &hy, ez)?;
            source(
                stream,
                [n / 3..n / 3 + 1, m / 2..m / 2 + 1],
                step as f64,
                ez,
            )?;
        }
        Ok(stream.wait()?)
    })
}
