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

/// 64-bit FNV-1a of the little-endian bytes. All NaNs count as one, since their bits are not promised.
pub fn digest(x: &[f64]) -> String {
    let bits = x
        .iter()
        .map(|x| if x.is_nan() { u64::MAX } else { x.to_bits() });
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    let bytes = bits.flat_map(u64::to_le_bytes);
    format!("{:016x}", bytes.fold(0xcbf2_9ce4_8422_2325, step))
}
