//! Four launches that the stream can fuse, against one kernel fused by hand.

use super::dot::dot;
use super::prelude::*;
use crate::bench::harness::Checksum;

const STEP: f64 = 0.5;

#[kernel]
fn add_scaled(i: usize, a: f64, x: &[f64], y: &mut [f64]) {
    y[i] += a * x[i];
}

#[kernel]
fn precondition(i: usize, d: &[f64], r: &[f64], z: &mut [f64]) {
    z[i] = d[i] * r[i];
}

#[kernel(reduce = Sum)]
fn fused(
    i: usize,
    a: f64,
    p: &[f64],
    q: &[f64],
    d: &[f64],
    x: &mut [f64],
    r: &mut [f64],
    z: &mut [f64],
) -> f64 {
    let residual = r[i] - a * q[i];
    let preconditioned = d[i] * residual;
    x[i] += a * p[i];
    r[i] = residual;
    z[i] = preconditioned;
    residual * preconditioned
}

/// x, r and z, and then r · z.
struct Outputs([Buffer<f64>; 3], f64);

impl Checksum for Outputs {
    fn numbers(&self) -> Result<Vec<f64>> {
        Ok([self.0.numbers()?, vec![self.1]].concat())
    }
}

pub fn run(harness: &mut Harness, stream: &Stream, size: &[usize]) -> Result {
    let n = size[0];
    let input = |sequence| stream.upload(&uniform::<f64>(n, sequence));
    let (p, q, d) = (input(0)?, input(1)?, input(2)?);
    let outputs = || -> Result<_> { Ok(Outputs([input(3)?, input(4)?, stream.zeros(n)?], 0.0)) };
    let work = Work::Bytes(64 * n);
    harness.time(work, &mut outputs()?, |Outputs([x, r, z], rz)| {
        add_scaled(stream, n, STEP, &p, x)?;
        add_scaled(stream, n, -STEP, &q, r)?;
        precondition(stream, n, &d, r, z)?;
        *rz = dot(stream, n, r, z)?.get()?;
        Ok(stream.wait()?)
    })?;
    harness.time_baseline("fused", work, &mut outputs()?, |Outputs([x, r, z], rz)| {
        *rz = fused(stream, n, STEP, &p, &q, &d, x, r, z)?.get()?;
        Ok(stream.wait()?)
    })
}
