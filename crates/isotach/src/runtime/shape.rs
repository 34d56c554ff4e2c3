//! Extents and strides, and the arithmetic of parts.

use std::array;
use std::ops::Range;

use super::invalid;
use crate::launch::error::Result;

/// The order of a buffer's elements in memory. Kernels index both alike.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Layout {
    /// The last index is the fastest, as in C and NumPy.
    #[default]
    RowMajor,
    /// The first index is the fastest, as in Fortran and Julia.
    ColumnMajor,
}

impl Layout {
    /// The axes, from the fastest to the slowest.
    fn fastest_first(self, rank: usize) -> impl Iterator<Item = usize> {
        (0..rank).map(move |k| {
            if self == Self::RowMajor {
                rank - 1 - k
            } else {
                k
            }
        })
    }
}

/// Where the elements of a buffer or a part lie, counted from its first.
#[derive(Clone, Copy, Debug)]
pub struct Shape<const N: usize> {
    pub extents: [usize; N],
    /// In elements. Only a host array's can be negative. In an empty shape they mean nothing.
    pub strides: [isize; N],
    /// The extents, except along the inner axes of tiles: there, those of the last tile.
    pub edges: [usize; N],
    /// The order in which a download or a reshape takes the elements.
    pub layout: Layout,
}

/// A shape and an element's type, for code that is compiled once.
#[derive(Clone, Copy)]
pub struct Elements<'a> {
    pub size: usize,
    pub align: usize,
    pub extents: &'a [usize],
    pub strides: &'a [isize],
    /// See [`Shape::span`].
    pub span: usize,
}

impl<'a> Elements<'a> {
    #[inline]
    pub fn of<T, const N: usize>(shape: &'a Shape<N>) -> Self {
        Self {
            size: size_of::<T>(),
            align: align_of::<T>(),
            extents: &shape.extents,
            strides: &shape.strides,
            span: shape.span(),
        }
    }
}

/// The product of some extents, unless it overflows.
#[inline]
pub fn product(extents: &[usize]) -> Option<usize> {
    let product = extents
        .iter()
        .try_fold(1usize, |product, &extent| product.checked_mul(extent));
    product.or_else(|| extents.contains(&0).then_some(0))
}

impl<const N: usize> Shape<N> {
    /// Elements with no gaps between them.
    #[inline]
    pub fn dense(extents: [usize; N], layout: Layout) -> Self {
        let mut strides = [0; N];
        let mut stride = 1isize;
        for axis in layout.fastest_first(N) {
            strides[axis] = stride;
            stride = stride.wrapping_mul(extents[axis] as isize);
        }
        Self {
            extents,
            strides,
            edges: extents,
            layout,
        }
    }

    /// Whether it is tiles, of which some are clipped.
    #[inline]
    pub fn is_ragged(&self) -> bool {
        N > 1 && self.edges != self.extents
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        let mut extents = self.extents;
        if self.is_ragged() {
            for (tiles, within) in (0..N / 2).zip(N / 2..) {
                let whole = extents[tiles].saturating_sub(1) * extents[within];
                (extents[tiles], extents[within]) = (whole + self.edges[within], 1);
            }
        }
        extents
            .iter()
            .fold(1, |product, &extent| product.wrapping_mul(extent))
    }

    /// The elements from the lowest to the highest in memory, gaps included.
    #[inline]
    pub fn span(&self) -> usize {
        if self.edges.contains(&0) {
            return 0;
        }
        let reach = |axis: usize| (self.edges[axis] - 1) * self.strides[axis].unsigned_abs();
        1 + (0..N).map(reach).sum::<usize>()
    }

    /// Whether its elements have no gaps between them, and are in the order of its layout.
    #[inline]
    pub fn is_dense(&self) -> bool {
        let dense = Self::dense(self.extents, self.layout);
        let agrees =
            |axis: usize| self.strides[axis] == dense.strides[axis] || self.extents[axis] == 1;
        !self.is_ragged() && ((0..N).all(agrees) || self.extents.contains(&0))
    }

    /// Refuses ragged tiles, which only a kernel's `&mut View` can clip.
    #[inline]
    pub fn check_whole(&self, action: &str) -> Result<()> {
        if self.is_ragged() {
            return Err(invalid(format!(
                "cannot {action} tiles with a ragged edge; use the buffer that they were cut from"
            )));
        }
        Ok(())
    }

