//! Kernels give the bits of a call from the host.

use isotach::prelude::*;

use crate::samples::{Format, pairs};
use crate::{floats, integers};

#[kernel]
fn all_exact(i: usize, input: &[(f32, f32)], output: &mut [[f32; floats::single::COUNT]]) {
    output[i] = floats::single::ours(input[i].0, input[i].1);
}

/// The methods that loop or branch, where lanes part ways.
#[portable]
fn divergent(words: [u64; 3]) -> [i32; 4] {
    let (a, b, n) = (words[0] as i32, words[1] as i32, words[2] as u32);
    let quotient = a.checked_div_euclid(b).unwrap_or(77);
    [
        a.saturating_pow(n),
        a.max(0).isqrt(),
        quotient,
        a.rotate_left(n),
    ]
}

#[kernel]
fn all_integer(i: usize, input: &[[u64; 3]], output: &mut [[i32; 4]]) {
    output[i] = divergent(input[i]);
}

/// Runs `launch` on each device, and compares what it wrote with `host` of each input.
fn compare<A: Copy + std::fmt::Debug, R: Copy + Default + std::fmt::Debug, const N: usize>(
    input: &[A],
    launch: impl Fn(&Stream, &mut [[R; N]]) -> isotach::Result<()>,
    host: impl Fn(A) -> [R; N],
    same: impl Fn(R, R) -> bool,
) {
    let expected: Vec<_> = input.iter().map(|&a| host(a)).collect();
    let plain = ["reference", "interpreter"].map(|name| (name.to_owned(), Device::open(name)));
    let forms = isotach::DeviceOptions::new().in_each_cpu_form().into_iter();
    let compiled = forms.map(|(name, options)| (name, Device::open_with("cpu", &options)));
    for (name, device) in plain.into_iter().chain(compiled) {
        let mut output = vec![[R::default(); N]; input.len()];
        launch(&device.unwrap().stream(), &mut output).unwrap();
        for ((a, got), expected) in input.iter().zip(output).zip(&expected) {
            for (k, (got, expected)) in got.into_iter().zip(*expected).enumerate() {
                assert!(
                    same(got, expected),
                    "{name}, result {k} of {a:?}: {got:?}, not {expected:?}"
                );
            }
        }
    }
}

/// A test for each family of functions.
macro_rules! families {
    (|$x:ident, $y:ident| $($test:ident: $count:literal $values:expr;)*) => {$(
        #[test]
        fn $test() {
            #[portable]
            fn values<T: Float>($x: T, $y: T) -> [T; $count] {
                $values
            }

            #[kernel]
            fn all<T: Float>(i: usize, x: &[T], y: &[T], output: &mut [[T; $count]]) {
                output[i] = values(x[i], y[i]);
            }

            fn check<T: Format>() {
                let input = pairs::<T>();
                let (x, y): (Vec<T>, Vec<T>) = input.iter().copied().unzip();
                compare(
                    &input,
                    |stream, output| all(stream, x.len(), &x, &y, output),
                    |(x, y)| values(x, y),
                    T::same,
                );
            }

            check::<f32>();
            check::<f64>();
        }
    )*};
}

families! {
    |x, y|
    exponentials: 5 [x.exp(), x.exp2(), x.exp_m1(), y.erf(), y.erfc()];
    logarithms: 5 [x.ln(), x.ln_1p(), x.log(y), x.log2(), x.log10()];
    powers_and_roots: 4 [x.powi(y.to_f32() as i32), x.powf(y), x.cbrt(), x.hypot(y)];
    trigonometry: 7 [x.sin(), x.cos(), x.tan(), x.asin(), x.acos(), x.atan(), x.atan2(y)];
    hyperbolics: 6 [x.sinh(), x.cosh(), x.tanh(), y.asinh(), y.acosh(), y.atanh()];
}

#[test]
fn exact_float_methods() {
    let input = pairs::<f32>();
    compare(
        &input,
        |stream, output| all_exact(stream, input.len(), &input, output),
        |(x, y)| floats::single::ours(x, y),
        f32::same,
    );
}

#[test]
fn integer_methods() {
    let input = integers::arguments();
    compare(
        &input,
        |stream, output| all_integer(stream, input.len(), &input, output),
        divergent,
        |a, b| a == b,
    );
}
