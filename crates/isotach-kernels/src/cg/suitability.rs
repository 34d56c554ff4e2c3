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
    /// An entry aᵢⱼ differs from its mirror image by more than 10⁻¹³ √(aᵢᵢ aⱼⱼ).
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

/// For `isotach-mpi`, whose ranks agree on the refusal that one process would give.
#[doc(hidden)]
impl Refusal {
    /// A refusal for an entry, as words that sort in the order of the checks.
    pub fn to_words(&self) -> Option<[u64; 5]> {
        let (check, row, col, value, mirror) = match *self {
            Self::NotSymmetric {
                row,
                col,
                value,
                mirror,
            } => (0, row, col, value, mirror),
            Self::NotPositiveDefinite { row, col, value } => {
                (1 + u64::from(row != col), row, col, value, 0.0)
            }
            _ => return None,
        };
        Some([
            check,
            row as u64,
            col as u64,
            value.to_bits(),
            mirror.to_bits(),
        ])
    }

    /// Undoes [`Self::to_words`].
    pub fn from_words([check, row, col, value, mirror]: [u64; 5]) -> Self {
        let (row, col) = (row as usize, col as usize);
        let (value, mirror) = (f64::from_bits(value), f64::from_bits(mirror));
        match check {
            0 => Self::NotSymmetric {
                row,
                col,
                value,
                mirror,
            },
            _ => Self::NotPositiveDefinite { row, col, value },
        }
    }
}

/// The first check.
pub fn check_square(rows: usize, cols: usize) -> Result<(), Refusal> {
    if rows != cols {
        return Err(Refusal::NotSquare { rows, cols });
    }
    Ok(())
}

/// An entry as `([row, column], value, the diagonal entry of its row)`.
pub type Entry = ([usize; 2], f64, f64);

/// The diagonal of a square matrix's `rows`, from row `first` on, if they pass the other checks.
///
/// An entry is checked where its mirror image is. So `foreign` has the other rows' entries in the
/// columns that match these rows, and entries in any other column are left to others.
pub fn checked_diagonal(rows: &Csr, first: usize, foreign: &[Entry]) -> Result<Vec<f64>, Refusal> {
    let mut diagonal = reserved(rows.rows())?;
    diagonal.extend((0..rows.rows()).map(|row| rows.get(row, first + row)));
    let own = first..first + rows.rows();
    let entries = || {
        (rows.entries())
            .filter(|&(row, col, _)| first + row != col && own.contains(&col))
            .map(|(row, col, value)| ([first + row, col], value, diagonal[row]))
            .chain(foreign.iter().copied())
    };
    let mirror = |[row, col]: [usize; 2]| rows.get(col - first, row);
    let diagonals = |[_, col]: [usize; 2], of_row| [of_row, diagonal[col - first]];

    let asymmetric = entries()
        .filter(|&(at, value, of_row)| differ(value, mirror(at), diagonals(at, of_row)))
        .min_by_key(|entry| entry.0);
    if let Some(([row, col], value, _)) = asymmetric {
        return Err(Refusal::NotSymmetric {
            row,
            col,
            value,
            mirror: mirror([row, col]),
        });
    }
    let not_positive = (own.clone().zip(&diagonal))
        .find(|(_, value)| **value <= 0.0 || value.is_nan())
        .map(|(row, &value)| ([row, row], value, value));
    let too_large = || {
        entries()
            .filter(|&(at, value, of_row)| has_negative_minor(value, diagonals(at, of_row)))
            .min_by_key(|entry| entry.0)
    };
    match not_positive.or_else(too_large) {
        Some(([row, col], value, _)) => Err(Refusal::NotPositiveDefinite { row, col, value }),
        None => Ok(diagonal),
    }
}

/// Whether an entry and its mirror image differ by more than an assembly's rounding. An entry is a
/// sum of terms as large as the diagonal, so where they cancel it may be nothing but rounding.
fn differ(value: f64, mirror: f64, [a, b]: [f64; 2]) -> bool {
    const ROUNDING: f64 = 1e-13;
    if value == mirror {
        return false;
    }
    let size = (a.abs().sqrt() * b.abs().sqrt()).max(value.abs());
    let asymmetry = (value - mirror).abs() / size;
    asymmetry > ROUNDING || asymmetry.is_nan()
}

/// Whether an entry makes a 2 × 2 minor negative, which the iteration would miss if b lacked that direction.
fn has_negative_minor(value: f64, [a, b]: [f64; 2]) -> bool {
    // Roots keep the product in range, and the margin covers their rounding.
    const MARGIN: f64 = 1.0 + 8.0 * f64::EPSILON;
    value.abs() > a.min(b) && value.abs() / a.sqrt() > MARGIN * b.sqrt()
}
