//! Two more workloads of each of the twelve everyday kinds, in the habits of Fortran, C, NumPy and Rust, and not tuned.
//! `habits.cpp` has the same loops in OpenMP.

mod harness;

use harness::{Timer, Workload, checksum, noise, pick, random, singles};
use isotach::Result;
use isotach::prelude::*;
use std::array::from_fn;
use std::ops::{AddAssign, Mul};

const WORKLOADS: [(&str, Workload); 24] = [
    ("yuv420", yuv420),
    ("visibility", visibility),
    ("red_black", red_black),
    ("voxel_peaks", voxel_peaks),
    ("semi_lagrange", semi_lagrange),
    ("lorenz96", lorenz96),
    ("cloud_top", cloud_top),
    ("dry_spells", dry_spells),
    ("k_means", k_means),
    ("modal", modal),
    ("quad_stiffness", quad_stiffness),
    ("su3", su3),
    ("calorimeter", calorimeter),
    ("epidemic", epidemic),
    ("block_csr", block_csr),
    ("barth", barth),
    ("lidar", lidar),
    ("pair_histogram", pair_histogram),
    ("ray_walk", ray_walk),
    ("reading_frames", reading_frames),
    ("insolation", insolation),
    ("tobit", tobit),
    ("components", components),
    ("hogbom", hogbom),
];

type Outcome = Result<(String, f64)>;

fn main() -> Result<()> {
    harness::run(&WORKLOADS)
}

fn table<T>(n: usize, element: impl FnMut(usize) -> T) -> Vec<T> {
    (0..n).map(element).collect()
}

/// A number in `-0.5..0.5`.
fn centred(seed: u64, i: usize) -> f32 {
    (noise(seed, i) - 0.5) as f32
}

#[portable]
#[derive(Clone, Copy, Default)]
struct Cplx<T> {
    re: T,
    im: T,
}

#[portable]
impl<T: Float> Cplx<T> {
    fn conj(self) -> Self {
        Self {
            re: self.re,
            im: -self.im,
        }
    }
}

#[portable]
impl<T: Float> Mul for Cplx<T> {
    type Output = Self;
    fn mul(self, o: Self) -> Self {
        Self {
            re: self.re * o.re - self.im * o.im,
            im: self.re * o.im + self.im * o.re,
        }
    }
}

#[portable]
impl<T: Float> AddAssign for Cplx<T> {
    fn add_assign(&mut self, o: Self) {
        self.re += o.re;
        self.im += o.im;
    }
}

// 1. Streaming through several arrays, with offsets.

#[portable]
fn clip(x: i32) -> u8 {
    if x < 0 {
        return 0;
    }
    if x > 255 {
        return 255;
    }
    x as u8
}

/// From C: a camera's planar frame to packed RGB, in fixed point.
#[kernel]
fn to_rgb([row, col]: [usize; 2], width: usize, height: usize, frame: &[u8], rgb: &mut [u8]) {
    let size = width * height;
    let chroma = (row / 2) * (width / 2) + col / 2;
    let c = frame[row * width + col] as i32 - 16;
    let d = frame[size + chroma] as i32 - 128;
    let e = frame[size + size / 4 + chroma] as i32 - 128;
    let p = (row * width + col) * 3;
    rgb[p] = clip((298 * c + 409 * e + 128) >> 8);
    rgb[p + 1] = clip((298 * c - 100 * d - 208 * e + 128) >> 8);
    rgb[p + 2] = clip((298 * c + 516 * d + 128) >> 8);
}

fn yuv420(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (height, width) = (486, 722);
    let frame = stream.upload(&table(height * width * 3 / 2, |i| pick(1, i, 256) as u8))?;
    let mut rgb = stream.zeros::<u8>(3 * height * width)?;
    timer.run(stream, || {
        to_rgb(stream, [height, width], width, height, &frame, &mut rgb)
    })?;
    Ok((format!("{height}x{width}"), checksum(rgb.to_vec()?)))
}

/// From NumPy: `vis[good] += (a[lag:] * b.conj() * phase)[good]`, with a count of the samples.
#[kernel]
fn correlate(
    i: usize,
    lag: usize,
    phase: Cplx<f32>,
    flagged: &[bool],
    a: &[Cplx<f32>],
    b: &[Cplx<f32>],
    vis: &mut [Cplx<f32>],
    samples: &mut [u16],
) {
    let good = !(flagged[i] || flagged[i + lag]);
    if good {
        vis[i] += a[i + lag] * b[i].conj() * phase;
        samples[i] += 1;
    }
}

fn visibility(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (n, lag) = (163_841, 37);
    let signal = |seed| {
        stream.upload(&table(n + lag, |i| Cplx {
            re: centred(seed, 2 * i),
            im: centred(seed, 2 * i + 1),
        }))
    };
    let (a, b) = (signal(1)?, signal(2)?);
    let flagged = stream.upload(&table(n + lag, |i| noise(3, i / 5) < 0.04))?;
    let (mut vis, mut samples) = (stream.zeros::<Cplx<f32>>(n)?, stream.zeros::<u16>(n)?);
    let phase = Cplx {
        re: 0.6f32,
        im: 0.8,
    };
    timer.run(stream, || {
        correlate(
            stream,
            n,
            lag,
            phase,
            &flagged,
            &a,
            &b,
            &mut vis,
            &mut samples,
        )
    })?;
    let sum = checksum(vis.to_vec()?.into_iter().flat_map(|z| [z.re, z.im]));
    Ok((n.to_string(), sum + checksum(samples.to_vec()?) / 8.0))
}

// 2. A stencil in three dimensions.

