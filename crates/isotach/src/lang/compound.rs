//! Rust's own types as values of a twin: numbers, `bool`, tuples, arrays, `Option` and `Result`.

use std::marker::PhantomData;
use std::mem::offset_of;

use super::exec::Exec;
use super::leaves::{blank, build};
use super::scalar::Scalar;
use super::value::{Element, V, Val, Visit, first_error};

macro_rules! numbers {
    ($($t:ty),*) => {$(
        // SAFETY: the value is its one leaf.
        unsafe impl Val for $t {
            type Rep<E: Exec> = E::Num<$t>;
            const STORABLE: bool = true;
            const BLANK_IS_ZEROS: bool = true;
            const HOLDS_BORROW: bool = false;

            #[inline(always)]
            fn __leaves<E: Exec, F: Visit<E>>(visit: &mut F, rep: usize, host: usize) {
                visit.num::<$t>(rep, host);
            }
            #[inline]
            fn __lift<E: Exec>(&self) -> V<E, Self> {
                V { __rep: E::constant(*self) }
            }
            #[inline]
            unsafe fn __lower(value: &V<Scalar, Self>) -> Self {
                value.__rep
            }
        }

        // SAFETY: it is storable.
        unsafe impl Element for $t {}
    )*};
}

numbers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64);

// SAFETY: the value is its one leaf.
unsafe impl Val for bool {
    type Rep<E: Exec> = E::Bool;
    const STORABLE: bool = true;
    const BLANK_IS_ZEROS: bool = true;
    const HOLDS_BORROW: bool = false;

    #[inline(always)]
    fn __leaves<E: Exec, F: Visit<E>>(visit: &mut F, rep: usize, host: usize) {
        visit.bool(rep, host);
    }
    #[inline]
    fn __lift<E: Exec>(&self) -> V<E, Self> {
        V {
            __rep: E::truth(*self),
        }
    }
    #[inline]
    unsafe fn __lower(value: &V<Scalar, Self>) -> Self {
        value.__rep
    }
}

// SAFETY: it is storable.
unsafe impl Element for bool {}

macro_rules! tuples {
    ($(($($t:ident $k:tt),*))*) => {$(
        // SAFETY: the fields' leaves, at the compiler's own offsets.
        #[allow(unused_variables, unused_unsafe, clippy::unused_unit)]
        unsafe impl<$($t: Val),*> Val for ($($t,)*) {
            type Rep<E: Exec> = ($(V<E, $t>,)*);
            const STORABLE: bool = true $(&& $t::STORABLE)*;
            const BLANK_IS_ZEROS: bool = true $(&& $t::BLANK_IS_ZEROS)*;
            const HOLDS_BORROW: bool = false $(|| $t::HOLDS_BORROW)*;
            const OVERLAPS: bool = false $(|| $t::OVERLAPS)*;
            const CLONE_ERROR: Option<&'static str> = first_error(&[$($t::CLONE_ERROR),*]);

            #[inline(always)]
            fn __leaves<E: Exec, F: Visit<E>>(visit: &mut F, rep: usize, host: usize) {
                $($t::__leaves(visit, rep + offset_of!(Self::Rep<E>, $k), host + offset_of!(Self, $k));)*
            }
            #[inline]
            fn __lift<E: Exec>(&self) -> V<E, Self> {
                V { __rep: ($(self.$k.__lift(),)*) }
            }
            #[inline]
            unsafe fn __lower(value: &V<Scalar, Self>) -> Self {
                // SAFETY: the caller's promise covers the fields.
                unsafe { ($($t::__lower(&value.$k),)*) }
            }
        }

        // SAFETY: its fields are storable.
        unsafe impl<$($t: Element),*> Element for ($($t,)*) {}

        impl<E: Exec, $($t: Val),*> Tuple<E> for ($(V<E, $t>,)*) {
            type Plain = ($($t,)*);

            #[inline(always)]
            fn wrap(self) -> V<E, Self::Plain> {
                V { __rep: self }
            }
        }
    )*};
}

/// A tuple of a twin's values.
pub trait Tuple<E: Exec> {
    /// The tuple of their plain types.
    type Plain: Val;

    /// The same as one value.
    fn wrap(self) -> V<E, Self::Plain>;
}

/// A tuple expression.
#[inline]
pub fn tuple<E: Exec, T: Tuple<E>>(fields: T, _cx: &E) -> V<E, T::Plain> {
    fields.wrap()
}

for_each_tuple!(tuples);

