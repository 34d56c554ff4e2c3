//! The steps of a launch's reduction: each tile becomes a node, and the last node the result.

use super::convention::Entry;
use super::convention::header::{NODES, RESULT, SOURCE, TARGET};
use super::convention::status::{IN_REDUCER, TICKETS};
use super::failures::{Fault, unless_failed};
use super::folds::{Crew, Folder, TURNS, survivors};
use super::items::is_heavy;
use super::jam::Jam;
use super::options::{Options, Tiling};
use super::serial;
use super::slots::{Slots, slot_bytes, store_result};
use super::step::Step;
use super::write::{Array, Variables, forever, ir, leave_if, small, stride};
use crate::ir::prim::{Rmw, Type};
use crate::ir::visit::join_can_fail;
use crate::ir::{
    ACCUMULATORS as LANES, Access, BLOCK, Barrier, Builder, Operand, Region, Statement,
};

/// The bytes that a thread should load at once. It is more than for items alone, since a range has
/// 16 times fewer threads here.
const IN_FLIGHT: usize = 128;
/// The most local memory that is spent on a thread's having several lanes, or on a block's values.
const SPARE_BYTES: usize = 16 << 10;
/// The blocks of nodes that each row joins in a step of its own, so that such steps are few.
const NODE_BLOCKS: usize = 8;
/// The local memory that a group needs beside its slots.
const FLAG_BYTES: usize = 16;

/// The threads in a group, for which there is enough local memory.
pub fn fit(options: &Options, needed: impl Fn(usize) -> usize) -> Result<usize, String> {
    let (mut threads, most) = (options.group_size, options.local_bytes);
    while threads > LANES && needed(threads) > most {
        threads /= 2;
    }
    match needed(threads) {
        needed if needed > most => Err(format!(
            "its reduction needs {needed} bytes of local memory, and this device has {most}"
        )),
        _ => Ok(threads),
    }
}

/// Whether a group can hold the values of a block, so that heavy items need not take turns in a thread.
pub fn can_stage(slot_bytes: usize, local_bytes: usize) -> bool {
    BLOCK * slot_bytes + FLAG_BYTES <= local_bytes.min(SPARE_BYTES + FLAG_BYTES)
}

/// How a group gets from its operands to its rows.
enum Form {
    /// Each thread joins its lane of its row's blocks.
    Lanes,
    /// Each thread has several neighbouring lanes of a block, and runs several items at once.
    Jammed(Jam),
    /// The threads share the items of one block, and the first row joins their values.
    Staged,
}

