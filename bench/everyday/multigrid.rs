//! Times the model of the example `multigrid`. `multigrid.cpp` is its twin in OpenMP.

#[allow(dead_code)]
mod harness;
#[allow(dead_code)]
#[path = "../../examples/multigrid/model.rs"]
mod model;

use harness::{Timer, checksum};
use isotach::prelude::*;

fn multigrid(stream: &Stream, timer: &mut Timer) -> Result<(String, f64)> {
    let (cycles, count) = (2, 10);
    let mut levels = model::levels(stream, count)?;
    timer.run(stream, || {
        (0..cycles).try_for_each(|_| model::cycle(stream, &mut levels))
    })?;
    Ok((
        format!("{cycles}x{0}x{0}", 1 << count),
        checksum(levels[0].u.to_vec()?),
    ))
}

fn main() -> Result<()> {
    harness::run(&[("multigrid", multigrid)])
}
