//! The parts of the fixed order that a launch's reduction and a team's have in common.
//!
//! Each thread keeps its own result in `total`. The threads that have one are the first `filled`.

use super::Emitter;
use super::function::field;
use super::spelling::{bare, held};
use crate::gpu::convention::Target;
use crate::lang::prim::Type;
use crate::lang::reducer::ACCUMULATORS as LANES;
use isotach_compiler::ir::{Leaf, Reducer};

/// The words of a slot. Each leaf has one, or two.
pub fn slot_words(reducer: &Reducer) -> usize {
    reducer
        .leaves
        .iter()
        .map(|leaf| leaf.ty.size().div_ceil(4))
        .sum::<usize>()
        .max(1)
}

/// The most bytes that a device gives a reducer's tuple.
pub fn tuple_bytes(reducer: &Reducer) -> usize {
    let sizes = || {
        reducer
            .leaves
            .iter()
            .map(|leaf| held(leaf.ty).size().max(4))
    };
    let end = sizes().fold(0, |end: usize, size| end.next_multiple_of(size) + size);
    end.max(4).next_multiple_of(sizes().max().unwrap_or(4))
}

/// A reducer at work.
#[derive(Clone, Copy)]
pub struct Joining<'a> {
    pub reducer: &'a Reducer,
    /// A pointer to where its failures go.
    pub fault: &'a str,
}

