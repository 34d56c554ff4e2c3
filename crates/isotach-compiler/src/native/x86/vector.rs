//! Instructions on vectors, masks and scalar floats.

use super::encoder::{Extras, Operand};
use super::forms::*;
use super::general::NOT_EQUAL;
use super::memory::address;
use super::{Writer, number, operand};
use crate::ir::prim::{Compare, Type};
use crate::native::code::{Class, Kind, Op};
use crate::native::{Location, Placed};

/// The form of an operation on two vectors or scalar floats, which takes them in order.
fn binary_form(op: Op, kind: Kind) -> Form {
    let (wide, is_signed) = (usize::from(kind.is_wide()), kind.ty.is_signed());
    if kind.ty.is_float() {
        let own = wide + if kind.is_vector() { 0 } else { 2 };
        return match op {
            Op::Add => VADD[own],
            Op::Sub => VSUB[own],
            Op::Mul => VMUL[own],
            Op::Div => VDIV[own],
            Op::Min => VMIN[own],
            Op::Max => VMAX[own],
            Op::And => VAND[wide],
            Op::AndNot => VANDN[wide],
            Op::Or => VOR[wide],
            Op::Xor => VXOR[wide],
            _ => unreachable!("{op:?} is not for floats"),
        };
    }
    let forms = match op {
        Op::Add => [VPADDD, VPADDQ],
        Op::Sub => [VPSUBD, VPSUBQ],
        Op::Mul => [VPMULLD, VPMULLQ],
        Op::MulHalves => [VPMULUDQ; 2],
        Op::And => [VPAND; 2],
        Op::AndNot => [VPANDN; 2],
        Op::Or => [VPOR; 2],
        Op::Xor => [VPXOR; 2],
        Op::Shl => [VPSLLVD, VPSLLVQ],
        Op::Shr if is_signed => [VPSRAVD, VPSRAVQ],
        Op::Shr => [VPSRLVD, VPSRLVQ],
        Op::Min if is_signed => [VPMINSD, VPMINSQ],
        Op::Min => [VPMINUD, VPMINUQ],
        Op::Max if is_signed => [VPMAXSD, VPMAXSQ],
        Op::Max => [VPMAXUD, VPMAXUQ],
        _ => unreachable!("{op:?} is not for vectors of integers"),
    };
    forms[wide]
}

fn conversion_form(from: Type, to: Type) -> Form {
    use Type::{F32, F64, I32, I64, U32, U64};

    match (from, to) {
        (F32, F64) => VCVTPS2PD,
        (F64, F32) => VCVTPD2PS,
        (I32, F32) => VCVTDQ2PS,
        (I32, F64) => VCVTDQ2PD,
        (U32, F32) => VCVTUDQ2PS,
        (U32, F64) => VCVTUDQ2PD,
        (I64, F32) => VCVTQQ2PS,
        (I64, F64) => VCVTQQ2PD,
        (U64, F32) => VCVTUQQ2PS,
        (U64, F64) => VCVTUQQ2PD,
        (F32, I32) => VCVTTPS2DQ,
        (F32, U32) => VCVTTPS2UDQ,
        (F64, I32) => VCVTTPD2DQ,
        (F64, U32) => VCVTTPD2UDQ,
        (F64, I64) => VCVTTPD2QQ,
        (F64, U64) => VCVTTPD2UQQ,
        (I32, I64 | U64) => VPMOVSXDQ,
        (U32, I64 | U64) => VPMOVZXDQ,
        _ => unreachable!("nothing converts {from:?} to {to:?} in one step"),
    }
}

