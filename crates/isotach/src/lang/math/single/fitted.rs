//! Minimax polynomials and constants. Written by `scripts/fit_math.py`: do not edit.

use isotach_macros::standard as portable;

use super::{Bits, Real};
use crate::lang::math::intrinsic::fused;

/// ln 2 less its nearest float.
pub const LN_2_LOW: Real = -1.9046542e-09;
/// log₁₀ 2 less its nearest float.
pub const LOG10_2_LOW: Real = -1.4320989e-08;
/// π/2 less its nearest float.
pub const FRAC_PI_2_LOW: Real = -4.371139e-08;
/// π/2 less its nearest float and its low part.
pub const FRAC_PI_2_LOWEST: Real = -1.7151245e-15;
/// 1/12 less its nearest float.
pub const TWELFTH_LOW: Real = -2.483527e-09;
/// 2/π in fixed point. The first word is the whole part.
#[rustfmt::skip]
pub const FRAC_2_PI_WORDS: [Bits; 8] = [
    0x00000000, 0xa2f9836e, 0x4e441529, 0xfc2757d1,
    0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab,
];

/// `(exp(x) − 1 − x) / x²`, on [-0.3467, 0.3467].
#[portable]
pub fn exp_tail(x: Real) -> Real {
    let p = fused(x, 0.0013814584, 0.008368736);
    let p = fused(p, x, 0.04166839);
    let p = fused(p, x, 0.16666521);
    fused(p, x, 0.49999994)
}

/// `(ln(1 + x) − x) / x²`, on [-0.293, 0.4143].
#[portable]
pub fn ln_tail(x: Real) -> Real {
    let square = x * x;
    let p = fused(
        square,
        fused(x, 0.08736648, -0.14309569),
        fused(x, 0.14918266, -0.16570272),
    );
    let p = fused(p, square, fused(x, 0.19962025, -0.2500176));
    fused(p, square, fused(x, 0.3333395, -0.4999999))
}

/// `(ln((2 + u) / (2 − u)) − u − u³/12) / u⁵` at `x = u²`, on [0, 0.1178].
#[portable]
pub fn wide_ln_tail(x: Real) -> Real {
    let p = fused(x, 0.00045740456, 0.002230243);
    fused(p, x, 0.012500048)
}

/// `(sin(r) − r) / r³` at `x = r²`, on [0, 0.625].
#[portable]
pub fn sin_tail(x: Real) -> Real {
    let p = fused(x, -0.00019510982, 0.00833213);
    fused(p, x, -0.16666654)
}

/// `(cos(r) − 1) / r²` at `x = r²`, on [0, 0.625].
#[portable]
pub fn cos_tail(x: Real) -> Real {
    let p = fused(x, 2.4377985e-05, -0.0013886621);
    let p = fused(p, x, 0.04166662);
    fused(p, x, -0.5)
}

/// `(asin(r) − r) / r³` at `x = r²`, on [0, 0.25].
#[portable]
pub fn asin_tail(x: Real) -> Real {
    let p = fused(x, 0.042166453, 0.024179418);
    let p = fused(p, x, 0.045470398);
    let p = fused(p, x, 0.074952975);
    fused(p, x, 0.16666752)
}

/// `(atan(r) − r) / r³` at `x = r²`, on [0, 1].
#[portable]
pub fn atan_tail(x: Real) -> Real {
    let p = fused(x, 0.0029206942, -0.016367935);
    let p = fused(p, x, 0.04321187);
    let p = fused(p, x, -0.07552215);
    let p = fused(p, x, 0.106660046);
    let p = fused(p, x, -0.14211056);
    let p = fused(p, x, 0.19993773);
    fused(p, x, -0.33333153)
}

/// `(sinh(r) − r) / r³` at `x = r²`, on [0, 1].
#[portable]
pub fn sinh_tail(x: Real) -> Real {
    let p = fused(x, 0.00020372195, 0.008330284);
    fused(p, x, 0.16666716)
}

/// Roughly `cbrt(1 + x)`, on [-0.293, 0.4143].
#[portable]
pub fn cbrt_guess(x: Real) -> Real {
    let p = fused(x, -0.1074829, 0.33871183);
    fused(p, x, 0.99989086)
}

/// `erf(r) / r − 1` at `x = r²`, on [0, 1].
#[portable]
pub fn erf_tail(x: Real) -> Real {
    let p = fused(x, 7.8538695e-05, -0.0008010196);
    let p = fused(p, x, 0.005188328);
    let p = fused(p, x, -0.026853813);
    let p = fused(p, x, 0.112835854);
    let p = fused(p, x, -0.37612626);
    fused(p, x, 0.12837917)
}

/// `(1 + 2a)·exp(a²)·erfc(a) − 1` at `x = (a − 3) / (a + 3)`, on [-0.715, 0.55].
#[portable]
pub fn erfc_tail(x: Real) -> Real {
    let p = fused(x, -0.00053186214, 0.001831098);
    let p = fused(p, x, 0.0023914936);
    let p = fused(p, x, -0.023761082);
    let p = fused(p, x, 0.0683383);
    let p = fused(p, x, -0.119274095);
    let p = fused(p, x, 0.12964256);
    let p = fused(p, x, -0.047562294);
    let p = fused(p, x, -0.13562104);
    fused(p, x, 0.25300807)
}
