//! Runs a kernel's index arithmetic on sums, down every path that some item of a box may take.

use super::sums::{Bounds, LARGEST_FACTOR, Sum, Symbols};
use super::{Footprint, Side};
use crate::analysis::affine::Definitions;
use crate::ir::fold::{compute, look_up, ones};
use crate::ir::prim::{Binary, Compare, Type, Unary};
use crate::ir::visit::walk;
use crate::ir::{Expression, Operand, Origin, Place, Program, Statement, Value};

/// Stands for no bound at all, since it is beyond any difference of two sums.
const FAR: i128 = 1 << 72;
/// With elements up to this size, no arithmetic on a footprint overflows.
const LARGEST_ELEMENT: i128 = 1 << 12;
/// The most entries of a table that are searched for its extremes.
const LONGEST_TABLE: u64 = 256;

/// What each local of length 1 holds, if that is known.
type Locals = Vec<Option<Sum>>;

struct Evaluator<'a> {
    program: &'a Program,
    inputs: &'a [Option<u64>],
    /// The first symbols are the sides of the box.
    sides: usize,
    symbols: Symbols,
    definitions: Definitions,
    /// A float has none.
    values: Vec<Option<Sum>>,
    locals: Locals,
    /// The breaks that have been passed and whose blocks have not ended.
    breaks: Vec<(usize, Locals)>,
    found: Vec<([usize; 2], Footprint)>,
}

/// See [`super::Reach::footprints`].
pub fn run(
    program: &Program,
    first: &[usize],
    sides: &[Side],
    inputs: &[Option<u64>],
) -> Vec<([usize; 2], Footprint)> {
    let mut evaluator = Evaluator {
        program,
        inputs,
        sides: sides.len(),
        symbols: Symbols::default(),
        definitions: Definitions::new(),
        values: Vec::new(),
        locals: vec![None; program.item.locals.len()],
        breaks: Vec::new(),
        found: Vec::new(),
    };
    let mut indices = Vec::from_iter(first.iter().map(|&first| Sum::of(first as i128)));
    for side in sides {
        let (k, index) = (
            evaluator.symbols.symbol(side.bounds),
            &mut indices[side.index],
        );
        *index = std::mem::take(index).plus(&k, side.step as i128);
    }
    for (&parameter, index) in program.item.region.parameters.iter().zip(indices) {
        evaluator.define(parameter, Some(index));
    }
    evaluator.block(&program.item.region.body);
    evaluator.found
}

fn hull([a, b]: Bounds, [c, d]: Bounds) -> Bounds {
    [a.min(c), b.max(d)]
}

