//! What a portable function needs where the host runs its text, and not its twin.
//!
//! A twin's slices have no lifetimes, so only the text can give the host a borrow. There the macro
//! renames each method whose bits std leaves open, as `x.tan()` to `x.__host_tan()`, which is Isotach's.

use super::math::integer::Integer;
use super::value::Val;
use crate::host::{float_mode, on_host};

/// Runs the text in the floating-point mode that kernels have.
#[inline(always)]
pub fn run_text<R>(text: impl FnOnce() -> R) -> R {
    match float_mode::is_default() {
        true => text(),
        false => on_host(text),
    }
}

/// Whether a value holds a borrow, for a type that has no name.
#[inline(always)]
pub fn holds_borrow<T: Val>(_value: &T) -> bool {
    T::HOLDS_BORROW
}

/// The methods of `Ord`, for references to integers.
#[allow(missing_docs)]
pub trait OrderedReference: Ord + Sized {
    fn __host_min(self, other: Self) -> Self {
        Ord::min(self, other)
    }
    fn __host_max(self, other: Self) -> Self {
        Ord::max(self, other)
    }
    fn __host_clamp(self, min: Self, max: Self) -> Self {
        Ord::clamp(self, min, max)
    }
}

impl<T: Integer + Ord> OrderedReference for &T {}

/// The receiver of `min` or `max` in a `const fn`, which can call no trait's method.
pub struct FloatInAConstFn<T>(pub T);

macro_rules! extremes {
    ($($t:ty)*) => {$(
        impl FloatInAConstFn<$t> {
            /// The lower of the two, with −0 below +0.
            pub const fn min(self, other: $t) -> $t {
                if self.0 == other && other.is_sign_positive() {
                    self.0
                } else if self.0 == other {
                    other
                } else {
                    self.0.min(other)
                }
            }

            /// The higher of the two, with −0 below +0.
            pub const fn max(self, other: $t) -> $t {
                -Self(-self.0).min(-other)
            }
        }
    )*};
}

extremes!(f32 f64);
