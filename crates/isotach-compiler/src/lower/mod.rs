//! The passes that turn the code of one item into a routine for the CPU.
//!
//! [`crate::pipeline`] lists them in order.

mod alignment;
pub mod arrays;
pub mod copies;
pub mod guards;
pub mod inner_loops;
pub mod jam;
pub mod joins;
pub mod lanes;
pub mod remainder;
pub mod scratch;
pub mod segments;
mod sheet;
pub mod span;
pub mod teams;
pub mod threads;
mod width;

/// The places of the parameters of a routine that runs a span: a rectangle of items.
pub mod parameters {
    /// The first of the four indices of the first item.
    pub const FIRST: usize = 0;
    /// The items in each row, along the last axis.
    pub const COUNT: usize = 4;
    /// The rows, along the axis before the last.
    pub const ROWS: usize = 5;
    /// The address of the sheet that takes a reduction's values.
    pub const SHEET: usize = 6;
    /// The first item's position in that sheet.
    pub const POSITION: usize = 7;
    /// How many accumulators a block has there: 32, or 512 to keep the values apart.
    pub const ACCUMULATORS: usize = 8;
    /// The address of a team's scratch.
    pub const SCRATCH: usize = 9;
    /// Its size in bytes.
    pub const SCRATCH_BYTES: usize = 10;
    /// How many parameters every routine has.
    pub const TOTAL: usize = 11;
}
