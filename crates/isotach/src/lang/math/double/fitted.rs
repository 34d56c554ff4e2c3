//! Minimax polynomials and constants. Written by `scripts/fit_math.py`: do not edit.

use isotach_macros::standard as portable;

use super::{Bits, Real};
use crate::lang::math::intrinsic::fused;

/// ln 2 less its nearest float.
pub const LN_2_LOW: Real = 2.3190468138462996e-17;
/// log₁₀ 2 less its nearest float.
pub const LOG10_2_LOW: Real = -2.8037281277851704e-18;
/// π/2 less its nearest float.
pub const FRAC_PI_2_LOW: Real = 6.123233995736766e-17;
/// π/2 less its nearest float and its low part.
pub const FRAC_PI_2_LOWEST: Real = -1.4973849048591698e-33;
/// 1/12 less its nearest float.
pub const TWELFTH_LOW: Real = 4.625929269271485e-18;
/// 2/π in fixed point. The first word is the whole part.
#[rustfmt::skip]
pub const FRAC_2_PI_WORDS: [Bits; 20] = [
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
    0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
];

/// `(exp(x) − 1 − x) / x²`, on [-0.3467, 0.3467].
#[portable]
pub fn exp_tail(x: Real) -> Real {
    let p = fused(x, 2.5000025269909858e-08, 2.763028639422961e-07);
    let p = fused(p, x, 2.755758667766804e-06);
    let p = fused(p, x, 2.480149300093182e-05);
    let p = fused(p, x, 0.0001984126950603374);
    let p = fused(p, x, 0.001388888894371526);
    let p = fused(p, x, 0.008333333333494803);
    let p = fused(p, x, 0.04166666666652988);
    let p = fused(p, x, 0.16666666666666413);
    fused(p, x, 0.5000000000000011)
}

/// `(ln((1 + s) / (1 − s)) − 2s) / s³` at `x = s²`, on [0, 0.02944].
#[portable]
pub fn ln_tail(x: Real) -> Real {
    let p = fused(x, 0.14796088432620708, 0.15314037455641397);
    let p = fused(p, x, 0.18183564806656624);
    let p = fused(p, x, 0.2222219856457316);
    let p = fused(p, x, 0.28571428742464944);
    let p = fused(p, x, 0.39999999999414365);
    fused(p, x, 0.6666666666666734)
}

/// `(ln((2 + u) / (2 − u)) − u − u³/12) / u⁵` at `x = u²`, on [0, 0.1178].
#[portable]
pub fn wide_ln_tail(x: Real) -> Real {
    let p = fused(x, 1.0068420055987854e-06, 4.045642063299352e-06);
    let p = fused(p, x, 1.8782665705739584e-05);
    let p = fused(p, x, 8.877824373182468e-05);
    let p = fused(p, x, 0.0004340277836032201);
    let p = fused(p, x, 0.0022321428570387923);
    fused(p, x, 0.012500000000000707)
}

/// `(sin(r) − r) / r³` at `x = r²`, on [0, 0.625].
#[portable]
pub fn sin_tail(x: Real) -> Real {
    let p = fused(x, 1.589408250514545e-10, -2.5050711558982682e-08);
    let p = fused(p, x, 2.755731339601267e-06);
    let p = fused(p, x, -0.00019841269828958265);
    let p = fused(p, x, 0.008333333333321355);
    fused(p, x, -0.16666666666666627)
}

/// `(cos(r) − 1) / r²` at `x = r²`, on [0, 0.625].
#[portable]
pub fn cos_tail(x: Real) -> Real {
    let p = fused(x, -1.1351717252642119e-11, 2.087555055080871e-09);
    let p = fused(p, x, -2.7557312868971287e-07);
    let p = fused(p, x, 2.480158728313811e-05);
    let p = fused(p, x, -0.0013888888888860147);
    let p = fused(p, x, 0.041666666666666456);
    fused(p, x, -0.5)
}

/// `(asin(r) − r) / r³` at `x = r²`, on [0, 0.25].
#[portable]
pub fn asin_tail(x: Real) -> Real {
    let p = fused(x, 0.03191207874148072, -0.016223983279640485);
    let p = fused(p, x, 0.019528100765914394);
    let p = fused(p, x, 0.006528032099088269);
    let p = fused(p, x, 0.012169199389994912);
    let p = fused(p, x, 0.013885237181223184);
    let p = fused(p, x, 0.01735970460522933);
    let p = fused(p, x, 0.022371758059966412);
    let p = fused(p, x, 0.030381959136600117);
    let p = fused(p, x, 0.044642856828337046);
    let p = fused(p, x, 0.07500000000337002);
    fused(p, x, 0.16666666666665408)
}

