//! The fixed order of a reduction, as the threads of a group or a team follow it.
//!
//! Thread `t` has the row `t / 32` and the lane `t % 32`. Each row takes a run of blocks that is a
//! whole subtree, so the threads meet only at the end. There the rows join as a tree, lane by lane,
//! and then the lanes by halves. An empty operand is always skipped, never replaced by the identity.

use super::calls;
use super::failures::Fault;
use super::slots::{Slots, slot_bytes};
use super::write::{Term, Variables, forever, ir, leave_if, small, stride};
use crate::ir::prim::Type;
use crate::ir::visit::join_can_fail;
use crate::ir::{
    ACCUMULATORS as LANES, BLOCK, Barrier, Builder, Expression, Operand, Reducer, Slot, Statement,
};

/// The operands of a block that one thread joins.
pub const TURNS: usize = BLOCK / LANES;
/// The most levels of a tree of blocks. No device could fill them.
const MOST_LEVELS: u32 = 40;
/// The most bytes of a tree's waiting nodes, or of a block's operands, that a thread keeps in registers.
const MOST_HELD: usize = 256;
/// The most levels that it keeps there.
const MOST_HELD_LEVELS: usize = 6;

/// Writes the code that gives the operand at a position.
pub type Source<'s> = &'s mut dyn FnMut(&mut Builder, Operand) -> Vec<Operand>;

/// Threads that work together.
#[derive(Clone, Copy)]
pub struct Crew {
    /// This thread's number among them.
    pub t: Operand,
    /// How many they are.
    pub size: usize,
    /// Whether a row may shuffle.
    pub shuffles: bool,
}

impl Crew {
    /// Whether they need no local memory to pass numbers.
    pub fn is_one_row(self) -> bool {
        self.shuffles && self.size == LANES
    }

    /// Waits for all of them.
    pub fn meet(self, b: &mut Builder, barrier: Barrier) {
        if self.size > 1 {
            let barrier = if self.is_one_row() {
                Barrier::Row
            } else {
                barrier
            };
            b.push(Statement::Barrier(barrier));
        }
    }

    /// Adds code that only the first so many run.
    pub fn first(self, b: &mut Builder, threads: usize, write: impl FnOnce(&mut Builder)) {
        let takes_part = match threads < self.size {
            true => ir!(b, lt({ self.t }, threads)),
            false => Operand::truth(true),
        };
        b.when(takes_part, write);
    }
}

/// The levels of a tree whose leaves each cover `each` of at most `most` positions.
pub fn levels(most: u64, each: usize) -> usize {
    let leaves = most.div_ceil(each as u64).min(1 << MOST_LEVELS);
    leaves.next_power_of_two().ilog2() as usize
}

/// The slots that are left of some positions once each run of `1 << power` is a node.
pub fn survivors(b: &mut Builder, count: Operand, power: impl Term) -> Operand {
    let power = power.of(count.ty());
    let whole = b.shr(count, power);
    ir!(
        b,
        low(add(
            mul(whole, LANES),
            min(sub(count, shl(whole, power)), LANES)
        ))
    )
}

/// A local array for each leaf of a value.
pub struct Arrays(Vec<usize>);

impl Arrays {
    /// New ones, of at least two elements.
    pub fn new(b: &mut Builder, reducer: &Reducer, length: usize) -> Self {
        Self(Vec::from_iter(reducer.leaves.iter().map(|leaf| {
            let local = b.local(leaf.ty, length.max(2));
            b.set(local, 0.of(leaf.ty));
            local
        })))
    }

    fn slots(&self, b: &mut Builder, index: Operand) -> Vec<Slot> {
        let index = b.cast(Type::U64, index);
        let slot = |&local| Slot {
            index,
            ..Slot::whole(local)
        };
        self.0.iter().map(slot).collect()
    }

    /// Reads an element.
    pub fn get(&self, b: &mut Builder, index: Operand) -> Vec<Operand> {
        let slots = self.slots(b, index).into_iter();
        slots.map(|slot| b.compute(Expression::Get(slot))).collect()
    }

    /// Writes an element.
    pub fn set(&self, b: &mut Builder, index: Operand, values: &[Operand]) {
        for (slot, &value) in self.slots(b, index).into_iter().zip(values) {
            b.push(Statement::Set(slot, value));
        }
    }
}

