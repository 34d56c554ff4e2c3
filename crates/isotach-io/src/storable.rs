//! The element types that files hold, and their bytes.

use std::io;

use isotach::Element;
use num_complex::Complex;

/// An element that files can hold: a number, a `bool`, a `Complex`, or an array of those.
///
/// An array's axes follow the buffer's, so a `Buffer<[f64; 3]>` of `n` elements has NumPy's shape `(n, 3)`.
#[diagnostic::on_unimplemented(
    message = "a file cannot hold `{Self}`",
    note = "files hold numbers, `bool`, `Complex` and arrays of those; copy each field of a struct or a tuple to a buffer of its own"
)]
pub trait Storable: Element + Encoding {}

/// Writes all of the bytes that it is given.
pub type Filler<'a> = &'a mut dyn FnMut(&mut [u8]) -> io::Result<()>;

/// Seals [`Storable`]. The bytes are in the host's order.
pub trait Encoding: Sized {
    /// The type inside all arrays.
    const SCALAR: Scalar;

    /// The lengths of the arrays around the scalar, from the outermost.
    fn inner_shape() -> Vec<usize> {
        Vec::new()
    }

    fn as_bytes(elements: &[Self]) -> &[u8];

    /// Sets the elements to the bytes that one call of `filler` writes.
    fn fill(elements: &mut [Self], filler: Filler<'_>) -> io::Result<()>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
    Complex,
}

/// A type that is not an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar {
    pub kind: Kind,
    pub bytes: usize,
}

impl Scalar {
    /// The bytes of one real number: half of a complex one.
    pub fn real_bytes(self) -> usize {
        match self.kind {
            Kind::Complex => self.bytes / 2,
            _ => self.bytes,
        }
    }
}

macro_rules! numbers {
    ($($kind:ident: $($number:ty),*;)*) => {$($(
        impl Storable for $number {}

        impl Encoding for $number {
            const SCALAR: Scalar = Scalar { kind: Kind::$kind, bytes: size_of::<Self>() };

            fn as_bytes(elements: &[Self]) -> &[u8] {
                bytemuck::cast_slice(elements)
            }

            fn fill(elements: &mut [Self], filler: Filler<'_>) -> io::Result<()> {
                filler(bytemuck::cast_slice_mut(elements))
            }
        }
    )*)*};
}

numbers! {
    Signed: i8, i16, i32, i64, isize;
    Unsigned: u8, u16, u32, u64, usize;
    Float: f32, f64;
    Complex: Complex<f32>, Complex<f64>;
}

impl Storable for bool {}

impl Encoding for bool {
    const SCALAR: Scalar = Scalar {
        kind: Kind::Bool,
        bytes: 1,
    };

    fn as_bytes(elements: &[Self]) -> &[u8] {
        bytemuck::cast_slice(elements)
    }

    /// Any byte but 0 is true, as in NumPy.
    fn fill(elements: &mut [Self], filler: Filler<'_>) -> io::Result<()> {
        let mut bytes = vec![0; elements.len()];
        filler(&mut bytes)?;
        for (element, byte) in elements.iter_mut().zip(bytes) {
            *element = byte != 0;
        }
        Ok(())
    }
}

impl<T: Storable, const LEN: usize> Storable for [T; LEN] {}

impl<T: Encoding, const LEN: usize> Encoding for [T; LEN] {
    const SCALAR: Scalar = T::SCALAR;

    fn inner_shape() -> Vec<usize> {
        [vec![LEN], T::inner_shape()].concat()
    }

    fn as_bytes(elements: &[Self]) -> &[u8] {
        T::as_bytes(elements.as_flattened())
    }

    fn fill(elements: &mut [Self], filler: Filler<'_>) -> io::Result<()> {
        T::fill(elements.as_flattened_mut(), filler)
    }
}

/// Copies values of `size` bytes, which lie end to end in `from`, to every `stride`th byte of `to`.
pub fn spread(from: &[u8], size: usize, to: &mut [u8], stride: usize) {
    for (value, room) in from.chunks(size).zip(to.chunks_mut(stride)) {
        room[..size].copy_from_slice(value);
    }
}
