//! Joins a reduction's blocks in the fixed order, whichever threads made them.
//!
//! The tree is that of a binary counter: blocks `2k` and `2k + 1` join, then those pairs likewise,
//! and an odd one is carried up. Any run of blocks is a few whole subtrees, called nodes. Each thread
//! keeps its nodes on a stack, and the caller at last pushes all of them, in order, onto one.

use crate::cpu::code::Joins;
use crate::cpu::machine::os;
use crate::cpu::memory::Arena;
use crate::lang::fault::Fault;
use crate::launch::error::Result;
use crate::launch::kernel::{ACCUMULATORS, BLOCK, Reduction, Slot};

/// The blocks whose accumulators fit in a sheet.
pub const SHEET_BLOCKS: usize = BLOCK / ACCUMULATORS;

/// A reducer at work. All its methods need valid sheets, with the slots that they read filled.
pub struct Joiner<'a> {
    pub reduction: &'a Reduction,
    compiled: Option<&'a Joins>,
    /// The first fault. Joining goes on after it, since a failed item should still be found.
    pub fault: Option<Fault>,
}

/// The accumulators of the `k`th block or node in a sheet.
#[inline]
pub fn accumulators(sheet: *mut u8, k: usize) -> Slot {
    let index = k * ACCUMULATORS;
    Slot { sheet, index }
}

impl<'a> Joiner<'a> {
    /// One that uses compiled routines, if it is given any.
    #[inline]
    pub fn new(reduction: &'a Reduction, compiled: Option<&'a Joins>) -> Self {
        Self {
            reduction,
            compiled,
            fault: None,
        }
    }

    /// The size of a sheet.
    #[inline]
    pub fn sheet_bytes(&self) -> usize {
        BLOCK * self.reduction.size
    }

    #[inline]
    unsafe fn join(&mut self, into: Slot, from: Slot, count: usize) {
        // SAFETY: as the caller promises.
        unsafe { self.join_pairs(into, from, count, 1) }
    }

    #[inline]
    unsafe fn join_pairs(&mut self, into: Slot, from: Slot, count: usize, pairs: usize) {
        if let Some(compiled) = self.compiled {
            // SAFETY: the slots are filled, and the routines are this reduction's.
            return unsafe { compiled.join(into, from, count, pairs) };
        }
        // SAFETY: the slots are filled, in sheets of this reduction's type.
        if let Err(fault) = unsafe { (self.reduction.join)(into, from, count, pairs) } {
            self.fault.get_or_insert(fault);
        }
    }

    /// Folds a block's `count` values, which fill `values` from its first slot.
    #[inline]
    pub unsafe fn accumulate(&mut self, into: Slot, values: *mut u8, count: usize) {
        let first = count.min(ACCUMULATORS);
        // SAFETY: as the caller promises. The copy fills every slot that the join reads.
        unsafe {
            (self.reduction.copy)(into, accumulators(values, 0), first);
            if count > first {
                self.join(into, accumulators(values, 1), count - first);
            }
        }
    }

    /// Joins the blocks of `items` positions, from the sheet's block `first` on, into that block.
    #[inline]
    unsafe fn join_blocks(&mut self, sheet: *mut u8, first: usize, items: usize) {
        // A block fills as many accumulators as it has positions, so only the last may not be full.
        let (blocks, full) = (
            items.div_ceil(BLOCK),
            (items + BLOCK - ACCUMULATORS) / BLOCK,
        );
        let (block, mut level) = (|k| accumulators(sheet, first + k), 0);
        while 1 << level < blocks {
            let step = 1 << level;
            let pairs = (full + step - 1) >> (level + 1);
            let last = (2 * pairs + 1) * step;
            // SAFETY: these are the filled accumulators of the pairs at this level.
            unsafe {
                self.join_pairs(block(0), block(step), ACCUMULATORS, pairs);
                if last < blocks {
                    self.join(block(last - step), block(last), items % BLOCK);
                }
            }
            level += 1;
        }
    }

    /// Writes the result of a whole range of `items`, whose blocks are all in one sheet.
    #[inline]
    pub unsafe fn finish_sheet(&mut self, sheet: *mut u8, items: usize, result: *mut u8) {
        // SAFETY: as the caller promises.
        unsafe {
            self.join_blocks(sheet, 0, items);
            self.finish(sheet, items.min(ACCUMULATORS), result);
        }
    }

    /// Joins a sheet's first `filled` slots by halving, and writes the result.
    #[inline]
    unsafe fn finish(&mut self, sheet: *mut u8, filled: usize, result: *mut u8) {
        if let Some(compiled) = self.compiled {
            // SAFETY: the slots are filled, the result has room, and the routines are this reduction's.
            return unsafe { compiled.finish(sheet, filled, result) };
        }
        // SAFETY: as the caller promises.
        let finished = unsafe { (self.reduction.finish)(sheet, filled, result) };
        if let Err(fault) = finished {
            self.fault.get_or_insert(fault);
        }
    }
}

/// A whole subtree: `1 << level` blocks, from a multiple of that.
#[derive(Clone, Copy, Debug)]
pub struct Node {
    /// Its first block.
    pub block: usize,
    level: u32,
    /// Its accumulators that are not empty: all, unless it is a short last block.
    filled: u32,
}

