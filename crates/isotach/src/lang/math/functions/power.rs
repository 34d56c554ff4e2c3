//! Powers.

use isotach_macros::standard as portable;

use super::Real;
use super::bits::is_sign_negative;
use super::exponential::wide_exp;
use super::logarithm::wide_ln;
use crate::lang::math::intrinsic::{abs, fused, trunc};

/// By repeated squaring. The first four bits of `n` need no loop, so that a small constant power
/// folds to its multiplications.
#[portable]
pub fn powi(x: Real, n: i32) -> Real {
    let count = abs(n) as u32;
    let second = x * x;
    let fourth = second * second;
    let eighth = fourth * fourth;
    let power = if count & 1 != 0 { x } else { 1.0 };
    let power = if count & 2 != 0 {
        power * second
    } else {
        power
    };
    let power = if count & 4 != 0 {
        power * fourth
    } else {
        power
    };
    let mut power = if count & 8 != 0 {
        power * eighth
    } else {
        power
    };
    if count >= 16 {
        power = keep_squaring(power, eighth, count >> 4);
    }
    if n < 0 { 1.0 / power } else { power }
}

/// `power` times `base` to the power of twice `count`.
#[portable(outline)]
fn keep_squaring(mut power: Real, mut base: Real, mut count: u32) -> Real {
    while count != 0 {
        base = base * base;
        if count & 1 != 0 {
            power *= base;
        }
        count >>= 1;
    }
    power
}

#[portable(outline)]
pub fn powf(x: Real, y: Real) -> Real {
    let (high, low) = wide_ln(abs(x));
    let product = y * high;
    let mut power = wide_exp(product, fused(y, low, fused(y, high, -product)));
    if !((x > 0.0) & (abs(product) < Real::INFINITY)) {
        power = powf_rare(x, y, power);
    }
    power
}

/// The cases of IEEE 754's `pow`, given exp(y·ln|x|).
#[portable]
fn powf_rare(x: Real, y: Real, magnitude: Real) -> Real {
    let whole = trunc(y) == y;
    let half = 0.5 * y;
    let odd = whole & (trunc(half) != half);
    let one = (y == 0.0) | (x == 1.0) | ((x == -1.0) & whole);
    let undefined = (x < 0.0) & (x > Real::NEG_INFINITY) & !whole;
    let magnitude = if undefined { Real::NAN } else { magnitude };
    let magnitude = if one { 1.0 } else { magnitude };
    if is_sign_negative(x) & odd {
        -magnitude
    } else {
        magnitude
    }
}
