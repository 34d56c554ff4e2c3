//! Stream compaction: keeps the chosen elements, in their order.

use isotach::Result;
use isotach::prelude::*;

use crate::checks::check_length;

/// The elements that one item deals with: one for each bit of its mask.
const RUN: usize = u32::BITS as usize;

#[kernel]
fn count_kept(run: usize, keep: &[bool], masks: &mut [u32], counts: &mut [usize]) {
    let (own, mut mask) = (&keep[run * RUN..], 0);
    // A loop of a fixed length is unrolled.
    if own.len() >= RUN {
        for (k, &kept) in own[..RUN].iter().enumerate() {
            mask |= u32::from(kept) << k;
        }
    } else {
        for (k, &kept) in own.iter().enumerate() {
            mask |= u32::from(kept) << k;
        }
    }
    (masks[run], counts[run]) = (mask, mask.count_ones() as usize);
}

/// It walks the bits that are set, so an element that is dropped costs nothing, not even a branch.
#[kernel]
fn move_kept<T: Element>(
    run: usize,
    masks: &[u32],
    starts: &[usize],
    total: usize,
    input: &[T],
    output: &[Atomic<T>],
) {
    assert!(
        total <= output.len(),
        "`output` is too short for the elements that are kept"
    );
    let (mut mask, mut place) = (masks[run], starts[run]);
    while mask != 0 {
        output[place].store(input[run * RUN + mask.trailing_zeros() as usize]);
        (mask, place) = (mask & (mask - 1), place + 1);
    }
}

/// Queues a copy of each `input[i]` for which `keep[i]` holds to the front of `output`, and returns
/// their number. The rest of `output` is left alone. If it is too short, the launch fails.
#[track_caller]
pub fn compact<T: Element>(
    stream: &Stream,
    input: &(impl Input<T> + ?Sized),
    keep: &(impl Input<bool> + ?Sized),
    output: &mut (impl Output<T> + ?Sized),
) -> Result<Value<usize>> {
    check_length("keep", keep.len(), input.len())?;
    let runs = input.len().div_ceil(RUN);
    let (mut masks, mut starts) = (stream.zeros(runs)?, stream.zeros(runs)?);
    count_kept(stream, runs, keep, &mut masks, &mut starts)?;
    let total = stream.scan_in_place(Sum, &mut starts)?;
    move_kept(stream, runs, &masks, &starts, &total, input, output)?;
    Ok(total)
}
