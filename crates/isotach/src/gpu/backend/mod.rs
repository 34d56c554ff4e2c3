//! The back end of every GPU: one argument write and one submission for each batch.

mod costs;
mod foreign;
mod opening;
mod peers;
mod racing;
mod running;

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use self::costs::Costs;
use self::running::Running;
use super::clock::Clock;
use super::driver::{Driver, Lent, RESULT_BYTES, Report};
use super::memory::{HEAP, Memories};
use super::programs::Programs;
use super::schedule::{Packed, Schedule, Scheduler};
use super::tuning::Shaper;
use crate::launch::backend::{
    Backend, DeviceInfo, Failure, Memory, PlanState, Progress, Reason, Timing,
};
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::mark::Moment;
use crate::launch::plan::Plan;
use crate::launch::record::Batch;
use crate::tune::Tuning;

/// A GPU.
pub struct Gpu {
    driver: Box<dyn Driver>,
    info: DeviceInfo,
    shaper: Shaper,
    /// The kernels whose candidates have all been emitted.
    entered: HashSet<usize>,
    costs: Costs,
    memories: Memories,
    programs: Programs,
    packed: Packed,
    clock: Clock,
    /// By channel, the submissions that have not been waited for, oldest first.
    running: Vec<VecDeque<Running>>,
    /// The last result that came back, and its place.
    result: Option<(usize, Report)>,
    /// Once the driver has failed with work in hand, nobody knows what has run, so nothing more does.
    lost: Option<Error>,
    counts: Counts,
}

/// What a GPU has been asked to do so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// The batches handed to the driver.
    pub submissions: u64,
    /// The writes of their arguments.
    pub argument_writes: u64,
    /// The waits for a submission to end.
    pub waits: u64,
    /// The batches that were scheduled anew, and not replayed.
    pub schedules: u64,
    /// The reads of values and buffers, each of which needs the work before it to have ended.
    pub reads: u64,
    /// The times that the compiler has been run.
    pub compilations: u64,
    /// The groups in the widest step of the last submission.
    pub groups: u32,
}

/// What is kept for a plan on one channel, whose space for partial results the schedule names.
struct Replay {
    schedule: Arc<Schedule>,
    of_driver: PlanState,
}

impl Gpu {
    /// What it has been asked to do so far.
    pub fn counts(&self) -> Counts {
        Counts {
            compilations: self.programs.compilations,
            ..self.counts
        }
    }

    /// Its use of the table and the tuner.
    pub fn tuning(&mut self) -> &mut Tuning {
        &mut self.shaper.tuning
    }

    /// Its first channel's native queue.
    pub fn lend(&mut self) -> Result<Lent> {
        self.check()?;
        self.driver.lend()
    }

    /// Waits for all that is in its native queues.
    pub fn drain(&mut self) -> Result<()> {
        self.check()?;
        self.driver.drain().map_err(|error| self.lose(error))
    }

    /// The address or `cl_mem` of the buffer that some memory is in, and its offset there.
    pub fn locate(&self, memory: Memory) -> (u64, usize) {
        self.memories.locate(memory)
    }

    fn check(&self) -> Result<()> {
        self.lost.clone().map_or(Ok(()), Err)
    }

    #[cold]
    fn lose(&mut self, error: Error) -> Error {
        let message = format!("device {} is lost: {error}", self.info.name);
        self.lost
            .get_or_insert(Error::new(error.kind(), message))
            .clone()
    }

    /// Packs a batch, with the plan's schedule if that still fits.
    fn prepare<'a>(
        &mut self,
        batch: Batch<'_>,
        state: &'a mut PlanState,
    ) -> Result<&'a mut Replay, Failure> {
        let has_addresses = self.memories.has_addresses();
        let channels = self.running.len();
        let none_yet = || Box::new(Vec::from_iter((0..channels).map(|_| None::<Replay>))) as _;
        let replays = state.get_or_insert_with(none_yet).downcast_mut();
        let replays: &mut Vec<Option<Replay>> = replays.expect("a GPU's plans keep `Replay`s");
        let known = &mut replays[self.memories.channel];
        if !known.as_ref().is_some_and(|known| {
            known
                .schedule
                .pack(batch, &self.programs, has_addresses, &mut self.packed)
        }) {
            let mut scheduler = Scheduler {
                driver: &mut *self.driver,
                memories: &mut self.memories,
                programs: &mut self.programs,
                shaper: &mut self.shaper,
            };
            let schedule = Arc::new(scheduler.schedule(batch)?);
            let fits = schedule.pack(batch, &self.programs, has_addresses, &mut self.packed);
            assert!(fits, "a schedule fits the batch that it was made for");
            self.counts.schedules += 1;
            *known = Some(Replay {
                schedule,
                of_driver: None,
            });
        }
        Ok(known.as_mut().expect("it fits, or has just been made"))
    }
}

