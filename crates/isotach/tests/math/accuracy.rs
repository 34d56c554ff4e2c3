//! The error of each function in ULP: `f32` against `libm`'s `f64`, and `f64` against 192 bits.

use crate::precise::{self, Precise};
use crate::samples::{Format, Random, edges};

/// A function of one or two arguments, three ways.
struct Function<T> {
    name: &'static str,
    binary: bool,
    /// The bound that docs/math.md states.
    bound: f64,
    ours: fn(T, T) -> T,
    libm: fn(f64, f64) -> f64,
    precise: fn(f64, f64) -> Precise,
}

fn libm_log(x: f64, base: f64) -> f64 {
    libm::log(x) / libm::log(base)
}

fn functions<T: Format>() -> Vec<Function<T>> {
    macro_rules! table {
        ($($name:ident($($y:ident)?) $libm:path, $bound:literal;)*) => {
            vec![$(Function {
                name: stringify!($name),
                binary: !stringify!($($y)?).is_empty(),
                bound: $bound,
                ours: |x, _y| { $(let $y = _y;)? T::$name(x $(, $y)?) },
                libm: |x, _y| { $(let $y = _y;)? $libm(x $(, $y)?) },
                precise: |x, _y| { $(let $y = _y;)? precise::$name(x $(, $y)?) },
            }),*]
        };
    }
    table! {
        exp() libm::exp, 2.0;
        ln() libm::log, 2.0;
        sin() libm::sin, 2.0;
        cos() libm::cos, 2.0;
        powf(y) libm::pow, 2.0;
        exp2() libm::exp2, 2.0;
        exp_m1() libm::expm1, 4.0;
        ln_1p() libm::log1p, 4.0;
        log(y) libm_log, 4.0;
        log2() libm::log2, 4.0;
        log10() libm::log10, 4.0;
        tan() libm::tan, 4.0;
        asin() libm::asin, 4.0;
        acos() libm::acos, 4.0;
        atan() libm::atan, 4.0;
        atan2(y) libm::atan2, 4.0;
        sinh() libm::sinh, 4.0;
        cosh() libm::cosh, 4.0;
        tanh() libm::tanh, 4.0;
        asinh() libm::asinh, 4.0;
        acosh() libm_acosh, 4.0;
        atanh() libm::atanh, 4.0;
        hypot(y) libm::hypot, 2.0;
        cbrt() libm::cbrt, 2.0;
        erf() libm::erf, 4.0;
        erfc() libm::erfc, 4.0;
    }
}

/// `libm`'s own gives a number for some negative arguments.
fn libm_acosh(x: f64) -> f64 {
    if x < 1.0 { f64::NAN } else { libm::acosh(x) }
}

/// The exponent of an ULP of a number with this exponent.
fn last_place<T: Format>(exponent: i32) -> i32 {
    exponent.max(T::EXPONENTS.0) - T::PRECISION + 1
}

/// The distance from an `f64` in ULP. It is infinite if a sign, a NaN or an infinity is wrong.
fn distance<T: Format>(ours: T, theirs: f64) -> f64 {
    let (rounded, wide) = (T::narrow(theirs), ours.into());
    if theirs == 0.0 && T::PRECISION < 53 || !(rounded.into().is_finite() && wide.is_finite()) {
        return if ours.same(rounded) {
            0.0
        } else {
            f64::INFINITY
        };
    }
    if wide.is_sign_negative() != theirs.is_sign_negative() {
        return f64::INFINITY;
    }
    libm::ldexp((wide - theirs).abs(), -last_place::<T>(libm::ilogb(theirs)))
}

impl<T: Format> Function<T> {
    fn distance_from_libm(&self, (x, y): (T, T)) -> f64 {
        distance((self.ours)(x, y), (self.libm)(x.into(), y.into()))
    }

    fn error(&self, (x, y): (T, T)) -> f64 {
        let rough = self.distance_from_libm((x, y));
        let ours = (self.ours)(x, y).into();
        let (x, y) = (x.into(), if self.binary { y.into() } else { 1.0 });
        let ordinary = [x, y, ours].iter().all(|v| v.is_finite() && *v != 0.0);
        if T::PRECISION < 53 || rough.is_infinite() || !ordinary {
            return rough;
        }
        let exact = (self.precise)(x, y);
        let unit = last_place::<T>(exact.exponent());
        (exact - ours).scaled(-unit).magnitude()
    }

