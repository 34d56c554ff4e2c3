//! Fills and copies, of any part of their elements.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;

use super::grid::{Grid, TILE_ROWS};
use crate::launch::record::{Axis, Batch, Record, Transfer, Work};

/// Where the two sides' layouts differ, a tile passes through a buffer of this many bytes. Each side
/// then uses whole cache lines at once, which matters when a stride puts all its lines in one set.
const TILE_BYTES: usize = 16 << 10;
/// The most bytes that a fill copies at a time.
const FILL_PATTERN: usize = 8 << 10;

fn transfer_of(record: &Record) -> &Transfer {
    match &record.work {
        Work::Fill(transfer) | Work::Copy(transfer) => transfer,
        Work::Launch(_) => unreachable!("a plan keeps its records' kinds"),
    }
}

/// The axis other than the last along which the source is denser than along the last.
fn denser_axis(axes: &[Axis]) -> Option<usize> {
    let (last, outer) = axes.split_last()?;
    let stride = |&k: &usize| outer[k].from.unsigned_abs();
    let densest = (0..outer.len()).min_by_key(stride)?;
    (stride(&densest) < last.from.unsigned_abs()).then_some(densest)
}

/// Whether the positions of a fill or a copy go through its axes in row-major order.
pub fn is_row_major(batch: &Batch, record: &Record) -> bool {
    denser_axis(batch.axes_of(transfer_of(record))).is_none()
}

/// The elements, the nanoseconds that one takes in cache, and the fewest that run well together.
pub fn estimate(batch: &Batch, record: &Record, byte: f32) -> (usize, f32, usize) {
    let transfer = transfer_of(record);
    let axes = batch.axes_of(transfer);
    let last = axes[axes.len() - 1];
    let is_dense = last.to == 1 && matches!(last.from, 0 | 1);
    // An element that moves alone takes about as long as a vector does.
    let cost = byte * (transfer.element + if is_dense { 0 } else { 32 }) as f32;
    let least = denser_axis(axes).map_or(1, |_| last.extent.saturating_mul(TILE_ROWS));
    (transfer.count, cost, least)
}

/// Runs the elements at some positions of a fill or a copy.
///
/// # Safety
///
/// The record's memory is valid, the positions are below its count, and nothing else runs them.
pub unsafe fn run(batch: &Batch, record: &Record, range: Range<usize>) {
    let transfer = transfer_of(record);
    let (axes, size) = (batch.axes_of(transfer), transfer.element);
    let to = with_exposed_provenance_mut::<u8>(transfer.to as usize);
    let from: *const u8 = match record.work {
        Work::Fill(_) => batch.arguments(record).cast(),
        _ => with_exposed_provenance_mut(transfer.from as usize),
    };
    let run_row = match size {
        1 => row::<1>,
        2 => row::<2>,
        4 => row::<4>,
        8 => row::<8>,
        16 => row::<16>,
        _ => row::<0>,
    };

    // Tiles span the last axis and the source's densest. The other axes number the planes.
    let (last, outer) = (axes[axes.len() - 1], &axes[..axes.len() - 1]);
    let tiled = denser_axis(axes);
    let second = tiled.or(outer.len().checked_sub(1));
    let single = Axis {
        extent: 1,
        from: 0,
        to: 0,
    };
    let rows = second.map_or(single, |k| outer[k]);
    let tile_columns = Some(TILE_BYTES / TILE_ROWS / size).filter(|&n| n > 1 && tiled.is_some());
    let (most_rows, width) = tile_columns.map_or((usize::MAX, usize::MAX), |n| (TILE_ROWS, n));
    let mut buffer = MaybeUninit::<[u8; TILE_BYTES]>::uninit();
    let buffer = buffer.as_mut_ptr().cast::<u8>();
    let grid = Grid {
        columns: last.extent,
        height: rows.extent,
    };
    let step = |(from, to): (*const u8, *mut u8), axis: &Axis, steps: usize| {
        let bytes = |stride: isize| stride.wrapping_mul(steps.wrapping_mul(size) as isize);
        (
            from.wrapping_offset(bytes(axis.from)),
            to.wrapping_offset(bytes(axis.to)),
        )
    };
    for band in grid.cover(range, most_rows) {
        let (mut corner, mut plane) = (step((from, to), &rows, band.row), band.plane);
        for (_, axis) in (outer.iter().enumerate().rev()).filter(|&(k, _)| Some(k) != second) {
            corner = step(corner, axis, plane % axis.extent);
            plane /= axis.extent;
        }
        for strip in band.strips(width) {
            let corner = step(corner, &last, strip.column);
            let mut stride = last.from;
            if tile_columns.is_some() {
                for column in 0..strip.columns {
                    let from = step(corner, &last, column).0;
                    let to = buffer.wrapping_add(column * TILE_ROWS * size);
                    // SAFETY: these are elements of the source, and a tile fits the buffer.
                    unsafe { run_row(from, to, (rows.from, 1), strip.rows, size) };
                }
                stride = TILE_ROWS as isize;
            }
            for row in 0..strip.rows {
                let (from, to) = step(corner, &rows, row);
                let from = tile_columns.map_or(from, |_| buffer.wrapping_add(row * size));
                // SAFETY: these are elements of the transfer, whose two sides do not overlap.
                unsafe { run_row(from, to, (stride, last.to), strip.columns, size) };
            }
        }
    }
}

/// Moves `count > 0` elements of `size` bytes. `SIZE` is that size, or 0 for any.
unsafe fn row<const SIZE: usize>(
    from: *const u8,
    to: *mut u8,
    strides: (isize, isize),
    count: usize,
    size: usize,
) {
    let size = if SIZE == 0 { size } else { SIZE };
    // SAFETY: the caller vouches for the elements. They move as bytes, so padding may too.
    unsafe {
        match strides {
            (1, 1) => to.copy_from_nonoverlapping(from, count * size),
            (0, 1) if count >= 16 => {
                // Copies of what is already filled, from no further back than the cache holds.
                to.copy_from_nonoverlapping(from, size);
                let (mut done, longest) = (1, FILL_PATTERN.div_ceil(size));
                while done < count {
                    let more = done.min(longest).min(count - done);
                    (to.add(done * size)).copy_from_nonoverlapping(to, more * size);
                    done += more;
                }
            }
            (stride, 1) if stride == TILE_ROWS as isize => {
                // With both strides known, this loop is unrolled.
                for k in 0..count {
                    (to.add(k * size))
                        .copy_from_nonoverlapping(from.add(k * TILE_ROWS * size), size);
                }
            }
            (from_stride, to_stride) => {
                for k in 0..count {
                    let offset = |stride: isize| stride * (k * size) as isize;
                    let from = from.offset(offset(from_stride));
                    (to.offset(offset(to_stride))).copy_from_nonoverlapping(from, size);
                }
            }
        }
    }
}
