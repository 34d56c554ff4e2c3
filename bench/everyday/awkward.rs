//! Plain kernels whose layout or phrasing is awkward for SIMD lanes. `awkward.cpp` has the same loops in OpenMP.
//!
//! It prints what `kernels.rs` does, and takes the same argument.

mod harness;

use harness::{Timer, Workload, checksum, noise, random};
use isotach::Result;
use isotach::prelude::*;
use std::array::from_fn;

const WORKLOADS: [(&str, Workload); 24] = [
    ("filter", filter),
    ("interleaved", interleaved),
    ("box27", box27),
    ("column_major", column_major),
    ("column_major3d", column_major3d),
    ("flat_index", flat_index),
    ("advection", advection),
    ("transpose", transpose),
    ("column_sums", column_sums),
    ("matvec", matvec),
    ("row_updates", row_updates),
    ("tridiagonal", tridiagonal),
    ("abt", abt),
    ("product", product),
    ("cholesky6", cholesky6),
    ("bounce", bounce),
    ("smoothing", smoothing),
    ("edge_flux", edge_flux),
    ("byte_counts", byte_counts),
    ("atomic_charge", atomic_charge),
    ("deposit_charge", deposit_charge),
    ("kepler", kepler),
    ("rates", rates),
    ("jacobi", jacobi),
];

fn main() -> Result<()> {
    harness::run(&WORKLOADS)
}

type Outcome = Result<(String, f64)>;

fn singles(seed: u64, n: usize) -> Vec<f32> {
    (0..n).map(|i| noise(seed, i) as f32).collect()
}

/// Numbers in `0..1`, in the order of memory.
fn field<const N: usize>(
    stream: &Stream,
    seed: u64,
    shape: [usize; N],
    layout: Layout,
) -> Result<Buffer<f64, N>> {
    stream.upload_nd(
        &random(seed, shape.iter().product(), 0.0, 1.0),
        shape,
        layout,
    )
}

fn matrix(stream: &Stream, seed: u64, shape: [usize; 2]) -> Result<Buffer<f64, 2>> {
    field(stream, seed, shape, Layout::RowMajor)
}

// Streaming.

#[kernel]
fn convolve(i: usize, taps: &[f32], x: &[f32], y: &mut [f32]) {
    let mut sum = 0.0;
    for k in 0..taps.len() {
        sum += taps[k] * x[i + k];
    }
    y[i] = sum;
}

fn filter(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (n, m) = (200_000, 13);
    let (taps, x) = (
        stream.upload(&singles(1, m))?,
        stream.upload(&singles(2, n + m))?,
    );
    let mut y = stream.zeros::<f32>(n)?;
    timer.run(stream, || convolve(stream, n, &taps, &x, &mut y))?;
    Ok((n.to_string(), checksum(y.to_vec()?)))
}

#[kernel]
fn speed(i: usize, v: &[f64], out: &mut [f64]) {
    out[i] = v[3 * i] * v[3 * i] + v[3 * i + 1] * v[3 * i + 1] + v[3 * i + 2] * v[3 * i + 2];
}

fn interleaved(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 40_000;
    let (v, mut out) = (
        stream.upload(&random(1, 3 * n, 0.0, 1.0))?,
        stream.zeros::<f64>(n)?,
    );
    timer.run(stream, || speed(stream, n, &v, &mut out))?;
    Ok((n.to_string(), checksum(out.to_vec()?)))
}

// Stencils.

#[kernel]
fn blur([i, j, k]: [usize; 3], weights: [f64; 4], u: &View<f64, 3>, out: &mut View<f64, 3>) {
    let mut sum = 0.0;
    for a in 0..3 {
        for b in 0..3 {
            for c in 0..3 {
                let distance = (a != 1) as usize + (b != 1) as usize + (c != 1) as usize;
                sum += weights[distance] * u[[i + a - 1, j + b - 1, k + c - 1]];
            }
        }
    }
    out[[i, j, k]] = sum;
}

fn box27(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 53;
    let u = field(stream, 1, [n; 3], Layout::RowMajor)?;
    let mut out = stream.zeros_nd([n; 3], Layout::RowMajor)?;
    timer.run(stream, || {
        blur(
            stream,
            [1..n - 1, 1..n - 1, 1..n - 1],
            [0.4, 0.06, 0.015, 0.0075],
            &u,
            &mut out,
        )
    })?;
    Ok((format!("{n}x{n}x{n}"), checksum(out.to_vec()?)))
}

