//! Scans as a GPU wants them: a team takes a tile of 32 runs through its scratch.
//!
//! Neighbouring threads load and store neighbouring elements, and in between one thread walks each
//! run. The joins are those of [`tree`](super::tree), two levels at a time, so the bits are too.

use isotach_macros::{kernel, portable};

use super::RUN;
use crate::lang::Element;
use crate::lang::reducer::Reducer;
use crate::lang::surface::{Team, View};
use crate::launch::error::Result;
use crate::runtime::ranks::Span;
use crate::runtime::{Buffer, Layout, Part, PartMut, Stream, Value};

/// The elements that one team scans.
const TILE: usize = RUN * RUN;
/// A run's row of scratch ends in its total. The odd length also keeps the threads that walk
/// different runs in different banks of a GPU's local memory.
const ROW: usize = RUN + 1;

/// Whether a device should scan this type so. On `cpu` a run is as quick without scratch.
pub fn suits<T>(stream: &Stream) -> bool {
    let (device, bytes) = (stream.device(), size_of::<T>().saturating_mul(ROW * ROW));
    // Each of the two arrays may begin on a cache line of its own.
    device.name() != "cpu" && bytes.saturating_add(128) <= device.info().team_scratch
}

/// The last tile is short or empty, and its total is never used.
#[kernel]
fn scan_tile_totals<T: Element, R: Reducer<T>>(
    tile: usize,
    team: Team,
    input: &View<T, 1>,
    totals: &mut [T],
) {
    let mut total = R::identity();
    if tile + 1 < totals.len() {
        let mut cells = team.scratch([RUN, ROW], R::identity());
        team.for_each([RUN, RUN], |[run, k]| {
            cells[[run, k]] = input[tile * TILE + run * RUN + k];
        });
        team.for_each(RUN, |run| {
            let mut rest = R::identity();
            for k in 0..RUN {
                rest = R::join(rest, cells[[run, k]]);
            }
            cells[[run, RUN]] = rest;
        });
        for run in 0..RUN {
            total = R::join(total, cells[[run, RUN]]);
        }
    }
    totals[tile] = total;
}

/// The join of all that comes before a tile. More totals than make a run have been scanned already.
#[portable]
fn before_tile<T: Element, R: Reducer<T>>(tile: usize, totals: &[T]) -> T {
    if totals.len() > RUN {
        return totals[tile];
    }
    let mut rest = R::identity();
    for &total in &totals[..tile] {
        rest = R::join(rest, total);
    }
    R::join(R::identity(), rest)
}

/// Declares a kernel that scans each tile, given where it finds element `$j` of tile `$tile`. The
/// last team leaves the join of all the elements in `ends`.
macro_rules! scanning {
    ($name:ident($($input:ident,)? ; $output:ident) |$tile:ident, $j:ident| $($element:tt)*) => {
        #[kernel]
        fn $name<T: Element, R: Reducer<T>, const INCLUSIVE: bool>(
            $tile: usize,
            team: Team,
            len: usize,
            totals: &[T],
            $($input: &View<T, 1>,)?
            $output: &mut View<T, 2>,
            ends: &mut [T],
        ) {
            let count = TILE.min(len - $tile * TILE);
            let before = before_tile::<T, R>($tile, totals);
            let after = if INCLUSIVE && count == TILE {
                before_tile::<T, R>($tile + 1, totals)
            } else {
                R::identity()
            };
            let mut cells = team.scratch([RUN, ROW], R::identity());
            let mut starts = team.scratch(ROW, R::join(after, R::identity()));
            team.for_each([RUN, RUN], |[run, k]| {
                let $j = run * RUN + k;
                if $j < count {
                    cells[[run, k]] = $($element)*;
                }
            });
            team.for_each(RUN, |run| {
                if run * RUN < count {
                    let mut rest = R::identity();
                    for k in 0..RUN {
                        let next = R::join(rest, cells[[run, k]]);
                        cells[[run, k]] = rest;
                        rest = next;
                    }
                    cells[[run, RUN]] = rest;
                }
            });
            team.for_each(RUN, |run| {
                if run * RUN <= count {
                    let mut rest = R::identity();
                    for k in 0..run {
                        rest = R::join(rest, cells[[k, RUN]]);
                    }
                    starts[run] = R::join(before, rest);
                }
            });
            team.for_each(TILE, |place| {
                if place < count {
                    let end = place + INCLUSIVE as usize;
                    // The first cell holds the identity, which is what the end of the tile needs.
                    let rest = cells[[end / RUN % RUN, end % RUN]];
                    $output[[$tile, place]] = R::join(starts[end / RUN], rest);
                }
            });
            if count < TILE {
                ends[$tile] = R::join(starts[count / RUN], cells[[count / RUN, count % RUN]]);
            }
        }
    };
}

