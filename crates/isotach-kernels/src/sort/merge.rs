//! A stable merge sort for GPUs, in which a team makes each tile of the output in its scratch.
//!
//! A first pass sorts each tile, and each later one merges pairs of sorted stretches. A thread finds
//! by bisection which keys its part of a merge begins with, so it writes only what it owns, and all
//! teams have equal work whatever the keys are. Scratch holds ranks and positions alone. Keys and
//! values are fetched by position at the end, from the two short ranges that the tile came from.

use isotach::Result;
use isotach::prelude::*;

use super::Key;

/// The keys that one thread merges.
const RUN: usize = 8;
const RUNS: usize = 128;
const TILE: usize = RUNS * RUN;
/// An odd length keeps the threads that write different runs in different banks of local memory.
const ROW: usize = RUN + 1;

/// Whether a device should sort these keys so.
pub fn suits<K: Key>(stream: &Stream) -> bool {
    let words = TILE * (2 + usize::from(K::BYTES > 4)) + RUNS * ROW;
    let info = stream.device().info();
    !info.shares_host_memory && 4 * words + 8 <= info.team_scratch
}

/// The bytes of a key's rank that count.
#[portable]
fn rank_of<K: Key>(key: K) -> u64 {
    key.rank() & (u64::MAX >> (64 - 8 * K::BYTES))
}

/// Two sorted stretches that lie side by side, and a place in their merge.
#[portable]
#[derive(Clone, Copy)]
struct Pair {
    start: usize,
    middle: usize,
    end: usize,
    place: usize,
}

#[portable]
impl Pair {
    /// The pair around a place, if stretches have `width` of all the `len` keys, a power of two.
    fn around(place: usize, width: usize, len: usize) -> Self {
        let start = place & !(2 * width - 1);
        Self {
            start,
            middle: len.min(start + width),
            end: len.min(start + 2 * width),
            place,
        }
    }

    /// The merge reaches the place with the left stretch at a *cut*. This gives the lowest and the
    /// highest that the cut can be.
    fn cuts(self) -> (usize, usize) {
        let right = self.end - self.middle;
        let lowest = self.place.max(self.start + right) - right;
        (lowest, self.place.min(self.middle))
    }

    /// Where the right stretch is at a cut.
    fn opposite(self, cut: usize) -> usize {
        self.middle + self.place - cut
    }
}

/// The cut at which each tile of a pass begins.
#[kernel]
fn find_cuts<K: Key>(tile: usize, width: usize, keys: &[K], cuts: &mut [usize]) {
    let pair = Pair::around(tile * TILE, width, keys.len());
    let (mut low, mut high) = pair.cuts();
    while low < high {
        let cut = (low + high) / 2;
        if rank_of(keys[cut]) <= rank_of(keys[pair.opposite(cut) - 1]) {
            low = cut + 1;
        } else {
            high = cut;
        }
    }
    cuts[tile] = low;
}

/// The keys that make a tile: `lefts` from `left` on, and the rest from `right` on.
#[portable]
#[derive(Clone, Copy)]
struct Sources {
    left: usize,
    lefts: usize,
    right: usize,
}

#[portable]
impl Sources {
    fn own(tile: usize) -> Self {
        Self {
            left: tile * TILE,
            lefts: TILE,
            right: 0,
        }
    }

    fn of_merge(tile: usize, width: usize, len: usize, cuts: &[usize]) -> Self {
        let (pair, left) = (Pair::around(tile * TILE, width, len), cuts[tile]);
        let is_last = pair.place + TILE >= pair.end;
        let next = if is_last { pair.middle } else { cuts[tile + 1] };
        Self {
            left,
            lefts: next - left,
            right: pair.opposite(left),
        }
    }

    fn index(self, position: usize) -> usize {
        if position < self.lefts {
            self.left + position
        } else {
            self.right + position - self.lefts
        }
    }
}

