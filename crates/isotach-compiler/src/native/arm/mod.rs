//! The back end for 64-bit Arm, with NEON.
//!
//! `x0` holds the frame's address, and `x12` that of the data. The assembler keeps `x13` to `x17`
//! and `v31` for itself, and leaves `x18` and `x29` to the platform. The stack holds only the saved registers.

mod addresses;
mod encoder;
mod forms;
mod general;
mod memory;
#[cfg(test)]
mod tests;
mod vector;

use super::code::{Class, Kind, Label, Op};
use super::{Assembler, Image, Location, Placed, Target};
use addresses::Address;
use encoder::{Encoder, arithmetic_immediate, logical_immediate};
use forms::{ADR, BL, Form, MOVZ, POP, POP_FLOATS, PUSH, PUSH_FLOATS, RET};

const FRAME: u32 = 0;
const DATA: u32 = 12;
/// The registers for [`addresses`].
const SUMS: [u32; 4] = [13, 14, 15, 17];
const SPARE: u32 = 16;
const LINK: u32 = 30;
const SPARE_VECTOR: u32 = 31;
/// The registers that can be allocated, and then the spare one.
const GENERAL: [u32; 22] = [
    1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, SPARE,
];
#[rustfmt::skip]
const VECTORS: [u32; 32] = [
    0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30,
    8, 9, 10, 11, 12, 13, 14, 15, SPARE_VECTOR,
];
/// A bit for each register that belongs to the caller. Of a vector register, only the lower half does.
const CALLERS: u32 = 0x3ff << 19 | 1 << LINK;
const CALLERS_VECTORS: u32 = 0xff << 8;

/// The instruction set.
#[derive(Clone, Copy)]
pub struct Arm;

impl Target for Arm {
    fn registers(&self, class: Class) -> usize {
        match class {
            Class::General => GENERAL.len() - 1,
            Class::Vector => VECTORS.len() - 1,
            Class::Mask => 0,
        }
    }

    fn has(&self, op: Op, kind: Kind) -> bool {
        let (is_float, is_wide) = (kind.ty.is_float(), kind.is_wide());
        match op {
            Op::Load(_) | Op::Store(_) | Op::Stream | Op::Alternate => false,
            // Those for floats treat NaNs and zeros differently.
            Op::Min | Op::Max => kind.is_vector() && !is_float && !is_wide,
            _ if !kind.is_vector() => true,
            Op::Mul => is_float || !is_wide,
            Op::LeadingZeros => !is_wide,
            Op::TrailingZeros | Op::MulHigh | Op::Rem => false,
            Op::Convert(from) => from.is_float() == is_float || from.size() == kind.ty.size(),
            _ => true,
        }
    }

    fn takes_immediate(&self, op: Op, kind: Kind, immediate: i64) -> bool {
        let is_general = !kind.is_vector() && kind.ty.is_integer();
        let can_be_added = arithmetic_immediate(immediate.unsigned_abs()).is_some();
        match op {
            Op::Shl | Op::Shr => true,
            Op::Choose(_, compared) => compared.is_integer() && can_be_added,
            Op::Add | Op::Sub | Op::Compare(_) | Op::Branch(..) => is_general && can_be_added,
            Op::And | Op::Or | Op::Xor => {
                is_general && logical_immediate(immediate as u64, kind.is_wide()).is_some()
            }
            _ => false,
        }
    }

    fn takes_memory(&self, _: Op, _: Kind) -> u8 {
        0
    }

    fn fused_input(&self, kind: Kind) -> Option<usize> {
        kind.is_vector().then_some(2)
    }

    fn masks_are_cheap(&self) -> bool {
        false
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::new(Writer::new())
    }
}

/// Assembles one routine.
struct Writer {
    encoder: Encoder,
    /// What each of [`SUMS`] holds, and which was written longest ago.
    sums: [Address; SUMS.len()],
    oldest: usize,
    /// A bit for each register that has been written.
    written: u32,
    written_vectors: u32,
    /// Whether [`DATA`] is read.
    has_data: bool,
}

/// A register's number in the processor.
#[inline(always)]
fn number(location: Location) -> u32 {
    match location {
        Location::Register(Class::General, number) => GENERAL[number as usize],
        Location::Register(Class::Vector, number) => VECTORS[number as usize],
        Location::FrameAddress => FRAME,
        _ => unreachable!("this operand is in a register"),
    }
}

