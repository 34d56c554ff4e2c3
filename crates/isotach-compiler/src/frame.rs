//! The first words of a routine's frame, through which it meets its caller.
//!
//! The rest of the frame holds its local arrays and its spilled registers, so it needs no stack.

use crate::ir::fault::MOST_NUMBERS;
use crate::lower::parameters;

/// The address of the argument block.
pub const ARGUMENTS: usize = 0;
/// The first of its parameters.
pub const PARAMETERS: usize = 1;
/// The position in the span of its latest checkpoint.
pub const POSITION: usize = PARAMETERS + parameters::TOTAL;
/// The lowest lane that has failed, or [`NO_LANE`].
pub const LANE: usize = POSITION + 1;
/// The check that it failed, and the first of that check's numbers.
pub const CHECK: usize = POSITION + 2;
pub const NUMBERS: usize = POSITION + 3;
/// How many words those are.
pub const HEADER: usize = NUMBERS + MOST_NUMBERS;

/// What [`LANE`] starts as.
pub const NO_LANE: u64 = u64::MAX;
