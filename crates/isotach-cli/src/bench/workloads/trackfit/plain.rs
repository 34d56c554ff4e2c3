//! The same filter in ordinary Rust, to compare with. Its algebra is written out, which rustc runs
//! faster than the loops.

use super::filter::{
    CURVATURE, Fit, Hit, Matrix, PRIOR, RESOLUTION, SCATTERING, State, advance_as,
};

advance_as!(inline);

/// The step's Jacobian times a vector.
#[inline]
fn carry(v: State, slopes: [[f32; 3]; 2], dz: f32) -> State {
    let [a, b] = slopes;
    let dtx = a[0] * v[2] + a[1] * v[3] + a[2] * v[4];
    let dty = b[0] * v[2] + b[1] * v[3] + b[2] * v[4];
    [
        v[0] + (v[2] + 0.5 * dtx) * dz,
        v[1] + (v[3] + 0.5 * dty) * dz,
        v[2] + dtx,
        v[3] + dty,
        v[4],
    ]
}

/// The symmetric matrix with that lower triangle. Nothing need compute the rest.
#[inline]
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
#[inline]
fn add_scaled(v: State, factor: f32, w: State) -> State {
    [
        v[0] + factor * w[0],
        v[1] + factor * w[1],
        v[2] + factor * w[2],
        v[3] + factor * w[3],
        v[4] + factor * w[4],
    ]
}

/// Takes a track to the next plane, and through it.
#[inline]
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
#[inline]
fn update<const AXIS: usize>(state: &mut State, covariance: &mut Matrix, measured: f32) -> f32 {
    let (seen, residual) = (covariance[AXIS], measured - state[AXIS]);
    let weight = 1.0 / (seen[AXIS] + RESOLUTION * RESOLUTION);
    *state = add_scaled(*state, weight * residual, seen);
    let row = |k: usize| add_scaled(covariance[k], -weight * seen[k], seen);
    *covariance = mirror([row(0), row(1), row(2), row(3), row(4)]);
    residual * residual * weight
}

/// Fits one track's hits, which are in the order of z.
#[inline]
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
    Fit {
        state,
        variances: [a[0], b[1], c[2], d[3], e[4]],
        chi_square,
    }
}
