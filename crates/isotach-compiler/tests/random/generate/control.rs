//! Random statements: branches, blocks, loops and assertions.

use isotach_compiler::ir::fault::Cause;
use isotach_compiler::ir::fold::ones;
use isotach_compiler::ir::prim::{Binary, Compare, Type};
use isotach_compiler::ir::{Block, Operand, Statement};

use super::{Counter, Generator};

const DEEPEST: u32 = 5;

impl Generator {
    /// Writes up to `most` statements, and then shows what the variables that they declare hold.
    pub(super) fn statements(&mut self, most: u32) {
        let declared = self.body.scope.variables.len();
        for k in 0..self.rng.u32(1..=most) {
            if k == 0 || self.fuel > 0 {
                self.statement();
            }
        }
        self.observe_variables(declared);
    }

    /// Shows what most of the variables hold, from this one on.
    pub(super) fn observe_variables(&mut self, first: usize) {
        for k in first..self.body.scope.variables.len() {
            if self.chance(85) {
                let value = self.read_local(self.body.scope.variables[k]);
                self.observe(value);
            }
        }
    }

    fn statement(&mut self) {
        let (scope, is_item) = (&self.body.scope, self.body.is_item);
        let can_nest = scope.depth < DEEPEST && self.fuel > -10;
        let is_whole_team = is_item && self.program.has_team && scope.member.is_none();
        let has_label = !scope.labels.is_empty();
        if is_whole_team && can_nest && self.chance(50) {
            return self.team_statement();
        } else if self.theme.is_terse() && self.themed_statement(can_nest) {
            return;
        }
        match self.rng.u32(..100) {
            0..30 if can_nest => self.compound(),
            30..35 if is_item => self.update(),
            40..52 if has_label => self.early_exit(),
            52..58 => self.declare(),
            58..65 if is_item => self.update(),
            65..68 if is_item => self.atomic(),
            68..73 if can_nest => self.call(),
            73..77 => self.assertion(),
            77 if self.fuel > 15 => self.crowd(),
            kind if kind < 90 && self.assign() => {}
            _ => {
                let (ty, depth) = (self.any_type(), self.rng.u32(1..4));
                let value = self.value(ty, depth);
                self.observe(value);
            }
        }
    }

    /// A branch, a block or a loop.
    pub(super) fn compound(&mut self) {
        // Control flow is most telling where it changes a variable.
        if self.body.scope.variables.len() == self.body.scope.frozen && self.chance(70) {
            self.declare();
        }
        match self.rng.u32(..20) {
            0..6 => self.branch(),
            6..8 if !self.theme.is_terse() => self.boundary(),
            8..11 => self.block(),
            11..17 => self.counted_loop(),
            _ => self.free_loop(),
        }
    }

    fn add_if(&mut self, condition: Operand, then: Block, otherwise: Block) {
        let condition = match condition.bits() {
            None => condition,
            Some(holds) => {
                let taken = if holds != 0 { then } else { otherwise };
                let reached = taken
                    .into_iter()
                    .filter(|one| !matches!(one, Statement::Break(_)));
                return self.body.block.extend(reached);
            }
        };
        self.push(Statement::If {
            condition,
            then,
            otherwise,
        });
    }

    pub(super) fn when(&mut self, condition: Operand, write: impl FnOnce(&mut Self)) {
        let then = self.nested(write);
        self.add_if(condition, then, Vec::new());
    }

    fn branch(&mut self) {
        let condition = self.condition();
        let then = self.nested(|g| g.statements(3));
        let mut arms = [then, Vec::new()];
        if self.chance(50) {
            arms[1] = self.nested(|g| g.statements(2));
        }
        self.rng.shuffle(&mut arms);
        let [then, otherwise] = arms;
        self.add_if(condition, then, otherwise);
    }

    /// A branch within which a counter's neighbour is in range.
    fn boundary(&mut self) {
        let Some(Counter { operand, bound }) = self.counter() else {
            return self.branch();
        };
        let (one, limit) = (Operand::size(1), self.given(Type::U64, bound));
        let (before, after) = (
            self.binary(Binary::Sub, operand, one),
            self.binary(Binary::Add, operand, one),
        );
        let (has_before, has_after) = (
            self.compare(Compare::Ge, operand, one),
            self.compare(Compare::Lt, after, limit),
        );
        let has_both = self.binary(Binary::And, has_before, has_after);
        let (condition, neighbours) = match self.rng.u32(..3) {
            0 => (has_before, vec![before]),
            1 => (has_after, vec![after]),
            _ => (has_both, vec![before, after]),
        };
        self.when(condition, |g| {
            let counters = neighbours
                .into_iter()
                .map(|operand| Counter { operand, bound });
            g.body.scope.counters.extend(counters);
            g.statements(2);
        });
    }

