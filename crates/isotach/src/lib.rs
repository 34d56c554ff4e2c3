//! Write a kernel once in safe Rust, and run it at hardware speed with the same bits everywhere.

extern crate self as isotach;

#[cfg(not(target_pointer_width = "64"))]
compile_error!("Isotach needs a 64-bit target, because `usize` has 64 bits in every kernel");

mod cpu;
mod lang;
mod launch;
