//! VTK's XML files, which ParaView opens: a [`Grid`], [`Particles`], and a [`Series`] of either.
//!
//! A field is a buffer, a part of one, or the host's own data, and its name may be any text. An
//! element that is an array gives a field of several components, and a `Complex` gives two. A pair
//! gets a third component of zero, since ParaView draws arrows only from three.

mod field;
mod file;
mod grid;
mod particles;
mod series;

pub use grid::Grid;
pub use particles::Particles;
pub use series::{Dataset, Series};
