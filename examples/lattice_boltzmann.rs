//! A Taylor–Green vortex decays in a periodic D2Q9 lattice Boltzmann fluid, at the rate that the
//! viscosity predicts.
//!
//! Shows ghost cells, constant tables, and items that each own nine elements of an output.

mod check;

use std::f64::consts::TAU;

use check::{Outcome, check};
use isotach::prelude::*;

/// The cells along a side. They are numbered from 1, between two ghosts.
const SIDE: usize = 128;
const STEPS: usize = 2000;
const RELAXATION_TIME: f64 = 0.8;
const SPEED: f64 = 0.02;
const WAVENUMBER: f64 = TAU / SIDE as f64;

const DX: [isize; 9] = [0, 1, 0, -1, 0, 1, -1, -1, 1];
const DY: [isize; 9] = [0, 0, 1, 0, -1, 1, 1, -1, -1];
/// In 36ths.
const WEIGHTS: [f64; 9] = [16.0, 4.0, 4.0, 4.0, 4.0, 1.0, 1.0, 1.0, 1.0];

#[portable]
#[derive(Clone, Copy)]
struct Fluid {
    density: f64,
    u: f64,
    v: f64,
}

#[portable]
impl Fluid {
    fn of(populations: [f64; 9]) -> Self {
        let (mut density, mut u, mut v) = (0.0, 0.0, 0.0);
        for (q, f) in populations.into_iter().enumerate() {
            density += f;
            u += f * DX[q] as f64;
            v += f * DY[q] as f64;
        }
        Self {
            density,
            u: u / density,
            v: v / density,
        }
    }

    fn square_speed(self) -> f64 {
        self.u * self.u + self.v * self.v
    }

    fn equilibrium(self, q: usize) -> f64 {
        let along = self.u * DX[q] as f64 + self.v * DY[q] as f64;
        let shape = 1.0 + 3.0 * along + 4.5 * along * along - 1.5 * self.square_speed();
        WEIGHTS[q] / 36.0 * self.density * shape
    }
}

#[kernel]
fn start([row, column]: [usize; 2], f: &mut View<f64, 3>) {
    let (x, y) = (WAVENUMBER * column as f64, WAVENUMBER * row as f64);
    let fluid = Fluid {
        density: 1.0 - 0.75 * SPEED * SPEED * ((2.0 * x).cos() + (2.0 * y).cos()),
        u: -SPEED * x.cos() * y.sin(),
        v: SPEED * x.sin() * y.cos(),
    };
    for q in 0..9 {
        f[[q, row, column]] = fluid.equilibrium(q);
    }
}

#[kernel]
fn wrap_columns([q, row]: [usize; 2], f: &mut View<f64, 3>) {
    f[[q, row, 0]] = f[[q, row, SIDE]];
    f[[q, row, SIDE + 1]] = f[[q, row, 1]];
}

/// Runs second and includes the ghost columns, which fills the corners.
#[kernel]
fn wrap_rows([q, column]: [usize; 2], f: &mut View<f64, 3>) {
    f[[q, 0, column]] = f[[q, SIDE, column]];
    f[[q, SIDE + 1, column]] = f[[q, 1, column]];
}

#[kernel]
fn stream_and_collide([row, column]: [usize; 2], f: &View<f64, 3>, next: &mut View<f64, 3>) {
    let arriving: [f64; 9] = std::array::from_fn(|q| {
        f[[
            q,
            (row as isize - DY[q]) as usize,
            (column as isize - DX[q]) as usize,
        ]]
    });
    let fluid = Fluid::of(arriving);
    for q in 0..9 {
        next[[q, row, column]] =
            arriving[q] + (fluid.equilibrium(q) - arriving[q]) * (1.0 / RELAXATION_TIME);
    }
}

#[kernel(reduce = (Sum, Sum))]
fn mass_and_energy([row, column]: [usize; 2], f: &View<f64, 3>) -> (f64, f64) {
    let fluid = Fluid::of(std::array::from_fn(|q| f[[q, row, column]]));
    (fluid.density, 0.5 * fluid.density * fluid.square_speed())
}

fn main() -> Outcome {
    let stream = Device::best()?.stream();
    let (shape, cells) = ([9, SIDE + 2, SIDE + 2], || [1..SIDE + 1, 1..SIDE + 1]);
    let mut f = stream.zeros_nd(shape, Layout::RowMajor)?;
    let mut next = stream.zeros_nd(shape, Layout::RowMajor)?;
    start(&stream, cells(), &mut f)?;
    let (first_mass, first_energy) = mass_and_energy(&stream, cells(), &f)?;
    for _ in 0..STEPS {
        wrap_columns(&stream, [0..9, 1..SIDE + 1], &mut f)?;
        wrap_rows(&stream, [9, SIDE + 2], &mut f)?;
        stream_and_collide(&stream, cells(), &f, &mut next)?;
        std::mem::swap(&mut f, &mut next);
    }
    let (mass, energy) = mass_and_energy(&stream, cells(), &f)?;

    println!("{SIDE}² cells, {STEPS} steps on {}", stream.device());
    let decay = (first_energy.get()? / energy.get()?).ln() / STEPS as f64;
    let viscosity = (RELAXATION_TIME - 0.5) / 3.0;
    check(
        "viscosity",
        decay / (4.0 * WAVENUMBER * WAVENUMBER),
        viscosity,
        2e-3 * viscosity,
    )?;
    check(
        "change of mass",
        mass.get()? / first_mass.get()? - 1.0,
        0.0,
        1e-11,
    )
}
