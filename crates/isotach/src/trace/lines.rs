//! Traces in which each statement has its line in the user's source, for the `sanitize` device.

use std::cell::Cell;

use isotach_compiler::ir::Line;

use super::builder::Trace;

thread_local! {
    static KEEPS_LINES: Cell<bool> = const { Cell::new(false) };
}

/// Runs `trace`, whose programs then have lines.
pub fn with_lines<T>(trace: impl FnOnce() -> T) -> T {
    /// Ends that, even after a panic.
    struct Kept;

    impl Drop for Kept {
        fn drop(&mut self) {
            KEEPS_LINES.set(false);
        }
    }

    let _kept = Kept;
    KEEPS_LINES.set(true);
    trace()
}

/// Whether a trace that is made now has lines.
pub(super) fn are_kept() -> bool {
    KEEPS_LINES.get()
}

impl Trace {
    /// Notes the start of one of the user's statements.
    #[inline(never)]
    pub(super) fn note_line(&mut self, file: &'static str, number: u32) {
        self.draft.line = are_kept().then_some(Line {
            file,
            number,
            is_in_library: false,
        });
    }

    /// Notes the start of a portable function. The library's own have no lines, and keep the caller's.
    pub(super) fn enter_lines(&mut self) {
        self.callers.push(self.draft.line);
        if let Some(line) = &mut self.draft.line {
            line.is_in_library = true;
        }
    }

    /// Notes the end of one.
    pub(super) fn exit_lines(&mut self) {
        self.draft.line = self.callers.pop().flatten();
    }
}
