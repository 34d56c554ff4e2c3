//! The functions in 192-bit arithmetic, on top of `astro-float`.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Sub};

use astro_float_num::{BigFloat, Consts, RoundingMode};

const BITS: usize = 192;
const ROUNDING: RoundingMode = RoundingMode::None;

thread_local! {
    static CONSTANTS: RefCell<Consts> = RefCell::new(Consts::new().unwrap());
}

#[derive(Clone)]
pub struct Precise(BigFloat);

macro_rules! operators {
    ($($operator:ident $name:ident)*) => {$(
        impl<R: Into<Precise>> $operator<R> for Precise {
            type Output = Self;

            fn $name(self, other: R) -> Self {
                Self(BigFloat::$name(&self.0, &other.into().0, BITS, ROUNDING))
            }
        }
    )*};
}

operators!(Add add Sub sub Mul mul Div div);

macro_rules! functions {
    ($($name:ident)*) => {$(
        pub fn $name(x: impl Into<Precise>) -> Precise {
            CONSTANTS.with_borrow_mut(|cache| Precise(x.into().0.$name(BITS, ROUNDING, cache)))
        }
    )*};
}

functions!(exp ln sin cos tan asin acos atan sinh cosh asinh acosh atanh);

impl From<f64> for Precise {
    fn from(x: f64) -> Self {
        let (fraction, exponent) = libm::frexp(x);
        Self(BigFloat::from_f64(fraction, BITS)).scaled(exponent)
    }
}

impl Precise {
    /// Times 2ⁿ.
    pub fn scaled(mut self, n: i32) -> Self {
        if !self.0.is_zero() {
            self.0.set_exponent(self.exponent() + 1 + n);
        }
        self
    }

    /// ⌊log₂ |self|⌋.
    pub fn exponent(&self) -> i32 {
        self.0.exponent().expect("a finite number") - 1
    }

    /// Roughly |self|.
    pub fn magnitude(&self) -> f64 {
        let digits = self.0.mantissa_digits().expect("a finite number");
        let top = digits.last().copied().unwrap_or(0);
        libm::ldexp(top as f64, self.exponent() - 63)
    }
}

fn big(x: f64) -> Precise {
    x.into()
}

fn sqrt(x: Precise) -> Precise {
    Precise(x.0.sqrt(BITS, ROUNDING))
}

fn pi() -> Precise {
    CONSTANTS.with_borrow_mut(|cache| Precise(cache.pi(BITS, ROUNDING)))
}

/// Below this, 1 + x keeps too little of x, and x² does not matter.
const TINY: f64 = 1e-25;

pub fn exp2(x: f64) -> Precise {
    exp(ln(2.0) * x)
}

pub fn exp_m1(x: f64) -> Precise {
    if x.abs() < TINY {
        big(x)
    } else {
        exp(x.max(-200.0)) - 1.0
    }
}

pub fn ln_1p(x: f64) -> Precise {
    if x.abs() < TINY {
        big(x)
    } else {
        ln(big(x) + 1.0)
    }
}

pub fn log(x: f64, base: f64) -> Precise {
    ln(x) / ln(base)
}

pub fn log2(x: f64) -> Precise {
    log(x, 2.0)
}

pub fn log10(x: f64) -> Precise {
    log(x, 10.0)
}

pub fn powf(x: f64, y: f64) -> Precise {
    let sign = if x < 0.0 && y % 2.0 != 0.0 { -1.0 } else { 1.0 };
    exp(ln(x.abs()) * y) * sign
}

pub fn tanh(x: f64) -> Precise {
    let grown = exp_m1(2.0 * x.clamp(-100.0, 100.0));
    grown.clone() / (grown + 2.0)
}

pub fn atan2(y: f64, x: f64) -> Precise {
    let half_turns = if x < 0.0 { y.signum() } else { 0.0 };
    atan(big(y) / x) + pi() * half_turns
}

pub fn hypot(x: f64, y: f64) -> Precise {
    sqrt(big(x) * x + big(y) * y)
}

pub fn cbrt(x: f64) -> Precise {
    exp(ln(x.abs()) / 3.0) * x.signum()
}

pub fn erf(x: f64) -> Precise {
    if x.abs() > 4.0 {
        return (big(1.0) - erfc(x.abs().min(30.0))) * x.signum();
    }
    // Taylor's series.
    let (mut power, mut sum) = (big(x), big(x));
    for n in (1..100).map(f64::from) {
        power = power * x * x / -n;
        sum = sum + power.clone() / (2.0 * n + 1.0);
    }
    sum * 2.0 / sqrt(pi())
}

pub fn erfc(x: f64) -> Precise {
    if x <= 4.0 {
        return big(1.0) - erf(x);
    }
    // Laplace's continued fraction.
    let fraction = (1..80)
        .rev()
        .fold(big(x), |rest, n| big(f64::from(n) / 2.0) / rest + x);
    exp(big(x) * -x) / (fraction * sqrt(pi()))
}
