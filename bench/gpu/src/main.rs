//! Times Isotach beside hand-written wgpu and OpenCL code. README.md says how.

mod kernels;
mod opencl;
mod webgpu;

use std::time::Instant;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The elements in `saxpy` and `dot`.
const LARGE: usize = 1 << 24;
const ROUNDS: usize = 9;

fn main() -> Result {
    let run = match std::env::args().nth(1).as_deref() {
        Some("wgpu") => webgpu::run,
        Some("opencl") => opencl::run,
        _ => return Err("usage: peer-gpu wgpu|opencl".into()),
    };
    println!("workload,size,isotach,by hand,ratio");
    run()
}

/// Numbers from 0 to 1.
fn uniform(len: usize, sequence: u32) -> Vec<f32> {
    let number = |k: u32| (k.wrapping_add(sequence << 28).wrapping_mul(2_654_435_769) >> 8) as f32;
    (0..len as u32)
        .map(|k| number(k) / (1 << 24) as f32)
        .collect()
}

/// Runs the two in turn, and prints the best time of each, divided by the `launches` in it.
fn race(
    name: &str,
    size: usize,
    launches: usize,
    sides: [&mut dyn FnMut() -> Result; 2],
) -> Result {
    let (mut best, mut sides) = ([f64::INFINITY; 2], sides);
    for _ in 0..ROUNDS {
        for (best, side) in best.iter_mut().zip(&mut sides) {
            let start = Instant::now();
            side()?;
            *best = best.min(start.elapsed().as_secs_f64() / launches as f64);
        }
    }
    let [ours, theirs] = best;
    println!("{name},{size},{ours:.3e},{theirs:.3e},{:.2}", ours / theirs);
    Ok(())
}

/// Makes sure that both sides did the same work.
fn check(name: &str, ours: &[f32], theirs: &[f32]) -> Result {
    let is_close = |(a, b): (&f32, &f32)| (a - b).abs() <= 1e-3 * a.abs().max(1.0);
    if ours.len() == theirs.len() && ours.iter().zip(theirs).all(is_close) {
        return Ok(());
    }
    Err(format!("{name}: the two sides' results differ").into())
}
