//! Atomics, in uses whose result does not depend on the schedule.

use isotach::AtomicNumber;
use isotach::prelude::*;

use crate::rig::{Check, Rig, list, noise};

cases![
    unsigned_cells,
    float_cells,
    signed_64_bit_cells,
    bits_and_compare_exchange,
    loads_and_stores_of_any_type,
    deposits,
];

const N: usize = 10_000;

#[kernel]
fn update<T: AtomicNumber>(i: usize, x: &[T], one: T, cells: &[Atomic<T>], old: &mut [[T; 2]]) {
    old[i] = [cells[0].fetch_add(one), cells[1].swap(x[i])];
    cells[2].fetch_min(x[i]);
    cells[3].fetch_max(x[i]);
    cells[4].fetch_sub(one);
}

/// `number` must keep the order of 0 to `2 * N`.
fn expect_updates<T: AtomicNumber + crate::answer::Answer>(
    rig: &Rig,
    number: fn(usize) -> T,
) -> Check {
    let (x, one) = (list(N, |i| number(i * 7 % N + 1)), number(1) - number(0));
    let (mut cells, mut old) = ([0, 0, 50, 50, 2 * N].map(number), vec![[one; 2]; N]);
    update(&rig.stream, N, &x, one, &mut cells[..], &mut old)?;
    let [added, swapped, least, most, taken] = cells;
    rig.expect(
        "cells",
        [added, least, most, taken],
        [N, 1, N, N].map(number),
    )?;
    // Each value that a cell has held comes back once.
    for (k, left) in [added, swapped].into_iter().enumerate() {
        let mut held: Vec<T> = old.iter().map(|old| old[k]).chain([left]).collect();
        held.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
        rig.expect(
            format_args!("sorted, what cell {k} held"),
            held,
            list(N + 1, number),
        )?;
    }
    Ok(())
}

fn unsigned_cells(rig: &Rig) -> Check {
    expect_updates(rig, |k| k as u32 + (1 << 31) - 99)
}

fn float_cells(rig: &Rig) -> Check {
    expect_updates(rig, |k| k as f32 - 99.5)
}

fn signed_64_bit_cells(rig: &Rig) -> Check {
    expect_updates(rig, |k| (k as i64 - 99) << 33)
}

#[kernel(reduce = Sum)]
fn claim(i: usize, cells: &View<Atomic<i32>, 2>) -> u32 {
    let (column, bit) = (i % 3, 1 << (i % 31));
    if i >= 20 {
        cells[[0, column]].fetch_or(bit);
        cells[[1, column]].fetch_and(!bit);
    }
    cells[[2, column]].fetch_xor(i as i32);
    let mut seen = cells[[3, column]].fetch_or(0);
    while let Err(newer) = cells[[3, column]].compare_exchange(seen, seen + 2) {
        seen = newer;
    }
    cells[[4, column]].compare_exchange(-1, 5).is_ok() as u32
}

fn bits_and_compare_exchange(rig: &Rig) -> Check {
    let start = [[0; 3], [-1; 3], [0; 3], [0; 3], [-1; 3]];
    let mut cells = rig
        .stream
        .upload_nd(start.as_flattened(), [5, 3], Layout::RowMajor)?;
    let winners = claim(&rig.stream, 3000, &mut cells)?.get()?;
    let parity = [0, 1, 2].map(|first| (first..3000).step_by(3).fold(0, |a, b| a ^ b));
    let wanted = [[i32::MAX; 3], [i32::MIN; 3], parity, [2000; 3], [5; 3]];
    rig.expect("cells", cells.to_vec()?, wanted.concat())?;
    rig.expect("the count of winners", winners, 3)
}

#[kernel]
fn scatter(i: usize, n: usize, cells: &[Atomic<(u8, bool, i16)>]) {
    let cell = &cells[i * 7 % n];
    let (byte, flag, half) = cell.load();
    cell.store((byte + i as u8, !flag, half - 1));
}

fn loads_and_stores_of_any_type(rig: &Rig) -> Check {
    let n = 1000;
    let mut cells = list(n, |k| (1, k % 3 == 0, k as i16));
    scatter(&rig.stream, n, n, &mut cells)?;
    // 143 is the inverse of 7.
    let wanted = list(n, |k| ((k * 143 % n + 1) as u8, k % 3 != 0, k as i16 - 1));
    rig.expect("cells", cells, wanted)
}

#[kernel]
fn spread(i: usize, x: &[f32], cells: &Deposit<f32, 1>) {
    cells.add(i % 3, x[i]);
}

fn deposits(rig: &Rig) -> Check {
    let (x, quantum) = (list(N, |k| noise(k) as f32), 1.0 / 1024.0);
    let mut cells = rig.stream.upload(&[0.0, 2.5, -1.0])?;
    spread(&rig.stream, N, &x, &mut cells.deposit(quantum)?)?;
    let rounded = |x: &f32| (x / quantum).round_ties_even() * quantum;
    let sum = |cell: usize| x[cell..].iter().step_by(3).map(rounded).sum::<f32>();
    rig.expect(
        "cells",
        cells.to_vec()?,
        vec![sum(0), sum(1) + 2.5, sum(2) - 1.0],
    )
}
