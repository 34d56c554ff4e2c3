//! The integer methods that say what happens on overflow.

use isotach_macros::standard as portable;

use super::integer::{Integer, high_product};
use super::intrinsic::{self, cast};

/// The `wrapping_*`, `overflowing_*`, `checked_*` and `saturating_*` methods of every integer.
#[portable]
#[allow(missing_docs)]
pub trait Overflow: Integer {
    // Wrapping.

    fn wrapping_add(self, other: Self) -> Self {
        self + other
    }
    fn wrapping_sub(self, other: Self) -> Self {
        self - other
    }
    fn wrapping_mul(self, other: Self) -> Self {
        self * other
    }
    fn wrapping_div(self, other: Self) -> Self {
        self / safe_divisor(self, other)
    }
    fn wrapping_rem(self, other: Self) -> Self {
        self % safe_divisor(self, other)
    }
    fn wrapping_div_euclid(self, other: Self) -> Self {
        self.div_euclid(safe_divisor(self, other))
    }
    fn wrapping_rem_euclid(self, other: Self) -> Self {
        self.rem_euclid(safe_divisor(self, other))
    }
    fn wrapping_neg(self) -> Self {
        Self::NIL - self
    }
    fn wrapping_abs(self) -> Self {
        self.abs()
    }
    fn wrapping_shl(self, count: u32) -> Self {
        self << count
    }
    fn wrapping_shr(self, count: u32) -> Self {
        self >> count
    }
    fn wrapping_pow(self, exponent: u32) -> Self {
        self.pow(exponent)
    }
    fn wrapping_add_signed(self, other: Self::Signed) -> Self {
        self + cast::<Self::Signed, Self>(other)
    }
    fn wrapping_add_unsigned(self, other: Self::Unsigned) -> Self {
        self + cast::<Self::Unsigned, Self>(other)
    }
    fn wrapping_sub_unsigned(self, other: Self::Unsigned) -> Self {
        self - cast::<Self::Unsigned, Self>(other)
    }

    // Overflowing.

    fn overflowing_add(self, other: Self) -> (Self, bool) {
        let sum = self + other;
        (sum, (sum < self) != other.is_negative())
    }
    fn overflowing_sub(self, other: Self) -> (Self, bool) {
        let difference = self - other;
        (difference, (difference > self) != other.is_negative())
    }
    fn overflowing_mul(self, other: Self) -> (Self, bool) {
        let product = self * other;
        let high: Self::Unsigned = high_product(self.unsigned_abs(), other.unsigned_abs());
        let negative = self.is_negative() != other.is_negative();
        let wrong_sign = (product != Self::NIL) & (product.is_negative() != negative);
        (product, high.is_positive() | wrong_sign)
    }
    fn overflowing_div(self, other: Self) -> (Self, bool) {
        (self.wrapping_div(other), division_overflows(self, other))
    }
    fn overflowing_rem(self, other: Self) -> (Self, bool) {
        (self.wrapping_rem(other), division_overflows(self, other))
    }
    fn overflowing_neg(self) -> (Self, bool) {
        Self::NIL.overflowing_sub(self)
    }
    fn overflowing_abs(self) -> (Self, bool) {
        (self.abs(), self.abs().is_negative())
    }
    fn overflowing_shl(self, count: u32) -> (Self, bool) {
        (self << count, count >= Self::BITS)
    }
    fn overflowing_shr(self, count: u32) -> (Self, bool) {
        (self >> count, count >= Self::BITS)
    }
    fn overflowing_pow(self, exponent: u32) -> (Self, bool) {
        let (mut power, mut base, mut left) = (Self::UNIT, self, exponent);
        let (mut overflow, mut base_overflow) = (false, false);
        while left != 0 {
            if left & 1 != 0 {
                let (product, lost) = power.overflowing_mul(base);
                power = product;
                overflow = overflow | base_overflow | lost;
            }
            let (square, lost) = base.overflowing_mul(base);
            base = square;
            base_overflow |= lost;
            left >>= 1;
        }
        (power, overflow)
    }
    fn overflowing_add_signed(self, other: Self::Signed) -> (Self, bool) {
        let sum = self.wrapping_add_signed(other);
        (sum, (sum < self) != other.is_negative())
    }
    fn overflowing_add_unsigned(self, other: Self::Unsigned) -> (Self, bool) {
        let sum = self.wrapping_add_unsigned(other);
        (sum, sum < self)
    }
    fn overflowing_sub_unsigned(self, other: Self::Unsigned) -> (Self, bool) {
        let difference = self.wrapping_sub_unsigned(other);
        (difference, difference > self)
    }

    // Checked.

