//! Scans with any reducer, in which an item walks one run.
//!
//! The join of the first `i` elements is `join(before[i / RUN], rest)`. `rest` joins the `i % RUN`
//! elements of the last run from left to right, and `before` is the same scan of the runs' totals.
//! That depends on `i` alone, and a float sum's error grows only with the logarithm of `i`.

use isotach_macros::{kernel, portable};

use super::RUN;
use crate::lang::Element;
use crate::lang::reducer::Reducer;
use crate::lang::surface::View;
use crate::launch::error::Result;
use crate::runtime::ranks::Span;
use crate::runtime::{Buffer, Part, PartMut, Stream, Value};

#[portable]
fn join_first<T: Element, R: Reducer<T>>(count: usize, run: usize, input: &View<T, 1>) -> T {
    let mut total = R::identity();
    for k in 0..count {
        total = R::join(total, input[run * RUN + k]);
    }
    total
}

/// The last item's total is never used, and its run may be short or absent.
#[kernel]
fn scan_totals<T: Element, R: Reducer<T>>(run: usize, input: &View<T, 1>, totals: &mut [T]) {
    let count = if run + 1 < totals.len() { RUN } else { 0 };
    totals[run] = join_first::<T, R>(count, run, input);
}

/// Launched over the one run in which the input ends.
#[kernel(reduce = R)]
fn scan_total<T: Element, R: Reducer<T>>(run: usize, before: &[T], input: &View<T, 1>) -> T {
    R::join(
        before[run],
        join_first::<T, R>(input.len() % RUN, run, input),
    )
}

#[kernel]
fn scan_runs<T: Element, R: Reducer<T>, const INCLUSIVE: bool>(
    run: usize,
    before: &[T],
    input: &View<T, 1>,
    output: &mut View<T, 2>,
) {
    let (base, mut rest) = (before[run], R::identity());
    for k in 0..RUN.min(input.len() - run * RUN) {
        let next = R::join(rest, input[run * RUN + k]);
        output[[run, k]] = if !INCLUSIVE {
            R::join(base, rest)
        } else if k + 1 < RUN {
            R::join(base, next)
        } else {
            R::join(before[run + 1], R::identity())
        };
        rest = next;
    }
}

#[kernel]
fn scan_runs_in_place<T: Element, R: Reducer<T>>(
    run: usize,
    len: usize,
    before: &[T],
    data: &mut View<T, 2>,
) {
    let (base, mut rest) = (before[run], R::identity());
    for k in 0..RUN.min(len - run * RUN) {
        let next = R::join(rest, data[[run, k]]);
        data[[run, k]] = R::join(base, rest);
        rest = next;
    }
}

/// For each of the first `runs`, the join of all that comes before it.
#[track_caller]
fn before_runs<T: Element, R: Reducer<T>>(
    stream: &Stream,
    input: Part<'_, T>,
    runs: usize,
) -> Result<Buffer<T>> {
    let mut totals = stream.zeros(runs)?;
    scan_totals::<T, R>(stream, runs, &input, &mut totals)?;
    if runs > 1 {
        let above = runs.div_ceil(RUN);
        let before = before_runs::<T, R>(stream, Part::of(&totals), above)?;
        scan_runs_in_place::<T, R>(stream, above, runs, &before, &mut totals.tiles_mut([RUN])?)?;
    }
    Ok(totals)
}

/// What comes before each run, and the total.
#[track_caller]
fn prepare<T: Element, R: Reducer<T>>(
    stream: &Stream,
    input: Part<'_, T>,
) -> Result<(Buffer<T>, Value<T>)> {
    let last = input.len() / RUN;
    let before = before_runs::<T, R>(stream, input, last + 1)?;
    // A scan is one rank's own, wherever it is called.
    let _alone = Span::none();
    let total = scan_total::<T, R>(stream, last..last + 1, &before, &input)?;
    Ok((before, total))
}

/// Scans into an output of the same length.
#[track_caller]
pub fn apart<T: Element, R: Reducer<T>, const INCLUSIVE: bool>(
    stream: &Stream,
    input: Part<'_, T>,
    mut output: PartMut<'_, T>,
) -> Result<Value<T>> {
    let (before, total) = prepare::<T, R>(stream, input)?;
    let (runs, mut tiles) = (input.len().div_ceil(RUN), output.tiles_mut([RUN])?);
    scan_runs::<T, R, INCLUSIVE>(stream, runs, &before, &input, &mut tiles)?;
    Ok(total)
}

/// An exclusive scan in place.
#[track_caller]
pub fn in_place<T: Element, R: Reducer<T>>(
    stream: &Stream,
    mut data: PartMut<'_, T>,
) -> Result<Value<T>> {
    let (before, total) = prepare::<T, R>(stream, Part::of(&data))?;
    let (len, mut tiles) = (data.len(), data.tiles_mut([RUN])?);
    scan_runs_in_place::<T, R>(stream, len.div_ceil(RUN), len, &before, &mut tiles)?;
    Ok(total)
}
