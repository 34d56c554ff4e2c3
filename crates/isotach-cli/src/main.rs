//! The `isotach` command.

fn main() {}
