//! Model problems on regular grids.

use std::ops::Range;

use isotach::Result;

use super::Csr;
use crate::checks::{check_memory, invalid, reserved};

/// The neighbours of a grid point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stencil {
    /// The 4 nearest, on a square.
    FivePoint,
    /// The 6 nearest, in a cube.
    SevenPoint,
    /// All 26 that touch it, in a cube.
    TwentySevenPoint,
}

impl Stencil {
    /// The points of its grid, with `side` along each edge. It is an error if no matrix has so many rows.
    #[doc(hidden)]
    pub fn points(self, side: usize) -> Result<usize> {
        let points = side.saturating_mul(side).saturating_mul(self.depth(side));
        if points > Csr::MAX_SIDE {
            let limit = Csr::MAX_SIDE;
            return Err(invalid(format!(
                "a grid of side {side} is too large: the limit is {limit} points"
            )));
        }
        Ok(points)
    }

    fn depth(self, side: usize) -> usize {
        if self == Self::FivePoint { 1 } else { side }
    }

    /// The steps `[z, y, x]` to the point and its neighbours, in ascending order.
    fn steps(self) -> Vec<[isize; 3]> {
        let cube = (0..27).map(|k: isize| [k / 9 - 1, k / 3 % 3 - 1, k % 3 - 1]);
        let wanted = |[z, y, x]: &[isize; 3]| match self {
            Self::FivePoint => *z == 0 && y.abs() + x.abs() <= 1,
            Self::SevenPoint => z.abs() + y.abs() + x.abs() <= 1,
            Self::TwentySevenPoint => true,
        };
        cube.filter(wanted).collect()
    }
}

impl Csr {
    /// The negative Laplacian on a grid with `side` points along each edge, and zero beyond them.
    ///
    /// The diagonal is 4, 6 or 26, and each neighbour inside the grid is −1. A matrix that the host
    /// has no memory for is refused before any of it is made.
    pub fn laplacian(stencil: Stencil, side: usize) -> Result<Self> {
        Self::laplacian_rows(stencil, side, 0..stencil.points(side)?)
    }

    /// For the command's ranks: only some rows of [`Csr::laplacian`], with all of its columns.
    #[doc(hidden)]
    pub fn laplacian_rows(stencil: Stencil, side: usize, rows: Range<usize>) -> Result<Self> {
        let (depth, cols) = (stencil.depth(side), stencil.points(side)?);
        if rows.end > cols {
            return Err(invalid(format!(
                "rows {rows:?} are outside a grid of {cols} points"
            )));
        }
        let steps = stencil.steps();
        let diagonal = (steps.len() - 1) as f64;
        check_memory("the matrix", rows.len() * (12 * steps.len() + 8))?;
        let mut values = reserved(rows.len() * steps.len())?;
        let mut columns = reserved(rows.len() * steps.len())?;
        let mut starts = reserved(rows.len() + 1)?;
        starts.push(0);
        for row in rows {
            let (z, y, x) = (row / (side * side), row / side % side, row % side);
            for &[dz, dy, dx] in &steps {
                let (z, y, x) = (
                    z.wrapping_add_signed(dz),
                    y.wrapping_add_signed(dy),
                    x.wrapping_add_signed(dx),
                );
                if z < depth && y < side && x < side {
                    let col = (z * side + y) * side + x;
                    columns.push(col as u32);
                    values.push(if col == row { diagonal } else { -1.0 });
                }
            }
            starts.push(values.len());
        }
        Ok(Self {
            cols,
            starts,
            columns,
            values,
        })
    }
}
