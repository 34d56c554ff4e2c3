//! Takes batches to the back end, and carries on past those that fail.

use std::time::Instant;

use super::backend::{Backend, Failure, Progress, Reason, Timing};
use super::cache::PlanCache;
use super::explain::explain;
use super::failures::{Failures, Operand};
use super::kernels::Kernels;
use super::profile::{Profiler, Submission};
use super::ranges;
use super::record::{Batch, Recording, Work};
use crate::host::float_mode::DefaultMode;

/// A back end, with all that it takes to run a batch on it.
pub struct Engine {
    // Before the back end, because a plan's state may hold the back end's objects.
    plans: PlanCache,
    /// The back end.
    pub backend: Box<dyn Backend>,
    /// The kernels met so far.
    pub kernels: Kernels,
    /// What has failed.
    pub failures: Failures,
    profiler: Option<(&'static Profiler, usize)>,
    timings: Vec<Timing>,
    replayed: bool,
}

impl Engine {
    /// `profiler` comes with this device's track in it.
    pub fn new(backend: Box<dyn Backend>, profiler: Option<(&'static Profiler, usize)>) -> Self {
        Self {
            plans: PlanCache::default(),
            backend,
            kernels: Kernels::new(),
            failures: Failures::default(),
            profiler,
            timings: Vec::new(),
            replayed: false,
        }
    }

    /// Whether the next batch may be run in parts or timed, for which no other may be running.
    pub fn needs_idle(&self) -> bool {
        self.profiler.is_some() || !self.failures.is_empty()
    }

    /// Runs a batch that is not empty, or starts to. What fails goes to `failures`.
    ///
    /// # Safety
    ///
    /// As for [`Backend::run`], and no batch is running if [`Engine::needs_idle`].
    #[inline(always)]
    pub unsafe fn start(&mut self, batch: Batch<'_>) -> Progress {
        // SAFETY: the caller's promise covers every record.
        unsafe {
            if !self.failures.is_empty() && self.failures.affect(batch) {
                self.run_singly(batch);
                return Progress::Done;
            }
            self.submit(batch).unwrap_or_else(|failure| {
                self.recover(batch, *failure);
                Progress::Done
            })
        }
    }

    #[inline(always)]
    unsafe fn submit(&mut self, batch: Batch<'_>) -> Result<Progress, Box<Failure>> {
        let (cached, replayed) = self.plans.get(batch);
        if !replayed {
            self.kernels.keep(batch);
        }
        if self.profiler.is_some() {
            self.replayed = replayed;
            let now = Instant::now();
            self.timings.clear();
            self.timings.resize(
                cached.plan.groups.len(),
                Timing {
                    start: now,
                    end: now,
                },
            );
        }
        let (plan, state) = (&cached.plan, &mut cached.state);
        let _mode = DefaultMode::enter();
        // SAFETY: the plan is this batch's, and the caller vouches for the rest.
        let run = || unsafe { self.backend.run(batch, plan, state, &mut self.timings) };
        let progress = self.kernels.room.run(run)?;
        if progress == Progress::Done {
            self.profile(batch);
        }
        Ok(progress)
    }

    /// Waits for a batch, which is the oldest that is running on the channel in use.
    pub fn wait(&mut self, batch: Batch<'_>) -> Result<(), Box<Failure>> {
        let _mode = DefaultMode::enter();
        self.backend.finish(&mut self.timings)?;
        self.profile(batch);
        Ok(())
    }

    #[inline]
    fn profile(&self, batch: Batch<'_>) {
        if let Some((profiler, track)) = self.profiler {
            profiler.add_submission(&Submission {
                track,
                batch,
                plan: self.plans.latest(),
                replayed: self.replayed,
                timings: &self.timings,
                kernels: &self.kernels,
            });
        }
    }

    /// Notes a batch's failure, and runs the records after it.
    ///
    /// # Safety
    ///
    /// As for [`Engine::run_singly`].
    #[cold]
    pub unsafe fn recover(&mut self, batch: Batch<'_>, failure: Failure) {
        let next = failure.record + 1;
        let end = next.max(self.backend.finished_transfers());
        // SAFETY: the record is one of the caller's batch.
        unsafe { self.note(batch, failure) };
        // These are on the stream that has stopped, so only those that have already run are admitted.
        for record in &batch.records[next..end] {
            self.failures.admit(record, &Operand::all_of(batch, record));
        }
        let rest = batch.part(end..batch.records.len());
        // SAFETY: these are records of the caller's batch.
        unsafe { self.run_singly(rest) };
    }

    /// Runs one record at a time, so that each sees all the failures before it.
    ///
    /// # Safety
    ///
    /// As for [`Backend::run`], and no batch is running.
    #[cold]
    pub unsafe fn run_singly(&mut self, batch: Batch<'_>) {
        for (index, record) in batch.records.iter().enumerate() {
            if !self.failures.admit(record, &Operand::all_of(batch, record)) {
                continue;
            }
            // SAFETY: it is a record of the caller's batch, and the one before has ended.
            unsafe { self.run_one(batch.part(index..index + 1)) };
        }
    }

    /// Runs a batch of one record to its end.
    ///
    /// # Safety
    ///
    /// As for [`Engine::run_singly`].
    unsafe fn run_one(&mut self, single: Batch<'_>) {
        // SAFETY: no batch is running, and the caller vouches for the record.
        unsafe {
            let outcome = self.submit(single).and_then(|progress| match progress {
                Progress::Done => Ok(()),
                Progress::Running => self.wait(single),
                Progress::NeedsIdle => unreachable!("no batch is running"),
            });
            if let Err(failure) = outcome {
                self.note(single, *failure);
            }
        }
    }

    /// Notes a record's failure, or runs it again if it only needed more room.
    ///
    /// # Safety
    ///
    /// As for [`Engine::run_singly`], and the back end has just given this failure for the batch.
    unsafe fn note(&mut self, batch: Batch<'_>, failure: Failure) {
        let record = &batch.records[failure.record];
        let reason = match (failure.reason, &record.work) {
            (Reason::TooMany(items), Work::Launch(launch)) => {
                self.kernels.entry(launch.id).most_items = items.saturating_mul(2);
                let mut again = Recording::default();
                again.push_copy(batch, record);
                again.records[0].work = Work::Launch(launch.with_items(items));
                // SAFETY: it is the caller's record, of which no item has run.
                return unsafe { self.run_one(again.batch()) };
            }
            (Reason::Item(position, fault), Work::Launch(launch)) => {
                let backend = &mut *self.backend;
                // SAFETY: the back end has run the item at that position.
                let item = unsafe { ranges::item_at((&batch, record, launch), position, backend) };
                item.map_or_else(Reason::Device, |item| Reason::Item(item, fault))
            }
            (Reason::Race(mut race), Work::Launch(launch)) => {
                let found = race.visits.iter_mut().try_for_each(|visit| {
                    let (queued, backend) = ((&batch, record, launch), &mut *self.backend);
                    // SAFETY: the back end has run the items at both positions.
                    unsafe { ranges::item_at(queued, visit.item, backend) }
                        .map(|it| visit.item = it)
                });
                found.map_or_else(Reason::Device, |()| Reason::Race(race))
            }
            (reason, _) => reason,
        };
        let error = explain(record, reason, &self.kernels);
        self.failures
            .add(record, &Operand::all_of(batch, record), error);
    }
}
