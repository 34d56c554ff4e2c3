//! GPUs: one shared layer over thin drivers, and the emitters that write their source.
//!
//! A batch's records are cut into `passes`, whose code `programs` emits and compiles. A `schedule`
//! keeps the result for the batch's plan, and `backend` packs its arguments and submits it.

mod backend;
mod cache;
pub mod choice;
mod clock;
pub mod convention;
#[cfg_attr(
    not(all(feature = "cuda", feature = "opencl", feature = "wgpu")),
    allow(
        dead_code,
        reason = "each driver needs only a part of what it is given"
    )
)]
pub mod driver;
pub mod emit;
mod failure;
pub mod find;
mod memory;
mod passes;
mod probe;
mod programs;
mod schedule;
mod shape;
pub mod source;
#[cfg(test)]
mod tests;
mod transfer;
mod tuning;

pub use backend::{Counts, Gpu};
pub use source::KernelSource;
