//! A back end that behaves like a GPU: it cannot reach host slices, and runs a batch as late as it may.

use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use crate::cpu::Cpu;
use crate::launch::backend::{
    Backend, DeviceInfo, Failure, Memory, PlanState, Progress, Reason, Timing,
};
use crate::launch::plan::{Group, Plan};
use crate::launch::record::{AllocationId, Batch, Recording};
use crate::{Device, Error, ErrorKind, Result};

/// What really runs the batches. It is shared because a model opens thousands of devices.
static REFERENCE: LazyLock<Mutex<Cpu>> = LazyLock::new(|| Mutex::new(Cpu::reference()));

pub struct Remote {
    log: Log,
    running: Option<(Recording, Plan)>,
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
        let log = Log::default();
        log.get().capacity = usize::MAX;
        let remote = Self {
            log: log.clone(),
            running: None,
        };
        (Device::new(Box::new(remote), true).unwrap(), log)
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

    unsafe fn run(
        &mut self,
        batch: Batch<'_>,
        plan: &Plan,
        state: &mut PlanState,
        _: &mut [Timing],
    ) -> Result<Progress, Box<Failure>> {
        assert!(self.running.is_none());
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
            records: batch.records.to_vec(),
            words: batch.words.to_vec(),
            accesses: batch.accesses.to_vec(),
            axes: batch.axes.to_vec(),
        };
        self.running = Some((recording, Plan { groups }));
        Ok(Progress::Running)
    }

    fn finish(&mut self, timings: &mut [Timing]) -> Result<(), Box<Failure>> {
        let (recording, plan) = self.running.take().expect("a batch is running");
        let trouble = self.log.get().trouble.take();
        match trouble {
            Some(Trouble::Panic) => std::panic::resume_unwind(Box::new(())),
            Some(Trouble::Fail) => {
                let reason = Reason::Device(Error::new(ErrorKind::Device, "unplugged"));
                Err(Box::new(Failure { record: 0, reason }))
            }
            None => {
                let mut reference = REFERENCE.lock().unwrap();
                // SAFETY: the promise made to `run` holds until this returns.
                unsafe { reference.run(recording.batch(), &plan, &mut None, timings) }.map(drop)
            }
        }
    }
}
