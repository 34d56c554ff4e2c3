//! Rust's `as`, in whatever instructions a target has.

use super::Emitter;
use super::held::{Held, Parts};
use super::numbers::{Test, sign_bit};
use crate::ir::fold::ones;
use crate::ir::prim::{Compare, Type, Unary};
use crate::ir::{Expression, Operand, Value};
use crate::native::code::{Instruction, Kind, Op, Reg};
use crate::native::writer::{Stretch, Writer};

const TWO_TO_31: f64 = (1u64 << 31) as f64;
const TWO_TO_32: f64 = (1u64 << 32) as f64;
/// From here up to twice this, an `f64` counts in ones, and its lower bits are that count.
const TWO_TO_52: f64 = (1u64 << 52) as f64;

impl Writer<'_> {
    /// Converts so many lanes, which fit one register in both types.
    pub fn convert(&mut self, from: Type, to: Type, lanes: usize, a: Reg) -> Reg {
        let (source, target) = (Kind::of(from, lanes), Kind::of(to, lanes));
        match (from.is_float(), to.is_float()) {
            _ if from == to => a,
            (true, true) => self.unary(Op::Convert(from), target, a),
            (false, true) => self.make_float(source, target, a),
            (true, false) => self.saturate(source, to, a),
            (false, false) => {
                let is_resized =
                    source.is_wide() != target.is_wide() && (target.is_wide() || lanes > 1);
                let resized = if is_resized {
                    self.unary(Op::Convert(source.ty), target.unsigned(), a)
                } else {
                    a
                };
                let fits = from.size() < to.size() && (to.is_signed() || !from.is_signed());
                if fits {
                    resized
                } else {
                    self.wrap(to, lanes, resized)
                }
            }
        }
    }

    fn make_float(&mut self, source: Kind, target: Kind, a: Reg) -> Reg {
        let lanes = source.lanes();
        if self.target.has(Op::Convert(source.ty), target) {
            return self.unary(Op::Convert(source.ty), target, a);
        } else if !source.is_wide()
            && self.target.has(Op::Convert(Type::I64), target)
            && (lanes == 1 || target.is_wide())
        {
            let wide = self.convert(source.ty, Type::I64, lanes, a);
            return self.make_float(source.with(Type::I64), target, wide);
        } else if lanes == 1 {
            // A number that is too large to be signed is halved, and its last bit still counts in the rounding.
            let (signed, zero) = (source.signed(), self.word(0));
            let (half, last) = (
                self.with_constant(Op::Shr, source, a, 1),
                self.with_constant(Op::And, source, a, 1),
            );
            let (half, is_large) = (
                self.binary(Op::Or, source, half, last),
                Test(Compare::Lt, signed, a, zero),
            );
            let fitting = self.choose(is_large, source, half, a);
            let float = self.make_float(signed, target, fitting);
            let twice = self.binary(Op::Add, target, float, float);
            return self.choose(is_large, target, twice, float);
        }
        match (source.is_wide(), target.is_wide()) {
            (false, false) => {
                let (upper, lower) = (
                    self.with_constant(Op::Shr, source, a, 16),
                    self.with_constant(Op::And, source, a, 0xffff),
                );
                let [upper, lower] =
                    [upper, lower].map(|half| self.make_float(source.signed(), target, half));
                let weight = self.float(target, 65536.0);
                self.fused(target, upper, weight, lower)
            }
            (false, true) => {
                let lowered = self.with_constant(Op::Xor, source, a, sign_bit(source));
                let (lowered, lost) = (
                    self.make_float(source.signed(), target, lowered),
                    self.float(target, TWO_TO_31),
                );
                self.binary(Op::Add, target, lowered, lost)
            }
            (true, true) => {
                // Each half goes into the fraction of a float, and only their sum is rounded.
                let (bits, upper_base) = (source.unsigned(), TWO_TO_52 * TWO_TO_32);
                let bias = if source.ty.is_signed() { 1 << 31 } else { 0 };
                let (upper, lower) = (
                    self.upper_half(bits, a),
                    self.with_constant(Op::And, bits, a, u32::MAX.into()),
                );
                let upper = self.with_constant(Op::Xor, bits, upper, upper_base.to_bits() | bias);
                let lower = self.with_constant(Op::Or, bits, lower, TWO_TO_52.to_bits());
                let [upper, lower] = [upper, lower].map(|half| self.reinterpret(target, half));
                let bases = self.float(target, upper_base + bias as f64 * TWO_TO_32 + TWO_TO_52);
                let upper = self.binary(Op::Sub, target, upper, bases);
                self.binary(Op::Add, target, upper, lower)
            }
            (true, false) => {
                // A number that an `f64` would round has its last 11 bits gathered into one, so that it is rounded once.
                let bits = source.unsigned();
                let last = self.with_constant(Op::And, bits, a, 0x7ff);
                let carried = self.with_constant(Op::Add, bits, last, 0x7ff);
                let sticky = self.binary(Op::Or, bits, a, carried);
                let sticky = self.with_constant(Op::And, bits, sticky, !0x7ff);
                let offset = if source.ty.is_signed() { 1 << 53 } else { 0 };
                let (raised, limit) = (
                    self.with_constant(Op::Add, bits, a, offset),
                    self.constant(bits, (1 << 53) + offset),
                );
                let exact = self.choose(Test(Compare::Lt, bits, raised, limit), source, a, sticky);
                let double = self.make_float(source, source.with(Type::F64), exact);
                self.convert(Type::F64, Type::F32, lanes, double)
            }
        }
    }

    /// `a * b + c`.
    pub fn fused(&mut self, kind: Kind, a: Reg, b: Reg, c: Reg) -> Reg {
        self.compute(
            kind,
            Instruction {
                ins: [a, b, c, Reg::NONE],
                ..Instruction::new(Op::Fused, kind, a, b)
            },
        )
    }

    /// A float as an integer: the nearest in range, or 0 for a NaN.
    fn saturate(&mut self, source: Kind, to: Type, mut a: Reg) -> Reg {
        let (lanes, zero) = (source.lanes(), self.float(source, 0.0));
        let (target, highest) = (Kind::of(to, lanes), ones(to) >> u32::from(to.is_signed()));
        if target.is_wide() && !source.is_wide() {
            let double = self.convert(Type::F32, Type::F64, lanes, a);
            return self.saturate(source.with(Type::F64), to, double);
        } else if to.size() >= 4 && self.target.has(Op::Saturate(source.ty), target) {
            return self.unary(Op::Saturate(source.ty), target, a);
        } else if to == Type::U64 && !self.target.has(Op::Convert(source.ty), target.signed()) {
            return self.shift_fraction(source, a);
        }
        let mut lowest = zero;
        if to.is_signed() {
            (a, lowest) = (
                self.choose(Test(Compare::Eq, source, a, a), source, a, zero),
                self.float(source, -(highest as f64) - 1.0),
            );
        }
        let (raised, top) = (
            self.extreme(Op::Max, source, a, lowest),
            self.float(source, highest as f64),
        );
        if to.size() < source.ty.size() {
            let clamped = self.extreme(Op::Min, source, raised, top);
            return self.truncate(
                source,
                if to.size() < 4 {
                    target.signed()
                } else {
                    target
                },
                clamped,
            );
        }
        // The highest integer has been rounded up, to the first float that is out of range.
        let (within, highest) = (
            self.truncate(source, target, raised),
            self.constant(target, highest),
        );
        self.choose(
            Test(Compare::Lt, source, raised, top),
            target,
            within,
            highest,
        )
    }

    /// Vectors of `f64` as `u64`. The count of the shift is too large, and leaves 0, for all that is not from 1 to 2⁶⁴.
    fn shift_fraction(&mut self, source: Kind, a: Reg) -> Reg {
        let (bits, top) = (source.unsigned(), self.float(source, TWO_TO_32 * TWO_TO_32));
        let (exponent, highest) = (
            self.with_constant(Op::Shr, bits, a, 52),
            self.constant(bits, 1023 + 63),
        );
        let (fraction, count) = (
            self.with_constant(Op::Shl, bits, a, 11),
            self.binary(Op::Sub, bits, highest, exponent),
        );
        let digits = self.with_constant(Op::Or, bits, fraction, sign_bit(bits));
        let (within, is_above) = (
            self.binary(Op::Shr, bits, digits, count),
            self.compare(Test(Compare::Le, source, top, a)),
        );
        self.binary(Op::Or, bits, within, is_above)
    }

    /// A float as it would be after a cast to an unsigned type and back.
    fn whole_part(&mut self, kind: Kind, through: Type, a: Reg) -> Reg {
        let [zero, top] = [0, ones(through)].map(|end| self.float(kind, end as f64));
        let raised = self.extreme(Op::Max, kind, a, zero);
        let clamped = self.extreme(Op::Min, kind, raised, top);
        self.unary(Op::Trunc, kind, clamped)
    }

    /// A float that is in range, as an integer.
    pub fn truncate(&mut self, source: Kind, target: Kind, a: Reg) -> Reg {
        let (lanes, convert) = (source.lanes(), Op::Convert(source.ty));
        if self.target.has(convert, target) {
            self.unary(convert, target, a)
        } else if source.is_wide() && !target.is_wide() {
            let wide = self.truncate(source, target.with(Type::I64), a);
            self.convert(Type::I64, target.ty, lanes, wide)
        } else if self.target.has(convert, target.signed()) {
            let (middle, top) = (
                self.float(source, sign_bit(target) as f64),
                self.constant(target, sign_bit(target)),
            );
            let lowered = self.binary(Op::Sub, source, a, middle);
            let [low, high] = [a, lowered].map(|x| self.unary(convert, target.signed(), x));
            let high = self.binary(Op::Xor, target, high, top);
            self.choose(Test(Compare::Lt, source, a, middle), target, low, high)
        } else {
            // Each half is a whole number that a sum leaves in the lower bits of a float.
            let [scale, weight, base] =
                [1.0 / TWO_TO_32, -TWO_TO_32, 1.5 * TWO_TO_52].map(|x| self.float(source, x));
            let whole = self.unary(Op::Trunc, source, a);
            let scaled = self.binary(Op::Mul, source, whole, scale);
            let upper = self.unary(Op::Floor, source, scaled);
            let lower = self.fused(source, upper, weight, whole);
            let [upper, lower] =
                [upper, lower].map(|half| self.binary(Op::Add, source, half, base));
            let (upper, lower) = (
                self.with_constant(Op::Shl, target, upper, 32),
                self.with_constant(Op::And, target, lower, u32::MAX.into()),
            );
            self.binary(Op::Or, target, upper, lower)
        }
    }
}