    /// The label of any enclosing block or loop, for a break.
    pub(super) fn any_label(&mut self) -> usize {
        let label = self.body.scope.labels[self.rng.usize(..self.body.scope.labels.len())];
        self.body.targets.push(label);
        label
    }

    fn leave(&mut self) {
        let label = self.any_label();
        self.push(Statement::Break(label));
    }

    pub(super) fn early_exit(&mut self) {
        let condition = self.condition();
        let leaving = self.nested(|g| {
            if g.chance(40) {
                g.statements(1);
            }
            g.leave();
        });
        let mut arms = [leaving, Vec::new()];
        if self.chance(15) {
            arms[1] = self.nested(|g| g.statements(1));
        }
        self.rng.shuffle(&mut arms);
        let [then, otherwise] = arms;
        self.add_if(condition, then, otherwise);
    }

    fn block(&mut self) {
        let label = self.name();
        let body = self.nested(|g| {
            g.body.scope.labels.push(label);
            if g.chance(50) {
                g.statements(2);
            }
            g.early_exit();
            g.statements(2);
            if g.body.targets.contains(&label) && g.chance(20) {
                g.leave();
            }
        });
        self.push(Statement::Block { label, body });
    }

    /// A number of turns that the time allows, which is at most `most`.
    pub(super) fn turns(&mut self, most: u64) -> u64 {
        let most = (self.most_work / self.work).clamp(3, most);
        let least = if self.chance(80) { 2 } else { 0 };
        self.rng.u64(least..=most)
    }

    /// A `U64` of at most `turns`, which is a constant, an argument or different for each item.
    pub(super) fn trip_count(&mut self, turns: u64) -> Operand {
        let limit = self.given(Type::U64, turns);
        if self.chance(65) {
            return limit;
        }
        let beyond = self.binary(Binary::Add, limit, Operand::size(1));
        self.index_within(beyond, turns + 1)
    }

    /// Writes the body of a loop that has so many turns.
    pub(super) fn repeated(&mut self, turns: u64, write: impl FnOnce(&mut Self)) -> Block {
        let work = self.work;
        self.work *= turns.max(1);
        let body = self.nested(write);
        self.work = work;
        body
    }

    pub(super) fn leave_unless(&mut self, condition: Operand, label: usize) {
        self.push(Statement::If {
            condition,
            then: Vec::new(),
            otherwise: vec![Statement::Break(label)],
        });
    }

