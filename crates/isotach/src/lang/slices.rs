//! The methods of slices and arrays, but for the bodies of those that [search and sort](super::sort).

use std::array::from_fn;
use std::cmp::Ordering;

use isotach_macros::standard as portable;

use super::calls::Exclusive;
use super::compare::{Ordered, Total};
use super::exec::Exec;
use super::fault::{Flow, Site};
use super::interval::Interval;
use super::leaves::read;
use super::math::integer::Boolean;
use super::math::intrinsic::copy_of;
use super::memory::Slice;
use super::methods::cloned;
use super::ops::{Equal, assert};
use super::part::{Span, between, ends, from_end, peek, whole};
use super::sealed::dispatchers;
use super::sequence::Sequence;
use super::sort;
use super::value::{V, Val};

/// A twin's parameter: a value, a closure, or a slice that is read or written.
macro_rules! parameter {
    (|$($argument:ty),*| $result:ty) => { impl FnMut($(&V<E, $argument>,)* &mut E) -> Flow<V<E, $result>> };
    (slice) => { &V<E, impl Sequence<Item = Self::Item>> };
    (mut slice) => { &mut V<E, impl Sequence<Item = Self::Item>> };
    ($t:ty) => { &V<E, $t> };
}

/// Declares a trait of the twins of slices' methods. Each calls a portable function.
macro_rules! methods {
    (
        $(#[$doc:meta])* $name:ident, |$this:ident: $receiver:ty, $cx:ident| $lent:expr;
        $(
            $call:ident $([$($generics:tt)*])? = $($function:ident)::+($($argument:ident: [$($t:tt)*]),*) -> $result:ty
            $(where [$($item:tt)*])?;
        )*
    ) => {
        $(#[$doc])*
        #[allow(missing_docs)]
        pub trait $name: Sequence {
            dispatchers! {$(
                fn $call[$($($generics)*,)?][&self,]($this: $receiver $(, $argument: parameter!($($t)*))*; $cx) -> $result
                $(where [Self::Item: $($item)*])?
                {
                    $($function)::+::twin($lent, $($argument,)* $cx)
                }
            )*}
        }

        impl<S: Sequence> $name for S {}
    };
}

/// An element and the rest, if there is an element.
type Split<S> = Option<(
    <S as super::index::Indexed<usize>>::Item,
    <S as Sequence>::Part,
)>;

/// [`Split`], given the element's index and the rest's ends.
#[inline]
fn split<E: Exec, S: Sequence>(
    this: &V<E, S>,
    index: &V<E, usize>,
    rest: &[V<E, usize>; 2],
    cx: &mut E,
) -> Flow<V<E, Split<S>>> {
    let (element, (is_there, rest)) = (peek(this, index, cx)?, between(this, rest, cx));
    bool::__iso_then_some(
        &is_there,
        &V {
            __rep: (element, rest),
        },
        cx,
    )
}

/// The twins of `len`, which the other methods are written with, and of those that give a range.
#[allow(missing_docs)]
pub trait Dividing: Sequence {
    dispatchers! {
        fn __call_len[][&self,](this: &V<E, Self>; cx) -> usize {
            Ok(read(&Self::__length(this), cx))
        }
        fn __call_as_slice[][&self,](this: &V<E, Self>; cx) -> Self::Part {
            Ok(whole(&read(this, cx), cx))
        }
        fn __call_get_range[R: Interval<End = usize>,][&self,](this: &V<E, Self>, range: &V<E, R>; cx) -> Option<Self::Part> {
            let (is_there, part) = between(this, &ends(&Self::__length(this), range, cx), cx);
            bool::__iso_then_some(&is_there, &part, cx)
        }
        fn __call_split_at[][&self,](this: &V<E, Self>, middle: &V<E, usize>; cx) -> (Self::Part, Self::Part) {
            const PAST_THE_END: &Site = &Site { file: file!(), line: line!(), text: "`split_at` was given an index past the end" };
            let this = read(this, cx);
            let (is_there, front) = between(&this, &[0.__lift(), *middle], cx);
            let back = between(&this, &[*middle, Self::__length(&this)], cx).1;
            assert(&is_there, PAST_THE_END, cx).map(|()| V { __rep: (front, back) })
        }
        fn __call_split_first[][&self,](this: &V<E, Self>; cx) -> Split<Self> {
            split(this, &0.__lift(), &[1.__lift(), Self::__length(this)], cx)
        }
        fn __call_split_last[][&self,](this: &V<E, Self>; cx) -> Split<Self> {
            let last = from_end(this, 1, cx);
            split(this, &last, &[0.__lift(), last], cx)
        }
    }
}

impl<S: Sequence> Dividing for S {}

methods! {
    /// The twins of the methods that read a slice.
    Reading, |this: &V<E, Self>, cx| this;
    __call_is_empty = is_empty() -> bool;
    __call_get = get(index: [usize]) -> Option<Self::Item>;
    __call_first = first() -> Option<Self::Item>;
    __call_last = last() -> Option<Self::Item>;
    __call_contains = contains(wanted: [Self::Item]) -> bool where [PartialEq + Equal];
    __call_starts_with = starts_with(start: [slice]) -> bool where [PartialEq + Equal];
    __call_ends_with = ends_with(end: [slice]) -> bool where [PartialEq + Equal];
    __call_is_sorted = sort::is_sorted() -> bool where [Ordered];
    __call_partition_point = sort::partition_point(holds: [|Self::Item| bool]) -> usize;
    __call_binary_search = sort::binary_search(wanted: [Self::Item]) -> Result<usize, usize> where [Ord + Total];
    __call_binary_search_by = sort::binary_search_by(order: [|Self::Item| Ordering]) -> Result<usize, usize>;
    __call_binary_search_by_key[K: Ord + Total] =
        sort::binary_search_by_key(wanted: [K], key: [|Self::Item| K]) -> Result<usize, usize>;
}

methods! {
    /// The twins of the methods that change a slice.
    Writing, |this: &mut impl Exclusive<E, Self>, cx| this.__exclusive(cx);
    __call_swap = swap(a: [usize], b: [usize]) -> () where [Copy];
    __call_fill = fill(value: [Self::Item]) -> () where [Copy];
    __call_fill_with = fill_with(make: [| | Self::Item]) -> ();
    __call_reverse = reverse() -> () where [Copy];
    __call_rotate_left = rotate_left(count: [usize]) -> () where [Copy];
    __call_rotate_right = rotate_right(count: [usize]) -> () where [Copy];
    __call_copy_from_slice = copy_from_slice(source: [slice]) -> ();
    __call_clone_from_slice = clone_from_slice(source: [slice]) -> ();
    __call_swap_with_slice = swap_with_slice(other: [mut slice]) -> ();
    __call_copy_within[R: Interval<End = usize>] = copy_within(source: [R], to: [usize]) -> () where [Copy];
    __call_sort = sort::sort() -> () where [Copy + Ord + Total];
    __call_sort_by = sort::sort_by(compare: [|Self::Item, Self::Item| Ordering]) -> () where [Copy];
    __call_sort_by_key[K: Ord + Total] = sort::sort_by_key(key: [|Self::Item| K]) -> () where [Copy];
    __call_sort_unstable = sort::sort() -> () where [Copy + Ord + Total];
    __call_sort_unstable_by = sort::sort_unstable_by(compare: [|Self::Item, Self::Item| Ordering]) -> () where [Copy];
    __call_sort_unstable_by_key[K: Ord + Total] = sort::sort_unstable_by_key(key: [|Self::Item| K]) -> () where [Copy];
}

super::methods::methods! {
    /// The twin of an array's `map`.
    ArrayMethods [T] [const N] for [T; N];
    fn map<U>(self, function: impl FnMut(T) -> U) -> [U; N] { map(&self, function) }
}

#[portable]
fn map<T, U, const N: usize>(items: &[T; N], mut function: impl FnMut(T) -> U) -> [U; N] {
    from_fn(|k| function(copy_of(&items[k])))
}

/// `==` of two slices, or of two ranges of arrays.
macro_rules! equal {
    ($([$($generics:tt)*] $t:ty;)*) => {$(
        // SAFETY: it keeps the rules of twins.
        unsafe impl<$($generics)*> Equal for $t {
            #[inline]
            fn __equal<E: Exec>(a: &V<E, Self>, b: &V<E, Self>, cx: &mut E) -> Flow<V<E, bool>> {
                are_equal::twin(a, b, cx)
            }
        }
    )*};
}

equal! {
    [T: PartialEq + Equal] Slice<T>;
    [S: Sequence<Item: PartialEq + Equal>] Span<S>;
}

#[portable]
#[allow(clippy::len_zero)]
fn is_empty<T>(items: &[T]) -> bool {
    items.len() == 0
}

#[portable]
#[allow(clippy::if_then_some_else_none)]
fn get<T>(items: &[T], index: usize) -> Option<T> {
    if index < items.len() {
        Some(copy_of(&items[index]))
    } else {
        None
    }
}

#[portable]
fn first<T>(items: &[T]) -> Option<T> {
    get(items, 0)
}

#[portable]
fn last<T>(items: &[T]) -> Option<T> {
    get(items, items.len().wrapping_sub(1))
}

#[portable]
#[allow(clippy::manual_contains)]
fn contains<T: PartialEq>(items: &[T], wanted: &T) -> bool {
    items.iter().any(|item| *item == *wanted)
}

#[portable]
fn starts_with<T: PartialEq>(items: &[T], start: &[T]) -> bool {
    // The loop's length is that of `start` alone, which is often a constant.
    start.len() <= items.len() && (0..start.len()).all(|k| items[k] == start[k])
}

#[portable]
fn ends_with<T: PartialEq>(items: &[T], end: &[T]) -> bool {
    end.len() <= items.len() && starts_with(&items[items.len() - end.len()..], end)
}

#[portable]
fn are_equal<T: PartialEq>(a: &[T], b: &[T]) -> bool {
    a.len() == b.len() && starts_with(a, b)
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
fn fill_with<T>(items: &mut [T], mut make: impl FnMut() -> T) {
    for item in items {
        *item = make();
    }
}

#[portable]
fn reverse<T: Copy>(items: &mut [T]) {
    let length = items.len();
    for k in 0..length / 2 {
        swap(items, k, length - 1 - k);
    }
}

#[portable]
fn rotate_left<T: Copy>(items: &mut [T], count: usize) {
    assert!(
        count <= items.len(),
        "a slice was rotated by more than its length"
    );
    reverse(&mut items[..count]);
    reverse(&mut items[count..]);
    reverse(items);
}

#[portable]
fn rotate_right<T: Copy>(items: &mut [T], count: usize) {
    let kept = items.len() - count;
    rotate_left(items, kept);
}

/// The twin of `copy_from_slice`, with which a twin also writes back a range that it has lent as a copy.
#[portable]
pub fn copy_from_slice<T>(items: &mut [T], source: &[T]) {
    assert!(
        items.len() == source.len(),
        "a slice was copied from one of another length"
    );
    for (k, item) in items.iter_mut().enumerate() {
        *item = copy_of(&source[k]);
    }
}

#[portable]
fn clone_from_slice<T>(items: &mut [T], source: &[T]) {
    const { super::methods::demand_derived_clone::<T>() };
    copy_from_slice(items, source);
}

#[portable]
fn swap_with_slice<T>(items: &mut [T], other: &mut [T]) {
    assert!(
        items.len() == other.len(),
        "a slice was swapped with one of another length"
    );
    for (k, item) in items.iter_mut().enumerate() {
        std::mem::swap(item, &mut other[k]);
    }
}

/// No portable function can take any kind of range, so this twin is written by hand.
#[allow(non_camel_case_types)]
enum copy_within {}

impl copy_within {
    #[inline]
    fn twin<E: Exec, S: Sequence<Item: Copy>, R: Interval<End = usize>>(
        items: &mut V<E, S>,
        source: &V<E, R>,
        to: &V<E, usize>,
        cx: &mut E,
    ) -> Flow<V<E, ()>> {
        let [start, end] = ends(&S::__length(items), source, cx);
        copy_range::twin(items, &start, &end, to, cx)
    }
}

#[portable]
fn copy_range<T: Copy>(items: &mut [T], start: usize, end: usize, to: usize) {
    assert!(
        start <= end && end <= items.len() && to <= items.len() - (end - start),
        "`copy_within` was given a range or a destination that is out of bounds"
    );
    for step in 0..end - start {
        // Each element is read before it is overwritten.
        let k = if to <= start {
            step
        } else {
            end - start - 1 - step
        };
        items[to + k] = items[start + k];
    }
}
