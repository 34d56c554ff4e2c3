//! The table's bytes as rows of cells, by `csv_core`. Cells are bytes, so text in an encoding
//! that has no byte-order mark is kept as it is.

use std::io::Read;

use csv_core::{QuoteStyle, ReadFieldResult, ReaderBuilder, WriterBuilder};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::MOST_COLUMNS;

pub const SEPARATORS: [u8; 4] = *b",;\t|";
/// The most lines that quotes can join into one row, which keeps reading linear.
const LONGEST_ROW: usize = 32;

pub type Cell = Vec<u8>;

/// A file's bytes after any byte-order mark has been applied. Every line ends with LF.
pub fn decode(file: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    let mut decoder = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(file);
    decoder.read_to_end(&mut text).expect("memory can be read");
    let mut before = 0;
    text.retain(|&byte| (std::mem::replace(&mut before, byte), byte) != (b'\r', b'\n'));
    text.iter_mut()
        .filter(|byte| **byte == b'\r')
        .for_each(|byte| *byte = b'\n');
    text.push(b'\n');
    text
}

/// Splits rows at one separator.
pub struct Reader {
    csv: csv_core::Reader,
    room: Vec<u8>,
}

impl Reader {
    /// A reader for any part of `text`.
    pub fn new(separator: u8, text: &[u8]) -> Self {
        let csv = ReaderBuilder::new().delimiter(separator).build();
        Self {
            csv,
            room: vec![0; text.len()],
        }
    }

    /// The cells of the row at the start of `text`, and its length, unless a quote stays open.
    pub fn row(&mut self, text: &[u8]) -> Option<(Vec<Cell>, usize)> {
        let (mut cells, mut length, mut breaks) = (Vec::new(), 0, 0);
        if text.starts_with(b"\n") {
            return Some((cells, 1));
        }
        self.csv.reset();
        while breaks < LONGEST_ROW {
            let spaces = text[length..]
                .iter()
                .take_while(|&&byte| byte == b' ')
                .count();
            length += if text[length + spaces..].starts_with(b"\"") {
                spaces
            } else {
                0
            };
            let (result, read, written) = self.csv.read_field(&text[length..], &mut self.room);
            let (ReadFieldResult::Field { record_end }, cell) = (result, &self.room[..written])
            else {
                break;
            };
            // A stray quote must not join lines up to the next quote, wherever that is.
            let source = text[length..length + read - 1].trim_ascii_end();
            if cell.contains(&b'\n')
                && !(source.ends_with(b"\"") && count(source, b'"') == 2 + 2 * count(cell, b'"'))
            {
                break;
            }
            // One cell stands for all beyond the limit, so that a line of commas takes no memory.
            if cells.len() < MOST_COLUMNS || !cell.is_empty() {
                cells.truncate(MOST_COLUMNS);
                cells.push(cell.to_vec());
            }
            (length, breaks) = (length + read, breaks + count(cell, b'\n'));
            if record_end && breaks < LONGEST_ROW {
                return Some((cells, length));
            }
        }
        None
    }
}

pub fn count(text: &[u8], wanted: u8) -> usize {
    text.iter().filter(|&&byte| byte == wanted).count()
}

/// Whether a spreadsheet would run a cell.
pub fn is_formula(cell: &[u8]) -> bool {
    let is_number = || str::from_utf8(cell).is_ok_and(|cell| cell.parse::<f64>().is_ok());
    matches!(cell.trim_ascii(), [b'=' | b'+' | b'-' | b'@', _, ..]) && !is_number()
}

/// Appends a row of one or more cells, with commas.
///
/// No spreadsheet is to find a formula in it. So text that starts like one gets an apostrophe,
/// and text that some spreadsheet would split is quoted.
pub fn write<'a>(text: &mut Vec<u8>, cells: impl IntoIterator<Item = &'a [u8]>) {
    for cell in cells {
        let cell = [&b"'"[..usize::from(is_formula(cell))], cell].concat();
        let style = match cell.iter().any(|byte| SEPARATORS.contains(byte)) {
            true => QuoteStyle::Always,
            false => QuoteStyle::Necessary,
        };
        let mut writer = WriterBuilder::new().quote_style(style).build();
        let mut room = vec![0; 2 * cell.len() + 3];
        let (_, _, field) = writer.field(&cell, &mut room);
        let (_, ending) = writer.delimiter(&mut room[field..]);
        text.extend(&room[..field + ending]);
    }
    text.pop();
    text.push(b'\n');
}
