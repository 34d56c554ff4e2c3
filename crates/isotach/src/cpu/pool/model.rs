//! Checks `board.rs` with loom, over interleavings and the reorderings that its orderings allow.

#[allow(clippy::duplicate_mod, dead_code)]
#[path = "board.rs"]
mod board;

mod sync {
    pub use loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, fence};
    pub use loom::thread::park;
}

use board::{Bell, Block, Taker};
use loom::cell::Cell;
use loom::sync::Arc;
use loom::thread;

const NO_HINTS: [*const (); 2] = [std::ptr::null(); 2];

/// A block, and plain memory for two jobs of two units, in which loom finds any race.
struct World {
    block: Block,
    runs: [[Cell<u32>; 2]; 2],
}

// SAFETY: this is what the model checks.
unsafe impl Sync for World {}

impl World {
    fn new() -> Arc<Self> {
        Arc::new(Self {
            block: Block::new(),
            runs: Default::default(),
        })
    }

    fn take(&self, taker: Taker) -> bool {
        let claim = self.block.claim(taker).inspect(|&(job, unit)| {
            let runs = &self.runs[job.addr()][unit as usize];
            runs.set(runs.get() + 1);
            self.block.finish();
        });
        claim.is_some()
    }

    /// Offers a job, steals what is left of it, and checks that each unit ran once.
    fn call(&self, job: usize) {
        self.runs[job].iter().for_each(|runs| runs.set(10));
        let address = std::ptr::without_provenance(job);
        self.block.offer(address, NO_HINTS, 0, 2, false);
        while self.take(Taker::Neighbour) {}
        while !self.block.is_finished(2) {
            thread::yield_now();
        }
        assert_eq!(self.runs[job].each_ref().map(Cell::take), [11, 11]);
    }
}

fn check(preemptions: usize, model: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.check(model);
}

fn spawn(world: &Arc<World>, taker: Taker, tries: usize) -> thread::JoinHandle<()> {
    let world = Arc::clone(world);
    thread::spawn(move || (0..tries).for_each(|_| _ = world.take(taker)))
}

/// The worker may stop for good at any point between claims, and may hold a word of the first job
/// that equals one of the second.
#[test]
fn a_late_worker_runs_the_job_that_it_claimed() {
    check(4, || {
        let world = World::new();
        let worker = spawn(&world, Taker::Owner, 2);
        world.call(0);
        world.call(1);
        worker.join().unwrap();
    });
}

#[test]
fn an_owner_and_two_thieves_run_each_unit_once() {
    check(3, || {
        let world = World::new();
        let threads = [Taker::Owner, Taker::Stranger].map(|taker| spawn(&world, taker, 1));
        world.call(0);
        threads.into_iter().for_each(|t| t.join().unwrap());
    });
}

/// A lost wake-up would be a deadlock here, which loom reports.
#[test]
fn a_worker_never_sleeps_through_a_sure_wake_up() {
    check(5, || {
        let shared = Arc::new((Block::new(), Bell::new()));
        let worker = thread::spawn({
            let shared = Arc::clone(&shared);
            move || {
                let (block, bell) = &*shared;
                while !block.has_units() {
                    bell.sleep(|| block.has_units());
                }
            }
        });
        let (block, bell) = &*shared;
        block.offer(std::ptr::null(), NO_HINTS, 0, 1, false);
        Bell::make_sure();
        if bell.ring(|| block.has_units()) {
            worker.thread().unpark();
        }
        while Arc::strong_count(&shared) > 1 {
            thread::yield_now();
        }
    });
}
