//! Cuts an array into boxes, so that it passes through the host a few MiB at a time.

use std::array;
use std::ops::Range;

use isotach::prelude::*;

const PIECE_BYTES: usize = 4 << 20;

/// A range of indices along each axis.
pub type Region<const N: usize> = [Range<usize>; N];

/// All of a shape.
pub fn whole<const N: usize>(shape: [usize; N]) -> Region<N> {
    shape.map(|extent| 0..extent)
}

/// The axes, from the one whose index changes fastest.
pub fn fastest_first<const N: usize>(layout: Layout) -> [usize; N] {
    array::from_fn(|k| match layout {
        Layout::ColumnMajor => k,
        _ => N - 1 - k,
    })
}

/// Boxes of `T`s that fit in the host's memory. There are none if the region has no bytes.
pub fn pieces<T, const N: usize>(
    region: Region<N>,
    layout: Layout,
) -> impl Iterator<Item = Region<N>> {
    let most = PIECE_BYTES.checked_div(size_of::<T>());
    (most.map(|most| boxes(region, layout, most)).into_iter()).flatten()
}

/// Boxes of at most `most` elements, or of one. End to end, they hold the region in layout order.
pub fn boxes<const N: usize>(
    region: Region<N>,
    layout: Layout,
    most: usize,
) -> impl Iterator<Item = Region<N>> {
    let (axes, mut sides, mut room) = (fastest_first::<N>(layout), [1; N], most);
    for axis in axes {
        let len = region[axis].len().max(1);
        sides[axis] = room.clamp(1, len);
        room /= len;
    }
    let cut = move |axis: usize, start: usize, end: usize| start..end.min(start + sides[axis]);
    let first: Region<N> = array::from_fn(|axis| cut(axis, region[axis].start, region[axis].end));
    let start = (!region.iter().any(Range::is_empty)).then(|| first.clone());
    std::iter::successors(start, move |last| {
        let mut next = last.clone();
        for axis in axes {
            if last[axis].end < region[axis].end {
                next[axis] = cut(axis, last[axis].end, region[axis].end);
                return Some(next);
            }
            next[axis] = first[axis].clone();
        }
        None
    })
}

/// Copies elements that are in the order of `layout` to a box of a buffer.
pub fn upload<T: Element, const N: usize>(
    stream: &Stream,
    (elements, layout): (&[T], Layout),
    buffer: &mut Buffer<T, N>,
    piece: Region<N>,
) -> Result<()> {
    let mut part = buffer.slice_mut(piece)?;
    if (N <= 1 || part.layout() == layout)
        && let Ok(mut run) = part.reshape_mut([elements.len()])
    {
        return stream.copy(elements, &mut run);
    }
    let staged = stream.upload_nd(elements, part.shape(), layout)?;
    stream.copy(&staged, &mut part)?;
    // The staged copy is freed only once this has run.
    stream.flush()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn indices([a, b, c]: Region<3>, layout: Layout) -> Vec<[usize; 3]> {
        let mut all = Vec::new();
        for i in a {
            for j in b.clone() {
                all.extend(c.clone().map(|k| [i, j, k]));
            }
        }
        if layout == Layout::ColumnMajor {
            all.sort_by_key(|&[i, j, k]| [k, j, i]);
        }
        all
    }

    #[test]
    fn boxes_hold_a_region_in_order() {
        let mut random = fastrand::Rng::with_seed(1);
        for layout in [Layout::RowMajor, Layout::ColumnMajor].repeat(200) {
            let region: Region<3> = array::from_fn(|_| random.usize(..3)..random.usize(2..8));
            let most = random.usize(..60);
            let parts = boxes(region.clone(), layout, most).map(|part| indices(part, layout));
            let parts = Vec::from_iter(parts);
            assert!((parts.iter()).all(|part| (1..=most.max(1)).contains(&part.len())));
            assert_eq!(parts.concat(), indices(region, layout));
        }
    }
}
