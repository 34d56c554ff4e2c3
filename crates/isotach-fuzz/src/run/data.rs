//! What kernels read and write, and how results are compared.

use isotach::{Element, portable};

/// The elements in an input.
pub const LENGTH: usize = 1024;

/// How a kernel may use floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Floats {
    /// They are small whole numbers throughout, on which even a device that is not exact agrees.
    Whole,
    /// In any way.
    Any,
}

/// A field-less enum.
#[portable]
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Kind {
    A,
    B = 5,
    C,
}

/// An enum with fields.
#[portable]
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Choice {
    Empty,
    Half(i16),
    Full { half: i16, word: u32, flag: bool },
}

/// A struct with padding and fields of every size.
#[portable]
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Record {
    pub flag: bool,
    pub bytes: [u8; 3],
    pub half: i16,
    pub word: u32,
    pub single: f32,
    pub long: i64,
}

/// Bits that look random.
pub fn scrambled(k: u64) -> u64 {
    let x = k.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ x >> 31).wrapping_mul(0xd6e8_feb8_6659_fd93);
    x ^ x >> 29
}

/// The type of a buffer's elements.
pub trait Sample: Element {
    /// A value from random bits, which is often small or at an end of the type.
    fn sample(bits: u64, floats: Floats) -> Self;

    /// Adds numbers that are equal exactly where two results count as the same.
    fn note(self, floats: Floats, into: &mut Vec<u64>);
}

macro_rules! integers {
    ($($t:ty)*) => {$(
        impl Sample for $t {
            fn sample(bits: u64, _: Floats) -> Self {
                let small = (bits >> 8) as i8;
                match bits % 8 {
                    0 => [Self::MIN, Self::MAX][small as usize % 2].wrapping_add((small % 3) as Self),
                    1 | 2 => (small % 4) as Self,
                    3 | 4 => small as Self,
                    5 => (scrambled(bits) >> (small & 63)) as Self,
                    _ => scrambled(bits) as Self,
                }
            }

            fn note(self, _: Floats, into: &mut Vec<u64>) {
                into.push(self as u64);
            }
        }
    )*};
}

integers!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

macro_rules! floats {
    ($($t:ty)*) => {$(
        impl Sample for $t {
            fn sample(bits: u64, floats: Floats) -> Self {
                let (small, more) = (Self::from((bits >> 8) as i8), scrambled(bits));
                let ends = [0.0, Self::NAN, Self::INFINITY, Self::MAX, Self::MIN_POSITIVE / 4.0];
                match bits % 8 {
                    _ if floats == Floats::Whole => small,
                    0 => ends[more as usize % 5] * small.signum(),
                    1 | 2 => small / 2.0,
                    3 => Self::from_bits(more as _),
                    4 => more as i64 as Self / Self::from(bits as u16),
                    _ => more as i32 as Self * 1e-8,
                }
            }

            fn note(self, floats: Floats, into: &mut Vec<u64>) {
                let x = if floats == Floats::Whole { self + 0.0 } else { self };
                into.push(if x.is_nan() { u64::MAX } else { x.to_bits().into() });
            }
        }
    )*};
}

floats!(f32 f64);

impl Sample for bool {
    fn sample(bits: u64, _: Floats) -> Self {
        bits >> 20 & 1 == 0
    }

    fn note(self, _: Floats, into: &mut Vec<u64>) {
        into.push(self.into());
    }
}

impl Sample for Record {
    fn sample(bits: u64, floats: Floats) -> Self {
        let part = |k| scrambled(bits ^ k);
        Self {
            flag: Sample::sample(part(0), floats),
            bytes: [1, 2, 3].map(|k| Sample::sample(part(k), floats)),
            half: Sample::sample(part(4), floats),
            word: Sample::sample(part(5), floats),
            single: Sample::sample(part(6), floats),
            long: Sample::sample(part(7), floats),
        }
    }

    fn note(self, floats: Floats, into: &mut Vec<u64>) {
        into.extend(self.bytes.map(u64::from));
        into.extend([
            self.flag.into(),
            self.half as u64,
            self.word.into(),
            self.long as u64,
        ]);
        self.single.note(floats, into);
    }
}
