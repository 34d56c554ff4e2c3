//! Random expressions.

use isotach_compiler::ir::fault::Cause;
use isotach_compiler::ir::fold::{applies, ones};
use isotach_compiler::ir::prim::{Binary, Compare, Type, Unary};
use isotach_compiler::ir::{Expression, Operand};

use super::Generator;
use super::themes::Theme;
use crate::numbers::{tame, wild};

impl Generator {
    pub(super) fn constant(&mut self, ty: Type) -> Operand {
        if ty.is_float() && self.chance(10) {
            return Operand::Constant(ty, crate::numbers::float(ty, self.one_of(&[0.0, -0.0])));
        }
        let number = if self.chance(35) { tame } else { wild };
        Operand::Constant(ty, number(&mut self.rng, ty))
    }

    /// A number of a type, from at most `depth` levels of operations.
    pub(super) fn value(&mut self, ty: Type, depth: u32) -> Operand {
        let depth = if self.theme.is_terse() {
            depth / 2
        } else {
            depth
        };
        let value = match depth == 0 || self.fuel < -20 || self.chance(15) {
            true => self.leaf(ty),
            false if ty == Type::Bool => self.test(depth - 1),
            false => self.operation(ty, depth - 1),
        };
        if value.bits().is_none() {
            self.body.scope.values.push(value);
        }
        value
    }

    /// Two operands, of which either may be a constant.
    fn pair(&mut self, ty: Type, depth: u32) -> (Operand, Operand) {
        match self.rng.u32(..10) {
            0 => (self.constant(ty), self.value(ty, depth)),
            1..4 => (self.value(ty, depth), self.constant(ty)),
            _ => (self.value(ty, depth), self.value(ty, depth / 2)),
        }
    }

    /// A `Bool` that is no constant, unless the function has nothing else.
    pub(super) fn condition(&mut self) -> Operand {
        if let Some(coin) = self
            .chance(if self.theme.is_terse() { 90 } else { 20 })
            .then(|| self.coin())
            && let Some(coin @ Operand::Value(_)) = coin
        {
            return coin;
        }
        let mut tries = (0..4).map(|_| self.value(Type::Bool, 1));
        let found = tries.find(|condition| condition.bits().is_none());
        found.unwrap_or(Operand::truth(false))
    }

    /// A value that has been computed already.
    fn earlier(&mut self, test: impl Fn(Type) -> bool) -> Option<Operand> {
        let values = self.body.scope.values.iter().copied();
        let found: Vec<Operand> = values.filter(|value| test(value.ty())).collect();
        self.rng.choice(found)
    }

    fn leaf(&mut self, ty: Type) -> Operand {
        let found = match self.rng.u32(..20) {
            1.. if self.theme.is_terse() => self.terse_leaf(ty),
            ..14 if self.theme == Theme::Arithmetic => Some(self.plain_input(ty)),
            0..5 => self.earlier(|other| other == ty),
            5..11 => self.read_variable(ty),
            11 | 12 => self.of_index(ty),
            13 => Some(self.look_up(ty)),
            14 | 15 if self.body.is_item => Some(self.uniform(ty)),
            16 => self.read_scratch(),
            _ => None,
        };
        let found = match found {
            None if self.body.is_item && ty == Type::Bool && self.chance(80) => Some(self.test(0)),
            None if self.body.is_item => Some(self.input(ty)),
            None => (self.earlier(|other| other == ty)).or_else(|| self.earlier(|_| true)),
            found => found,
        };
        match found {
            Some(found) => self.cast(ty, found),
            None => self.constant(ty),
        }
    }

    fn test(&mut self, depth: u32) -> Operand {
        match self.rng.u32(..12) {
            0 => {
                let a = self.value(Type::Bool, depth.max(1));
                self.compute(Expression::Unary(Unary::Not, a))
            }
            1 | 2 => {
                let op = self.one_of(&[Binary::And, Binary::Or, Binary::Xor]);
                let (a, b) = (self.value(Type::Bool, depth), self.value(Type::Bool, depth));
                self.binary(op, a, b)
            }
            3 if self.chance(30) => {
                // That is how a `bool` comes back from memory.
                let stored = self.value(Type::Bool, depth);
                let byte = self.cast(Type::U8, stored);
                self.cast(Type::Bool, byte)
            }
            3 => self.choice(Type::Bool, depth),
            4 | 5 if !self.body.scope.counters.is_empty() => self.leaf_of_index(Type::Bool),
            _ => {
                let (op, ty) = (self.one_of(Compare::ALL), self.number_type());
                let (a, b) = self.pair(ty, depth);
                self.compare(op, a, b)
            }
        }
    }

