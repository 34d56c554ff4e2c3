//! Turns a team's loops and reductions into plain loops.
//!
//! One thread runs a whole team. In [`Form::TeamLanes`] the team's loops are the parallel ones.

use super::sheet::Sheet;
use crate::ir::prim::Unary;
use crate::ir::visit::{join_can_fail, size, walk};
use crate::ir::{
    ACCUMULATORS, BLOCK, Builder, Cloner, Expression, Operand, Origin, Reducer, Region, Statement,
};
use crate::opt::inline;
use crate::options::{Form, Options};

/// The most rows of accumulators that wait at once: one for each bit of a number of blocks, and the latest.
const ROWS: usize = 64 - BLOCK.ilog2() as usize + 1;

/// The most statements in a reduction that is written out in full.
const MOST_WRITTEN_OUT: usize = 200;

/// Turns each team's loop into a nest of `For`s.
pub fn loops(builder: &mut Builder, region: &mut Region, options: &Options) {
    if !builder.program.has_team {
        return;
    }
    builder.rewrite_all(&mut region.body, &mut |builder, statement| {
        let Statement::TeamLoop { extent, region } = statement else {
            return builder.push(statement);
        };
        let (mut body, mut is_parallel) = (region.body, options.form == Form::TeamLanes);
        // An empty inner axis must not leave a long outer loop to run for nothing.
        let (mut has_turns, from) = (Operand::truth(true), Operand::size(0));
        for (axis, (&counter, &to)) in region.parameters.iter().zip(&extent).enumerate().rev() {
            if axis > 0 {
                let has_turn = builder.lt(from, to);
                has_turns = builder.and(has_turns, has_turn);
            }
            body = vec![Statement::For {
                counter,
                from,
                to,
                step: 1,
                is_parallel,
                body,
            }];
            is_parallel = false;
        }
        builder.when(has_turns, |builder| builder.block.append(&mut body));
    });
}

/// Turns each team's reduction into loops that fill and join rows of accumulators.
pub fn reductions(builder: &mut Builder, region: &mut Region, options: &Options) {
    if !builder.program.has_team {
        return;
    }
    let sets = sets_of(&region.body, builder.locals().len());
    builder.rewrite_all(&mut region.body, &mut |builder, statement| {
        let Statement::TeamReduce {
            count,
            region,
            reducer,
            results,
        } = statement
        else {
            return builder.push(statement);
        };
        let most = (MOST_WRITTEN_OUT / size(&region.body).max(1)).min(ACCUMULATORS);
        let total = match count.bits().and_then(|count| usize::try_from(count).ok()) {
            Some(count @ 1..) if count <= most && options.form != Form::TeamLanes => {
                let inside = sets_of(&region.body, sets.len());
                let outer = Vec::from_iter(sets.iter().zip(inside).map(|(&all, own)| all > own));
                write_out(builder, count, &region, &reducer, &outer)
            }
            _ => reduce(builder, count, region, &reducer, options.form),
        };
        results
            .iter()
            .zip(total)
            .for_each(|(&result, leaf)| builder.define(result, leaf));
    });
}

/// How often a block sets each of the first so many locals.
fn sets_of(block: &[Statement], locals: usize) -> Vec<usize> {
    let mut sets = vec![0; locals];
    walk(block, &mut |statement| {
        if let Statement::Set(slot, _) = statement
            && let Some(count) = sets.get_mut(slot.local)
        {
            *count += 1;
        }
    });
    sets
}

/// Reduces no more than a row of accumulators, which then need no memory.
fn write_out(
    builder: &mut Builder,
    count: usize,
    region: &Region,
    reducer: &Reducer,
    outer: &[bool],
) -> Vec<Operand> {
    let mut row = Vec::from_iter((0..count).map(|position| {
        let mut cloner = Cloner::new(outer);
        cloner.replace(region.parameters[0], Operand::size(position));
        cloner.copy(builder, &region.body);
        cloner.operands(&region.results)
    }));
    while row.len() > 1 {
        let upper = row.split_off(row.len().next_power_of_two() / 2);
        for (left, right) in row.iter_mut().zip(upper) {
            *left = inline::call(builder, reducer.join, &[&left[..], &right].concat());
        }
    }
    row.remove(0)
}

