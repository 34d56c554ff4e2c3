//! Fills and copies, as kernels.
//!
//! After the header, a step's words are the source, the target, and for each axis its extent, the
//! source's stride and the target's. The first two are as a slice's first word, except that a
//! fill's source is the offset in bytes of a pattern in the arguments. Strides count units.

use std::fmt::Write;

use isotach_compiler::source::{Addressing, Dialect, Pointers, fill};

use super::convention::{Emitted, Target, Tiling, header, status};
use crate::launch::record::Axis;

/// The widest unit.
pub const WIDE: usize = 16;
/// A shorter run is one step, and a longer one has its ragged end apart, to move the rest wide.
const LONG_RUN: usize = 64 << 10;

/// What tells transfer kernels apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Form {
    /// Whether the source is in the arguments.
    pub is_fill: bool,
    /// The bytes that a thread moves at a time: 1, 4 or 16.
    pub unit: usize,
    /// Its loops.
    pub axes: usize,
}

/// A part of a transfer that has one form.
#[derive(Debug, PartialEq, Eq)]
pub struct Piece {
    /// Its kernel.
    pub form: Form,
    /// The first unit that it moves, counted along its axes.
    pub first: usize,
    /// The units that it moves.
    pub count: usize,
    /// Its loops, in units.
    pub axes: Vec<Axis>,
    /// The bytes of a fill's pattern: whole elements, and whole units.
    pub pattern_bytes: usize,
}

/// The widest unit that divides all of some sizes.
fn unit_of(sizes: &[usize]) -> usize {
    let divides = |unit: &usize| sizes.iter().all(|size| size.is_multiple_of(*unit));
    [WIDE, 4].into_iter().find(divides).unwrap_or(1)
}

/// Cuts up a transfer of elements of `size` bytes, whose two ends are at `offsets` in their buffers.
pub fn pieces(is_fill: bool, size: usize, axes: &[Axis], [from, to]: [usize; 2]) -> Vec<Piece> {
    let piece = |unit, first, count, axes: Vec<Axis>, pattern_bytes| Piece {
        form: Form {
            is_fill,
            unit,
            axes: axes.len(),
        },
        first,
        count,
        axes,
        pattern_bytes,
    };
    let run = |extent, from| Axis {
        extent,
        from,
        to: 1,
    };
    let bytes = size * axes.iter().map(|axis| axis.extent).product::<usize>();
    if axes != [run(bytes / size, isize::from(!is_fill))] {
        let unit = unit_of(&[from, to, size]);
        let units = size / unit;
        let scaled = |axis: &Axis| Axis {
            from: axis.from * units as isize,
            to: axis.to * units as isize,
            ..*axis
        };
        let axes = axes
            .iter()
            .map(scaled)
            .chain((units > 1).then_some(run(units, 1)));
        return vec![piece(unit, 0, bytes / unit, axes.collect(), size)];
    }
    let part = |unit: usize, start: usize, end: usize| {
        let pattern_bytes = size * (unit >> size.trailing_zeros().min(unit.ilog2()));
        let axes = match (is_fill, pattern_bytes / unit) {
            (false, _) | (true, 1) => vec![run(end / unit, isize::from(!is_fill))],
            (true, units) => {
                let repeats = Axis {
                    extent: end.div_ceil(pattern_bytes),
                    from: 0,
                    to: units as isize,
                };
                vec![repeats, run(units, 1)]
            }
        };
        piece(
            unit,
            start / unit,
            (end - start) / unit,
            axes,
            pattern_bytes,
        )
    };
    let (wide, narrow) = (unit_of(&[from, to]), unit_of(&[from, to, bytes]));
    if wide == narrow || bytes < LONG_RUN {
        return vec![part(narrow, 0, bytes)];
    }
    let body = bytes / wide * wide;
    vec![part(wide, 0, body), part(narrow, body, bytes)]
}

impl Form {
    /// The name of its entry point.
    pub fn symbol(self) -> String {
        let action = if self.is_fill { "fill" } else { "copy" };
        format!("{action}_by_{}_rank_{}", self.unit, self.axes)
    }

    /// Writes its kernel. Its buffers are those of its record's accesses.
    pub fn emit(self, target: Target, group_size: u32) -> Emitted {
        let source = match &target.dialect().memory {
            Addressing::Cells => self.wgsl(group_size),
            Addressing::Pointers(pointers) => self.c(target.dialect(), pointers, group_size),
        };
        Emitted {
            source,
            tiling: Tiling {
                group_size: group_size as usize,
                tile: group_size as usize,
                grain: group_size as usize,
                ..Tiling::default()
            },
            ..Emitted::default()
        }
    }

