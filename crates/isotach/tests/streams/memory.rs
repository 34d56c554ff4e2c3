//! A steady loop takes no memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use isotach::{Buffer, Result, Stream};

use crate::kernels::{bump, bump_and_sum, mix};
use crate::private_device;

/// Counts what each thread allocates, since tests run side by side.
struct Counting;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    static BYTES: Cell<isize> = const { Cell::new(0) };
}

// SAFETY: it only passes each call on.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        BYTES.set(BYTES.get() + layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        BYTES.set(BYTES.get() - layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Runs steps to warm up and then more, and returns the allocations and net bytes of the latter.
fn growth(
    steps: [usize; 2],
    step: impl Fn(&Stream, usize, &mut Buffer<u64>) -> Result<()>,
) -> (usize, isize) {
    let stream = private_device("cpu").stream();
    let mut y = stream.zeros::<u64>(1 << 16).unwrap();
    let mut run = |steps| (0..steps).for_each(|index| step(&stream, index, &mut y).unwrap());
    run(steps[0]);
    let before = (ALLOCATIONS.get(), BYTES.get());
    run(steps[1]);
    (ALLOCATIONS.get() - before.0, BYTES.get() - before.1)
}

/// The CPU times a kernel again now and then, which is all that may allocate.
#[track_caller]
fn assert_steady((allocations, bytes): (usize, isize), steps: usize) {
    assert!(allocations < steps / 100, "{allocations} allocations");
    assert!(bytes < 4096, "{bytes} bytes");
}

#[test]
fn ten_million_launches_without_a_wait_run_in_constant_memory() {
    let launches = if cfg!(debug_assertions) {
        100_000
    } else {
        10_000_000
    };
    let grown = growth([10_000, launches], |stream, index, y| {
        bump(stream, 1, index as u64, y)
    });
    assert_steady(grown, launches);
}

#[test]
fn a_launch_and_its_wait_do_not_allocate() {
    let grown = growth([1000, 10_000], |stream, _, y| {
        bump(stream, 1, 1, y)?;
        stream.wait()?;
        bump_and_sum(stream, 2, 1, y)?.get().map(drop)
    });
    assert_steady(grown, 10_000);
}

#[test]
fn a_loop_with_values_and_temporary_buffers_does_not_allocate() {
    let grown = growth([5000, 10_000], |stream, index, y| {
        let mut temporary = stream.zeros::<u64>(8)?;
        let total = bump_and_sum(stream, 8, &stream.value(index as u64)?, &mut temporary)?;
        mix(stream, 8, &total, &temporary, y)
    });
    assert_steady(grown, 10_000);
}

#[test]
fn values_that_nothing_uses_do_not_pile_up_behind_a_deferred_launch() {
    let (_, bytes) = growth([10_000, 50_000], |stream, index, _| {
        stream.value(index).map(drop)
    });
    assert_eq!(bytes, 0);
}

#[test]
fn plans_that_never_repeat_do_not_pile_up() {
    let (_, bytes) = growth([1000, 20_000], |stream, index, y| {
        bump(stream, 1, 1, &mut y.slice_mut(index..)?)?;
        stream.wait()
    });
    assert!(bytes < 4096, "{bytes}");
}
