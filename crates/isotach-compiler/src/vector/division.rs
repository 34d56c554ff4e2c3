//! The division of integers, which is total in the IR: by zero it gives zero, and by −1 it wraps.

use super::Emitter;
use super::held::{Held, Parts};
use super::numbers::Test;
use crate::analysis::shapes::Shape;
use crate::ir::Operand;
use crate::ir::prim::{Binary, Compare, Type};
use crate::native::code::{Kind, Op, Reg};
use crate::native::writer::{Stretch, Writer};

impl Writer<'_> {
    /// The quotient or the remainder of scalars, or of vectors by a constant.
    pub fn divide(&mut self, wants_rest: bool, kind: Kind, a: Reg, b: Reg) -> Reg {
        let [zero, one, minus_one] = [0, 1, u64::MAX].map(|bits| self.constant(kind, bits));
        let quotient = match self.bits(kind, b) {
            Some(0) => return zero,
            Some(bits) => self.divide_by_constant(kind, a, bits),
            None => {
                let is = |special| Test(Compare::Eq, kind, b, special);
                let mut safe = self.choose(is(zero), kind, one, b);
                if kind.ty.is_signed() {
                    safe = self.choose(is(minus_one), kind, one, safe);
                }
                if wants_rest && self.target.has(Op::Rem, kind) {
                    return self.binary(Op::Rem, kind, a, safe);
                }
                let quotient = self.binary(Op::Div, kind, a, safe);
                if wants_rest {
                    return self.rest(kind, a, safe, quotient);
                }
                return self.mend_quotient(kind, a, b, quotient);
            }
        };
        if wants_rest {
            self.rest(kind, a, b, quotient)
        } else {
            quotient
        }
    }

    fn rest(&mut self, kind: Kind, a: Reg, b: Reg, quotient: Reg) -> Reg {
        let taken = self.multiply(kind, quotient, b);
        self.binary(Op::Sub, kind, a, taken)
    }

    /// Puts right a quotient by 0 or −1.
    fn mend_quotient(&mut self, kind: Kind, a: Reg, b: Reg, mut quotient: Reg) -> Reg {
        let [zero, minus_one] = [0, u64::MAX].map(|bits| self.constant(kind, bits));
        if kind.ty.is_signed() {
            let negated = self.negate(kind, a);
            quotient = self.choose(
                Test(Compare::Eq, kind, b, minus_one),
                kind,
                negated,
                quotient,
            );
        }
        self.choose(Test(Compare::Eq, kind, b, zero), kind, zero, quotient)
    }

    fn divide_by_constant(&mut self, kind: Kind, a: Reg, bits: u64) -> Reg {
        let width = 8 * kind.ty.size() as u32;
        if !kind.is_wide() && !kind.is_vector() {
            let wide = if kind.ty.is_signed() {
                Type::I64
            } else {
                Type::U64
            };
            let (a, bits) = (
                self.convert(kind.ty, wide, 1, a),
                if kind.ty.is_signed() {
                    bits as i32 as u64
                } else {
                    bits
                },
            );
            return self.divide_by_constant(Kind::scalar(wide), a, bits);
        } else if kind.ty.is_signed() {
            // Flipping the bits and adding one negates, and does so where the sign is all ones.
            let signed = |writer: &mut Self, x, sign| {
                let flipped = writer.binary(Op::Xor, kind, x, sign);
                writer.binary(Op::Sub, kind, flipped, sign)
            };
            let by = (bits << (64 - width)) as i64 >> (64 - width);
            let last = self.constant(kind, (width - 1).into());
            let sign = self.shift_right(kind, a, last);
            let magnitude = signed(self, a, sign);
            let quotient = self.divide_by_constant(kind.unsigned(), magnitude, by.unsigned_abs());
            let sign = self.with_constant(Op::Xor, kind, sign, (by >> 63) as u64);
            return signed(self, quotient, sign);
        } else if bits.is_power_of_two() {
            return self.with_constant(Op::Shr, kind, a, bits.ilog2().into());
        }
        // Granlund and Montgomery, "Division by Invariant Integers using Multiplication", figure 4.1.
        let log = bits.ilog2();
        let factor = ((((2u128 << log) - u128::from(bits)) << width) / u128::from(bits)) as u64 + 1;
        let upper = self.upper_product(kind, a, factor);
        let excess = self.binary(Op::Sub, kind, a, upper);
        let half = self.with_constant(Op::Shr, kind, excess, 1);
        let sum = self.binary(Op::Add, kind, upper, half);
        self.with_constant(Op::Shr, kind, sum, log.into())
    }

    /// The upper half of the product of an unsigned number and a constant.
    fn upper_product(&mut self, kind: Kind, a: Reg, factor: u64) -> Reg {
        if !kind.is_wide() {
            // Each two lanes are seen as one of 64 bits.
            let kind = Kind::of(Type::U64, (kind.lanes() / 2).max(2));
            let (b, odd) = (self.constant(kind, factor), self.upper_half(kind, a));
            let [even, odd] = [a, odd].map(|x| self.halves_product(kind, x, b));
            let even = self.upper_half(kind, even);
            let odd = self.with_constant(Op::And, kind, odd, u64::MAX << 32);
            return self.binary(Op::Or, kind, even, odd);
        }
        let b = self.constant(kind, factor);
        if !kind.is_vector() {
            return self.binary(Op::MulHigh, kind, a, b);
        }
        let [upper_a, upper_b] = [a, b].map(|x| self.upper_half(kind, x));
        let pairs = [(a, b), (upper_a, b), (a, upper_b), (upper_a, upper_b)];
        let [low, left, right, high] = pairs.map(|(x, y)| self.halves_product(kind, x, y));
        let carry = self.upper_half(kind, low);
        let left = self.binary(Op::Add, kind, left, carry);
        let kept = self.with_constant(Op::And, kind, left, u32::MAX.into());
        let right = self.binary(Op::Add, kind, right, kept);
        let [left, right] = [left, right].map(|x| self.upper_half(kind, x));
        let carries = self.binary(Op::Add, kind, left, right);
        self.binary(Op::Add, kind, high, carries)
    }
}

