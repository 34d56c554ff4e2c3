//! What the cells of a row mean.

use std::borrow::Cow;

use super::csv::Cell;
use crate::tune::shape::{COLUMNS, Parameter, Shape};

/// The format that this release writes, and the latest that it understands.
const VERSION: u32 = 1;

const KEYS: [&str; 5] = ["version", "kernel", "hash", "device", "size_log2"];
const TIMES: [&str; 2] = ["default_ns", "best_ns"];
/// The number of [`columns`].
pub const KNOWN: usize = KEYS.len() + COLUMNS.len() + TIMES.len();

/// The columns that this release knows, in order.
pub fn columns() -> impl Iterator<Item = &'static str> {
    KEYS.into_iter()
        .chain(COLUMNS.map(|column| column.1))
        .chain(TIMES)
}

/// A row of a tuning table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    /// Its line, or 0 if it is new.
    pub line: usize,
    /// Its version, if this release does not understand that.
    pub later_version: Option<u32>,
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
    /// What the file has, or will have: the known columns, and then the table's others.
    pub(in crate::tune) cells: Vec<Cell>,
}

impl Row {
    /// Makes sense of a line's cells, or says what is wrong. A later version's row cannot be judged.
    pub(super) fn parse(line: usize, cells: Vec<Cell>) -> Result<Self, String> {
        let texts: [_; KNOWN] = std::array::from_fn(|k| text(&cells[k]).into_owned());
        let [
            version,
            kernel,
            hash,
            device,
            size,
            values @ ..,
            default_ns,
            best_ns,
        ] = &texts;
        let mut row = Self {
            line,
            later_version: whole_number(version).filter(|&version| version > VERSION),
            kernel: kernel.clone(),
            hash: Some(hash.clone()).filter(|hash| !hash.is_empty()),
            device: device.clone(),
            size_log2: whole_number(size),
            shape: Shape::default(),
            default_ns: time(default_ns),
            best_ns: time(best_ns),
            cells,
        };
        for ((parameter, ..), text) in COLUMNS.into_iter().zip(values) {
            row.shape[parameter] = value(parameter, text);
        }
        let fault = |(name, text): (&str, &String)| {
            let is_word = COLUMNS
                .iter()
                .any(|column| column.1 == name && !column.2.is_empty());
            let (is_right, expected) = match name {
                "kernel" if text.is_empty() => return Some("it names no kernel".to_owned()),
                "kernel" | "hash" | "device" => {
                    (!text.contains(['\n', '\u{fffd}']), "one line of UTF-8")
                }
                "version" => (whole_number(text) > Some(0), "a version of the format"),
                "size_log2" => (
                    is_any(text) || matches!(row.size_log2, Some(..64)),
                    "a whole number from 0 to 63",
                ),
                "default_ns" | "best_ns" => (time(text).is_some(), "a time"),
                _ => (is_word || whole_number(text).is_some(), "a whole number"),
            };
            (!is_right && !text.is_empty())
                .then(|| format!("{name} is `{text}`, which is not {expected}"))
        };
        let fault = columns().zip(&texts).find_map(fault);
        fault
            .filter(|_| row.later_version.is_none())
            .map_or(Ok(row), Err)
    }

    /// The same key with a measurement, which is unfinished unless it has a best time.
    pub(in crate::tune) fn measured(&self, shape: Shape, times: [Option<f64>; 2]) -> Self {
        let size = self.size_log2.map(|size| size.to_string());
        let keys = [
            Some(VERSION.to_string()),
            Some(self.kernel.clone()),
            self.hash.clone(),
            Some(self.device.clone()),
            size,
        ];
        let values = COLUMNS.map(|column| Some(shape.cells().find(|cell| cell.0 == column.1)?.1));
        let spelled = times.map(|time| time.map(|time| format!("{:.0}", time.max(1.0))));
        let cells = keys.into_iter().chain(values).chain(spelled);
        Self {
            shape,
            default_ns: times[0],
            best_ns: times[1],
            cells: cells.map(|cell| cell.unwrap_or_default().into()).collect(),
            ..self.clone()
        }
    }

