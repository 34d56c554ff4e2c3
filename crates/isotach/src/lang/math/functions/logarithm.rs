//! Logarithms: x = 2ᵉ·(1 + f), with `e` whole and 1 + f between √½ and √2.

use isotach_macros::standard as portable;

use super::bits::{EXPONENT_ROUNDER, FRACTION, FRACTION_BITS, ROUNDER, from_bits, to_bits, two_to};
use super::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, LOG10_2, LOG10_E};
use super::fitted::{LN_2_LOW, LOG10_2_LOW, TWELFTH_LOW, wide_ln_tail};
use super::{Bits, Real, Signed, ln_near_one};
use crate::lang::math::intrinsic::{abs, fused};

const LOWEST: Bits = FRAC_1_SQRT_2.to_bits();
/// Added to a float's bits, this carries into the exponent from √2 on.
const CARRY: Bits = Real::to_bits(1.0) - LOWEST;
const FIRST_NORMAL: Bits = Real::MIN_POSITIVE.to_bits();
const FIRST_NORMAL_TWICE: Signed = 2 * FIRST_NORMAL as Signed;
const ROUNDER_BITS: Bits = ROUNDER.to_bits();
const SUBNORMAL_SCALE: Real = two_to(64);
const TWELFTH: Real = 1.0 / 12.0;

/// `e` and `f` of a positive normal number.
#[portable]
fn split_normal(x: Real) -> (Real, Real) {
    let bits = to_bits(x) + CARRY;
    let e = from_bits((bits >> FRACTION_BITS) | ROUNDER_BITS) - EXPONENT_ROUNDER;
    (e, from_bits((bits & FRACTION) + LOWEST) - 1.0)
}

#[portable(outline)]
fn split_rare(x: Real) -> (Real, Real) {
    let (e, f) = split_normal(x * SUBNORMAL_SCALE);
    let special = if x == 0.0 {
        Real::NEG_INFINITY
    } else if x > 0.0 {
        x
    } else {
        Real::NAN
    };
    (
        if (x > 0.0) & (x < 1.0) {
            e - 64.0
        } else {
            special
        },
        f,
    )
}

/// `e` and `f`. Where the logarithm is not finite, it is `e`, and `f` is still in range.
#[portable]
pub fn split(x: Real) -> (Real, Real) {
    let mut parts = split_normal(x);
    // One comparison, in which all but the positive normal numbers are low or wrap round.
    if ((to_bits(x) + FIRST_NORMAL) as Signed) < FIRST_NORMAL_TWICE {
        parts = split_rare(x);
    }
    parts
}

#[portable]
pub fn ln(x: Real) -> Real {
    let (e, f) = split(x);
    fused(e, LN_2, ln_near_one(f))
}

#[portable]
pub fn log2(x: Real) -> Real {
    let (e, f) = split(x);
    fused(ln_near_one(f), LOG2_E, e)
}

#[portable(outline)]
pub fn log10(x: Real) -> Real {
    let (e, f) = split(x);
    // The low part makes powers of ten exact.
    let result = fused(e, LOG10_2, fused(ln_near_one(f), LOG10_E, e * LOG10_2_LOW));
    if abs(e) < Real::INFINITY { result } else { e }
}

#[portable(outline)]
pub fn ln_1p(x: Real) -> Real {
    let sum = 1.0 + x;
    // What rounding took from the sum, times the slope. It is NaN where the logarithm is infinite.
    let lost = (x - (sum - 1.0)) / sum;
    let rough = ln(sum);
    let result = if abs(lost) > 0.0 { rough + lost } else { rough };
    if x == 0.0 { x } else { result }
}

/// The logarithm as a wide number, with about 11 more bits than a float. Where it is not finite,
/// the high part is right and the low part is NaN.
#[portable(outline)]
pub fn wide_ln(x: Real) -> (Real, Real) {
    let (e, f) = split(x);
    // ln(1 + f) = u + u³/12 + u⁵/80 + …, where u = f / (1 + f/2).
    let half = 0.5 * f;
    let inverse = 1.0 / (1.0 + half);
    let u = f * inverse;
    let u_low = fused(-u, half, f - u) * inverse;
    let square = u * u;
    let cube = square * u;
    let cube_low = fused(fused(u, u, -square), u, fused(square, u, -cube));
    let head = fused(cube, TWELFTH, u);
    let slope = fused(fused(square, 0.0625, 0.25), square, 1.0);
    let low = fused(u_low, slope, fused(cube, TWELFTH, u - head));
    let low = fused(e, LN_2_LOW, fused(cube_low, TWELFTH, low));
    let high = fused(e, LN_2, head);
    let low = low + (fused(e, LN_2, -high) + head);
    let low = fused(cube, fused(square, wide_ln_tail(square), TWELFTH_LOW), low);
    let sum = high + low;
    (
        if abs(e) < Real::INFINITY { sum } else { e },
        low - (sum - high),
    )
}

#[portable]
pub fn log(x: Real, base: Real) -> Real {
    // The errors of two plain logarithms could add up to more than 4 ULP.
    wide_ln(x).0 / wide_ln(base).0
}
