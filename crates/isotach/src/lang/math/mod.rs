//! The methods of numbers, and Isotach's own elementary functions.

pub mod float;
pub mod integer;
pub mod intrinsic;
