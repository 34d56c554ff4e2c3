//! How a twin stops when its item fails.

pub use isotach_compiler::ir::fault::{Cause, Fault, MOST_NUMBERS, Message, Site};

/// The executor has stopped, and holds the reason.
#[derive(Clone, Copy, Debug)]
pub struct Stop;

/// What every step of a twin returns. Nothing unwinds, so errors work with `panic = "abort"`.
pub type Flow<T> = Result<T, Stop>;
