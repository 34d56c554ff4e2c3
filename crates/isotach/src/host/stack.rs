//! Stacks for code whose local arrays the caller's own stack may not hold.
//!
//! A twin keeps several copies of an array, and many in a debug build, and a traced number takes 16
//! bytes. Only the pages of a stack that are touched cost memory.

use std::cell::Cell;
use std::hint::black_box;

pub use switch::Stack;

/// The stack on which a kernel of unknown depth is traced and compiled.
const VAST: usize = 4 << 30;
/// The stack of each thread's calls to portable functions in a debug build.
const SPARE: usize = 256 << 20;
/// A smaller stack would be no better than a thread's own.
const LEAST: usize = 4 << 20;

thread_local! {
    /// The lowest address that [`note_depth`] has seen.
    static LOWEST: Cell<usize> = const { Cell::new(usize::MAX) };
    static SPARE_STACK: Cell<Option<Stack>> = const { Cell::new(None) };
    static IS_ON_SPARE: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work` on a new stack that is as large as the system grants.
pub fn on_vast<R>(work: impl FnOnce() -> R) -> R {
    match largest(VAST) {
        Some(mut stack) => stack.run(work),
        None => work(),
    }
}

/// As [`on_vast`]. Also returns how many bytes were in use at the deepest call of [`note_depth`].
pub fn measure<R>(work: impl FnOnce() -> R) -> (R, usize) {
    on_vast(|| {
        let (top, outer) = (position(), LOWEST.replace(usize::MAX));
        let result = black_box(call as fn(_) -> R)(work);
        (result, top.saturating_sub(LOWEST.replace(outer)))
    })
}

/// Tells [`measure`] how deep the stack is here.
#[inline]
pub fn note_depth() {
    LOWEST.set(LOWEST.get().min(position()));
}

/// Runs `work` on a large stack that this thread keeps.
pub fn on_spare(work: &mut dyn FnMut()) {
    /// Keeps the stack for the next call, after a panic too.
    struct Loan(Option<Stack>);

    impl Drop for Loan {
        fn drop(&mut self) {
            IS_ON_SPARE.set(false);
            _ = SPARE_STACK.try_with(|spare| spare.set(self.0.take()));
        }
    }

    if IS_ON_SPARE.replace(true) {
        return work();
    }
    let kept = SPARE_STACK.try_with(Cell::take).ok().flatten();
    match &mut Loan(kept.or_else(|| largest(SPARE))).0 {
        Some(stack) => stack.run(work),
        None => work(),
    }
}

/// A stack of `bytes`, or a smaller one where address space is limited.
fn largest(bytes: usize) -> Option<Stack> {
    let sizes = std::iter::successors(Some(bytes), |bytes| Some(bytes / 4));
    sizes
        .take_while(|&bytes| bytes >= LEAST)
        .find_map(Stack::new)
}

/// Keeps the frame of `work` below its caller's.
#[inline(never)]
fn call<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[inline(always)]
fn position() -> usize {
    let here = 0u8;
    black_box(&raw const here).addr()
}

#[cfg(all(
    any(target_arch = "x86_64", all(target_arch = "aarch64", unix)),
    not(miri)
))]
mod switch {
    use corosensei::stack::DefaultStack;

    /// A stack with a guard page below it.
    pub struct Stack(DefaultStack);

    impl Stack {
        /// One of so many bytes, which is a power of two, unless the system refuses it.
        pub fn new(bytes: usize) -> Option<Self> {
            DefaultStack::new(bytes).ok().map(Self)
        }

        /// Runs `work` on it, on this thread. A panic passes through.
        #[inline]
        pub fn run<R>(&mut self, work: impl FnOnce() -> R) -> R {
            corosensei::on_stack(&mut self.0, work)
        }
    }
}

#[cfg(not(all(
    any(target_arch = "x86_64", all(target_arch = "aarch64", unix)),
    not(miri)
)))]
mod switch {
    /// Stands for the thread's own stack, on a target where it cannot be switched.
    pub struct Stack;

    impl Stack {
        pub fn new(_: usize) -> Option<Self> {
            Some(Self)
        }

        pub fn run<R>(&mut self, work: impl FnOnce() -> R) -> R {
            work()
        }
    }
}
