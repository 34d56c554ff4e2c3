//! Two workloads of each of the twelve everyday kinds, and two mini-apps, written the plain way and not tuned.
//! `varied.cpp` has the same loops in OpenMP.

mod harness;

use harness::{Timer, Workload, checksum, noise, pick, random, singles};
use isotach::Result;
use isotach::prelude::*;
use std::array::from_fn;
use std::ops::{Add, Mul, Sub};

const WORKLOADS: [(&str, Workload); 26] = [
    ("muscl", muscl),
    ("echo", echo),
    ("seismic", seismic),
    ("smagorinsky", smagorinsky),
    ("gray_scott", gray_scott),
    ("ising", ising),
    ("hydrostatic", hydrostatic),
    ("standardize", standardize),
    ("spectral", spectral),
    ("min_plus", min_plus),
    ("neo_hooke", neo_hooke),
    ("kalman", kalman),
    ("rigid", rigid),
    ("primitives", primitives),
    ("ellpack", ellpack),
    ("normals", normals),
    ("truss", truss),
    ("zonal", zonal),
    ("photons", photons),
    ("gamma", gamma),
    ("theta_e", theta_e),
    ("structure", structure),
    ("conjugate", conjugate),
    ("dam_break", dam_break),
    ("boltzmann", boltzmann),
    ("lennard_jones", lennard_jones),
];

type Outcome = Result<(String, f64)>;

fn main() -> Result<()> {
    harness::run(&WORKLOADS)
}

#[portable]
#[derive(Clone, Copy)]
struct Vec3 {
    x: f32,
    y: f32,
    z: f32,
}

#[portable]
impl Add for Vec3 {
    type Output = Vec3;
    fn add(self, o: Vec3) -> Vec3 {
        Vec3 {
            x: self.x + o.x,
            y: self.y + o.y,
            z: self.z + o.z,
        }
    }
}

#[portable]
impl Sub for Vec3 {
    type Output = Vec3;
    fn sub(self, o: Vec3) -> Vec3 {
        Vec3 {
            x: self.x - o.x,
            y: self.y - o.y,
            z: self.z - o.z,
        }
    }
}

#[portable]
impl Mul<f32> for Vec3 {
    type Output = Vec3;
    fn mul(self, s: f32) -> Vec3 {
        Vec3 {
            x: self.x * s,
            y: self.y * s,
            z: self.z * s,
        }
    }
}

#[portable]
impl Vec3 {
    const ZERO: Vec3 = Vec3 {
        x: 0.0,
        y: 0.0,
        z: 0.0,
    };

    fn dot(self, o: Vec3) -> f32 {
        self.x * o.x + self.y * o.y + self.z * o.z
    }

    fn cross(self, o: Vec3) -> Vec3 {
        Vec3 {
            x: self.y * o.z - self.z * o.y,
            y: self.z * o.x - self.x * o.z,
            z: self.x * o.y - self.y * o.x,
        }
    }
}

fn random_vec3(seed: u64, i: usize) -> Vec3 {
    let [x, y, z] = from_fn(|d| (noise(seed, 3 * i + d) - 0.5) as f32);
    Vec3 { x, y, z }
}

// 1. Streaming through several arrays, with offsets.

#[portable]
fn minmod(a: f64, b: f64) -> f64 {
    if a * b <= 0.0 {
        0.0
    } else if a.abs() < b.abs() {
        a
    } else {
        b
    }
}

#[kernel]
fn limited_flux(i: usize, q: &[f64], velocity: &[f64], area: &[f64], flux: &mut [f64]) {
    let left = q[i - 1] + 0.5 * minmod(q[i - 1] - q[i - 2], q[i] - q[i - 1]);
    let right = q[i] - 0.5 * minmod(q[i] - q[i - 1], q[i + 1] - q[i]);
    let v = 0.5 * (velocity[i - 1] + velocity[i]);
    flux[i] = area[i] * v * if v > 0.0 { left } else { right };
}

fn muscl(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 183_001;
    let q = stream.upload(&random(1, n, 1.0, 2.0))?;
    let velocity = stream.upload(&random(2, n, -1.0, 1.0))?;
    let area = stream.upload(&random(3, n, 0.5, 1.5))?;
    let mut flux = stream.zeros::<f64>(n)?;
    timer.run(stream, || {
        limited_flux(stream, 2..n - 1, &q, &velocity, &area, &mut flux)
    })?;
    Ok((n.to_string(), checksum(flux.to_vec()?)))
}

#[kernel]
fn mix(i: usize, delay: usize, gain: i32, voice: &[i16], music: &[i16], out: &mut [i16]) {
    let mut sample = voice[i] as i32 + music[i] as i32 / 2;
    if i >= delay {
        sample += (gain * voice[i - delay] as i32) >> 8;
    }
    out[i] = sample.clamp(i16::MIN as i32, i16::MAX as i32) as i16;
}

fn echo(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 749_700;
    let track = |seed| {
        let samples: Vec<i16> = (0..n)
            .map(|i| (pick(seed, i, 50_000) as i32 - 25_000) as i16)
            .collect();
        stream.upload(&samples)
    };
    let (voice, music, mut out) = (track(1)?, track(2)?, stream.zeros::<i16>(n)?);
    timer.run(stream, || {
        mix(stream, n, 11_025, 150, &voice, &music, &mut out)
    })?;
    Ok((n.to_string(), checksum(out.to_vec()?)))
}

// 2. A stencil in three dimensions.

const SECOND_DERIVATIVE: [f32; 5] = [
    -205.0 / 72.0,
    8.0 / 5.0,
    -1.0 / 5.0,
    8.0 / 315.0,
    -1.0 / 560.0,
];

#[kernel]
fn propagate(
    [z, y, x]: [usize; 3],
    ny: usize,
    nx: usize,
    speed: &[f32],
    p: &[f32],
    old: &mut [f32],
) {
    let at = (z * ny + y) * nx + x;
    let mut laplacian = 3.0 * SECOND_DERIVATIVE[0] * p[at];
    for r in 1..=4 {
        laplacian += SECOND_DERIVATIVE[r]
            * (p[at + r]
                + p[at - r]
                + p[at + r * nx]
                + p[at - r * nx]
                + p[at + r * nx * ny]
                + p[at - r * nx * ny]);
    }
    old[at] = 2.0 * p[at] - old[at] + speed[at] * speed[at] * laplacian;
}

