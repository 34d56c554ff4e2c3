//! What a fork and a byte cost on this machine.

use std::hint::{black_box, spin_loop};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crate::cpu::pool::{Fork, Pool};
use crate::tune::{Cost, Tuning};

const SAMPLES: usize = 48;

/// Nanoseconds.
#[derive(Clone, Copy)]
pub struct Costs {
    pub fork: f32,
    /// For a byte in the cache, since only small copies are in doubt.
    pub byte: f32,
}

impl Costs {
    /// From the table, or else measured.
    #[cold]
    pub fn new<L: Default + Send + 'static>(pool: &mut Pool<L>, tuning: &mut Tuning) -> Self {
        // A figure that is to be kept is worth a longer wait for the workers.
        let patience = Duration::from_millis(if tuning.is_on { 100 } else { 1 });
        let typical_fork = 750.0 + 20.0 * pool.threads() as f64;
        // Far longer is a wait for a busy core. In the table it would keep all small work serial.
        let is_credible = |&time: &f64| time < 25.0 * typical_fork;
        let fork = tuning.cost(Cost::Fork, || time_fork(pool, patience).filter(is_credible));
        Self {
            fork: fork.unwrap_or(typical_fork) as f32,
            byte: tuning.cost(Cost::Byte, time_byte).unwrap_or(0.03) as f32,
        }
    }
}

/// The median of forks in which every thread takes part, unless others keep some from running.
fn time_fork<L: Default + Send + 'static>(pool: &mut Pool<L>, patience: Duration) -> Option<f64> {
    let threads = pool.threads();
    if threads == 1 || pool.seats().crowded || cfg!(miri) {
        return None;
    }
    let fork = Fork {
        threads,
        units: 1,
        ..Fork::default()
    };
    pool.run(fork, [std::ptr::null(); 2], |_, _, _| {});
    let deadline = Instant::now() + patience;
    let mut times = [Duration::ZERO; SAMPLES];
    for time in &mut times {
        let (arrived, start) = (AtomicUsize::new(0), Instant::now());
        pool.run(fork, [std::ptr::null(); 2], |_, _, _| {
            // Waiting for the others keeps a quick thread from stealing their units.
            arrived.fetch_add(1, Relaxed);
            let mut spins = 0u32;
            while arrived.load(Relaxed) < threads {
                spins += 1;
                if spins.is_multiple_of(256) && Instant::now() > deadline {
                    break;
                }
                spin_loop();
            }
        });
        *time = start.elapsed();
        if start + *time > deadline {
            return None;
        }
    }
    times.sort();
    Some(times[SAMPLES / 2].as_nanos().max(1) as f64)
}

fn time_byte() -> Option<f64> {
    const BYTES: usize = 32 << 10;
    // Some processors copy twenty times slower between places a few bytes apart within their pages.
    let mut room = vec![1u8; 2 * BYTES + 4096];
    let aligned = room.as_ptr().addr().wrapping_neg() % 64;
    let (from, to) = room[aligned..].split_at_mut(BYTES + 2048);
    let copy = |_| {
        let start = Instant::now();
        black_box(&mut to[..BYTES]).copy_from_slice(black_box(&from[..BYTES]));
        start.elapsed().as_nanos() as f64 / BYTES as f64
    };
    (0..8).map(copy).reduce(f64::min).filter(|&time| time > 0.0)
}
