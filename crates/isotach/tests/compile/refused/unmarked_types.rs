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

impl std::ops::Mul<Ball> for f32 {
    type Output = Ball;
    fn mul(self, ball: Ball) -> Ball { Ball(self * ball.0) }
}

#[kernel]
fn unmarked_scaling(i: usize, by: f32, y: &mut [Ball]) {
    y[i] = by * y[i];
}

#[kernel(reduce = Sum)]
fn sum_of_structs(i: usize, x: &[Ball]) -> Ball {
    x[i]
}

#[kernel]
fn too_few_subscripts(i: usize, x: &View<f32, 2>, y: &mut [f32]) {
    y[i] = x[i];
}

#[kernel]
fn allocates(i: usize) {
    let mut found = Vec::new();
    found.push(i);
}

#[portable]
fn slope_at_rest(slope: impl Fn(&[f32]) -> f32) -> f32 {
    slope(&[0.0, 0.0])
}

fn first_plane(state: &Buffer<f32, 3>) {
    _ = state.slice((0, .., ..));
}
