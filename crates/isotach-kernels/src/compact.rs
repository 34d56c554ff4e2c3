//! Stream compaction: keeps the chosen elements, in their order.

use isotach::Result;
use isotach::prelude::*;

use crate::checks::check_length;
use crate::runs::Runs;

const SHORTEST_RUN: usize = 32;

#[kernel]
fn count_kept(run: usize, runs: Runs, keep: &[bool], counts: &mut [usize]) {
    let mut count = 0;
    for &kept in &keep[runs.start(run)..runs.end(run)] {
        count += usize::from(kept);
    }
    counts[run] = count;
}

#[kernel]
fn move_kept<T: Element>(
    run: usize,
    runs: Runs,
    starts: &[usize],
    total: usize,
    input: &[T],
    keep: &[bool],
    output: &[Atomic<T>],
) {
    assert!(
        total <= output.len(),
        "`output` is too short for the elements that are kept"
    );
    let mut place = starts[run];
    for i in runs.start(run)..runs.end(run) {
        if keep[i] {
            output[place].store(input[i]);
            place += 1;
        }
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
    let runs = Runs::new(stream, input.len(), SHORTEST_RUN);
    let mut starts = stream.zeros(runs.count())?;
    count_kept(stream, runs.count(), runs, keep, &mut starts)?;
    let total = stream.scan_in_place(Sum, &mut starts)?;
    move_kept(
        stream,
        runs.count(),
        runs,
        &starts,
        &total,
        input,
        keep,
        output,
    )?;
    Ok(total)
}
