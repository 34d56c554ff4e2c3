//! Vectors, sparse matrices and solvers, written on Isotach's public API alone.

#![forbid(unsafe_code)]

pub mod cg;
mod checks;
pub mod market;
pub mod sparse;
pub mod vector;
