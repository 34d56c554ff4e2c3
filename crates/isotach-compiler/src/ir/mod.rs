//! A kernel as data: a small typed IR with structured control flow.

mod builder;
pub mod fault;
pub mod fold;
pub mod grid;
pub mod interpret;
mod parse;
pub mod prim;
pub mod print;
mod program;
pub mod sanitize;
mod verify;
pub mod visit;

pub(crate) use builder::{Builder, Cloner};
pub use program::*;

/// The place of an entry in a list, to which it is added if it is new.
pub fn intern<T: PartialEq>(list: &mut Vec<T>, entry: T) -> usize {
    list.iter()
        .position(|other| *other == entry)
        .unwrap_or_else(|| {
            list.push(entry);
            list.len() - 1
        })
}
