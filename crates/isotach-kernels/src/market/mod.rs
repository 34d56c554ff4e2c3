//! Matrix Market files.
//!
//! The readers take coordinate and array files, plain or gzipped, in time and memory that grow with
//! the text and not with what its header claims.
//!
//! ```
//! use isotach_kernels::market;
//!
//! let text = "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 4\n2 1 -1.0D+00\n";
//! let a = market::read_matrix(text.as_bytes())?;
//! assert_eq!((a.nonzeros(), a.get(0, 1)), (3, -1.0));
//! # Ok::<(), market::ReadError>(())
//! ```

mod entries;
mod error;
mod fields;
mod header;
mod lines;
mod write;

use std::io::Read;

use crate::checks::{append, filled};
use crate::sparse::Csr;
use entries::Entries;
pub use error::ReadError;
use error::no_memory;
use header::{Field, Header};
use lines::Lines;
pub use write::{write_matrix, write_vector};

/// Each row costs memory even if it is empty, so a file may claim this many, and
/// [`ROWS_PER_ENTRY`] more for each entry that it holds.
const FREE_ROWS: usize = 1 << 22;
const ROWS_PER_ENTRY: usize = 16;

/// Reads a real, integer or pattern matrix. The source needs no buffer.
///
/// Duplicates are summed, and a symmetric file's triangle is mirrored. Pattern entries are 1. Zeros
/// are kept from a coordinate file and dropped from an array file.
///
/// A matrix has at most [`Csr::MAX_SIDE`] rows and columns, and at most 2²² rows plus 16 for each
/// entry. A line has at most 16 MiB.
pub fn read_matrix(source: impl Read) -> Result<Csr, ReadError> {
    let mut lines = Lines::new(Box::new(source))?;
    let header = Header::read(&mut lines)?;
    let entries = Entries::read(&mut lines, &header, false)?;
    if header.rows > FREE_ROWS + ROWS_PER_ENTRY * header.entries {
        let (rows, entries) = (header.rows, header.entries);
        let reason = format!(
            "{rows} rows are too many for {entries} entries: the limit is {FREE_ROWS}, plus {ROWS_PER_ENTRY} for each entry"
        );
        return Err(ReadError::at(header.line, reason));
    }
    entries.assemble(&header)
}

/// Reads a vector of `len` numbers: a matrix with one column or one row or, where the first line
/// that is not a comment is no banner, just the numbers.
pub fn read_vector(source: impl Read, len: usize) -> Result<Vec<f64>, ReadError> {
    let mut lines = Lines::new(Box::new(source))?;
    let Some(banner) = header::Banner::find(&mut lines)? else {
        return read_list(&mut lines, len);
    };
    let header = Header::after(banner, &mut lines)?;
    let (rows, cols) = (header.rows, header.cols);
    if (rows, cols) != (len, 1) && (rows, cols) != (1, len) {
        return Err(ReadError::at(
            header.line,
            format!("the file is {rows} by {cols}, but a vector of {len} is needed"),
        ));
    }
    let matrix = Entries::read(&mut lines, &header, true)?.assemble(&header)?;
    let mut vector = filled(0.0, len).map_err(no_memory)?;
    matrix
        .entries()
        .for_each(|(row, col, value)| vector[row + col] = value);
    Ok(vector)
}

/// Reads bare numbers, one to a line or all on one line. Several columns could be indices and values.
fn read_list(lines: &mut Lines, len: usize) -> Result<Vec<f64>, ReadError> {
    let (mut vector, mut filled_lines) = (Vec::new(), 0);
    while let Some((line, text)) = lines.next_data()? {
        filled_lines += 1;
        for field in fields::split(&text) {
            if vector.len() == len {
                return Err(ReadError::at(
                    line,
                    format!("there are more than the {len} numbers that are needed"),
                ));
            }
            let value = fields::value(field, Field::Real);
            let value = value.map_err(|reason| ReadError::at(line, reason))?;
            append(&mut vector, [value]).map_err(no_memory)?;
        }
        if filled_lines > 1 && vector.len() > filled_lines {
            return Err(ReadError::at(
                line,
                "a list without a banner has one number to a line, or all on one line",
            ));
        }
    }
    if vector.len() < len {
        return Err(lines.error(format!(
            "the file ends after {} of the {len} numbers that are needed",
            vector.len()
        )));
    }
    Ok(vector)
}
