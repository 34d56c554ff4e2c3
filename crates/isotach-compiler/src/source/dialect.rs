//! All that the printer knows of a language.
//!
//! Most entries are templates, in which `$0`, `$1` and so on stand for what is listed with each.
//! Every language calls its types `u32`, `f64` and so on, and converts with `u32(x)`.

use crate::threads::Language;

/// A language that threads are printed in.
pub struct Dialect {
    /// What it can be trusted with.
    pub language: Language,
    /// What every source begins with. In C several sources may be compiled end to end.
    pub prelude: &'static str,
    /// What follows that if the source uses `f64`.
    pub f64_prelude: &'static str,
    /// What follows that if it uses atomics of 64 bits.
    pub atomics_64_prelude: &'static str,
    /// What forbids contraction, and what allows it.
    pub contraction: [&'static str; 2],
    /// Its declarations and statements.
    pub syntax: Syntax,
    /// The endings of constants of `i32`, `u32`, `i64`, `u64`, `f32` and `f64`.
    pub suffixes: [&'static str; 6],
    /// The bits of an `f32`, the `f32` with some bits, and the same two for `f64`.
    pub bits: [&'static str; 4],
    /// The names of `abs`, `sqrt`, `floor`, `ceil`, `trunc`, rounding to even, `fma` and `%` of floats.
    pub math: [&'static str; 8],
    /// What those names end in for `f32`.
    pub single: &'static str,
    /// The ones of a `u32`, and its leading zeros.
    pub counts: [&'static str; 2],
    /// Each [`Builtin`](crate::ir::Builtin) in order, as the entry point has it.
    pub builtins: [&'static str; 4],
    /// Each [`Barrier`](crate::ir::Barrier) in order. Those that the options rule out are not needed.
    pub barriers: [&'static str; 4],
    /// A number, and the lane that has it.
    pub shuffle: &'static str,
    /// The head of an entry point: its name, its group's size and its buffers' parameters.
    pub entry: &'static str,
    /// How it reaches memory.
    pub memory: Addressing,
}

/// How declarations and statements are written.
pub struct Syntax {
    /// A name, its type and its value, which does not change.
    pub constant: &'static str,
    /// A name, its type and its first value.
    pub variable: &'static str,
    /// A name and its type, with no value yet.
    pub blank: &'static str,
    /// A name, the type of its elements and their number.
    pub array: &'static str,
    /// A parameter's name and type.
    pub parameter: &'static str,
    /// The head of a function: its name, its parameters and its result's type.
    pub function: &'static str,
    /// The head of the function that has a thread's code: its name and its parameters.
    pub body: &'static str,
    /// The first and the last line of a struct, given its name.
    pub structure: [&'static str; 2],
    /// A field's name and type.
    pub field: &'static str,
    /// A condition, the value if it holds, and the value otherwise. It must bind as a call does.
    pub select: &'static str,
    /// What asks for the next loop to be unrolled four times, if anything does.
    pub unroll: &'static str,
}

/// How a language reaches memory.
pub enum Addressing {
    /// By pointers, as C does.
    Pointers(&'static Pointers),
    /// As the cells of arrays of whole words, as WGSL does.
    Cells,
}

/// How a language with pointers spells them.
pub struct Pointers {
    /// What the type of a pointer to a device's memory begins with.
    pub global: &'static str,
    /// What the type of a pointer to a group's memory begins with.
    pub local: &'static str,
    /// What qualifies a device's memory that other threads change during the step.
    pub volatile: &'static str,
    /// What says that nothing else reaches a pointer's memory.
    pub restrict: &'static str,
    /// The parameter for the buffer with this number. If it is empty, a buffer's first word is its address.
    pub buffer_parameter: &'static str,
    /// The address of a buffer's first element, given its first word and its parameter's number.
    pub buffer: &'static str,
    /// A statement that tells the compiler that a pointer is to a device's memory, if it needs one.
    pub is_global: &'static str,
    /// A load from a place that nothing writes during the step.
    pub read_only: &'static str,
    /// An array of local memory: its name, and its length in `u64`s.
    pub group_array: &'static str,
    /// The most bytes of such arrays, and the declaration of one more, given its name, whose size the launch gives.
    pub dynamic: Option<(usize, &'static str)>,
    /// The types of 16 bytes of `i32`, `u32`, `i64`, `u64`, `f32` and `f64`, whose fields are `x`, `y`, `z` and `w`.
    pub vectors: [&'static str; 6],
    /// The names of the atomic swap, add, and, or, xor, min and max.
    pub atomic_names: [&'static str; 7],
    /// For 32 and for 64 bits, an atomic operation: its name, its type, its place, its operand and its memory's space.
    pub atomic: [&'static str; 2],
    /// For both sizes, one that gives what was there: its type, its place, what it expects, what it stores and the space.
    pub compare_exchange: [&'static str; 2],
}

/// A template with its gaps filled.
pub fn fill(template: &str, with: &[&dyn std::fmt::Display]) -> String {
    let mut parts = template.split('$');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        text += &with[usize::from(part.as_bytes()[0] - b'0')].to_string();
        text += &part[1..];
    }
    text
}
