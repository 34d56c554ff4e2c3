//! NVIDIA's driver API, through cudarc's bindings.

mod clock;
mod context;
mod graph;
#[cfg(target_os = "linux")]
mod locate;
pub mod nvrtc;

use std::collections::HashSet;
use std::ffi::{CStr, CString};
use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};

use self::clock::Clock;
use self::context::{Context, Staging, call};
use self::nvrtc::{Architecture, Nvrtc};
use super::ring::Ring;
use super::{
    Description, Driver, Found, Function, Handle, Lent, Listing, Report, Submission, Unit,
    device_error,
};
use crate::gpu::convention::{Capabilities, Target};
use crate::launch::backend::PlanState;
use crate::launch::error::Result;

/// The devices, in CUDA's order.
pub fn find() -> Result<Vec<Found>> {
    static STARTED: OnceLock<Result<(i32, i32)>> = OnceLock::new();
    let (version, count) = STARTED.get_or_init(start).clone()?;
    let found = |ordinal| {
        Ok(Found {
            // SAFETY: the driver has been initialised.
            listing: unsafe { list(ordinal)? },
            // SAFETY: the driver has been initialised.
            open: Box::new(move || Ok(Box::new(unsafe { Cuda::open(ordinal, version)? }))),
        })
    };
    (0..count).map(found).collect()
}

/// Whether NVIDIA's driver library is installed.
pub fn has_driver() -> bool {
    // SAFETY: it only loads NVIDIA's library, which any program may do.
    unsafe { sys::is_culib_present() }
}

