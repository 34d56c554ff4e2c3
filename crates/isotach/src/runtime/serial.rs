//! Devices that are `reference` but for their launches, and that run one record at a time.

use std::time::Instant;

use crate::cpu::Cpu;
use crate::launch::backend::{
    Backend, DeviceInfo, Failure, Memory, PlanState, Progress, Reason, Timing,
};
use crate::launch::error::Result;
use crate::launch::plan::{Group, Plan};
use crate::launch::ranges;
use crate::launch::record::{Batch, Dispatch, Work};

/// What such a device does with a launch.
pub trait Launcher: Send + 'static {
    /// The name that opens the device.
    const NAME: &'static str;

    /// Runs the launch that is a batch's one record, and has these items.
    ///
    /// # Safety
    ///
    /// As for [`Backend::run`], and the records before it have ended.
    unsafe fn launch(
        &mut self,
        single: Batch<'_>,
        launch: &Dispatch,
        reference: &mut Cpu,
    ) -> Result<(), Reason>;
}

/// Such a device.
pub struct Serial<L> {
    reference: Cpu,
    launcher: L,
}

impl<L> Serial<L> {
    /// One that has run nothing.
    pub fn new(launcher: L) -> Self {
        let reference = Cpu::reference();
        Self {
            reference,
            launcher,
        }
    }
}

/// Runs a batch of one record as `reference` does.
///
/// # Safety
///
/// As for [`Launcher::launch`].
pub unsafe fn run_plainly(single: Batch<'_>, reference: &mut Cpu) -> Result<(), Reason> {
    let groups = vec![Group {
        records: 0..1,
        barrier: false,
        bytes: 0,
    }];
    // SAFETY: the caller vouches for the record, which is a group by itself.
    let outcome = unsafe { reference.run(single, &Plan { groups }, &mut None, &mut []) };
    outcome.map(drop).map_err(|failure| failure.reason)
}

impl<L: Launcher> Backend for Serial<L> {
    fn describe(&self) -> DeviceInfo {
        DeviceInfo {
            name: L::NAME.to_owned(),
            ..self.reference.describe()
        }
    }

    fn allocate(&mut self, bytes: usize, align: usize) -> Result<Memory> {
        self.reference.allocate(bytes, align)
    }

    unsafe fn free(&mut self, memory: Memory, bytes: usize, align: usize) {
        // SAFETY: the block is the reference device's, and nothing uses it.
        unsafe { self.reference.free(memory, bytes, align) }
    }

    unsafe fn run(
        &mut self,
        batch: Batch<'_>,
        plan: &Plan,
        _: &mut PlanState,
        timings: &mut [Timing],
    ) -> Result<Progress, Box<Failure>> {
        for (number, group) in plan.groups.iter().enumerate() {
            let start = Instant::now();
            for record in group.records.clone() {
                let (single, own) = (batch.part(record..record + 1), &batch.records[record]);
                // SAFETY: the caller vouches for the batch, and the records before this one have ended.
                let outcome = unsafe {
                    match own.work {
                        Work::Launch(mut launch) => {
                            if launch.is_counted() {
                                launch = launch.with_items(ranges::count(&batch, own));
                            }
                            self.launcher.launch(single, &launch, &mut self.reference)
                        }
                        _ => run_plainly(single, &mut self.reference),
                    }
                };
                outcome.map_err(|reason| Failure { record, reason })?;
            }
            if let Some(timing) = timings.get_mut(number) {
                let end = Instant::now();
                *timing = Timing { start, end };
            }
        }
        Ok(Progress::Done)
    }
}
