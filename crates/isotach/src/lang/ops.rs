//! Operators, comparisons and casts inside a twin.

use std::num::TryFromIntError;
use std::ops;

use super::compare::Ordered;
use super::exec::Exec;
use super::fault::{Cause, Flow, Site};
use super::leaves::{assign, identical};
use super::prim::{ADD, AND, DIV, EQ, MUL, NE, NEG, NOT, OR, Prim, REM, SHL, SHR, SUB, XOR};
use super::value::{Element, V, Val};

/// A primitive integer or float.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "a kernel can do this with a number, but has no version of it for `{Self}`",
    note = "for a conversion, mark the `impl From` block `#[portable]`",
    note = "`sum`, `product` and the built-in reducers take only integers and floats; for another type use `fold`, or a `Reducer` of your own",
    note = "for a type parameter, add the bound `Float`"
)]
pub trait Number:
    Prim
    + Element
    + Default
    + std::fmt::Display
    + ops::Add<Output = Self>
    + ops::Sub<Output = Self>
    + ops::Mul<Output = Self>
    + ops::Div<Output = Self>
    + ops::Rem<Output = Self>
    + ops::AddAssign
    + ops::SubAssign
    + ops::MulAssign
    + ops::DivAssign
    + ops::RemAssign
    + std::iter::Sum
    + for<'a> std::iter::Sum<&'a Self>
    + std::iter::Product
{
    /// No value is below it.
    const LOWEST: Self;
    /// No value is above it.
    const HIGHEST: Self;
    /// Where `Iterator::sum` starts, which for a float is −0.
    const EMPTY_SUM: Self;
    /// Where `Iterator::product` starts.
    const EMPTY_PRODUCT: Self = Self::UNIT;

    /// The leaf that a value is.
    fn __num<E: Exec>(value: &V<E, Self>) -> &E::Num<Self>;
    /// The value that a leaf is.
    fn __wrap<E: Exec>(num: E::Num<Self>) -> V<E, Self>;
}

macro_rules! numbers {
    ($lowest:ident $highest:ident: $($t:ident)*) => {$(
        impl Number for $t {
            const LOWEST: Self = $t::$lowest;
            const HIGHEST: Self = $t::$highest;
            const EMPTY_SUM: Self = -0.0 as $t;

            #[inline(always)]
            fn __num<E: Exec>(value: &V<E, Self>) -> &E::Num<Self> {
                &value.__rep
            }
            #[inline(always)]
            fn __wrap<E: Exec>(num: E::Num<Self>) -> V<E, Self> {
                V { __rep: num }
            }
        }
    )*};
}

numbers!(MIN MAX: i8 i16 i32 i64 isize u8 u16 u32 u64 usize);
numbers!(NEG_INFINITY INFINITY: f32 f64);

/// The site of an operation that cannot fail by itself.
pub const NOWHERE: &Site = &Site {
    file: "",
    line: 0,
    text: "",
};

/// A binary operator. The result is a parameter, so that inference flows back into literals.
///
/// # Safety
///
/// It is a twin, and keeps the rules in `lang::exec`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use this operator on `{Self}` and `{B}`",
    note = "mark the operator's `impl` block `#[portable]`"
)]
pub unsafe trait Op<const OP: u8, B: Val, C: Val>: Val {
    /// Applies it.
    fn __op<E: Exec>(a: &V<E, Self>, b: &V<E, B>, site: &'static Site, cx: &mut E)
    -> Flow<V<E, C>>;
}

/// An operator such as `+=`.
///
/// # Safety
///
/// It is a twin, and keeps the rules in `lang::exec`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use this assignment operator on `{Self}` and `{B}`",
    note = "mark the operator's `impl` block `#[portable]`"
)]
pub unsafe trait OpAssign<const OP: u8, B: Val>: Val {
    /// Applies it.
    fn __op_assign<E: Exec>(
        a: &mut V<E, Self>,
        b: &V<E, B>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<V<E, ()>>;
}

/// `-` or `!`.
///
/// # Safety
///
/// It is a twin, and keeps the rules in `lang::exec`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot use this operator on `{Self}`",
    note = "mark the operator's `impl` block `#[portable]`"
)]
pub unsafe trait UnaryOp<const OP: u8, C: Val>: Val {
    /// Applies it.
    fn __unary<E: Exec>(a: &V<E, Self>, cx: &mut E) -> Flow<V<E, C>>;
}

