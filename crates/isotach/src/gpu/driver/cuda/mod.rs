//! NVIDIA's driver API and AMD's HIP, which is the same API under other names.
//!
//! `api` has the table of both vendors' entry points, and `vendor` the few facts that differ.

mod api;
mod clock;
mod compiler;
mod context;
mod graph;
mod hiprtc;
mod locate;
mod nvrtc;
mod peers;
mod vendor;

use std::collections::HashSet;
use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::Arc;
use std::time::Duration;

use self::api::{Api, Object, Own, call};
use self::clock::Clock;
use self::compiler::Compiler;
use self::context::{CHANNELS, COPIES, Context, Staging};
pub use self::vendor::Vendor;
use super::ring::{ARGUMENT_SLOT_BYTES, DATA_SLOT_BYTES, Ring};
use super::{
    Call, Description, Driver, EntryPoint, Found, Function, Handle, Lent, Peer, Refusal, Report,
    Submission, Unit,
};
use crate::launch::backend::PlanState;
use crate::launch::error::Result;

/// A function's static shared memory, among its attributes in CUDA.
const STATIC_SHARED_BYTES: i32 = 1;
/// The most dynamic shared memory that it may be launched with.
const MAX_DYNAMIC_SHARED_BYTES: i32 = 8;

/// A vendor's devices, in its own order.
pub fn find(vendor: Vendor) -> Result<Vec<Found>> {
    let (Some(api), mut count) = (Api::get(vendor)?, 0) else {
        return Ok(Vec::new());
    };
    // SAFETY: the pointer has room for the count.
    unsafe { call!(api, device_count(&mut count))? };
    let found = |ordinal| {
        let mut device = 0;
        // SAFETY: the pointer has room for a device.
        unsafe { call!(api, device_get(&mut device, ordinal))? };
        Ok(Found {
            listing: vendor::list(api, device)?,
            open: Box::new(move || Ok(Box::new(Cuda::open(api, device)?))),
        })
    };
    (0..count).map(found).collect()
}

/// Compiles CUDA for a compute capability, such as 90, with no driver.
pub fn compile_offline(source: &str, capability: i32, fast_math: bool) -> Result<Vec<u8>> {
    nvrtc::find(None, capability)?.compile(source, fast_math)
}

/// Compiles HIP for an architecture, such as `gfx90a`, with no driver.
pub fn compile_hip_offline(source: &str, architecture: &str, fast_math: bool) -> Result<Vec<u8>> {
    hiprtc::find(None, architecture)?.compile(source, fast_math)
}

struct Cuda {
    channels: Vec<Channel>,
    copies: Ring<Staging>,
    clock: Clock,
    /// Each function and its group's size.
    functions: Vec<(Object, u32)>,
    /// Each with its code, to which HIP keeps a pointer.
    modules: Vec<(Object, Box<[u8]>)>,
    buffers: HashSet<Handle>,
    context: Arc<Context>,
    compiler: Compiler,
    description: Description,
}

struct Channel {
    ring: Ring<Staging>,
    /// The uploads that it has been made to follow.
    followed: usize,
}

// SAFETY: modules and functions belong to the context, which each method makes current.
unsafe impl Send for Cuda {}

impl Cuda {
    fn open(api: &'static Api, device: i32) -> Result<Self> {
        let (description, compiler) = vendor::describe(api, device)?;
        let context = Arc::new(Context::new(api, device)?);
        let channel = |stream| {
            Ok(Channel {
                ring: Ring::new(Staging::new(&context, stream, ARGUMENT_SLOT_BYTES)?),
                followed: 0,
            })
        };
        Ok(Self {
            channels: (0..CHANNELS).map(channel).collect::<Result<_>>()?,
            copies: Ring::new(Staging::new(&context, COPIES, DATA_SLOT_BYTES)?),
            clock: Clock::new(&context),
            functions: Vec::new(),
            modules: Vec::new(),
            buffers: HashSet::new(),
            context,
            compiler,
            description,
        })
    }

    /// Makes a channel's later work come after the writes so far. The context is current.
    fn follow_writes(&mut self, channel: usize) -> Result<()> {
        let Channel { ring, followed } = &mut self.channels[channel];
        let fence = self.copies.fence_of_uploads(followed);
        fence.map_or(Ok(()), |fence| {
            ring.pinned.follow(&self.copies.pinned, fence)
        })
    }

    /// # Safety
    ///
    /// The context is current, and the module is loaded in it.
    unsafe fn add_function(&mut self, module: Object, entry: &EntryPoint<'_>) -> Result<Function> {
        let (api, symbol) = (
            self.context.api,
            CString::new(entry.symbol).unwrap_or_default(),
        );
        let (threads, dynamic) = (entry.group_size as i32, entry.dynamic_local_bytes as usize);
        let (mut function, mut declared, mut resident) = (null_mut(), 0, 0);
        // SAFETY: the caller vouches for the module, and each pointer has room for its value.
        unsafe {
            call!(api, module_function(&mut function, module, symbol.as_ptr()))?;
            if let (Own::Cuda(cuda), 1..) = (&api.own, dynamic) {
                // Past 48 KiB a function must opt in, and its static memory counts towards the limit.
                call!(api, cuda => function_attribute(&mut declared, STATIC_SHARED_BYTES, function))?;
                let most = self.description.max_dynamic_local_bytes as i32 - declared;
                call!(api, cuda => function_set_attribute(function, MAX_DYNAMIC_SHARED_BYTES, most))?;
            }
            call!(api, occupancy(&mut resident, function, threads, dynamic))?;
        }
        self.functions.push((function, entry.group_size));
        Ok(Function {
            number: self.functions.len() - 1,
            resident: resident as u32,
        })
    }
}

