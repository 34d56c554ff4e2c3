//! What the cells of a row mean.

use std::borrow::Cow;

use super::csv::{Cell, text};
use crate::host::warning::warn;
use crate::tune::shape::{COLUMNS, Parameter, Shape};

/// The format that this release writes, and the latest that it understands.
const VERSION: u32 = 1;

const KEYS: [&str; 5] = ["version", "kernel", "hash", "device", "size_log2"];
const TIMES: [&str; 2] = ["default_ns", "best_ns"];
/// The number of [`columns`].
pub const KNOWN: usize = KEYS.len() + COLUMNS.len() + TIMES.len();

/// The columns that this release knows, in order.
pub fn columns() -> impl Iterator<Item = &'static str> {
    (KEYS.into_iter().chain(COLUMNS.map(|column| column.1))).chain(TIMES)
}

/// What a row is about: its kernel, device, size and hash.
pub type Key = (String, String, Option<u32>, Option<String>);

/// Whether a device is to use a value, or else the choices that it has.
type Accepts<'a> = &'a dyn Fn(Parameter, u32) -> Result<bool, String>;

/// A row of a tuning table.
#[derive(Clone, Debug)]
pub struct Row {
    /// Whether its version is one that this release does not understand.
    pub is_later: bool,
    /// A kernel, a fused group, a cost in brackets, or `*`.
    pub kernel: String,
    /// Of the code that was measured. A cost and a row written by hand have none.
    pub hash: Option<String>,
    /// Blank or `*` for every device.
    pub device: String,
    /// `None` for every size.
    pub size_log2: Option<u32>,
    /// Those of its values that can be understood.
    pub shape: Shape,
    /// The default's time.
    pub default_ns: Option<f64>,
    /// The winner's time.
    pub best_ns: Option<f64>,
    /// Its file and line.
    origin: String,
    /// The known columns, and then the table's others.
    pub(super) cells: Vec<Cell>,
    /// If it is by hand and sets no parameter, an unknown column that holds what could be one.
    pub(super) misspelled: Option<String>,
}

impl Row {
    /// Makes sense of a line's cells, or says what is wrong. A later version's row cannot be judged.
    pub(super) fn parse(origin: &str, cells: Vec<Cell>, header: &[Cell]) -> Result<Self, String> {
        let cell = |k: usize| text(&cells[k]).into_owned();
        let mut row = Self {
            is_later: whole_number(&cell(0)) > Some(VERSION),
            kernel: cell(1),
            hash: Some(cell(2)).filter(|hash| !hash.is_empty()),
            device: cell(3),
            size_log2: whole_number(&cell(4)),
            shape: Shape::default(),
            default_ns: number(&cell(KNOWN - 2)),
            best_ns: number(&cell(KNOWN - 1)),
            origin: origin.to_owned(),
            misspelled: None,
            cells,
        };
        for (name, text) in columns().zip(row.cells.iter().map(|cell| text(cell))) {
            let is_word = COLUMNS.iter().any(|it| it.1 == name && !it.2.is_empty());
            let expected = match name {
                "kernel" if text.is_empty() && !row.is_later => Err("it names no kernel")?,
                _ if text.is_empty() || row.is_later || is_word => continue,
                "kernel" | "hash" | "device" if !text.contains(['\n', '\u{fffd}']) => continue,
                "kernel" | "hash" | "device" => "one line of UTF-8",
                "version" if whole_number(&text) != Some(VERSION) => "a version of the format",
                "size_log2" if text == "*" || matches!(row.size_log2, Some(..64)) => continue,
                "size_log2" => "a whole number from 0 to 63",
                "default_ns" | "best_ns" if number(&text).is_some() => continue,
                "default_ns" | "best_ns" => "a time",
                _ if whole_number(&text).is_some() => continue,
                _ => "a whole number",
            };
            return Err(format!("{name} is `{text}`, which is not {expected}"));
        }
        for ((parameter, ..), cell) in COLUMNS.into_iter().zip(&row.cells[KEYS.len()..]) {
            row.shape[parameter] = value(parameter, &text(cell));
        }
        if row.state() == "by hand" && row.values().next().is_none() {
            let is_value = |cell| (COLUMNS.iter()).any(|it| value(it.0, &text(cell)).is_some());
            let column = (KNOWN..header.len()).find(|&k| is_value(&row.cells[k]));
            row.misspelled = column.map(|k| format!("{:.80}", text(&header[k])));
        }
        Ok(row)
    }

    /// A measurement, which is unfinished unless it has a best time after the default's.
    pub(crate) fn new(key: Key, shape: Shape, times: [Option<f64>; 2]) -> Self {
        let (kernel, device, size, hash) = key;
        let [version, size] = [Some(VERSION), size].map(|it| it.map(|it| it.to_string()));
        let keys = [version, Some(kernel), hash, Some(device), size];
        let values = COLUMNS.map(|column| Some(shape.cells().find(|cell| cell.0 == column.1)?.1));
        let times = times.map(|time| Some((time?.round() as u64).max(1).to_string()));
        let cells = keys.into_iter().chain(values).chain(times);
        let cells = cells.map(|cell| cell.unwrap_or_default().into()).collect();
        Self::parse("", cells, &[]).expect("its names are one line, and its numbers are finite")
    }

