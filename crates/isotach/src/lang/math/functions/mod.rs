//! The elementary functions, compiled once with `Real = f32` and once with `Real = f64`.
//!
//! Main paths have no branch and read no table, so that lanes stay together; rare arguments wait
//! behind one `if`. Nothing here can fail. A "wide" number is the unrounded sum of two floats.

mod angle;
mod bits;
mod error_function;
mod exact;
mod exponential;
mod hyperbolic;
mod inverse;
mod logarithm;
mod power;
mod root;
mod trig;

use super::{Bits, LARGE_ANGLE, Real, Signed, consts, fitted, ln_near_one};
pub use bits::{copysign, is_sign_negative};
pub use error_function::{erf, erfc};
pub use exact::{midpoint, next_up, round, to_degrees, to_radians};
pub use exponential::{exp, exp_m1, exp2};
pub use hyperbolic::{acosh, asinh, atanh, cosh, sinh, tanh};
pub use inverse::{acos, asin, atan, atan2};
pub use logarithm::{ln, ln_1p, log, log2, log10};
pub use power::{powf, powi};
pub use root::{cbrt, hypot};
pub use trig::{cos, sin, sin_cos, tan};
