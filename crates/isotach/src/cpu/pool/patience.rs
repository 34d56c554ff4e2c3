//! How threads wait, so that they are quick on a quiet machine and do little harm on a busy one.

use std::hint::spin_loop;
use std::thread;
use std::time::{Duration, Instant};

/// Spins between looks at the clock. A short wait never reads it.
const SPINS: u32 = 64;
const BETWEEN_YIELDS: Duration = Duration::from_micros(10);
/// The bounds on how long the caller spins.
const LEAST_SPIN: Duration = Duration::from_micros(200);
const MOST_SPIN: Duration = Duration::from_millis(4);
const NAP: Duration = Duration::from_micros(50);

/// One wait.
pub struct Patience {
    spins: u32,
    start: Option<Instant>,
    next_yield: Duration,
    first_nap: Duration,
    /// Whether threads share CPUs, so that spinning only keeps another from its work.
    crowded: bool,
}

impl Patience {
    /// An idle worker yields often: if it must lose its CPU, it had best hold no claim.
    #[inline]
    pub fn of_worker(crowded: bool) -> Self {
        Self::new(BETWEEN_YIELDS, Duration::MAX, crowded)
    }

    /// The caller does not yield, which could cost it a whole time slice. It naps once a unit is so
    /// late that its thread has probably lost its CPU.
    #[inline]
    pub fn of_caller(unit_time: Duration, crowded: bool) -> Self {
        let spin = (LEAST_SPIN + 2 * unit_time.min(MOST_SPIN)).min(MOST_SPIN);
        Self::new(Duration::MAX, spin, crowded)
    }

    fn new(next_yield: Duration, first_nap: Duration, crowded: bool) -> Self {
        Self {
            spins: 0,
            start: None,
            next_yield,
            first_nap,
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
        if waited > self.first_nap {
            thread::sleep(NAP);
        } else if waited > self.next_yield || self.crowded {
            self.next_yield = waited + BETWEEN_YIELDS;
            thread::yield_now();
        }
        waited
    }
}