/// From Fortran: over-relaxation of `p(0:nx+1, 0:ny+1, 0:nz+1)`, on levels that are stretched.
#[kernel(in_place)]
fn over_relax(
    [i, j, k]: [usize; 3],
    omega: f64,
    cx: f64,
    cy: f64,
    cz: &[f64],
    rhs: &View<f64, 3>,
    p: &mut View<f64, 3>,
) {
    let diag = 2.0 * cx + 2.0 * cy + cz[k - 1] + cz[k];
    let res = cx * (p[[i - 1, j, k]] + p[[i + 1, j, k]])
        + cy * (p[[i, j - 1, k]] + p[[i, j + 1, k]])
        + cz[k - 1] * p[[i, j, k - 1]]
        + cz[k] * p[[i, j, k + 1]]
        - rhs[[i, j, k]];
    p[[i, j, k]] = (1.0 - omega) * p[[i, j, k]] + omega * res / diag;
}

fn red_black(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (nx, ny, nz) = (93, 61, 38);
    let shape = [nx + 2, ny + 2, nz + 2];
    let field = |seed| {
        stream.upload_nd(
            &random(seed, shape.iter().product(), -1.0, 1.0),
            shape,
            Layout::ColumnMajor,
        )
    };
    let (rhs, mut p, cz) = (
        field(1)?,
        field(2)?,
        stream.upload(&random(3, nz + 1, 1.0, 3.0))?,
    );
    timer.run(stream, || {
        for colour in 0..2 {
            let cells = Checkerboard::new([1..nx + 1, 1..ny + 1, 1..nz + 1], colour);
            over_relax(stream, cells, 1.6, 1.0, 0.8, &cz, &rhs, &mut p)?;
        }
        Ok(())
    })?;
    Ok((format!("{nx}x{ny}x{nz}"), checksum(p.to_vec()?)))
}

/// Marks the voxels of a microscope's stack that are brighter than all 26 around them.
#[kernel]
fn find_peaks(
    [z, y, x]: [usize; 3],
    threshold: u16,
    stack: &View<u16, 3>,
    peak: &mut View<bool, 3>,
) {
    let [nz, ny, nx] = stack.shape();
    let mut brightest = threshold;
    for dz in -1isize..=1 {
        for dy in -1isize..=1 {
            for dx in -1isize..=1 {
                if (dz, dy, dx) == (0, 0, 0) {
                    continue;
                }
                let (zz, yy, xx) = (z as isize + dz, y as isize + dy, x as isize + dx);
                if zz < 0
                    || yy < 0
                    || xx < 0
                    || zz >= nz as isize
                    || yy >= ny as isize
                    || xx >= nx as isize
                {
                    continue;
                }
                brightest = brightest.max(stack[[zz as usize, yy as usize, xx as usize]]);
            }
        }
    }
    peak[[z, y, x]] = stack[[z, y, x]] > brightest;
}

fn voxel_peaks(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (nz, ny, nx) = (17, 59, 83);
    let stack = stream.upload_nd(
        &table(nz * ny * nx, |i| pick(1, i, 4096) as u16),
        [nz, ny, nx],
        Layout::RowMajor,
    )?;
    let mut peak = stream.zeros_nd([nz, ny, nx], Layout::RowMajor)?;
    timer.run(stream, || {
        find_peaks(stream, [nz, ny, nx], 900, &stack, &mut peak)
    })?;
    Ok((format!("{nz}x{ny}x{nx}"), checksum(peak.to_vec()?)))
}

// 3. A periodic stencil.

#[portable]
fn wrap(mut i: i32, n: i32) -> usize {
    while i < 0 {
        i += n;
    }
    while i >= n {
        i -= n;
    }
    i as usize
}

/// From C: traces each cell back along the wind, and interpolates there.
#[kernel]
fn trace_back(
    [j, i]: [usize; 2],
    nx: usize,
    ny: usize,
    dt: f32,
    wind: &[[f32; 2]],
    q: &[f32],
    next: &mut [f32],
) {
    let [u, v] = wind[j * nx + i];
    let x = i as f32 - dt * u;
    let y = j as f32 - dt * v;
    let (ix, iy) = (x.floor() as i32, y.floor() as i32);
    let (s, t) = (x - ix as f32, y - iy as f32);
    let (i0, i1) = (wrap(ix, nx as i32), wrap(ix + 1, nx as i32));
    let (j0, j1) = (wrap(iy, ny as i32), wrap(iy + 1, ny as i32));
    next[j * nx + i] = (1.0 - t) * ((1.0 - s) * q[j0 * nx + i0] + s * q[j0 * nx + i1])
        + t * ((1.0 - s) * q[j1 * nx + i0] + s * q[j1 * nx + i1]);
}

fn semi_lagrange(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (ny, nx) = (271, 389);
    // A shear, with some gusts.
    let blow = |c: usize| {
        [
            (c / nx) as f32 / 32.0 - 4.0 + centred(1, c),
            3.0 - (c % nx) as f32 / 64.0 + centred(2, c),
        ]
    };
    let (wind, q) = (
        stream.upload(&table(ny * nx, blow))?,
        stream.upload(&singles(3, ny * nx, 0.0, 1.0))?,
    );
    let mut next = stream.zeros::<f32>(ny * nx)?;
    timer.run(stream, || {
        trace_back(stream, [ny, nx], nx, ny, 0.75, &wind, &q, &mut next)
    })?;
    Ok((format!("{ny}x{nx}"), checksum(next.to_vec()?)))
}

/// From NumPy: `np.roll` along the short last axis of an ensemble.
#[kernel]
fn tendency([member, k]: [usize; 2], forcing: &[f64], x: &View<f64, 2>, dxdt: &mut View<f64, 2>) {
    let n = x.shape()[1];
    let roll = |shift: isize| x[[member, (k as isize - shift).rem_euclid(n as isize) as usize]];
    dxdt[[member, k]] = (roll(-1) - roll(2)) * roll(1) - x[[member, k]] + forcing[member];
}

fn lorenz96(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (members, n) = (5003, 18);
    let x = stream.upload_nd(
        &random(1, members * n, -5.0, 10.0),
        [members, n],
        Layout::RowMajor,
    )?;
    let forcing = stream.upload(&random(2, members, 7.0, 9.0))?;
    let mut dxdt = stream.zeros_nd([members, n], Layout::RowMajor)?;
    timer.run(stream, || {
        tendency(stream, [members, n], &forcing, &x, &mut dxdt)
    })?;
    Ok((format!("{members}x{n}"), checksum(dxdt.to_vec()?)))
}

