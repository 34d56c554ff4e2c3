//! Cuts a launch into steps. A reduction's are whole subtrees of the fixed order.

use std::ops::Range;

use super::convention::{Entry, Tiling};
use super::shape::Shapes;
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::kernel::ACCUMULATORS;
use crate::launch::share;

/// The most bytes of values or accumulators that one step leaves for the next.
const MAX_PARTIAL_BYTES: usize = 16 << 20;
/// The most runs of positions that a launch is cut into.
const MAX_CHUNKS: usize = 1 << 16;

/// One step of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pass {
    /// What it runs.
    pub entry: Entry,
    /// Its first position.
    pub first: usize,
    /// Its positions or slots.
    pub count: usize,
    /// For a fold of nodes, the positions that lie below them all, and those below a whole one.
    pub below: Option<(usize, usize)>,
    /// The slot of the workspace that it reads from.
    pub source: usize,
    /// The slot that it writes from, or nothing if it writes no slots.
    pub target: Option<usize>,
    /// The slot from which a step that finishes passes its nodes on.
    pub nodes: usize,
}

/// A launch's steps.
#[derive(Debug, Default)]
pub struct Passes {
    /// The steps. A reduction's last one writes its result.
    pub list: Vec<Pass>,
    /// The slots of workspace that they use.
    pub slots: usize,
    /// How many of those, from the first on, lie in a share's result instead.
    pub result_slots: usize,
}

/// The runs of at most `chunk` positions in a range, as their first and their count. An empty
/// range has one.
pub fn chunks(items: usize, chunk: usize) -> Result<impl ExactSizeIterator<Item = (usize, usize)>> {
    let count = items.div_ceil(chunk).max(1);
    if count > MAX_CHUNKS {
        let most = chunk * MAX_CHUNKS;
        let message =
            format!("it has {items} items, and this device cannot count past {most} in one launch");
        return Err(Error::new(ErrorKind::Unsupported, message));
    }
    Ok((0..count).map(move |k| (k * chunk, chunk.min(items - k * chunk))))
}

/// The slots that a skeleton leaves of `count > 0` positions. Only the last tile's can be short.
fn survivors(count: usize, tile: usize) -> usize {
    let whole = (count - 1) / tile;
    whole * ACCUMULATORS + (count - whole * tile).min(ACCUMULATORS)
}

impl Passes {
    /// Those of a launch that reduces nothing.
    pub fn plain(items: usize, tile: usize, shapes: &Shapes) -> Result<Self> {
        let pass = |(first, count)| Pass {
            entry: Entry::Items,
            first,
            count,
            below: None,
            source: 0,
            target: None,
            nodes: 0,
        };
        let list = chunks(items, shapes.max_count(tile))?.map(pass).collect();
        Ok(Self {
            list,
            ..Self::default()
        })
    }

    /// Those of a reduction whose items are run by `Items` or by `Blocks`. `tiling` is asked only
    /// about the entries that are used.
    pub fn reduction(
        items: usize,
        runner: Entry,
        shapes: &Shapes,
        tiling: &mut dyn FnMut(Entry) -> Result<Tiling>,
    ) -> Result<Self> {
        let mut passes = Self::default();
        passes.subtree(0..items, None, runner, shapes, tiling)?;
        Ok(passes)
    }

    /// Likewise, those of a [share] of a reduction.
    pub fn share(
        positions: Range<usize>,
        runner: Entry,
        shapes: &Shapes,
        tiling: &mut dyn FnMut(Entry) -> Result<Tiling>,
    ) -> Result<Self> {
        let mut passes = Self {
            result_slots: share::slots(positions.clone()),
            ..Self::default()
        };
        let mut slot = 0;
        for piece in share::pieces(positions.clone()) {
            let (first, count, target) = (piece.first - positions.start, piece.count, Some(slot));
            if piece.is_whole() {
                passes.subtree(first..first + count, target, runner, shapes, tiling)?;
            } else {
                let values = Self::plain(count, tiling(Entry::Items)?.tile, shapes)?;
                passes.list.extend(values.list.into_iter().map(|pass| Pass {
                    first: first + pass.first,
                    target: Some(slot + pass.first),
                    ..pass
                }));
            }
            slot += piece.slots();
        }
        Ok(passes)
    }

    /// Adds the steps that reduce some items to the accumulators at `target`, or to the result.
    fn subtree(
        &mut self,
        range: Range<usize>,
        target: Option<usize>,
        runner: Entry,
        shapes: &Shapes,
        tiling: &mut dyn FnMut(Entry) -> Result<Tiling>,
    ) -> Result<()> {
        let (items, base) = (range.len(), self.result_slots);
        let Tiling {
            tile, slot_bytes, ..
        } = tiling(runner)?;
        let slots = 1
            << (MAX_PARTIAL_BYTES / slot_bytes.max(1))
                .max(ACCUMULATORS)
                .ilog2();
        let chunk = match runner {
            // A chunk must be whole tiles of the fold too, to be a subtree.
            Entry::Items => slots
                .min(shapes.max_count(tile))
                .max(tiling(Entry::FoldValues)?.tile),
            _ => (slots / ACCUMULATORS * tile).min(shapes.max_count(tile)),
        };
        let chunks = chunks(items, chunk)?;
        // With several chunks, each is folded to one node at the start of the workspace.
        let nodes = if chunks.len() > 1 {
            survivors(items, chunk)
        } else {
            0
        };
        for (k, (first, count)) in chunks.enumerate() {
            let mut pass = Pass {
                entry: runner,
                first: range.start + first,
                count,
                below: None,
                source: 0,
                target: None,
                nodes: 0,
            };
            let mut free = base + nodes;
            if runner == Entry::Items {
                if count > 0 {
                    self.list.push(Pass {
                        target: Some(free),
                        ..pass
                    });
                }
                pass = Pass {
                    entry: Entry::FoldValues,
                    source: free,
                    ..pass
                };
                free += count;
            }
            let node = (nodes > 0).then_some(base + k * ACCUMULATORS);
            self.fold(pass, free, node.or(target), tiling)?;
        }
        if nodes > 0 {
            let pass = Pass {
                entry: Entry::FoldNodes,
                first: range.start,
                count: nodes,
                below: Some((items, chunk)),
                source: base,
                target: None,
                nodes: 0,
            };
            self.fold(pass, base + nodes, target, tiling)?;
        }
        Ok(())
    }

