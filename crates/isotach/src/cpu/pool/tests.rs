use std::sync::Barrier;

use super::*;
use crate::cpu::machine::Topology;

fn pool<L: Default + Send + 'static>(threads: usize) -> Pool<L> {
    Pool::new(Seats::new(&Topology::detect(), threads, true))
}

fn fork(threads: usize, units: u32) -> Fork {
    Fork {
        threads,
        units,
        ..Fork::default()
    }
}

const NO_HINTS: [*const (); 2] = [std::ptr::null(); 2];

#[test]
fn every_unit_runs_once() {
    for size in [1, 2, 3, 7] {
        let mut pool = pool::<Vec<(usize, u32)>>(size);
        for round in 0..if cfg!(miri) { 6 } else { 600 } {
            let (threads, units) = (1 + round % size, 1 + round as u32 % 5);
            let fork = Fork {
                brief: round % 4 == 0,
                ..fork(threads, units)
            };
            pool.run(fork, NO_HINTS, |log, block, unit| log.push((block, unit)));
            let (own, others) = pool.locals();
            let mut seen: Vec<_> = others.chain([own]).flat_map(std::mem::take).collect();
            seen.sort();
            let all = (0..threads).flat_map(|block| (0..units).map(move |unit| (block, unit)));
            assert_eq!(seen, all.collect::<Vec<_>>());
        }
    }
}

/// Each unit waits for all the others, so the job ends only if every worker wakes.
#[test]
fn sleeping_workers_all_wake_inside_their_seats() {
    let threads = 3 * FAN_OUT;
    let mut pool = pool::<()>(threads);
    let (seats, before) = (pool.seats().clone(), os::allowed_cpus());
    let caller = thread::current().id();
    for _ in 0..3 {
        let (barrier, masks) = (Barrier::new(threads), std::sync::Mutex::new(Vec::new()));
        pool.run(fork(threads, 1), NO_HINTS, |(), block, _| {
            barrier.wait();
            if thread::current().id() != caller {
                masks.lock().unwrap().push((block, os::allowed_cpus()));
            }
        });
        for (block, mask) in masks.into_inner().unwrap() {
            let mut seat = seats.all[block].cpus.clone();
            seat.sort();
            assert_eq!(mask, seats.pinned.then_some(seat));
        }
        thread::sleep(20 * IDLE_SPIN);
    }
    assert_eq!(os::allowed_cpus(), before);
}

#[test]
fn a_job_ends_without_any_worker() {
    let mut pool = pool::<usize>(4);
    pool.workers = Some(Vec::new());
    pool.run(fork(4, 3), NO_HINTS, |count, _, _| *count += 1);
    assert_eq!(*pool.own(), 12);
}

#[test]
fn local_units_are_kept_from_other_domains() {
    let block = Block::new();
    block.offer(std::ptr::null(), NO_HINTS, 0, 3, true);
    let unit = |taker| block.claim(taker).map(|(_, unit)| unit);
    assert_eq!(unit(Taker::Stranger), None);
    assert_eq!(unit(Taker::Neighbour), Some(2));
    assert_eq!(unit(Taker::Owner), Some(0));
}

#[test]
fn idle_workers_go_to_sleep() {
    let mut pool = pool::<()>(2);
    pool.run(fork(2, 4), NO_HINTS, |(), _, _| {});
    for place in &pool.shared.places {
        let mut is_asleep = false;
        let mut look = || {
            thread::sleep(IDLE_SPIN);
            // A bell asks for a reason only if its worker sleeps.
            place.bell.ring(|| {
                is_asleep = true;
                false
            });
            is_asleep
        };
        assert!((0..100_000).any(|_| look()));
    }
}
