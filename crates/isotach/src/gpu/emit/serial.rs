//! Teams and reductions in groups of one thread, for OpenCL on a CPU.
//!
//! There a group's threads only take turns, so one thread that walks memory in order is faster. It
//! also needs no barrier, and PoCL 3.1 gives wrong results for a barrier under a branch.

use super::Emitter;
use super::collective::levels;
use super::reduce::{Joining, tuple_bytes};
use super::spelling::bare;
use crate::gpu::convention::{Capabilities, Entry};
use crate::lang::reducer::{ACCUMULATORS as LANES, BLOCK};
use isotach_compiler::ir::{Operand, Program, Reducer, Region, Value};

/// The most bytes of accumulators that a reduction keeps on a thread's stack.
const MOST_ON_STACK: usize = 1 << 20;

/// Whether an entry, whose threads would otherwise have to meet, gets one to a group.
pub fn is_serial(program: &Program, entry: Entry, device: &Capabilities) -> bool {
    device.serial_groups && (program.has_team || entry != Entry::Items)
}

impl Emitter<'_> {
    /// Joins the operands below `positions` into the first `filled` of `lanes`. A `block` of them
    /// is a node of the tree. `operand` writes the code that makes `value` from `position`.
    pub(super) fn fold_serially(
        &mut self,
        joining: Joining,
        block: usize,
        levels: usize,
        operand: impl FnOnce(&mut Self),
    ) {
        if tuple_bytes(joining.reducer) * LANES * levels > MOST_ON_STACK {
            self.refuse("it reduces a type that is too large for this device");
        }
        let (ty, lanes, block) = (
            self.reduced_type(joining.reducer),
            self.long(LANES),
            self.long(block),
        );
        self.line(format!(
            "var waiting: array<{ty}, {}>;
            var depth: u32 = 0u;",
            LANES * levels,
        ));
        self.repeat(&format!("for (var begin: u64 = 0u; begin < positions; begin += {block})"), None, false, |this| {
            this.line(format!("let end: u64 = begin + min(positions - begin, {block});"));
            this.repeat(&format!("for (var row: u64 = begin; row < end; row += {lanes})"), None, false, |this| {
                this.line(format!("let width: u64 = min(end - row, {lanes});"));
                this.repeat("for (var lane: u64 = 0u; lane < width; lane += 1u)", None, false, |this| {
                    this.line("let position: u64 = row + lane;");
                    operand(this);
                    let joined = this.joined(joining, "lanes[lane]", "value");
                    this.line(format!("if (row == begin) {{ lanes[lane] = value; }} else {{ lanes[lane] = {joined}; }}"));
                });
            });
            let left = format!("waiting[depth * {LANES}u + lane]");
            let joined = this.joined(joining, &left, "lanes[lane]");
            this.line(format!(
                "var width: u32 = u32(min(end - begin, {lanes}));
                for (var node: u64 = begin / {block}; depth > 0u && (end == positions || (node & 1u) != 0u); node = node >> 1u) {{
                    depth -= 1u;
                    for (var lane: u32 = 0u; lane < width; lane += 1u) {{ lanes[lane] = {joined}; }}
                    for (var lane: u32 = width; lane < {LANES}u; lane += 1u) {{ lanes[lane] = {left}; }}
                    width = {LANES}u;
                }}
                if (end < positions) {{
                    for (var lane: u32 = 0u; lane < {LANES}u; lane += 1u) {{ {left} = lanes[lane]; }}
                    depth += 1u;
                }}"
            ));
        });
    }

    /// Declares what [`Emitter::fold_serially`] reads and writes.
    pub(super) fn start_lanes(&mut self, reducer: &Reducer, positions: &str) {
        self.line(format!(
            "let positions: u64 = {};
            let filled: u32 = u32(min(positions, {}));
            var lanes: array<{}, {LANES}>;",
            bare(positions),
            self.long(LANES),
            self.reduced_type(reducer),
        ));
    }

    /// A team's reduction.
    pub(super) fn reduce_serially(
        &mut self,
        count: Operand,
        region: &Region,
        reducer: &Reducer,
        results: &[Value],
    ) {
        let (joining, result, ty) = (
            Joining {
                reducer,
                fault: "fault",
            },
            self.fresh("reduced"),
            self.reduced_type(reducer),
        );
        self.line(format!("var {result}: {ty};\n{{\nvar total: {ty};"));
        self.start_lanes(reducer, &self.operand(count));
        self.fold_serially(joining, BLOCK, levels(count), |this| {
            this.team_operand(region, reducer)
        });
        self.join_lanes(joining);
        self.line(format!("{result} = total;\n}}"));
        self.unpack(results, &result);
    }
}
