//! Pinned threads that run the units of one job at a time. `README.md` has the protocol.

mod board;
#[cfg(all(test, not(miri)))]
mod model;
mod patience;
#[cfg(test)]
mod tests;

mod sync {
    pub use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, fence};
    pub use std::thread::park;
}

use std::cell::UnsafeCell;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::channel;
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle, Thread};
use std::time::Duration;

use super::machine::{Seats, os};
use crate::host::float_mode::DefaultMode;
use crate::host::fork as process;
use board::{Bell, Block, Taker};
use patience::Patience;

/// A worker's stack, unless a kernel needs more. Only what is touched costs memory.
const STACK: usize = 16 << 20;
/// The sleepers that one thread wakes. They wake the rest, since each wake is a system call.
const FAN_OUT: usize = 3;
/// How long an idle worker stays awake.
const IDLE_SPIN: Duration = Duration::from_micros(200);
/// How long a [`Fork::local`] job waits for a domain's own threads.
const LOCAL_WAIT: Duration = Duration::from_millis(500);

/// The shape of a job.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fork {
    /// The blocks, one for each thread that takes part: from 1 to [`Pool::threads`].
    pub threads: usize,
    /// The units in each block: from 1 to `i32::MAX`.
    pub units: u32,
    /// About how long a unit takes.
    pub unit_time: Duration,
    /// Whether the job is so short that stealing and a sure wake-up cost more than they save.
    pub brief: bool,
    /// Whether units should stay in their domain, because they may be first to touch a page.
    pub local: bool,
}

/// Threads that each have an `L` of their own.
pub struct Pool<L> {
    shared: Arc<Shared<L>>,
    seats: Seats,
    seat_by_cpu: Vec<usize>,
    /// Started by the first job.
    workers: Option<Vec<JoinHandle<()>>>,
    /// The [generation](process::generation) of the process that started them.
    generation: u32,
    /// The bytes of each one's stack.
    stack: usize,
    own: L,
}

/// Aligned so that no word that changes shares its line.
#[repr(align(128))]
struct Shared<L> {
    places: Box<[Place<L>]>,
    /// The seat that the caller took last. Its worker stays out of the way.
    caller: AtomicUsize,
    closed: AtomicBool,
    crowded: bool,
}

#[repr(C)]
struct Place<L> {
    block: Block,
    bell: Bell,
    thread: OnceLock<Thread>,
    /// The seats of its domain.
    domain: Range<usize>,
    local: Apart<UnsafeCell<L>>,
}

#[repr(align(128))]
struct Apart<T>(T);

// SAFETY: a worker uses its `local` only while it holds a claim, and the caller only between jobs.
unsafe impl<L: Send> Sync for Place<L> {}

/// A job, on the caller's stack.
#[repr(C, align(128))]
struct Job<L, F> {
    header: Header<L>,
    work: F,
}

struct Header<L> {
    /// Takes the job, the thread's `L`, the block and the unit.
    call: unsafe fn(*const (), &mut L, usize, u32),
    first_seat: usize,
    brief: bool,
}

