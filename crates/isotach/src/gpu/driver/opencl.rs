//! OpenCL 1.2.

use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::{Arc, Mutex, PoisonError};

use opencl3::command_queue::{CommandQueue, enqueue_read_buffer, enqueue_write_buffer};
use opencl3::context::Context;
use opencl3::device::{self, Device};
use opencl3::error_codes::{self, ClError};
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use opencl3::memory::{self, Buffer, ClMem};
use opencl3::platform::get_platforms;
use opencl3::program::Program;
use opencl3::types::{CL_BLOCKING, CL_NON_BLOCKING};

use super::ring::{FENCES, Leg, PINNED_BYTES, Pinned, Ring};
use super::{
    Description, Driver, Found, Function, Handle, Lent, Submission, THREADS_PER_UNIT, Unit,
    compile_error, device_error,
};
use crate::gpu::convention::{Capabilities, Target};
use crate::launch::backend::PlanState;
use crate::launch::error::{Error, ErrorKind, Result};

/// The parameters before a kernel's own buffers.
const COMMON_PARAMETERS: usize = 4;

/// Every platform's devices, real GPUs first.
pub fn find() -> Result<Vec<Found>> {
    // Some platforms crash or hide their devices when two threads are the first to ask at once.
    static FINDING: Mutex<()> = Mutex::new(());
    let _alone = FINDING.lock().unwrap_or_else(PoisonError::into_inner);
    let platforms = get_platforms().map_err(|error| match error.0 {
        error_codes::DLOPEN_RUNTIME_LOAD_FAILED => device_error("the OpenCL library was not found"),
        error_codes::CL_PLATFORM_NOT_FOUND_KHR => device_error("no OpenCL driver is installed"),
        _ => failed("listing platforms")(error),
    })?;
    let mut devices: Vec<_> = (platforms.iter())
        .flat_map(|platform| {
            platform
                .get_devices(device::CL_DEVICE_TYPE_ALL)
                .unwrap_or_default()
        })
        .map(Device::new)
        .collect();
    devices.sort_by_cached_key(|device| (!is_preferred(device), is_software(device)));
    let found = |device: Device| Found {
        is_preferred: is_preferred(&device),
        open: Box::new(move || Ok(Box::new(OpenCl::open(device)?))),
    };
    Ok(devices.into_iter().map(found).collect())
}

fn is_software(device: &Device) -> bool {
    device
        .dev_type()
        .is_ok_and(|kind| kind & device::CL_DEVICE_TYPE_CPU != 0)
}

fn is_preferred(device: &Device) -> bool {
    device
        .dev_type()
        .is_ok_and(|kind| kind & device::CL_DEVICE_TYPE_GPU != 0)
        && device
            .host_unified_memory()
            .is_ok_and(|is_shared| !is_shared)
        && has_extension(device, "cl_khr_fp64")
}

fn has_extension(device: &Device, name: &str) -> bool {
    device
        .extensions()
        .is_ok_and(|all| all.split_whitespace().any(|one| one == name))
}

fn describe(device: &Device) -> opencl3::Result<Description> {
    let exact = device::CL_FP_DENORM
        | device::CL_FP_INF_NAN
        | device::CL_FP_ROUND_TO_NEAREST
        | device::CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
    let widest = device.max_work_item_sizes()?.first().copied().unwrap_or(1);
    let group_size = device.max_work_group_size()?.min(widest).clamp(1, 1024);
    let is_software = is_software(device);
    Ok(Description {
        model: device.name()?.trim().to_owned(),
        driver: format!(
            "{}, {}",
            device.version()?.trim(),
            device.driver_version()?.trim()
        ),
        capabilities: Capabilities {
            has_f64: has_extension(device, "cl_khr_fp64"),
            has_atomics_64: has_extension(device, "cl_khr_int64_base_atomics")
                && has_extension(device, "cl_khr_int64_extended_atomics"),
            max_group_size: 1 << group_size.ilog2(),
            local_bytes: device.local_mem_size()? as usize,
            strides: !is_software,
            ..Capabilities::typical(Target::OpenCl)
        },
        is_exact: device.single_fp_config()? & exact == exact,
        is_software,
        compute_units: Some(device.max_compute_units()? as usize),
        memory: Some(device.global_mem_size()?),
        max_buffer_bytes: device.max_mem_alloc_size()?,
        max_buffers: (device.max_parameter_size()? / 8).saturating_sub(COMMON_PARAMETERS),
        max_groups: 1 << 30,
    })
}

