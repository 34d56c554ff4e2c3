use isotach::prelude::*;
use num_complex::{Complex, Complex64};

use crate::{hash, on_each_device};

/// Defines one function for kernels and one that uses the crate's own code.
macro_rules! both {
    ($portable:ident $plain:ident $kernel:ident($a:ident, $b:ident) -> $count:literal $body:block) => {
        #[portable]
        fn $portable($a: Complex64, $b: Complex64) -> [Complex64; $count] $body

        fn $plain($a: Complex64, $b: Complex64) -> [Complex64; $count] $body

        #[kernel]
        fn $kernel(i: usize, z: &[Complex64], out: &mut [[Complex64; $count]]) {
            out[i] = $portable(z[i], z[z.len() - 1 - i]);
        }
    };
}

both! {
    arithmetic plain_arithmetic apply_arithmetic(a, b) -> 19 {
        let (x, mut c) = (b.re, a);
        c *= b;
        c += 2.0;
        c /= b;
        c -= Complex::i();
        c.im += 1.0;
        let Complex { re, im } = -a;
        [
            a + b, a - b, a * b, a / b, a + x, a - x, a * x, a / x, x + a, x - a, 0.3 * a, x / a,
            c, Complex { re: im, im: re }, a.conj().scale(x), a.inv(), Complex::from(a.norm_sqr()),
            if a == b { Complex64::ONE } else { a.unscale(3.0) }, Complex::new(a.l1_norm(), 0.5),
        ]
    }
}

both! {
    functions plain_functions apply_functions(a, b) -> 8 {
        [
            a.exp(), a.ln(), a.sqrt(), a.powi(-3), a.powu(5), Complex::cis(a.re),
            Complex::from_polar(a.norm(), b.arg()), Complex::new(-a.norm(), -0.0).sqrt(),
        ]
    }
}

#[kernel(reduce = (Sum, Product))]
fn totals(i: usize, z: &[Complex<f32>]) -> (Complex<f32>, Complex<f32>) {
    (z[i], z[i])
}

fn samples() -> Vec<Complex64> {
    let real = |i| f64::from(hash(i)) / 1e9 - 2.0;
    (0..101)
        .map(|i| Complex::new(real(2 * i), real(2 * i + 1)))
        .collect()
}

#[test]
fn arithmetic_has_the_bits_of_the_crate() {
    let z = samples();
    on_each_device(|stream| {
        let mut out = stream.zeros(z.len())?;
        apply_arithmetic(stream, z.len(), &z, &mut out)?;
        let expected = z
            .iter()
            .zip(z.iter().rev())
            .map(|(&a, &b)| plain_arithmetic(a, b));
        assert_eq!(out.to_vec()?, expected.collect::<Vec<_>>());
        Ok(())
    });
}

#[test]
fn functions_are_near_those_of_the_crate() {
    let z = samples();
    on_each_device(|stream| {
        let mut out = stream.zeros(z.len())?;
        apply_functions(stream, z.len(), &z, &mut out)?;
        for (i, row) in out.to_vec()?.into_iter().enumerate() {
            for (ours, theirs) in row.into_iter().zip(plain_functions(z[i], z[100 - i])) {
                assert!(
                    (ours - theirs).norm() <= 1e-14 * theirs.norm().max(1.0),
                    "{ours} {theirs}"
                );
            }
        }
        Ok(())
    });
    let infinity = f64::INFINITY;
    for (re, im) in [(infinity, 0.0), (-infinity, infinity), (0.0, 0.0)] {
        let z = Complex::new(re, im);
        assert_eq!(functions(z, z)[0], z.exp());
    }
}

#[test]
fn sums_and_products() {
    on_each_device(|stream| {
        let z = stream.upload(&[Complex::new(1.0, 1.0); 40])?;
        let (sum, product) = totals(stream, 40, &z)?;
        assert_eq!(sum.get()?, Complex::new(40.0, 40.0));
        assert_eq!(product.get()?, Complex::new(1_048_576.0, 0.0));
        Ok(())
    });
}
