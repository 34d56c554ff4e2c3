//! Write a kernel once in safe Rust, and run it at hardware speed with the same bits everywhere.
//!
//! [`kernel`] turns a function of one item into a launcher, and [`portable`] marks what kernels
//! use. A [`Device`] gives [`Stream`]s, which run launches in order on [`Buffer`]s or host slices.
//!
//! ```
//! use isotach::prelude::*;
//!
//! #[kernel(reduce = Sum)]
//! fn norm_squared(i: usize, x: &[f64]) -> f64 {
//!     x[i] * x[i]
//! }
//!
//! let stream = Device::best()?.stream();
//! let x = stream.upload(&[3.0, 4.0])?;
//! assert_eq!(norm_squared(&stream, 2, &x)?.get()?, 25.0);
//! # Ok::<(), isotach::Error>(())
//! ```
//!
//! | cargo feature | adds |
//! |---|---|
//! | `cuda`, on by default | NVIDIA GPUs |
//! | `opencl` | GPUs with an OpenCL driver |
//! | `wgpu` | GPUs through Vulkan, Metal or DirectX 12 |
//! | `ndarray` | that crate's arrays and views as arguments |
//! | `num-complex`, or `complex` | that crate's `Complex` in kernels and buffers |
//!
//! No feature needs an SDK to build. What these pages neither show nor mention is private, even
//! where a bound or a macro's output names it.

#![debugger_visualizer(gdb_script_file = "debugger.py")]

extern crate self as isotach;

#[cfg(not(target_pointer_width = "64"))]
compile_error!("Isotach needs a 64-bit target, because `usize` has 64 bits in every kernel");

mod cpu;
mod gpu;
mod host;
mod lang;
mod launch;
mod runtime;
mod trace;
pub mod tune;

// The compiler's generator of programs expects these at the root.
#[cfg(test)]
use gpu::random::{case, numbers};

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use isotach_macros::{kernel, portable};
pub use lang::Element;
pub use lang::atomic::{Atomic, AtomicNumber};
pub use lang::deposit::Deposit;
pub use lang::math::float::Float;
pub use lang::reducer::{
    All, Any, BitAnd, BitOr, BitXor, Max, MaxLoc, Min, MinLoc, Product, Reducer, Sum,
};
pub use lang::segments::Segments;
pub use lang::surface::{Team, View};
pub use launch::backend::DeviceInfo;
pub use launch::error::{Error, ErrorKind, Result};
pub use runtime::{
    Argument, BoxRange, Buffer, Checkerboard, Depositing, Device, DeviceOptions, Event, Indices,
    Input, IntoRange, Layout, Native, NativeMemory, Output, Part, PartMut, Region, SliceRange,
    Stream, Value,
};
pub use runtime::{ArgumentMut, Segmented};

/// Everything that kernels and the code that launches them commonly name.
pub mod prelude {
    pub use crate::{
        All, Any, BitAnd, BitOr, BitXor, Max, MaxLoc, Min, MinLoc, Product, Reducer, Sum,
    };
    pub use crate::{
        Argument, Buffer, Checkerboard, Device, Event, Indices, Input, IntoRange, Layout, Output,
        Result, Stream, Value,
    };
    pub use crate::{Atomic, Deposit, Element, Float, Segments, Team, View, kernel, portable};
}

#[cfg(doctest)]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/guide/01-first-kernel.md")]
#[doc = include_str!("../../../docs/guide/02-grids.md")]
#[doc = include_str!("../../../docs/guide/03-reductions.md")]
#[doc = include_str!("../../../docs/guide/04-writing.md")]
#[doc = include_str!("../../../docs/guide/05-helpers-and-types.md")]
#[doc = include_str!("../../../docs/guide/06-teams.md")]
#[doc = include_str!("../../../docs/guide/07-errors.md")]
#[doc = include_str!("../../../docs/guide/08-gpus.md")]
#[doc = include_str!("../../../docs/guide/12-speed.md")]
#[doc = include_str!("../../../docs/language.md")]
#[doc = include_str!("../../../docs/writes.md")]
#[doc = include_str!("../../../docs/same-bits.md")]
#[doc = include_str!("../../../docs/coming-from.md")]
#[doc = include_str!("../../../docs/streams.md")]
#[doc = include_str!("../../../docs/algorithms.md")]
#[doc = include_str!("../../../docs/profiling.md")]
#[doc = include_str!("../../../docs/cpu.md")]
#[doc = include_str!("../../../docs/gpus.md")]
struct Manual;