impl Emitter<'_> {
    /// The quotient or the remainder of integers that vary.
    pub(super) fn divide(&mut self, op: Binary, a: Operand, b: Operand) -> Parts {
        let (ty, x, y) = (a.ty(), self.vector(a), self.vector(b));
        let (kind, wants_rest) = (self.kind(ty), op == Binary::Rem);
        if b.bits().is_some() || !kind.is_wide() {
            let result = match b.bits() {
                Some(_) => x.map(|k, part| self.writer.divide(wants_rest, kind, part, y.regs[k])),
                None => self.divide_as_floats(wants_rest, x, b),
            };
            return result.map(|_, part| self.writer.wrap(ty, kind.lanes(), part));
        }
        // An `f64` holds the numbers that indices and counts have, and their quotient is then exact.
        let (result, slow, end) = (
            self.variables(kind),
            self.writer.label(),
            self.writer.label(),
        );
        let (unsigned, limit) = (kind.unsigned(), self.writer.constant(kind, 1 << 52));
        let are_small = x.map(|k, part| {
            let either = self.writer.binary(Op::Or, unsigned, part, y.regs[k]);
            self.writer
                .compare(Test(Compare::Lt, unsigned, either, limit))
        });
        let large = self.active_without(are_small);
        self.writer.open(Stretch::Arm);
        self.branch_if_any(large, true, slow);
        let quick = self.divide_as_floats(wants_rest, x, b);
        self.set_all(result, quick);
        self.writer.mark(Op::Jump(end));
        self.writer.close();
        self.writer.open(Stretch::Cold);
        self.writer.mark(Op::Label(slow));
        let inputs = [(ty, Held::Varying(x)), (ty, Held::Varying(y))];
        let each = self.lane_by_lane(&inputs, &[ty], |emitter, given| {
            vec![
                emitter
                    .writer
                    .divide(wants_rest, Kind::scalar(ty), given[0], given[1]),
            ]
        });
        self.set_all(result, each[0]);
        self.writer.mark(Op::Label(end));
        self.writer.close();
        self.get_all(result)
    }

    /// Divides numbers that an `f64` holds.
    fn divide_as_floats(&mut self, wants_rest: bool, x: Parts, by: Operand) -> Parts {
        let (kind, float, y) = (self.kind(by.ty()), self.kind(Type::F64), self.vector(by));
        let [dividend, divisor] = [x, y].map(|parts| self.cast(kind.ty, Type::F64, parts));
        // A reciprocal that is a little too large leaves the whole part of a 32-bit quotient right.
        let is_shared = !kind.is_wide() && self.shape(by) == Shape::Uniform;
        let ratio = dividend.map(|k, part| match is_shared {
            true => {
                let over_one = self.writer.float(float, 1.0 + 0.5f64.powi(40));
                let reciprocal = self
                    .writer
                    .binary(Op::Div, float, over_one, divisor.regs[0]);
                self.writer.binary(Op::Mul, float, part, reciprocal)
            }
            false => self.writer.binary(Op::Div, float, part, divisor.regs[k]),
        });
        // Only a quotient by 0 or −1 can be out of range, and those are mended.
        let whole = self.truncate_all(Type::F64, kind.ty, ratio);
        whole.map(|k, part| {
            let (a, b, zero) = (x.regs[k], y.regs[k], self.writer.constant(kind, 0));
            let quotient = self.writer.mend_quotient(kind, a, b, part);
            if !wants_rest {
                return quotient;
            }
            let rest = self.writer.rest(kind, a, b, quotient);
            (self.writer).choose(Test(Compare::Eq, kind, b, zero), kind, zero, rest)
        })
    }
}
