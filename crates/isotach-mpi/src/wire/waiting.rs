//! How a rank passes the time until a message comes.
//!
//! MPI can only be polled. Between polls a rank yields its core, which costs nothing if the core is
//! free, and lets another rank run at once if they share it. But a busy process that gets the core
//! keeps it for a whole time slice. A rank that finds its yields slow therefore sleeps instead for a
//! while, since the system puts a thread that wakes ahead of one that has been running.

use std::thread;
use std::time::{Duration, Instant};

use super::Wire;
use crate::library::without_yielding;

/// A message from a rank that is running on another core mostly comes within this time.
const SPIN: Duration = Duration::from_micros(5);
/// A yield that takes longer has waited for somebody's time slice.
const SLOW_YIELD: Duration = Duration::from_millis(1);
/// A slow yield that follows so many quick ones is a lone interruption.
const QUICK_YIELDS: u32 = 16;
/// The longest that a rank naps between polls before it tries a yield again.
const LONGEST_CROWDING: Duration = Duration::from_secs(2);
/// After this long a rank also looks for one that has left, and naps if it may.
const LONG_WAIT: Duration = Duration::from_millis(100);
/// A nap is a quarter of the wait so far, within these. Shorter ones spend the rank's share of a
/// crowded core on polls.
pub const NAP: Duration = Duration::from_micros(100);
const LONGEST_NAP: Duration = Duration::from_millis(1);

/// The latest period in which a rank takes its core to be shared with a busy process.
#[derive(Clone, Copy)]
pub struct Crowding {
    end: Instant,
    length: Duration,
    /// The yields since the last slow one.
    quick_yields: u32,
}

impl Crowding {
    pub fn none() -> Self {
        Self {
            end: Instant::now(),
            length: Duration::ZERO,
            quick_yields: QUICK_YIELDS,
        }
    }

    /// Takes note of a yield. The period grows fourfold each time that yields are still slow after it.
    fn after_yield(mut self, start: Instant, lost: Duration) -> Self {
        if lost < SLOW_YIELD {
            self.quick_yields = self.quick_yields.saturating_add(1);
            return self;
        }
        let length = match self.quick_yields < QUICK_YIELDS {
            true => (4 * self.length.max(lost)).min(LONGEST_CROWDING),
            false => Duration::ZERO,
        };
        Self {
            end: start + lost + length,
            length,
            quick_yields: 0,
        }
    }
}

impl Wire {
    /// Polls until `is_done`. A large message moves only while it is polled, so its wait naps
    /// only on a crowded core.
    pub(super) fn wait(&self, may_nap: bool, mut is_done: impl FnMut() -> bool) {
        let mut start = None;
        while !without_yielding(&mut is_done) {
            let now = Instant::now();
            let waited = now - *start.get_or_insert(now);
            if waited > LONG_WAIT {
                self.check_that_none_has_left();
            }
            if waited <= SPIN {
                continue;
            }
            let crowding = self.crowding.get();
            if now < crowding.end || (waited > LONG_WAIT && may_nap) {
                thread::sleep((waited / 4).clamp(NAP, LONGEST_NAP));
            } else {
                thread::yield_now();
                self.crowding.set(crowding.after_yield(now, now.elapsed()));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn naps_last_only_while_yields_stay_slow() {
        let mut crowding = Crowding::none();
        let mut lose = |milliseconds| {
            crowding = crowding.after_yield(crowding.end, Duration::from_millis(milliseconds));
            crowding.length.as_millis()
        };
        assert_eq!([3; 7].map(&mut lose), [0, 12, 48, 192, 768, 2000, 2000]);
        (0..QUICK_YIELDS).for_each(|_| _ = lose(0));
        assert_eq!([3, 0, 3].map(lose), [0, 0, 12]);
    }
}
