//! `num_complex::Complex` in kernels. Arithmetic rounds as it does in that crate.

use std::mem::offset_of;
use std::ops::Neg;

use isotach_macros::standard as portable;
use num_complex::Complex;

use super::convert::Converted;
use super::exec::Exec;
use super::fault::{Flow, Site};
use super::leaves::assign;
use super::math::float::Float;
use super::ops::{Equal, Number, Op, OpAssign, UnaryOp, also_equal};
use super::prim::{ADD, DIV, MUL, NEG, SUB};
use super::reducer::{Product, Reducer, Sum};
use super::scalar::Scalar;
use super::value::{Element, V, Val, Visit};

/// A twin's complex number.
#[allow(missing_docs)]
pub struct Parts<E: Exec, T: Val> {
    pub re: V<E, T>,
    pub im: V<E, T>,
}

impl<E: Exec, T: Val> Clone for Parts<E, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<E: Exec, T: Val> Copy for Parts<E, T> {}

// SAFETY: the fields' leaves, at the compiler's own offsets.
unsafe impl<T: Val> Val for Complex<T> {
    type Rep<E: Exec> = Parts<E, T>;
    const STORABLE: bool = T::STORABLE;
    const OVERLAPS: bool = T::OVERLAPS;
    const BLANK_IS_ZEROS: bool = T::BLANK_IS_ZEROS;
    const HOLDS_BORROW: bool = T::HOLDS_BORROW;
    const CLONE_ERROR: Option<&'static str> = T::CLONE_ERROR;

    #[inline(always)]
    fn __leaves<E: Exec, F: Visit<E>>(visit: &mut F, rep: usize, host: usize) {
        T::__leaves(
            visit,
            rep + offset_of!(Parts<E, T>, re),
            host + offset_of!(Self, re),
        );
        T::__leaves(
            visit,
            rep + offset_of!(Parts<E, T>, im),
            host + offset_of!(Self, im),
        );
    }
    #[inline]
    fn __lift<E: Exec>(&self) -> V<E, Self> {
        let (re, im) = (self.re.__lift(), self.im.__lift());
        V {
            __rep: Parts { re, im },
        }
    }
    #[inline]
    unsafe fn __lower(value: &V<Scalar, Self>) -> Self {
        // SAFETY: the caller's promise covers the fields.
        unsafe { Self::new(T::__lower(&value.re), T::__lower(&value.im)) }
    }
}

// SAFETY: its fields are storable.
unsafe impl<T: Element> Element for Complex<T> {}

#[portable]
fn pair<T: Number>(re: T, im: T) -> Complex<T> {
    Complex { re, im }
}

#[portable]
fn square<T: Number>(z: Complex<T>) -> T {
    z.re * z.re + z.im * z.im
}

/// Defines each function, and makes it the twin's operator.
macro_rules! operators {
    ($($op:ident $name:ident($a:ident: $left:ty, $b:ident: $right:ty) $body:block)*) => {$(
        #[portable]
        #[allow(dead_code, reason = "only its twin is called")]
        fn $name<T: Number>($a: $left, $b: $right) -> Complex<T> $body

        // SAFETY: it keeps the rules of twins.
        unsafe impl<T: Number> Op<$op, $right, Complex<T>> for $left {
            #[inline]
            fn __op<E: Exec>(a: &V<E, Self>, b: &V<E, $right>, _: &'static Site, cx: &mut E) -> Flow<V<E, Complex<T>>> {
                $name::twin(a, b, cx)
            }
        }
    )*};
}