    fn checked_add(self, other: Self) -> Option<Self> {
        checked(self.overflowing_add(other))
    }
    fn checked_sub(self, other: Self) -> Option<Self> {
        checked(self.overflowing_sub(other))
    }
    fn checked_mul(self, other: Self) -> Option<Self> {
        checked(self.overflowing_mul(other))
    }
    fn checked_div(self, other: Self) -> Option<Self> {
        checked((
            intrinsic::wrapping_div(self, other),
            division_fails(self, other),
        ))
    }
    fn checked_rem(self, other: Self) -> Option<Self> {
        checked((
            intrinsic::wrapping_rem(self, other),
            division_fails(self, other),
        ))
    }
    fn checked_div_euclid(self, other: Self) -> Option<Self> {
        if division_fails(self, other) {
            None
        } else {
            Some(self.div_euclid(other))
        }
    }
    fn checked_rem_euclid(self, other: Self) -> Option<Self> {
        if division_fails(self, other) {
            None
        } else {
            Some(self.rem_euclid(other))
        }
    }
    fn checked_neg(self) -> Option<Self> {
        checked(self.overflowing_neg())
    }
    fn checked_abs(self) -> Option<Self> {
        checked(self.overflowing_abs())
    }
    fn checked_shl(self, count: u32) -> Option<Self> {
        checked(self.overflowing_shl(count))
    }
    fn checked_shr(self, count: u32) -> Option<Self> {
        checked(self.overflowing_shr(count))
    }
    fn checked_pow(self, exponent: u32) -> Option<Self> {
        checked(self.overflowing_pow(exponent))
    }
    fn checked_add_signed(self, other: Self::Signed) -> Option<Self> {
        checked(self.overflowing_add_signed(other))
    }
    fn checked_add_unsigned(self, other: Self::Unsigned) -> Option<Self> {
        checked(self.overflowing_add_unsigned(other))
    }
    fn checked_sub_unsigned(self, other: Self::Unsigned) -> Option<Self> {
        checked(self.overflowing_sub_unsigned(other))
    }
    fn checked_next_power_of_two(self) -> Option<Self> {
        let power = self.next_power_of_two();
        checked((power, power == Self::NIL))
    }
    fn checked_ilog2(self) -> Option<u32> {
        checked((Self::BITS - 1 - self.leading_zeros(), !self.is_positive()))
    }

    // Saturating.

    fn saturating_add(self, other: Self) -> Self {
        saturated(self.overflowing_add(other), other.is_negative())
    }
    fn saturating_sub(self, other: Self) -> Self {
        // The compiler sees through `max`, so an index that is clamped in this way still loads a vector.
        if const { Self::TYPE.is_signed() } {
            saturated(self.overflowing_sub(other), !other.is_negative())
        } else {
            self.max(other) - other
        }
    }
    fn saturating_mul(self, other: Self) -> Self {
        saturated(self.overflowing_mul(other), (self ^ other).is_negative())
    }
    fn saturating_div(self, other: Self) -> Self {
        saturated(self.overflowing_div(other), false)
    }
    fn saturating_neg(self) -> Self {
        saturated(self.overflowing_neg(), false)
    }
    fn saturating_abs(self) -> Self {
        saturated(self.overflowing_abs(), false)
    }
    fn saturating_pow(self, exponent: u32) -> Self {
        saturated(
            self.overflowing_pow(exponent),
            self.is_negative() & (exponent & 1 != 0),
        )
    }
    fn saturating_add_signed(self, other: Self::Signed) -> Self {
        saturated(self.overflowing_add_signed(other), other.is_negative())
    }
    fn saturating_add_unsigned(self, other: Self::Unsigned) -> Self {
        saturated(self.overflowing_add_unsigned(other), false)
    }
    fn saturating_sub_unsigned(self, other: Self::Unsigned) -> Self {
        saturated(self.overflowing_sub_unsigned(other), true)
    }
}

#[portable]
impl<T: Integer> Overflow for T {}

#[portable]
fn checked<T: Integer>(result: (T, bool)) -> Option<T> {
    if result.1 { None } else { Some(result.0) }
}

#[portable]
fn saturated<T: Integer>(result: (T, bool), downwards: bool) -> T {
    let limit = if downwards { T::LOWEST } else { T::HIGHEST };
    if result.1 { limit } else { result.0 }
}

/// Whether this is the lowest signed integer over −1.
#[portable]
fn division_overflows<T: Integer>(a: T, b: T) -> bool {
    a.is_negative() & (a == T::LOWEST) & (b == !T::NIL)
}

#[portable]
fn division_fails<T: Integer>(a: T, b: T) -> bool {
    (b == T::NIL) | division_overflows(a, b)
}

/// `b`, or 1 where the quotient would overflow, which gives the wrapped result.
#[portable]
fn safe_divisor<T: Integer>(a: T, b: T) -> T {
    if division_overflows(a, b) { T::UNIT } else { b }
}
