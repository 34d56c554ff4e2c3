//! The tuning table as text. `docs/tuning.md` defines the format.

mod csv;
mod row;
#[cfg(test)]
mod tests;

pub use row::{Key, Row};

use csv_core::ReaderBuilder;

use crate::host::warning::warn;
use csv::{Cell, MOST_COLUMNS, SEPARATORS, text};
use row::KNOWN;

/// The most damaged rows that get a warning each.
const MOST_WARNINGS: usize = 20;
/// The most cells, which bounds the memory that a file can ask for.
const MOST_CELLS: usize = 4 << 20;

/// The rows that could be read, with all that this release does not understand of them.
#[derive(Default)]
pub struct Table {
    pub rows: Vec<Row>,
    /// Each line that could not be read, and why.
    pub damage: Vec<String>,
    /// The known columns, and then the file's others.
    columns: Vec<Cell>,
    /// As they are to be written.
    comments: Vec<u8>,
    /// While it is read: for each column of the latest header, its place in `columns`.
    places: Vec<usize>,
}

impl Table {
    /// Reads what it can of a file that messages call `name`.
    pub fn parse(file: &[u8], name: &str) -> Self {
        let (mut table, text) = (Self::default(), csv::decode(file));
        table.columns = row::columns().map(Cell::from).collect();
        let separator = text.split(|&byte| byte == b'\n').find_map(separator_of);
        let delimiter = separator.unwrap_or(b',');
        let mut reader = ReaderBuilder::new().delimiter(delimiter).build();
        let (mut rest, mut room, mut line, mut rows) = (&text[..], vec![0; text.len()], 1, 0);
        while let Some(end) = rest.iter().position(|&byte| byte == b'\n') {
            let origin = format!("{name}, line {line}");
            rows += usize::from(end > 0);
            if rows * table.columns.len() > MOST_CELLS {
                let why = format!("the table has over {MOST_CELLS} cells; the rest is not read");
                table.damage.insert(0, format!("{origin}: {why}"));
                break;
            }
            let row = match rest[0] {
                b'#' | b'\n' => Some((vec![rest[..end].to_vec()], end + 1)),
                _ => csv::read(&mut reader, rest, &mut room),
            };
            let added = match row {
                Some((cells, end)) => table.add(&origin, cells, separator.is_some()).map(|()| end),
                None => Err("its quotes do not match".to_owned()),
            };
            // Damage costs only its first line, so a stray quote cannot swallow the rows after it.
            let length = added.unwrap_or_else(|why| {
                (table.damage).push(format!("{origin}: {why:.200}; the row is ignored"));
                end + 1
            });
            (line, rest) = (line + csv::count(&rest[..length], b'\n'), &rest[length..]);
        }
        table
    }

    /// Takes a blank, a comment, a header, a title or a row.
    fn add(&mut self, origin: &str, cells: Vec<Cell>, has_header: bool) -> Result<(), String> {
        let filled = Vec::from_iter((0..cells.len()).filter(|&k| !text(&cells[k]).is_empty()));
        let (found, expected) = (cells.len(), self.places.len());
        // Spreadsheets may leave out empty cells at the end, or add some.
        let needed = self.places.iter().rposition(|&place| place < KNOWN);
        match filled[..] {
            [] => {}
            [k, ..] if text(&cells[k]).starts_with('#') => self.comment(&cells[k..].join(&b',')),
            // Tables that have been joined end to end have a header each.
            _ if is_header(cells.iter().map(Vec::as_slice)) => self.header(&cells)?,
            [title] if expected == 0 && has_header => self.comment(&cells[title]),
            _ if expected == 0 => Err("it is not a header, with `kernel` and `device`")?,
            [.., last] if last >= expected || needed >= Some(found) => Err(format!(
                "it has {found} cells, and the header has {expected}"
            ))?,
            _ => {
                let mut ordered = vec![Cell::new(); self.columns.len()];
                (self.places.iter().zip(cells)).for_each(|(&place, cell)| ordered[place] = cell);
                (self.rows).push(Row::parse(origin, ordered, &self.columns)?);
            }
        }
        Ok(())
    }

