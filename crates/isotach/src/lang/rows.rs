//! Rows of views inside a twin, and the handle of a row that an item owns.

use std::ops::{Deref, DerefMut};

use super::exec::{Exec, READ_WRITE};
use super::fault::{Flow, Site};
use super::index::{Indexed, IndexedMut, Spare};
use super::lookup::Level;
use super::memory::{Grid, Handle, Slice};
use super::part::spanned;
use super::sealed::{Answer, Call, dispatchers};
use super::sequence::Sequence;
use super::surface::View;
use super::value::{V, Val, any};

/// Implements [`Val`] for a type that wraps another, and whose twin's value derefs to that one's.
macro_rules! wrapper {
    ($name:ident) => {
        // SAFETY: both forms are transparent over the inner type's.
        unsafe impl<T: Val> Val for $name<T> {
            type Rep<E: Exec> = V<E, T>;
            const STORABLE: bool = false;
            const BLANK_IS_ZEROS: bool = false;
            const HOLDS_BORROW: bool = T::HOLDS_BORROW;

            #[inline(always)]
            fn __leaves<E: Exec, F: super::value::Visit<E>>(
                visit: &mut F,
                rep: usize,
                host: usize,
            ) {
                T::__leaves(visit, rep, host);
            }
            #[inline]
            fn __lift<E: Exec>(&self) -> V<E, Self> {
                V {
                    __rep: self.0.__lift(),
                }
            }
            #[inline]
            unsafe fn __lower(value: &V<super::scalar::Scalar, Self>) -> Self {
                // SAFETY: its slices are the inner value's.
                Self(unsafe { T::__lower(&value.__rep) })
            }
            #[inline]
            unsafe fn __unpack<E: Exec>(word: &mut usize, cx: &mut E) -> V<E, Self> {
                V {
                    // SAFETY: it is packed as the inner type is.
                    __rep: unsafe { T::__unpack(word, cx) },
                }
            }
        }

        // SAFETY: it keeps the rules of twins.
        unsafe impl<I: Val, T: Indexed<I>> Indexed<I> for $name<T> {
            type Item = T::Item;

            #[inline]
            fn __get<'a, E: Exec>(
                this: &'a V<E, Self>,
                index: &V<E, I>,
                spare: &'a mut Spare<E, T::Item>,
                site: &'static Site,
                cx: &mut E,
            ) -> Flow<&'a V<E, T::Item>> {
                T::__get(&this.__rep, index, spare, site, cx)
            }
        }
    };
}

pub(super) use wrapper;

/// How a twin names a `&mut` of a slice or a view, all of whose elements are the item's own. Its value
/// derefs to the shared handle `T`, as a `&mut` coerces to a `&`.
#[repr(transparent)]
pub struct Owned<T>(T);

wrapper!(Owned);

/// The handle of a shared slice or view.
pub trait Shared: Handle {
    /// That of an output.
    type Output: Val;

    /// # Safety
    ///
    /// Its elements are the item's to write.
    unsafe fn __output<E: Exec>(this: &V<E, Self>) -> V<E, Self::Output>;
}

impl<T: Val> Shared for Slice<T> {
    type Output = Slice<T, READ_WRITE>;

    #[inline]
    unsafe fn __output<E: Exec>(this: &V<E, Self>) -> V<E, Self::Output> {
        V { __rep: this.__rep }
    }
}

impl<T: Val, const N: usize> Shared for Grid<T, N> {
    type Output = Grid<T, N, READ_WRITE>;

    #[inline]
    unsafe fn __output<E: Exec>(this: &V<E, Self>) -> V<E, Self::Output> {
        V { __rep: this.__rep }
    }
}

