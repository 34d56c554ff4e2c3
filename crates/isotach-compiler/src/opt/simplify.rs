//! Constant folding and common-expression elimination.
//!
//! It also forwards what was last written to a local or to memory, decides the conditions that
//! enclosing branches or a value's range settle, and drops the code that those leave unreached.

use crate::analysis::affine::Definitions;
use crate::ir::fold::{fold, look_up, ones};
use crate::ir::prim::{Binary, Compare, Type, Unary};
use crate::ir::visit::{any, walk};
use crate::ir::{
    Access, Block, Builder, Expression, Operand, Origin, Place, Region, Statement, Value,
};
use crate::table::{ByNumber, Table, hash};

/// The most places in writable memory whose contents are remembered, which keeps the time linear.
const REMEMBERED: usize = 64;

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region) {
    let mut pass = Pass {
        replaced: ByNumber::new(None),
        definitions: Definitions::new(),
        computed: Table::new(),
        calls: Table::new(),
        results: Vec::new(),
        truths: ByNumber::new(None),
        highest: ByNumber::new(u64::MAX),
        holds: vec![None; builder.locals().len()],
        contents: Vec::new(),
        is_open: Vec::new(),
        scope: 0,
    };
    pass.scoped(builder, &mut region.body, |_| {});
    region
        .results
        .iter_mut()
        .for_each(|result| pass.replace(result));
}

/// Something that is known while the scope with this number is open.
type Scoped<T> = (T, usize);

struct Pass {
    replaced: ByNumber<Option<Operand>>,
    definitions: Definitions,
    computed: Table<Expression, Scoped<Operand>>,
    /// By function and arguments, a place in `results`.
    calls: Table<(usize, Vec<Operand>), Scoped<usize>>,
    results: Vec<Vec<Value>>,
    truths: ByNumber<Option<Scoped<bool>>>,
    /// By value, a bound on its bits.
    highest: ByNumber<u64>,
    /// What each local of length 1 holds.
    holds: Vec<Option<Scoped<Operand>>>,
    /// What the latest places that were reached in writable memory hold.
    contents: Vec<(Place, Scoped<Operand>)>,
    is_open: Vec<bool>,
    scope: usize,
}

impl Pass {
    fn valid<T>(&self, known: Option<Scoped<T>>) -> Option<T> {
        match known {
            Some((known, scope)) if self.is_open[scope] => Some(known),
            _ => None,
        }
    }

    #[inline(always)]
    fn replace(&self, operand: &mut Operand) {
        if let Operand::Value(value) = *operand
            && let Some(other) = self.replaced.get(value.id)
        {
            *operand = other;
        }
        if let Operand::Value(Value { id, ty: Type::Bool }) = *operand
            && let Some(holds) = self.valid(self.truths.get(id))
        {
            *operand = Operand::truth(holds);
        }
    }

    fn assume(&mut self, condition: Operand, holds: bool, depth: u32) {
        let Operand::Value(value) = condition else {
            return;
        };
        if self.valid(self.truths.get(value.id)).is_none() {
            self.truths.set(value.id, Some((holds, self.scope)));
        }
        match (self.definitions.of(condition), holds) {
            _ if depth == 0 => {}
            (Some(Expression::Unary(Unary::Not, a)), _) => self.assume(a, !holds, depth - 1),
            (Some(Expression::Binary(Binary::And, a, b)), true)
            | (Some(Expression::Binary(Binary::Or, a, b)), false) => {
                self.assume(a, holds, depth - 1);
                self.assume(b, holds, depth - 1);
            }
            _ => {}
        }
    }

    /// What writable memory is known to hold at a place.
    fn content(&self, place: &Place, ty: Type) -> Option<Operand> {
        let mut known = self.contents.iter().rev();
        known.find_map(|(other, held)| {
            self.valid(Some(*held))
                .filter(|held| other == place && held.ty() == ty)
        })
    }

    fn remember(&mut self, place: Place, content: Operand) {
        if self.contents.len() == REMEMBERED {
            self.contents.drain(..REMEMBERED / 2);
        }
        self.contents.push((place, (content, self.scope)));
    }

    fn highest(&self, operand: Operand) -> u64 {
        match operand {
            Operand::Constant(_, bits) => bits,
            Operand::Value(value) => self.highest.get(value.id).min(ones(value.ty)),
        }
    }

