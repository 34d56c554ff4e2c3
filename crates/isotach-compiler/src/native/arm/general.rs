//! Instructions on scalar integers, and the comparisons and conversions of scalars.

use super::encoder::{ZERO, arithmetic_immediate, logical_immediate};
use super::forms::*;
use super::{DATA, SPARE, SPARE_VECTOR, Writer, number};
use crate::ir::prim::{Compare, Type};
use crate::native::code::Op;
use crate::native::{Location, Placed};

/// The conditions after a comparison.
const EQUAL: u32 = 0x0;
pub const NOT_EQUAL: u32 = 0x1;
const LOWER: u32 = 0x3;
const MINUS: u32 = 0x4;
const LOWER_OR_SAME: u32 = 0x9;
const LESS: u32 = 0xb;
const LESS_OR_EQUAL: u32 = 0xd;

/// The bit for a general register of this type.
#[inline(always)]
pub fn width(ty: Type) -> u32 {
    if ty.size() == 8 { WIDE } else { 0 }
}

/// The same for a float, or for a lane.
#[inline(always)]
pub fn precision(ty: Type) -> u32 {
    if ty.size() == 8 { DOUBLE } else { 0 }
}

impl Writer {
    /// Sets a general register.
    pub fn mov_immediate(&mut self, to: u32, bits: u64) {
        let (size, pieces) = if bits >> 32 == 0 { (0, 2) } else { (WIDE, 4) };
        let piece = |k: u32| (bits >> (16 * k)) as u32 & 0xffff;
        let (mut zeros, mut ones, mut k) = (0, 0, 0);
        while k < pieces {
            zeros += (piece(k) == 0) as u32;
            ones += (piece(k) == 0xffff) as u32;
            k += 1;
        }
        if zeros + 1 < pieces
            && ones + 1 < pieces
            && let Some(pattern) = logical_immediate(bits, size == WIDE)
        {
            return self.encoder.unary(ORR_IMMEDIATE, size | pattern, to, ZERO);
        }
        // The first instruction sets one piece of 16 bits, and fills the others.
        let (form, filler) = if ones > zeros {
            (MOVN, 0xffff)
        } else {
            (MOVZ, 0)
        };
        k = pieces - 1;
        while k > 0 && piece(k) == filler {
            k -= 1;
        }
        self.encoder
            .put(form, size | k << 21 | (piece(k) ^ filler) << 5 | to);
        while k > 0 {
            k -= 1;
            if piece(k) != filler {
                self.encoder.put(MOVK, size | k << 21 | piece(k) << 5 | to);
            }
        }
    }

    /// Sets a register to another one plus any number.
    pub fn add_offset(&mut self, to: u32, base: u32, offset: i64) {
        let (forms, amount) = ([ADD_IMMEDIATE, SUB_IMMEDIATE], offset.unsigned_abs() as i64);
        if amount >= 1 << 24 {
            self.mov_immediate(to, offset as u64);
            return self.encoder.binary(ADD, WIDE, to, base, to);
        }
        let (sign, upper, lower) = (offset.signum(), amount & !0xfff, amount & 0xfff);
        if upper != 0 {
            self.add_immediate(forms, WIDE, to, base, sign * upper);
        }
        if upper == 0 || lower != 0 {
            let from = if upper == 0 { base } else { to };
            self.add_immediate(forms, WIDE, to, from, sign * lower);
        }
    }

    /// Writes the first form with an immediate or, if that is negative, the second with its opposite.
    fn add_immediate(&mut self, forms: [Form; 2], size: u32, to: u32, a: u32, immediate: i64) {
        let bits = arithmetic_immediate(immediate.unsigned_abs()).expect("the target takes it");
        self.encoder
            .unary(forms[(immediate < 0) as usize], size | bits, to, a);
    }

    /// Encodes an operation on a scalar integer and an immediate.
    fn with_immediate(&mut self, op: Op, ty: Type, to: u32, a: u32, immediate: i64) {
        let (size, last) = (width(ty), 8 * ty.size() as u32 - 1);
        let form = match op {
            Op::Add | Op::Sub => {
                let added = if op == Op::Add { immediate } else { -immediate };
                return self.add_immediate([ADD_IMMEDIATE, SUB_IMMEDIATE], size, to, a, added);
            }
            Op::Shl | Op::Shr => {
                // A shift moves a field of bits, given by a rotation and by its highest bit.
                let count = immediate as u32 & last;
                let (form, rotation, highest) = match op {
                    Op::Shl => (UBFM, count.wrapping_neg() & last, last - count),
                    _ if ty.is_signed() => (SBFM, count, last),
                    _ => (UBFM, count, last),
                };
                let bits = size | precision(ty) | rotation << 16 | highest << 10;
                return self.encoder.unary(form, bits, to, a);
            }
            Op::And => AND_IMMEDIATE,
            Op::Or => ORR_IMMEDIATE,
            Op::Xor => EOR_IMMEDIATE,
            _ => unreachable!("{op:?} takes no immediate"),
        };
        let bits = logical_immediate(immediate as u64, size == WIDE).expect("the target takes it");
        self.encoder.unary(form, size | bits, to, a);
    }