/// # Safety
///
/// The driver has been initialised.
unsafe fn list(ordinal: i32) -> Result<Listing> {
    let (mut device, mut name, mut uuid) = (0, [0u8; 256], [0u8; 16]);
    // SAFETY: the driver has been initialised, and each pointer has room for what is written to it.
    unsafe {
        call!(cuDeviceGet(&mut device, ordinal))?;
        call!(cuDeviceGetName(name.as_mut_ptr().cast(), 255, device))?;
        // Unlike the first version, this one tells the MIG instances of a GPU apart.
        call!(cuDeviceGetUuid_v2(uuid.as_mut_ptr().cast(), device))?;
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

/// Initialises the driver, and returns its version and the number of devices.
fn start() -> Result<(i32, i32)> {
    let (mut version, mut count) = (0, 0);
    // SAFETY: nothing is called unless the library is there and has it, since cudarc would panic.
    unsafe {
        if !has_driver() {
            return Err(device_error("NVIDIA's driver library was not found"));
        }
        match sys::cuInit(0) {
            sys::CUresult::CUDA_ERROR_NO_DEVICE => return Ok((version, 0)),
            started => context::check("cuInit", started)?,
        }
        call!(cuDriverGetVersion(&mut version))?;
        if version < 12_000 {
            let version = dotted(version);
            return Err(device_error(format!(
                "NVIDIA's driver is for CUDA {version}, and 12.0 is the least"
            )));
        }
        call!(cuDeviceGetCount(&mut count))?;
    }
    Ok((version, count))
}

fn dotted(version: i32) -> String {
    format!("{}.{}", version / 1000, version % 1000 / 10)
}

struct Cuda {
    ring: Ring<Staging>,
    clock: Clock,
    /// Each function and its group's size.
    functions: Vec<(sys::CUfunction, u32)>,
    modules: Vec<sys::CUmodule>,
    buffers: HashSet<Handle>,
    context: Arc<Context>,
    nvrtc: &'static Nvrtc,
    architecture: Architecture,
    description: Description,
}

// SAFETY: modules and functions belong to the context, which each method makes current.
unsafe impl Send for Cuda {}

impl Cuda {
    /// # Safety
    ///
    /// The driver has been initialised.
    unsafe fn open(ordinal: i32, version: i32) -> Result<Self> {
        let nvrtc = Nvrtc::get_up_to(version / 1000)?;
        let (major, minor) = nvrtc.version;
        if major > version / 1000 {
            let version = dotted(version);
            return Err(device_error(format!(
                "NVRTC {major}.{minor} is too new for NVIDIA's driver, which is for CUDA {version}"
            )));
        }
        let (mut device, mut memory) = (0, 0);
        // SAFETY: the caller's promise, and each pointer has room for what is written to it.
        unsafe {
            call!(cuDeviceGet(&mut device, ordinal))?;
            call!(cuDeviceTotalMem_v2(&mut memory, device))?;
        }
        let attribute = |attribute| {
            let mut value = 0;
            // SAFETY: as above.
            unsafe { call!(cuDeviceGetAttribute(&mut value, attribute, device)).map(|()| value) }
        };
        let capability = 10 * attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let description = Description {
            // SAFETY: the driver has been initialised.
            model: unsafe { list(ordinal)? }.model,
            driver: format!(
                "CUDA {}, NVRTC {major}.{minor}, sm_{capability}",
                dotted(version)
            ),
            // These limits are the same on every GPU that CUDA 12 runs on.
            capabilities: Capabilities::typical(Target::Cuda),
            is_exact: true,
            is_software: false,
            compute_units: Some(
                attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize,
            ),
            memory: Some(memory as u64),
            max_buffer_bytes: memory as u64,
            max_buffers: usize::MAX,
            max_groups: attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)? as u32,
        };
        let architecture = nvrtc.architecture(capability)?;
        // SAFETY: the caller's promise.
        let context = Arc::new(unsafe { Context::new(device)? });
        Ok(Self {
            ring: Ring::new(Staging::new(&context)?),
            clock: Clock::new(&context),
            functions: Vec::new(),
            modules: Vec::new(),
            buffers: HashSet::new(),
            context,
            nvrtc,
            architecture,
            description,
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
        unsafe { call!(cuMemAlloc_v2(&mut address, bytes))? };
        self.buffers.insert(address);
        Ok(address)
    }

    unsafe fn free(&mut self, buffer: Handle) {
        self.buffers.remove(&buffer);
        self.context.clean_up(|| {
            // SAFETY: the caller's promise, and the stream has ended.
            _ = unsafe { sys::cuMemFree_v2(buffer) };
        });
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
        unsafe { self.ring.write(to, offset, from, bytes) }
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
        unsafe { self.ring.read(from, offset, to, bytes) }
    }

    fn options(&self, fast_math: bool) -> String {
        self.architecture.options(fast_math).join(" ")
    }

    fn compile(&mut self, unit: &Unit<'_>) -> Result<(Vec<Function>, Option<Vec<u8>>)> {
        let code = self
            .nvrtc
            .compile(unit.source, self.architecture, unit.fast_math)?;
        // SAFETY: it has just been made.
        Ok((unsafe { self.load(unit, &code)? }, Some(code)))
    }

    unsafe fn load(&mut self, unit: &Unit<'_>, code: &[u8]) -> Result<Vec<Function>> {
        let (_current, mut module) = (self.context.enter()?, null_mut());
        // SAFETY: the context is current, and the caller vouches for the code.
        unsafe { call!(cuModuleLoadData(&mut module, code.as_ptr().cast()))? };
        self.modules.push(module);
        let mut functions = Vec::new();
        for entry in unit.entries {
            let symbol = CString::new(entry.symbol).unwrap_or_default();
            let (mut function, mut resident) = (null_mut(), 0);
            // SAFETY: the context is current, and the module is loaded in it.
            unsafe {
                call!(cuModuleGetFunction(&mut function, module, symbol.as_ptr()))?;
                call!(cuOccupancyMaxActiveBlocksPerMultiprocessor(
                    &mut resident,
                    function,
                    entry.group_size as i32,
                    0
                ))?;
            }
            functions.push(Function {
                number: self.functions.len(),
                resident: resident as u32,
            });
            self.functions.push((function, entry.group_size));
        }
        Ok(functions)
    }

    unsafe fn submit(&mut self, submission: &Submission<'_>, replay: &mut PlanState) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the caller's promise, and the context is current.
        unsafe {
            graph::queue(&self.context, &self.functions, submission, replay)?;
            self.ring.ask_report(submission)
        }
    }

    fn wait(&mut self) -> Result<Report> {
        let _current = self.context.enter()?;
        self.ring.report()
    }

    fn stamp(&mut self) -> Result<bool> {
        self.clock.stamp().map(|()| true)
    }

    fn read_stamp(&mut self) -> Result<Option<Duration>> {
        self.clock.read()
    }

    fn lend(&mut self) -> Result<Lent> {
        Ok(Lent {
            queue: self.context.stream.expose_provenance(),
            context: self.context.raw.expose_provenance(),
            _current: Some(Box::new(self.context.enter()?)),
        })
    }

    fn drain(&mut self) -> Result<()> {
        let _current = self.context.enter()?;
        // SAFETY: the stream is live.
        unsafe { call!(cuStreamSynchronize(self.context.stream)) }
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        // SAFETY: they are its own, and the stream has ended. The primary context may live on.
        self.context.clean_up(|| unsafe {
            for &buffer in &self.buffers {
                sys::cuMemFree_v2(buffer);
            }
            for &module in &self.modules {
                sys::cuModuleUnload(module);
            }
        });
    }
}
