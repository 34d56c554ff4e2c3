//! The methods of numbers, and Isotach's own elementary functions.
//!
//! A kernel can call a method on a number exactly when a trait here has it.

mod double;
pub mod float;
pub mod integer;
pub mod intrinsic;
pub mod overflow;
mod single;
