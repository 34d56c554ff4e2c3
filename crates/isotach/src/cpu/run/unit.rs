//! One thread's part of a phase: from a run of positions down to calls of span functions.

use std::ops::Range;
use std::ptr::{null_mut, slice_from_raw_parts_mut, with_exposed_provenance_mut};
use std::time::Instant;

use super::failures::{AFTER_ALL_ITEMS, Failures};
use super::grid::{Grid, Rectangle, TILE_ROWS};
use super::program::{MOST_TRIALS, Program, Stage, Task};
use super::transfer;
use super::tree::{Joiner, SHEET_BLOCKS, Stack, accumulators};
use crate::cpu::code::Code;
use crate::cpu::memory::Arena;
use crate::cpu::tuning::Piece;
use crate::launch::backend::Reason;
use crate::launch::error::Error;
use crate::launch::kernel::{ACCUMULATORS, BLOCK, MAX_RANK, Sink, Span};
use crate::launch::record::{Batch, Record, Work};

/// The bytes of a team's scratch.
pub const SCRATCH: usize = 4 << 20;
/// Enough for the frame of a routine that has no large arrays.
const USUAL_FRAME: usize = 64 << 10;

/// What each thread keeps from one phase to the next.
#[derive(Default)]
pub struct Local {
    /// A team's scratch.
    pub scratch: Arena,
    /// The frame of a compiled routine.
    pub frame: Arena,
    /// A sheet of accumulators or of values.
    pub sheets: Arena,
    /// By [`Stage::stack`].
    pub stacks: Vec<Stack>,
    /// The probes' pieces.
    pub pieces: Vec<Piece>,
    /// For each timed record, the nanoseconds of its other items.
    pub times: Vec<(usize, f32)>,
}

impl Local {
    /// Makes room for what stages usually need, so that a thread which first takes part late in a
    /// loop need not allocate then. What cannot be had now is an error when it is needed.
    pub fn provide_for(&mut self, stages: &[Stage]) {
        self.pieces.reserve(16 * MOST_TRIALS);
        self.times.reserve(2 * MOST_TRIALS);
        _ = self.frame.reserve(USUAL_FRAME);
        for stage in stages {
            if stage.kernel.has_team {
                _ = self.scratch.reserve(SCRATCH);
            }
            if let Some(reduction) = &stage.kernel.reduction {
                _ = self.sheets.reserve(BLOCK * reduction.size);
                self.stack(stage).provide_for(reduction);
            }
        }
    }

    #[inline]
    fn stack(&mut self, stage: &Stage) -> &mut Stack {
        if self.stacks.len() <= stage.stack {
            self.stacks.resize_with(stage.stack + 1, Stack::default);
        }
        &mut self.stacks[stage.stack]
    }
}

/// One run of a phase.
///
/// Whoever makes one vouches for what [`Backend::run`](crate::launch::backend::Backend::run) asks,
/// and that `program` is the batch's.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub program: &'a Program,
    pub batch: &'a Batch<'a>,
    /// The first record's argument block.
    pub words: *const u64,
    /// The phase's room for values, if it forks.
    pub values: Option<*mut u8>,
    pub failures: &'a Failures,
    /// Different for every run, and never 0.
    pub stamp: u64,
}

// SAFETY: the words are only read, and each slot of the values is written by one unit.
unsafe impl Sync for Run<'_> {}

/// A stage has failed, and [`Failures`] knows why. If it is fused, the members before the one that has
/// failed have run the items before this position, and no others.
pub struct Failed(pub usize);

