//! A team's loops, reductions and scratch.

use isotach_compiler::ir::fault::Cause;
use isotach_compiler::ir::prim::{Binary, Type};
use isotach_compiler::ir::{Access, Operand, Origin, Place, Region, Statement, Value};

use super::layout::Element;
use super::themes::Theme;
use super::{Counter, Generator};

/// Scratch whose every element has been set.
#[derive(Clone)]
pub struct Scratch {
    memory: usize,
    element: Element,
    /// How many elements it has, which is at least 1, and at most the bound.
    count: Counter,
}

impl Scratch {
    fn place(&self, element: Operand) -> Place {
        Place {
            memory: self.memory,
            element,
            size: self.element.size,
            leaf: 0,
        }
    }
}

impl Generator {
    pub(super) fn team_statement(&mut self) {
        match (
            self.rng.u32(..12),
            self.rng.choice(&self.body.scope.scratch).cloned(),
        ) {
            (0..3, Some(scratch)) => self.fill(&scratch, true),
            (3, Some(scratch)) => {
                let (leaf, place) = (
                    self.one_of(&scratch.element.leaves),
                    self.in_scratch(&scratch),
                );
                let value = self.value(leaf.ty, 1);
                self.store(leaf, place, value);
            }
            (0..2, None) | (4, _) => self.take_scratch(),
            (..8, _) => self.team_loop(),
            _ => self.team_reduce(),
        }
    }

    /// An extent, and the most that it can be.
    fn extent(&mut self, most: u64) -> Counter {
        let most = self.one_of(&[5, 20, 70, most]).min(most);
        let turns = match self.chance(25) {
            true => self.turns(most).next_multiple_of(32).min(most),
            false => self.turns(most),
        };
        Counter {
            operand: self.trip_count(turns),
            bound: turns.max(1),
        }
    }

    /// The region of a team's loop over these extents.
    fn team_region(
        &mut self,
        extents: &[Counter],
        gives: &[Type],
        write: impl FnOnce(&mut Self, Operand),
    ) -> Region {
        let parameters: Vec<Value> = extents.iter().map(|_| self.fresh(Type::U64)).collect();
        let (bound, mut results) = (extents.iter().map(|one| one.bound).product(), Vec::new());
        let body = self.repeated(bound, |g| {
            let mut operand = Operand::size(0);
            for (&index, extent) in parameters.iter().zip(extents) {
                let scaled = g.binary(Binary::Mul, operand, extent.operand);
                operand = g.binary(Binary::Add, scaled, index.into());
                g.body.scope.counters.push(Counter {
                    operand: index.into(),
                    ..*extent
                });
            }
            let scope = &mut g.body.scope;
            (scope.member, scope.frozen) =
                (Some(Counter { operand, bound }), scope.variables.len());
            scope.labels.clear();
            let digest = g.digested(|g| write(g, operand));
            results = g.results(gives, digest);
        });
        Region {
            parameters,
            body,
            results,
        }
    }

    fn team_loop(&mut self) {
        let mut extents = vec![self.extent(200)];
        let work = self.work;
        for _ in 0..self.one_of(&[0, 0, 0, 1, 1, 2]) {
            self.work *= extents[0].bound;
            extents.insert(0, self.extent(5));
        }
        self.work = work;
        let region = self.team_region(&extents, &[], |g, _| g.statements(3));
        let extent = extents.iter().map(|extent| extent.operand).collect();
        self.push(Statement::TeamLoop { extent, region });
    }

    pub(super) fn team_reduce(&mut self) {
        // Which of a team's joins fails first is not specified.
        let (reducer, mut count) = (self.reducer(false), self.extent(4200));
        if self.theme == Theme::Reductions && self.work < 10 {
            let (blocks, most) = (self.rng.u64(..8), self.one_of(&[1, 40, 512]));
            let turns = 512 * blocks + self.rng.u64(..most);
            (count.operand, count.bound) = (self.trip_count(turns), turns.max(1));
        }
        let types: Vec<Type> = reducer.leaves.iter().map(|leaf| leaf.ty).collect();
        let region = self.team_region(&[count], &types, |g, _| {
            if g.chance(35) {
                g.statements(2);
            }
        });
        let results: Vec<Value> = types.iter().map(|&ty| self.fresh(ty)).collect();
        self.push(Statement::TeamReduce {
            count: count.operand,
            region,
            reducer,
            results: results.clone(),
        });
        for result in results {
            self.body.scope.values.push(result.into());
            self.observe(result.into());
        }
    }

    /// Writes a team's loop in which each turn sets its own element of some scratch.
    fn fill(&mut self, scratch: &Scratch, is_set: bool) {
        let region = self.team_region(&[scratch.count], &[], |g, turn| {
            g.body
                .scope
                .scratch
                .retain(|other| other.memory != scratch.memory);
            for &leaf in &scratch.element.leaves {
                let mut value = g.value(leaf.ty, 1);
                if is_set {
                    let old = g.load(leaf, scratch.place(turn));
                    value = g.mix(old, value);
                }
                g.store(leaf, scratch.place(turn), value);
            }
        });
        let extent = vec![scratch.count.operand];
        self.push(Statement::TeamLoop { extent, region });
    }

    fn take_scratch(&mut self) {
        let (ty, mut count) = (self.number_type(), self.extent(100));
        count.operand = self.binary(Binary::Add, count.operand, Operand::size(1));
        count.bound += 1;
        let element = self.element(ty);
        let memory = self.memory(Origin::Scratch, Access::Write, element.size);
        let repeats = self.work as usize / self.span.items();
        self.scratch += (count.bound as usize * element.size).next_multiple_of(64) * repeats;
        let check = self.way_to_fail(Cause::Scratch);
        self.push(Statement::Scratch {
            memory,
            count: count.operand,
            check,
        });
        let (scratch, taken) = (
            Scratch {
                memory,
                element,
                count,
            },
            self.body.scope.scratch.len(),
        );
        self.fill(&scratch, false);
        self.body.scope.scratch.push(scratch);
        let region = self.team_region(&[count], &[], |g, _| {
            let value = g.read_scratch().expect("there is some");
            g.observe(value);
        });
        let extent = vec![count.operand];
        self.push(Statement::TeamLoop { extent, region });
        if self.chance(40) {
            self.statements(2);
            self.push(Statement::Release(memory));
            self.body.scope.scratch.truncate(taken);
        }
    }

    fn in_scratch(&mut self, scratch: &Scratch) -> Place {
        let count = scratch.count.operand;
        let index = self.index_within(count, count.bits().unwrap_or(1));
        self.check_index(index, count);
        scratch.place(index)
    }

    /// Reads any element of some scratch, if there is any.
    pub(super) fn read_scratch(&mut self) -> Option<Operand> {
        let scratch = self.rng.choice(&self.body.scope.scratch)?.clone();
        let (leaf, place) = (
            self.one_of(&scratch.element.leaves),
            self.in_scratch(&scratch),
        );
        Some(self.load(leaf, place))
    }
}