fn seismic(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (nz, ny, nx) = (59, 75, 109);
    let field = |seed, low, high| stream.upload(&singles(seed, nz * ny * nx, low, high));
    let (speed, p, mut old) = (
        field(1, 0.1, 0.4)?,
        field(2, -1.0, 1.0)?,
        field(3, -1.0, 1.0)?,
    );
    timer.run(stream, || {
        propagate(
            stream,
            [4..nz - 4, 4..ny - 4, 4..nx - 4],
            ny,
            nx,
            &speed,
            &p,
            &mut old,
        )
    })?;
    Ok((format!("{nz}x{ny}x{nx}"), checksum(old.to_vec()?)))
}

#[kernel]
fn eddy_viscosity(
    [i, j, k]: [usize; 3],
    h: [f64; 3],
    length: f64,
    u: &View<f64, 4>,
    nu: &mut View<f64, 3>,
) {
    let mut gradient = [[0.0; 3]; 3];
    for c in 0..3 {
        gradient[c][0] = (u[[c, i + 1, j, k]] - u[[c, i - 1, j, k]]) / (2.0 * h[0]);
        gradient[c][1] = (u[[c, i, j + 1, k]] - u[[c, i, j - 1, k]]) / (2.0 * h[1]);
        gradient[c][2] = (u[[c, i, j, k + 1]] - u[[c, i, j, k - 1]]) / (2.0 * h[2]);
    }
    let mut strain = 0.0;
    for a in 0..3 {
        for b in 0..3 {
            let s = 0.5 * (gradient[a][b] + gradient[b][a]);
            strain += s * s;
        }
    }
    nu[[i, j, k]] = length * length * (2.0 * strain).sqrt();
}

fn smagorinsky(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (ni, nj, nk) = (66, 50, 35);
    let u = stream.upload_nd(
        &random(1, 3 * ni * nj * nk, -1.0, 1.0),
        [3, ni, nj, nk],
        Layout::RowMajor,
    )?;
    let mut nu = stream.zeros_nd([ni, nj, nk], Layout::RowMajor)?;
    timer.run(stream, || {
        eddy_viscosity(
            stream,
            [1..ni - 1, 1..nj - 1, 1..nk - 1],
            [0.1, 0.2, 0.05],
            0.017,
            &u,
            &mut nu,
        )
    })?;
    Ok((format!("{ni}x{nj}x{nk}"), checksum(nu.to_vec()?)))
}

// 3. A periodic stencil.

#[portable]
fn periodic_laplacian(a: &View<f32, 2>, i: usize, j: usize) -> f32 {
    let [rows, cols] = a.shape();
    let up = if i == 0 { rows - 1 } else { i - 1 };
    let down = if i == rows - 1 { 0 } else { i + 1 };
    let left = if j == 0 { cols - 1 } else { j - 1 };
    let right = if j == cols - 1 { 0 } else { j + 1 };
    a[[up, j]] + a[[down, j]] + a[[i, left]] + a[[i, right]] - 4.0 * a[[i, j]]
}

#[kernel]
fn react(
    [i, j]: [usize; 2],
    feed: f32,
    kill: f32,
    u: &View<f32, 2>,
    v: &View<f32, 2>,
    next_u: &mut View<f32, 2>,
    next_v: &mut View<f32, 2>,
) {
    let (a, b) = (u[[i, j]], v[[i, j]]);
    next_u[[i, j]] = a + 0.16 * periodic_laplacian(u, i, j) - a * b * b + feed * (1.0 - a);
    next_v[[i, j]] = b + 0.08 * periodic_laplacian(v, i, j) + a * b * b - (feed + kill) * b;
}

fn gray_scott(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (rows, cols) = (430, 570);
    let field = |seed| {
        stream.upload_nd(
            &singles(seed, rows * cols, 0.0, 1.0),
            [rows, cols],
            Layout::RowMajor,
        )
    };
    let (u, v, mut next_u, mut next_v) = (field(1)?, field(2)?, field(3)?, field(4)?);
    timer.run(stream, || {
        react(
            stream,
            [rows, cols],
            0.035,
            0.065,
            &u,
            &v,
            &mut next_u,
            &mut next_v,
        )
    })?;
    Ok((
        format!("{rows}x{cols}"),
        checksum(next_u.to_vec()?) + checksum(next_v.to_vec()?),
    ))
}

#[kernel(reduce = Sum)]
fn bond_energy([i, j, k]: [usize; 3], side: i32, spins: &[i8]) -> i64 {
    let spin = |x: i32, y: i32, z: i32| {
        spins[((x.rem_euclid(side) * side + y.rem_euclid(side)) * side + z.rem_euclid(side))
            as usize] as i32
    };
    let (x, y, z) = (i as i32, j as i32, k as i32);
    let field = spin(x - 1, y, z)
        + spin(x + 1, y, z)
        + spin(x, y - 1, z)
        + spin(x, y + 1, z)
        + spin(x, y, z - 1)
        + spin(x, y, z + 1);
    (-spin(x, y, z) * field) as i64
}

fn ising(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 54;
    let spins: Vec<i8> = (0..n * n * n)
        .map(|i| if noise(1, i) < 0.7 { 1 } else { -1 })
        .collect();
    let spins = stream.upload(&spins)?;
    let mut energy = 0;
    timer.run(stream, || {
        energy = bond_energy(stream, [n, n, n], n as i32, &spins)?.get()?;
        Ok(())
    })?;
    Ok((format!("{n}x{n}x{n}"), checksum([energy as f64])))
}

// 4. Reading down columns.

#[kernel]
fn weigh_water(
    [j, i]: [usize; 2],
    dz: &[f64],
    wet_levels: &View<i32, 2>,
    density: &View<f64, 3>,
    pressure: &mut View<f64, 3>,
) {
    let mut above = 0.0;
    for k in 0..wet_levels[[j, i]] as usize {
        let weight = 9.81 * density[[k, j, i]] * dz[k];
        pressure[[k, j, i]] = above + 0.5 * weight;
        above += weight;
    }
}

fn hydrostatic(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (nz, ny, nx) = (42, 73, 145);
    let dz = stream.upload(&random(1, nz, 5.0, 50.0))?;
    // A sloping, rough sea floor, with a coast on one side.
    let levels: Vec<i32> = (0..ny * nx)
        .map(|c| ((c % nx / 2 + pick(2, c, 5)) as i32 - 8).clamp(0, nz as i32))
        .collect();
    let levels = stream.upload_nd(&levels, [ny, nx], Layout::RowMajor)?;
    let density = stream.upload_nd(
        &random(3, nz * ny * nx, 1020.0, 1030.0),
        [nz, ny, nx],
        Layout::RowMajor,
    )?;
    let mut pressure = stream.zeros_nd([nz, ny, nx], Layout::RowMajor)?;
    timer.run(stream, || {
        weigh_water(stream, [ny, nx], &dz, &levels, &density, &mut pressure)
    })?;
    Ok((format!("{nz}x{ny}x{nx}"), checksum(pressure.to_vec()?)))
}

