//! A team, which is one group of threads.
//!
//! Every thread runs the code between the team's loops, so all agree on every value and branch
//! there. Only the first thread, `t == 0`, writes to memory. A barrier parts each such write from
//! the reads before and after it, and whatever only that thread can know is passed to the others.

use super::Emitter;
use super::failure::ANOTHERS;
use super::memory::access;
use super::spelling::bare;
use crate::gpu::convention::Target;
use crate::lang::prim::Type;
use isotach_compiler::ir::visit::{any, can_fail, walk};
use isotach_compiler::ir::{
    Access, Expression, Memory, Origin, Place, Reducer, Statement, Value, intern,
};

/// The most numbers that the first thread passes to the others at once.
pub const MAILBOX: usize = 32;
/// The two words that say that a thread has failed.
pub const ALARM: &str = "alarm";

/// What has been done to writable memory since the last barrier.
#[derive(Clone, Copy, Default)]
pub struct Unsettled {
    /// Every thread has read it, or soon will.
    reads: bool,
    /// The first thread has written it, or soon will.
    writes: bool,
}

impl Unsettled {
    const BOTH: Self = Self {
        reads: true,
        writes: true,
    };

    /// That of a point that can be reached in either state.
    pub fn or(self, other: Self) -> Self {
        Self {
            reads: self.reads | other.reads,
            writes: self.writes | other.writes,
        }
    }
}

fn is_collective(statement: &Statement) -> bool {
    matches!(
        statement,
        Statement::Scratch { .. }
            | Statement::Release(_)
            | Statement::TeamLoop { .. }
            | Statement::TeamReduce { .. }
    )
}

