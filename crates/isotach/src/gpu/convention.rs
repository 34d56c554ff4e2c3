//! What the compiler's code for a GPU needs of the layer above the drivers.
//!
//! [`isotach_compiler::threads::convention`] says what a step does, and [`isotach_compiler::source`]
//! which parameters it takes. Fills and copies are steps with the same parameters, so that they can be
//! nodes of a graph. Their source is in `gpu::transfer`.

use isotach_compiler::ir::Check;
use isotach_compiler::source::{self, Dialect};
pub use isotach_compiler::threads::Tiling;
pub use isotach_compiler::threads::convention::{Entry, MAX_COUNT, header, status};

/// A language that kernels are translated to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// CUDA C++, for NVRTC.
    Cuda,
    /// HIP, for hipRTC.
    Hip,
    /// The Metal Shading Language.
    Metal,
    /// OpenCL C 1.2.
    OpenCl,
    /// WGSL, with wgpu's native extensions.
    Wgsl,
}

impl Target {
    /// Its table.
    pub(super) fn dialect(self) -> &'static Dialect {
        match self {
            Self::Cuda => &source::CUDA,
            Self::Hip => &source::HIP,
            Self::Metal => &source::METAL,
            Self::OpenCl => &source::OPENCL,
            Self::Wgsl => &source::WGSL,
        }
    }

    /// Whether its code reaches a buffer by its address, and not by an offset into a binding.
    pub(super) fn has_addresses(self) -> bool {
        matches!(self, Self::Cuda | Self::Hip)
    }
}

/// What emitted code may rely on. Every device has 64-bit integers and 32-bit integer atomics.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Capabilities {
    /// Its language.
    pub target: Target,
    /// Whether it has `f64`. If not, that is computed in software.
    pub has_f64: bool,
    /// Whether it computes all floats in software, in order to be exact.
    pub has_soft_floats: bool,
    /// Whether it has all the atomics of 64-bit integers.
    pub has_atomics_64: bool,
    /// The threads that shuffle together, if any may. It is then a power of two that never varies,
    /// and thread `t` is lane `t % width`. Only CUDA and HIP promise that so far.
    pub shuffle_width: Option<u32>,
    /// The most threads in a group: a power of two, and at least 32.
    pub max_group_size: u32,
    /// The local memory that a group may declare.
    pub local_bytes: usize,
    /// The most that it may have, if a launch can give it more than that. Otherwise 0.
    pub dynamic_local_bytes: usize,
    /// Whether a fence lets a group see what others have written in the same step.
    pub finishes_reductions: bool,
    /// Whether its fused multiply-add surely rounds once. That of DirectX 12 need not.
    pub fuses: bool,
    /// Whether groups stride over the tiles. A CPU does best with a group for each.
    pub strides: bool,
    /// Whether one thread does the work of a whole group, wherever its threads would have to meet.
    /// That is for OpenCL on a CPU.
    pub serial_groups: bool,
    /// Whether the driver silently ends every loop once a thread's loops have turned about 65,535
    /// times in all. Then a thread that has loops tries one more, of two turns that the compiler
    /// cannot count, before it ends or logs a failure, and logs [`status::LOOP_CUT`] if it made one.
    pub cuts_loops: bool,
}

impl Capabilities {
    /// Those of a common GPU, for source that is only to be read or compiled.
    pub fn typical(target: Target) -> Self {
        let is_like_cuda = matches!(target, Target::Cuda | Target::Hip);
        let (max_group_size, local_bytes) = match target {
            Target::Cuda => (1024, 48 << 10),
            Target::Hip => (1024, 64 << 10),
            Target::Metal => (1024, 32 << 10),
            Target::OpenCl | Target::Wgsl => (256, 32 << 10),
        };
        Self {
            target,
            has_f64: target != Target::Metal,
            has_soft_floats: false,
            has_atomics_64: target != Target::Metal,
            shuffle_width: is_like_cuda.then_some(32),
            max_group_size,
            local_bytes,
            dynamic_local_bytes: 0,
            finishes_reductions: is_like_cuda,
            fuses: true,
            strides: true,
            serial_groups: false,
            cuts_loops: false,
        }
    }

    /// The most local memory that a group can have.
    pub fn most_local_bytes(&self) -> usize {
        self.local_bytes.max(self.dynamic_local_bytes)
    }
}

/// An entry point's source, and how to call it.
#[derive(Clone, Debug, Default)]
pub struct Emitted {
    /// The name of its kernel.
    pub name: &'static str,
    /// A whole translation unit. C sources may also be compiled end to end.
    pub source: String,
    /// Whether the compiler may contract and approximate.
    pub fast_math: bool,
    /// How its steps are laid out.
    pub tiling: Tiling,
    /// The local memory that its launch must give it.
    pub dynamic_local_bytes: usize,
    /// For each of `buffer0` and the rest, the word of the argument block that holds its offset.
    /// Empty on CUDA and HIP.
    pub buffers: Vec<usize>,
    /// The bytes of all the constant tables that it reads.
    pub tables: Vec<u8>,
    /// What each `check` in the log stands for.
    pub checks: Vec<Check>,
}
