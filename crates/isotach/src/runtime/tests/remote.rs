//! A back end that behaves like a GPU: it cannot reach host slices, and runs a batch as late as it may.
//! Batches on other channels that were given later run before it, so a missing dependency shows.

use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use crate::cpu::Cpu;
use crate::launch::backend::{
    BATCHES_IN_FLIGHT, Backend, DeviceInfo, Failure, Memory, PlanState, Progress, Reason, Timing,
};
use crate::launch::plan::{Group, Plan};
use crate::launch::record::{AllocationId, Batch, Recording};
use crate::{Device, Error, ErrorKind, Result};

/// What really runs the batches. It is shared because a model opens thousands of devices.
static REFERENCE: LazyLock<Mutex<Cpu>> = LazyLock::new(|| Mutex::new(Cpu::reference()));

pub struct Remote {
    log: Log,
    channels: usize,
    channel: usize,
    /// In the order in which they were given.
    running: Vec<Running>,
}

struct Running {
    channel: usize,
    recording: Recording,
    plan: Plan,
    /// Absent until it has run.
    outcome: Option<Result<(), Box<Failure>>>,
}

/// What a test can see of the device, and do to it.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Facts>>);

#[derive(Default)]
pub struct Facts {
    /// Each batch's groups, and whether its plan had run before.
    pub batches: Vec<(Vec<Group>, bool)>,
    pub allocations: usize,
    pub bytes: usize,
    pub capacity: usize,
    /// What happens to the next batch.
    pub trouble: Option<Trouble>,
}

pub enum Trouble {
    Fail,
    Panic,
}

impl Log {
    pub fn get(&self) -> MutexGuard<'_, Facts> {
        self.0.lock().unwrap()
    }
}

impl Remote {
    pub fn open() -> (Device, Log) {
        Self::with_channels(3)
    }

    pub fn with_channels(channels: usize) -> (Device, Log) {
        let log = Log::default();
        log.get().capacity = usize::MAX;
        let remote = Self {
            log: log.clone(),
            channels,
            channel: 0,
            running: Vec::new(),
        };
        (Device::new(Box::new(remote), true).unwrap(), log)
    }

    /// The channel's oldest batch.
    fn oldest(&self) -> usize {
        let is_here = |batch: &Running| batch.channel == self.channel;
        self.running.iter().position(is_here).unwrap()
    }

    /// Runs a batch, unless it has run or one ahead of it on its channel has not run well.
    fn execute(&mut self, index: usize, timings: &mut [Timing]) {
        let (earlier, rest) = self.running.split_at_mut(index);
        let this = &mut rest[0];
        let mut ahead = earlier.iter().filter(|other| other.channel == this.channel);
        if this.outcome.is_some() || ahead.any(|other| !matches!(other.outcome, Some(Ok(())))) {
            return;
        }
        let trouble = self.log.get().trouble.take();
        this.outcome = Some(match trouble {
            Some(Trouble::Panic) => std::panic::resume_unwind(Box::new(())),
            Some(Trouble::Fail) => {
                let reason = Reason::Device(Error::new(ErrorKind::Device, "unplugged"));
                Err(Box::new(Failure { record: 0, reason }))
            }
            None => {
                let (mut reference, batch) = (REFERENCE.lock().unwrap(), this.recording.batch());
                // SAFETY: the promise made to `run` holds until the batch has been finished.
                unsafe { reference.run(batch, &this.plan, &mut None, timings) }.map(drop)
            }
        });
    }
}

impl Backend for Remote {
    fn describe(&self) -> DeviceInfo {
        DeviceInfo {
            name: "remote".to_owned(),
            ..DeviceInfo::default()
        }
    }

    fn allocate(&mut self, bytes: usize, align: usize) -> Result<Memory> {
        let mut facts = self.log.get();
        if facts.bytes + bytes > facts.capacity {
            return Err(Error::new(ErrorKind::OutOfMemory, "full"));
        }
        facts.allocations += 1;
        facts.bytes += bytes;
        REFERENCE.lock().unwrap().allocate(bytes, align)
    }

    unsafe fn free(&mut self, memory: Memory, bytes: usize, align: usize) {
        self.log.get().bytes -= bytes;
        // SAFETY: the caller's promise.
        unsafe { REFERENCE.lock().unwrap().free(memory, bytes, align) }
    }

    fn channels(&self) -> usize {
        self.channels
    }

    fn use_channel(&mut self, channel: usize) {
        self.channel = channel;
    }

    unsafe fn run(
        &mut self,
        batch: Batch<'_>,
        plan: &Plan,
        state: &mut PlanState,
        _: &mut [Timing],
    ) -> Result<Progress, Box<Failure>> {
        let ahead = self.running.iter().filter(|it| it.channel == self.channel);
        assert!(ahead.count() < BATCHES_IN_FLIGHT);
        assert!(
            batch
                .accesses
                .iter()
                .all(|access| access.allocation != AllocationId::HOST)
        );
        let groups = plan.groups.clone();
        let replayed = state.replace(Box::new(())).is_some();
        self.log.get().batches.push((groups.clone(), replayed));
        let recording = Recording {
            dropped: batch.dropped.to_vec(),
            records: batch.records.to_vec(),
            words: batch.words.to_vec(),
            accesses: batch.accesses.to_vec(),
            axes: batch.axes.to_vec(),
        };
        self.running.push(Running {
            channel: self.channel,
            recording,
            plan: Plan { groups },
            outcome: None,
        });
        Ok(Progress::Running)
    }

    fn has_ended(&mut self) -> bool {
        self.running[self.oldest()].outcome.is_some()
    }

    fn finish(&mut self, timings: &mut [Timing]) -> Result<(), Box<Failure>> {
        let oldest = self.oldest();
        for later in oldest + 1..self.running.len() {
            self.execute(later, timings);
        }
        self.execute(oldest, timings);
        let outcome = self.running.remove(oldest).outcome.unwrap();
        (self.running).retain(|batch| outcome.is_ok() || batch.channel != self.channel);
        outcome
    }
}