    /// Adds a skeleton, and then folds of what it leaves until one tile is left for `target`.
    fn fold(
        &mut self,
        mut pass: Pass,
        mut free: usize,
        target: Option<usize>,
        tiling: &mut dyn FnMut(Entry) -> Result<Tiling>,
    ) -> Result<()> {
        loop {
            let Tiling { tile, finishes, .. } = tiling(pass.entry)?;
            if pass.count <= tile || finishes {
                let passed = if pass.count > tile {
                    2 * ACCUMULATORS * pass.count.div_ceil(tile)
                } else {
                    0
                };
                self.list.push(Pass {
                    target,
                    nodes: free,
                    ..pass
                });
                self.slots = self.slots.max(free + passed);
                return Ok(());
            }
            self.list.push(Pass {
                target: Some(free),
                ..pass
            });
            let count = survivors(pass.count, tile);
            let (positions, each) = pass.below.unwrap_or((pass.count, ACCUMULATORS));
            pass = Pass {
                entry: Entry::FoldNodes,
                first: pass.first,
                count,
                below: Some((positions, each * (tile / ACCUMULATORS))),
                source: free,
                target: None,
                nodes: 0,
            };
            free += count;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::launch::kernel::BLOCK;

    /// Neither commutative nor associative, so that any other order shows.
    fn join(a: u64, b: u64) -> u64 {
        (a.rotate_left(7) ^ b).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    fn tree(mut nodes: Vec<u64>) -> Option<u64> {
        while nodes.len() > 1 {
            nodes = nodes
                .chunks(2)
                .flat_map(|pair| pair.iter().copied().reduce(join))
                .collect();
        }
        nodes.pop()
    }

    /// The accumulators of some blocks, which are values or else accumulators themselves.
    fn lanes(operands: &[u64], are_nodes: bool) -> Vec<u64> {
        let lane = |lane| {
            let of_block = |block: &[u64]| {
                let own = block.iter().copied().skip(lane).step_by(ACCUMULATORS);
                if are_nodes {
                    tree(own.collect())
                } else {
                    own.reduce(join)
                }
            };
            tree(operands.chunks(BLOCK).flat_map(of_block).collect())
        };
        (0..ACCUMULATORS).flat_map(lane).collect()
    }

    /// The accumulators that the last pass would join.
    fn simulate(passes: &Passes, tile: impl Fn(Entry) -> usize) -> Vec<u64> {
        let mut workspace = vec![0; passes.slots];
        for (index, pass) in passes.list.iter().enumerate() {
            let operands: Vec<u64> = match pass.entry {
                Entry::Items | Entry::Blocks => (pass.first..pass.first + pass.count)
                    .map(|p| p as u64 + 1)
                    .collect(),
                _ => workspace[pass.source..][..pass.count].to_vec(),
            };
            let fold = |tile| lanes(tile, pass.entry == Entry::FoldNodes);
            let written = match pass.entry {
                Entry::Items => operands.clone(),
                entry => operands.chunks(tile(entry)).flat_map(fold).collect(),
            };
            let Some(target) = pass.target else {
                assert!(index + 1 == passes.list.len() && pass.count <= tile(pass.entry));
                return written;
            };
            workspace[target..][..written.len()].copy_from_slice(&written);
        }
        panic!("no pass writes the result");
    }

    #[test]
    fn any_cut_into_passes_keeps_the_fixed_order() {
        for (max_groups, slot_bytes, blocks_tile) in [
            (65_535, 8, 4096),
            (3, 8, 512),
            (9, 8, 1024),
            (65_535, 1 << 16, 512),
        ] {
            let shapes = Shapes {
                max_groups,
                ..Shapes::default()
            };
            let tile = |entry| match entry {
                Entry::Items => 256,
                Entry::Blocks => blocks_tile,
                Entry::FoldValues => 1024,
                _ => 512,
            };
            for items in [
                0, 1, 31, 33, 512, 513, 1025, 4096, 4097, 8191, 8200, 16_385, 70_001,
            ] {
                let expected = lanes(&(1..=items as u64).collect::<Vec<_>>(), false);
                for runner in [Entry::Items, Entry::Blocks] {
                    let mut tiling = |entry| {
                        Ok(Tiling {
                            tile: tile(entry),
                            slot_bytes,
                            ..Tiling::default()
                        })
                    };
                    let passes = Passes::reduction(items, runner, &shapes, &mut tiling).unwrap();
                    assert_eq!(
                        simulate(&passes, tile),
                        expected,
                        "{items} by {runner:?} on {shapes:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn a_range_too_long_to_count_is_refused() {
        let error = chunks(usize::MAX, 1 << 30).err().unwrap();
        assert!(
            error
                .to_string()
                .contains("cannot count past 70368744177664"),
            "{error}"
        );
    }
}
