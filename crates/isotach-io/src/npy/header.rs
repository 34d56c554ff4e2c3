//! The start of a `.npy` file: a mark, a version, a length, and a dictionary in Python's syntax.

use std::io::Read;

use isotach::Layout;
use serde_json::{Map, Value};

use crate::failure::{Failure, quoted};

pub const MARK: &[u8] = b"\x93NUMPY";
/// NumPy has the same limit.
const LONGEST: usize = 10_000;
/// The elements start at a multiple of this.
const ALIGNMENT: usize = 64;
/// With single spaces, the dictionary is JSON but for these spellings. Python 2 wrote `3L` and `u'f8'`.
///
/// The crates for this format parse Python with `py_literal`, which needs a C compiler, takes
/// exponential time on nested brackets, and refuses `3L`.
const AS_JSON: [(&str, &str); 13] = [
    (" ,", ","),
    (", ", ","),
    (" )", ")"),
    ("u'", "'"),
    ("L,", ","),
    ("L)", ")"),
    (",)", ")"),
    (",}", "}"),
    ("(", "["),
    (")", "]"),
    ("'", "\""),
    ("True", "true"),
    ("False", "false"),
];

pub struct Header {
    /// The type, such as `<f8`.
    pub description: String,
    pub layout: Layout,
    pub shape: Vec<usize>,
}

impl Header {
    /// Reads a header, and gives it with its number of bytes.
    pub fn read(source: &mut dyn Read) -> Result<(Self, u64), Failure> {
        let mut start = Vec::new();
        source.take(8).read_to_end(&mut start)?;
        let width = match start.strip_prefix(MARK) {
            Some([1, 0]) => 2,
            Some([2 | 3, 0]) => 4,
            Some([major, minor]) => {
                return Err(Failure::data(format!(
                    "it has version {major}.{minor} of the format, and only 1.0, 2.0 and 3.0 are known"
                )));
            }
            _ => return Err(Failure::data(what_else(&start))),
        };
        let mut len = [0; 4];
        source.read_exact(&mut len[..width])?;
        let len = u32::from_le_bytes(len) as usize;
        if len > LONGEST {
            return Err(Failure::data(format!(
                "its header claims {len} bytes, and the limit is {LONGEST}"
            )));
        }
        let mut text = vec![0; len];
        source.read_exact(&mut text)?;
        let header = Self::parse(String::from_utf8_lossy(&text).trim())?;
        Ok((header, (start.len() + width + len) as u64))
    }

    fn parse(text: &str) -> Result<Self, Failure> {
        if text.contains("[(") {
            return Err(Failure::data(
                "it holds records with named fields; save each field by itself, as in `numpy.save(path, array[\"x\"])`",
            ));
        }
        let mut json = Vec::from_iter(text.split_ascii_whitespace()).join(" ");
        for (python, same) in AS_JSON {
            json = json.replace(python, same);
        }
        let dictionary = serde_json::from_str(&json).ok();
        (dictionary.as_ref().and_then(Self::from_dictionary))
            .ok_or_else(|| Failure::data(format!("its header is damaged: {}", quoted(text))))
    }

    fn from_dictionary(dictionary: &Map<String, Value>) -> Option<Self> {
        let extent = |value: &Value| value.as_i64()?.try_into().ok();
        let extents = dictionary.get("shape")?.as_array()?.iter().map(extent);
        let header = Self {
            description: dictionary.get("descr")?.as_str()?.to_owned(),
            layout: match dictionary.get("fortran_order")?.as_bool()? {
                true => Layout::ColumnMajor,
                false => Layout::RowMajor,
            },
            shape: extents.collect::<Option<_>>()?,
        };
        (dictionary.len() == 3).then_some(header)
    }

    /// The header in version 1.0, which every reader knows.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (description, shape) = (&self.description, tuple(&self.shape));
        let is_fortran = match self.layout {
            Layout::ColumnMajor => "True",
            _ => "False",
        };
        let text = format!(
            "{{'descr': '{description}', 'fortran_order': {is_fortran}, 'shape': {shape}, }}"
        );
        let before = MARK.len() + 4;
        let width = (before + text.len() + 1).next_multiple_of(ALIGNMENT) - before - 1;
        let text = format!("{text:width$}\n");
        let len = (text.len() as u16).to_le_bytes();
        [MARK, &[1, 0], &len, text.as_bytes()].concat()
    }
}

/// A shape as Python prints it.
pub fn tuple(shape: &[usize]) -> String {
    let extents = Vec::from_iter(shape.iter().map(usize::to_string)).join(", ");
    let comma = if shape.len() == 1 { "," } else { "" };
    format!("({extents}{comma})")
}

/// Says what a file is that does not start as it should.
fn what_else(start: &[u8]) -> &'static str {
    match start {
        [] => "it is empty",
        _ if start.starts_with(MARK) || MARK.starts_with(start) => "it is cut short",
        [b'P', b'K', ..] => "it is a zip archive, and not a .npy file; read it with `npz::open`",
        [0x1f, 0x8b, ..] => "it is compressed with gzip; unpack it first",
        _ => "it is not a .npy file, such as `numpy.save` writes",
    }
}