impl Writer {
    fn new() -> Self {
        Self {
            encoder: Encoder::new(),
            sums: [Address::NONE; SUMS.len()],
            oldest: 0,
            written: 0,
            written_vectors: 0,
            has_data: false,
        }
    }

    /// The instructions that save and that restore the caller's registers, and the bits of each pair.
    fn saved(&self) -> Vec<(Form, Form, u32)> {
        let mut pairs = Vec::new();
        for (mut rest, push, pop, padding) in [
            (self.written & CALLERS, PUSH, POP, SPARE),
            (
                self.written_vectors & CALLERS_VECTORS,
                PUSH_FLOATS,
                POP_FLOATS,
                SPARE_VECTOR,
            ),
        ] {
            while rest != 0 {
                let first = rest.trailing_zeros();
                rest &= rest - 1;
                let second = if rest == 0 {
                    padding
                } else {
                    rest.trailing_zeros()
                };
                rest &= !(1 << second);
                pairs.push((push, pop, second << 10 | first));
            }
        }
        pairs
    }
}

impl Assembler for Writer {
    fn encode(&mut self, instruction: &Placed) {
        self.encoder.keep_in_reach();
        let Kind { ty, bytes, .. } = instruction.kind;
        match instruction.op {
            Op::Move => self.copy(instruction),
            Op::Load(_) | Op::LoadSplat | Op::LoadLane(..) | Op::LoadBlock(_) | Op::Prefetch => {
                self.load(instruction)
            }
            Op::Store(_) | Op::StoreLane(..) | Op::StoreBlock(_) => self.store(instruction),
            Op::Atomic(op) => self.atomic(op, instruction),
            Op::Call(label) => {
                self.encoder.far(BL, label);
                self.written |= 1 << LINK;
                self.forget_sums();
            }
            Op::Return => self.encoder.put(RET, 0),
            Op::Compare(test) if bytes == 0 => self.flag(test, instruction),
            Op::Choose(test, compared) => self.choose(test, compared, instruction),
            Op::Convert(from) | Op::Saturate(from) if bytes == 0 => {
                self.convert_scalar(from, instruction)
            }
            _ if bytes == 0 && ty.is_integer() => self.general(instruction),
            _ => self.vector(instruction),
        }
        match instruction.out {
            Location::Register(Class::General, _) => {
                let register = number(instruction.out);
                self.written |= 1 << register;
                self.forget_sums_of(register);
            }
            Location::Register(..) => self.written_vectors |= 1 << number(instruction.out),
            _ => {}
        }
    }

    fn test(&mut self, branch: &Placed) -> u8 {
        let (condition, when) = match branch.op {
            Op::Branch(test, when, _) => (self.compare(test, branch.kind.ty, branch), when),
            Op::BranchIfAny(when, _) => (self.any(branch), when),
            _ => unreachable!("only a branch has a test"),
        };
        condition as u8 ^ u8::from(!when)
    }

    fn jump(&mut self, condition: Option<u8>, to: Label) {
        self.encoder.jump(condition, to);
    }

    fn bind(&mut self, label: Label, is_hot: bool) {
        self.encoder.keep_in_reach();
        if is_hot {
            self.encoder.align(16);
        }
        self.encoder.bind(label);
        self.forget_sums();
    }

    fn finish(&mut self, data: &[u8]) -> Image {
        let (saved, encoder) = (self.saved(), &mut self.encoder);
        for exit in Label::EXITS {
            encoder.bind(exit);
            encoder.put(MOVZ, exit.0 << 5);
            for &(_, pop, pair) in saved.iter().rev() {
                encoder.put(pop, pair);
            }
            encoder.put(RET, 0);
        }
        encoder.align(16);
        let entry = 4 * encoder.words.len();
        for &(push, _, pair) in &saved {
            encoder.put(push, pair);
        }
        if self.has_data {
            let here = 4 * encoder.words.len();
            let distance = (here + 8).next_multiple_of(64) - here;
            encoder.put(ADR, (distance as u32 / 4) << 5 | DATA);
        }
        encoder.jump_to_start();
        let mut bytes = encoder.finish();
        let length = bytes.len();
        bytes.resize(length.next_multiple_of(64), 0);
        bytes.extend_from_slice(data);
        Image {
            bytes,
            entry,
            length,
        }
    }
}
