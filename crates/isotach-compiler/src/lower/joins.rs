//! The routines that join what the spans of a reduction leave in sheets.

use super::sheet::Sheet;
use super::span::start_routine;
use crate::ir::{ACCUMULATORS, BLOCK, Builder, Operand, Origin, Place, Reducer, Region};

fn sheet<'a>(builder: &mut Builder, parameter: usize, reducer: &'a Reducer) -> Sheet<'a> {
    let memory = builder.memory(Origin::Parameter(parameter), BLOCK * reducer.size);
    Sheet { memory, reducer }
}

/// Makes the routine of `[sheet, into, other sheet, from, count, pairs]`.
///
/// For each `k < count` in order, it joins slot `from + k` on to slot `into + k % 32`. It does so
/// for each pair, of which each is twice as far on from the last as `from` is from `into`.
pub fn join(builder: &mut Builder, region: &mut Region, reducer: &Reducer) {
    let given = start_routine(builder, region);
    let (left, right) = (sheet(builder, 0, reducer), sheet(builder, 2, reducer));
    let (into, from, count, pairs, zero) =
        (given[1], given[3], given[4], given[5], Operand::size(0));
    region.body = builder.nested(|b| {
        let apart = b.sub(from, into);
        let step = b.add(apart, apart);
        b.count((zero, pairs), 1, false, |b, pair| {
            let offset = b.mul(pair, step);
            let (into, from) = (b.add(into, offset), b.add(from, offset));
            b.count((zero, count), ACCUMULATORS as u64, false, |b, done| {
                let (from, rest, row) = (
                    b.add(from, done),
                    b.sub(count, done),
                    Operand::size(ACCUMULATORS),
                );
                let is_full = b.le(row, rest);
                b.branch(
                    is_full,
                    |b| left.absorb(b, into, (right, from), row, true),
                    |b| left.absorb(b, into, (right, from), rest, false),
                );
            });
        });
    });
}

/// Makes the routine of `[sheet, filled, result]`, which joins the sheet's first `filled <= 32`
/// slots by halving, and writes the result as a plain value.
pub fn finish(builder: &mut Builder, region: &mut Region, reducer: &Reducer) {
    let given = start_routine(builder, region);
    let (sheet, memory) = (
        sheet(builder, 0, reducer),
        builder.memory(Origin::Parameter(2), reducer.size),
    );
    region.body = builder.nested(|b| {
        for (leaf, value) in reducer.leaves.iter().zip(sheet.finish(b, given[1], true)) {
            b.store(
                Place {
                    memory,
                    element: Operand::size(0),
                    size: reducer.size,
                    leaf: leaf.offset,
                },
                value,
            );
        }
    });
}
