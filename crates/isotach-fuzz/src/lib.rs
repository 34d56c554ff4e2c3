//! Random kernels, each compared on every device with the same text compiled as plain Rust.
//!
//! [`Batch`] writes a program of many kernels, has `rustc` build it, and runs it. That program links
//! to this crate for [`run`] and [`plain`].

#![forbid(unsafe_code)]

mod batch;
mod generate;
pub mod plain;
pub mod run;

pub use batch::Batch;
pub use generate::program;
pub use isotach;
