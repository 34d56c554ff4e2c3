//! A team's loops and reductions, as each of its threads runs them.

use super::Emitter;
use super::entry::coordinates;
use super::reduce::Joining;
use super::spelling::bare;
use crate::lang::prim::Type;
use crate::lang::reducer::{ACCUMULATORS as LANES, BLOCK};
use isotach_compiler::ir::visit::join_can_fail;
use isotach_compiler::ir::{Operand, Reducer, Region};

/// The levels of a tree of blocks, if their number is not known. No device could fill it.
const LEVELS: usize = 40;

/// The levels of the tree of blocks for a team's reduction.
pub fn levels(count: Operand) -> usize {
    let blocks = count
        .bits()
        .map_or(1 << LEVELS, |count| count.div_ceil(BLOCK as u64));
    (blocks.next_power_of_two().ilog2() as usize).clamp(1, LEVELS)
}

impl Emitter<'_> {
    /// Threads take the indices in turn. One that fails leaves `position` where it was.
    pub(super) fn team_loop(&mut self, extent: &[Operand], region: &Region) {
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
        let (name, threads) = (self.ty(ty), self.constant(ty, self.threads().into()));
        self.line(format!(
            "let positions: {name} = {};\nvar position: {name} = {};",
            bare(&count),
            self.convert(Type::U32, ty, "t")
        ));
        self.repeat(
            &format!("for (; position < positions; position += {threads})"),
            None,
            !self.is_serial,
            |this| {
                for (index, text) in region
                    .parameters
                    .iter()
                    .zip(coordinates("position", &extent))
                {
                    this.define(*index, &this.convert(ty, Type::U64, &text));
                }
                this.closed_block(&region.body);
            },
        );
    }

    /// Each row of threads takes a run of blocks that is a whole subtree, so that the threads meet
    /// only at the end.
    pub(super) fn team_reduce(&mut self, count: Operand, region: &Region, reducer: &Reducer) {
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
        self.start_tree(reducer, levels(count));
        self.repeat("while (position < end)", None, true, |this| {
            this.line(format!(
                "let first: u64 = position;\nlet stop: u64 = first + min(end - first, {block});"
            ));
            this.repeat(
                &format!("for (; position < stop; position += {lanes})"),
                None,
                false,
                |this| {
                    this.team_operand(region, reducer);
                    this.accumulate(joining, "position == first", "value");
                },
            );
            this.add_to_tree(
                joining,
                (&format!("(first - begin) / {block}"), Type::U64),
                "position >= end",
            );
        });
        if join_can_fail(reducer, &self.program.functions) {
            // What is left of a failed thread's total may fail a join, and that must rank last.
            let (has_failed, last) = (self.has_failed(), self.long(usize::MAX));
            self.line(format!("if (!{has_failed}) {{ position = {last}; }}"));
        }
        self.join_rows(joining);
        self.join_lanes(joining);
        let exchange = self.exchange(reducer);
        self.line(format!("if (t == 0u) {{ {exchange}[0] = total; }}"));
    }

    /// Runs a reduction's region at `position`, and calls what it gives `value`.
    pub(super) fn team_operand(&mut self, region: &Region, reducer: &Reducer) {
        self.define(region.parameters[0], "position");
        self.closed_block(&region.body);
        let value = self.pack_operands(&region.results);
        self.line(format!(
            "let value: {} = {};",
            self.reduced_type(reducer),
            bare(&value)
        ));
    }
}
