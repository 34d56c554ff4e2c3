//! The CPU back end.

mod backend;
mod machine;
mod memory;
mod pool;
mod run;
pub mod simd;
mod tuning;

pub use backend::Cpu;
pub use machine::Options;
