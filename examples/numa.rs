//! SAXPY's bandwidth with threads pinned or not, and with pages first touched by all threads or by one.
//!
//! A page lands in the NUMA domain of the thread that first touches it. A buffer is touched by the
//! threads that will work on it; a `Vec` that one thread fills lies in one domain. With a single
//! domain the four rows should be alike, but for the huge pages that buffers get.

mod check;

use std::time::Instant;

use check::{Outcome, check};
use isotach::DeviceOptions;
use isotach::prelude::*;

/// 512 MiB in each array, to be far beyond any cache.
const LEN: usize = 1 << 27;
const REPETITIONS: usize = 12;

#[kernel]
fn saxpy(i: usize, a: f32, x: &[f32], y: &mut [f32]) {
    y[i] += a * x[i];
}

#[kernel(reduce = Sum)]
fn count_others(i: usize, expected: f32, y: &[f32]) -> usize {
    usize::from(y[i] != expected)
}

/// The best bandwidth in GB/s, and the number of wrong elements.
fn measure(
    stream: &Stream,
    x: &impl Input<f32>,
    y: &mut impl Output<f32>,
) -> isotach::Result<(f64, usize)> {
    stream.wait()?;
    let mut best = f64::INFINITY;
    for _ in 0..REPETITIONS {
        let start = Instant::now();
        saxpy(stream, LEN, 2.0, x, y)?;
        stream.wait()?;
        best = best.min(start.elapsed().as_secs_f64());
    }
    let wrong = count_others(stream, LEN, 1.0 + 2.0 * REPETITIONS as f32, y)?.get()?;
    Ok((12.0 * LEN as f64 / best / 1e9, wrong))
}

fn main() -> Outcome {
    let mut wrong = 0;
    for pin in [true, false] {
        let device = Device::open_with("cpu", &DeviceOptions::new().pin(pin))?;
        let (stream, info) = (device.stream(), device.info());
        if pin {
            println!("{}, {} threads", info.model, info.compute_units);
            info.details
                .iter()
                .for_each(|(name, value)| println!("{name}: {value}"));
            println!("\nthreads   first touch     GB/s");
        }
        let ones = || -> isotach::Result<Buffer<f32>> {
            let mut buffer = stream.zeros(LEN)?;
            stream.fill(&mut buffer, 1.0).map(|()| buffer)
        };
        let serial = measure(&stream, &vec![1.0; LEN], &mut vec![1.0; LEN])?;
        let parallel = measure(&stream, &ones()?, &mut ones()?)?;
        for (touch, (bandwidth, errors)) in [("parallel", parallel), ("serial", serial)] {
            println!(
                "{:<9} {touch:<11} {bandwidth:>8.1}",
                if pin { "pinned" } else { "unpinned" }
            );
            wrong += errors;
        }
    }
    check("wrong elements", wrong as f64, 0.0, 0.0)
}
