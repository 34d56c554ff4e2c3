//! The ranks as the library's reductions see them.

use std::ops::Range;

use isotach::__private::{Merge, Ranks, spanning};
use isotach::Result;

use super::Wire;
use crate::invalid;

struct Spanned<'a> {
    wire: &'a Wire,
    /// This rank's positions, if they are known without asking the others.
    positions: Option<Range<usize>>,
}

// SAFETY: the kind goes into the messages' stamps, and a message with another stamp ends the job.
unsafe impl Ranks for Spanned<'_> {
    fn items_before(&self, items: usize) -> Result<usize> {
        match &self.positions {
            None => Ok(self.wire.sum_before(items)),
            Some(own) if own.len() == items => Ok(own.start),
            Some(own) => Err(invalid(format!(
                "a reduction has {items} items, but this rank owns {} of the partition; use `World::reduce` for other ranges",
                own.len()
            ))),
        }
    }

    fn fold(&self, kind: u64, message: Vec<u8>, merge: Merge<'_>) -> Result<Vec<u8>> {
        self.wire.fold(kind, message, merge)
    }
}

impl Wire {
    /// Runs `work`, in which each reduction that this thread launches spans the ranks.
    pub fn span<T>(&self, positions: Option<Range<usize>>, work: impl FnOnce() -> T) -> T {
        spanning(
            &Spanned {
                wire: self,
                positions,
            },
            work,
        )
    }
}
