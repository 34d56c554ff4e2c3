//! How a range is cut into the threads' blocks, and those into units.

use std::ops::Range;

use crate::launch::kernel::BLOCK;

/// The nanoseconds that a unit should take, so that claiming it costs nothing and stealing it gains.
pub const UNIT_TIME: f32 = 4000.0;
/// The nanoseconds that each launch should take in a unit, so that calling it costs little.
const CALL_TIME: f32 = 300.0;
/// The most units in a block, and how many it has while the cost of an item is not known.
const MOST_UNITS: usize = 256;
const BLIND_UNITS: usize = 16;

/// What a [`Split`] depends on.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    /// The range's length.
    pub items: usize,
    /// The nanoseconds of an item. Infinite if they are not known.
    pub cost: f32,
    /// The launches that each item goes through.
    pub launches: usize,
    /// The fewest items that run efficiently together.
    pub least: usize,
    /// Whether whole blocks of a reduction run faster than parts.
    pub reduces: bool,
}

/// Blocks depend on the range's length alone, to within a reduction's block, so a thread meets the
/// same data in every launch of that length.
#[derive(Clone, Copy, Debug, Default)]
pub struct Split {
    items: usize,
    /// A unit's length, a power of two.
    grain: usize,
    /// Blocks start at multiples of this power of two, which divides `grain`.
    quantum: usize,
}

impl Split {
    /// The split for at most `threads`.
    pub fn new(load: Load, threads: usize) -> Self {
        let share = (load.items / threads).max(1);
        let unit_time = UNIT_TIME.max(CALL_TIME * load.launches as f32);
        let wanted = match load.cost.is_finite() {
            true => ((unit_time / load.cost) as usize).max(share / MOST_UNITS),
            false => share / BLIND_UNITS,
        };
        let least = match load.reduces && share >= 16 * BLOCK {
            true => load.least.max(BLOCK),
            false => load.least,
        };
        let grain = wanted.max(least.min(share)).clamp(1, 1 << 62);
        let grain = grain.next_power_of_two();
        let coarsest = match load.reduces || share >= BLOCK {
            true => BLOCK,
            false => 32.min(1 << share.ilog2()),
        };
        Self {
            items: load.items,
            grain,
            quantum: grain.min(coarsest),
        }
    }

    /// The one that leaves so many items in a single unit.
    pub fn whole(items: usize) -> Self {
        let grain = items.next_power_of_two().max(BLOCK);
        Self {
            items,
            grain,
            quantum: grain,
        }
    }

    /// Whether a unit may hold part of a reduction's block.
    pub fn cuts_blocks(&self) -> bool {
        self.quantum < BLOCK
    }

    /// The most threads that can all have items.
    pub fn useful_threads(&self) -> usize {
        self.items.div_ceil(self.quantum)
    }

    /// The units in the longest block.
    pub fn units(&self, threads: usize) -> u32 {
        let quanta = self.useful_threads().div_ceil(threads);
        quanta.div_ceil(self.grain / self.quantum) as u32
    }

    /// A unit's positions. The last of a shorter block may have none.
    #[inline]
    pub fn unit(&self, threads: usize, block: usize, unit: u32) -> Range<usize> {
        let shift = self.quantum.trailing_zeros();
        let quanta = (self.items >> shift) + usize::from(self.items & (self.quantum - 1) != 0);
        let (each, spare) = (quanta / threads, quanta % threads);
        let bound = |block: usize| each * block + spare * block / threads;
        let step = self.grain >> shift;
        let start = bound(block).saturating_add(step.saturating_mul(unit as usize));
        let end = bound(block + 1).min(start.saturating_add(step));
        let position = |quantum: usize| quantum.saturating_mul(self.quantum).min(self.items);
        position(start.min(end))..position(end)
    }
}

/// The unit to run in turn `turn`, if a block is run from its far end. That is what the last launch
/// left in the cache, and what a launch in the same direction would evict before it got there.
///
/// It goes back in a few long stretches, each of which runs forwards, as prefetchers prefer.
#[inline]
pub fn returning(turn: u32, units: u32) -> u32 {
    let stretch = units.div_ceil(8);
    let end = units - turn / stretch * stretch;
    end.saturating_sub(stretch) + turn % stretch
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(items: usize, cost: f32, reduces: bool, threads: usize) -> Split {
        let load = Load {
            items,
            cost,
            launches: 1,
            least: 1,
            reduces,
        };
        Split::new(load, threads)
    }

    #[test]
    fn units_cover_every_range_in_order() {
        for items in [0, 1, 2, 31, 513, 5000, 1 << 20, (1 << 32) + 1, usize::MAX] {
            for cost in [0.0, 0.1, 50.0, 1e9, f32::INFINITY] {
                for (threads, reduces) in [(1, false), (2, true), (3, false), (7, true)] {
                    let split = split(items, cost, reduces, threads);
                    assert!(split.units(threads) as usize <= 2 * MOST_UNITS + 1);
                    let mut next = 0;
                    for block in 0..threads {
                        for unit in 0..split.units(threads) {
                            let range = split.unit(threads, block, unit);
                            assert!(range.start == next && range.end >= next);
                            assert!(split.cuts_blocks() || next % BLOCK == 0 || next == items);
                            next = range.end;
                        }
                    }
                    assert_eq!(next, items);
                }
            }
        }
    }

    #[test]
    fn blocks_do_not_depend_on_the_kernel() {
        let starts = |cost, reduces| {
            let split = split(1_000_000, cost, reduces, 3);
            [0, 1, 2].map(|block| split.unit(3, block, 0).start)
        };
        assert_eq!(starts(0.1, false), [0, 333_312, 666_624]);
        assert_eq!(starts(900.0, true), starts(0.1, false));
        assert_eq!(starts(f32::INFINITY, false), starts(0.1, false));
    }

    #[test]
    fn the_returning_order_has_every_unit_once() {
        for units in 1..100 {
            let mut order: Vec<_> = (0..units).map(|turn| returning(turn, units)).collect();
            assert!(order[0] >= units - units.div_ceil(8));
            order.sort();
            assert!(order.into_iter().eq(0..units));
        }
    }

    #[test]
    fn few_heavy_items_get_a_thread_each() {
        for cost in [1e6, f32::INFINITY] {
            assert_eq!(split(4, cost, true, 4).unit(4, 2, 0), 2..3);
        }
    }
}