#[kernel]
fn z_score(col: usize, rows: usize, cols: usize, data: &[f32], scores: &mut [f32]) {
    let mean = (0..rows).map(|r| data[r * cols + col]).sum::<f32>() / rows as f32;
    let variance = (0..rows)
        .map(|r| (data[r * cols + col] - mean).powi(2))
        .sum::<f32>()
        / (rows - 1) as f32;
    let deviation = variance.sqrt();
    for r in 0..rows {
        scores[r * cols + col] = (data[r * cols + col] - mean) / deviation;
    }
}

fn standardize(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (rows, cols) = (365, 813);
    let data = stream.upload(&singles(1, rows * cols, -5.0, 25.0))?;
    let mut scores = stream.zeros::<f32>(rows * cols)?;
    timer.run(stream, || {
        z_score(stream, cols, rows, cols, &data, &mut scores)
    })?;
    Ok((format!("{rows}x{cols}"), checksum(scores.to_vec()?)))
}

// 5. A small dense product.

#[kernel]
fn element_divergence(
    [e, i, j]: [usize; 3],
    d: &View<f64, 2>,
    jacobian: &[f64],
    f: &View<f64, 3>,
    g: &View<f64, 3>,
    out: &mut View<f64, 3>,
) {
    let mut sum = 0.0;
    for m in 0..d.shape()[0] {
        sum += d[[i, m]] * f[[e, m, j]] + d[[j, m]] * g[[e, i, m]];
    }
    out[[e, i, j]] = sum / jacobian[e];
}

fn spectral(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (elements, p) = (1350, 7);
    let d = stream.upload_nd(&random(1, p * p, -1.0, 1.0), [p, p], Layout::RowMajor)?;
    let jacobian = stream.upload(&random(2, elements, 0.5, 1.5))?;
    let field = |seed| {
        stream.upload_nd(
            &random(seed, elements * p * p, -1.0, 1.0),
            [elements, p, p],
            Layout::RowMajor,
        )
    };
    let (f, g, mut out) = (field(3)?, field(4)?, field(5)?);
    timer.run(stream, || {
        element_divergence(stream, [elements, p, p], &d, &jacobian, &f, &g, &mut out)
    })?;
    Ok((format!("{elements}x{p}x{p}"), checksum(out.to_vec()?)))
}

#[kernel]
fn two_hops([i, j]: [usize; 2], n: usize, distance: &[i32], shorter: &mut [i32]) {
    let mut best = distance[i * n + j];
    for k in 0..n {
        best = best.min(distance[i * n + k] + distance[k * n + j]);
    }
    shorter[i * n + j] = best;
}

fn min_plus(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 139;
    let distance: Vec<i32> = (0..n * n).map(|i| 1 + pick(1, i, 1000) as i32).collect();
    let (distance, mut shorter) = (stream.upload(&distance)?, stream.zeros::<i32>(n * n)?);
    timer.run(stream, || {
        two_hops(stream, [n, n], n, &distance, &mut shorter)
    })?;
    Ok((format!("{n}x{n}x{n}"), checksum(shorter.to_vec()?)))
}

// 6. Small local matrices.

type Matrix3 = [[f64; 3]; 3];

#[portable]
fn cofactors(a: &Matrix3) -> Matrix3 {
    let mut c = [[0.0; 3]; 3];
    for i in 0..3 {
        for j in 0..3 {
            let (i1, i2, j1, j2) = ((i + 1) % 3, (i + 2) % 3, (j + 1) % 3, (j + 2) % 3);
            c[i][j] = a[i1][j1] * a[i2][j2] - a[i1][j2] * a[i2][j1];
        }
    }
    c
}

#[kernel]
fn piola_stress(q: usize, mu: f64, lambda: f64, displacement_gradient: &[f64], stress: &mut [f64]) {
    let mut f = [[0.0; 3]; 3];
    for i in 0..3 {
        for j in 0..3 {
            f[i][j] = displacement_gradient[9 * q + 3 * i + j];
        }
        f[i][i] += 1.0;
    }
    let c = cofactors(&f);
    let det = f[0][0] * c[0][0] + f[0][1] * c[0][1] + f[0][2] * c[0][2];
    let scale = lambda * (det - 1.0) - mu / det;
    for i in 0..3 {
        for j in 0..3 {
            stress[9 * q + 3 * i + j] = mu * f[i][j] + scale * c[i][j];
        }
    }
}

fn neo_hooke(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 41_976;
    let gradient = stream.upload(&random(1, 9 * n, -0.2, 0.2))?;
    let mut stress = stream.zeros::<f64>(9 * n)?;
    timer.run(stream, || {
        piola_stress(stream, n, 0.8, 1.2, &gradient, &mut stress)
    })?;
    Ok((n.to_string(), checksum(stress.to_vec()?)))
}

#[portable]
fn matmul<const R: usize, const K: usize, const C: usize>(
    a: &[[f32; K]; R],
    b: &[[f32; C]; K],
) -> [[f32; C]; R] {
    from_fn(|r| from_fn(|c| (0..K).map(|k| a[r][k] * b[k][c]).sum()))
}

#[portable]
fn transposed<const R: usize, const C: usize>(a: &[[f32; C]; R]) -> [[f32; R]; C] {
    from_fn(|c| from_fn(|r| a[r][c]))
}

/// One step of a constant-velocity filter that measures two positions.
#[kernel]
fn track(
    t: usize,
    dt: f32,
    q: f32,
    r: f32,
    seen: &[[f32; 2]],
    state: &mut [[f32; 4]],
    covariance: &mut [[[f32; 4]; 4]],
) {
    let f = [
        [1.0, 0.0, dt, 0.0],
        [0.0, 1.0, 0.0, dt],
        [0.0, 0.0, 1.0, 0.0],
        [0.0, 0.0, 0.0, 1.0],
    ];
    let old = state[t];
    let x = [old[0] + dt * old[2], old[1] + dt * old[3], old[2], old[3]];
    let mut p = matmul(&matmul(&f, &covariance[t]), &transposed(&f));
    for d in 0..4 {
        p[d][d] += q;
    }
    let det = (p[0][0] + r) * (p[1][1] + r) - p[0][1] * p[1][0];
    let inverse = [
        [(p[1][1] + r) / det, -p[0][1] / det],
        [-p[1][0] / det, (p[0][0] + r) / det],
    ];
    let gain = matmul(&p.map(|row| [row[0], row[1]]), &inverse);
    let correction = matmul(&gain, &[p[0], p[1]]);
    for a in 0..4 {
        state[t][a] = x[a] + gain[a][0] * (seen[t][0] - x[0]) + gain[a][1] * (seen[t][1] - x[1]);
        for b in 0..4 {
            covariance[t][a][b] = p[a][b] - correction[a][b];
        }
    }
}