/// A failure of the device is its batch's first record's.
fn of_device(error: Error) -> Box<Failure> {
    Box::new(Failure {
        record: 0,
        reason: Reason::Device(error),
    })
}

impl Backend for Gpu {
    fn describe(&self) -> DeviceInfo {
        self.info.clone()
    }

    // Emitted code reaches memory one primitive at a time, so any buffer is aligned enough.
    fn allocate(&mut self, bytes: usize, _align: usize) -> Result<Memory> {
        self.check()?;
        self.memories.allocate(&mut *self.driver, bytes)
    }

    fn allocate_values(&mut self, bytes: usize, _align: usize) -> Result<Memory> {
        self.check()?;
        let address = self.memories.reserve(&mut *self.driver, bytes)?;
        Ok(Memory {
            handle: HEAP,
            address,
        })
    }

    unsafe fn free(&mut self, memory: Memory, bytes: usize, _align: usize) {
        // SAFETY: the caller's promise.
        unsafe { self.memories.free(&mut *self.driver, memory, bytes) };
    }

    fn channels(&self) -> usize {
        self.running.len()
    }

    fn use_channel(&mut self, channel: usize) {
        self.memories.channel = channel;
    }

    unsafe fn run(
        &mut self,
        batch: Batch<'_>,
        plan: &Plan,
        state: &mut PlanState,
        timings: &mut [Timing],
    ) -> Result<Progress, Box<Failure>> {
        // Only a batch whose shapes are all settled keeps a schedule.
        if timings.is_empty() && (state.is_some() || self.first_race(batch).is_none()) {
            // SAFETY: the caller's promise.
            return unsafe { self.start_beside(batch, state) };
        }
        if !self.is_idle() {
            return Ok(Progress::NeedsIdle);
        }
        if timings.is_empty() {
            // SAFETY: the caller's promise.
            unsafe { self.run_to_end(batch, 0..batch.records.len())? };
        }
        // To be timed, each group is a submission of its own.
        for (group, timing) in plan.groups.iter().zip(timings) {
            // SAFETY: these are some of the caller's records.
            *timing = unsafe { self.run_to_end(batch, group.records.clone())? };
        }
        Ok(Progress::Done)
    }

    fn has_ended(&mut self) -> bool {
        self.lost.is_some() || self.driver.has_ended(self.memories.channel)
    }

    fn finish(&mut self, _timings: &mut [Timing]) -> Result<(), Box<Failure>> {
        self.wait()
    }

    fn is_worth_submitting(&mut self, bytes: usize) -> bool {
        self.is_long(bytes)
    }

    fn stamp(&mut self) -> bool {
        let stamped = self
            .check()
            .and_then(|()| self.clock.stamp(&mut *self.driver, self.memories.channel));
        stamped.map_err(|error| self.lose(error)).unwrap_or(false)
    }

    fn take_stamp(&mut self) -> Moment {
        let taken = self.clock.take(&mut *self.driver, self.memories.channel);
        taken.unwrap_or_else(|error| {
            self.lose(error);
            Moment::now()
        })
    }

    unsafe fn write(&mut self, to: Memory, from: *const u8, bytes: usize) -> Result<()> {
        self.check()?;
        // A result's place may since have gone to another value.
        self.result.take_if(|_| to.handle == HEAP);
        let (buffer, offset) = self.memories.locate(to);
        // SAFETY: the caller's promise.
        let written = unsafe { self.driver.write(buffer, offset, from, bytes) };
        // A write that finds no staging memory leaves the queued work as it was.
        written.map_err(|error| {
            if error.kind() == ErrorKind::OutOfMemory {
                error
            } else {
                self.lose(error)
            }
        })
    }

    unsafe fn read(&mut self, from: Memory, to: *mut u8, bytes: usize) -> Result<()> {
        self.check()?;
        self.counts.reads += 1;
        let (buffer, offset) = self.memories.locate(from);
        if let (HEAP, Some((place, report))) = (from.handle, &self.result)
            && (*place..=place + RESULT_BYTES).contains(&(offset + bytes))
            && let Some(skipped) = offset.checked_sub(*place)
        {
            // SAFETY: the bytes are inside the report, and the caller vouches for the target.
            unsafe { to.copy_from_nonoverlapping(report.result[skipped..].as_ptr().cast(), bytes) };
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { self.driver.read(buffer, offset, to, bytes) }.map_err(|error| self.lose(error))
    }
}