#[kernel]
fn relax([i, j]: [usize; 2], u: &View<f64, 2>, out: &mut View<f64, 2>) {
    out[[i, j]] = 0.25 * (u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]]);
}

fn column_major(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (rows, cols) = (500, 400);
    let u = field(stream, 1, [rows, cols], Layout::ColumnMajor)?;
    let mut out = stream.zeros_nd([rows, cols], Layout::ColumnMajor)?;
    timer.run(stream, || {
        relax(stream, [1..rows - 1, 1..cols - 1], &u, &mut out)
    })?;
    Ok((format!("{rows}x{cols}"), checksum(out.to_vec()?)))
}

#[kernel]
fn source([i, j, k]: [usize; 3], dt: f64, q: &View<f64, 3>, u: &mut View<f64, 3>) {
    u[[i, j, k]] += dt * (q[[i + 1, j, k]] + q[[i, j + 1, k]] + q[[i, j, k + 1]] - q[[i, j, k]]);
}

fn column_major3d(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 60;
    let q = field(stream, 1, [n + 1; 3], Layout::ColumnMajor)?;
    let mut u = field(stream, 2, [n; 3], Layout::ColumnMajor)?;
    timer.run(stream, || source(stream, [n; 3], 0.1, &q, &mut u))?;
    Ok((format!("{n}x{n}x{n}"), checksum(u.to_vec()?)))
}

#[kernel]
fn relax_flat(at: usize, rows: usize, cols: usize, u: &[f64], out: &mut [f64]) {
    let (i, j) = (at / cols, at % cols);
    if i > 0 && i + 1 < rows && j > 0 && j + 1 < cols {
        out[at] = 0.25 * (u[at - cols] + u[at + cols] + u[at - 1] + u[at + 1]);
    }
}

fn flat_index(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (rows, cols) = (400, 500);
    let u = stream.upload(&random(1, rows * cols, 0.0, 1.0))?;
    let mut out = stream.zeros::<f64>(rows * cols)?;
    timer.run(stream, || {
        relax_flat(stream, rows * cols, rows, cols, &u, &mut out)
    })?;
    Ok((format!("{rows}x{cols}"), checksum(out.to_vec()?)))
}

#[kernel]
fn upwind([i, j]: [usize; 2], c: f32, v: &View<f32, 2>, q: &View<f32, 2>, out: &mut View<f32, 2>) {
    let [rows, cols] = q.shape();
    let left = (j as isize - 1).rem_euclid(cols as isize) as usize;
    let right = if j + 1 == cols { 0 } else { j + 1 };
    let up = (i + rows - 1) % rows;
    let w = v[[i, j]] - 0.5;
    let slope = if w > 0.0 {
        q[[i, j]] - q[[i, left]]
    } else {
        q[[i, right]] - q[[i, j]]
    };
    out[[i, j]] = q[[i, j]] - c * (w * slope + q[[i, j]] - q[[up, j]]);
}

fn advection(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 300;
    let field = |seed| stream.upload_nd(&singles(seed, n * n), [n, n], Layout::RowMajor);
    let (v, q, mut out) = (field(1)?, field(2)?, field(3)?);
    timer.run(stream, || upwind(stream, [n, n], 0.25, &v, &q, &mut out))?;
    Ok((format!("{n}x{n}"), checksum(out.to_vec()?)))
}

// Rows and columns.

#[kernel]
fn flip([i, j]: [usize; 2], a: &View<f32, 2>, out: &mut View<f32, 2>) {
    out[[i, j]] = a[[j, i]];
}

fn transpose(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (rows, cols) = (700, 1000);
    let a = stream.upload_nd(&singles(1, rows * cols), [cols, rows], Layout::RowMajor)?;
    let mut out = stream.zeros_nd([rows, cols], Layout::RowMajor)?;
    timer.run(stream, || flip(stream, [rows, cols], &a, &mut out))?;
    Ok((format!("{rows}x{cols}"), checksum(out.to_vec()?)))
}

#[kernel]
fn sum_column(j: usize, a: &View<f64, 2>, sums: &mut [f64]) {
    sums[j] = (0..a.shape()[0]).map(|i| a[[i, j]]).sum();
}

fn column_sums(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (rows, cols) = (600, 700);
    let (a, mut sums) = (matrix(stream, 1, [rows, cols])?, stream.zeros::<f64>(cols)?);
    timer.run(stream, || sum_column(stream, cols, &a, &mut sums))?;
    Ok((format!("{rows}x{cols}"), checksum(sums.to_vec()?)))
}

