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
    /// The square of the residual after them, by the [`Gauge`].
    pub rr: f64,
    /// r · z and p · A p of the last step that was tried.
    pub rz: f64,
    pub pq: f64,
    /// What [`cg_finish`] gave, so that one read brings back all that a round has found.
    pub squares: [f64; 2],
}

/// Whether a step can be taken with this p · A p.
#[portable]
fn is_usable(pq: f64) -> bool {
    pq >= f64::MIN_POSITIVE && pq.is_finite()
}

/// How a round measures the residual that it compares with its goal.
#[portable]
pub trait Gauge: Element {
    /// Whether the measure is already relative to the system's right-hand side.
    const IS_RELATIVE: bool;

    /// One row's part, from its residual and from that over its diagonal entry.
    fn measure(self, r: f64, z: f64) -> f64;
}

/// The residual itself.
#[portable]
#[derive(Clone, Copy)]
pub struct Plain;

#[portable]
impl Gauge for Plain {
    const IS_RELATIVE: bool = false;

    fn measure(self, r: f64, _: f64) -> f64 {
        r
    }
}

/// The larger of the relative residual and the diagonally scaled one, so that both meet the goal.
#[portable]
#[derive(Clone, Copy)]
pub struct Weighted {
    pub plain: f64,
    pub scaled: f64,
}

#[portable]
impl Gauge for Weighted {
    const IS_RELATIVE: bool = true;

    fn measure(self, r: f64, z: f64) -> f64 {
        (self.plain * r).abs().max((self.scaled * z).abs())
    }
}

/// The largest |b|: as it is, over the root of the diagonal, and over the diagonal.
#[kernel(reduce = Max)]
pub fn cg_sizes(i: usize, b: &[f64], inverse: &[f64]) -> [f64; 3] {
    let size = b[i].abs();
    [size, size * inverse[i].sqrt(), size * inverse[i]]
}

/// Starts from x = 0, and gives r · z and the gauge's r · r.
#[kernel(reduce = (Sum, Sum))]
pub fn cg_start<G: Gauge>(
    i: usize,
    gauge: G,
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
    let measure = gauge.measure(residual, z);
    (residual * z, measure * measure)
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

/// r −= α q, giving r · z and the gauge's r · r.
#[kernel(reduce = (Sum, Sum))]
pub fn cg_descend<G: Gauge>(
    i: usize,
    gauge: G,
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
        let measure = gauge.measure(residual, z);
        (residual * z, measure * measure)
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
pub fn cg_note(
    i: usize,
    iteration: usize,
    rz: f64,
    pq: f64,
    rr: f64,
    squares: [f64; 2],
    record: &mut [Record],
) {
    let mut noted = record[i];
    if noted.iterations == iteration {
        noted.rz = rz;
        noted.pq = pq;
        noted.squares = squares;
        if is_usable(pq) {
            noted.iterations += 1;
            noted.rr = rr;
        }
        record[i] = noted;
    }
}

/// Undoes the scaling of x. Gives the squares of two norms: of what overflow or underflow there adds
/// to the residual, over `size`, and of √D x over that of b / √D, where D is the diagonal.
#[kernel(reduce = Sum)]
pub fn cg_finish(
    i: usize,
    scale: f64,
    size: f64,
    first_rz: f64,
    inverse: &[f64],
    x: &mut [f64],
) -> [f64; 2] {
    let scaled = x[i];
    x[i] = scaled * (1.0 / scale);
    let lost = (x[i] * scale - scaled) / inverse[i];
    [
        square(lost / size),
        scaled * (scaled / inverse[i]) / first_rz,
    ]
}

/// With t = b − A x, the squares of b and t times `plain`, and of D⁻¹ b, D⁻¹ t and x times `scaled`.
#[kernel(reduce = Sum)]
pub fn cg_audit(
    i: usize,
    plain: f64,
    scaled: f64,
    b: &[f64],
    product: &[f64],
    inverse: &[f64],
    x: &[f64],
) -> [f64; 5] {
    let t = b[i] - product[i];
    [
        square(plain * b[i]),
        square(plain * t),
        square(scaled * (inverse[i] * b[i])),
        square(scaled * (inverse[i] * t)),
        square(scaled * x[i]),
    ]
}

#[portable]
fn square(x: f64) -> f64 {
    x * x
}

/// b − A x, with 0 in the rows where that is only b's rounding. In a penalty row even the rounding
/// would dwarf all the other rows.
#[kernel]
pub fn cg_rest(i: usize, b: &[f64], product: &[f64], rest: &mut [f64]) {
    let t = b[i] - product[i];
    let is_rounding = t.abs() <= 256.0 * f64::EPSILON * b[i].abs();
    rest[i] = if is_rounding { 0.0 } else { t };
}
