//! The kernels of a solve.
//!
//! The host queues many iterations before it looks, so the kernels stop by themselves. Once the
//! residual meets the goal, `curvature` gives 0. A curvature that is not usable makes `descend` give 0,
//! which meets every goal. From then on no kernel changes x.

use isotach::prelude::*;

use crate::sparse::Slices;

/// What the device has done so far.
#[portable]
#[derive(Clone, Copy)]
pub struct Record {
    /// The steps taken.
    pub iterations: usize,
    /// r · r after them.
    pub rr: f64,
    /// r · z and p · A p of the last step that was tried.
    pub rz: f64,
    pub pq: f64,
}

/// Whether a step can be taken with this p · A p.
#[portable]
fn is_usable(pq: f64) -> bool {
    pq >= f64::MIN_POSITIVE && pq.is_finite()
}

/// The largest |b|, and the largest in the preconditioner's norm.
#[kernel(reduce = (Max, Max))]
pub fn cg_sizes(i: usize, b: &[f64], inverse: &[f64]) -> (f64, f64) {
    (b[i].abs(), b[i].abs() * inverse[i].sqrt())
}

/// Starts from x = 0, and gives r · z and r · r.
#[kernel(reduce = (Sum, Sum))]
pub fn cg_start(
    i: usize,
    scale: f64,
    b: &[f64],
    inverse: &[f64],
    x: &mut [f64],
    r: &mut [f64],
    p: &mut [f64],
) -> (f64, f64) {
    let residual = scale * b[i];
    let z = inverse[i] * residual;
    x[i] = 0.0;
    r[i] = residual;
    p[i] = z;
    (residual * z, residual * residual)
}

/// q = A p, giving p · q. It never reads q, so that a long one can bypass the cache.
#[kernel(reduce = Sum)]
pub fn cg_curvature(
    i: usize,
    rr: f64,
    goal: f64,
    a: Slices,
    p: &[f64],
    apart: &[f64],
    q: &mut [f64],
) -> f64 {
    if rr > goal {
        let (direction, product) = (p[i], a.row_product(i, p, apart));
        q[i] = product;
        direction * product
    } else {
        0.0
    }
}

/// r −= α q, giving r · z and r · r.
#[kernel(reduce = (Sum, Sum))]
pub fn cg_descend(
    i: usize,
    rz: f64,
    pq: f64,
    q: &[f64],
    inverse: &[f64],
    r: &mut [f64],
) -> (f64, f64) {
    let alpha = rz / pq;
    if is_usable(pq) {
        let residual = r[i] - alpha * q[i];
        let z = inverse[i] * residual;
        r[i] = residual;
        (residual * z, residual * residual)
    } else {
        (0.0, 0.0)
    }
}

/// An element of the next p.
#[portable]
fn turned(beta: f64, inverse: f64, r: f64, p: f64) -> f64 {
    inverse * r + beta * p
}

/// The elements of the next p that other ranks need, ahead of the rest.
#[kernel]
pub fn cg_turn_ahead(
    k: usize,
    rz: f64,
    next_rz: f64,
    rows: &[usize],
    r: &[f64],
    inverse: &[f64],
    p: &[f64],
    outbox: &mut [f64],
) {
    let i = rows[k];
    outbox[k] = turned(next_rz / rz, inverse[i], r[i], p[i]);
}

/// x += α p and p = z + β p. Moving x here, where p is read anyway, saves a pass over p.
#[kernel]
pub fn cg_turn(
    i: usize,
    rz: f64,
    pq: f64,
    next_rz: f64,
    r: &[f64],
    inverse: &[f64],
    x: &mut [f64],
    p: &mut [f64],
) {
    let (alpha, beta) = (rz / pq, next_rz / rz);
    if is_usable(pq) {
        let direction = p[i];
        let next = turned(beta, inverse[i], r[i], direction);
        x[i] += alpha * direction;
        p[i] = next;
    }
}

/// Notes an iteration, unless the solve stopped before it.
#[kernel]
pub fn cg_note(i: usize, iteration: usize, rz: f64, pq: f64, rr: f64, record: &mut [Record]) {
    if record[i].iterations == iteration {
        record[i] = if is_usable(pq) {
            Record {
                iterations: iteration + 1,
                rr,
                rz,
                pq,
            }
        } else {
            Record {
                iterations: iteration,
                rr: record[i].rr,
                rz,
                pq,
            }
        };
    }
}

/// Undoes the scaling of x, and gives the most that overflow or underflow there adds to a residual.
#[kernel(reduce = Max)]
pub fn cg_finish(i: usize, scale: f64, unscale: f64, inverse: &[f64], x: &mut [f64]) -> f64 {
    let scaled = x[i];
    x[i] = scaled * unscale;
    (x[i] * scale - scaled).abs() / inverse[i]
}
