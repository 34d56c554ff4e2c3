//! Operators, casts and math functions, on operands from buffers so that nothing folds.

use isotach::prelude::*;
use num_complex::Complex32;

use crate::Shortfall;
use crate::rig::{Check, Rig, list, noise};

cases![
    operators_on_32_bits,
    operators_on_8_and_16_bits,
    operators_on_64_bits,
    ordinary_f32,
    special_f32,
    ordinary_f64,
    special_f64,
    subnormals_and_last_bits,
    casts_of_f32,
    casts_between_all_types,
    elementary_functions,
    complex_numbers,
];

/// Defines the probe `$name`, of every operator on two types whose results are widened to `$wide`.
/// Kernel code wraps in any build, whereas plain Rust has to ask.
macro_rules! integers {
    ($name:ident: $wide:ty, $($sign:ident $t:ident),*) => {
        mod $name {
            mod portable {
                $(#[isotach::portable]
                fn $sign(a: $t, b: $t) -> [$t; 12] {
                    let d = if b == 0 || a == $t::MIN && b == !0 { 1 } else { b };
                    let order = (a < b) as $t + 2 * (a >= d) as $t + 4 * (a == b) as $t;
                    let counts = a.count_ones() + 8 * a.leading_zeros() + 64 * a.trailing_zeros();
                    [a + b, a - b, a * b, a / d, a % d, a << b, a >> b, a & b | !a ^ d, order, a.min(b), a.max(b), counts as $t]
                })*

                #[isotach::portable]
                pub fn $name(_: usize, a: $wide, b: $wide, _: &[$wide]) -> [$wide; 24] {
                    let both = [$($sign(a as $t, b as $t).map(|x| x as $wide)),*];
                    std::array::from_fn(|k| both[k / 12][k % 12])
                }
            }

            mod plain {
                $(fn $sign(a: $t, b: $t) -> [$t; 12] {
                    let d = if b == 0 || a == $t::MIN && b == !0 { 1 } else { b };
                    let order = (a < b) as $t + 2 * (a >= d) as $t + 4 * (a == b) as $t;
                    let counts = a.count_ones() + 8 * a.leading_zeros() + 64 * a.trailing_zeros();
                    [
                        a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b), a / d, a % d,
                        a.wrapping_shl(b as u32), a.wrapping_shr(b as u32), a & b | !a ^ d,
                        order, a.min(b), a.max(b), counts as $t,
                    ]
                })*

                pub fn $name(_: usize, a: $wide, b: $wide, _: &[$wide]) -> [$wide; 24] {
                    let both = [$($sign(a as $t, b as $t).map(|x| x as $wide)),*];
                    std::array::from_fn(|k| both[k / 12][k % 12])
                }
            }

            probes!($name: $wide => $wide;);

            /// Each side of zero, of each width's ends and of each shift's limit.
            pub fn check(rig: &crate::rig::Rig) -> crate::rig::Check {
                let small = [0, 1, 2, -1, -5, 7, 8, 17, 33, 64, 768].map(|x: i64| x as $wide);
                let ends = [7, 15, 31, 63].map(|bit| (1u64 << bit) as $wide);
                let below = ends.map(|end| end.wrapping_sub(1));
                let others = [1, 2, 3].map(|k| crate::rig::scrambled(k) as $wide);
                $name(rig, &crate::probe::pairs(&[&small[..], &ends, &below, &others].concat()))
            }
        }
    };
}

integers!(bytes: u32, signed i8, unsigned u8);
integers!(halves: u32, signed i16, unsigned u16);
integers!(words: u32, signed i32, unsigned u32);
integers!(doubles: u64, signed i64, unsigned u64);

fn operators_on_32_bits(rig: &Rig) -> Check {
    words::check(rig)
}

fn operators_on_8_and_16_bits(rig: &Rig) -> Check {
    bytes::check(rig)?;
    halves::check(rig)
}

fn operators_on_64_bits(rig: &Rig) -> Check {
    doubles::check(rig)
}

/// Skips a case where plain Rust, with which it compares, is itself inexact.
fn needs_exact_std() -> Check {
    let why = "MinGW's own `mul_add` and `round` are inexact";
    match cfg!(all(windows, target_env = "gnu")) {
        true => Err(Shortfall::Skipped(why.to_owned())),
        false => Ok(()),
    }
}

