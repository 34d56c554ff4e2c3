//! The operations that round, on the bits of floats.
//!
//! Each works out the result for finite operands, and then selects among the special cases. So only
//! the remainder has a branch, and a GPU's threads stay in step.

use super::format::{Format, Scaled, ZERO};
use super::words::Word;

const LOW: u64 = u32::MAX as u64;

/// A number of 128 bits.
#[derive(Clone, Copy)]
struct Wide<'a> {
    high: Word<'a>,
    low: Word<'a>,
}

impl<'a> Wide<'a> {
    fn pick(holds: Word<'a>, then: Self, otherwise: Self) -> Self {
        Self {
            high: holds.pick(then.high, otherwise.high),
            low: holds.pick(then.low, otherwise.low),
        }
    }

    fn plus(self, other: Self) -> Self {
        let low = self.low + other.low;
        let high = self.high + other.high + low.lt(self.low).bit();
        Self { high, low }
    }

    fn negated_if(self, holds: Word<'a>) -> Self {
        Self {
            high: holds.pick(!self.high + self.low.eq(0).bit(), self.high),
            low: self.low.negated_if(holds),
        }
    }

    /// As [`Word::shift_sticky`].
    fn shift_sticky(self, distance: Word<'a>) -> Self {
        let Self { high, low } = self;
        // Shifting twice makes a distance of 0 move nothing across.
        let across = (high << 1) << (distance.constant(63) - distance);
        let near = Self {
            high: high >> distance,
            low: across | low.shift_sticky(distance),
        };
        let far = Self {
            high: high.constant(0),
            low: high.shift_sticky(distance - 64) | low.ne(0).bit(),
        };
        Self::pick(distance.lt(64), near, far)
    }

    /// Its leading 64 bits, as [`Format::round`] takes them. Its highest bit is clear.
    fn scaled(self, exponent: Word<'a>) -> Scaled<'a> {
        let shift = self.high.constant(64) - self.high.leading_zeros();
        Scaled {
            significand: self.shift_sticky(shift).low,
            exponent: exponent + shift,
        }
    }
}

impl Format {
    pub fn add<'a>(self, a: Word<'a>, b: Word<'a>) -> Word<'a> {
        let is_first = self.magnitude(a).ge(self.magnitude(b));
        let (larger, smaller) = (is_first.pick(a, b), is_first.pick(b, a));
        let (most, least) = (self.magnitude(larger), self.magnitude(smaller));
        let (x, y, room) = (self.unpack(most), self.unpack(least), 61 - self.fraction);
        let subtracts = self.sign(a ^ b).ne(0);
        let aligned = (y.significand << room).shift_sticky(x.exponent - y.exponent);
        let significand = (x.significand << room) + aligned.negated_if(subtracts);
        let rounded = self.round(Scaled {
            significand,
            exponent: x.exponent - room,
        });
        let finite = self.sign(significand.eq(0).pick(a & b, larger)) | rounded;
        let cancels = subtracts & least.eq(self.infinity());
        let special = cancels.pick(self.nan(), larger);
        most.lt(self.infinity()).pick(finite, special)
    }

