//! Which records must keep their order: those of one stream, and those that share memory which
//! one of them writes.

use std::ops::Range;

use crate::launch::record::{Access, AllocationId, Batch, Mode};

/// A use of some bytes of an allocation.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Touch {
    allocation: usize,
    start: usize,
    end: usize,
    writes: bool,
}

impl Touch {
    /// A read or a write of some bytes.
    pub fn new(id: AllocationId, bytes: Range<usize>, mode: Mode) -> Self {
        Self {
            allocation: id.0,
            start: bytes.start,
            end: bytes.end,
            writes: mode != Mode::Read,
        }
    }

    /// That of a record's access.
    pub fn of(access: &Access) -> Self {
        // A value of no bytes still carries its launch's error to whatever uses it.
        let bytes = match access.bytes {
            0 => 0..usize::MAX,
            bytes => access.offset..access.offset + bytes,
        };
        Self::new(access.allocation, bytes, access.mode)
    }

    /// Whether the order of the two matters.
    pub fn conflicts(&self, other: &Self) -> bool {
        self.allocation == other.allocation
            && (self.writes || other.writes)
            && self.start < other.end
            && other.start < self.end
    }
}

/// Whether any two touches of two sorted lists conflict.
pub fn conflict(ours: &[Touch], theirs: &[Touch]) -> bool {
    ours.iter().any(|touch| {
        let first = theirs.partition_point(|other| other.allocation < touch.allocation);
        let same = theirs[first..].iter();
        same.take_while(|other| other.allocation == touch.allocation)
            .any(|other| touch.conflicts(other))
    })
}

/// Divides a batch's streams, which are sorted, into at most `most` parts whose records can run in
/// any order with each other's. Returns each stream's part. Parts are numbered from 0, with no gaps.
pub fn independent_parts(batch: Batch<'_>, streams: &[u64], most: usize) -> Vec<usize> {
    let mut touches = Vec::with_capacity(batch.accesses.len());
    for record in batch.records {
        let stream = streams.partition_point(|&stream| stream < record.stream);
        let accesses = batch.accesses_of(record).iter();
        touches.extend(accesses.map(|access| (Touch::of(access), stream)));
    }
    touches.sort_unstable();
    touches.dedup();
    // Each stream is labelled with the lowest that it is tied to.
    let mut labels = Vec::from_iter(0..streams.len());
    for same in touches.chunk_by(|a, b| a.0.allocation == b.0.allocation) {
        for (write, writer) in same.iter().filter(|(touch, _)| touch.writes) {
            for (_, other) in same.iter().filter(|(touch, _)| write.conflicts(touch)) {
                let (a, b) = (labels[*writer], labels[*other]);
                if a != b {
                    let higher = labels.iter_mut().filter(|label| **label == a.max(b));
                    higher.for_each(|label| *label = a.min(b));
                }
            }
        }
    }
    let (mut parts, mut count) = (Vec::with_capacity(streams.len()), 0);
    for (stream, label) in labels.into_iter().enumerate() {
        if label == stream {
            parts.push(count % most);
            count += 1;
        } else {
            parts.push(parts[label]);
        }
    }
    parts
}
