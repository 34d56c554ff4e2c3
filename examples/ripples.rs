//! Ripples on a pond, saved for NumPy and ParaView. A second run goes on where the first one stopped.
//!
//!     cargo run --example ripples [FOLDER [LAST STEP]]

use std::path::PathBuf;

use isotach::prelude::*;
use isotach_io::{npy, npz, vtk};

const SIDE: usize = 256;
/// The distance that a wave goes in a step, in cells. The scheme is stable up to 1/√2.
const SPEED: f64 = 0.5;
const STEPS_PER_FRAME: usize = 20;

#[kernel]
fn drop_stone([i, j]: [usize; 2], height: &mut View<f64, 2>) {
    let square = (i as f64 - 100.0).powi(2) + (j as f64 - 140.0).powi(2);
    height[[i, j]] = (-square / 18.0).exp();
}

#[kernel]
fn accelerate([i, j]: [usize; 2], height: &View<f64, 2>, velocity: &mut View<f64, 2>) {
    let around = height[[i - 1, j]] + height[[i + 1, j]] + height[[i, j - 1]] + height[[i, j + 1]];
    velocity[[i, j]] += SPEED * SPEED * (around - 4.0 * height[[i, j]]);
}

#[kernel]
fn advance([i, j]: [usize; 2], velocity: &View<f64, 2>, height: &mut View<f64, 2>) {
    height[[i, j]] += velocity[[i, j]];
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args_os().skip(1);
    let folder = PathBuf::from(arguments.next().unwrap_or("ripples".into()));
    let last = arguments.next().unwrap_or("200".into());
    let last = last.to_str().and_then(|last| last.parse().ok());
    let last: usize = last.ok_or("the last step must be a whole number")?;
    std::fs::create_dir_all(&folder)?;

    let stream = Device::best()?.stream();
    let (shape, interior) = ([SIDE; 2], || [1..SIDE - 1, 1..SIDE - 1]);
    let (mut step, mut height, mut velocity);
    let checkpoint = folder.join("state.npz");
    if checkpoint.exists() {
        let state = npz::open(&checkpoint)?;
        step = state.scalar("step")?;
        height = state.load(&stream, "height")?;
        velocity = state.load(&stream, "velocity")?;
    } else {
        step = 0;
        height = stream.zeros_nd(shape, Layout::RowMajor)?;
        velocity = stream.zeros_nd(shape, Layout::RowMajor)?;
        drop_stone(&stream, interior(), &mut height)?;
    }

    let first = step;
    let mut series = vtk::Series::resume(folder.join("ripples.pvd"))?;
    while step < last {
        accelerate(&stream, interior(), &height, &mut velocity)?;
        advance(&stream, interior(), &velocity, &mut height)?;
        step += 1;
        if step % STEPS_PER_FRAME == 0 {
            series.add(step as f64, &vtk::Grid::new(shape).field("height", &height))?;
        }
    }

    npy::save(folder.join("height.npy"), &height)?;
    npz::Archive::new()
        .scalar("step", step)
        .array("height", &height)
        .array("velocity", &velocity)
        .save(&checkpoint)?;
    println!(
        "ran from step {first} to step {step} on {}",
        stream.device()
    );
    println!(
        "{} has height.npy for NumPy, and ripples.pvd for ParaView",
        folder.display()
    );
    Ok(())
}
