//! A warm bubble rises through a dry atmosphere.
//!
//! Shows a grid with ghost cells, whose items write at an offset from their indices.

#[path = "../check.rs"]
mod check;
mod model;

use std::f64::consts::PI;

use check::{Outcome, check};
use isotach::prelude::*;
use model::Weather;

const CELLS: usize = 200;

fn main() -> Outcome {
    let stream = Device::best()?.stream();
    let mut weather = Weather::new(&stream, CELLS)?;
    let [mass, energy, _] = weather.measure(&stream)?;
    let mut run = |seconds: f64| {
        (0..(seconds / weather.dt).round() as usize).try_for_each(|_| weather.step(&stream))?;
        weather.measure(&stream)
    };
    // The bubble's centre is lighter by 3 parts in 303. It must move its own mass of air too, and its
    // image in the ground, two radii away, holds it back.
    let image = (0.5 - 2.0 / (PI * PI)) / 4.0;
    let ([.., updraught], expected) = (run(50.0)?, 9.8 * (3.0 / 303.0) / 2.0 * (1.0 - image));
    check("acceleration", updraught / 50.0, expected, 1e-3)?;
    let [last_mass, last_energy, _] = run(200.0)?;
    check("change in mass", last_mass / mass - 1.0, 0.0, 1e-13)?;
    check("change in energy", last_energy / energy - 1.0, 0.0, 1e-6)
}
