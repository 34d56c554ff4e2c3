//! Instructions on vectors, masks and scalar floats.

use super::encoder::ZERO;
use super::forms::*;
use super::general::{NOT_EQUAL, precision};
use super::{SPARE, SPARE_VECTOR, Writer, number};
use crate::ir::prim::{Compare, Type};
use crate::native::code::{Class, Kind, Op};
use crate::native::{Location, Placed};

/// The bit for a vector's length.
#[inline(always)]
pub fn length(kind: Kind) -> u32 {
    if kind.bytes == 16 { FULL } else { 0 }
}

/// The bits for that and for the size of its lanes, or for a scalar float's size.
#[inline(always)]
fn arrangement(kind: Kind) -> u32 {
    length(kind) | precision(kind.ty)
}

/// The form of an operation that is one instruction, takes its operands in order, and has an [`arrangement`].
fn plain_form(op: Op, kind: Kind) -> Form {
    if kind.ty.is_float() {
        let forms = match op {
            Op::Add => [FADD, V_FADD],
            Op::Sub => [FSUB, V_FSUB],
            Op::Mul => [FMUL, V_FMUL],
            Op::Div => [FDIV, V_FDIV],
            Op::MinNumber => [FMINNM, V_FMINNM],
            Op::MaxNumber => [FMAXNM, V_FMAXNM],
            Op::Sqrt => [FSQRT, V_FSQRT],
            Op::Floor => [FRINTM, V_FRINTM],
            Op::Ceil => [FRINTP, V_FRINTP],
            Op::Trunc => [FRINTZ, V_FRINTZ],
            Op::RoundEven => [FRINTN, V_FRINTN],
            _ => unreachable!("{op:?} is not for floats"),
        };
        return forms[kind.is_vector() as usize];
    }
    match op {
        Op::Add => V_ADD,
        Op::Sub => V_SUB,
        Op::Mul => V_MUL,
        Op::Shl => V_USHL,
        Op::Min if kind.ty.is_signed() => V_SMIN,
        Op::Min => V_UMIN,
        Op::Max if kind.ty.is_signed() => V_SMAX,
        Op::Max => V_UMAX,
        Op::LeadingZeros => V_CLZ,
        _ => unreachable!("{op:?} is not for vectors of integers"),
    }
}

/// The bits that shift lanes of so many bits to the right.
fn rightward(lane: u32, count: u32) -> u32 {
    (2 * lane - count) << 16
}

impl Writer {
    /// Encodes an operation on vectors or scalar floats.
    pub fn vector(&mut self, instruction: &Placed) {
        let Placed {
            op,
            kind,
            out,
            ins: [first, second, third, _],
            immediate,
            ..
        } = *instruction;
        let (to, a, bytes, lanes) = (number(out), number(first), length(kind), arrangement(kind));
        let (b, has_b) = match second {
            Location::None => (0, false),
            _ => (number(second), true),
        };
        let (form, bits) = match op {
            Op::Fused => return self.fused(kind, to, a, b, number(third)),
            Op::Select => return self.select(bytes, to, a, b, number(third)),
            Op::Compare(test) => return self.compare_vectors(test, kind, to, a, b),
            Op::Convert(from) => return self.convert(from, kind, to, a),
            Op::Saturate(from) => return self.saturate(from, kind, to, a),
            Op::CountOnes => return self.count_ones(kind, to, a),
            Op::MaskBits => return self.mask_bits(kind, to, a),
            Op::Shl | Op::Shr if !has_b => return self.shift(op, kind, to, a, immediate as u32),
            Op::Shr => {
                // A negative count shifts the other way.
                let form = if kind.ty.is_signed() { V_SSHL } else { V_USHL };
                self.encoder.unary(V_NEG, lanes, SPARE_VECTOR, b);
                return self.encoder.binary(form, lanes, to, a, SPARE_VECTOR);
            }
            Op::MulHalves => {
                self.encoder.unary(V_XTN, 2 << 22, SPARE_VECTOR, b);
                self.encoder.unary(V_XTN, 2 << 22, to, a);
                return self.encoder.binary(V_UMULL, 0, to, to, SPARE_VECTOR);
            }
            Op::Half(false) => return self.copy_vector(to, a),
            Op::Half(true) => (V_DUP_LANE, FULL | (16 + 8) << 16),
            Op::Splat => {
                let form = match first {
                    Location::Register(Class::Vector, _) => V_DUP_LANE,
                    _ => V_DUP_GENERAL,
                };
                (form, bytes | (kind.ty.size() as u32) << 16)
            }
            Op::Join => (V_ZIP1, FULL | DOUBLE),
            Op::Interleave(false) => (V_ZIP1, lanes),
            Op::Interleave(true) => (V_ZIP2, lanes),
            Op::And => (V_AND, bytes),
            Op::AndNot => (V_BIC, bytes),
            Op::Or => (V_ORR, bytes),
            Op::Xor => (V_EOR, bytes),
            _ => (plain_form(op, kind), lanes),
        };
        self.encoder.binary(form, bits, to, a, b);
    }

    /// The instruction for vectors adds to its result's register.
    fn fused(&mut self, kind: Kind, to: u32, a: u32, b: u32, c: u32) {
        let bits = arrangement(kind);
        if !kind.is_vector() {
            return self.encoder.binary(FMADD, bits | c << 10, to, a, b);
        }
        let sum = if to != c && (to == a || to == b) {
            SPARE_VECTOR
        } else {
            to
        };
        self.copy_vector(sum, c);
        self.encoder.binary(V_FMLA, bits, sum, a, b);
        self.copy_vector(to, sum);
    }

