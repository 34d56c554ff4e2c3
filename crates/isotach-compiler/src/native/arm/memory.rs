//! Copies, loads, stores and atomic operations.

use super::addresses::Address;
use super::encoder::ZERO;
use super::forms::*;
use super::general::{NOT_EQUAL, precision, width};
use super::vector::length;
use super::{SPARE, SPARE_VECTOR, SUMS, Writer, number};
use crate::ir::prim::{Rmw, Type};
use crate::native::code::{Class, Op};
use crate::native::{Location, Placed};

/// The logarithm of a type's size.
#[inline(always)]
fn log_of(ty: Type) -> u32 {
    ty.size().trailing_zeros()
}

/// The bits that pick the `1 << log` bytes that start at a byte of a vector.
fn lane_bits(log: u32, byte: u32) -> u32 {
    let size = [0, 0x4000, 0x8000, 0x8400][log as usize];
    (byte >> 3) << 30 | (byte & 7) << 10 | size
}

impl Writer {
    /// Copies a vector register, unless it is in its place.
    pub fn copy_vector(&mut self, to: u32, from: u32) {
        if to != from {
            self.encoder.binary(V_ORR, FULL, to, from, from);
        }
    }

    /// Encodes a `Move`.
    pub fn copy(&mut self, instruction: &Placed) {
        use Class::{General, Vector};
        use Location::{FrameAddress, Register};

        let (ty, out, from) = (instruction.kind.ty, instruction.out, instruction.ins[0]);
        let (form, log, register, slot) = match (out, from) {
            (_, Location::Immediate(bits)) => return self.mov_immediate(number(out), bits),
            (Register(General, _), Register(General, _) | FrameAddress) => {
                return self
                    .encoder
                    .binary(ORR, WIDE, number(out), ZERO, number(from));
            }
            (Register(Vector, _), Register(Vector, _)) => {
                return self.copy_vector(number(out), number(from));
            }
            (Register(class, _), Register(..) | FrameAddress) => {
                let form = match class {
                    General => FMOV_TO_GENERAL,
                    _ => FMOV_FROM_GENERAL,
                };
                let bits = width(ty) | precision(ty);
                return self.encoder.unary(form, bits, number(out), number(from));
            }
            (Register(General, _), _) => (LDR, 3, out, from),
            (Register(..), _) => (LDR_VECTOR, 4, out, from),
            (_, Register(Vector, _)) => (STR_VECTOR, 4, from, out),
            _ => (STR, 3, from, out),
        };
        let address = self.slot(slot);
        self.access(form, log, number(register), &address);
    }

    fn load_general(&mut self, ty: Type, to: u32, from: &Address) {
        let form = match ty {
            Type::I8 | Type::I16 => LDR_SIGNED,
            _ => LDR,
        };
        self.access(form, log_of(ty), to, from);
    }