#[kernel]
fn apply(i: usize, a: &View<f64, 2>, x: &[f64], y: &mut [f64]) {
    let mut sum = 0.0;
    for k in 0..x.len() {
        sum += a[[i, k]] * x[k];
    }
    y[i] = sum;
}

fn matvec(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (rows, cols) = (1000, 500);
    let (a, x) = (
        matrix(stream, 1, [rows, cols])?,
        stream.upload(&random(2, cols, 0.0, 1.0))?,
    );
    let mut y = stream.zeros::<f64>(rows)?;
    timer.run(stream, || apply(stream, rows, &a, &x, &mut y))?;
    Ok((format!("{rows}x{cols}"), checksum(y.to_vec()?)))
}

#[kernel]
fn eliminate_row(i: usize, factors: &[f64], pivot: &[f64], a: &mut View<f64, 2>) {
    for j in 0..pivot.len() {
        a[[i, j]] -= factors[i] * pivot[j];
    }
}

fn row_updates(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (rows, cols) = (400, 300);
    let (factors, pivot) = (
        stream.upload(&random(1, rows, 0.0, 1.0))?,
        stream.upload(&random(2, cols, 0.0, 1.0))?,
    );
    let mut a = matrix(stream, 3, [rows, cols])?;
    timer.run(stream, || {
        eliminate_row(stream, rows, &factors, &pivot, &mut a)
    })?;
    Ok((format!("{rows}x{cols}"), checksum(a.to_vec()?)))
}

#[kernel]
fn thomas(
    i: usize,
    d: &View<f64, 2>,
    b: &View<f64, 2>,
    c: &mut View<f64, 2>,
    x: &mut View<f64, 2>,
) {
    let n = d.shape()[1];
    c[[i, 0]] = -1.0 / (3.0 + d[[i, 0]]);
    x[[i, 0]] = -b[[i, 0]] * c[[i, 0]];
    for k in 1..n {
        let scale = 1.0 / (3.0 + d[[i, k]] + c[[i, k - 1]]);
        c[[i, k]] = -scale;
        x[[i, k]] = (b[[i, k]] + x[[i, k - 1]]) * scale;
    }
    for k in (0..n - 1).rev() {
        x[[i, k]] -= c[[i, k]] * x[[i, k + 1]];
    }
}

fn tridiagonal(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (rows, cols) = (500, 90);
    let field = |seed| matrix(stream, seed, [rows, cols]);
    let (d, b, mut c, mut x) = (field(1)?, field(2)?, field(3)?, field(4)?);
    timer.run(stream, || thomas(stream, rows, &d, &b, &mut c, &mut x))?;
    Ok((format!("{rows}x{cols}"), checksum(x.to_vec()?)))
}

// Dense products.

#[kernel]
fn times_transposed([i, j]: [usize; 2], a: &View<f64, 2>, b: &View<f64, 2>, c: &mut View<f64, 2>) {
    c[[i, j]] = (0..a.shape()[1]).map(|k| a[[i, k]] * b[[j, k]]).sum();
}

fn abt(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (n, m) = (160, 200);
    let (a, b, mut c) = (
        matrix(stream, 1, [n, m])?,
        matrix(stream, 2, [n, m])?,
        matrix(stream, 3, [n, n])?,
    );
    timer.run(stream, || times_transposed(stream, [n, n], &a, &b, &mut c))?;
    Ok((format!("{n}x{n}x{m}"), checksum(c.to_vec()?)))
}

#[kernel]
fn times([i, j]: [usize; 2], a: &View<f64, 2>, b: &View<f64, 2>, c: &mut View<f64, 2>) {
    c[[i, j]] = (0..a.shape()[1]).fold(0.0, |sum, k| a[[i, k]].mul_add(b[[k, j]], sum));
}

fn product(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 384;
    let (a, b, mut c) = (
        matrix(stream, 1, [n, n])?,
        matrix(stream, 2, [n, n])?,
        matrix(stream, 3, [n, n])?,
    );
    timer.run(stream, || times(stream, [n, n], &a, &b, &mut c))?;
    Ok((format!("{n}x{n}x{n}"), checksum(c.to_vec()?)))
}

// Small local matrices.

#[kernel]
fn determinant(i: usize, columns: &View<f64, 2>, out: &mut [f64]) {
    let (mut a, mut product) = ([[0.0; 6]; 6], 1.0);
    for r in 0..6 {
        for c in 0..=r {
            let mut sum = columns[[r, i]] * columns[[c, i]] + if r == c { 2.0 } else { 0.0 };
            for k in 0..c {
                sum -= a[r][k] * a[c][k];
            }
            a[r][c] = if r == c { sum.sqrt() } else { sum / a[c][c] };
        }
        product *= a[r][r];
    }
    out[i] = product;
}

