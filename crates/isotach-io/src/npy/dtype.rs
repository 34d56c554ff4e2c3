//! NumPy's names for types, such as `<f8`.

use crate::failure::{Failure, quoted};
use crate::storable::{Kind, Scalar};

const KINDS: [(Kind, char, &[usize]); 5] = [
    (Kind::Bool, 'b', &[1]),
    (Kind::Signed, 'i', &[1, 2, 4, 8]),
    (Kind::Unsigned, 'u', &[1, 2, 4, 8]),
    (Kind::Float, 'f', &[4, 8]),
    (Kind::Complex, 'c', &[8, 16]),
];
/// NumPy's letters for C's types, without those whose size depends on the system that wrote them.
const LETTERS: [(&str, &str); 13] = [
    ("?", "b1"),
    ("b", "i1"),
    ("h", "i2"),
    ("i", "i4"),
    ("q", "i8"),
    ("B", "u1"),
    ("H", "u2"),
    ("I", "u4"),
    ("Q", "u8"),
    ("f", "f4"),
    ("d", "f8"),
    ("F", "c8"),
    ("D", "c16"),
];
/// The marks of the host's byte order and of the other one.
const ORDERS: [char; 2] = match cfg!(target_endian = "little") {
    true => ['<', '>'],
    false => ['>', '<'],
};

/// The description of a type in the host's byte order.
pub fn describe(scalar: Scalar) -> String {
    let known = KINDS.iter().find(|known| known.0 == scalar.kind);
    let letter = known.expect("the table has every kind").1;
    let order = if scalar.bytes == 1 { '|' } else { ORDERS[0] };
    format!("{order}{letter}{}", scalar.bytes)
}

/// Checks that a description is of the `wanted` type, and says whether its bytes must be swapped.
pub fn check(description: &str, wanted: Scalar) -> Result<bool, Failure> {
    let code = (description.strip_prefix(['<', '>', '=', '|'])).unwrap_or(description);
    let code = (LETTERS.iter().find(|known| known.0 == code)).map_or(code, |known| known.1);
    let found = KINDS.iter().find_map(|&(kind, _, sizes)| {
        let mut scalars = sizes.iter().map(|&bytes| Scalar { kind, bytes });
        scalars.find(|&scalar| describe(scalar)[1..] == *code || names(scalar).0 == description)
    });
    let (numpy, rust) = names(wanted);
    let convert = format!("convert it in NumPy with `astype(\"{numpy}\")`");
    match found {
        Some(found) if found == wanted => Ok(description.starts_with(ORDERS[1])),
        Some(found) => {
            let (held, other) = names(found);
            Err(Failure::data(format!(
                "it holds {held}, and was loaded as {rust}; load it as {other}, or {convert}"
            )))
        }
        None => Err(Failure::data(format!(
            "it holds the type {}, which buffers do not have; {convert}",
            quoted(description)
        ))),
    }
}

/// What NumPy and Rust call a type.
fn names(scalar: Scalar) -> (String, String) {
    let bits = 8 * scalar.bytes;
    match scalar.kind {
        Kind::Bool => ("bool".to_owned(), "bool".to_owned()),
        Kind::Signed => (format!("int{bits}"), format!("i{bits}")),
        Kind::Unsigned => (format!("uint{bits}"), format!("u{bits}")),
        Kind::Float => (format!("float{bits}"), format!("f{bits}")),
        Kind::Complex => (format!("complex{bits}"), format!("Complex<f{}>", bits / 2)),
    }
}
