//! Sine, cosine and tangent.

use isotach_macros::standard as portable;

use super::angle::reduce;
use super::bits::{WIDTH, flip_sign, to_bits};
use super::fitted::{cos_tail, sin_tail};
use super::{Bits, Real};
use crate::lang::math::intrinsic::{abs, fused};

/// Moves the bit that counts half turns to the sign's place.
const HALF_TURN: Bits = WIDTH - 2;

/// The sine and cosine of what is left of |x| after `q` quarter turns, and `q`.
#[portable]
fn quadrant(x: Real) -> (Real, Real, Bits) {
    let (r, q) = reduce(abs(x));
    let square = r * r;
    let sine = fused(r * square, sin_tail(square), r);
    (sine, fused(square, cos_tail(square), 1.0), q)
}

/// The sine after `q` more quarter turns, negated if the top bit of `sign` is set.
#[portable]
fn turn(sine: Real, cosine: Real, q: Bits, sign: Bits) -> Real {
    let value = if q & 1 == 0 { sine } else { cosine };
    flip_sign(value, (q << HALF_TURN) ^ sign)
}

#[portable(outline)]
pub fn sin(x: Real) -> Real {
    let (sine, cosine, q) = quadrant(x);
    turn(sine, cosine, q, to_bits(x))
}

#[portable(outline)]
pub fn cos(x: Real) -> Real {
    let (sine, cosine, q) = quadrant(x);
    turn(sine, cosine, q + 1, 0)
}

#[portable(outline)]
pub fn sin_cos(x: Real) -> (Real, Real) {
    let (sine, cosine, q) = quadrant(x);
    (
        turn(sine, cosine, q, to_bits(x)),
        turn(sine, cosine, q + 1, 0),
    )
}

#[portable(outline)]
pub fn tan(x: Real) -> Real {
    let (sine, cosine, q) = quadrant(x);
    let (above, below) = if q & 1 == 0 {
        (sine, cosine)
    } else {
        (-cosine, sine)
    };
    flip_sign(above / below, to_bits(x))
}
