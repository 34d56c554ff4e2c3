//! The methods of `f32` and `f64`.

use isotach_macros::portable;

use super::intrinsic;
use crate::lang::ops::Number;

/// `f32` or `f64`, for generic kernels.
#[portable]
pub trait Float: Number + std::ops::Neg<Output = Self> {
    /// 0.
    const ZERO: Self;
    /// 1.
    const ONE: Self;

    /// The nearest value.
    fn from_f64(x: f64) -> Self {
        intrinsic::cast(x)
    }
    /// The square root, correctly rounded.
    fn sqrt(self) -> Self {
        intrinsic::sqrt(self)
    }
    /// The magnitude.
    fn abs(self) -> Self {
        intrinsic::abs(self)
    }
    /// `self * a + b`, rounded once.
    fn mul_add(self, a: Self, b: Self) -> Self {
        intrinsic::fused(self, a, b)
    }
}

impl Float for f32 {
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;
}

impl Float for f64 {
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;
}
