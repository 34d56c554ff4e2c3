//! The package's kernels, which know nothing of Python. Each takes views, and so any strides.

use isotach::prelude::*;
use isotach_python::Bool;
use num_complex::Complex;

#[kernel]
pub fn axpy(i: usize, a: f64, x: &View<f64, 1>, y: &mut View<f64, 1>) {
    y[[i]] += a * x[[i]];
}

#[kernel]
pub fn diffuse([i, j]: [usize; 2], rate: f64, u: &View<f64, 2>, next: &mut View<f64, 2>) {
    let around = u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]];
    next[[i, j]] = u[[i, j]] + rate * (around - 4.0 * u[[i, j]]);
}

#[kernel]
pub fn escape_times([i, j]: [usize; 2], step: f64, limit: u32, times: &mut View<u32, 2>) {
    let (re, im) = (j as f64 * step - 2.0, i as f64 * step - 1.25);
    let (mut x, mut y, mut time) = (0.0, 0.0, 0);
    while time < limit && x * x + y * y <= 4.0 {
        (x, y) = (x * x - y * y + re, 2.0 * x * y + im);
        time += 1;
    }
    times[[i, j]] = time;
}

#[kernel(reduce = Sum)]
pub fn log_loss(i: usize, scores: &View<f64, 1>, labels: &View<Bool, 1>) -> f64 {
    let score = scores[[i]];
    let error = if labels[[i]].get() { -score } else { score };
    error.max(0.0) + (-error.abs()).exp().ln_1p()
}

#[kernel]
pub fn take(i: usize, values: &View<f64, 1>, indices: &View<i64, 1>, taken: &mut [f64]) {
    taken[i] = values[[indices[[i]] as usize]];
}

#[kernel]
pub fn row_sums(i: usize, rows: &Segments<f64>, sums: &mut [f64]) {
    sums[i] = rows[i].iter().sum();
}

#[kernel]
pub fn outside(i: usize, z: &View<Complex<f64>, 1>, radius: f64, mask: &mut [Bool]) {
    mask[i] = Bool::new(z[[i]].norm_sqr() > radius * radius);
}
