//! The `#[kernel]` and `#[portable]` attributes. Use them through the `isotach` crate.