/// Makes the error for a call that has failed.
fn failed(action: &'static str) -> impl Fn(ClError) -> Error {
    move |error| match error.0 {
        error_codes::CL_MEM_OBJECT_ALLOCATION_FAILURE | error_codes::CL_OUT_OF_HOST_MEMORY => {
            let message = format!("out of memory: OpenCL gave {error} when {action}");
            Error::new(ErrorKind::OutOfMemory, message)
        }
        _ => device_error(format!("OpenCL gave {error} when {action}")),
    }
}

struct OpenCl {
    ring: Ring<Staging>,
    /// Each function and its group's size.
    kernels: Vec<(Kernel, usize)>,
    buffers: HashMap<Handle, Buffer<u8>>,
    queue: Arc<CommandQueue>,
    context: Context,
    device: Device,
    description: Description,
}

impl OpenCl {
    fn open(device: Device) -> Result<Self> {
        let description = describe(&device).map_err(failed("describing the device"))?;
        let has_long = device
            .profile()
            .is_ok_and(|profile| profile == "FULL_PROFILE")
            || has_extension(&device, "cles_khr_int64");
        if !has_long || !device.endian_little().unwrap_or(false) {
            let model = &description.model;
            return Err(device_error(format!(
                "{model} lacks little-endian 64-bit integers"
            )));
        }
        let context = Context::from_device(&device).map_err(failed("making a context"))?;
        #[allow(deprecated, reason = "its successor needs OpenCL 2.0")]
        let queue = CommandQueue::create_default(&context, 0).map_err(failed("making a queue"))?;
        let queue = Arc::new(queue);
        let staging = Staging::new(&context, &queue).map_err(failed("pinning host memory"))?;
        Ok(Self {
            ring: Ring::new(staging),
            kernels: Vec::new(),
            buffers: HashMap::new(),
            queue,
            context,
            device,
            description,
        })
    }

    fn build(&mut self, program: &mut Program, unit: &Unit<'_>) -> Result<Vec<Function>> {
        let id = self.device.id();
        program
            .build(&[id], &self.options(unit.fast_math))
            .map_err(|error| {
                let log = program.get_build_log(id).unwrap_or_default();
                compile_error("OpenCL", &format!("{error}\n{log}"))
            })?;
        let mut functions = Vec::new();
        for entry in unit.entries {
            let kernel =
                Kernel::create(program, entry.symbol).map_err(failed("finding a kernel"))?;
            let local = kernel.get_local_mem_size(id).unwrap_or(0).max(1);
            let by_memory = self.description.capabilities.local_bytes as u64 / local;
            let resident = by_memory.min((THREADS_PER_UNIT / entry.group_size).into());
            functions.push(Function {
                number: self.kernels.len(),
                resident: resident as u32,
            });
            self.kernels.push((kernel, entry.group_size as usize));
        }
        Ok(functions)
    }

    unsafe fn enqueue(&self, submission: &Submission<'_>) -> opencl3::Result<()> {
        let common = &submission.common;
        for step in submission.steps {
            let (kernel, group_size) = &self.kernels[step.function];
            let own = &submission.buffers[step.buffers.clone()];
            let threads = step.groups as usize * group_size;
            // SAFETY: these are the convention's parameters, a handle is a `cl_mem`, and the caller
            // vouches for what they hold.
            unsafe {
                kernel.set_arg(0, &common.arguments)?;
                kernel.set_arg(1, &step.at)?;
                for (index, buffer) in (2..).zip([common.status, common.heap].iter().chain(own)) {
                    kernel.set_arg(index, buffer)?;
                }
                (self.queue).enqueue_nd_range_kernel(
                    kernel.get(),
                    1,
                    null(),
                    &threads,
                    group_size,
                    &[],
                )?;
            }
        }
        Ok(())
    }
}

impl Driver for OpenCl {
    fn describe(&self) -> Description {
        self.description.clone()
    }