// 4. Reading down columns.

/// From Fortran: `do k = nlev, 1, -1` until the optical depth reaches 1. Level 0 means a clear sky.
#[kernel]
fn find_cloud_top(
    [i, j]: [usize; 2],
    nlev: usize,
    dp: &[f32],
    qc: &View<f32, 3>,
    qi: &View<f32, 3>,
    temp: &View<f32, 3>,
    ktop: &mut View<i32, 2>,
    ctt: &mut View<f32, 2>,
) {
    let mut tau = 0.0;
    ktop[[i, j]] = 0;
    ctt[[i, j]] = -999.0;
    for k in (1..=nlev).rev() {
        tau += (0.145 * qc[[i, j, k - 1]] + 0.272 * qi[[i, j, k - 1]]) * dp[k - 1];
        if tau >= 1.0 {
            ktop[[i, j]] = k as i32;
            ctt[[i, j]] = temp[[i, j, k - 1]] - 273.15;
            break;
        }
    }
}

fn cloud_top(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (nx, ny, nlev) = (143, 97, 47);
    let (shape, n) = ([nx, ny, nlev], nx * ny * nlev);
    // Clouds come in patches along a row.
    let water = |seed| {
        table(n, |c| {
            if noise(seed, c / 11) < 0.08 {
                noise(seed + 1, c) as f32
            } else {
                0.0
            }
        })
    };
    let qc = stream.upload_nd(&water(1), shape, Layout::ColumnMajor)?;
    let qi = stream.upload_nd(&water(3), shape, Layout::ColumnMajor)?;
    let temp = stream.upload_nd(&singles(5, n, 210.0, 300.0), shape, Layout::ColumnMajor)?;
    let dp = stream.upload(&singles(6, nlev, 1.0, 3.0))?;
    let mut ktop = stream.zeros_nd([nx, ny], Layout::ColumnMajor)?;
    let mut ctt = stream.zeros_nd([nx, ny], Layout::ColumnMajor)?;
    timer.run(stream, || {
        find_cloud_top(
            stream,
            [nx, ny],
            nlev,
            &dp,
            &qc,
            &qi,
            &temp,
            &mut ktop,
            &mut ctt,
        )
    })?;
    Ok((
        format!("{nx}x{ny}x{nlev}"),
        checksum(ktop.to_vec()?) + checksum(ctt.to_vec()?) / 8.0,
    ))
}

const MISSING: i16 = -9999;

/// Each gauge's longest run of dry days, and its wettest day. Rain is in tenths of a millimetre.
#[kernel]
fn gauge_extremes(
    gauge: usize,
    gauges: usize,
    rain: &[i16],
    longest: &mut [u16],
    wettest: &mut [i32],
) {
    let (mut run, mut best) = (0u16, 0u16);
    let mut record: Option<(usize, i16)> = None;
    for (day, &amount) in rain.iter().skip(gauge).step_by(gauges).enumerate() {
        match amount {
            MISSING => {}
            0..=9 => {
                run += 1;
                best = best.max(run);
            }
            _ => {
                run = 0;
                if record.is_none_or(|(_, most)| amount > most) {
                    record = Some((day, amount));
                }
            }
        }
    }
    longest[gauge] = best;
    wettest[gauge] = record.map_or(-1, |(day, _)| day as i32);
}

fn dry_spells(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (days, gauges) = (366, 877);
    let fall = |c| match pick(1, c, 100) {
        0..2 => MISSING,
        2..72 => 0,
        _ => pick(2, c, 400) as i16,
    };
    let rain = stream.upload(&table(days * gauges, fall))?;
    let (mut longest, mut wettest) = (stream.zeros::<u16>(gauges)?, stream.zeros::<i32>(gauges)?);
    timer.run(stream, || {
        gauge_extremes(stream, gauges, gauges, &rain, &mut longest, &mut wettest)
    })?;
    Ok((
        format!("{days}x{gauges}"),
        checksum(longest.to_vec()?) + checksum(wettest.to_vec()?),
    ))
}

// 5. A small dense product.

/// With iterators: the distances from each point to each centre, and their argmin.
#[kernel(reduce = Sum)]
fn assign(p: usize, dims: usize, points: &[f32], centres: &[f32], labels: &mut [u8]) -> f64 {
    let point = &points[p * dims..][..dims];
    let (label, distance) = centres
        .chunks_exact(dims)
        .map(|centre| {
            centre
                .iter()
                .zip(point)
                .map(|(c, x)| (c - x) * (c - x))
                .sum::<f32>()
        })
        .enumerate()
        .min_by(|(_, a), (_, b)| a.total_cmp(b))
        .unwrap();
    labels[p] = label as u8;
    f64::from(distance)
}

fn k_means(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (n, k, dims) = (14_323, 11, 13);
    let points = stream.upload(&singles(1, n * dims, 0.0, 1.0))?;
    let centres = stream.upload(&singles(2, k * dims, 0.0, 1.0))?;
    let (mut labels, mut inertia) = (stream.zeros::<u8>(n)?, 0.0);
    timer.run(stream, || {
        inertia = assign(stream, n, dims, &points, &centres, &mut labels)?.get()?;
        Ok(())
    })?;
    Ok((
        format!("{n}x{k}x{dims}"),
        checksum(labels.to_vec()?) + 10.0 * inertia,
    ))
}

/// From Fortran 77: `c(i, j) = beta * c(i, j) + a(i, l) * b(l, j)`, counted from 1, with leading dimensions.
#[kernel]
fn superpose(
    [j, i]: [usize; 2],
    modes: usize,
    beta: f64,
    a: &[f64],
    lda: usize,
    b: &[f64],
    ldb: usize,
    c: &mut [f64],
    ldc: usize,
) {
    let mut temp = 0.0;
    for l in 1..=modes {
        temp += a[i - 1 + (l - 1) * lda] * b[l - 1 + (j - 1) * ldb];
    }
    c[i - 1 + (j - 1) * ldc] = beta * c[i - 1 + (j - 1) * ldc] + temp;
}

