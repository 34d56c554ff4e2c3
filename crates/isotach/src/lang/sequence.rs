//! What arrays and slices have in common: a length, and the methods that need no more than that.

use isotach_macros::standard as portable;

use super::calls::Exclusive;
use super::exec::Exec;
use super::fault::{Cause, Flow, Site};
use super::index::{Indexed, IndexedMut};
use super::methods::cloned;
use super::ops::Equal;
use super::prim::{LE, SUB};
use super::sealed::dispatchers;
use super::value::{V, Val};

/// An array or a slice.
///
/// # Safety
///
/// It is a twin, and keeps the rules in `lang::exec`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot walk `{Self}`",
    note = "write the range in place, or walk an array or a slice"
)]
pub unsafe trait Sequence: Indexed<usize> {
    /// Its length.
    fn __length<E: Exec>(this: &V<E, Self>) -> V<E, usize>;
}

// SAFETY: it keeps the rules of twins.
unsafe impl<T: Val, const N: usize> Sequence for [T; N] {
    #[inline(always)]
    fn __length<E: Exec>(_: &V<E, Self>) -> V<E, usize> {
        N.__lift()
    }
}

/// An element's type, for code that never runs.
pub fn element_of<E: Exec, S: Sequence>(_sequence: &V<E, S>) -> V<E, S::Item> {
    super::value::any()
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

/// Declares a trait of the twins of slices' methods. Each calls a portable function of its name.
macro_rules! methods {
    (
        $(#[$doc:meta])* $name:ident: $bound:path, |$this:ident: $receiver:ty, $cx:ident| $lent:expr;
        $($call:ident = $function:ident($($argument:ident: $t:ty),*) -> $result:ty $(where [$($item:tt)*])?;)*
    ) => {
        $(#[$doc])*
        #[allow(missing_docs)]
        pub trait $name: Sequence + $bound {
            dispatchers! {$(
                fn $call[][&self,]($this: $receiver $(, $argument: &V<E, $t>)*; $cx) -> $result
                $(where [Self::Item: $($item)*])?
                {
                    $function::twin($lent, $($argument,)* $cx)
                }
            )*}
        }

        impl<S: Sequence + $bound> $name for S {}
    };
}

/// The twin of `len`, which the other methods are written with.
pub trait Measured: Sequence {
    dispatchers! {
        fn __call_len[][&self,](this: &V<E, Self>; cx) -> usize {
            Ok(super::leaves::read(&Self::__length(this), cx))
        }
    }
}

impl<S: Sequence> Measured for S {}

methods! {
    /// The twins of the methods that read a slice.
    Reading: Val, |this: &V<E, Self>, cx| this;
    __call_is_empty = is_empty() -> bool;
    __call_get = get(index: usize) -> Option<Self::Item> where [Copy];
    __call_first = first() -> Option<Self::Item> where [Copy];
    __call_last = last() -> Option<Self::Item> where [Copy];
    __call_contains = contains(wanted: Self::Item) -> bool where [PartialEq + Equal];
}

methods! {
    /// The twins of the methods that change a slice.
    Writing: IndexedMut<usize>, |this: &mut impl Exclusive<E, Self>, cx| this.__exclusive(cx);
    __call_swap = swap(a: usize, b: usize) -> () where [Copy];
    __call_fill = fill(value: Self::Item) -> () where [Copy];
    __call_reverse = reverse() -> () where [Copy];
}

#[portable]
#[allow(clippy::len_zero)]
fn is_empty<T>(items: &[T]) -> bool {
    items.len() == 0
}

#[portable]
fn get<T: Copy>(items: &[T], index: usize) -> Option<T> {
    (index < items.len()).then(|| items[index])
}

#[portable]
#[allow(clippy::get_first)]
fn first<T: Copy>(items: &[T]) -> Option<T> {
    items.get(0).copied()
}

#[portable]
fn last<T: Copy>(items: &[T]) -> Option<T> {
    items.get(items.len().wrapping_sub(1)).copied()
}

#[portable]
#[allow(clippy::manual_contains)]
fn contains<T: PartialEq>(items: &[T], wanted: &T) -> bool {
    items.iter().any(|item| *item == *wanted)
}

#[portable]
#[allow(clippy::manual_swap)]
fn swap<T: Copy>(items: &mut [T], a: usize, b: usize) {
    let first = items[a];
    items[a] = items[b];
    items[b] = first;
}

#[portable]
#[allow(clippy::manual_slice_fill)]
fn fill<T: Copy>(items: &mut [T], value: T) {
    for item in items {
        *item = cloned(value);
    }
}

#[portable]
fn reverse<T: Copy>(items: &mut [T]) {
    let length = items.len();
    for k in 0..length / 2 {
        swap(items, k, length - 1 - k);
    }
}
