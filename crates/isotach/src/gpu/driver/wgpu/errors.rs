//! Gathers the errors that wgpu reports through callbacks.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::gpu::driver::device_error;
use crate::launch::error::{Error, ErrorKind, Result};

/// A device's errors.
#[derive(Clone, Default)]
pub struct Errors(Arc<Mutex<Unseen>>);

#[derive(Default)]
struct Unseen {
    first: Option<Error>,
    loss: Option<Error>,
}

impl Errors {
    /// Takes over a device's errors, which would otherwise be panics.
    pub fn of(device: &wgpu::Device) -> Self {
        let errors = Self::default();
        let (for_errors, for_loss) = (errors.clone(), errors.clone());
        device.on_uncaptured_error(Arc::new(move |error| {
            for_errors.note(match error {
                wgpu::Error::OutOfMemory { .. } => Error::new(
                    ErrorKind::OutOfMemory,
                    "out of memory: wgpu has no room for it",
                ),
                other => device_error(format!("wgpu says: {other}")),
            });
        }));
        device.set_device_lost_callback(move |reason, message| {
            let message = format!("wgpu lost the device ({reason:?}): {message}");
            for_loss.lock().loss = Some(device_error(message));
        });
        errors
    }

    fn lock(&self) -> MutexGuard<'_, Unseen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps an error, unless there is an earlier one.
    pub fn note(&self, error: Error) {
        self.lock().first.get_or_insert(error);
    }

    /// Reports the first error since the last call. A loss is reported every time.
    pub fn check(&self) -> Result<()> {
        let mut unseen = self.lock();
        let first = unseen.first.take();
        unseen.loss.clone().or(first).map_or(Ok(()), Err)
    }
}
