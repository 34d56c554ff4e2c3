//! The tracer, which turns a kernel into the compiler's IR.
//!
//! [`trace`] runs a kernel's twin once, with numbers that stand for those of a real item. Helpers
//! are inlined, structs fall apart into their leaves, and constants are folded on the way.

mod access;
mod builder;
mod draft;
mod executor;
mod lines;
mod simplify;
#[cfg(test)]
mod tests;
mod uniform;
mod variables;

pub use builder::Trace;
pub use executor::trace;
pub use lines::with_lines;
