//! The skeleton of a launch's reduction, which the convention sets out.

use super::Emitter;
use super::function::Item;
use super::reduce::{Joining, slot_words};
use super::spelling::bare;
use crate::gpu::convention::{Entry, Target, header, status};
use crate::lang::prim::Type;
use crate::lang::reducer::{ACCUMULATORS as LANES, BLOCK};
use isotach_compiler::ir::Reducer;
use isotach_compiler::ir::visit::join_can_fail;

/// The operands that a thread joins.
const TURNS: usize = BLOCK / LANES;
/// The largest slot of which a thread has registers for all its operands.
const MOST_HELD_WORDS: usize = 6;

impl Emitter<'_> {
    /// Joins the values of items, or else slots. Gives the positions in a tile.
    pub(super) fn skeleton(
        &mut self,
        item: Option<&Item>,
        reducer: &Reducer,
        group: &str,
    ) -> usize {
        let tile = TURNS * self.request.group_size as usize;
        let joining = Joining {
            reducer,
            fault: "&reducer_fault",
        };
        let join_can_fail = join_can_fail(reducer, &self.program.functions);
        if join_can_fail {
            self.line(format!("var reducer_fault: {};", self.fault_type()));
        }
        if item.is_none() {
            self.heap_start("operands", header::SOURCE);
        }
        self.heap_start("slots", header::TARGET);
        self.line(format!(
            "let result: u32 = u32({} >> 2u);",
            self.unless_failed(header::RESULT)
        ));
        // With no positions there is still a tile, which gives the identity.
        let each_tile = self.each_tile("tile", &format!("tile * {tile}u < max(count, 1u)"), 1);
        self.line(format!(
            "var p: u32;
            var tile: u32 = {group};
            {}
                let rest: u32 = min(count - min(tile * {tile}u, count), {tile}u);
                var total: {};",
            if self.device.strides { &each_tile } else { "{" },
            self.reduced_type(reducer),
        ));
        if self.is_serial {
            self.serial_tile(item, joining, tile);
        } else {
            self.parallel_tile(item, joining, tile);
        }
        self.line("}");
        if item.is_some_and(|item| item.can_fail) {
            self.line(format!(
                "if (fault.state != 0u) {{ {} }}",
                self.report("p", "fault")
            ));
        }
        if join_can_fail {
            let report = self.report(&format!("{}u", status::IN_REDUCER), "reducer_fault");
            self.line(format!("if (reducer_fault.state != 0u) {{ {report} }}"));
        }
        tile
    }

    /// Calls the operand at `p` `value`.
    fn skeleton_operand(&mut self, item: Option<&Item>, reducer: &Reducer, p: (&str, Type)) {
        let Some(item) = item else {
            let value = self.load_slot(reducer, "operands", "p");
            return self.line(format!(
                "let value: {} = {};",
                self.reduced_type(reducer),
                bare(&value)
            ));
        };
        self.run_item(item, p);
        if item.can_fail {
            let give_up = self.give_up();
            self.line(format!("if (fault.state != 0u) {{ {give_up} }}"));
        }
    }

    /// Opens the branch for a step that is not the last, after writing the other.
    fn finish_if_last(&mut self, joining: Joining) {
        self.line("if (result != 0u) {");
        self.join_lanes(joining);
        self.line("if (t == 0u) {");
        self.store_result(joining.reducer, "result");
        self.line("}\n} else {");
    }

    /// Joins a thread's nodes with no loop if it has all of them, and opens the branch for one that
    /// has fewer. The loop waits for memory at each node, and the device is idle meanwhile.
    fn join_all_nodes(&mut self, joining: Joining) {
        let ty = self.reduced_type(joining.reducer);
        let name = |this: &mut Self, value: &str| {
            let name = this.fresh("node");
            this.line(format!("let {name}: {ty} = {};", bare(value)));
            name
        };
        self.line(format!("if (begin + {}u < count) {{", BLOCK - LANES));
        let mut nodes = Vec::new();
        for k in 0..TURNS {
            let slot = format!("begin + {}u", k * LANES);
            let value = self.load_slot(joining.reducer, "operands", &slot);
            nodes.push(name(self, &value));
        }
        while nodes.len() > 1 {
            for pair in std::mem::take(&mut nodes).chunks(2) {
                let joined = self.joined(joining, &pair[0], &pair[1]);
                nodes.push(name(self, &joined));
            }
        }
        self.line(format!("total = {};\n}} else {{", nodes[0]));
    }

    fn parallel_tile(&mut self, item: Option<&Item>, joining: Joining, tile: usize) {
        let (reducer, is_tree) = (joining.reducer, self.request.entry == Entry::FoldNodes);
        self.line(format!(
            "let filled: u32 = rest / {BLOCK}u * {LANES}u + min(rest % {BLOCK}u, {LANES}u);
            let begin: u32 = tile * {tile}u + t / {LANES}u * {BLOCK}u + t % {LANES}u;
            let end: u32 = min(begin + {BLOCK}u, count);"
        ));
        if is_tree {
            self.start_tree(reducer, TURNS.ilog2() as usize);
        }
        if is_tree && self.target() == Target::Cuda && slot_words(reducer) <= MOST_HELD_WORDS {
            self.join_all_nodes(joining);
        } else if item.is_some_and(|item| item.can_fail) {
            self.line("if (fault.state == 0u) {");
        } else {
            self.line("{");
        }
        let head = match item.and_then(|item| self.unrolled(item, "end", &format!("{LANES}u"))) {
            Some(head) => format!("p = begin;\n{head}"),
            None => format!("for (p = begin; p < end; p += {LANES}u)"),
        };
        self.repeat(&head, None, true, |this| {
            this.skeleton_operand(item, reducer, ("p", Type::U32));
            if is_tree {
                this.line("total = value;");
                this.add_to_tree(
                    joining,
                    (&format!("(p - begin) / {LANES}u"), Type::U32),
                    &format!("p + {LANES}u >= end"),
                );
            } else {
                this.accumulate(joining, "p == begin", "value");
            }
        });
        self.line("}");
        self.join_rows(joining);
        self.finish_if_last(joining);
        self.line(format!("if (t < min(filled, {LANES}u)) {{"));
        self.store_slot(reducer, "slots", &format!("tile * {LANES}u + t"), "total");
        self.line("}\n}");
        if self.device.strides && !self.group_arrays.is_empty() {
            self.barrier(false);
        }
    }

    fn serial_tile(&mut self, item: Option<&Item>, joining: Joining, tile: usize) {
        let reducer = joining.reducer;
        let block = if self.request.entry == Entry::FoldNodes {
            LANES
        } else {
            BLOCK
        };
        self.start_lanes(reducer, "rest");
        self.repeat("for (;;)", None, true, |this| {
            this.fold_serially(
                joining,
                block,
                (tile / block).ilog2().max(1) as usize,
                |this| {
                    let wide = format!("(u64(tile * {tile}u) + position)");
                    this.line(format!("p = u32{wide};"));
                    this.skeleton_operand(item, reducer, (&wide, Type::U64));
                },
            );
            this.finish_if_last(joining);
            this.line("for (var lane: u32 = 0u; lane < filled; lane += 1u) {");
            this.store_slot(
                reducer,
                "slots",
                &format!("tile * {LANES}u + lane"),
                "lanes[lane]",
            );
            this.line("}\n}\nbreak;");
        });
        if self.device.strides && item.is_some_and(|item| item.can_fail) {
            self.line("if (fault.state != 0u) { break; }");
        }
    }
}
