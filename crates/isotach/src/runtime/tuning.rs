//! The way to a device's tuner, for the command and for the exit of the process.

use std::any::Any;

use super::Device;
use crate::cpu::Cpu;
use crate::gpu::Gpu;
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::queue::Queue;
use crate::tune::{Outcome, Subject, Tuning};

/// The nanoseconds of the launches that the tuner has timed. It stops growing when nothing is left to try.
pub fn raced(device: &Device) -> Result<f64> {
    with_tuning(device, |tuning| Ok(tuning.raced))
}

/// Ends the races that have enough evidence, saves the table, and gives every race so far.
pub fn conclude(device: &Device) -> Result<Vec<Outcome>> {
    let unsaved = |why| Error::new(ErrorKind::InvalidSetting, why);
    with_tuning(device, |tuning| tuning.conclude().map_err(unsaved))
}

/// For tests: the shape of each kernel or fused group, in the order of their first launches.
pub fn shapes(device: &Device) -> Result<Vec<String>> {
    let shape = |subject: &Subject| subject.race.next.to_string();
    with_tuning(device, |it| Ok(it.subjects.iter().map(shape).collect()))
}

/// The tuner of a queue's back end, if that has one.
pub(super) fn of(queue: &mut Queue) -> Option<&mut Tuning> {
    let backend: &mut dyn Any = queue.backend();
    match backend.is::<Gpu>() {
        true => backend.downcast_mut().map(Gpu::tuning),
        false => backend.downcast_mut().and_then(Cpu::tuning),
    }
}

fn with_tuning<R>(device: &Device, act: impl FnOnce(&mut Tuning) -> Result<R>) -> Result<R> {
    let mut queue = device.shared().lock()?;
    queue.settle();
    let message = || format!("device {device} has nothing to tune");
    act(of(&mut queue).ok_or_else(|| Error::new(ErrorKind::InvalidSetting, message()))?)
}
