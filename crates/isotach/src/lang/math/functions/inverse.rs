//! The inverses of sine, cosine and tangent.

use isotach_macros::standard as portable;

use super::Real;
use super::bits::{copysign, is_sign_negative};
use super::consts::{FRAC_PI_2, FRAC_PI_4};
use super::fitted::{FRAC_PI_2_LOW, asin_tail, atan_tail};
use crate::lang::math::intrinsic::{abs, fused, sqrt};

/// `turns`·π/2 + `angle`.
#[portable]
fn after_quarter_turns(turns: Real, angle: Real) -> Real {
    fused(turns, FRAC_PI_2, fused(turns, FRAC_PI_2_LOW, angle))
}

/// asin(a) up to ½. Beyond, where its slope grows without bound, acos(a) = 2·asin √((1 − a)/2).
#[portable]
fn asin_or_acos(a: Real) -> Real {
    let folded = fused(a, -0.5, 0.5);
    let root = sqrt(folded);
    let (s, square) = if a > 0.5 {
        (root + root, folded)
    } else {
        (a, a * a)
    };
    fused(s * square, asin_tail(square), s)
}

#[portable(outline)]
pub fn asin(x: Real) -> Real {
    let a = abs(x);
    let angle = asin_or_acos(a);
    let complement = after_quarter_turns(1.0, -angle);
    copysign(if a > 0.5 { complement } else { angle }, x)
}

#[portable(outline)]
pub fn acos(x: Real) -> Real {
    let a = abs(x);
    let angle = copysign(asin_or_acos(a), x);
    let end = if x < 0.0 { 2.0 } else { 0.0 };
    let (turns, angle) = if a > 0.5 { (end, angle) } else { (1.0, -angle) };
    after_quarter_turns(turns, angle)
}

/// The angle of the point (x, y) in the first quadrant is this, or π/2 less this if y > x.
#[portable]
fn octant(y: Real, x: Real) -> Real {
    let (above, below) = if y > x { (x, y) } else { (y, x) };
    let ratio = above / below;
    let square = ratio * ratio;
    let angle = fused(ratio * square, atan_tail(square), ratio);
    // This makes the diagonal exact, and covers two infinities.
    if x == y { FRAC_PI_4 } else { angle }
}

#[portable(outline)]
pub fn atan(x: Real) -> Real {
    let a = abs(x);
    let angle = octant(a, 1.0);
    let complement = after_quarter_turns(1.0, -angle);
    copysign(if a > 1.0 { complement } else { angle }, x)
}

#[portable(outline)]
pub fn atan2(y: Real, x: Real) -> Real {
    let (up, across) = (abs(y), abs(x));
    let angle = octant(up, across);
    let angle = if up + across == 0.0 { 0.0 } else { angle };
    let (turns, angle) = if is_sign_negative(x) {
        (2.0, -angle)
    } else {
        (0.0, angle)
    };
    let (turns, angle) = if up > across {
        (1.0, -angle)
    } else {
        (turns, angle)
    };
    copysign(after_quarter_turns(turns, angle), y)
}
