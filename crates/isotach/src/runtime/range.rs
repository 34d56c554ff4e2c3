//! The ranges of launches and of parts.

use std::ops::{
    Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
};

/// The items of a launch with `N` indices: `n` or `a..b` for one index, and `[rows, cols]` or
/// `[a..b, c..d]` for any number. A range that ends before it starts is empty.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a range for a kernel of rank {N}",
    note = "one index takes a `usize` or `a..b`; several take `[rows, cols]` or `[a..b, c..d]`"
)]
pub trait IntoRange<const N: usize>: Items<N> {}

/// Seals [`IntoRange`].
pub trait Items<const N: usize> {
    /// The range along each axis.
    fn into_axes(self) -> [Range<usize>; N];
}

macro_rules! launch_ranges {
    ($([$($generics:tt)*] $rank:tt, $range:ty, |$this:ident| $axes:expr;)*) => {$(
        impl<$($generics)*> IntoRange<$rank> for $range {}

        impl<$($generics)*> Items<$rank> for $range {
            #[inline]
            fn into_axes(self) -> [Range<usize>; $rank] {
                let $this = self;
                $axes
            }
        }
    )*};
}

launch_ranges! {
    [] 1, usize, |end| [end].into_axes();
    [] 1, Range<usize>, |range| [range];
    [const N: usize] N, [usize; N], |ends| ends.map(|end| 0..end);
    [const N: usize] N, [Range<usize>; N], |ranges| ranges;
}

/// What `slice` and `slice_mut` take: a range such as `a..b` or `1..` along the first axis, or
/// `[a..b, c..d]` with a range for each axis.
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
    let mut ranges = extents.into_axes();
    ranges[0] = start..end;
    ranges
}