/// Defines the probe of the exact operations on a float type, and its two cases.
macro_rules! floats {
    ($name:ident: $t:ident, $ordinary:ident, $special:ident) => {
        mod $name {
            twice! {
                pub fn exact(_: usize, a: $t, b: $t, _: &[$t]) -> [$t; 16] {
                    let order = (a < b) as u32 + 2 * (a >= b) as u32 + 4 * (a == b) as u32 + 8 * (a != b) as u32;
                    // std's `min` and `max` may give either zero, so those have a check of their own.
                    let (least, most) = (a.min(b) + 0.0, a.max(b) + 0.0);
                    [
                        a + b, a - b, a * b, a / b, a % b, -a, a.abs().sqrt(), a * b + a, a.mul_add(b, a),
                        a.floor(), a.ceil() - b.trunc(), a.round(), least, most, order as $t,
                        a * std::$t::consts::PI,
                    ]
                }
            }

            probes!(exact: $t => $t;);

            pub fn check(rig: &crate::rig::Rig, operands: &[($t, $t)]) -> crate::rig::Check {
                exact(rig, operands)
            }

            /// Checks every pair of these sizes with either sign, and of NaN.
            pub fn check_sizes(rig: &crate::rig::Rig, sizes: &[$t]) -> crate::rig::Check {
                let values: Vec<$t> = sizes.iter().flat_map(|&x| [x, -x]).chain([$t::NAN]).collect();
                exact(rig, &crate::probe::pairs(&values))
            }

            pub fn check_ends(rig: &crate::rig::Rig) -> crate::rig::Check {
                let tiny = $t::MIN_POSITIVE;
                check_sizes(rig, &[0.0, tiny / 8.0, tiny, $t::next_down(0.5), 3.0, 1e20, $t::MAX, $t::INFINITY])
            }
        }

        fn $ordinary(rig: &Rig) -> Check {
            needs_exact_std()?;
            let pair = |k| ((100.0 * noise(k)) as $t, (3.0 + noise(k + 500)) as $t);
            $name::check(rig, &list(200, pair))
        }

        fn $special(rig: &Rig) -> Check {
            $name::check_sizes(rig, &[0.0, 0.5, 2.5, 3.0, 1e9, $t::INFINITY])?;

            let zeros: Vec<$t> = list(67, |k| if k % 3 == 0 { -0.0 } else { 0.0 });
            let mut both = rig.stream.zeros(zeros.len())?;
            against_the_other_zero(&rig.stream, zeros.len(), &zeros, &mut both)?;
            let bits = both.to_vec()?.iter().map(|both| both.map($t::to_bits)).collect();
            rig.expect("the bits of min and max of zeros", bits, vec![[-0.0, 0.0].map($t::to_bits); 67])
        }
    };
}

floats!(single: f32, ordinary_f32, special_f32);
floats!(double: f64, ordinary_f64, special_f64);

fn subnormals_and_last_bits(rig: &Rig) -> Check {
    rig.needs_exact()?;
    needs_exact_std()?;
    single::check_ends(rig)?;
    double::check_ends(rig)
}

#[kernel]
fn against_the_other_zero<T: Float>(i: usize, zeros: &[T], both: &mut [[T; 2]]) {
    both[i] = [zeros[i].min(-zeros[i]), zeros[i].max(-zeros[i])];
}

twice! {
    pub fn narrow_casts(_: usize, a: u32, b: u32, _: &[u32]) -> [u32; 6] {
        let x = f32::from_bits(a);
        let floats = [b as f32, b as i32 as f32].map(f32::to_bits);
        [x as i32 as u32, x as u32, x.floor() as i32 as u32, floats[0], floats[1], (x < 0.0) as u32]
    }

    pub fn wide_casts(_: usize, a: u64, b: u64, _: &[u64]) -> [u64; 24] {
        let x = f64::from_bits(a);
        let y = x as f32;
        let rounded = if x.is_nan() { 0.0 } else { y as f64 };
        let singles = [b as f32, b as i64 as f32, b as i8 as f32, b as u16 as f32].map(|z| z.to_bits() as u64);
        let doubles = [b as f64, b as i64 as f64, b as u32 as f64, b as i32 as f64].map(f64::to_bits);
        [
            x as i64 as u64, x as u64, x as i32 as u64, x as u32 as u64, x as i16 as u64, x as u8 as u64,
            y as i64 as u64, y as u64, y as i8 as u64, y as u8 as u64, y as u16 as u64, rounded.to_bits(),
            singles[0], singles[1], singles[2], singles[3], doubles[0], doubles[1], doubles[2], doubles[3],
            b as i8 as u16 as u64, b as u8 as i32 as u64, b as i16 as isize as u64, b as i32 as usize as u64,
        ]
    }
}

