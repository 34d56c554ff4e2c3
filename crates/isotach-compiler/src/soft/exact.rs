//! Comparisons, whole numbers and casts, on the bits of floats.

use super::format::{Format, Scaled, ZERO};
use super::words::Word;
use crate::ir::fold::ones;
use crate::ir::prim::{Compare, Type, Unary};

impl Format {
    /// An integer in the order of the floats, in which the two zeros are one.
    fn rank(self, x: Word) -> Word {
        self.magnitude(x).negated_if(self.sign(x).ne(0)) + self.sign_bit()
    }

    pub fn compare<'a>(self, op: Compare, a: Word<'a>, b: Word<'a>) -> Word<'a> {
        let (x, y) = (self.rank(a), self.rank(b));
        let is_ordered = self.magnitude(a).max(self.magnitude(b)).le(self.infinity());
        match op {
            Compare::Lt => is_ordered & x.lt(y),
            Compare::Le => is_ordered & x.le(y),
            Compare::Gt => is_ordered & x.gt(y),
            Compare::Ge => is_ordered & x.ge(y),
            Compare::Eq => is_ordered & x.eq(y),
            Compare::Ne => !is_ordered | x.ne(y),
        }
    }

    /// The lesser or the greater. It skips a NaN, and puts −0 below +0.
    pub fn extreme<'a>(self, is_least: bool, a: Word<'a>, b: Word<'a>) -> Word<'a> {
        let [x, y] = [a, b].map(|x| self.rank(x) - self.sign(x).ne(0).bit());
        let is_first = if is_least { x.lt(y) } else { x.gt(y) };
        (self.is_nan(b) | (is_first & !self.is_nan(a))).pick(a, b)
    }

    /// `Floor`, `Ceil`, `Trunc` or `RoundEven`.
    pub fn whole(self, op: Unary, a: Word) -> Word {
        let (sign, x) = (self.sign(a), self.magnitude(a));
        let (field, first_whole) = (x >> self.fraction, self.bias + self.fraction);
        let places = x.constant(first_whole) - field.min(first_whole);
        let below = (x.constant(1) << places) - 1;
        // What carries into the next whole number, and the largest magnitude that goes to zero.
        let (push, vanishing) = match op {
            Unary::RoundEven => (
                ((below >> 1) + ((x >> places) & 1)) & below,
                x.constant(self.one() - (1 << self.fraction)),
            ),
            Unary::Floor => (sign.ne(0).pick(below, 0), sign.ne(0).pick(0, self.one())),
            Unary::Ceil => (sign.eq(0).pick(below, 0), sign.eq(0).pick(0, self.one())),
            _ => (x.constant(0), x.constant(self.one())),
        };
        let small = x.gt(vanishing).pick(self.one(), 0);
        sign | x.lt(self.one()).pick(small, (x + push) & !below)
    }

    /// As Rust's `as`: towards zero, saturating, and 0 for a NaN.
    pub fn to_integer(self, ty: Type, a: Word) -> Word {
        let (x, is_negative) = (self.magnitude(a), self.sign(a).ne(0));
        let number = self.normalised(x, 63);
        let whole = number.significand >> (x.constant(ZERO) - number.exponent);
        let whole = number.exponent.gt(ZERO).pick(u64::MAX, whole);
        let whole = (x.lt(self.one()) | self.is_nan(a)).pick(0, whole);
        let (most, least) = match ty.is_signed() {
            true => (ones(ty) >> 1, (ones(ty) >> 1) + 1),
            false => (ones(ty), 0),
        };
        let limited = whole.min(is_negative.pick(least, most));
        limited.negated_if(is_negative).cast(ty)
    }

    /// The nearest float to an integer that has been extended to 64 bits.
    pub fn of_integer(self, is_signed: bool, a: Word) -> Word {
        let is_negative = ((a >> 63) & u64::from(is_signed)).ne(0);
        let rounded = self.round(Scaled {
            significand: a.negated_if(is_negative),
            exponent: a.constant(ZERO),
        });
        is_negative.pick(self.sign_bit(), 0) | rounded
    }

    /// The nearest float to one of the other format.
    pub fn of_float(self, from: Self, a: Word) -> Word {
        let x = from.magnitude(a);
        let special = from.is_nan(a).pick(self.nan(), self.infinity());
        let rounded = self.round(from.unpack(x));
        from.sign(a).ne(0).pick(self.sign_bit(), 0) | x.lt(from.infinity()).pick(rounded, special)
    }
}
