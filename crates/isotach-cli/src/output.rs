//! Standard output, and numbers as people read them.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use serde::Serialize;

use crate::failure::{Failure, Result};

/// Prints a line, and gives an error where `println!` would panic.
pub fn line(text: impl Display) -> Result {
    writeln!(io::stdout(), "{text}").map_err(|error| match error.kind() {
        ErrorKind::BrokenPipe => Failure::Unread,
        _ => Failure::Unmet(format!("cannot write to standard output: {error}")),
    })
}

pub fn json(value: &impl Serialize) -> Result {
    line(serde_json::to_string(value).map_err(|error| Failure::Unmet(error.to_string()))?)
}

/// A number with about three significant digits.
pub fn rounded(number: f64) -> String {
    let decimals = [99.95, 9.995]
        .iter()
        .filter(|&&limit| number < limit)
        .count();
    format!("{number:.decimals$}")
}

pub fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (scale, unit) = units
        .into_iter()
        .find(|&(scale, _)| seconds >= scale)
        .unwrap_or((1e-9, "ns"));
    format!("{} {unit}", rounded(seconds / scale))
}
