//! What the passes and the vectoriser find out about code, without changing it.

pub mod affine;
pub mod axes;
pub mod effects;
pub mod lock_step;
pub mod scatters;
pub mod shapes;
