#[cfg(all(target_os = "linux", not(miri)))]
mod placement;
mod rig;

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::launch::backend::Reason;
use crate::launch::record::{Axis, Transfer, Work};
use crate::tune::Parameter::{Threads, Tile};
use rig::{Arguments, Rig, address, mix, reduce};

const THREADS: [usize; 4] = [1, 2, 3, 7];
/// Costs of an item that give one thread, one unit a block, many units, and units of one item.
const COSTS: [f32; 4] = [0.001, 2.0, 7.0, 1e5];

fn cells(count: usize) -> Vec<AtomicU64> {
    (0..count as u64).map(AtomicU64::new).collect()
}

fn read(cells: &[AtomicU64]) -> Vec<u64> {
    cells.iter().map(|cell| cell.load(Relaxed)).collect()
}

fn arguments<'a>(
    shape: &[usize],
    first: usize,
    cells: &'a [AtomicU64],
    salt: u64,
) -> Arguments<'a> {
    Arguments {
        start: std::array::from_fn(|k| if k < shape.len() { first } else { 0 }),
        extent: std::array::from_fn(|k| *shape.get(k).unwrap_or(&1)),
        cells,
        salt,
        failing: &[],
        reduces: true,
    }
}

/// Runs the batch while it is being learned, then with each cost and with tiles.
fn each_way(rig: &mut Rig, mut run: impl FnMut(&mut Rig)) {
    run(rig);
    run(rig);
    for (k, cost) in COSTS.into_iter().enumerate() {
        rig.force(cost, Tile, [32, 0][k % 2]);
        run(rig);
    }
    // Small work that has settled is a list of calls from its second run on.
    rig.force(COSTS[0], Tile, 0);
    run(rig);
    run(rig);
}

#[test]
fn every_schedule_runs_items_once_and_reduces_in_the_fixed_order() {
    let lines = [
        0, 1, 2, 17, 32, 33, 511, 512, 513, 543, 1537, 8192, 8193, 21_000,
    ];
    let boxes: [&[usize]; 6] = [
        &[5, 0],
        &[1, 700],
        &[70, 96],
        &[901, 3],
        &[5, 7, 64],
        &[3, 4, 5, 33],
    ];
    for threads in THREADS {
        let mut rig = Rig::new(threads);
        let shapes = lines.iter().map(std::slice::from_ref).chain(boxes);
        for (case, shape) in shapes.enumerate() {
            let first = [0, 5, usize::MAX - 21_000][(case + threads) % 3];
            let (cells, results) = (cells(shape.iter().product()), cells(3));
            let mut steps = [1, 2, 3].map(|salt| arguments(shape, first, &cells, salt));
            steps[1].reduces = cells.is_empty();
            rig.clear();
            let fused = if case % 2 == 0 { None } else { Some(true) };
            for (k, barrier) in [Some(false), fused, fused].into_iter().enumerate() {
                rig.launch(shape.len(), &steps[k], &results[k], barrier);
            }
            let mut expected = read(&cells);
            each_way(&mut rig, |rig| {
                results.iter().for_each(|result| result.store(99, Relaxed));
                rig.run().unwrap();
                for (step, result) in steps.iter().zip(read(&results)) {
                    expected.iter_mut().for_each(|x| *x = mix(*x, step.salt));
                    let is_right = !step.reduces || result == reduce(&expected);
                    assert!(is_right, "{shape:?} on {threads} threads");
                }
                assert!(read(&cells) == expected, "{shape:?} on {threads} threads");
            });
        }
    }
}

#[test]
fn independent_groups_share_a_phase() {
    let mut rig = Rig::new(3);
    let data = [70_000, 3, 0, 2500].map(cells);
    let steps = data
        .each_ref()
        .map(|cells| arguments(&[cells.len()], 0, cells, 9));
    let results = cells(4);
    (steps.iter().zip(&results))
        .for_each(|(step, result)| rig.launch(1, step, result, Some(false)));
    each_way(&mut rig, |rig| {
        let step = |cells| read(cells).iter().map(|&x| mix(x, 9)).collect::<Vec<_>>();
        let expected = data.each_ref().map(|cells| reduce(&step(cells)));
        rig.run().unwrap();
        assert_eq!(read(&results), expected);
    });
}

fn failure(rig: &mut Rig) -> (usize, usize) {
    let failure = rig.run().unwrap_err();
    let Reason::Item(_, fault) = failure.reason else {
        panic!("{failure:?}");
    };
    (failure.record, fault.value)
}

#[test]
fn the_earliest_launchs_lowest_item_wins_and_earlier_launches_end() {
    for threads in THREADS {
        for reduces in [false, true] {
            let mut rig = Rig::new(threads);
            let (cells, other, results) = (cells(9000), cells(9000), cells(3));
            let shape = [90, 100];
            let good = arguments(&shape, 2, &cells, 1);
            let bad = |failing| Arguments {
                failing,
                reduces,
                ..arguments(&shape, 2, &other, 2)
            };
            // In tiles, 4100 runs before 4099.
            let (second, third) = (bad(&[8999, 4100, 4099, 6000]), bad(&[0]));
            rig.launch(2, &good, &results[0], Some(false));
            rig.launch(2, &second, &results[1], None);
            rig.launch(2, &third, &results[2], None);
            each_way(&mut rig, |rig| {
                let expected: Vec<_> = read(&cells).iter().map(|&x| mix(x, 1)).collect();
                assert_eq!(failure(rig), (1, 4099));
                assert_eq!(results[0].load(Relaxed), reduce(&expected));
            });
        }
    }
}

