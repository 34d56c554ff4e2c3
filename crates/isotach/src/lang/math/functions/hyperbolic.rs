//! The hyperbolic functions and their inverses.

use isotach_macros::standard as portable;

use super::Real;
use super::bits::{at_most, copysign};
use super::consts::LN_2;
use super::exponential::{exp_m1, half_exp};
use super::fitted::sinh_tail;
use super::logarithm::ln_1p;
use crate::lang::math::intrinsic::{abs, fused, sqrt};

/// Beside this, 1 is lost in either format; and its square is finite in both.
const HUGE: Real = 1e18;

#[portable(outline)]
pub fn sinh(x: Real) -> Real {
    let a = abs(x);
    let square = a * a;
    let near = fused(a * square, sinh_tail(square), a);
    let half = half_exp(a);
    let far = half - 0.25 / half;
    copysign(if a < 1.0 { near } else { far }, x)
}

#[portable(outline)]
pub fn cosh(x: Real) -> Real {
    let half = half_exp(abs(x));
    half + 0.25 / half
}

#[portable(outline)]
pub fn tanh(x: Real) -> Real {
    let grown = exp_m1(2.0 * at_most(abs(x), 20.0));
    copysign(grown / (grown + 2.0), x)
}

/// ln(1 + `excess`), or ln(2a) where `a` is so large that `excess` may have overflowed.
#[portable]
fn area(a: Real, excess: Real) -> Real {
    let (argument, offset) = if a > HUGE { (a, LN_2) } else { (excess, 0.0) };
    ln_1p(argument) + offset
}

#[portable(outline)]
pub fn asinh(x: Real) -> Real {
    let a = abs(x);
    let excess = fused(a, a / (1.0 + sqrt(fused(a, a, 1.0))), a);
    copysign(area(a, excess), x)
}

#[portable(outline)]
pub fn acosh(x: Real) -> Real {
    let t = if x < 1.0 { Real::NAN } else { x - 1.0 };
    area(x, t + sqrt(fused(t, t, t + t)))
}

#[portable(outline)]
pub fn atanh(x: Real) -> Real {
    let a = abs(x);
    copysign(0.5 * ln_1p((a + a) / (1.0 - a)), x)
}