fn kalman(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 17_389;
    let seen: Vec<[f32; 2]> = (0..n)
        .map(|t| from_fn(|d| noise(1, 2 * t + d) as f32))
        .collect();
    let start: Vec<[f32; 4]> = (0..n)
        .map(|t| from_fn(|d| noise(2, 4 * t + d) as f32))
        .collect();
    let prior: Vec<[[f32; 4]; 4]> = (0..n)
        .map(|t| {
            from_fn(|a| {
                from_fn(|b| {
                    if a == b {
                        (1.0 + noise(3, 4 * t + a)) as f32
                    } else {
                        0.125
                    }
                })
            })
        })
        .collect();
    let (seen, start, prior) = (
        stream.upload(&seen)?,
        stream.upload(&start)?,
        stream.upload(&prior)?,
    );
    let (mut state, mut covariance) = (
        stream.zeros::<[f32; 4]>(n)?,
        stream.zeros::<[[f32; 4]; 4]>(n)?,
    );
    timer.run(stream, || {
        // A filter that is fed one measurement for ever decays into subnormal numbers.
        stream.copy(&start, &mut state)?;
        stream.copy(&prior, &mut covariance)?;
        track(
            stream,
            n,
            0.1,
            0.01,
            0.25,
            &seen,
            &mut state,
            &mut covariance,
        )
    })?;
    let sum = checksum(state.to_vec()?.into_iter().flatten())
        + checksum(covariance.to_vec()?.into_iter().flatten().flatten());
    Ok((n.to_string(), sum))
}

// 7. An array of structs.

#[portable]
#[derive(Clone, Copy)]
struct Body {
    position: Vec3,
    velocity: Vec3,
    spin: Vec3,
    /// The orientation, as the vector and the scalar of a quaternion.
    axis: Vec3,
    w: f32,
    inverse_mass: f32,
    asleep: bool,
}

#[portable]
impl Body {
    fn advance(&mut self, force: Vec3, dt: f32) {
        self.velocity = self.velocity + force * (self.inverse_mass * dt);
        self.position = self.position + self.velocity * dt;
        let axis = self.axis + (self.spin * self.w + self.spin.cross(self.axis)) * (0.5 * dt);
        let w = self.w - 0.5 * dt * self.spin.dot(self.axis);
        let scale = 1.0 / (w * w + axis.dot(axis)).sqrt();
        self.axis = axis * scale;
        self.w = w * scale;
    }
}

#[kernel]
fn move_bodies(i: usize, dt: f32, forces: &[Vec3], bodies: &mut [Body]) {
    if !bodies[i].asleep {
        bodies[i].advance(forces[i], dt);
    }
}

fn rigid(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 52_117;
    let body = |i| Body {
        position: random_vec3(1, i),
        velocity: random_vec3(2, i),
        spin: random_vec3(3, i),
        axis: random_vec3(4, i),
        w: 0.75,
        inverse_mass: (0.5 + noise(5, i)) as f32,
        asleep: noise(6, i) < 0.1,
    };
    let mut bodies = stream.upload(&(0..n).map(body).collect::<Vec<_>>())?;
    let forces = stream.upload(&(0..n).map(|i| random_vec3(7, i)).collect::<Vec<_>>())?;
    timer.run(stream, || {
        move_bodies(stream, n, 0.05, &forces, &mut bodies)
    })?;
    let values = |b: Body| {
        [
            b.position.x,
            b.position.y,
            b.position.z,
            b.axis.x,
            b.axis.y,
            b.axis.z,
            b.w,
        ]
    };
    Ok((
        n.to_string(),
        checksum(bodies.to_vec()?.into_iter().flat_map(values)),
    ))
}

#[portable]
#[derive(Clone, Copy)]
struct Conserved {
    density: f64,
    momentum: [f64; 2],
    energy: f64,
    material: u32,
}

#[portable]
#[derive(Clone, Copy)]
struct Primitive {
    velocity: [f64; 2],
    pressure: f64,
    sound: f64,
}

#[portable]
#[derive(Clone, Copy)]
struct StiffenedGas {
    gamma: f64,
    stiffness: f64,
}

#[kernel]
fn recover(i: usize, gases: &[StiffenedGas], cells: &[Conserved], out: &mut [Primitive]) {
    let cell = &cells[i];
    let StiffenedGas { gamma, stiffness } = gases[cell.material as usize];
    let velocity = cell.momentum.map(|m| m / cell.density);
    let kinetic = 0.5 * cell.density * (velocity[0] * velocity[0] + velocity[1] * velocity[1]);
    let pressure = ((gamma - 1.0) * (cell.energy - kinetic) - gamma * stiffness).max(1e-6);
    let sound = (gamma * (pressure + stiffness) / cell.density).sqrt();
    out[i] = Primitive {
        velocity,
        pressure,
        sound,
    };
}

fn primitives(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 77_777;
    let gases = [(1.4, 0.0), (1.67, 0.0), (4.4, 1.5)]
        .map(|(gamma, stiffness)| StiffenedGas { gamma, stiffness });
    let cell = |i| Conserved {
        density: 0.5 + noise(1, i),
        momentum: from_fn(|d| noise(2, 2 * i + d) - 0.5),
        energy: 2.0 + noise(3, i),
        material: pick(4, i / 50, 3) as u32,
    };
    let (gases, cells) = (
        stream.upload(&gases)?,
        stream.upload(&(0..n).map(cell).collect::<Vec<_>>())?,
    );
    let mut out = stream.zeros::<Primitive>(n)?;
    timer.run(stream, || recover(stream, n, &gases, &cells, &mut out))?;
    let values = |p: Primitive| [p.velocity[0], p.velocity[1], p.pressure, p.sound];
    Ok((
        n.to_string(),
        checksum(out.to_vec()?.into_iter().flat_map(values)),
    ))
}

// 8. Gathers over an unstructured mesh.

