//! Kernels that several tests share. Each one's effect depends on the order of launches.

use isotach::prelude::*;

#[kernel]
pub fn bump(i: usize, a: u64, y: &mut [u64]) {
    y[i] = 3 * y[i] + a;
}

#[kernel]
pub fn mix(i: usize, a: u64, x: &[u64], y: &mut [u64]) {
    y[i] = 3 * y[i] + a * x[i];
}

#[kernel]
pub fn mix_reversed(i: usize, x: &[u64], y: &mut [u64]) {
    y[i] = 3 * y[i] + x[x.len() - 1 - i];
}

#[kernel]
pub fn mix_grid([i, j]: [usize; 2], x: &View<u64, 2>, y: &mut View<u64, 2>) {
    y[[i, j]] = 3 * y[[i, j]] + x[[i, j]];
}

#[kernel]
pub fn mix_transposed([i, j]: [usize; 2], x: &View<u64, 2>, y: &mut View<u64, 2>) {
    y[[i, j]] = 3 * y[[i, j]] + x[[j, i]];
}

#[kernel(reduce = Sum)]
pub fn sum(i: usize, x: &[u64]) -> u64 {
    x[i]
}

#[kernel(reduce = Sum)]
pub fn bump_and_sum(i: usize, a: u64, y: &mut [u64]) -> u64 {
    y[i] = 3 * y[i] + a;
    y[i]
}

#[kernel]
pub fn scatter(i: usize, x: &[u64], bins: &[Atomic<u64>]) {
    bins[x[i] as usize % bins.len()].fetch_add(x[i] + 1);
}

#[kernel]
pub fn fail_from(i: usize, first: usize, y: &mut [u64]) {
    assert!(i < first, "the item is too high");
    y[i] += 1;
}