impl Writer {
    /// Encodes an operation on vectors or scalar floats.
    pub fn vector(&mut self, instruction: &Placed) {
        let Placed {
            op,
            kind,
            out,
            ins: [a, b, c, _],
            immediate,
            ..
        } = *instruction;
        let (to, wide, length) = (number(out), usize::from(kind.is_wide()), kind.bytes.max(16));
        let own = wide + if kind.is_vector() { 0 } else { 2 };
        // An operation on one scalar takes the upper lanes from a register, and its own is ready.
        let upper = if kind.is_vector() { 0 } else { number(a) };
        let (form, second, last, extras) = match op {
            Op::Fused => return self.fused(instruction, own),
            Op::Alternate => return self.alternate(instruction),
            Op::Compare(test) => return self.compare_vectors(test, instruction),
            Op::Convert(from) => return self.convert(from, instruction),
            Op::Shl | Op::Shr if b == Location::None => {
                let (form, which) = match (op, kind.ty) {
                    (Op::Shl, _) => ([VPSHIFTD, VPSHIFTQ][wide], 6),
                    (_, Type::I32 | Type::I64) => ([VPSHIFTD, VPSRAQ][wide], 4),
                    _ => ([VPSHIFTD, VPSHIFTQ][wide], 2),
                };
                return self.encoder.vector(
                    form,
                    length,
                    which,
                    to,
                    operand(a),
                    Extras::immediate(immediate as u8),
                );
            }
            Op::Half(false) => return self.copy_vector(length, to, number(a)),
            Op::Half(true) => {
                let form = if length == 32 {
                    VEXTRACTF64X4
                } else {
                    VEXTRACTF128
                };
                return self.encoder.vector(
                    form,
                    2 * length,
                    number(a),
                    0,
                    operand(out),
                    Extras::immediate(1),
                );
            }
            Op::Splat => match a {
                Location::Register(Class::General, _) | Location::FrameAddress
                    if self.has_avx512 =>
                {
                    (
                        [VPBROADCASTD_GENERAL, VPBROADCASTQ_GENERAL][wide],
                        0,
                        a,
                        Extras::NONE,
                    )
                }
                Location::Register(Class::General, _) | Location::FrameAddress => {
                    self.encoder.vector(
                        [VMOVD_FROM, VMOVQ_FROM][wide],
                        16,
                        to,
                        0,
                        operand(a),
                        Extras::NONE,
                    );
                    ([VPBROADCASTD, VPBROADCASTQ][wide], 0, out, Extras::NONE)
                }
                _ => ([VPBROADCASTD, VPBROADCASTQ][wide], 0, a, Extras::NONE),
            },
            Op::Sqrt => (VSQRT[own], upper, a, Extras::NONE),
            // The 8 leaves the flag for inexact results alone.
            Op::RoundEven => (VROUND[own], upper, a, Extras::immediate(8)),
            Op::Floor => (VROUND[own], upper, a, Extras::immediate(9)),
            Op::Ceil => (VROUND[own], upper, a, Extras::immediate(10)),
            Op::Trunc => (VROUND[own], upper, a, Extras::immediate(11)),
            Op::LeadingZeros => ([VPLZCNTD, VPLZCNTQ][wide], 0, a, Extras::NONE),
            Op::MaskBits => ([VMOVMSKPS, VMOVMSKPD][wide], 0, a, Extras::NONE),
            Op::Select if self.has_avx512 => (
                [VBLENDMPS, VBLENDMPD][wide],
                number(c),
                b,
                Extras {
                    mask: number(a),
                    ..Extras::NONE
                },
            ),
            Op::Select => (
                [VBLENDVPS, VBLENDVPD][wide],
                number(c),
                b,
                Extras::immediate(number(a) << 4),
            ),
            Op::Join => (
                if length == 64 {
                    VINSERTF64X4
                } else {
                    VINSERTF128
                },
                number(a),
                b,
                Extras::immediate(1),
            ),
            Op::Interleave(is_upper) => (
                if is_upper { VUNPCKH } else { VUNPCKL }[wide],
                number(a),
                b,
                Extras::NONE,
            ),
            Op::AndNot => (binary_form(op, kind), number(b), a, Extras::NONE),
            _ if b == Location::None => {
                let (form, last) = (binary_form(op, kind), address(instruction));
                return (self.encoder).vector(form, length, to, number(a), last, Extras::NONE);
            }
            _ => (binary_form(op, kind), number(a), b, Extras::NONE),
        };
        self.encoder
            .vector(form, length, to, second, operand(last), extras);
    }

    /// Picks within each 16 bytes, and then sorts pieces of 8 bytes and of 16, as far as the length needs.
    fn alternate(&mut self, instruction: &Placed) {
        /// Of four pieces, the even ones and then the odd ones.
        const EVEN_FIRST: u8 = 0b11_01_10_00;
        const IN_ORDER: u8 = 0b11_10_01_00;
        let Placed {
            kind,
            out,
            ins: [a, b, ..],
            ..
        } = *instruction;
        let within = if kind.is_wide() { IN_ORDER } else { EVEN_FIRST };
        let steps = [
            (16, VSHUFPS, number(a), b, within),
            (32, VPERMPD, 0, out, EVEN_FIRST),
            (64, VSHUFF64X2, number(out), out, EVEN_FIRST),
        ];
        for (least, form, second, last, order) in steps {
            if kind.bytes >= least {
                let (last, extras) = (operand(last), Extras::immediate(order));
                (self.encoder).vector(form, kind.bytes, number(out), second, last, extras);
            }
        }
    }

