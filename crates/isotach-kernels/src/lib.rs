//! Vectors, sparse matrices and solvers, written on Isotach's public API alone.

#![forbid(unsafe_code)]

pub mod cg;
mod checks;
pub mod compact;
pub mod histogram;
pub mod lu;
pub mod market;
pub mod random;
mod runs;
pub mod sort;
pub mod sparse;
pub mod tridiagonal;
pub mod vector;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/solver.md")]
struct Manual;
