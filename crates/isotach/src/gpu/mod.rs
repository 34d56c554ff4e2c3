//! GPUs: one shared layer over thin drivers.
//!
//! Each launch of a batch gets one of its kernel's `forms`, and `fusion` joins some into one kernel.
//! That is cut into `steps`, whose code `programs` has the compiler write. A `schedule` keeps the result
//! for the batch's plan, and `backend` packs its arguments and submits it.

mod backend;
mod cache;
pub mod choice;
mod clock;
pub mod convention;
#[cfg_attr(
    not(all(
        feature = "cuda",
        feature = "hip",
        feature = "opencl",
        feature = "wgpu",
        feature = "__simulated_metal"
    )),
    allow(
        dead_code,
        reason = "each driver needs only a part of what it is given"
    )
)]
pub mod driver;
mod failure;
pub mod find;
mod floats;
mod forms;
mod fusion;
mod memory;
mod passes;
mod probe;
mod programs;
#[cfg(test)]
pub mod random;
mod schedule;
mod shape;
pub mod source;
mod steps;
#[cfg(test)]
mod tests;
mod transfer;
mod translate;
mod tuning;

pub use backend::{Counts, Gpu};
pub use floats::Arithmetic;
pub use source::KernelSource;
