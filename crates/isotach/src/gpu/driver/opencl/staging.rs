//! OpenCL's pinned memory.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use opencl3::command_queue::{
    CL_QUEUE_PROFILING_ENABLE, CommandQueue, enqueue_read_buffer, enqueue_write_buffer,
};
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::memory::{self, Buffer, ClMem};
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};

use super::failed;
use crate::gpu::driver::ring::{FENCES, Leg, Pinned, pinned_bytes};
use crate::launch::error::Result;

/// Pinned memory, which in OpenCL is a host buffer that stays mapped.
pub struct Staging {
    /// The queue that copies to and from it.
    pub queue: CommandQueue,
    buffer: Buffer<u8>,
    mapped: usize,
    slot_bytes: usize,
    fences: [Option<Event>; FENCES],
}

impl Staging {
    /// Makes a queue, and pins the memory of its ring.
    pub fn new(context: &Context, slot_bytes: usize) -> opencl3::Result<Self> {
        #[allow(deprecated, reason = "its successor needs OpenCL 2.0")]
        let queue = CommandQueue::create_default(context, CL_QUEUE_PROFILING_ENABLE)?;
        let bytes = pinned_bytes(slot_bytes);
        let flags = memory::CL_MEM_READ_WRITE | memory::CL_MEM_ALLOC_HOST_PTR;
        let access = memory::CL_MAP_READ | memory::CL_MAP_WRITE;
        let mut mapped = null_mut();
        // SAFETY: no host pointer is given, and the map is of the whole buffer.
        let buffer = unsafe {
            let buffer = Buffer::create(context, flags, bytes, null_mut())?;
            queue.enqueue_map_buffer(&buffer, CL_BLOCKING, access, 0, bytes, &mut mapped, &[])?;
            buffer
        };
        Ok(Self {
            queue,
            slot_bytes,
            buffer,
            mapped: mapped.expose_provenance(),
            fences: Default::default(),
        })
    }

    /// Makes its queue's later commands wait for a fence of another's.
    pub fn follow(&self, other: &Self, fence: usize) -> Result<()> {
        let Some(event) = &other.fences[fence] else {
            return Ok(());
        };
        // A command may wait only for another queue's event that has been flushed.
        // SAFETY: the event is live, and of the same context.
        (other.queue.flush())
            .and_then(|()| unsafe { self.queue.enqueue_barrier_with_wait_list(&[event.get()]) })
            .map(drop)
            .map_err(failed("ordering two queues"))
    }

    fn fence(&mut self, leg: Leg, queued: Result<*mut c_void, i32>) -> Result<()> {
        let event = queued.map_err(ClError).map_err(failed("queuing a copy"))?;
        self.fences[leg.fence] = Some(Event::new(event));
        Ok(())
    }
}

impl Pinned for Staging {
    fn start(&self) -> *mut u8 {
        self.mapped as *mut u8
    }

    fn slot_bytes(&self) -> usize {
        self.slot_bytes
    }

    unsafe fn upload(&mut self, leg: Leg) -> Result<()> {
        let (queue, buffer, host) = (self.queue.get(), leg.buffer as _, leg.pinned.cast());
        // SAFETY: the caller's promise.
        let queued = unsafe {
            enqueue_write_buffer(
                queue,
                buffer,
                CL_NON_BLOCKING,
                leg.offset,
                leg.bytes,
                host,
                0,
                null(),
            )
        };
        self.fence(leg, queued)
    }

    unsafe fn download(&mut self, leg: Leg) -> Result<()> {
        let (queue, buffer, host) = (self.queue.get(), leg.buffer as _, leg.pinned.cast());
        // SAFETY: the caller's promise.
        let queued = unsafe {
            enqueue_read_buffer(
                queue,
                buffer,
                CL_NON_BLOCKING,
                leg.offset,
                leg.bytes,
                host,
                0,
                null(),
            )
        };
        self.fence(leg, queued)
    }

    fn wait_for(&mut self, fence: usize) -> Result<()> {
        let waited = self.fences[fence]
            .take()
            .map_or(Ok(()), |event| event.wait());
        waited.map_err(failed("waiting for the device"))
    }

    fn has_passed(&mut self, fence: usize) -> bool {
        let status = self.fences[fence]
            .as_ref()
            .map(Event::command_execution_status);
        // An error is negative, and a command that has not ended is positive.
        !matches!(status, Some(Ok(status)) if status.0 > CL_COMPLETE)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // SAFETY: it is the pointer that the map gave, and the unmap comes after every copy.
        let _ = unsafe {
            self.queue
                .enqueue_unmap_mem_object(self.buffer.get(), self.start().cast(), &[])
        };
        let _ = self.queue.finish();
    }
}