    /// A bound on the bits of an integer expression.
    fn bound(&self, expression: &Expression) -> Option<u64> {
        let natural = |a: Operand| {
            let highest = self.highest(a);
            let is_natural = !a.ty().is_signed() || highest <= ones(a.ty()) >> 1;
            (a.ty().is_integer() && is_natural).then_some(highest)
        };
        match *expression {
            Expression::Binary(Binary::And, a, b) => Some(self.highest(a).min(self.highest(b))),
            Expression::Binary(op, a, b) => match (op, natural(a)?, natural(b)?) {
                (Binary::Add, a, b) => a.checked_add(b),
                (Binary::Mul, a, b) => a.checked_mul(b),
                (Binary::Min, a, b) => Some(a.min(b)),
                (Binary::Max, a, b) => Some(a.max(b)),
                (Binary::Rem, a, b) => Some(a.min(b.saturating_sub(1))),
                (Binary::Div, a, _) => Some(a / b.bits().unwrap_or(1).max(1)),
                (Binary::Shr, a, _) => {
                    Some(a >> (b.bits().unwrap_or(0) % (8 * b.ty().size() as u64)))
                }
                _ => None,
            },
            Expression::Cast(_, a) => natural(a),
            Expression::Select(_, a, b) => Some(self.highest(a).max(self.highest(b))),
            _ => None,
        }
    }

