//! Sod's shock tube on a mesh of triangles that moves with the gas.
//!
//! Shows a struct of fields that all kernels take, rows of different lengths, and launches over lists.

#[path = "../check.rs"]
mod check;
mod model;

use check::{Outcome, check};
use isotach::prelude::*;
use model::Tube;

const ROWS: usize = 8;
const COLUMNS: usize = 400;
const STEPS: usize = 900;

#[kernel(reduce = Sum)]
fn internal(c: usize, mass: &[f64], energy: &[f64]) -> f64 {
    mass[c] * energy[c]
}

#[kernel(reduce = Sum)]
fn kinetic(node: usize, mass: &[f64], velocity: &[[f64; 2]]) -> f64 {
    0.5 * mass[node] * (velocity[node][0].powi(2) + velocity[node][1].powi(2))
}

fn total_energy(stream: &Stream, tube: &Tube) -> Result<f64> {
    let heat = internal(stream, tube.mass.len(), &tube.mass, &tube.energy)?;
    let motion = kinetic(
        stream,
        tube.node_mass.len(),
        &tube.node_mass,
        &tube.velocity,
    )?;
    Ok(heat.get()? + motion.get()?)
}

fn mean(values: Vec<f64>) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn main() -> Outcome {
    let stream = Device::best()?.stream();
    let mut tube = Tube::new(&stream, ROWS, COLUMNS)?;
    let first = total_energy(&stream, &tube)?;
    tube.run(&stream, STEPS)?;
    check(
        "change in energy",
        total_energy(&stream, &tube)? / first - 1.0,
        0.0,
        1e-12,
    )?;

    // By now the shock has passed through these columns of the thin gas.
    let (from, to) = (COLUMNS / 2 + 10, COLUMNS / 2 + 40);
    let pressure = tube.pressure.reshape([ROWS, 2 * COLUMNS])?;
    let pressure = pressure.slice([0..ROWS, 2 * from..2 * to])?.to_vec()?;
    check("pressure behind the shock", mean(pressure), 0.30313, 2e-3)?;
    let velocity = tube.velocity.reshape([ROWS + 1, COLUMNS + 1])?;
    let velocity = velocity.slice([0..ROWS + 1, from..to])?.to_vec()?;
    check(
        "speed behind the shock",
        mean(velocity.iter().map(|v| v[0]).collect()),
        0.92745,
        5e-3,
    )
}