impl Emitter<'_> {
    /// The integer of 32 bits or fewer that a wider one is a cast of.
    pub(super) fn widened_from(&self, wide: Operand) -> Option<Operand> {
        match self.definitions.of(wide)? {
            Expression::Cast(_, a) if a.ty().is_integer() && a.ty().size() <= 4 => Some(a),
            _ => None,
        }
    }

    /// The cast of `a` that defines a value, if it gains from knowing how `a` has come about.
    pub(super) fn quick_cast(&mut self, value: Value, a: Operand) -> Option<Held> {
        let (from, to, kind) = (a.ty(), value.ty, self.kind(value.ty));
        let is_unsigned = from.is_integer() && !from.is_signed();
        let converts = self
            .writer
            .target
            .has(Op::Convert(Kind::scalar(from).ty), kind);
        let has_wide_cast = self
            .writer
            .target
            .has(Op::Convert(Type::F64), self.kind(Type::I64));
        if let (Type::F32, Type::U64) | (Type::F32 | Type::F64, Type::I64) = (from, to)
            && let (Held::Varying(floats), false) = (self.held(a), has_wide_cast)
        {
            return Some(Held::Varying(self.float_as_index([from, to], floats)));
        }
        match (self.definitions.of(a)?, self.held(a)) {
            (Expression::Load(..), held @ Held::Uniform(_)) if is_unsigned && to == Type::U64 => {
                Some(held)
            }
            (Expression::Cast(_, x), held)
                if is_unsigned && to.is_float() && x.ty() == to && !converts =>
            {
                Some(match held {
                    Held::Varying(_) => Held::Varying(
                        (self.vector(x)).map(|_, part| self.writer.whole_part(kind, from, part)),
                    ),
                    _ => {
                        let scalar = self.scalar(x);
                        Held::Uniform(self.writer.whole_part(Kind::scalar(to), from, scalar))
                    }
                })
            }
            (_, Held::Linear(first, step)) if to == Type::F32 && !converts => {
                self.writer
                    .bits(Kind::WORD, step)
                    .filter(|&step| step < 1 << 16)?;
                Some(Held::Varying(self.index_as_f32(a, first)))
            }
            _ => None,
        }
    }

    /// Converts a number that rises a little from lane to lane. It is usually small, and then 32 bits will do.
    fn index_as_f32(&mut self, index: Operand, first: Reg) -> Parts {
        let (held, small) = (self.held(index), self.writer.word(1 << 30));
        let (narrow, result) = (
            self.spread(self.kind(Type::I32), held),
            self.variables(self.kind(Type::F32)),
        );
        let (quick, done) = (self.cast(Type::I32, Type::F32, narrow), self.writer.label());
        self.set_all(result, quick);
        (self.writer).branch_on(Test(Compare::Lt, Kind::WORD, first, small), true, done);
        self.writer.open(Stretch::Cold);
        let wide = self.vector(index);
        let exact = self.cast(index.ty(), Type::F32, wide);
        self.set_all(result, exact);
        self.writer.mark(Op::Label(done));
        self.writer.close();
        self.get_all(result)
    }

    /// Converts floats to integers of 64 bits. They are usually small, and then 32 bits will do.
    fn float_as_index(&mut self, [from, to]: [Type; 2], floats: Parts) -> Parts {
        let (kind, done) = (self.kind(from), self.writer.label());
        let [zero, top] = [0.0, TWO_TO_31].map(|x| self.writer.float(kind, x));
        let mut natural = floats;
        if !to.is_signed() {
            natural = floats.map(|_, part| self.writer.extreme(Op::Max, kind, part, zero));
        }
        let are_small = natural.map(|_, part| {
            let size = self.writer.operation(Unary::Abs, from, kind.lanes(), part);
            self.writer.compare(Test(Compare::Lt, kind, size, top))
        });
        let narrow = self.truncate_all(from, Type::I32, natural);
        let (quick, result) = (
            self.cast(Type::I32, to, narrow),
            self.variables(self.kind(to)),
        );
        self.set_all(result, quick);
        let large = self.active_without(are_small);
        self.branch_if_any(large, false, done);
        self.writer.open(Stretch::Cold);
        let exact = self.cast(from, to, floats);
        self.set_all(result, exact);
        self.writer.mark(Op::Label(done));
        self.writer.close();
        self.get_all(result)
    }

    /// Converts all the lanes.
    pub(super) fn cast(&mut self, from: Type, to: Type, parts: Parts) -> Parts {
        self.cast_by([from, to], parts, |writer, lanes, piece| {
            writer.convert(from, to, lanes, piece)
        })
    }

    /// Rounds all the lanes towards zero. One that is out of range may become anything.
    pub(super) fn truncate_all(&mut self, from: Type, to: Type, parts: Parts) -> Parts {
        self.cast_by([from, to], parts, |writer, lanes, piece| {
            writer.truncate(Kind::of(from, lanes), Kind::of(to, lanes), piece)
        })
    }

    /// Converts all the lanes, by a way to convert so many.
    fn cast_by(
        &mut self,
        types: [Type; 2],
        parts: Parts,
        convert: impl Fn(&mut Writer, usize, Reg) -> Reg,
    ) -> Parts {
        let [source, target] = types.map(|ty| self.kind(ty));
        let lanes = source.lanes().min(target.lanes());
        let pieces = self.split(parts, source, lanes);
        let converted = pieces.map(|_, piece| convert(self.writer, lanes, piece));
        Parts {
            is_wide: target.is_wide(),
            ..self.merge(converted, target, lanes)
        }
    }
}
