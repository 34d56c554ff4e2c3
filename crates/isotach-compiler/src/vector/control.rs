//! Branches and loops, with masks wherever lanes part ways.
//!
//! Code runs only while at least one lane is active, so whatever is uniform can be done with real
//! branches and scalars. A block or a loop that lanes may leave one by one keeps a mask of those
//! that are still in it.

use super::Emitter;
use super::held::{Held, Parts};
use super::numbers::Test;
use crate::analysis::shapes::{Shape, Shapes};
use crate::ir::prim::{Compare, Type};
use crate::ir::visit::{any, walk};
use crate::ir::{Operand, Statement, Value};
use crate::native::code::{Kind, Label, Op};
use crate::native::writer::Stretch;

/// An open block, loop or group of lanes.
#[derive(Clone, Copy)]
pub struct Scope {
    label: Option<usize>,
    exit: Label,
    /// The variables with the lanes that have not left it, if some may leave before others.
    running: Option<Parts>,
}

impl<'a> Emitter<'a> {
    /// Opens a scope for the present statement, and gives its exit.
    fn enter(&mut self, label: Option<usize>, stretch: Stretch) -> Label {
        let running = self
            .shapes
            .as_ref()
            .is_some_and(|shapes| shapes.splits(self.number))
            .then(|| {
                let (variables, active) = (
                    self.variables(self.mask_kind(self.is_wide)),
                    self.active_masks(),
                );
                self.set_all(variables, active);
                variables
            });
        let exit = self.writer.label();
        self.scopes.push(Scope {
            label,
            exit,
            running,
        });
        self.writer.open(stretch);
        exit
    }

    /// Closes it. `active` are the lanes that came to it.
    fn leave(&mut self, active: Option<Parts>) {
        let scope = self.scopes.pop().expect("a scope opens before it closes");
        self.writer.mark(Op::Label(scope.exit));
        self.writer.close();
        self.active = active;
    }

    /// Starts a turn of the innermost scope, which is a loop, and gives the label to come back to.
    fn start_turn(&mut self) -> Label {
        let head = self.writer.label();
        self.writer.mark(Op::Loop(head));
        if let Some(running) = self.scopes.last().and_then(|scope| scope.running) {
            self.active = Some(self.get_all(running));
        }
        head
    }

    /// Drops from the active lanes those that have left, and goes to `end` if none remain.
    pub(super) fn refresh(&mut self, end: Label) {
        let running = self.scopes.last().and_then(|scope| scope.running);
        let running = self.get_all(running.expect("a scope that lanes leak from splits"));
        let is_whole_scope = self.scopes.last().is_some_and(|scope| scope.exit == end);
        let active = if is_whole_scope {
            running
        } else {
            self.active_within(running)
        };
        self.active = Some(active);
        self.branch_if_any(active, false, end);
    }

    /// Takes lanes out of the scopes in a range.
    pub(super) fn withdraw(&mut self, lanes: Parts, scopes: std::ops::Range<usize>) {
        let (lanes, kind) = (
            self.resize(lanes, self.is_wide),
            self.mask_kind(self.is_wide),
        );
        for at in scopes {
            let variables = self.scopes[at]
                .running
                .expect("a scope that lanes leave splits");
            let rest = self
                .get_all(variables)
                .map(|k, part| self.writer.binary(Op::AndNot, kind, part, lanes.regs[k]));
            self.set_all(variables, rest);
        }
    }

    fn scope_of(&self, label: usize) -> usize {
        self.scopes
            .iter()
            .rposition(|scope| scope.label == Some(label))
            .expect("a break has its scope")
    }

    /// Has the active lanes that are not in some masks leave the scopes from the `outermost` on, and
    /// goes to `end` if none remain.
    fn keep(&mut self, masks: Parts, outermost: usize, end: Label) {
        let (staying, mut last) = (self.active_within(masks), self.scopes.len());
        if let Scope {
            exit,
            running: Some(variables),
            ..
        } = self.scopes[last - 1]
            && exit == end
        {
            self.set_all(variables, staying);
            last -= 1;
        }
        if outermost < last {
            let leaving = self.active_without(masks);
            self.withdraw(leaving, outermost..last);
        }
        self.active = Some(staying);
        self.branch_if_any(staying, false, end);
    }

    /// Writes a `Break`.
    pub(super) fn break_to(&mut self, label: usize, end: Label) {
        let target = self.scope_of(label);
        if !self.is_partial() {
            return self.writer.mark(Op::Jump(self.scopes[target].exit));
        }
        let active = self.active_masks();
        self.withdraw(active, target..self.scopes.len());
        self.writer.mark(Op::Jump(end));
    }

