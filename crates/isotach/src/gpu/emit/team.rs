//! A team, which is one group of threads.
//!
//! Every thread runs the code between the team's loops, so all agree on every value and branch
//! there. Only the first thread, `t == 0`, writes to memory. A barrier parts each such write from
//! the reads before and after it, and whatever only that thread can know is passed to the others.

use super::Emitter;
use super::failure::ANOTHERS;
use super::memory::access;
use super::reduce::{Joining, tuple_bytes};
use super::spelling::bare;
use crate::gpu::convention::{Capabilities, Entry, Request, Target};
use crate::ir::visit::{any, can_fail, walk};
use crate::ir::{Access, Expression, Operand, Origin, Program, Reducer, Region, Statement, Value};
use crate::lang::prim::Type;
use crate::lang::reducer::{ACCUMULATORS as LANES, BLOCK};

/// The most numbers that the first thread passes to the others at once.
const MAILBOX: usize = 32;
/// The local memory for those, and for the word that says that a thread has failed.
const RESERVED: usize = 8 * MAILBOX + 16;
/// The levels of a thread's tree of blocks, if their number is not known. No device could fill it.
const LEVELS: usize = 40;
/// The word that says that a thread has failed.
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

/// The threads in a group, and the bytes of local memory that their reductions leave for scratch.
pub fn share_local_memory(
    program: &Program,
    request: &Request,
    device: &Capabilities,
) -> Result<(u32, usize), String> {
    let (mut reducers, mut reserved): (Vec<&Reducer>, _) = (Vec::new(), 0);
    if request.entry != Entry::Items {
        reducers.extend(&program.reducer);
    } else if program.has_team {
        reserved = RESERVED;
        walk(&program.item.region.body, &mut |statement| {
            if let Statement::TeamReduce { reducer, .. } = statement
                && reducers.iter().all(|other| other.leaves != reducer.leaves)
            {
                reducers.push(reducer);
            }
        });
    }
    let each: usize = reducers.into_iter().map(tuple_bytes).sum();
    let scratch = if reserved > 0 {
        fixed_scratch(program).unwrap_or(0)
    } else {
        0
    };
    let room = |threads: u32| {
        device
            .local_bytes
            .checked_sub(reserved + each * threads as usize)
    };
    let mut threads = request.group_size;
    while threads as usize > LANES && each > 0 && room(threads).is_none_or(|room| room < scratch) {
        threads /= 2;
    }
    let (needed, most) = (reserved + each * threads as usize, device.local_bytes);
    let room = room(threads).ok_or_else(|| {
        format!("its reduction needs {needed} bytes of local memory, and this device has {most}")
    })?;
    Ok((threads, room / 8 * 8))
}

