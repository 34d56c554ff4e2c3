//! An open device.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

pub use super::lock::Locked;
use super::lock::QueueLock;
use super::stream::Stream;
use super::unseen;
use super::window::Place;
use crate::gpu::KernelSource;
use crate::gpu::convention::Target;
use crate::host::float_mode::DefaultMode;
use crate::host::stack;
use crate::launch::backend::{Backend, DeviceInfo, Memory, SOFT_FLOATS};
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::profile::Profiler;
use crate::launch::queue::Queue;
use crate::launch::record::AllocationId;

/// A processor that runs kernels, with its memory.
///
/// Clones are the same device and compare equal. Buffers and values belong to one device.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

/// What a device's handles share.
pub struct Shared {
    pub(super) info: DeviceInfo,
    pub(super) profiler: Option<&'static Profiler>,
    /// The only lock, held while a batch runs. No code of the user's runs under it but kernels,
    /// with the `default()` and `fmt` that they call.
    queue: QueueLock,
    streams: AtomicU64,
    this: Weak<Shared>,
}

impl Device {
    pub(crate) fn new(backend: Box<dyn Backend>, batching: bool) -> Result<Self> {
        let info = backend.describe();
        let profiler = Profiler::get()?;
        let title = match info.details.iter().find(|(what, _)| *what == SOFT_FLOATS) {
            Some((_, types)) => format!("{} ({types} in software)", info.name),
            None => info.name.clone(),
        };
        let track = profiler.map(|profiler| (profiler, profiler.track(&title)));
        let queue = Queue::new(backend, batching, track);
        let shared = Arc::new_cyclic(|this| Shared {
            queue: QueueLock::new(queue, info.shares_host_memory),
            info,
            profiler,
            streams: AtomicU64::new(0),
            this: this.clone(),
        });
        unseen::watch(&shared);
        Ok(Self(shared))
    }

    /// Another handle of a device that some handle keeps open.
    pub(super) fn of(shared: &Shared) -> Self {
        Self(shared.this.upgrade().expect("a handle is borrowed"))
    }

    /// A new stream.
    pub fn stream(&self) -> Stream {
        // Number 0 is for downloads, which belong to no stream.
        Stream::new(
            self.clone(),
            self.0.streams.fetch_add(1, Ordering::Relaxed) + 1,
        )
    }

    /// The name that opens it, such as `cpu`.
    pub fn name(&self) -> &str {
        &self.0.info.name
    }

    /// Whether it gives the same bits as every other exact device.
    pub fn is_exact(&self) -> bool {
        self.0.info.is_exact
    }

    /// What it is.
    #[inline]
    pub fn info(&self) -> &DeviceInfo {
        &self.0.info
    }

    /// From now on, keeps a copy of each batch that differs from the others, for [`Device::emit`].
    #[doc(hidden)]
    pub fn keep_batches(&self) -> Result<()> {
        self.0.lock()?.kernels().batches.get_or_insert_default();
        Ok(())
    }

    /// The source that a common GPU would compile for the batches that have been kept, for reading or
    /// for checking with a compiler. It needs no GPU: run the batches on `reference` first. `cpu`
    /// does too, except that it sums a scan of integers in a way of its own, which is left out.
    #[doc(hidden)]
    pub fn emit(&self, target: Target) -> Result<Vec<KernelSource>> {
        let (mut queue, _mode) = (self.0.lock()?, DefaultMode::enter());
        let batches = queue.kernels().batches.as_deref().unwrap_or_default();
        stack::measure(|| KernelSource::all(batches, target)).0
    }

    #[inline]
    pub(super) fn shared(&self) -> &Shared {
        &self.0
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.name()).finish()
    }
}

/// Its name.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Shared {
    /// A new handle.
    pub(super) fn device(&self) -> Device {
        Device(self.this.upgrade().expect("it is borrowed from a handle"))
    }

    /// Locks the queue. After a panic under the lock the queue may point to host slices that have
    /// gone, so it is never run again. Poisoning alone misses a thread that was already unwinding.
    #[inline(always)]
    pub(super) fn lock(&self) -> Result<Locked<'_>> {
        let queue = self.queue.lock().ok();
        (queue.filter(|queue| !queue.is_interrupted())).ok_or_else(|| self.lost())
    }

    /// Locks the queue whatever has happened, and says if it must not be run.
    #[inline(always)]
    pub(super) fn lock_anyway(&self) -> (Locked<'_>, Option<Error>) {
        match self.queue.lock() {
            Ok(queue) if queue.is_interrupted() => (queue, Some(self.lost())),
            Ok(queue) => (queue, None),
            Err(poisoned) => (poisoned.into_inner(), Some(self.lost())),
        }
    }

    /// Whether a fork has left the device behind, so that this process cannot use it.
    pub(super) fn is_orphan(&self) -> bool {
        self.queue.is_orphan()
    }

    /// Whether this process may have left work or errors in the queue.
    pub(super) fn may_have_loose_ends(&self) -> bool {
        self.queue.may_have_loose_ends()
    }

    #[cold]
    fn lost(&self) -> Error {
        let why = match (self.is_orphan(), self.info.shares_host_memory) {
            (false, _) => "a thread panicked while it ran the device's work",
            (true, true) => {
                "another thread was using it when this process was forked; open the device again"
            }
            (true, false) => {
                "it was opened before this process was forked, and a GPU's driver does not survive that; fork first, or use `cpu`"
            }
        };
        let message = format!("device {} is lost: {why}", self.info.name);
        Error::new(ErrorKind::Device, message)
    }
}

/// One owner of a buffer's or a value's memory. It locks the device when it is dropped.
pub struct Owner {
    pub device: Device,
    pub allocation: AllocationId,
    pub memory: Memory,
}

impl Owner {
    /// Takes over an owner that the queue has already counted.
    #[inline]
    pub fn new(device: &Device, (allocation, memory): (AllocationId, Memory)) -> Self {
        let device = device.clone();
        Self {
            device,
            allocation,
            memory,
        }
    }

    /// The allocation's start.
    #[inline]
    pub fn place(&self) -> Place<'_> {
        Place {
            device: Some(self.device.shared()),
            allocation: self.allocation,
            memory: self.memory,
            offset: 0,
        }
    }

    /// More owners of the same memory.
    pub fn share<const COUNT: usize>(&self) -> [Self; COUNT] {
        // A lost device releases nothing either.
        if let Ok(mut queue) = self.device.0.lock() {
            queue.share(self.allocation, COUNT);
        }
        std::array::from_fn(|_| Self::new(&self.device, (self.allocation, self.memory)))
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        if let Ok(mut queue) = self.device.0.lock() {
            queue.release(self.allocation);
        }
    }
}
