//! What can be known before a solve about whether a matrix suits the method.

use std::fmt;

use crate::checks::reserved;
use crate::sparse::Csr;

/// Why there is no solver for a matrix.
///
/// Fields count rows and columns from 0. Messages count them from 1, as files do.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Refusal {
    /// The matrix is not square.
    #[non_exhaustive]
    NotSquare {
        /// Its rows.
        rows: usize,
        /// Its columns.
        cols: usize,
    },
    /// An entry differs from its mirror image by more than a relative 10⁻¹⁴.
    #[non_exhaustive]
    NotSymmetric {
        /// The entry's row.
        row: usize,
        /// The entry's column.
        col: usize,
        /// Its value.
        value: f64,
        /// The value at `(col, row)`.
        mirror: f64,
    },
    /// A diagonal entry is not positive, or another entry makes a 2 × 2 minor negative.
    #[non_exhaustive]
    NotPositiveDefinite {
        /// The entry's row.
        row: usize,
        /// The entry's column.
        col: usize,
        /// Its value.
        value: f64,
    },
    /// The device failed, or memory ran out.
    Failed(isotach::Error),
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NotSquare { rows, cols } => {
                write!(f, "the matrix is not square: it is {rows} by {cols}")
            }
            Self::NotSymmetric {
                row,
                col,
                value,
                mirror,
            } => {
                let (i, j) = (row + 1, col + 1);
                write!(
                    f,
                    "the matrix is not symmetric: entry ({i}, {j}) is {value:?}, but ({j}, {i}) is {mirror:?}"
                )
            }
            Self::NotPositiveDefinite { row, col, value } => {
                let (i, j) = (row + 1, col + 1);
                write!(
                    f,
                    "the matrix is not positive definite: entry ({i}, {j}) is {value:?}"
                )?;
                if i != j {
                    write!(
                        f,
                        ", and its square exceeds the product of ({i}, {i}) and ({j}, {j})"
                    )?;
                }
                Ok(())
            }
            Self::Failed(ref error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Refusal {}

impl From<isotach::Error> for Refusal {
    fn from(error: isotach::Error) -> Self {
        Self::Failed(error)
    }
}

/// Lets `?` pass a refusal on from a function that returns [`isotach::Result`].
impl From<Refusal> for isotach::Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Failed(error) => error,
            _ => crate::checks::invalid(refusal.to_string()),
        }
    }
}

/// The diagonal of a matrix that passes every check.
pub(super) fn checked_diagonal(matrix: &Csr) -> Result<Vec<f64>, Refusal> {
    check_symmetry(matrix)?;
    let mut diagonal = reserved(matrix.rows())?;
    diagonal.extend((0..matrix.rows()).map(|row| matrix.get(row, row)));
    if let Some(row) = diagonal
        .iter()
        .position(|&value| value <= 0.0 || value.is_nan())
    {
        return Err(Refusal::NotPositiveDefinite {
            row,
            col: row,
            value: diagonal[row],
        });
    }
    check_minors(matrix, &diagonal)?;
    Ok(diagonal)
}

fn check_symmetry(matrix: &Csr) -> Result<(), Refusal> {
    // Lets through a last digit that an assembly or a printer rounded differently.
    const ROUNDING: f64 = 1e-14;
    let (rows, cols) = (matrix.rows(), matrix.cols());
    if rows != cols {
        return Err(Refusal::NotSquare { rows, cols });
    }
    matrix
        .entries()
        .filter(|(row, col, _)| row != col)
        .try_for_each(|(row, col, value)| {
            let mirror = matrix.get(col, row);
            if value == mirror || ((value - mirror) / value).abs() <= ROUNDING {
                return Ok(());
            }
            Err(Refusal::NotSymmetric {
                row,
                col,
                value,
                mirror,
            })
        })
}

/// Finds a negative 2 × 2 minor, which the iteration would miss if b lacked that direction.
fn check_minors(matrix: &Csr, diagonal: &[f64]) -> Result<(), Refusal> {
    // Roots keep the product in range, and the margin covers their rounding.
    const MARGIN: f64 = 1.0 + 8.0 * f64::EPSILON;
    matrix.entries().try_for_each(|(row, col, value)| {
        let (a, b, size) = (diagonal[row], diagonal[col], value.abs());
        if size > a.min(b) && size / a.sqrt() > MARGIN * b.sqrt() {
            return Err(Refusal::NotPositiveDefinite { row, col, value });
        }
        Ok(())
    })
}
