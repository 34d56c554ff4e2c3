//! The IR's arithmetic on one register, in whatever instructions a target has.
//!
//! Each rule is written once, for scalars and vectors alike. Its meaning is that of [`crate::ir::prim`].

use crate::ir::fold::ones;
use crate::ir::prim::{Binary, Compare, Type, Unary};
use crate::native::code::{Instruction, Kind, Label, Op, Reg};
use crate::native::writer::Writer;

/// A comparison that has not been made yet.
#[derive(Clone, Copy)]
pub struct Test(pub Compare, pub Kind, pub Reg, pub Reg);

/// The comparison that gives the same with its operands swapped.
fn mirrored(test: Compare) -> Compare {
    match test {
        Compare::Lt => Compare::Gt,
        Compare::Le => Compare::Ge,
        Compare::Gt => Compare::Lt,
        Compare::Ge => Compare::Le,
        symmetric => symmetric,
    }
}

/// The highest bit of a lane.
pub fn sign_bit(kind: Kind) -> u64 {
    1 << (8 * kind.ty.size() - 1)
}

impl Writer<'_> {
    /// A constant of the IR, in so many lanes.
    pub fn number(&mut self, ty: Type, lanes: usize, bits: u64) -> Reg {
        let unused = if ty.is_signed() {
            64 - 8 * ty.size()
        } else {
            0
        };
        self.constant(
            Kind::of(ty, lanes),
            ((bits << unused) as i64 >> unused) as u64,
        )
    }

    /// A float constant.
    pub fn float(&mut self, kind: Kind, x: f64) -> Reg {
        self.constant(
            kind,
            if kind.is_wide() {
                x.to_bits()
            } else {
                (x as f32).to_bits().into()
            },
        )
    }

    /// The same bits as another kind of the same size.
    pub fn reinterpret(&mut self, to: Kind, a: Reg) -> Reg {
        match self.class(to) == self.code.registers[a.at()].class {
            true => a,
            false => self.unary(Op::Move, to, a),
        }
    }

    /// Wraps an integer to a type of fewer than 32 bits.
    pub fn wrap(&mut self, ty: Type, lanes: usize, a: Reg) -> Reg {
        let (kind, unused) = (
            Kind::of(ty, lanes),
            32u64.saturating_sub(8 * ty.size() as u64),
        );
        if unused == 0 {
            a
        } else if ty.is_signed() {
            let raised = self.with_constant(Op::Shl, kind, a, unused);
            self.with_constant(Op::Shr, kind, raised, unused)
        } else {
            self.with_constant(Op::And, kind, a, ones(ty))
        }
    }

    /// Such an integer with zeros above its own bits.
    pub fn lower_bits(&mut self, ty: Type, kind: Kind, a: Reg) -> Reg {
        self.with_constant(Op::And, kind, self.before_wrapping(ty, a), ones(ty))
    }

    /// A register with the same lower bits as an integer of fewer than 32, so that a chain of sums is wrapped once.
    fn before_wrapping(&self, ty: Type, a: Reg) -> Reg {
        let has = |it: &Instruction, op, bits: u64| {
            let b = if it.ins[1] == Reg::NONE {
                Some(it.immediate as u64)
            } else {
                self.bits(it.kind, it.ins[1])
            };
            it.op == op && !it.kind.is_wide() && b == Some(bits)
        };
        let (last, unused) = (self.definition(a), 32 - 8 * ty.size() as u64);
        let raised = last
            .filter(|it| has(it, Op::Shr, unused))
            .and_then(|it| self.definition(it.ins[0]));
        let wrapping = raised
            .filter(|it| has(it, Op::Shl, unused))
            .or(last.filter(|it| has(it, Op::And, ones(ty))));
        wrapping.map_or(a, |it| it.ins[0])
    }

    /// The opposite of a condition.
    pub fn not(&mut self, condition: Kind, a: Reg) -> Reg {
        self.with_constant(
            Op::Xor,
            condition,
            a,
            if condition.is_mask { u64::MAX } else { 1 },
        )
    }

    /// Both of two conditions.
    pub fn both(&mut self, condition: Kind, a: Reg, b: Reg) -> Reg {
        // A comparison can be made under a mask for nothing.
        match self.definition(b) {
            Some(mut test)
                if self.has_mask_registers()
                    && condition.is_mask
                    && matches!(test.op, Op::Compare(_))
                    && self.depth(b) >= self.depth(a)
                    && self.bits(condition, a).is_none() =>
            {
                let mask = match test.ins[2] {
                    Reg::NONE => a,
                    own => self.both(condition, a, own),
                };
                (test.out, test.ins[2], test.is_cold) = (Reg::NONE, mask, false);
                self.compute(condition, test)
            }
            _ => self.binary(Op::And, condition, a, b),
        }
    }

    /// Makes a comparison.
    pub fn compare(&mut self, Test(test, kind, a, b): Test) -> Reg {
        let condition = kind.condition();
        match (kind.is_vector(), test) {
            (true, Compare::Gt | Compare::Ge) => self.compare(Test(mirrored(test), kind, b, a)),
            (false, _) if self.bits(kind, a).is_some() && self.bits(kind, b).is_none() => {
                self.compare(Test(mirrored(test), kind, b, a))
            }
            _ if self.target.has(Op::Compare(test), kind) => {
                self.compute(condition, self.with_operands(Op::Compare(test), kind, a, b))
            }
            (false, _) => {
                let lanes = Kind { bytes: 16, ..kind };
                let mask = self.compare(Test(test, lanes, a, b));
                let bits = self.mask_bits(lanes.condition(), mask);
                self.with_constant(Op::And, condition, bits, 1)
            }
            (true, Compare::Lt) => {
                let [a, b] = [a, b].map(|x| self.flip_sign(kind, x));
                self.compare(Test(test, kind.signed(), a, b))
            }
            (true, _) => {
                let opposite = if test == Compare::Ne {
                    Compare::Eq
                } else {
                    Compare::Lt
                };
                let fails = self.compare(Test(opposite, kind, b, a));
                self.not(condition, fails)
            }
        }
    }

    fn flip_sign(&mut self, kind: Kind, a: Reg) -> Reg {
        match self.bits(kind, a) {
            Some(bits) => self.constant(kind, bits ^ sign_bit(kind)),
            None => self.with_constant(Op::Xor, kind, a, sign_bit(kind)),
        }
    }

    /// A bit for each lane of a mask.
    pub fn mask_bits(&mut self, mask: Kind, a: Reg) -> Reg {
        self.compute(
            Kind::TRUTH,
            Instruction::new(Op::MaskBits, mask, a, Reg::NONE),
        )
    }

    /// The comparison that a scalar condition is the result of.
    fn test_of(&mut self, condition: Reg) -> Test {
        match self.definition(condition) {
            Some(Instruction {
                op: Op::Compare(test),
                kind,
                ins: [a, b, ..],
                immediate,
                ..
            }) => Test(
                test,
                kind,
                a,
                if b == Reg::NONE {
                    self.constant(kind, immediate as u64)
                } else {
                    b
                },
            ),
            _ => Test(
                Compare::Ne,
                Kind::TRUTH,
                condition,
                self.constant(Kind::TRUTH, 0),
            ),
        }
    }

    /// `if condition { a } else { b }`, where a vector's condition is a mask of its own width.
    pub fn select(&mut self, kind: Kind, condition: Reg, a: Reg, b: Reg) -> Reg {
        let counts = |it: Instruction| {
            (it.op, it.kind, it.ins[0]) == (Op::Add, kind, b)
                && self.bits(kind, it.ins[1]) == Some(1)
        };
        if a == b {
            a
        } else if kind.is_vector()
            && kind.ty.is_integer()
            && !self.has_mask_registers()
            && self.definition(a).is_some_and(counts)
        {
            // A mask's lanes are -1 and 0.
            self.binary(Op::Sub, kind, b, condition)
        } else if kind.is_vector() {
            self.compute(
                kind,
                Instruction {
                    ins: [condition, a, b, Reg::NONE],
                    ..Instruction::new(Op::Select, kind, a, b)
                },
            )
        } else {
            let test = self.test_of(condition);
            self.choose(test, kind, a, b)
        }
    }

    /// The same, for a comparison. Of vectors, it has lanes of the same width.
    pub fn choose(&mut self, Test(test, compared, x, y): Test, kind: Kind, a: Reg, b: Reg) -> Reg {
        if kind.is_vector() {
            let mask = self.compare(Test(test, compared, x, y));
            self.select(kind, mask, a, b)
        } else if compared.ty.is_float() && compared == kind {
            // Floats are best not sent through the flags.
            let lanes = Kind { bytes: 16, ..kind };
            self.choose(Test(test, lanes, x, y), lanes, a, b)
        } else if self.target.has(Op::Compare(test), compared) {
            let mut choice = self.with_operands(Op::Choose(test, compared.ty), kind, x, y);
            (choice.ins[2], choice.ins[3]) = (a, b);
            self.compute(kind, choice)
        } else {
            let condition = self.compare(Test(test, compared, x, y));
            self.select(kind, condition, a, b)
        }
    }

    /// Goes to a label if a comparison of scalar integers comes out as given.
    pub fn branch_on(&mut self, Test(test, kind, a, b): Test, when: bool, to: Label) {
        self.push(self.with_operands(Op::Branch(test, when, to), kind, a, b));
    }

    /// Goes to a label if a scalar condition is as given.
    pub fn branch(&mut self, condition: Reg, when: bool, to: Label) {
        self.branch_within(condition, when, to, 3);
    }

    fn branch_within(&mut self, condition: Reg, when: bool, to: Label, depth: u32) {
        let is_truth = |writer: &Self, register| {
            writer
                .definition(register)
                .is_some_and(|it| matches!(it.op, Op::Compare(_)))
        };
        match (
            self.bits(Kind::TRUTH, condition),
            self.definition(condition),
        ) {
            (Some(bits), _) if (bits != 0) == when => self.mark(Op::Jump(to)),
            (Some(_), _) => {}
            (
                _,
                Some(Instruction {
                    op: Op::Xor,
                    ins: [a, Reg::NONE, ..],
                    immediate: 1,
                    ..
                }),
            ) if is_truth(self, a) => self.branch_within(a, !when, to, depth),
            (
                _,
                Some(Instruction {
                    op: op @ (Op::And | Op::Or),
                    ins: [a, b, ..],
                    ..
                }),
            ) if depth > 0
                && (op == Op::Or) == when
                && is_truth(self, b)
                && (is_truth(self, a) || self.is_logic(a)) =>
            {
                self.branch_within(a, when, to, depth - 1);
                self.branch_within(b, when, to, depth - 1);
            }
            _ => {
                let test = self.test_of(condition);
                self.branch_on(test, when, to);
            }
        }
    }

    /// Whether a scalar is the `&` of something with a comparison, and so is 0 or 1.
    fn is_logic(&self, register: Reg) -> bool {
        let last = self
            .definition(register)
            .filter(|it| it.op == Op::And)
            .and_then(|it| self.definition(it.ins[1]));
        last.is_some_and(|it| matches!(it.op, Op::Compare(_)))
    }

    /// `Op::Min` or `Op::Max`.
    pub fn extreme(&mut self, op: Op, kind: Kind, a: Reg, b: Reg) -> Reg {
        match self.target.has(op, kind) {
            true => self.binary(op, kind, a, b),
            false => self.choose(
                Test(
                    if op == Op::Min {
                        Compare::Lt
                    } else {
                        Compare::Gt
                    },
                    kind,
                    a,
                    b,
                ),
                kind,
                a,
                b,
            ),
        }
    }

    /// The IR's `min` or `max` of floats, which skips a NaN and orders the zeros.
    fn float_extreme(&mut self, op: Op, kind: Kind, mut a: Reg, mut b: Reg) -> Reg {
        if self.bits(kind, a).is_some() {
            (a, b) = (b, a);
        }
        let (infinity, sign) = (self.float(kind, f64::INFINITY), sign_bit(kind));
        let native = if op == Op::Min {
            Op::MinNumber
        } else {
            Op::MaxNumber
        };
        if self.target.has(native, kind) {
            // The same instruction first makes any NaN quiet, as one that arithmetic gives already is.
            let [a, b] = [a, b].map(|x| match (self.bits(kind, x), self.definition(x)) {
                (Some(bits), _) if Some(bits & !sign) <= self.bits(kind, infinity) => x,
                (_, Some(by))
                    if by.kind == kind
                        && matches!(
                            by.op,
                            Op::Add
                                | Op::Sub
                                | Op::Mul
                                | Op::Div
                                | Op::Fused
                                | Op::MinNumber
                                | Op::MaxNumber
                        ) =>
                {
                    x
                }
                _ => self.binary(native, kind, x, x),
            });
            return self.binary(native, kind, a, b);
        }
        let losing_zero = if op == Op::Min { 0 } else { sign };
        if self.bits(kind, b).is_some_and(|bits| {
            Some(bits & !sign) <= self.bits(kind, infinity) && bits != losing_zero
        }) {
            return self.extreme(op, kind, a, b);
        }
        let b = self.choose(Test(Compare::Eq, kind, b, b), kind, b, a);
        let (plain, tied) = (
            self.extreme(op, kind, a, b),
            self.binary(if op == Op::Min { Op::Or } else { Op::And }, kind, a, b),
        );
        self.choose(Test(Compare::Eq, kind, a, b), kind, tied, plain)
    }

    /// The lower bits of a product of integers.
    pub fn multiply(&mut self, kind: Kind, mut a: Reg, mut b: Reg) -> Reg {
        if self.bits(kind, a).is_some() {
            (a, b) = (b, a);
        }
        match self.bits(kind, b) {
            Some(factor) if factor.count_ones() < 2 => self.binary(Op::Mul, kind, a, b),
            Some(factor) if factor.count_ones() == 2 && kind.is_vector() => {
                let [low, high] = [factor.trailing_zeros(), factor.ilog2()]
                    .map(|count| self.with_constant(Op::Shl, kind, a, count.into()));
                self.binary(Op::Add, kind, low, high)
            }
            _ if self.target.has(Op::Mul, kind) => self.binary(Op::Mul, kind, a, b),
            _ => {
                let kind = kind.unsigned();
                let [upper_a, upper_b] = [a, b].map(|x| self.upper_half(kind, x));
                let [low, left, right] = [(a, b), (upper_a, b), (a, upper_b)]
                    .map(|(x, y)| self.halves_product(kind, x, y));
                let middle = self.binary(Op::Add, kind, left, right);
                let middle = self.with_constant(Op::Shl, kind, middle, 32);
                self.binary(Op::Add, kind, low, middle)
            }
        }
    }

    /// The upper 32 bits of 64.
    pub fn upper_half(&mut self, kind: Kind, a: Reg) -> Reg {
        match self.bits(kind, a) {
            Some(bits) => self.constant(kind, bits >> 32),
            None => self.with_constant(Op::Shr, kind, a, 32),
        }
    }

    /// The product of the lower 32 bits of two vectors of `U64`.
    pub fn halves_product(&mut self, kind: Kind, a: Reg, b: Reg) -> Reg {
        match self.bits(kind, b) {
            Some(0) => b,
            _ => self.binary(Op::MulHalves, kind, a, b),
        }
    }

    /// `a >> count`, where the count is below the width.
    pub fn shift_right(&mut self, kind: Kind, a: Reg, count: Reg) -> Reg {
        if self.target.has(Op::Shr, kind) {
            return self.binary(Op::Shr, kind, a, count);
        }
        let zero = self.constant(kind, 0);
        let sign = self.compare(Test(Compare::Lt, kind, a, zero));
        let natural = self.binary(Op::Xor, kind, a, sign);
        let shifted = self.binary(Op::Shr, kind.unsigned(), natural, count);
        self.binary(Op::Xor, kind, shifted, sign)
    }

    /// An operation of the IR on two numbers, other than the division of vectors of integers.
    pub fn arithmetic(
        &mut self,
        op: Binary,
        ty: Type,
        lanes: usize,
        mut a: Reg,
        mut b: Reg,
    ) -> Reg {
        let kind = Kind::of(ty, lanes);
        if ty.size() < 4 && matches!(op, Binary::Add | Binary::Sub | Binary::Mul) {
            (a, b) = (self.before_wrapping(ty, a), self.before_wrapping(ty, b));
        }
        let unwrapped = match op {
            Binary::Add => self.binary(Op::Add, kind, a, b),
            Binary::Sub => self.binary(Op::Sub, kind, a, b),
            Binary::Mul if ty.is_float() => self.binary(Op::Mul, kind, a, b),
            Binary::Mul => self.multiply(kind, a, b),
            Binary::Div if ty.is_float() => self.binary(Op::Div, kind, a, b),
            Binary::Div | Binary::Rem => self.divide(op == Binary::Rem, kind, a, b),
            Binary::And => return self.binary(Op::And, kind, a, b),
            Binary::Or => return self.binary(Op::Or, kind, a, b),
            Binary::Xor => return self.binary(Op::Xor, kind, a, b),
            Binary::Min | Binary::Max => {
                let op = if op == Binary::Min { Op::Min } else { Op::Max };
                return if ty.is_float() {
                    self.float_extreme(op, kind, a, b)
                } else {
                    self.extreme(op, kind, a, b)
                };
            }
            Binary::Shl | Binary::Shr => {
                let mask = 8 * ty.size() as u64 - 1;
                let count = match self.bits(kind, b) {
                    Some(count) => self.constant(kind, count & mask),
                    None if lanes == 1 && ty.size() >= 4 => b,
                    None => self.with_constant(Op::And, kind, b, mask),
                };
                if op == Binary::Shr {
                    return self.shift_right(kind, a, count);
                }
                self.binary(Op::Shl, kind, a, count)
            }
        };
        self.wrap(ty, lanes, unwrapped)
    }

    /// `-a` of integers.
    pub fn negate(&mut self, kind: Kind, a: Reg) -> Reg {
        let zero = self.constant(kind, 0);
        self.binary(Op::Sub, kind, zero, a)
    }

    /// An operation of the IR on one number.
    pub fn operation(&mut self, op: Unary, ty: Type, lanes: usize, a: Reg) -> Reg {
        let (kind, width) = (Kind::of(ty, lanes), 8 * ty.size() as u64);
        let (unsigned, held) = (kind.unsigned(), 8 * kind.ty.size() as u64);
        match op {
            Unary::Neg if ty.is_float() => self.with_constant(Op::Xor, kind, a, sign_bit(kind)),
            Unary::Abs if ty.is_float() => self.with_constant(Op::And, kind, a, !sign_bit(kind)),
            Unary::Neg | Unary::Abs => {
                let negated = self.negate(kind, a);
                let negated = self.wrap(ty, lanes, negated);
                if op == Unary::Neg {
                    negated
                } else {
                    self.extreme(Op::Max, kind, a, negated)
                }
            }
            Unary::Not => {
                let all = self.number(ty, lanes, ones(ty));
                self.binary(Op::Xor, kind, a, all)
            }
            Unary::Sqrt => self.unary(Op::Sqrt, kind, a),
            Unary::Floor => self.unary(Op::Floor, kind, a),
            Unary::Ceil => self.unary(Op::Ceil, kind, a),
            Unary::Trunc => self.unary(Op::Trunc, kind, a),
            Unary::RoundEven => self.unary(Op::RoundEven, kind, a),
            Unary::CountOnes => {
                let own = self.with_constant(Op::And, unsigned, a, ones(ty));
                self.count_ones(unsigned, own)
            }
            Unary::LeadingZeros => {
                let own = self.with_constant(Op::And, unsigned, a, ones(ty));
                let zeros = self.leading_zeros(unsigned, own);
                self.with_constant(Op::Sub, unsigned, zeros, held - width)
            }
            Unary::TrailingZeros => {
                let capped = self.with_constant(Op::Or, unsigned, a, !ones(ty));
                if self.target.has(Op::TrailingZeros, unsigned) {
                    return self.unary(Op::TrailingZeros, unsigned, capped);
                }
                let before = self.with_constant(Op::Sub, unsigned, capped, 1);
                let below = self.binary(Op::AndNot, unsigned, before, capped);
                self.count_ones(unsigned, below)
            }
        }
    }

    fn leading_zeros(&mut self, kind: Kind, mut a: Reg) -> Reg {
        if self.target.has(Op::LeadingZeros, kind) {
            return self.unary(Op::LeadingZeros, kind, a);
        }
        for count in [1, 2, 4, 8, 16, 32]
            .into_iter()
            .take(5 + usize::from(kind.is_wide()))
        {
            let lower = self.with_constant(Op::Shr, kind, a, count);
            a = self.binary(Op::Or, kind, a, lower);
        }
        let zeros = self.with_constant(Op::Xor, kind, a, u64::MAX);
        self.count_ones(kind, zeros)
    }

    /// Adds up neighbouring fields of the bits, each twice as wide as the last.
    fn count_ones(&mut self, kind: Kind, mut a: Reg) -> Reg {
        if self.target.has(Op::CountOnes, kind) {
            return self.unary(Op::CountOnes, kind, a);
        }
        for count in [1, 2, 4] {
            let fields = u64::MAX / ((1 << count) + 1);
            let upper = self.with_constant(Op::Shr, kind, a, count);
            let [lower, upper] = [a, upper].map(|x| self.with_constant(Op::And, kind, x, fields));
            a = self.binary(Op::Add, kind, lower, upper);
        }
        for count in [8, 16, 32]
            .into_iter()
            .take(2 + usize::from(kind.is_wide()))
        {
            let upper = self.with_constant(Op::Shr, kind, a, count);
            a = self.binary(Op::Add, kind, a, upper);
        }
        self.with_constant(Op::And, kind, a, 0x7f)
    }
}