// SAFETY: the elements' leaves, one element's size apart.
unsafe impl<T: Val, const N: usize> Val for [T; N] {
    type Rep<E: Exec> = [V<E, T>; N];
    const STORABLE: bool = T::STORABLE;
    const BLANK_IS_ZEROS: bool = T::BLANK_IS_ZEROS;
    const HOLDS_BORROW: bool = T::HOLDS_BORROW;
    const OVERLAPS: bool = T::OVERLAPS;
    const CLONE_ERROR: Option<&'static str> = T::CLONE_ERROR;

    #[inline(always)]
    fn __leaves<E: Exec, F: Visit<E>>(visit: &mut F, rep: usize, host: usize) {
        let (rep_size, size) = (size_of::<V<E, T>>(), size_of::<T>());
        let mut k = 0;
        while k < N {
            T::__leaves(visit, rep + k * rep_size, host + k * size);
            k += 1;
        }
    }
    #[inline]
    fn __lift<E: Exec>(&self) -> V<E, Self> {
        V {
            __rep: build(
                #[inline(always)]
                |k| self[k].__lift(),
            ),
        }
    }
    #[inline]
    unsafe fn __lower(value: &V<Scalar, Self>) -> Self {
        // SAFETY: the caller's promise covers the elements.
        build(
            #[inline(always)]
            |k| unsafe { T::__lower(&value[k]) },
        )
    }
}

// SAFETY: its elements are storable.
unsafe impl<T: Element, const N: usize> Element for [T; N] {}

/// An array expression.
#[inline]
pub fn array<E: Exec, T: Val, const N: usize>(elements: [V<E, T>; N]) -> V<E, [T; N]> {
    V { __rep: elements }
}

/// Implements [`Val`] for a type whose twin has the form of another's, and which is never stored.
macro_rules! held_as {
    (
        impl[$($generics:tt)*] $t:ty as $form:ty;
        lift($this:ident) $lift:expr;
        lower($value:ident) $lower:expr;
    ) => {
        // SAFETY: `Rep` and its leaves are the other type's, and it is not storable.
        unsafe impl<$($generics)*> Val for $t {
            type Rep<E: Exec> = <$form as Val>::Rep<E>;
            const STORABLE: bool = size_of::<Self>() == 0;
            const BLANK_IS_ZEROS: bool = size_of::<Self>() == 0;
            const HOLDS_BORROW: bool = <$form>::HOLDS_BORROW;
            const CLONE_ERROR: Option<&'static str> = <$form>::CLONE_ERROR;

            #[inline(always)]
            fn __leaves<E: Exec, F: Visit<E>>(visit: &mut F, rep: usize, host: usize) {
                <$form>::__leaves(visit, rep, host);
            }
            #[inline]
            fn __lift<E: Exec>(&self) -> V<E, Self> {
                let $this = self;
                V { __rep: $lift }
            }
            #[inline]
            #[allow(unused_unsafe)]
            unsafe fn __lower($value: &V<Scalar, Self>) -> Self {
                // SAFETY: the caller's promise covers the parts.
                unsafe { $lower }
            }
        }
    };
}

held_as! {
    impl[T: Val] Option<T> as (bool, T);
    lift(this) (this.is_some().__lift(), this.as_ref().map_or_else(blank, T::__lift));
    lower(value) value.0.__rep.then(|| T::__lower(&value.1));
}

held_as! {
    impl[T: Val, U: Val] Result<T, U> as (bool, T, U);
    lift(this) match this {
        Ok(value) => (true.__lift(), value.__lift(), blank()),
        Err(error) => (false.__lift(), blank(), error.__lift()),
    };
    lower(value) if value.0.__rep { Ok(T::__lower(&value.1)) } else { Err(U::__lower(&value.2)) };
}

held_as! {
    impl[T] PhantomData<T> as ();
    lift(_this) ();
    lower(_value) PhantomData;
}

// SAFETY: it has no bytes.
unsafe impl<T: Send + Sync + 'static> Element for PhantomData<T> {}

/// A field-less enum's form in a twin.
#[repr(transparent)]
pub struct Discriminant<E: Exec, T: Val>(V<E, T>);

impl<E: Exec, T: Val> Clone for Discriminant<E, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E: Exec, T: Val> Copy for Discriminant<E, T> {}

impl<E: Exec, T: Val> Discriminant<E, T> {
    /// A constant.
    ///
    /// # Safety
    ///
    /// It is the number of a variant of the enum that it is to stand for.
    #[inline(always)]
    pub unsafe fn new(number: T) -> Self {
        Self(number.__lift())
    }

    /// The number.
    #[inline]
    pub fn get(&self) -> &V<E, T> {
        &self.0
    }
}
