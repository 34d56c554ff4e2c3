//! The words and numbers on a line.

use super::header::Field;

/// The fields of a line. Ctrl-Z is how DOS ends a file.
pub fn split(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| c.is_whitespace() || c == '\x1a')
        .filter(|field| !field.is_empty())
}

/// Exactly `count` fields, at the front of the array. `wanted` names them.
pub fn exactly<'a>(line: &'a str, count: usize, wanted: &str) -> Result<[&'a str; 4], String> {
    let (mut fields, mut found) = ([""; 4], 0);
    for field in split(line) {
        fields[found.min(3)] = field;
        found += 1;
    }
    if found == count {
        return Ok(fields);
    }
    let advice = if line.contains([',', ';']) {
        "; separate numbers with spaces, not commas or semicolons"
    } else {
        ""
    };
    Err(format!(
        "expected {wanted}, but found {}{advice}",
        quoted(line)
    ))
}

/// A count or an index, which tools that only write floats spell as `1.0e+00`. Huge ones saturate.
pub fn whole(field: &str, what: &str) -> Result<usize, String> {
    let as_float = || {
        float(field)
            .filter(|x| *x >= 0.0 && x.fract() == 0.0)
            .map(|x| x as usize)
    };
    field
        .parse()
        .ok()
        .or_else(as_float)
        .ok_or_else(|| format!("the {what} must be a whole number, not {}", quoted(field)))
}

/// An index from 1 to `len`, less one.
pub fn index(field: &str, what: &str, len: usize) -> Result<u32, String> {
    match whole(field, what)? {
        0 => Err(format!("the {what} is 0, but Matrix Market counts from 1")),
        index if index > len => Err(format!(
            "the {what} {} is out of range: the size line gives {len}",
            quoted(field)
        )),
        index => Ok(index as u32 - 1),
    }
}

/// A finite value of the kind that the banner names.
pub fn value(field: &str, kind: Field) -> Result<f64, String> {
    let fault = match float(field) {
        Some(x) if kind.admits(x) => return Ok(x),
        Some(x) if x.is_finite() => "is not an integer, as the banner says; write `real` there",
        Some(_) => "is not a finite number in double precision",
        None if field.contains(',') => {
            "has a comma; write a decimal point, and no thousands separator"
        }
        None => "is not a number",
    };
    Err(format!("the value {} {fault}", quoted(field)))
}

/// A number, perhaps with a typeset minus sign, or as Fortran spells it: with `D` or `Q` for `E`, or
/// with no letter at all, as in `0.25-101`. That form needs its point, so that `3-4` is no number.
fn float(field: &str) -> Option<f64> {
    let respelled = || {
        let (mut bytes, mut len) = ([0; 128], 0);
        for c in field.chars() {
            let byte = match c {
                'd' | 'D' | 'q' | 'Q' => b'e',
                '−' => b'-',
                _ => u8::try_from(c).ok()?,
            };
            if let (b'+' | b'-', before @ [.., b'0'..=b'9' | b'.']) = (byte, &bytes[..len])
                && before.contains(&b'.')
            {
                *bytes.get_mut(len)? = b'e';
                len += 1;
            }
            *bytes.get_mut(len)? = byte;
            len += 1;
        }
        fast_float2::parse(&bytes[..len]).ok()
    };
    fast_float2::parse(field).ok().or_else(respelled)
}

/// The start of a piece of the file, safe to print.
pub fn quoted(text: &str) -> String {
    const SHOWN: usize = 60;
    let text = text.trim();
    let shown: String = text.chars().take(SHOWN).collect();
    format!(
        "{shown:?}{}",
        if shown.len() < text.len() { "..." } else { "" }
    )
}

/// A line spelled as programs write them, read in place.
///
/// Each method gives `None` for anything else, and the line then goes the general way.
pub struct Plain<'a>(pub &'a [u8]);

impl Plain<'_> {
    fn skip_blanks(&mut self) {
        while let [b' ' | b'\t', rest @ ..] = self.0 {
            self.0 = rest;
        }
    }

    /// An index from 1 to `len`, less one.
    #[inline]
    pub fn index(&mut self, len: usize) -> Option<u32> {
        self.skip_blanks();
        let mut index = 0usize;
        while let [digit @ b'0'..=b'9', rest @ ..] = self.0 {
            index = index * 10 + usize::from(digit - b'0');
            if index > len {
                return None;
            }
            self.0 = rest;
        }
        (index != 0 && self.0.first()?.is_ascii_whitespace()).then(|| index as u32 - 1)
    }

    #[inline]
    pub fn value(&mut self, kind: Field) -> Option<f64> {
        match kind {
            Field::Pattern => return Some(1.0),
            Field::Complex => return None,
            Field::Real | Field::Integer => self.skip_blanks(),
        }
        let (value, len) = fast_float2::parse_partial(self.0).ok()?;
        self.0 = &self.0[len..];
        kind.admits(value).then_some(value)
    }

    /// The number of bytes left after the line's ending.
    #[inline]
    pub fn end(mut self) -> Option<usize> {
        self.skip_blanks();
        match self.0 {
            [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] => Some(rest.len()),
            _ => None,
        }
    }
}