/// Runs the pass.
pub fn run(
    builder: &mut Builder,
    region: &mut Region,
    options: &Options,
) -> Result<Tiling, String> {
    Step::write(builder, region, options, |b, step| {
        let reducer = step.reducer.as_ref().ok_or("it does not reduce")?;
        let (slot_bytes, is_serial) = (slot_bytes(reducer), options.serial_groups);
        let threads = match is_serial {
            true => options.group_size,
            false => fit(options, |threads| threads * slot_bytes + FLAG_BYTES)?,
        };
        let widest = SPARE_BYTES.min(options.local_bytes / 2) / (threads * slot_bytes);
        let form = match options.entry {
            _ if is_serial || !options.strides => Form::Lanes,
            Entry::Blocks if is_heavy(&step.item) && can_stage(slot_bytes, options.local_bytes) => {
                Form::Staged
            }
            Entry::Blocks => {
                Jam::new(b, &step, IN_FLIGHT, widest).map_or(Form::Lanes, Form::Jammed)
            }
            _ => Form::Lanes,
        };
        let (tile, slots) = match &form {
            Form::Staged => (BLOCK, BLOCK.max(threads)),
            Form::Jammed(jam) => (TURNS * threads * jam.width, threads * jam.width),
            Form::Lanes if options.entry == Entry::FoldNodes && options.strides => {
                (TURNS * threads * NODE_BLOCKS, threads)
            }
            Form::Lanes => (TURNS * threads, threads),
        };
        if is_serial && !serial::has_room(reducer, tile as u64, LANES) {
            return Err("it reduces a type that is too large for this device".to_owned());
        }
        let crew = Crew {
            t: if is_serial { small(0) } else { step.t },
            size: if is_serial { 1 } else { threads },
            shuffles: options.shuffles,
        };
        let (result, reducer_fault) = (unless_failed(b, RESULT), Fault::new(b));
        let reduction = Reduction {
            step: &step,
            folder: Folder {
                reducer,
                crew,
                fault: Some(reducer_fault),
            },
            tile,
            exchange: Slots::local(b, reducer, slots),
            source: Slots::heap(b, reducer, SOURCE, Access::Read),
            target: Slots::heap(b, reducer, TARGET, Access::Write),
            is_last: ir!(b, ne(result, 0)),
            fault: Fault::new(b),
            position: b.variable(small(0)),
        };
        let one_tile = |b: &mut Builder, number: Operand| match is_serial {
            true => reduction.serial_tile(b, number),
            false => reduction.tile(b, &form, number),
        };
        if options.strides {
            // With no positions there is still a tile, which gives the identity.
            let tiles = ir!(b, max(div_ceil({ step.count }, tile), 1));
            stride(b, (step.group, tiles), step.groups, one_tile);
        } else {
            one_tile(b, step.group);
        }
        if step.can_fail {
            let (has_failed, p) = (reduction.fault.is_set(b), b.get(reduction.position));
            reduction.fault.log(b, has_failed, p);
        }
        if join_can_fail(reducer, &b.program.functions) {
            let has_failed = reducer_fault.is_set(b);
            reducer_fault.log(b, has_failed, small(IN_REDUCER));
        }
        Ok(Tiling {
            group_size: crew.size,
            tile,
            grain: tile,
            slot_bytes,
            finishes: options.finishes && !is_serial,
        })
    })
}

struct Reduction<'a> {
    step: &'a Step<'a>,
    folder: Folder<'a>,
    tile: usize,
    exchange: Slots<'a>,
    source: Slots<'a>,
    target: Slots<'a>,
    /// Whether the step writes the result.
    is_last: Operand,
    /// An item's failure, and the local that has its position.
    fault: Fault,
    position: usize,
}

