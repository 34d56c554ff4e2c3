//! The pool's synchronisation, and nothing else. `README.md` argues that it is right, and
//! `model.rs` compiles this same file against loom.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use super::sync::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, fence, park};

/// In a block's word, this bit keeps the units from threads of other domains.
const LOCAL: u64 = 1 << 63;
/// The next unit from the front is in the word's low half, and the end in the high half.
const END: u64 = 1 << 32;

fn bounds(word: u64) -> (u32, u32) {
    (word as u32, ((word & !LOCAL) / END) as u32)
}

/// Who takes a unit.
#[derive(Clone, Copy, PartialEq)]
pub enum Taker {
    /// The block's owner, from the front.
    Owner,
    /// A thread of the same domain, from the far end.
    Neighbour,
    /// A thread of another domain, from the far end.
    Stranger,
}

/// One thread's units of the current job. All that a fork and a join move is this one cache line,
/// which is padded to two because processors fetch lines in pairs.
#[repr(align(128))]
pub struct Block {
    word: AtomicU64,
    finished: AtomicU32,
    job: AtomicPtr<()>,
    hints: [AtomicPtr<()>; 2],
}

impl Block {
    pub fn new() -> Self {
        Self {
            word: AtomicU64::new(0),
            finished: AtomicU32::new(0),
            job: AtomicPtr::new(null_mut()),
            hints: [(); 2].map(|()| AtomicPtr::new(null_mut())),
        }
    }

    /// Offers the units `first..end` of `job`. Every unit of the last offer must have finished.
    #[inline]
    pub fn offer(&self, job: *const (), hints: [*const (); 2], first: u32, end: u32, local: bool) {
        self.job.store(job.cast_mut(), Relaxed);
        for (slot, hint) in self.hints.iter().zip(hints) {
            slot.store(hint.cast_mut(), Relaxed);
        }
        self.finished.store(first, Relaxed);
        let word = u64::from(end) * END + u64::from(first) + u64::from(local) * LOCAL;
        self.word.store(word, Release);
    }

    /// Whether any unit is unclaimed.
    #[inline]
    pub fn has_units(&self) -> bool {
        let (next, end) = bounds(self.word.load(Relaxed));
        next < end
    }

    /// Addresses that the job will probably read. They may be stale, so they are only prefetched.
    #[inline]
    pub fn hints(&self) -> [*const (); 3] {
        [&self.job, &self.hints[0], &self.hints[1]].map(|slot| slot.load(Relaxed).cast_const())
    }

    /// Claims a unit. Its job stays alive until the unit is [finished](Self::finish).
    #[inline]
    pub fn claim(&self, taker: Taker) -> Option<(*const (), u32)> {
        let mut word = self.word.load(Relaxed);
        loop {
            let (next, end) = bounds(word);
            let (unit, rest) = match taker {
                _ if next >= end => return None,
                Taker::Owner => (next, word + 1),
                Taker::Stranger if word & LOCAL != 0 => return None,
                _ => (end - 1, word - END),
            };
            match self.word.compare_exchange(word, rest, Acquire, Relaxed) {
                Ok(_) => return Some((self.job.load(Relaxed), unit)),
                Err(now) => word = now,
            }
        }
    }

    /// Reports a claimed unit as done. Its job may be gone at once.
    #[inline]
    pub fn finish(&self) {
        self.finished.fetch_add(1, Release);
    }

    /// Whether all of an offer that ended at `end` is done.
    #[inline]
    pub fn is_finished(&self, end: u32) -> bool {
        self.finished.load(Acquire) == end
    }
}

/// Whether a worker sleeps. It has a line of its own, which stays in the caller's cache.
#[repr(align(128))]
pub struct Bell {
    asleep: AtomicBool,
}

impl Bell {
    pub fn new() -> Self {
        Self {
            asleep: AtomicBool::new(false),
        }
    }

    /// Sleeps unless there is a `reason` not to. It may also return for no reason.
    pub fn sleep(&self, reason: impl FnOnce() -> bool) {
        self.asleep.store(true, Relaxed);
        fence(SeqCst);
        if !reason() {
            park();
        }
        self.asleep.store(false, Relaxed);
    }

    /// Called between giving workers a reason and [`Self::ring`], so that none sleeps through it.
    #[inline]
    pub fn make_sure() {
        fence(SeqCst);
    }

    /// Whether the worker must be unparked, which is then this thread's duty.
    #[inline]
    pub fn ring(&self, has_reason: impl FnOnce() -> bool) -> bool {
        self.asleep.load(Relaxed) && has_reason() && self.asleep.swap(false, Relaxed)
    }
}