fn modal(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (m, n, modes) = (2711, 29, 19);
    let (lda, ldb, ldc) = (m + 1, 20, m + 1);
    let a = stream.upload(&random(1, lda * modes, -1.0, 1.0))?;
    let b = stream.upload(&random(2, ldb * n, -1.0, 1.0))?;
    let mut c = stream.upload(&random(3, ldc * n, -1.0, 1.0))?;
    timer.run(stream, || {
        superpose(
            stream,
            [1..n + 1, 1..m + 1],
            modes,
            0.5,
            &a,
            lda,
            &b,
            ldb,
            &mut c,
            ldc,
        )
    })?;
    Ok((format!("{m}x{n}x{modes}"), checksum(c.to_vec()?)))
}

// 6. Small local matrices.

const XI: [f64; 4] = [-1.0, 1.0, 1.0, -1.0];
const ETA: [f64; 4] = [-1.0, -1.0, 1.0, 1.0];
const GAUSS: f64 = 0.577_350_269_189_625_8;

/// From Fortran: `ke(8, 8, e)` of a four-node element, as the sum of Bᵀ D B over 2×2 Gauss points.
#[kernel]
fn element_stiffness(e: usize, d: [[f64; 3]; 3], coord: &View<f64, 3>, ke: &mut View<f64, 3>) {
    let mut k = [[0.0; 8]; 8];
    for gp in 0..4 {
        let (xi, eta) = (GAUSS * XI[gp], GAUSS * ETA[gp]);
        let mut der = [[0.0; 4]; 2];
        let mut jac = [[0.0; 2]; 2];
        for a in 0..4 {
            der[0][a] = 0.25 * XI[a] * (1.0 + eta * ETA[a]);
            der[1][a] = 0.25 * ETA[a] * (1.0 + xi * XI[a]);
            for r in 0..2 {
                for c in 0..2 {
                    jac[r][c] += der[r][a] * coord[[c, a, e]];
                }
            }
        }
        let det = jac[0][0] * jac[1][1] - jac[0][1] * jac[1][0];
        let mut b = [[0.0; 8]; 3];
        for a in 0..4 {
            let dx = (jac[1][1] * der[0][a] - jac[0][1] * der[1][a]) / det;
            let dy = (jac[0][0] * der[1][a] - jac[1][0] * der[0][a]) / det;
            b[0][2 * a] = dx;
            b[1][2 * a + 1] = dy;
            b[2][2 * a] = dy;
            b[2][2 * a + 1] = dx;
        }
        for j in 0..8 {
            let mut db = [0.0; 3];
            for r in 0..3 {
                db[r] = det * (d[r][0] * b[0][j] + d[r][1] * b[1][j] + d[r][2] * b[2][j]);
            }
            for i in 0..8 {
                k[j][i] += b[0][i] * db[0] + b[1][i] * db[1] + b[2][i] * db[2];
            }
        }
    }
    for j in 0..8 {
        for i in 0..8 {
            ke[[i, j, e]] = k[j][i];
        }
    }
}

fn quad_stiffness(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 4187;
    let corners = table(8 * n, |c| [XI, ETA][c % 2][c / 2 % 4] + 0.5 * noise(1, c));
    let coord = stream.upload_nd(&corners, [2, 4, n], Layout::ColumnMajor)?;
    let mut ke = stream.zeros_nd([8, 8, n], Layout::ColumnMajor)?;
    let d = [[1.1, 0.33, 0.0], [0.33, 1.1, 0.0], [0.0, 0.0, 0.385]];
    timer.run(stream, || element_stiffness(stream, n, d, &coord, &mut ke))?;
    Ok((n.to_string(), checksum(ke.to_vec()?)))
}

#[portable]
#[derive(Clone, Copy, Default)]
struct Link([[Cplx<f64>; 3]; 3]);

#[portable]
impl Link {
    fn adjoint(&self) -> Link {
        Link(from_fn(|r| from_fn(|c| self.0[c][r].conj())))
    }
}

#[portable]
impl Mul for Link {
    type Output = Link;
    fn mul(self, other: Link) -> Link {
        let mut product = Link::default();
        for (out, row) in product.0.iter_mut().zip(&self.0) {
            for (&factor, other_row) in row.iter().zip(&other.0) {
                for (sum, &z) in out.iter_mut().zip(other_row) {
                    *sum += factor * z;
                }
            }
        }
        product
    }
}

/// With iterators and operators: a staple of complex 3×3 matrices, from lattice gauge theory.
#[kernel]
fn staple(site: usize, u: &[Link], v: &[Link], w: &[Link], out: &mut [Link]) {
    out[site] = u[site] * v[site] * w[site].adjoint();
}

fn su3(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 10 * 10 * 10 * 14;
    let entry = |seed, k: usize| Cplx {
        re: noise(seed, 2 * k) - 0.5,
        im: noise(seed, 2 * k + 1) - 0.5,
    };
    let links = |seed| {
        stream.upload(&table(n, |s| {
            Link(from_fn(|r| from_fn(|c| entry(seed, 9 * s + 3 * r + c))))
        }))
    };
    let (u, v, w, mut out) = (links(1)?, links(2)?, links(3)?, stream.zeros::<Link>(n)?);
    timer.run(stream, || staple(stream, n, &u, &v, &w, &mut out))?;
    let entries = out.to_vec()?.into_iter().flat_map(|link| link.0).flatten();
    Ok((n.to_string(), checksum(entries.flat_map(|z| [z.re, z.im]))))
}

// 7. An array of structs.

const DEAD: u8 = 1;
const LOW_GAIN: u8 = 2;

#[portable]
#[derive(Clone, Copy)]
struct Hit {
    clock: i64,
    channel: u16,
    adc: [u16; 6],
    flags: u8,
    energy: f32,
    time: f32,
}