    /// Writes an `If`, and says whether the active lanes are then already those that go on.
    pub(super) fn branch(
        &mut self,
        condition: Operand,
        arms: [&'a [Statement]; 2],
        end: Label,
    ) -> bool {
        let held = self.held(condition);
        let exit = match arms {
            [[Statement::Break(label)], []] => Some((*label, true)),
            [[], [Statement::Break(label)]] => Some((*label, false)),
            _ => None,
        };
        match (held, exit) {
            (Held::Varying(masks), Some((label, when))) => {
                let kind = self.mask_kind(masks.is_wide);
                let staying = if when {
                    masks.map(|_, part| self.writer.not(kind, part))
                } else {
                    masks
                };
                self.number += 1;
                self.keep(staying, self.scope_of(label), end);
                return true;
            }
            (Held::Uniform(truth), Some((label, when)))
                if !self
                    .shapes
                    .as_ref()
                    .is_some_and(|shapes| shapes.is_partial(self.number + 1)) =>
            {
                self.number += 1;
                self.writer
                    .branch(truth, when, self.scopes[self.scope_of(label)].exit);
                return true;
            }
            _ => {}
        }
        let (before, after) = (self.active, self.writer.label());
        let mut has_tested = false;
        for (arm, when) in arms
            .into_iter()
            .zip([true, false])
            .filter(|(arm, _)| !arm.is_empty())
        {
            let is_last = !when || arms[1].is_empty();
            let is_rare = arm
                .iter()
                .any(|statement| matches!(statement, Statement::Call { .. }));
            let next = if is_last { after } else { self.writer.label() };
            self.writer.open(Stretch::Arm);
            let mut active = self.active;
            let arm_end = match held {
                Held::Varying(masks) => {
                    let lanes = if when {
                        self.active_within(masks)
                    } else {
                        self.active_without(masks)
                    };
                    self.branch_if_any(lanes, false, next);
                    active = Some(lanes);
                    next
                }
                Held::Uniform(truth) | Held::Linear(truth, _) => {
                    if !std::mem::replace(&mut has_tested, true) {
                        self.writer.branch(truth, !when, next);
                    }
                    after
                }
            };
            self.writer
                .open(if is_rare { Stretch::Cold } else { Stretch::Arm });
            self.active = active.map(|lanes| self.resize(lanes, self.is_wide));
            self.block(arm, arm_end);
            self.writer.close();
            if arm_end != next {
                self.writer.mark(Op::Jump(after));
            }
            self.writer.mark(Op::Label(next));
            self.writer.close();
            self.active = before;
        }
        false
    }

    /// Writes a `Block` or a `Loop`.
    pub(super) fn labelled(&mut self, label: usize, body: &'a [Statement], is_loop: bool) {
        let before = self.active;
        let exit = self.enter(
            Some(label),
            if is_loop { Stretch::Loop } else { Stretch::Arm },
        );
        let head = is_loop.then(|| self.start_turn());
        self.block(body, exit);
        if let Some(head) = head {
            self.writer.mark(Op::Jump(head));
        }
        self.leave(before);
    }

    /// Writes a `For`.
    pub(super) fn count(
        &mut self,
        counter: Value,
        (from, to): (Operand, Operand),
        step: u64,
        body: &'a [Statement],
    ) {
        let (before, kind) = (self.active, Kind::scalar(counter.ty));
        let is_uniform = [self.shape(from), self.shape(to)] == [Shape::Uniform; 2];
        let variables = match self.held(from) {
            Held::Uniform(_) => self.declare(counter.ty, Shape::Uniform),
            Held::Linear(_, step) => Held::Linear(self.writer.variable(Kind::WORD), step),
            Held::Varying(_) => self.declare(counter.ty, Shape::Varying),
        };
        self.set(variables, from, false);
        if !is_uniform && self.gains_without_masks(body) {
            self.common_turns((counter, variables), (to, step), body);
        }
        let exit = self.enter(None, Stretch::Loop);
        if is_uniform {
            let test = Test(Compare::Lt, kind, self.scalar(from), self.scalar(to));
            let has_turn = self.writer.compare(test);
            self.writer.branch(has_turn, false, exit);
        }
        let head = self.start_turn();
        let now = self.get(variables);
        self.values.set(counter.id, now);
        if !is_uniform {
            let has_turn = self.has_turn(counter, to);
            self.keep(has_turn, self.scopes.len() - 1, exit);
        }
        self.block(body, exit);
        match self.advance(counter, variables, step) {
            Held::Uniform(next) if is_uniform => {
                let test = Test(Compare::Lt, kind, next, self.scalar(to));
                self.writer.branch_on(test, true, head);
            }
            _ => self.writer.mark(Op::Jump(head)),
        }
        self.leave(before);
    }

    /// The lanes in which a counter is below its end.
    fn has_turn(&mut self, counter: Value, to: Operand) -> Parts {
        let (kind, turn, end) = (
            self.kind(counter.ty),
            self.vector(counter.into()),
            self.vector(to),
        );
        turn.map(|k, part| (self.writer).compare(Test(Compare::Lt, kind, part, end.regs[k])))
    }

    /// Writes a counter's next value to its variables, and gives that.
    fn advance(&mut self, counter: Value, variables: Held, step: u64) -> Held {
        match variables {
            Held::Varying(variables) => {
                let (kind, now) = (self.kind(counter.ty), self.vector(counter.into()));
                let next = now.map(|_, part| self.writer.with_constant(Op::Add, kind, part, step));
                self.set_all(variables, next);
                Held::Varying(next)
            }
            Held::Uniform(variable) | Held::Linear(variable, _) => {
                // The body may have computed this sum already, but only a new one can be made in place.
                let (now, step) = (self.scalar(counter.into()), self.writer.word(step));
                let kind = Kind::scalar(counter.ty);
                let sum = self.writer.with_operands(Op::Add, kind, now, step);
                let next = self.writer.perform(kind, sum);
                self.writer.set(variable, next);
                Held::Uniform(next)
            }
        }
    }

    /// Whether the present loop is worth a second copy, in which all lanes run: it is an innermost one
    /// that reaches memory, and lanes leave it only by its counter.
    fn gains_without_masks(&self, body: &[Statement]) -> bool {
        self.is_full
            && (self.shapes.as_ref()).is_some_and(|shapes| !shapes.leaks(self.number))
            && any(body, &|statement| statement.place().is_some())
            && !any(body, &Statement::is_loop)
    }

    /// Runs, without masks, the first turns of a loop whose length varies, for as long as all lanes have one.
    fn common_turns(
        &mut self,
        (counter, variables): (Value, Held),
        (to, step): (Operand, u64),
        body: &'a [Statement],
    ) {
        let (before, number) = (self.active.take(), self.number);
        let (head, done) = (self.writer.label(), self.writer.label());
        self.writer.open(Stretch::Loop);
        if let Some(active) = before {
            self.branch_unless_all(active, done);
        }
        self.writer.mark(Op::Loop(head));
        let now = self.get(variables);
        self.values.set(counter.id, now);
        let has_turn = self.has_turn(counter, to);
        self.branch_unless_all(has_turn, done);
        self.block(body, done);
        self.advance(counter, variables, step);
        self.writer.mark(Op::Jump(head));
        self.writer.mark(Op::Label(done));
        self.writer.close();
        (self.active, self.number) = (before, number);
        self.prefetched.clear();
    }

    /// Writes a `Lanes`.
    pub(super) fn lanes(&mut self, width: usize, count: Operand, body: &'a [Statement]) {
        let shapes = Shapes::of(body, None, &self.program.memories);
        // Masks are kept at the width that most numbers have.
        let mut lead = 0;
        walk(body, &mut |statement| {
            let number = match *statement {
                Statement::Let(value, _) if shapes.shape(value.into()) == Shape::Varying => {
                    value.into()
                }
                Statement::Store(_, value) => value,
                _ => return,
            };
            lead += if number.ty().size() == 8 {
                1
            } else {
                -i32::from(number.ty() != Type::Bool)
            };
        });
        let (can_fail, outer) = (shapes.splits(0), std::mem::take(&mut self.scopes));
        (self.shapes, self.width, self.is_wide, self.number) = (Some(shapes), width, lead >= 0, 0);
        self.prefetched.clear();
        self.is_full = count == Operand::size(width);
        if !self.is_full {
            let count = self.scalar(count);
            self.active = Some(self.first_lanes(count));
        }
        let exit = self.enter(None, Stretch::Arm);
        self.block(body, exit);
        self.leave(None);
        (self.shapes, self.width, self.scopes) = (None, 1, outer);
        if can_fail {
            self.stop_if_failed();
        }
    }
}
