//! A device's buffers, and the three that every step takes.
//!
//! Channels run at once, so each has its own arguments, status and space for partial results.

use super::convention::status;
use super::driver::{Common, Description, Driver, Handle};
use super::failure;
use crate::launch::backend::Memory;
use crate::launch::error::{Error, ErrorKind, Result};

/// The handle of all that is in the heap, whose own handle changes when it grows.
pub const HEAP: Handle = 0;
/// Buffers' sizes and the heap's places are multiples of this.
const LINE: usize = 64;
/// The address of every buffer on a device that has no addresses.
const MADE_UP_ADDRESS: u64 = 1 << 62;
const FIRST_HEAP_BYTES: usize = 1 << 20;
const FIRST_ARGUMENT_BYTES: usize = 256 << 10;

/// What has been allocated from a driver.
pub struct Memories {
    /// The channel whose steps are being scheduled.
    pub channel: usize,
    channels: Vec<ChannelMemory>,
    limits: Limits,
    heap: Handle,
    heap_bytes: usize,
    /// The heap is only added to: the queue recycles values, and tables last as long as their code.
    heap_used: usize,
}

/// What a channel shares with no other.
struct ChannelMemory {
    arguments: Handle,
    argument_bytes: usize,
    status: Handle,
    /// The place and size of the newest space for partial results.
    workspace: (u64, usize),
}

struct Limits {
    has_addresses: bool,
    max_buffer_bytes: u64,
    /// Drivers that use the host's memory promise more than there is, so the layer keeps count.
    room: u64,
}

impl Limits {
    fn allocate(&mut self, driver: &mut dyn Driver, bytes: usize) -> Result<Handle> {
        let Self {
            max_buffer_bytes,
            room,
            ..
        } = *self;
        let problem = if bytes as u64 > max_buffer_bytes {
            format!("a buffer of {bytes} bytes is over the device's limit of {max_buffer_bytes}")
        } else if bytes as u64 > room {
            format!("a buffer needs {bytes} bytes, and the device has {room} left")
        } else {
            let handle = driver.allocate(bytes).map_err(|error| {
                Error::new(
                    error.kind(),
                    format!("cannot allocate {bytes} bytes: {error}"),
                )
            })?;
            self.room -= bytes as u64;
            return Ok(handle);
        };
        Err(Error::new(
            ErrorKind::OutOfMemory,
            format!("out of memory: {problem}"),
        ))
    }

    unsafe fn free(&mut self, driver: &mut dyn Driver, buffer: Handle, bytes: usize) {
        self.room += bytes as u64;
        // SAFETY: the caller's promise.
        unsafe { driver.free(buffer) };
    }

    /// The size to grow a buffer to, so that it seldom grows again.
    fn grown(&self, needed: usize) -> usize {
        let most = self.max_buffer_bytes as usize / LINE * LINE;
        needed.next_power_of_two().min(most).max(needed)
    }
}

impl Memories {
    /// Allocates the common buffers.
    pub fn new(driver: &mut dyn Driver, description: &Description) -> Result<Self> {
        let mut limits = Limits {
            has_addresses: description.capabilities.target.has_addresses(),
            max_buffer_bytes: description.max_buffer_bytes,
            room: description.memory.unwrap_or(u64::MAX),
        };
        let mut channels = Vec::new();
        for _ in 0..description.channels {
            let status = limits.allocate(driver, size_of::<u32>() * status::WORDS)?;
            // SAFETY: it has the size of a status buffer.
            unsafe { failure::clear(driver, status)? };
            channels.push(ChannelMemory {
                arguments: limits.allocate(driver, FIRST_ARGUMENT_BYTES)?,
                argument_bytes: FIRST_ARGUMENT_BYTES,
                status,
                workspace: (0, 0),
            });
        }
        Ok(Self {
            channel: 0,
            channels,
            heap: limits.allocate(driver, FIRST_HEAP_BYTES)?,
            limits,
            heap_bytes: FIRST_HEAP_BYTES,
            heap_used: LINE,
        })
    }

    /// The buffers that every step of the channel takes.
    pub fn common(&self) -> Common {
        let own = &self.channels[self.channel];
        Common {
            arguments: own.arguments,
            status: own.status,
            heap: self.heap,
        }
    }

