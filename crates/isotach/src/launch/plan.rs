//! Which records of a batch can run together.

use std::ops::Range;

/// The schedule for every batch of one structure.
///
/// Batches with the same plan agree on their records' kinds, kernels, ranges and axes, on where
/// the stream changes, and on each access's offset, shape, strides and mode, and which others it
/// shares an allocation with, and whether that has been dropped. Addresses and values differ.
#[derive(Debug, Default)]
pub struct Plan {
    /// All the records, in order.
    pub groups: Vec<Group>,
}

/// A fill, a copy, or launches that can run tile by tile.
///
/// The launches of a group have one range and one stream, and where one writes what another uses,
/// both do so at the same item's own element. So any part of the range can go through all of them,
/// in order, before another part begins. None of them reads a reduction of the same group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    /// Its records: one or more.
    pub records: Range<usize>,
    /// Whether all earlier groups must have ended, results included, before this or any later one
    /// begins. Groups with no barrier between them are independent and on one stream. The first
    /// group has none.
    pub barrier: bool,
    /// An estimate of the distinct bytes that it touches.
    pub bytes: usize,
}