impl<L: Default + Send + 'static> Pool<L> {
    /// A pool with a thread for each seat, the caller included. No thread starts yet.
    pub fn new(seats: Seats) -> Self {
        Self {
            shared: Shared::new(&seats),
            seat_by_cpu: seats.by_cpu(),
            seats,
            workers: None,
            generation: process::generation(),
            stack: STACK,
            own: L::default(),
        }
    }

    /// Has later jobs run on workers with at least so many bytes of stack.
    pub fn provide_stack(&mut self, bytes: usize) {
        if bytes > self.stack {
            self.stack = bytes;
            self.dismiss();
        }
    }

    /// Where the threads run.
    pub fn seats(&self) -> &Seats {
        &self.seats
    }

    /// The most threads that a job can have.
    pub fn threads(&self) -> usize {
        self.seats.all.len()
    }

    /// The caller's `L`.
    #[inline]
    pub fn own(&mut self) -> &mut L {
        &mut self.own
    }

    /// The caller's `L`, and those of the workers.
    pub fn locals(&mut self) -> (&mut L, impl Iterator<Item = &mut L>) {
        // SAFETY: no job is running, so no worker holds a claim, and none can while `self` is borrowed.
        let local = |place: &Place<L>| unsafe { &mut *place.local.0.get() };
        (&mut self.own, self.shared.places.iter().map(local))
    }

    /// Calls `work(local, block, unit)` once for each unit of each block, and returns when all have
    /// ended. A worker fetches `hints` while it claims its first unit. A panic aborts.
    pub fn run<F>(&mut self, fork: Fork, hints: [*const (); 2], work: F)
    where
        F: Fn(&mut L, usize, u32) + Sync,
    {
        let Fork { threads, units, .. } = fork;
        assert!((1..=self.threads()).contains(&threads) && units.cast_signed() > 0);
        if self.workers.is_none() || process::has_forked_since(self.generation) {
            self.start();
        }
        let seat = self.take_seat();
        let first_seat = (seat - seat % threads).min(self.threads() - threads);
        let seats = first_seat..first_seat + threads;
        let job = Job {
            header: Header {
                call: call::<L, F>,
                first_seat,
                brief: fork.brief,
            },
            work,
        };
        let shared = &*self.shared;
        let guard = AbortOnUnwind;

        // The caller's first unit is never offered, so it starts without waiting for these stores.
        let offered = || seats.clone().filter(|&other| other != seat || units > 1);
        for other in offered() {
            let (job, first) = ((&raw const job).cast(), u32::from(other == seat));
            (shared.places[other].block).offer(job, hints, first, units, fork.local);
        }
        if !fork.brief {
            Bell::make_sure();
        }
        shared.wake_some();
        (job.work)(&mut self.own, seat - first_seat, 0);

        while shared.run_unit(seat, Taker::Owner, &mut self.own).is_some() {}
        for (victim, taker) in shared.victims(seat) {
            while shared.run_unit(victim, taker, &mut self.own).is_some() {}
        }
        let mut patience = Patience::of_caller(fork.unit_time, shared.crowded);
        for other in offered() {
            while !shared.places[other].block.is_finished(units) {
                if patience.wait() > LOCAL_WAIT {
                    while (shared.run_unit(other, Taker::Neighbour, &mut self.own)).is_some() {}
                }
            }
        }
        std::mem::forget(guard);
    }

    fn take_seat(&self) -> usize {
        let seat = os::current_cpu().and_then(|cpu| self.seat_by_cpu.get(cpu));
        let seat = seat.copied().unwrap_or(0);
        if self.shared.caller.load(Relaxed) != seat {
            self.shared.caller.store(seat, Relaxed);
        }
        seat
    }

    /// If the system refuses a thread, the others steal its blocks.
    #[cold]
    fn start(&mut self) {
        self.dismiss();
        self.generation = process::generation();
        self.take_seat();
        let (starting, started) = channel::<()>();
        let start = |index: usize| {
            let (shared, starting) = (Arc::clone(&self.shared), starting.clone());
            let builder = thread::Builder::new().name(format!("isotach-{index}"));
            let worker = builder.stack_size(self.stack).spawn(move || {
                drop(starting);
                shared.serve(index);
            });
            let worker = worker.ok()?;
            if self.seats.pinned {
                os::pin(&worker, &self.seats.all[index].cpus);
            }
            let handle = &self.shared.places[index].thread;
            handle.get_or_init(|| worker.thread().clone()).unpark();
            Some(worker)
        };
        self.workers = Some((0..self.threads()).filter_map(start).collect());
        // A thread that is starting holds a lock of std's, which a child forked now would wait for
        // at its exit. In a child, that lock may be held for ever, so it waits for no worker.
        drop(starting);
        if !process::is_child() {
            _ = started.recv();
        }
    }

    /// Ends the workers, if there are any, so that the next job starts new ones.
    fn dismiss(&mut self) {
        if self.workers.is_some() {
            self.stop();
            self.shared = Shared::new(&self.seats);
        }
    }
}

impl<L> Pool<L> {
    fn stop(&mut self) {
        self.shared.closed.store(true, Relaxed);
        let workers = self.workers.take().unwrap_or_default();
        if process::has_forked_since(self.generation) {
            // They are the parent's, and their handles may name other threads here.
            return std::mem::forget(workers);
        }
        for worker in workers {
            worker.thread().unpark();
            if !process::is_child() {
                // A worker that panics has aborted the process.
                _ = worker.join();
            }
        }
    }
}

impl<L> Drop for Pool<L> {
    fn drop(&mut self) {
        self.stop();
    }
}

