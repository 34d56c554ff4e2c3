//! Instructions on scalar integers, and the comparisons and conversions of scalars.

use super::encoder::{Extras, Operand};
use super::forms::*;
use super::{RAX, RDX, Writer, number, operand};
use crate::ir::prim::{Compare, Type};
use crate::native::code::Op;
use crate::native::{Location, Placed};

/// The conditions after a comparison.
const BELOW: u8 = 0x2;
const ABOVE_OR_EQUAL: u8 = 0x3;
const EQUAL: u8 = 0x4;
pub const NOT_EQUAL: u8 = 0x5;
const BELOW_OR_EQUAL: u8 = 0x6;
const ABOVE: u8 = 0x7;
const LESS: u8 = 0xc;
const LESS_OR_EQUAL: u8 = 0xe;

impl Writer {
    /// Copies a general register or loads one, unless it is in its place.
    pub fn mov(&mut self, is_wide: bool, to: u8, from: Operand) {
        if from != Operand::Register(to) {
            self.encoder.legacy(MOV, is_wide, to, from, &[]);
        }
    }

    /// Sets a general register, and leaves the flags alone.
    pub fn mov_immediate(&mut self, to: u8, bits: u64) {
        if let Ok(small) = u32::try_from(bits) {
            self.encoder.short(0xb8, false, to);
            self.encoder.put(&small.to_le_bytes());
        } else if let Ok(negative) = i32::try_from(bits as i64) {
            self.encoder.legacy(
                MOV_IMMEDIATE,
                true,
                0,
                Operand::Register(to),
                &negative.to_le_bytes(),
            );
        } else {
            self.encoder.short(0xb8, true, to);
            self.encoder.put(&bits.to_le_bytes());
        }
    }

    /// Does arithmetic on a register, with an instruction's `b`.
    fn arithmetic(
        &mut self,
        op: Arithmetic,
        is_wide: bool,
        register: u8,
        b: Location,
        immediate: i64,
    ) {
        let own = Operand::Register(register);
        match (b, i8::try_from(immediate)) {
            (Location::None, Ok(byte)) => {
                self.encoder
                    .legacy(ARITHMETIC_BYTE, is_wide, op as u8, own, &[byte as u8])
            }
            (Location::None, _) => self.encoder.legacy(
                ARITHMETIC_IMMEDIATE,
                is_wide,
                op as u8,
                own,
                &(immediate as i32).to_le_bytes(),
            ),
            _ => self.encoder.legacy(
                ARITHMETIC.plus(8 * op as u8),
                is_wide,
                register,
                operand(b),
                &[],
            ),
        }
    }

