//! The entry points: how a group finds its positions, and what it does with their values.

use super::Emitter;
use super::failure::OWN;
use super::function::Item;
use super::spelling::bare;
use super::team::ALARM;
use crate::gpu::convention::{Entry, Target, header};
use crate::lang::prim::Type;
use isotach_compiler::ir::print::list;
use isotach_compiler::ir::{Statement, visit};

/// The light items that a thread of a CPU runs.
const RUN: usize = 32;
/// The most statements in an item that is worth unrolling.
const BRIEF: usize = 64;

/// The indices of a position in row-major order. The first extent is not needed.
pub fn coordinates(position: &str, extents: &[String]) -> Vec<String> {
    let (mut rest, mut indices) = (position.to_owned(), Vec::new());
    for extent in extents[1..].iter().rev() {
        indices.insert(0, format!("({rest} % {extent})"));
        rest = format!("({rest} / {extent})");
    }
    indices.insert(0, rest);
    indices
}

impl Emitter<'_> {
    /// A word of the step's arguments.
    pub(super) fn step_word(&self, word: usize) -> String {
        format!("arguments[at + {word}u]")
    }

    /// Where a word of the argument block is among the batch's.
    pub(super) fn argument_index(&self, word: usize) -> String {
        format!("at + {}u", header::WORDS + 2 * self.program.rank + word)
    }

    /// A word of the argument block.
    pub(super) fn argument(&self, word: usize) -> String {
        format!("arguments[{}]", self.argument_index(word))
    }

    /// Writes the entry point, and gives the positions in a tile.
    pub(super) fn entry(&mut self) -> usize {
        let (program, entry, threads) = (
            self.program,
            self.request.entry,
            self.request.group_size as usize,
        );
        let item = entry.runs_items().then(|| self.item());

        let (thread, group) = self.spell(
            ("threadIdx.x", "blockIdx.x"),
            ("get_local_id(0)", "get_group_id(0)"),
            ("thread_id", "group_id.x"),
        );
        self.line(format!(
            "let t: u32 = {thread};\nlet count: u32 = u32({});",
            bare(&self.unless_failed(header::COUNT))
        ));
        if self.has_tables() {
            let place = self.step_word(header::TABLES);
            let tables = if self.is_wgsl() {
                format!("u32({place})")
            } else {
                format!("heap + {place}")
            };
            self.line(format!("var tables: {} = {tables};", self.tables_type()));
        }
        item.iter().for_each(|item| self.prepare(item));
        let tile = match (entry, &item, &program.reducer) {
            (Entry::Items, Some(item), _) => {
                let tile = if program.has_team {
                    1
                } else {
                    threads * self.items_each()
                };
                self.items(item, group, tile);
                tile
            }
            (.., Some(reducer)) => self.skeleton(item.as_ref(), reducer, group),
            _ => {
                self.refuse("it does not reduce");
                1
            }
        };
        self.report_cut_loops();
        self.declare(&format!(
            "{} {{\n{}{}}}",
            self.signature(),
            self.local_variables(),
            self.written()
        ));
        tile
    }

    fn signature(&self) -> String {
        let (symbol, threads) = (self.request.symbol, self.threads());
        match self.target() {
            Target::Cuda => format!(
                "extern \"C\" __global__ void __launch_bounds__({threads})\n{symbol}(const u64* __restrict__ arguments, u32 at, u32* status, u8* heap)"
            ),
            Target::OpenCl => format!(
                "__kernel __attribute__((reqd_work_group_size({threads}, 1, 1))) void\n{symbol}(__global const u64* restrict arguments, u32 at, __global u32* restrict status, __global u8* restrict heap{})",
                (0..self.bound_words().len())
                    .map(|k| format!(", __global u8* buffer{k}"))
                    .collect::<String>(),
            ),
            Target::Wgsl => format!(
                "@compute @workgroup_size({threads})\nfn {symbol}(@builtin(local_invocation_index) thread_id: u32, @builtin(workgroup_id) group_id: vec3<u32>{})",
                if self.device.strides {
                    ", @builtin(num_workgroups) groups: vec3<u32>"
                } else {
                    ""
                },
            ),
        }
    }

    /// C's declarations of the group's arrays.
    fn local_variables(&self) -> String {
        let space = self.spell("__shared__", "__local", "");
        let arrays = self.group_arrays.iter().filter(|_| !self.is_wgsl());
        arrays
            .map(|array| {
                format!(
                    "{space} {} {}[{}];\n",
                    array.element, array.name, array.length
                )
            })
            .collect()
    }

    /// WGSL's declarations of the parameters and the group's arrays.
    pub(super) fn module_variables(&self) -> String {
        let common = "var<immediate> at: u32;
            @group(0) @binding(0) var<storage, read> arguments: array<u64>;
            @group(0) @binding(1) var<storage, read_write> status: array<atomic<u32>>;
            @group(0) @binding(2) var<storage, read_write> heap: array<u32>;";
        let arrays = self.group_arrays.iter().map(|array| {
            format!(
                "var<workgroup> {}: array<{}, {}>;",
                array.name, array.element, array.length
            )
        });
        [
            vec![common.to_owned()],
            self.buffer_variables(),
            arrays.collect(),
        ]
        .concat()
        .join("\n")
    }

    /// The type in which indices are found. A CPU's compiler puts items in lanes only if it sees
    /// that the index cannot wrap.
    fn index_type(&self) -> Type {
        if self.request.is_usual && !self.counts_wide() {
            Type::U32
        } else {
            Type::U64
        }
    }

    fn counts_wide(&self) -> bool {
        self.target() == Target::OpenCl && !self.device.strides && self.program.rank == 1
    }

    /// Reads all that is the same for every item.
    fn prepare(&mut self, item: &Item) {
        let (rank, ty) = (self.program.rank, self.index_type());
        let starts = (0..rank).map(|axis| (format!("start{axis}"), header::WORDS + axis));
        let extents = (1..rank).map(|axis| (format!("extent{axis}"), header::WORDS + rank + axis));
        for (name, word) in [("first".to_owned(), header::FIRST)]
            .into_iter()
            .chain(starts)
            .chain(extents)
        {
            self.line(format!(
                "let {name}: {} = {};",
                self.ty(ty),
                self.convert(Type::U64, ty, &self.step_word(word))
            ));
        }
        item.memories.iter().for_each(|&memory| self.locate(memory));
        for (value, expression) in &item.hoisted {
            let text = self.evaluate(expression);
            self.define(*value, &text);
        }
        if item.can_fail {
            self.line(format!("var fault: {};", self.fault_type()));
        }
    }

    /// Names the word of the heap at a place in the header.
    pub(super) fn heap_start(&mut self, name: &str, word: usize) {
        self.line(format!(
            "let {name}: u32 = u32({} >> 2u);",
            self.step_word(word)
        ));
    }

    /// Runs the item at a position counted from the first, and calls its result `value`.
    pub(super) fn run_item(&mut self, item: &Item, (p, counted): (&str, Type)) {
        let ty = self.index_type();
        self.line(format!(
            "let place: {} = first + {};",
            self.ty(ty),
            self.convert(counted, ty, p)
        ));
        let extents: Vec<String> = (0..self.program.rank)
            .map(|axis| format!("extent{axis}"))
            .collect();
        let index = |(axis, offset)| {
            bare(&self.convert(ty, Type::U64, &format!("(start{axis} + {offset})"))).to_owned()
        };
        let indices = coordinates("place", &extents)
            .into_iter()
            .enumerate()
            .map(index);
        let call = format!(
            "{}({})",
            self.item_name(),
            list(indices.chain(item.arguments.iter().cloned()))
        );
        self.line(match &self.program.reducer {
            Some(reducer) => format!("let value: {} = {call};", self.reduced_type(reducer)),
            None => format!("{call};"),
        });
    }

    /// The start of the code for each of a group's tiles, given the variable that counts.
    pub(super) fn each_tile(&self, variable: &str, condition: &str, step: usize) -> String {
        let groups = self.spell("gridDim.x", "u32(get_num_groups(0))", "groups.x");
        match self.device.strides {
            true => format!("for (; {condition}; {variable} += {groups} * {step}u) {{"),
            false => format!("if ({condition}) {{"),
        }
    }

    /// The head of a loop that takes `p` on to `end`, if the item is brief and has no exit. NVRTC
    /// then issues four turns' loads together, and it takes that many to fill a GPU's memory bus.
    /// It does so only where it can count the turns.
    pub(super) fn unrolled(&self, item: &Item, end: &str, step: &str) -> Option<String> {
        let mut size = 0;
        visit::walk(&self.program.item.region.body, &mut |statement| {
            let is_long = matches!(statement, Statement::Loop { .. } | Statement::Call { .. });
            size += if is_long { BRIEF } else { 1 };
        });
        let is_brief = size < BRIEF && !item.can_fail && !self.program.has_team;
        (is_brief && self.device.strides && self.target() == Target::Cuda).then(|| {
            format!(
                "#pragma unroll 4
                for (var turns: u32 = ({end} - min(p, {end}) + {step} - 1u) / ({step}); turns > 0u; turns -= 1u, p += {step})"
            )
        })
    }

    /// The items that a thread takes from a tile. On a CPU, reading the arguments costs a thread
    /// more than a light item does.
    fn items_each(&self) -> usize {
        let program = self.program;
        if self.device.strides || program.has_team || super::is_heavy(program) {
            1
        } else {
            RUN
        }
    }

    fn items(&mut self, item: &Item, group: &str, tile: usize) {
        let has_team = self.program.has_team;
        if self.group_arrays.iter().any(|array| array.name == ALARM) {
            self.line(format!("if (t < 2u) {{ {ALARM}[t] = 0u; }}"));
            self.barrier(false);
        }
        if self.program.reducer.is_some() {
            self.heap_start("slots", header::TARGET);
        }
        let each = self.items_each();
        let (p, first) = match (has_team, self.counts_wide()) {
            (true, _) => (Type::U32, group.to_owned()),
            (false, true) => (Type::U64, format!("get_global_id(0) * {each}u")),
            (false, false) => (Type::U32, format!("{group} * {tile}u + t")),
        };
        let ty = self.ty(p);
        self.line(format!("var p: {ty} = {first};"));
        if let Some(head) = self.unrolled(item, "count", &format!("gridDim.x * {tile}u")) {
            self.line(format!("{head} {{"));
        } else if each == 1 {
            self.line(self.each_tile("p", "p < count", tile));
        } else {
            // OpenCL's compilers put a thread's loop in lanes, and lavapipe neighbouring threads.
            let step = if self.counts_wide() { 1 } else { tile / each };
            self.line(format!(
                "let end: {ty} = min(p + {}u, {});\nfor (; p < end; p += {step}u) {{",
                each * step,
                self.convert(Type::U32, p, "count"),
            ));
        }
        self.run_item(item, ("p", p));
        if item.can_fail && (self.device.strides || each > 1) {
            self.line("if (fault.state != 0u) { break; }");
        }
        if let Some(reducer) = &self.program.reducer {
            self.line(if has_team { "if (t == 0u) {" } else { "{" });
            self.store_slot(reducer, "slots", &self.convert(p, Type::U32, "p"), "value");
            self.line("}");
        }
        if has_team && self.device.strides && !self.is_serial && !self.group_arrays.is_empty() {
            self.barrier(false);
        }
        self.line("}");
        if item.can_fail {
            // A failure between a team's loops is every thread's, and one of them is enough.
            let is_first = if has_team {
                " && (t == 0u || fault.inner != 0u)"
            } else {
                ""
            };
            self.line(format!(
                "if (fault.state == {OWN}{is_first}) {{ {} }}",
                self.report(&self.convert(p, Type::U32, "p"), "fault")
            ));
        }
    }
}