impl<L: Default> Shared<L> {
    fn new(seats: &Seats) -> Arc<Self> {
        let mut places = Vec::new();
        for domain in seats.all.chunk_by(|a, b| a.domain == b.domain) {
            let domain = places.len()..places.len() + domain.len();
            places.extend(domain.clone().map(|_| Place {
                block: Block::new(),
                bell: Bell::new(),
                thread: OnceLock::new(),
                domain: domain.clone(),
                local: Apart(UnsafeCell::default()),
            }));
        }
        Arc::new(Self {
            places: places.into(),
            caller: AtomicUsize::new(0),
            closed: AtomicBool::new(false),
            crowded: seats.crowded,
        })
    }
}

impl<L> Shared<L> {
    /// A worker's life.
    fn serve(&self, seat: usize) {
        let (guard, _mode) = (AbortOnUnwind, DefaultMode::enter());
        let place = &self.places[seat];
        // It must not touch a page before it has been pinned.
        while place.thread.get().is_none() {
            thread::park();
        }
        let mut patience = Patience::of_worker(self.crowded);
        while !self.closed.load(Relaxed) {
            if self.has_work(seat) {
                self.work(seat);
                patience = Patience::of_worker(self.crowded);
            } else if self.caller.load(Relaxed) == seat || patience.wait() > IDLE_SPIN {
                place.bell.sleep(|| self.has_work(seat));
                self.wake_some();
                patience = Patience::of_worker(self.crowded);
            }
        }
        std::mem::forget(guard);
    }

    #[inline]
    fn has_work(&self, seat: usize) -> bool {
        self.places[seat].block.has_units() && self.caller.load(Relaxed) != seat
    }

    /// Runs a worker's own block, then steals until there is nothing left or a new job comes.
    fn work(&self, seat: usize) {
        let place = &self.places[seat];
        for hint in place.block.hints() {
            os::prefetch(hint);
            os::prefetch(hint.wrapping_byte_add(64));
        }
        let local = place.local.0.get();
        let mut brief = true;
        while let Some(was_brief) = self.run_unit(seat, Taker::Owner, local) {
            brief = was_brief;
        }
        if !brief {
            for (victim, taker) in self.victims(seat) {
                while !place.block.has_units() && self.run_unit(victim, taker, local).is_some() {}
            }
        }
    }

    /// Claims and runs a unit of `seat`'s block, and says whether its job was brief. `local` is this
    /// thread's own.
    #[inline]
    fn run_unit(&self, seat: usize, taker: Taker, local: *mut L) -> Option<bool> {
        let block = &self.places[seat].block;
        let (job, unit) = block.claim(taker)?;
        // SAFETY: the claim keeps the job alive and the caller away from `local`, until `finish`.
        // A job starts with its header, whose `call` is for the job's type.
        let brief = unsafe {
            let header = &*job.cast::<Header<L>>();
            (header.call)(job, &mut *local, seat - header.first_seat, unit);
            header.brief
        };
        block.finish();
        Some(brief)
    }

    /// The other seats: first the rest of the domain, starting with the next.
    fn victims(&self, seat: usize) -> impl Iterator<Item = (usize, Taker)> {
        let Range { start, end } = self.places[seat].domain;
        let near = (seat + 1..end).chain(start..seat);
        let far = (end..self.places.len()).chain(0..start);
        (near.map(|other| (other, Taker::Neighbour))).chain(far.map(|o| (o, Taker::Stranger)))
    }

    #[inline]
    fn wake_some(&self) {
        let places = self.places.iter().enumerate();
        let rung = places.filter(|&(seat, place)| place.bell.ring(|| self.has_work(seat)));
        for (_, place) in rung.take(FAN_OUT) {
            place.thread.get().inspect(|thread| thread.unpark());
        }
    }
}

/// # Safety
///
/// `job` is a live `Job<L, F>`.
unsafe fn call<L, F>(job: *const (), local: &mut L, block: usize, unit: u32)
where
    F: Fn(&mut L, usize, u32),
{
    // SAFETY: as the caller promises.
    unsafe { ((*job.cast::<Job<L, F>>()).work)(local, block, unit) }
}

/// Unwinding would free a job that others still run, or leave a claim unfinished for ever.
struct AbortOnUnwind;

impl Drop for AbortOnUnwind {
    fn drop(&mut self) {
        std::process::abort();
    }
}
