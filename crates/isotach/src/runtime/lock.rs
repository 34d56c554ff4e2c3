//! A device's one lock, and what becomes of it in a forked child.
//!
//! The child's first use replaces the lock, since threads that it does not have may hold it or be in
//! line for it. The queue passes to the new lock if it is whole: the device is a CPU, and no thread
//! was using it at the fork. Otherwise the queue is leaked, and the device is an orphan for good.

use std::cell::UnsafeCell;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::LockResult;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

use super::tuning;
use super::turns::{MutexGuard, Turns};
use crate::cpu::Cpu;
use crate::host::fork::{self, ProcessMutex};
use crate::launch::queue::Queue;

/// Held while a child replaces a lock.
static REPLACING: ProcessMutex<()> = ProcessMutex::new();

/// A locked queue.
pub type Locked<'a> = MutexGuard<'a, Queue>;

/// A queue, for one thread at a time.
pub struct QueueLock {
    /// Borrowed only in the process of `generation`.
    turns: UnsafeCell<Turns<Queue>>,
    generation: AtomicU32,
    survives_fork: bool,
    is_orphan: AtomicBool,
}

// SAFETY: `Turns` is `Sync`, and the cell is written only before any thread of the process borrows it.
unsafe impl Sync for QueueLock where Turns<Queue>: Sync {}

// As for a mutex: a panic under the lock poisons it.
impl UnwindSafe for QueueLock {}
impl RefUnwindSafe for QueueLock {}

impl QueueLock {
    /// `survives_fork` says whether a child can use the queue's back end.
    pub fn new(queue: Queue, survives_fork: bool) -> Self {
        Self {
            turns: UnsafeCell::new(Turns::new(queue)),
            generation: AtomicU32::new(fork::generation()),
            survives_fork,
            is_orphan: AtomicBool::new(false),
        }
    }

    /// Waits for a turn. An orphan's queue is an empty one that is [interrupted](Queue::is_interrupted).
    #[inline(always)]
    pub fn lock(&self) -> LockResult<Locked<'_>> {
        self.turns().lock()
    }

    /// Whether this process has used the device, and may have left work, errors or timings in it.
    pub fn may_have_loose_ends(&self) -> bool {
        let is_done = |mut queue: Locked| {
            queue.is_at_rest() && tuning::of(&mut queue).is_none_or(|tuning| !tuning.is_on)
        };
        !self.is_parents() && !self.turns().try_lock().is_ok_and(is_done)
    }

    /// Whether a fork has left the device behind.
    pub fn is_orphan(&self) -> bool {
        self.turns();
        self.is_orphan.load(Relaxed)
    }

    #[inline(always)]
    fn is_parents(&self) -> bool {
        fork::has_forked_since(self.generation.load(Acquire))
    }

    #[inline(always)]
    fn turns(&self) -> &Turns<Queue> {
        if self.is_parents() {
            self.replace();
        }
        // SAFETY: `generation` is this process's, so nothing writes the cell again.
        unsafe { &*self.turns.get() }
    }

    #[cold]
    fn replace(&self) {
        let _replacing = REPLACING.lock();
        if !self.is_parents() {
            return;
        }
        let mut queue = Queue::new(Box::new(Cpu::reference()), false, None);
        queue.interrupt();
        // SAFETY: the cell is written only below, under `REPLACING`.
        match unsafe { &*self.turns.get() }.try_lock() {
            Ok(mut inherited) if self.survives_fork => std::mem::swap(&mut queue, &mut inherited),
            _ => self.is_orphan.store(true, Relaxed),
        }
        // SAFETY: the threads that had borrowed the old lock are not in this process, and those that
        // are wait for `REPLACING` until `generation` has been stored. The old lock is not dropped.
        unsafe { self.turns.get().write(Turns::new(queue)) };
        self.generation.store(fork::generation(), Release);
    }
}

impl Drop for QueueLock {
    fn drop(&mut self) {
        // A child must not drop a queue that is not whole.
        self.turns();
    }
}
