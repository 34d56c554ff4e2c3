//! The CPU back end.

mod backend;
mod code;
mod fenced;
mod machine;
mod memory;
pub mod partial;
mod pool;
pub mod prefix;
mod run;
mod scalars;
mod sheet;
pub mod span;
mod tuning;

pub use backend::Cpu;
pub use machine::os::{cpus_of, pin_self};
pub use machine::{InstructionSet, Options, available_memory, cores_of};
pub use run::SCRATCH;