impl Driver for Cuda {
    fn describe(&self) -> Description {
        self.description.clone()
    }

    fn allocate(&mut self, bytes: usize) -> Result<Handle> {
        let (_current, mut address) = (self.context.enter()?, 0);
        // SAFETY: the context is current.
        unsafe { call!(self.context.api, allocate(&mut address, bytes))? };
        self.buffers.insert(address);
        Ok(address)
    }

    unsafe fn free(&mut self, buffer: Handle) {
        self.buffers.remove(&buffer);
        // SAFETY: nothing names it again, and the streams have ended.
        (self.context).clean_up(|api| _ = unsafe { call!(api, free(buffer)) });
    }

    unsafe fn write(
        &mut self,
        to: Handle,
        offset: usize,
        from: *const u8,
        bytes: usize,
    ) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the caller's promise.
        unsafe { self.copies.write(to, offset, from, bytes) }
    }

    unsafe fn read(
        &mut self,
        from: Handle,
        offset: usize,
        to: *mut u8,
        bytes: usize,
    ) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the caller's promise.
        unsafe { self.copies.read(from, offset, to, bytes) }
    }

    fn options(&self, fast_math: bool) -> String {
        self.compiler.options[usize::from(fast_math)].clone()
    }

    fn compile(&mut self, unit: &Unit<'_>) -> Result<(Vec<Function>, Option<Vec<u8>>)> {
        let code = self.compiler.compile(unit.source, unit.fast_math)?;
        // SAFETY: it has just been made.
        Ok((unsafe { self.load(unit, &code)? }, Some(code)))
    }

    unsafe fn load(&mut self, unit: &Unit<'_>, code: &[u8]) -> Result<Vec<Function>> {
        let (_current, mut module) = (self.context.enter()?, null_mut());
        let code = Box::<[u8]>::from(code);
        // SAFETY: the context is current, and the caller vouches for the code.
        unsafe { call!(self.context.api, module_load(&mut module, code.as_ptr()))? };
        self.modules.push((module, code));
        // SAFETY: the module has just been loaded in the current context.
        let add = |entry| unsafe { self.add_function(module, entry) };
        unit.entries.iter().map(add).collect()
    }

    unsafe fn submit(
        &mut self,
        submission: &Submission<'_>,
        replay: &mut PlanState,
    ) -> Result<Option<Refusal>> {
        let _current = self.context.enter()?;
        self.follow_writes(submission.channel)?;
        let ring = &mut self.channels[submission.channel].ring;
        // SAFETY: the caller's promise, and the context is current.
        unsafe {
            ring.write_arguments(submission)?;
            let refusal = graph::queue(&self.context, &self.functions, submission, replay);
            ring.ask_report(submission).map(|()| refusal)
        }
    }

    fn has_ended(&mut self, channel: usize) -> bool {
        let current = self.context.enter();
        current.is_err() || self.channels[channel].ring.has_report()
    }

    fn wait(&mut self, channel: usize) -> Result<Report> {
        let _current = self.context.enter()?;
        self.channels[channel].ring.report()
    }

    fn stamp(&mut self, channel: usize) -> Result<bool> {
        let _current = self.context.enter()?;
        self.follow_writes(channel)?;
        self.clock.stamp(channel).map(|()| true)
    }

    fn read_stamp(&mut self, channel: usize) -> Result<Option<Duration>> {
        self.clock.read(channel)
    }

    fn lend(&mut self) -> Result<Lent> {
        let current = self.context.enter()?;
        self.follow_writes(0)?;
        Ok(Lent {
            queue: self.context.streams[0].expose_provenance(),
            context: self.context.raw.expose_provenance(),
            _current: Some(Box::new(current)),
        })
    }

    unsafe fn call(&mut self, calls: &[Call], replay: &mut PlanState) -> Result<bool> {
        let _current = self.context.enter()?;
        self.follow_writes(0)?;
        // SAFETY: the context is current, its first stream is live, and the caller vouches for the calls.
        unsafe {
            graph::queue_calls(&self.context, &self.functions, calls, replay)?;
            call!(
                self.context.api,
                stream_synchronize(self.context.streams[0])
            )?;
        }
        Ok(true)
    }

    fn drain(&mut self) -> Result<()> {
        self.context.drain()
    }

    fn as_peer(&self) -> Option<Peer> {
        Some(self.context.clone())
    }

    fn open_peer(&mut self, peer: &Peer) -> bool {
        (peer.downcast_ref()).is_some_and(|peer| self.context.open_peer(peer))
    }

    fn finish_writes(&mut self) -> Result<()> {
        self.context.finish_copies()
    }

    unsafe fn write_from_peer(
        &mut self,
        to: u64,
        (peer, from): (&Peer, u64),
        bytes: usize,
    ) -> Result<()> {
        let peer = peer.downcast_ref().expect("it has opened this peer");
        // SAFETY: the caller vouches for the peer and for both sides.
        unsafe { self.context.copy_from(to, (peer, from), bytes) }
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        // SAFETY: they are its own, and the streams have ended. The primary context may live on.
        self.context.clean_up(|api| unsafe {
            for &buffer in &self.buffers {
                _ = call!(api, free(buffer));
            }
            for &(module, _) in &self.modules {
                _ = call!(api, module_unload(module));
            }
        });
    }
}
