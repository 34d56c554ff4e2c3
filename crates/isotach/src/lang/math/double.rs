//! The functions for `f64`.

mod fitted;
#[path = "functions/mod.rs"]
#[allow(clippy::duplicate_mod, reason = "one source serves both formats")]
mod functions;

use std::f64::consts;

use isotach_macros::standard as portable;

use super::intrinsic::fused;
pub use functions::*;

type Real = f64;
type Bits = u64;
type Signed = i64;

/// Up to here, three floats hold enough of π/2 to reduce an angle.
const LARGE_ANGLE: Real = 4_294_967_296.0;

/// `ln(1 + f)` for `1 + f` between √½ and √2. The division saves a dozen terms.
#[portable]
fn ln_near_one(f: Real) -> Real {
    let s = f / (2.0 + f);
    let square = s * s;
    // The series starts with 2s = f − s·f. Written so, the rounding of `s` hardly counts.
    fused(s, fused(square, fitted::ln_tail(square), -f), f)
}
