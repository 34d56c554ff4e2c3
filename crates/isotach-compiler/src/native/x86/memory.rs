//! Copies, loads, stores and atomic operations.

use super::encoder::{Extras, Operand};
use super::forms::*;
use super::{RAX, Writer, number, operand};
use crate::ir::prim::{Rmw, Type};
use crate::native::code::{Class, Op};
use crate::native::{Location, Placed};

/// Where an instruction reaches memory.
pub fn address(instruction: &Placed) -> Operand {
    let Placed {
        ins: [_, _, base, index],
        immediate,
        scale,
        ..
    } = *instruction;
    let index = (index != Location::None).then(|| number(index));
    Operand::Memory {
        base: number(base),
        index,
        scale,
        offset: immediate as i32,
    }
}

impl Writer {
    /// Copies a vector register, unless it is in its place.
    pub fn copy_vector(&mut self, length: u8, to: u8, from: u8) {
        if to != from {
            self.encoder.vector(
                VMOVAPS,
                length,
                to,
                0,
                Operand::Register(from),
                Extras::NONE,
            );
        }
    }

    /// Encodes a `Move`.
    pub fn copy(&mut self, instruction: &Placed) {
        use Class::{General, Mask, Vector};
        use Location::Register;

        let Placed {
            kind,
            out,
            ins: [from, ..],
            ..
        } = *instruction;
        let (length, is_wide) = (kind.bytes.max(16), kind.is_wide());
        let (form, length, register, other) = match (out, from) {
            (_, Location::Immediate(bits)) => return self.mov_immediate(number(out), bits),
            (Register(General, _), Register(Vector, _)) => {
                (if is_wide { VMOVQ_TO } else { VMOVD_TO }, 16, from, out)
            }
            (Register(General, _), Register(Mask, _)) => (KMOVW_TO, 16, out, from),
            (Register(General, _), _) => return self.mov(true, number(out), operand(from)),
            (Register(Vector, _), Register(General, _)) => {
                (if is_wide { VMOVQ_FROM } else { VMOVD_FROM }, 16, out, from)
            }
            (Register(Vector, _), Register(..)) => (VMOVAPS, length, out, from),
            (Register(Vector, _), _) => (VLOAD[0], length, out, from),
            (Register(Mask, _), Register(General, _)) => (KMOVW_FROM, 16, out, from),
            (Register(Mask, _), _) => (KMOVW, 16, out, from),
            (_, Register(Vector, _)) => (VSTORE[0], length, from, out),
            (_, Register(Mask, _)) => (KMOVW_STORE, 16, from, out),
            _ => {
                return self
                    .encoder
                    .legacy(MOV_STORE, true, number(from), operand(out), &[]);
            }
        };
        self.encoder.vector(
            form,
            length,
            number(register),
            0,
            operand(other),
            Extras::NONE,
        );
    }

    fn load_general(&mut self, ty: Type, to: u8, from: Operand) {
        let form = match ty {
            Type::I8 => MOVSX8,
            Type::U8 => MOVZX8,
            Type::I16 => MOVSX16,
            Type::U16 => MOVZX16,
            _ => MOV,
        };
        self.encoder.legacy(form, ty.size() == 8, to, from, &[]);
    }

    /// Encodes an instruction that only reads memory.
    pub fn load(&mut self, instruction: &Placed) {
        let Placed {
            op,
            kind,
            out,
            ins: [a, mask, ..],
            ..
        } = *instruction;
        let (mut from, wide) = (address(instruction), usize::from(kind.is_wide()));
        if op == Op::Prefetch {
            return self.encoder.legacy(PREFETCH, false, 1, from, &[]);
        }
        let (to, mut length, mut second, mut extras) =
            (number(out), kind.bytes.max(16), 0, Extras::NONE);
        if let Location::Register(Class::Mask, _) = mask {
            (extras.mask, extras.zeroes) = (number(mask), true);
        }
        let form = match op {
            Op::Load(ty) if !kind.is_vector() && ty.is_integer() => {
                return self.load_general(ty, to, from);
            }
            Op::Load(_) if !kind.is_vector() => VLOAD[2 + wide],
            Op::Load(Type::I8) => VPMOVSXBD,
            Op::Load(Type::U8) => VPMOVZXBD,
            Op::Load(Type::I16) => VPMOVSXWD,
            Op::Load(Type::U16) => VPMOVZXWD,
            Op::Load(_) if mask != Location::None && !self.has_avx512 => {
                second = number(mask);
                [VMASKMOVPS_LOAD, VMASKMOVPD_LOAD][wide]
            }
            Op::Load(_) => VLOAD[wide],
            Op::LoadSplat => [VPBROADCASTD, VPBROADCASTQ][wide],
            Op::LoadBlock(0) => {
                length = 16;
                VLOAD[0]
            }
            Op::LoadBlock(block) => {
                (second, extras) = (number(a), Extras::immediate(block));
                VINSERTF128
            }
            Op::LoadLane(ty, lane) => {
                if ty.size() < 4 {
                    self.load_general(ty, RAX, from);
                    from = Operand::Register(RAX);
                }
                second = if lane == 0 { 0 } else { number(a) };
                match (lane, kind.is_wide()) {
                    (0, _) => [VMOVD_FROM, VMOVQ_FROM][wide],
                    (_, true) => VMOVHPS,
                    _ => {
                        extras = Extras::immediate(lane);
                        VPINSRD
                    }
                }
            }
            _ => unreachable!("{op:?} is no load"),
        };
        self.encoder.vector(form, length, to, second, from, extras);
    }