    /// There is an instruction that overwrites each of the operands.
    fn select(&mut self, bytes: u32, to: u32, mask: u32, taken: u32, other: u32) {
        if to == other {
            self.encoder.binary(V_BIT, bytes, to, taken, mask);
        } else if to == taken {
            self.encoder.binary(V_BIF, bytes, to, other, mask);
        } else {
            self.copy_vector(to, mask);
            self.encoder.binary(V_BSL, bytes, to, taken, other);
        }
    }

    fn shift(&mut self, op: Op, kind: Kind, to: u32, a: u32, count: u32) {
        let lane = 8 * kind.ty.size() as u32;
        let (form, bits) = match op {
            _ if count == 0 => return self.copy_vector(to, a),
            Op::Shl => (V_SHL, (lane + count) << 16),
            _ if kind.ty.is_signed() => (V_SSHR, rightward(lane, count)),
            _ => (V_USHR, rightward(lane, count)),
        };
        self.encoder.unary(form, length(kind) | bits, to, a);
    }

    /// Counts in each byte, and then adds neighbours until they fill a lane.
    fn count_ones(&mut self, kind: Kind, to: u32, a: u32) {
        self.encoder.unary(V_CNT, length(kind), to, a);
        for log in 0..kind.ty.size().trailing_zeros() {
            self.encoder
                .unary(V_UADDLP, length(kind) | log << 22, to, to);
        }
    }

    fn compare_vectors(&mut self, test: Compare, kind: Kind, to: u32, a: u32, b: u32) {
        let [equal, greater, greater_or_equal] = match kind.ty {
            Type::F32 | Type::F64 => [V_FCMEQ, V_FCMGT, V_FCMGE],
            Type::I32 | Type::I64 => [V_CMEQ, V_CMGT, V_CMGE],
            _ => [V_CMEQ, V_CMHI, V_CMHS],
        };
        let form = match test {
            Compare::Eq | Compare::Ne => equal,
            Compare::Lt => greater,
            Compare::Le => greater_or_equal,
            Compare::Gt | Compare::Ge => unreachable!("vectors are compared the other way round"),
        };
        self.encoder.binary(form, arrangement(kind), to, b, a);
        if let Compare::Ne = test {
            self.encoder.unary(V_NOT, length(kind), to, to);
        }
    }

    /// Doubles the size of the lanes of `1 << log` bytes in the lower half of a register.
    pub fn extend(&mut self, is_signed: bool, log: u32, to: u32, a: u32) {
        let form = if is_signed { V_SSHLL } else { V_USHLL };
        self.encoder.unary(form, 8 << log << 16, to, a);
    }

    fn convert(&mut self, from: Type, kind: Kind, to: u32, a: u32) {
        let (form, bits) = match (from.is_float(), kind.ty.is_float()) {
            (false, false) if kind.is_wide() => return self.extend(from.is_signed(), 2, to, a),
            (false, false) => (V_XTN, 2 << 22),
            (true, true) if kind.is_wide() => (V_FCVTL, 0),
            (true, true) => (V_FCVTN, 0),
            (true, false) => return self.saturate(from, kind, to, a),
            (false, true) if from.is_signed() => (V_SCVTF, arrangement(kind)),
            (false, true) => (V_UCVTF, arrangement(kind)),
        };
        self.encoder.unary(form, bits, to, a);
    }

    fn saturate(&mut self, from: Type, kind: Kind, to: u32, a: u32) {
        let (truncate, narrow) = match kind.ty.is_signed() {
            true => (V_FCVTZS, V_SQXTN),
            false => (V_FCVTZU, V_UQXTN),
        };
        self.encoder
            .unary(truncate, arrangement(kind.with(from)), to, a);
        if from.size() > kind.ty.size() {
            self.encoder.unary(narrow, 0, to, to);
        }
    }

    /// Leaves one bit of each lane, and shifts each upper lane's bits down beside those of its neighbour.
    fn mask_bits(&mut self, kind: Kind, to: u32, mut mask: u32) {
        let (bits, encoder) = (SPARE_VECTOR, &mut self.encoder);
        if kind.is_wide() {
            encoder.unary(V_XTN, 2 << 22, bits, mask);
            mask = bits;
        }
        encoder.unary(V_USHR, FULL | rightward(32, 31), bits, mask);
        encoder.unary(V_USRA, FULL | rightward(64, 31), bits, bits);
        if kind.lanes() == 4 {
            encoder.unary(V_XTN, 2 << 22, bits, bits);
            encoder.unary(V_USRA, FULL | rightward(64, 30), bits, bits);
        }
        encoder.unary(FMOV_TO_GENERAL, 0, to, bits);
    }

    /// Tests the masks of a branch, and gives the condition that then holds if any lane is set.
    pub fn any(&mut self, branch: &Placed) -> u32 {
        let (mut both, b) = (number(branch.ins[0]), number(branch.ins[1]));
        let encoder = &mut self.encoder;
        if both != b {
            encoder.binary(V_ORR, FULL, SPARE_VECTOR, both, b);
            both = SPARE_VECTOR;
        }
        if branch.kind.bytes == 16 {
            encoder.binary(V_UMAXP, FULL, SPARE_VECTOR, both, both);
            both = SPARE_VECTOR;
        }
        encoder.unary(FMOV_TO_GENERAL, WIDE | DOUBLE, SPARE, both);
        encoder.unary(SUBS_IMMEDIATE, WIDE, ZERO, SPARE);
        NOT_EQUAL
    }
}
