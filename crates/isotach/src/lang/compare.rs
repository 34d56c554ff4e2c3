//! Order: `<` and its kin, `cmp`, and `Ordering`.
//!
//! Only numbers and what std or a derive orders by its parts can be ordered, so no comparison runs a
//! user's code, and none needs a branch.

use std::cmp::{Ordering, Reverse};

use isotach_macros::standard as portable;

use super::compound::Discriminant;
use super::exec::Exec;
use super::fault::Flow;
use super::leaves::identical;
use super::math::intrinsic;
use super::ops::{Cast, Equal, Number, logic};
use super::prim::{AND, EQ, GE, GT, LE, LT, OR};
use super::scalar::Scalar;
use super::sealed::dispatchers;
use super::value::{Element, V, Val, Visit};

/// `<`, `<=`, `>` and `>=`.
///
/// # Safety
///
/// It is a twin, and keeps the rules in `lang::exec`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot order values of `{Self}`",
    note = "put `#[portable]` above `#[derive(PartialEq, PartialOrd)]`, or compare a field"
)]
pub unsafe trait Ordered: Equal + PartialOrd {
    /// Applies one.
    fn __compare<const OP: u8, E: Exec>(
        a: &V<E, Self>,
        b: &V<E, Self>,
        cx: &mut E,
    ) -> Flow<V<E, bool>>;
}