impl Reduction<'_> {
    /// The operand at a position of the step.
    fn operand(&self, b: &mut Builder, p: Operand) -> Vec<Operand> {
        if !self.step.options.entry.runs_items() {
            return self.source.load(b, p);
        }
        let narrow = b.cast(Type::U32, p);
        b.set(self.position, narrow);
        self.step.run_item(b, p)
    }

    /// Adds code that runs items, unless one of this thread's has failed.
    fn attempt(&self, b: &mut Builder, write: impl FnOnce(&mut Builder)) {
        if !self.step.can_fail {
            return write(b);
        }
        let has_failed = self.fault.is_set(b);
        b.branch(has_failed, |_| {}, |b| _ = self.fault.catch(b, write));
    }

    /// A tile's first position, and its positions.
    fn extent(&self, b: &mut Builder, number: Operand) -> (Operand, Operand) {
        let (first, count) = (ir!(b, mul(number, { self.tile })), self.step.count);
        (
            first,
            ir!(b, min(sub(count, min(first, count)), { self.tile })),
        )
    }

    fn serial_tile(&self, b: &mut Builder, number: Operand) {
        let (folder, (first, count)) = (self.folder, self.extent(b, number));
        let are_nodes = self.step.options.entry == Entry::FoldNodes;
        self.attempt(b, |b| {
            let operand = &mut |b: &mut Builder, k| {
                let p = ir!(b, add(long(first), k));
                self.operand(b, p)
            };
            let block = if are_nodes { LANES } else { BLOCK };
            let (lanes, filled) =
                serial::fold(b, folder, (count, self.tile as u64), block, operand);
            let finish = |b: &mut Builder| {
                let result = serial::finish(b, folder, &lanes, filled).get(b);
                store_result(b, folder.reducer, &result);
            };
            b.branch(self.is_last, finish, |b| {
                b.count((small(0), filled), 1, false, |b, lane| {
                    let (values, slot) =
                        (lanes.get(b, lane), ir!(b, add(mul(number, LANES), lane)));
                    self.target.store(b, slot, &values);
                });
            });
        });
    }

    fn tile(&self, b: &mut Builder, form: &Form, number: Operand) {
        let (folder, options) = (self.folder, self.step.options);
        let (total, (first, count)) = (folder.variables(b), self.extent(b, number));
        match form {
            Form::Lanes => {
                let (filled, are_nodes) = (b.variable(small(0)), options.entry == Entry::FoldNodes);
                let operand = &mut |b: &mut Builder, k| {
                    let p = b.add(first, k);
                    self.operand(b, p)
                };
                self.attempt(b, |b| {
                    folder.shares(
                        b,
                        &total,
                        (count, self.tile as u64),
                        are_nodes,
                        filled,
                        operand,
                    )
                });
                // A thread that failed in an earlier tile has not counted them.
                let filled = if self.step.can_fail {
                    survivors(b, count, BLOCK.ilog2())
                } else {
                    b.get(filled)
                };
                folder.gather(b, &total, Some(self.exchange), filled);
            }
            Form::Jammed(jam) => self.jammed(b, jam, &total, (first, count)),
            Form::Staged => self.staged(b, &total, (first, count)),
        }
        let filled = ir!(b, min(count, LANES));
        match options.finishes {
            true => self.climb(b, &total, number, filled),
            false => self.leave(b, &total, number, filled),
        }
        if options.strides {
            folder.crew.meet(b, Barrier::Local);
        }
    }

    fn jammed(
        &self,
        b: &mut Builder,
        jam: &Jam,
        total: &Variables,
        (first, count): (Operand, Operand),
    ) {
        let (folder, slot) = (self.folder, ir!(b, mul({ self.step.t }, { jam.width })));
        let block = ir!(b, mul(div(slot, LANES), BLOCK));
        let own = ir!(b, add(block, rem(slot, LANES)));
        let whole = |b: &mut Builder| {
            let totals = Vec::from_iter((0..jam.width).map(|_| folder.variables(b)));
            let begin = b.add(first, own);
            stride(
                b,
                (small(0), small(BLOCK)),
                small(jam.runs * LANES),
                |b, k| {
                    let firsts = Vec::from_iter(
                        (0..jam.runs).map(|run| ir!(b, add(add(begin, k), { run * LANES }))),
                    );
                    for (item, value) in jam.run(b, self.step, &firsts).iter().enumerate() {
                        let is_first = if item < jam.width {
                            ir!(b, eq(k, 0))
                        } else {
                            Operand::truth(false)
                        };
                        folder.accumulate(b, &totals[item % jam.width], is_first, value);
                    }
                },
            );
            for (lane, total) in totals.iter().enumerate() {
                let (values, slot) = (total.get(b), ir!(b, add(slot, lane)));
                self.exchange.store(b, slot, &values);
            }
        };
        let is_whole = ir!(b, le(add(block, BLOCK), count));
        b.when(is_whole, whole);
        // The first row takes the one block that is not whole, a lane to each thread.
        folder.crew.first(b, LANES, |b| {
            let (rows, t) = (ir!(b, div(count, BLOCK)), self.step.t);
            let own = ir!(b, add(mul(rows, BLOCK), t));
            let has_share = b.lt(own, count);
            b.when(has_share, |b| {
                let range = (b.add(first, own), b.sub(count, own));
                folder.chain(b, total, range, &mut |b, p| self.operand(b, p));
                let (values, slot) = (total.get(b), ir!(b, add(mul(rows, LANES), t)));
                self.exchange.store(b, slot, &values);
            });
        });
        let filled = survivors(b, count, BLOCK.ilog2());
        folder.join_rows(
            b,
            total,
            self.exchange,
            (filled, folder.crew.size * jam.width),
        );
    }

    fn staged(&self, b: &mut Builder, total: &Variables, (first, count): (Operand, Operand)) {
        let (folder, crew, exchange) = (self.folder, self.folder.crew, self.exchange);
        self.attempt(b, |b| {
            stride(b, (crew.t, count), small(crew.size), |b, k| {
                let p = b.add(first, k);
                let values = self.operand(b, p);
                exchange.store(b, k, &values);
            });
        });
        crew.meet(b, Barrier::Local);
        crew.first(b, LANES, |b| {
            let length = ir!(b, sub(max(count, { crew.t }), { crew.t }));
            folder.chain(b, total, (crew.t, length), &mut |b, k| exchange.load(b, k));
            let own = total.get(b);
            exchange.store(b, crew.t, &own);
        });
        if !crew.shuffles {
            crew.meet(b, Barrier::Local);
        }
    }

    /// Writes the result, or else a node for a later step.
    fn leave(&self, b: &mut Builder, total: &Variables, number: Operand, filled: Operand) {
        let folder = self.folder;
        let finish = |b: &mut Builder| {
            folder.join_lanes(b, total, Some(self.exchange), filled);
            folder.crew.first(b, 1, |b| {
                let result = total.get(b);
                store_result(b, folder.reducer, &result);
            });
        };
        b.branch(self.is_last, finish, |b| {
            folder.store_node(b, self.target, total, number, filled)
        });
    }

    /// Takes a tile's node up a tree. At each level the last group to store its node joins it with its
    /// siblings, and the others stop. The order of the joins does not depend on which is last.
    fn climb(&self, b: &mut Builder, total: &Variables, number: Operand, filled: Operand) {
        let (folder, crew) = (self.folder, self.folder.crew);
        let (siblings, span) = (TURNS * crew.size / LANES, TURNS * crew.size);
        let (status, flag) = (
            Array::status(b, Access::Atomic),
            Array::local(b, Type::U32, 1),
        );
        let stored = Slots::heap(b, folder.reducer, NODES, Access::Atomic);
        let slots = survivors(b, self.step.count, self.tile.ilog2());
        // The node, its slots, those of its level, and where that level's slots and counters begin.
        let level = Variables::new(b, [Type::U32; 5]);
        level.set(b, &[number, filled, slots, small(0), small(TICKETS)]);
        forever(b, |b, label| {
            let [node, filled, slots, start, tickets] = level.get(b)[..] else {
                unreachable!("a level has five numbers")
            };
            let (nodes, parent) = (ir!(b, div_ceil(slots, LANES)), ir!(b, div(node, siblings)));
            let is_root = ir!(b, le(nodes, 1));
            leave_if(b, is_root, label, |b| {
                self.leave(b, total, small(0), filled)
            });
            let stored = stored.after(b, start);
            folder.store_node(b, stored, total, node, filled);
            crew.first(b, LANES, |b| b.push(Statement::Barrier(Barrier::Fence)));
            crew.meet(b, Barrier::Group);
            let (first, counter) = (ir!(b, mul(parent, span)), b.add(tickets, parent));
            let count = ir!(b, min(sub(slots, first), span));
            crew.first(b, 1, |b| {
                b.push(Statement::Barrier(Barrier::Fence));
                let before = status.change(b, Rmw::Add, counter, 1);
                let is_last = ir!(b, eq(add(before, 1), div_ceil(count, LANES)));
                b.when(is_last, |b| {
                    status.store(b, counter, 0);
                    b.push(Statement::Barrier(Barrier::Fence));
                });
                let bit = ir!(b, bits(is_last));
                flag.store(b, 0, bit);
            });
            crew.meet(b, Barrier::Group);
            let is_last = flag.load(b, 0);
            let stops = ir!(b, eq(is_last, 0));
            leave_if(b, stops, label, |_| {});
            let family = stored.after(b, first);
            let shared = b.variable(small(0));
            folder.shares(b, total, (count, span as u64), true, shared, &mut |b, k| {
                family.load(b, k)
            });
            let shared = b.get(shared);
            folder.gather(b, total, Some(self.exchange), shared);
            let next = [
                parent,
                ir!(b, min(count, LANES)),
                survivors(b, slots, span.ilog2()),
                ir!(b, add(start, mul(nodes, LANES))),
                ir!(b, add(tickets, div_ceil(nodes, siblings))),
            ];
            level.set(b, &next);
        });
    }
}
