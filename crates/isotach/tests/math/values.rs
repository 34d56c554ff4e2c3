//! Results that people expect to be exact.

use std::f64::consts::{E, FRAC_PI_2, PI};

use crate::samples::{Format, edges};

fn landmarks<T: Format>() {
    let n = T::narrow;
    let (zero, one) = (T::ZERO, T::ONE);
    let cases = [
        (zero.exp(), 1.0),
        (one.exp(), E),
        (one.ln(), 0.0),
        (zero.cos(), 1.0),
        (n(FRAC_PI_2).sin(), 1.0),
        (n(PI).cos(), -1.0),
        (n(4.0) * one.atan(), PI),
        (zero.atan2(-one), PI),
        (one.atan2(zero), FRAC_PI_2),
        ((-one).acos(), PI),
        (one.acos(), 0.0),
        (one.asin(), FRAC_PI_2),
        (zero.cosh(), 1.0),
        (n(50.0).tanh(), 1.0),
        (zero.erfc(), 1.0),
        (n(10.0).erf(), 1.0),
        (n(3.0).hypot(n(4.0)), 5.0),
    ];
    for (i, (ours, exact)) in cases.into_iter().enumerate() {
        assert!(ours.same(n(exact)), "{} case {i}: {ours:e}", T::NAME);
    }
}

fn powers_and_roots<T: Format>() {
    let n = T::narrow;
    for k in T::EXPONENTS.0 - T::PRECISION + 1..=T::EXPONENTS.1 {
        let (power, k) = (n(libm::ldexp(1.0, k)), n(k.into()));
        assert_eq!((k.exp2(), n(2.0).powf(k), power.log2()), (power, power, k));
    }
    for base in 2..300u64 {
        let x = n(base as f64);
        let powers = (0..).map_while(|k| Some((k, base.checked_pow(k)?)));
        for (k, power) in powers.take_while(|(_, power)| power >> T::PRECISION == 0) {
            let power = n(power as f64);
            assert_eq!((x.powf(n(k.into())), x.powi(k as i32)), (power, power));
        }
        assert_eq!(((x * x).powf(n(0.5)), (-x * x * x).cbrt()), (x, -x));
    }
    for k in (-300..300).filter(|k| k * 10 / 3 < T::EXPONENTS.1 && k * 10 / 3 > T::EXPONENTS.0) {
        let power: f64 = format!("1e{k}").parse().unwrap();
        assert_eq!(n(power).log10(), n(k.into()));
    }
}

fn identities<T: Format>() {
    for x in edges::<T>() {
        let (sine, cosine) = x.sin_cos();
        assert!(sine.same(x.sin()) && cosine.same(x.cos()), "{x:e}");
        assert!(
            x.powi(0).same(T::ONE) && x.powi(1).same(x) && x.powf(T::ONE).same(x),
            "{x:e}"
        );
        assert!(
            x.powi(2).same(x * x) && x.powi(-3).same(T::ONE / (x * x * x)),
            "{x:e}"
        );
    }
    let two = T::narrow(2.0);
    assert_eq!(
        ((-T::ONE).powi(i32::MAX), (-T::ONE).powi(i32::MIN)),
        (-T::ONE, T::ONE)
    );
    assert_eq!(
        (two.powi(i32::MIN), two.powi(i32::MAX)),
        (T::ZERO, T::narrow(f64::INFINITY))
    );
}

#[test]
fn landmarks_are_the_nearest_floats() {
    landmarks::<f32>();
    landmarks::<f64>();
}

#[test]
fn whole_powers_and_roots_are_exact() {
    powers_and_roots::<f32>();
    powers_and_roots::<f64>();
}

#[test]
fn related_functions_agree() {
    identities::<f32>();
    identities::<f64>();
}