    /// Stores the lanes of a vector as 8 or 16 bits each, without AVX-512.
    fn store_packed(&mut self, ty: Type, length: u8, from: u8, to: Operand) {
        let (spare, mut upper) = (self.spare, from);
        if length == 32 {
            self.encoder.vector(
                VEXTRACTF128,
                32,
                from,
                0,
                Operand::Register(spare),
                Extras::immediate(1),
            );
            upper = spare;
        }
        self.encoder.vector(
            VPACKUSDW,
            16,
            spare,
            from,
            Operand::Register(upper),
            Extras::NONE,
        );
        if ty.size() == 1 {
            self.encoder.vector(
                VPACKUSWB,
                16,
                spare,
                spare,
                Operand::Register(spare),
                Extras::NONE,
            );
        }
        let form = match usize::from(length) / 4 * ty.size() {
            4 => VMOVD_TO,
            8 => VMOVQ_TO,
            _ => VSTORE[0],
        };
        self.encoder.vector(form, 16, spare, 0, to, Extras::NONE);
    }

    /// Encodes an instruction that only writes memory.
    pub fn store(&mut self, instruction: &Placed) {
        let Placed {
            op,
            kind,
            ins: [a, mask, ..],
            ..
        } = *instruction;
        let (to, from, wide) = (address(instruction), number(a), usize::from(kind.is_wide()));
        let (mut length, mut second, mut extras) = (kind.bytes.max(16), 0, Extras::NONE);
        if let Location::Register(Class::Mask, _) = mask {
            extras.mask = number(mask);
        }
        let form = match op {
            Op::Store(ty) if !kind.is_vector() && ty.is_integer() => {
                let form = [MOV_STORE8, MOV_STORE16].get(ty.size() - 1).copied();
                return self.encoder.legacy(
                    form.unwrap_or(MOV_STORE),
                    ty.size() == 8,
                    from,
                    to,
                    &[],
                );
            }
            Op::Store(_) if !kind.is_vector() => VSTORE[2 + wide],
            Op::Store(ty) if ty.size() < 4 && !self.has_avx512 => {
                return self.store_packed(ty, length, from, to);
            }
            Op::Store(ty) if ty.size() < 4 => [VPMOVDB, VPMOVDW][ty.size() - 1],
            Op::Store(_) if mask != Location::None && !self.has_avx512 => {
                second = number(mask);
                [VMASKMOVPS_STORE, VMASKMOVPD_STORE][wide]
            }
            Op::Store(_) => VSTORE[wide],
            Op::Stream => VMOVNTPS,
            Op::StoreBlock(0) => {
                length = 16;
                VSTORE[0]
            }
            Op::StoreBlock(block) => {
                extras = Extras::immediate(block);
                VEXTRACTF128
            }
            Op::StoreLane(ty, lane) => {
                length = 16;
                match (ty.size(), lane) {
                    (4 | 8, 0) => VSTORE[2 + wide],
                    (8, _) => VMOVHPS_STORE,
                    (size, _) => {
                        extras = Extras::immediate(lane * (4 / size as u8));
                        [VPEXTRB, VPEXTRW, VPEXTRD][size / 2]
                    }
                }
            }
            _ => unreachable!("{op:?} is no store"),
        };
        self.encoder.vector(form, length, from, second, to, extras);
    }

    /// Encodes an `Atomic`.
    pub fn atomic(&mut self, op: Rmw, instruction: &Placed) {
        let Placed {
            kind,
            out,
            ins: [a, expected, ..],
            ..
        } = *instruction;
        let (form, first, named) = match op {
            Rmw::Add => (LOCK_XADD, a, RAX),
            Rmw::Swap => (XCHG, a, RAX),
            _ => (LOCK_CMPXCHG, expected, number(a)),
        };
        self.mov(kind.is_wide(), RAX, operand(first));
        self.encoder
            .legacy(form, kind.is_wide(), named, address(instruction), &[]);
        self.mov(kind.is_wide(), number(out), Operand::Register(RAX));
    }
}
