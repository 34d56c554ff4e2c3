//! The cube root and the hypotenuse.

use isotach_macros::standard as portable;

use super::Real;
use super::bits::{BIAS, EXPONENT_ROUNDER, copysign, power_of_two, two_to};
use super::fitted::cbrt_guess;
use super::logarithm::split;
use crate::lang::math::intrinsic::{abs, fused, sqrt};

const THIRD: Real = 1.0 / 3.0;
/// 1 + LINEAR·j + QUADRATIC·j² is the cube root of 2ʲ for j = −1, 0 and 1, as nearly as a guess needs.
const LINEAR: Real = 0.233_110_27;
const QUADRATIC: Real = 0.026_810_788;

/// Below this, a sum of squares may have lost bits to underflow.
const SMALL_SQUARE: Real = Real::MIN_POSITIVE / Real::EPSILON;
const GROW: Real = two_to(BIAS * 3 / 4);
const SHRINK: Real = 1.0 / GROW;

#[portable(outline)]
pub fn cbrt(x: Real) -> Real {
    // |x| = 2³ᵏ·reduced, and reduced = 2ʲ·(1 + f).
    let (e, f) = split(abs(x));
    let rounded = fused(e, THIRD, EXPONENT_ROUNDER);
    let j = fused(rounded - EXPONENT_ROUNDER, -3.0, e);
    let reduced = (1.0 + f) * power_of_two(j + EXPONENT_ROUNDER);
    let guess = cbrt_guess(f) * fused(fused(j, QUADRATIC, LINEAR), j, 1.0);
    // One step of Halley's method.
    let excess = fused(guess * guess, guess, -reduced);
    let root = fused(-guess, excess / fused(reduced, 3.0, excess + excess), guess);
    let result = copysign(root * power_of_two(rounded), x);
    if abs(e) < Real::INFINITY { result } else { x }
}

#[portable]
#[allow(clippy::manual_range_contains)]
pub fn hypot(x: Real, y: Real) -> Real {
    let square = fused(x, x, y * y);
    let mut length = sqrt(square);
    if !((square >= SMALL_SQUARE) & (square < Real::INFINITY)) {
        length = hypot_scaled(x, y, square);
    }
    length
}

#[portable(outline)]
fn hypot_scaled(x: Real, y: Real, square: Real) -> Real {
    let (scale, back) = if square > 1.0 {
        (SHRINK, GROW)
    } else {
        (GROW, SHRINK)
    };
    let (a, b) = (x * scale, y * scale);
    let length = sqrt(fused(a, a, b * b)) * back;
    // An infinite side wins even over a NaN.
    let infinite = (abs(x) == Real::INFINITY) | (abs(y) == Real::INFINITY);
    if infinite { Real::INFINITY } else { length }
}
