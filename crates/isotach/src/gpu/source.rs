//! Kernels' source, for people to read and for compilers to check, with no device.

use isotach_compiler::ir::intern;

use super::cache::Cache;
use super::convention::{Capabilities, Target};
use super::driver::Description;
use super::programs::Programs;
use super::shape::Shapes;
use super::steps::group_ends;
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::record::{Recording, Work};

impl Description {
    /// That of a common GPU, for source that is only to be read or compiled.
    fn typical(target: Target) -> Self {
        Self {
            model: String::new(),
            driver: String::new(),
            capabilities: Capabilities {
                dynamic_local_bytes: if target == Target::Cuda { 227 << 10 } else { 0 },
                ..Capabilities::typical(target)
            },
            is_exact: true,
            is_software: false,
            compute_units: Some(132),
            memory: None,
            max_buffer_bytes: u64::MAX,
            max_buffers: usize::MAX,
            max_groups: u16::MAX.into(),
            max_dynamic_local_bytes: 0,
            channels: 1,
        }
    }
}

impl Target {
    /// The usual ending of a file of this language.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Cuda => "cu",
            Self::Hip => "hip",
            Self::Metal => "metal",
            Self::OpenCl => "cl",
            Self::Wgsl => "wgsl",
        }
    }
}

/// Reads `cuda`, `hip`, `metal`, `opencl` or `wgsl`.
impl std::str::FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "cuda" => Ok(Self::Cuda),
            "hip" => Ok(Self::Hip),
            "metal" => Ok(Self::Metal),
            "opencl" => Ok(Self::OpenCl),
            "wgsl" => Ok(Self::Wgsl),
            _ => {
                let message = format!(
                    "there is no target `{name}`, and the choices are: cuda, hip, metal, opencl, wgsl"
                );
                Err(Error::new(ErrorKind::InvalidSetting, message))
            }
        }
    }
}

/// One entry point of a kernel, from [`Device::emit`](crate::Device::emit). A kernel that reduces
/// may have several.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelSource {
    /// The kernel's name, or those of the kernels that are fused in it.
    pub kernel: &'static str,
    /// The entry point's name.
    pub symbol: String,
    /// The source, which needs no other.
    pub text: String,
    target: Target,
    fast_math: bool,
}

impl KernelSource {
    /// The entry points that a common GPU would be given for some batches, each once.
    pub(crate) fn all(batches: &[Recording], target: Target) -> Result<Vec<Self>> {
        let description = Description::typical(target);
        let shapes = Shapes::new(&description, description.compute_units.unwrap_or(1))?;
        let mut programs = Programs::new(&description, shapes, Cache::open(String::new()));
        let (mut sources, mut known) = (Vec::new(), Vec::new());
        for batch in batches.iter().map(Recording::batch) {
            let (ends, mut index) = (group_ends(batch), 0);
            while let Some(record) = batch.records.get(index) {
                let kernel = match record.work {
                    Work::Launch(launch) if !launch.kernel.is_cpu_only => launch.kernel.name,
                    _ => {
                        index += 1;
                        continue;
                    }
                };
                let steps = programs.steps(batch, index..ends[index], &mut |_| shapes);
                let steps = steps.map_err(|why| {
                    Error::new(why.kind(), format!("cannot emit kernel `{kernel}`: {why}"))
                })?;
                index += steps.run.members.len();
                for step in steps.list {
                    if intern(&mut known, step.program) == sources.len() {
                        let program = &programs[step.program];
                        sources.push(Self {
                            kernel: program.emitted.name,
                            symbol: program.symbol.clone(),
                            text: program.emitted.source.clone(),
                            target,
                            fast_math: program.emitted.fast_math,
                        });
                    }
                }
            }
        }
        Ok(sources)
    }

    /// Compiles HIP sources together with hipRTC, as a launch would, and returns the code object. It
    /// needs no GPU. Those that allow fast math are left out. `architecture` is such as `gfx90a`.
    #[cfg(feature = "hip")]
    pub fn compile_with_hiprtc(sources: &[Self], architecture: &str) -> Result<Vec<u8>> {
        let exact = sources.iter().filter(|source| !source.fast_math);
        let text = Vec::from_iter(exact.map(|source| &*source.text)).join("\n");
        super::driver::cuda::compile_hip_offline(&text, architecture, false)
    }

    /// Compiles CUDA source with NVRTC, as a launch would, and returns the cubin. It needs no GPU.
    /// `capability` is the number in an architecture's name: 90 for `sm_90`.
    pub fn compile_with_nvrtc(&self, capability: u16) -> Result<Vec<u8>> {
        let compiled = match self.target {
            Target::Cuda => nvrtc(&self.text, capability, self.fast_math),
            other => Err(Error::new(
                ErrorKind::InvalidArgument,
                format!("its source is {other:?}, not CUDA"),
            )),
        };
        compiled
            .map_err(|error| Error::new(error.kind(), format!("kernel `{}`: {error}", self.kernel)))
    }
}

/// Compiles CUDA C++ for a compute capability, such as 90, with no GPU.
#[cfg(feature = "cuda")]
pub fn nvrtc(source: &str, capability: u16, fast_math: bool) -> Result<Vec<u8>> {
    super::driver::cuda::compile_offline(source, capability.into(), fast_math)
}

/// Fails, since this build has no NVRTC.
#[cfg(not(feature = "cuda"))]
pub fn nvrtc(_source: &str, _capability: u16, _fast_math: bool) -> Result<Vec<u8>> {
    Err(Error::new(
        ErrorKind::Unsupported,
        "this program was built without Isotach's cargo feature `cuda`",
    ))
}
