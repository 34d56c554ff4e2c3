//! The workloads, each written as a user would write it.

mod arguments;
mod blackscholes;
mod cg;
mod chain;
pub mod dot;
mod empty;
mod heat;
mod jacobi;
mod mandelbrot;
mod maxwell;
mod nbody;
mod saxpy;
mod scan;
mod spmv;
pub mod stencil;
mod steps;
mod trackfit;
pub mod triad;
mod wave;
mod yax;

use super::{Harness, Row};
use crate::failure::Result;

/// What the workloads' files have in common.
mod prelude {
    pub use isotach::prelude::*;

    pub use crate::bench::inputs::{grid, uniform};
    pub use crate::bench::{Harness, Work};
    pub use crate::failure::Result;
}

type Run = fn(&mut Harness, &isotach::Stream, &[usize]) -> Result;

pub struct Workload {
    pub name: &'static str,
    pub sizes: &'static [&'static [usize]],
    /// Its sizes under `--sweep`.
    pub sweep: Option<fn() -> Vec<Vec<usize>>>,
    run: Run,
}

const LENGTHS: &[&[usize]] = &[&[1 << 10], &[1 << 14], &[1 << 18], &[1 << 22], &[1 << 25]];
const SHAPES: &[&[usize]] = &[
    &[4, 1 << 20],
    &[64, 1 << 16],
    &[2048, 2048],
    &[1 << 16, 64],
    &[1 << 20, 4],
];
/// The steps, and then the grid.
const HEAT: &[&[usize]] = &[&[24, 512, 512], &[24, 4096, 4096], &[24, 256, 256, 256]];

pub const WORKLOADS: &[Workload] = &[
    Workload::new("empty", empty::run, &[&[1], &[4096]]),
    Workload::new("saxpy", saxpy::run, LENGTHS),
    Workload::new("triad", triad::run, LENGTHS).swept(triad::sweep),
    Workload::new("dot", dot::run, LENGTHS).swept(dot::sweep),
    Workload::new("yax", yax::run, SHAPES).swept(yax::sweep),
    Workload::new("scan", scan::run, &[&[1 << 14], &[1 << 22]]),
    Workload::new("stencil", stencil::run, &[&[512, 512], &[4096, 4096]]),
    Workload::new("spmv", spmv::run, &[&[16; 3], &[64; 3]]),
    Workload::new("cg", cg::run, &[&[32; 2], &[128; 2], &[512; 2]]),
    Workload::new("nbody", nbody::run, &[&[4096]]),
    Workload::new("mandelbrot", mandelbrot::run, &[&[1024, 1024]]),
    Workload::new("blackscholes", blackscholes::run, &[&[1 << 20]]),
    Workload::new("heat", heat::run, HEAT),
    Workload::new("wave", wave::run, &[&[24, 4000, 4000]]),
    Workload::new("maxwell", maxwell::run, &[&[24, 3000, 3000]]),
    Workload::new("jacobi", jacobi::run, &[&[24, 200, 200, 200]]),
    Workload::new("trackfit", trackfit::run, &[&[1 << 14]]),
    Workload::new("chain", chain::run, &[&[1 << 24]]),
    Workload::new("steps", steps::run, &[&[1000, 1 << 14]]),
    Workload::new("arguments", arguments::run, &[&[2], &[32]]),
];

impl Workload {
    const fn new(name: &'static str, run: Run, sizes: &'static [&'static [usize]]) -> Self {
        Self {
            name,
            sizes,
            sweep: None,
            run,
        }
    }

    const fn swept(self, sweep: fn() -> Vec<Vec<usize>>) -> Self {
        Self {
            sweep: Some(sweep),
            ..self
        }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        WORKLOADS.iter().find(|workload| workload.name == name)
    }

    /// Its own row, and then its baselines.
    pub fn measure(&self, stream: &isotach::Stream, size: &[usize]) -> Result<Vec<Row>> {
        let mut harness = Harness::default();
        (self.run)(&mut harness, stream, size)?;
        Ok(harness.rows)
    }

    /// All that one repetition gives.
    pub fn numbers(&self, stream: &isotach::Stream, size: &[usize]) -> Result<Vec<f64>> {
        let mut harness = Harness {
            numbers: Some(Vec::new()),
            ..Harness::default()
        };
        (self.run)(&mut harness, stream, size)?;
        Ok(harness.numbers.unwrap_or_default())
    }

    /// Repeats it until the tuner has done with its launches.
    pub fn tune(&self, stream: &isotach::Stream, size: &[usize]) -> Result {
        let mut harness = Harness {
            tuned: Some(stream.device().clone()),
            ..Harness::default()
        };
        (self.run)(&mut harness, stream, size)
    }
}

/// Each power of two from `2^lowest` to 2²⁶, the number after it, and an odd one on the way to the next.
fn swept_lengths(lowest: u32) -> impl Iterator<Item = usize> {
    (lowest..26)
        .map(|power| 1 << power)
        .flat_map(|n| [n, n + 1, (n * 7 / 5) | 1])
        .chain([1 << 26])
}