    /// Encodes an operation whose instruction overwrites its first operand, given how to write that.
    fn in_place(&mut self, instruction: &Placed, write: impl FnOnce(&mut Self, u8, Location)) {
        let Placed {
            op,
            kind,
            out,
            ins: [mut a, mut b, ..],
            ..
        } = *instruction;
        if b == out && op.commutes() {
            (a, b) = (b, a);
        }
        let work = if b == out && a != out {
            RAX
        } else {
            number(out)
        };
        self.mov(kind.is_wide(), work, operand(a));
        write(self, work, b);
        self.mov(kind.is_wide(), number(out), Operand::Register(work));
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
        let (is_wide, is_signed, to) = (kind.is_wide(), kind.ty.is_signed(), number(out));
        let arithmetic = |writer: &mut Self, op| {
            writer.in_place(instruction, |writer, work, b| {
                writer.arithmetic(op, is_wide, work, b, immediate)
            })
        };
        match (op, b) {
            (Op::Add | Op::Sub, Location::None) if a != out => {
                let offset = if op == Op::Add { immediate } else { -immediate } as i32;
                self.encoder.legacy(
                    LEA,
                    is_wide,
                    to,
                    Operand::Memory {
                        base: number(a),
                        index: None,
                        scale: 1,
                        offset,
                    },
                    &[],
                );
            }
            (Op::Add, Location::Register(..)) if a != out && b != out => {
                let sum = Operand::Memory {
                    base: number(a),
                    index: Some(number(b)),
                    scale: 1,
                    offset: 0,
                };
                self.encoder.legacy(LEA, is_wide, to, sum, &[]);
            }
            (Op::Add, _) => arithmetic(self, Arithmetic::Add),
            (Op::Sub, _) => arithmetic(self, Arithmetic::Sub),
            (Op::And, _) => arithmetic(self, Arithmetic::And),
            (Op::Or, _) => arithmetic(self, Arithmetic::Or),
            (Op::Xor, _) => arithmetic(self, Arithmetic::Xor),
            (Op::AndNot, _) => self.encoder.vector(
                ANDN.sized(is_wide),
                16,
                to,
                number(b),
                operand(a),
                Extras::NONE,
            ),
            (Op::Mul, Location::None) if matches!(immediate, 3 | 5 | 9) => {
                let product = Operand::Memory {
                    base: number(a),
                    index: Some(number(a)),
                    scale: immediate as u8 - 1,
                    offset: 0,
                };
                self.encoder.legacy(LEA, is_wide, to, product, &[]);
            }
            (Op::Mul, Location::None) => self.encoder.legacy(
                IMUL_IMMEDIATE,
                is_wide,
                to,
                operand(a),
                &(immediate as i32).to_le_bytes(),
            ),
            (Op::Mul, _) => self.in_place(instruction, |writer, work, b| {
                writer.encoder.legacy(IMUL, is_wide, work, operand(b), &[])
            }),
            (Op::Shl | Op::Shr, Location::None) => {
                let which = if op == Op::Shl {
                    4
                } else if is_signed {
                    7
                } else {
                    5
                };
                self.mov(is_wide, to, operand(a));
                self.encoder.legacy(
                    SHIFT,
                    is_wide,
                    which,
                    Operand::Register(to),
                    &[immediate as u8],
                );
            }
            (Op::Shl | Op::Shr, _) => {
                let form = if op == Op::Shl {
                    SHLX
                } else if is_signed {
                    SARX
                } else {
                    SHRX
                };
                self.encoder.vector(
                    form.sized(is_wide),
                    16,
                    to,
                    number(b),
                    operand(a),
                    Extras::NONE,
                );
            }
            (Op::Div | Op::Rem | Op::MulHigh, _) => {
                self.mov(is_wide, RAX, operand(a));
                match op {
                    Op::MulHigh => {}
                    // `cdq` or `cqo`.
                    _ if is_signed => {
                        self.encoder
                            .put(if is_wide { &[0x48, 0x99] } else { &[0x99] })
                    }
                    _ => self.mov_immediate(RDX, 0),
                }
                let which = if op == Op::MulHigh {
                    4
                } else if is_signed {
                    7
                } else {
                    6
                };
                self.encoder
                    .legacy(MULTIPLY_OR_DIVIDE, is_wide, which, operand(b), &[]);
                self.mov(
                    is_wide,
                    to,
                    Operand::Register(if op == Op::Div { RAX } else { RDX }),
                );
            }
            (Op::CountOnes, _) => self.encoder.legacy(POPCNT, is_wide, to, operand(a), &[]),
            (Op::LeadingZeros, _) => self.encoder.legacy(LZCNT, is_wide, to, operand(a), &[]),
            (Op::TrailingZeros, _) => self.encoder.legacy(TZCNT, is_wide, to, operand(a), &[]),
            (Op::Data, _) => {
                self.encoder
                    .legacy(LEA, true, to, Operand::Data(immediate as i32), &[])
            }
            _ => unreachable!("{op:?} is not for scalar integers"),
        }
    }

