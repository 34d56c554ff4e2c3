//! The tuning table as text. `docs/tuning.md` defines the format.

mod csv;
mod row;
#[cfg(test)]
mod tests;

pub use row::{Row, is_any};

use super::shape::{COLUMNS, Parameter, Shape};
use super::warn;
use csv::{Cell, Reader, SEPARATORS};
use row::{KNOWN, text};

/// The most columns, and the most damaged rows that get a warning each.
const MOST_COLUMNS: usize = 256;
const MOST_WARNINGS: usize = 20;
/// The most cells, which bounds the memory that a file can ask for.
const MOST_CELLS: usize = 4 << 20;
/// The lines in which a header with another separator than the comma is looked for.
const MOST_BEFORE_HEADER: usize = 1000;

/// The rows that could be read, with all that this release does not understand of them.
#[derive(Default)]
pub struct Table {
    /// What messages call it.
    name: String,
    pub rows: Vec<Row>,
    /// Each line that could not be read, and why.
    pub damage: Vec<(usize, String)>,
    /// The known columns, and then the file's others.
    columns: Vec<Cell>,
    /// Each as a line to be written.
    comments: Vec<Vec<u8>>,
    /// While it is read: for each column of the latest header, its place in `columns`.
    places: Vec<usize>,
}

impl Table {
    /// Reads what it can.
    pub fn parse(file: &[u8], name: &str) -> Self {
        let mut table = Self {
            name: name.to_owned(),
            columns: row::columns().map(Cell::from).collect(),
            ..Self::default()
        };
        if file.is_empty() {
            return table;
        }
        let bytes = csv::decode(file);
        let finds = |separator: u8, columns: &[&str]| {
            let mut reader = Reader::new(separator, &bytes);
            let later = (1..bytes.len()).filter(|&k| bytes[k - 1] == b'\n');
            let mut starts = [0].into_iter().chain(later).take(MOST_BEFORE_HEADER);
            starts.any(|k| {
                let row = reader.row(&bytes[k..]).filter(|_| bytes[k] != b'#');
                row.is_some_and(|row| columns.iter().all(|column| has(&row.0, column)))
            })
        };
        // A header without `device` is damaged, but shows the separator.
        let separator =
            ([&["kernel", "device"][..], &["kernel"]].into_iter()).find_map(|columns| {
                SEPARATORS
                    .into_iter()
                    .find(|&separator| finds(separator, columns))
            });
        let mut reader = Reader::new(separator.unwrap_or(b','), &bytes);
        let (mut rest, mut line) = (&bytes[..], 1);
        while let Some(first) = rest.split_inclusive(|&byte| byte == b'\n').next() {
            let outcome = match reader.row(rest) {
                _ if first.starts_with(b"#")
                    && separator.is_none_or(|found| found == b',')
                    && !first
                        .split(|byte| SEPARATORS.contains(byte))
                        .any(csv::is_formula) =>
                {
                    table.comments.push(first.to_vec());
                    Ok(first.len())
                }
                _ if first.starts_with(b"#") => Ok(first.len()).inspect(|_| table.note(first)),
                Some((cells, length)) => {
                    table.add(line, cells, separator.is_some()).map(|()| length)
                }
                None => Err("its quotes do not match".to_owned()),
            };
            // Damage costs only its first line, so a stray quote cannot swallow the rows after it.
            let (taken, after) = rest.split_at(*outcome.as_ref().unwrap_or(&first.len()));
            table.damage.extend(outcome.err().map(|why| (line, why)));
            let rows = table.rows.len() + table.damage.len() + table.comments.len();
            if rows * table.columns.len() > MOST_CELLS {
                let why =
                    format!("the table has over {MOST_CELLS} cells, and the rest is not read");
                table.damage.insert(0, (line, why));
                break;
            }
            (rest, line) = (after, line + csv::count(taken, b'\n'));
        }
        table
    }

    /// Takes a blank, a comment, a title, a header or a row.
    fn add(&mut self, line: usize, cells: Vec<Cell>, has_header: bool) -> Result<(), String> {
        let filled: Vec<_> = cells.iter().filter(|cell| !text(cell).is_empty()).collect();
        let (found, expected) = (cells.len(), self.places.len());
        // Spreadsheets may leave out empty cells at the end.
        let needed = self.places.iter().rposition(|&place| place < KNOWN);
        match filled[..] {
            [] => {}
            [first, ..] if text(first).starts_with('#') => self.note(&cells.join(&b',')),
            // Tables that have been joined end to end have a header each.
            _ if has(&cells, "kernel") && has(&cells, "device") => self.header(&cells)?,
            [title] if expected == 0 && has_header && !has(&cells, "kernel") => self.note(title),
            _ if expected == 0 => {
                return Err("it is not a header, with `kernel` and `device`".into());
            }
            _ if needed >= Some(found)
                || cells.iter().skip(expected).any(|c| !text(c).is_empty()) =>
            {
                return Err(format!(
                    "it has {found} cells, and the header has {expected}"
                ));
            }
            _ => {
                let mut ordered = vec![Cell::new(); self.columns.len()];
                (self.places.iter().zip(cells)).for_each(|(&place, cell)| ordered[place] = cell);
                self.rows.push(Row::parse(line, ordered)?);
            }
        }
        Ok(())
    }

