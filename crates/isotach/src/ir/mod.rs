//! A kernel as data: a small typed IR with structured control flow, and the tracer that builds it.
//!
//! [`trace`] runs a kernel's twin once, with numbers that stand for those of a real item. Helpers
//! are inlined, structs fall apart into their leaves, and constants are folded on the way.

mod access;
mod builder;
mod draft;
mod edges;
pub mod fold;
#[cfg(feature = "__interpreter")]
pub mod interpret;
pub mod print;
mod program;
mod simplify;
mod sweep;
#[cfg(test)]
mod tests;
mod trace;
mod validate;
mod variables;
pub mod visit;

pub use builder::intern;
pub use edges::has_edges;
pub use program::*;
pub use sweep::sweep;
pub use trace::trace;
