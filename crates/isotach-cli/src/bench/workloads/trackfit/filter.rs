//! A Kalman filter for charged tracks that cross planes in a magnetic field along y, and a
//! simulation of such tracks. Lengths are in centimetres, and momenta in GeV.
//!
//! The matrix algebra is written out, since a matrix stays in registers only if its indices are constants.

use isotach::prelude::*;
use isotach_kernels::random::Philox;

/// x, y, dx/dz, dy/dz and q/p.
pub type State = [f32; 5];
type Matrix = [[f32; 5]; 5];

/// The curvature of a track with q/p = 1 in one tesla.
const CURVATURE: f32 = 0.002_998;
/// The error of a hit's x and y.
const RESOLUTION: f32 = 0.01;
/// The angle by which each plane scatters a track.
const SCATTERING: f32 = 5e-4;
/// The spread of the tracks at z = 0.
const SPREAD: State = [0.1, 0.1, 0.1, 0.1, 0.5];
/// The covariance that this spread gives.
const PRIOR: Matrix = {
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
    position: [f32; 2],
    z: f32,
}

/// A track at its last hit.
#[portable]
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Fit {
    pub state: State,
    pub variances: State,
    pub chi_square: f32,
}

/// Defines each function twice: for kernels, and in `plain` as the ordinary Rust to compare with.
macro_rules! portable_and_plain {
    ($($function:item)*) => {
        $(#[portable] $function)*

        pub mod plain {
            use super::*;

            $(#[inline] $function)*
        }
    };
}

portable_and_plain! {
    /// Moves a state along a parabola, and gives the derivatives of its new slopes by the old
    /// slopes and q/p, less the identity.
    pub fn advance(state: State, dz: f32) -> (State, [[f32; 3]; 2]) {
        let [x, y, tx, ty, q] = state;
        let (wide, path) = (1.0 + tx * tx, (1.0 + tx * tx + ty * ty).sqrt());
        let (bend, inverse) = (-CURVATURE * dz, 1.0 / path);
        let (per_qx, per_qy, turn) = (bend * wide * path, bend * tx * ty * path, bend * q);
        let slopes = [
            [turn * tx * (2.0 * path + wide * inverse), turn * wide * ty * inverse, per_qx],
            [turn * ty * (path + tx * tx * inverse), turn * tx * (path + ty * ty * inverse), per_qy],
        ];
        let (dtx, dty) = (per_qx * q, per_qy * q);
        let moved = [x + (tx + 0.5 * dtx) * dz, y + (ty + 0.5 * dty) * dz, tx + dtx, ty + dty, q];
        (moved, slopes)
    }

    /// The step's Jacobian times a vector.
    fn carry(v: State, slopes: [[f32; 3]; 2], dz: f32) -> State {
        let [a, b] = slopes;
        let dtx = a[0] * v[2] + a[1] * v[3] + a[2] * v[4];
        let dty = b[0] * v[2] + b[1] * v[3] + b[2] * v[4];
        [v[0] + (v[2] + 0.5 * dtx) * dz, v[1] + (v[3] + 0.5 * dty) * dz, v[2] + dtx, v[3] + dty, v[4]]
    }

    /// The symmetric matrix with that lower triangle. Nothing need compute the rest.
    fn mirror([a, b, c, d, e]: Matrix) -> Matrix {
        [
            [a[0], b[0], c[0], d[0], e[0]],
            [b[0], b[1], c[1], d[1], e[1]],
            [c[0], c[1], c[2], d[2], e[2]],
            [d[0], d[1], d[2], d[3], e[3]],
            [e[0], e[1], e[2], e[3], e[4]],
        ]
    }

    /// `v + factor * w`.
    fn add_scaled(v: State, factor: f32, w: State) -> State {
        [v[0] + factor * w[0], v[1] + factor * w[1], v[2] + factor * w[2], v[3] + factor * w[3], v[4] + factor * w[4]]
    }

    /// Takes a track to the next plane, and through it.
    fn predict(state: &mut State, covariance: &mut Matrix, dz: f32) {
        let (moved, slopes) = advance(*state, dz);
        *state = moved;
        let row = |k: usize| carry(covariance[k], slopes, dz);
        let [a, b, c, d, e] = [row(0), row(1), row(2), row(3), row(4)];
        let column = |k: usize| carry([a[k], b[k], c[k], d[k], e[k]], slopes, dz);
        *covariance = mirror([column(0), column(1), column(2), column(3), column(4)]);
        covariance[2][2] += SCATTERING * SCATTERING;
        covariance[3][3] += SCATTERING * SCATTERING;
    }

    /// Takes in a measurement of one coordinate, and returns its χ².
    fn update<const AXIS: usize>(state: &mut State, covariance: &mut Matrix, measured: f32) -> f32 {
        let (seen, residual) = (covariance[AXIS], measured - state[AXIS]);
        let weight = 1.0 / (seen[AXIS] + RESOLUTION * RESOLUTION);
        *state = add_scaled(*state, weight * residual, seen);
        let row = |k: usize| add_scaled(covariance[k], -weight * seen[k], seen);
        *covariance = mirror([row(0), row(1), row(2), row(3), row(4)]);
        residual * residual * weight
    }

    /// Fits one track's hits, which are in the order of z.
    pub fn fit(hits: &[Hit]) -> Fit {
        let (mut state, mut covariance) = ([0.0; 5], PRIOR);
        let (mut z, mut chi_square) = (0.0, 0.0);
        for &hit in hits {
            predict(&mut state, &mut covariance, hit.z - z);
            chi_square += update::<0>(&mut state, &mut covariance, hit.position[0]);
            chi_square += update::<1>(&mut state, &mut covariance, hit.position[1]);
            z = hit.z;
        }
        let [a, b, c, d, e] = covariance;
        Fit { state, variances: [a[0], b[1], c[2], d[3], e[4]], chi_square }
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