fn cholesky6(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 20_000;
    let (columns, mut out) = (matrix(stream, 1, [6, n])?, stream.zeros::<f64>(n)?);
    timer.run(stream, || determinant(stream, n, &columns, &mut out))?;
    Ok((n.to_string(), checksum(out.to_vec()?)))
}

// An array of structs of mixed types.

#[portable]
#[derive(Clone, Copy)]
struct Ball {
    position: [f32; 3],
    velocity: [f32; 3],
    bounces: u32,
}

#[kernel]
fn fly(i: usize, dt: f32, balls: &mut [Ball]) {
    let ball = &mut balls[i];
    for d in 0..3 {
        ball.position[d] += dt * ball.velocity[d];
        if ball.position[d] < 0.0 || ball.position[d] > 1.0 {
            ball.velocity[d] = -ball.velocity[d];
            ball.bounces += 1;
        }
    }
}

fn bounce(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 60_000;
    let ball = |i: usize| Ball {
        position: from_fn(|d| noise(1, 3 * i + d) as f32),
        velocity: from_fn(|d| noise(2, 3 * i + d) as f32 - 0.5),
        bounces: 0,
    };
    let mut balls = stream.upload(&(0..n).map(ball).collect::<Vec<_>>())?;
    timer.run(stream, || fly(stream, n, 0.125, &mut balls))?;
    let state = balls
        .to_vec()?
        .into_iter()
        .map(|ball| ball.position[0] + ball.velocity[2] + ball.bounces as f32);
    Ok((n.to_string(), checksum(state)))
}

// Gathers.

/// A node near another, as in a mesh that has been numbered well.
fn near(node: usize, nodes: usize, draw: usize) -> u32 {
    ((node + (300.0 * noise(9, draw)) as usize) % nodes) as u32
}

#[kernel]
fn average(node: usize, starts: &[u32], neighbours: &[u32], u: &[f64], out: &mut [f64]) {
    let (from, to) = (starts[node] as usize, starts[node + 1] as usize);
    let mut sum = 0.0;
    for k in from..to {
        sum += u[neighbours[k] as usize];
    }
    out[node] = sum / (to - from) as f64;
}

fn smoothing(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 40_000;
    let (mut starts, mut neighbours) = (vec![0], Vec::new());
    for node in 0..n {
        for _ in 0..4 + (6.0 * noise(1, node)) as usize {
            neighbours.push(near(node, n, neighbours.len()));
        }
        starts.push(neighbours.len() as u32);
    }
    let (starts, neighbours) = (stream.upload(&starts)?, stream.upload(&neighbours)?);
    let (u, mut out) = (
        stream.upload(&random(2, n, 0.0, 1.0))?,
        stream.zeros::<f64>(n)?,
    );
    timer.run(stream, || {
        average(stream, n, &starts, &neighbours, &u, &mut out)
    })?;
    Ok((n.to_string(), checksum(out.to_vec()?)))
}

#[kernel]
fn flux(edge: usize, ends: &[u32], lengths: &[f64], state: &View<f64, 2>, out: &mut View<f64, 2>) {
    let (a, b) = (ends[2 * edge] as usize, ends[2 * edge + 1] as usize);
    for v in 0..4 {
        out[[edge, v]] = lengths[edge] * (state[[a, v]] - 0.5 * state[[b, v]]);
    }
}

fn edge_flux(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (nodes, n) = (15_000, 45_000);
    let ends = stream.upload(
        &(0..2 * n)
            .map(|k| near(k / 6, nodes, k))
            .collect::<Vec<_>>(),
    )?;
    let (lengths, state) = (
        stream.upload(&random(1, n, 0.0, 1.0))?,
        matrix(stream, 2, [nodes, 4])?,
    );
    let mut out = stream.zeros_nd([n, 4], Layout::RowMajor)?;
    timer.run(stream, || {
        flux(stream, n, &ends, &lengths, &state, &mut out)
    })?;
    Ok((n.to_string(), checksum(out.to_vec()?)))
}

// Scatters.

#[kernel]
fn count_bytes(i: usize, bytes: &[u8], counts: &[Atomic<u32>]) {
    counts[bytes[i] as usize].fetch_add(1);
}