    /// Encodes an instruction that only reads memory.
    pub fn load(&mut self, instruction: &Placed) {
        let Placed {
            op,
            kind,
            out,
            ins: [a, ..],
            ..
        } = *instruction;
        let from = &Address::of(instruction);
        if let Op::Prefetch = op {
            return self.access(PRFM, 3, 0, from);
        }
        let (to, held) = (number(out), log_of(kind.ty));
        match op {
            Op::Load(ty) if !kind.is_vector() && ty.is_integer() => self.load_general(ty, to, from),
            Op::Load(ty) => {
                let (mut log, lanes) = (log_of(ty), kind.lanes().trailing_zeros());
                let form = if log + lanes == 4 {
                    LDR_VECTOR
                } else {
                    LDR_FLOAT
                };
                self.access(form, log + lanes, to, from);
                while log < held {
                    self.extend(ty.is_signed(), log, to, to);
                    log += 1;
                }
            }
            Op::LoadBlock(0) => self.access(LDR_VECTOR, 4, to, from),
            Op::LoadSplat => {
                let pointer = self.pointer(from);
                self.encoder
                    .unary(LD1R, length(kind) | held << 10, to, pointer);
            }
            Op::LoadLane(ty, 0) if ty.size() < 4 && ty.is_signed() => {
                self.load_general(ty, SPARE, from);
                self.encoder.unary(FMOV_FROM_GENERAL, 0, to, SPARE);
            }
            Op::LoadLane(ty, 0) => self.access(LDR_FLOAT, log_of(ty), to, from),
            Op::LoadLane(ty, lane) if ty.size() < 4 => {
                self.load_general(ty, SPARE, from);
                self.copy_vector(to, number(a));
                self.encoder
                    .unary(V_INS_GENERAL, (8 * lane as u32 + 4) << 16, to, SPARE);
            }
            Op::LoadLane(_, lane) => {
                let (pointer, bits) = (self.pointer(from), lane_bits(held, (lane as u32) << held));
                self.copy_vector(to, number(a));
                self.encoder.unary(LD1_LANE, bits, to, pointer);
            }
            _ => unreachable!("{op:?} is no load of Arm's"),
        }
    }

    /// Encodes an instruction that only writes memory.
    pub fn store(&mut self, instruction: &Placed) {
        let Placed { op, kind, .. } = *instruction;
        let (to, mut from) = (&Address::of(instruction), number(instruction.ins[0]));
        let mut held = log_of(kind.ty);
        match op {
            Op::Store(ty) if !kind.is_vector() && ty.is_integer() => {
                self.access(STR, log_of(ty), from, to)
            }
            Op::Store(ty) => {
                while held > log_of(ty) {
                    held -= 1;
                    self.encoder.unary(V_XTN, held << 22, SPARE_VECTOR, from);
                    from = SPARE_VECTOR;
                }
                let log = held + kind.lanes().trailing_zeros();
                self.access(if log == 4 { STR_VECTOR } else { STR_FLOAT }, log, from, to);
            }
            Op::StoreBlock(0) => self.access(STR_VECTOR, 4, from, to),
            Op::StoreLane(ty, 0) => self.access(STR_FLOAT, log_of(ty), from, to),
            Op::StoreLane(ty, lane) => {
                let (pointer, bits) = (
                    self.pointer(to),
                    lane_bits(log_of(ty), (lane as u32) << held),
                );
                self.encoder.unary(ST1_LANE, bits, from, pointer);
            }
            _ => unreachable!("{op:?} is no store of Arm's"),
        }
    }

    /// Encodes an `Atomic`, as a loop that ends once no other thread has come between its load and its store.
    pub fn atomic(&mut self, op: Rmw, instruction: &Placed) {
        let Placed {
            kind,
            out,
            ins: [a, expected, ..],
            ..
        } = *instruction;
        let pointer = self.pointer(&Address::of(instruction));
        let seen = SUMS[(pointer == SUMS[0]) as usize];
        self.forget_sums();
        let (size, bytes, a) = (width(kind.ty), log_of(kind.ty) << 30, number(a));
        let (start, encoder, mut stored) = (self.encoder.words.len(), &mut self.encoder, a);
        encoder.unary(LDXR, bytes, seen, pointer);
        match op {
            Rmw::Add => {
                encoder.binary(ADD, size, seen, seen, a);
                stored = seen;
            }
            Rmw::Swap => {}
            _ => {
                encoder.binary(SUBS, size, ZERO, seen, number(expected));
                encoder.near(B_IF, NOT_EQUAL, 3);
            }
        }
        encoder.binary(STXR, bytes, stored, pointer, SPARE);
        encoder.near(CBNZ, SPARE, start as i32 - encoder.words.len() as i32);
        match op {
            Rmw::Add => encoder.binary(SUB, size, number(out), seen, a),
            _ => encoder.binary(ORR, size, number(out), ZERO, seen),
        }
    }
}
