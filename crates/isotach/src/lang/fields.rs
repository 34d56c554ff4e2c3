//! A kernel's `&mut` struct, whose fields are outputs and inputs.
//!
//! The kernel's macro cannot see which are which. It applies the rule for outputs to each field that
//! the kernel names, and has rustc prove that a field which breaks the rule is [`Readable`].

use super::exec::{Exec, READ_WRITE};
use super::fault::{Flow, Site};
use super::index::{Indexed, IndexedMut, Spare};
use super::leaves::{self, declare};
use super::memory::{Grid, Opaque, Slice};
use super::rows::wrapper;
use super::segments::Ragged;
use super::value::{V, Val};

/// A `#[portable]` struct that has `&mut` fields.
///
/// # Safety
///
/// It is a twin, and keeps the rules in `lang::exec`.
#[diagnostic::on_unimplemented(
    message = "every item of the kernel would write this one `{Self}`",
    note = "use `&mut [T]`, `&[Atomic<T>]` or a `#[portable]` struct with `&mut` fields, or return it with `reduce = …`"
)]
pub unsafe trait Fields {
    /// A struct with a [`Field`] for each of its own.
    type Handles<E: Exec>: Copy;

    /// Reads the fields from `word` on, and steps past them.
    ///
    /// # Safety
    ///
    /// What its `bind` returns was packed there.
    unsafe fn __unpack<E: Exec>(word: &mut usize, cx: &mut E) -> Self::Handles<E>;
}

/// Holds of nothing. It gives rustc the words for such a struct where a value is wanted.
///
/// # Safety
///
/// It must not be implemented.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has `&mut` fields, so it can only be a kernel's own parameter, taken by `&mut`",
    note = "a helper can take one of its elements as `&mut T`, or a row as `&mut View`"
)]
pub unsafe trait HoldsNoOutput {}

/// A field that is not an output.
#[repr(transparent)]
pub struct Readable<T>(T);

wrapper!(Readable);

// A method's receiver is opened in case the method changes it, so this lends a copy.
// SAFETY: it keeps the rules of twins, and writes nothing.
unsafe impl<I: Val, T: Indexed<I>> IndexedMut<I> for Readable<T> {
    #[inline]
    unsafe fn __open<'a, E: Exec>(
        this: &'a mut V<E, Self>,
        index: &V<E, I>,
        spare: &'a mut Spare<E, T::Item>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<&'a mut V<E, T::Item>> {
        let element = *Self::__get(this, index, spare, site, cx)?;
        let copy = spare.write(leaves::read(&element, cx));
        if const { !T::Item::HOLDS_BORROW } {
            declare(copy, cx);
        }
        Ok(copy)
    }

    #[inline]
    unsafe fn __close<E: Exec>(
        _: &mut V<E, Self>,
        _: &V<E, I>,
        spare: &Spare<E, T::Item>,
        cx: &mut E,
    ) {
        // rustc lets a method change an array that the struct holds by value, which all items share.
        if const { !T::HOLDS_BORROW && !E::COPIES }
            // SAFETY: `__open` has filled it.
            && leaves::has_changed(unsafe { spare.assume_init_ref() }, cx)
        {
            let reason = "a method changes a struct's field that is not `&mut`, which all items share; copy it with `let mut`";
            // The tracer keeps the reason.
            _ = cx.refuse(|| Some(reason.to_owned()));
        }
    }

    #[inline]
    unsafe fn __set<E: Exec>(
        _: &mut V<E, Self>,
        _: &V<E, I>,
        _: &V<E, T::Item>,
        _: &'static Site,
        _: &mut E,
    ) -> Flow<()> {
        unreachable!("a field that is assigned to has been proved an output")
    }
}

/// The handle of one of such a struct's fields.
pub trait Field: Val {
    /// Whether it is `&mut`.
    const IS_OUTPUT: bool = true;
    /// A value that has its `len`, `is_empty` and `shape`.
    type Measurable: Val;

    /// That value. An output's gives no way to write.
    fn __measurable<E: Exec>(this: &V<E, Self>) -> V<E, Self::Measurable>;
}

impl<T: Val> Field for Readable<T> {
    const IS_OUTPUT: bool = false;
    type Measurable = T;

    #[inline]
    fn __measurable<E: Exec>(this: &V<E, Self>) -> V<E, T> {
        this.__rep
    }
}

impl<T: Val> Field for Slice<T, READ_WRITE> {
    type Measurable = Slice<T>;

    #[inline]
    fn __measurable<E: Exec>(this: &V<E, Self>) -> V<E, Slice<T>> {
        V { __rep: this.__rep }
    }
}

impl<T: Val, const N: usize> Field for Grid<T, N, READ_WRITE> {
    type Measurable = Grid<T, N>;

    #[inline]
    fn __measurable<E: Exec>(this: &V<E, Self>) -> V<E, Grid<T, N>> {
        V { __rep: this.__rep }
    }
}

impl<T: Val> Field for Ragged<T, READ_WRITE> {
    type Measurable = Ragged<T>;

    #[inline]
    fn __measurable<E: Exec>(this: &V<E, Self>) -> V<E, Ragged<T>> {
        let (values, starts) = &this.__rep.0.__rep;
        let parts = (Field::__measurable(values), *starts);
        V {
            __rep: Opaque(V { __rep: parts }),
        }
    }
}

/// A field that any item may read anywhere.
#[diagnostic::on_unimplemented(
    message = "a kernel's `&mut` field is written by other items too, so an item can only index it at its own elements",
    note = "to read other elements, mark the kernel `#[kernel(in_place)]`; give a helper one element, or a row with `row_mut`"
)]
pub trait InputField: Field {}

#[diagnostic::do_not_recommend]
impl<T: Val> InputField for Readable<T> {}

/// A field that items may write.
#[diagnostic::on_unimplemented(
    message = "a kernel can write only to a struct's `&mut` fields, since all items share the others",
    note = "make it a `&mut [T]` or a `&mut View`, or copy it with `let mut`"
)]
pub trait OutputField: Field {}

#[diagnostic::do_not_recommend]
impl<T: Val> OutputField for Slice<T, READ_WRITE> {}
#[diagnostic::do_not_recommend]
impl<T: Val, const N: usize> OutputField for Grid<T, N, READ_WRITE> {}
#[diagnostic::do_not_recommend]
impl<T: Val> OutputField for Ragged<T, READ_WRITE> {}

/// Whether the rule for outputs applies to a field.
#[inline(always)]
pub fn is_output<E: Exec, F: Field>(_field: &V<E, F>) -> bool {
    F::IS_OUTPUT
}

/// Demands that a field is an input.
#[inline(always)]
pub fn is_input<E: Exec, F: InputField>(_field: &V<E, F>) {}

/// Demands that a field is an output.
#[inline(always)]
pub fn written<E: Exec, F: OutputField>(_field: &V<E, F>) {}

/// An input's value, or for an output one on which only `len`, `is_empty`, `shape` and a `row` that
/// keeps the rule may be called.
#[inline]
pub fn measurable<E: Exec, F: Field>(field: &V<E, F>) -> V<E, F::Measurable> {
    F::__measurable(field)
}