fn reduce(
    builder: &mut Builder,
    count: Operand,
    mut region: Region,
    reducer: &Reducer,
    form: Form,
) -> Vec<Operand> {
    // Which of its joins fails first would depend on the width.
    let is_parallel =
        form == Form::TeamLanes && !join_can_fail(reducer, &builder.program.functions);
    let origin = Origin::Frame {
        length: 1,
        is_private: form == Form::Lanes,
    };
    let sheet = Sheet {
        memory: builder.memory(origin, ROWS * ACCUMULATORS * reducer.size),
        reducer,
    };
    let [zero, one, row, block] = [0, 1, ACCUMULATORS, BLOCK].map(Operand::size);
    let (whole, rest) = (builder.div(count, block), builder.rem(count, block));
    let rest = builder.min(rest, one);
    let blocks = builder.add(whole, rest);
    let mut one_block = |b: &mut Builder, number: Operand| {
        let (from, first) = (b.mul(number, block), row_of(b, number));
        let (left, shift) = (b.sub(count, from), b.sub(zero, from));
        let length = b.min(left, block);
        let to = b.add(from, length);
        let (reducer, values) = (reducer.clone(), std::mem::take(&mut region.results));
        region.body.push(Statement::Accumulate {
            sheet: sheet.memory,
            first,
            shift,
            width: row,
            reducer,
            values,
        });
        let (counter, body) = (region.parameters[0], std::mem::take(&mut region.body));
        b.push(Statement::For {
            counter,
            from,
            to,
            step: 1,
            is_parallel,
            body,
        });
        if blocks == one {
            return;
        }
        // The block completes a pair for each bit that its number carries out of.
        let finished = b.add(number, one);
        let unpaired = b.and(number, finished);
        let (has_pair, is_before_last) = (b.lt(unpaired, number), b.lt(finished, blocks));
        let carries = b.and(has_pair, is_before_last);
        b.when(carries, |b| match is_parallel {
            true => carry_in_registers(b, sheet, (unpaired, number)),
            false => carry(b, sheet, (unpaired, number), count, false),
        });
    };
    if blocks == one {
        one_block(builder, zero);
    } else {
        builder.count((zero, blocks), 1, false, one_block);
        // The last block completes all pairs.
        let at_most_one = builder.min(blocks, one);
        let last = builder.sub(blocks, at_most_one);
        carry(builder, sheet, (zero, last), count, is_parallel);
    }
    sheet.finish(builder, count, is_parallel)
}

/// A block's accumulators wait behind one row for each bit that is set in its number.
fn row_of(builder: &mut Builder, number: Operand) -> Operand {
    let waiting = builder.compute(Expression::Unary(Unary::CountOnes, number));
    builder.mul(waiting, Operand::size(ACCUMULATORS))
}

/// Has `join` written for the first block of each row, from that of `last` back to the one after that of `first`.
fn each_pair(
    builder: &mut Builder,
    (first, last): (Operand, Operand),
    mut join: impl FnMut(&mut Builder, Operand),
) {
    let right = builder.variable(last);
    let has_left = |b: &mut Builder| {
        let now = b.get(right);
        (b.lt(first, now), now)
    };
    builder.repeat(has_left, |b, now| {
        join(b, now);
        let below = b.sub(now, Operand::size(1));
        let joined = b.and(now, below);
        b.set(right, joined);
    });
}

/// Joins the rows of some blocks, out of `count` positions, into the first of them.
fn carry(
    builder: &mut Builder,
    sheet: Sheet,
    blocks: (Operand, Operand),
    count: Operand,
    is_parallel: bool,
) {
    let [row, block] = [ACCUMULATORS, BLOCK].map(Operand::size);
    each_pair(builder, blocks, |b, now| {
        let (from, start) = (row_of(b, now), b.mul(now, block));
        let (into, positions) = (b.sub(from, row), b.sub(count, start));
        let filled = b.min(positions, row);
        sheet.absorb(b, into, (sheet, from), filled, is_parallel);
    });
}

/// The same for full rows, in so few instructions that the next block's loads start meanwhile.
fn carry_in_registers(builder: &mut Builder, sheet: Sheet, (first, last): (Operand, Operand)) {
    let [zero, row] = [0, ACCUMULATORS].map(Operand::size);
    builder.count((zero, row), 1, true, |b, k| {
        let slot_of = |b: &mut Builder, number| {
            let row = row_of(b, number);
            b.add(row, k)
        };
        let slot = slot_of(b, last);
        let latest = sheet.read(b, slot);
        let held = Vec::from_iter(latest.into_iter().map(|leaf| b.variable(leaf)));
        let get = |b: &mut Builder| Vec::from_iter(held.iter().map(|&local| b.get(local)));
        each_pair(b, (first, last), |b, now| {
            let own = slot_of(b, now);
            let before = b.sub(own, row);
            let (left, right) = (sheet.read(b, before), get(b));
            let joined = sheet.join(b, &left, &right);
            (held.iter().zip(joined)).for_each(|(&local, leaf)| b.set(local, leaf));
        });
        let (slot, total) = (slot_of(b, first), get(b));
        sheet.write(b, slot, &total);
    });
}
