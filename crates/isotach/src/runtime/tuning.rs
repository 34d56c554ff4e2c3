//! The command's way to a device's tuner.

use std::any::Any;

use super::Device;
use crate::cpu::Cpu;
use crate::gpu::Gpu;
use crate::launch::error::{Error, ErrorKind, Result};
use crate::tune::Tuning;
use crate::tune::shown::Outcome;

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
    with_tuning(device, |tuning| {
        Ok(tuning.shapes().map(|shape| shape.to_string()).collect())
    })
}

fn with_tuning<R>(device: &Device, act: impl FnOnce(&mut Tuning) -> Result<R>) -> Result<R> {
    let mut queue = device.shared().lock()?;
    queue.settle();
    let backend: &mut dyn Any = queue.backend();
    if let Some(gpu) = backend.downcast_mut::<Gpu>() {
        return act(gpu.tuning());
    }
    match backend.downcast_mut::<Cpu>().and_then(Cpu::tuning) {
        Some(tuning) => act(tuning),
        None => {
            let message = format!("device {device} has nothing to tune");
            Err(Error::new(ErrorKind::InvalidSetting, message))
        }
    }
}