    fn choice(&mut self, ty: Type, depth: u32) -> Operand {
        let (condition, (a, b)) = (self.value(Type::Bool, 1), self.pair(ty, depth));
        self.select(condition, a, b)
    }

    /// A random operation on two operands of a type.
    pub(super) fn operator(&mut self, ty: Type) -> Binary {
        use Binary::{Add, And, Div, Max, Min, Mul, Or, Rem, Sub, Xor};
        match ty {
            Type::Bool => self.one_of(&[And, Or, Xor]),
            _ if ty.is_float() && self.chance(4) => Rem,
            _ if ty.is_float() => self.one_of(&[Add, Add, Sub, Mul, Mul, Div, Min, Max]),
            _ => self.one_of(Binary::ALL),
        }
    }

    fn operation(&mut self, ty: Type, depth: u32) -> Operand {
        match self.rng.u32(..20) {
            0..3 => {
                let a = self.value(ty, depth);
                let ops = Unary::ALL.iter().filter(|&&op| applies(op, ty));
                let op = self.one_of(&ops.copied().collect::<Vec<_>>());
                self.compute(Expression::Unary(op, a))
            }
            3..6 => {
                let from = self.one_of(Type::ALL);
                let a = self.value(from, depth);
                self.cast(ty, a)
            }
            6 => {
                let alike = Type::ALL[1..]
                    .iter()
                    .filter(|from| from.size() == ty.size());
                let from = self.one_of(&alike.copied().collect::<Vec<_>>());
                let a = self.value(from, depth);
                self.reinterpret(ty, a)
            }
            7 | 8 => self.choice(ty, depth),
            9 | 10 if ty.is_float() => {
                let (a, (b, c)) = (self.value(ty, depth), self.pair(ty, depth / 2));
                let mut all = [a, b, c];
                self.rng.shuffle(&mut all);
                self.compute(Expression::Fused(all[0], all[1], all[2]))
            }
            _ => {
                let (op, (a, mut b)) = (self.operator(ty), self.pair(ty, depth));
                if matches!(op, Binary::Div | Binary::Rem) && ty.is_integer() && self.chance(25) {
                    if !self.fails || self.chance(50) {
                        b = self.binary(Binary::Or, b, Operand::Constant(ty, 1));
                    }
                    let holds = self.compare(Compare::Ne, b, Operand::Constant(ty, 0));
                    self.check(holds, Cause::DivisionByZero, [Operand::size(0); 2]);
                }
                self.binary(op, a, b)
            }
        }
    }

    /// The operand, or 0 in place of a NaN, whose bits are not specified.
    pub(super) fn without_nan(&mut self, a: Operand) -> Operand {
        let is_number = self.compare(Compare::Eq, a, a);
        self.select(is_number, a, Operand::Constant(a.ty(), 0))
    }

    fn reinterpret(&mut self, ty: Type, a: Operand) -> Operand {
        let a = self.without_nan(a);
        self.compute(Expression::Reinterpret(ty, a))
    }

    /// A `U64` that shows any change in an operand.
    pub(super) fn fingerprint(&mut self, a: Operand) -> Operand {
        let a = match a.ty() {
            Type::F32 => self.reinterpret(Type::U32, a),
            Type::F64 => self.reinterpret(Type::U64, a),
            _ => a,
        };
        self.cast(Type::U64, a)
    }

    /// Joins two operands in a way that loses little of either, and depends on their order.
    pub(super) fn mix(&mut self, a: Operand, b: Operand) -> Operand {
        let ty = a.ty();
        if ty == Type::Bool {
            return self.binary(Binary::Xor, a, b);
        }
        let factor = match ty.is_float() {
            true => crate::numbers::float(ty, 0.75),
            false => 0x1_0000_0065 & ones(ty),
        };
        let scaled = self.binary(Binary::Mul, a, Operand::Constant(ty, factor));
        self.binary(Binary::Sub, scaled, b)
    }

    /// Numbers of these types for a region to give. Its digest goes into the first, or into memory.
    pub(super) fn results(&mut self, types: &[Type], digest: Option<Operand>) -> Vec<Operand> {
        let mut results: Vec<Operand> = types.iter().map(|&ty| self.value(ty, 1)).collect();
        match (digest, results.first_mut()) {
            (Some(digest), Some(first)) => {
                let digest = self.cast(first.ty(), digest);
                *first = self.mix(*first, digest);
            }
            (Some(digest), None) => self.output(digest),
            _ => {}
        }
        results
    }
}
