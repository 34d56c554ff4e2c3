//! Joins what the threads left of a phase's reductions, and writes the results.

use std::ops::Range;
use std::ptr::null_mut;

use super::program::{Phase, Stage, Task};
use super::tree::{Joiner, Node, Stack, accumulators};
use super::unit::{Local, Run};
use crate::cpu::pool::Pool;
use crate::launch::error::Result;
use crate::launch::kernel::{ACCUMULATORS, BLOCK, Slot};

/// The caller's room for that, which is kept so that a steady loop allocates nothing.
#[derive(Default)]
pub struct Results {
    nodes: Vec<(Node, Slot)>,
    total: Stack,
    stamp: u64,
}

// SAFETY: the slots in `nodes` are not used after the call that listed them.
unsafe impl Send for Results {}

impl Results {
    /// Finishes every reduction that nothing has failed before, unless it finished itself.
    ///
    /// # Safety
    ///
    /// `run` has run all of `phase`, on this pool's threads.
    #[inline]
    pub unsafe fn finish(&mut self, run: &Run, phase: &Phase, pool: &mut Pool<Local>) {
        for task in &run.program.tasks[phase.tasks.clone()] {
            if run.values.is_some() || task.items == 0 || !task.fits_a_sheet() {
                for stage in &run.program.stages[task.stages.clone()] {
                    // SAFETY: as the caller promises.
                    unsafe { self.finish_stage(run, task, stage, pool) };
                }
            }
        }
    }

    unsafe fn finish_stage(
        &mut self,
        run: &Run,
        task: &Task,
        stage: &Stage,
        pool: &mut Pool<Local>,
    ) {
        let Some(reduction) = &stage.kernel.reduction else {
            return;
        };
        if run.failures.reach(stage.record, usize::MAX) {
            return;
        }
        let (mut joiner, result) = (
            Joiner::new(reduction, stage.joins.as_deref()),
            run.result(stage),
        );
        self.stamp += 1;
        self.total.enter(self.stamp);
        // SAFETY: nothing failed, so every item has left its value where its stage was told to.
        unsafe {
            let pushed = match (run.values, stage.values) {
                _ if task.items == 0 => {
                    joiner.finish_sheet(null_mut(), 0, result);
                    return run.check(stage, &joiner);
                }
                _ if task.is_share => {
                    if let Err(error) = self.finish_share(run, task, stage, &mut joiner, pool) {
                        run.refuse(stage, error);
                    }
                    return run.check(stage, &joiner);
                }
                (None, _) => {
                    pool.own().stacks[stage.stack].finish(&mut joiner, result);
                    return run.check(stage, &joiner);
                }
                (Some(room), Some(at)) => {
                    self.push_values(&mut joiner, room.add(at), 0, 0..task.items, pool.own())
                }
                (Some(_), None) => self.push_stacks(&mut joiner, run.stamp, stage.stack, pool),
            };
            match pushed {
                Ok(()) => self.total.finish(&mut joiner, result),
                Err(error) => _ = run.refuse(stage, error),
            }
        }
        run.check(stage, &joiner);
    }

    /// Writes a share's pieces, but for those that its threads have written.
    ///
    /// # Safety
    ///
    /// Every item has left its value where its stage was told to.
    #[inline(never)]
    unsafe fn finish_share(
        &mut self,
        run: &Run,
        task: &Task,
        stage: &Stage,
        joiner: &mut Joiner,
        pool: &mut Pool<Local>,
    ) -> Result<()> {
        let (place, result) = (task.place, run.result(stage));
        // SAFETY: as the caller promises.
        unsafe {
            if let Some((room, at)) = run.values.zip(stage.values) {
                let [head, whole, tail] = place.cut(place.skipped..task.items, task.items);
                for part in [head, tail].into_iter().filter(|part| !part.is_empty()) {
                    let sheet = room.add(at + part.start / BLOCK * joiner.sheet_bytes());
                    let index = part.start % BLOCK;
                    let slots = (Slot { sheet, index }, part.len());
                    place.write(joiner.reduction, part.start, slots, result);
                }
                self.push_values(joiner, room.add(at), place.blocks_before, whole, pool.own())?;
            } else {
                self.push_stacks(joiner, run.stamp, stage.stack, pool)?;
            }
            self.nodes.clear();
            self.total.list(self.stamp, joiner, &mut self.nodes);
            for &(node, at) in &self.nodes {
                let position = (node.block - place.blocks_before) * BLOCK;
                place.write(joiner.reduction, position, (at, ACCUMULATORS), result);
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// `values` has a sheet for each block, and those of the range, which starts one, are filled.
    unsafe fn push_values(
        &mut self,
        joiner: &mut Joiner,
        values: *mut u8,
        blocks_before: usize,
        range: Range<usize>,
        local: &mut Local,
    ) -> Result<()> {
        let sheet = local.sheets.reserve(joiner.sheet_bytes())?;
        for first in range.clone().step_by(BLOCK) {
            let (block, count) = (first / BLOCK, BLOCK.min(range.end - first));
            // SAFETY: as the caller promises.
            unsafe {
                let values = values.add(block * joiner.sheet_bytes());
                joiner.accumulate(accumulators(sheet, 0), values, count);
                self.total
                    .push_sheet(joiner, sheet, blocks_before + block, count)?;
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// The threads' stacks of this number and stamp have `joiner`'s type.
    unsafe fn push_stacks(
        &mut self,
        joiner: &mut Joiner,
        stamp: u64,
        stack: usize,
        pool: &mut Pool<Local>,
    ) -> Result<()> {
        // Two passes, so that the misses of all threads' stacks overlap.
        let (_, workers) = pool.locals();
        (workers.filter_map(|local| local.stacks.get_mut(stack))).for_each(Stack::prefetch);
        self.nodes.clear();
        self.nodes.reserve(32 * pool.threads());
        let (own, workers) = pool.locals();
        for stack in (workers.chain([own])).filter_map(|local| local.stacks.get_mut(stack)) {
            stack.list(stamp, joiner, &mut self.nodes);
        }
        self.nodes.sort_unstable_by_key(|(node, _)| node.block);
        // SAFETY: as the caller promises.
        (self.nodes.iter()).try_for_each(|&(node, at)| unsafe { self.total.push(joiner, node, at) })
    }
}
