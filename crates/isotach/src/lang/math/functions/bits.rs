//! The layout of a float.

use isotach_macros::standard as portable;

use super::{Bits, Real};
use crate::lang::math::intrinsic::reinterpret;

pub const WIDTH: Bits = Bits::BITS as Bits;
pub const FRACTION_BITS: Bits = Real::MANTISSA_DIGITS as Bits - 1;
pub const FRACTION: Bits = (1 << FRACTION_BITS) - 1;
pub const SIGN: Bits = 1 << (WIDTH - 1);
pub const BIAS: i32 = Real::MAX_EXP - 1;

/// Adding this rounds a small number to an integer, which the sum's low bits then hold.
pub const ROUNDER: Real = 1.5 / Real::EPSILON;
/// As `ROUNDER`, but leaves the integer as a biased exponent.
pub const EXPONENT_ROUNDER: Real = ROUNDER + BIAS as Real;

/// 2ⁿ, for constants.
pub const fn two_to(n: i32) -> Real {
    Real::from_bits(((n + BIAS) as Bits) << FRACTION_BITS)
}

#[portable]
pub fn to_bits(x: Real) -> Bits {
    reinterpret::<Real, Bits>(x)
}

#[portable]
pub fn from_bits(bits: Bits) -> Real {
    reinterpret::<Bits, Real>(bits)
}

/// 2ᵏ, given `k + EXPONENT_ROUNDER`, if that power is a normal number.
#[portable]
pub fn power_of_two(rounded: Real) -> Real {
    from_bits(to_bits(rounded) << FRACTION_BITS)
}

/// Negates `x` if the top bit of `bits` is set.
#[portable]
pub fn flip_sign(x: Real, bits: Bits) -> Real {
    from_bits(to_bits(x) ^ (bits & SIGN))
}

#[portable]
pub fn copysign(x: Real, sign: Real) -> Real {
    flip_sign(x, to_bits(x) ^ to_bits(sign))
}

#[portable]
pub fn is_sign_negative(x: Real) -> bool {
    to_bits(x) >= SIGN
}

/// The lower of the two, but a NaN `x` stays.
#[portable]
pub fn at_most(x: Real, limit: Real) -> Real {
    if x > limit { limit } else { x }
}
