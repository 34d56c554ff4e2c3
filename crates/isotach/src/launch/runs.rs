//! Sets of an allocation's bytes.

use std::cmp::Reverse;
use std::ops::Range;

use super::record::{Access, Batch, Mode, Record, Work};

/// Ranges of bytes in rising order. None is empty, and no two touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Runs(Vec<Range<usize>>);

impl Runs {
    /// One range.
    pub fn new(bytes: Range<usize>) -> Self {
        let mut runs = Self::default();
        runs.push(bytes);
        runs
    }

    /// Every byte, however large the allocation is.
    pub fn all() -> Self {
        Self::new(0..usize::MAX)
    }

    /// The elements of `size` bytes in a part of a buffer. `edges` differ from `extents` only for
    /// tiles with a ragged edge, as in a [writable view](super::kernel).
    pub fn of_part(
        (offset, size): (usize, usize),
        extents: &[usize],
        strides: &[isize],
        edges: &[usize],
    ) -> Self {
        let axis = |k: usize| (extents[k], strides[k].unsigned_abs());
        let half = extents.len() / 2;
        let untiled = |k: usize| {
            let (side, stride) = axis(half + k);
            let extent = extents[k].checked_sub(1);
            let extent = extent.map_or(0, |whole| whole * side + edges[half + k]);
            (extent, stride)
        };
        match edges == extents {
            true => Self::of_axes(offset, size, (0..extents.len()).map(axis).collect()),
            false => Self::of_axes(offset, size, (0..half).map(untiled).collect()),
        }
    }

    /// All that a record was given through one of its accesses to a buffer or a value.
    pub fn of_access(batch: Batch<'_>, record: &Record, access: &Access) -> Self {
        let Access {
            offset,
            bytes,
            element,
            ..
        } = *access;
        match &record.work {
            Work::Launch(_) if access.rank == 0 => Self::new(offset..offset + bytes),
            Work::Launch(_) => {
                let (extents, strides) =
                    batch.geometry(record, access).split_at(access.rank.into());
                let sizes = |words: &[u64]| words.iter().map(|&word| word as usize).collect();
                let (extents, edges): (Vec<_>, Vec<_>) =
                    (sizes(extents), sizes(batch.edges(record, access)));
                let strides: Vec<_> = strides.iter().map(|&word| word as isize).collect();
                Self::of_part((offset, element), &extents, &strides, &edges)
            }
            Work::Fill(transfer) | Work::Copy(transfer) => {
                let axes = batch
                    .axes_of(transfer)
                    .iter()
                    .map(|axis| match access.mode {
                        Mode::Read => (axis.extent, axis.from.unsigned_abs()),
                        Mode::Write | Mode::Atomic => (axis.extent, axis.to.unsigned_abs()),
                    });
                Self::of_axes(offset, element, axes.collect())
            }
        }
    }

    /// Each axis is an extent and a stride in elements. No two indices reach the same element.
    fn of_axes(offset: usize, size: usize, mut axes: Vec<(usize, usize)>) -> Self {
        let mut runs = Self::default();
        if size == 0 || axes.iter().any(|&(extent, _)| extent == 0) {
            return runs;
        }
        axes.retain(|&(extent, _)| extent > 1);
        axes.sort_unstable_by_key(|&(_, stride)| Reverse(stride));
        let mut contiguous = 1;
        while let Some((extent, _)) = axes.pop_if(|&mut (_, stride)| stride == contiguous) {
            contiguous *= extent;
        }
        runs.push_each(offset, (size, contiguous), &axes);
        runs
    }

    /// Adds `count` elements of `size` bytes at each step of the axes.
    fn push_each(&mut self, first: usize, (size, count): (usize, usize), axes: &[(usize, usize)]) {
        let Some((&(extent, stride), inner)) = axes.split_first() else {
            return self.push(first..first + count * size);
        };
        for step in 0..extent {
            self.push_each(first + step * stride * size, (size, count), inner);
        }
    }

    /// Adds a range that starts no earlier than any other.
    fn push(&mut self, bytes: Range<usize>) {
        match self.0.last_mut() {
            _ if bytes.is_empty() => {}
            Some(last) if bytes.start <= last.end => last.end = last.end.max(bytes.end),
            _ => self.0.push(bytes),
        }
    }

    /// Whether it has no bytes.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// From its first byte to its last.
    pub fn span(&self) -> Range<usize> {
        let ends = self.0.first().zip(self.0.last());
        ends.map_or(0..0, |(first, last)| first.start..last.end)
    }

    /// Its ranges that share a byte with `bytes`.
    fn within(&self, bytes: &Range<usize>) -> impl Iterator<Item = &Range<usize>> {
        let first = self.0.partition_point(|run| run.end <= bytes.start);
        (self.0[first..].iter()).take_while(|run| run.start < bytes.end)
    }

    /// Whether the two share a byte.
    pub fn overlaps(&self, other: &Self) -> bool {
        (other.0.iter()).any(|run| self.within(run).next().is_some())
    }

    /// Adds another's bytes.
    pub fn add(&mut self, other: &Self) {
        let mut both = std::mem::take(&mut self.0);
        both.extend_from_slice(&other.0);
        both.sort_by_key(|run| run.start);
        both.into_iter().for_each(|run| self.push(run));
    }

    /// Takes away another's bytes.
    pub fn remove(&mut self, other: &Self) {
        for run in std::mem::take(&mut self.0) {
            let mut start = run.start;
            for gap in other.within(&run) {
                self.push(start..gap.start);
                start = gap.end;
            }
            self.push(start..run.end);
        }
    }
}
