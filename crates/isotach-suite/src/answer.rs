//! Compares results: floats by their bits on an exact device, and within a tolerance on another.

/// What a case can compare.
pub trait Answer {
    /// Where the first difference lies and what it is, as the end of a sentence.
    fn difference(&self, wanted: &Self, exact: bool) -> Option<String>;
}

macro_rules! exact {
    ($($t:ty),*) => {$(
        impl Answer for $t {
            fn difference(&self, wanted: &Self, _: bool) -> Option<String> {
                (self != wanted).then(|| format!(" is {self}, and should be {wanted}"))
            }
        }
    )*};
}

exact!(bool, i8, i16, i32, i64, u8, u16, u32, u64, usize);

macro_rules! floats {
    ($($t:ty: $tolerance:literal),*) => {$(
        impl Answer for $t {
            fn difference(&self, wanted: &Self, exact: bool) -> Option<String> {
                let same = self.to_bits() == wanted.to_bits() || self.is_nan() && wanted.is_nan();
                let close = wanted.is_finite() && (self - wanted).abs() <= $tolerance * wanted.abs().max(1.0);
                (!same && (exact || !close)).then(|| format!(" is {self:?}, and should be {wanted:?}"))
            }
        }
    )*};
}

floats!(f32: 1e-3, f64: 1e-9);

impl<T: Answer> Answer for [T] {
    fn difference(&self, wanted: &Self, exact: bool) -> Option<String> {
        if let Some(difference) = self.len().difference(&wanted.len(), exact) {
            return Some(format!(".len(){difference}"));
        }
        let mut pairs = self.iter().zip(wanted).enumerate();
        pairs
            .find_map(|(k, (got, wanted))| Some(format!("[{k}]{}", got.difference(wanted, exact)?)))
    }
}

impl<T: Answer> Answer for Vec<T> {
    fn difference(&self, wanted: &Self, exact: bool) -> Option<String> {
        self[..].difference(wanted, exact)
    }
}

impl<T: Answer, const N: usize> Answer for [T; N] {
    fn difference(&self, wanted: &Self, exact: bool) -> Option<String> {
        self[..].difference(wanted, exact)
    }
}

macro_rules! tuples {
    ($(($($t:ident $k:tt),*))*) => {$(
        impl<$($t: Answer),*> Answer for ($($t,)*) {
            fn difference(&self, wanted: &Self, exact: bool) -> Option<String> {
                None$(.or_else(|| Some(format!(".{}{}", $k, self.$k.difference(&wanted.$k, exact)?))))*
            }
        }
    )*};
}

tuples!((A 0, B 1)(A 0, B 1, C 2)(A 0, B 1, C 2, D 3));
