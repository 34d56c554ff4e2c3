//! Isotach across MPI ranks, with the bits of one process.
//!
//! [`run`] starts MPI and hands each rank the [`World`]. Kernels stay as they are: each rank
//! launches them over its own part, and inside [`World::reduce`] their reductions span all ranks.
//!
//! ```
//! use isotach::prelude::*;
//! use isotach_mpi::Partition;
//!
//! #[kernel(reduce = Sum)]
//! fn basel(i: usize) -> f64 {
//!     1.0 / ((i + 1) as f64).powi(2)
//! }
//!
//! isotach_mpi::run(|world| -> Result<()> {
//!     let stream = world.device()?.stream();
//!     let terms = Partition::new(world, 100_000);
//!     let sum = world.reduce(|| basel(&stream, terms.range()))?.get()?;
//!     assert!((sum - std::f64::consts::PI.powi(2) / 6.0).abs() < 1e-4);
//!     Ok(())
//! });
//! ```
//!
//! | to share out | use |
//! |---|---|
//! | a range | [`Partition`] |
//! | a grid, with ghost layers | [`Slab`] |
//! | a vector, and the elements of it that a rank needs from others | [`Vector`], [`Halo`] |
//! | a sparse matrix, and conjugate gradients | [`Matrix`], [`Solver`] |
//!
//! What is marked *collective* must be called by every rank, in the same order, even by a rank that
//! owns nothing.

#![deny(unsafe_code)]

mod collective;
mod files;
mod halo;
mod host;
#[allow(unsafe_code)]
mod library;
mod matrix;
mod partition;
mod slab;
mod solver;
mod vector;
#[allow(unsafe_code)]
mod wire;
mod world;

use isotach::{Error, ErrorKind};

pub use halo::Halo;
pub use matrix::{Matrix, scatter_rows};
pub use mpi;
pub use partition::Partition;
pub use slab::Slab;
pub use solver::Solver;
pub use vector::Vector;
pub use world::{World, is_launched, run, run_on, run_with_device};

#[cold]
fn invalid(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/guide/10-clusters.md")]
#[doc = include_str!("../../../docs/clusters.md")]
struct Clusters;
