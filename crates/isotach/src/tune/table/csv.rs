//! The table's bytes as rows of cells, by `csv_core`. Cells are bytes, so text in an encoding
//! that has no byte-order mark is kept as it is.

use std::borrow::Cow;
use std::io::Read;

use csv_core::{QuoteStyle, ReadFieldResult, Reader, WriterBuilder};
use encoding_rs_io::DecodeReaderBytesBuilder;

pub const SEPARATORS: [u8; 3] = *b",;\t";
pub const MOST_COLUMNS: usize = 256;
/// The most lines that quotes can join into one row, which keeps reading linear.
const LONGEST_ROW: usize = 32;

pub type Cell = Vec<u8>;

/// A file's bytes after any byte-order mark has been applied. Every line ends with LF.
pub fn decode(file: &[u8]) -> Vec<u8> {
    let (mut text, mut builder) = (Vec::new(), DecodeReaderBytesBuilder::new());
    let mut decoder = builder.utf8_passthru(true).strip_bom(true).build(file);
    decoder.read_to_end(&mut text).expect("memory can be read");
    let mut before = 0;
    text.retain(|&byte| (std::mem::replace(&mut before, byte), byte) != (b'\r', b'\n'));
    let unified = |byte| if byte == b'\r' { b'\n' } else { byte };
    text.into_iter().map(unified).chain(*b"\n").collect()
}

/// The cells of the row at the start of `text`, and its length, unless a quote stays open.
/// There is `room` for all of the text.
pub fn read(reader: &mut Reader, text: &[u8], room: &mut [u8]) -> Option<(Vec<Cell>, usize)> {
    let (mut cells, mut length, mut lines) = (Vec::new(), 0, 1);
    reader.reset();
    loop {
        let spaces = text[length..].iter().position(|&byte| byte != b' ')?;
        length += spaces * usize::from(text[length + spaces] == b'"');
        let (result, read, written) = reader.read_field(&text[length..], room);
        let (ReadFieldResult::Field { record_end }, cell) = (result, &room[..written]) else {
            return None;
        };
        // A stray quote must not join lines up to the next quote, wherever that is.
        let source = text[length..length + read - 1].trim_ascii_end();
        let is_closed = source.ends_with(b"\"") && count(source, b'"') == 2 + 2 * count(cell, b'"');
        (length, lines) = (length + read, lines + count(cell, b'\n'));
        if lines > LONGEST_ROW || cell.contains(&b'\n') && !is_closed {
            return None;
        }
        // One cell stands for all beyond the limit, so that a line of commas takes no memory.
        if cells.len() < MOST_COLUMNS || !cell.is_empty() {
            cells.truncate(MOST_COLUMNS);
            cells.push(cell.to_vec());
        }
        if record_end {
            return Some((cells, length));
        }
    }
}

pub fn count(text: &[u8], wanted: u8) -> usize {
    text.iter().filter(|&&byte| byte == wanted).count()
}

/// A cell without the spaces and quotes around it.
pub fn text(cell: &[u8]) -> Cow<'_, str> {
    let is_margin = |c: char| c.is_whitespace() || c == '"' || c == '\u{1a}';
    let lossy = |_| String::from_utf8_lossy(cell.trim_ascii());
    str::from_utf8(cell).map_or_else(lossy, |text| text.trim_matches(is_margin).into())
}

/// Whether a spreadsheet would run a cell.
pub fn is_formula(cell: &[u8]) -> bool {
    let text = text(cell);
    matches!(text.as_bytes(), [b'=' | b'+' | b'-' | b'@', _, ..]) && text.parse::<f64>().is_err()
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
