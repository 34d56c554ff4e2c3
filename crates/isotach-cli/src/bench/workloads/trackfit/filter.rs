//! A Kalman filter for charged tracks that cross planes in a magnetic field along y, and a
//! simulation of such tracks. Lengths are in centimetres, and momenta in GeV.

use isotach::prelude::*;
use isotach_kernels::random::Philox;

/// x, y, dx/dz, dy/dz and q/p.
pub type State = [f32; 5];
pub type Matrix = [[f32; 5]; 5];

/// The curvature of a track with q/p = 1 in one tesla.
pub const CURVATURE: f32 = 0.002_998;
/// The error of a hit's x and y.
pub const RESOLUTION: f32 = 0.01;
/// The angle by which each plane scatters a track.
pub const SCATTERING: f32 = 5e-4;
/// The spread of the tracks at z = 0.
const SPREAD: State = [0.1, 0.1, 0.1, 0.1, 0.5];
/// The covariance that this spread gives.
pub const PRIOR: Matrix = {
    let (mut matrix, mut k) = ([[0.0; 5]; 5], 0);
    while k < 5 {
        matrix[k][k] = SPREAD[k] * SPREAD[k];
        k += 1;
    }
    matrix
};

#[portable]
#[derive(Clone, Copy)]
pub struct Hit {
    pub position: [f32; 2],
    pub z: f32,
}

/// A track at its last hit.
#[portable]
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Fit {
    pub state: State,
    pub variances: State,
    pub chi_square: f32,
}

/// Defines `advance` with an attribute, so that the ordinary Rust to compare with has its own.
macro_rules! advance_as {
    ($attribute:ident) => {
        /// Moves a state along a parabola, and gives the derivatives of its new slopes by the old
        /// slopes and q/p, less the identity.
        #[$attribute]
        fn advance(state: State, dz: f32) -> (State, [[f32; 3]; 2]) {
            let [x, y, tx, ty, q] = state;
            let (wide, path) = (1.0 + tx * tx, (1.0 + tx * tx + ty * ty).sqrt());
            let (bend, inverse) = (-CURVATURE * dz, 1.0 / path);
            let (per_qx, per_qy, turn) = (bend * wide * path, bend * tx * ty * path, bend * q);
            let slopes = [
                [
                    turn * tx * (2.0 * path + wide * inverse),
                    turn * wide * ty * inverse,
                    per_qx,
                ],
                [
                    turn * ty * (path + tx * tx * inverse),
                    turn * tx * (path + ty * ty * inverse),
                    per_qy,
                ],
            ];
            let (dtx, dty) = (per_qx * q, per_qy * q);
            let moved = [
                x + (tx + 0.5 * dtx) * dz,
                y + (ty + 0.5 * dty) * dz,
                tx + dtx,
                ty + dty,
                q,
            ];
            (moved, slopes)
        }
    };
}
pub(super) use advance_as;

advance_as!(portable);

/// The step's Jacobian times a vector.
#[portable]
fn carry(mut v: State, slopes: [[f32; 3]; 2], dz: f32) -> State {
    let old = v;
    for axis in 0..2 {
        let mut turn = slopes[axis][0] * old[2];
        for k in 1..3 {
            turn += slopes[axis][k] * old[2 + k];
        }
        v[axis] += (old[2 + axis] + 0.5 * turn) * dz;
        v[2 + axis] += turn;
    }
    v
}

/// Takes a track to the next plane, and through it.
#[portable]
fn predict(state: &mut State, covariance: &mut Matrix, dz: f32) {
    let (moved, slopes) = advance(*state, dz);
    *state = moved;
    let rows = covariance.map(|row| carry(row, slopes, dz));
    for r in 0..5 {
        let column = carry(rows.map(|row| row[r]), slopes, dz);
        for c in 0..=r {
            covariance[r][c] = column[c];
            covariance[c][r] = column[c];
        }
    }
    covariance[2][2] += SCATTERING * SCATTERING;
    covariance[3][3] += SCATTERING * SCATTERING;
}

/// Takes in a measurement of one coordinate, and returns its χ².
#[portable]
fn update(state: &mut State, covariance: &mut Matrix, axis: usize, measured: f32) -> f32 {
    let (seen, residual) = (covariance[axis], measured - state[axis]);
    let weight = 1.0 / (seen[axis] + RESOLUTION * RESOLUTION);
    for r in 0..5 {
        state[r] += weight * residual * seen[r];
        for c in 0..=r {
            covariance[r][c] -= weight * seen[r] * seen[c];
            covariance[c][r] = covariance[r][c];
        }
    }
    residual * residual * weight
}

/// Fits one track's hits, which are in the order of z.
#[portable]
fn fit(hits: &[Hit]) -> Fit {
    let (mut state, mut covariance) = ([0.0; 5], PRIOR);
    let (mut z, mut chi_square) = (0.0, 0.0);
    for &hit in hits {
        predict(&mut state, &mut covariance, hit.z - z);
        for axis in 0..2 {
            chi_square += update(&mut state, &mut covariance, axis, hit.position[axis]);
        }
        z = hit.z;
    }
    Fit {
        state,
        variances: std::array::from_fn(|k| covariance[k][k]),
        chi_square,
    }
}

#[kernel]
pub fn fit_tracks(track: usize, starts: &[u32], hits: &[Hit], fits: &mut [Fit]) {
    fits[track] = fit(&hits[starts[track] as usize..starts[track + 1] as usize]);
}

/// Simulated tracks, each of which crosses 8 to 24 planes.
pub struct Tracks {
    /// Where each track's hits start, and where the last ones end.
    pub starts: Vec<u32>,
    pub hits: Vec<Hit>,
    /// Each track's true state at its last hit.
    pub truths: Vec<State>,
}

impl Tracks {
    pub fn simulate(count: usize) -> Self {
        let (mut starts, mut hits, mut truths) = (vec![0], Vec::new(), Vec::new());
        for track in 0..count {
            let mut random = Philox::new(1, track as u64, 0);
            let (mut state, mut z) = (SPREAD.map(|spread| spread * random.normal::<f32>()), 0.0);
            for _ in 0..8 + random.next_u32() % 17 {
                let dz = 3.0 + 2.0 * random.uniform::<f32>();
                (state, z) = (advance(state, dz).0, z + dz);
                let ((a, b), (c, d)) = (random.normal_pair::<f32>(), random.normal_pair::<f32>());
                state[2] += SCATTERING * a;
                state[3] += SCATTERING * b;
                let position = [state[0] + RESOLUTION * c, state[1] + RESOLUTION * d];
                hits.push(Hit { position, z });
            }
            starts.push(hits.len() as u32);
            truths.push(state);
        }
        Self {
            starts,
            hits,
            truths,
        }
    }

    pub fn hits_of(&self, track: usize) -> &[Hit] {
        &self.hits[self.starts[track] as usize..self.starts[track + 1] as usize]
    }
}