    /// Rows with equal keys stand for the same launches.
    pub(crate) fn key(&self) -> Key {
        let device = Some(&*self.device).filter(|device| !device.is_empty());
        let device = device.unwrap_or("*").to_ascii_lowercase();
        let hash = self.hash.as_deref().map(str::to_ascii_lowercase);
        (self.kernel.clone(), device, self.size_log2, hash)
    }

    /// Whether it holds the place of a race that has not ended.
    pub(crate) fn is_unfinished(&self) -> bool {
        self.hash.is_some() && self.best_ns.is_none() && self.values().next().is_none()
    }

    /// Whether it was not written by hand, and has a device's full name.
    pub(crate) fn is_measured_on(&self, device: &str) -> bool {
        self.state() != "by hand" && self.device.eq_ignore_ascii_case(device)
    }

    /// What `isotach tune --show` calls it.
    pub fn state(&self) -> &'static str {
        match self.hash {
            _ if self.is_later => "later version",
            _ if self.kernel.starts_with('(') => "machine",
            _ if self.is_unfinished() => "unfinished",
            None => "by hand",
            Some(_) => "tuned",
        }
    }

    /// The parameters whose cells are not blank, each with its text.
    pub(super) fn values(&self) -> impl Iterator<Item = (Parameter, Cow<'_, str>)> {
        let cells = COLUMNS.iter().zip(&self.cells[KEYS.len()..]);
        (cells.map(|(column, cell)| (column.0, text(cell)))).filter(|(_, text)| !text.is_empty())
    }

    /// The values that a device `accepts`. It warns of those that cannot be run.
    pub fn accepted(&self, accepts: Accepts) -> Shape {
        let mut shape = Shape::default();
        for (parameter, text) in self.values() {
            let (_, name, words) = COLUMNS[parameter as usize];
            let value = self.shape[parameter].ok_or_else(|| words.join(", "));
            match value.and_then(|value| accepts(parameter, value)) {
                Ok(is_used) => shape[parameter] = self.shape[parameter].filter(|_| is_used),
                Err(choices) => self.warn(&format!(
                    "{name} is `{text:.80}`, and the choices are {choices}; the default is used"
                )),
            }
        }
        if let Some(name) = &self.misspelled {
            self.warn(&format!(
                "`{name}` is not a parameter, so the row sets nothing"
            ));
        }
        shape
    }

    /// Whether it names no device, and sets only what other devices have.
    pub(crate) fn is_for_others(&self, accepts: Accepts) -> bool {
        let is_foreign =
            |(it, _)| self.shape[it].is_some_and(|value| accepts(it, value) == Ok(false));
        self.key().1 == "*" && self.values().next().is_some() && self.values().all(is_foreign)
    }

    /// Warns of something, with the row's file and line.
    pub(crate) fn warn(&self, what: &str) {
        warn(format!("{}: {what}", self.origin));
    }
}

/// The value that a cell gives to one of the table's parameters.
fn value(parameter: Parameter, cell: &str) -> Option<u32> {
    let word = cell.to_ascii_lowercase().replace(['_', ' '], "-");
    match (parameter, word.as_str(), COLUMNS[parameter as usize].2) {
        (_, _, []) => whole_number(cell),
        (Parameter::Streaming, "false" | "off" | "0" | "0.0", _) => Some(0),
        (Parameter::Streaming, "true" | "on" | "1" | "1.0", _) => Some(1),
        (_, word, words) => Some(words.iter().position(|&known| known == word)? as u32),
    }
}

pub(super) fn whole_number(cell: &str) -> Option<u32> {
    let number = number(cell)?;
    (number.fract() == 0.0 && number <= u32::MAX.into()).then_some(number as u32)
}

/// A number that is not negative, with a decimal point or comma, and perhaps grouped by thousands.
fn number(cell: &str) -> Option<f64> {
    let plain = cell.replace(|c: char| c.is_whitespace() || c == '\'', "");
    let (mantissa, exponent) = plain.split_at(plain.find(['e', 'E']).unwrap_or(plain.len()));
    let parts: Vec<_> = mantissa.split(['.', ',']).collect();
    // The table is written in whole numbers, so three digits after the only mark are thousands.
    let is_grouped = |parts: &[&str]| {
        let leads = (1..=3).contains(&parts[0].len()) && !parts[0].starts_with('0');
        parts.len() == 1 || leads && parts[1..].iter().all(|part| part.len() == 3)
    };
    let text = match parts.split_last()? {
        (_, []) => plain.clone(),
        _ if exponent.is_empty() && is_grouped(&parts) => parts.concat(),
        (last, whole) if is_grouped(whole) => format!("{}.{last}{exponent}", whole.concat()),
        _ => return None,
    };
    (text.parse().ok()).filter(|number| (0.0..f64::INFINITY).contains(number))
}
