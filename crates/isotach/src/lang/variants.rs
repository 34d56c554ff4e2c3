//! Enums with fields.
//!
//! A twin holds one as its tag and the fields of every variant, side by side. The fields of the
//! variants that it is not are always blank, so two values can be compared leaf by leaf.
//!
//! The macro cannot tell a variant's name from a struct's. It calls the same methods on both, and rustc
//! finds those of [`V`] for an [`Enum`], and otherwise those of [`Struct`].

use std::borrow::Borrow;

use isotach_macros::standard as portable;

use super::exec::Exec;
use super::fault::{Flow, Site};
use super::leaves::blank;
use super::ops::assert;
use super::scalar::Scalar;
use super::value::{V, Val};

/// An enum's form in a twin.
#[derive(Clone, Copy)]
pub struct Variants<Tag, All> {
    /// The number of its variant.
    pub tag: Tag,
    /// A tuple of each variant's [`Payload`].
    pub all: All,
}

/// A variant's fields, where a struct's value has its own.
#[derive(Clone, Copy)]
pub struct Payload<F> {
    /// A tuple or a struct of their `V`s.
    pub __rep: F,
}

/// The hash of a variant's name.
pub struct Name<const NAME: u64>;

/// A type that may have more than one variant.
pub trait Enum: Val {}

impl<T: Val> Enum for Option<T> {}
impl<T: Val, U: Val> Enum for Result<T, U> {}
impl Enum for std::cmp::Ordering {}

/// An enum with a variant whose name has that hash.
///
/// # Safety
///
/// It is a twin, and keeps the rules in `lang::exec`.
#[diagnostic::on_unimplemented(
    message = "a kernel knows no variant of `{Self}` that has fields and this name",
    note = "use the variant's own name, with no braces if it has no fields"
)]
pub unsafe trait Variant<const NAME: u64>: Enum {
    /// The variant's fields.
    type Fields<E: Exec>;

    /// Whether the value is this variant.
    fn __is<E: Exec>(this: &V<E, Self>, cx: &mut E) -> V<E, bool>;
    /// Makes a blank this variant.
    fn __choose<E: Exec>(this: &mut V<E, Self>);
    /// Lends the fields.
    fn __fields<E: Exec>(this: &V<E, Self>) -> &Payload<Self::Fields<E>>;
    /// Lends them to be changed.
    fn __fields_mut<E: Exec>(this: &mut V<E, Self>) -> &mut Payload<Self::Fields<E>>;
}

#[allow(missing_docs)]
impl<E: Exec, T: Enum> V<E, T> {
    #[inline]
    pub fn __is<const NAME: u64>(&self, _: Name<NAME>, cx: &mut E) -> V<E, bool>
    where
        T: Variant<NAME>,
    {
        T::__is(self, cx)
    }
    #[inline]
    pub fn __choose<const NAME: u64>(&mut self)
    where
        T: Variant<NAME>,
    {
        T::__choose(self);
    }
    #[inline]
    pub fn __fields<const NAME: u64>(&self) -> &Payload<<T as Variant<NAME>>::Fields<E>>
    where
        T: Variant<NAME>,
    {
        T::__fields(self)
    }
    #[inline]
    pub fn __fields_mut<const NAME: u64>(&mut self) -> &mut Payload<<T as Variant<NAME>>::Fields<E>>
    where
        T: Variant<NAME>,
    {
        T::__fields_mut(self)
    }

    /// Fails the item unless the variant of that name is the one that Rust means. A `use` can give one
    /// variant the name of another.
    #[inline]
    pub fn __confirm<const NAME: u64>(
        &self,
        _: Name<NAME>,
        is_meant: impl FnOnce(&T) -> bool,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<()>
    where
        T: Variant<NAME>,
    {
        let mut sample = blank::<Scalar, T>();
        T::__choose(&mut sample);
        // SAFETY: a blank's slices are empty.
        let sample = unsafe { T::__lower(&sample) };
        assert(&is_meant(&sample).__lift(), site, cx)
    }
}

/// The same methods for a type with one variant. Any type has them, so rustc misses none for one that is not portable.
#[allow(missing_docs)]
pub trait Struct {
    #[inline(always)]
    fn __is<const NAME: u64, E: Exec>(&self, _: Name<NAME>, _: &mut E) -> V<E, bool> {
        true.__lift()
    }
    #[inline(always)]
    fn __choose<const NAME: u64>(&mut self) {}
    #[inline(always)]
    fn __fields<const NAME: u64>(&self) -> &Self {
        self
    }
    #[inline(always)]
    fn __fields_mut<const NAME: u64>(&mut self) -> &mut Self {
        self
    }
    #[inline(always)]
    fn __confirm<const NAME: u64, E: Exec, T: Val>(
        &self,
        _: Name<NAME>,
        _: impl FnOnce(&T) -> bool,
        _: &'static Site,
        _: &mut E,
    ) -> Flow<()>
    where
        Self: Borrow<V<E, T>>,
    {
        Ok(())
    }
}

impl<X> Struct for X {}

/// The offset of a variant's next field, where `end` is that of the byte after the last. A `repr` lays a
/// variant out as `repr(C)` does a struct.
#[inline(always)]
pub fn next_field<T>(end: &mut usize) -> usize {
    let offset = end.next_multiple_of(align_of::<T>());
    *end = offset + size_of::<T>();
    offset
}

/// Joins a field's equality to that of what came before it, if the values are of the field's variant.
#[portable]
pub fn also_equal_if<T: PartialEq>(so_far: bool, is_variant: bool, a: &T, b: &T) -> bool {
    so_far && (!is_variant || *a == *b)
}
