//! Finds how much stack a kernel needs, and keeps a stack for the kernels that need much.
//!
//! The tracer runs the same twin as the scalar executor, with larger numbers. So the depth that a
//! kernel's first trace reaches bounds that of its items, and that of its later traces.

use super::error::{Error, ErrorKind, Result};
use super::kernel::{ACCUMULATORS, Kernel};
use crate::host::float_mode::DefaultMode;
use crate::host::stack::{self, Stack};
use isotach_compiler::ir::{Program, Statement, visit};

/// A kernel that is no deeper than this runs on its caller's own stack.
const SHALLOW: usize = 128 << 10;
/// The least that a deeper kernel gets, so that a back end's own frames fit too.
const LEAST: usize = 16 << 20;
/// How many copies of its accumulators a team's reduction may hold, in a debug build.
const ROW_COPIES: usize = 16;

/// Traces a kernel for the first time. Also returns the bytes of stack that it needs.
pub fn trace(kernel: &Kernel) -> (Result<Program, String>, usize) {
    let _mode = DefaultMode::enter();
    let (program, depth) = stack::measure(kernel.trace);
    let rows = program.as_ref().map_or(0, team_rows);
    (program, depth + ROW_COPIES * rows)
}

/// The bytes of the accumulators of a kernel's team reductions, which a trace does not hold.
fn team_rows(program: &Program) -> usize {
    let mut bytes = 0;
    visit::walk(&program.item.region.body, &mut |statement| {
        if let Statement::TeamReduce { reducer, .. } = statement {
            bytes += ACCUMULATORS * reducer.size;
        }
    });
    bytes
}

/// The stack on which a device's batches run.
#[derive(Default)]
pub struct Room {
    /// Absent while every kernel is shallow.
    stack: Option<Stack>,
    bytes: usize,
}

impl Room {
    /// Grows to suit a kernel of this depth. Returns the MiB that any thread needs to run it.
    pub fn provide(&mut self, depth: usize) -> Result<u32> {
        if depth <= SHALLOW {
            return Ok(0);
        }
        let bytes = (2 * depth).max(LEAST).next_power_of_two();
        if bytes > self.bytes {
            let stack = Stack::new(bytes).ok_or_else(|| {
                let message = format!(
                    "out of memory: its local arrays need a stack of {} MiB; keep them in a buffer",
                    bytes >> 20
                );
                Error::new(ErrorKind::OutOfMemory, message)
            })?;
            (self.stack, self.bytes) = (Some(stack), bytes);
        }
        Ok((bytes >> 20) as u32)
    }

    /// Runs `work` with room for every kernel so far.
    #[inline(always)]
    pub fn run<R>(&mut self, work: impl FnOnce() -> R) -> R {
        match &mut self.stack {
            None => work(),
            Some(stack) => stack.run(work),
        }
    }
}
