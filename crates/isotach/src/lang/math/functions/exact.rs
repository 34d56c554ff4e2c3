//! The methods that give std's own bits, and that need a constant of the format.

use isotach_macros::standard as portable;

use super::Real;
use super::bits::{copysign, from_bits, to_bits};
use crate::lang::math::intrinsic::{abs, trunc};

/// Adding ½ itself would carry the number just below ½ up to 1.
const BELOW_HALF: Real = Real::next_down(0.5);
const HALF_MAX: Real = Real::MAX / 2.0;
const DEGREES: Real = Real::to_degrees(1.0);
const RADIANS: Real = Real::to_radians(1.0);

#[portable]
pub fn round(x: Real) -> Real {
    trunc(x + copysign(BELOW_HALF, x))
}

#[portable]
pub fn next_up(x: Real) -> Real {
    // Adding zero turns −0 into +0.
    let bits = to_bits(x + 0.0);
    let next = from_bits(if x < 0.0 { bits - 1 } else { bits + 1 });
    if x < Real::INFINITY { next } else { x }
}

#[portable]
pub fn midpoint(a: Real, b: Real) -> Real {
    let small = (abs(a) <= HALF_MAX) & (abs(b) <= HALF_MAX);
    if small {
        (a + b) * 0.5
    } else {
        a * 0.5 + b * 0.5
    }
}

#[portable]
pub fn to_degrees(x: Real) -> Real {
    x * DEGREES
}

#[portable]
pub fn to_radians(x: Real) -> Real {
    x * RADIANS
}
