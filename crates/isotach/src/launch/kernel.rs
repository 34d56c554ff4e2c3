//! A compiled kernel with its types erased: all that a back end knows of it.
//!
//! # The argument block
//!
//! A launch's arguments are packed in order into `u64` words, after those of its
//! [range](crate::lang::range). The fields of a struct of slices are
//! packed in order, as if each were an argument.
//!
//! | parameter | words |
//! |---|---|
//! | a value of `T` | the address of a `Value`'s `T`, or 0; then `size_of::<T>()` bytes, rounded up to words, read if the address is 0 |
//! | a slice | address, length |
//! | a read-only or atomic view | address, `N` extents, `N` strides |
//! | a writable view | the same, then `N` edges |
//!
//! Strides count elements, and wrap if negative. An edge is the axis's extent, except on the inner
//! axis `k >= N / 2` of tiles, where it is the extent within the last tile along axis `k - N / 2`.
//!
//! # Sheets
//!
//! A reduction's values and accumulators lie in sheets. A sheet of `T` is 64-byte aligned and has
//! [`BLOCK`] slots in `BLOCK * size_of::<T>()` bytes. Each primitive leaf of `T` has an array of its
//! own there: the leaf at byte `o` of `T`, of size `s`, is at `o * BLOCK + slot * s`.

use crate::lang::fault::Fault;
use crate::lang::range::RangeKind;
pub use crate::lang::reducer::{ACCUMULATORS, BLOCK};
use isotach_compiler::ir::Program;

/// The highest rank of a range.
pub const MAX_RANK: usize = 4;

/// One instantiation of a kernel. Its address identifies it, though it may have several.
pub struct Kernel {
    /// The function's name.
    pub name: &'static str,
    /// The number of indices.
    pub rank: usize,
    /// The kind of range that it takes. The "items" that a back end runs are that range's positions.
    pub range: RangeKind,
    /// Whether its code asks which indices are items.
    pub asks_range: bool,
    /// Whether an item is a team.
    pub has_team: bool,
    /// Whether it is plain Rust for the CPU, whose IR says nothing of what it does.
    pub is_cpu_only: bool,
    /// Its code under the `Scalar` executor.
    pub scalar: SpanFn,
    /// What it reduces, if anything.
    pub reduction: Option<Reduction>,
    /// Its IR, or why no device can run it, such as recursion. Call it before the first launch.
    pub trace: fn() -> Result<Program, String>,
}

/// Runs a span's items in order. On failure, sets [`Span::failure`] for the lowest item that
/// fails, and returns `false`.
///
/// # Safety
///
/// The argument block is the kernel's and all that it points
/// to is live, no other thread runs these items, and the sheet and the scratch are valid.
pub type SpanFn = unsafe fn(&mut Span) -> bool;

/// A rectangle of items: `rows` steps along the axis before the last, and `count` along the last.
#[derive(Clone, Copy)]
pub struct Span {
    /// The argument block.
    pub arguments: *const u64,
    /// The first item, in the first `rank` entries.
    pub first: [usize; MAX_RANK],
    /// The items in each row.
    pub count: usize,
    /// The rows: 1 for rank 1. Each row's positions follow on from those of the row before.
    pub rows: usize,
    /// Where a reduction's values go.
    pub sink: Sink,
    /// This thread's team scratch, 64-byte aligned. Unused without a team.
    pub scratch: *mut [u8],
    /// The item that failed, and why.
    pub failure: Option<([usize; MAX_RANK], Fault)>,
    /// In code that is fused of several launches, the one in which it failed.
    pub failed_member: usize,
}

/// Where a span puts the values of a reduction. Unused by other kernels.
#[derive(Clone, Copy)]
pub struct Sink {
    /// The sheet.
    pub sheet: *mut u8,
    /// The position of the span's first item, counted from the sheet's first block.
    pub position: usize,
    /// How many accumulators a block has: 32, or [`BLOCK`] to keep the values of one block apart.
    ///
    /// Position `p` goes to slot `p / BLOCK * 32 + p % accumulators`. It is stored there if
    /// `p % BLOCK < accumulators`, and joined on the right otherwise.
    pub accumulators: usize,
}

/// A slot of a sheet.
#[derive(Clone, Copy)]
pub struct Slot {
    /// The sheet.
    pub sheet: *mut u8,
    /// The slot's number.
    pub index: usize,
}

/// A reducer at one type. All pointers must be valid, and the slots that are read filled.
#[derive(Clone, Copy)]
pub struct Reduction {
    /// The size of the type.
    pub size: usize,
    /// For each `k < count` in order, `into[k % 32] = join(into[k % 32], from[k])`.
    /// The two sets of slots must not overlap. That is done for `pairs` pairs, each twice as far on
    /// from the last as `from` is from `into`.
    pub join: unsafe fn(into: Slot, from: Slot, count: usize, pairs: usize) -> Result<(), Fault>,
    /// Copies `count` slots that do not overlap.
    pub copy: unsafe fn(into: Slot, from: Slot, count: usize),
    /// The size of a packed slot.
    pub slot_bytes: fn() -> usize,
    /// Writes `count` slots as a GPU does: slot after slot, and in each the leaves in order, with
    /// at least four bytes for a leaf and for a slot.
    pub pack: unsafe fn(from: Slot, packed: *mut u8, count: usize),
    /// Undoes `pack`.
    pub unpack: unsafe fn(into: Slot, packed: *mut u8, count: usize),
    /// Joins a sheet's first `filled <= 32` slots by halving, `k` with `k + 16` first, and writes
    /// the result, or for none the identity, as a plain value that need not be aligned.
    pub finish: unsafe fn(sheet: *mut u8, filled: usize, result: *mut u8) -> Result<(), Fault>,
}
