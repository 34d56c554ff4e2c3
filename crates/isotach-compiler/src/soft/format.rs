//! The two binary formats: taking a float's bits apart, and rounding a number to them.
//!
//! Both are worked on in `U64`s. A finite magnitude is `significand × 2^(exponent − ZERO)`.

use super::words::Word;
use crate::ir::prim::Type;

/// The exponent that stands for 2⁰. It keeps every product's and quotient's exponent positive.
pub const ZERO: u64 = 1 << 12;

/// `f32` or `f64`.
#[derive(Clone, Copy, PartialEq)]
pub struct Format {
    /// The unsigned integer that holds its bits.
    pub holder: Type,
    /// The bits of its significand that are stored.
    pub fraction: u64,
    /// The exponent field of 1.0.
    pub bias: u64,
}

/// A finite magnitude.
#[derive(Clone, Copy)]
pub struct Scaled<'a> {
    pub significand: Word<'a>,
    pub exponent: Word<'a>,
}

impl Format {
    pub fn of(ty: Type) -> Self {
        let (holder, fraction, bias) = match ty {
            Type::F32 => (Type::U32, 23, 127),
            _ => (Type::U64, 52, 1023),
        };
        Self {
            holder,
            fraction,
            bias,
        }
    }

    pub fn sign_bit(self) -> u64 {
        1 << (8 * self.holder.size() - 1)
    }

    pub fn one(self) -> u64 {
        self.bias << self.fraction
    }

    pub fn infinity(self) -> u64 {
        (2 * self.bias + 1) << self.fraction
    }

    /// The NaN that every invalid operation gives. No device promises the bits of one.
    pub fn nan(self) -> u64 {
        self.infinity() | 1 << (self.fraction - 1)
    }

    pub fn sign(self, x: Word) -> Word {
        x & self.sign_bit()
    }

    pub fn magnitude(self, x: Word) -> Word {
        x & (self.sign_bit() - 1)
    }

    pub fn is_nan(self, x: Word) -> Word {
        self.magnitude(x).gt(self.infinity())
    }

    /// A magnitude as it is stored. An infinity is taken for the power of two after the largest number.
    pub fn unpack(self, magnitude: Word) -> Scaled {
        let field = (magnitude >> self.fraction).max(1);
        Scaled {
            significand: magnitude - ((field - 1) << self.fraction),
            exponent: field + (ZERO - self.bias - self.fraction),
        }
    }

    /// A magnitude with its leading bit at place `top`, unless it is zero.
    pub fn normalised(self, magnitude: Word, top: u64) -> Scaled {
        let stored = self.unpack(magnitude);
        let shift = stored.significand.leading_zeros() - (63 - top);
        Scaled {
            significand: stored.significand << shift,
            exponent: stored.exponent - shift,
        }
    }

    /// The bits of the nearest magnitude, with ties to even.
    ///
    /// A significand that is not exact must have two more bits than the format's, and its lowest set.
    pub fn round(self, number: Scaled) -> Word {
        let shift = number.significand.leading_zeros();
        let (leading, least) = (number.exponent + 63 - shift, ZERO + 1 - self.bias);
        // A subnormal has the least exponent, and loses a bit for each step that it is below that.
        let exponent = leading.max(least);
        let dropped = exponent - leading + (61 - self.fraction);
        let guarded = (number.significand << shift).shift_sticky(dropped);
        let rounded = (guarded + 1 + ((guarded >> 2) & 1)) >> 2;
        // The leading bit adds one to the field, as does a carry out of the significand.
        let field = (exponent - least).min(2 * self.bias + 1);
        let bits = ((field << self.fraction) + rounded).min(self.infinity());
        number.significand.eq(0).pick(0, bits)
    }
}
