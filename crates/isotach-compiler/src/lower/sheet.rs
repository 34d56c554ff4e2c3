//! Code that joins the slots of a sheet, in the fixed order of a reduction.

use crate::ir::prim::{Binary, Unary};
use crate::ir::{ACCUMULATORS, Builder, Expression, Operand, Reducer, Statement, Value};
use crate::opt::inline;

/// A memory that holds values of a reducer's type.
#[derive(Clone, Copy)]
pub struct Sheet<'a> {
    /// The memory's number.
    pub memory: usize,
    /// What its values are, and how they join.
    pub reducer: &'a Reducer,
}

impl Sheet<'_> {
    fn slots(self, builder: &Builder) -> usize {
        builder.program.memories[self.memory].element / self.reducer.size.max(1)
    }

    /// Loads a slot's leaves.
    pub fn read(self, builder: &mut Builder, slot: Operand) -> Vec<Operand> {
        let (slots, leaves) = (self.slots(builder), self.reducer.leaves.iter());
        leaves
            .map(|&leaf| builder.load(leaf, Reducer::place(leaf, self.memory, slots, slot)))
            .collect()
    }

    /// Stores them.
    pub fn write(self, builder: &mut Builder, slot: Operand, values: &[Operand]) {
        let slots = self.slots(builder);
        for (&leaf, &value) in self.reducer.leaves.iter().zip(values) {
            builder.store(Reducer::place(leaf, self.memory, slots, slot), value);
        }
    }

    /// Joins two values.
    pub fn join(self, builder: &mut Builder, left: &[Operand], right: &[Operand]) -> Vec<Operand> {
        inline::call(builder, self.reducer.join, &[left, right].concat())
    }

    /// For a sum, the value that changes no bit of what is added to it. The identity will not do: 0 + -0 is 0.
    pub fn neutral(self, builder: &Builder) -> Option<Vec<Operand>> {
        let join = &builder.program.functions[self.reducer.join].region;
        let (left, right) = join.parameters.split_at(join.results.len());
        let leaf = |((&a, &b), &result): ((&Value, &Value), &Operand)| {
            let sum = Expression::Binary(Binary::Add, a.into(), b.into());
            let gives_it = |it: &Statement| matches!(*it, Statement::Let(value, found) if found == sum && result == value.into());
            let sign = u64::from(a.ty.is_float()) << (8 * a.ty.size() - 1);
            (join.body.iter().any(gives_it)).then_some(Operand::Constant(a.ty, sign))
        };
        let leaves = left.iter().zip(right).zip(&join.results).map(leaf);
        (join.body.len() == left.len()).then(|| leaves.collect())?
    }

    /// Joins `count` slots of a sheet, from slot `from` on, on to those of this one from `into` on.
    pub fn absorb(
        self,
        builder: &mut Builder,
        into: Operand,
        (other, from): (Self, Operand),
        count: Operand,
        is_parallel: bool,
    ) {
        builder.count((Operand::size(0), count), 1, is_parallel, |b, k| {
            let (into, from) = (b.add(into, k), b.add(from, k));
            let (left, right) = (self.read(b, into), other.read(b, from));
            let joined = self.join(b, &left, &right);
            self.write(b, into, &joined);
        });
    }

    /// Joins the slots `first + k * step`, for `k < count`, by halving.
    fn tree(
        self,
        builder: &mut Builder,
        first: Operand,
        step: usize,
        count: usize,
    ) -> Vec<Operand> {
        if count == 1 {
            return self.read(builder, first);
        }
        let even = self.tree(builder, first, 2 * step, count / 2);
        let second = builder.add(first, Operand::size(step));
        let odd = self.tree(builder, second, 2 * step, count / 2);
        self.join(builder, &even, &odd)
    }

    /// Joins the accumulators of `count` positions by halving, and gives the result, or for none the identity.
    pub fn finish(self, builder: &mut Builder, count: Operand, is_parallel: bool) -> Vec<Operand> {
        let (zero, one, all) = (
            Operand::size(0),
            Operand::size(1),
            Operand::size(ACCUMULATORS),
        );
        let leaves = self.reducer.leaves.iter();
        let total: Vec<usize> = leaves
            .map(|leaf| builder.variable(Operand::Constant(leaf.ty, 0)))
            .collect();
        let give = |b: &mut Builder, values: Vec<Operand>| {
            total
                .iter()
                .zip(values)
                .for_each(|(&local, value)| b.set(local, value))
        };
        // A full row of a small type takes two steps and no loop.
        let is_full = match is_parallel && total.len() <= 4 {
            true => builder.le(all, count),
            false => Operand::truth(false),
        };
        let full = |b: &mut Builder| {
            b.count((zero, Operand::size(4)), 1, true, |b, k| {
                let joined = self.tree(b, k, 4, ACCUMULATORS / 4);
                self.write(b, k, &joined);
            });
            let result = self.tree(b, zero, 1, 4);
            give(b, result);
        };
        builder.branch(is_full, full, |b| {
            let filled = b.min(count, all);
            let filled = b.variable(filled);
            let has_pair = |b: &mut Builder| {
                let now = b.get(filled);
                (b.lt(one, now), now)
            };
            b.repeat(has_pair, |b, now| {
                let last = b.sub(now, one);
                let zeros = b.compute(Expression::Unary(Unary::LeadingZeros, last));
                let half = b.compute(Expression::Binary(
                    Binary::Shr,
                    Operand::size(1 << 63),
                    zeros,
                ));
                let pairs = b.sub(now, half);
                self.absorb(b, zero, (self, half), pairs, false);
                b.set(filled, half);
            });
            let is_empty = b.eq(count, zero);
            let identity = |b: &mut Builder| {
                let identity = inline::call(b, self.reducer.identity, &[]);
                give(b, identity);
            };
            b.branch(is_empty, identity, |b| {
                let first = self.read(b, zero);
                give(b, first);
            });
        });
        total.iter().map(|&local| builder.get(local)).collect()
    }
}
