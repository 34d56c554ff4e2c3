//! Kernels' source, for people to read and for compilers to check, with no device.

use super::convention::{Capabilities, Entry, Request, Target};
use super::emit::emit;
use super::programs::Symbols;
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::kernel::Kernel;

impl Target {
    /// The usual ending of a file of this language.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Cuda => "cu",
            Self::OpenCl => "cl",
            Self::Wgsl => "wgsl",
        }
    }
}

/// Reads `cuda`, `opencl` or `wgsl`.
impl std::str::FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "cuda" => Ok(Self::Cuda),
            "opencl" => Ok(Self::OpenCl),
            "wgsl" => Ok(Self::Wgsl),
            _ => {
                let message =
                    format!("there is no target `{name}`, and the choices are: cuda, opencl, wgsl");
                Err(Error::new(ErrorKind::InvalidSetting, message))
            }
        }
    }
}

/// One entry point of a kernel, from [`Device::emit`](crate::Device::emit). A kernel that reduces
/// has several.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernelSource {
    /// The kernel's name.
    pub kernel: &'static str,
    /// The entry point's name.
    pub symbol: String,
    /// The source, which needs no other.
    pub text: String,
    target: Target,
    fast_math: bool,
}

impl KernelSource {
    /// The entry points of some kernels, as a common GPU would be given them.
    pub(crate) fn all(kernels: &[&'static Kernel], target: Target) -> Result<Vec<Self>> {
        let (device, mut symbols, mut sources) = (
            Capabilities::typical(target),
            Symbols::default(),
            Vec::new(),
        );
        for &kernel in kernels.iter().filter(|kernel| !kernel.is_cpu_only) {
            let entries: &[Entry] = match (kernel.reduction.is_some(), kernel.has_team) {
                (false, _) => &[Entry::Items],
                (true, true) => &[Entry::Items, Entry::FoldValues, Entry::FoldNodes],
                (true, false) => &[
                    Entry::Blocks,
                    Entry::Items,
                    Entry::FoldValues,
                    Entry::FoldNodes,
                ],
            };
            for &entry in entries {
                let symbol = symbols.make(kernel, entry);
                let group_size = if kernel.has_team && entry == Entry::Items {
                    128
                } else {
                    256
                };
                let request = Request {
                    entry,
                    symbol: &symbol,
                    group_size,
                    is_usual: true,
                };
                let emitted = emit(kernel, &request, &device).map_err(|why| {
                    Error::new(
                        ErrorKind::Unsupported,
                        format!("cannot emit kernel `{}`: {why}", kernel.name),
                    )
                })?;
                let (text, fast_math) = (emitted.source, emitted.fast_math);
                sources.push(Self {
                    kernel: kernel.name,
                    symbol,
                    text,
                    target,
                    fast_math,
                });
            }
        }
        Ok(sources)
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
