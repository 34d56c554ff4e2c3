//! The passes that improve code without knowing what will run it.
//!
//! [`crate::pipeline`] lists them in order.

pub(crate) mod bounds;
pub(crate) mod count_loops;
mod dead_code;
pub(crate) mod dead_stores;
pub(crate) mod hoist;
pub(crate) mod inline;
pub(crate) mod promote;
mod renumber;
pub(crate) mod roll_fills;
pub(crate) mod selects;
pub(crate) mod simplify;
pub(crate) mod split_arrays;
pub(crate) mod unroll;

pub use dead_code::remove_dead_code;
pub use renumber::renumber;
