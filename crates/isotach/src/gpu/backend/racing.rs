//! Runs records to their end and times them, for the tuner and the profile.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::{Gpu, of_device};
use crate::launch::backend::{Backend, Failure, PlanState, Timing};
use crate::launch::mark::Moment;
use crate::launch::record::{Batch, Dispatch, Work};

impl Gpu {
    /// The first launch on which the tuner is still trying shapes, with its index and its subject.
    pub(super) fn first_race(&mut self, batch: Batch<'_>) -> Option<(usize, Dispatch, usize)> {
        if !self.shaper.tuning.is_on {
            return None;
        }
        let race = |(index, work): (usize, &Work)| match work {
            Work::Launch(launch) => Some((index, *launch, self.shaper.race(launch)?)),
            _ => None,
        };
        batch
            .records
            .iter()
            .map(|record| &record.work)
            .enumerate()
            .find_map(race)
    }

    /// Runs some of a batch's records, each once. A racing launch is a submission of its own.
    ///
    /// # Safety
    ///
    /// As for [`Backend::run`].
    pub(super) unsafe fn run_to_end(
        &mut self,
        batch: Batch<'_>,
        mut records: Range<usize>,
    ) -> Result<Timing, Box<Failure>> {
        let mut whole: Option<Timing> = None;
        while !records.is_empty() {
            let (count, race) = match self.first_race(batch.part(records.clone())) {
                Some((0, launch, subject)) => (1, Some((launch, subject))),
                Some((index, ..)) => (index, None),
                None => (records.len(), None),
            };
            let (part, mut state) = (batch.part(records.start..records.start + count), None);
            race.inspect(|(launch, _)| self.enter(part, launch));
            // It is compiled before its clock starts. An error comes again when it is run.
            let schedule = self
                .prepare(part, &mut state)
                .map(|replay| replay.schedule.clone());
            // SAFETY: these are some of the caller's records.
            let timed = unsafe { self.time(part, &mut state) };
            let (start, time) = timed.map_err(|mut failure| {
                failure.record += records.start;
                failure
            })?;
            if let (Some((launch, subject)), Ok(schedule)) = (race, schedule) {
                let mut is_steady = true;
                for origin in &schedule.origins {
                    is_steady &=
                        std::mem::replace(&mut self.programs[origin.program].is_warm, true);
                }
                self.shaper
                    .tuning
                    .report(subject, time.as_nanos() as f64, launch.items, is_steady);
            }
            whole = Some(Timing {
                start: whole.map_or(start, |whole| whole.start),
                end: start + time,
            });
            records.start += count;
        }
        Ok(whole.expect("a batch and a group have a record"))
    }

    /// Emits a kernel in all its candidates' shapes, so that they compile together.
    fn enter(&mut self, alone: Batch<'_>, launch: &Dispatch) {
        if self.entered.insert(launch.id) {
            for rival in self.shaper.rivals(launch) {
                let shapes = self.shaper.defaults.with(rival);
                // An error is kept for the candidate's turn.
                let _ = self.programs.steps(alone, 0..1, &mut |_| shapes);
            }
        }
    }

    /// Runs a batch, and returns its start and its time, by the device's clock if there is one.
    ///
    /// # Safety
    ///
    /// As for [`Gpu::start`].
    unsafe fn time(
        &mut self,
        batch: Batch<'_>,
        state: &mut PlanState,
    ) -> Result<(Instant, Duration), Box<Failure>> {
        let (by_host, has_start) = (Moment::now(), self.stamp());
        // SAFETY: the caller's promise.
        let started = unsafe { self.start(batch, state) };
        let has_end = has_start && self.stamp();
        let outcome = started.and_then(|()| self.wait());
        let channel = self.memories.channel;
        let caught_up = self.clock.catch_up(&mut *self.driver, channel);
        // Events' stamps may lie before these.
        let end = has_end.then(|| self.clock.take_newest(channel));
        let start = has_start.then(|| self.clock.take_newest(channel));
        outcome?;
        caught_up.map_err(|error| of_device(self.lose(error)))?;
        let stamps = start
            .zip(end)
            .filter(|(start, end)| start.device.and(end.device).is_some());
        let (start, end) = stamps.unwrap_or((by_host, Moment::now()));
        Ok((start.host, end.since(start).unwrap_or_default()))
    }
}