impl Evaluator<'_> {
    fn define(&mut self, value: Value, sum: Option<Sum>) {
        if self.values.len() <= value.id {
            self.values.resize(2 * value.id + 16, None);
        }
        self.values[value.id] = (!value.ty.is_float()).then(|| match sum {
            Some(sum) => self.symbols.tidy(sum, value.ty),
            None => self.symbols.unknown(value.ty),
        });
    }

    fn get(&self, operand: Operand) -> Option<Sum> {
        match operand {
            _ if operand.ty().is_float() => None,
            // A sum only has to be right modulo the size, and is best kept small.
            Operand::Constant(Type::U64, bits) => Some(Sum::of_bits(Type::I64, bits)),
            Operand::Constant(ty, bits) => Some(Sum::of_bits(ty, bits)),
            Operand::Value(value) => self.values[value.id].clone(),
        }
    }

    fn exact(&self, operand: Operand) -> Option<Sum> {
        self.symbols.exact(&self.get(operand)?, operand.ty())
    }

    /// An integer's own value, even if all that is known of it is its type.
    fn number(&mut self, operand: Operand) -> Sum {
        (self.exact(operand)).unwrap_or_else(|| self.symbols.unknown(operand.ty()))
    }

    fn bits(&self, operand: Operand) -> Option<u64> {
        let [low, high] = self.symbols.bounds(&self.get(operand)?);
        (low == high).then_some(low as u64 & ones(operand.ty()))
    }

    /// Runs a block, and says whether its end can be reached.
    fn block(&mut self, block: &[Statement]) -> bool {
        block.iter().all(|statement| self.statement(statement))
    }

    /// Runs a block where a condition is as given, and gives the locals at its end if that is reached.
    fn arm(&mut self, block: &[Statement], (condition, holds): (Operand, bool)) -> Option<Locals> {
        let (mark, before) = (self.symbols.mark(), self.locals.clone());
        let ends = self.assume(condition, holds) && self.block(block);
        self.symbols.restore(mark);
        Some(std::mem::replace(&mut self.locals, before)).filter(|_| ends)
    }

    /// Goes on from where some paths meet, and says whether there are any.
    fn meet(&mut self, mut paths: impl Iterator<Item = Locals>) -> bool {
        let Some(first) = paths.next() else {
            return false;
        };
        self.locals = first;
        for path in paths {
            for (own, other) in self.locals.iter_mut().zip(path) {
                if *own != other {
                    let both = own.as_ref().zip(other);
                    *own = both.map(|(a, b)| self.symbols.between(a, &b, hull));
                }
            }
        }
        true
    }

    /// Runs one turn of a loop that stands for all, since it knows nothing of what the loop sets.
    fn turn(&mut self, body: &[Statement]) {
        walk(body, &mut |statement| {
            if let Statement::Set(slot, _) = statement {
                self.locals[slot.local] = None;
            }
        });
        self.arm(body, (Operand::truth(true), true));
    }

    fn statement(&mut self, statement: &Statement) -> bool {
        match statement {
            Statement::Let(value, expression) => {
                self.definitions.note(*value, expression);
                let sum = self.expression(value.ty, expression);
                self.define(*value, sum);
            }
            Statement::Set(slot, value) => {
                let is_whole = self.program.item.locals[slot.local].length == 1;
                self.locals[slot.local] = self.get(*value).filter(|_| is_whole);
            }
            Statement::Store(place, number) => self.note(place, number.bits().unwrap_or(0)),
            Statement::If {
                condition,
                then,
                otherwise,
            } => {
                let ends = [(then, true), (otherwise, false)]
                    .map(|(arm, holds)| self.arm(arm, (*condition, holds)));
                return self.meet(ends.into_iter().flatten());
            }
            Statement::Block { label, body } => {
                let end = self.arm(body, (Operand::truth(true), true));
                let breaks = self.breaks.extract_if(.., |(to, _)| to == label);
                let paths = Vec::from_iter(breaks.map(|(_, locals)| locals).chain(end));
                return self.meet(paths.into_iter());
            }
            Statement::Loop { label, body } => {
                self.turn(body);
                self.breaks.retain(|(to, _)| to != label);
            }
            Statement::For {
                counter,
                from,
                to,
                body,
                ..
            } => {
                let (first, last) = (self.number(*from), self.number(*to).offset(-1));
                let turns = |[low, _]: Bounds, [_, high]: Bounds| [low, high.max(low)];
                let sum = self.symbols.between(&first, &last, turns);
                self.define(*counter, Some(sum));
                self.turn(body);
            }
            Statement::Break(label) => {
                self.breaks.push((*label, self.locals.clone()));
                return false;
            }
            Statement::Check { holds, .. } => return self.assume(*holds, true),
            other => (other.defined().iter()).for_each(|&value| self.define(value, None)),
        }
        true
    }

    fn note(&mut self, place: &Place, number: u64) {
        let (element, size) = (
            self.get(place.element).unwrap_or_default(),
            place.size as i128,
        );
        let mut terms = Vec::from_iter(self.symbols.bounds[..self.sides].iter().map(|&k| (0, k)));
        let mut constant = element.constant * size + place.leaf as i128;
        // No buffer is this long, so the index may have wrapped round.
        let bounds = self.symbols.bounds(&element);
        if size > LARGEST_ELEMENT || bounds.iter().any(|end| end.abs() >= 1 << 62) {
            terms.push((1, [0, 1 << 62]));
            constant = 0;
        } else {
            for (symbol, factor) in element.terms {
                match symbol < self.sides {
                    true => terms[symbol].0 = factor * size,
                    false => terms.push((factor * size, self.symbols.bounds[symbol])),
                }
            }
        }
        let footprint = Footprint {
            constant,
            terms,
            size: number as usize % 16,
        };
        let names = [number as u32 as usize >> 4, (number >> 32) as usize];
        self.found.push((names, footprint));
    }

    /// Takes it that a condition is as given, and says whether it can be.
    fn assume(&mut self, condition: Operand, holds: bool) -> bool {
        if let Some(bits) = self.bits(condition) {
            return (bits != 0) == holds;
        }
        let is_possible = match (self.definitions.of(condition), holds) {
            (Some(Expression::Unary(_, a)), _) => self.assume(a, !holds),
            (Some(Expression::Binary(Binary::And, a, b)), true)
            | (Some(Expression::Binary(Binary::Or, a, b)), false) => {
                self.assume(a, holds) && self.assume(b, holds)
            }
            (Some(Expression::Compare(op, a, b)), _) => {
                self.assume_order(op, a, b, holds).unwrap_or(true)
            }
            _ => true,
        };
        // It is then settled, so no condition is taken apart twice.
        is_possible
            && (self.exact(condition)).is_none_or(|it| self.symbols.assume(&it, [holds.into(); 2]))
    }

    fn assume_order(&mut self, op: Compare, a: Operand, b: Operand, holds: bool) -> Option<bool> {
        let right = self.exact(b)?;
        let Some(left) = self.exact(a) else {
            // An index that may have gone below zero has not, if it is below a length.
            let (index, [_, length]) = (self.get(a)?, self.symbols.bounds(&right));
            let [low, high] = self.symbols.bounds(&index);
            let is_check = op == Compare::Lt && holds && a.ty() == Type::U64;
            let wraps_once = low >= length - (1 << 64) && high < 1 << 64;
            return (is_check && wraps_once).then(|| self.symbols.assume(&index, [0, length - 1]));
        };
        let difference = left.plus(&right, -1);
        let [low, high] = self.symbols.bounds(&difference);
        let bounds = match (op, holds) {
            (Compare::Lt, true) | (Compare::Ge, false) => [-FAR, -1],
            (Compare::Le, true) | (Compare::Gt, false) => [-FAR, 0],
            (Compare::Gt, true) | (Compare::Le, false) => [1, FAR],
            (Compare::Ge, true) | (Compare::Lt, false) => [0, FAR],
            (Compare::Eq, true) | (Compare::Ne, false) => [0, 0],
            _ => [low + i128::from(low == 0), high - i128::from(high == 0)],
        };
        Some(self.symbols.assume(&difference, bounds))
    }

    /// An expression's value, unless nothing is known of it.
    fn expression(&mut self, ty: Type, expression: &Expression) -> Option<Sum> {
        if ty.is_float() {
            return None;
        } else if let Some(bits) = compute(expression, &|operand| self.bits(operand)) {
            // A side that is down to one item must still show its factor.
            if !matches!(expression, Expression::Select(..) | Expression::Cast(..))
                && !matches!(expression, Expression::Binary(op, ..) if is_linear(*op))
            {
                return Some(Sum::of_bits(ty, bits));
            }
        }
        match *expression {
            Expression::Word(input) => Some(Sum::of_bits(ty, self.inputs[input]?)),
            Expression::Get(slot) => self.locals[slot.local].clone(),
            Expression::Load(_, place) => self.entry(ty, &place),
            Expression::Select(condition, a, b) => match self.bits(condition) {
                Some(holds) => self.get(if holds != 0 { a } else { b }),
                None => Some(self.symbols.between(&self.get(a)?, &self.get(b)?, hull)),
            },
            Expression::Cast(_, a) if ty.size() > a.ty().size() && a.ty().is_integer() => {
                Some(self.number(a))
            }
            Expression::Cast(_, a) | Expression::Reinterpret(_, a) => self.get(a),
            Expression::Compare(op, a, b) => self.compare(op, a, b),
            Expression::Unary(Unary::Not, a) if ty != Type::Bool => {
                Some(Sum::of(-1).plus(&self.get(a)?, -1))
            }
            Expression::Unary(Unary::Neg, a) => Some(Sum::of(0).plus(&self.get(a)?, -1)),
            Expression::Unary(Unary::Abs, a) => {
                let a = self.exact(a)?;
                Some(match self.symbols.bounds(&a) {
                    [(0..), _] => a,
                    [_, ..=0] => Sum::of(0).plus(&a, -1),
                    [low, high] => self.symbols.within([0, high.max(-low)]),
                })
            }
            Expression::Binary(op @ (Binary::And | Binary::Or), a, b) if ty == Type::Bool => {
                let settling = Some(u64::from(op == Binary::Or));
                let is_settled = self.bits(a) == settling || self.bits(b) == settling;
                is_settled.then(|| Sum::of((op == Binary::Or).into()))
            }
            Expression::Binary(op, a, b) if ty != Type::Bool => self.binary(op, a, b),
            _ => None,
        }
    }

    /// What may be loaded from a table.
    fn entry(&mut self, ty: Type, place: &Place) -> Option<Sum> {
        let Origin::Table(table) = &self.program.memories[place.memory].origin else {
            return None;
        };
        let [first, last] = self.bits(place.element).map_or([0, u64::MAX], |at| [at; 2]);
        let mut bounds = None;
        for element in first..=last {
            let Some(bits) = look_up(table, ty, place, element) else {
                break;
            };
            let entry = [Sum::of_bits(ty, bits).constant; 2];
            bounds = Some(hull(bounds.unwrap_or(entry), entry));
            if element - first > LONGEST_TABLE {
                return None;
            }
        }
        Some(self.symbols.within(bounds?))
    }

    fn compare(&self, op: Compare, a: Operand, b: Operand) -> Option<Sum> {
        let [low, high] = (self.symbols).bounds(&self.exact(a)?.plus(&self.exact(b)?, -1));
        let holds = |sign: i128| match op {
            Compare::Lt => sign < 0,
            Compare::Le => sign <= 0,
            Compare::Gt => sign > 0,
            Compare::Ge => sign >= 0,
            Compare::Eq => sign == 0,
            Compare::Ne => sign != 0,
        };
        let is_settled = (low.signum()..=high.signum()).all(|sign| holds(sign) == holds(low));
        is_settled.then(|| Sum::of(holds(low).into()))
    }

    fn binary(&mut self, op: Binary, a: Operand, b: Operand) -> Option<Sum> {
        let (ty, left, right) = (a.ty(), self.get(a)?, self.get(b)?);
        let shift = (self.bits(b)).map(|count| 1i128 << (count % (8 * ty.size() as u64)));
        let scale = |sum: &Sum, factor: i128| {
            (factor.abs() <= LARGEST_FACTOR).then(|| self.symbols.times(sum, factor))
        };
        match op {
            Binary::Add => Some(left.plus(&right, 1)),
            Binary::Sub => Some(left.plus(&right, -1)),
            Binary::Shl => scale(&left, shift?),
            Binary::Mul => match (left.as_constant(), right.as_constant()) {
                (_, Some(factor)) => scale(&left, factor),
                (Some(factor), _) => scale(&right, factor),
                _ => {
                    let ([a, b], [c, d]) =
                        (self.symbols.bounds(&left), self.symbols.bounds(&right));
                    let is_small = [a, b, c, d].iter().all(|end| end.abs() <= 1 << 32);
                    let corners = is_small.then(|| [a * c, a * d, b * c, b * d].map(|x| [x; 2]))?;
                    Some(self.symbols.within(corners.into_iter().reduce(hull)?))
                }
            },
            Binary::Shr => {
                let dividend = self.number(a);
                let [quotient, _] = self.symbols.divide(dividend, shift?);
                Some(quotient)
            }
            Binary::And => {
                let (sum, mask) = match self.bits(a) {
                    Some(mask) => (right, i128::from(mask)),
                    None => (left, i128::from(self.bits(b)?)),
                };
                let [_, remainder] = match mask & (mask + 1) {
                    0 => self.symbols.divide(sum, mask + 1),
                    _ => return Some(self.symbols.within([0, mask])),
                };
                Some(remainder)
            }
            Binary::Div | Binary::Rem => {
                let divisor = self.exact(b)?.as_constant().filter(|&by| by > 0)?;
                let (dividend, which) = (self.number(a), usize::from(op == Binary::Rem));
                // Both round towards zero.
                let sign = match self.symbols.bounds(&dividend) {
                    [(0..), _] => 1,
                    [_, ..=0] => -1,
                    [low, high] if op == Binary::Div => {
                        return Some(self.symbols.within([low / divisor, high / divisor]));
                    }
                    _ => return Some(self.symbols.within([1 - divisor, divisor - 1])),
                };
                let parts = (self.symbols).divide(Sum::of(0).plus(&dividend, sign), divisor);
                Some(Sum::of(0).plus(&parts[which], sign))
            }
            Binary::Min | Binary::Max => {
                let (a, b, is_min) = (self.number(a), self.number(b), op == Binary::Min);
                Some(match self.symbols.bounds(&a.clone().plus(&b, -1)) {
                    [_, ..=0] if is_min => a,
                    [(0..), _] if is_min => b,
                    [_, ..=0] => b,
                    [(0..), _] => a,
                    _ if is_min => {
                        (self.symbols).between(&a, &b, |[a, b], [c, d]| [a.min(c), b.min(d)])
                    }
                    _ => (self.symbols).between(&a, &b, |[a, b], [c, d]| [a.max(c), b.max(d)]),
                })
            }
            Binary::Or | Binary::Xor => None,
        }
    }
}

fn is_linear(op: Binary) -> bool {
    matches!(op, Binary::Add | Binary::Sub | Binary::Mul)
}
