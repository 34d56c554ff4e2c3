//! Algorithms written on the public API of Isotach.

#![forbid(unsafe_code)]