    /// Of each batch of arguments, the one furthest from `libm`. Precise arithmetic is too slow for all.
    fn suspects(&self, batches: usize, size: usize) -> impl Iterator<Item = (T, T)> {
        let mut random = Random(1);
        (0..batches).map(move |_| {
            let batch = (0..size).map(|_| random.pair());
            let rated = batch.map(|pair| (self.distance_from_libm(pair), pair));
            rated.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1
        })
    }

    /// Prints the worst error, and says whether it is within the bound.
    fn holds(&self, arguments: impl Iterator<Item = (T, T)>) -> bool {
        let rated = arguments.map(|pair| (self.error(pair), pair));
        let (error, (x, y)) = rated.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        let second = if self.binary {
            format!(", {y:e}")
        } else {
            String::new()
        };
        println!("{} {}: {error:.3} ULP at {x:e}{second}", T::NAME, self.name);
        error <= self.bound
    }
}

fn assert_all<T: Format>(holds: impl Fn(&Function<T>) -> bool) {
    let functions = functions::<T>().into_iter();
    let failed: Vec<_> = functions.filter(|f| !holds(f)).map(|f| f.name).collect();
    assert!(failed.is_empty(), "beyond their bounds: {failed:?}");
}

fn check_edges<T: Format>() {
    let edges = edges::<T>();
    assert_all::<T>(|function| {
        let seconds = if function.binary {
            &edges[..]
        } else {
            &edges[..1]
        };
        let pairs = edges
            .iter()
            .flat_map(|&x| seconds.iter().map(move |&y| (x, y)));
        // Within one ULP of `libm` is within every bound.
        let suspects = pairs.filter(|&pair| function.distance_from_libm(pair) > 1.0);
        function.holds(suspects.chain([(T::ONE, T::ONE)]))
    });
}

#[test]
fn special_values_and_edges() {
    check_edges::<f32>();
    check_edges::<f64>();
}

#[test]
fn f32_on_seeded_arguments() {
    assert_all::<f32>(|function| function.holds(function.suspects(1, 20_000)));
}

#[test]
fn f64_on_seeded_arguments() {
    assert_all::<f64>(|function| function.holds(function.suspects(20, 500)));
}

/// Each lies closer to a multiple of π/2 than any other number of its format.
#[test]
fn the_hardest_angles_to_reduce() {
    fn check<T: Format>(x: T) {
        let trigonometric = |name| ["sin", "cos", "tan"].contains(&name);
        assert_all::<T>(|f| !trigonometric(f.name) || f.holds([(x, x), (-x, x)].into_iter()));
    }
    check(16_367_173.0 * 2f32.powi(72));
    check(6_381_956_970_095_103.0 * 2f64.powi(797));
}

#[test]
fn powi_loses_at_most_one_ulp_for_each_unit_of_the_power() {
    fn check<T: Format>() {
        let mut random = Random(2);
        for n in (-40..=40).chain([255, -256, 1000, 100_001, -100_001]) {
            let reach = f64::from(T::EXPONENTS.1 - 2) / f64::from(n).abs().max(1.0);
            let x = T::narrow((random.signed() * reach).exp2().copysign(random.signed()));
            let exact = precise::powf(x.into(), n.into());
            let unit = last_place::<T>(exact.exponent());
            let error = (exact - x.powi(n).into()).scaled(-unit).magnitude();
            assert!(error <= f64::from(n).abs(), "{x:e} to the {n}: {error} ULP");
        }
    }
    check::<f32>();
    check::<f64>();
}

#[test]
#[ignore = "takes minutes; gives the figures in docs/math.md"]
fn sweep_f32() {
    assert_all::<f32>(|function| {
        let spread = (0..=u32::MAX).step_by(251).map(f32::from_bits);
        let (low, high) = match function.name {
            "exp" | "ln" | "sin" | "cos" | "tan" => (2f32.powi(-13), 2f32.powi(19)),
            _ => (0.125, 2.0),
        };
        let every = (low.to_bits()..high.to_bits()).map(f32::from_bits);
        let all = spread.chain(every.flat_map(|x| [x, -x])).map(|x| (x, 0.75));
        function.holds(all.chain(function.suspects(1, 10_000_000)))
    });
}

#[test]
#[ignore = "takes minutes; gives the figures in docs/math.md"]
fn sweep_f64() {
    assert_all::<f64>(|function| function.holds(function.suspects(10_000, 1000)));
}
