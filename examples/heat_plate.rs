//! The plate of `heat` and `heat_mpi`. A kernel's `origin` is the plate's row that is row 0 of `u`.

use std::path::{Path, PathBuf};

use isotach::prelude::*;

use crate::check::{Outcome, check};

pub const SIDE: usize = 512;
pub const STEPS: usize = 2000;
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
fn exact(row: isize, column: usize, time: f64) -> f64 {
    let mut sum = 0.0;
    for [y, x, first_variance, heat] in SPOTS {
        let variance = first_variance + 2.0 * DIFFUSIVITY * time;
        let square = (row as f64 - y).powi(2) + (column as f64 - x).powi(2);
        sum += heat * (-0.5 * square / variance).exp() / (std::f64::consts::TAU * variance);
    }
    sum
}

#[kernel]
pub fn start([i, j]: [usize; 2], origin: isize, u: &mut View<f64, 2>) {
    u[[i, j]] = exact(origin + i as isize, j, 0.0);
}

#[kernel]
pub fn step([i, j]: [usize; 2], u: &View<f64, 2>, next: &mut View<f64, 2>) {
    let around = u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]];
    next[[i, j]] = u[[i, j]] + DIFFUSIVITY * (around - 4.0 * u[[i, j]]);
}

#[kernel(reduce = (Sum, Max, Max))]
pub fn measure([i, j]: [usize; 2], origin: isize, time: f64, u: &View<f64, 2>) -> (f64, f64, f64) {
    (
        u[[i, j]],
        u[[i, j]],
        (u[[i, j]] - exact(origin + i as isize, j, time)).abs(),
    )
}

/// From black through red and yellow to white.
#[kernel]
pub fn colour([i, j]: [usize; 2], peak: f64, u: &View<f64, 2>, image: &mut View<[u8; 3], 2>) {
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
    isotach_files::write(path, &bytes)
        .map_err(|error| format!("cannot write {}: {error}", path.display()).into())
}

/// Writes the picture, and checks what `measure` gave.
pub fn report(pixels: &[[u8; 3]], [heat, peak, error]: [f64; 3], place: &str) -> Outcome {
    let path = PathBuf::from(std::env::args_os().nth(1).unwrap_or("heat.png".into()));
    write_png(&path, pixels)?;
    println!("wrote {} after {STEPS} steps on {place}", path.display());
    println!("the bits of the total heat: {:016x}", heat.to_bits());
    check(
        "total heat",
        heat,
        SPOTS.iter().map(|spot| spot[3]).sum(),
        1e-8,
    )?;
    check("largest error, over the peak", error / peak, 0.0, 2e-4)
}
