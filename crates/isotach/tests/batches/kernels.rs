//! The kernels of random batches. Each weighs its inputs differently, so that any stale one shows.

use isotach::prelude::*;

#[kernel]
pub fn scale(i: usize, a: u32, x: &[u32], y: &mut [u32]) {
    y[i] = 5 * x[i] + a;
}

#[kernel]
pub fn mix(i: usize, a: u32, x: &[u32], y: &mut [u32]) {
    y[i] = 3 * y[i] + (x[i] ^ a);
}

#[kernel]
pub fn trade(i: usize, x: &mut [u32], y: &mut [u32]) {
    let old = x[i];
    x[i] = 7 * y[i] + 1;
    y[i] += old >> 3;
}

#[kernel]
pub fn sometimes(i: usize, x: &[u32], y: &mut [u32]) {
    if !x[i].is_multiple_of(3) {
        y[i] = x[i] + 9;
    }
}

/// Fails at about one item in `rarity`, after it has written, or at none for 0.
#[kernel]
pub fn fragile(i: usize, rarity: u32, x: &[u32], y: &mut [u32]) {
    y[i] = 3 * y[i] + x[i];
    assert!(
        rarity == 0 || !y[i].is_multiple_of(rarity),
        "it is a multiple"
    );
}

#[kernel]
pub fn gather(i: usize, x: &[u32], y: &mut [u32]) {
    y[i] += x[y[i] as usize % x.len()];
}

#[kernel]
pub fn shifted(i: usize, by: usize, x: &[u32], y: &mut [u32]) {
    y[i] = 3 * x[i] + x[i + by];
}

#[kernel]
pub fn clamped(i: usize, x: &[u32], y: &mut [u32]) {
    y[i] = x[i.saturating_sub(2)] + 3 * x[i] + 5 * x[(i + 1).min(x.len() - 1)];
}

#[kernel]
pub fn ring(i: usize, x: &[u32], y: &mut [u32]) {
    let n = x.len();
    y[i] += x[(i + n - 1) % n] + 3 * x[(i + 1) % n];
}

#[kernel]
pub fn flat_rows(k: usize, width: usize, x: &[u32], y: &mut [u32]) {
    let (i, j) = (k / width, k % width);
    let above = if i > 0 { x[(i - 1) * width + j] } else { 1 };
    y[k] = above + 3 * x[i * width + (j + 1) % width];
}

#[kernel(reduce = Sum)]
pub fn weigh(i: usize, x: &[u32]) -> u32 {
    x[i] * (i as u32 | 1)
}

#[kernel(reduce = Sum)]
pub fn mix_and_sum(i: usize, x: &[u32], y: &mut [u32]) -> u32 {
    y[i] = 3 * y[i] + x[i];
    y[i] >> 1
}

#[kernel]
pub fn count(i: usize, x: &[u32], bins: &[Atomic<u32>]) {
    bins[x[i] as usize % bins.len()].fetch_add(x[i]);
}

#[kernel]
pub fn star([i, j]: [usize; 2], x: &View<u32, 2>, y: &mut View<u32, 2>) {
    y[[i, j]] = x[[i - 1, j]] + 3 * x[[i + 1, j]] + 5 * x[[i, j - 1]] + 7 * x[[i, j + 1]];
}

#[kernel]
pub fn add_grid([i, j]: [usize; 2], rarity: u32, x: &View<u32, 2>, y: &mut View<u32, 2>) {
    y[[i, j]] = 3 * y[[i, j]] + x[[i, j]];
    assert!(
        rarity == 0 || !y[[i, j]].is_multiple_of(rarity),
        "it is a multiple"
    );
}

#[kernel]
pub fn blur(
    [i, j]: [usize; 2],
    [n, m]: [i32; 2],
    radius: i32,
    x: &View<u32, 2>,
    y: &mut View<u32, 2>,
) {
    let mut sum = 0;
    for down in -radius..=radius {
        for across in -1..=1 {
            let (p, q) = (i as i32 + down, j as i32 + across);
            sum = 3 * sum + x[[p.clamp(0, n - 1) as usize, q.clamp(0, m - 1) as usize]];
        }
    }
    y[[i, j]] = sum;
}

#[kernel]
pub fn upwind([i, j]: [usize; 2], n: usize, x: &View<u32, 2>, y: &mut View<u32, 2>) {
    if y[[i, j]].is_multiple_of(2) && i > 0 {
        y[[i, j]] += x[[i - 1, j]];
    } else if i + 1 < n && j > 0 {
        y[[i, j]] += x[[i + 1, j - 1]];
    }
}

#[portable]
fn before(k: usize, n: usize) -> usize {
    if k == 0 {
        return n - 1;
    }
    k - 1
}

#[kernel]
pub fn torus([i, j]: [usize; 2], [n, m]: [usize; 2], x: &View<u32, 2>, y: &mut View<u32, 2>) {
    y[[i, j]] = x[[before(i, n), j]] + 3 * x[[(i + 1) % n, before(j, m)]] + 5 * x[[i, (j + 1) % m]];
}

#[kernel]
pub fn transposed([i, j]: [usize; 2], x: &View<u32, 2>, y: &mut View<u32, 2>) {
    y[[i, j]] += x[[j, i]];
}

#[kernel]
pub fn columns(i: usize, [from, to]: [usize; 2], y: &mut View<u32, 2>) {
    y[[i, to]] = 3 * y[[i, from]] + 1;
}

#[kernel]
pub fn rows(j: usize, [from, to]: [usize; 2], n: usize, y: &mut View<u32, 2>) {
    y[[to, j]] = 3 * y[[from, j]] + 1;
    y[[n - 1 - to, j]] += y[[n - 1 - from, j]];
}

