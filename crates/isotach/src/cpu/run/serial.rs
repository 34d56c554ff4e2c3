//! A settled program of small launches, as a plain list of calls. Such a launch takes less time
//! than the walk through its phase, task and tile.

use std::ops::Range;
use std::ptr::{null_mut, slice_from_raw_parts_mut};
use std::sync::Arc;

use super::failures::Failures;
use super::program::{Phase, Program, Stage, Task};
use super::tree::Joiner;
use super::unit::{Local, Run, SCRATCH, result_of};
use crate::cpu::code::{Code, Joins};
use crate::cpu::scalars::Scalars;
use crate::launch::backend::{Failure, Reason};
use crate::launch::kernel::{ACCUMULATORS, MAX_RANK, Reduction, Sink, Span};
use crate::launch::record::{Batch, Word};

/// The calls that run a program on the caller, if it has nothing else to do.
#[derive(Default)]
pub struct Serial {
    calls: Vec<Call>,
    /// The argument blocks that hold plain values, and the magnitudes that those had.
    watched: Vec<(Range<usize>, Scalars, u32)>,
    /// The tuner's epoch, or 0 while there are no calls, and the threshold for a fork.
    made_for: (u64, f32),
}

/// A launch that is one span.
struct Call {
    code: Code,
    joins: Option<Arc<Joins>>,
    record: usize,
    first_word: usize,
    first: [usize; MAX_RANK],
    rows: usize,
    count: usize,
    has_team: bool,
    reduction: Option<&'static Reduction>,
}

/// Whether a task is one span of each of its stages, and each reduction ends in one sheet.
pub fn is_one_span(task: &Task, stages: &[Stage]) -> bool {
    let is_plain = |stage: &Stage| {
        let finishes = stage.kernel.reduction.is_none() || task.fits_a_sheet();
        finishes && !stage.is_timed && stage.choice.tile().is_none()
    };
    let is_one_tile = task.items > 0 && task.items - 1 <= task.tile_mask;
    is_one_tile
        && !task.is_counted
        && task.rank <= 2
        && !task.is_rearranged()
        && !stages.is_empty()
        && stages.iter().all(is_plain)
}

impl Serial {
    /// Whether the calls are what the program would do now. `words` start with the first record's.
    #[inline(always)]
    pub fn is_current(&self, epoch: u64, threshold: f32, words: &[Word]) -> bool {
        let mut watched = self.watched.iter();
        self.made_for == (epoch, threshold)
            && watched.all(|(at, scalars, known)| scalars.magnitudes(&words[at.clone()]) == *known)
    }

    /// Follows a program that has just run.
    pub fn follow(&mut self, program: &Program, epoch: u64, threshold: f32) {
        let is_settled = |phase: &Phase| {
            phase.is_plain
                && phase.epoch == epoch
                && phase.race.is_none()
                && !phase.forks(threshold)
        };
        self.made_for.0 = 0;
        if program.is_profiled || !program.phases.iter().all(is_settled) {
            return;
        }
        self.calls.clear();
        self.watched.clear();
        for task in &program.tasks {
            let count = task.extent[task.rank - 1];
            for stage in &program.stages[task.stages.clone()] {
                self.calls.push(Call {
                    code: stage.code.clone(),
                    joins: stage.joins.clone(),
                    record: stage.record,
                    first_word: stage.words.start,
                    first: task.start,
                    rows: task.items / count,
                    count,
                    has_team: stage.kernel.has_team,
                    reduction: stage.kernel.reduction.as_ref(),
                });
                if stage.scalars.exist() {
                    (self.watched).push((
                        stage.words.clone(),
                        stage.scalars,
                        stage.class.magnitudes,
                    ));
                }
            }
        }
        self.made_for = (epoch, threshold);
    }

    /// Runs the calls, up to the first that fails.
    ///
    /// # Safety
    ///
    /// As for [`Engine::run`](super::Engine::run). The calls are the program's, and are
    /// [current](Self::is_current) for the batch and its `words`.
    #[inline(always)]
    pub unsafe fn run(
        &self,
        program: &Program,
        (batch, words): (&Batch, &[Word]),
        local: &mut Local,
    ) -> Result<(), Box<Failure>> {
        for call in &self.calls {
            let refused = |error| call.failure(Reason::Device(error));
            let mut joiner = call
                .reduction
                .map(|reduction| Joiner::new(reduction, call.joins.as_deref()));
            let sheet = match &joiner {
                Some(joiner) => local
                    .sheets
                    .reserve(joiner.sheet_bytes())
                    .map_err(refused)?,
                None => null_mut(),
            };
            let scratch = match call.has_team {
                true => (local.scratch.reserve(SCRATCH).map_err(refused)?, SCRATCH),
                false => (null_mut(), 0),
            };
            let mut span = Span {
                arguments: words.as_ptr().wrapping_add(call.first_word).cast(),
                first: call.first,
                count: call.count,
                rows: call.rows,
                sink: Sink {
                    sheet,
                    position: 0,
                    accumulators: ACCUMULATORS,
                },
                scratch: slice_from_raw_parts_mut(scratch.0, scratch.1),
                failure: None,
                failed_member: 0,
            };
            // SAFETY: as the caller promises, and the span is the whole launch.
            if !unsafe { call.code.run(&mut span, &mut local.frame) } {
                // SAFETY: as the caller promises, and the span was the whole launch.
                return Err(unsafe { program.fail(batch, call.record, &span, local) });
            }
            if let Some(joiner) = &mut joiner {
                let result = result_of(&batch.records[call.record]);
                // SAFETY: the items have filled the sheet, and the result is the launch's.
                unsafe { joiner.finish_sheet(sheet, call.rows * call.count, result) };
                if let Some(fault) = joiner.fault {
                    return Err(call.failure(Reason::Reducer(fault)));
                }
            }
        }
        Ok(())
    }
}

impl Program {
    /// The failure of a record's span, once the members that are fused before the failed one have ended.
    ///
    /// # Safety
    ///
    /// As for [`Serial::run`], and the span is all of that record's stage.
    #[cold]
    unsafe fn fail(
        &self,
        batch: &Batch,
        record: usize,
        span: &Span,
        local: &mut Local,
    ) -> Box<Failure> {
        let task = &self.tasks[self.tasks.partition_point(|task| task.record <= record) - 1];
        let stage = &self.stages[self.stages.partition_point(|stage| stage.record < record)];
        let run = Run {
            program: self,
            batch,
            words: span.arguments.wrapping_sub(stage.words.start),
            values: None,
            failures: &Failures::default(),
            stamp: 1,
        };
        let rest = run.note_failure(task, stage, span) + 1..task.items;
        // SAFETY: as the caller promises, and the span has stopped at the item that failed.
        unsafe { run.finish_members(task, stage, rest, local) };
        run.failures.take().expect_err("it has just been noted")
    }
}

impl Call {
    #[cold]
    fn failure(&self, reason: Reason) -> Box<Failure> {
        Box::new(Failure {
            record: self.record,
            reason,
        })
    }
}
