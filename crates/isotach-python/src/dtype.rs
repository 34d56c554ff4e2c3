//! The element types that Rust and Python share.

use std::fmt;

use isotach::prelude::*;

/// An element of a Python array: an integer, a float, a [`Bool`] or, with the feature
/// `num-complex`, a `Complex<f32>` or a `Complex<f64>`.
///
/// Python can put any bytes in an array at any time, so these are the types for which all bytes are valid.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an element of a Python array",
    note = "use an integer or a float; for NumPy's `bool`, whose byte need not be 0 or 1, use `isotach_python::Bool`"
)]
pub trait Dtype: Element + Sealed {}

/// Seals [`Dtype`].
pub trait Sealed {
    /// What Python calls the type.
    const SCALAR: Scalar;
}

/// An element of a NumPy array of `bool`.
///
/// NumPy takes every byte but zero for `True`, and Rust's `bool` must be 0 or 1. So a kernel reads
/// `mask[i].get()`, and writes `mask[i] = Bool::new(x[i] > 0.0)`.
#[portable]
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub struct Bool {
    byte: u8,
}

#[portable]
impl Bool {
    /// The element for a truth value.
    pub fn new(value: bool) -> Self {
        Self { byte: value as u8 }
    }

    /// Its truth value.
    pub fn get(self) -> bool {
        self.byte != 0
    }
}

/// A type of number, as NumPy and DLPack tell them apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub kind: Kind,
    pub bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
    Complex,
}

/// NumPy's name for it.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stem = match self.kind {
            Kind::Bool => return f.write_str("bool"),
            Kind::Signed => "int",
            Kind::Unsigned => "uint",
            Kind::Float => "float",
            Kind::Complex => "complex",
        };
        write!(f, "{stem}{}", 8 * self.bytes)
    }
}

macro_rules! dtypes {
    ($kind:ident: $($type:ty),*) => {$(
        impl Dtype for $type {}

        impl Sealed for $type {
            const SCALAR: Scalar = Scalar {
                kind: Kind::$kind,
                bytes: size_of::<Self>(),
            };
        }
    )*};
}

dtypes!(Bool: Bool);
dtypes!(Signed: i8, i16, i32, i64, isize);
dtypes!(Unsigned: u8, u16, u32, u64, usize);
dtypes!(Float: f32, f64);
#[cfg(feature = "num-complex")]
dtypes!(Complex: num_complex::Complex<f32>, num_complex::Complex<f64>);