    /// Statements that turn the position `rest` into `source` and `sink`, in either language.
    fn addressing(self, word: impl Fn(usize) -> String) -> String {
        let mut text = String::new();
        for axis in (0..self.axes).rev() {
            let [extent, from, to] = [2, 3, 4].map(|k| word(header::WORDS + 3 * axis + k));
            let index = if axis > 0 {
                format!("(rest % {extent})")
            } else {
                "rest".to_owned()
            };
            let _ = writeln!(
                text,
                "        source += {index} * {from};\n        sink += {index} * {to};"
            );
            if axis > 0 {
                let _ = writeln!(text, "        rest /= {extent};");
            }
        }
        text
    }

    fn c(self, dialect: &Dialect, pointers: &Pointers, group_size: u32) -> String {
        let word = |k| format!("arguments[at + {k}]");
        let [step, first, count, from, to] = WORDS.map(word);
        let (failed, addressing) = (status::FAILED, self.addressing(word));
        let (global, [thread, group, groups, _]) = (pointers.global, dialect.builtins);
        let unit = match self.unit {
            1 => "u8",
            4 => "u32",
            _ => "uint4",
        };
        let last = usize::from(!self.is_fill);
        let buffers: String = (0..=last)
            .map(|k| fill(pointers.buffer_parameter, &[&k]))
            .collect();
        let head = fill(dialect.entry, &[&self.symbol(), &group_size, &buffers]);
        let sink = fill(pointers.buffer, &[&to, &last]);
        let source = match self.is_fill {
            true => format!("({global}const u8*)arguments + {from}"),
            false => fill(pointers.buffer, &[&from, &0]),
        };
        format!(
            "{prelude}

{head} {{
    if (status[{failed}] < {step}) return;
    for (u32 p = {group} * {group_size}u + {thread}; p < {count}; p += {groups} * {group_size}u) {{
        u64 rest = {first} + p, source = 0, sink = 0;
{addressing}        (({global}{unit}*)({sink}))[sink] =
            (({global}const {unit}*)({source}))[source];
    }}
}}
",
            prelude = dialect.prelude
        )
    }

    fn wgsl(self, group_size: u32) -> String {
        // No buffer has 2³² bytes, so the low halves of the words do, and strides wrap as they should.
        let word = |k| format!("arguments[2u * (at + {k}u)]");
        let [step, first, count, from, to] = WORDS.map(word);
        let (symbol, failed, addressing) = (self.symbol(), status::FAILED, self.addressing(word));
        let (unit, input) = (
            self.unit,
            if self.is_fill {
                "arguments"
            } else {
                "buffer_0"
            },
        );
        let (output, number) = if self.is_fill {
            ("buffer_0", 0)
        } else {
            ("buffer_1", 1)
        };
        let element = match unit {
            1 => "atomic<u32>",
            4 => "u32",
            _ => "vec4<u32>",
        };
        let mut bindings = String::new();
        for k in 0..=number {
            let _ = writeln!(
                bindings,
                "@group(1) @binding({k}) var<storage, read_write> buffer_{k}: array<{element}>;"
            );
        }
        let movement = match (unit, self.is_fill) {
            // The rest of the word may be another thread's.
            (1, is_fill) => format!(
                "let byte = ({} >> (source % 4u * 8u)) & 255u;
        atomicAnd(&{output}[sink / 4u], ~(255u << (sink % 4u * 8u)));
        atomicOr(&{output}[sink / 4u], byte << (sink % 4u * 8u));",
                if is_fill { "arguments[source / 4u]" } else { "atomicLoad(&buffer_0[source / 4u])" }
            ),
            (WIDE, true) => format!(
                "let k = 4u * source;
        {output}[sink] = vec4(arguments[k], arguments[k + 1u], arguments[k + 2u], arguments[k + 3u]);"
            ),
            _ => format!("{output}[sink] = {input}[source];"),
        };
        format!(
            "var<immediate> at: u32;
@group(0) @binding(0) var<storage, read> arguments: array<u32>;
@group(0) @binding(1) var<storage, read_write> status: array<u32>;
{bindings}
@compute @workgroup_size({group_size})
fn {symbol}(@builtin(global_invocation_id) thread: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {{
    if status[{failed}] < {step} {{ return; }}
    for (var p = thread.x; p < {count}; p += groups.x * {group_size}u) {{
        var rest = {first} + p;
        var source = {from} / {unit}u;
        var sink = {to} / {unit}u;
{addressing}        {movement}
    }}
}}
"
        )
    }
}

/// The words that every form reads.
const WORDS: [usize; 5] = [
    header::STEP,
    header::FIRST,
    header::COUNT,
    header::WORDS,
    header::WORDS + 1,
];
