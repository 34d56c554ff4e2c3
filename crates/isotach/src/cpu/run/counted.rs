//! Gives counted launches their ranges, once the phases that make their values have ended.

use super::program::{Program, Stage, Task};
use crate::cpu::code::Compiler;
use crate::cpu::tuning::{Class, Tuner};
use crate::launch::plan::Group;
use crate::launch::ranges::count;
use crate::launch::record::{Batch, Work};

/// The most bytes that an item is taken to touch through each argument: a cache line.
const ITEM_BYTES: usize = 64;

/// The nanoseconds of a phase that is not scheduled afresh when its counts change.
const BRIEF: f32 = if cfg!(debug_assertions) { 20e3 } else { 2e3 };

impl Program {
    /// Reads the counts of a phase's launches, and has it scheduled afresh if one has changed.
    ///
    /// # Safety
    ///
    /// The program is the batch's, and the phases before this one have ended.
    #[inline(never)]
    pub unsafe fn recount(
        &mut self,
        phase: usize,
        batch: &Batch,
        compiler: &mut Compiler,
        tuner: &mut Tuner,
    ) {
        let phase = &mut self.phases[phase];
        for task in &mut self.tasks[phase.tasks.clone()] {
            if !task.is_counted {
                continue;
            }
            // SAFETY: a barrier lies between the launch and the record that makes its value.
            let items = unsafe { count(batch, &batch.records[task.record]) };
            let stage = &mut self.stages[task.stages.start];
            let before = stage.count.replace(items);
            if before == Some(items) {
                continue;
            }
            (task.items, task.extent[0]) = (items, items);
            // Choosing afresh would take longer than so little work, which the caller does alone anyway.
            let cost = tuner.tunings[stage.tuning].cost.unwrap_or(f32::INFINITY);
            let work = phase.work + cost * (items as f32 - before.unwrap_or(0) as f32);
            let is_settled =
                phase.epoch == tuner.epoch && !phase.is_trial && stage.copies.is_none();
            if is_settled && phase.work < BRIEF && work < BRIEF {
                (phase.work, phase.fork.threads) = (work, 1);
                continue;
            }
            phase.epoch = 0;
            if before.is_none() || items.checked_ilog2() != stage.class.items.checked_ilog2() {
                reclassify(task, stage, batch, compiler, tuner);
            }
        }
    }
}

/// Moves a task's one stage to the tuning for its present size.
fn reclassify(
    task: &mut Task,
    stage: &mut Stage,
    batch: &Batch,
    compiler: &mut Compiler,
    tuner: &mut Tuner,
) {
    let record = &batch.records[task.record];
    let Work::Launch(launch) = &record.work else {
        unreachable!("only a launch is counted")
    };
    let (launch, instance) = (launch.with_items(task.items), stage.class.instance);
    let most = ITEM_BYTES << task.items.max(1).ilog2().min(48);
    task.bytes = (batch.accesses_of(record).iter())
        .map(|access| access.bytes.min(most))
        .sum();
    let group = Group {
        records: task.record..task.record + 1,
        barrier: false,
        bytes: task.bytes,
    };
    stage.class = Class {
        magnitudes: stage.class.magnitudes,
        ..Class::new(batch, record, &launch, &group, instance)
    };
    stage.tuning = tuner.find(stage.class, compiler);
    stage.copies = compiler.copies((batch, record, &launch), instance, tuner.limits.threads);
}
