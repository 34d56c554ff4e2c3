//! Counts of values by bin. For sums of weights, write a kernel that takes a [`Deposit`].

use std::ops::Range;

use isotach::Result;
use isotach::prelude::*;

use crate::checks::{invalid, reserved};
use crate::runs::Runs;

/// With more bins, a run's own counts fall out of the cache, and atomics seldom collide.
const MOST_PRIVATE_BINS: usize = 1 << 16;
/// A GPU has so many runs that it affords far fewer.
const MOST_PRIVATE_BINS_ON_GPU: usize = 64;

#[portable]
trait Binning<T>: Element {
    /// A value's bin, or `bins` or more if it has none. `edges` is empty unless the binning needs it.
    fn bin(self, value: T, edges: &[T], bins: usize) -> usize;
}

#[portable]
#[derive(Clone, Copy)]
struct Even<T> {
    low: T,
    high: T,
    bins_per_unit: T,
}

#[portable]
impl<T: Float> Binning<T> for Even<T> {
    fn bin(self, value: T, edges: &[T], bins: usize) -> usize {
        let position = (value - self.low) * self.bins_per_unit;
        let guess = if size_of::<T>() == 4 {
            position.to_f32() as usize
        } else {
            position.to_f64() as usize
        };
        let mut bin = guess.min(bins - 1);
        let is_inside = (value >= self.low) & (value < self.high);
        // Near an edge, rounding can make the guess wrong. The edges themselves decide.
        if is_inside & ((value < edges[bin]) | (value >= edges[bin + 1])) {
            bin = search(value, edges);
        }
        if is_inside { bin } else { bins }
    }
}

/// The last edge that is not above a value, which lies between the first edge and the last.
#[portable]
fn search<T: Float>(value: T, edges: &[T]) -> usize {
    let (mut below, mut above) = (0, edges.len() - 1);
    while above - below > 1 {
        let middle = (below + above) / 2;
        if edges[middle] <= value {
            below = middle;
        } else {
            above = middle;
        }
    }
    below
}

/// The edges that NumPy takes: `low + k * step` in `f64`, rounded to `T`, and then `high`.
fn even_edges<T: Float>(low: T, high: T, bins: usize) -> Result<Vec<T>> {
    let step = (high.to_f64() - low.to_f64()) / bins as f64;
    let mut edges = reserved(bins + 1)?;
    edges.extend((0..bins).map(|k| T::from_f64(k as f64 * step + low.to_f64())));
    edges.push(high);
    Ok(edges)
}

#[portable]
#[derive(Clone, Copy)]
struct Direct;

#[portable]
impl Binning<u32> for Direct {
    fn bin(self, value: u32, _: &[u32], _: usize) -> usize {
        value as usize
    }
}

#[kernel(reduce = Sum)]
fn count_shared<T: Element, B: Binning<T>>(
    i: usize,
    binning: B,
    edges: &[T],
    values: &[T],
    counts: &[Atomic<u64>],
) -> u64 {
    let bin = binning.bin(values[i], edges, counts.len());
    if bin < counts.len() {
        counts[bin].fetch_add(1);
    }
    u64::from(bin >= counts.len())
}

/// Each row ends with the count of values that have no bin.
#[kernel(reduce = Sum)]
fn count_privately<T: Element, B: Binning<T>>(
    run: usize,
    runs: Runs,
    binning: B,
    edges: &[T],
    values: &[T],
    rows: &mut View<u64, 2>,
) -> u64 {
    let bins = rows.shape()[1] - 1;
    for &value in &values[runs.start(run)..runs.end(run)] {
        rows[[run, binning.bin(value, edges, bins).min(bins)]] += 1;
    }
    rows[[run, bins]]
}

#[kernel]
fn add_rows(bin: usize, team: Team, rows: &View<u64, 2>, counts: &mut [u64]) {
    let total = team.reduce(Sum, rows.shape()[0], |run| rows[[run, bin]]);
    counts[bin] += total;
}

#[track_caller]
fn count<T: Element, B: Binning<T>>(
    stream: &Stream,
    binning: B,
    edges: &[T],
    values: &(impl Input<T> + ?Sized),
    counts: &mut (impl Output<u64> + ?Sized),
) -> Result<Value<u64>> {
    let (len, bins) = (values.len(), counts.len());
    // A host slice would make the launch wait.
    let edges = &stream.upload(edges)?;
    let on_cpu = stream.device().info().shares_host_memory;
    if bins
        > len.min(if on_cpu {
            MOST_PRIVATE_BINS
        } else {
            MOST_PRIVATE_BINS_ON_GPU
        })
    {
        return count_shared::<T, B>(stream, len, binning, edges, values, counts);
    }
    let runs = Runs::new(stream, len, 4 * (bins + 1));
    let mut rows = stream.zeros_nd([runs.count(), bins + 1], Layout::RowMajor)?;
    let outside = count_privately::<T, B>(
        stream,
        runs.count(),
        runs,
        binning,
        edges,
        values,
        &mut rows,
    )?;
    add_rows(stream, bins, &rows, counts)?;
    Ok(outside)
}

/// Cuts `range` into as many equal bins as `counts` has, and adds to each the number of values in it.
///
/// A value on an edge is in the bin above it, and the edges are those of `numpy.histogram`.
///
/// Returns the number that are in none: the NaNs, and those below the range or from its end on.
#[track_caller]
pub fn histogram<T: Float>(
    stream: &Stream,
    values: &(impl Input<T> + ?Sized),
    range: Range<T>,
    counts: &mut (impl Output<u64> + ?Sized),
) -> Result<Value<u64>> {
    let (low, high, bins) = (range.start, range.end, counts.len());
    let bins_per_unit = T::from_usize(bins) / (high - low);
    if !(bins_per_unit > T::ZERO && bins_per_unit.is_finite()) {
        return Err(invalid(format!(
            "cannot cut {low:?}..{high:?} into {bins} bins: a histogram needs a bin, and a finite range that rises"
        )));
    }
    let binning = Even {
        low,
        high,
        bins_per_unit,
    };
    count(
        stream,
        binning,
        &even_edges(low, high, bins)?,
        values,
        counts,
    )
}

/// Adds 1 to `counts[bin]` for each of `bins`. Returns the number that are past the end of `counts`.
#[track_caller]
pub fn count_bins(
    stream: &Stream,
    bins: &(impl Input<u32> + ?Sized),
    counts: &mut (impl Output<u64> + ?Sized),
) -> Result<Value<u64>> {
    count(stream, Direct, &[], bins, counts)
}
