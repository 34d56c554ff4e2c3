//! The lines after the header.

use super::error::no_memory;
use super::fields::{self, Plain};
use super::header::{Field, Format, Header, Symmetry};
use super::{Lines, ReadError};
use crate::checks::{append, reserved};
use crate::sparse::{Csr, Triplet};

/// A file's entries in its own order. Of a complex value only the size is kept.
#[derive(Default)]
pub struct Entries {
    triplets: Vec<Triplet>,
    /// `(entry, line)` wherever an entry of a coordinate file does not follow straight on from the one before.
    jumps: Vec<(usize, u64)>,
    keeps_negative_zeros: bool,
}

impl Entries {
    /// Reads to the end of the file. Storage grows with what is found, never with what is claimed.
    ///
    /// An array's zeros are dropped, but a vector needs the negative ones to read back exactly.
    pub fn read(lines: &mut Lines, header: &Header, is_vector: bool) -> Result<Self, ReadError> {
        let mut entries = Self {
            keeps_negative_zeros: is_vector,
            ..Self::default()
        };
        match header.banner.format {
            Format::Coordinate => entries.read_coordinates(lines, header)?,
            Format::Array => entries.read_array(lines, header)?,
        }
        if lines.next_data()?.is_some() {
            let (count, line) = (header.entries, header.line);
            return Err(lines.error(format!(
                "there are more entries than the {count} that line {line} calls for"
            )));
        }
        Ok(entries)
    }

    fn read_coordinates(&mut self, lines: &mut Lines, header: &Header) -> Result<(), ReadError> {
        let (rows, cols, kind) = (header.rows, header.cols, header.banner.field);
        let (count, wanted) = match kind {
            Field::Pattern => (2, "a row and a column (the banner says `pattern`)"),
            Field::Real | Field::Integer => (3, "a row, a column and a value"),
            Field::Complex => (4, "a row, a column, and a real and an imaginary part"),
        };
        let plain = |line: &mut Plain| {
            Some(Triplet {
                row: line.index(rows)?,
                col: line.index(cols)?,
                value: line.value(kind)?,
            })
        };
        let general = |text: &str| {
            let found = fields::exactly(text, count, wanted)?;
            Ok(Triplet {
                row: fields::index(found[0], "row index", rows)?,
                col: fields::index(found[1], "column index", cols)?,
                value: value(&found[2..], kind)?,
            })
        };
        let mut expected_line = 0;
        for entry in 0..header.entries {
            let triplet = next_entry(lines, header, entry, plain, general)?;
            if header.banner.symmetry == Symmetry::Skew
                && triplet.row == triplet.col
                && triplet.value != 0.0
            {
                return Err(lines.error("a skew-symmetric matrix has only zeros on its diagonal"));
            }
            if lines.number() != expected_line {
                append(&mut self.jumps, [(entry, lines.number())]).map_err(no_memory)?;
            }
            expected_line = lines.number() + 1;
            append(&mut self.triplets, [triplet]).map_err(no_memory)?;
        }
        Ok(())
    }

    fn read_array(&mut self, lines: &mut Lines, header: &Header) -> Result<(), ReadError> {
        let kind = header.banner.field;
        let (count, wanted) = match kind {
            Field::Complex => (2, "a real and an imaginary part"),
            _ => (
                1,
                "one value (an array file lists one to a line, column by column)",
            ),
        };
        let general = |text: &str| value(&fields::exactly(text, count, wanted)?, kind);
        let top = |col| match header.banner.symmetry {
            Symmetry::General => 0,
            Symmetry::Symmetric => col,
            Symmetry::Skew => col + 1,
        };
        let places = (0..header.cols as u32)
            .flat_map(|col| (top(col)..header.rows as u32).map(move |row| (row, col)));
        for (entry, (row, col)) in (0..header.entries).zip(places) {
            let value = next_entry(lines, header, entry, |line| line.value(kind), general)?;
            if value != 0.0 || self.keeps_negative_zeros && value.is_sign_negative() {
                append(&mut self.triplets, [Triplet { row, col, value }]).map_err(no_memory)?;
            }
        }
        Ok(())
    }

