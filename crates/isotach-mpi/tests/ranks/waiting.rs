//! Ranks that share their core with other work.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use isotach::__private::machine;
use isotach_testing::test_needing;

use crate::mpirun::SHARED_MEMORY;
use crate::{assert_passed, case, launch, status};

/// A yield counts as a switch that the thread did not ask for, and loses a time slice. A sleep does neither.
#[test_needing(mpi)]
fn beside_a_busy_thread_a_rank_sleeps_and_does_not_yield() {
    if case().is_none() {
        return assert_passed(&launch(3, SHARED_MEMORY, "", |command| command), 3);
    }
    isotach_mpi::run_with_device(Some("cpu"), |world| -> isotach::Result<()> {
        machine::pin_self(&world.all_gather(machine::cpus_of(0)[0])[..1]);
        let switches =
            || ["voluntary", "nonvoluntary"].map(|kind| status(&format!("{kind}_ctxt_switches")));
        let (is_over, start, before) = (AtomicBool::new(false), Instant::now(), switches());
        thread::scope(|scope| {
            let is_busy =
                || !is_over.load(Ordering::Relaxed) && start.elapsed() < Duration::from_secs(5);
            scope.spawn(move || while is_busy() {});
            for round in 0..300 {
                assert_eq!(world.all_gather(round), [round; 3]);
            }
            is_over.store(true, Ordering::Relaxed);
        });
        let [slept, yielded] = [0, 1].map(|kind| switches()[kind] - before[kind]);
        assert!(
            slept > yielded,
            "it slept {slept} times, and yielded {yielded}"
        );
        Ok(())
    });
}
