//! A team's code, as each of its threads runs it.
//!
//! Every thread runs the code between the team's loops, so all agree on every value and branch
//! there. Only the first thread writes to memory. A barrier parts each such write from the reads
//! before and after it, and whatever only that thread can know is passed to the others.

use super::failures::Fault;
use super::folds::{Crew, Folder, shuffle, survivors};
use super::serial;
use super::slots::{Slots, slot_bytes};
use super::write::{Array, Term, coordinates, ir, leave_if, saturating_product, small};
use crate::ir::prim::Type;
use crate::ir::visit::{any, can_fail, walk};
use crate::ir::{
    ACCUMULATORS as LANES, Access, BLOCK, Barrier, Builder, Expression, Leaf, Operand, Origin,
    Reducer, Region, Statement, Value, intern,
};
use crate::table::ByNumber;

/// The most numbers that the first thread passes to the others at once.
pub const MAILBOX: usize = 32;
/// The check of a thread that has stopped because another of its team failed.
pub const ANOTHERS: u32 = u32::MAX;

/// What takes the place of a team's first reduction, if that is cut into parts of `1 << power`. Their
/// nodes are at the place in a `word` of the header.
#[derive(Clone, Copy)]
pub enum Part {
    /// The part with this number, which makes this node.
    One {
        number: Operand,
        power: Operand,
        word: usize,
        node: Operand,
    },
    /// The nodes of all of them, from this one on.
    All {
        power: Operand,
        word: usize,
        node: Operand,
    },
}

/// What has been done to writable memory since the last barrier.
#[derive(Clone, Copy, Default)]
struct Unsettled {
    /// Every thread has read it, or soon will.
    reads: bool,
    /// The first thread has written it, or soon will.
    writes: bool,
}

const READS: Unsettled = Unsettled {
    reads: true,
    writes: false,
};
const WRITES: Unsettled = Unsettled {
    reads: false,
    writes: true,
};
const BOTH: Unsettled = Unsettled {
    reads: true,
    writes: true,
};

/// The threads of a team, while their code is written.
pub struct Members {
    /// See [`Part`].
    pub part: Option<Part>,
    crew: Crew,
    /// The team's number in its group, and the teams there.
    row: Operand,
    teams: usize,
    fault: Fault,
    longest: u64,
    /// The barrier that orders all that a team can write.
    barrier: Barrier,
    /// The block that a failure of the whole team leaves.
    exit: usize,
    unsettled: Unsettled,
    /// The two words that say that a thread has failed, and the local that says which is next. They
    /// alternate, so that a slow thread does not act on an alarm for the next barrier.
    alarm: Option<Array>,
    phase: usize,
    mailbox: Option<Array>,
    exchanges: Vec<(Vec<Leaf>, usize)>,
    is_declared: ByNumber<bool>,
    is_used: ByNumber<bool>,
}

impl Members {
    /// Those of one of a group's teams, none of which reduces more than `longest` positions.
    pub fn new(
        b: &mut Builder,
        crew: Crew,
        (row, teams): (Operand, usize),
        fault: Fault,
        longest: u64,
    ) -> Self {
        let writes_buffers = (b.program.memories.iter()).any(|memory| {
            memory.access != Access::Read && matches!(memory.origin, Origin::Buffer(_))
        });
        Self {
            part: None,
            crew,
            row,
            teams,
            fault,
            longest,
            barrier: if writes_buffers {
                Barrier::Group
            } else {
                Barrier::Local
            },
            exit: 0,
            unsettled: Unsettled::default(),
            alarm: None,
            phase: b.variable(small(0)),
            mailbox: None,
            exchanges: Vec::new(),
            is_declared: ByNumber::new(false),
            is_used: ByNumber::new(false),
        }
    }

    /// Adds what must come before all the items. Gives whether some of their threads can fail alone.
    pub fn start(&self, b: &mut Builder) -> bool {
        if let Some(alarm) = self.alarm {
            self.crew.first(b, 2, |b| {
                let word = ir!(b, add(mul({ self.row }, 2), { self.crew.t }));
                alarm.store(b, word, 0);
            });
            self.crew.meet(b, Barrier::Local);
        }
        self.alarm.is_some()
    }

    /// Adds a team's item, which gives these results. The checks that are left are those of the whole team.
    pub fn item(&mut self, b: &mut Builder, item: &Region, exit: usize) {
        let mut note = |operand: &Operand| {
            if let Operand::Value(value) = operand {
                self.is_used.set(value.id, true);
            }
        };
        item.results.iter().for_each(&mut note);
        walk(&item.body, &mut |statement| {
            statement.operands(&mut note);
            statement
                .region()
                .inspect(|region| region.results.iter().for_each(&mut note));
        });
        self.exit = exit;
        self.block(b, &item.body);
        // The next team of these threads has the same local memory.
        let is_local = |memory: &crate::ir::Memory| matches!(memory.origin, Origin::Group(_));
        if b.program.memories.iter().any(is_local) {
            self.settle(b, BOTH);
        }
    }