/// A neighbour of -1 is a wall.
#[kernel]
fn cell_residual(
    cell: usize,
    faces: usize,
    neighbours: &[i32],
    conductance: &[f32],
    t: &[f32],
    residual: &mut [f32],
) {
    let mut sum = 0.0;
    for face in 0..faces {
        let other = neighbours[cell * faces + face];
        if other < 0 {
            continue;
        }
        sum += conductance[cell * faces + face] * (t[other as usize] - t[cell]);
    }
    residual[cell] = sum;
}

fn ellpack(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (n, faces) = (61_403, 6);
    let neighbours: Vec<i32> = (0..n * faces)
        .map(|k| {
            if noise(1, k) < 0.06 {
                -1
            } else {
                ((k / faces + n - 400 + pick(2, k, 801)) % n) as i32
            }
        })
        .collect();
    let neighbours = stream.upload(&neighbours)?;
    let conductance = stream.upload(&singles(3, n * faces, 0.5, 1.5))?;
    let (t, mut residual) = (
        stream.upload(&singles(4, n, 0.0, 1.0))?,
        stream.zeros::<f32>(n)?,
    );
    timer.run(stream, || {
        cell_residual(
            stream,
            n,
            faces,
            &neighbours,
            &conductance,
            &t,
            &mut residual,
        )
    })?;
    Ok((n.to_string(), checksum(residual.to_vec()?)))
}

#[kernel]
fn vertex_normal(
    v: usize,
    starts: &[usize],
    incident: &[usize],
    triangles: &[[usize; 3]],
    points: &[Vec3],
    out: &mut [Vec3],
) {
    let mut sum = Vec3::ZERO;
    for &t in &incident[starts[v]..starts[v + 1]] {
        let [a, b, c] = triangles[t];
        sum = sum + (points[b] - points[a]).cross(points[c] - points[a]);
    }
    out[v] = sum * (1.0 / sum.dot(sum).sqrt());
}

fn normals(stream: &Stream, timer: &mut Timer) -> Outcome {
    // A jittered terrain, with each square cut along a random diagonal.
    let (rows, cols) = (151, 187);
    let n = rows * cols;
    let points: Vec<Vec3> = (0..n)
        .map(|v| {
            Vec3 {
                x: (v % cols) as f32,
                y: (v / cols) as f32,
                z: 0.0,
            } + random_vec3(1, v) * 0.5
        })
        .collect();
    let mut triangles = Vec::new();
    for a in (0..n - cols).filter(|a| a % cols + 1 < cols) {
        let (b, c, d) = (a + 1, a + cols + 1, a + cols);
        triangles.extend(if noise(2, a) < 0.5 {
            [[a, b, c], [a, c, d]]
        } else {
            [[a, b, d], [b, c, d]]
        });
    }
    let mut lists = vec![Vec::new(); n];
    for (t, corners) in triangles.iter().enumerate() {
        for &v in corners {
            lists[v].push(t);
        }
    }
    let (mut starts, mut incident) = (vec![0], Vec::new());
    for list in lists {
        incident.extend(list);
        starts.push(incident.len());
    }
    let (starts, incident) = (stream.upload(&starts)?, stream.upload(&incident)?);
    let (triangles, points) = (stream.upload(&triangles)?, stream.upload(&points)?);
    let mut out = stream.zeros::<Vec3>(n)?;
    timer.run(stream, || {
        vertex_normal(stream, n, &starts, &incident, &triangles, &points, &mut out)
    })?;
    Ok((
        n.to_string(),
        checksum(out.to_vec()?.into_iter().flat_map(|v| [v.x, v.y, v.z])),
    ))
}

// 9. A scatter.

#[portable]
#[derive(Clone, Copy)]
struct Bar {
    from: u32,
    to: u32,
    rest: f64,
    stiffness: f64,
}

#[kernel]
fn bar_forces(e: usize, bars: &[Bar], x: &[[f64; 3]], force: &[Atomic<f64>]) {
    let bar = bars[e];
    let (a, b) = (bar.from as usize, bar.to as usize);
    let along: [f64; 3] = from_fn(|d| x[b][d] - x[a][d]);
    let length = along.iter().map(|c| c * c).sum::<f64>().sqrt();
    let tension = bar.stiffness * (length - bar.rest) / length;
    for d in 0..3 {
        force[3 * a + d].fetch_add(tension * along[d]);
        force[3 * b + d].fetch_sub(tension * along[d]);
    }
}

fn truss(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (nodes, n) = (7919, 4 * 7919);
    let bar = |e: usize| Bar {
        from: (e / 4) as u32,
        to: ((e / 4 + 1 + pick(1, e, 120)) % nodes) as u32,
        rest: 0.25 + noise(2, e),
        stiffness: 1.0 + noise(3, e),
    };
    let x: Vec<[f64; 3]> = (0..nodes)
        .map(|v| from_fn(|d| noise(4, 3 * v + d)))
        .collect();
    let (bars, x) = (
        stream.upload(&(0..n).map(bar).collect::<Vec<_>>())?,
        stream.upload(&x)?,
    );
    let mut force = stream.zeros::<f64>(3 * nodes)?;
    timer.run(stream, || {
        stream.fill(&mut force, 0.0)?;
        bar_forces(stream, n, &bars, &x, &mut force)
    })?;
    Ok((n.to_string(), checksum(force.to_vec()?)))
}

/// Label 0 is the background.
#[kernel]
fn measure_regions(
    [i, j]: [usize; 2],
    labels: &View<u16, 2>,
    image: &View<u16, 2>,
    area: &[Atomic<u32>],
    total: &[Atomic<u64>],
    peak: &[Atomic<u32>],
) {
    let label = labels[[i, j]] as usize;
    if label != 0 {
        area[label].fetch_add(1);
        total[label].fetch_add(image[[i, j]] as u64);
        peak[label].fetch_max(image[[i, j]] as u32);
    }
}