#[inline]
fn check_division<E: Exec, P: Number>(
    a: &E::Num<P>,
    b: &E::Num<P>,
    site: &'static Site,
    cx: &mut E,
) -> Flow<()> {
    let none = E::constant(0);
    let nonzero = cx.compare::<NE, P>(b, &E::constant(P::NIL));
    cx.check(&nonzero, site, Cause::DivisionByZero, &none, &none)?;
    let minus_one = P::from_signed(-1);
    if const { P::TYPE.is_signed() } && E::known(b).is_none_or(|b| b == minus_one) {
        let a_fits = cx.compare::<NE, P>(a, &E::constant(P::LOWEST));
        let b_fits = cx.compare::<NE, P>(b, &E::constant(minus_one));
        let fits = cx.logic::<OR>(&a_fits, &b_fits);
        cx.check(&fits, site, Cause::DivisionOverflow, &none, &none)?;
    }
    Ok(())
}

macro_rules! assigning {
    ($op:ident, [$($generics:tt)*], $a:ty, $b:ty) => {
        // SAFETY: it keeps the rules of twins.
        unsafe impl<$($generics)*> OpAssign<$op, $b> for $a {
            #[inline]
            fn __op_assign<E: Exec>(a: &mut V<E, Self>, b: &V<E, $b>, site: &'static Site, cx: &mut E) -> Flow<V<E, ()>> {
                match <Self as Op<$op, $b, Self>>::__op(a, b, site, cx) {
                    Ok(value) => {
                        assign(a, &value, cx);
                        Ok(V { __rep: () })
                    }
                    Err(stop) => Err(stop),
                }
            }
        }
    };
}

macro_rules! arithmetic {
    ($($op:ident)*) => {$(
        // SAFETY: it keeps the rules of twins.
        unsafe impl<P: Number> Op<$op, P, P> for P {
            #[inline]
            fn __op<E: Exec>(a: &V<E, P>, b: &V<E, P>, site: &'static Site, cx: &mut E) -> Flow<V<E, P>> {
                if const { ($op == DIV || $op == REM) && !P::TYPE.is_float() } {
                    check_division::<E, P>(P::__num(a), P::__num(b), site, cx)?;
                }
                Ok(P::__wrap(cx.binary::<$op, P>(P::__num(a), P::__num(b))))
            }
        }

        assigning!($op, [P: Number], P, P);
    )*};
}

arithmetic!(ADD SUB MUL DIV REM AND OR XOR);

/// Gives floats a second `*`, which Rust lacks and so no kernel uses. With only one, rustc would take an
/// unmarked `impl Mul<Vector> for f64` for a mismatch of types, and not show [`Op`]'s message.
macro_rules! second_product {
    ($($t:ty)*) => {$(
        // SAFETY: it does nothing.
        #[diagnostic::do_not_recommend]
        unsafe impl Op<MUL, TryFromIntError, ()> for $t {
            fn __op<E: Exec>(_: &V<E, Self>, _: &V<E, TryFromIntError>, _: &'static Site, _: &mut E) -> Flow<V<E, ()>> {
                Ok(V { __rep: () })
            }
        }
    )*};
}

second_product!(f32 f64);

macro_rules! shifts {
    ($($op:ident)*) => {$(
        // SAFETY: it keeps the rules of twins.
        unsafe impl<P: Number, B: Number> Op<$op, B, P> for P {
            #[inline]
            fn __op<E: Exec>(a: &V<E, P>, b: &V<E, B>, _: &'static Site, cx: &mut E) -> Flow<V<E, P>> {
                let count = cx.cast::<B, P>(B::__num(b));
                Ok(P::__wrap(cx.binary::<$op, P>(P::__num(a), &count)))
            }
        }

        assigning!($op, [P: Number, B: Number], P, B);
    )*};
}