    fn block(&mut self, b: &mut Builder, block: &[Statement]) {
        block
            .iter()
            .for_each(|statement| self.statement(b, statement));
    }

    fn note(&mut self, done: Unsettled) {
        self.unsettled.reads |= done.reads;
        self.unsettled.writes |= done.writes;
    }

    /// Adds a barrier if any of these is unsettled.
    fn settle(&mut self, b: &mut Builder, which: Unsettled) {
        if self.unsettled.reads && which.reads || self.unsettled.writes && which.writes {
            self.meet(b);
        }
    }

    fn meet(&mut self, b: &mut Builder) {
        self.crew.meet(b, self.barrier);
        self.unsettled = Unsettled::default();
    }

    fn statement(&mut self, b: &mut Builder, statement: &Statement) {
        let access_of = |b: &Builder, one: &Statement| {
            one.place()
                .map(|place| b.program.memories[place.memory].access)
        };
        let needs_order = |b: &Builder| {
            any(std::slice::from_ref(statement), &|inner| {
                inner.region().is_some()
                    || access_of(b, inner).is_some_and(|access| access != Access::Read)
            })
        };
        let is_alone = self.crew.size == 1;
        match (statement, access_of(b, statement)) {
            (Statement::TeamLoop { extent, region }, _) => {
                self.apart(b, statement, |this, b, rank| {
                    this.team_loop(b, extent, region, rank)
                });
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
                let values = self.team_reduce(b, statement, *count, region, reducer);
                (results.iter().zip(values)).for_each(|(&result, value)| b.define(result, value));
            }
            (Statement::Let(value, expression), Some(Access::Atomic))
                if !is_alone && self.is_used.get(value.id) =>
            {
                let found = b.variable(0.of(value.ty));
                self.lone(b, statement, &[found], |b| {
                    let old = b.compute(*expression);
                    b.set(found, old);
                });
                let old = b.get(found);
                b.define(*value, old);
            }
            (Statement::Store(..), _) | (Statement::Let(..), Some(Access::Atomic)) => {
                self.settle(b, READS);
                self.crew.first(b, 1, |b| b.push(statement.clone()));
                self.note(WRITES);
            }
            (Statement::Let(..), Some(Access::Write)) => {
                self.settle(b, WRITES);
                self.note(READS);
                b.push(statement.clone());
            }
            (
                &Statement::If {
                    condition,
                    ref then,
                    ref otherwise,
                },
                _,
            ) => {
                let before = self.unsettled;
                let then = b.nested(|b| self.block(b, then));
                let after = std::mem::replace(&mut self.unsettled, before);
                let otherwise = b.nested(|b| self.block(b, otherwise));
                self.note(after);
                b.push(Statement::If {
                    condition,
                    then,
                    otherwise,
                });
            }
            (Statement::Block { .. } | Statement::Loop { .. } | Statement::For { .. }, _)
                if needs_order(b) =>
            {
                match self
                    .changed_by_lone_loop(b, statement)
                    .filter(|_| !is_alone)
                {
                    Some(changed) => {
                        self.lone(b, statement, &changed, |b| b.push(statement.clone()))
                    }
                    None => self.together(b, statement.clone()),
                }
            }
            _ => {
                if let Statement::Set(slot, _) = statement {
                    self.is_declared.set(slot.local, true);
                }
                b.push(statement.clone());
            }
        }
    }

    /// Adds a block or a loop that all threads run, each turn of which begins with nothing unsettled.
    fn together(&mut self, b: &mut Builder, mut statement: Statement) {
        self.settle(b, BOTH);
        let repeats = statement.is_loop();
        for block in statement.blocks_mut() {
            *block = b.nested(|b| {
                self.block(b, block);
                if repeats && !matches!(block.last(), Some(Statement::Break(_))) {
                    self.settle(b, BOTH);
                }
            });
        }
        b.push(statement);
        self.note(BOTH);
    }

