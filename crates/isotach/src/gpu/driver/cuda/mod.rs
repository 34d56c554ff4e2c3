//! NVIDIA's driver API, through cudarc's bindings.

mod context;
pub mod nvrtc;

use std::collections::HashSet;
use std::ffi::{CStr, CString, c_void};
use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};

use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};

use self::context::{Context, Staging, call};
use self::nvrtc::{Architecture, Nvrtc};
use super::ring::Ring;
use super::{
    Common, Description, Driver, Found, Function, Handle, Lent, Step, Submission, Unit,
    device_error,
};
use crate::gpu::convention::{Capabilities, Target};
use crate::launch::backend::PlanState;
use crate::launch::error::Result;

/// The devices, in CUDA's order.
pub fn find() -> Result<Vec<Found>> {
    static STARTED: OnceLock<Result<(i32, i32)>> = OnceLock::new();
    let (version, count) = STARTED.get_or_init(start).clone()?;
    let found = |ordinal| Found {
        is_preferred: true,
        // SAFETY: the driver has been initialised.
        open: Box::new(move || Ok(Box::new(unsafe { Cuda::open(ordinal, version)? }))),
    };
    Ok((0..count).map(found).collect())
}

/// Initialises the driver, and returns its version and the number of devices.
fn start() -> Result<(i32, i32)> {
    let (mut version, mut count) = (0, 0);
    // SAFETY: nothing is called unless the library is there and has it, since cudarc would panic.
    unsafe {
        if !sys::is_culib_present() {
            return Err(device_error("NVIDIA's driver library was not found"));
        }
        call!(cuInit(0))?;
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

/// What is kept for a plan. A graph costs more to make than a launch, so it waits for a repeat.
struct Replay(Option<Graph>);

/// A plan's steps as a chain of kernel nodes. All that differs between replays is in the arguments.
struct Graph {
    context: Arc<Context>,
    common: Common,
    executable: sys::CUgraphExec,
}

// SAFETY: a graph may be used by any one thread at a time.
unsafe impl Send for Graph {}

impl Drop for Graph {
    fn drop(&mut self) {
        self.context.clean_up(|| {
            // SAFETY: it is this one's own, and the stream has ended.
            _ = unsafe { sys::cuGraphExecDestroy(self.executable) };
        });
    }
}

/// Lends the array of pointers to a step's parameters. The driver copies what they point to.
fn with_parameters<R>(
    mut common: Common,
    step: &Step,
    call: impl FnOnce(*mut *mut c_void) -> R,
) -> R {
    let mut at = step.at;
    let mut pointers: [*mut c_void; 4] = [
        (&raw mut common.arguments).cast(),
        (&raw mut at).cast(),
        (&raw mut common.status).cast(),
        (&raw mut common.heap).cast(),
    ];
    call(pointers.as_mut_ptr())
}

impl Cuda {
    /// # Safety
    ///
    /// The driver has been initialised.
    unsafe fn open(ordinal: i32, version: i32) -> Result<Self> {
        let nvrtc = Nvrtc::get()?;
        let (major, minor) = nvrtc.version;
        if major > version / 1000 {
            let version = dotted(version);
            return Err(device_error(format!(
                "NVRTC {major}.{minor} is too new for NVIDIA's driver, which is for CUDA {version}"
            )));
        }
        let (mut device, mut memory, mut name) = (0, 0, [0u8; 256]);
        // SAFETY: the caller's promise, and each pointer has room for what is written to it.
        unsafe {
            call!(cuDeviceGet(&mut device, ordinal))?;
            call!(cuDeviceTotalMem_v2(&mut memory, device))?;
            call!(cuDeviceGetName(name.as_mut_ptr().cast(), 255, device))?;
        }
        let attribute = |attribute| {
            let mut value = 0;
            // SAFETY: as above.
            unsafe { call!(cuDeviceGetAttribute(&mut value, attribute, device)).map(|()| value) }
        };
        let capability = 10 * attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?
            + attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let name = CStr::from_bytes_until_nul(&name).unwrap_or_default();
        let description = Description {
            model: name.to_string_lossy().into_owned(),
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
            functions: Vec::new(),
            modules: Vec::new(),
            buffers: HashSet::new(),
            context,
            nvrtc,
            architecture,
            description,
        })
    }

    /// # Safety
    ///
    /// As for [`Driver::submit`], and the context is current.
    unsafe fn launch(&self, submission: &Submission<'_>) -> Result<()> {
        let stream = self.context.stream;
        submission.steps.iter().try_for_each(|step| {
            let (function, size) = self.functions[step.function];
            // SAFETY: these are the convention's parameters, and the caller vouches for the rest.
            with_parameters(submission.common, step, |parameters| unsafe {
                call!(cuLaunchKernel(
                    function,
                    step.groups,
                    1,
                    1,
                    size,
                    1,
                    1,
                    0,
                    stream,
                    parameters,
                    null_mut()
                ))
            })
        })
    }

    /// # Safety
    ///
    /// The context is current.
    unsafe fn graph(&self, submission: &Submission<'_>) -> Result<Graph> {
        let (mut graph, mut executable, mut last) = (null_mut(), null_mut(), None);
        // SAFETY: the caller's promise. A node copies its parameters, and an executable graph does
        // not need the graph that it was made from.
        unsafe {
            call!(cuGraphCreate(&mut graph, 0))?;
            let chained = submission.steps.iter().try_for_each(|step| {
                let (func, size) = self.functions[step.function];
                let mut node = null_mut();
                let after = last.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
                with_parameters(submission.common, step, |parameters| {
                    let kernel = sys::CUDA_KERNEL_NODE_PARAMS {
                        func,
                        gridDimX: step.groups,
                        gridDimY: 1,
                        gridDimZ: 1,
                        blockDimX: size,
                        blockDimY: 1,
                        blockDimZ: 1,
                        sharedMemBytes: 0,
                        kernelParams: parameters,
                        extra: null_mut(),
                        kern: null_mut(),
                        ctx: null_mut(),
                    };
                    call!(cuGraphAddKernelNode_v2(
                        &mut node,
                        graph,
                        after,
                        last.is_some().into(),
                        &kernel
                    ))
                })
                .map(|()| last = Some(node))
            });
            let made = chained
                .and_then(|()| call!(cuGraphInstantiateWithFlags(&mut executable, graph, 0)));
            sys::cuGraphDestroy(graph);
            made?;
        }
        Ok(Graph {
            context: self.context.clone(),
            common: submission.common,
            executable,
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
        let graph = match replay.as_mut().and_then(|state| state.downcast_mut()) {
            Some(Replay(graph)) if submission.steps.len() > 1 => {
                if graph
                    .as_ref()
                    .is_none_or(|graph| graph.common != submission.common)
                {
                    // SAFETY: the context is current. Without a graph, plain launches still work.
                    *graph = unsafe { self.graph(submission).ok() };
                }
                graph.as_ref().map(|graph| graph.executable)
            }
            _ => None,
        };
        replay.get_or_insert_with(|| Box::new(Replay(None)));
        // SAFETY: the caller's promise, and a graph has these very steps and common buffers.
        unsafe {
            match graph {
                Some(graph) => call!(cuGraphLaunch(graph, self.context.stream))?,
                None => self.launch(submission)?,
            }
            self.ring.ask_status(submission.common.status)
        }
    }

    fn wait(&mut self) -> Result<u32> {
        let _current = self.context.enter()?;
        self.ring.status()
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
