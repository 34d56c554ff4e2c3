//! Exponentials: eˣ = 2ᵏ·eʳ, with `k` whole and |r| ≤ ½ ln 2.

use isotach_macros::standard as portable;

use super::Real;
use super::bits::{BIAS, EXPONENT_ROUNDER, at_most, power_of_two, two_to};
use super::consts::{LN_2, LOG2_E};
use super::fitted::{LN_2_LOW, exp_tail};
use crate::lang::math::intrinsic::{abs, fused};

/// Up to this |k|, 2ᵏ is a normal number.
const NORMAL: Real = (BIAS - 1) as Real;
/// Past this |k|, every result is zero or infinite.
const HOPELESS: Real = NORMAL + 60.0;
const STEP: Real = 64.0;
const STEP_UP: Real = two_to(64);
const STEP_DOWN: Real = two_to(-64);
/// eˣ overflows here, while 2ᵏ⁻¹ does not.
const OVERFLOW: Real = (BIAS as Real + 1.4) * LN_2;

/// `k + EXPONENT_ROUNDER`, `k` and `r`.
#[portable]
fn reduce(x: Real) -> (Real, Real, Real) {
    let rounded = fused(x, LOG2_E, EXPONENT_ROUNDER);
    let k = rounded - EXPONENT_ROUNDER;
    (rounded, k, fused(k, -LN_2_LOW, fused(k, -LN_2, x)))
}

#[portable]
fn exp_reduced(r: Real) -> Real {
    fused(fused(exp_tail(r), r, 1.0), r, 1.0)
}

/// `p`·2ᵏ for `p` near 1, where `rounded` is `k + EXPONENT_ROUNDER`.
#[portable]
fn scale(p: Real, rounded: Real, k: Real) -> Real {
    let mut result = p * power_of_two(rounded);
    if abs(k) > NORMAL {
        result = scale_far(p, k);
    }
    result
}

#[portable(outline)]
fn scale_far(p: Real, k: Real) -> Real {
    let (step, factor, limit) = if k > 0.0 {
        (STEP, STEP_UP, Real::INFINITY)
    } else {
        (-STEP, STEP_DOWN, 0.0)
    };
    let scaled = p * power_of_two(k - step + EXPONENT_ROUNDER) * factor;
    if abs(k) > HOPELESS { limit } else { scaled }
}

#[portable]
pub fn exp(x: Real) -> Real {
    let (rounded, k, r) = reduce(x);
    scale(exp_reduced(r), rounded, k)
}

/// eˣ/2, which is finite a little further than eˣ.
#[portable]
pub fn half_exp(x: Real) -> Real {
    let (rounded, k, r) = reduce(x);
    scale(exp_reduced(r), rounded - 1.0, k - 1.0)
}

#[portable]
pub fn exp2(x: Real) -> Real {
    let rounded = x + EXPONENT_ROUNDER;
    let k = rounded - EXPONENT_ROUNDER;
    scale(exp_reduced((x - k) * LN_2), rounded, k)
}

/// The exponential of a wide number. Only the last rounding matters much, so a result that a
/// float can hold comes out exactly.
#[portable]
pub fn wide_exp(high: Real, low: Real) -> Real {
    let rounded = fused(high, LOG2_E, EXPONENT_ROUNDER);
    let k = rounded - EXPONENT_ROUNDER;
    let r = fused(k, -LN_2, high);
    let r_low = fused(k, -LN_2_LOW, low);
    let head = 1.0 + r;
    let tail = fused(r * r, exp_tail(r), r - (head - 1.0));
    scale(head + fused(head + tail, r_low, tail), rounded, k)
}

#[portable(outline)]
pub fn exp_m1(x: Real) -> Real {
    let bounded = if x < -50.0 { -50.0 } else { x };
    let (rounded, _, r) = reduce(at_most(bounded, OVERFLOW));
    let half = power_of_two(rounded - 1.0);
    let result = 2.0 * fused(half, fused(r * r, exp_tail(r), r), half - 0.5);
    // Halving would cost a subnormal its last bit, and a zero its sign.
    if abs(x) < STEP_DOWN { x } else { result }
}
