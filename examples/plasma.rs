//! Cold electrons, displaced a little against fixed ions, oscillate at the plasma frequency. This is
//! a periodic particle-in-cell code in one dimension, in units of cells and of that frequency.
//!
//! Shows a deposit, which gives the charge the same bits on any schedule, and a scan for Gauss's law.

mod check;

use std::f64::consts::{PI, TAU};

use check::{Outcome, check};
use isotach::prelude::*;

const CELLS: usize = 256;
const PER_CELL: usize = 256;
const PARTICLES: usize = CELLS * PER_CELL;
const WAVENUMBER: f64 = TAU / CELLS as f64;
const DISPLACEMENT: f64 = 0.3;
const TIME_STEP: f64 = 0.05;
const STEPS: usize = 640;
/// Of charge. A node can hold 2⁶³ of these, which is the charge of 8,192 cells.
const QUANTUM: f64 = 1.0 / (1u64 << 50) as f64;

/// The nodes on each side of a particle, and the share of it that goes to the second.
#[portable]
fn nodes(x: f64) -> (usize, usize, f64) {
    let left = x as usize;
    (left % CELLS, (left + 1) % CELLS, x.fract())
}

#[kernel]
fn start(p: usize, x: &mut [f64]) {
    let rest = (p as f64 + 0.5) / PER_CELL as f64;
    x[p] = rest + DISPLACEMENT * (WAVENUMBER * rest).sin();
}

#[kernel]
fn deposit_electrons(p: usize, x: &[f64], charge: &Deposit<f64, 1>) {
    let (left, right, share) = nodes(x[p]);
    charge.add(left, (share - 1.0) / PER_CELL as f64);
    charge.add(right, -share / PER_CELL as f64);
}

/// The field at each node, but for a constant. Returns its mean.
#[kernel(reduce = Sum)]
fn gauss(node: usize, charge: &[f64], field: &mut [f64]) -> f64 {
    field[node] += 0.5 * charge[node];
    field[node] / CELLS as f64
}

/// Returns the strength of the wave.
#[kernel(reduce = Sum)]
fn remove_mean(node: usize, mean: f64, field: &mut [f64]) -> f64 {
    field[node] -= mean;
    2.0 * field[node] * (WAVENUMBER * node as f64).sin() / CELLS as f64
}

/// A leapfrog step. The velocities are half a step behind, so the first kick is half as long.
#[kernel]
fn push(p: usize, kick: f64, field: &[f64], x: &mut [f64], v: &mut [f64]) {
    let (left, right, share) = nodes(x[p]);
    v[p] -= kick * ((1.0 - share) * field[left] + share * field[right]);
    let moved = x[p] + TIME_STEP * v[p];
    x[p] = moved - CELLS as f64 * (moved / CELLS as f64).floor();
}

fn main() -> Outcome {
    let stream = Device::best()?.stream();
    let (mut x, mut v) = (stream.zeros(PARTICLES)?, stream.zeros(PARTICLES)?);
    let (mut charge, mut field) = (stream.zeros(CELLS)?, stream.zeros(CELLS)?);
    start(&stream, PARTICLES, &mut x)?;
    let (mut strengths, mut net_charge) = (Vec::new(), stream.value(0.0)?);
    for step in 0..STEPS {
        stream.fill(&mut charge, 1.0)?;
        deposit_electrons(&stream, PARTICLES, &x, &mut charge.deposit(QUANTUM)?)?;
        net_charge = stream.scan(Sum, &charge, &mut field)?;
        let mean = gauss(&stream, CELLS, &charge, &mut field)?;
        strengths.push(remove_mean(&stream, CELLS, &mean, &mut field)?);
        let kick = if step == 0 {
            0.5 * TIME_STEP
        } else {
            TIME_STEP
        };
        push(&stream, PARTICLES, kick, &field, &mut x, &mut v)?;
    }

    let strengths = strengths
        .iter()
        .map(Value::get)
        .collect::<isotach::Result<Vec<_>>>()?;
    let zeros: Vec<f64> = (strengths.windows(2).enumerate())
        .filter(|(_, pair)| pair[0] * pair[1] < 0.0)
        .map(|(step, pair)| TIME_STEP * (step as f64 + pair[0] / (pair[0] - pair[1])))
        .collect();
    let [first, .., last] = zeros[..] else {
        return Err("the plasma did not oscillate".into());
    };
    let last_peak = strengths[STEPS * 3 / 4..]
        .iter()
        .copied()
        .fold(0.0, f64::max);
    println!(
        "{PARTICLES} electrons, {STEPS} steps on {}",
        stream.device()
    );
    check(
        "frequency",
        PI * (zeros.len() - 1) as f64 / (last - first),
        1.0,
        1e-3,
    )?;
    check(
        "last amplitude",
        last_peak,
        DISPLACEMENT,
        0.01 * DISPLACEMENT,
    )?;
    check("net charge", net_charge.get()?, 0.0, 1e-10)
}