impl Emitter<'_> {
    /// Waits for the whole group. With `orders_buffers`, writes to those are seen too.
    pub(super) fn barrier(&mut self, orders_buffers: bool) {
        let is_written =
            |memory: &Memory| memory.access != Access::Read && memory.origin != Origin::Scratch;
        self.line(
            match (
                self.target(),
                orders_buffers && self.program.memories.iter().any(is_written),
            ) {
                (Target::Cuda, _) => "__syncthreads();",
                (Target::OpenCl, false) => "barrier(CLK_LOCAL_MEM_FENCE);",
                (Target::OpenCl, true) => "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
                (Target::Wgsl, false) => "workgroupBarrier();",
                (Target::Wgsl, true) => "storageBarrier(); workgroupBarrier();",
            },
        );
    }

    /// The names and types of what a team's item takes from its entry.
    pub(super) fn team_parameters(&self) -> impl Iterator<Item = (String, String)> {
        let arrays = self.group_arrays.iter().filter(|_| !self.is_wgsl());
        let arrays = arrays.map(|array| {
            (
                array.name.clone(),
                format!("{}{}*", self.local(), array.element),
            )
        });
        self.program
            .has_team
            .then(|| ("t".to_owned(), "u32".to_owned()))
            .into_iter()
            .chain(arrays)
    }

    /// Begins a team's item.
    pub(super) fn start_team(&mut self, statements: &[Statement]) {
        self.body.team = Some(Unsettled::default());
        if can_fail(statements, &self.program.functions) {
            self.line("var phase: u32 = 0u;");
        }
    }

    fn note(&mut self, done: Unsettled) {
        self.body.team = self.body.team.map(|unsettled| unsettled.or(done));
    }

    /// Adds a barrier if any of these is unsettled.
    fn settle(&mut self, which: Unsettled) {
        if self
            .body
            .team
            .is_some_and(|now| (now.reads && which.reads) || (now.writes && which.writes))
        {
            self.barrier(true);
            self.body.team = Some(Unsettled::default());
        }
    }

    fn needs_order(&self, block: &[Statement]) -> bool {
        let is_writable =
            |(place, _): (Place, _)| self.program.memories[place.memory].access != Access::Read;
        any(block, &|statement| {
            is_collective(statement) || access(statement).is_some_and(is_writable)
        })
    }

    /// Ends the body of a loop, whose next turn begins with nothing unsettled.
    pub(super) fn settle_before_next_turn(&mut self, body: &[Statement]) {
        if self.body.team.is_some() && self.needs_order(body) {
            self.settle(Unsettled::BOTH);
        }
    }

    /// Writes code that the threads do not run alike, and the barrier after it. If it can fail,
    /// all threads then stop if any has, and the variable `position` ranks their failures.
    fn apart(&mut self, can_fail: bool, position: Option<&str>, code: impl FnOnce(&mut Self)) {
        self.settle(Unsettled::BOTH);
        self.body.team = None;
        self.line("{");
        code(self);
        self.body.team = Some(Unsettled::default());
        if !can_fail {
            self.barrier(true);
            return self.line("}");
        }
        // The phase alternates, so that a slow thread does not act on an alarm for the next barrier.
        self.group_array(ALARM, "u32", 2);
        let (has_failed, highest) = (
            self.has_failed(),
            self.hexadecimal(Type::U64, u64::from(u32::MAX - 1)),
        );
        // wgpu cannot narrow a constant of 64 bits.
        let rank = position.map_or("1u".into(), |position| {
            format!("1u + u32(min(u64({position}), {highest}))")
        });
        self.line(format!("phase = 1u - phase;\nif {has_failed} {{\n{ALARM}[phase] = 1u;\n(*fault).inner = {rank};\n}}"));
        self.barrier(true);
        let give_up = self.give_up();
        self.line(format!("if ({ALARM}[phase] != 0u) {{\nif (!{has_failed}) {{ (*fault).state = {ANOTHERS}; }}\n{give_up}\n}}\n}}"));
    }

    /// Has the first thread run some code, and then gives all threads its values of some variables.
    fn alone(
        &mut self,
        can_fail: bool,
        variables: &[(String, Type)],
        code: impl FnOnce(&mut Self),
    ) {
        self.apart(can_fail, None, |this| {
            this.repeat("while (t == 0u)", None, true, |this| {
                code(this);
                for (k, (name, ty)) in variables.iter().enumerate() {
                    this.line(format!(
                        "mailbox[{k}] = {};",
                        bare(&this.to_bits(*ty, Type::U64, name))
                    ));
                }
                this.line("break;");
            });
        });
        for (k, (name, ty)) in variables.iter().enumerate() {
            self.group_array("mailbox", "u64", k + 1);
            self.line(format!(
                "{name} = {};",
                bare(&self.of_bits(*ty, Type::U64, &format!("mailbox[{k}]")))
            ));
            self.note(Unsettled {
                reads: true,
                writes: false,
            });
        }
    }

    /// Has the first thread write to memory, with no barrier after.
    fn write_once(&mut self, statement: &Statement) {
        self.settle(Unsettled {
            reads: true,
            writes: false,
        });
        self.line("if (t == 0u) {");
        self.statement(statement);
        self.line("}");
        self.note(Unsettled {
            reads: false,
            writes: true,
        });
    }

    /// If a loop is best left to the first thread, the variables that it changes. That is one that
    /// writes to memory, and would otherwise have barriers in every turn.
    fn changed_by_lone_loop(&self, statement: &Statement) -> Option<Vec<(String, Type)>> {
        let (mut labels, mut changed, mut writes, mut is_closed) =
            (Vec::new(), Vec::new(), false, true);
        walk(std::slice::from_ref(statement), &mut |inner| match inner {
            Statement::Block { label, .. } | Statement::Loop { label, .. } => labels.push(label),
            Statement::Break(label) => is_closed &= labels.contains(&label),
            Statement::Set(slot, value) if self.body.declared.contains(&slot.local) => {
                is_closed &= self.body.locals[slot.local].length == 1;
                intern(&mut changed, (format!("l{}", slot.local), value.ty()));
            }
            Statement::Store(..) | Statement::Let(_, Expression::Atomic(..)) => writes = true,
            _ => is_closed &= !is_collective(inner),
        });
        (writes && is_closed && changed.len() <= MAILBOX).then_some(changed)
    }

    /// Writes a statement that the whole team reaches, unless each thread can just run it.
    pub(super) fn team_statement(&mut self, statement: &Statement) -> bool {
        let access = access(statement).map(|(place, _)| self.program.memories[place.memory].access);
        let can_fail = || can_fail(std::slice::from_ref(statement), &self.program.functions);
        match (statement, access) {
            (Statement::Store(..), _) => self.write_once(statement),
            (Statement::Let(value, _), Some(Access::Atomic)) if !self.body.is_used(*value) => {
                self.write_once(statement)
            }
            (Statement::Let(value, expression), Some(Access::Atomic)) => {
                let name = self.name(*value);
                self.line(format!("var {name}: {};", self.ty(value.ty)));
                self.alone(false, &[(name.clone(), value.ty)], |this| {
                    let old = this.evaluate(expression);
                    this.line(format!("{name} = {};", bare(&old)));
                });
            }
            (Statement::Let(..), Some(Access::Write)) => {
                self.settle(Unsettled {
                    reads: false,
                    writes: true,
                });
                self.note(Unsettled {
                    reads: true,
                    writes: false,
                });
                return false;
            }
            (Statement::Block { body, .. } | Statement::Loop { body, .. }, _)
                if self.needs_order(body) =>
            {
                match self.changed_by_lone_loop(statement) {
                    Some(changed) => {
                        let block = std::slice::from_ref(statement);
                        self.alone(can_fail(), &changed, |this| this.closed_block(block))
                    }
                    None => {
                        self.settle(Unsettled::BOTH);
                        self.statement(statement);
                        self.note(Unsettled::BOTH);
                    }
                }
            }
            (Statement::TeamLoop { extent, region }, _) => {
                self.apart(can_fail(), Some("position"), |this| {
                    this.team_loop(extent, region)
                })
            }
            (
                Statement::TeamReduce {
                    count,
                    region,
                    reducer,
                    results,
                },
                _,
            ) => {
                self.apart(can_fail(), Some("position"), |this| {
                    this.team_reduce(*count, region, reducer)
                });
                self.take_result(reducer, results);
            }
            _ => return false,
        }
        true
    }

    fn take_result(&mut self, reducer: &Reducer, results: &[Value]) {
        let exchange = self.exchange(reducer);
        self.unpack(results, &format!("{exchange}[0]"));
        self.note(Unsettled {
            reads: true,
            writes: false,
        });
    }
}