    /// A simpler or a more usual expression with the same value.
    fn canonical(&self, expression: Expression) -> Option<Expression> {
        let is_unsigned = |a: Operand| a.ty().is_integer() && !a.ty().is_signed();
        Some(match expression {
            Expression::Compare(Compare::Gt, a, b) => Expression::Compare(Compare::Lt, b, a),
            Expression::Compare(Compare::Ge, a, b) => Expression::Compare(Compare::Le, b, a),
            Expression::Compare(
                op @ (Compare::Lt | Compare::Le),
                a,
                Operand::Constant(_, limit),
            ) if is_unsigned(a)
                && (self.highest(a) < limit || op == Compare::Le && self.highest(a) == limit) =>
            {
                Expression::copy(Operand::truth(true))
            }
            Expression::Compare(Compare::Ne, a, Operand::Constant(ty, 0)) if ty.is_integer() => {
                match self.definitions.of(a)? {
                    Expression::Select(c, Operand::Constant(_, 1..), Operand::Constant(_, 0)) => {
                        Expression::copy(c)
                    }
                    _ => return None,
                }
            }
            Expression::Binary(op @ (Binary::Div | Binary::Rem), a, Operand::Constant(ty, by))
                if is_unsigned(a) && by.is_power_of_two() =>
            {
                match op {
                    Binary::Div => {
                        Expression::Binary(Binary::Shr, a, Operand::Constant(ty, by.ilog2().into()))
                    }
                    _ => Expression::Binary(Binary::And, a, Operand::Constant(ty, by - 1)),
                }
            }
            Expression::Binary(Binary::Add | Binary::Sub, a, Operand::Constant(ty, _))
                if ty.is_integer() =>
            {
                let ((_, outer), (base, inner)) =
                    (offset(expression)?, offset(self.definitions.of(a)?)?);
                let sum = inner.wrapping_add(outer) & ones(ty);
                match sum > ones(ty) >> 1 {
                    true => Expression::Binary(
                        Binary::Sub,
                        base,
                        Operand::Constant(ty, sum.wrapping_neg() & ones(ty)),
                    ),
                    false => Expression::Binary(Binary::Add, base, Operand::Constant(ty, sum)),
                }
            }
            Expression::Binary(Binary::Sub, a, b) if a.ty().is_integer() => {
                let split = |x| (self.definitions.of(x).and_then(offset)).unwrap_or((x, 0));
                let ((base, own), (other, others)) = (split(a), split(b));
                let distance = own.wrapping_sub(others) & ones(a.ty());
                (base == other).then_some(Expression::copy(Operand::Constant(a.ty(), distance)))?
            }
            Expression::Binary(Binary::Div, a, by @ Operand::Constant(ty, _)) if ty.is_float() => {
                Expression::Binary(Binary::Mul, a, exact_reciprocal(by)?)
            }
            Expression::Unary(Unary::Not, a) => match self.definitions.of(a)? {
                Expression::Unary(Unary::Not, inner) => Expression::copy(inner),
                _ => return None,
            },
            Expression::Select(c, end, Operand::Constant(Type::U64, 0))
                if self.counted_to(c, end).is_some() =>
            {
                Expression::copy(self.counted_to(c, end)?)
            }
            Expression::Select(c, a, b) if c.bits().is_none() => {
                match (
                    self.definitions.of(c),
                    self.definitions.of(a),
                    self.definitions.of(b),
                ) {
                    (Some(Expression::Unary(Unary::Not, c)), ..) => Expression::Select(c, b, a),
                    (_, Some(Expression::Select(inner, a, _)), _) if inner == c => {
                        Expression::Select(c, a, b)
                    }
                    (_, _, Some(Expression::Select(inner, _, b))) if inner == c => {
                        Expression::Select(c, a, b)
                    }
                    _ if b == c || b == Operand::truth(false) => {
                        Expression::Binary(Binary::And, c, a)
                    }
                    _ if a == c || a == Operand::truth(true) => {
                        Expression::Binary(Binary::Or, c, b)
                    }
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    /// The `n` of a loop over `0..=n - 1` that runs if `n > 0`, as that over a slice does, from
    /// the condition and the end that [`count_loops`](super::count_loops) has given it.
    fn counted_to(&self, runs: Operand, end: Operand) -> Option<Operand> {
        let Expression::Compare(Compare::Lt, Operand::Constant(Type::U64, 0), n) =
            self.definitions.of(runs)?
        else {
            return None;
        };
        let (clamped, added) = offset(self.definitions.of(end)?)?;
        let Expression::Binary(Binary::Min, last, most) = self.definitions.of(clamped)? else {
            return None;
        };
        let is_last = offset(self.definitions.of(last)?)? == (n, u64::MAX);
        (is_last && added == 1 && most.bits() == Some(u64::MAX - 1)).then_some(n)
    }

    /// What a value is already known as. Otherwise it is noted for those that follow.
    fn equivalent(
        &mut self,
        builder: &Builder,
        value: Value,
        expression: &mut Expression,
    ) -> Option<Operand> {
        loop {
            if let Some(operand) = fold(value.ty, expression) {
                return Some(operand);
            }
            match self.canonical(*expression) {
                Some(simpler) => *expression = simpler,
                None => break,
            }
        }
        match *expression {
            Expression::Get(slot) if builder.locals()[slot.local].length == 1 => {
                let known = self.valid(self.holds[slot.local]);
                self.holds[slot.local] =
                    known.map_or(Some((value.into(), self.scope)), |_| self.holds[slot.local]);
                return known;
            }
            Expression::Get(_) | Expression::Atomic(..) | Expression::Lane => return None,
            Expression::Shuffle(..) => return None,
            Expression::Load(ty, place) => {
                let memory = &builder.program.memories[place.memory];
                if let (Origin::Table(table), Some(element)) =
                    (&memory.origin, place.element.bits())
                {
                    return Some(Operand::Constant(
                        ty,
                        look_up(table, ty, &place, element).unwrap_or(0),
                    ));
                } else if memory.access == Access::Atomic {
                    return None;
                } else if memory.access == Access::Write {
                    let known = self.content(&place, ty);
                    if known.is_none() {
                        self.remember(place, value.into());
                    }
                    return known;
                }
            }
            _ => {}
        }
        let key = *expression;
        let hash = hash(&key);
        let known = self.valid(self.computed.get(hash, &key));
        if known.is_none() {
            self.computed.insert(hash, key, (value.into(), self.scope));
            self.definitions.note(value, expression);
            if value.ty.is_integer()
                && let Some(bound) = self
                    .bound(expression)
                    .filter(|&bound| bound <= ones(value.ty) >> 1)
            {
                self.highest.set(value.id, bound);
            }
        }
        known
    }

    /// Simplifies a block as a scope of its own, in which `learn` notes what is known from the start.
    fn scoped(&mut self, builder: &mut Builder, block: &mut Block, learn: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.scope, self.is_open.len());
        self.is_open.push(true);
        learn(self);
        builder.rewrite(block, &mut |builder, statement| {
            self.statement(builder, statement)
        });
        self.is_open[self.scope] = false;
        self.scope = outer;
    }

    /// Forgets whatever a loop may change, before its first turn is looked at.
    fn forget(&mut self, statement: &Statement) {
        walk(std::slice::from_ref(statement), &mut |inner| match inner {
            Statement::Set(slot, _) => self.holds[slot.local] = None,
            Statement::Store(Place { memory, .. }, _)
            | Statement::Accumulate { sheet: memory, .. } => {
                self.contents.retain(|(place, _)| place.memory != *memory)
            }
            Statement::Barrier(_) | Statement::StoreWide(..) => self.contents.clear(),
            _ => {}
        });
    }

    fn statement(&mut self, builder: &mut Builder, mut statement: Statement) {
        if let Some(Statement::Break(_)) = builder.block.last() {
            return;
        }
        statement.operands_mut(&mut |operand| self.replace(operand));
        if statement.is_loop() {
            self.forget(&statement);
        } else if let Some(slot) = statement.slot_mut()
            && let last = builder.locals()[slot.local].length - 1
            && let Some(index) = slot.index.bits().or((last == 0).then_some(0))
        {
            // An index past the end is behind a check that fails.
            (slot.first, slot.index) = (
                slot.first.saturating_add(index as usize).min(last),
                Operand::size(0),
            );
        }
        match &mut statement {
            Statement::Let(value, expression) => {
                if let Some(operand) = self.equivalent(builder, *value, expression) {
                    return self.replaced.set(value.id, Some(operand));
                }
            }
            Statement::Set(slot, value) => self.holds[slot.local] = Some((*value, self.scope)),
            Statement::Store(place, value)
                if builder.program.memories[place.memory].access == Access::Write =>
            {
                if self.content(place, value.ty()) == Some(*value) {
                    return;
                }
                self.contents
                    .retain(|(other, (held, _))| !place.may_overlap(value.ty(), other, held.ty()));
                self.remember(*place, *value);
            }
            Statement::Accumulate { sheet, .. } => {
                self.contents.retain(|(place, _)| place.memory != *sheet)
            }
            Statement::Barrier(_) | Statement::StoreWide(..) => self.contents.clear(),
            Statement::Check { holds, .. } | Statement::Guard(holds) => match holds.bits() {
                Some(1) => return,
                _ => self.assume(*holds, true, 2),
            },
            Statement::Call {
                function,
                arguments,
                results,
            } => {
                let key = (*function, arguments.clone());
                if let Some(earlier) = self.valid(self.calls.get(hash(&key), &key)) {
                    for (result, &earlier) in results.iter().zip(&self.results[earlier]) {
                        self.replaced.set(result.id, Some(earlier.into()));
                    }
                    return;
                }
                self.calls
                    .insert(hash(&key), key, (self.results.len(), self.scope));
                self.results.push(results.clone());
            }
            Statement::If {
                condition,
                then,
                otherwise,
            } => {
                if let Some(holds) = condition.bits() {
                    let taken = std::mem::take(if holds != 0 { then } else { otherwise });
                    return taken
                        .into_iter()
                        .for_each(|inner| self.statement(builder, inner));
                } else if let Some(Expression::Unary(Unary::Not, opposite)) =
                    self.definitions.of(*condition)
                {
                    *condition = opposite;
                    std::mem::swap(then, otherwise);
                }
                let condition = *condition;
                self.scoped(builder, then, |pass| pass.assume(condition, true, 2));
                self.scoped(builder, otherwise, |pass| pass.assume(condition, false, 2));
                for (arm, holds) in [(then, false), (otherwise, true)] {
                    if let Some(Statement::Break(_)) = arm.last() {
                        self.assume(condition, holds, 2);
                    }
                }
            }
            Statement::Block { label, body } => {
                self.scoped(builder, body, |_| {});
                let leave = Statement::Break(*label);
                body.pop_if(|last| *last == leave);
                if !any(body, &|inner| {
                    matches!(inner, Statement::Break(_)) && *inner == leave
                }) {
                    return builder.block.append(body);
                }
            }
            Statement::For {
                counter,
                from,
                to,
                body,
                ..
            } => {
                let counter = *counter;
                if fold(Type::Bool, &Expression::Compare(Compare::Lt, *from, *to))
                    == Some(Operand::truth(false))
                {
                    return;
                } else if counter.ty == Type::U64 {
                    self.highest
                        .set(counter.id, self.highest(*to).saturating_sub(1));
                }
                let below = Expression::Compare(Compare::Lt, counter.into(), *to);
                self.scoped(builder, body, |pass| {
                    pass.computed
                        .insert(hash(&below), below, (Operand::truth(true), pass.scope))
                });
            }
            Statement::TeamReduce { region, .. } => {
                self.scoped(builder, &mut region.body, |_| {});
                region
                    .results
                    .iter_mut()
                    .for_each(|result| self.replace(result));
            }
            _ => statement
                .blocks_mut()
                .for_each(|block| self.scoped(builder, block, |_| {})),
        }
        builder.push(statement);
    }
}

/// An integer expression as an operand and a constant that is added to it, if it is one.
fn offset(expression: Expression) -> Option<(Operand, u64)> {
    match expression {
        Expression::Binary(Binary::Add, a, b) => Some((a, b.bits()?)),
        Expression::Binary(Binary::Sub, a, b) => Some((a, b.bits()?.wrapping_neg())),
        _ => None,
    }
}

/// The reciprocal of a float, if both are normal powers of two.
fn exact_reciprocal(constant: Operand) -> Option<Operand> {
    let (ty, bits) = (constant.ty(), constant.bits()?);
    let (is_exact, reciprocal) = if ty == Type::F32 {
        let x = f32::from_bits(bits as u32);
        (
            bits << 41 == 0 && x.is_normal() && x.recip().is_normal(),
            x.recip().to_bits().into(),
        )
    } else {
        let x = f64::from_bits(bits);
        (
            bits << 12 == 0 && x.is_normal() && x.recip().is_normal(),
            x.recip().to_bits(),
        )
    };
    is_exact.then_some(Operand::Constant(ty, reciprocal))
}
