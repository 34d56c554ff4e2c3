//! What a kernel can say.

pub mod exec;
pub mod fault;
pub mod prim;