scanning!(scan_tiles(input,; output) |tile, j| input[tile * TILE + j]);
scanning!(scan_tiles_in_place(; data) |tile, j| data[[tile, j]]);

/// Makes a value of the last tile's element. With one item, nothing is joined to that.
#[kernel(reduce = R)]
fn scan_end<T: Element, R: Reducer<T>>(_: usize, ends: &[T]) -> T {
    ends.last().copied().unwrap_or(R::identity())
}

/// The tiles of a scan. The position after the last element is in one of them too.
fn tiles(len: usize) -> usize {
    len / TILE + 1
}

/// Room for an element for each tile. Clearing it would cost as much as a launch.
fn room<T: Element>(stream: &Stream, tiles: usize) -> Result<Buffer<T>> {
    // SAFETY: only this file's kernels get the buffer, and they read no element that an earlier one
    // has not written. If that one fails or is skipped, so are they.
    unsafe { Buffer::uninitialized(stream.device(), [tiles], Layout::RowMajor) }
}

/// What [`before_tile`] takes.
#[track_caller]
fn totals<T: Element, R: Reducer<T>>(stream: &Stream, input: Part<'_, T>) -> Result<Buffer<T>> {
    let tiles = tiles(input.len());
    let mut totals = room(stream, tiles)?;
    if tiles > 1 {
        scan_tile_totals::<T, R>(stream, tiles, &input, &mut totals)?;
    }
    if tiles > RUN {
        ends_of_in_place::<T, R>(stream, PartMut::of(&mut totals))?;
    }
    Ok(totals)
}

#[track_caller]
fn ends_of_in_place<T: Element, R: Reducer<T>>(
    stream: &Stream,
    mut data: PartMut<'_, T>,
) -> Result<Buffer<T>> {
    let (len, totals) = (data.len(), totals::<T, R>(stream, Part::of(&data))?);
    let (mut data, mut ends) = (data.tiles_mut([TILE])?, room(stream, tiles(len))?);
    scan_tiles_in_place::<T, R, false>(stream, tiles(len), len, &totals, &mut data, &mut ends)?;
    Ok(ends)
}

#[track_caller]
fn total<T: Element, R: Reducer<T>>(stream: &Stream, ends: &Buffer<T>) -> Result<Value<T>> {
    // A scan is one rank's own, wherever it is called.
    let _alone = Span::none();
    scan_end::<T, R>(stream, 1, ends)
}

/// Scans into an output of the same length.
#[track_caller]
pub fn apart<T: Element, R: Reducer<T>, const INCLUSIVE: bool>(
    stream: &Stream,
    input: Part<'_, T>,
    mut output: PartMut<'_, T>,
) -> Result<Value<T>> {
    let (len, totals) = (input.len(), totals::<T, R>(stream, input)?);
    let (mut output, mut ends) = (output.tiles_mut([TILE])?, room(stream, tiles(len))?);
    let teams = ends.len();
    scan_tiles::<T, R, INCLUSIVE>(stream, teams, len, &totals, &input, &mut output, &mut ends)?;
    total::<T, R>(stream, &ends)
}

/// An exclusive scan in place.
#[track_caller]
pub fn in_place<T: Element, R: Reducer<T>>(
    stream: &Stream,
    data: PartMut<'_, T>,
) -> Result<Value<T>> {
    total::<T, R>(stream, &ends_of_in_place::<T, R>(stream, data)?)
}
