//! The compiler of Isotach's kernels. It has no stable API, and knows nothing of threads or devices.
//!
//! ```text
//! traced IR ─► opt, lower ─► a routine's IR ─► vector ─► instructions ─► native ─► machine code
//! ```
//!
//! [`pipeline`] lists the passes. Kernels are compiled at their first launch, in debug builds too,
//! so the innermost loops here avoid std's adapters and maps, which are slow without optimisation.

mod analysis;
mod frame;
pub mod fuse;
pub mod ir;
mod lower;
mod native;
pub mod opt;
mod options;
pub mod pipeline;
pub mod reach;
mod routine;
pub mod soft;
pub mod source;
mod table;
mod vector;

pub use analysis::lock_step::spins;
pub use analysis::scatters::{Scatter, scatters};
pub use lower::jam::JAMMED_ROWS;
pub use lower::{parameters, threads};
pub use native::Image;
pub use options::{Assumption, Axes, Form, Isa, Jam, Options};
pub use routine::{Compiled, Kernel, Outcome, Routine};
