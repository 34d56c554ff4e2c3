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
mod sheet;
pub mod span;
mod tuning;

pub use backend::Cpu;
pub use machine::{InstructionSet, Options, available_memory};
#[cfg(feature = "__interpreter")]
pub use run::SCRATCH;