/// A reducer at work.
#[derive(Clone, Copy)]
pub struct Folder<'a> {
    /// The reducer.
    pub reducer: &'a Reducer,
    /// The threads.
    pub crew: Crew,
    /// Where the reducer's failures go, after which the thread goes on with zeros. Without it, they stay checks.
    pub fault: Option<Fault>,
}

impl Folder<'_> {
    /// New variables for one of its values.
    pub fn variables(self, b: &mut Builder) -> Variables {
        Variables::new(b, self.reducer.leaves.iter().map(|leaf| leaf.ty))
    }

    fn call(self, b: &mut Builder, function: usize, arguments: &[Operand]) -> Vec<Operand> {
        let fails = join_can_fail(self.reducer, &b.program.functions);
        let Some(fault) = self.fault.filter(|_| fails) else {
            return calls::call(b, function, arguments);
        };
        let (result, has_failed) = (self.variables(b), fault.is_set(b));
        let attempt = |b: &mut Builder| {
            let values = calls::call(b, function, arguments);
            result.set(b, &values);
        };
        b.branch(has_failed, |_| {}, |b| _ = fault.catch(b, attempt));
        result.get(b)
    }

    /// Joins two values.
    pub fn join(self, b: &mut Builder, left: &[Operand], right: &[Operand]) -> Vec<Operand> {
        self.call(b, self.reducer.join, &[left, right].concat())
    }

    /// Joins a value on the right of a total, or starts the total with it.
    pub fn accumulate(
        self,
        b: &mut Builder,
        total: &Variables,
        is_first: Operand,
        value: &[Operand],
    ) {
        let join = |b: &mut Builder| {
            let left = total.get(b);
            let joined = self.join(b, &left, value);
            total.set(b, &joined);
        };
        b.branch(is_first, |b| total.set(b, value), join);
    }

    /// Joins every 32nd of `length` operands, a `U32`, from left to right.
    pub fn chain(
        self,
        b: &mut Builder,
        total: &Variables,
        (first, length): (Operand, Operand),
        source: Source,
    ) {
        b.count((small(0), length), LANES as u64, false, |b, k| {
            let position = ir!(b, add(first, cast({ first.ty() }, k)));
            let (value, is_first) = (source(b, position), ir!(b, eq(k, 0)));
            self.accumulate(b, total, is_first, &value);
        });
    }

    /// Joins them as a tree. There is at least one, and all are loaded before any is needed.
    fn tree(
        self,
        b: &mut Builder,
        total: &Variables,
        (first, length): (Operand, Operand),
        source: Source,
    ) {
        let last = ir!(b, mul(div(sub(length, 1), LANES), LANES));
        let mut nodes = Vec::from_iter((0..TURNS).map(|k| {
            let position = ir!(
                b,
                add(first, cast({ first.ty() }, min(last, { k * LANES })))
            );
            (k, source(b, position))
        }));
        while nodes.len() > 1 {
            nodes = Vec::from_iter(nodes.chunks(2).map(|pair| {
                let ((k, left), (other, right)) = (&pair[0], &pair[1]);
                let (joined, exists) = (
                    self.join(b, left, right),
                    ir!(b, gt(length, { other * LANES })),
                );
                let leaves = joined.into_iter().zip(left);
                (
                    *k,
                    leaves
                        .map(|(both, &alone)| b.select(exists, both, alone))
                        .collect(),
                )
            }));
        }
        total.set(b, &nodes[0].1);
    }

    /// Joins this thread's share of `count <= most` operands into `total`. They are values, or else
    /// the slots of nodes. The local `filled` is first set to the number of threads that have a share.
    pub fn shares(
        self,
        b: &mut Builder,
        total: &Variables,
        (count, most): (Operand, u64),
        are_nodes: bool,
        filled: usize,
        source: Source,
    ) {
        let (Crew { t, size, .. }, ty) = (self.crew, count.ty());
        let rows = size / LANES;
        let is_tree = are_nodes
            && self.crew.shuffles
            && TURNS * slot_bytes(self.reducer) <= MOST_HELD
            && !join_can_fail(self.reducer, &b.program.functions);
        let block = if are_nodes && !is_tree { LANES } else { BLOCK };
        let levels = levels(most, block * rows);
        let (begin, end, sharers) = if rows == 1 {
            (0.of(ty), count, ir!(b, low(min(count, LANES))))
        } else {
            let mut power = block.ilog2().of(ty);
            if levels > 0 {
                let zeros = ir!(b, leading(div(sub(max(count, 1), 1), rows)));
                power = ir!(b, max(sub({ (8 * ty.size()).of(ty) }, zeros), power));
            }
            let begin = ir!(b, min(shl(cast(ty, div(t, LANES)), power), count));
            let end = ir!(
                b,
                add(begin, min(sub(count, begin), shl({ 1.of(ty) }, power)))
            );
            (begin, end, survivors(b, count, power))
        };
        b.set(filled, sharers);
        let first = ir!(b, add(begin, cast(ty, rem(t, LANES))));
        let mut one_block = |b: &mut Builder, first: Operand| {
            let length = ir!(b, low(min(sub(end, first), block)));
            match is_tree {
                true => self.tree(b, total, (first, length), source),
                false => self.chain(b, total, (first, length), source),
            }
        };
        if levels == 0 {
            let has_share = b.lt(first, end);
            return b.when(has_share, |b| one_block(b, first));
        }
        let is_held = levels <= MOST_HELD_LEVELS && levels * slot_bytes(self.reducer) <= MOST_HELD;
        let held = Vec::from_iter((0..levels).filter(|_| is_held).map(|_| self.variables(b)));
        let stack = (!is_held).then(|| Arrays::new(b, self.reducer, levels));
        stride(b, (first, end), block.of(ty), |b, first| {
            one_block(b, first);
            // A node waits at the level of each bit that is set in the number of blocks so far.
            let number = ir!(b, div(sub(first, begin), block));
            let is_last = ir!(b, le(sub(end, first), block));
            let level = ir!(b, trailing(not(number)));
            let due = ir!(b, select(is_last, number, and(number, not(add(number, 1)))));
            let join_left = |b: &mut Builder, left: Vec<Operand>| {
                let right = total.get(b);
                let joined = self.join(b, &left, &right);
                total.set(b, &joined);
            };
            for (k, node) in held.iter().enumerate() {
                let (is_due, is_free) = (ir!(b, ne(and(due, { 1 << k }), 0)), ir!(b, eq(level, k)));
                let (left, own) = (node.get(b), total.get(b));
                b.when(is_free, |b| node.set(b, &own));
                b.when(is_due, |b| join_left(b, left));
            }
            if let Some(stack) = &stack {
                let rest = b.variable(due);
                forever(b, |b, label| {
                    let now = b.get(rest);
                    let is_done = ir!(b, eq(now, 0));
                    leave_if(b, is_done, label, |_| {});
                    let (level, next) = (ir!(b, trailing(now)), ir!(b, and(now, sub(now, 1))));
                    let left = stack.get(b, level);
                    join_left(b, left);
                    b.set(rest, next);
                });
                let own = total.get(b);
                b.branch(is_last, |_| {}, |b| stack.set(b, level, &own));
            }
        });
    }

    /// Has the first `filled <= 32` threads write their totals as the node with this number.
    pub fn store_node(
        self,
        b: &mut Builder,
        slots: Slots,
        total: &Variables,
        number: Operand,
        filled: Operand,
    ) {
        let t = self.crew.t;
        let has_total = b.lt(t, filled);
        b.when(has_total, |b| {
            let (values, slot) = (total.get(b), ir!(b, add(mul(number, LANES), t)));
            slots.store(b, slot, &values);
        });
    }

    /// Joins the rows of the threads' totals into the first row's. `exchange` has a slot for each
    /// thread, unless the crew is one row.
    pub fn gather(
        self,
        b: &mut Builder,
        total: &Variables,
        exchange: Option<Slots>,
        filled: Operand,
    ) {
        if let Some(exchange) = exchange {
            let own = total.get(b);
            exchange.store(b, self.crew.t, &own);
            match self.crew.size {
                LANES => self.crew.meet(b, Barrier::Local),
                threads => self.join_rows(b, total, exchange, (filled, threads)),
            }
        }
    }

    /// Joins the rows of the first `filled <= most` slots, once all threads have written theirs. The
    /// first row of threads does it alone: the few joins cost less than a barrier for each level would.
    pub fn join_rows(
        self,
        b: &mut Builder,
        total: &Variables,
        exchange: Slots,
        (filled, most): (Operand, usize),
    ) {
        let Crew { t, shuffles, .. } = self.crew;
        self.crew.meet(b, Barrier::Local);
        self.crew.first(b, LANES, |b| {
            if most > LANES {
                let distance = b.variable(small(LANES));
                let test = |b: &mut Builder| {
                    let now = b.get(distance);
                    (b.lt(now, filled), now)
                };
                b.repeat(test, |b, now| {
                    let (end, twice) = (b.sub(filled, now), b.add(now, now));
                    stride(b, (t, end), twice, |b, k| {
                        self.join_slots(b, exchange, k, now)
                    });
                    b.set(distance, twice);
                });
            }
            let own = exchange.load(b, t);
            total.set(b, &own);
        });
        if !shuffles {
            self.crew.meet(b, Barrier::Local);
        }
    }

    fn join_slots(self, b: &mut Builder, slots: Slots, k: Operand, distance: Operand) {
        let other = b.add(k, distance);
        let (left, right) = (slots.load(b, k), slots.load(b, other));
        let joined = self.join(b, &left, &right);
        slots.store(b, k, &joined);
    }

    /// Shows each pair of lanes that the last 31 joins take, for one thread to join.
    pub fn halves(
        b: &mut Builder,
        filled: Operand,
        join: impl FnOnce(&mut Builder, Operand, Operand),
    ) {
        b.count((small(0), small(LANES.ilog2())), 1, false, |b, level| {
            let distance = ir!(b, shr({ small(LANES / 2) }, level));
            let pairs = ir!(b, min(sub(max(filled, distance), distance), distance));
            b.count((small(0), pairs), 1, false, |b, k| join(b, k, distance));
        });
    }

    /// After the rows, joins the lanes into the first thread's total.
    pub fn join_lanes(
        self,
        b: &mut Builder,
        total: &Variables,
        exchange: Option<Slots>,
        filled: Operand,
    ) {
        let Crew { t, shuffles, .. } = self.crew;
        match exchange.filter(|_| !shuffles) {
            Some(exchange) => self.crew.first(b, 1, |b| {
                Self::halves(b, filled, |b, k, distance| {
                    self.join_slots(b, exchange, k, distance)
                });
                // `t` is 0. Given that constant, a compiler may let every thread load, which Oclgrind calls a race.
                let first = exchange.load(b, t);
                total.set(b, &first);
            }),
            None => self.crew.first(b, LANES, |b| {
                for distance in (0..LANES.ilog2()).rev().map(|power| 1usize << power) {
                    let (own, other) = (total.get(b), ir!(b, xor(t, distance)));
                    let right = shuffle(b, &own, other);
                    let takes = ir!(b, and(lt(t, distance), lt(other, filled)));
                    b.when(takes, |b| {
                        self.accumulate(b, total, Operand::truth(false), &right)
                    });
                }
            }),
        }
        self.crew
            .first(b, 1, |b| self.unless_empty(b, total, filled));
    }

    /// Makes the total the identity if nothing was joined.
    pub fn unless_empty(self, b: &mut Builder, total: &Variables, filled: Operand) {
        let is_empty = ir!(b, eq(filled, 0));
        b.when(is_empty, |b| {
            let identity = self.call(b, self.reducer.identity, &[]);
            total.set(b, &identity);
        });
    }
}

/// Some numbers as another lane of the row has them.
pub fn shuffle(b: &mut Builder, values: &[Operand], lane: Operand) -> Vec<Operand> {
    Vec::from_iter(values.iter().map(|&value| match value.ty() {
        ty if ty.size() >= 4 => b.compute(Expression::Shuffle(value, lane)),
        ty => {
            let word = ir!(b, low(bits(value)));
            let word = b.compute(Expression::Shuffle(word, lane));
            ir!(b, of_bits(ty, word))
        }
    }))
}