probes! {
    narrow_casts: u32 => u32;
    wide_casts: u64 => u64;
}

/// Floats on each side of each integer type's ends, and integers on each side of a rounding tie.
/// A device that is not exact may round either way, so it gets only those that an `f32` holds.
fn cast_operands(rig: &Rig) -> Vec<(f64, u64)> {
    let ends = [0, 7, 8, 15, 16, 24, 31, 32, 53, 63, 64].map(|bit| (1u128 << bit) as f64);
    let near = ends.map(|end| [end - 1.0, end - 0.5, end.next_down(), end, end + 1.0]);
    let others = [3.0, 0.3, 1e20, 1e300, f64::INFINITY, f64::NAN];
    let floats = near.as_flattened().iter().chain(&others);
    let integer = |k: usize| {
        let top = 1u64 << (63 - k % 5 * 8);
        [
            top + (top >> 24) + 1,
            top + (top >> 24),
            top + (top >> 53) + 1,
            !(k as u64),
        ][k % 4]
    };
    floats
        .flat_map(|&x| [x, -x])
        .zip((0..).map(integer))
        .map(|(x, n)| match rig.is_exact() {
            true => (x, n),
            false => (x as f32 as f64, n % (1 << 24)),
        })
        .collect()
}

fn casts_of_f32(rig: &Rig) -> Check {
    let narrow = |(x, n)| ((x as f32).to_bits(), n as u32);
    let operands = cast_operands(rig).into_iter().map(narrow);
    narrow_casts(rig, &operands.collect::<Vec<_>>())
}

fn casts_between_all_types(rig: &Rig) -> Check {
    let operands = cast_operands(rig)
        .into_iter()
        .map(|(x, n)| (x.to_bits(), n));
    wide_casts(rig, &operands.collect::<Vec<_>>())
}

/// Each step can be undone, so the result is `x` again.
#[kernel]
fn round_trip(i: usize, x: &[f32], y: &mut [f32]) {
    let (sin, cos) = x[i].sin_cos();
    y[i] = x[i].exp().ln() * (sin.powi(2) + cos * cos);
}

fn elementary_functions(rig: &Rig) -> Check {
    let x = list(300, |k| (20.0 * noise(k)) as f32);
    let run = |stream: &Stream| {
        let mut y = vec![0.0; x.len()];
        round_trip(stream, x.len(), &x, &mut y).map(|()| y)
    };
    let close = |(x, y): (&f32, f32)| (x - y).abs() < 0.02;
    let strays = x.iter().zip(run(&rig.stream)?).filter(|&pair| !close(pair));
    rig.expect("the count of wrong results", strays.count(), 0)?;
    rig.expect_as_reference("y", run)
}

#[kernel(reduce = Sum)]
fn rotate(i: usize, by: Complex32, z: &mut [Complex32]) -> Complex32 {
    z[i] *= by;
    z[i].conj() + 1.0
}

fn complex_numbers(rig: &Rig) -> Check {
    let by = Complex32::new(0.6, -0.8);
    let mut z = list(100, |k| Complex32::new(noise(k) as f32, k as f32));
    let wanted = list(100, |k| z[k] * by);
    let sum = crate::order::reduce(&list(100, |k| wanted[k].conj() + 1.0), |a, b| a + b);
    let total = rotate(&rig.stream, 100, by, &mut z)?.get()?;
    let parts = |z: Vec<Complex32>| list(z.len(), |k| [z[k].re, z[k].im]);
    rig.expect("z", parts(z), parts(wanted))?;
    rig.expect("the sum", parts(vec![total]), parts(Vec::from_iter(sum)))
}