#[portable]
#[derive(Clone, Copy)]
struct Channel {
    pedestal: f32,
    gain: [f32; 2],
    delay: i32,
}

/// From C: fills in two fields of each hit from its samples and a table of channels.
#[kernel]
fn calibrate(h: usize, trigger: i64, channels: &[Channel], hits: &mut [Hit]) {
    let hit = &mut hits[h];
    if hit.flags & DEAD != 0 {
        hit.energy = 0.0;
        return;
    }
    let channel = &channels[hit.channel as usize];
    let mut sum = 0;
    let mut imax = 0;
    for s in 0..6 {
        sum += hit.adc[s] as i32;
        if hit.adc[s] > hit.adc[imax] {
            imax = s;
        }
    }
    let range = if hit.flags & LOW_GAIN != 0 { 1 } else { 0 };
    hit.energy = (sum as f32 - 6.0 * channel.pedestal) * channel.gain[range];
    hit.time = (hit.clock - trigger - channel.delay as i64) as f32 * 0.5 + 25.0 * imax as f32;
}

fn calorimeter(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (n, m, trigger) = (71_993, 2592, 1_700_000_000_000i64);
    let channel = |c| Channel {
        pedestal: 200.0 + 16.0 * centred(1, c),
        gain: [0.0625 * (1.0 + centred(2, c)), 1.0 + centred(3, c)],
        delay: pick(4, c, 40) as i32,
    };
    let hit = |h| Hit {
        clock: trigger + pick(5, h, 1000) as i64,
        channel: pick(6, h, m) as u16,
        adc: from_fn(|s| 180 + pick(7, 6 * h + s, 900) as u16),
        flags: (noise(8, h) < 0.03) as u8 * DEAD + (noise(9, h) < 0.2) as u8 * LOW_GAIN,
        energy: 0.0,
        time: 0.0,
    };
    let (channels, mut hits) = (
        stream.upload(&table(m, channel))?,
        stream.upload(&table(n, hit))?,
    );
    timer.run(stream, || {
        calibrate(stream, n, trigger, &channels, &mut hits)
    })?;
    Ok((
        n.to_string(),
        checksum(
            hits.to_vec()?
                .into_iter()
                .flat_map(|hit| [hit.energy, hit.time]),
        ),
    ))
}

#[portable]
#[derive(Clone, Copy)]
enum Health {
    Susceptible,
    Exposed { days: u8 },
    Infectious { load: f32 },
    Recovered,
}

#[portable]
#[derive(Clone, Copy)]
struct Person {
    health: Health,
    district: u16,
    age: u8,
    vaccinated: bool,
}

const RISK_BY_DECADE: [f32; 10] = [0.4, 0.6, 1.0, 1.0, 1.0, 1.1, 1.2, 1.4, 1.6, 1.8];

/// With enums: one day of each person's illness.
#[kernel]
fn live_a_day(
    i: usize,
    pressure: &[f32],
    draws: &[f32],
    today: &[Person],
    tomorrow: &mut [Person],
) {
    use Health::*;
    let person = today[i];
    let health = match person.health {
        Susceptible => {
            let shield = if person.vaccinated { 0.25 } else { 1.0 };
            let risk = pressure[usize::from(person.district)]
                * RISK_BY_DECADE[usize::from(person.age / 10)]
                * shield;
            if draws[i] < risk {
                Exposed { days: 4 }
            } else {
                Susceptible
            }
        }
        Exposed { days: 0 } => Infectious {
            load: 1.0 + draws[i],
        },
        Exposed { days } => Exposed { days: days - 1 },
        Infectious { load } if load < 0.2 => Recovered,
        Infectious { load } => Infectious { load: 0.75 * load },
        Recovered => Recovered,
    };
    tomorrow[i] = Person { health, ..person };
}

fn epidemic(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (n, districts) = (131_759, 419);
    let person = |i| Person {
        health: match pick(1, i, 10) {
            0..6 => Health::Susceptible,
            6 => Health::Exposed {
                days: pick(2, i, 5) as u8,
            },
            7 => Health::Infectious {
                load: noise(2, i) as f32,
            },
            _ => Health::Recovered,
        },
        district: (i * districts / n) as u16,
        age: pick(3, i, 95) as u8,
        vaccinated: noise(4, i) < 0.55,
    };
    let (today, mut tomorrow) = (
        stream.upload(&table(n, person))?,
        stream.zeros::<Person>(n)?,
    );
    let pressure = stream.upload(&singles(5, districts, 0.0, 0.125))?;
    let draws = stream.upload(&singles(6, n, 0.0, 1.0))?;
    timer.run(stream, || {
        live_a_day(stream, n, &pressure, &draws, &today, &mut tomorrow)
    })?;
    let code = |p: Person| match p.health {
        Health::Susceptible => p.age as f64 / 64.0,
        Health::Exposed { days } => 2.0 + days as f64,
        Health::Infectious { load } => 8.0 + load as f64,
        Health::Recovered => 11.0,
    };
    Ok((
        n.to_string(),
        checksum(tomorrow.to_vec()?.into_iter().map(code)),
    ))
}

// 8. Gathers over an unstructured mesh.

/// A node near another, as in a mesh that has been numbered well.
fn near(seed: u64, k: usize, node: usize, nodes: usize) -> usize {
    (node + nodes - 150 + pick(seed, k, 301)) % nodes
}

/// From Fortran: a sparse product in blocks of `nb` by `nb`, whose `ia` and `ja` count from 1.
#[kernel]
fn block_product(
    row: usize,
    nb: usize,
    ia: &[i32],
    ja: &[i32],
    a: &View<f64, 3>,
    x: &View<f64, 2>,
    y: &mut View<f64, 2>,
) {
    for i in 0..nb {
        y[[i, row]] = 0.0;
    }
    for k in ia[row]..=ia[row + 1] - 1 {
        let col = ja[(k - 1) as usize];
        for j in 0..nb {
            for i in 0..nb {
                y[[i, row]] += a[[i, j, (k - 1) as usize]] * x[[j, (col - 1) as usize]];
            }
        }
    }
}