    /// A box within it, and the distance to that box's first element.
    pub fn slice(&self, ranges: [Range<usize>; N]) -> Result<(Self, usize)> {
        self.check_whole("slice")?;
        for (axis, (range, extent)) in ranges.iter().zip(self.extents).enumerate() {
            if range.start > range.end || range.end > extent {
                let place = if N == 1 {
                    String::new()
                } else {
                    format!("axis {axis} of ")
                };
                let fault = if range.start > range.end {
                    "is reversed"
                } else {
                    "is out of range"
                };
                return Err(invalid(format!(
                    "the slice {range:?} {fault}, for {place}a buffer of length {extent}"
                )));
            }
        }
        let extents = array::from_fn(|axis| ranges[axis].len());
        let start = |axis: usize| ranges[axis].start * self.strides[axis].unsigned_abs();
        let offset = if extents.contains(&0) {
            0
        } else {
            (0..N).map(start).sum()
        };
        Ok((
            Self {
                extents,
                edges: extents,
                ..*self
            },
            offset,
        ))
    }

    /// The elements at one index of the first axis, and the distance to the first of them. `M` is `N - 1`.
    pub fn row<const M: usize>(&self, index: usize) -> Result<(Shape<M>, usize)> {
        self.check_whole("take a row of")?;
        let rows = self.extents[0];
        if index >= rows {
            return Err(invalid(format!(
                "row {index} is out of range, for axis 0 of a buffer of length {rows}"
            )));
        }
        let mut ranges = self.extents.map(|extent| 0..extent);
        ranges[0] = index..index + 1;
        let (_, offset) = self.slice(ranges)?;
        Ok((self.with_axes(array::from_fn(|axis| axis + 1)), offset))
    }

    /// The same elements, where axis `k` is the present axis `axes[k]`.
    pub fn permuted(&self, axes: [usize; N]) -> Result<Self> {
        self.check_whole("permute")?;
        if let Some(missing) = (0..N).find(|axis| !axes.contains(axis)) {
            return Err(invalid(format!(
                "cannot permute the axes as {axes:?}, which lacks axis {missing}; name each of the {N} axes once, counting from 0"
            )));
        }
        Ok(self.with_axes(axes))
    }

    fn with_axes<const M: usize>(&self, axes: [usize; M]) -> Shape<M> {
        let extents = axes.map(|axis| self.extents[axis]);
        Shape {
            extents,
            strides: axes.map(|axis| self.strides[axis]),
            edges: extents,
            layout: self.layout,
        }
    }

    /// The same elements, in the same order, with other extents.
    pub fn reshape<const M: usize>(&self, extents: [usize; M]) -> Result<Shape<M>> {
        let (old, len) = (self.extents, self.len());
        if product(&extents) != Some(len) {
            return Err(invalid(format!(
                "cannot reshape {old:?} to {extents:?}: the new extents must multiply to {len}"
            )));
        }
        if !self.is_dense() {
            return Err(invalid(format!(
                "cannot reshape a part whose elements are not contiguous ({old:?}, with strides {:?}); copy it to a buffer first",
                self.strides
            )));
        }
        Ok(Shape::dense(extents, self.layout))
    }

    /// Tiles: `N` axes that pick one, then `N` within it. `M` is `2 * N`.
    pub fn tiles<const M: usize>(&self, tile: [usize; N]) -> Result<Shape<M>> {
        self.check_whole("tile")?;
        if tile.contains(&0) {
            return Err(invalid(format!(
                "a tile's extents must be at least 1, and are {tile:?}"
            )));
        }
        let mut tiles = Shape::dense([0; M], self.layout);
        for (axis, (extent, side)) in self.extents.into_iter().zip(tile).enumerate() {
            let (count, stride) = (extent.div_ceil(side), self.strides[axis]);
            let last = if count == 0 {
                side
            } else {
                extent - (count - 1) * side
            };
            // This can wrap only where there is one tile, or no element.
            tiles.strides[axis] = stride.wrapping_mul(side as isize);
            tiles.strides[N + axis] = stride;
            (tiles.extents[axis], tiles.edges[axis]) = (count, count);
            (tiles.extents[N + axis], tiles.edges[N + axis]) = (side, last);
        }
        Ok(tiles)
    }
}
