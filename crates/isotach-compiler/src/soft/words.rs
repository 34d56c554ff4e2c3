//! Writes integer code with Rust's operators.

use std::cell::RefCell;
use std::ops;

use crate::ir::prim::{Binary, Compare, Type, Unary};
use crate::ir::{Builder, Expression, Operand};

/// An integer or a `Bool` of the code that is being written. An operation on it adds a statement.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub builder: &'a RefCell<Builder>,
    pub operand: Operand,
}

/// A [`Word`], or a number that stands for a constant of the other operand's type.
pub trait Argument: Copy {
    fn of_type(self, ty: Type) -> Operand;
}

impl Argument for Word<'_> {
    fn of_type(self, _: Type) -> Operand {
        self.operand
    }
}

impl Argument for u64 {
    fn of_type(self, ty: Type) -> Operand {
        Operand::Constant(ty, self)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident,)*) => {$(
        impl<A: Argument> ops::$name<A> for Word<'_> {
            type Output = Self;

            fn $method(self, other: A) -> Self {
                self.compute(Expression::Binary(Binary::$op, self.operand, other.of_type(self.operand.ty())))
            }
        }
    )*};
}

operators! {
    Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, Rem rem Rem,
    BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl Shl, Shr shr Shr,
}

impl ops::Not for Word<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.compute(Expression::Unary(Unary::Not, self.operand))
    }
}

macro_rules! methods {
    ($kind:ident: $($name:ident $op:ident)*) => {$(
        pub fn $name(self, other: impl Argument) -> Self {
            self.compute(Expression::$kind($kind::$op, self.operand, other.of_type(self.operand.ty())))
        }
    )*};
}

impl Word<'_> {
    /// Another number of the same code.
    pub fn with(self, operand: Operand) -> Self {
        Self { operand, ..self }
    }

    /// A `U64` of the same code.
    pub fn constant(self, bits: u64) -> Self {
        self.with(Operand::Constant(Type::U64, bits))
    }

    /// Any other expression of the same code.
    pub fn compute(self, expression: Expression) -> Self {
        self.with(self.builder.borrow_mut().compute(expression))
    }

    methods!(Binary: min Min max Max);
    methods!(Compare: lt Lt le Le gt Gt ge Ge eq Eq ne Ne);

    pub fn leading_zeros(self) -> Self {
        self.compute(Expression::Unary(Unary::LeadingZeros, self.operand))
    }

    pub fn cast(self, ty: Type) -> Self {
        self.compute(Expression::Cast(ty, self.operand))
    }

    /// One of two `U64`s, by this `Bool`.
    pub fn pick(self, then: impl Argument, otherwise: impl Argument) -> Self {
        let [then, otherwise] = [then.of_type(Type::U64), otherwise.of_type(Type::U64)];
        self.compute(Expression::Select(self.operand, then, otherwise))
    }

    /// This `Bool` as 0 or 1.
    pub fn bit(self) -> Self {
        self.pick(1, 0)
    }

    /// Shifts right by any distance, and sets the lowest bit if a set bit is lost.
    pub fn shift_sticky(self, distance: Self) -> Self {
        let distance = distance.min(63);
        let kept = self >> distance;
        kept | (kept << distance).ne(self).bit()
    }

    /// Its negation in two's complement, if a `Bool` holds.
    pub fn negated_if(self, holds: Self) -> Self {
        holds.pick(self.constant(0) - self, self)
    }

    /// Replaces two numbers by `step` of them, for as long as the second is not zero.
    pub fn until_zero(self, count: Self, step: impl FnOnce(Self, Self) -> [Self; 2]) -> Self {
        let cell = self.builder;
        let locals = [self, count].map(|first| cell.borrow_mut().variable(first.operand));
        let get = |local| self.with(cell.borrow_mut().get(local));
        // The closures of the builder's own loop would hold it while the operators need it.
        let outer = std::mem::take(&mut cell.borrow_mut().block);
        let next = step(get(locals[0]), get(locals[1]));
        let mut builder = cell.borrow_mut();
        let mut body = std::mem::replace(&mut builder.block, outer);
        let goes_on = |builder: &mut Builder| {
            let left = builder.get(locals[1]);
            (builder.lt(Operand::size(0), left), ())
        };
        builder.repeat(goes_on, |builder, ()| {
            builder.block.append(&mut body);
            builder.set(locals[0], next[0].operand);
            builder.set(locals[1], next[1].operand);
        });
        drop(builder);
        get(locals[0])
    }
}
