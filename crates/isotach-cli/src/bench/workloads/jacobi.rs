//! Jacobi's sweeps for Poisson's equation in a cube, with launches of lower rank for two pairs of faces.

use super::prelude::*;

#[kernel]
fn relax([i, j, k]: [usize; 3], f: &View<f64, 3>, u: &View<f64, 3>, next: &mut View<f64, 3>) {
    let around = u[[i - 1, j, k]] + u[[i + 1, j, k]] + u[[i, j - 1, k]] + u[[i, j + 1, k]];
    next[[i, j, k]] = (around + u[[i, j, k - 1]] + u[[i, j, k + 1]] + f[[i, j, k]]) * (1.0 / 6.0);
}

#[kernel]
fn insulate_ends([j, k]: [usize; 2], n: usize, u: &mut View<f64, 3>) {
    u[[0, j, k]] = u[[1, j, k]];
    u[[n - 1, j, k]] = u[[n - 2, j, k]];
}

#[kernel]
fn insulate_sides([i, j]: [usize; 2], n: usize, u: &mut View<f64, 3>) {
    u[[i, j, 0]] = u[[i, j, 1]];
    u[[i, j, n - 1]] = u[[i, j, n - 2]];
}

pub fn run(harness: &mut Harness, stream: &Stream, size: &[usize]) -> Result {
    let (steps, n) = (size[0], size[1]);
    let field = |sequence| grid::<f64, 3>(stream, [n; 3], sequence);
    let (mut u, mut next, f) = (field(0)?, field(0)?, field(1)?);
    harness.time(Work::Items(steps * u.len()), &mut u, |u| {
        for _ in 0..steps {
            relax(stream, [1..n - 1, 1..n - 1, 1..n - 1], &f, u, &mut next)?;
            insulate_ends(stream, [n, n], n, &mut next)?;
            insulate_sides(stream, [n, n], n, &mut next)?;
            std::mem::swap(u, &mut next);
        }
        Ok(stream.wait()?)
    })
}