#[kernel(reduce = Sum)]
pub fn residual([i, j]: [usize; 2], x: &View<u32, 2>) -> u32 {
    x[[i - 1, j]] * (x[[i + 1, j]] | 1)
}

#[kernel]
pub fn cross([i, j, k]: [usize; 3], x: &View<u32, 3>, y: &mut View<u32, 3>) {
    let mut sum = y[[i, j, k]];
    for (p, q, r) in [
        (0, 1, 1),
        (2, 1, 1),
        (1, 0, 1),
        (1, 2, 1),
        (1, 1, 0),
        (1, 1, 2),
    ] {
        sum = 3 * sum + x[[i + p - 1, j + q - 1, k + r - 1]];
    }
    y[[i, j, k]] = sum;
}

#[kernel]
pub fn drift(
    [i, j, k]: [usize; 3],
    shape: [i32; 3],
    by: [i32; 3],
    x: &View<u32, 3>,
    y: &mut View<u32, 3>,
) {
    let from = |axis: usize, own: usize| (own as i32 - by[axis]).rem_euclid(shape[axis]) as usize;
    y[[i, j, k]] = 3 * x[[from(0, i), from(1, j), from(2, k)]] + x[[i, j, k]];
}

#[kernel]
pub fn face([i, k]: [usize; 2], [from, to]: [usize; 2], y: &mut View<u32, 3>) {
    y[[i, to, k]] = 3 * y[[i, from, k]] + 1;
}

#[kernel]
pub fn fields([j, k]: [usize; 2], count: usize, x: &View<u32, 3>, y: &mut View<u32, 3>) {
    for field in 0..count {
        y[[field, j, k]] = x[[count - 1 - field, j - 1, k]] + 3 * x[[0, j + 1, k]];
    }
}

#[kernel]
pub fn moved(i: usize, by: usize, x: &[u32], y: &mut [u32]) {
    y[i + by] = 3 * x[i] + 1;
}

#[kernel]
pub fn spaced(i: usize, stride: usize, last: usize, x: &[u32], y: &mut [u32]) {
    y[stride * i] = x[i];
    y[stride * i + last] += 3 * x[i + 1];
}

/// Fails if its range is more than half of `y`.
#[kernel(in_place)]
pub fn halve(i: usize, y: &mut [u32]) {
    y[i] = 3 * y[i] + y[y.len() - 1 - i] + y[y.len() / 2];
}

#[kernel]
pub fn runs(i: usize, x: &[u32], y: &mut Segments<u32>) {
    for (k, element) in y[i].iter_mut().enumerate() {
        *element = 3 * *element + x[i + k];
    }
}

#[kernel]
pub fn inset([i, j]: [usize; 2], x: &View<u32, 2>, y: &mut View<u32, 2>) {
    y[[i + 1, j + 1]] = x[[i, j]] + 3 * x[[i + 2, j + 1]];
}

#[kernel(in_place)]
pub fn relax([i, j]: [usize; 2], u: &mut View<u32, 2>) {
    u[[i, j]] = u[[i - 1, j]] + 3 * u[[i + 1, j]] + 5 * u[[i, j - 1]] + 7 * u[[i, j + 1]];
}

#[portable]
fn carry(from: &[u32], to: &mut [u32]) {
    for k in 1..to.len() {
        to[k] = 3 * to[k - 1] + from[k];
    }
}

#[kernel]
pub fn along_rows(i: usize, x: &View<u32, 2>, y: &mut View<u32, 2>) {
    carry(x.row(i - 1), y.row_mut(i));
}

#[portable]
pub struct Pair<'a> {
    x: &'a mut [u32],
    y: &'a mut [u32],
}

#[kernel]
pub fn rewrite(i: usize, pair: &mut Pair) {
    pair.y[i] = 3 * pair.x[i] + 2;
}

#[kernel(in_place)]
pub fn look_back(i: usize, pair: &mut Pair) {
    pair.y[i] += 5 * pair.x[i.saturating_sub(3)];
}

#[kernel(reduce = Sum)]
pub fn count_odd(i: usize, x: &[u32]) -> usize {
    x[i] as usize % 2
}

/// Fails if its range has two items that are `by` apart.
#[kernel(in_place)]
pub fn smooth(i: usize, by: usize, y: &mut [u32]) {
    y[i] = 3 * y[i] + y[(i + by) % y.len()];
}

#[kernel(in_place, reduce = Sum)]
pub fn relax_flat([i, j]: [usize; 2], width: usize, u: &mut [u32]) -> u32 {
    let k = i * width + j;
    u[k] += u[k - width] + 3 * u[k + width] + 5 * u[k + 1];
    u[k] >> 1
}

#[kernel(in_place)]
pub fn relax_volume([i, j, k]: [usize; 3], x: &View<u32, 3>, u: &mut View<u32, 3>) {
    u[[i, j, k]] =
        u[[i + 1, j, k]] + 3 * u[[i, j - 1, k]] + 5 * u[[i, j, k + 1]] + x[[i - 1, j, k]];
}

#[kernel]
pub fn refine([i, j]: [usize; 2], x: &View<u32, 2>, y: &mut View<u32, 2>) {
    y[[2 * i, 2 * j + 1]] += x[[i, j]];
    y[[2 * i + 1, 2 * j]] = 3 * x[[i + 1, j + 1]];
}

#[kernel]
pub fn backwards(i: usize, x: &[u32], y: &mut [u32]) {
    y[y.len() - 1 - i] = 3 * x[i] + 1;
}

#[kernel]
pub fn mix_line(i: usize, x: &View<u32, 1>, y: &mut View<u32, 1>) {
    y[i] = 3 * y[i] + x[i];
}