fn zonal(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (rows, cols, regions) = (347, 463, 211);
    let label = |c: usize| {
        let patch = c / cols / 13 * 100 + c % cols / 17;
        if noise(1, patch) < 0.3 {
            0
        } else {
            pick(2, patch, regions) as u16
        }
    };
    let labels: Vec<u16> = (0..rows * cols).map(label).collect();
    let image: Vec<u16> = (0..rows * cols).map(|c| pick(3, c, 4096) as u16).collect();
    let labels = stream.upload_nd(&labels, [rows, cols], Layout::RowMajor)?;
    let image = stream.upload_nd(&image, [rows, cols], Layout::RowMajor)?;
    let (mut area, mut peak) = (stream.zeros::<u32>(regions)?, stream.zeros::<u32>(regions)?);
    let mut total = stream.zeros::<u64>(regions)?;
    timer.run(stream, || {
        stream.fill(&mut area, 0)?;
        stream.fill(&mut total, 0)?;
        stream.fill(&mut peak, 0)?;
        measure_regions(
            stream,
            [rows, cols],
            &labels,
            &image,
            &mut area,
            &mut total,
            &mut peak,
        )
    })?;
    let total = checksum(total.to_vec()?.into_iter().map(|t| t as f64));
    Ok((
        format!("{rows}x{cols}"),
        checksum(area.to_vec()?) + total / 2048.0 + checksum(peak.to_vec()?),
    ))
}

// 10. A loop that diverges.

#[portable]
struct Lcg {
    state: u64,
}

#[portable]
impl Lcg {
    fn uniform(&mut self) -> f64 {
        self.state = self
            .state
            .wrapping_mul(6364136223846793005)
            .wrapping_add(1442695040888963407);
        ((self.state >> 40) as f64 + 0.5) / 16_777_216.0
    }
}

/// Follows a photon through a slab, until it leaves or is absorbed.
#[kernel]
fn scatter_photon(i: usize, thickness: f64, albedo: f64, path: &mut [f64], collisions: &mut [u32]) {
    let mut rng = Lcg {
        state: (i as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15),
    };
    let (mut depth, mut mu, mut travelled, mut count) = (0.0, 1.0, 0.0, 0);
    loop {
        let step = -rng.uniform().ln();
        depth += mu * step;
        travelled += step;
        if depth < 0.0 || depth > thickness || rng.uniform() > albedo {
            break;
        }
        mu = 2.0 * rng.uniform() - 1.0;
        count += 1;
    }
    path[i] = travelled;
    collisions[i] = count;
}

fn photons(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 12_345;
    let (mut path, mut collisions) = (stream.zeros::<f64>(n)?, stream.zeros::<u32>(n)?);
    timer.run(stream, || {
        scatter_photon(stream, n, 5.0, 0.93, &mut path, &mut collisions)
    })?;
    Ok((
        n.to_string(),
        checksum(path.to_vec()?) + checksum(collisions.to_vec()?),
    ))
}

/// The series of the lower incomplete gamma function, without its factor of `x^a exp(-x)`.
#[portable]
fn gamma_series(a: f32, x: f32) -> f32 {
    let mut term = 1.0 / a;
    let mut sum = term;
    for k in 1..200 {
        term *= x / (a + k as f32);
        sum += term;
        if term < 1e-7 * sum {
            return sum;
        }
    }
    f32::NAN
}

#[kernel]
fn lower_gamma(i: usize, a: &[f32], x: &[f32], out: &mut [f32]) {
    out[i] = if x[i] <= 0.0 {
        0.0
    } else {
        gamma_series(a[i], x[i]) * (a[i] * x[i].ln() - x[i]).exp()
    };
}

fn gamma(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 23_456;
    let (a, x) = (
        stream.upload(&singles(1, n, 0.5, 4.0))?,
        stream.upload(&singles(2, n, -0.5, 12.0))?,
    );
    let mut out = stream.zeros::<f32>(n)?;
    timer.run(stream, || lower_gamma(stream, n, &a, &x, &mut out))?;
    Ok((n.to_string(), checksum(out.to_vec()?)))
}

// 11. Elementary functions.

/// In hectopascals, over water or over ice.
#[portable]
fn saturation_pressure(kelvin: f32) -> f32 {
    let celsius = kelvin - 273.15;
    if celsius >= 0.0 {
        6.112 * (17.67 * celsius / (celsius + 243.5)).exp()
    } else {
        6.112 * (22.46 * celsius / (celsius + 272.62)).exp()
    }
}

#[kernel]
fn equivalent_temperature(i: usize, t: &[f32], p: &[f32], humidity: &[f32], out: &mut [f32]) {
    let e = humidity[i] * saturation_pressure(t[i]);
    let r = 0.622 * e / (p[i] - e);
    let condensation = 2840.0 / (3.5 * t[i].ln() - e.ln() - 4.805) + 55.0;
    let theta = t[i] * (1000.0 / p[i]).powf(0.2854 * (1.0 - 0.28 * r));
    out[i] = theta * ((3376.0 / condensation - 2.54) * r * (1.0 + 0.81 * r)).exp();
}

fn theta_e(stream: &Stream, timer: &mut Timer) -> Outcome {
    let n = 181 * 360;
    let field = |seed, low, high| stream.upload(&singles(seed, n, low, high));
    let (t, p, humidity) = (
        field(1, 245.0, 305.0)?,
        field(2, 600.0, 1020.0)?,
        field(3, 0.1, 1.0)?,
    );
    let mut out = stream.zeros::<f32>(n)?;
    timer.run(stream, || {
        equivalent_temperature(stream, n, &t, &p, &humidity, &mut out)
    })?;
    Ok((n.to_string(), checksum(out.to_vec()?)))
}

#[kernel]
fn diffract(
    k: usize,
    waves: &[[f64; 3]],
    atoms: &[[f64; 3]],
    charges: &[f64],
    intensity: &mut [f64],
) {
    let [kx, ky, kz] = waves[k];
    let (mut real, mut imaginary) = (0.0, 0.0);
    for (atom, q) in atoms.iter().zip(charges) {
        let (sin, cos) = (kx * atom[0] + ky * atom[1] + kz * atom[2]).sin_cos();
        real += q * cos;
        imaginary += q * sin;
    }
    intensity[k] =
        (real * real + imaginary * imaginary) * (-0.05 * (kx * kx + ky * ky + kz * kz)).exp();
}

fn structure(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (n, m) = (342, 217);
    let waves: Vec<[f64; 3]> = (0..n)
        .map(|k| from_fn(|d| 6.0 * noise(1, 3 * k + d) - 3.0))
        .collect();
    let atoms: Vec<[f64; 3]> = (0..m)
        .map(|a| from_fn(|d| 18.6 * noise(2, 3 * a + d)))
        .collect();
    let (waves, atoms) = (stream.upload(&waves)?, stream.upload(&atoms)?);
    let (charges, mut intensity) = (
        stream.upload(&random(3, m, -1.0, 1.0))?,
        stream.zeros::<f64>(n)?,
    );
    timer.run(stream, || {
        diffract(stream, n, &waves, &atoms, &charges, &mut intensity)
    })?;
    Ok((format!("{n}x{m}"), checksum(intensity.to_vec()?)))
}