shifts!(SHL SHR);

macro_rules! logic {
    ($($op:ident)*) => {$(
        // SAFETY: it keeps the rules of twins.
        unsafe impl Op<$op, bool, bool> for bool {
            #[inline]
            fn __op<E: Exec>(a: &V<E, bool>, b: &V<E, bool>, _: &'static Site, cx: &mut E) -> Flow<V<E, bool>> {
                Ok(logic::<$op, E>(a, b, cx))
            }
        }

        assigning!($op, [], bool, bool);
    )*};
}

logic!(AND OR XOR);

/// `&`, `|` or `^` of two `bool`s.
#[inline]
pub fn logic<const OP: u8, E: Exec>(a: &V<E, bool>, b: &V<E, bool>, cx: &mut E) -> V<E, bool> {
    V {
        __rep: cx.logic::<OP>(a, b),
    }
}

/// `!` of a `bool`.
#[inline]
pub fn not<E: Exec>(a: &V<E, bool>, cx: &mut E) -> V<E, bool> {
    V { __rep: cx.not(a) }
}

/// Starts an `if`.
#[inline]
pub fn branch<E: Exec>(condition: &V<E, bool>, cx: &mut E) -> E::Branch {
    cx.branch(condition)
}

/// Tests a `while`.
#[inline]
pub fn proceed<E: Exec>(scope: &mut E::Scope, condition: &V<E, bool>, cx: &mut E) -> bool {
    cx.proceed(scope, condition)
}

/// `assert!`.
#[inline]
pub fn assert<E: Exec>(holds: &V<E, bool>, site: &'static Site, cx: &mut E) -> Flow<()> {
    let none = E::constant(0);
    cx.check(holds, site, Cause::Assertion, &none, &none)
}

macro_rules! unary {
    ($($op:ident)*) => {$(
        // SAFETY: it keeps the rules of twins.
        unsafe impl<P: Number> UnaryOp<$op, P> for P {
            #[inline]
            fn __unary<E: Exec>(a: &V<E, P>, cx: &mut E) -> Flow<V<E, P>> {
                Ok(P::__wrap(cx.unary::<$op, P>(P::__num(a))))
            }
        }
    )*};
}

unary!(NEG NOT);

// SAFETY: it keeps the rules of twins.
unsafe impl UnaryOp<NOT, bool> for bool {
    #[inline]
    fn __unary<E: Exec>(a: &V<E, bool>, cx: &mut E) -> Flow<V<E, bool>> {
        Ok(not(a, cx))
    }
}

/// `==`.
///
/// # Safety
///
/// It is a twin, and keeps the rules in `lang::exec`.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot compare values of `{Self}`",
    note = "put `#[portable]` above the `derive` of `PartialEq` or `PartialOrd`, or on the `impl PartialEq` block"
)]
pub unsafe trait Equal: Val {
    /// Applies it.
    fn __equal<E: Exec>(a: &V<E, Self>, b: &V<E, Self>, cx: &mut E) -> Flow<V<E, bool>>;
}

