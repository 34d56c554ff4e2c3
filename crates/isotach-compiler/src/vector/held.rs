//! How a number of the IR is held in registers, and how it is brought into another form.

use super::numbers::Test;
use super::{Emitter, MOST_PARTS};
use crate::ir::Operand;
use crate::ir::prim::{Compare, Type};
use crate::native::code::{Instruction, Kind, Label, Op, Reg};

/// The registers that hold all the lanes of a number, or of a mask.
#[derive(Clone, Copy)]
pub struct Parts {
    /// The lowest lanes come first.
    pub regs: [Reg; MOST_PARTS],
    pub count: usize,
    /// Whether a lane has 64 bits, and not 32.
    pub is_wide: bool,
}

impl Parts {
    /// So many registers, each made from its number.
    pub fn build(count: usize, is_wide: bool, mut part: impl FnMut(usize) -> Reg) -> Self {
        let (mut regs, mut k) = ([Reg::NONE; MOST_PARTS], 0);
        while k < count {
            regs[k] = part(k);
            k += 1;
        }
        Self {
            regs,
            count,
            is_wide,
        }
    }

    /// As many registers, each made from its number and one of these.
    pub fn map(self, mut part: impl FnMut(usize, Reg) -> Reg) -> Self {
        Self::build(self.count, self.is_wide, |k| part(k, self.regs[k]))
    }

    /// The registers.
    pub fn all(&self) -> &[Reg] {
        &self.regs[..self.count]
    }
}

/// A number in registers, according to its [`Shape`](crate::analysis::shapes::Shape).
#[derive(Clone, Copy)]
pub enum Held {
    /// A scalar.
    Uniform(Reg),
    /// The scalars for the first lane, and for what each further lane adds.
    Linear(Reg, Reg),
    /// Vectors or, for a `bool`, masks of either width.
    Varying(Parts),
}

