//! A Lennard-Jones crystal melts, and keeps its energy and momentum. Units are the reduced ones.
//!
//! Shows cell lists made by a sort, a count and a scan, a struct of slices, and random numbers.
//! The sort is stable, so the trajectory has the same bits on any number of threads.

mod check;

use std::array::from_fn;

use check::{Outcome, check};
use isotach::prelude::*;
use isotach_kernels::histogram::count_bins;
use isotach_kernels::random::Philox;
use isotach_kernels::sort::sort_pairs;

type Vector = [f64; 3];

/// Face-centred cubes along a side of the periodic box.
const CUBES: usize = 10;
const ATOMS: usize = 4 * CUBES * CUBES * CUBES;
/// The side of the box, for a density of 0.8442.
const SIDE: f64 = 1.6796 * CUBES as f64;
const CUTOFF: f64 = 2.5;
/// Cells along a side. Each is at least as wide as the cutoff.
const CELLS: usize = (SIDE / CUTOFF) as usize;
const TEMPERATURE: f64 = 1.44;
const TIME_STEP: f64 = 0.004;
const STEPS: usize = 250;

#[portable]
fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// Adds the force from the nearest image of another atom, and half of their energy.
#[portable]
fn interact(own: Vector, other: Vector, force: &mut Vector, energy: &mut f64) {
    let d: Vector = from_fn(|k| {
        let d = own[k] - other[k];
        d - SIDE * (d * (1.0 / SIDE)).round_ties_even()
    });
    let square = dot(d, d);
    if square < CUTOFF * CUTOFF {
        let inverse = 1.0 / square;
        let (sixth, at_cutoff) = (inverse * inverse * inverse, CUTOFF.powi(-6));
        for k in 0..3 {
            force[k] += 24.0 * inverse * sixth * (2.0 * sixth - 1.0) * d[k];
        }
        *energy += 2.0 * (sixth * (sixth - 1.0) - at_cutoff * (at_cutoff - 1.0));
    }
}

#[portable]
fn cell_of(x: Vector) -> [usize; 3] {
    x.map(|x| ((x * (CELLS as f64 / SIDE)) as usize).min(CELLS - 1))
}

#[portable]
fn number(cell: [usize; 3]) -> usize {
    (cell[0] * CELLS + cell[1]) * CELLS + cell[2]
}

/// The atoms of cell `c` are `atoms[starts[c]..starts[c + 1]]`.
#[portable]
struct CellLists<'a> {
    starts: &'a [u64],
    atoms: &'a [u32],
}

#[kernel]
fn start(i: usize, x: &mut [Vector], v: &mut [Vector]) {
    const BASIS: [Vector; 4] = [
        [0.0, 0.0, 0.0],
        [0.5, 0.5, 0.0],
        [0.5, 0.0, 0.5],
        [0.0, 0.5, 0.5],
    ];
    let cube = [i / 4 / CUBES / CUBES, i / 4 / CUBES % CUBES, i / 4 % CUBES];
    let mut random = Philox::new(87287, i as u64, 0);
    x[i] = from_fn(|k| (cube[k] as f64 + BASIS[i % 4][k]) * (SIDE / CUBES as f64));
    v[i] = from_fn(|_| TEMPERATURE.sqrt() * random.normal::<f64>());
}

#[kernel]
fn find_cells(i: usize, x: &[Vector], cells: &mut [u32], atoms: &mut [u32]) {
    cells[i] = number(cell_of(x[i])) as u32;
    atoms[i] = i as u32;
}

/// Returns the potential energy.
#[kernel(reduce = Sum)]
fn find_forces(i: usize, lists: CellLists, x: &[Vector], forces: &mut [Vector]) -> f64 {
    let (own, home) = (x[i], cell_of(x[i]));
    let (mut force, mut energy) = ([0.0; 3], 0.0);
    for around in 0..27 {
        let offset = [around / 9, around / 3 % 3, around % 3];
        let cell = number(from_fn(|k| (home[k] + offset[k] + CELLS - 1) % CELLS));
        for &j in &lists.atoms[lists.starts[cell] as usize..lists.starts[cell + 1] as usize] {
            if j as usize != i {
                interact(own, x[j as usize], &mut force, &mut energy);
            }
        }
    }
    forces[i] = force;
    energy
}

