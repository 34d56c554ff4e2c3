//! The model behind `isotach transport` and `isotach launch`. It needs neither MPI nor UCX.
//! This crate is a part of that command, and has no stable API.
//!
//! A message's estimated time is a latency, plus a term for each endpoint, plus its bytes over a
//! bandwidth. The constants come from `ucx_info -d` or from a [`Measurement`].
//!
//! ```
//! use isotach_transport::{Job, Model, Settings};
//!
//! let capture = "
//!     Transport: rc_mlx5
//!     Device: mlx5_0:1
//!     bandwidth: 11000.00/ppn + 0.00 MB/sec
//!     latency: 600 + 1.000 * N nsec
//!     Transport: dc_mlx5
//!     Device: mlx5_0:1
//!     bandwidth: 11000.00/ppn + 0.00 MB/sec
//!     latency: 660 nsec";
//! let mut model = Model::from_ucx_info(capture.as_bytes(), &Settings::default())?;
//! assert_eq!(model.rank(&Job::new(100))?.choice, "dc_mlx5");
//!
//! model.set(&["rc.per_endpoint=0.32ns"])?;
//! let ranking = model.rank(&Job::new(100))?;
//! assert_eq!((&*ranking.choice, ranking.crossovers[0].endpoints), ("rc_mlx5", 187.5));
//! # Ok::<(), isotach_transport::Error>(())
//! ```

#![forbid(unsafe_code)]

mod assignment;
mod candidate;
mod error;
mod measurement;
mod model;
mod names;
mod quantity;
mod ranking;
mod settings;
mod store;
mod text;
mod ucx_info;

pub use candidate::{Candidate, Timing};
pub use error::Error;
pub use measurement::Measurement;
pub use model::Model;
pub use quantity::parse_bytes;
pub use ranking::{Crossover, Estimate, Job, Ranking};
pub use settings::Settings;
pub use store::Store;