    /// If a loop is best left to the first thread, the locals that it changes. That is one that
    /// writes to memory, as a scan's does, and would otherwise have barriers in every turn.
    fn changed_by_lone_loop(&self, b: &Builder, statement: &Statement) -> Option<Vec<usize>> {
        let (mut changed, mut writes, mut is_closed) = (Vec::new(), false, !statement.escapes());
        walk(std::slice::from_ref(statement), &mut |inner| match inner {
            Statement::Set(slot, _) if b.locals()[slot.local].length > 1 => is_closed = false,
            Statement::Set(slot, _) if self.is_declared.get(slot.local) => {
                _ = intern(&mut changed, slot.local)
            }
            Statement::Store(..) | Statement::Let(_, Expression::Atomic(..)) => writes = true,
            _ => is_closed &= inner.region().is_none(),
        });
        (writes && is_closed && changed.len() <= MAILBOX).then_some(changed)
    }

    /// Has the first thread run a statement's code, and then gives all threads its values of some locals.
    fn lone(
        &mut self,
        b: &mut Builder,
        statement: &Statement,
        locals: &[usize],
        write: impl FnOnce(&mut Builder),
    ) {
        let crew = self.crew;
        let is_mailed = !locals.is_empty() && !crew.is_one_row();
        let mailbox = is_mailed
            .then(|| *(self.mailbox).get_or_insert_with(|| Array::local(b, Type::U64, MAILBOX)));
        self.apart(b, statement, |this, b, _| {
            crew.first(b, 1, |b| {
                this.attempt(b, write);
                for (k, &local) in locals.iter().enumerate() {
                    let bits = ir!(b, long(bits(get(local))));
                    mailbox.inspect(|mailbox| mailbox.store(b, k, bits));
                }
            });
        });
        for (k, &local) in locals.iter().enumerate() {
            let own = b.get(local);
            let first = match mailbox {
                Some(mailbox) => {
                    self.note(READS);
                    let bits = mailbox.load(b, k);
                    ir!(b, of_bits({ own.ty() }, bits))
                }
                None => shuffle(b, &[own], small(0))[0],
            };
            b.set(local, first);
        }
    }

    /// Adds code that a failure ends for this thread alone.
    fn attempt(&self, b: &mut Builder, write: impl FnOnce(&mut Builder)) {
        match self.crew.size {
            1 => write(b),
            _ => _ = self.fault.catch(b, write),
        }
    }

    /// Adds a statement's code, which the threads do not run alike, and the barrier after it. If it can
    /// fail, all threads then stop if any has. The code is given a `U64` local, which ranks their failures.
    fn apart(
        &mut self,
        b: &mut Builder,
        statement: &Statement,
        write: impl FnOnce(&mut Self, &mut Builder, usize),
    ) {
        self.settle(b, BOTH);
        let (rank, fault) = (b.variable(Operand::size(0)), self.fault);
        write(self, b, rank);
        if self.crew.size == 1 || !can_fail(std::slice::from_ref(statement), &b.program.functions) {
            return self.meet(b);
        }
        let alarm = *(self.alarm).get_or_insert_with(|| Array::local(b, Type::U32, 2 * self.teams));
        let (phase, has_failed) = (ir!(b, xor(get({ self.phase }), 1)), fault.is_set(b));
        let word = ir!(b, add(mul({ self.row }, 2), phase));
        b.set(self.phase, phase);
        b.when(has_failed, |b| {
            alarm.store(b, word, 1);
            let inner = ir!(b, add(low(min(get(rank), { u32::MAX - 1 })), 1));
            b.set(fault.inner, inner);
        });
        self.meet(b);
        let rung = alarm.load(b, word);
        let stops = ir!(b, ne(rung, 0));
        leave_if(b, stops, self.exit, |b| {
            let check = ir!(b, select(has_failed, get({ fault.check }), ANOTHERS));
            b.set(fault.check, check);
        });
    }

    /// The threads take the indices in turn.
    fn team_loop(&self, b: &mut Builder, extent: &[Operand], region: &Region, rank: usize) {
        let Crew { t, size, .. } = self.crew;
        let count = extent[1..]
            .iter()
            .fold(extent[0], |count, &next| saturating_product(b, count, next));
        let is_short = extent
            .iter()
            .all(|one| one.bits().is_some_and(|n| n < 1 << 31))
            && count.bits().is_some_and(|count| count < 1 << 31);
        let ty = if is_short { Type::U32 } else { Type::U64 };
        let (t, count) = (b.cast(ty, t), b.cast(ty, count));
        let extent = Vec::from_iter(extent.iter().map(|&one| b.cast(ty, one)));
        // A device's compiler unrolls a loop whose turns it can count.
        let is_even = count.bits().is_some_and(|count| count % size as u64 == 0);
        let (from, shift) = if is_even {
            (0.of(ty), t)
        } else {
            (t, 0.of(ty))
        };
        self.attempt(b, |b| {
            b.count((from, count), size as u64, false, |b, counter| {
                let position = b.add(counter, shift);
                let indices = coordinates(b, position, &extent);
                run(b, region, &indices, (rank, position));
            });
        });
    }