#[test]
fn small_settled_work_is_a_list_of_calls_until_a_choice_changes() {
    let (cells, results) = (cells(640), self::cells(2));
    let good = arguments(&[20, 32], 64, &cells, 1);
    let bad = Arguments {
        failing: &[501, 77],
        ..arguments(&[640], 0, &cells, 2)
    };
    let mut rig = Rig::new(2);
    rig.launch(2, &good, &results[0], Some(true));
    rig.launch(1, &bad, &results[1], Some(true));
    failure(&mut rig);
    for (cost, is_serial) in [(1e-3, true), (1e5, false), (1e-3, true)] {
        rig.force(cost, Tile, 0);
        assert!(!rig.is_serial());
        failure(&mut rig);
        assert_eq!(rig.is_serial(), is_serial);
        let expected: Vec<_> = read(&cells).iter().map(|&x| mix(x, 1)).collect();
        assert_eq!(failure(&mut rig), (1, 77));
        assert_eq!(results[0].load(Relaxed), reduce(&expected));
    }
}

#[test]
fn an_early_failure_stops_an_endless_range() {
    let mut rig = Rig::new(3);
    let endless = Arguments {
        failing: &[5],
        reduces: false,
        ..arguments(&[usize::MAX], 0, &[], 0)
    };
    rig.launch(1, &endless, &AtomicU64::new(0), Some(false));
    assert_eq!(failure(&mut rig), (0, 5));
}

#[test]
fn copies_and_fills_reach_exactly_their_elements() {
    let axis = |(extent, from, to)| Axis { extent, from, to };
    let cases: [&[(usize, isize, isize)]; 5] = [
        &[(30_001, 1, 1)],
        &[(999, -2, 3)],
        &[(150, 1, 203), (201, 150, 1)],
        &[(70, 1, 400), (9, 70, 40), (37, 630, 1)],
        &[(3, 900, 1000), (4, 200, 250), (5, 40, 50), (30, 1, 1)],
    ];
    for threads in [1, 3] {
        let mut rig = Rig::new(threads);
        for (axes, element) in cases.into_iter().zip([8, 1, 4, 12, 16]) {
            for is_fill in [false, true] {
                let (origin, length) = (2000 * element, 33_000 * element);
                let source: Vec<_> = (0..length).map(|k| (k % 251) as u8).collect();
                let (mut target, mut expected) = (vec![255u8; length], vec![255; length]);
                rig.clear();
                rig.axes.extend(axes.iter().copied().map(axis));
                (rig.axes.iter_mut()).for_each(|axis| axis.from *= isize::from(!is_fill));
                let count = axes.iter().map(|axis| axis.0).product();
                for position in 0..count {
                    let (mut rest, mut from, mut to) = (position, origin as isize, 0);
                    for axis in rig.axes.iter().rev() {
                        let steps = (rest % axis.extent * element) as isize;
                        (from, to) = (from + steps * axis.from, to + steps * axis.to);
                        rest /= axis.extent;
                    }
                    let bytes = &source[from as usize..][..element];
                    expected[to as usize..][..element].copy_from_slice(bytes);
                }
                let transfer = Transfer {
                    from: address(source.as_ptr().wrapping_add(origin)),
                    to: address(target.as_mut_ptr()),
                    element,
                    count,
                    axes: 0..axes.len(),
                };
                let word =
                    |k: usize| u64::from_ne_bytes(source[origin + k..][..8].try_into().unwrap());
                let work = if is_fill { Work::Fill } else { Work::Copy };
                rig.push(work(transfer), &[word(0), word(8)], Some(false));
                rig.run().unwrap();
                assert!(target == expected, "{axes:?} on {threads} threads");
            }
        }
    }
}

#[test]
fn a_measured_count_of_threads_does_not_hold_back_far_more_work() {
    let (cells, result) = (cells(4096), AtomicU64::new(0));
    let with = arguments(&[4096], 0, &cells, 1);
    let mut rig = Rig::new(2);
    rig.launch(1, &with, &result, Some(true));
    rig.run().unwrap();
    for (measured, cost, threads) in [
        (Some(4e3), 1.0, 1),
        (Some(4e3), 1e3, 2),
        (Some(2e6), 1e3, 1),
        (None, 1e3, 1),
    ] {
        rig.force(cost, Threads, 1);
        rig.program().tasks[0].measured = measured;
        rig.run().unwrap();
        let used = rig.program().phases[0].fork.threads;
        assert_eq!(used, threads, "{measured:?} {cost}");
    }
}

#[test]
fn only_a_row_by_hand_makes_work_fork_that_costs_less_than_the_fork() {
    let (cells, result) = (cells(4096), AtomicU64::new(0));
    let with = arguments(&[4096], 0, &cells, 1);
    let mut rig = Rig::new(2);
    rig.launch(1, &with, &result, Some(true));
    rig.run().unwrap();
    for (measured, cost, forks) in [
        (Some(1e7), 1e-3, false),
        (Some(1e7), 1e3, true),
        (None, 1e-3, true),
    ] {
        rig.force(cost, Threads, 2);
        rig.program().tasks[0].measured = measured;
        rig.run().unwrap();
        let must_fork = rig.program().phases[0].work.is_infinite();
        assert_eq!(must_fork, forks, "{measured:?} {cost}");
    }
}