operators! {
    ADD add(a: Complex<T>, b: Complex<T>) { pair(a.re + b.re, a.im + b.im) }
    SUB subtract(a: Complex<T>, b: Complex<T>) { pair(a.re - b.re, a.im - b.im) }
    MUL multiply(a: Complex<T>, b: Complex<T>) {
        pair(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re)
    }
    DIV divide(a: Complex<T>, b: Complex<T>) {
        divide_by_real(pair(a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im), square(b))
    }
    ADD add_real(a: Complex<T>, b: T) { pair(a.re + b, a.im) }
    SUB subtract_real(a: Complex<T>, b: T) { pair(a.re - b, a.im) }
    MUL multiply_by_real(a: Complex<T>, b: T) { pair(a.re * b, a.im * b) }
    DIV divide_by_real(a: Complex<T>, b: T) { pair(a.re / b, a.im / b) }
    ADD add_to_real(a: T, b: Complex<T>) { pair(a + b.re, b.im) }
    SUB subtract_from_real(a: T, b: Complex<T>) { pair(a - b.re, T::NIL - b.im) }
    MUL multiply_real(a: T, b: Complex<T>) { pair(a * b.re, a * b.im) }
    DIV divide_real(a: T, b: Complex<T>) {
        let size = square(b);
        pair(a * b.re / size, T::NIL - a * b.im / size)
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl<const OP: u8, T: Number, B: Val> OpAssign<OP, B> for Complex<T>
where
    Self: Op<OP, B, Self>,
{
    #[inline]
    fn __op_assign<E: Exec>(
        a: &mut V<E, Self>,
        b: &V<E, B>,
        site: &'static Site,
        cx: &mut E,
    ) -> Flow<V<E, ()>> {
        let value = Self::__op(a, b, site, cx)?;
        assign(a, &value, cx);
        Ok(().__lift())
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl<T: Number + Neg> UnaryOp<NEG, Self> for Complex<T> {
    #[inline]
    fn __unary<E: Exec>(a: &V<E, Self>, cx: &mut E) -> Flow<V<E, Self>> {
        let re = <T as UnaryOp<NEG, T>>::__unary(&a.re, cx)?;
        let im = <T as UnaryOp<NEG, T>>::__unary(&a.im, cx)?;
        pair::twin(&re, &im, cx)
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl<T: Equal> Equal for Complex<T> {
    #[inline]
    fn __equal<E: Exec>(a: &V<E, Self>, b: &V<E, Self>, cx: &mut E) -> Flow<V<E, bool>> {
        let mut both = T::__equal(&a.re, &b.re, cx)?;
        also_equal(&mut both, &a.im, &b.im, cx)?;
        Ok(both)
    }
}

// SAFETY: it keeps the rules of twins.
unsafe impl<T: Number> Converted<T> for Complex<T> {
    #[inline]
    fn __iso_from<E: Exec>(value: &V<E, T>, cx: &mut E) -> Flow<V<E, Self>> {
        pair::twin(value, &T::NIL.__lift(), cx)
    }
}

#[portable]
impl<T: Number> Reducer<Complex<T>> for Sum {
    fn identity() -> Complex<T> {
        pair(T::NIL, T::NIL)
    }
    fn join(a: Complex<T>, b: Complex<T>) -> Complex<T> {
        add(a, b)
    }
}

#[portable]
impl<T: Number> Reducer<Complex<T>> for Product {
    fn identity() -> Complex<T> {
        pair(T::UNIT, T::NIL)
    }
    fn join(a: Complex<T>, b: Complex<T>) -> Complex<T> {
        multiply(a, b)
    }
}

#[portable]
fn polar<T: Float>(radius: T, angle: T) -> Complex<T> {
    let (sin, cos) = angle.sin_cos();
    pair(radius * cos, radius * sin)
}

#[portable]
fn inverse<T: Float>(z: Complex<T>) -> Complex<T> {
    divide_by_real(pair(z.re, -z.im), square(z))
}

#[portable]
fn exponential<T: Float>(z: Complex<T>) -> Complex<T> {
    let radius = z.re.exp();
    let mut result = polar(radius, z.im);
    // Where the product would be ∞ · 0 or 0 · NaN.
    if (z.im == T::ZERO) & !radius.is_finite() {
        result = pair(radius, z.im);
    } else if z.re.is_infinite() & !z.im.is_finite() {
        result = pair(radius, if z.re < T::ZERO { T::ZERO } else { result.im });
    }
    result
}

/// The principal root, by a formula that neither cancels nor needs an angle.
#[portable]
fn root<T: Float>(z: Complex<T>) -> Complex<T> {
    let larger = z.re.abs().midpoint(z.re.hypot(z.im)).sqrt();
    let mut smaller = z.im.abs() / (larger + larger);
    if z.im == T::ZERO {
        smaller = T::ZERO;
    } else if z.im.is_infinite() {
        smaller = larger;
    }
    if z.re < T::ZERO {
        pair(smaller, larger.copysign(z.im))
    } else {
        pair(larger, smaller.copysign(z.im))
    }
}

#[portable]
fn power<T: Number>(z: Complex<T>, exponent: u32) -> Complex<T> {
    let (mut result, mut factor, mut bits) = (pair(T::UNIT, T::NIL), z, exponent);
    while bits > 0 {
        if bits & 1 == 1 {
            result = multiply(result, factor);
        }
        factor = multiply(factor, factor);
        bits >>= 1;
    }
    result
}

/// Declares a trait of twins for some of `Complex`'s methods, and implements it.
macro_rules! methods {
    (
        $(#[$attribute:meta])* $name:ident, $bound:ident;
        $(fn $method:ident($($parameters:tt)*) -> $result:ty $body:block)*
    ) => {
        $(#[$attribute])*
        #[portable]
        #[allow(missing_docs, clippy::wrong_self_convention)]
        pub trait $name<T> {
            $(fn $method($($parameters)*) -> $result;)*
        }

        #[portable]
        impl<T: $bound> $name<T> for Complex<T> {
            $(fn $method($($parameters)*) -> $result $body)*
        }
    };
}

methods! {
    /// The twins of the methods that any `Complex` has.
    ComplexMethods, Number;
    fn new(re: T, im: T) -> Self { pair(re, im) }
    fn i() -> Self { pair(T::NIL, T::UNIT) }
    fn norm_sqr(&self) -> T { square(*self) }
    fn scale(&self, factor: T) -> Self { multiply_by_real(*self, factor) }
    fn unscale(&self, divisor: T) -> Self { divide_by_real(*self, divisor) }
    fn powu(&self, exponent: u32) -> Self { power(*self, exponent) }
}

methods! {
    /// The twins of the methods of a `Complex` of floats.
    ComplexFloatMethods, Float;
    fn from_polar(radius: T, angle: T) -> Self { polar(radius, angle) }
    fn cis(angle: T) -> Self { polar(T::ONE, angle) }
    fn conj(&self) -> Self { pair(self.re, -self.im) }
    fn inv(&self) -> Self { inverse(*self) }
    fn l1_norm(&self) -> T { self.re.abs() + self.im.abs() }
    fn norm(self) -> T { self.re.hypot(self.im) }
    fn arg(self) -> T { self.im.atan2(self.re) }
    fn to_polar(self) -> (T, T) { (self.re.hypot(self.im), self.im.atan2(self.re)) }
    fn exp(self) -> Self { exponential(self) }
    fn ln(self) -> Self { pair(self.re.hypot(self.im).ln(), self.im.atan2(self.re)) }
    fn sqrt(self) -> Self { root(self) }
    fn powi(&self, exponent: i32) -> Self {
        power(if exponent < 0 { inverse(*self) } else { *self }, exponent.unsigned_abs())
    }
    fn is_nan(self) -> bool { self.re.is_nan() | self.im.is_nan() }
    fn is_finite(self) -> bool { self.re.is_finite() & self.im.is_finite() }
}
