//! Random functions of the item's indices and of loops' counters.

use isotach_compiler::ir::fold::{compute, ones};
use isotach_compiler::ir::prim::{Binary, Compare, Type, Unary};
use isotach_compiler::ir::{Expression, Operand};

use super::{Counter, Generator};

impl Generator {
    /// A counter, most often the one that changes fastest.
    pub(super) fn counter(&mut self) -> Option<Counter> {
        match self.rng.u32(..10) {
            0..3 if self.body.is_item => self.offsets.last().copied(),
            0..7 => self.body.scope.counters.last().copied(),
            _ => self.rng.choice(&self.body.scope.counters).copied(),
        }
    }

    /// An index that is below `length`, if that is at least the bound that comes with it.
    pub(super) fn index(&mut self, length: Operand) -> Counter {
        use Binary::{Add, And, Div, Max, Min, Mul, Rem, Shr, Sub};
        let size = |n: u64| Operand::size(n as usize);
        let (small, any_bound) = (self.rng.u64(1..4), self.rng.u64(1..70));
        let (Some(Counter { operand: i, bound }), kind @ 0..25) =
            (self.counter(), self.rng.u32(..29))
        else {
            return self.gathered(length);
        };
        let (operand, bound) = match kind {
            0..8 => (i, bound),
            8 | 9 => (self.binary(Add, i, size(small)), bound + small),
            10 | 11 => {
                let factor = self.given(Type::U64, small + 1);
                let (scaled, offset) = (self.binary(Mul, i, factor), self.rng.u64(..=small));
                let last = (bound - 1) * (small + 1) + offset;
                (self.binary(Add, scaled, size(offset)), last + 1)
            }
            12 => {
                let other = self.counter().expect("there is one");
                (self.binary(Add, i, other.operand), bound + other.bound - 1)
            }
            13 => {
                let last = self.binary(Sub, length, size(1));
                (self.binary(Sub, last, i), bound)
            }
            14 | 15 => {
                let step = match self.chance(50) {
                    true => size(small),
                    false => self.binary(Sub, length, size(1)),
                };
                let moved = self.binary(Add, i, step);
                (
                    self.binary(Rem, moved, length),
                    self.one_of(&[bound, any_bound]),
                )
            }
            16 => {
                let (moved, last) = (
                    self.binary(Add, i, size(small)),
                    self.binary(Sub, length, size(1)),
                );
                (
                    self.binary(Min, moved, last),
                    self.one_of(&[bound, any_bound]),
                )
            }
            17 => {
                let ty = self.one_of(&[Type::I32, Type::I64, Type::I16]);
                let narrow = self.cast(ty, i);
                let moved = self.binary(Sub, narrow, Operand::Constant(ty, small));
                let clamped = self.binary(Max, moved, Operand::Constant(ty, 0));
                (
                    self.cast(Type::U64, clamped),
                    bound.saturating_sub(small).max(1),
                )
            }
            18 => {
                let (is_first, before) = (
                    self.compare(Compare::Eq, i, size(0)),
                    self.binary(Sub, i, size(1)),
                );
                let last = self.binary(Sub, length, size(1));
                (self.select(is_first, last, before), bound)
            }
            19 => {
                let period = self.given(Type::U64, any_bound);
                match self.chance(50) {
                    true => (self.binary(Div, i, period), (bound - 1) / any_bound + 1),
                    false => (self.binary(Rem, i, period), any_bound.min(bound)),
                }
            }
            20 => match (self.rng.u64(1..7), self.chance(50)) {
                (bits, true) => (self.binary(Shr, i, size(bits)), ((bound - 1) >> bits) + 1),
                (bits, false) => (
                    self.binary(And, i, size((1 << bits) - 1)),
                    bound.min(1 << bits),
                ),
            },
            21 => {
                let ty = self.one_of(&[Type::U8, Type::U16, Type::U32, Type::I32]);
                let narrow = self.cast(ty, i);
                (self.cast(Type::U64, narrow), bound.min(ones(ty) + 1))
            }
            22 => {
                let (_, flag) = match self.body.is_item {
                    true => self.word(small % 2),
                    false => (0, i),
                };
                let (is_moved, factor) = (self.cast(Type::Bool, flag), self.rng.u64(..3));
                let scaled = self.binary(Mul, i, size(factor));
                let moved = self.binary(Add, scaled, size(small));
                let highest = (bound - 1) * factor.max(1) + small;
                (self.select(is_moved, moved, i), highest + 1)
            }
            23 => {
                let other = self.counter().expect("there is one");
                let highest = (bound - 1) * (other.bound - 1);
                (self.binary(Mul, i, other.operand), highest + 1)
            }
            _ => (self.given(Type::U64, small - 1), small),
        };
        Counter { operand, bound }
    }

