//! std's ranges as values of a twin.

use std::ops::{
    Bound, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
};

use super::exec::Exec;
use super::leaves::read;
use super::ops::Number;
use super::prim::{AND, LE, LT};
use super::scalar::Scalar;
use super::sealed::dispatchers;
use super::value::{V, Val, Visit};

/// A range's form in a twin. An end that it lacks is zero.
pub struct Ends<E: Exec, T: Val> {
    /// The lower end.
    pub start: V<E, T>,
    /// The upper end.
    pub end: V<E, T>,
}

impl<E: Exec, T: Val> Clone for Ends<E, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E: Exec, T: Val> Copy for Ends<E, T> {}

/// An end of an `R`, if it has that one.
type End<E, R> = Option<V<E, <R as Interval>::End>>;

/// A range of numbers.
#[diagnostic::on_unimplemented(
    message = "a kernel needs a range of numbers here, and not `{Self}`"
)]
pub trait Interval: Val {
    /// The type of its ends.
    type End: Number;
    /// Whether it holds its upper end.
    const IS_CLOSED: bool;

    /// A range expression.
    fn __new<E: Exec>(start: V<E, Self::End>, end: V<E, Self::End>) -> V<E, Self>;
    /// The ends that it has.
    fn __ends<E: Exec>(this: &V<E, Self>) -> (End<E, Self>, End<E, Self>);
}

/// The ends of a range on the host. One that has been used up as an iterator becomes `1..=0`.
fn ends_of<T: Number>(range: &impl RangeBounds<T>, is_closed: bool) -> [T; 2] {
    if is_closed && matches!(range.end_bound(), Bound::Excluded(_)) {
        return [T::UNIT, T::NIL];
    }
    [range.start_bound(), range.end_bound()].map(|bound| match bound {
        Bound::Included(end) | Bound::Excluded(end) => *end,
        Bound::Unbounded => T::NIL,
    })
}

macro_rules! intervals {
    ($(
        [$($generics:tt)*] $t:ty: $end:ty, $has_start:literal, $has_end:literal, $is_closed:literal, |$ends:pat_param| $make:expr;
    )*) => {$(
        // SAFETY: the two ends' leaves, at the compiler's own offsets, and it is not storable.
        unsafe impl<$($generics)*> Val for $t {
            type Rep<E: Exec> = Ends<E, $end>;
            const STORABLE: bool = false;
            const BLANK_IS_ZEROS: bool = false;
            const HOLDS_BORROW: bool = false;

            #[inline(always)]
            fn __leaves<E: Exec, F: Visit<E>>(visit: &mut F, rep: usize, host: usize) {
                <$end>::__leaves(visit, rep + std::mem::offset_of!(Ends<E, $end>, start), host);
                <$end>::__leaves(visit, rep + std::mem::offset_of!(Ends<E, $end>, end), host);
            }
            #[inline]
            fn __lift<E: Exec>(&self) -> V<E, Self> {
                let [start, end] = ends_of::<$end>(self, $is_closed);
                Self::__new(start.__lift(), end.__lift())
            }
            #[inline]
            unsafe fn __lower(value: &V<Scalar, Self>) -> Self {
                let $ends = [&value.start, &value.end].map(|end| *<$end>::__num(end));
                $make
            }
        }

        impl<$($generics)*> Interval for $t {
            type End = $end;
            const IS_CLOSED: bool = $is_closed;

            #[inline]
            fn __new<E: Exec>(start: V<E, $end>, end: V<E, $end>) -> V<E, Self> {
                V { __rep: Ends { start, end } }
            }
            #[inline]
            fn __ends<E: Exec>(this: &V<E, Self>) -> (End<E, Self>, End<E, Self>) {
                ($has_start.then_some(this.start), $has_end.then_some(this.end))
            }
        }
    )*};
}

intervals! {
    [T: Number] Range<T>: T, true, true, false, |[start, end]| start..end;
    [T: Number] RangeInclusive<T>: T, true, true, true, |[start, end]| start..=end;
    [T: Number] RangeFrom<T>: T, true, false, false, |[start, _]| start..;
    [T: Number] RangeTo<T>: T, false, true, false, |[_, end]| ..end;
    [T: Number] RangeToInclusive<T>: T, false, true, true, |[_, end]| ..=end;
    [] RangeFull: usize, false, false, false, |_| ..;
}

/// Whether a number is not past the range's upper end.
#[inline]
fn reaches<E: Exec, R: Interval>(range: &V<E, R>, item: &V<E, R::End>, cx: &mut E) -> E::Bool {
    let item = Number::__num(item);
    match R::__ends(range).1 {
        Some(end) if R::IS_CLOSED => cx.compare::<LE, R::End>(item, Number::__num(&end)),
        Some(end) => cx.compare::<LT, R::End>(item, Number::__num(&end)),
        None => E::truth(true),
    }
}

/// One of the ends. std has methods for them only where there are both.
#[inline]
fn end<E: Exec, T: Number>(end: Option<V<E, T>>, cx: &mut E) -> V<E, T> {
    read(&end.unwrap_or(T::NIL.__lift()), cx)
}

/// The twins of the methods of a range that do not walk it.
#[allow(missing_docs)]
pub trait IntervalMethods: Interval {
    dispatchers! {
        fn __call_contains[][&self,](this: &V<E, Self>, item: &V<E, Self::End>; cx) -> bool {
            let above = Self::__ends(this).0.map_or(E::truth(true), |start| {
                cx.compare::<LE, Self::End>(Number::__num(&start), Number::__num(item))
            });
            let below = reaches(this, item, cx);
            Ok(V { __rep: cx.logic::<AND>(&above, &below) })
        }
        fn __call_is_empty[][&self,](this: &V<E, Self>; cx) -> bool {
            let start = end(Self::__ends(this).0, cx);
            let holds_start = reaches(this, &start, cx);
            Ok(V { __rep: cx.not(&holds_start) })
        }
        fn __call_start[][&self,](this: &V<E, Self>; cx) -> Self::End {
            Ok(end(Self::__ends(this).0, cx))
        }
        fn __call_end[][&self,](this: &V<E, Self>; cx) -> Self::End {
            Ok(end(Self::__ends(this).1, cx))
        }
    }
}

impl<R: Interval> IntervalMethods for R {}