    /// Compares an instruction's `a` and `b`, which have this type, and gives the condition that then holds if the test does.
    pub fn compare(&mut self, test: Compare, ty: Type, instruction: &Placed) -> u8 {
        let ([a, b, ..], is_wide) = (instruction.ins, ty.size() == 8);
        if ty.is_float() {
            // A NaN leaves the carry set, so only tests for "above" are false for it.
            let (high, low) = if matches!(test, Compare::Gt | Compare::Ge) {
                (a, b)
            } else {
                (b, a)
            };
            self.encoder.vector(
                if is_wide { VUCOMISD } else { VUCOMISS },
                16,
                number(high),
                0,
                operand(low),
                Extras::NONE,
            );
            return if matches!(test, Compare::Lt | Compare::Gt) {
                ABOVE
            } else {
                ABOVE_OR_EQUAL
            };
        } else if b == Location::None && instruction.immediate == 0 {
            self.encoder
                .legacy(TEST, is_wide, number(a), operand(a), &[]);
        } else {
            self.arithmetic(
                Arithmetic::Cmp,
                is_wide,
                number(a),
                b,
                instruction.immediate,
            );
        }
        let (less, less_or_equal) = if ty.is_signed() {
            (LESS, LESS_OR_EQUAL)
        } else {
            (BELOW, BELOW_OR_EQUAL)
        };
        match test {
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
        // Clearing all of `rax` first spares the byte from waiting for what was there.
        self.mov_immediate(RAX, 0);
        let condition = self.compare(test, instruction.kind.ty, instruction);
        self.encoder
            .legacy(SET.plus(condition), false, 0, Operand::Register(RAX), &[]);
        self.mov(false, number(instruction.out), Operand::Register(RAX));
    }

    /// Encodes a choice between scalars.
    pub fn choose(&mut self, test: Compare, compared: Type, instruction: &Placed) {
        let Placed {
            kind,
            out,
            ins: [_, _, mut taken, mut other],
            ..
        } = *instruction;
        let (mut condition, to) = (self.compare(test, compared, instruction), number(out));
        if taken == out {
            (taken, other, condition) = (other, taken, condition ^ 1);
        }
        if kind.ty.is_float() {
            self.copy_vector(16, to, number(other));
            self.encoder.skip(condition ^ 1, |encoder| {
                encoder.vector(VMOVAPS, 16, to, 0, operand(taken), Extras::NONE)
            });
        } else {
            self.mov(kind.is_wide(), to, operand(other));
            self.encoder.legacy(
                CMOV.plus(condition),
                kind.is_wide(),
                to,
                operand(taken),
                &[],
            );
        }
    }

    /// Encodes the conversion of a scalar.
    pub fn convert_scalar(&mut self, from: Type, instruction: &Placed) {
        let Placed {
            kind,
            out,
            ins: [a, ..],
            ..
        } = *instruction;
        let (to, source, was_wide, spare) = (number(out), operand(a), from.size() == 8, self.spare);
        match (from.is_float(), kind.ty.is_float()) {
            (false, false) if from == Type::I32 => {
                self.encoder.legacy(MOVSXD, true, to, source, &[])
            }
            (false, false) => self.encoder.legacy(MOV, false, to, source, &[]),
            (true, true) => self.encoder.vector(
                if was_wide { VCVTSD2SS } else { VCVTSS2SD },
                16,
                to,
                number(a),
                source,
                Extras::NONE,
            ),
            (true, false) => {
                let form = if was_wide { VCVTTSD2SI } else { VCVTTSS2SI };
                self.encoder
                    .vector(form.sized(kind.is_wide()), 16, to, 0, source, Extras::NONE);
            }
            (false, true) => {
                // The upper lanes come from a register, which must not be one to wait for.
                self.encoder.vector(
                    VPXOR,
                    16,
                    spare,
                    spare,
                    Operand::Register(spare),
                    Extras::NONE,
                );
                let form = if kind.is_wide() { VCVTSI2SD } else { VCVTSI2SS };
                self.encoder
                    .vector(form.sized(was_wide), 16, to, spare, source, Extras::NONE);
            }
        }
    }
}