/// Makes one tile of a pass. The `FIRST` pass merges within the tile, from single runs upwards, and
/// a later one merges its two ranges once. A short tile is padded with the highest rank, which a
/// stable merge leaves at the end.
#[kernel]
fn merge_tiles<K: Key, T: Element, const HAS_VALUES: bool, const FIRST: bool>(
    tile: usize,
    team: Team,
    width: usize,
    cuts: &[usize],
    keys: &[K],
    values: &[T],
    sorted_keys: &[Atomic<K>],
    sorted_values: &[Atomic<T>],
) {
    let count = TILE.min(keys.len() - tile * TILE);
    let sources = if FIRST {
        Sources::own(tile)
    } else {
        Sources::of_merge(tile, width, keys.len(), cuts)
    };
    let mut low_words = team.scratch(TILE, u32::MAX);
    let mut high_words = team.scratch(TILE * (K::BYTES > 4) as usize, u32::MAX);
    // The positions in `low_words`, as a round of merging finds them and as it leaves them.
    let mut order = team.scratch(TILE * FIRST as usize, 0u32);
    let mut merged = team.scratch([RUNS, ROW], 0u32);
    team.for_each(TILE, |position| {
        if position < count {
            let rank = rank_of(keys[sources.index(position)]);
            low_words[position] = rank as u32;
            if K::BYTES > 4 {
                high_words[position] = (rank >> 32) as u32;
            }
        }
    });
    let rank_at = |position: usize| {
        let high = if K::BYTES > 4 {
            high_words[position % TILE]
        } else {
            0
        };
        (high as u64) << 32 | low_words[position % TILE] as u64
    };
    if FIRST {
        team.for_each(RUNS, |run| {
            for k in 0..RUN {
                let (own, mut place) = (rank_at(run * RUN + k), 0);
                for other in 0..RUN {
                    let rank = rank_at(run * RUN + other);
                    place += (rank < own || rank == own && other < k) as usize;
                }
                merged[[run, place % RUN]] = (run * RUN + k) as u32;
            }
        });
    }
    let mut stretch = if FIRST { RUN } else { TILE / 2 };
    while stretch < TILE {
        if FIRST {
            team.for_each(TILE, |place| {
                order[place] = merged[[place / RUN, place % RUN]]
            });
        }
        team.for_each(RUNS, |run| {
            let position_at = |place: usize| {
                if FIRST {
                    order[place % TILE] as usize
                } else {
                    place
                }
            };
            let mut pair = Pair::around(run * RUN, stretch, TILE);
            if !FIRST {
                pair.middle = sources.lefts;
            }
            let (mut left, mut high) = pair.cuts();
            while left < high {
                let cut = (left + high) / 2;
                if rank_at(position_at(cut)) <= rank_at(position_at(pair.opposite(cut) - 1)) {
                    left = cut + 1;
                } else {
                    high = cut;
                }
            }
            let mut right = pair.opposite(left);
            for k in 0..RUN {
                // What is read past the end of a stretch is not taken.
                let (one, other) = (position_at(left), position_at(right));
                let is_lower = rank_at(one) <= rank_at(other);
                let takes_left = (left < pair.middle) & (is_lower | (right == pair.end));
                merged[[run, k]] = if takes_left { one } else { other } as u32;
                left += takes_left as usize;
                right += !takes_left as usize;
            }
        });
        stretch *= 2;
    }
    team.for_each(TILE, |place| {
        if place < count {
            let from = sources.index(merged[[place / RUN, place % RUN]] as usize);
            sorted_keys[tile * TILE + place].store(keys[from]);
            if HAS_VALUES {
                sorted_values[tile * TILE + place].store(values[from]);
            }
        }
    });
}

/// Queues the pass after which stretches of `length` keys are sorted.
#[track_caller]
fn pass<K: Key, T: Element, const HAS_VALUES: bool>(
    stream: &Stream,
    length: usize,
    cuts: &mut Buffer<usize>,
    from: (&(impl Input<K> + ?Sized), &(impl Input<T> + ?Sized)),
    to: (
        &mut (impl Output<K> + ?Sized),
        &mut (impl Output<T> + ?Sized),
    ),
) -> Result<()> {
    let (tiles, width, (keys, values)) = (cuts.len(), length / 2, from);
    if length == TILE {
        return merge_tiles::<K, T, HAS_VALUES, true>(
            stream, tiles, width, cuts, keys, values, to.0, to.1,
        );
    }
    find_cuts(stream, tiles, width, keys, cuts)?;
    merge_tiles::<K, T, HAS_VALUES, false>(stream, tiles, width, cuts, keys, values, to.0, to.1)
}

/// Sorts the keys, and with them the values, which are empty without `HAS_VALUES`.
#[track_caller]
pub fn sort<K: Key, T: Element, const HAS_VALUES: bool>(
    stream: &Stream,
    keys: &mut (impl Output<K> + ?Sized),
    values: &mut (impl Output<T> + ?Sized),
) -> Result<()> {
    if !keys.is_on_host() && !values.is_on_host() {
        return sort_on_device::<K, T, HAS_VALUES>(stream, keys, values);
    }
    // Each pass would copy a host slice there and back.
    let mut near = (stream.zeros(keys.len())?, stream.zeros(values.len())?);
    stream.copy(keys, &mut near.0)?;
    stream.copy(values, &mut near.1)?;
    sort_on_device::<K, T, HAS_VALUES>(stream, &mut near.0, &mut near.1)?;
    stream.copy(&near.0, keys)?;
    stream.copy(&near.1, values)
}

#[track_caller]
fn sort_on_device<K: Key, T: Element, const HAS_VALUES: bool>(
    stream: &Stream,
    keys: &mut (impl Output<K> + ?Sized),
    values: &mut (impl Output<T> + ?Sized),
) -> Result<()> {
    let len = keys.len();
    let mut cuts = stream.zeros(len.div_ceil(TILE))?;
    let mut spare = (stream.zeros::<K>(len)?, stream.zeros::<T>(values.len())?);
    let mut length = TILE;
    loop {
        let to = (&mut spare.0, &mut spare.1);
        pass::<K, T, HAS_VALUES>(stream, length, &mut cuts, (keys, values), to)?;
        if length >= len {
            stream.copy(&spare.0, keys)?;
            return stream.copy(&spare.1, values);
        }
        let from = (&spare.0, &spare.1);
        pass::<K, T, HAS_VALUES>(stream, 2 * length, &mut cuts, from, (keys, values))?;
        if 2 * length >= len {
            return Ok(());
        }
        length *= 4;
    }
}
