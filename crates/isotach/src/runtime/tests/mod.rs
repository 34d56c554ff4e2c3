//! Tests that need a back end of their own, or loom's lock.

pub mod lock;