fn byte_counts(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 300_000;
    let bytes = stream.upload(
        &(0..n)
            .map(|i| (256.0 * noise(1, i)) as u8)
            .collect::<Vec<_>>(),
    )?;
    let mut counts = stream.zeros::<u32>(256)?;
    timer.run(stream, || count_bytes(stream, n, &bytes, &mut counts))?;
    Ok((n.to_string(), checksum(counts.to_vec()?)))
}

const PARTICLES: usize = 100_000;
const CELLS: usize = 4096;

#[kernel]
fn spread_atomically(i: usize, x: &[f64], charge: &[Atomic<f64>]) {
    let cell = x[i] as usize;
    let share = x[i] - cell as f64;
    charge[cell].fetch_add(1.0 - share);
    charge[cell + 1].fetch_add(share);
}

fn atomic_charge(stream: &Stream, timer: &mut Timer) -> Outcome {
    let x = stream.upload(&random(1, PARTICLES, 0.0, CELLS as f64))?;
    let mut charge = stream.zeros::<f64>(CELLS + 1)?;
    timer.run(stream, || {
        spread_atomically(stream, PARTICLES, &x, &mut charge)
    })?;
    Ok((PARTICLES.to_string(), checksum(charge.to_vec()?)))
}

#[kernel]
fn spread_exactly(i: usize, x: &[f64], charge: &Deposit<f64>) {
    let cell = x[i] as usize;
    let share = x[i] - cell as f64;
    charge.add(cell, 1.0 - share);
    charge.add(cell + 1, share);
}

fn deposit_charge(stream: &Stream, timer: &mut Timer) -> Outcome {
    let x = stream.upload(&random(1, PARTICLES, 0.0, CELLS as f64))?;
    let mut charge = stream.zeros::<f64>(CELLS + 1)?;
    timer.run(stream, || {
        spread_exactly(stream, PARTICLES, &x, &mut charge.deposit(2f64.powi(-40))?)
    })?;
    Ok((PARTICLES.to_string(), checksum(charge.to_vec()?)))
}

// A loop that diverges, and elementary functions.

#[kernel]
fn anomaly(i: usize, mean: &[f64], eccentricity: &[f64], out: &mut [f64]) {
    let (m, e) = (mean[i], eccentricity[i]);
    let mut x = m;
    for _ in 0..50 {
        let step = (x - e * x.sin() - m) / (1.0 - e * x.cos());
        x -= step;
        if step.abs() < 1e-12 {
            break;
        }
    }
    out[i] = x;
}

fn kepler(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 10_000;
    let (mean, e) = (
        stream.upload(&random(1, n, 0.0, 6.0))?,
        stream.upload(&random(2, n, 0.0, 0.8))?,
    );
    let mut out = stream.zeros::<f64>(n)?;
    timer.run(stream, || anomaly(stream, n, &mean, &e, &mut out))?;
    Ok((n.to_string(), checksum(out.to_vec()?)))
}

#[kernel]
fn rate(i: usize, power: f64, t: &[f64], p: &[f64], out: &mut [f64]) {
    out[i] = t[i].powf(power) * (-900.0 / t[i]).exp() * (1.0 + p[i].ln().tanh());
}

fn rates(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 30_000;
    let (t, p) = (
        stream.upload(&random(1, n, 300.0, 2000.0))?,
        stream.upload(&random(2, n, 0.5, 5.0))?,
    );
    let mut out = stream.zeros::<f64>(n)?;
    timer.run(stream, || rate(stream, n, 0.7, &t, &p, &mut out))?;
    Ok((n.to_string(), checksum(out.to_vec()?)))
}

// A time loop that watches its residual.

#[kernel(reduce = Max)]
fn change([i, j]: [usize; 2], u: &View<f64, 2>, v: &View<f64, 2>) -> f64 {
    (u[[i, j]] - v[[i, j]]).abs()
}

fn jacobi(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (n, steps) = (130, 100);
    let (mut u, mut v) = (matrix(stream, 1, [n, n])?, matrix(stream, 1, [n, n])?);
    let mut changes = vec![0.0; steps];
    timer.run(stream, || {
        for largest in &mut changes {
            relax(stream, [1..n - 1, 1..n - 1], &u, &mut v)?;
            *largest = change(stream, [1..n - 1, 1..n - 1], &u, &v)?.get()?;
            std::mem::swap(&mut u, &mut v);
        }
        Ok(())
    })?;
    Ok((
        format!("{steps}x{n}x{n}"),
        checksum(u.to_vec()?) + checksum(changes),
    ))
}