    /// Encodes an operation on scalar integers.
    pub fn general(&mut self, instruction: &Placed) {
        let Placed {
            op,
            kind,
            out,
            ins: [a, b, ..],
            immediate,
            ..
        } = *instruction;
        let (size, is_signed, to) = (width(kind.ty), kind.ty.is_signed(), number(out));
        if let Op::Data = op {
            self.has_data = true;
            return self.add_offset(to, DATA, immediate);
        }
        let (a, divide) = (number(a), if is_signed { SDIV } else { UDIV });
        let form = match op {
            Op::CountOnes => {
                let (bytes, encoder) = (SPARE_VECTOR, &mut self.encoder);
                encoder.unary(FMOV_FROM_GENERAL, size | precision(kind.ty), bytes, a);
                encoder.unary(V_CNT, 0, bytes, bytes);
                encoder.unary(V_ADDV, 0, bytes, bytes);
                return encoder.unary(FMOV_TO_GENERAL, 0, to, bytes);
            }
            Op::LeadingZeros => return self.encoder.unary(CLZ, size, to, a),
            Op::TrailingZeros => {
                self.encoder.unary(RBIT, size, to, a);
                return self.encoder.unary(CLZ, size, to, to);
            }
            _ if matches!(b, Location::None) => {
                return self.with_immediate(op, kind.ty, to, a, immediate);
            }
            Op::Rem => {
                self.encoder.binary(divide, size, SPARE, a, number(b));
                return self
                    .encoder
                    .binary(MSUB, size | a << 10, to, SPARE, number(b));
            }
            Op::Add => ADD,
            Op::Sub => SUB,
            Op::Mul => MUL,
            Op::MulHigh => UMULH,
            Op::Div => divide,
            Op::And => AND,
            Op::AndNot => BIC,
            Op::Or => ORR,
            Op::Xor => EOR,
            Op::Shl => LSLV,
            Op::Shr if is_signed => ASRV,
            Op::Shr => LSRV,
            _ => unreachable!("{op:?} is not for scalar integers"),
        };
        self.encoder.binary(form, size, to, a, number(b));
    }

    /// Compares an instruction's `a` and `b`, which have this type, and gives the condition that then holds if the test does.
    pub fn compare(&mut self, test: Compare, ty: Type, instruction: &Placed) -> u32 {
        let (a, b) = (number(instruction.ins[0]), instruction.ins[1]);
        if ty.is_float() {
            self.encoder.binary(FCMP, precision(ty), 0, a, number(b));
        } else if let Location::None = b {
            let forms = [SUBS_IMMEDIATE, ADDS_IMMEDIATE];
            self.add_immediate(forms, width(ty), ZERO, a, instruction.immediate);
        } else {
            self.encoder.binary(SUBS, width(ty), ZERO, a, number(b));
        }
        let (less, less_or_equal) = if ty.is_signed() || ty.is_float() {
            (LESS, LESS_OR_EQUAL)
        } else {
            (LOWER, LOWER_OR_SAME)
        };
        match test {
            // A NaN counts as less, but neither as minus nor as lower.
            Compare::Lt if ty.is_float() => MINUS,
            Compare::Le if ty.is_float() => LOWER_OR_SAME,
            Compare::Lt => less,
            Compare::Le => less_or_equal,
            Compare::Gt => less_or_equal ^ 1,
            Compare::Ge => less ^ 1,
            Compare::Eq => EQUAL,
            Compare::Ne => NOT_EQUAL,
        }
    }

    /// Encodes a comparison of scalars.
    pub fn flag(&mut self, test: Compare, instruction: &Placed) {
        let fails = self.compare(test, instruction.kind.ty, instruction) ^ 1;
        self.encoder
            .binary(CSINC, fails << 12, number(instruction.out), ZERO, ZERO);
    }

    /// Encodes a choice between scalars.
    pub fn choose(&mut self, test: Compare, compared: Type, instruction: &Placed) {
        let Placed {
            kind,
            out,
            ins: [_, _, taken, other],
            ..
        } = *instruction;
        let (form, size) = match kind.ty.is_float() {
            true => (FCSEL, precision(kind.ty)),
            false => (CSEL, width(kind.ty)),
        };
        let bits = size | self.compare(test, compared, instruction) << 12;
        self.encoder
            .binary(form, bits, number(out), number(taken), number(other));
    }

    /// Encodes the conversion of a scalar. That of a float to an integer saturates.
    pub fn convert_scalar(&mut self, from: Type, instruction: &Placed) {
        let (ty, to, a) = (
            instruction.kind.ty,
            number(instruction.out),
            number(instruction.ins[0]),
        );
        let (form, bits) = match (from.is_float(), ty.is_float()) {
            (false, false) if from == Type::I32 => (SBFM, WIDE | DOUBLE | 31 << 10),
            (false, false) => return self.encoder.binary(ORR, 0, to, ZERO, a),
            (true, true) if from == Type::F32 => (FCVT_UP, 0),
            (true, true) => (FCVT_DOWN, 0),
            (true, false) if ty.is_signed() => (FCVTZS, width(ty) | precision(from)),
            (true, false) => (FCVTZU, width(ty) | precision(from)),
            (false, true) if from.is_signed() => (SCVTF, width(from) | precision(ty)),
            (false, true) => (UCVTF, width(from) | precision(ty)),
        };
        self.encoder.unary(form, bits, to, a);
    }
}
