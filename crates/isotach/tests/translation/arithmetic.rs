//! Every operation on every type, at the edges of its range.

use isotach::prelude::*;

use crate::{agreed, exactly, failure, noise};

/// Each ordered pair, as a list of firsts and a list of seconds.
fn pairs<T: Copy>(values: &[T]) -> (Vec<T>, Vec<T>) {
    values
        .iter()
        .flat_map(|&a| values.iter().map(move |&b| (a, b)))
        .unzip()
}

macro_rules! integers {
    ($($name:ident $t:ident,)*) => {$(
        #[test]
        fn $name() {
            #[kernel]
            fn apply(i: usize, x: &[$t], y: &[$t], out: &mut [([$t; 16], [bool; 4], (i8, u16, i32, u32, i64, u64), f32, f64)]) {
                let (a, b) = (x[i], y[i]);
                let divides = b != 0 && (b != !0 || a != $t::MIN);
                let (quotient, remainder) = if divides { (a / b, a % b) } else { (0, 0) };
                out[i] = (
                    [a + b, a - b, a * b, quotient, remainder, a & b, a | b, a ^ b, a << b, a >> b, !a, a.min(b), a.max(b), a / 7, a % 8, (a + b) >> 1],
                    [a < b, a <= b, a == b, a + b > a],
                    (a as i8, a as u16, a as i32, a as u32, a as i64, a as u64),
                    (a as i16) as f32,
                    (a as i32) as f64,
                );
            }

            #[kernel]
            fn round(i: usize, x: &[$t], out: &mut [(f32, f64)]) {
                out[i] = (x[i] as f32, x[i] as f64);
            }

            let mut values = vec![0, 1, 2, 7, 31, 33, 64, 127, !0, !4, $t::MIN, $t::MIN + 1, $t::MAX, $t::MAX / 2 + 1];
            values.extend(noise(6).map(|x| x as $t));
            let (x, y) = pairs(&values);
            agreed(|stream| {
                let mut out = stream.zeros(x.len())?;
                apply(stream, x.len(), &x, &y, &mut out)?;
                out.to_vec()
            });
            exactly(|stream| {
                let mut out = stream.zeros(values.len())?;
                round(stream, values.len(), &values, &mut out)?;
                out.to_vec()
            });
        }
    )*};
}

integers! {
    bytes u8,
    signed_bytes i8,
    shorts u16,
    signed_shorts i16,
    words u32,
    signed_words i32,
    longs u64,
    signed_longs i64,
}

macro_rules! floats {
    ($($name:ident $t:ident,)*) => {$(
        #[test]
        fn $name() {
            #[kernel]
            fn rounded(i: usize, x: &[$t], y: &[$t], out: &mut [[$t; 9]]) {
                let (a, b) = (x[i], y[i]);
                out[i] = [a + b, a - b, a * b, a / b, a % b, a.sqrt(), a.mul_add(b, a), a * b + a, (a as f32) as $t];
            }

            #[kernel]
            fn plain(i: usize, x: &[$t], y: &[$t], out: &mut [([$t; 4], [bool; 6], (i8, u8, i16, u16, i32, u32, i64, u64))]) {
                let (a, b) = (x[i], y[i]);
                out[i] = (
                    [-a, a.abs(), if a < b { $t::INFINITY } else { -0.0 }, if a > b { $t::NAN } else { 0.1 }],
                    [a < b, a <= b, a > b, a >= b, a == b, a != b],
                    (a as i8, a as u8, a as i16, a as u16, a as i32, a as u32, a as i64, a as u64),
                );
            }

            let mut values: Vec<$t> = vec![0.0, 0.1, 0.5, 1.0, 2.5, 3.0, 127.9, 256.0, 7e4, 2147483648.0, 4294967296.0, 9.3e18, 2e19, $t::MAX, $t::INFINITY];
            values.extend(values.clone().iter().map(|x| -x).chain([$t::NAN]));
            let bits = |x: $t| if x.is_nan() { 1 << 31 | 1 } else { x.to_bits() };
            let (x, y) = pairs(&values);
            agreed(|stream| {
                let mut out = stream.zeros(x.len())?;
                plain(stream, x.len(), &x, &y, &mut out)?;
                Ok(out.to_vec()?.into_iter().map(|(a, b, c)| (a.map(bits), b, c)).collect::<Vec<_>>())
            });
            values.extend([$t::MIN_POSITIVE, $t::MIN_POSITIVE / 16.0, $t::from_bits(1)]);
            let (x, y) = pairs(&values);
            exactly(|stream| {
                let mut out = stream.zeros(x.len())?;
                rounded(stream, x.len(), &x, &y, &mut out)?;
                Ok(out.to_vec()?.into_iter().map(|all| all.map(bits)).collect::<Vec<_>>())
            });
        }
    )*};
}

floats! {
    singles f32,
    doubles f64,
}

#[test]
fn constants_fold_as_they_would_run() {
    #[portable]
    fn mixed(a: i8, x: f32) -> (i8, u8, u64, f64, i64) {
        (
            a * a - (a >> 9),
            x as u8,
            a as u64,
            x as f64 / 3.0,
            i64::MIN + a as i64,
        )
    }

    #[kernel]
    fn both(i: usize, a: i8, x: f32, out: &mut [[(i8, u8, u64, f64, i64); 2]]) {
        out[i] = [mixed(-100, 300.0), mixed(a, x)];
    }

    let out = agreed(|stream| {
        let mut out = stream.zeros(1)?;
        both(stream, 1, -100, 300.0, &mut out)?;
        out.to_vec()
    });
    assert_eq!(out, [[(66, 255, -100i64 as u64, 100.0, i64::MAX - 99); 2]]);
}

#[test]
fn division_fails_where_rust_panics() {
    #[kernel(reduce = Sum)]
    fn divide(i: usize, x: &[i32], y: &[i32]) -> i32 {
        x[i] / y[i]
    }

    let zero = failure(|stream| divide(stream, 3, &[1, 2, 3], &[1, 0, 0])?.get());
    assert!(
        zero.contains("division by zero") && zero.contains("item 1"),
        "{zero}"
    );
    let overflow = failure(|stream| divide(stream, 1, &[i32::MIN], &[-1])?.get());
    assert!(overflow.contains("overflows"), "{overflow}");
}
