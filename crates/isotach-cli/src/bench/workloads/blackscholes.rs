//! European option prices: `exp`, `ln`, roots and divisions.

use super::prelude::*;

const RATE: f32 = 0.02;
const VOLATILITY: f32 = 0.3;

/// Formula 26.2.17 of Abramowitz and Stegun.
#[portable]
fn normal_cdf(d: f32) -> f32 {
    let k = 1.0 / d.abs().mul_add(0.231_641_9, 1.0);
    let p = k.mul_add(1.330_274_5, -1.821_255_9).mul_add(k, 1.781_477_9);
    let p = p.mul_add(k, -0.356_563_78).mul_add(k, 0.319_381_53) * k;
    let tail = 0.398_942_3 * (-0.5 * d * d).exp() * p;
    if d > 0.0 { 1.0 - tail } else { tail }
}

#[kernel]
fn blackscholes(
    i: usize,
    spot: &[f32],
    strike: &[f32],
    years: &[f32],
    call: &mut [f32],
    put: &mut [f32],
) {
    let (s, k, t) = (spot[i], strike[i], years[i]);
    let spread = VOLATILITY * t.sqrt();
    let d1 = t.mul_add(RATE + 0.5 * VOLATILITY * VOLATILITY, (s / k).ln()) / spread;
    let (n1, n2) = (normal_cdf(d1), normal_cdf(d1 - spread));
    let discounted = k * (-RATE * t).exp();
    call[i] = s * n1 - discounted * n2;
    put[i] = discounted * (1.0 - n2) - s * (1.0 - n1);
}

pub fn run(harness: &mut Harness, stream: &Stream, size: &[usize]) -> Result {
    let n = size[0];
    let input = |sequence, low: f32, width: f32| {
        let numbers = uniform::<f32>(n, sequence)
            .into_iter()
            .map(|u| width.mul_add(u, low));
        stream.upload(&numbers.collect::<Vec<_>>())
    };
    let (spot, strike, years) = (
        input(0, 5.0, 25.0)?,
        input(1, 1.0, 99.0)?,
        input(2, 0.25, 9.75)?,
    );
    let mut out = [stream.zeros::<f32>(n)?, stream.zeros(n)?];
    harness.time(Work::Items(n), &mut out, |[call, put]| {
        blackscholes(stream, n, &spot, &strike, &years, call, put)?;
        Ok(stream.wait()?)
    })
}