impl Run<'_> {
    /// Runs some positions of a task through all its stages, tile by tile.
    ///
    /// # Safety
    ///
    /// The task is the phase's. The range is all of it or a unit of its split, and runs only once.
    #[inline]
    pub unsafe fn task(&self, task: &Task, range: Range<usize>, local: &mut Local) {
        let stages = &self.program.stages[task.stages.clone()];
        if stages.is_empty() {
            // SAFETY: as the caller promises.
            return unsafe { transfer::run(self.batch, &self.batch.records[task.record], range) };
        }
        let skipped = task.place.skipped;
        let mut start = range.start.max(skipped);
        while start < range.end {
            if self.failures.any() {
                start = self.next_needed(task, task.record, start);
                if start >= range.end {
                    return;
                }
            }
            let end = (start | task.tile_mask).min(range.end - 1) + 1;
            for stage in stages {
                // SAFETY: the plan lets any part of the range go through the stages by itself.
                if unsafe { self.step(task, stage, start..end, local) }.is_err() {
                    break;
                }
            }
            start = end;
        }
    }

    /// Runs some positions of a stage, but for the launches that have failed before those.
    ///
    /// # Safety
    ///
    /// The stage is the task's. All that the positions depend on has run, unless it has failed, and they
    /// run only once. Those of a reduction are whole blocks, unless the stage has room for its values.
    #[inline]
    pub unsafe fn step(
        &self,
        task: &Task,
        stage: &Stage,
        mut range: Range<usize>,
        local: &mut Local,
    ) -> Result<(), Failed> {
        if task.is_rearranged() {
            // SAFETY: as the caller promises.
            return unsafe { self.step_rearranged(task, stage, range, local) };
        } else if !(self.failures).reach(stage.record, range.start - task.place.skipped) {
            // SAFETY: as the caller promises.
            match unsafe { self.stage(task, stage, range.clone(), local) } {
                Ok(()) => return Ok(()),
                Err(Failed(position)) => range.start = position,
            }
        }
        // SAFETY: none of the members has run those items.
        unsafe { self.finish_members(task, stage, range, local) };
        Err(Failed(usize::MAX))
    }

    /// Runs some positions of a stage that cannot end, through those of its members that still can.
    ///
    /// # Safety
    ///
    /// As for [`Self::step`].
    #[cold]
    #[inline(never)]
    pub unsafe fn finish_members(
        &self,
        task: &Task,
        stage: &Stage,
        range: Range<usize>,
        local: &mut Local,
    ) {
        let earlier = &stage.members[..stage.members.len().saturating_sub(1)];
        for member in earlier.iter().filter(|_| !range.is_empty()) {
            // SAFETY: as the caller promises, and only the last member can reduce.
            if unsafe { self.step(task, member, range.clone(), local) }.is_err() {
                break;
            }
        }
    }

    /// Notes why a span of a stage has failed, and gives the position of the item.
    #[cold]
    pub fn note_failure(&self, task: &Task, stage: &Stage, span: &Span) -> usize {
        let (item, fault) = span.failure.expect("a failed span says why");
        let (position, rank) = task.positions_of(item);
        let failed = stage.members.get(span.failed_member).unwrap_or(stage);
        (self.failures).note(failed.record, rank, Reason::Item(item, fault.into()));
        position
    }

    /// Where a reduction's result goes.
    #[inline]
    pub fn result(&self, stage: &Stage) -> *mut u8 {
        result_of(&self.batch.records[stage.record])
    }

    /// Notes that the back end's own memory ran out.
    #[cold]
    pub fn refuse(&self, stage: &Stage, error: Error) -> Failed {
        let first = stage.members.first().unwrap_or(stage);
        self.failures.note(first.record, 0, Reason::Device(error));
        Failed(usize::MAX)
    }

    /// Notes the reducer's fault, if it had one.
    #[inline]
    pub fn check(&self, stage: &Stage, joiner: &Joiner) {
        if let Some(fault) = joiner.fault {
            (self.failures).note(stage.record, AFTER_ALL_ITEMS, Reason::Reducer(fault));
        }
    }

    /// Runs some positions of a stage, up to the first item that fails.
    ///
    /// # Safety
    ///
    /// As for [`Self::step`].
    #[inline]
    pub unsafe fn stage(
        &self,
        task: &Task,
        stage: &Stage,
        range: Range<usize>,
        local: &mut Local,
    ) -> Result<(), Failed> {
        let scratch = match stage.kernel.has_team {
            true => match local.scratch.reserve(SCRATCH) {
                Ok(scratch) => slice_from_raw_parts_mut(scratch, SCRATCH),
                Err(error) => return Err(self.refuse(stage, error)),
            },
            false => slice_from_raw_parts_mut(null_mut(), 0),
        };
        let mut walk = Walk {
            run: self,
            task,
            stage,
            local,
            span: Span {
                arguments: self.words.wrapping_add(stage.words.start),
                first: [0; MAX_RANK],
                count: 0,
                rows: 1,
                sink: sink(null_mut(), 0, BLOCK),
                scratch,
                failure: None,
                failed_member: 0,
            },
        };
        let Some(reduction) = &stage.kernel.reduction else {
            // SAFETY: as the caller promises.
            return unsafe { walk.items(range, sink(null_mut(), 0, BLOCK)) };
        };
        let mut joiner = Joiner::new(reduction, stage.joins.as_deref());
        // SAFETY: as the caller promises. A split that cuts blocks has given the stage room for
        // all its values, and any other range starts at a block.
        let outcome = unsafe {
            match self.values.zip(stage.values) {
                Some((room, at)) => walk.store(range, room.add(at), joiner.sheet_bytes()),
                None if task.is_share => walk.share(range, &mut joiner),
                None => walk.reduce(range, &mut joiner),
            }
        };
        self.check(stage, &joiner);
        outcome
    }
}