impl Emitter<'_> {
    pub(super) fn reduced_type(&self, reducer: &Reducer) -> String {
        self.tuple(reducer.leaves.iter().map(|leaf| leaf.ty))
    }

    pub(super) fn joined(&mut self, joining: Joining, left: &str, right: &str) -> String {
        self.call_join(joining.reducer.join, [left, right], joining.fault)
    }

    /// Joins a value on the right of `total`, or starts with it.
    pub(super) fn accumulate(&mut self, joining: Joining, is_first: &str, value: &str) {
        let joined = self.joined(joining, "total", value);
        self.line(format!(
            "if ({is_first}) {{ total = {}; }} else {{ total = {joined}; }}",
            bare(value)
        ));
    }

    /// Declares the stack of a tree with up to `2^levels` nodes.
    pub(super) fn start_tree(&mut self, reducer: &Reducer, levels: usize) {
        self.line(format!(
            "var waiting: array<{}, {}>;\nvar depth: u32 = 0u;",
            self.reduced_type(reducer),
            levels
        ));
    }

    /// Adds `total` to the tree as the node with this number. After the last, it holds the result.
    pub(super) fn add_to_tree(
        &mut self,
        joining: Joining,
        (number, ty): (&str, Type),
        is_last: &str,
    ) {
        let (joined, [zero, one]) = (
            self.joined(joining, "waiting[depth]", "total"),
            [0, 1].map(|bits| self.constant(ty, bits)),
        );
        self.line(format!(
            "let is_last: bool = {is_last};
            for (var node: {} = {number}; depth > 0u && (is_last || (node & {one}) != {zero}); node = node >> 1u) {{
                depth -= 1u;
                total = {joined};
            }}
            if (!is_last) {{
                waiting[depth] = total;
                depth += 1u;
            }}",
            self.ty(ty),
        ));
    }

    fn has_shuffles(&self) -> bool {
        self.target() == Target::Cuda
            && self
                .device
                .shuffle_width
                .is_some_and(|width| width as usize >= LANES)
    }

    /// The array through which threads pass values of a reducer's type.
    pub(super) fn exchange(&mut self, reducer: &Reducer) -> String {
        let ty = self.reduced_type(reducer);
        let name = format!("exchange_{}", ty.rsplit('_').next().unwrap_or_default());
        self.group_array(&name, &ty, self.request.group_size as usize);
        name
    }

    /// Joins the rows, lane by lane, into the first row's `total`s. All threads must get here.
    ///
    /// The first row does it alone: the few joins cost less than a barrier for each level would.
    pub(super) fn join_rows(&mut self, joining: Joining) {
        let has_rows = self.request.group_size as usize > LANES;
        if !has_rows && self.has_shuffles() {
            return;
        }
        let exchange = self.exchange(joining.reducer);
        self.line(format!("{exchange}[t] = total;"));
        self.barrier(false);
        if has_rows {
            let joined = self.joined(
                joining,
                &format!("{exchange}[k]"),
                &format!("{exchange}[k + d]"),
            );
            self.line(format!(
                "if (t < {LANES}u) {{
                    for (var d: u32 = {LANES}u; d < filled; d *= 2u) {{
                        for (var k: u32 = t; k + d < filled; k += 2u * d) {{ {exchange}[k] = {joined}; }}
                    }}
                    total = {exchange}[t];
                }}"
            ));
            if !self.has_shuffles() {
                self.barrier(false);
            }
        }
    }

    /// After [`Emitter::join_rows`], joins the lanes into the first thread's `total`.
    pub(super) fn join_lanes(&mut self, joining: Joining) {
        let Joining { reducer, fault } = joining;
        let halves = format!("for (var d: u32 = {}u; d > 0u; d /= 2u) {{", LANES / 2);
        if self.has_shuffles() {
            self.line(format!("if (t < {LANES}u) {{\n{halves}"));
            let count = reducer.leaves.len();
            let shuffled = |(k, leaf): (usize, &Leaf)| {
                (
                    leaf.ty,
                    format!(
                        "__shfl_down_sync(0xffffffffu, {}, d)",
                        field("total", k, count)
                    ),
                )
            };
            let right = self.pack(
                &reducer
                    .leaves
                    .iter()
                    .enumerate()
                    .map(shuffled)
                    .collect::<Vec<_>>(),
            );
            let joined = self.joined(joining, "total", "right");
            self.line(format!("let right: {} = {right};\nif (t < d && t + d < filled) {{ total = {joined}; }}\n}}\n}}", self.reduced_type(reducer)));
        } else {
            let exchange = if self.is_serial {
                "lanes".to_owned()
            } else {
                self.exchange(reducer)
            };
            let joined = self.joined(
                joining,
                &format!("{exchange}[k]"),
                &format!("{exchange}[k + d]"),
            );
            self.line(format!(
                "if (t == 0u) {{
                    {halves}
                        for (var k: u32 = 0u; k < d && k + d < filled; k += 1u) {{ {exchange}[k] = {joined}; }}
                    }}
                    total = {exchange}[0];
                }}"
            ));
        }
        let identity = self.call(reducer.identity, Vec::new(), fault);
        self.line(format!(
            "if (t == 0u && filled == 0u) {{ total = {identity}; }}"
        ));
    }

    fn heap_word(&self, index: &str) -> String {
        if self.is_wgsl() {
            format!("heap[{index}]")
        } else {
            format!("(({}u32*)heap)[{index}]", self.global())
        }
    }

    /// Names the first word of a slot, counted from the word `start`.
    fn slot_start(&mut self, reducer: &Reducer, start: &str, slot: &str) -> String {
        self.temporary(
            "slot",
            Type::U32,
            &format!("{start} + ({slot}) * {}u", slot_words(reducer)),
        )
    }

    /// Writes a tuple, given by name, to a slot.
    pub(super) fn store_slot(&mut self, reducer: &Reducer, start: &str, slot: &str, tuple: &str) {
        let (first, count) = (self.slot_start(reducer, start, slot), reducer.leaves.len());
        let words: Vec<String> = (0..count)
            .flat_map(|k| self.to_words(reducer.leaves[k].ty, &field(tuple, k, count)))
            .collect();
        for (k, word) in words.iter().enumerate() {
            self.line(format!(
                "{} = {};",
                self.heap_word(&format!("{first} + {k}u")),
                bare(word)
            ));
        }
    }

    /// The tuple in a slot.
    pub(super) fn load_slot(&mut self, reducer: &Reducer, start: &str, slot: &str) -> String {
        let first = self.slot_start(reducer, start, slot);
        let mut words = (0..).map(|k| self.heap_word(&format!("{first} + {k}u")));
        let mut next = || words.next().unwrap_or_default();
        let leaves = reducer.leaves.iter().map(|leaf| match leaf.ty.size() {
            8 => (leaf.ty, self.of_halves(leaf.ty, &next(), &next())),
            _ => (leaf.ty, self.of_bits(leaf.ty, Type::U32, &next())),
        });
        self.pack(&leaves.collect::<Vec<_>>())
    }

    /// Writes `total` in Rust's layout, from the word `start` on.
    pub(super) fn store_result(&mut self, reducer: &Reducer, start: &str) {
        let mut words = vec![Vec::new(); reducer.size.div_ceil(4)];
        for (k, leaf) in reducer.leaves.iter().enumerate() {
            if !leaf.offset.is_multiple_of(leaf.ty.size()) {
                return self.refuse(
                    "it reduces a packed struct, and a GPU needs each number to be aligned",
                );
            }
            let parts = self.to_words(leaf.ty, &field("total", k, reducer.leaves.len()));
            for (word, part) in words[leaf.offset / 4..].iter_mut().zip(parts) {
                word.push(if leaf.offset.is_multiple_of(4) {
                    part
                } else {
                    format!("({part} << {}u)", leaf.offset % 4 * 8)
                });
            }
        }
        for (k, parts) in words
            .iter()
            .enumerate()
            .filter(|(_, parts)| !parts.is_empty())
        {
            self.line(format!(
                "{} = {};",
                self.heap_word(&format!("{start} + {k}u")),
                bare(&parts.join(" | "))
            ));
        }
    }
}
