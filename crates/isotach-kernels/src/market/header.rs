//! The banner and the size line.

use super::lines::{self, Lines};
use super::{ReadError, fields};
use crate::sparse::Csr;

const EXAMPLE: &str = "%%MatrixMarket matrix coordinate real general";

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Coordinate,
    Array,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Real,
    Integer,
    Complex,
    Pattern,
}

impl Field {
    #[inline]
    pub fn admits(self, value: f64) -> bool {
        value.is_finite()
            && (self != Self::Integer || value as i64 as f64 == value || value.fract() == 0.0)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Symmetry {
    General,
    /// Or Hermitian, which is the same for the real parts.
    Symmetric,
    Skew,
}

#[derive(Clone, Copy)]
pub struct Banner {
    pub format: Format,
    pub field: Field,
    pub symmetry: Symmetry,
}

impl Banner {
    /// Reads up to the banner or, if data comes first, up to the line before that.
    pub fn find(lines: &mut Lines) -> Result<Option<Self>, ReadError> {
        while let Some(line) = lines.next()? {
            let text = lines::text(line).to_lowercase();
            let words: Vec<_> = fields::split(text.trim_start().trim_start_matches('%'))
                .take(6)
                .collect();
            let is_data = !lines::is_blank(lines::without_comment(line));
            if let ["matrixmarket", words @ ..] = &words[..] {
                return Self::parse(words)
                    .map(Some)
                    .map_err(|reason| lines.error(reason));
            } else if is_data {
                lines.put_back();
                break;
            }
        }
        Ok(None)
    }

    fn parse(words: &[&str]) -> Result<Self, String> {
        let [object, format, field, symmetry] = words else {
            return Err(format!(
                "the banner needs four words, as in `{EXAMPLE}`, but has {}",
                fields::quoted(&words.join(" "))
            ));
        };
        choose("object", object, &[("matrix", ())])?;
        let formats = [("coordinate", Format::Coordinate), ("array", Format::Array)];
        let kinds = [
            ("real", Field::Real),
            ("double", Field::Real),
            ("integer", Field::Integer),
            ("unsigned-integer", Field::Integer),
            ("complex", Field::Complex),
            ("pattern", Field::Pattern),
        ];
        let symmetries = [
            ("general", Symmetry::General),
            ("symmetric", Symmetry::Symmetric),
            ("skew-symmetric", Symmetry::Skew),
            ("hermitian", Symmetry::Symmetric),
        ];
        let banner = Self {
            format: choose("format", format, &formats)?,
            field: choose("field", field, &kinds)?,
            symmetry: choose("symmetry", symmetry, &symmetries)?,
        };
        if (banner.format, banner.field) == (Format::Array, Field::Pattern) {
            return Err("an array file lists values, so its field cannot be `pattern`".into());
        }
        Ok(banner)
    }
}

fn choose<T: Copy>(what: &str, word: &str, choices: &[(&str, T)]) -> Result<T, String> {
    choices
        .iter()
        .find(|(name, _)| *name == word)
        .map(|&(_, choice)| choice)
        .ok_or_else(|| {
            let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
            format!(
                "the banner's {what} is {}; the choices are: {}",
                fields::quoted(word),
                names.join(", ")
            )
        })
}

pub struct Header {
    pub banner: Banner,
    pub rows: usize,
    pub cols: usize,
    /// The entries that the file must list.
    pub entries: usize,
    /// The number of the size line.
    pub line: u64,
}

impl Header {
    pub fn read(lines: &mut Lines) -> Result<Self, ReadError> {
        if let Some(banner) = Banner::find(lines)? {
            return Self::after(banner, lines);
        }
        let found = if is_archive(lines.ahead()) {
            "this is an archive; unpack it first (only gzip is read directly)".into()
        } else {
            lines
                .next_data()?
                .map_or("the file has no data".into(), |(_, text)| {
                    format!("found {}", fields::quoted(&text))
                })
        };
        Err(lines.error(format!(
            "expected a banner such as `{EXAMPLE}`, but {found}"
        )))
    }

    /// Reads the size line.
    pub fn after(banner: Banner, lines: &mut Lines) -> Result<Self, ReadError> {
        match lines.next_data()? {
            Some((line, text)) => {
                Self::parse(banner, line, &text).map_err(|reason| ReadError::at(line, reason))
            }
            None => Err(lines.error("the file ends before its size line")),
        }
    }

    fn parse(banner: Banner, line: u64, text: &str) -> Result<Self, String> {
        let sizes = match banner.format {
            Format::Coordinate => {
                fields::exactly(text, 3, "a size line with the rows, columns and entries")?
            }
            Format::Array => {
                fields::exactly(text, 2, "an array's size line, with the rows and columns")?
            }
        };
        let rows = fields::whole(sizes[0], "number of rows")?;
        let cols = fields::whole(sizes[1], "number of columns")?;
        if rows.max(cols) > Csr::MAX_SIDE {
            let (text, limit) = (fields::quoted(text), Csr::MAX_SIDE);
            return Err(format!(
                "the size {text} is too large: the limit is {limit} rows and as many columns"
            ));
        }
        if banner.symmetry != Symmetry::General && rows != cols {
            return Err(format!(
                "the banner claims a symmetry, which a {rows} by {cols} matrix cannot have"
            ));
        }
        let entries = match (banner.format, banner.symmetry) {
            (Format::Coordinate, _) => fields::whole(sizes[2], "number of entries")?,
            (Format::Array, Symmetry::General) => rows * cols,
            (Format::Array, Symmetry::Symmetric) => rows * (rows + 1) / 2,
            (Format::Array, Symmetry::Skew) => rows * rows.saturating_sub(1) / 2,
        };
        Ok(Self {
            banner,
            rows,
            cols,
            entries,
            line,
        })
    }
}

/// Whether the bytes start a tar, zip, bzip2, xz or Zstandard file. Matrix collections hand out tar files.
fn is_archive(bytes: &[u8]) -> bool {
    let marks: [(usize, &[u8]); 5] = [
        (257, b"ustar"),
        (0, b"PK\x03\x04"),
        (0, b"BZh"),
        (0, b"\xfd7zXZ"),
        (0, b"\x28\xb5\x2f\xfd"),
    ];
    marks
        .iter()
        .any(|&(at, mark)| bytes.get(at..).is_some_and(|rest| rest.starts_with(mark)))
}
