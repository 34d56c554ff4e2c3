//! Each of these gives several errors, so the test looks only at their words.

use isotach::prelude::*;

#[derive(Clone, Copy)]
struct Cube(f32);

impl Cube {
    fn volume(&self) -> f32 { self.0 }
}

enum Phase { Solid { heat: f32 }, Gas }

fn square(x: f32) -> f32 { x * x }

#[kernel]
fn unmarked_struct(i: usize, y: &mut [f32]) {
    y[i] = Cube(1.0).volume();
}

#[kernel]
fn unmarked_enum(i: usize, y: &mut [f32]) {
    if let Phase::Solid { heat } = (Phase::Solid { heat: 1.0 }) {
        y[i] = heat;
    }
}

#[kernel]
fn unmarked_argument(i: usize, y: &mut [[f32; 2]]) {
    y[i] = y[i].map(square);
}

#[portable]
#[derive(Clone, Copy)]
struct Ball(f32);

impl From<f32> for Ball {
    fn from(radius: f32) -> Self { Self(radius) }
}

#[kernel]
fn unmarked_conversion(i: usize, y: &mut [Ball]) {
    y[i] = Ball::from(1.0f32);
}

#[kernel]
fn buffer_of_options(i: usize, y: &mut [Option<u32>]) {
    y[i] = None;
}
