//! The types that random code uses.

use std::fmt;

pub const INTEGERS: [&str; 10] = [
    "i8", "i16", "i32", "i64", "isize", "u8", "u16", "u32", "u64", "usize",
];
pub const INDEX: Type = Type::Integer("usize");
pub const WORD: Type = Type::Integer("u32");
pub const VARIANTS: [&str; 3] = ["Kind::A", "Kind::B", "Kind::C"];

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Bool,
    Integer(&'static str),
    Float(&'static str),
    /// A field-less enum.
    Kind,
    /// An enum with fields.
    Choice,
    Array(Box<Type>, usize),
    Tuple(Vec<Type>),
    Option(Box<Type>),
    Struct(&'static str, Vec<(&'static str, Type)>),
}

impl Type {
    /// [`crate::run::Record`].
    pub fn record() -> Self {
        let fields = vec![
            ("flag", Self::Bool),
            ("bytes", Self::Array(Box::new(Self::Integer("u8")), 3)),
            ("half", Self::Integer("i16")),
            ("word", WORD),
            ("single", Self::Float("f32")),
            ("long", Self::Integer("i64")),
        ];
        Self::Struct("Record", fields)
    }

    pub fn is_signed(&self) -> bool {
        matches!(self, Self::Integer(name) if name.starts_with('i'))
    }

    pub fn is_scalar(&self) -> bool {
        matches!(
            self,
            Self::Bool | Self::Integer(_) | Self::Float(_) | Self::Kind
        )
    }

    /// The types of its fields or elements, each with the text that reaches it. For an array's
    /// element that is empty, since the index is still to be chosen.
    pub fn parts(&self) -> Vec<(String, &Self)> {
        match self {
            Self::Array(element, _) => vec![(String::new(), element)],
            Self::Tuple(fields) => (fields.iter().enumerate())
                .map(|(k, ty)| (format!(".{k}"), ty))
                .collect(),
            Self::Struct(_, fields) => (fields.iter())
                .map(|(name, ty)| (format!(".{name}"), ty))
                .collect(),
            _ => Vec::new(),
        }
    }

    /// Whether it, or a part of it at any depth, passes the test.
    pub fn has(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self) || self.parts().iter().any(|(_, part)| part.has(test))
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Kind => f.write_str("Kind"),
            Self::Choice => f.write_str("Choice"),
            Self::Integer(name) | Self::Float(name) | Self::Struct(name, _) => f.write_str(name),
            Self::Array(element, length) => write!(f, "[{element}; {length}]"),
            Self::Tuple(fields) => write!(f, "({}, {})", fields[0], fields[1]),
            Self::Option(inner) => write!(f, "Option<{inner}>"),
        }
    }
}