// SAFETY: it keeps the rules of twins. Each call is the output's own, on elements that the item owns.
unsafe impl<I: Val, T> IndexedMut<I> for Owned<T>
where
    T: Shared + Indexed<I>,
    T::Output: IndexedMut<I, Item = T::Item>,
{
    #[inline]
    unsafe fn __open<'a, E: Exec>(
        this: &'a mut V<E, Self>,
        index: &V<E, I>,
        spare: &'a mut Spare<E, T::Item>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<&'a mut V<E, T::Item>> {
        // SAFETY: the item owns the row, and what an output lends is the spare.
        unsafe {
            IndexedMut::__open(&mut T::__output(&this.__rep), index, spare, site, cx)?;
            Ok(spare.assume_init_mut())
        }
    }

    #[inline]
    unsafe fn __close<E: Exec>(
        this: &mut V<E, Self>,
        index: &V<E, I>,
        spare: &Spare<E, T::Item>,
        cx: &mut E,
    ) {
        // SAFETY: the item owns the row, and `__open` has opened the same output.
        unsafe { IndexedMut::__close(&mut T::__output(&this.__rep), index, spare, cx) }
    }

    #[inline]
    unsafe fn __set<E: Exec>(
        this: &mut V<E, Self>,
        index: &V<E, I>,
        value: &V<E, T::Item>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<()> {
        // SAFETY: the item owns the row.
        unsafe { IndexedMut::__set(&mut T::__output(&this.__rep), index, value, site, cx) }
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl<T: Val> Sequence for Owned<Slice<T>> {
    type Part = Self;

    #[inline(always)]
    fn __length<E: Exec>(this: &V<E, Self>) -> V<E, usize> {
        Sequence::__length(&this.__rep)
    }
    #[inline]
    unsafe fn __part<E: Exec>(
        this: &V<E, Self>,
        from: &V<E, usize>,
        count: &V<E, usize>,
        cx: &mut E,
    ) -> V<E, Self> {
        V {
            // SAFETY: the slice has those elements, and they are the item's own too.
            __rep: unsafe { Sequence::__part(&this.__rep, from, count, cx) },
        }
    }
    #[inline(always)]
    fn __restore<E: Exec>(_: &mut V<E, Self>, _: &V<E, Self>) {}
    #[inline(always)]
    fn __in_memory<E: Exec>(this: &V<E, Self>) -> V<E, Slice<T>> {
        this.__rep
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl<T: Val> Sequence for Owned<Grid<T, 1>> {
    spanned!();

    #[inline(always)]
    fn __length<E: Exec>(this: &V<E, Self>) -> V<E, usize> {
        Sequence::__length(&this.__rep)
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl<T: Val> Sequence for Grid<T, 1> {
    spanned!();

    #[inline(always)]
    fn __length<E: Exec>(this: &V<E, Self>) -> V<E, usize> {
        this.__rep.0.1[0][0]
    }
}

impl<T: Handle> Handle for Owned<T> {
    #[inline]
    fn len<E: Exec>(this: &V<E, Self>, cx: &mut E) -> V<E, usize> {
        T::len(&this.__rep, cx)
    }
}

impl<T: Val, const N: usize> Owned<Grid<T, N>> {
    dispatchers! {
        pub fn __call_shape[][&self,](this: &V<E, Self>; cx) -> [usize; N] {
            Ok(Grid::shape(&this.__rep, cx))
        }
        pub fn __call_len[][&self,](this: &V<E, Self>; cx) -> usize {
            Ok(Handle::len(this, cx))
        }
        pub fn __call_is_empty[][&self,](this: &V<E, Self>; cx) -> bool {
            Ok(Handle::is_empty(this, cx))
        }
    }
}

/// An output whose elements can be lent a row at a time.
#[diagnostic::on_unimplemented(
    message = "a kernel can take `row_mut` only of a `&mut View` with two to eight axes",
    note = "for rows of a slice, pass `reshape_mut` or `segments_mut` of the buffer"
)]
pub trait Rows: Val {
    /// The shared handle of a row.
    type Row: Shared;

    /// Checks an index into the first axis, and gives the row there.
    ///
    /// # Safety
    ///
    /// The row is written only by an item that owns it, and read only if no other item does.
    unsafe fn __row<E: Exec>(
        this: &V<E, Self>,
        index: &V<E, usize>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<V<E, Owned<Self::Row>>>;
}

// Stable Rust cannot write `N - 1` in a type.
macro_rules! rows {
    ($($rank:literal $less:literal),*) => {$(
        impl<T> View<T, $rank> {
            /// The elements at one index of the first axis.
            pub fn row(&self, _index: usize) -> &View<T, $less> {
                any()
            }

            /// The same, to write or to lend to a portable function. The item must own them all.
            pub fn row_mut(&mut self, _index: usize) -> &mut View<T, $less> {
                any()
            }
        }

        rows!(@read Grid<T, $rank>, $rank $less);
        rows!(@read Owned<Grid<T, $rank>>, $rank $less);

        impl<T: Val, const ACCESS: u8> Rows for Grid<T, $rank, ACCESS> {
            type Row = Grid<T, $less>;

            #[inline]
            unsafe fn __row<E: Exec>(this: &V<E, Self>, index: &V<E, usize>, site: &'static Site, cx: &mut E) -> Flow<V<E, Owned<Self::Row>>> {
                Self::row(this, index, site, cx).map(|row| V { __rep: row })
            }
        }
    )*};
    (@read $view:ty, $rank:literal $less:literal) => {
        impl<T: Val> $view {
            #[doc(hidden)]
            #[inline]
            pub fn __call_row<'c, E: Exec>(&self, call: Call<'c, E, (&V<E, Self>, &V<E, usize>)>) -> Answer<'c, E, Grid<T, $less>> {
                let site = call.site();
                // SAFETY: the body is a twin, which makes the answer of this call.
                unsafe {
                    let ((this, index), cx) = call.open();
                    Answer::new(Grid::<T, $rank>::row::<E, $less>(this, index, site, cx))
                }
            }
        }
    };
}

rows!(2 1, 3 2, 4 3, 5 4, 6 5, 7 6, 8 7);

impl<T: Rows> Rows for Owned<T> {
    type Row = T::Row;

    #[inline]
    unsafe fn __row<E: Exec>(
        this: &V<E, Self>,
        index: &V<E, usize>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<V<E, Owned<T::Row>>> {
        // SAFETY: the item owns all of its rows.
        unsafe { T::__row(&this.__rep, index, site, cx) }
    }
}

/// A view of one axis has a slice's methods, and can be passed for a slice wherever a local array can.
impl<T> Deref for View<T, 1> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        any()
    }
}

impl<T> DerefMut for View<T, 1> {
    fn deref_mut(&mut self) -> &mut [T] {
        any()
    }
}

impl<T> Level for View<T, 1> {}
