//! Seeded arguments that reach every part of a format.

use std::f64::consts::FRAC_PI_2;
use std::fmt::{Debug, LowerExp};

use isotach::prelude::Float;

/// What the tests need to know of `f32` and `f64`.
pub trait Format: Float + Debug + LowerExp + Into<f64> {
    const NAME: &str;
    const PRECISION: i32;
    /// The exponents of the lowest and highest normal numbers.
    const EXPONENTS: (i32, i32);

    fn narrow(x: f64) -> Self;
    /// The number with the low bits of `word`.
    fn with_bits(word: u64) -> Self;
    fn word(self) -> u64;

    /// Whether the bits are equal, or both are NaN.
    fn same(self, other: Self) -> bool {
        self.word() == other.word() || (self.into().is_nan() && other.into().is_nan())
    }
}

macro_rules! formats {
    ($($t:ident)*) => {$(
        impl Format for $t {
            const NAME: &str = stringify!($t);
            const PRECISION: i32 = $t::MANTISSA_DIGITS as i32;
            const EXPONENTS: (i32, i32) = ($t::MIN_EXP - 1, $t::MAX_EXP - 1);

            fn narrow(x: f64) -> Self {
                x as $t
            }
            fn with_bits(word: u64) -> Self {
                $t::from_bits(word as _)
            }
            fn word(self) -> u64 {
                self.to_bits().into()
            }
        }
    )*};
}

formats!(f32 f64);

/// Zeros, infinities, NaN and the numbers at which some function changes its method, each with
/// its neighbours and both signs.
pub fn edges<T: Format>() -> Vec<T> {
    let (lowest, highest) = T::EXPONENTS;
    let tiniest = lowest - T::PRECISION + 1;
    let plain = [0.0, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 1e18, FRAC_PI_2];
    let powers = [lowest, 17, 32, T::PRECISION - 1, T::PRECISION, highest + 1];
    let limits = [tiniest - 1, lowest, highest + 1, highest + 2].map(f64::from);
    let centres = (plain.into_iter())
        .chain(powers.map(|n| libm::ldexp(1.0, n)))
        .chain(limits)
        .chain(limits.map(|n| n * 2f64.ln()));
    centres
        .flat_map(|x| [-1, 0, 1].map(|step| nudge(T::narrow(x), step)))
        .flat_map(|x| [x, -x])
        .collect()
}

/// Pairs of edges, and then seeded pairs.
pub fn pairs<T: Format>() -> Vec<(T, T)> {
    let edges = edges::<T>();
    let mut random = Random(4);
    let all = edges
        .iter()
        .flat_map(|&x| edges.iter().map(move |&y| (x, y)));
    all.step_by(5)
        .chain((0..1000).map(|_| random.pair()))
        .collect()
}

fn nudge<T: Format>(x: T, steps: i64) -> T {
    T::with_bits(x.word().wrapping_add_signed(steps))
}

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    /// Uniform between −1 and 1.
    pub fn signed(&mut self) -> f64 {
        libm::ldexp(self.word() as i64 as f64, -63)
    }

    /// An argument: any bits, an everyday size, or one near ±1 or a multiple of π/2.
    pub fn float<T: Format>(&mut self) -> T {
        let (choice, unit) = (self.word(), self.signed());
        let scale = |range: u64| 2f64.powi(((choice >> 8) % range) as i32);
        T::narrow(match choice % 8 {
            0 | 1 => return T::with_bits(self.word()),
            2 => unit,
            3 => unit * scale(4),
            4 => unit * scale(11),
            5 => unit * scale(80) / 1e12,
            6 => (1.0 + self.signed() / scale(T::PRECISION as u64)).copysign(unit),
            _ => (unit * scale(40)).round() * FRAC_PI_2,
        })
    }

    /// Two arguments: unrelated, of like size, or such that the first to the second is in range.
    pub fn pair<T: Format>(&mut self) -> (T, T) {
        let x = self.float::<T>();
        let reach = f64::from(T::EXPONENTS.1 + T::PRECISION);
        let exponent = self.signed() * reach / x.into().abs().log2();
        let y = match self.word() % 4 {
            0 => self.float(),
            1 => T::narrow(x.into() * self.signed() * 4.0),
            2 => T::narrow(exponent),
            _ => T::narrow(exponent.round()),
        };
        (x, y)
    }
}
