//! Shares a step's items among the threads of a grid.

use super::convention::header::TARGET;
use super::failures::Fault;
use super::jam::{Jam, WIDE};
use super::options::{Options, Tiling};
use super::slots::{Slots, slot_bytes};
use super::step::Step;
use super::write::{Term, ir, small, stride};
use crate::ir::prim::Type;
use crate::ir::visit::any;
use crate::ir::{ACCUMULATORS as LANES, Access, Builder, Operand, Region, Statement};

/// The items without loops that a thread of a CPU runs. There, reading the arguments costs a thread
/// more than such an item does.
const RUN: usize = 32;
/// The bytes that a thread of a GPU should load at once.
const IN_FLIGHT: usize = 32;

/// Whether an item may take long.
pub fn is_heavy(item: &Region) -> bool {
    any(&item.body, &Statement::is_loop)
}

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region, options: &Options) -> Tiling {
    Step::write(builder, region, options, |b, step| {
        let (threads, reducer) = (options.group_size, step.reducer.as_ref());
        let slots = reducer.map(|reducer| Slots::heap(b, reducer, TARGET, Access::Write));
        let (fault, position) = (Fault::new(b), b.variable(small(0)));
        let one_item = |b: &mut Builder, p: Operand| {
            let narrow = b.cast(Type::U32, p);
            b.set(position, narrow);
            let values = step.run_item(b, p);
            slots.inspect(|slots| slots.store(b, p, &values));
        };
        let mut tile = threads;
        let can_fail = fault.catch(b, |b| {
            if !options.strides {
                return tile = in_runs(b, &step, one_item);
            }
            let mut done = small(0);
            if let Some(jam) = Jam::new(b, &step, IN_FLIGHT, WIDE).filter(|_| reducer.is_none()) {
                tile = threads * jam.width * jam.runs;
                done = whole_tiles(b, &step, &jam, tile);
            }
            spread(b, &step, done, one_item);
        });
        if can_fail {
            let (has_failed, p) = (fault.is_set(b), b.get(position));
            fault.log(b, has_failed, p);
        }
        Tiling {
            group_size: threads,
            tile,
            grain: if options.strides { LANES } else { tile },
            slot_bytes: reducer.map_or(0, slot_bytes),
            finishes: false,
        }
    })
}

/// Gives a group one tile, whose size it returns.
fn in_runs(b: &mut Builder, step: &Step, one_item: impl FnOnce(&mut Builder, Operand)) -> usize {
    let (
        &Step {
            t, group, count, ..
        },
        threads,
    ) = (step, step.options.group_size);
    if is_heavy(&step.item) {
        let ty = if step.counts_wide() {
            Type::U64
        } else {
            Type::U32
        };
        let p = ir!(b, add(mul(cast(ty, group), threads), cast(ty, t)));
        let exists = ir!(b, lt(p, cast(ty, count)));
        b.when(exists, |b| one_item(b, p));
        return threads;
    }
    // OpenCL's compilers put a thread's loop in lanes, and lavapipe neighbouring threads.
    let (first, by) = match step.counts_wide() {
        true => (ir!(b, mul(add(mul(long(group), threads), long(t)), RUN)), 1),
        false => (ir!(b, add(mul(group, { threads * RUN }), t)), threads),
    };
    let end = ir!(
        b,
        min(add(first, { RUN * by }), cast({ first.ty() }, count))
    );
    b.count((first, end), by as u64, false, one_item);
    threads * RUN
}

/// Runs the whole tiles, unless they are too few to go round. Gives the positions that it has run.
fn whole_tiles(b: &mut Builder, step: &Step, jam: &Jam, tile: usize) -> Operand {
    let Step {
        t,
        group,
        groups,
        count,
        ..
    } = *step;
    let whole = ir!(b, div(count, tile));
    let whole = ir!(b, select(ge(add(whole, 1), groups), whole, 0));
    stride(b, (group, whole), groups, |b, number| {
        let first = ir!(b, add(mul(number, tile), mul(t, { jam.width })));
        let firsts =
            Vec::from_iter((0..jam.runs).map(|run| ir!(b, add(first, { run * tile / jam.runs }))));
        jam.run(b, step, &firsts);
    });
    ir!(b, mul(whole, tile))
}

/// Runs the positions from `done` on, one to a thread. If they do not fill the grid, each group
/// takes as many rows of 32 as the next, so that they are spread over the device.
fn spread(
    b: &mut Builder,
    step: &Step,
    done: Operand,
    one_item: impl FnOnce(&mut Builder, Operand),
) {
    let Step {
        t,
        group,
        groups,
        count,
        ..
    } = *step;
    let (rows, full) = (
        ir!(b, div_ceil(sub(count, done), LANES)),
        step.options.group_size / LANES,
    );
    let (each, extra) = (ir!(b, div(rows, groups)), ir!(b, rem(rows, groups)));
    let is_few = ir!(b, lt(each, full));
    let before = ir!(
        b,
        select(
            is_few,
            add(mul(group, each), min(group, extra)),
            mul(group, full)
        )
    );
    let own = ir!(b, add(each, select(lt(group, extra), { small(1) }, 0)));
    let begin = ir!(b, add(done, mul(before, LANES)));
    let end = ir!(
        b,
        select(is_few, min(add(begin, mul(own, LANES)), count), count)
    );
    let (first, by) = (b.add(begin, t), b.mul(groups, (full * LANES).of(Type::U32)));
    stride(b, (first, end), by, one_item);
}