    /// Each form of the instruction overwrites one operand, and can have its last in memory.
    fn fused(&mut self, instruction: &Placed, own: usize) {
        let Placed {
            kind,
            out,
            ins: [mut a, mut b, c, _],
            ..
        } = *instruction;
        let (length, is_register) = (kind.bytes.max(16), |location| {
            matches!(location, Location::Register(..))
        });
        if b == out {
            (a, b) = (b, a);
        }
        let (forms, first, second, last) = if c == out || a != out && is_register(c) {
            (VFMADD231, c, a, b)
        } else if is_register(b) {
            (VFMADD213, a, b, c)
        } else {
            (VFMADD132, a, c, b)
        };
        self.copy_vector(length, number(out), number(first));
        self.encoder.vector(
            forms[own],
            length,
            number(out),
            number(second),
            operand(last),
            Extras::NONE,
        );
    }

    fn compare_vectors(&mut self, test: Compare, instruction: &Placed) {
        let Placed {
            kind,
            out,
            ins: [mut a, mut b, mask, _],
            ..
        } = *instruction;
        let wide = usize::from(kind.is_wide());
        let predicate = match test {
            Compare::Eq => 0,
            Compare::Lt => 1,
            Compare::Le => 2,
            Compare::Ne => 4,
            Compare::Gt | Compare::Ge => unreachable!("vectors are compared the other way round"),
        };
        let mask = if mask == Location::None {
            0
        } else {
            number(mask)
        };
        let mut extras = Extras {
            mask,
            is_evex: self.has_avx512,
            ..Extras::immediate(predicate)
        };
        let form = match kind.ty {
            Type::F32 | Type::F64 => VCMP[wide],
            Type::I32 | Type::I64 if self.has_avx512 => [VPCMPD, VPCMPQ][wide],
            _ if self.has_avx512 => [VPCMPUD, VPCMPUQ][wide],
            _ => {
                (a, b, extras) = (b, a, Extras::NONE);
                if test == Compare::Eq {
                    [VPCMPEQD, VPCMPEQQ][wide]
                } else {
                    [VPCMPGTD, VPCMPGTQ][wide]
                }
            }
        };
        self.encoder
            .vector(form, kind.bytes, number(out), number(a), operand(b), extras);
    }

    fn convert(&mut self, from: Type, instruction: &Placed) {
        let Placed {
            kind,
            out,
            ins: [a, ..],
            ..
        } = *instruction;
        let (length, spare) = (
            kind.bytes.max(kind.with(from).bytes),
            Operand::Register(self.spare),
        );
        if from.is_float() || kind.ty.is_float() || kind.is_wide() {
            self.encoder.vector(
                conversion_form(from, kind.ty),
                length,
                number(out),
                0,
                operand(a),
                Extras::NONE,
            );
        } else if self.has_avx512 {
            self.encoder
                .vector(VPMOVQD, length, number(a), 0, operand(out), Extras::NONE);
        } else {
            // The even lanes of both halves.
            self.encoder
                .vector(VEXTRACTF128, 32, number(a), 0, spare, Extras::immediate(1));
            self.encoder.vector(
                VSHUFPS,
                16,
                number(out),
                number(a),
                spare,
                Extras::immediate(0x88),
            );
        }
    }

    /// Encodes an operation on mask registers. Only masks of 16 lanes are halved or joined.
    pub fn mask(&mut self, instruction: &Placed) {
        let Placed {
            op,
            out,
            ins: [a, b, ..],
            ..
        } = *instruction;
        let (form, length, second, last, extras) = match op {
            Op::And => (KANDW, 32, number(a), b, Extras::NONE),
            Op::AndNot => (KANDNW, 32, number(b), a, Extras::NONE),
            Op::Or => (KORW, 32, number(a), b, Extras::NONE),
            Op::Xor => (KXORW, 32, number(a), b, Extras::NONE),
            Op::Join => (KUNPCKBW, 32, number(b), a, Extras::NONE),
            Op::Half(false) => (KMOVB, 16, 0, a, Extras::NONE),
            Op::Half(true) => (KSHIFTRW, 16, 0, a, Extras::immediate(8)),
            Op::MaskBits => (KMOVW_TO, 16, 0, a, Extras::NONE),
            _ => unreachable!("{op:?} is not for masks"),
        };
        self.encoder
            .vector(form, length, number(out), second, operand(last), extras);
    }

    /// Tests the masks of a branch, and gives the condition that then holds if any lane is set.
    pub fn any(&mut self, branch: &Placed) -> u8 {
        let Placed {
            kind,
            ins: [a, b, ..],
            ..
        } = *branch;
        let mut both = number(a);
        if self.has_avx512 {
            self.encoder
                .vector(KORTESTW, 16, both, 0, operand(b), Extras::NONE);
            return NOT_EQUAL;
        } else if a != b {
            self.encoder.vector(
                VOR[0],
                kind.bytes,
                self.spare,
                both,
                operand(b),
                Extras::NONE,
            );
            both = self.spare;
        }
        self.encoder.vector(
            VTESTPS,
            kind.bytes,
            both,
            0,
            Operand::Register(both),
            Extras::NONE,
        );
        NOT_EQUAL
    }
}