    /// An affine index that wraps round, and so may be in range at both ends but not in between.
    pub(super) fn stray(&mut self, index: Operand) -> Operand {
        let power = 1u64 << self.one_of(&[0, 0, 19, 20, 21, 30, 31, 32, 58, 59, 60, 61, 62, 63]);
        let factor = self.one_of(&[power, power + 1, power.wrapping_neg()]);
        let (near, far) = (self.rng.i64(-20..20) as u64, self.rng.u64(..8));
        let offset = self.one_of(&[0, near, factor.wrapping_mul(far).wrapping_neg()]);
        let scaled = self.binary(Binary::Mul, index, Operand::size(factor as usize));
        let offset = self.given(Type::U64, offset);
        self.binary(Binary::Add, scaled, offset)
    }

    /// An index that comes from data.
    fn gathered(&mut self, length: Operand) -> Counter {
        let (ty, bound) = (self.integer_type(), self.rng.u64(1..70));
        let raw = match self.fuel > -20 {
            true => self.value(ty, 0),
            false => self.constant(ty),
        };
        let (operand, bound) = match self.rng.u32(..3) {
            0 => {
                let mask = bound.next_power_of_two() - 1;
                let masked = self.binary(Binary::And, raw, Operand::Constant(ty, mask));
                (self.cast(Type::U64, masked), mask + 1)
            }
            _ => {
                let wide = self.cast(Type::U64, raw);
                (self.binary(Binary::Rem, wide, length), bound)
            }
        };
        Counter { operand, bound }
    }

    /// An index below a length, which is at least `least`, and that is at least 1.
    pub(super) fn index_within(&mut self, length: Operand, least: u64) -> Operand {
        match self.index(length) {
            Counter { operand, bound } if bound <= least => operand,
            Counter { operand, .. } => self.binary(Binary::Rem, operand, length),
        }
    }

    /// A function of an index, if there is one.
    pub(super) fn of_index(&mut self, ty: Type) -> Option<Operand> {
        (!self.body.scope.counters.is_empty()).then(|| self.leaf_of_index(ty))
    }

    /// Tests, clamps, wraps, divides and casts an index. The constants are near what the operand is
    /// in some turn, so that each of those changes its way within the span.
    pub(super) fn leaf_of_index(&mut self, ty: Type) -> Operand {
        let (mut x, mut sample) = match self.body.is_item && self.chance(50) {
            true => {
                let last = self.indices.len() - 1;
                let axis = if self.chance(85) {
                    last
                } else {
                    self.rng.usize(..=last)
                };
                let offset = self.rng.u64(..self.span.extent(axis));
                (self.indices[axis], self.span.first[axis] + offset)
            }
            false => {
                let counter = self.counter().expect("there is one");
                (counter.operand, self.rng.u64(..counter.bound))
            }
        };
        for _ in 0..self.rng.u32(..5) {
            let own = x.ty();
            let (near, period) = (self.near(own, sample), self.rng.u64(..70));
            let other = match self.rng.u32(..8) {
                0..3 => near,
                3 | 4 => period,
                5 => (1 << self.rng.u32(1..9)) - self.rng.u64(..2),
                _ => self.constant(own).bits().unwrap_or(0),
            } & ones(own);
            let (op, kind) = (self.operator(own), self.rng.u32(..12));
            let is_reversed = self.chance(20);
            let step = |x, other, to| match kind {
                0..4 => Expression::Cast(to, x),
                4 => Expression::Unary(Unary::Neg, x),
                _ if is_reversed => Expression::Binary(op, other, x),
                _ => Expression::Binary(op, x, other),
            };
            let (to, given) = (self.integer_type(), self.given(own, other));
            let known = step(
                Operand::Constant(own, sample),
                Operand::Constant(own, other),
                to,
            );
            if kind == 5 {
                let (test, moved) = (
                    self.test_near(x, sample),
                    self.binary(Binary::Add, x, given),
                );
                let arms = self.one_of(&[[x, moved], [x, given], [given, x]]);
                x = self.select(test, arms[0], arms[1]);
            } else {
                sample = compute(&known, &Operand::bits).expect("its operands are constants");
                x = self.compute(step(x, given, to));
            }
        }
        match ty {
            Type::Bool => self.test_near(x, sample),
            _ => self.cast(ty, x),
        }
    }

    fn near(&mut self, ty: Type, sample: u64) -> u64 {
        sample.wrapping_add_signed(self.rng.i64(-2..=2)) & ones(ty)
    }

    fn test_near(&mut self, x: Operand, sample: u64) -> Operand {
        let (op, near) = (self.one_of(Compare::ALL), self.near(x.ty(), sample));
        let other = self.given(x.ty(), near);
        match self.chance(30) {
            true => self.compare(op, other, x),
            false => self.compare(op, x, other),
        }
    }
}
