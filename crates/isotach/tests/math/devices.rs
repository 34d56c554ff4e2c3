//! Kernels give the bits of a call from the host.
//!
//! To be sure of reaching the lanes, run these in a release build with `ISOTACH_CPU_FORM=lanes`.

use isotach::prelude::*;

use crate::samples::{Format, pairs};
use crate::{floats, integers};

const FUNCTIONS: usize = 29;

#[portable]
fn elementary<T: Float>(x: T, y: T) -> [T; FUNCTIONS] {
    let (sine, cosine) = y.sin_cos();
    [
        x.exp(),
        x.exp2(),
        x.exp_m1(),
        x.ln(),
        x.ln_1p(),
        x.log(y),
        x.log2(),
        x.log10(),
        x.powi(y.to_f32() as i32),
        x.powf(y),
        x.cbrt(),
        x.hypot(y),
        x.sin(),
        x.cos(),
        sine,
        cosine,
        x.tan(),
        x.asin(),
        x.acos(),
        x.atan(),
        x.atan2(y),
        x.sinh(),
        x.cosh(),
        x.tanh(),
        x.asinh(),
        x.acosh(),
        x.atanh(),
        x.erf(),
        x.erfc(),
    ]
}

#[kernel]
fn all_elementary<T: Float>(i: usize, x: &[T], y: &[T], output: &mut [[T; FUNCTIONS]]) {
    output[i] = elementary(x[i], y[i]);
}

#[kernel]
fn all_exact(i: usize, input: &[(f32, f32)], output: &mut [[f32; floats::single::COUNT]]) {
    output[i] = floats::single::ours(input[i].0, input[i].1);
}

#[kernel]
fn all_integer(i: usize, input: &[[u64; 3]], output: &mut [[u64; integers::of_i32::COUNT]]) {
    output[i] = integers::of_i32::ours(input[i]);
}

/// Runs `launch` on each device, and compares what it wrote with `host` of each input.
fn compare<A: Copy + std::fmt::Debug, R: Copy + Default + std::fmt::Debug, const N: usize>(
    input: &[A],
    launch: impl Fn(&Stream, &mut [[R; N]]) -> isotach::Result<()>,
    host: impl Fn(A) -> [R; N],
    same: impl Fn(R, R) -> bool,
) {
    let expected: Vec<_> = input.iter().map(|&a| host(a)).collect();
    for name in ["reference", "cpu", "interpreter"] {
        let mut output = vec![[R::default(); N]; input.len()];
        launch(&Device::open(name).unwrap().stream(), &mut output).unwrap();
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

#[test]
fn elementary_functions() {
    fn check<T: Format>() {
        let input = pairs::<T>();
        let (x, y): (Vec<T>, Vec<T>) = input.iter().copied().unzip();
        compare(
            &input,
            |stream, output| all_elementary(stream, x.len(), &x, &y, output),
            |(x, y)| elementary(x, y),
            T::same,
        );
    }
    check::<f32>();
    check::<f64>();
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
        integers::of_i32::ours,
        |a, b| a == b,
    );
}
