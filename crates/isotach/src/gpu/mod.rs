//! GPUs: one shared layer over thin drivers.
//!
//! Each launch of a batch gets one of its kernel's `forms`, and `fusion` joins some into one kernel.
//! That is cut into `steps`, whose code `programs` has the compiler write. A `schedule` keeps the result
//! for the batch's plan, and `backend` packs its arguments and submits it.
//!
//! So a batch is one write of its arguments and one submission, and on CUDA and HIP it becomes a graph
//! at its second run. All values lie in one buffer, the heap, so a kernel's scalars cost it no bindings.
//! A batch's last result comes back with its status, so reading a small one takes no second trip.
//!
//! A step has a group for each tile of its range until the device is full, and from there its groups
//! stride. A small range has a group for each compute unit, as far as rows of 32 items go round, so the
//! number of groups never falls as the range grows. A software device has a group for every tile.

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
