//! Atomics that the CPU runs on copies of their target, or on one thread.

use isotach::Result;
use isotach::prelude::*;

use crate::layouts::cpus;

const ITEMS: usize = 30_000;
/// Enough launches for each way of running them to have its turn.
const LAUNCHES: usize = 8;

#[kernel]
fn count(i: usize, counts: &View<Atomic<u32>, 2>) {
    counts[[i % 5, i % 3]].fetch_add(1);
}

#[test]
fn every_update_arrives_and_the_gaps_in_a_target_stay() -> Result<()> {
    for (name, stream) in cpus() {
        let mut counts = stream.upload_nd(&[7u32; 25], [5, 5], Layout::RowMajor)?;
        for _ in 0..LAUNCHES {
            count(&stream, ITEMS, &mut counts.slice_mut([0..5, 1..4])?)?;
            stream.wait()?;
        }
        let each = 7 + (LAUNCHES * ITEMS / 15) as u32;
        assert_eq!(
            counts.to_vec()?,
            [7, each, each, each, 7].repeat(5),
            "{name}"
        );
    }
    Ok(())
}

#[kernel]
fn lowest(i: usize, signed: &[Atomic<i64>], unsigned: &[Atomic<u32>]) {
    signed[i % 2].fetch_min(i as i64 - 5);
    unsigned[i % 2].fetch_min(i as u32 + 5);
}

#[kernel]
fn highest(i: usize, signed: &[Atomic<i32>]) {
    signed[i % 2].fetch_max(-1 - i as i32);
}

#[kernel]
fn clear_bits(i: usize, bits: &[Atomic<u64>]) {
    bits[0].fetch_and(!(1 << (i % 60)));
}

#[test]
fn each_operation_starts_from_its_identity() -> Result<()> {
    for (name, stream) in cpus() {
        let (mut a, mut b, mut c, mut d) = ([9, 9, 9], [9, 2, 9], [-9, -9, -9], [u64::MAX; 2]);
        lowest(&stream, ITEMS, &mut a, &mut b)?;
        highest(&stream, ITEMS, &mut c)?;
        clear_bits(&stream, ITEMS, &mut d)?;
        assert_eq!(
            (a, b, c, d),
            ([-5, -4, 9], [5, 2, 9], [-1, -2, -9], [15 << 60, u64::MAX]),
            "{name}"
        );
    }
    Ok(())
}

#[kernel]
fn measure(i: usize, total: &[Atomic<u64>], peak: &[Atomic<u32>]) {
    total[i % 2].fetch_add(3);
    peak[i % 2].fetch_max(i as u32);
}

#[test]
fn two_buffers_may_have_different_operations() -> Result<()> {
    for (name, stream) in cpus() {
        let (mut total, mut peak) = (stream.upload(&[1, 2])?, stream.upload(&[0, u32::MAX])?);
        for _ in 0..LAUNCHES {
            measure(&stream, ITEMS, &mut total, &mut peak)?;
            stream.wait()?;
        }
        let each = (3 * LAUNCHES * ITEMS / 2) as u64;
        assert_eq!(total.to_vec()?, [1 + each, 2 + each], "{name}");
        assert_eq!(peak.to_vec()?, [ITEMS as u32 - 2, u32::MAX], "{name}");
    }
    Ok(())
}

#[kernel]
fn take_ticket(i: usize, next: &[Atomic<u32>], tickets: &mut [u32]) {
    tickets[i] = next[0].fetch_add(1);
}

#[test]
fn an_item_that_looks_at_the_old_number_sees_the_shared_one() -> Result<()> {
    for (name, stream) in cpus() {
        for _ in 0..LAUNCHES {
            let mut tickets = vec![0; ITEMS];
            take_ticket(&stream, ITEMS, &mut [0], &mut tickets)?;
            tickets.sort_unstable();
            assert!(tickets.into_iter().eq(0..ITEMS as u32), "{name}");
        }
    }
    Ok(())
}

#[kernel]
fn swing(i: usize, rising: usize, term: f64, sums: &Deposit<f64>) {
    sums.add(0, if i < rising { term } else { -term });
    sums.add(1, 1.0);
}

#[test]
fn a_deposit_fails_just_if_its_total_is_too_large() -> Result<()> {
    let term = 3.0 * 2f64.powi(60);
    for (name, stream) in cpus() {
        for more in [-3, -2, -1, 0, 1, 2, 3, 8] {
            let (mut sums, rising) = (
                stream.zeros::<f64>(2)?,
                (ITEMS / 2).wrapping_add_signed(more),
            );
            swing(&stream, ITEMS, rising, term, &mut sums.deposit(1.0)?)?;
            let expected = (more.abs() < 2).then(|| vec![2.0 * more as f64 * term, ITEMS as f64]);
            assert_eq!(sums.to_vec().ok(), expected, "{name}, {more}");
            _ = stream.wait();
        }
    }
    Ok(())
}
