//! The methods of `f32` and `f64`.

use std::cmp::Ordering;
use std::ops::Neg;

use isotach_macros::standard as portable;

use super::integer::Integer;
use super::{double, intrinsic, single};
use crate::lang::compare::order_of_two;
use crate::lang::ops::Number;

/// Declares [`Float`] and implements it. Each listed constant is std's, and each listed method is
/// the function of the same name in the format's module.
macro_rules! float {
    (limits $limits:tt constants $constants:tt functions $functions:tt $($rest:tt)*) => {
        float!(@declare $limits $constants $functions $($rest)*);
        float!(@implement f32 u32 single $limits $constants $functions);
        float!(@implement f64 u64 double $limits $constants $functions);
    };
    (
        @declare
        { $($(#[$limit_doc:meta])* $limit:ident,)* }
        { $($(#[$constant_doc:meta])* $constant:ident,)* }
        { $($(#[$doc:meta])* fn $name:ident($($x:ident $(: $t:ty)?),*) -> $result:ty;)* }
        $(#[$trait_doc:meta])* pub trait Float { $($provided:tt)* }
    ) => {
        $(#[$trait_doc])*
        #[portable]
        pub trait Float: Number + Neg<Output = Self> {
            /// The unsigned integer of the same size.
            type Bits: Integer;
            /// 0.
            const ZERO: Self;
            /// 1.
            const ONE: Self;
            $($(#[$limit_doc])* const $limit: Self;)*
            $($(#[$constant_doc])* const $constant: Self;)*
            $($provided)*
            $($(#[$doc])* fn $name($($x $(: $t)?),*) -> $result;)*
        }
    };
    (
        @implement $float:ident $bits:ident $format:ident
        { $($(#[$limit_doc:meta])* $limit:ident,)* }
        { $($(#[$constant_doc:meta])* $constant:ident,)* }
        { $($(#[$doc:meta])* fn $name:ident($($x:ident $(: $t:ty)?),*) -> $result:ty;)* }
    ) => {
        #[portable]
        impl Float for $float {
            type Bits = $bits;
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            $(const $limit: Self = $float::$limit;)*
            $(const $constant: Self = std::$float::consts::$constant;)*
            $(fn $name($($x $(: $t)?),*) -> $result { $format::$name($($x),*) })*
        }
    };
}

/// A float's bits as a signed integer that is in the same order as the float.
#[portable]
fn rank<B: Integer>(bits: B) -> B::Signed {
    let sign = bits.cast_signed() >> (B::BITS - 1);
    bits.cast_signed() ^ intrinsic::cast::<_, B::Signed>(sign.cast_unsigned() >> 1u32)
}

float! {
    limits {
        /// The distance from 1 to the next number.
        EPSILON,
        /// The lowest finite number.
        MIN,
        /// The lowest positive normal number.
        MIN_POSITIVE,
        /// The highest finite number.
        MAX,
        /// +∞.
        INFINITY,
        /// −∞.
        NEG_INFINITY,
        /// Not a number.
        NAN,
    }

    constants {
        /// π.
        PI,
        /// 2π.
        TAU,
        /// π/2.
        FRAC_PI_2,
        /// Euler's number.
        E,
        /// ln 2.
        LN_2,
        /// ln 10.
        LN_10,
        /// √2.
        SQRT_2,
        /// 1/√2.
        FRAC_1_SQRT_2,
    }

    functions {
        /// The nearest whole number. Halves go away from zero.
        fn round(self) -> Self;
        /// This magnitude with the sign of `sign`.
        fn copysign(self, sign: Self) -> Self;
        /// Whether the sign bit is set, as it is in −0.
        fn is_sign_negative(self) -> bool;
        /// The lowest number above this one.
        fn next_up(self) -> Self;
        /// Halfway to `other`, without overflow.
        fn midpoint(self, other: Self) -> Self;
        /// From radians to degrees.
        fn to_degrees(self) -> Self;
        /// From degrees to radians.
        fn to_radians(self) -> Self;
        /// eˣ, within 2 ULP.
        fn exp(self) -> Self;
        /// 2ˣ, within 2 ULP.
        fn exp2(self) -> Self;
        /// eˣ − 1, within 4 ULP even near zero.
        fn exp_m1(self) -> Self;
        /// The natural logarithm, within 2 ULP.
        fn ln(self) -> Self;
        /// ln(1 + x), within 4 ULP even near zero.
        fn ln_1p(self) -> Self;
        /// The logarithm to any base, within 4 ULP.
        fn log(self, base: Self) -> Self;
        /// The logarithm to base 2, within 4 ULP.
        fn log2(self) -> Self;
        /// The logarithm to base 10, within 4 ULP.
        fn log10(self) -> Self;
        /// xⁿ by repeated squaring, within |n| ULP while the positive power is a normal number.
        fn powi(self, n: i32) -> Self;
        /// xⁿ, within 2 ULP.
        fn powf(self, n: Self) -> Self;
        /// The cube root, within 2 ULP.
        fn cbrt(self) -> Self;
        /// √(x² + other²), within 2 ULP even where the squares would overflow.
        fn hypot(self, other: Self) -> Self;
        /// The sine of an angle in radians, within 2 ULP.
        fn sin(self) -> Self;
        /// The cosine of an angle in radians, within 2 ULP.
        fn cos(self) -> Self;
        /// The sine and the cosine, for little more than the cost of one.
        fn sin_cos(self) -> (Self, Self);
        /// The tangent of an angle in radians, within 4 ULP.
        fn tan(self) -> Self;
        /// The arcsine, within 4 ULP.
        fn asin(self) -> Self;
        /// The arccosine, within 4 ULP.
        fn acos(self) -> Self;
        /// The arctangent, within 4 ULP.
        fn atan(self) -> Self;
        /// The angle of the point (`other`, `self`), from −π to π, within 4 ULP.
        fn atan2(self, other: Self) -> Self;
        /// The hyperbolic sine, within 4 ULP.
        fn sinh(self) -> Self;
        /// The hyperbolic cosine, within 4 ULP.
        fn cosh(self) -> Self;
        /// The hyperbolic tangent, within 4 ULP.
        fn tanh(self) -> Self;
        /// The inverse hyperbolic sine, within 4 ULP.
        fn asinh(self) -> Self;
        /// The inverse hyperbolic cosine, within 4 ULP.
        fn acosh(self) -> Self;
        /// The inverse hyperbolic tangent, within 4 ULP.
        fn atanh(self) -> Self;
        /// The error function, within 4 ULP.
        fn erf(self) -> Self;
        /// 1 − erf(x), within 4 ULP even where that is tiny.
        fn erfc(self) -> Self;
    }

    /// `f32` or `f64`, for generic kernels. No other type can implement it.
    ///
    /// Its methods are the ones that kernels call, so on the host `Float::exp(x)` has a kernel's
    /// bits, where `x.exp()` on an `f32` or `f64` is std's. Those that state no error mean exactly
    /// what std's do. A `Float` also has the arithmetic operators, `PartialOrd`, `Default`,
    /// `Display`, `Sum` and `Product`.
    ///
    /// ```
    /// use isotach::prelude::*;
    ///
    /// #[portable]
    /// fn normal_cdf<T: Float>(x: T) -> T {
    ///     T::from_f64(0.5) * (-x / T::SQRT_2).erfc()
    /// }
    ///
    /// assert_eq!(normal_cdf(0.0f32), 0.5);
    /// ```
    pub trait Float {
        /// The nearest value.
        fn from_f64(x: f64) -> Self {
            intrinsic::cast(x)
        }
        /// The same value.
        fn from_f32(x: f32) -> Self {
            intrinsic::cast(x)
        }
        /// The nearest value.
        fn from_usize(n: usize) -> Self {
            intrinsic::cast(n)
        }
        /// The same value.
        fn to_f64(self) -> f64 {
            intrinsic::cast(self)
        }
        /// The nearest value.
        fn to_f32(self) -> f32 {
            intrinsic::cast(self)
        }
        /// The number with these bits.
        fn from_bits(bits: Self::Bits) -> Self {
            intrinsic::reinterpret(bits)
        }
        /// Its bits.
        fn to_bits(self) -> Self::Bits {
            intrinsic::reinterpret(self)
        }
        /// The square root, correctly rounded.
        fn sqrt(self) -> Self {
            intrinsic::sqrt(self)
        }
        /// `self * a + b`, rounded once.
        fn mul_add(self, a: Self, b: Self) -> Self {
            intrinsic::fused(self, a, b)
        }
        /// `1 / self`.
        fn recip(self) -> Self {
            Self::ONE / self
        }
        /// The magnitude.
        fn abs(self) -> Self {
            intrinsic::abs(self)
        }
        /// 1 with this number's sign, or NaN.
        fn signum(self) -> Self {
            let unit = Self::ONE.copysign(self);
            if self.is_nan() { self } else { unit }
        }
        /// The lower of the two. Skips a NaN, and puts −0 below +0.
        fn min(self, other: Self) -> Self {
            intrinsic::min(self, other)
        }
        /// The higher of the two. Skips a NaN, and puts −0 below +0.
        fn max(self, other: Self) -> Self {
            intrinsic::max(self, other)
        }
        /// The nearest value from `min` to `max`. A NaN stays. Fails unless `min <= max`.
        fn clamp(self, min: Self, max: Self) -> Self {
            assert!(min <= max, "`clamp` was given a NaN limit, or a minimum above its maximum");
            let raised = if self < min { min } else { self };
            if raised > max { max } else { raised }
        }
        /// The highest whole number that is not above this one.
        fn floor(self) -> Self {
            intrinsic::floor(self)
        }
        /// The lowest whole number that is not below this one.
        fn ceil(self) -> Self {
            intrinsic::ceil(self)
        }
        /// The whole part.
        fn trunc(self) -> Self {
            intrinsic::trunc(self)
        }
        /// What is left after the whole part.
        fn fract(self) -> Self {
            self - self.trunc()
        }
        /// The nearest whole number. Halves go to the even one.
        fn round_ties_even(self) -> Self {
            intrinsic::round_even(self)
        }
        /// The highest number below this one.
        fn next_down(self) -> Self {
            -(-self).next_up()
        }
        /// The whole quotient that leaves a remainder that is not negative.
        fn div_euclid(self, divisor: Self) -> Self {
            let quotient = (self / divisor).trunc();
            let step = if divisor > Self::ZERO { Self::ONE } else { -Self::ONE };
            if self % divisor < Self::ZERO { quotient - step } else { quotient }
        }
        /// The remainder that is not negative.
        fn rem_euclid(self, divisor: Self) -> Self {
            let remainder = self % divisor;
            let raised = remainder + divisor.abs();
            if remainder < Self::ZERO { raised } else { remainder }
        }
        /// Whether it is NaN.
        #[allow(clippy::eq_op)]
        fn is_nan(self) -> bool {
            self != self
        }
        /// Whether it is +∞ or −∞.
        fn is_infinite(self) -> bool {
            self.abs() == Self::INFINITY
        }
        /// Whether it is neither infinite nor NaN.
        fn is_finite(self) -> bool {
            self.abs() < Self::INFINITY
        }
        /// Whether it is finite, and neither zero nor subnormal.
        fn is_normal(self) -> bool {
            self.is_finite() & (self.abs() >= Self::MIN_POSITIVE)
        }
        /// Whether it lies between zero and the normal numbers.
        fn is_subnormal(self) -> bool {
            (self != Self::ZERO) & (self.abs() < Self::MIN_POSITIVE)
        }
        /// Whether the sign bit is clear, as it is in +0.
        fn is_sign_positive(self) -> bool {
            !self.is_sign_negative()
        }
        /// IEEE 754's total order, in which −0 is below +0 and a NaN is at the end that its sign says.
        fn total_cmp(&self, other: &Self) -> Ordering {
            order_of_two(&rank(self.to_bits()), &rank(other.to_bits()))
        }
    }
}
