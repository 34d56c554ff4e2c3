//! Indices as sums of multiples of values.
//!
//! Checks are moved out of loops with these sums, and addresses are built from them.

use crate::ir::prim::{Binary, Type, Unary};
use crate::ir::{Expression, Operand, Value};
use crate::table::ByNumber;

const MOST_TERMS: usize = 8;
/// How many definitions are looked through for one sum, which keeps the time linear.
const FUEL: u32 = 24;

/// `constant + Σ factor * value`, in 64-bit arithmetic that wraps.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Affine {
    /// Each value and its factor, which is not 0, in the order of the values' numbers.
    pub terms: Vec<(Value, u64)>,
    /// The rest.
    pub constant: u64,
}

impl Affine {
    fn add_term(&mut self, value: Value, factor: u64) {
        let mut at = 0;
        while at < self.terms.len() && self.terms[at].0.id < value.id {
            at += 1;
        }
        if at < self.terms.len() && self.terms[at].0.id == value.id {
            self.terms[at].1 = self.terms[at].1.wrapping_add(factor);
        } else {
            self.terms.insert(at, (value, factor));
        }
        if self.terms[at].1 == 0 {
            self.terms.remove(at);
        }
    }

    /// Takes out a value's term, and gives its factor.
    pub fn remove(&mut self, value: Value) -> u64 {
        let at = self.terms.iter().position(|term| term.0 == value);
        at.map_or(0, |at| self.terms.remove(at).1)
    }
}

/// How each value is computed.
pub struct Definitions(ByNumber<Option<Expression>>);

impl Definitions {
    /// Knows no value yet.
    pub fn new() -> Self {
        Self(ByNumber::new(None))
    }

    /// Notes a definition.
    #[inline(always)]
    pub fn note(&mut self, value: Value, expression: &Expression) {
        self.0.set(value.id, Some(*expression));
    }

    /// How an operand is computed, if that is known.
    #[inline(always)]
    pub fn of(&self, operand: Operand) -> Option<Expression> {
        match operand {
            Operand::Value(value) => self.0.get(value.id),
            Operand::Constant(..) => None,
        }
    }

    /// A 64-bit integer as a sum.
    pub fn affine(&self, operand: Operand) -> Affine {
        let mut sum = Affine::default();
        self.add_to(&mut sum, operand, 1);
        sum
    }

    /// Adds a multiple of a 64-bit integer to a sum.
    pub fn add_to(&self, sum: &mut Affine, operand: Operand, factor: u64) {
        self.expand(sum, operand, factor, &mut { FUEL });
    }

    fn expand(&self, sum: &mut Affine, operand: Operand, factor: u64, fuel: &mut u32) {
        let value = match operand {
            Operand::Value(value) => value,
            Operand::Constant(_, bits) => {
                sum.constant = sum.constant.wrapping_add(bits.wrapping_mul(factor));
                return;
            }
        };
        if *fuel == 0 || sum.terms.len() >= MOST_TERMS {
            return sum.add_term(value, factor);
        }
        *fuel -= 1;
        match self.0.get(value.id).and_then(|defined| linear(&defined)) {
            Some([(a, first), (b, second)]) => {
                self.expand(sum, a, factor.wrapping_mul(first), fuel);
                self.expand(sum, b, factor.wrapping_mul(second), fuel);
            }
            None => sum.add_term(value, factor),
        }
    }
}

/// An integer expression as the sum of two operands times their factors, if it is one. The sum
/// wraps at the expression's own width.
pub fn linear(expression: &Expression) -> Option<[(Operand, u64); 2]> {
    const NOTHING: (Operand, u64) = (Operand::Constant(Type::U64, 0), 0);
    let sum = match *expression {
        Expression::Binary(Binary::Add, a, b) => [(a, 1), (b, 1)],
        Expression::Binary(Binary::Sub, a, b) => [(a, 1), (b, u64::MAX)],
        Expression::Binary(Binary::Mul, a, Operand::Constant(_, factor))
        | Expression::Binary(Binary::Mul, Operand::Constant(_, factor), a) => {
            [(a, factor), NOTHING]
        }
        Expression::Binary(Binary::Shl, a, Operand::Constant(ty, count)) => {
            [(a, 1 << (count % (8 * ty.size() as u64))), NOTHING]
        }
        Expression::Select(Operand::Constant(_, 1), a, _) => [(a, 1), NOTHING],
        Expression::Unary(Unary::Neg, a) => [(a, u64::MAX), NOTHING],
        Expression::Cast(to, a) | Expression::Reinterpret(to, a)
            if to.is_integer() && to.size() == a.ty().size() =>
        {
            [(a, 1), NOTHING]
        }
        _ => return None,
    };
    sum[0].0.ty().is_integer().then_some(sum)
}