impl Node {
    fn is_left_of(&self, right: &Self) -> bool {
        let size = 1 << self.level;
        self.level == right.level && self.block & size == 0 && self.block + size == right.block
    }
}

/// One thread's nodes of one reduction.
#[derive(Default)]
pub struct Stack {
    /// The run that the nodes belong to. Those of earlier runs need no clearing by another thread.
    stamp: u64,
    nodes: Vec<Node>,
    sheets: Arena,
}

impl Stack {
    /// Makes room for a few dozen nodes, if it can.
    pub fn provide_for(&mut self, reduction: &Reduction) {
        self.nodes
            .reserve((4 * SHEET_BLOCKS).saturating_sub(self.nodes.len()));
        _ = self.sheets.reserve(4 * BLOCK * reduction.size);
    }

    /// Empties the stack, unless it is already that of this run.
    #[inline]
    pub fn enter(&mut self, stamp: u64) -> &mut Self {
        if self.stamp != stamp {
            self.stamp = stamp;
            self.nodes.clear();
        }
        self
    }

    fn slot(&mut self, joiner: &Joiner, node: usize) -> Slot {
        let offset = node / SHEET_BLOCKS * joiner.sheet_bytes();
        accumulators(
            self.sheets.start().wrapping_add(offset),
            node % SHEET_BLOCKS,
        )
    }

    /// Starts to fetch what another thread wrote.
    #[inline]
    pub fn prefetch(&mut self) {
        os::prefetch(self.nodes.as_ptr());
        (0..4).for_each(|line| os::prefetch(self.sheets.start().wrapping_add(64 * line)));
    }

    /// Appends this run's nodes, and where their accumulators are.
    pub fn list(&mut self, stamp: u64, joiner: &Joiner, nodes: &mut Vec<(Node, Slot)>) {
        if self.stamp == stamp {
            nodes.extend((0..self.nodes.len()).map(|k| (self.nodes[k], self.slot(joiner, k))));
        }
    }

    /// Pushes the blocks of `items` positions, from block `first` of the range on.
    ///
    /// # Safety
    ///
    /// `sheet` holds their accumulators, and all nodes of this run have `joiner`'s type.
    pub unsafe fn push_sheet(
        &mut self,
        joiner: &mut Joiner,
        sheet: *mut u8,
        first: usize,
        items: usize,
    ) -> Result<()> {
        let (blocks, mut done) = (items.div_ceil(BLOCK), 0);
        while done < blocks {
            let (block, left) = (first + done, items - done * BLOCK);
            let level = block.trailing_zeros().min((blocks - done).ilog2());
            let node = Node {
                block,
                level,
                filled: left.min(ACCUMULATORS) as u32,
            };
            // SAFETY: as the caller promises.
            unsafe {
                joiner.join_blocks(sheet, done, left.min(BLOCK << level));
                self.push(joiner, node, accumulators(sheet, done))?;
            }
            done += 1 << level;
        }
        Ok(())
    }

    /// Pushes a node, and joins every pair of siblings that this leaves on top.
    ///
    /// # Safety
    ///
    /// `from` holds its accumulators, outside this stack, and may be overwritten. All nodes have
    /// `joiner`'s type.
    pub unsafe fn push(
        &mut self,
        joiner: &mut Joiner,
        mut node: Node,
        mut from: Slot,
    ) -> Result<()> {
        let mut is_stored = false;
        // A block that is run from its far end brings right siblings first.
        while let Some(top) =
            (self.nodes).pop_if(|top| top.is_left_of(&node) || node.is_left_of(top))
        {
            let slot = self.slot(joiner, self.nodes.len());
            is_stored = top.block < node.block;
            let [left, right] = if is_stored {
                [(top, slot), (node, from)]
            } else {
                [(node, from), (top, slot)]
            };
            // SAFETY: a node with a right sibling has no empty accumulator.
            unsafe { joiner.join(left.1, right.1, right.0.filled as usize) };
            (node, from) = (
                Node {
                    level: node.level + 1,
                    ..left.0
                },
                left.1,
            );
        }
        if !is_stored {
            let sheets = self.nodes.len() / SHEET_BLOCKS + 1;
            self.sheets.reserve(sheets * joiner.sheet_bytes())?;
            let into = self.slot(joiner, self.nodes.len());
            // SAFETY: the slots have just been reserved.
            unsafe { (joiner.reduction.copy)(into, from, node.filled as usize) };
        }
        self.nodes.push(node);
        Ok(())
    }

    /// Writes the result.
    ///
    /// # Safety
    ///
    /// The whole range has been pushed, in order and with `joiner`'s type, and `result` is valid.
    pub unsafe fn finish(&mut self, joiner: &mut Joiner, result: *mut u8) {
        for k in (1..self.nodes.len()).rev() {
            let (into, from) = (self.slot(joiner, k - 1), self.slot(joiner, k));
            // SAFETY: only the last node can have an empty accumulator.
            unsafe { joiner.join(into, from, self.nodes[k].filled as usize) };
        }
        let filled = self.nodes.first().map_or(0, |node| node.filled as usize);
        // SAFETY: the first node is at the start of the first sheet.
        unsafe { joiner.finish(self.sheets.start(), filled, result) };
    }
}
