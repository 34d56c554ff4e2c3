//! Indexing inside a twin, and local arrays and constant tables as what is indexed.

use std::mem::MaybeUninit;

use super::exec::{Exec, READ_ONLY};
use super::fault::{Cause, Flow, Site};
use super::leaves::{self, assign, pick, put};
use super::value::{Element, V, Val};

/// Room for an element that cannot be borrowed where it lies.
pub type Spare<E, T> = MaybeUninit<V<E, T>>;

/// What `[]` can read.
///
/// # Safety
///
/// It is a twin, and keeps the rules in `lang::exec`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot index `{Self}` with `{I}`",
    note = "arrays and slices take a `usize`, and a view takes `[usize; N]`; mark any other `impl Index` `#[portable]`"
)]
pub unsafe trait Indexed<I: Val>: Val {
    /// The element.
    type Item: Val;

    /// Checks the index, and lends the element.
    fn __get<'a, E: Exec>(
        this: &'a V<E, Self>,
        index: &V<E, I>,
        spare: &'a mut Spare<E, Self::Item>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<&'a V<E, Self::Item>>;
}

/// What `[]` can write. In memory, the caller of each method must own the element.
///
/// # Safety
///
/// It is a twin, and keeps the rules in `lang::exec`.
#[diagnostic::on_unimplemented(message = "a kernel cannot write to an element of `{Self}`")]
pub unsafe trait IndexedMut<I: Val>: Indexed<I> {
    /// Checks the index, and lends the element as a variable.
    ///
    /// # Safety
    ///
    /// See the trait.
    unsafe fn __open<'a, E: Exec>(
        this: &'a mut V<E, Self>,
        index: &V<E, I>,
        spare: &'a mut Spare<E, Self::Item>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<&'a mut V<E, Self::Item>>;

    /// Puts back what `__open` lent.
    ///
    /// # Safety
    ///
    /// `__open` has just succeeded with the same arguments.
    unsafe fn __close<E: Exec>(
        this: &mut V<E, Self>,
        index: &V<E, I>,
        spare: &Spare<E, Self::Item>,
        cx: &mut E,
    );

    /// Checks the index, and assigns to the element.
    ///
    /// # Safety
    ///
    /// See the trait.
    unsafe fn __set<E: Exec>(
        this: &mut V<E, Self>,
        index: &V<E, I>,
        value: &V<E, Self::Item>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<()>;
}

/// Checks an index into something that is not an argument, and gives it if it is known and valid.
#[inline(always)]
fn checked<E: Exec>(
    index: &V<E, usize>,
    length: usize,
    site: &'static Site,
    cx: &mut E,
) -> Flow<Option<usize>> {
    let known = E::known::<usize>(index).filter(|&k| k < length);
    if known.is_none() {
        cx.check_index(
            index,
            &E::constant(length),
            site,
            Cause::Index {
                argument: None,
                axis: None,
            },
        )?;
    }
    Ok(known)
}

// SAFETY: it keeps the rules of twins.
unsafe impl<T: Val, const N: usize> Indexed<usize> for [T; N] {
    type Item = T;

    #[inline]
    fn __get<'a, E: Exec>(
        this: &'a V<E, Self>,
        index: &V<E, usize>,
        spare: &'a mut Spare<E, T>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<&'a V<E, T>> {
        Ok(match checked(index, N, site, cx)? {
            Some(k) => &this.__rep[k],
            None => spare.write(pick(&this.__rep, index, cx)),
        })
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl<T: Val, const N: usize> IndexedMut<usize> for [T; N] {
    #[inline]
    unsafe fn __open<'a, E: Exec>(
        this: &'a mut V<E, Self>,
        index: &V<E, usize>,
        spare: &'a mut Spare<E, T>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<&'a mut V<E, T>> {
        Ok(match checked(index, N, site, cx)? {
            Some(k) => &mut this.__rep[k],
            None => spare.write(pick(&this.__rep, index, cx)),
        })
    }

    #[inline]
    unsafe fn __close<E: Exec>(
        this: &mut V<E, Self>,
        index: &V<E, usize>,
        spare: &Spare<E, T>,
        cx: &mut E,
    ) {
        if E::known::<usize>(index).is_none() {
            // SAFETY: `__open` fills the spare when the index is not known.
            put(
                &mut this.__rep,
                index,
                unsafe { spare.assume_init_ref() },
                cx,
            );
        }
    }

    #[inline]
    unsafe fn __set<E: Exec>(
        this: &mut V<E, Self>,
        index: &V<E, usize>,
        value: &V<E, T>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<()> {
        match checked(index, N, site, cx)? {
            Some(k) => assign(&mut this.__rep[k], value, cx),
            None => put(&mut this.__rep, index, value, cx),
        }
        Ok(())
    }
}

/// An array, a slice or a reference to one, so that no `Index` or `Deref` of a user's is passed over.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot index the constant `{Self}`, which is not an array or a slice",
    note = "index its field, or copy it to a local and mark its `impl Index` `#[portable]`"
)]
pub trait Table {
    /// What it holds.
    type Element;

    /// All of them.
    fn __elements(this: &Self) -> &[Self::Element];
}

impl<T> Table for [T] {
    type Element = T;

    #[inline(always)]
    fn __elements(this: &Self) -> &[T] {
        this
    }
}

impl<T, const N: usize> Table for [T; N] {
    type Element = T;

    #[inline(always)]
    fn __elements(this: &Self) -> &[T] {
        this
    }
}

impl<T: Table + ?Sized> Table for &T {
    type Element = T::Element;

    #[inline(always)]
    fn __elements(this: &Self) -> &[T::Element] {
        T::__elements(this)
    }
}

/// An element of a `const` or `static` table, read where it lies.
#[inline]
pub fn look_up<E: Exec, T: Element>(
    table: &(impl Table<Element = T> + ?Sized),
    index: &V<E, usize>,
    site: &'static Site,
    cx: &mut E,
) -> Flow<V<E, T>> {
    let table = Table::__elements(table);
    Ok(match checked(index, table.len(), site, cx)? {
        Some(k) => table[k].__lift(),
        None => {
            let memory = cx.table(table);
            // SAFETY: the index has been checked, and the table is borrowed.
            unsafe { leaves::load::<READ_ONLY, E, T>(&memory, index, cx) }
        }
    })
}
