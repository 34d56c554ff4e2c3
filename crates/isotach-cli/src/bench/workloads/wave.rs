//! Leapfrog steps of the wave equation on a torus, on three grids that take turns.

use super::prelude::*;

#[kernel]
fn wave(
    [i, j]: [usize; 2],
    [n, m]: [usize; 2],
    before: &View<f32, 2>,
    u: &View<f32, 2>,
    next: &mut View<f32, 2>,
) {
    let vertical = u[[(i + n - 1) % n, j]] + u[[(i + 1) % n, j]];
    let horizontal = u[[i, (j + m - 1) % m]] + u[[i, (j + 1) % m]];
    next[[i, j]] = 1.5 * u[[i, j]] - before[[i, j]] + 0.125 * (vertical + horizontal);
}

pub fn run(harness: &mut Harness, stream: &Stream, size: &[usize]) -> Result {
    let (steps, shape) = (size[0], [size[1], size[2]]);
    let field = || grid::<f32, 2>(stream, shape, 0);
    let (mut before, mut u, mut next) = (field()?, field()?, field()?);
    harness.time(Work::Items(steps * u.len()), &mut u, |u| {
        for _ in 0..steps {
            wave(stream, shape, shape, &before, u, &mut next)?;
            std::mem::swap(&mut before, u);
            std::mem::swap(u, &mut next);
        }
        Ok(stream.wait()?)
    })
}