impl Emitter<'_> {
    /// The kind of each register of a number that varies.
    pub(super) fn kind(&self, ty: Type) -> Kind {
        let most = self.options.isa.vector_bytes() / if ty.size() == 8 { 8 } else { 4 };
        Kind::of(ty, if self.width < most { self.width } else { most })
    }

    /// The same for a mask.
    pub(super) fn mask_kind(&self, is_wide: bool) -> Kind {
        self.kind(if is_wide { Type::U64 } else { Type::U32 })
            .condition()
    }

    /// The registers of all lanes, each made from its first lane's number.
    pub(super) fn parts(
        &mut self,
        kind: Kind,
        mut part: impl FnMut(&mut Self, usize) -> Reg,
    ) -> Parts {
        Parts::build(self.width / kind.lanes(), kind.is_wide(), |k| {
            part(self, k * kind.lanes())
        })
    }

    pub(super) fn held(&mut self, operand: Operand) -> Held {
        match operand {
            Operand::Value(value) => self.values.get(value.id),
            Operand::Constant(ty, bits) => Held::Uniform(self.writer.number(ty, 1, bits)),
        }
    }

    /// A uniform number, or the first lane of a linear one.
    pub(super) fn scalar(&mut self, operand: Operand) -> Reg {
        match self.held(operand) {
            Held::Uniform(scalar) | Held::Linear(scalar, _) => scalar,
            Held::Varying(_) => unreachable!("the shapes say that it does not vary"),
        }
    }

    /// What each lane adds to such a number.
    pub(super) fn step(&mut self, operand: Operand) -> Reg {
        match self.held(operand) {
            Held::Linear(_, step) => step,
            _ => self.writer.word(0),
        }
    }

    /// A scalar in each lane of a register.
    pub(super) fn splat(&mut self, kind: Kind, scalar: Reg) -> Reg {
        match self.writer.bits(Kind::scalar(kind.ty), scalar) {
            Some(bits) => self.writer.constant(kind, bits),
            None => self.writer.unary(Op::Splat, kind, scalar),
        }
    }

    /// All the lanes of a number that is not a `bool`.
    pub(super) fn vector(&mut self, operand: Operand) -> Parts {
        let kind = self.kind(operand.ty());
        let splat = match operand {
            Operand::Constant(ty, bits) => self.writer.number(ty, kind.lanes(), bits),
            Operand::Value(value) => match self.splats.get(value.id) {
                Reg::NONE => return self.spread(kind, self.values.get(value.id)),
                loaded => loaded,
            },
        };
        self.parts(kind, |_, _| splat)
    }

    /// The same for what is held. A linear number is wrapped to the kind.
    pub(super) fn spread(&mut self, kind: Kind, held: Held) -> Parts {
        match held {
            Held::Varying(parts) => parts,
            Held::Uniform(scalar) => {
                let splat = self.splat(kind, scalar);
                self.parts(kind, |_, _| splat)
            }
            Held::Linear(first, step) => {
                let (first, known) = (self.splat(kind, first), self.writer.bits(Kind::WORD, step));
                self.parts(kind, |emitter, lane| {
                    let factor = known.unwrap_or(1);
                    let mut offsets =
                        emitter
                            .writer
                            .ramp(kind, factor.wrapping_mul(lane as u64), factor);
                    if known.is_none() {
                        let step = emitter.splat(kind, step);
                        offsets = emitter.writer.multiply(kind, offsets, step);
                    }
                    emitter.writer.binary(Op::Add, kind, offsets, first)
                })
            }
        }
    }

    /// Joins the registers of a number in pairs, lane by lane, until at most so many are left.
    pub(super) fn fold(&mut self, op: Op, kind: Kind, mut parts: Parts, most: usize) -> Parts {
        while parts.count > most {
            parts = Parts::build(parts.count / 2, parts.is_wide, |k| {
                (self.writer).binary(op, kind, parts.regs[2 * k], parts.regs[2 * k + 1])
            });
        }
        parts
    }

    /// Cuts registers of a kind into halves, unless they have just so many lanes.
    pub(super) fn split(&mut self, parts: Parts, kind: Kind, lanes: usize) -> Parts {
        if kind.lanes() == lanes {
            return parts;
        }
        let half = Kind {
            bytes: kind.bytes / 2,
            ..kind
        };
        Parts::build(2 * parts.count, parts.is_wide, |k| {
            self.half(half, parts.regs[k / 2], k % 2 == 1)
        })
    }

    /// The lower or the upper half of a register, which is of this kind.
    pub(super) fn half(&mut self, half: Kind, whole: Reg, is_upper: bool) -> Reg {
        match self.writer.bits(half, whole) {
            Some(bits) => self.writer.constant(half, bits),
            None if !(is_upper || half.is_mask && self.writer.has_mask_registers()) => whole,
            None => self.writer.unary(Op::Half(is_upper), half, whole),
        }
    }

    /// One lane of an integer, cast to a `U64`. The way through memory would take longer.
    pub(super) fn extract(&mut self, ty: Type, numbers: Parts, lane: usize) -> Reg {
        let mut kind = self.kind(ty);
        let mut register = numbers.regs[lane / kind.lanes()];
        let byte = lane % kind.lanes() * kind.ty.size();
        while kind.bytes > 16 {
            kind.bytes /= 2;
            register = self.half(kind, register, byte & usize::from(kind.bytes) != 0);
        }
        if byte & 8 != 0 {
            let (op, kind) = (Op::Interleave(true), Kind::of(Type::F64, 2));
            register = self.writer.binary(op, kind, register, register);
        }
        let word = self.writer.unary(Op::Move, Kind::WORD, register);
        match (numbers.is_wide, byte & 4) {
            (true, _) => word,
            (false, 0) => self.writer.convert(kind.ty, Type::U64, 1, word),
            (false, _) if ty.is_signed() => {
                (self.writer).with_constant(Op::Shr, Kind::WORD.signed(), word, 32)
            }
            (false, _) => self.writer.with_constant(Op::Shr, Kind::WORD, word, 32),
        }
    }

    /// Joins registers of so many lanes in pairs, unless they are of the kind already.
    pub(super) fn merge(&mut self, pieces: Parts, kind: Kind, lanes: usize) -> Parts {
        if kind.lanes() == lanes {
            return pieces;
        }
        Parts::build(pieces.count / 2, pieces.is_wide, |k| {
            self.join(kind, pieces.regs[2 * k], pieces.regs[2 * k + 1])
        })
    }

    /// A register of this kind from its halves.
    pub(super) fn join(&mut self, kind: Kind, lower: Reg, upper: Reg) -> Reg {
        self.writer
            .compute(kind, Instruction::new(Op::Join, kind, lower, upper))
    }

    /// A `bool` as masks of a width.
    pub(super) fn mask(&mut self, operand: Operand, is_wide: bool) -> Parts {
        let kind = self.mask_kind(is_wide);
        let mask = match self.held(operand) {
            Held::Varying(parts) => return self.resize(parts, is_wide),
            Held::Uniform(truth) | Held::Linear(truth, _) => {
                match self.writer.bits(Kind::TRUTH, truth) {
                    Some(bits) => self.writer.constant(kind, bits.wrapping_neg()),
                    None if self.writer.has_mask_registers() => {
                        let bits = self.writer.with_constant(
                            Op::Mul,
                            Kind::TRUTH,
                            truth,
                            (1 << kind.lanes()) - 1,
                        );
                        self.writer.unary(Op::Move, kind, bits)
                    }
                    None => {
                        let truth = self.writer.convert(Type::U32, kind.ty, 1, truth);
                        let all = self.writer.negate(Kind::scalar(kind.ty), truth);
                        self.writer.unary(Op::Splat, kind, all)
                    }
                }
            }
        };
        self.parts(kind, |_, _| mask)
    }

    /// The same masks, for lanes of a width.
    pub(super) fn resize(&mut self, masks: Parts, is_wide: bool) -> Parts {
        let (source, target) = (self.mask_kind(masks.is_wide), self.mask_kind(is_wide));
        if masks.is_wide == is_wide {
            return masks;
        } else if !self.writer.has_mask_registers() {
            return self.cast(source.signed().ty, target.signed().ty, masks);
        }
        let lanes = source.lanes().min(target.lanes());
        let pieces = self.split(masks, source, lanes);
        Parts {
            is_wide,
            ..self.merge(pieces, target, lanes)
        }
    }

    /// The lanes that run, as masks of a width, unless all do.
    pub(super) fn active_as(&mut self, is_wide: bool) -> Option<Parts> {
        self.active.map(|active| self.resize(active, is_wide))
    }

    /// The lanes that run, as masks of the usual width.
    pub(super) fn active_masks(&mut self) -> Parts {
        self.active
            .unwrap_or_else(|| self.mask(Operand::truth(true), self.is_wide))
    }

    /// Those of them that are in some masks.
    pub(super) fn active_within(&mut self, masks: Parts) -> Parts {
        let (masks, kind) = (
            self.resize(masks, self.is_wide),
            self.mask_kind(self.is_wide),
        );
        self.active.map_or(masks, |active| {
            active.map(|k, part| self.writer.both(kind, part, masks.regs[k]))
        })
    }

    /// Those that are not, as masks of the same width as these.
    pub(super) fn active_without(&mut self, masks: Parts) -> Parts {
        let kind = self.mask_kind(masks.is_wide);
        match self.active_as(masks.is_wide) {
            Some(active) => {
                active.map(|k, part| self.writer.binary(Op::AndNot, kind, part, masks.regs[k]))
            }
            None => masks.map(|_, part| self.writer.not(kind, part)),
        }
    }

    /// The first so many lanes.
    pub(super) fn first_lanes(&mut self, count: Reg) -> Parts {
        let kind = self.mask_kind(self.is_wide).signed();
        let count = self.splat(kind, count);
        self.parts(kind, |emitter, lane| {
            let numbers = emitter.writer.ramp(kind, lane as u64, 1);
            emitter
                .writer
                .compare(Test(Compare::Lt, kind, numbers, count))
        })
    }

    /// Goes to a label if whether any lane of some masks is set is as given.
    pub(super) fn branch_if_any(&mut self, masks: Parts, when: bool, to: Label) {
        let kind = self.mask_kind(masks.is_wide);
        let masks = self.fold(Op::Or, kind, masks, 2);
        self.writer.push(Instruction::new(
            Op::BranchIfAny(when, to),
            kind,
            masks.regs[0],
            masks.regs[masks.count - 1],
        ));
    }

    /// Goes to a label unless every lane of some masks is set, whether it is active or not.
    pub(super) fn branch_unless_all(&mut self, masks: Parts, to: Label) {
        let kind = self.mask_kind(masks.is_wide);
        let all = self.fold(Op::And, kind, masks, 1);
        let unset = all.map(|_, part| self.writer.not(kind, part));
        self.branch_if_any(unset, true, to);
    }

    /// A `U64` with a bit for each lane of some masks.
    pub(super) fn lane_bits(&mut self, masks: Parts) -> Reg {
        let (kind, mut all) = (self.mask_kind(masks.is_wide), self.writer.word(0));
        for (k, &part) in masks.all().iter().enumerate() {
            let bits = self.writer.mask_bits(kind, part);
            let bits = self.writer.convert(Type::U32, Type::U64, 1, bits);
            let bits =
                self.writer
                    .with_constant(Op::Shl, Kind::WORD, bits, (k * kind.lanes()) as u64);
            all = self.writer.binary(Op::Or, Kind::WORD, all, bits);
        }
        all
    }

    /// New variables for all lanes.
    pub(super) fn variables(&mut self, kind: Kind) -> Parts {
        self.parts(kind, |emitter, _| emitter.writer.variable(kind))
    }

    pub(super) fn get_all(&mut self, variables: Parts) -> Parts {
        variables.map(|_, variable| self.writer.get(variable))
    }

    pub(super) fn set_all(&mut self, variables: Parts, values: Parts) {
        for (&variable, &value) in variables.all().iter().zip(values.all()) {
            self.writer.set(variable, value);
        }
    }
}