/// How far the forces are from those of all pairs.
#[kernel(reduce = Max)]
fn force_error(i: usize, x: &[Vector], forces: &[Vector]) -> f64 {
    let (mut force, mut energy) = ([0.0; 3], 0.0);
    for (j, &other) in x.iter().enumerate() {
        if j != i {
            interact(x[i], other, &mut force, &mut energy);
        }
    }
    let error = from_fn(|k| force[k] - forces[i][k]);
    dot(error, error).sqrt()
}

#[kernel]
fn kick(i: usize, forces: &[Vector], v: &mut [Vector]) {
    v[i] = from_fn(|k| v[i][k] + 0.5 * TIME_STEP * forces[i][k]);
}

#[kernel]
fn drift(i: usize, v: &[Vector], x: &mut [Vector]) {
    x[i] = from_fn(|k| (x[i][k] + TIME_STEP * v[i][k]).rem_euclid(SIDE));
}

#[kernel(reduce = (Sum, Sum))]
fn energy_and_momentum(i: usize, v: &[Vector]) -> (f64, Vector) {
    (0.5 * dot(v[i], v[i]), v[i])
}

/// Makes the cell lists, sets the forces and returns the potential energy.
fn update_forces(
    stream: &Stream,
    x: &Buffer<Vector>,
    forces: &mut Buffer<Vector>,
) -> isotach::Result<Value<f64>> {
    let (mut cells, mut atoms) = (stream.zeros(ATOMS)?, stream.zeros(ATOMS)?);
    let mut starts = stream.zeros(CELLS.pow(3) + 1)?;
    find_cells(stream, ATOMS, x, &mut cells, &mut atoms)?;
    sort_pairs(stream, &mut cells, &mut atoms)?;
    count_bins(stream, &cells, &mut starts)?;
    stream.scan_in_place(Sum, &mut starts)?;
    find_forces(stream, ATOMS, CellLists::bind(&starts, &atoms), x, forces)
}

fn main() -> Outcome {
    let stream = Device::best()?.stream();
    let (mut x, mut v, mut forces) = (
        stream.zeros(ATOMS)?,
        stream.zeros(ATOMS)?,
        stream.zeros(ATOMS)?,
    );
    start(&stream, ATOMS, &mut x, &mut v)?;
    let mut potential = update_forces(&stream, &x, &mut forces)?;
    let (kinetic, first_momentum) = energy_and_momentum(&stream, ATOMS, &v)?;
    let first_energy = potential.get()? + kinetic.get()?;
    for _ in 0..STEPS {
        kick(&stream, ATOMS, &forces, &mut v)?;
        drift(&stream, ATOMS, &v, &mut x)?;
        potential = update_forces(&stream, &x, &mut forces)?;
        kick(&stream, ATOMS, &forces, &mut v)?;
    }

    let (kinetic, momentum) = energy_and_momentum(&stream, ATOMS, &v)?;
    let (before, after, count) = (first_momentum.get()?, momentum.get()?, ATOMS as f64);
    let change = from_fn(|k| after[k] - before[k]);
    println!("{ATOMS} atoms, {STEPS} steps on {}", stream.device());
    // The lattice starts at rest in its minimum, and takes up about half of the kinetic energy.
    check(
        "temperature",
        kinetic.get()? / (1.5 * count),
        0.5 * TEMPERATURE,
        0.08,
    )?;
    check(
        "energy of an atom",
        (potential.get()? + kinetic.get()?) / count,
        first_energy / count,
        1e-3,
    )?;
    check("change of momentum", dot(change, change).sqrt(), 0.0, 1e-9)?;
    check(
        "force error against all pairs",
        force_error(&stream, ATOMS, &x, &forces)?.get()?,
        0.0,
        1e-10,
    )
}
