//! The conversions that kernels can call: `From`, `TryFrom`, and numbers to bytes and back.

use std::array::{TryFromSliceError, from_fn};
use std::num::TryFromIntError;

use isotach_macros::standard as portable;

use super::exec::Exec;
use super::fault::Flow;
use super::math::integer::Integer;
use super::math::intrinsic::{cast, copy_of, reinterpret};
use super::ops::{Cast, Number};
use super::scalar::Scalar;
use super::sealed::dispatchers;
use super::sequence::Sequence;
use super::value::{V, Val, Visit};

/// The twin of `From`.
///
/// # Safety
///
/// It is a twin, and keeps the rules in `lang::exec`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot convert `{A}` to `{Self}`",
    note = "mark the `impl From` block `#[portable]`"
)]
pub unsafe trait Converted<A: Val>: Val {
    /// The twin of `from`.
    fn __iso_from<E: Exec>(value: &V<E, A>, cx: &mut E) -> Flow<V<E, Self>>;

    dispatchers! {
        fn from_marked_portable[][](value: &V<E, A>; cx) -> Self {
            Self::__iso_from(value, cx)
        }
    }
}

/// A number or a `bool`, whose `From` conversions to numbers all lose nothing and are `as`.
pub trait Primitive: Cast {}

impl<P: Number> Primitive for P {}
impl Primitive for bool {}

// SAFETY: it keeps the rules of twins.
unsafe impl<A: Primitive, B: Number + From<A>> Converted<A> for B {
    #[inline]
    fn __iso_from<E: Exec>(value: &V<E, A>, cx: &mut E) -> Flow<V<E, B>> {
        Ok(A::__cast(value, cx))
    }
}

/// The twin of `Into`.
pub trait Convert: Val {
    dispatchers! {
        fn __call_into[B: Converted<Self>,][self,](this: &V<E, Self>; cx) -> B {
            B::__iso_from(this, cx)
        }
    }
}

impl<T: Val> Convert for T {}

/// What `try_from` gives.
type Attempt<A, B> = Result<B, <B as Attempted<A>>::Failure>;

/// The twin of `TryFrom`.
///
/// # Safety
///
/// It is a twin, and keeps the rules in `lang::exec`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot try to convert `{A}` to `{Self}`",
    note = "it can between integers, from a slice to an array, and by an `impl TryFrom` block that is marked `#[portable]`"
)]
pub unsafe trait Attempted<A: Val>: Val {
    /// The error. Between integers it is never `Infallible`, which has no blank.
    type Failure: Val;

    /// The twin of `try_from`.
    fn __iso_try_from<E: Exec>(value: &V<E, A>, cx: &mut E) -> Flow<V<E, Attempt<A, Self>>>;

    dispatchers! {
        fn try_from_marked_portable[][](value: &V<E, A>; cx) -> Attempt<A, Self> {
            Self::__iso_try_from(value, cx)
        }
    }
}

/// The twin of `TryInto`.
pub trait AttemptInto: Val {
    dispatchers! {
        fn __call_try_into[B: Attempted<Self>,][self,](this: &V<E, Self>; cx) -> Attempt<Self, B> {
            B::__iso_try_from(this, cx)
        }
    }
}

impl<T: Val> AttemptInto for T {}

/// Implements [`Val`] for errors that a twin holds as nothing, given a conversion that fails with each.
macro_rules! errors {
    ($($t:ty: $failing:expr;)*) => {$(
        // SAFETY: it has no leaves, and is not storable.
        unsafe impl Val for $t {
            type Rep<E: Exec> = ();
            const STORABLE: bool = false;
            const BLANK_IS_ZEROS: bool = false;
            const HOLDS_BORROW: bool = false;

            #[inline(always)]
            fn __leaves<E: Exec, F: Visit<E>>(_: &mut F, _: usize, _: usize) {}
            #[inline]
            fn __lift<E: Exec>(&self) -> V<E, Self> {
                V { __rep: () }
            }
            #[inline]
            unsafe fn __lower(_: &V<Scalar, Self>) -> Self {
                $failing.expect_err("it does not fit")
            }
        }
    )*};
}

errors! {
    TryFromIntError: u8::try_from(256u32);
    TryFromSliceError: <[u8; 1]>::try_from(&[0u8; 0][..]);
}

// SAFETY: it keeps the rules of twins.
unsafe impl<A: Integer, B: Integer> Attempted<A> for B {
    type Failure = TryFromIntError;

    #[inline]
    fn __iso_try_from<E: Exec>(value: &V<E, A>, cx: &mut E) -> Flow<V<E, Attempt<A, B>>> {
        narrowed::twin(value, &V { __rep: () }, cx)
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl<S: Sequence<Item = T>, T: Val, const N: usize> Attempted<S> for [T; N] {
    type Failure = TryFromSliceError;

    #[inline]
    fn __iso_try_from<E: Exec>(value: &V<E, S>, cx: &mut E) -> Flow<V<E, Attempt<S, Self>>> {
        gathered::twin(value, &V { __rep: () }, cx)
    }
}

#[portable]
fn narrowed<A: Integer, B: Integer>(
    value: A,
    error: TryFromIntError,
) -> Result<B, TryFromIntError> {
    let narrow: B = cast(value);
    let fits = (cast::<B, A>(narrow) == value) & (narrow.is_negative() == value.is_negative());
    if fits { Ok(narrow) } else { Err(error) }
}

#[portable]
fn gathered<T, const N: usize>(
    items: &[T],
    error: TryFromSliceError,
) -> Result<[T; N], TryFromSliceError> {
    if items.len() == N {
        Ok(from_fn(|k| copy_of(&items[k])))
    } else {
        Err(error)
    }
}

/// A number of `N` bytes. Every device puts its lowest byte first.
#[portable]
#[allow(missing_docs)]
pub trait Bytes<const N: usize>: Number {
    /// The unsigned integer of its size.
    type Word: Integer;

    fn to_le_bytes(self) -> [u8; N] {
        let word: Self::Word = reinterpret(self);
        from_fn(|k| cast(word >> (8 * k as u32)))
    }
    fn to_be_bytes(self) -> [u8; N] {
        let word: Self::Word = reinterpret(self);
        from_fn(|k| cast(word >> (8 * (N - 1 - k) as u32)))
    }
    fn to_ne_bytes(self) -> [u8; N] {
        self.to_le_bytes()
    }
    fn from_le_bytes(mut bytes: [u8; N]) -> Self {
        bytes.reverse();
        Self::from_be_bytes(bytes)
    }
    fn from_be_bytes(bytes: [u8; N]) -> Self {
        let mut word = 0u64;
        for byte in bytes {
            word = (word << 8) | byte as u64;
        }
        reinterpret(cast::<u64, Self::Word>(word))
    }
    fn from_ne_bytes(bytes: [u8; N]) -> Self {
        Self::from_le_bytes(bytes)
    }
}

macro_rules! bytes {
    ($($size:literal $word:ident: $($t:ident)*;)*) => {$($(
        #[portable]
        impl Bytes<$size> for $t {
            type Word = $word;
        }
    )*)*};
}

bytes! {
    1 u8: u8 i8;
    2 u16: u16 i16;
    4 u32: u32 i32 f32;
    8 u64: u64 i64 usize isize f64;
}