// 12. A time loop of small kernels, with a reduction.

#[kernel]
fn helmholtz([i, j]: [usize; 2], rows: usize, cols: usize, p: &[f64], ap: &mut [f64]) {
    let c = i * cols + j;
    let mut sum = 4.1 * p[c];
    if i > 0 {
        sum -= p[c - cols];
    }
    if i + 1 < rows {
        sum -= p[c + cols];
    }
    if j > 0 {
        sum -= p[c - 1];
    }
    if j + 1 < cols {
        sum -= p[c + 1];
    }
    ap[c] = sum;
}

#[kernel(reduce = Sum)]
fn inner_product(i: usize, a: &[f64], b: &[f64]) -> f64 {
    a[i] * b[i]
}

#[kernel(reduce = Sum)]
fn descend(i: usize, alpha: f64, p: &[f64], ap: &[f64], x: &mut [f64], r: &mut [f64]) -> f64 {
    x[i] += alpha * p[i];
    r[i] -= alpha * ap[i];
    r[i] * r[i]
}

#[kernel]
fn redirect(i: usize, beta: f64, r: &[f64], p: &mut [f64]) {
    p[i] = r[i] + beta * p[i];
}

fn conjugate(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (rows, cols, steps) = (97, 123, 35);
    let n = rows * cols;
    let b = stream.upload(&random(1, n, -1.0, 1.0))?;
    let zeros = || stream.zeros::<f64>(n);
    let (mut x, mut r, mut p, mut ap) = (zeros()?, zeros()?, zeros()?, zeros()?);
    timer.run(stream, || {
        stream.fill(&mut x, 0.0)?;
        stream.copy(&b, &mut r)?;
        stream.copy(&b, &mut p)?;
        let mut rr = inner_product(stream, n, &r, &r)?.get()?;
        for _ in 0..steps {
            helmholtz(stream, [rows, cols], rows, cols, &p, &mut ap)?;
            let alpha = rr / inner_product(stream, n, &p, &ap)?.get()?;
            let next = descend(stream, n, alpha, &p, &ap, &mut x, &mut r)?.get()?;
            redirect(stream, n, next / rr, &r, &mut p)?;
            rr = next;
        }
        Ok(())
    })?;
    Ok((format!("{steps}x{rows}x{cols}"), checksum(x.to_vec()?)))
}

const GRAVITY: f32 = 9.81;

#[portable]
fn wave_speed(h: f32, hu: f32) -> f32 {
    (hu / h).abs() + (GRAVITY * h).sqrt()
}

#[kernel(reduce = Max)]
fn fastest_wave(i: usize, h: &[f32], hu: &[f32]) -> f32 {
    wave_speed(h[i], hu[i])
}

#[kernel]
fn rusanov(face: usize, h: &[f32], hu: &[f32], mass: &mut [f32], momentum: &mut [f32]) {
    let (l, r) = (face.saturating_sub(1), face.min(h.len() - 1));
    let a = wave_speed(h[l], hu[l]).max(wave_speed(h[r], hu[r]));
    let push = |c: usize| hu[c] * hu[c] / h[c] + 0.5 * GRAVITY * h[c] * h[c];
    mass[face] = 0.5 * (hu[l] + hu[r] - a * (h[r] - h[l]));
    momentum[face] = 0.5 * (push(l) + push(r) - a * (hu[r] - hu[l]));
}

#[kernel]
fn apply_fluxes(
    i: usize,
    ratio: f32,
    mass: &[f32],
    momentum: &[f32],
    h: &mut [f32],
    hu: &mut [f32],
) {
    h[i] -= ratio * (mass[i + 1] - mass[i]);
    hu[i] -= ratio * (momentum[i + 1] - momentum[i]);
}

fn dam_break(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (n, steps) = (9001, 45);
    let start: Vec<f32> = (0..n)
        .map(|i| (if i < n / 3 { 2.0 } else { 1.0 } + 0.125 * noise(1, i)) as f32)
        .collect();
    let start = stream.upload(&start)?;
    let (mut h, mut hu) = (stream.zeros::<f32>(n)?, stream.zeros::<f32>(n)?);
    let (mut mass, mut momentum) = (stream.zeros::<f32>(n + 1)?, stream.zeros::<f32>(n + 1)?);
    timer.run(stream, || {
        stream.copy(&start, &mut h)?;
        stream.fill(&mut hu, 0.0)?;
        for _ in 0..steps {
            let ratio = 0.45 / fastest_wave(stream, n, &h, &hu)?.get()?;
            rusanov(stream, n + 1, &h, &hu, &mut mass, &mut momentum)?;
            apply_fluxes(stream, n, ratio, &mass, &momentum, &mut h, &mut hu)?;
        }
        Ok(())
    })?;
    Ok((
        format!("{steps}x{n}"),
        checksum(h.to_vec()?) + 50.0 * checksum(hu.to_vec()?),
    ))
}

// A mini-app: D2Q9 lattice Boltzmann flow past a cylinder in a channel.

const CX: [i32; 9] = [0, 1, 0, -1, 0, 1, -1, -1, 1];
const CY: [i32; 9] = [0, 0, 1, 0, -1, 1, 1, -1, -1];
const OPPOSITE: [usize; 9] = [0, 3, 4, 1, 2, 7, 8, 5, 6];
const WEIGHTS: [f64; 9] = [
    4.0 / 9.0,
    1.0 / 9.0,
    1.0 / 9.0,
    1.0 / 9.0,
    1.0 / 9.0,
    1.0 / 36.0,
    1.0 / 36.0,
    1.0 / 36.0,
    1.0 / 36.0,
];

#[portable]
fn moments(f: &View<f64, 3>, y: usize, x: usize) -> (f64, f64, f64) {
    let (mut rho, mut mx, mut my) = (0.0, 0.0, 0.0);
    for q in 0..9 {
        rho += f[[q, y, x]];
        mx += CX[q] as f64 * f[[q, y, x]];
        my += CY[q] as f64 * f[[q, y, x]];
    }
    (rho, mx / rho, my / rho)
}

