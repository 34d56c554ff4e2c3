//! Vectors, sparse matrices and solvers, written on Isotach's public API alone.

#![forbid(unsafe_code)]

mod error;
pub mod market;
pub mod sparse;

pub use error::{Error, Result};
