//! Heat spreads from three spots on a plate with cold edges. Writes `heat.png`, or the file named.
//!
//! Shows two-dimensional views, a launch over the interior, and a time loop that swaps buffers.

mod check;

use std::path::{Path, PathBuf};

use check::{Outcome, check};
use isotach::prelude::*;

const SIDE: usize = 512;
const STEPS: usize = 2000;
/// The diffusivity, in cells² a step. The scheme is stable up to 1/4.
const DIFFUSIVITY: f64 = 0.2;
/// Each spot's row, column, first variance and heat.
const SPOTS: [[f64; 4]; 3] = [
    [205.0, 200.0, 36.0, 1.0],
    [235.0, 320.0, 64.0, 0.7],
    [325.0, 240.0, 25.0, 0.45],
];

/// The temperature on an endless plate.
#[portable]
fn exact(row: usize, column: usize, time: f64) -> f64 {
    let mut sum = 0.0;
    for [y, x, first_variance, heat] in SPOTS {
        let variance = first_variance + 2.0 * DIFFUSIVITY * time;
        let square = (row as f64 - y).powi(2) + (column as f64 - x).powi(2);
        sum += heat * (-0.5 * square / variance).exp() / (std::f64::consts::TAU * variance);
    }
    sum
}

#[kernel]
fn start([i, j]: [usize; 2], u: &mut View<f64, 2>) {
    u[[i, j]] = exact(i, j, 0.0);
}

#[kernel]
fn step([i, j]: [usize; 2], u: &View<f64, 2>, next: &mut View<f64, 2>) {
    let around = u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]];
    next[[i, j]] = u[[i, j]] + DIFFUSIVITY * (around - 4.0 * u[[i, j]]);
}

#[kernel(reduce = (Sum, Max, Max))]
fn measure([i, j]: [usize; 2], time: f64, u: &View<f64, 2>) -> (f64, f64, f64) {
    (u[[i, j]], u[[i, j]], (u[[i, j]] - exact(i, j, time)).abs())
}

/// From black through red and yellow to white.
#[kernel]
fn colour([i, j]: [usize; 2], peak: f64, u: &View<f64, 2>, image: &mut View<[u8; 3], 2>) {
    let level = 3.0 * (u[[i, j]] / peak).sqrt();
    image[[i, j]] = std::array::from_fn(|channel| (255.0 * (level - channel as f64)) as u8);
}

fn write_png(path: &Path, pixels: &[[u8; 3]]) -> Outcome {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, SIDE as u32, SIDE as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    writer.finish()?;
    let partial = path.with_added_extension("partial");
    std::fs::write(&partial, bytes)
        .and_then(|()| std::fs::rename(&partial, path))
        .map_err(|error| format!("cannot write {}: {error}", path.display()).into())
}

fn main() -> Outcome {
    let path = PathBuf::from(std::env::args_os().nth(1).unwrap_or("heat.png".into()));
    let stream = Device::best()?.stream();
    let (shape, interior) = ([SIDE; 2], || [1..SIDE - 1, 1..SIDE - 1]);
    let mut u = stream.zeros_nd(shape, Layout::RowMajor)?;
    let mut next = stream.zeros_nd(shape, Layout::RowMajor)?;
    start(&stream, interior(), &mut u)?;
    for _ in 0..STEPS {
        step(&stream, interior(), &u, &mut next)?;
        std::mem::swap(&mut u, &mut next);
    }

    let (heat, peak, error) = measure(&stream, shape, STEPS as f64, &u)?;
    let mut image = stream.zeros_nd(shape, Layout::RowMajor)?;
    colour(&stream, shape, &peak, &u, &mut image)?;
    write_png(&path, &image.to_vec()?)?;
    println!(
        "wrote {} after {STEPS} steps on {}",
        path.display(),
        stream.device()
    );
    check(
        "total heat",
        heat.get()?,
        SPOTS.iter().map(|spot| spot[3]).sum(),
        1e-8,
    )?;
    check(
        "largest error, over the peak",
        error.get()? / peak.get()?,
        0.0,
        2e-4,
    )
}