    /// A `for` over a range, or a `while` that counts.
    fn counted_loop(&mut self) {
        let most = self.one_of(&[4, 4, 8, 40]);
        let (turns, label) = (self.turns(most), self.name());
        let ty = if self.chance(65) {
            Type::U64
        } else {
            self.integer_type()
        };
        let start = self
            .counter()
            .filter(|_| ty == Type::U64 && self.chance(20));
        let from = match (start, self.rng.u32(..10)) {
            (Some(start), _) => start.operand,
            (_, 0) => self.constant(ty),
            (_, 1 | 2) => self.value(ty, 1),
            _ => Operand::Constant(ty, 0),
        };
        let count = self.trip_count(turns);
        let count = self.cast(ty, count);
        let to = self.binary(Binary::Add, from, count);
        let (size, is_for) = (Operand::size, self.chance(80));
        // The counter's first and last numbers, its test, and whether the loop runs at all.
        let (first, end, op, runs) = match self.rng.u32(..10) {
            // An inclusive range, or one with an adapter, counts its steps from 0.
            0..3 => {
                let [low, high] = [from, to].map(|end| self.cast(Type::U64, end));
                let steps = self.binary(Binary::Sub, high, low);
                let last = self.binary(Binary::Sub, steps, size(1));
                (
                    size(0),
                    last,
                    Compare::Le,
                    self.compare(Compare::Lt, from, to),
                )
            }
            3 => {
                let highest = ones(ty) >> u32::from(ty.is_signed());
                let last = self.binary(Binary::Min, to, Operand::Constant(ty, highest - 1));
                (from, last, Compare::Le, Operand::truth(true))
            }
            _ => (from, to, Compare::Lt, Operand::truth(true)),
        };
        let counter = self.variable(first);
        let body = self.repeated(turns, |g| {
            let now = g.get(counter);
            let within = g.compare(op, now, end);
            let goes_on = g.binary(Binary::And, runs, within);
            g.leave_unless(goes_on, label);
            let advance = |g: &mut Self| {
                let next = g.binary(Binary::Add, now, Operand::Constant(now.ty(), 1));
                g.set(counter, next);
            };
            if is_for {
                advance(g);
            }
            let offset = g.binary(Binary::Sub, now, first);
            let bound = turns.max(1) + u64::from(op == Compare::Le && first == from);
            let operand = g.cast(Type::U64, offset);
            let steps = g.cast(ty, offset);
            let number = if first == from {
                now
            } else {
                g.binary(Binary::Add, from, steps)
            };
            g.body.scope.counters.push(Counter { operand, bound });
            g.body.scope.counters.extend(start.map(|start| Counter {
                operand: number,
                bound: start.bound + bound - 1,
            }));
            g.body.scope.values.push(number);
            g.body.scope.labels.push(label);
            g.statements(3);
            if !is_for {
                advance(g);
            }
        });
        self.push(Statement::Loop { label, body });
        if !is_for && self.chance(50) {
            let last = self.get(counter);
            self.observe(last);
        }
    }

    /// A loop that ends where its data say, or when it has counted down.
    fn free_loop(&mut self) {
        let (turns, label, ty) = (self.turns(6), self.name(), self.integer_type());
        let count = self.trip_count(turns);
        let count = self.cast(ty, count);
        let left = self.variable(count);
        let body = self.repeated(turns + 1, |g| {
            g.body.scope.labels.push(label);
            if g.chance(40) {
                g.statements(2);
            }
            let now = g.get(left);
            let has_turn = g.compare(Compare::Gt, now, Operand::Constant(ty, 0));
            g.leave_unless(has_turn, label);
            let next = g.binary(Binary::Sub, now, Operand::Constant(ty, 1));
            g.set(left, next);
            g.body.scope.values.push(now);
            if g.chance(50) {
                g.early_exit();
            }
            g.statements(2);
        });
        self.push(Statement::Loop { label, body });
        if self.chance(40) {
            let last = self.get(left);
            self.observe(last);
        }
    }

    /// A check that can fail, though it does so only in a program that is meant to.
    pub(super) fn assertion(&mut self) {
        let (ty, none) = (self.integer_type(), [Operand::size(0); 2]);
        let x = self.value(ty, 1);
        let holds = if !self.fails || self.chance(30) {
            let odd = self.binary(Binary::Or, x, Operand::Constant(ty, 1));
            self.compare(Compare::Ne, odd, Operand::Constant(ty, 2))
        } else if self.chance(30) {
            self.condition()
        } else {
            let low = self.binary(Binary::And, x, Operand::Constant(ty, 31));
            self.compare(Compare::Ne, low, Operand::Constant(ty, 5))
        };
        if self.chance(70) {
            return self.check(holds, Cause::Assertion, none);
        }
        let panic = self.nested(|g| g.check(Operand::truth(false), Cause::Assertion, none));
        self.add_if(holds, Vec::new(), panic);
    }

    /// Keeps more numbers alive, across some other statement, than there are registers.
    fn crowd(&mut self) {
        let (fuel, ty, is_mixed) = (self.fuel, self.any_type(), self.chance(30));
        let mut values = vec![self.value(ty, 1)];
        for _ in 0..self.rng.u32(8..45) {
            let own = if is_mixed { self.any_type() } else { ty };
            let (earlier, other) = (self.one_of(&values), self.value(own, 0));
            let earlier = self.cast(own, earlier);
            values.push(self.mix(earlier, other));
        }
        self.fuel = fuel - 15;
        self.statement();
        let mut total = Operand::Constant(ty, 0);
        for value in values.into_iter().rev() {
            let value = self.cast(ty, value);
            total = self.mix(total, value);
        }
        self.observe(total);
    }
}