#[kernel]
fn collide(
    [y, x]: [usize; 2],
    omega: f64,
    drive: f64,
    solid: &View<bool, 2>,
    f: &View<f64, 3>,
    post: &mut View<f64, 3>,
) {
    if solid[[y, x]] {
        for q in 0..9 {
            post[[q, y, x]] = f[[OPPOSITE[q], y, x]];
        }
        return;
    }
    let (rho, ux, uy) = moments(f, y, x);
    let ux = ux + drive / omega;
    for q in 0..9 {
        let cu = CX[q] as f64 * ux + CY[q] as f64 * uy;
        let equilibrium =
            WEIGHTS[q] * rho * (1.0 + 3.0 * cu + 4.5 * cu * cu - 1.5 * (ux * ux + uy * uy));
        post[[q, y, x]] = f[[q, y, x]] + omega * (equilibrium - f[[q, y, x]]);
    }
}

#[kernel]
fn pull([y, x]: [usize; 2], post: &View<f64, 3>, f: &mut View<f64, 3>) {
    let (ny, nx) = (post.shape()[1] as i32, post.shape()[2] as i32);
    for q in 0..9 {
        let from_y = (y as i32 - CY[q] + ny) % ny;
        let from_x = (x as i32 - CX[q] + nx) % nx;
        f[[q, y, x]] = post[[q, from_y as usize, from_x as usize]];
    }
}

#[kernel(reduce = Sum)]
fn total_speed([y, x]: [usize; 2], solid: &View<bool, 2>, f: &View<f64, 3>) -> f64 {
    if solid[[y, x]] {
        return 0.0;
    }
    let (_, ux, uy) = moments(f, y, x);
    (ux * ux + uy * uy).sqrt()
}

fn boltzmann(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (ny, nx, steps) = (51, 170, 8);
    let blocked = |c: usize| {
        let (y, x) = (c / nx, c % nx);
        y == 0 || y == ny - 1 || y.abs_diff(24).pow(2) + x.abs_diff(40).pow(2) < 50
    };
    let solid = stream.upload_nd(
        &(0..ny * nx).map(blocked).collect::<Vec<_>>(),
        [ny, nx],
        Layout::RowMajor,
    )?;
    let start: Vec<f64> = (0..9 * ny * nx)
        .map(|k| WEIGHTS[k / (ny * nx)] * (1.0 + 0.1 * noise(1, k)))
        .collect();
    let mut f = stream.upload_nd(&start, [9, ny, nx], Layout::RowMajor)?;
    let mut post = stream.zeros_nd([9, ny, nx], Layout::RowMajor)?;
    let mut speed = 0.0;
    timer.run(stream, || {
        for _ in 0..steps {
            collide(stream, [ny, nx], 1.2, 1e-5, &solid, &f, &mut post)?;
            pull(stream, [ny, nx], &post, &mut f)?;
        }
        speed = total_speed(stream, [ny, nx], &solid, &f)?.get()?;
        Ok(())
    })?;
    Ok((
        format!("{steps}x{ny}x{nx}"),
        checksum(f.to_vec()?) + 1000.0 * speed,
    ))
}

// A mini-app: Lennard-Jones dynamics in a periodic box, with a neighbour list.

const MOST_NEIGHBOURS: usize = 120;

#[portable]
fn separation(a: [f64; 3], b: [f64; 3], side: f64) -> ([f64; 3], f64) {
    let mut r = [0.0; 3];
    for d in 0..3 {
        r[d] = a[d] - b[d];
        r[d] -= side * (r[d] / side).round();
    }
    (r, r[0] * r[0] + r[1] * r[1] + r[2] * r[2])
}

#[kernel]
fn list_neighbours(
    i: usize,
    side: f64,
    reach: f64,
    x: &[[f64; 3]],
    list: &mut View<u32, 2>,
    counts: &mut [u32],
) {
    let mut count = 0;
    for j in 0..x.len() {
        let (_, r2) = separation(x[i], x[j], side);
        if j != i && r2 < reach * reach && count < MOST_NEIGHBOURS {
            list[[i, count]] = j as u32;
            count += 1;
        }
    }
    counts[i] = count as u32;
}

#[kernel(reduce = Sum)]
fn pair_forces(
    i: usize,
    side: f64,
    cutoff: f64,
    x: &[[f64; 3]],
    list: &View<u32, 2>,
    counts: &[u32],
    force: &mut [[f64; 3]],
) -> f64 {
    let (mut total, mut energy) = ([0.0; 3], 0.0);
    for k in 0..counts[i] as usize {
        let (r, r2) = separation(x[i], x[list[[i, k]] as usize], side);
        if r2 < cutoff * cutoff {
            let inverse2 = 1.0 / r2;
            let inverse6 = inverse2 * inverse2 * inverse2;
            for d in 0..3 {
                total[d] += 48.0 * inverse6 * (inverse6 - 0.5) * inverse2 * r[d];
            }
            energy += 2.0 * inverse6 * (inverse6 - 1.0);
        }
    }
    force[i] = total;
    energy
}

#[kernel]
fn leapfrog(i: usize, dt: f64, force: &[[f64; 3]], v: &mut [[f64; 3]], x: &mut [[f64; 3]]) {
    for d in 0..3 {
        v[i][d] += dt * force[i][d];
        x[i][d] += dt * v[i][d];
    }
}

fn lennard_jones(stream: &Stream, timer: &mut Timer) -> Outcome {
    let (cells, spacing, steps) = (7usize, 1.1, 6);
    let (n, side) = (cells.pow(3), cells as f64 * spacing);
    let site = |i: usize| {
        from_fn(|d| spacing * (i / cells.pow(d as u32) % cells) as f64 + 0.1 * noise(1, 3 * i + d))
    };
    let x: Vec<[f64; 3]> = (0..n).map(site).collect();
    let v: Vec<[f64; 3]> = (0..n)
        .map(|i| from_fn(|d| noise(2, 3 * i + d) - 0.5))
        .collect();
    let (mut x, mut v, mut force) = (
        stream.upload(&x)?,
        stream.upload(&v)?,
        stream.zeros::<[f64; 3]>(n)?,
    );
    let mut list = stream.zeros_nd([n, MOST_NEIGHBOURS], Layout::RowMajor)?;
    let mut counts = stream.zeros::<u32>(n)?;
    let mut energy = 0.0;
    timer.run(stream, || {
        list_neighbours(stream, n, side, 2.8, &x, &mut list, &mut counts)?;
        for _ in 0..steps {
            energy = pair_forces(stream, n, side, 2.5, &x, &list, &counts, &mut force)?.get()?;
            leapfrog(stream, n, 0.004, &force, &mut v, &mut x)?;
        }
        Ok(())
    })?;
    Ok((
        format!("{steps}x{n}"),
        checksum(v.to_vec()?.into_iter().flatten()) + energy.abs(),
    ))
}
