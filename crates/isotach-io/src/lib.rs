//! Isotach's buffers in files, for NumPy, for ParaView, and for restarting a run.
//!
//! ```
//! use isotach::prelude::*;
//! use isotach_io::{npy, vtk};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # std::env::set_current_dir(&folder).unwrap();
//! let stream = Device::best()?.stream();
//! let u = stream.upload_nd(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [2, 3], Layout::RowMajor)?;
//! npy::save("u.npy", &u)?;
//! vtk::Grid::new([2, 3]).field("temperature", &u).save("u.vti")?;
//!
//! let again = npy::load::<f64, 2>(&stream, "u.npy")?;
//! assert_eq!(again.to_vec()?, u.to_vec()?);
//! # Ok::<(), isotach::Error>(())
//! ```
//!
//! | module | files |
//! |---|---|
//! | [`npy`] | one array, in and out |
//! | [`npz`] | several named arrays, in and out |
//! | [`vtk`] | grids, particles and time series, out |
//!
//! A file is written whole or not at all, so a run that is killed leaves the old one. An error is an
//! [`isotach::Error`]: its kind is `Io` if the system refused, and `InvalidData` if a file is damaged
//! or holds something else than was asked for.

#![forbid(unsafe_code)]

mod failure;
pub mod npy;
pub mod npz;
mod pieces;
mod storable;
pub mod vtk;

pub use storable::Storable;

/// What `isotach-mpi` reads and writes a file with, a piece at a time. It is not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::failure::{Failure, reading, writing};
    pub use crate::npy::reader::ArrayReader;
    pub use crate::npy::writer::ArrayWriter;
    pub use crate::pieces::{pieces, upload};
}

#[cfg(doctest)]
#[doc = include_str!("../../../docs/guide/09-files.md")]
#[doc = include_str!("../../../docs/files.md")]
struct Manual;