    /// Keeps a comment to the letter, unless it needs quotes to stay one line of mere text.
    fn comment(&mut self, words: &[u8]) {
        let mark = if words.starts_with(b"#") { "" } else { "# " };
        let words = [mark.as_bytes(), words].concat();
        let mut parts = words.split(|byte| SEPARATORS.contains(byte));
        match parts.any(csv::is_formula) || words.contains(&b'\n') {
            true => csv::write(&mut self.comments, [&words[..]]),
            false => self.comments.extend(words.iter().chain(b"\n")),
        }
    }

    fn header(&mut self, cells: &[Cell]) -> Result<(), String> {
        if cells.len() + self.columns.len() > MOST_COLUMNS + KNOWN {
            return Err(format!("the table has over {MOST_COLUMNS} columns"));
        }
        let mut places = Vec::new();
        for cell in cells {
            let mut alike = (0..self.columns.len()).filter(|&k| is_named(cell, &self.columns[k]));
            let place = alike.find(|k| *k < KNOWN || !places.contains(k));
            if place.is_some_and(|k| places.contains(&k)) {
                return Err(format!("the header has two columns `{}`", text(cell)));
            }
            self.columns.extend(place.is_none().then(|| cell.clone()));
            places.push(place.unwrap_or(self.columns.len() - 1));
        }
        self.places = places;
        Ok(())
    }

    /// Puts a measurement in the place of any earlier one, whose other columns it keeps, unless only
    /// the earlier one is finished.
    pub fn put(&mut self, mut row: Row) {
        let key = row.key();
        let is_same = |old: &mut Row| old.kernel == key.0 && !old.is_later && old.key() == key;
        match self.rows.extract_if(.., is_same).last() {
            Some(old) if row.is_unfinished() && !old.is_unfinished() => row = old,
            Some(old) => row.cells.extend_from_slice(&old.cells[KNOWN..]),
            None => {}
        }
        self.rows.push(row);
    }

    /// Its file, sorted, without the damaged lines and without columns that hold nothing at all.
    pub fn bytes(&self) -> Vec<u8> {
        let mut rows = Vec::from_iter(&self.rows);
        // Rows that mean the same launches keep their order, since the last of them wins.
        rows.sort_by_cached_key(|row| row.key());
        let mut lines = vec![&self.columns];
        lines.extend(rows.iter().map(|row| &row.cells));
        let is_used =
            |&k: &usize| (lines.iter().filter_map(|it| it.get(k))).any(|it| !it.is_empty());
        let used = Vec::from_iter((0..self.columns.len()).filter(is_used));
        let mut bytes = self.comments.clone();
        for cells in lines {
            let cell = |&k: &usize| cells.get(k).map_or(&[][..], Vec::as_slice);
            csv::write(&mut bytes, used.iter().map(cell));
        }
        bytes
    }

    /// Its rows, after a warning for each damaged line.
    pub fn into_rows(self) -> Vec<Row> {
        (self.damage.iter().take(MOST_WARNINGS)).for_each(warn);
        if let Some(more @ 1..) = self.damage.len().checked_sub(MOST_WARNINGS) {
            warn(format!("{more} more rows of that table are damaged"));
        }
        self.rows
    }
}

/// Whether two cells name the same column, in any letter case and with any gaps.
fn is_named(a: &[u8], b: &[u8]) -> bool {
    let is_kept = |c: &char| !c.is_whitespace() && !"-_".contains(*c);
    let [a, b] = [a, b].map(text);
    let [a, b] = [&a, &b].map(|name| name.chars().filter(is_kept).map(|c| c.to_ascii_lowercase()));
    a.eq(b)
}

/// The separator that makes a line a header, if any does.
fn separator_of(line: &[u8]) -> Option<u8> {
    let fits = |mark: &u8| !line.starts_with(b"#") && is_header(line.split(|byte| byte == mark));
    SEPARATORS.into_iter().find(fits)
}

fn is_header<'a>(cells: impl Iterator<Item = &'a [u8]> + Clone) -> bool {
    let has = |column| cells.clone().any(|cell| is_named(cell, column));
    has(b"kernel") && has(b"device")
}