    /// Keeps a comment or a title, as a row of one cell.
    fn note(&mut self, words: &[u8]) {
        let is_filler = |byte: &u8| SEPARATORS.contains(byte) || byte.is_ascii_whitespace();
        let end = words.iter().rposition(|byte| !is_filler(byte));
        let words = words[..end.map_or(0, |k| k + 1)].trim_ascii();
        let (mark, mut line) = (if words.starts_with(b"#") { "" } else { "# " }, Vec::new());
        csv::write(&mut line, [&[mark.as_bytes(), words].concat()[..]]);
        self.comments.push(line);
    }

    fn header(&mut self, cells: &[Cell]) -> Result<(), String> {
        if cells.len() + self.columns.len() > MOST_COLUMNS + KNOWN {
            return Err(format!("the table has over {MOST_COLUMNS} columns"));
        }
        let mut names: Vec<_> = self.columns.iter().map(|cell| column_name(cell)).collect();
        let mut places = Vec::new();
        for cell in cells {
            let name = column_name(cell);
            let free = (0..names.len()).find(|k| names[*k] == name && !places.contains(k));
            if free.is_none_or(|k| k >= KNOWN) && names[..KNOWN].contains(&name) {
                return Err(format!("the header has two columns `{}`", text(cell)));
            }
            places.push(free.unwrap_or(names.len()));
            if free.is_none() {
                names.push(name);
                self.columns.push(cell.clone());
            }
        }
        self.places = places;
        Ok(())
    }

    /// The last row with the same key, which a new measurement would replace.
    pub fn find(&self, row: &Row) -> Option<&Row> {
        self.rows.iter().rfind(|old| is_replaced(old, row))
    }

    /// Puts a measurement in the place of any earlier one, whose other columns it keeps.
    pub fn put(&mut self, mut row: Row) {
        let others = self.find(&row).map_or(&[][..], |old| &old.cells[KNOWN..]);
        row.cells.extend_from_slice(others);
        self.rows.retain(|old| !is_replaced(old, &row));
        self.rows.push(row);
    }

    /// Its file, sorted, without the damaged lines.
    pub fn bytes(&self) -> Vec<u8> {
        fn cell(cells: &[Cell], k: usize) -> &[u8] {
            cells.get(k).map_or(&[], Vec::as_slice)
        }
        let mut rows: Vec<_> = self.rows.iter().collect();
        // Rows that mean the same launches keep their order, since the last of them wins.
        rows.sort_by_cached_key(|row| row.key());
        let lines = || {
            [&self.columns]
                .into_iter()
                .chain(rows.iter().map(|row| &row.cells))
        };
        let is_used = |&k: &usize| lines().any(|cells| !cell(cells, k).is_empty());
        let used: Vec<_> = (0..self.columns.len()).filter(is_used).collect();
        let mut bytes = self.comments.concat();
        lines().for_each(|cells| csv::write(&mut bytes, used.iter().map(|&k| cell(cells, k))));
        bytes
    }

    /// The values of a row that a device `accepts`. It warns of those that cannot be run.
    pub fn shape(
        &self,
        row: &Row,
        accepts: impl Fn(Parameter, u32) -> Result<bool, String>,
    ) -> Shape {
        let mut shape = Shape::default();
        for (parameter, text) in row.values() {
            let (_, name, words) = COLUMNS[parameter as usize];
            let value = row.shape[parameter].ok_or_else(|| words.join(", "));
            match value.and_then(|value| accepts(parameter, value)) {
                Ok(is_used) => shape[parameter] = row.shape[parameter].filter(|_| is_used),
                Err(choices) => self.warn(
                    row.line,
                    &format!(
                        "{name} is `{text:.80}`, and the choices are {choices}; the default is used"
                    ),
                ),
            }
        }
        if let Some(column) = self.misspelled(row) {
            let what = format!(
                "`{}` is not a parameter, so the row sets nothing",
                text(column)
            );
            self.warn(row.line, &what);
        }
        shape
    }

    /// For a row by hand that sets no parameter, an unknown column that holds what could be one.
    fn misspelled(&self, row: &Row) -> Option<&Cell> {
        let is_idle = row.state() == "by hand" && row.values().next().is_none();
        let is_value = |cell| {
            COLUMNS
                .iter()
                .any(|column| row::value(column.0, &text(cell)).is_some())
        };
        let mut others = self.columns.iter().zip(&row.cells).skip(KNOWN);
        Some(others.find(|(_, cell)| is_idle && is_value(cell))?.0)
    }

    /// Warns of something on a line. What it quotes may be any bytes.
    pub fn warn(&self, line: usize, what: &str) {
        let what: String = what.chars().filter(|c| !c.is_control()).collect();
        warn(format!("{}, line {line}: {what}", self.name));
    }

    /// Warns of each damaged line.
    pub fn report_damage(&self) {
        for (line, why) in self.damage.iter().take(MOST_WARNINGS) {
            self.warn(*line, &format!("{why:.200}; the row is ignored"));
        }
        if let Some(more @ 1..) = self.damage.len().checked_sub(MOST_WARNINGS) {
            warn(format!("{}: {more} more rows are damaged", self.name));
        }
    }
}

fn is_replaced(old: &Row, new: &Row) -> bool {
    old.kernel == new.kernel && old.later_version.is_none() && old.key() == new.key()
}

fn column_name(cell: &[u8]) -> String {
    let is_kept = |c: &char| !c.is_whitespace() && !"-_".contains(*c);
    text(cell)
        .to_ascii_lowercase()
        .chars()
        .filter(is_kept)
        .collect()
}

fn has(cells: &[Cell], column: &str) -> bool {
    cells.iter().any(|cell| column_name(cell) == column)
}
