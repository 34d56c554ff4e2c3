//! The fixed order of a reduction in a group of one thread, for OpenCL on a CPU.
//!
//! There a group's threads only take turns, so one thread that walks memory in order is faster.

use super::folds::{Arrays, Folder, Source, levels};
use super::slots::slot_bytes;
use super::write::{Term, Variables, ir, small, stride};
use crate::ir::prim::Type;
use crate::ir::{ACCUMULATORS as LANES, Builder, Operand, Reducer};

/// The most bytes of accumulators that a reduction keeps on a thread's stack.
const MOST_ON_STACK: usize = 1 << 20;

/// Whether a thread has room to reduce so many operands.
pub fn has_room(reducer: &Reducer, most: u64, block: usize) -> bool {
    slot_bytes(reducer) * LANES * (1 + levels(most, block)) <= MOST_ON_STACK
}

/// Joins `count <= most` operands, each `block` of which is a leaf of the tree, into the first
/// elements of the arrays that it gives. It also gives their number.
pub fn fold(
    b: &mut Builder,
    folder: Folder,
    (count, most): (Operand, u64),
    block: usize,
    source: Source,
) -> (Arrays, Operand) {
    let lanes = Arrays::new(b, folder.reducer, LANES);
    let waiting = Arrays::new(b, folder.reducer, LANES * levels(most, block));
    let [zero, row] = [0, LANES].map(Operand::size);
    let (count, depth) = (b.cast(Type::U64, count), b.variable(zero));
    stride(b, (zero, count), block.of(Type::U64), |b, begin| {
        let end = ir!(b, add(begin, min(sub(count, begin), block)));
        b.count((begin, end), LANES as u64, false, |b, first| {
            let (width, is_first) = (ir!(b, min(sub(end, first), LANES)), b.eq(first, begin));
            b.count((zero, width), 1, false, |b, lane| {
                let position = b.add(first, lane);
                let value = source(b, position);
                let join = |b: &mut Builder| {
                    let left = lanes.get(b, lane);
                    let joined = folder.join(b, &left, &value);
                    lanes.set(b, lane, &joined);
                };
                b.branch(is_first, |b| lanes.set(b, lane, &value), join);
            });
        });
        let (width, number) = (
            ir!(b, min(sub(end, begin), LANES)),
            ir!(b, div(begin, block)),
        );
        let (width, node, is_last) = (b.variable(width), b.variable(number), b.eq(end, count));
        let has_left = |b: &mut Builder| {
            let (top, is_odd) = (b.get(depth), ir!(b, ne(and(get(node), 1), 0)));
            (ir!(b, and(gt(top, 0), or(is_last, is_odd))), top)
        };
        b.repeat(has_left, |b, top| {
            let (below, filled) = (ir!(b, sub(top, LANES)), b.get(width));
            for (range, has_right) in [((zero, filled), true), ((filled, row), false)] {
                b.count(range, 1, false, |b, lane| {
                    let slot = b.add(below, lane);
                    let mut value = waiting.get(b, slot);
                    if has_right {
                        let right = lanes.get(b, lane);
                        value = folder.join(b, &value, &right);
                    }
                    lanes.set(b, lane, &value);
                });
            }
            let parent = ir!(b, shr(get(node), 1));
            for (local, value) in [(depth, below), (width, row), (node, parent)] {
                b.set(local, value);
            }
        });
        let wait = |b: &mut Builder| {
            let top = b.get(depth);
            b.count((zero, row), 1, false, |b, lane| {
                let (value, slot) = (lanes.get(b, lane), b.add(top, lane));
                waiting.set(b, slot, &value);
            });
            let above = b.add(top, row);
            b.set(depth, above);
        };
        b.branch(is_last, |_| {}, wait);
    });
    (lanes, ir!(b, low(min(count, LANES))))
}

/// Joins what [`fold`] gives into one value.
pub fn finish(b: &mut Builder, folder: Folder, lanes: &Arrays, filled: Operand) -> Variables {
    Folder::halves(b, filled, |b, k, distance| {
        let other = b.add(k, distance);
        let (left, right) = (lanes.get(b, k), lanes.get(b, other));
        let joined = folder.join(b, &left, &right);
        lanes.set(b, k, &joined);
    });
    let (total, first) = (folder.variables(b), lanes.get(b, small(0)));
    total.set(b, &first);
    folder.unless_empty(b, &total, filled);
    total
}