    /// The exact product of two magnitudes, whose leading bit is at place 124 or 125.
    fn product<'a>(self, a: Word<'a>, b: Word<'a>) -> (Wide<'a>, Word<'a>) {
        let (x, y) = (self.normalised(a, 62), self.normalised(b, 62));
        let halves = |whole: Word<'a>| match self.fraction < 31 {
            true => (whole >> 32, whole.constant(0)),
            false => (whole >> 32, whole & LOW),
        };
        let ((x1, x0), (y1, y0)) = (halves(x.significand), halves(y.significand));
        let middle = x1 * y0 + x0 * y1;
        let ends = Wide {
            high: x1 * y1,
            low: x0 * y0,
        };
        let whole = ends.plus(Wide {
            high: middle >> 32,
            low: middle << 32,
        });
        (whole, x.exponent + y.exponent - ZERO)
    }

    /// Whether a product of two magnitudes is not finite, and then its magnitude.
    fn special_product<'a>(self, a: Word<'a>, b: Word<'a>) -> (Word<'a>, Word<'a>) {
        let most = a.max(b);
        (
            most.ge(self.infinity()),
            a.min(b).eq(0).pick(self.nan(), most),
        )
    }

    pub fn multiply<'a>(self, a: Word<'a>, b: Word<'a>) -> Word<'a> {
        let (x, y) = (self.magnitude(a), self.magnitude(b));
        let (Wide { high, low }, exponent) = self.product(x, y);
        let rounded = self.round(Scaled {
            significand: high | low.ne(0).bit(),
            exponent: exponent + 64,
        });
        let (is_special, special) = self.special_product(x, y);
        self.sign(a ^ b) | is_special.pick(special, rounded)
    }

    /// `a * b + c`, rounded once.
    pub fn fused<'a>(self, a: Word<'a>, b: Word<'a>, c: Word<'a>) -> Word<'a> {
        let (x, y, z) = (self.magnitude(a), self.magnitude(b), self.magnitude(c));
        let (sign, subtracts) = (self.sign(a ^ b), self.sign(a ^ b ^ c).ne(0));
        let ((product, own), term) = (self.product(x, y), self.normalised(z, 61));
        // A zero has no exponent, and must not shift the other number away.
        let own = x.min(y).eq(0).pick(0, own);
        let other = z.eq(0).pick(0, term.exponent - 64);
        let term = Wide {
            high: term.significand,
            low: z.constant(0),
        };
        let (is_first, exponent) = (own.ge(other), own.max(other));
        let aligned = Wide::pick(is_first, term, product).shift_sticky(exponent - own.min(other));
        let sum = Wide::pick(is_first, product, term).plus(aligned.negated_if(subtracts));
        let has_crossed = (sum.high >> 63).ne(0);
        let sum = sum.negated_if(has_crossed).scaled(exponent);
        let leading_sign = (is_first ^ has_crossed).pick(sign, self.sign(c));
        let finite = sum.significand.eq(0).pick(sign & c, leading_sign) | self.round(sum);

        let (is_special, special) = self.special_product(x, y);
        let is_invalid = z.gt(self.infinity()) | (z.eq(self.infinity()) & subtracts);
        let special = is_invalid.pick(self.nan(), sign | special);
        is_special.pick(special, z.lt(self.infinity()).pick(finite, c))
    }

    /// A divisor with its leading bit set even if it is zero, and how far a remainder can shift.
    fn divisor(self, magnitude: Word) -> (Scaled, u64) {
        (
            self.normalised(magnitude.max(1), self.fraction),
            63 - self.fraction,
        )
    }

    pub fn divide<'a>(self, a: Word<'a>, b: Word<'a>) -> Word<'a> {
        let (x, y) = (self.magnitude(a), self.magnitude(b));
        let (dividend, (divisor, step)) = (self.normalised(x, self.fraction), self.divisor(y));
        let steps = (self.fraction + 3).div_ceil(step);
        let (mut quotient, mut rest) = (x.constant(0), dividend.significand);
        for _ in 0..steps {
            let shifted = rest << step;
            let digit = shifted / divisor.significand;
            (quotient, rest) = (
                (quotient << step) + digit,
                shifted - digit * divisor.significand,
            );
        }
        let rounded = self.round(Scaled {
            significand: quotient | rest.ne(0).bit(),
            exponent: dividend.exponent + (ZERO - steps * step) - divisor.exponent,
        });
        let (infinity, most) = (self.infinity(), x.max(y));
        let is_invalid = most.gt(infinity) | most.eq(0) | x.min(y).eq(infinity);
        let finite = y.eq(infinity).pick(0, rounded);
        let valid = (x.eq(infinity) | y.eq(0)).pick(infinity, finite);
        is_invalid.pick(self.nan(), self.sign(a ^ b) | valid)
    }

    /// The exact remainder, with the dividend's sign.
    pub fn remainder<'a>(self, a: Word<'a>, b: Word<'a>) -> Word<'a> {
        let (x, y) = (self.magnitude(a), self.magnitude(b));
        let (dividend, (divisor, step)) = (self.normalised(x, self.fraction), self.divisor(y));
        let is_invalid = x.ge(self.infinity()) | y.gt(self.infinity()) | y.eq(0);
        let is_whole = x.lt(y);
        let places = (is_invalid | is_whole).pick(0, dividend.exponent - divisor.exponent);
        let first = dividend.significand % divisor.significand;
        let significand = first.until_zero(places, |rest, places| {
            let taken = places.min(step);
            [(rest << taken) % divisor.significand, places - taken]
        });
        let rest = self.round(Scaled {
            significand,
            ..divisor
        });
        is_invalid.pick(self.nan(), is_whole.pick(a, self.sign(a) | rest))
    }

    pub fn square_root(self, a: Word) -> Word {
        /// The bits of the root beyond its first 32.
        const FURTHER: u64 = 24;
        let x = self.magnitude(a);
        let number = self.normalised(x.max(1), 63);
        let is_odd = number.exponent & 1;
        let square = number.significand >> is_odd;
        // The tangent at 2⁶³ is within 7%, so three of Newton's steps leave at most one too many.
        let mut root = (((square >> 32) * 181) >> 8) + 1_518_500_250;
        for _ in 0..3 {
            root = (root + square / root) >> 1;
        }
        root = root.min(LOW);
        root = root - (root * root).gt(square).bit();
        // So does one more step, on the remainder. The products wrap, but their difference is small.
        let long = (root << FURTHER) + ((square - root * root) << FURTHER) / (root << 1);
        let rest = (square << (2 * FURTHER)) - long * long;
        let long = long - (rest >> 63);
        let is_inexact = (square << (2 * FURTHER)).ne(long * long);
        let rounded = self.round(Scaled {
            significand: long | is_inexact.bit(),
            exponent: ((number.exponent + is_odd + ZERO) >> 1) - FURTHER,
        });
        let is_own = x.eq(0) | a.eq(self.infinity());
        is_own.pick(a, a.lt(self.infinity()).pick(rounded, self.nan()))
    }
}
