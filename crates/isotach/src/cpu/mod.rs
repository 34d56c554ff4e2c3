//! The CPU back end.

pub mod simd;
