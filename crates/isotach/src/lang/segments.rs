//! Rows of different lengths, as a kernel's text and its twin see them.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use super::exec::{Exec, READ_ONLY, READ_WRITE};
use super::fault::{Cause, Flow, Site};
use super::index::{Indexed, IndexedMut, Spare};
use super::leaves::{self, blank};
use super::memory::{Borrowed, Handle, Opaque, Slice, held_in};
use super::prim::{ADD, MAX, SUB};
use super::rows::{Owned, Rows};
use super::scalar::Scalar;
use super::sealed::dispatchers;
use super::value::{V, Val, Visit, any};

/// Rows of different lengths, as a kernel sees them: `runs[i]` is a `[T]`.
///
/// For `&Segments<T>` the caller passes `&values.segments(&starts)?`, and for `&mut Segments<T>` it
/// passes `&mut values.segments_mut(&starts)?`.
pub struct Segments<T>(PhantomData<T>);

impl<T> Segments<T> {
    /// The number of rows.
    pub fn len(&self) -> usize {
        any()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        any()
    }
}

impl<T> Index<usize> for Segments<T> {
    type Output = [T];

    fn index(&self, _: usize) -> &[T] {
        any()
    }
}

impl<T> IndexMut<usize> for Segments<T> {
    fn index_mut(&mut self, _: usize) -> &mut [T] {
        any()
    }
}

/// How a twin names segments. The starts never fall, and none is past the values.
pub struct Ragged<T, const ACCESS: u8 = READ_ONLY>(Parts<T, ACCESS>, PhantomData<T>);

/// The values and the starts.
type Parts<T, const ACCESS: u8> = (Slice<T, ACCESS>, Slice<usize>);

// SAFETY: `Rep` is transparent over the parts.
unsafe impl<T: Val, const ACCESS: u8> Val for Ragged<T, ACCESS> {
    held_in!(Parts<T, ACCESS>);

    #[inline]
    unsafe fn __unpack<E: Exec>(word: &mut usize, cx: &mut E) -> V<E, Self> {
        // SAFETY: segments are packed as their parts, in order.
        let parts = unsafe { (Val::__unpack(word, cx), Val::__unpack(word, cx)) };
        V {
            __rep: Opaque(V { __rep: parts }),
        }
    }
}

// `Segments` only exist inside kernels, so on the host they have no rows.
// SAFETY: it keeps the rules of twins.
unsafe impl<T: Val> Borrowed for Segments<T> {
    type Twin = Ragged<T>;

    #[inline]
    fn __borrow<E: Exec>(&self) -> V<E, Ragged<T>> {
        blank()
    }

    #[inline]
    unsafe fn __restore<'a>(_: &V<Scalar, Ragged<T>>) -> &'a Self {
        &Self(PhantomData)
    }
}

impl<T: Val, const ACCESS: u8> Handle for Ragged<T, ACCESS> {
    #[inline]
    fn len<E: Exec>(this: &V<E, Self>, cx: &mut E) -> V<E, usize> {
        // A blank has no starts at all.
        let (starts, one) = (Handle::len(&this.__rep.0.1, cx), E::constant(1));
        let starts = cx.binary::<MAX, usize>(&starts, &one);
        V {
            __rep: cx.binary::<SUB, usize>(&starts, &one),
        }
    }
}

impl<T: Val, const ACCESS: u8> Ragged<T, ACCESS> {
    #[inline]
    fn row<E: Exec>(
        this: &V<E, Self>,
        index: &V<E, usize>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<V<E, Slice<T>>> {
        let (rows, (argument, axis)) = (Handle::len(this, cx), (None, None));
        cx.check_index(index, &rows, site, Cause::Index { argument, axis })?;
        let (values, starts) = leaves::read(&this.__rep.0, cx).__rep;
        let (memory, next) = (
            &starts.__rep.0[0],
            cx.binary::<ADD, usize>(index, &E::constant(1)),
        );
        // SAFETY: the starts are a whole argument, with one more entry than there are rows.
        let (start, end) = unsafe {
            (
                leaves::load::<READ_ONLY, E, usize>(memory, index, cx),
                leaves::load::<READ_ONLY, E, usize>(memory, &next, cx),
            )
        };
        let mut row = values.__rep;
        (row.0[1], row.0[2].__rep) = (start, cx.binary::<SUB, usize>(&end, &start));
        Ok(V { __rep: row })
    }

    dispatchers! {
        pub fn __call_len[][&self,](this: &V<E, Self>; cx) -> usize {
            Ok(Handle::len(this, cx))
        }
        pub fn __call_is_empty[][&self,](this: &V<E, Self>; cx) -> bool {
            Ok(Handle::is_empty(this, cx))
        }
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl<T: Val> Indexed<usize> for Ragged<T> {
    type Item = Slice<T>;

    #[inline]
    fn __get<'a, E: Exec>(
        this: &'a V<E, Self>,
        index: &V<E, usize>,
        spare: &'a mut Spare<E, Slice<T>>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<&'a V<E, Slice<T>>> {
        Ok(spare.write(Self::row(this, index, site, cx)?))
    }
}

impl<T: Val> Rows for Ragged<T, READ_WRITE> {
    type Row = Slice<T>;

    #[inline]
    unsafe fn __row<E: Exec>(
        this: &V<E, Self>,
        index: &V<E, usize>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<V<E, Owned<Slice<T>>>> {
        Self::row(this, index, site, cx).map(|row| V { __rep: row })
    }
}

// The macro cannot tell that a struct's field is segments, so there a row is lent as an element is.
// SAFETY: it keeps the rules of twins.
unsafe impl<T: Val> Indexed<usize> for Ragged<T, READ_WRITE> {
    type Item = Owned<Slice<T>>;

    #[inline]
    fn __get<'a, E: Exec>(
        this: &'a V<E, Self>,
        index: &V<E, usize>,
        spare: &'a mut Spare<E, Self::Item>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<&'a V<E, Self::Item>> {
        // SAFETY: the macro has checked this index as it does an output's.
        Ok(spare.write(unsafe { Self::__row(this, index, site, cx) }?))
    }
}

// SAFETY: it keeps the rules of twins. A row's elements are written where they lie.
unsafe impl<T: Val> IndexedMut<usize> for Ragged<T, READ_WRITE> {
    #[inline]
    unsafe fn __open<'a, E: Exec>(
        this: &'a mut V<E, Self>,
        index: &V<E, usize>,
        spare: &'a mut Spare<E, Self::Item>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<&'a mut V<E, Self::Item>> {
        // SAFETY: the item owns the row.
        Ok(spare.write(unsafe { Self::__row(this, index, site, cx) }?))
    }

    #[inline]
    unsafe fn __close<E: Exec>(
        _: &mut V<E, Self>,
        _: &V<E, usize>,
        _: &Spare<E, Self::Item>,
        _: &mut E,
    ) {
    }

    #[inline]
    unsafe fn __set<E: Exec>(
        _: &mut V<E, Self>,
        _: &V<E, usize>,
        _: &V<E, Self::Item>,
        _: &'static Site,
        _: &mut E,
    ) -> Flow<()> {
        unreachable!("Rust cannot assign to a whole `[T]`")
    }
}
