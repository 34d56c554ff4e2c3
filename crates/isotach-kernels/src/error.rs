//! What can go wrong in building or solving a system.

use std::collections::TryReserveError;
use std::fmt;

/// A result with this crate's [`Error`].
pub type Result<T> = std::result::Result<T, Error>;

/// Why an operation was refused or failed.
///
/// Fields count rows and columns from 0. Messages count them from 1, as files do.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// An argument breaks the function's stated rules.
    Argument(String),
    /// The host has too little memory.
    OutOfMemory,
    /// The matrix is not square.
    #[non_exhaustive]
    NotSquare {
        /// Its rows.
        rows: usize,
        /// Its columns.
        cols: usize,
    },
    /// An entry differs from its mirror image by more than rounding.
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
    /// A diagonal entry is not positive, or an entry outweighs the two diagonal entries in line with it.
    #[non_exhaustive]
    NotPositiveDefinite {
        /// The entry's row.
        row: usize,
        /// The entry's column.
        col: usize,
        /// Its value.
        value: f64,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Argument(ref message) => f.write_str(message),
            Self::OutOfMemory => f.write_str("there is not enough memory for the matrix"),
            Self::NotSquare { rows, cols } => {
                write!(
                    f,
                    "the matrix is not square: it has {rows} rows and {cols} columns"
                )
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
                f.write_str("the matrix is not positive definite: ")?;
                if i == j {
                    write!(f, "diagonal entry ({i}, {i}) is {value:?}")
                } else {
                    write!(
                        f,
                        "entry ({i}, {j}) is {value:?}, and its square exceeds the product of ({i}, {i}) and ({j}, {j})"
                    )
                }
            }
        }
    }
}

impl std::error::Error for Error {}

impl From<TryReserveError> for Error {
    fn from(_: TryReserveError) -> Self {
        Self::OutOfMemory
    }
}

/// An empty vector with room for `capacity` elements, or an error where `Vec` would abort.
pub(crate) fn reserved<T>(capacity: usize) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    vector.try_reserve_exact(capacity)?;
    Ok(vector)
}

/// `vec![value; len]`, or an error where that would abort.
pub(crate) fn filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let mut vector = reserved(len)?;
    vector.resize(len, value);
    Ok(vector)
}
