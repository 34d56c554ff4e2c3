//! The types that a kernel can hold, and their form inside a twin.

use std::ops::{Deref, DerefMut};

use super::exec::{Exec, READ_ONLY};
use super::leaves;
use super::prim::Prim;
use super::scalar::Scalar;

/// A value of `T` in the hands of an executor. It derefs to a struct of its fields' `V`s.
#[repr(transparent)]
pub struct V<E: Exec, T: Val> {
    /// Named so that it hides no field of `T`.
    pub __rep: T::Rep<E>,
}

impl<E: Exec, T: Val> Clone for V<E, T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<E: Exec, T: Val> Copy for V<E, T> {}

impl<E: Exec, T: Val> Deref for V<E, T> {
    type Target = T::Rep<E>;

    #[inline(always)]
    fn deref(&self) -> &T::Rep<E> {
        &self.__rep
    }
}

impl<E: Exec, T: Val> DerefMut for V<E, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T::Rep<E> {
        &mut self.__rep
    }
}

/// Is shown each leaf of a type: its offset in the twin's form, and in the plain value.
pub trait Visit<E: Exec> {
    /// An `E::Num<P>`.
    fn num<P: Prim>(&mut self, rep: usize, host: usize);
    /// An `E::Bool`.
    fn bool(&mut self, rep: usize, host: usize);
    /// The `E::Num<P>` of an enum, whose blank has that number.
    #[inline(always)]
    fn variant<P: Prim>(&mut self, rep: usize, host: usize, _blank: P) {
        self.num::<P>(rep, host);
    }
    /// The leaves that `fields` shows are of the variant with that number, in the enum whose `E::Num<P>` is at `tag`.
    #[inline(always)]
    fn within<P: Prim>(&mut self, _tag: usize, _number: P, fields: impl FnOnce(&mut Self)) {
        fields(self);
    }
}

/// A type that a twin can hold.
///
/// # Safety
///
/// `__leaves` shows every part of `Rep` once, at its true offset. If `STORABLE`, the leaves at
/// their plain offsets make up the whole of `Self`, but for padding, and are apart unless `OVERLAPS`. Unless `HOLDS_BORROW`,
/// no part of it has a lifetime.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot hold `{Self}`",
    note = "kernels hold integers up to 64 bits, floats, `bool`, arrays, tuples, `Option`, ranges, and types marked `#[portable]`; a function that is passed must be marked too"
)]
#[doc(hidden)]
pub unsafe trait Val: Sized {
    /// Its form in a twin.
    type Rep<E: Exec>: Copy;
    /// Whether it can be read from memory leaf by leaf.
    const STORABLE: bool;
    /// Whether [`Element::__blank`] has only zero bytes.
    const BLANK_IS_ZEROS: bool;
    /// Whether its leaves may overlap in memory, because it holds an enum with fields.
    const OVERLAPS: bool = false;
    /// Whether it is a struct or an enum that is marked `#[portable]`.
    const IS_MARKED: bool = false;
    /// Whether it has a slice, a view or an atomic in it.
    const HOLDS_BORROW: bool;
    /// The error for a kernel that clones it, unless its `clone` is known to be a copy.
    const CLONE_ERROR: Option<&'static str> = None;

    fn __leaves<E: Exec, F: Visit<E>>(visit: &mut F, rep: usize, host: usize);

    fn __lift<E: Exec>(&self) -> V<E, Self>;

    /// # Safety
    ///
    /// Any slice in the value is empty, or lives as long as `Self` says.
    unsafe fn __lower(value: &V<Scalar, Self>) -> Self;

    /// Reads a kernel's argument at `word`, and steps past it.
    ///
    /// # Safety
    ///
    /// An argument of this type was packed there.
    #[inline]
    unsafe fn __unpack<E: Exec>(word: &mut usize, cx: &mut E) -> V<E, Self> {
        // SAFETY: an argument of this type is there.
        unsafe { leaves::unpack(word, cx) }
    }

    /// What indexing a shared slice of this type gives.
    ///
    /// # Safety
    ///
    /// As for [`Exec::load`].
    #[inline]
    unsafe fn __fetch<E: Exec>(
        memory: &E::Num<usize>,
        element: &E::Num<usize>,
        cx: &mut E,
    ) -> V<E, Self> {
        // SAFETY: the caller's promise.
        unsafe { leaves::load::<READ_ONLY, E, Self>(memory, element, cx) }
    }

    /// How a shared slice of this type is accessed.
    const SHARED_ACCESS: u8 = READ_ONLY;
}

/// Any `Copy` type that kernels can hold and buffers can store: a number, a `bool`, or a tuple, an
/// array or a `#[portable]` struct or enum of those.
///
/// # Safety
///
/// `#[portable]` implements it. It is not for implementing by hand.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a buffer's element or a reduction's result",
    note = "use a number, a `bool`, or a tuple, an array or a `#[portable]` `Copy` type made of those",
    note = "an `Option` has no fixed layout in memory; in its place use a `#[portable]` enum, such as `enum Maybe {{ Nothing, Just(u32) }}`"
)]
pub unsafe trait Element: Val + Copy + Send + Sync + 'static {
    /// Zero; for an enum, the variant numbered zero, or else the first.
    #[doc(hidden)]
    #[inline]
    fn __blank() -> Self {
        witness(&leaves::blank::<Scalar, Self>())
    }
}

/// The first of the [`Val::CLONE_ERROR`]s of a type's parts.
pub const fn first_error(errors: &[Option<&'static str>]) -> Option<&'static str> {
    let mut rest = errors;
    while let [None, others @ ..] = rest {
        rest = others;
    }
    if let [error, ..] = rest { *error } else { None }
}

/// A constant.
#[inline]
pub fn lit<E: Exec, T: Val>(value: &T, cx: &E) -> V<E, T> {
    if const { T::HOLDS_BORROW } {
        cx.note_host_slice();
    }
    value.__lift()
}

/// A blank of the value's plain type, on which rustc can look a method up.
#[inline]
pub fn witness<E: Exec, T: Val>(_value: &V<E, T>) -> T {
    // SAFETY: a blank's slices are empty.
    unsafe { T::__lower(&leaves::blank()) }
}

/// The plain type of a value, for code under `if false` that repeats an operation so that rustc
/// infers the same types as in the user's own text.
pub fn plain<E: Exec, T: Val>(_value: &V<E, T>) -> T {
    any()
}

/// Any type at all, for code that never runs.
pub fn any<T>() -> T {
    unreachable!("this call only guides type inference")
}

/// Ties a twin's type to a plain one.
pub fn same<E: Exec, T: Val>(_value: &V<E, T>, _plain: T) {}

/// A blank of the type that the closure would make.
#[inline]
pub fn blank_of<E: Exec, T: Val>(_make: impl FnOnce() -> T, _cx: &E) -> V<E, T> {
    leaves::blank()
}