/// The most scratch that a team can take, unless that depends on its arguments.
fn fixed_scratch(program: &Program) -> Option<usize> {
    let mut total = Some(0usize);
    walk(&program.item.region.body, &mut |statement| {
        if let Statement::Scratch { memory, count, .. } = *statement {
            let bytes = || {
                (count.bits()? as usize)
                    .checked_mul(program.memories[memory].element)?
                    .checked_next_multiple_of(8)
            };
            total = total.and_then(|total| total.checked_add(bytes()?));
        }
    });
    total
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
        let is_written = |memory: &crate::ir::Memory| {
            memory.access != Access::Read && memory.origin != Origin::Scratch
        };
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
            self.line("var phase: u32 = 1u;");
        }
        if any(statements, &|statement| {
            matches!(statement, Statement::Scratch { .. })
        }) {
            let bytes = fixed_scratch(self.program)
                .unwrap_or(usize::MAX)
                .min(self.scratch_room)
                .max(8);
            let cell = if self.is_wgsl() { Type::U32 } else { Type::U64 };
            self.group_array(
                "scratch",
                &self.cell_type(cell, self.is_wgsl() && self.scratch_shares_words()),
                bytes / cell.size(),
            );
            self.line("var taken: u32 = 0u;");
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
        let is_writable = |(place, _): (crate::ir::Place, _)| {
            self.program.memories[place.memory].access != Access::Read
        };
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
    /// all threads then stop if any has, and `position` ranks their failures.
    fn apart(&mut self, can_fail: bool, position: &str, code: impl FnOnce(&mut Self)) {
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
        self.group_array(ALARM, "u32", 1);
        let (has_failed, highest) = (
            self.has_failed(),
            self.hexadecimal(Type::U64, u64::from(u32::MAX - 1)),
        );
        self.line(format!("phase = 3u - phase;\nif {has_failed} {{\n{ALARM}[0] = phase;\n(*fault).inner = 1u + u32(min(u64({position}), {highest}));\n}}"));
        self.barrier(true);
        let give_up = self.give_up();
        self.line(format!("if ({ALARM}[0] == phase) {{\nif (!{has_failed}) {{ (*fault).state = {ANOTHERS}; }}\n{give_up}\n}}\n}}"));
    }

    /// Has the first thread run some code, and then gives all threads its values of some variables.
    fn alone(
        &mut self,
        can_fail: bool,
        variables: &[(String, Type)],
        code: impl FnOnce(&mut Self),
    ) {
        self.apart(can_fail, "0u", |this| {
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
                crate::ir::intern(&mut changed, (format!("l{}", slot.local), value.ty()));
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
                        self.alone(can_fail(), &changed, |this| this.statement(statement))
                    }
                    None => {
                        self.settle(Unsettled::BOTH);
                        self.statement(statement);
                        self.note(Unsettled::BOTH);
                    }
                }
            }
            (
                &Statement::Scratch {
                    memory,
                    count,
                    check,
                },
                _,
            ) => self.take_scratch(memory, count, check),
            (&Statement::Release(memory), _) => self.line(format!("taken = before{memory};")),
            (Statement::TeamLoop { extent, region }, _) => {
                self.apart(can_fail(), "position", |this| {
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
                self.apart(can_fail(), "position", |this| {
                    this.team_reduce(*count, region, reducer)
                });
                self.take_result(reducer, results);
            }
            _ => return false,
        }
        true
    }

    fn take_scratch(&mut self, memory: usize, count: Operand, check: usize) {
        let (size, room) = (
            self.long(self.program.memories[memory].element),
            self.long(self.scratch_room),
        );
        let bytes = self.temporary(
            "bytes",
            Type::U64,
            &self.saturating_product(&self.operand(count), &size),
        );
        if fixed_scratch(self.program).is_none_or(|total| total > self.scratch_room) {
            self.check(
                &format!("({bytes} <= {room} - u64(taken))"),
                check,
                &format!("max({bytes}, {bytes} + u64(taken))"),
                &room,
            );
        }
        let start = if self.is_wgsl() {
            "taken".to_owned()
        } else {
            self.pointing_at(memory, "scratch + taken / 8u")
        };
        let name = self.memory_name(memory);
        self.line(format!("let before{memory}: u32 = taken;\n{name} = {start};\ntaken += (u32({bytes}) + 7u) / 8u * 8u;"));
    }

    fn team_loop(&mut self, extent: &[Operand], region: &Region) {
        let known = extent.iter().try_fold(1u64, |count, extent| {
            count.checked_mul(extent.bits().filter(|&n| n > 0)?)
        });
        let (ty, count) = match known.filter(|&count| count < 1 << 31) {
            Some(count) => (Type::U32, format!("{count}u")),
            None => (
                Type::U64,
                extent
                    .iter()
                    .map(|&n| self.operand(n))
                    .reduce(|a, b| self.saturating_product(&a, &b))
                    .unwrap_or_default(),
            ),
        };
        // WGSL refuses a constant divisor of 0, even where no thread gets to it.
        let extent: Vec<String> = extent
            .iter()
            .map(|&n| {
                n.bits()
                    .map_or_else(|| self.operand(n), |n| self.constant(ty, n.max(1)))
            })
            .collect();
        let (name, threads) = (
            self.ty(ty),
            self.constant(ty, self.request.group_size.into()),
        );
        self.line(format!(
            "let positions: {name} = {};\nvar position: {name} = {};",
            bare(&count),
            self.convert(Type::U32, ty, "t")
        ));
        self.repeat(
            &format!("for (; position < positions; position += {threads})"),
            None,
            true,
            |this| {
                for (index, text) in region
                    .parameters
                    .iter()
                    .zip(super::entry::coordinates("position", &extent))
                {
                    this.define(*index, &this.convert(ty, Type::U64, &text));
                }
                this.block(&region.body);
            },
        );
    }

    /// Each row of threads takes a run of blocks that is a whole subtree, so that the threads meet
    /// only at the end.
    fn team_reduce(&mut self, count: Operand, region: &Region, reducer: &Reducer) {
        let joining = Joining {
            reducer,
            fault: "fault",
        };
        let rows = self.request.group_size as usize / LANES;
        let [zero, one, lanes, block] = [0, 1, LANES, BLOCK].map(|n| self.long(n));
        self.line(format!(
            "let positions: u64 = {};",
            bare(&self.operand(count))
        ));
        if rows == 1 {
            self.line(format!("let begin: u64 = {zero};\nlet end: u64 = positions;\nlet filled: u32 = u32(min(positions, {lanes}));"));
        } else {
            let (rows, shortest) = (self.long(rows), BLOCK.ilog2());
            self.line(format!(
                "var power: u32 = {shortest}u;
                while (({one} << power) < positions / {rows} + min(positions % {rows}, {one})) {{ power += 1u; }}
                let run: u64 = {one} << power;
                let begin: u64 = min(u64(t / {LANES}u) << power, positions);
                let end: u64 = begin + min(run, positions - begin);
                let filled: u32 = u32(positions >> power) * {LANES}u + u32(min(positions & (run - {one}), {lanes}));"
            ));
        }
        self.line(format!(
            "var position: u64 = begin + u64(t % {LANES}u);\nvar total: {};",
            self.reduced_type(reducer)
        ));
        let levels = count.bits().map_or(LEVELS, |count| {
            (count.div_ceil(BLOCK as u64).next_power_of_two().ilog2() as usize).min(LEVELS)
        });
        self.start_tree(reducer, levels);
        self.repeat("while (position < end)", None, true, |this| {
            this.line(format!(
                "let first: u64 = position;\nlet stop: u64 = first + min(end - first, {block});"
            ));
            this.repeat(
                &format!("for (; position < stop; position += {lanes})"),
                None,
                false,
                |this| {
                    this.define(region.parameters[0], "position");
                    this.block(&region.body);
                    let value = this.pack_operands(&region.results);
                    this.line(format!(
                        "let value: {} = {};",
                        this.reduced_type(reducer),
                        bare(&value)
                    ));
                    this.accumulate(joining, "position == first", "value");
                },
            );
            this.add_to_tree(
                joining,
                (&format!("(first - begin) / {block}"), Type::U64),
                "position >= end",
            );
        });
        self.join_rows(joining);
        self.join_lanes(joining);
        let exchange = self.exchange(reducer);
        self.line(format!("if (t == 0u) {{ {exchange}[0] = total; }}"));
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
