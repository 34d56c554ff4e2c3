//! What a thread's code is made for.

use super::convention::Entry;

/// What a language and its compilers can be trusted with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Language {
    /// Whether floats behave as IEEE 754 says. If not, a compiler may reassociate, assume that no
    /// number is a NaN, and lose the sign of a zero.
    pub is_strict: bool,
    /// Whether its `%` is right for negative integers and for large floats.
    pub has_remainder: bool,
    /// Whether it adds floats atomically, though it may flush the subnormals of `f32` there.
    pub adds_floats: bool,
    /// Whether it loads and stores 16 bytes at once.
    pub has_wide_access: bool,
    /// Whether one array can be reached as several types.
    pub has_pointers: bool,
    /// The deepest code that keeps its structure.
    pub deepest: usize,
    /// Whether, to its compilers, all that follows an early exit is a level deeper.
    pub exits_nest: bool,
    /// The most loops around a statement of a kernel. Unlike branches, they cannot be made flat.
    pub most_loops: usize,
}

/// All that decides an entry point's code, apart from its kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// The entry point.
    pub entry: Entry,
    /// What it will be printed in.
    pub language: Language,
    /// The threads wanted in a group: a power of two from 32 on.
    pub group_size: usize,
    /// Whether each row of 32 threads is a team of its own, which takes `shuffles` and no scratch.
    pub rows_are_teams: bool,
    /// The local memory that a group may declare.
    pub local_bytes: usize,
    /// The most that it may have with a team's scratch, if a launch can give it more.
    pub most_local_bytes: usize,
    /// The most scratch that a team of this launch can ask for.
    pub scratch_bytes: u64,
    /// The most positions that a team of this launch can reduce.
    pub longest: u64,
    /// Whether the range's ends and its number of items are at most [`MAX_COUNT`](super::convention::MAX_COUNT).
    pub is_narrow: bool,
    /// Whether the launch is [counted](super::convention#counted-launches).
    pub is_counted: bool,
    /// The first words of the buffers in which the first item's own element is aligned to 16 bytes.
    pub aligned: Vec<usize>,
    /// Whether groups stride over the tiles, as suits a GPU. A CPU does best with a group for each.
    pub strides: bool,
    /// Whether one thread does the work of a whole group, wherever its threads would have to meet.
    pub serial_groups: bool,
    /// Whether the threads of a row may shuffle, and wait for each other alone.
    pub shuffles: bool,
    /// Whether a fence lets one group see what another has written, so that a reduction finishes in its step.
    pub finishes: bool,
    /// Whether a fused multiply-add surely rounds once.
    pub fuses: bool,
    /// Whether the driver silently ends every loop once a thread's loops have turned about 65,535 times.
    pub cuts_loops: bool,
}

impl Options {
    /// Those for any launch on a GPU that has all the features.
    pub fn new(entry: Entry, language: Language) -> Self {
        Self {
            entry,
            language,
            group_size: 128,
            rows_are_teams: false,
            local_bytes: 48 << 10,
            most_local_bytes: 48 << 10,
            scratch_bytes: u64::MAX,
            longest: u64::MAX,
            is_narrow: false,
            is_counted: false,
            aligned: Vec::new(),
            strides: true,
            serial_groups: false,
            shuffles: true,
            finishes: true,
            fuses: true,
            cuts_loops: false,
        }
    }
}

/// How a step is to be laid out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tiling {
    /// The threads in a group: those wanted, or fewer if local memory is short, or one.
    pub group_size: usize,
    /// The positions that a group takes at a time, a power of two.
    pub tile: usize,
    /// The fewest positions that a group can be given, if there are too few tiles to go round.
    pub grain: usize,
    /// The size of a slot, or 0 if the step has none.
    pub slot_bytes: usize,
    /// Whether the step finishes its reduction, however many tiles it has.
    pub finishes: bool,
}
