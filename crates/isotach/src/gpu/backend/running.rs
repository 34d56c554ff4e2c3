//! Submits a batch to a channel, and finds out how it ended.
//!
//! A channel's second submission must do nothing if its first fails. Its steps are therefore numbered
//! on from the first's, since a step does nothing once one with a lower number has failed.

use std::sync::Arc;

use super::{Gpu, of_device};
use crate::gpu::convention::header;
use crate::gpu::driver::{Refusal, Submission};
use crate::gpu::failure;
use crate::gpu::schedule::Schedule;
use crate::launch::backend::{Failure, PlanState, Progress, Reason};
use crate::launch::error::Result;
use crate::launch::record::{Batch, Word, Work};

/// A channel that is never idle is waited for once its steps' numbers have come this far.
const MAX_FIRST_STEP: u32 = 1 << 31;

/// A submission that has not been waited for.
pub struct Running {
    schedule: Arc<Schedule>,
    /// The place of its last result.
    result: Option<usize>,
    /// What has been added to the numbers of its steps.
    first_step: u32,
    /// What the next submission on its channel adds.
    next_step: u32,
    refusal: Option<Refusal>,
}

impl Gpu {
    /// Whether every submission has been waited for.
    pub(super) fn is_idle(&self) -> bool {
        self.running.iter().all(|channel| channel.is_empty())
    }

    /// Starts a batch while others may be running.
    ///
    /// # Safety
    ///
    /// As for [`Gpu::start`], except that the device need not be idle.
    pub(super) unsafe fn start_beside(
        &mut self,
        batch: Batch<'_>,
        state: &mut PlanState,
    ) -> Result<Progress, Box<Failure>> {
        if self.is_idle() {
            // SAFETY: the caller's promise, and the device is idle.
            return unsafe { self.start(batch, state).map(|()| Progress::Running) };
        }
        // A refusal leaves no mark in the status, so nothing would stop the steps behind it.
        let may_follow = (self.running[self.memories.channel].back())
            .is_none_or(|ahead| ahead.refusal.is_none() && ahead.next_step < MAX_FIRST_STEP);
        // SAFETY: the caller's promise. If it fails, it has queued nothing or has lost the device.
        match may_follow && unsafe { self.submit(batch, state) }.is_ok() {
            true => Ok(Progress::Running),
            false => Ok(Progress::NeedsIdle),
        }
    }

    /// Starts a batch. If a record cannot be scheduled, it runs those before that to their end.
    ///
    /// # Safety
    ///
    /// As for [`Backend::run`](crate::launch::backend::Backend::run). The device is idle, and
    /// `state` is that of the batch's structure.
    pub(super) unsafe fn start(
        &mut self,
        batch: Batch<'_>,
        state: &mut PlanState,
    ) -> Result<(), Box<Failure>> {
        // SAFETY: the caller's promise.
        let Err(failure) = (unsafe { self.submit(batch, state) }) else {
            return Ok(());
        };
        if failure.record > 0 {
            // SAFETY: these are some of the caller's records, and none has been queued.
            unsafe { self.start(batch.part(0..failure.record), &mut None)? };
            self.wait()?;
        }
        Err(failure)
    }

    /// # Safety
    ///
    /// As for [`Gpu::start_beside`].
    unsafe fn submit(
        &mut self,
        batch: Batch<'_>,
        state: &mut PlanState,
    ) -> Result<(), Box<Failure>> {
        self.check().map_err(of_device)?;
        let replay = self.prepare(batch, state)?;
        let (channel, steps) = (self.memories.channel, &replay.schedule.steps[..]);
        let first_step = (self.running[channel].back()).map_or(0, |ahead| ahead.next_step);
        let mut next_step = first_step;
        for step in steps {
            let word = &mut self.packed.words[step.at as usize + header::STEP];
            // SAFETY: only a value's bytes can be padding, and this word is a header's.
            let number = unsafe { word.assume_init() } + u64::from(first_step);
            (*word, next_step) = (Word::new(number), number as u32 + 1);
        }
        let mut results = batch.records.iter().filter_map(|record| match record.work {
            Work::Launch(launch) if launch.result != 0 => Some(launch.result as usize),
            _ => None,
        });
        let result = results.next_back();
        let submission = Submission {
            channel,
            words: &self.packed.words,
            result,
            steps,
            common: self.memories.common(),
            buffers: &self.packed.buffers,
        };
        self.counts.argument_writes += 1;
        self.counts.submissions += 1;
        self.counts.groups = steps.iter().map(|step| step.groups).max().unwrap_or(0);
        // SAFETY: the scheduler made room for the words, and laid them out by the convention. The
        // caller vouches for the memory that they name, and for the channel's room.
        let submitted = unsafe { self.driver.submit(&submission, &mut replay.of_driver) };
        let refusal = submitted.map_err(|error| of_device(self.lose(error)))?;
        self.running[channel].push_back(Running {
            schedule: replay.schedule.clone(),
            result,
            first_step,
            // A step of fused records may fail with a number of its own for each.
            next_step: next_step + batch.records.len() as u32,
            refusal,
        });
        Ok(())
    }

    /// Waits for the channel's oldest submission. After a failure the channel is empty.
    pub(super) fn wait(&mut self) -> Result<(), Box<Failure>> {
        let Some(oldest) = self.running[self.memories.channel].pop_front() else {
            return Ok(());
        };
        self.result = None;
        self.counts.waits += 1;
        let failure = match self.check().and_then(|()| self.failure_of(oldest)) {
            Ok(None) => return Ok(()),
            Ok(Some(failure)) => Box::new(failure),
            Err(error) => of_device(self.lose(error)),
        };
        self.running[self.memories.channel].clear();
        Err(failure)
    }

    /// Waits for a submission, and returns its first record that failed.
    fn failure_of(&mut self, running: Running) -> Result<Option<Failure>> {
        let (driver, channel) = (&mut *self.driver, self.memories.channel);
        let (report, schedule) = (driver.wait(channel)?, &running.schedule);
        if report.failed != failure::NONE {
            // Those behind it skip their steps only for as long as the status says so.
            for _ in &self.running[channel] {
                driver.wait(channel)?;
            }
            let step = report.failed.wrapping_sub(running.first_step);
            let status = self.memories.common().status;
            // SAFETY: it is the channel's status buffer, and the channel is idle.
            return unsafe { failure::take(driver, status, step, schedule, &self.programs) }
                .map(Some);
        }
        // The report has come, so whatever refused a step has left the device working.
        if let Some(Refusal { step, error }) = running.refusal {
            return Ok(Some(Failure {
                record: schedule.origins[step].record,
                reason: Reason::Device(error),
            }));
        }
        self.result = running.result.map(|place| (place, report));
        Ok(None)
    }
}
