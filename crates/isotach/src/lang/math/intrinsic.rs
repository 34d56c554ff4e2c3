//! The executor's own operations, as functions that portable code can call.

#![allow(non_camel_case_types, missing_docs)]

use crate::lang::exec::Exec;
use crate::lang::fault::Flow;
use crate::lang::identity::{Callees, Function};
use crate::lang::ops::Number;
use crate::lang::prim;
use crate::lang::value::{V, Val};

/// Declares the type that a function's twin hangs on, with the proof that a call names that function.
macro_rules! twin_type {
    ($name:ident<$($generic:ident),*: $bound:ident>($($x:ident: $t:ident),*) -> $result:ident) => {
        pub enum $name {}

        // SAFETY: each twin in this file is public, and only hands its arguments to the executor.
        unsafe impl Function for $name {}

        impl $name {
            #[allow(dead_code, reason = "some are only called by hand")]
            pub fn __iso_callees<$($generic: $bound,)* E: Exec, F>(
                named: F,
                _twin: impl FnOnce($(&V<E, $t>,)* &mut E) -> Flow<V<E, $result>>,
                _written: std::marker::PhantomData<()>,
            ) -> impl Sized {
                Callees(named, $name::<$($generic),*>)
            }
        }
    };
}

/// Defines a function and its twin, as `#[portable]` would.
macro_rules! intrinsics {
    ($($name:ident($($x:ident),*) = $operation:ident $(::<$op:ident>)?;)*) => {$(
        #[inline]
        pub fn $name<T: Number>($($x: T),*) -> T {
            T::$operation $(::<{ prim::$op }>)? ($($x),*)
        }

        twin_type!($name<T: Number>($($x: T),*) -> T);

        impl $name {
            #[inline]
            pub fn twin<T: Number, E: Exec>($($x: &V<E, T>,)* cx: &mut E) -> Flow<V<E, T>> {
                Ok(T::__wrap(cx.$operation::<$({ prim::$op },)? T>($(T::__num($x)),*)))
            }
        }
    )*};
}

intrinsics! {
    neg(x) = unary::<NEG>;
    abs(x) = unary::<ABS>;
    sqrt(x) = unary::<SQRT>;
    floor(x) = unary::<FLOOR>;
    ceil(x) = unary::<CEIL>;
    trunc(x) = unary::<TRUNC>;
    round_even(x) = unary::<ROUND_EVEN>;
    count_ones(x) = unary::<COUNT_ONES>;
    leading_zeros(x) = unary::<LEADING_ZEROS>;
    trailing_zeros(x) = unary::<TRAILING_ZEROS>;
    min(a, b) = binary::<MIN>;
    max(a, b) = binary::<MAX>;
    wrapping_div(a, b) = binary::<DIV>;
    wrapping_rem(a, b) = binary::<REM>;
    fused(a, b, c) = fused;
}

/// The same bits as another type of the same size.
#[inline]
pub fn reinterpret<A: Number, B: Number>(x: A) -> B {
    const { assert!(size_of::<A>() == size_of::<B>()) };
    B::from_word(x.to_word())
}

twin_type!(reinterpret<A, B: Number>(x: A) -> B);

impl reinterpret {
    #[inline]
    pub fn twin<A: Number, B: Number, E: Exec>(x: &V<E, A>, cx: &mut E) -> Flow<V<E, B>> {
        const { assert!(size_of::<A>() == size_of::<B>()) };
        Ok(B::__wrap(cx.reinterpret::<A, B>(A::__num(x))))
    }
}

/// `as`, for generic code.
#[inline]
pub fn cast<A: Number, B: Number>(x: A) -> B {
    x.cast()
}

twin_type!(cast<A, B: Number>(x: A) -> B);

impl cast {
    #[inline]
    pub fn twin<A: Number, B: Number, E: Exec>(x: &V<E, A>, cx: &mut E) -> Flow<V<E, B>> {
        Ok(B::__wrap(cx.cast::<A, B>(A::__num(x))))
    }
}

/// `|` of the bits of two numbers.
#[inline]
pub fn or_bits<T: Number>(a: T, b: T) -> T {
    T::from_word(a.to_word() | b.to_word())
}

twin_type!(or_bits<T: Number>(a: T, b: T) -> T);

impl or_bits {
    #[inline]
    pub fn twin<T: Number, E: Exec>(a: &V<E, T>, b: &V<E, T>, cx: &mut E) -> Flow<V<E, T>> {
        #[inline]
        fn through<B: Number, T: Number, E: Exec>(a: &V<E, T>, b: &V<E, T>, cx: &mut E) -> V<E, T> {
            let (a, b) = (
                cx.reinterpret::<T, B>(T::__num(a)),
                cx.reinterpret::<T, B>(T::__num(b)),
            );
            let bits = cx.binary::<{ prim::OR }, B>(&a, &b);
            T::__wrap(cx.reinterpret::<B, T>(&bits))
        }

        Ok(if const { !T::TYPE.is_float() } {
            through::<T, T, E>(a, b, cx)
        } else if const { size_of::<T>() == 4 } {
            through::<u32, T, E>(a, b, cx)
        } else {
            through::<u64, T, E>(a, b, cx)
        })
    }
}

/// `*x`, for a type that need not be `Copy`. Nothing that a twin holds has a destructor.
#[inline]
pub fn copy_of<T: Val>(x: &T) -> T {
    // SAFETY: the copy's slices are those of `x`, which is a `T` too.
    unsafe { T::__lower(&x.__lift()) }
}

twin_type!(copy_of<T: Val>(x: T) -> T);

impl copy_of {
    #[inline]
    pub fn twin<T: Val, E: Exec>(x: &V<E, T>, cx: &mut E) -> Flow<V<E, T>> {
        Ok(crate::lang::leaves::read(x, cx))
    }
}