    fn team_reduce(
        &mut self,
        b: &mut Builder,
        statement: &Statement,
        count: Operand,
        region: &Region,
        reducer: &Reducer,
    ) -> Vec<Operand> {
        let (crew, fault, part) = (self.crew, self.fault, self.part.take());
        let most = count.bits().unwrap_or(self.longest);
        if crew.size == 1 {
            let (folder, rank) = (
                Folder {
                    reducer,
                    crew,
                    fault: None,
                },
                b.variable(count),
            );
            let operand =
                &mut |b: &mut Builder, position| run(b, region, &[position], (rank, position));
            let (lanes, filled) = serial::fold(b, folder, (count, most), BLOCK, operand);
            return serial::finish(b, folder, &lanes, filled).get(b);
        }
        let folder = Folder {
            reducer,
            crew,
            fault: Some(fault),
        };
        let (total, exchange) = (folder.variables(b), self.exchange(b, reducer));
        let (mut first, mut count) = (Operand::size(0), count);
        let mut nodes = None;
        match part {
            Some(Part::One { number, power, .. }) => {
                first = ir!(b, min(shl(long(number), power), count));
                count = ir!(b, min(sub(count, first), shl({ Operand::size(1) }, power)));
            }
            Some(Part::All { power, word, node }) => {
                let (all, skipped) = (
                    Slots::heap(b, reducer, word, Access::Read),
                    ir!(b, mul(node, LANES)),
                );
                (nodes, count) = (Some(all.after(b, skipped)), survivors(b, count, power));
            }
            None => {}
        }
        if most < 1 << 31 {
            count = b.cast(Type::U32, count);
        }
        let lanes = ir!(b, low(min(count, LANES)));
        self.apart(b, statement, |this, b, rank| {
            let operand = &mut |b: &mut Builder, k| match nodes {
                Some(nodes) => nodes.load(b, k),
                None => {
                    let position = ir!(b, add(first, long(k)));
                    run(b, region, &[position], (rank, position))
                }
            };
            let filled = b.variable(small(0));
            this.attempt(b, |b| {
                folder.shares(b, &total, (count, most), nodes.is_some(), filled, operand)
            });
            // What is left of a failed thread's total may fail a join, and that must rank last.
            let has_failed = fault.is_set(b);
            b.branch(has_failed, |_| {}, |b| b.set(rank, u64::MAX.of(Type::U64)));
            let filled = b.get(filled);
            folder.gather(b, &total, exchange, filled);
            if let Some(Part::One { word, node, .. }) = part {
                let target = Slots::heap(b, reducer, word, Access::Write);
                return folder.store_node(b, target, &total, node, lanes);
            }
            folder.join_lanes(b, &total, exchange, lanes);
            if let Some(exchange) = exchange {
                crew.first(b, 1, |b| {
                    let result = total.get(b);
                    exchange.store(b, small(0), &result);
                });
            }
        });
        match exchange {
            Some(exchange) => {
                self.note(READS);
                exchange.load(b, small(0))
            }
            None => {
                let own = total.get(b);
                shuffle(b, &own, small(0))
            }
        }
    }

    /// The slots through which the threads pass values of a reducer's type, if they need any.
    fn exchange<'a>(&mut self, b: &mut Builder, reducer: &'a Reducer) -> Option<Slots<'a>> {
        if self.crew.is_one_row() {
            return None;
        }
        let known = self
            .exchanges
            .iter()
            .find(|(leaves, _)| *leaves == reducer.leaves);
        let memory = known.map(|known| known.1).unwrap_or_else(|| {
            let memory = b.memory(Origin::Group(self.crew.size), slot_bytes(reducer));
            self.exchanges.push((reducer.leaves.clone(), memory));
            memory
        });
        Some(Slots::of(memory, reducer))
    }
}

/// Adds a region's code for one turn, whose position goes to a local, and gives its results.
fn run(
    b: &mut Builder,
    region: &Region,
    indices: &[Operand],
    (rank, position): (usize, Operand),
) -> Vec<Operand> {
    let position = b.cast(Type::U64, position);
    b.set(rank, position);
    let parameters: &[Value] = &region.parameters;
    for (&parameter, &index) in parameters.iter().zip(indices) {
        let index = b.cast(Type::U64, index);
        b.define(parameter, index);
    }
    b.block.extend(region.body.iter().cloned());
    region.results.clone()
}