/// `(atan(r) − r) / r³` at `x = r²`, on [0, 1].
#[portable]
pub fn atan_tail(x: Real) -> Real {
    let p = fused(x, -2.0258592990456812e-05, 0.00022302282659952903);
    let p = fused(p, x, -0.0011640738488386151);
    let p = fused(p, x, 0.0038559811443198326);
    let p = fused(p, x, -0.009184571945322581);
    let p = fused(p, x, 0.016978054739995238);
    let p = fused(p, x, -0.025826817821702857);
    let p = fused(p, x, 0.03406782886125704);
    let p = fused(p, x, -0.04092639398037178);
    let p = fused(p, x, 0.04673950198291621);
    let p = fused(p, x, -0.05239233227070797);
    let p = fused(p, x, 0.05877307836482497);
    let p = fused(p, x, -0.06665860377222031);
    let p = fused(p, x, 0.07692212932750048);
    let p = fused(p, x, -0.09090901235634684);
    let p = fused(p, x, 0.11111110678765974);
    let p = fused(p, x, -0.14285714271335506);
    let p = fused(p, x, 0.19999999999755033);
    fused(p, x, -0.3333333333333186)
}

/// `(sinh(r) − r) / r³` at `x = r²`, on [0, 1].
#[portable]
pub fn sinh_tail(x: Real) -> Real {
    let p = fused(x, 7.75874929610249e-13, 1.6057259750695582e-10);
    let p = fused(p, x, 2.5052123136981852e-08);
    let p = fused(p, x, 2.755731915707003e-06);
    let p = fused(p, x, 0.00019841269841431878);
    let p = fused(p, x, 0.008333333333333148);
    fused(p, x, 0.16666666666666669)
}

/// Roughly `cbrt(1 + x)`, on [-0.293, 0.4143].
#[portable]
pub fn cbrt_guess(x: Real) -> Real {
    let p = fused(x, 0.026958693868766773, -0.044785512470405534);
    let p = fused(p, x, 0.062287757105511536);
    let p = fused(p, x, -0.11096384845898703);
    let p = fused(p, x, 0.33332030146909203);
    fused(p, x, 0.9999990107853028)
}

/// `erf(r) / r − 1` at `x = r²`, on [0, 1].
#[portable]
pub fn erf_tail(x: Real) -> Real {
    let p = fused(x, -7.77947046201941e-10, 1.3710981646199981e-08);
    let p = fused(p, x, -1.6206314093117116e-07);
    let p = fused(p, x, 1.6447131621094322e-06);
    let p = fused(p, x, -1.4924712306534579e-05);
    let p = fused(p, x, 0.00012055293577159631);
    let p = fused(p, x, -0.0008548325929323791);
    let p = fused(p, x, 0.005223977606118675);
    let p = fused(p, x, -0.02686617064311149);
    let p = fused(p, x, 0.11283791670944185);
    let p = fused(p, x, -0.3761263890318352);
    fused(p, x, 0.12837916709551256)
}

/// `(1 + 2a)·exp(a²)·erfc(a) − 1` at `x = (a − 3) / (a + 3)`, on [-0.715, 0.803].
#[portable]
pub fn erfc_tail(x: Real) -> Real {
    let p = fused(x, -1.4662484190585655e-08, 2.2303449458432944e-08);
    let p = fused(p, x, 1.0977697349106756e-07);
    let p = fused(p, x, -1.2008135033720196e-07);
    let p = fused(p, x, -6.276099401258353e-07);
    let p = fused(p, x, 3.4304684664423143e-07);
    let p = fused(p, x, 3.4801886056405172e-06);
    let p = fused(p, x, -7.259732533496233e-07);
    let p = fused(p, x, -2.010385051399339e-05);
    let p = fused(p, x, 4.948052199363097e-06);
    let p = fused(p, x, 0.0001251002171352193);
    let p = fused(p, x, -0.00010515956064461487);
    let p = fused(p, x, -0.0007798324142327227);
    let p = fused(p, x, 0.0018886903339018653);
    let p = fused(p, x, 0.002529391830094579);
    let p = fused(p, x, -0.023770514917027807);
    let p = fused(p, x, 0.06830802734321631);
    let p = fused(p, x, -0.1192736634153648);
    let p = fused(p, x, 0.12964515870277965);
    let p = fused(p, x, -0.04756229435344995);
    let p = fused(p, x, -0.1356211061245813);
    fused(p, x, 0.25300805826972966)
}