    fn allocate(&mut self, bytes: usize) -> Result<Handle> {
        // SAFETY: no host pointer is given, and the buffer has a first byte.
        let buffer = unsafe {
            Buffer::create(&self.context, memory::CL_MEM_READ_WRITE, bytes, null_mut()).and_then(
                |mut buffer| {
                    // Drivers find the memory at its first use. Running out here is an error that
                    // can be lived with, and in the middle of a batch it is not.
                    self.queue
                        .enqueue_write_buffer(&mut buffer, CL_BLOCKING, 0, &[0u8], &[])?;
                    Ok(buffer)
                },
            )
        };
        let buffer = buffer.map_err(failed("allocating a buffer"))?;
        let handle = buffer.get().expose_provenance() as Handle;
        self.buffers.insert(handle, buffer);
        Ok(handle)
    }

    unsafe fn free(&mut self, buffer: Handle) {
        self.buffers.remove(&buffer);
    }

    unsafe fn write(
        &mut self,
        to: Handle,
        offset: usize,
        from: *const u8,
        bytes: usize,
    ) -> Result<()> {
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
        // SAFETY: the caller's promise.
        unsafe { self.ring.read(from, offset, to, bytes) }
    }

    fn options(&self, fast_math: bool) -> String {
        let rounding = match (fast_math, self.description.is_exact) {
            (true, _) => " -cl-mad-enable",
            (false, true) => " -cl-fp32-correctly-rounded-divide-sqrt",
            (false, false) => "",
        };
        // Without `-w`, some drivers count their warnings on the program's standard error.
        format!("-cl-std=CL1.2 -w{rounding}")
    }

    fn compile(&mut self, unit: &Unit<'_>) -> Result<(Vec<Function>, Option<Vec<u8>>)> {
        let program = Program::create_from_source(&self.context, unit.source);
        let mut program = program.map_err(failed("taking source"))?;
        let functions = self.build(&mut program, unit)?;
        let code = program.get_binaries().ok().and_then(|mut all| all.pop());
        Ok((functions, code.filter(|code| !code.is_empty())))
    }

    unsafe fn load(&mut self, unit: &Unit<'_>, code: &[u8]) -> Result<Vec<Function>> {
        // SAFETY: the device is the context's, and the caller vouches for the code.
        let program =
            unsafe { Program::create_from_binary(&self.context, &[self.device.id()], &[code]) };
        self.build(&mut program.map_err(failed("taking cached code"))?, unit)
    }

    unsafe fn submit(&mut self, submission: &Submission<'_>, _: &mut PlanState) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            self.enqueue(submission)
                .map_err(failed("queuing a kernel"))?;
            self.ring.ask_status(submission.common.status)?;
        }
        self.queue.flush().map_err(failed("submitting work"))
    }

    fn wait(&mut self) -> Result<u32> {
        self.ring.status()
    }

    fn lend(&mut self) -> Result<Lent> {
        Ok(Lent {
            queue: self.queue.get().expose_provenance(),
            context: self.context.get().expose_provenance(),
            _current: None,
        })
    }

    fn drain(&mut self) -> Result<()> {
        self.queue.finish().map_err(failed("waiting for the queue"))
    }
}

/// Pinned memory, which in OpenCL is a host buffer that stays mapped.
struct Staging {
    queue: Arc<CommandQueue>,
    buffer: Buffer<u8>,
    mapped: usize,
    fences: [Option<Event>; FENCES],
}

impl Staging {
    fn new(context: &Context, queue: &Arc<CommandQueue>) -> opencl3::Result<Self> {
        let flags = memory::CL_MEM_READ_WRITE | memory::CL_MEM_ALLOC_HOST_PTR;
        let access = memory::CL_MAP_READ | memory::CL_MAP_WRITE;
        let mut mapped = null_mut();
        // SAFETY: no host pointer is given, and the map is of the whole buffer.
        let buffer = unsafe {
            let buffer = Buffer::create(context, flags, PINNED_BYTES, null_mut())?;
            queue.enqueue_map_buffer(
                &buffer,
                CL_BLOCKING,
                access,
                0,
                PINNED_BYTES,
                &mut mapped,
                &[],
            )?;
            buffer
        };
        Ok(Self {
            queue: queue.clone(),
            buffer,
            mapped: mapped.expose_provenance(),
            fences: Default::default(),
        })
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
