//! What arrays and slices have in common: a length, and ranges of their elements.

use super::exec::Exec;
use super::fault::{Cause, Flow, Site};
use super::index::{Indexed, IndexedMut};
use super::memory::Slice;
use super::part::spanned;
use super::prim::{LE, SUB};
use super::value::{V, Val, any};

/// An array or a slice.
///
/// # Safety
///
/// It is a twin, and keeps the rules in `lang::exec`.
#[diagnostic::on_unimplemented(
    message = "a kernel needs an array or a slice here, and not `{Self}`"
)]
pub unsafe trait Sequence: IndexedMut<usize> {
    /// A range of it.
    type Part: Sequence<Item = <Self as Indexed<usize>>::Item, Part = Self::Part>;

    /// Its length.
    fn __length<E: Exec>(this: &V<E, Self>) -> V<E, usize>;

    /// The `count` elements that start at `from`.
    ///
    /// # Safety
    ///
    /// It has those elements.
    unsafe fn __part<E: Exec>(
        this: &V<E, Self>,
        from: &V<E, usize>,
        count: &V<E, usize>,
        cx: &mut E,
    ) -> V<E, Self::Part>;

    /// Takes back a part that may have been written.
    fn __restore<E: Exec>(this: &mut V<E, Self>, part: &V<E, Self::Part>);

    /// The same as a slice of an argument, for a function that keeps it. Nothing else compiles.
    fn __in_memory<E: Exec>(_this: &V<E, Self>) -> V<E, Slice<Self::Item>> {
        // The condition depends on `Self`, so it is only evaluated for a type that gets here.
        const {
            assert!(
                size_of::<Self>() == usize::MAX,
                "a kernel cannot pass a local array to a function that returns its slice, stores it or chooses between it and another; \
                 take `&[T; N]`, or give back an index"
            );
        }
        any()
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl<T: Val, const N: usize> Sequence for [T; N] {
    spanned!();

    #[inline(always)]
    fn __length<E: Exec>(_: &V<E, Self>) -> V<E, usize> {
        N.__lift()
    }
}

/// An element's type, for code that never runs.
pub fn element_of<E: Exec, S: Sequence>(_sequence: &V<E, S>) -> V<E, S::Item> {
    any()
}

/// Checks `from..to` against a length, and gives the number of elements in it.
#[inline]
pub fn sub_range<E: Exec>(
    length: &V<E, usize>,
    from: &V<E, usize>,
    to: &V<E, usize>,
    site: &'static Site,
    cx: &mut E,
) -> Flow<V<E, usize>> {
    for (lower, upper) in [(to, length), (from, to)] {
        let ordered = cx.compare::<LE, usize>(lower, upper);
        cx.check(&ordered, site, Cause::SubSlice, lower, upper)?;
    }
    Ok(V {
        __rep: cx.binary::<SUB, usize>(to, from),
    })
}
