//! The exact float methods against std's.

use std::panic::catch_unwind;

use isotach::prelude::*;

use crate::samples::{Format, pairs};

/// A module whose `ours` and `theirs` are the same text, with and without `#[portable]`.
macro_rules! compared {
    ($module:ident $t:ident, |$x:ident, $y:ident| [$($value:expr,)*] [$($truth:expr,)*]) => {
        pub mod $module {
            use super::*;

            const NAMES: &[&str] = &[$(stringify!($value),)* $(stringify!($truth),)*];
            pub const COUNT: usize = NAMES.len();

            #[portable]
            pub fn ours($x: $t, $y: $t) -> [$t; COUNT] {
                [$($value,)* $(if $truth { 1.0 } else { 0.0 },)*]
            }

            fn theirs($x: $t, $y: $t) -> [$t; COUNT] {
                [$($value,)* $(if $truth { 1.0 } else { 0.0 },)*]
            }

            #[test]
            fn exact_methods_mean_what_stds_do() {
                for (x, y) in pairs::<$t>() {
                    for ((ours, theirs), name) in ours(x, y).iter().zip(theirs(x, y)).zip(NAMES) {
                        assert!(ours.same(theirs), "{name} of {x:e}, {y:e}: {ours:e}, not {theirs:e}");
                    }
                }
            }
        }
    };
}

macro_rules! formats {
    ($($module:ident $t:ident,)*) => {$(
        compared! {
            $module $t, |x, y|
            [
                x.abs(), x.sqrt(), x.recip(), x.mul_add(y, x), x.signum(), x.copysign(y),
                x.floor(), x.ceil(), x.trunc(), x.fract(), x.round(), x.round_ties_even(),
                x.next_up(), x.next_down(), x.midpoint(y), x.to_degrees(), x.to_radians(),
                x.div_euclid(y), x.rem_euclid(y), x.clamp(-1.5, 0.0),
                $t::from_bits(x.to_bits() >> 1),
            ]
            [
                x.is_nan(), x.is_infinite(), x.is_finite(), x.is_normal(), x.is_subnormal(),
                x.is_sign_negative(), x.is_sign_positive(),
            ]
        }
    )*};
}

formats!(single f32, double f64,);

#[test]
fn min_and_max_skip_nan_and_order_the_zeros() {
    fn check<T: Format>() {
        let (zero, one) = (T::ZERO, T::ONE);
        for (low, high) in [(-zero, zero), (-one, one)] {
            assert!(Float::min(low, high).same(low) && Float::min(high, low).same(low));
            assert!(Float::max(low, high).same(high) && Float::max(high, low).same(high));
        }
        for (a, b) in [(one, T::NAN), (T::NAN, one)] {
            assert_eq!((Float::min(a, b), Float::max(a, b)), (one, one));
        }
    }
    check::<f32>();
    check::<f64>();
}

#[test]
fn clamp_refuses_limits_out_of_order() {
    for (min, max) in [(1.0, 0.0), (f32::NAN, 1.0), (0.0, f32::NAN)] {
        assert!(catch_unwind(|| Float::clamp(0.5, min, max)).is_err());
    }
}

#[test]
fn conversions_round_to_nearest() {
    assert_eq!(<f32 as Float>::from_f64(0.1), 0.1);
    assert_eq!(<f64 as Float>::from_f32(0.1), 0.1f32.into());
    assert_eq!(<f32 as Float>::from_usize((1 << 24) + 3), 16_777_220.0);
    assert_eq!((0.1f64.to_f32(), 0.5f32.to_f64()), (0.1, 0.5));
}
