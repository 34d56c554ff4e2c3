//! Reducers: the trait, and the built-in ones.

use isotach_macros::standard as portable;

use super::math::intrinsic::{self, neg};
use super::ops::Number;

pub use isotach_compiler::ir::{ACCUMULATORS, BLOCK};

/// How to join values of `T`. Implement it, under `#[portable]`, for a portable unit struct.
///
/// A reduction takes its operands out of order, so there `join` must be commutative. A scan keeps
/// their order. Both group them in a fixed way, so rounding does not depend on the schedule.
#[isotach_macros::portable]
pub trait Reducer<T> {
    /// The result for no items.
    fn identity() -> T;
    /// Two results as one.
    fn join(a: T, b: T) -> T;
}

macro_rules! reducers {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[portable]
        #[derive(Clone, Copy, Debug)]
        pub struct $name;
    )*};
}

reducers! {
    /// Adds numbers, or arrays element by element. Integers wrap.
    Sum,
    /// Multiplies numbers, or arrays element by element. Integers wrap.
    Product,
    /// The least number, or a NaN if there is one. Takes arrays element by element.
    Min,
    /// The greatest number, or a NaN if there is one. Takes arrays element by element.
    Max,
    /// The least `(value, location)`. A NaN wins, and the lowest location wins a tie.
    MinLoc,
    /// The greatest `(value, location)`. A NaN wins, and the lowest location wins a tie.
    MaxLoc,
    /// Whether every `bool` is true.
    All,
    /// Whether some `bool` is true.
    Any,
    /// `&` of integers.
    BitAnd,
    /// `|` of integers.
    BitOr,
    /// `^` of integers.
    BitXor,
}

/// The reducer of a kernel that returns nothing.
#[portable]
pub struct Discard;

#[portable]
impl Reducer<()> for Discard {
    fn identity() {}
    fn join(_: (), _: ()) {}
}

macro_rules! joins {
    ($($reducer:ident [$($generics:tt)*] $t:ty: $identity:expr, |$a:ident, $b:ident| $join:expr;)*) => {$(
        #[portable]
        impl<$($generics)*> Reducer<$t> for $reducer {
            fn identity() -> $t {
                $identity
            }
            fn join($a: $t, $b: $t) -> $t {
                $join
            }
        }
    )*};
}

/// A primitive integer.
#[doc(hidden)]
pub trait Bits:
    Number
    + Ord
    + std::ops::BitAnd<Output = Self>
    + std::ops::BitOr<Output = Self>
    + std::ops::BitXor<Output = Self>
    + std::ops::Not<Output = Self>
{
}

macro_rules! bits {
    ($($t:ty)*) => {$(impl Bits for $t {})*};
}

bits!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

#[portable]
#[allow(clippy::eq_op)]
fn is_nan<T: Number>(x: T) -> bool {
    x != x
}

/// One instruction. Taken both ways round, the two results differ only for zeros or a NaN, and then
/// the `|` of their bits is −0 or a NaN.
#[portable]
fn lesser<T: Number>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

joins! {
    Sum [T: Number] T: T::NIL, |a, b| a + b;
    Product [T: Number] T: T::UNIT, |a, b| a * b;
    Min [T: Number] T: T::HIGHEST, |a, b| if const { T::TYPE.is_float() } { intrinsic::or_bits(lesser(a, b), lesser(b, a)) } else { intrinsic::min(a, b) };
    Max [T: Number] T: T::LOWEST, |a, b| if const { T::TYPE.is_float() } { neg(intrinsic::or_bits(lesser(neg(a), neg(b)), lesser(neg(b), neg(a)))) } else { intrinsic::max(a, b) };
    All [] bool: true, |a, b| a & b;
    Any [] bool: false, |a, b| a | b;
    BitAnd [T: Bits] T: !T::NIL, |a, b| a & b;
    BitOr [T: Bits] T: T::NIL, |a, b| a | b;
    BitXor [T: Bits] T: T::NIL, |a, b| a ^ b;
    MinLoc [T: Number, L: Location] (T, L): (T::HIGHEST, L::LAST), |a, b| if wins([b.0 < a.0, b.0 > a.0], b, a) { b } else { a };
    MaxLoc [T: Number, L: Location] (T, L): (T::LOWEST, L::LAST), |a, b| if wins([b.0 > a.0, b.0 < a.0], b, a) { b } else { a };
}