// SAFETY: it keeps the rules of twins.
unsafe impl<P: Number> Equal for P {
    #[inline]
    fn __equal<E: Exec>(a: &V<E, P>, b: &V<E, P>, cx: &mut E) -> Flow<V<E, bool>> {
        P::__compare::<EQ, E>(a, b, cx)
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl Equal for bool {
    #[inline]
    fn __equal<E: Exec>(a: &V<E, bool>, b: &V<E, bool>, cx: &mut E) -> Flow<V<E, bool>> {
        Ok(identical(a, b, cx))
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl<T> Equal for std::marker::PhantomData<T> {
    #[inline]
    fn __equal<E: Exec>(_: &V<E, Self>, _: &V<E, Self>, _: &mut E) -> Flow<V<E, bool>> {
        Ok(true.__lift())
    }
}

/// Joins one more field's equality to that of the fields before it.
#[inline]
pub fn also_equal<E: Exec, T: Equal>(
    so_far: &mut V<E, bool>,
    a: &V<E, T>,
    b: &V<E, T>,
    cx: &mut E,
) -> Flow<()> {
    *so_far = logic::<AND, E>(so_far, &T::__equal(a, b, cx)?, cx);
    Ok(())
}

// SAFETY: it keeps the rules of twins.
unsafe impl<T: Equal, const N: usize> Equal for [T; N] {
    #[inline]
    fn __equal<E: Exec>(a: &V<E, Self>, b: &V<E, Self>, cx: &mut E) -> Flow<V<E, bool>> {
        let mut all = true.__lift();
        for k in 0..N {
            also_equal(&mut all, &a[k], &b[k], cx)?;
        }
        Ok(all)
    }
}

macro_rules! equal_tuples {
    ($(($($t:ident $k:tt),*))*) => {$(
        // SAFETY: it keeps the rules of twins.
        unsafe impl<$($t: Equal),*> Equal for ($($t,)*) {
            #[inline]
            #[allow(unused_variables, unused_mut)]
            fn __equal<E: Exec>(a: &V<E, Self>, b: &V<E, Self>, cx: &mut E) -> Flow<V<E, bool>> {
                let mut all = true.__lift();
                $(also_equal(&mut all, &a.$k, &b.$k, cx)?;)*
                Ok(all)
            }
        }
    )*};
}

for_each_tuple!(equal_tuples);

/// `==` of a field-less enum. The macro cannot see a derive that stands above it, so this checks
/// that the enum's own `==` is the derived one. The host has no launch to refuse, and calls it.
#[inline]
pub fn equal_variants<E: Exec, T: Val + PartialEq, const N: usize>(
    a: &V<E, T>,
    b: &V<E, T>,
    variants: impl FnOnce() -> [T; N],
    cx: &mut E,
) -> Flow<V<E, bool>> {
    if cx.is_on_host() {
        let all = variants();
        let mut variant = |value| {
            let is_it = |it: &&T| E::known_bool(&identical(value, &it.__lift(), cx)) == Some(true);
            all.iter().find(is_it)
        };
        return Ok((variant(a) == variant(b)).__lift());
    }
    cx.refuse(|| {
        let all = variants();
        let agrees = |j: usize, k: usize| (all[j] == all[k], all[j] != all[k]) == (j == k, j != k);
        let derived = (0..N).all(|j| (0..N).all(|k| agrees(j, k)));
        let name = std::any::type_name::<T>();
        (!derived).then(|| format!("`{name}` has an `==` of its own, which a kernel cannot use; derive `PartialEq`, or use `match`"))
    })?;
    Ok(identical(a, b, cx))
}

/// What `as` can turn into a number.
///
/// # Safety
///
/// It is a twin, and keeps the rules in `lang::exec`.
#[diagnostic::on_unimplemented(message = "a kernel cannot cast `{Self}`")]
pub unsafe trait Cast: Val {
    /// Applies it.
    fn __cast<B: Number, E: Exec>(a: &V<E, Self>, cx: &mut E) -> V<E, B>;
}

// SAFETY: it keeps the rules of twins.
unsafe impl<P: Number> Cast for P {
    #[inline]
    fn __cast<B: Number, E: Exec>(a: &V<E, P>, cx: &mut E) -> V<E, B> {
        B::__wrap(cx.cast::<P, B>(P::__num(a)))
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl Cast for bool {
    #[inline]
    fn __cast<B: Number, E: Exec>(a: &V<E, bool>, cx: &mut E) -> V<E, B> {
        B::__wrap(cx.select(a, &E::constant(B::UNIT), &E::constant(B::NIL)))
    }
}
