//! Cuts runs of row-major positions into rectangles.

use std::ops::Range;

/// The rows of a tile: enough to use all of a cache line of any element but a byte.
pub const TILE_ROWS: usize = 64;

/// Positions as rows, stacked in planes. Neither size is 0.
#[derive(Clone, Copy)]
pub struct Grid {
    /// The positions in a row.
    pub columns: usize,
    /// The rows in a plane.
    pub height: usize,
}

/// Part of one plane.
#[derive(Clone, Copy, Debug)]
pub struct Rectangle {
    /// Its plane.
    pub plane: usize,
    /// Its first row within that.
    pub row: usize,
    /// Its first column.
    pub column: usize,
    /// Its height.
    pub rows: usize,
    /// Its width.
    pub columns: usize,
}

impl Grid {
    /// The position of a rectangle's first corner.
    #[inline]
    pub fn position(&self, part: &Rectangle) -> usize {
        (part.plane * self.height + part.row) * self.columns + part.column
    }

    /// The fewest rectangles that cover `range`, in order, with at most `most_rows` each.
    #[inline]
    pub fn cover(self, range: Range<usize>, most_rows: usize) -> impl Iterator<Item = Rectangle> {
        let Range { mut start, end } = range;
        std::iter::from_fn(move || {
            let left = end.checked_sub(start).filter(|&left| left > 0)?;
            let (line, column) = (start / self.columns, start % self.columns);
            let (plane, row) = (line / self.height, line % self.height);
            let columns = left.min(self.columns - column);
            let rows = match columns == self.columns {
                true => (left / columns).min(self.height - row).min(most_rows),
                false => 1,
            };
            start += rows * columns;
            Some(Rectangle {
                plane,
                row,
                column,
                rows,
                columns,
            })
        })
    }
}

impl Rectangle {
    /// Itself in strips of at most `width` columns, from the left.
    #[inline]
    pub fn strips(self, width: usize) -> impl Iterator<Item = Self> {
        (0..self.columns).step_by(width).map(move |skipped| Self {
            column: self.column + skipped,
            columns: width.min(self.columns - skipped),
            ..self
        })
    }
}
