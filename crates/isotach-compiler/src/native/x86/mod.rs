//! The back end for x86-64, with AVX2 or with AVX-512.
//!
//! `rdi` holds the frame's address. The assembler keeps `rax`, `rdx`, the last vector register and
//! `k0` for itself. The stack holds only the saved registers, and a subroutine's return address.

mod encoder;
mod forms;
mod general;
mod memory;
#[cfg(test)]
mod tests;
mod vector;

use super::code::{Class, Kind, Label, Op};
use super::{Assembler, Image, Location, Placed, Target};
use crate::ir::prim::{Compare, Type};
use encoder::{Encoder, Operand};

const RAX: u8 = 0;
const RDX: u8 = 2;
const RDI: u8 = 7;
/// The general registers that can be allocated, and then the spare one.
const GENERAL: [u8; 13] = [1, 6, 8, 9, 10, 11, 3, 5, 12, 13, 14, 15, RAX];
/// The first of those that belong to the caller.
const SAVED_FROM: usize = 6;
const MASKS: [u8; 8] = [1, 2, 3, 4, 5, 6, 7, 0];

/// The instruction set.
#[derive(Clone, Copy)]
pub struct X86 {
    /// Whether it includes AVX-512.
    pub has_avx512: bool,
}

impl Target for X86 {
    fn registers(&self, class: Class) -> usize {
        match (class, self.has_avx512) {
            (Class::General, _) => GENERAL.len() - 1,
            (Class::Vector, true) => 31,
            (Class::Vector, false) => 15,
            (Class::Mask, true) => MASKS.len() - 1,
            (Class::Mask, false) => 0,
        }
    }

    fn has(&self, op: Op, kind: Kind) -> bool {
        let is_float = kind.ty.is_float();
        if let Op::MinNumber | Op::MaxNumber | Op::Saturate(_) = op {
            return false;
        } else if !kind.is_vector() {
            return match op {
                Op::Min | Op::Max => is_float,
                Op::Compare(Compare::Eq | Compare::Ne) => !is_float,
                Op::Convert(from) if from.is_float() != is_float => {
                    from.is_signed() || kind.ty.is_signed()
                }
                _ => true,
            };
        }
        match op {
            Op::CountOnes | Op::TrailingZeros | Op::MulHigh => false,
            _ if self.has_avx512 => true,
            Op::Mul | Op::Min | Op::Max => is_float || !kind.is_wide(),
            Op::Shr => kind.ty != Type::I64,
            Op::LeadingZeros => false,
            Op::Compare(Compare::Eq) => true,
            Op::Compare(test) => is_float || test == Compare::Lt && kind.ty.is_signed(),
            Op::Convert(from) if from.is_float() != is_float => {
                from == Type::I32 || kind.ty == Type::I32
            }
            Op::Load(ty) | Op::Store(ty) => ty.size() >= 4,
            _ => true,
        }
    }

    fn takes_immediate(&self, op: Op, kind: Kind, immediate: i64) -> bool {
        let is_scalar_integer = match op {
            Op::Shl | Op::Shr => return true,
            Op::Choose(_, compared) => compared.is_integer(),
            Op::Add
            | Op::Sub
            | Op::Mul
            | Op::And
            | Op::Or
            | Op::Xor
            | Op::Compare(_)
            | Op::Branch(..) => !kind.is_vector() && kind.ty.is_integer(),
            _ => false,
        };
        is_scalar_integer && immediate.unsigned_abs() < 1 << 31
    }

    fn takes_memory(&self, op: Op, kind: Kind) -> u8 {
        let is_general = !kind.is_vector() && kind.ty.is_integer();
        match op {
            _ if kind.is_mask && self.has_avx512 => 0,
            Op::Add
            | Op::Sub
            | Op::Mul
            | Op::Div
            | Op::Rem
            | Op::And
            | Op::Or
            | Op::Xor
            | Op::Min
            | Op::Max
            | Op::MulHalves
            | Op::Select => 0b10,
            Op::Fused => 0b110,
            Op::Branch(..) if is_general => 0b10,
            Op::Compare(_)
                if is_general || kind.is_vector() && (self.has_avx512 || kind.ty.is_float()) =>
            {
                0b10
            }
            _ => 0,
        }
    }

    fn takes_address(&self, op: Op, kind: Kind) -> bool {
        let is_whole = kind.bytes >= 16 && !kind.is_mask;
        match op {
            Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Min | Op::Max => {
                is_whole || kind.bytes == 0 && kind.ty.is_float()
            }
            Op::And | Op::Or | Op::Xor => is_whole,
            _ => false,
        }
    }

