//! The ranges of launches and of parts.

use std::ops::{
    Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
};

use super::packer::Packer;
use super::ranks;
use super::stream::Stream;
use super::value::Value;
use crate::cpu::span::{Compiled, Over};
use crate::lang::body::Body;
use crate::lang::range::RangeKind;
use crate::launch::error::Result;
use crate::launch::kernel::Kernel;

/// The items of a launch with `N` indices.
///
/// That is a [`BoxRange`] or a [`Checkerboard`](crate::Checkerboard). For one index it may also be
/// an [`&Indices`](crate::Indices), or a [`&Value<usize>`](Value), which counts the items from 0.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a range for a kernel of rank {N}",
    note = "one index takes a `usize`, `a..b`, `&stream.indices(&list)?` or a `&Value<usize>`; several take `[rows, cols]`, `[a..b, c..d]` or a `Checkerboard`"
)]
pub trait IntoRange<const N: usize>: Positions<N> {}

/// Every index of a box: `n` or `a..b` for one index, and `[rows, cols]` or `[a..b, c..d]` for any
/// number. A range that ends before it starts is empty.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a box of rank {N}",
    note = "one index takes a `usize` or `a..b`; several take `[rows, cols]` or `[a..b, c..d]`"
)]
pub trait BoxRange<const N: usize>: IntoRange<N> + Axes<N> {}

/// Seals [`BoxRange`].
pub trait Axes<const N: usize> {
    /// The range along each axis.
    fn axes(&self) -> [Range<usize>; N];
}

/// Seals [`IntoRange`], and is the host's side of [`crate::lang::range`].
pub trait Positions<const N: usize> {
    /// A body's kernel for this kind of range.
    fn kernel<K: Body>(&self) -> &'static Kernel;

    /// The box of positions for that kernel. It is called before the device is locked.
    fn positions(&self, stream: &Stream, kernel: &Kernel) -> Result<[Range<usize>; N]>;

    /// Adds the range's words, once `positions` has been called.
    fn pack(&self, kernel: &Kernel, packer: &mut Packer<'_>);
}

/// The kernel that runs a body over a range.
#[inline(always)]
pub fn kernel_for<K: Body, const N: usize>(range: &impl IntoRange<N>) -> &'static Kernel {
    range.kernel::<K>()
}

macro_rules! boxes {
    ($([$($generics:tt)*] $rank:tt, $range:ty, |$this:ident| $axes:expr;)*) => {$(
        impl<$($generics)*> IntoRange<$rank> for $range {}

        impl<$($generics)*> BoxRange<$rank> for $range {}

        impl<$($generics)*> Axes<$rank> for $range {
            #[inline]
            fn axes(&self) -> [Range<usize>; $rank] {
                let $this = self;
                $axes
            }
        }

        impl<$($generics)*> Positions<$rank> for $range {
            #[inline(always)]
            fn kernel<K: Body>(&self) -> &'static Kernel {
                K::KERNEL
            }

            #[inline]
            fn positions(&self, _: &Stream, _: &Kernel) -> Result<[Range<usize>; $rank]> {
                Ok(self.axes())
            }

            #[inline]
            fn pack(&self, kernel: &Kernel, packer: &mut Packer<'_>) {
                if kernel.asks_range {
                    packer.words(&self.axes().map(|axis| axis.start));
                    packer.words(&self.axes().map(|axis| axis.len()));
                }
            }
        }
    )*};
}

boxes! {
    [] 1, usize, |end| [*end].axes();
    [] 1, Range<usize>, |range| [range.clone()];
    [const N: usize] N, [usize; N], |ends| ends.map(|end| 0..end);
    [const N: usize] N, [Range<usize>; N], |ranges| ranges.clone();
}

impl IntoRange<1> for &Value<usize> {}

impl Positions<1> for &Value<usize> {
    fn kernel<K: Body>(&self) -> &'static Kernel {
        Over::<K, { RangeKind::Counted as usize }>::KERNEL
    }

    /// Ranks must know each other's counts. Any other launch makes a guess from its arguments later.
    fn positions(&self, _: &Stream, kernel: &Kernel) -> Result<[Range<usize>; 1]> {
        match ranks::span(kernel) {
            true => Ok(self.get()?.axes()),
            false => Ok(0.axes()),
        }
    }

    fn pack(&self, _: &Kernel, packer: &mut Packer<'_>) {
        packer.value(self, "range");
    }
}

/// What `slice` and `slice_mut` take: a range such as `a..b` or `1..` along the first axis, or
/// `[a..b, c..d]` with a range for each axis.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot select a part of a buffer with {N} axes",
    note = "pass a range along the first axis, or `[a..b, c..d]` with a range for each axis",
    note = "for a part with fewer axes, use `row(k)` or `row_mut(k)`, after `permuted` if the axis is not the first"
)]
pub trait SliceRange<const N: usize>: Selection<N> {}

/// Seals [`SliceRange`].
pub trait Selection<const N: usize> {
    /// The range along each axis, which may be out of bounds.
    fn within(self, extents: [usize; N]) -> [Range<usize>; N];
}

impl<const N: usize> SliceRange<N> for [Range<usize>; N] {}

impl<const N: usize> Selection<N> for [Range<usize>; N] {
    fn within(self, _: [usize; N]) -> [Range<usize>; N] {
        self
    }
}

macro_rules! first_axis_ranges {
    ($($range:ty),*) => {$(
        impl<const N: usize> SliceRange<N> for $range {}

        impl<const N: usize> Selection<N> for $range {
            fn within(self, extents: [usize; N]) -> [Range<usize>; N] {
                along_first_axis(self, extents)
            }
        }
    )*};
}

first_axis_ranges!(
    Range<usize>,
    RangeFrom<usize>,
    RangeTo<usize>,
    RangeInclusive<usize>,
    RangeToInclusive<usize>,
    RangeFull
);

fn along_first_axis<const N: usize>(
    range: impl RangeBounds<usize>,
    extents: [usize; N],
) -> [Range<usize>; N] {
    const { assert!(N > 0, "a buffer of rank 0 has no axis to slice") };
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        _ => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last.saturating_add(1),
        Bound::Excluded(&end) => end,
        // So that `9..` of five elements is out of range, and not reversed.
        Bound::Unbounded => extents[0].max(start),
    };
    let mut ranges = extents.axes();
    ranges[0] = start..end;
    ranges
}
