//! How a thread waits: it spins, now and then offers its CPU to others, and at last naps.

use std::hint::spin_loop;
use std::thread;
use std::time::{Duration, Instant};

/// Spins between looks at the clock. A short wait never reads it.
const SPINS: u32 = 64;
const BETWEEN_YIELDS: Duration = Duration::from_micros(10);
/// After this, a nap adds little to the wait.
const BEFORE_NAPS: Duration = Duration::from_millis(4);
const NAP: Duration = Duration::from_micros(50);

/// One wait.
pub struct Patience {
    spins: u32,
    start: Option<Instant>,
    next_yield: Duration,
    crowded: bool,
}

impl Patience {
    /// An idle worker yields early: if it must lose its CPU, it had best hold no claim.
    #[inline]
    pub fn of_worker(crowded: bool) -> Self {
        Self::new(BETWEEN_YIELDS, crowded)
    }

    /// The caller yields late, since the whole job waits until it has its CPU back.
    #[inline]
    pub fn of_caller(crowded: bool) -> Self {
        Self::new(5 * BETWEEN_YIELDS, crowded)
    }

    fn new(next_yield: Duration, crowded: bool) -> Self {
        Self {
            spins: 0,
            start: None,
            next_yield,
            crowded,
        }
    }

    /// Waits a moment. Now and then it returns the time waited in all, and otherwise zero.
    #[inline]
    pub fn wait(&mut self) -> Duration {
        if self.spins < SPINS && !self.crowded {
            self.spins += 1;
            spin_loop();
            return Duration::ZERO;
        }
        self.spins = 0;
        let waited = self.start.get_or_insert_with(Instant::now).elapsed();
        if waited > BEFORE_NAPS {
            thread::sleep(NAP);
        } else if waited > self.next_yield || self.crowded {
            self.next_yield = waited + BETWEEN_YIELDS;
            thread::yield_now();
        }
        waited
    }
}