    fn masks_are_cheap(&self) -> bool {
        self.has_avx512
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        let spare = self.registers(Class::Vector) as u8;
        Box::new(Writer {
            encoder: Encoder::new(),
            has_avx512: self.has_avx512,
            spare,
            used: 0,
        })
    }
}

/// Assembles one routine.
struct Writer {
    encoder: Encoder,
    has_avx512: bool,
    /// The vector register that is never allocated.
    spare: u8,
    /// How many of [`GENERAL`] may have been written.
    used: usize,
}

/// A register's number in the processor.
#[inline(always)]
fn number(location: Location) -> u8 {
    match location {
        Location::Register(Class::General, number) => GENERAL[number as usize],
        Location::Register(Class::Vector, number) => number,
        Location::Register(Class::Mask, number) => MASKS[number as usize],
        Location::FrameAddress => RDI,
        _ => unreachable!("this operand is in a register"),
    }
}

fn operand(location: Location) -> Operand {
    match location {
        Location::Frame(offset) => Operand::Memory {
            base: RDI,
            index: None,
            scale: 1,
            offset,
        },
        Location::Data(offset) => Operand::Data(offset),
        _ => Operand::Register(number(location)),
    }
}

impl Assembler for Writer {
    fn encode(&mut self, instruction: &Placed) {
        if let Location::Register(Class::General, number @ ..12) = instruction.out {
            self.used = self.used.max(number as usize + 1);
        }
        let Kind { ty, bytes, is_mask } = instruction.kind;
        match instruction.op {
            Op::Move => self.copy(instruction),
            Op::Load(_) | Op::LoadSplat | Op::LoadLane(..) | Op::LoadBlock(_) | Op::Prefetch => {
                self.load(instruction)
            }
            Op::Store(_) | Op::Stream | Op::StoreLane(..) | Op::StoreBlock(_) => {
                self.store(instruction)
            }
            Op::Atomic(op) => self.atomic(op, instruction),
            Op::Call(label) => self.encoder.far(&[0xe8], label),
            Op::Return => self.encoder.put(&[0xc3]),
            Op::Compare(test) if bytes == 0 => self.flag(test, instruction),
            Op::Choose(test, compared) => self.choose(test, compared, instruction),
            Op::Convert(from) if bytes == 0 => self.convert_scalar(from, instruction),
            _ if is_mask && self.has_avx512 => self.mask(instruction),
            _ if bytes == 0 && ty.is_integer() => self.general(instruction),
            _ => self.vector(instruction),
        }
    }

    fn test(&mut self, branch: &Placed) -> u8 {
        let (condition, when) = match branch.op {
            Op::Branch(test, when, _) => (self.compare(test, branch.kind.ty, branch), when),
            Op::BranchIfAny(when, _) => (self.any(branch), when),
            _ => unreachable!("only a branch has a test"),
        };
        condition ^ u8::from(!when)
    }

    fn jump(&mut self, condition: Option<u8>, to: Label) {
        self.encoder.jump(condition, to);
    }

    fn bind(&mut self, label: Label, is_hot: bool) {
        if is_hot {
            self.encoder.align(32);
        }
        self.encoder.bind(label);
    }

    fn finish(&mut self, data: &[u8]) -> Image {
        let (encoder, saved) = (
            &mut self.encoder,
            &GENERAL[SAVED_FROM..self.used.max(SAVED_FROM)],
        );
        for exit in Label::EXITS {
            encoder.bind(exit);
            encoder.short(0xb8, false, RAX);
            encoder.put(&exit.0.to_le_bytes());
            saved
                .iter()
                .rev()
                .for_each(|&register| encoder.short(0x58, false, register));
            // `vzeroupper`, without which the caller's SSE code would be slow, and `ret`.
            encoder.put(&[0xc5, 0xf8, 0x77, 0xc3]);
        }
        encoder.align(16);
        let entry = encoder.bytes.len();
        // `endbr64`, for systems that check the targets of indirect calls.
        encoder.put(&[0xf3, 0x0f, 0x1e, 0xfa]);
        saved
            .iter()
            .for_each(|&register| encoder.short(0x50, false, register));
        let length = encoder.bytes.len() + 5;
        encoder.put(&[0xe9]);
        encoder.put(&(-(length as i32)).to_le_bytes());
        Image {
            bytes: encoder.finish(data),
            entry,
            length,
        }
    }
}