    /// Whether emitted code reaches a buffer by its address, and not by an offset into a binding.
    pub fn has_addresses(&self) -> bool {
        self.limits.has_addresses
    }

    fn base(&self, handle: Handle) -> u64 {
        if self.has_addresses() {
            handle
        } else {
            MADE_UP_ADDRESS
        }
    }

    /// The driver's buffer that some memory is in, and its offset there.
    pub fn locate(&self, memory: Memory) -> (Handle, usize) {
        match memory.handle {
            HEAP => (self.heap, memory.address as usize),
            handle => (handle, (memory.address - self.base(handle)) as usize),
        }
    }

    /// A buffer of its own.
    pub fn allocate(&mut self, driver: &mut dyn Driver, bytes: usize) -> Result<Memory> {
        let handle = self.limits.allocate(driver, bytes.next_multiple_of(LINE))?;
        Ok(Memory {
            handle,
            address: self.base(handle),
        })
    }

    /// # Safety
    ///
    /// It is a buffer of this size or a place in the heap, and is not used again.
    pub unsafe fn free(&mut self, driver: &mut dyn Driver, memory: Memory, bytes: usize) {
        if memory.handle != HEAP {
            // SAFETY: the caller's promise.
            unsafe {
                self.limits
                    .free(driver, memory.handle, bytes.next_multiple_of(LINE))
            };
        }
    }

    /// A place in the heap, which may have to move to a larger buffer for it.
    pub fn reserve(&mut self, driver: &mut dyn Driver, bytes: usize) -> Result<u64> {
        let (place, end) = (
            self.heap_used,
            self.heap_used + bytes.next_multiple_of(LINE),
        );
        if end > self.heap_bytes {
            let size = self.limits.grown(end);
            let new = self.limits.allocate(driver, size).map_err(|error| {
                Error::new(
                    error.kind(),
                    format!("no room for values and partial results: {error}"),
                )
            })?;
            let mut carried = Vec::<u8>::with_capacity(place);
            // SAFETY: all three have room for the bytes in use. Nothing runs after the drain, and of
            // the two buffers the one that is freed is forgotten.
            unsafe {
                let moved = (driver.drain())
                    .and_then(|()| driver.read(self.heap, 0, carried.as_mut_ptr(), place))
                    .and_then(|()| driver.write(new, 0, carried.as_ptr(), place));
                moved.inspect_err(|_| self.limits.free(driver, new, size))?;
                self.limits.free(driver, self.heap, self.heap_bytes);
            }
            (self.heap, self.heap_bytes) = (new, size);
        }
        self.heap_used = end;
        Ok(place as u64)
    }

    /// A place in the heap that holds these bytes, or 0 if there are none.
    pub fn store(&mut self, driver: &mut dyn Driver, bytes: &[u8]) -> Result<u64> {
        if bytes.is_empty() {
            return Ok(0);
        }
        let place = self.reserve(driver, bytes.len())?;
        // SAFETY: the place has just been reserved for them.
        unsafe { driver.write(self.heap, place as usize, bytes.as_ptr(), bytes.len())? };
        Ok(place)
    }

    /// A place for one launch's partial results. A channel's launches share it, since none overlap.
    pub fn workspace(&mut self, driver: &mut dyn Driver, bytes: usize) -> Result<u64> {
        let (place, size) = self.channels[self.channel].workspace;
        if bytes <= size {
            return Ok(place);
        }
        // The old one stays, for the schedules that name it.
        let size = bytes.max(2 * size);
        let place = self.reserve(driver, size)?;
        self.channels[self.channel].workspace = (place, size);
        Ok(place)
    }

    /// Makes room for a batch's arguments.
    pub fn fit_arguments(&mut self, driver: &mut dyn Driver, bytes: usize) -> Result<()> {
        let own = &mut self.channels[self.channel];
        if bytes > own.argument_bytes {
            let size = self.limits.grown(bytes.next_multiple_of(LINE));
            let new = self.limits.allocate(driver, size)?;
            // SAFETY: it is replaced here.
            unsafe { self.limits.free(driver, own.arguments, own.argument_bytes) };
            (own.arguments, own.argument_bytes) = (new, size);
        }
        Ok(())
    }
}
