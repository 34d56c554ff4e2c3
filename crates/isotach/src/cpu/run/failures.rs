//! The earliest failure of a batch, which all threads share.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::launch::backend::{Failure, Reason};

/// The position of a failure that belongs to no item, and so yields to any item's.
pub const AFTER_ALL_ITEMS: usize = usize::MAX;

/// Aligned so that, until something fails, it stays in every core's cache.
#[derive(Default)]
#[repr(align(128))]
pub struct Failures {
    /// A thread that sees this late only does needless work. It always sees its own store.
    any: AtomicBool,
    /// With the failed item's position.
    earliest: Mutex<Option<(Failure, usize)>>,
}

impl Failures {
    fn earliest(&self) -> MutexGuard<'_, Option<(Failure, usize)>> {
        self.earliest.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps a failure, unless an earlier one is known.
    #[cold]
    pub fn note(&self, record: usize, position: usize, reason: Reason) {
        let mut earliest = self.earliest();
        if (earliest.as_ref()).is_none_or(|(known, at)| (record, position) < (known.record, *at)) {
            *earliest = Some((Failure { record, reason }, position));
        }
        self.any.store(true, Relaxed);
    }

    /// Whether anything has failed.
    #[inline]
    pub fn any(&self) -> bool {
        self.any.load(Relaxed)
    }

    /// Whether something has failed at or before this position of this record.
    #[inline]
    pub fn reach(&self, record: usize, position: usize) -> bool {
        self.any() && self.limit(record).is_some_and(|limit| limit <= position)
    }

    /// How many of a record's lowest items still matter, unless all do.
    #[cold]
    pub fn limit(&self, record: usize) -> Option<usize> {
        let earliest = self.earliest();
        let (known, at) = earliest.as_ref().filter(|known| known.0.record <= record)?;
        Some(if known.record < record { 0 } else { *at })
    }

    /// Takes the earliest failure, and starts afresh.
    #[inline]
    pub fn take(&self) -> Result<(), Box<Failure>> {
        if !self.any() {
            return Ok(());
        }
        self.any.store(false, Relaxed);
        let earliest = self.earliest().take();
        earliest.map_or(Ok(()), |(failure, _)| Err(Box::new(failure)))
    }
}
