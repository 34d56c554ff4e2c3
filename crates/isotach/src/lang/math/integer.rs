//! The methods of integers and of `bool`. Each means what std's does in a release build.
//!
//! They are written once, as the trait's defaults, so that a build checks one copy and not
//! ten. A test such as `self < Self::NIL` folds away for an unsigned type.

use std::ops::{BitAnd, BitOr, BitXor, Not, Shl, Shr};

use isotach_macros::standard as portable;

use super::intrinsic::{self, cast};
use crate::lang::ops::Number;
use crate::lang::value::Val;

/// An integer of up to 64 bits.
#[portable]
#[allow(missing_docs)]
pub trait Integer:
    Number
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    type Signed: Integer;
    type Unsigned: Integer;
    const BITS: u32;

    fn cast_signed(self) -> Self::Signed {
        cast(self)
    }
    fn cast_unsigned(self) -> Self::Unsigned {
        cast(self)
    }

    // Order and sign.

    fn min(self, other: Self) -> Self {
        intrinsic::min(self, other)
    }
    fn max(self, other: Self) -> Self {
        intrinsic::max(self, other)
    }
    fn clamp(self, min: Self, max: Self) -> Self {
        assert!(min <= max, "`clamp` was given a minimum above its maximum");
        self.max(min).min(max)
    }
    fn is_negative(self) -> bool {
        self < Self::NIL
    }
    fn is_positive(self) -> bool {
        self > Self::NIL
    }
    fn signum(self) -> Self {
        self.min(Self::UNIT).max(!Self::NIL)
    }
    fn abs(self) -> Self {
        intrinsic::abs(self)
    }
    fn unsigned_abs(self) -> Self::Unsigned {
        cast(self.abs())
    }
    fn abs_diff(self, other: Self) -> Self::Unsigned {
        cast(self.max(other) - self.min(other))
    }
    fn midpoint(self, other: Self) -> Self {
        let differing = self ^ other;
        let floor = (self & other) + (differing >> 1u32);
        if floor.is_negative() {
            floor + (differing & Self::UNIT)
        } else {
            floor
        }
    }

    // Division.

    fn div_euclid(self, other: Self) -> Self {
        let quotient = self / other;
        let short = (self - quotient * other).is_negative();
        if short {
            quotient - other.signum()
        } else {
            quotient
        }
    }
    fn rem_euclid(self, other: Self) -> Self {
        let remainder = self % other;
        if remainder < Self::NIL {
            remainder + other.abs()
        } else {
            remainder
        }
    }
    fn div_ceil(self, other: Self) -> Self {
        let quotient = self / other;
        if quotient * other == self {
            quotient
        } else {
            quotient + Self::UNIT
        }
    }
    fn next_multiple_of(self, other: Self) -> Self {
        self.div_ceil(other) * other
    }
    fn is_multiple_of(self, other: Self) -> bool {
        let left = if other == Self::NIL {
            self
        } else {
            self % other
        };
        left == Self::NIL
    }

    // Bits.

    fn count_ones(self) -> u32 {
        cast(intrinsic::count_ones(self))
    }
    fn count_zeros(self) -> u32 {
        (!self).count_ones()
    }
    fn leading_zeros(self) -> u32 {
        cast(intrinsic::leading_zeros(self))
    }
    fn leading_ones(self) -> u32 {
        (!self).leading_zeros()
    }
    fn trailing_zeros(self) -> u32 {
        cast(intrinsic::trailing_zeros(self))
    }
    fn trailing_ones(self) -> u32 {
        (!self).trailing_zeros()
    }
    fn rotate_left(self, count: u32) -> Self {
        let bits = self.cast_unsigned();
        cast((bits << count) | (bits >> (0 - count)))
    }
    fn rotate_right(self, count: u32) -> Self {
        self.rotate_left(0 - count)
    }
    fn unbounded_shl(self, count: u32) -> Self {
        if count < Self::BITS {
            self << count
        } else {
            Self::NIL
        }
    }
    fn unbounded_shr(self, count: u32) -> Self {
        if count < Self::BITS {
            self >> count
        } else {
            (self >> (Self::BITS - 1)) >> 1u32
        }
    }
    fn swap_bytes(self) -> Self {
        let bits = swap_groups(self.cast_unsigned(), 8, 0x00ff_00ff_00ff_00ff);
        let bits = swap_groups(bits, 16, 0x0000_ffff_0000_ffff);
        cast(swap_groups(bits, 32, 0x0000_0000_ffff_ffff))
    }
    fn reverse_bits(self) -> Self {
        let bits = swap_groups(self.swap_bytes().cast_unsigned(), 4, 0x0f0f_0f0f_0f0f_0f0f);
        let bits = swap_groups(bits, 2, 0x3333_3333_3333_3333);
        cast(swap_groups(bits, 1, 0x5555_5555_5555_5555))
    }

    // Powers, roots and logarithms.

    fn is_power_of_two(self) -> bool {
        let below = self - Self::UNIT;
        (self ^ below) > below
    }
    fn next_power_of_two(self) -> Self {
        let below = self.max(Self::UNIT) - Self::UNIT;
        Self::UNIT.unbounded_shl(Self::BITS - below.leading_zeros())
    }
    fn pow(self, exponent: u32) -> Self {
        // Squares and cubes need no loop, so that they fold.
        let mut base = self * self;
        let odd = if exponent & 1 != 0 { self } else { Self::UNIT };
        let mut power = if exponent & 2 != 0 { odd * base } else { odd };
        let mut left = exponent >> 2;
        while left != 0 {
            base = base * base;
            power = if left & 1 != 0 { power * base } else { power };
            left >>= 1;
        }
        power
    }
    fn isqrt(self) -> Self {
        assert!(!self.is_negative(), "`isqrt` was given a negative number");
        let (mut root, mut left) = (Self::NIL, self);
        let mut bit = Self::UNIT << (Self::BITS - 2);
        while bit != Self::NIL {
            let trial = root + bit;
            root = root >> 1u32;
            if left >= trial {
                left -= trial;
                root += bit;
            }
            bit = bit >> 2u32;
        }
        root
    }
    fn ilog2(self) -> u32 {
        assert!(
            self.is_positive(),
            "`ilog2` was given a number that is not positive"
        );
        Self::BITS - 1 - self.leading_zeros()
    }
    fn ilog10(self) -> u32 {
        self.ilog(cast(10u32))
    }
    fn ilog(self, base: Self) -> u32 {
        assert!(
            self.is_positive(),
            "an integer logarithm was given a number that is not positive"
        );
        assert!(base > Self::UNIT, "`ilog` was given a base below 2");
        let limit = self / base;
        let (mut power, mut count) = (Self::UNIT, 0u32);
        while power <= limit {
            power *= base;
            count += 1;
        }
        count
    }
}