fn block_csr(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (n, nb) = (3571, 4);
    let (mut ia, mut ja) = (vec![1i32], Vec::new());
    for row in 0..n {
        for _ in 0..5 + pick(1, row, 11) {
            ja.push(near(2, ja.len(), row, n) as i32 + 1);
        }
        ia.push(ja.len() as i32 + 1);
    }
    let a = stream.upload_nd(
        &random(3, nb * nb * ja.len(), -1.0, 1.0),
        [nb, nb, ja.len()],
        Layout::ColumnMajor,
    )?;
    let x = stream.upload_nd(&random(4, nb * n, -1.0, 1.0), [nb, n], Layout::ColumnMajor)?;
    let (ia, ja, mut y) = (
        stream.upload(&ia)?,
        stream.upload(&ja)?,
        stream.zeros_nd([nb, n], Layout::ColumnMajor)?,
    );
    timer.run(stream, || {
        block_product(stream, n, nb, &ia, &ja, &a, &x, &mut y)
    })?;
    Ok((format!("{n}x{nb}"), checksum(y.to_vec()?)))
}

/// With iterators: the Barth–Jespersen limiter on polygons.
#[kernel]
fn limit(
    cell: usize,
    neighbours: &Segments<u32>,
    centre: &[[f32; 2]],
    gradient: &[[f32; 2]],
    u: &[f32],
    phi: &mut [f32],
) {
    let around = &neighbours[cell];
    let (low, high) = around
        .iter()
        .map(|&other| u[other as usize])
        .fold((u[cell], u[cell]), |(low, high), value| {
            (low.min(value), high.max(value))
        });
    let ([x, y], [gx, gy]) = (centre[cell], gradient[cell]);
    phi[cell] = around
        .iter()
        .filter_map(|&other| {
            let [ox, oy] = centre[other as usize];
            match 0.5 * (gx * (ox - x) + gy * (oy - y)) {
                rise if rise > 1e-6 => Some((high - u[cell]) / rise),
                rise if rise < -1e-6 => Some((low - u[cell]) / rise),
                _ => None,
            }
        })
        .fold(1.0, f32::min);
}

fn barth(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 27_449;
    let (mut starts, mut list) = (vec![0u32], Vec::new());
    for cell in 0..n {
        for _ in 0..3 + pick(1, cell, 6) {
            list.push(near(2, list.len(), cell, n) as u32);
        }
        starts.push(list.len() as u32);
    }
    let list = stream.upload(&list)?;
    let neighbours = list.segments(&starts)?;
    let pairs = |seed| {
        stream.upload(&table(n, |c| {
            [2.0 * centred(seed, 2 * c), 2.0 * centred(seed, 2 * c + 1)]
        }))
    };
    let (centre, gradient) = (pairs(3)?, pairs(4)?);
    let (u, mut phi) = (
        stream.upload(&singles(5, n, 0.0, 1.0))?,
        stream.zeros::<f32>(n)?,
    );
    timer.run(stream, || {
        limit(stream, n, &neighbours, &centre, &gradient, &u, &mut phi)
    })?;
    Ok((n.to_string(), checksum(phi.to_vec()?)))
}

// 9. A scatter.

/// From NumPy: `np.minimum.at` and `np.add.at`, for the lowest return and the number of returns in each pixel.
#[kernel]
fn rasterize(
    p: usize,
    origin: [f32; 2],
    pixel: f32,
    points: &[[f32; 3]],
    ground: &View<Atomic<f32>, 2>,
    returns: &View<Atomic<i32>, 2>,
) {
    let [x, y, z] = points[p];
    let col = ((x - origin[0]) / pixel).floor() as i64;
    let row = ((y - origin[1]) / pixel).floor() as i64;
    let [rows, cols] = ground.shape();
    if !(0..rows as i64).contains(&row) || !(0..cols as i64).contains(&col) {
        return;
    }
    ground[[row as usize, col as usize]].fetch_min(z);
    returns[[row as usize, col as usize]].fetch_add(1);
}

fn lidar(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (n, rows, cols) = (118_301, 157, 203);
    // The scanner sweeps from side to side as it flies along.
    let point = |p: usize| {
        [
            (p % 431) as f32 / 4.0 + centred(1, p),
            (p / 431) as f32 * 0.3125 + centred(2, p),
            40.0 + 16.0 * centred(3, p),
        ]
    };
    let points = stream.upload(&table(n, point))?;
    let mut ground = stream.zeros_nd([rows, cols], Layout::RowMajor)?;
    let mut returns = stream.zeros_nd([rows, cols], Layout::RowMajor)?;
    timer.run(stream, || {
        stream.fill(&mut ground, 99.0f32)?;
        stream.fill(&mut returns, 0i32)?;
        rasterize(
            stream,
            n,
            [2.0, 3.0],
            0.5,
            &points,
            &mut ground,
            &mut returns,
        )
    })?;
    Ok((
        n.to_string(),
        checksum(ground.to_vec()?) + 10.0 * checksum(returns.to_vec()?),
    ))
}

/// From Fortran: the histogram of a radial distribution function, over the pairs `j > i`.
#[kernel]
fn count_distances(
    i: usize,
    n: usize,
    side: f64,
    delr: f64,
    x: &[f64],
    y: &[f64],
    z: &[f64],
    hist: &[Atomic<i64>],
) {
    for j in i + 1..n {
        let mut dx = x[i] - x[j];
        let mut dy = y[i] - y[j];
        let mut dz = z[i] - z[j];
        dx -= side * (dx / side).round_ties_even();
        dy -= side * (dy / side).round_ties_even();
        dz -= side * (dz / side).round_ties_even();
        let bin = ((dx * dx + dy * dy + dz * dz).sqrt() / delr) as i32 + 1;
        if bin <= hist.len() as i32 {
            hist[(bin - 1) as usize].fetch_add(2);
        }
    }
}

