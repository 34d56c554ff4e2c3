//! The error function and its complement.

use isotach_macros::standard as portable;

use super::Real;
use super::bits::{at_most, copysign};
use super::exponential::wide_exp;
use super::fitted::{erf_tail, erfc_tail};
use crate::lang::math::intrinsic::{abs, fused};

/// erf(x) for |x| ≤ 1.
#[portable]
fn erf_near(x: Real) -> Real {
    fused(x, erf_tail(x * x), x)
}

/// erfc(a) for a ≥ ½, as exp(−a²)·(1 + tail) / (1 + 2a).
#[portable(outline)]
fn erfc_far(a: Real) -> Real {
    // By here the result is zero in either format.
    let a = at_most(a, 28.0);
    let tail = erfc_tail((a - 3.0) / (a + 3.0));
    let inverse = 1.0 / fused(a, 2.0, 1.0);
    let shortfall = fused(-2.0 * a, inverse, 1.0) - inverse;
    // 1 + tail is always near 1.2, which is close enough for a correction.
    let factor = fused(inverse, fused(shortfall, 1.2, tail), inverse);
    let square = a * a;
    factor * wide_exp(-square, fused(-a, a, square))
}

#[portable(outline)]
pub fn erf(x: Real) -> Real {
    let mut result = erf_near(x);
    if abs(x) > 1.0 {
        // erf(6) rounds to 1, and stopping there avoids slow subnormals.
        result = copysign(1.0 - erfc_far(at_most(abs(x), 6.0)), x);
    }
    result
}

#[portable(outline)]
pub fn erfc(x: Real) -> Real {
    let mut result = 1.0 - erf_near(x);
    if abs(x) > 0.5 {
        let far = erfc_far(abs(x));
        result = if x < 0.0 { 2.0 - far } else { far };
    }
    result
}