    /// The line of a coordinate file's entry.
    fn line_of(&self, entry: usize) -> u64 {
        let (first, line) =
            self.jumps[self.jumps.partition_point(|&(first, _)| first <= entry) - 1];
        line + (entry - first) as u64
    }

    pub fn assemble(self, header: &Header) -> Result<Csr, ReadError> {
        let mirror = match header.banner.symmetry {
            Symmetry::General => None,
            Symmetry::Symmetric => Some(1.0),
            Symmetry::Skew => Some(-1.0),
        };
        let matrix =
            Csr::assemble(header.rows, header.cols, &self.triplets, mirror).map_err(no_memory)?;
        // Both faults need two entries in one place, which few files have.
        let images = self
            .triplets
            .iter()
            .filter(|t| mirror.is_some() && t.row != t.col)
            .count();
        let has_duplicates = matrix.nonzeros() < self.triplets.len() + images;
        if has_duplicates && mirror.is_some() {
            self.check_one_triangle()?;
        }
        if header.banner.field == Field::Complex {
            return Err(ReadError::Complex {
                rows: header.rows,
                cols: header.cols,
                nonzeros: matrix.nonzeros(),
            });
        }
        if has_duplicates && !matrix.entries().all(|(_, _, value)| value.is_finite()) {
            let overflows = |t: &Triplet| !matrix.get(t.row as usize, t.col as usize).is_finite();
            let line = self
                .triplets
                .iter()
                .rposition(overflows)
                .map_or(header.line, |entry| self.line_of(entry));
            return Err(ReadError::at(
                line,
                "this entry and its duplicates have a sum too large for double precision",
            ));
        }
        Ok(matrix)
    }

    /// An entry given on both sides of the diagonal may be meant once or twice.
    fn check_one_triangle(&self) -> Result<(), ReadError> {
        let side = |upper: bool| {
            let entries = self.triplets.iter().enumerate();
            entries.filter(move |(_, t)| t.row != t.col && (t.row < t.col) == upper)
        };
        if side(false).next().is_none() {
            return Ok(());
        }
        let mut upper = reserved(side(true).count()).map_err(no_memory)?;
        upper.extend(side(true).map(|(entry, t)| ((t.col, t.row), entry)));
        upper.sort_unstable();
        for (entry, t) in side(false) {
            if let Ok(k) = upper.binary_search_by_key(&(t.row, t.col), |&(place, _)| place) {
                let (a, b) = (self.line_of(entry), self.line_of(upper[k].1));
                let reason = format!(
                    "this entry mirrors the one on line {}, but a symmetric file stores one triangle; \
                     remove the other, or write `general` in the banner",
                    a.min(b)
                );
                return Err(ReadError::at(a.max(b), reason));
            }
        }
        Ok(())
    }
}

/// Reads entry number `entry` with `plain` or, where that declines, with `general`.
#[inline]
fn next_entry<T>(
    lines: &mut Lines,
    header: &Header,
    entry: usize,
    plain: impl Fn(&mut Plain) -> Option<T>,
    general: impl Fn(&str) -> Result<T, String>,
) -> Result<T, ReadError> {
    let mut line = Plain(lines.ahead());
    if let Some(found) = plain(&mut line)
        && let Some(left) = line.end()
    {
        lines.skip(lines.ahead().len() - left);
        return Ok(found);
    }
    match lines.next_data()? {
        Some((line, text)) => general(&text).map_err(|reason| ReadError::at(line, reason)),
        None => {
            let (count, line) = (header.entries, header.line);
            Err(lines.error(format!(
                "the file ends after {entry} of the {count} entries that line {line} calls for"
            )))
        }
    }
}

fn value(found: &[&str], kind: Field) -> Result<f64, String> {
    match kind {
        Field::Pattern => Ok(1.0),
        Field::Real | Field::Integer => fields::value(found[0], kind),
        Field::Complex => Ok(fields::value(found[0], kind)?
            .abs()
            .max(fields::value(found[1], kind)?.abs())),
    }
}