fn pair_histogram(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (n, bins, side) = (691, 150, 9.4);
    let axis = |seed| stream.upload(&random(seed, n, 0.0, side));
    let (x, y, z, mut hist) = (axis(1)?, axis(2)?, axis(3)?, stream.zeros::<i64>(bins)?);
    timer.run(stream, || {
        stream.fill(&mut hist, 0)?;
        count_distances(
            stream,
            n - 1,
            n,
            side,
            0.5 * side / bins as f64,
            &x,
            &y,
            &z,
            &mut hist,
        )
    })?;
    Ok((
        format!("{n}x{bins}"),
        checksum(hist.to_vec()?.into_iter().map(|count| count as f64)),
    ))
}

// 10. A loop that diverges.

const ATTENUATION: [f32; 4] = [0.001, 0.02, 0.05, 0.6];

/// From C: walks a ray from voxel to voxel, until it leaves the phantom or is too weak.
#[kernel]
fn walk(
    r: usize,
    dims: [i32; 3],
    source: [f32; 3],
    directions: &[[f32; 3]],
    tissue: &[u8],
    depth: &mut [f32],
) {
    let dir = directions[r];
    let mut cell = [0i32; 3];
    let mut step = [0i32; 3];
    let mut tmax = [0f32; 3];
    let mut tdelta = [0f32; 3];
    for a in 0..3 {
        cell[a] = source[a] as i32;
        step[a] = if dir[a] > 0.0 { 1 } else { -1 };
        tdelta[a] = 1.0 / dir[a].abs();
        tmax[a] = ((cell[a] + (step[a] > 0) as i32) as f32 - source[a]) / dir[a];
    }
    let (mut t, mut sum) = (0.0, 0.0);
    while sum < 4.0 {
        let mut a = if tmax[0] < tmax[1] { 0 } else { 1 };
        if tmax[2] < tmax[a] {
            a = 2;
        }
        let voxel = (cell[2] * dims[1] + cell[1]) * dims[0] + cell[0];
        sum += ATTENUATION[tissue[voxel as usize] as usize] * (tmax[a] - t);
        t = tmax[a];
        tmax[a] += tdelta[a];
        cell[a] += step[a];
        if cell[a] < 0 || cell[a] >= dims[a] {
            break;
        }
    }
    depth[r] = sum.min(4.0);
}

fn ray_walk(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (n, dims) = (3001, [71, 67, 45]);
    let tissue = stream.upload(&table(71 * 67 * 45, |v| {
        [0u8, 0, 1, 1, 1, 1, 1, 2, 2, 3][pick(1, v / 6, 10)]
    }))?;
    let direction = |r: usize| {
        let d: [f64; 3] = from_fn(|a| noise(2, 3 * r + a) - 0.499_999_9);
        d.map(|c| (c / (d[0] * d[0] + d[1] * d[1] + d[2] * d[2]).sqrt()) as f32)
    };
    let (directions, mut depth) = (
        stream.upload(&table(n, direction))?,
        stream.zeros::<f32>(n)?,
    );
    timer.run(stream, || {
        walk(
            stream,
            n,
            dims,
            [30.3, 35.6, 20.2],
            &directions,
            &tissue,
            &mut depth,
        )
    })?;
    Ok((n.to_string(), checksum(depth.to_vec()?)))
}

/// The number of codons before the first stop, if `dna` begins with a start codon and has a stop.
#[portable]
fn open_frame(dna: &[u8]) -> Option<usize> {
    if !dna.starts_with(b"ATG") {
        return None;
    }
    dna.chunks_exact(3)
        .position(|codon| matches!(codon, b"TAA" | b"TAG" | b"TGA"))
}

/// With iterators: each read's longest open reading frame.
#[kernel]
fn longest_frame(read: usize, length: usize, bases: &[u8], codons: &mut [u16]) {
    let dna = &bases[read * length..(read + 1) * length];
    codons[read] = (0..length)
        .filter_map(|start| open_frame(&dna[start..]))
        .max()
        .unwrap_or(0) as u16;
}

fn reading_frames(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (n, length) = (1777, 251);
    let bases = stream.upload(&table(n * length, |i| b"ACGT"[pick(1, i, 4)]))?;
    let mut codons = stream.zeros::<u16>(n)?;
    timer.run(stream, || {
        longest_frame(stream, n, length, &bases, &mut codons)
    })?;
    Ok((format!("{n}x{length}"), checksum(codons.to_vec()?)))
}

// 11. Elementary functions.

/// From NumPy: clear-sky sunlight on a slope, broadcast over sites and a short axis of hours. Angles are in degrees.
#[kernel]
fn sunlight(
    [site, h]: [usize; 2],
    declination: f32,
    hours: &[f32],
    latitude: &[f32],
    slope: &[[f32; 2]],
    out: &mut View<f32, 2>,
) {
    let (lat, dec) = (latitude[site].to_radians(), declination.to_radians());
    let angle = (15.0 * (hours[h] - 12.0)).to_radians();
    let mu = lat.sin() * dec.sin() + lat.cos() * dec.cos() * angle.cos();
    if mu <= 0.0 {
        out[[site, h]] = 0.0;
        return;
    }
    let zenith = mu.min(1.0).acos();
    let azimuth = angle
        .sin()
        .atan2(angle.cos() * lat.sin() - dec.tan() * lat.cos());
    let air_mass = 1.0 / (mu + 0.50572 * (96.07995 - zenith.to_degrees()).powf(-1.6364));
    let [tilt, aspect] = slope[site].map(f32::to_radians);
    let incidence = mu * tilt.cos() + zenith.sin() * tilt.sin() * (azimuth - aspect).cos();
    out[[site, h]] = 1353.0 * 0.7f32.powf(air_mass.powf(0.678)) * incidence.max(0.0);
}