/// Whether `a` is kept over `b`, given whether its value is the better number, and whether the worse.
#[portable]
fn wins<T: Number, L: Location>([better, worse]: [bool; 2], a: (T, L), b: (T, L)) -> bool {
    // Ties and NaNs are rare, and comparing locations takes longer than all the rest.
    let mut is_kept = better;
    if !(better | worse) {
        let (a_nan, b_nan) = (is_nan(a.0), is_nan(b.0));
        is_kept = (a_nan & !b_nan) | ((a_nan == b_nan) & L::precedes(a.1, b.1));
    }
    is_kept
}

/// Where [`MinLoc`] or [`MaxLoc`] found its value: an integer, or an array of them.
#[doc(hidden)]
#[portable]
pub trait Location: super::value::Element {
    /// The location of no item.
    const LAST: Self;

    /// Whether `a` comes first.
    fn precedes(a: Self, b: Self) -> bool;
}

#[portable]
impl<T: Bits> Location for T {
    const LAST: Self = T::HIGHEST;

    fn precedes(a: T, b: T) -> bool {
        a < b
    }
}

#[portable]
impl<T: Bits, const N: usize> Location for [T; N] {
    const LAST: Self = [T::HIGHEST; N];

    fn precedes(a: Self, b: Self) -> bool {
        let (mut first, mut tied) = (false, true);
        for k in 0..N {
            first |= tied & (a[k] < b[k]);
            tied &= a[k] == b[k];
        }
        first
    }
}

macro_rules! elementwise {
    ($($reducer:ident)*) => {$(
        #[portable]
        impl<T: Copy, const N: usize> Reducer<[T; N]> for $reducer
        where
            $reducer: Reducer<T>,
        {
            fn identity() -> [T; N] {
                [<$reducer as Reducer<T>>::identity(); N]
            }
            fn join(a: [T; N], b: [T; N]) -> [T; N] {
                std::array::from_fn(|k| <$reducer as Reducer<T>>::join(a[k], b[k]))
            }
        }
    )*};
}

elementwise!(Sum Product Min Max);

macro_rules! tuples {
    ($(($($r:ident $t:ident $k:tt),*))*) => {$(
        #[portable]
        impl<$($t, $r: Reducer<$t>),*> Reducer<($($t,)*)> for ($($r,)*) {
            fn identity() -> ($($t,)*) {
                ($($r::identity(),)*)
            }
            fn join(a: ($($t,)*), b: ($($t,)*)) -> ($($t,)*) {
                ($($r::join(a.$k, b.$k),)*)
            }
        }
    )*};
}

tuples! {
    (R0 T0 0)
    (R0 T0 0, R1 T1 1)
    (R0 T0 0, R1 T1 1, R2 T2 2)
    (R0 T0 0, R1 T1 1, R2 T2 2, R3 T3 3)
    (R0 T0 0, R1 T1 1, R2 T2 2, R3 T3 3, R4 T4 4)
    (R0 T0 0, R1 T1 1, R2 T2 2, R3 T3 3, R4 T4 4, R5 T5 5)
    (R0 T0 0, R1 T1 1, R2 T2 2, R3 T3 3, R4 T4 4, R5 T5 5, R6 T6 6)
    (R0 T0 0, R1 T1 1, R2 T2 2, R3 T3 3, R4 T4 4, R5 T5 5, R6 T6 6, R7 T7 7)
}
