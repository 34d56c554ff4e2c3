//! The functions for `f32`. They use no 64-bit float, which some GPUs lack.

mod fitted;
#[path = "functions/mod.rs"]
mod functions;

use std::f32::consts;

use isotach_macros::standard as portable;

use super::intrinsic::fused;
pub use functions::*;

type Real = f32;
type Bits = u32;
type Signed = i32;

/// Up to here, three floats hold enough of π/2 to reduce an angle.
const LARGE_ANGLE: Real = 131_072.0;

/// `ln(1 + f)` for `1 + f` between √½ and √2.
#[portable]
fn ln_near_one(f: Real) -> Real {
    fused(f * f, fitted::ln_tail(f), f)
}