fn insolation(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (n, m) = (1931, 12);
    let hours = stream.upload(&table(m, |h| 1.0 + 2.0 * h as f32))?;
    let latitude = stream.upload(&singles(1, n, -60.0, 70.0))?;
    let slope = stream.upload(&table(n, |s| {
        [(40.0 * noise(2, s)) as f32, 360.0 * centred(3, s)]
    }))?;
    let mut out = stream.zeros_nd([n, m], Layout::RowMajor)?;
    timer.run(stream, || {
        sunlight(stream, [n, m], 17.3, &hours, &latitude, &slope, &mut out)
    })?;
    Ok((format!("{n}x{m}"), checksum(out.to_vec()?)))
}

/// The log-likelihood of a dose–response curve, where some readings are below the limit of detection.
#[kernel(reduce = Sum)]
fn log_likelihood(
    i: usize,
    theta: [f64; 4],
    dose: &[f64],
    reading: &[f64],
    censored: &[bool],
) -> f64 {
    use std::f64::consts::{PI, SQRT_2};
    let [top, middle, hill, spread] = theta;
    let mean = 0.5 * top * (1.0 + (hill * (dose[i].log10() - middle)).tanh());
    let sigma = spread * (0.3 * mean).exp();
    let z = (reading[i].ln_1p() - mean) / sigma;
    match censored[i] {
        true => (0.5 * Float::erfc(-z / SQRT_2)).ln(),
        false => -0.5 * z.powi(2) - (sigma * (2.0 * PI).sqrt()).ln(),
    }
}

fn tobit(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 21_107;
    let raw = random(2, n, 0.0, 8.0);
    let dose = stream.upload(&random(1, n, 0.01, 100.0))?;
    let (reading, censored) = (
        stream.upload(&table(n, |i| raw[i].max(1.5)))?,
        stream.upload(&table(n, |i| raw[i] < 1.5))?,
    );
    let mut total = 0.0;
    timer.run(stream, || {
        total =
            log_likelihood(stream, n, [2.0, 1.3, 1.1, 0.4], &dose, &reading, &censored)?.get()?;
        Ok(())
    })?;
    Ok((n.to_string(), checksum([total])))
}

// 12. A time loop of small kernels, with a reduction.

#[kernel]
fn number_pores([i, j]: [usize; 2], pore: &View<bool, 2>, label: &mut View<i32, 2>) {
    label[[i, j]] = if pore[[i, j]] {
        (i * pore.shape()[1] + j + 1) as i32
    } else {
        0
    };
}

/// Each pore takes the greatest label beside it. The border is solid.
#[kernel(reduce = Any)]
fn spread_labels(
    [i, j]: [usize; 2],
    pore: &View<bool, 2>,
    label: &View<i32, 2>,
    next: &mut View<i32, 2>,
) -> bool {
    if !pore[[i, j]] {
        return false;
    }
    let mut greatest = label[[i, j]];
    for (di, dj) in [(-1, 0), (1, 0), (0, -1), (0, 1)] {
        greatest = greatest.max(label[[(i as i32 + di) as usize, (j as i32 + dj) as usize]]);
    }
    next[[i, j]] = greatest;
    greatest != label[[i, j]]
}

fn components(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (rows, cols) = (101, 139);
    let inside =
        |c: usize| (1..rows - 1).contains(&(c / cols)) && (1..cols - 1).contains(&(c % cols));
    let pore = stream.upload_nd(
        &table(rows * cols, |c| inside(c) && noise(1, c) < 0.45),
        [rows, cols],
        Layout::RowMajor,
    )?;
    let mut label = stream.zeros_nd([rows, cols], Layout::RowMajor)?;
    let mut next = stream.zeros_nd([rows, cols], Layout::RowMajor)?;
    let mut sweeps = 0;
    timer.run(stream, || {
        number_pores(stream, [rows, cols], &pore, &mut label)?;
        sweeps = 1;
        while spread_labels(stream, [1..rows - 1, 1..cols - 1], &pore, &label, &mut next)?.get()? {
            std::mem::swap(&mut label, &mut next);
            sweeps += 1;
        }
        Ok(())
    })?;
    Ok((format!("{sweeps}x{rows}x{cols}"), checksum(label.to_vec()?)))
}

/// From NumPy: `np.unravel_index(np.abs(residual).argmax(), shape)`.
#[kernel(reduce = MaxLoc)]
fn brightest([y, x]: [usize; 2], residual: &View<f32, 2>) -> (f32, [usize; 2]) {
    (residual[[y, x]].abs(), [y, x])
}

/// The beam is twice the image's size, with its peak in the middle.
#[kernel]
fn subtract_beam(
    [y, x]: [usize; 2],
    at: [usize; 2],
    flux: f32,
    beam: &View<f32, 2>,
    residual: &mut View<f32, 2>,
) {
    let [ny, nx] = residual.shape();
    residual[[y, x]] -= flux * beam[[ny + y - at[0], nx + x - at[1]]];
}

/// Högbom's CLEAN, on a sky with no negative sources.
fn hogbom(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (ny, nx, steps) = (135, 165, 40);
    let sky = table(ny * nx, |c| {
        centred(1, c)
            + if noise(2, c) < 0.001 {
                20.0 + 16.0 * centred(3, c)
            } else {
                0.0
            }
    });
    let lobe = |c: usize| {
        1.0 / (1 + (c / (2 * nx)).abs_diff(ny).pow(2) + (c % (2 * nx)).abs_diff(nx).pow(2)) as f32
    };
    let dirty = stream.upload_nd(&sky, [ny, nx], Layout::RowMajor)?;
    let beam = stream.upload_nd(
        &table(4 * ny * nx, lobe),
        [2 * ny, 2 * nx],
        Layout::RowMajor,
    )?;
    let mut residual = stream.zeros_nd([ny, nx], Layout::RowMajor)?;
    timer.run(stream, || {
        stream.copy(&dirty, &mut residual)?;
        for _ in 0..steps {
            let (peak, at) = brightest(stream, [ny, nx], &residual)?.get()?;
            subtract_beam(stream, [ny, nx], at, 0.125 * peak, &beam, &mut residual)?;
        }
        Ok(())
    })?;
    Ok((format!("{steps}x{ny}x{nx}"), checksum(residual.to_vec()?)))
}
