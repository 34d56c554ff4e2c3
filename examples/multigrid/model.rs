//! Geometric multigrid for `−∇²u = f` on the unit square, where `u` is zero on the boundary.
//!
//! Each level keeps `h² f`, so no kernel needs its spacing.

use std::f64::consts::PI;

use isotach::prelude::*;

/// The sweeps before the coarse correction, and after it.
const SWEEPS: usize = 2;

/// The solution: two waves, of which one is much shorter.
#[portable]
fn waves(x: f64, y: f64) -> [f64; 2] {
    [
        (PI * x).sin() * (PI * y).sin(),
        0.1 * (7.0 * PI * x).sin() * (4.0 * PI * y).sin(),
    ]
}

#[kernel]
fn set_source([i, j]: [usize; 2], h: f64, f: &mut View<f64, 2>) {
    let [long, short] = waves(i as f64 * h, j as f64 * h);
    f[[i, j]] = (PI * h).powi(2) * (2.0 * long + 65.0 * short);
}

/// Gauss–Seidel on one colour, whose neighbours all have the other.
#[kernel(in_place)]
fn relax([i, j]: [usize; 2], f: &View<f64, 2>, u: &mut View<f64, 2>) {
    u[[i, j]] = 0.25 * (u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]] + f[[i, j]]);
}

#[portable]
fn residual_at(i: usize, j: usize, f: &View<f64, 2>, u: &View<f64, 2>) -> f64 {
    u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]] + f[[i, j]] - 4.0 * u[[i, j]]
}

#[kernel]
fn find_residual([i, j]: [usize; 2], f: &View<f64, 2>, u: &View<f64, 2>, r: &mut View<f64, 2>) {
    r[[i, j]] = residual_at(i, j, f, u);
}

/// Full weighting, times 4 for the wider spacing. The coarse correction starts from zero.
#[kernel]
fn restrict([i, j]: [usize; 2], r: &View<f64, 2>, f: &mut View<f64, 2>, u: &mut View<f64, 2>) {
    let row = |i2: usize| 0.5 * (r[[i2, 2 * j - 1]] + r[[i2, 2 * j + 1]]) + r[[i2, 2 * j]];
    f[[i, j]] = 0.5 * (row(2 * i - 1) + row(2 * i + 1)) + row(2 * i);
    u[[i, j]] = 0.0;
}

/// Adds the coarse correction. Each coarse cell owns the four fine points in its lower corner.
#[kernel]
fn correct([i, j]: [usize; 2], e: &View<f64, 2>, u: &mut View<f64, 2>) {
    let (near, far) = (e[[i, j]] + e[[i, j + 1]], e[[i + 1, j]] + e[[i + 1, j + 1]]);
    u[[2 * i, 2 * j]] += e[[i, j]];
    u[[2 * i, 2 * j + 1]] += 0.5 * near;
    u[[2 * i + 1, 2 * j]] += 0.5 * (e[[i, j]] + e[[i + 1, j]]);
    u[[2 * i + 1, 2 * j + 1]] += 0.25 * (near + far);
}

#[kernel(reduce = (Sum, Max))]
fn measure([i, j]: [usize; 2], h: f64, f: &View<f64, 2>, u: &View<f64, 2>) -> (f64, f64) {
    let [long, short] = waves(i as f64 * h, j as f64 * h);
    (
        residual_at(i, j, f, u).powi(2),
        (u[[i, j]] - long - short).abs(),
    )
}

/// A grid of `n` by `n` cells, with values at their corners.
pub struct Level {
    n: usize,
    pub u: Buffer<f64, 2>,
    f: Buffer<f64, 2>,
    r: Buffer<f64, 2>,
}

impl Level {
    fn smooth(&mut self, stream: &Stream) -> Result<()> {
        for colour in 0..2 * SWEEPS {
            let points = Checkerboard::new([1..self.n, 1..self.n], colour);
            relax(stream, points, &self.f, &mut self.u)?;
        }
        Ok(())
    }

    /// The norm of the residual, and the largest error.
    pub fn measure(&self, stream: &Stream) -> Result<[f64; 2]> {
        let Self { n, u, f, .. } = self;
        let (squares, error) = measure(stream, [1..*n, 1..*n], 1.0 / *n as f64, f, u)?;
        Ok([squares.get()?.sqrt(), error.get()?])
    }
}

/// So many levels, the finest first. The coarsest has one unknown.
pub fn levels(stream: &Stream, count: u32) -> Result<Vec<Level>> {
    let level = |n: usize| {
        let zeros = || stream.zeros_nd([n + 1, n + 1], Layout::RowMajor);
        let (u, f, r) = (zeros()?, zeros()?, zeros()?);
        Ok(Level { n, u, f, r })
    };
    let mut levels = ((1..=count).rev().map(|k| level(1 << k))).collect::<Result<Vec<_>>>()?;
    let Level { n, f, .. } = &mut levels[0];
    set_source(stream, [1..*n, 1..*n], 1.0 / *n as f64, f)?;
    Ok(levels)
}

/// Queues one V-cycle.
pub fn cycle(stream: &Stream, levels: &mut [Level]) -> Result<()> {
    let [fine, coarser @ ..] = levels else {
        return Ok(());
    };
    fine.smooth(stream)?;
    let Some(Level { n, u, f, .. }) = coarser.first_mut() else {
        return Ok(());
    };
    let n = *n;
    find_residual(
        stream,
        [1..fine.n, 1..fine.n],
        &fine.f,
        &fine.u,
        &mut fine.r,
    )?;
    restrict(stream, [1..n, 1..n], &fine.r, f, u)?;
    cycle(stream, coarser)?;
    correct(stream, [n, n], &coarser[0].u, &mut fine.u)?;
    fine.smooth(stream)
}