/// Where a launch's reduction goes.
#[inline]
pub fn result_of(record: &Record) -> *mut u8 {
    match &record.work {
        Work::Launch(launch) => with_exposed_provenance_mut(launch.result as usize),
        _ => unreachable!("a plan keeps its records' kinds"),
    }
}

#[inline]
fn sink(sheet: *mut u8, position: usize, accumulators: usize) -> Sink {
    Sink {
        sheet,
        position,
        accumulators,
    }
}

/// A stage on its way through some positions. Its methods run items, and so ask what
/// [`Run::task`] does.
struct Walk<'a> {
    run: &'a Run<'a>,
    task: &'a Task,
    stage: &'a Stage,
    local: &'a mut Local,
    span: Span,
}

impl Walk<'_> {
    /// Stores each value in the sheet of its block, for the caller to fold.
    unsafe fn store(
        &mut self,
        range: Range<usize>,
        sheets: *mut u8,
        size: usize,
    ) -> Result<(), Failed> {
        let mut start = range.start;
        while start < range.end {
            let end = (start | (BLOCK - 1)).min(range.end - 1) + 1;
            // SAFETY: there is a sheet for every block.
            unsafe {
                let sheet = sheets.add(start / BLOCK * size);
                self.items(start..end, sink(sheet, start % BLOCK, BLOCK))?;
            }
            start = end;
        }
        Ok(())
    }

    /// Reduces a share's whole blocks, and writes the values of its others to the result.
    #[inline(never)]
    unsafe fn share(&mut self, range: Range<usize>, joiner: &mut Joiner) -> Result<(), Failed> {
        let (run, stage, place) = (self.run, self.stage, self.task.place);
        for part in place.cut(range, self.task.items) {
            // SAFETY: as the caller promises, and the items fill the slots that are then read.
            unsafe {
                if part.len().is_multiple_of(BLOCK) {
                    self.reduce(part, joiner)?;
                    continue;
                }
                let sheet = self.local.sheets.reserve(joiner.sheet_bytes());
                let sheet = sheet.map_err(|error| run.refuse(stage, error))?;
                self.items(part.clone(), sink(sheet, 0, BLOCK))?;
                let slots = (accumulators(sheet, 0), part.len());
                place.write(joiner.reduction, part.start, slots, run.result(stage));
            }
        }
        Ok(())
    }

    /// Reduces whole blocks onto this thread's stack or, if they are all there is, to the result.
    #[inline]
    unsafe fn reduce(&mut self, range: Range<usize>, joiner: &mut Joiner) -> Result<(), Failed> {
        let (run, stage) = (self.run, self.stage);
        let sheet = self.local.sheets.reserve(joiner.sheet_bytes());
        let sheet = sheet.map_err(|error| run.refuse(stage, error))?;
        let mut start = range.start;
        while start < range.end {
            let end = (start | (SHEET_BLOCKS * BLOCK - 1)).min(range.end - 1) + 1;
            // SAFETY: there is a sheet, and the items fill the slots that are then read.
            unsafe {
                self.items(start..end, sink(sheet, 0, ACCUMULATORS))?;
                if run.values.is_none() && self.task.fits_a_sheet() {
                    joiner.finish_sheet(sheet, end, run.result(stage));
                    break;
                }
                let stack = self.local.stack(stage).enter(run.stamp);
                let first = self.task.place.blocks_before + start / BLOCK;
                let pushed = stack.push_sheet(joiner, sheet, first, end - start);
                pushed.map_err(|error| run.refuse(stage, error))?;
            }
            start = end;
        }
        Ok(())
    }

    /// Runs items, of which the first goes to `sink`.
    #[inline(always)]
    unsafe fn items(&mut self, range: Range<usize>, sink: Sink) -> Result<(), Failed> {
        let skipped = self.task.place.skipped;
        let range = range.start - skipped..range.end - skipped;
        // SAFETY: as the caller promises.
        unsafe {
            match self.stage.is_timed {
                true => self.timed(range, sink),
                false => self.spans(&self.stage.code, range, sink),
            }
        }
    }

    #[cold]
    #[inline(never)]
    unsafe fn timed(&mut self, range: Range<usize>, mut sink: Sink) -> Result<(), Failed> {
        let (stage, mut position) = (self.stage, range.start);
        while position < range.end {
            let (slot, end) = stage
                .probe
                .map_or((None, range.end), |probe| probe.at(position));
            let end = end.min(range.end);
            let code = slot.and_then(|slot| stage.rivals[slot].as_ref());
            let start = Instant::now();
            // SAFETY: as the caller promises, and every form takes any span.
            unsafe { self.spans(code.unwrap_or(&stage.code), position..end, sink)? };
            let time = (start.elapsed().as_nanos() as f32).max(1.0);
            let (record, items, times) = (stage.record, end - position, &mut self.local.times);
            if let Some((slot, probe)) = slot.zip(stage.probe.as_ref()) {
                self.local.pieces.push(Piece {
                    record,
                    position,
                    candidate: probe.entrants()[slot],
                    items,
                    cost: time / items as f32,
                });
            } else if let Some((_, total)) = times.iter_mut().find(|entry| entry.0 == record) {
                *total += time;
            } else {
                times.push((record, time));
            }
            (position, sink.position) = (end, sink.position + items);
        }
        Ok(())
    }

    #[inline(always)]
    unsafe fn spans(&mut self, code: &Code, range: Range<usize>, sink: Sink) -> Result<(), Failed> {
        self.span.sink = sink;
        if self.task.rank > 1 {
            // SAFETY: as the caller promises.
            return unsafe { self.rectangles(code, range) };
        }
        self.span.first[0] = self.task.start[0] + range.start;
        self.span.count = range.end - range.start;
        // SAFETY: as the caller promises.
        if unsafe { code.run(&mut self.span, &mut self.local.frame) } {
            return Ok(());
        }
        Err(Failed(
            self.run.note_failure(self.task, self.stage, &self.span) + 1,
        ))
    }

    #[inline(never)]
    unsafe fn rectangles(&mut self, code: &Code, range: Range<usize>) -> Result<(), Failed> {
        let Task { rank, extent, .. } = *self.task;
        let grid = Grid {
            columns: extent[rank - 1],
            height: extent[rank - 2],
        };
        let Stage {
            kernel,
            choice,
            copies,
            ..
        } = self.stage;
        let tile = choice
            .tile()
            .filter(|_| kernel.reduction.is_none() && copies.is_none());
        let (rows, width) = tile.map_or((usize::MAX, usize::MAX), |width| (TILE_ROWS, width));
        let mut sink = self.span.sink;
        for band in grid.cover(range, rows) {
            // After a failure, a lower item can still fail in the rows above it, further right.
            let (mut rows, mut failed) = (band.rows, 0);
            for strip in band.strips(width) {
                if rows == 0 {
                    break;
                }
                self.aim(Rectangle { rows, ..strip }, sink);
                // SAFETY: as the caller promises, and every form takes any span.
                if !unsafe { code.run(&mut self.span, &mut self.local.frame) } {
                    failed = self.run.note_failure(self.task, self.stage, &self.span);
                    rows = (failed - grid.position(&band)) / grid.columns;
                }
            }
            if rows < band.rows {
                return Err(Failed(failed + 1));
            }
            sink.position += band.rows * band.columns;
        }
        Ok(())
    }

    fn aim(&mut self, part: Rectangle, sink: Sink) {
        let Task { rank, start, .. } = *self.task;
        let span = &mut self.span;
        (span.first, span.sink) = (start, sink);
        (span.rows, span.count) = (part.rows, part.columns);
        span.first[rank - 1] += part.column;
        span.first[rank - 2] += part.row;
        if rank == 3 {
            span.first[0] += part.plane;
        } else if rank == 4 {
            span.first[0] += part.plane / self.task.extent[1];
            span.first[1] += part.plane % self.task.extent[1];
        }
    }
}
