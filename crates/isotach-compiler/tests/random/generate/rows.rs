//! Random stencils, products and loops along rows, in which neighbouring rows and turns share data.

use isotach_compiler::ir::prim::{Binary, Compare, Type};
use isotach_compiler::ir::{Access, Operand, Statement};

use super::layout::{Element, Role};
use super::{Counter, Generator};

/// The furthest that an index lies beyond its counter.
const REACH: u64 = 4;

impl Generator {
    /// Writes the statements of an item.
    pub(super) fn rows(&mut self) {
        let ty = self.one_of(&[Type::F64, Type::F32, Type::U32, Type::I64, Type::U8]);
        let turns = self.one_of(&[0, 0, 1, 3, 6, 9, 19, 37]);
        let (mut counters, zero) = (self.offsets.clone(), Operand::Constant(ty, 0));
        let slots = (turns + REACH).max(2);
        let mut needs: Vec<u64> = self.offsets.iter().map(|offset| offset.bound).collect();
        needs.push(slots);
        let own = self.add_argument(
            Element::primitive(ty),
            (Role::Owned(slots), Access::Write),
            &needs,
            true,
        );
        let (own, total) = (self.arguments[own].clone(), self.variable(zero));
        let step = |g: &mut Self, counters: &[Counter], turn: Operand| {
            let mut value = g.window(ty, counters);
            for _ in 0..g.one_of(&[0, 1, 1, 2, 4]) {
                let moved = Operand::size(g.one_of(&[0, 0, 0, 1, 2, 3]));
                let slot = if g.chance(70) {
                    g.binary(Binary::Add, turn, moved)
                } else {
                    moved
                };
                let (place, leaf) = (g.own_slot(&own, slot, slots), own.element.leaves[0]);
                if g.chance(50) {
                    let old = g.load(leaf, place);
                    value = g.mix(old, value);
                }
                g.store(leaf, place, value);
            }
            if g.chance(60) {
                let old = g.get(total);
                let new = g.mix(old, value);
                g.set(total, new);
            }
            if g.chance(15) {
                g.statements(1);
            }
        };
        if turns == 0 || self.chance(30) {
            step(self, &counters, Operand::size(0));
        }
        if turns > 0 {
            let (first, label) = (self.one_of(&[0, 0, 0, 1, 2]), self.name());
            let (counter, end) = (self.variable(Operand::size(first)), self.trip_count(turns));
            let body = self.repeated(turns, |g| {
                let now = g.get(counter);
                let goes_on = g.compare(Compare::Lt, now, end);
                g.leave_unless(goes_on, label);
                let next = g.binary(Binary::Add, now, Operand::size(1));
                g.set(counter, next);
                counters.push(Counter {
                    operand: now,
                    bound: turns,
                });
                match g.chance(15).then(|| g.condition()) {
                    Some(condition) => g.when(condition, |g| step(g, &counters, now)),
                    None => step(g, &counters, now),
                }
            });
            self.push(Statement::Loop { label, body });
        }
        let total = self.get(total);
        self.output(total);
    }

    /// Mixes some nearby elements of new views, whose axes follow some of the counters.
    fn window(&mut self, ty: Type, counters: &[Counter]) -> Operand {
        let mut mixed = self.constant(ty);
        for _ in 0..self.rng.u32(1..3) {
            let axes = [(); 2].map(|()| self.one_of(&counters[counters.len().saturating_sub(3)..]));
            let needs = axes.map(|axis| axis.bound + REACH);
            let number = self.add_argument(
                Element::primitive(ty),
                (Role::Input, Access::Read),
                &needs,
                true,
            );
            let (view, along) = (self.arguments[number].clone(), self.rng.usize(..2));
            for k in 0..self.one_of(&[1, 1, 2, 3, 4, 5]) {
                let mut indices = axes.map(|axis| axis.operand);
                let moved = if self.chance(85) {
                    k
                } else {
                    self.rng.u64(..=REACH)
                };
                indices[along] =
                    self.binary(Binary::Add, indices[along], Operand::size(moved as usize));
                let place = self.locate(&view, &indices);
                let loaded = self.load(view.element.leaves[0], place);
                mixed = self.mix(mixed, loaded);
            }
        }
        mixed
    }
}
