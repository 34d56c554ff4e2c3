//! A device's context and streams, and their pinned memory.

use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::Arc;

use super::api::{Api, Object, Own, call, code};
use crate::gpu::driver::ring::{FENCES, Leg, Pinned, pinned_bytes};
use crate::launch::error::Result;

/// The streams that run kernels.
pub const CHANNELS: usize = 4;
/// The stream after the channels, which copies to and from the host.
pub const COPIES: usize = CHANNELS;

/// A stream that does not wait for the default stream's work.
const STREAM_NON_BLOCKING: u32 = 1;
/// An event that keeps no time, and so costs less.
const EVENT_DISABLE_TIMING: u32 = 2;

/// A device's primary context, which cuBLAS and the like use too, and some streams in it.
/// HIP has no contexts, and there the device itself is made current.
pub struct Context {
    /// The driver.
    pub api: &'static Api,
    /// The device.
    pub device: i32,
    /// The context, or null under HIP.
    pub raw: Object,
    /// The channels, and then [`COPIES`].
    pub streams: Vec<Object>,
}

// SAFETY: any thread may use a context and its objects, once it has made the context current.
unsafe impl Send for Context {}
// SAFETY: as above, and the driver's calls are thread-safe.
unsafe impl Sync for Context {}

/// Keeps a context current on this thread, and then puts back the one that was.
pub struct Current {
    api: &'static Api,
    /// Under HIP, the device that was current.
    previous: i32,
    _thread: PhantomData<*mut ()>,
}

impl Context {
    /// Retains a device's context, and makes the streams.
    pub fn new(api: &'static Api, device: i32) -> Result<Self> {
        let mut raw = null_mut();
        if let Own::Cuda(cuda) = &api.own {
            // SAFETY: the pointer has room for a handle.
            unsafe { call!(api, cuda => context_retain(&mut raw, device))? };
        }
        let mut context = Self {
            api,
            device,
            raw,
            streams: Vec::new(),
        };
        let _current = context.enter()?;
        for _ in 0..=COPIES {
            let mut stream = null_mut();
            // SAFETY: the context is current, and the pointer has room for a handle.
            unsafe { call!(api, stream_create(&mut stream, STREAM_NON_BLOCKING))? };
            context.streams.push(stream);
        }
        Ok(context)
    }

    /// Makes it current.
    pub fn enter(&self) -> Result<Current> {
        let (api, mut previous) = (self.api, 0);
        // SAFETY: the context is retained, and the pointer has room for a device.
        unsafe {
            match &api.own {
                Own::Cuda(cuda) => call!(api, cuda => context_push(self.raw))?,
                Own::Hip(hip) => {
                    call!(api, hip => get_device(&mut previous))?;
                    call!(api, hip => set_device(self.device))?;
                }
            }
        }
        Ok(Current {
            api,
            previous,
            _thread: PhantomData,
        })
    }

    /// Waits for all its streams.
    pub fn drain(&self) -> Result<()> {
        let _current = self.enter()?;
        // SAFETY: the streams are live, and the context is current.
        let wait = |&stream| unsafe { call!(self.api, stream_synchronize(stream)) };
        self.streams.iter().try_for_each(wait)
    }

    /// Waits for the streams, and then destroys something that their work may have been using.
    /// Errors are dropped: those that matter stick to the context, and the next call reports them.
    pub fn clean_up(&self, destroy: impl FnOnce(&Api)) {
        if let Ok(_current) = self.enter() {
            _ = self.drain();
            destroy(self.api);
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: all are this one's own, and everything made in the context holds it.
        unsafe {
            self.clean_up(|api| {
                for &stream in &self.streams {
                    _ = call!(api, stream_destroy(stream));
                }
            });
            if let Own::Cuda(cuda) = &self.api.own {
                _ = call!(self.api, cuda => context_release(self.device));
            }
        }
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        // SAFETY: it undoes what `enter` did on this thread, which this value cannot leave.
        _ = unsafe {
            match &self.api.own {
                Own::Cuda(cuda) => call!(self.api, cuda => context_pop(&mut null_mut())),
                Own::Hip(hip) => call!(self.api, hip => set_device(self.previous)),
            }
        };
    }
}

/// A stream's pinned memory. Its methods need the context to be current.
pub struct Staging {
    context: Arc<Context>,
    stream: Object,
    memory: *mut u8,
    slot_bytes: usize,
    fences: Vec<Object>,
}

// SAFETY: the memory and the events are its own, and belong to no thread.
unsafe impl Send for Staging {}

impl Staging {
    /// Pins the memory for one of a context's streams.
    pub fn new(context: &Arc<Context>, stream: usize, slot_bytes: usize) -> Result<Self> {
        let (_current, api) = (context.enter()?, context.api);
        let mut staging = Self {
            context: context.clone(),
            stream: context.streams[stream],
            memory: null_mut(),
            slot_bytes,
            fences: Vec::new(),
        };
        // SAFETY: the context is current, and each pointer has room for a handle.
        unsafe {
            call!(
                api,
                host_allocate(&mut staging.memory, pinned_bytes(slot_bytes), 0)
            )?;
            for _ in 0..FENCES {
                let mut event = null_mut();
                call!(api, event_create(&mut event, EVENT_DISABLE_TIMING))?;
                staging.fences.push(event);
            }
        }
        Ok(staging)
    }

    /// Queues a leg's fence, unless a later leg will.
    fn fence(&self, leg: Leg) -> Result<()> {
        if !leg.is_last {
            return Ok(());
        }
        // SAFETY: the stream and the event are live.
        unsafe {
            call!(
                self.context.api,
                event_record(self.fences[leg.fence], self.stream)
            )
        }
    }

    /// Makes its stream's later work wait for what a fence of another's stands for now.
    pub fn follow(&self, other: &Self, fence: usize) -> Result<()> {
        // SAFETY: the stream and the event are live.
        unsafe {
            call!(
                self.context.api,
                stream_wait_event(self.stream, other.fences[fence], 0)
            )
        }
    }
}

impl Pinned for Staging {
    fn start(&self) -> *mut u8 {
        self.memory
    }

    fn slot_bytes(&self) -> usize {
        self.slot_bytes
    }

    unsafe fn upload(&mut self, leg: Leg) -> Result<()> {
        let (api, address) = (self.context.api, leg.buffer + leg.offset as u64);
        // SAFETY: the caller vouches for both sides, and the stream is live.
        unsafe { call!(api, upload(address, leg.pinned, leg.bytes, self.stream))? };
        self.fence(leg)
    }

    unsafe fn download(&mut self, leg: Leg) -> Result<()> {
        let (api, address) = (self.context.api, leg.buffer + leg.offset as u64);
        // SAFETY: the caller vouches for both sides, and the stream is live.
        unsafe { call!(api, download(leg.pinned, address, leg.bytes, self.stream))? };
        self.fence(leg)
    }

    fn wait_for(&mut self, fence: usize) -> Result<()> {
        // SAFETY: the event is live. One that was never recorded stands for no work.
        unsafe { call!(self.context.api, event_synchronize(self.fences[fence])) }
    }

    fn has_passed(&mut self, fence: usize) -> bool {
        let query = self.context.api.entries.event_query.function;
        // SAFETY: the event is live.
        unsafe { query(self.fences[fence]) != code::NOT_READY }
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // SAFETY: they are its own, and the streams have ended.
        self.context.clean_up(|api| unsafe {
            for &event in &self.fences {
                _ = call!(api, event_destroy(event));
            }
            if !self.memory.is_null() {
                _ = call!(api, host_free(self.memory));
            }
        });
    }
}