    /// What it is about. Rows with equal keys stand for the same launches.
    pub(in crate::tune) fn key(&self) -> (String, String, Option<u32>, Option<String>) {
        let device = if is_any(&self.device) {
            ""
        } else {
            &self.device
        };
        let hash = self.hash.as_deref().map(str::to_ascii_lowercase);
        (
            self.kernel.clone(),
            device.to_ascii_lowercase(),
            self.size_log2,
            hash,
        )
    }

    /// Whether it holds the place of a race that has not ended.
    pub(in crate::tune) fn is_unfinished(&self) -> bool {
        self.hash.is_some() && self.best_ns.is_none() && self.values().next().is_none()
    }

    /// What `isotach tune --show` calls it.
    pub fn state(&self) -> &'static str {
        match self.hash {
            _ if self.later_version.is_some() => "later version",
            _ if self.kernel.starts_with('(') => "machine",
            _ if self.is_unfinished() => "unfinished",
            None => "by hand",
            Some(_) => "tuned",
        }
    }

    /// The parameters whose cells are not blank, each with its text.
    pub(in crate::tune) fn values(&self) -> impl Iterator<Item = (Parameter, Cow<'_, str>)> {
        let cells = COLUMNS.iter().zip(&self.cells[KEYS.len()..]);
        (cells.map(|(column, cell)| (column.0, text(cell)))).filter(|(_, text)| !text.is_empty())
    }
}

/// A cell without the spaces around it, and without quotes that came after a space.
pub fn text(cell: &[u8]) -> Cow<'_, str> {
    let is_margin = |c: char| c.is_whitespace() || c == '"' || c == '\u{1a}';
    match str::from_utf8(cell) {
        Ok(text) => text.trim_matches(is_margin).into(),
        Err(_) => String::from_utf8_lossy(cell.trim_ascii()),
    }
}

/// Whether a kernel, device or size stands for all of them.
pub fn is_any(cell: &str) -> bool {
    matches!(cell, "" | "*")
}

/// The value that a cell gives to one of the table's parameters.
pub fn value(parameter: Parameter, cell: &str) -> Option<u32> {
    let word = cell.to_ascii_lowercase().replace(['_', ' '], "-");
    match (parameter, word.as_str(), COLUMNS[parameter as usize].2) {
        (_, _, []) => whole_number(cell),
        (Parameter::Streaming, "false" | "off" | "0" | "0.0", _) => Some(0),
        (Parameter::Streaming, "true" | "on" | "1" | "1.0", _) => Some(1),
        (_, word, words) => Some(words.iter().position(|&known| known == word)? as u32),
    }
}

pub(super) fn whole_number(cell: &str) -> Option<u32> {
    let number = time(cell)?;
    (number.fract() == 0.0 && number <= u32::MAX.into()).then_some(number as u32)
}

/// A number that is not negative, with a decimal point or comma, and perhaps grouped by thousands.
fn time(cell: &str) -> Option<f64> {
    let plain: String = (cell.chars().filter(|&c| !c.is_whitespace() && c != '\'')).collect();
    let (mantissa, exponent) = plain.split_at(plain.find(['e', 'E']).unwrap_or(plain.len()));
    let parts: Vec<_> = mantissa.split(['.', ',']).collect();
    // The table is written in whole numbers, so three digits after the only mark are thousands.
    let is_grouped = |parts: &[&str]| {
        let leads = (1..=3).contains(&parts[0].len()) && !parts[0].starts_with('0');
        parts.len() == 1 || leads && parts[1..].iter().all(|part| part.len() == 3)
    };
    let (last, whole) = parts.split_last()?;
    let text = match whole {
        [] => plain.clone(),
        _ if exponent.is_empty() && is_grouped(&parts) => parts.concat(),
        _ if is_grouped(whole) => format!("{}.{last}{exponent}", whole.concat()),
        _ => return None,
    };
    (text.parse().ok()).filter(|number| (0.0..f64::INFINITY).contains(number))
}
