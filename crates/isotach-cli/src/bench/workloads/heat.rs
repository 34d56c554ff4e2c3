//! Explicit steps of the heat equation in two or three dimensions, on two grids that are swapped.

use super::prelude::*;

#[kernel]
fn heat_2d([i, j]: [usize; 2], u: &View<f64, 2>, next: &mut View<f64, 2>) {
    let around = u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]];
    next[[i, j]] = 0.6 * u[[i, j]] + 0.1 * around;
}

#[kernel]
fn heat_3d([i, j, k]: [usize; 3], u: &View<f64, 3>, next: &mut View<f64, 3>) {
    let around = u[[i - 1, j, k]] + u[[i + 1, j, k]] + u[[i, j - 1, k]] + u[[i, j + 1, k]];
    next[[i, j, k]] = 0.4 * u[[i, j, k]] + 0.1 * (around + u[[i, j, k - 1]] + u[[i, j, k + 1]]);
}

pub fn run(harness: &mut Harness, stream: &Stream, size: &[usize]) -> Result {
    match *size {
        [steps, n, m] => time(harness, stream, steps, [n, m], |u, next| {
            heat_2d(stream, [1..n - 1, 1..m - 1], u, next)
        }),
        _ => {
            let shape = [size[1], size[2], size[3]];
            time(harness, stream, size[0], shape, |u, next| {
                heat_3d(stream, shape.map(|n| 1..n - 1), u, next)
            })
        }
    }
}

fn time<const N: usize>(
    harness: &mut Harness,
    stream: &Stream,
    steps: usize,
    shape: [usize; N],
    step: impl Fn(&Buffer<f64, N>, &mut Buffer<f64, N>) -> isotach::Result<()>,
) -> Result {
    let (mut u, mut next) = (grid(stream, shape, 0)?, grid(stream, shape, 0)?);
    harness.time(Work::Items(steps * u.len()), &mut u, |u| {
        for _ in 0..steps {
            step(u, &mut next)?;
            std::mem::swap(u, &mut next);
        }
        Ok(stream.wait()?)
    })
}
