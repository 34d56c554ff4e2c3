//! Times the model of the example `hydro`. `hydro.cpp` is its twin in OpenMP.

#[allow(dead_code)]
mod harness;
#[allow(dead_code)]
#[path = "../../examples/hydro/model.rs"]
mod model;

use harness::{Timer, checksum};
use isotach::prelude::*;

fn hydro(stream: &Stream, timer: &mut Timer) -> Result<(String, f64)> {
    let (steps, rows, columns) = (10, 128, 512);
    let mut tube = model::Tube::new(stream, rows, columns)?;
    timer.run(stream, || tube.run(stream, steps))?;
    let sum = checksum(tube.energy.to_vec()?) + checksum(tube.velocity.to_vec()?.concat());
    Ok((format!("{steps}x{rows}x{columns}"), sum))
}

fn main() -> Result<()> {
    harness::run(&[("hydro", hydro)])
}
