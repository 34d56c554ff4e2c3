//! The methods of integers.

use isotach_macros::portable;

use super::intrinsic;
use crate::lang::reducer::Bits;

/// The twins of the integers' methods.
#[portable]
#[allow(missing_docs)]
pub trait Integer: Bits {
    fn wrapping_add(self, other: Self) -> Self {
        self + other
    }
    fn wrapping_mul(self, other: Self) -> Self {
        self * other
    }
    fn min(self, other: Self) -> Self {
        intrinsic::min(self, other)
    }
    fn max(self, other: Self) -> Self {
        intrinsic::max(self, other)
    }
}

impl<T: Bits> Integer for T {}