macro_rules! integers {
    ($($signed:ident $unsigned:ident,)*) => {$(
        integers!($signed: $signed $unsigned);
        integers!($unsigned: $signed $unsigned);
    )*};
    ($t:ident: $signed:ident $unsigned:ident) => {
        #[portable]
        impl Integer for $t {
            type Signed = $signed;
            type Unsigned = $unsigned;
            const BITS: u32 = $t::BITS;
        }
    };
}

integers!(i8 u8, i16 u16, i32 u32, i64 u64, isize usize,);

/// Swaps each group of `size` bits that `mask` picks with the group above it, if there is one.
#[portable]
fn swap_groups<T: Integer>(bits: T, size: u32, mask: u64) -> T {
    let mask: T = cast(mask);
    let swapped = ((bits & mask) << size) | ((bits >> size) & mask);
    if size < T::BITS { swapped } else { bits }
}

/// The upper word of the full product of two unsigned integers.
#[portable]
pub fn high_product<T: Integer>(a: T, b: T) -> T {
    let half = T::BITS >> 1;
    let low_half = T::HIGHEST >> half;
    let (a_high, a_low) = (a >> half, a & low_half);
    let (b_high, b_low) = (b >> half, b & low_half);
    let first = a_high * b_low + ((a_low * b_low) >> half);
    let second = a_low * b_high + (first & low_half);
    a_high * b_high + (first >> half) + (second >> half)
}

/// The methods that kernels can call on a `bool`.
#[portable]
#[allow(missing_docs)]
pub trait Boolean {
    fn then_some<T: Val>(self, value: T) -> Option<T>;
    fn then<T: Val>(self, make: impl FnOnce() -> T) -> Option<T>;
}

#[portable]
impl Boolean for bool {
    fn then_some<T: Val>(self, value: T) -> Option<T> {
        if self { Some(value) } else { None }
    }
    fn then<T: Val>(self, make: impl FnOnce() -> T) -> Option<T> {
        if self { Some(make()) } else { None }
    }
}