/// A type whose `Ord`, if it has one, is known to be the order of [`Ordered`].
///
/// # Safety
///
/// It is a twin, and keeps the rules in `lang::exec`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use the `Ord` of `{Self}`",
    note = "put `#[portable]` above `#[derive(Ord)]`, or give the order as a closure, as to `min_by` or `sort_by`"
)]
pub unsafe trait Total: Ordered {
    /// The twin of `cmp::min`.
    #[inline]
    fn __min<E: Exec>(a: &V<E, Self>, b: &V<E, Self>, cx: &mut E) -> Flow<V<E, Self>> {
        lower::twin(a, b, cx)
    }
    /// The twin of `cmp::max`.
    #[inline]
    fn __max<E: Exec>(a: &V<E, Self>, b: &V<E, Self>, cx: &mut E) -> Flow<V<E, Self>> {
        higher::twin(a, b, cx)
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl<P: Number> Ordered for P {
    #[inline]
    fn __compare<const OP: u8, E: Exec>(a: &V<E, P>, b: &V<E, P>, cx: &mut E) -> Flow<V<E, bool>> {
        const { assert!(matches!(OP, LT | LE | GT | GE | EQ)) };
        Ok(V {
            __rep: cx.compare::<OP, P>(P::__num(a), P::__num(b)),
        })
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl<P: Number> Total for P {
    #[inline]
    fn __min<E: Exec>(a: &V<E, P>, b: &V<E, P>, cx: &mut E) -> Flow<V<E, P>> {
        intrinsic::min::twin(a, b, cx)
    }
    #[inline]
    fn __max<E: Exec>(a: &V<E, P>, b: &V<E, P>, cx: &mut E) -> Flow<V<E, P>> {
        intrinsic::max::twin(a, b, cx)
    }
}

/// A comparison of two values by their parts, in which the first parts that differ decide.
pub struct Lexicographic<const OP: u8, E: Exec> {
    /// Whether some part has been strictly in order, with none out of order before it.
    is_decided: V<E, bool>,
    /// Whether no part has been out of order, or a NaN.
    is_in_order: V<E, bool>,
}

impl<const OP: u8, E: Exec> Lexicographic<OP, E> {
    /// One that has seen no parts.
    #[inline]
    pub fn start() -> Self {
        Self {
            is_decided: false.__lift(),
            is_in_order: true.__lift(),
        }
    }

    /// Compares the next parts.
    #[inline]
    pub fn part<T: Ordered>(&mut self, a: &V<E, T>, b: &V<E, T>, cx: &mut E) -> Flow<()> {
        let (a, b) = if matches!(OP, LT | LE) {
            (a, b)
        } else {
            (b, a)
        };
        let decides = logic::<AND, E>(&self.is_in_order, &T::__compare::<LT, E>(a, b, cx)?, cx);
        self.is_decided = logic::<OR, E>(&self.is_decided, &decides, cx);
        self.is_in_order =
            logic::<AND, E>(&self.is_in_order, &T::__compare::<LE, E>(a, b, cx)?, cx);
        Ok(())
    }

    /// The result.
    #[inline]
    pub fn end(&self, cx: &mut E) -> Flow<V<E, bool>> {
        Ok(match OP {
            LT | GT => self.is_decided,
            _ => logic::<OR, E>(&self.is_decided, &self.is_in_order, cx),
        })
    }
}

/// Orders each type by the parts that its block shows to a [`Lexicographic`].
macro_rules! by_parts {
    ($([$($t:ident),*] [$($constants:tt)*] $whole:ty: |$order:ident, $a:ident, $b:ident, $cx:ident| $parts:block)*) => {$(
        // SAFETY: it keeps the rules of twins.
        unsafe impl<$($t: Ordered,)* $($constants)*> Ordered for $whole {
            #[inline]
            #[allow(unused_variables, unused_mut)]
            fn __compare<const OP: u8, E: Exec>($a: &V<E, Self>, $b: &V<E, Self>, $cx: &mut E) -> Flow<V<E, bool>> {
                let mut $order = Lexicographic::<OP, E>::start();
                $parts
                $order.end($cx)
            }
        }

        // SAFETY: it keeps the rules of twins.
        unsafe impl<$($t: Total,)* $($constants)*> Total for $whole {}
    )*};
}

by_parts! {
    [] [] bool: |order, a, b, cx| {
        order.part::<u32>(&Cast::__cast(a, cx), &Cast::__cast(b, cx), cx)?;
    }
    [] [] Ordering: |order, a, b, cx| {
        order.part(a.get(), b.get(), cx)?;
    }
    [T] [] Reverse<T>: |order, a, b, cx| {
        order.part(&b.0, &a.0, cx)?;
    }
    // What a `None` holds is a blank.
    [T] [] Option<T>: |order, a, b, cx| {
        order.part(&a.0, &b.0, cx)?;
        order.part(&a.1, &b.1, cx)?;
    }
    [T] [const N: usize] [T; N]: |order, a, b, cx| {
        for k in 0..N {
            order.part(&a[k], &b[k], cx)?;
        }
    }
}

/// The twins of the methods of `Ord` that take values, for the types of std's that are not numbers.
#[portable]
#[allow(missing_docs)]
pub trait Extremes: Ord {
    fn min(self, other: Self) -> Self {
        lower(self, other)
    }
    fn max(self, other: Self) -> Self {
        higher(self, other)
    }
}

#[portable]
impl<T: Ord> Extremes for Option<T> {}

#[portable]
impl<T: Ord, const N: usize> Extremes for [T; N] {}

macro_rules! tuples {
    ($(($($t:ident $k:tt),*))*) => {$(
        by_parts!([$($t),*] [] ($($t,)*): |order, a, b, cx| { $(order.part(&a.$k, &b.$k, cx)?;)* });

        #[portable]
        impl<$($t: Ord),*> Extremes for ($($t,)*) {}
    )*};
}

for_each_tuple!(tuples);

#[portable]
fn lower<T: PartialOrd>(a: T, b: T) -> T {
    if b < a { b } else { a }
}

#[portable]
fn higher<T: PartialOrd>(a: T, b: T) -> T {
    if b < a { a } else { b }
}

/// Whether one key is above another, by their `Ord`.
#[portable]
pub fn is_above<T: Ord>(a: T, b: T) -> bool {
    a > b
}

/// The twin of `cmp::min_by`.
#[portable]
pub fn min_by<T>(a: T, b: T, compare: impl FnOnce(&T, &T) -> Ordering) -> T {
    if compare(&a, &b).is_le() { a } else { b }
}

/// The twin of `cmp::max_by`.
#[portable]
pub fn max_by<T>(a: T, b: T, compare: impl FnOnce(&T, &T) -> Ordering) -> T {
    if compare(&a, &b).is_gt() { a } else { b }
}

/// The twin of `cmp::min_by_key`.
#[portable]
pub fn min_by_key<T, K: Ord>(a: T, b: T, mut key: impl FnMut(&T) -> K) -> T {
    if key(&b) < key(&a) { b } else { a }
}

/// The twin of `cmp::max_by_key`.
#[portable]
pub fn max_by_key<T, K: Ord>(a: T, b: T, mut key: impl FnMut(&T) -> K) -> T {
    if key(&b) < key(&a) { a } else { b }
}

/// `cmp`, of values that are known to have an order.
#[portable]
pub fn order_of_two<T: PartialOrd>(a: &T, b: &T) -> Ordering {
    let unless_less = if *a > *b {
        Ordering::Greater
    } else {
        Ordering::Equal
    };
    if *a < *b { Ordering::Less } else { unless_less }
}

#[portable]
fn partial_order_of_two<T: PartialOrd>(a: &T, b: &T) -> Option<Ordering> {
    ((*a <= *b) | (*a > *b)).then_some(order_of_two(a, b))
}

/// Declares a trait of the twins of one comparing method, as it is called on a value and by its path.
macro_rules! comparing {
    ($($(#[$doc:meta])* $name:ident: [$($bounds:tt)*] $call:ident, $path:ident = $function:ident -> $result:ty;)*) => {$(
        $(#[$doc])*
        #[allow(missing_docs)]
        pub trait $name: $($bounds)* {
            dispatchers! {
                fn $call[][&self,](a: &V<E, Self>, b: &V<E, Self>; cx) -> $result { $function::twin(a, b, cx) }
                fn $path[][](a: &V<E, Self>, b: &V<E, Self>; cx) -> $result { $function::twin(a, b, cx) }
            }
        }

        impl<T: $($bounds)*> $name for T {}
    )*};
}

comparing! {
    /// The twin of `cmp`.
    Compared: [Total + Ord] __call_cmp, cmp_marked_portable = order_of_two -> Ordering;
    /// The twin of `partial_cmp`.
    PartlyCompared: [Ordered] __call_partial_cmp, partial_cmp_marked_portable = partial_order_of_two -> Option<Ordering>;
}

// SAFETY: an `Ordering` is an `i8`, which is its one leaf.
unsafe impl Val for Ordering {
    type Rep<E: Exec> = Discriminant<E, i8>;
    const STORABLE: bool = true;
    const BLANK_IS_ZEROS: bool = true;
    const HOLDS_BORROW: bool = false;

    #[inline(always)]
    fn __leaves<E: Exec, F: Visit<E>>(visit: &mut F, rep: usize, host: usize) {
        visit.num::<i8>(rep, host);
    }
    #[inline]
    fn __lift<E: Exec>(&self) -> V<E, Self> {
        V {
            // SAFETY: it is this variant's number.
            __rep: unsafe { Discriminant::new(*self as i8) },
        }
    }
    #[inline]
    unsafe fn __lower(value: &V<Scalar, Self>) -> Self {
        value.get().__rep.cmp(&0)
    }
}

// SAFETY: it is storable.
unsafe impl Element for Ordering {}

// SAFETY: it keeps the rules of twins.
unsafe impl Equal for Ordering {
    #[inline]
    fn __equal<E: Exec>(a: &V<E, Self>, b: &V<E, Self>, cx: &mut E) -> Flow<V<E, bool>> {
        Ok(identical(a, b, cx))
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl Cast for Ordering {
    #[inline]
    fn __cast<B: Number, E: Exec>(a: &V<E, Self>, cx: &mut E) -> V<E, B> {
        Cast::__cast(a.get(), cx)
    }
}

// SAFETY: the leaves of its one field, and it is not storable.
unsafe impl<T: Val> Val for Reverse<T> {
    type Rep<E: Exec> = (V<E, T>,);
    const STORABLE: bool = false;
    const BLANK_IS_ZEROS: bool = false;
    const HOLDS_BORROW: bool = T::HOLDS_BORROW;
    const CLONE_ERROR: Option<&'static str> = T::CLONE_ERROR;

    #[inline(always)]
    fn __leaves<E: Exec, F: Visit<E>>(visit: &mut F, rep: usize, host: usize) {
        <(T,)>::__leaves(visit, rep, host);
    }
    #[inline]
    fn __lift<E: Exec>(&self) -> V<E, Self> {
        V {
            __rep: (self.0.__lift(),),
        }
    }
    #[inline]
    unsafe fn __lower(value: &V<Scalar, Self>) -> Self {
        // SAFETY: its slices are its field's.
        Self(unsafe { T::__lower(&value.0) })
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl<T: Equal> Equal for Reverse<T> {
    #[inline]
    fn __equal<E: Exec>(a: &V<E, Self>, b: &V<E, Self>, cx: &mut E) -> Flow<V<E, bool>> {
        T::__equal(&a.0, &b.0, cx)
    }
}

super::methods::methods! {
    /// The twins of `Ordering`'s methods.
    OrderingMethods [] for Ordering;
    fn is_lt(self) -> bool { self == Ordering::Less }
    fn is_le(self) -> bool { self != Ordering::Greater }
    fn is_gt(self) -> bool { self == Ordering::Greater }
    fn is_ge(self) -> bool { self != Ordering::Less }
    fn is_eq(self) -> bool { self == Ordering::Equal }
    fn is_ne(self) -> bool { self != Ordering::Equal }
    fn reverse(self) -> Ordering { order_of_two(&Ordering::Equal, &self) }
    fn then(self, other: Ordering) -> Ordering { if self.is_eq() { other } else { self } }
    fn then_with(self, other: impl FnOnce() -> Ordering) -> Ordering { if self.is_eq() { other() } else { self } }
}
