//! NVIDIA's driver API.

mod api;
mod clock;
mod context;
mod graph;
mod locate;
mod nvrtc;

use std::collections::HashSet;
use std::ffi::{CStr, CString};
use std::ptr::null_mut;
use std::sync::Arc;
use std::time::Duration;

use self::api::{Api, Object, call};
use self::clock::Clock;
use self::context::{CHANNELS, COPIES, Context, Staging};
use self::nvrtc::Nvrtc;
use super::ring::{ARGUMENT_SLOT_BYTES, DATA_SLOT_BYTES, Ring};
use super::{
    Call, Description, Driver, EntryPoint, Found, Function, Handle, Lent, Listing, Refusal, Report,
    Submission, Unit,
};
use crate::gpu::convention::{Capabilities, Target};
use crate::launch::backend::PlanState;
use crate::launch::error::Result;

/// The attributes of devices and of functions that are asked for or set.
mod attribute {
    pub const MAX_GRID_X: i32 = 5;
    pub const MULTIPROCESSORS: i32 = 16;
    pub const CAPABILITY_MAJOR: i32 = 75;
    pub const CAPABILITY_MINOR: i32 = 76;
    pub const MAX_SHARED_BYTES_OPT_IN: i32 = 97;

    pub const STATIC_SHARED_BYTES: i32 = 1;
    pub const MAX_DYNAMIC_SHARED_BYTES: i32 = 8;
}

/// The devices, in CUDA's order.
pub fn find() -> Result<Vec<Found>> {
    let (Some(api), mut count) = (Api::get()?, 0) else {
        return Ok(Vec::new());
    };
    // SAFETY: the pointer has room for the count.
    unsafe { call!(api, device_count(&mut count))? };
    let found = |ordinal| {
        let mut device = 0;
        // SAFETY: the pointer has room for a device.
        unsafe { call!(api, device_get(&mut device, ordinal))? };
        Ok(Found {
            listing: list(api, device)?,
            open: Box::new(move || Ok(Box::new(Cuda::open(api, device)?))),
        })
    };
    (0..count).map(found).collect()
}

/// Whether NVIDIA's driver library is installed.
pub fn has_driver() -> bool {
    api::library().is_some()
}

/// Compiles for a compute capability, such as 90, with no driver.
pub fn compile_offline(source: &str, capability: i32, fast_math: bool) -> Result<Vec<u8>> {
    Nvrtc::find(None, capability)?.compile(source, fast_math)
}

fn list(api: &Api, device: i32) -> Result<Listing> {
    let (mut name, mut uuid) = ([0u8; 256], [0; 16]);
    // SAFETY: each pointer has room for what is written to it.
    unsafe {
        call!(api, device_name(name.as_mut_ptr().cast(), 255, device))?;
        call!(api, device_uuid(&mut uuid, device))?;
    }
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
    Ok(Listing {
        model: name.to_string_lossy().into_owned(),
        identity: Some(uuid.into()),
        is_nvidia: true,
        is_discrete: true,
        is_exact: true,
        has_f64: true,
    })
}

struct Cuda {
    channels: Vec<Channel>,
    copies: Ring<Staging>,
    clock: Clock,
    /// Each function and its group's size.
    functions: Vec<(Object, u32)>,
    modules: Vec<Object>,
    buffers: HashSet<Handle>,
    context: Arc<Context>,
    nvrtc: Nvrtc,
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
        let ask = |attribute| {
            let mut value = 0;
            // SAFETY: the pointer has room for the value.
            unsafe { call!(api, device_attribute(&mut value, attribute, device)).map(|()| value) }
        };
        let capability = 10 * ask(attribute::CAPABILITY_MAJOR)? + ask(attribute::CAPABILITY_MINOR)?;
        let (nvrtc, mut memory) = (Nvrtc::find(Some(api.version), capability)?, 0);
        // SAFETY: the pointer has room for the size.
        unsafe { call!(api, device_memory(&mut memory, device))? };
        let description = Description {
            model: list(api, device)?.model,
            driver: format!(
                "CUDA {}, NVRTC {}, sm_{capability}",
                api.version, nvrtc.version
            ),
            // These limits are the same on every GPU that CUDA 12 runs on.
            capabilities: Capabilities::typical(Target::Cuda),
            is_exact: true,
            is_software: false,
            compute_units: Some(ask(attribute::MULTIPROCESSORS)? as usize),
            memory: Some(memory as u64),
            max_buffer_bytes: memory as u64,
            max_buffers: usize::MAX,
            max_groups: ask(attribute::MAX_GRID_X)? as u32,
            max_dynamic_local_bytes: ask(attribute::MAX_SHARED_BYTES_OPT_IN)? as usize,
            channels: CHANNELS,
        };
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
            nvrtc,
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
            if dynamic > 0 {
                // Past 48 KiB a function must opt in, and its static memory counts towards the limit.
                call!(
                    api,
                    function_attribute(&mut declared, attribute::STATIC_SHARED_BYTES, function)
                )?;
                let most = self.description.max_dynamic_local_bytes as i32 - declared;
                call!(
                    api,
                    function_set_attribute(function, attribute::MAX_DYNAMIC_SHARED_BYTES, most)
                )?;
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
        self.nvrtc.options(fast_math).join(" ")
    }

    fn compile(&mut self, unit: &Unit<'_>) -> Result<(Vec<Function>, Option<Vec<u8>>)> {
        let code = self.nvrtc.compile(unit.source, unit.fast_math)?;
        // SAFETY: it has just been made.
        Ok((unsafe { self.load(unit, &code)? }, Some(code)))
    }

    unsafe fn load(&mut self, unit: &Unit<'_>, code: &[u8]) -> Result<Vec<Function>> {
        let (_current, mut module) = (self.context.enter()?, null_mut());
        // SAFETY: the context is current, and the caller vouches for the code.
        unsafe { call!(self.context.api, module_load(&mut module, code.as_ptr()))? };
        self.modules.push(module);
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
}

impl Drop for Cuda {
    fn drop(&mut self) {
        // SAFETY: they are its own, and the streams have ended. The primary context may live on.
        self.context.clean_up(|api| unsafe {
            for &buffer in &self.buffers {
                _ = call!(api, free(buffer));
            }
            for &module in &self.modules {
                _ = call!(api, module_unload(module));
            }
        });
    }
}
