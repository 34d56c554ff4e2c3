//! Races Isotach against the hand-written twins.

use std::time::Instant;

use isotach::prelude::*;
use isotach_kernels::cg::{Options, Solver};
use isotach_kernels::sparse::{Csr, Matrix, Stencil};

use super::twins::{THREADS, Twin, Twins};
use crate::bench::inputs::{hash, uniform};
use crate::bench::workloads::{dot::dot, stencil::stencil, triad::triad};
use crate::failure::{Failure, Result};
use crate::output::{self, duration, rounded};

/// The first run compiles, and the second makes a graph.
const WARM_UPS: usize = 2;
const ROUNDS: usize = 7;
/// Further rounds are run until this time has passed, or there have been so many.
const PATIENCE_SECONDS: f64 = 0.25;
const MOST_ROUNDS: usize = 200;

const LEAST_SHARE_OF_COPY: f64 = 0.9;
const MOST_OVER_TWIN: f64 = 1.1;
const LONGEST_LAUNCH_SECONDS: f64 = 2e-6;

/// How far a twin's floats may be from Isotach's, over the largest. They are summed in other orders.
const TOLERANCE: f64 = 1e-8;

/// Which aim a job has, besides its twin's time.
#[derive(Clone, Copy)]
enum Bound {
    /// It must read and write so many bytes.
    Memory(usize),
    /// It is so many launches, and its times are for one.
    Launches(usize),
    /// It is too short for either.
    Latency,
}

struct Race {
    size: String,
    bound: Bound,
    /// The best times of Isotach and of the twin.
    seconds: [f64; 2],
}

type Job = fn(&Stream, &Twins<'_>, usize) -> Result<Race>;

/// The first gives the bandwidth that the others aim at.
const JOBS: [(&str, Job); 9] = [
    ("copy", race_copy),
    ("triad", race_triad),
    ("dot", race_dot),
    ("stencil", race_stencil),
    ("spmv", race_spmv),
    ("cg", race_cg),
    ("scan", race_scan),
    ("short scan", race_short_scan),
    ("launch", race_launch),
];

/// Prints a line for each job, whose vectors have `size` elements. A missed aim is no failure.
pub fn run(device: &Device, size: usize) -> Result {
    let stream = device.stream();
    let Some(twins) = Twins::compile(&stream)? else {
        return output::line(format!("{device} has no twins, which need CUDA or HIP"));
    };
    let head = ["job", "size", "isotach", "twin", "ratio", "GB/s", "of copy"];
    print(head.map(String::from), "aims")?;
    let (mut copy_speed, mut failed) = (None, Vec::new());
    for (number, (name, job)) in JOBS.into_iter().enumerate() {
        match job(&stream, &twins, size) {
            Ok(race) => {
                if let (0, Bound::Memory(bytes)) = (number, race.bound) {
                    copy_speed = Some(bytes as f64 / race.seconds[1]);
                }
                let (cells, verdict) = judge(name, race, copy_speed);
                print(cells, &verdict)?;
            }
            Err(failure) => {
                output::line(format!("{name:<11}failed: {failure}"))?;
                failed.push(name);
            }
        }
    }
    output::line(format!(
        "Times are the minima of at least {ROUNDS} interleaved rounds, each with a wait. The aims are {MOST_OVER_TWIN} times the twin's time,\n\
         {}% of the bandwidth of the copy's twin, and {} for a replayed launch.",
        100.0 * LEAST_SHARE_OF_COPY,
        duration(LONGEST_LAUNCH_SECONDS)
    ))?;
    match failed.is_empty() {
        true => Ok(()),
        false => Err(Failure::Unmet(format!(
            "these races failed: {}",
            failed.join(", ")
        ))),
    }
}

fn print([job, size, own, twin, ratio, speed, share]: [String; 7], verdict: &str) -> Result {
    output::line(format!(
        "{job:<11}{size:>14}{own:>10}{twin:>10}{ratio:>7}{speed:>8}{share:>9}  {verdict}"
    ))
}

/// A race's cells, and which aims it has missed.
fn judge(name: &str, race: Race, copy_speed: Option<f64>) -> ([String; 7], String) {
    let [mut own, mut twin] = race.seconds;
    let (ratio, mut speed, mut share) = (own / twin, None, None);
    let mut missed = Vec::from_iter((ratio > MOST_OVER_TWIN).then_some("twin"));
    match race.bound {
        Bound::Memory(bytes) => {
            speed = Some(bytes as f64 / own);
            share = speed.zip(copy_speed).map(|(speed, copy)| speed / copy);
            let is_short = share.is_some_and(|share| share < LEAST_SHARE_OF_COPY);
            missed.extend(is_short.then_some("bandwidth"));
        }
        Bound::Launches(count) => {
            (own, twin) = (own / count as f64, twin / count as f64);
            missed.extend((own >= LONGEST_LAUNCH_SECONDS).then_some("launch"));
        }
        Bound::Latency => {}
    }
    let cells = [
        name.to_owned(),
        race.size,
        duration(own),
        duration(twin),
        format!("{ratio:.2}"),
        speed.map_or(String::new(), |speed| rounded(speed / 1e9)),
        share.map_or(String::new(), |share| format!("{:.0}%", 100.0 * share)),
    ];
    match missed.is_empty() {
        true => (cells, "met".to_owned()),
        false => (cells, format!("missed: {}", missed.join(", "))),
    }
}

/// The best times of Isotach's side and of the twin, which take turns to go first.
///
/// Each run is waited for, since Isotach would fuse the repetitions of one batch.
fn time<T: Element>(
    stream: &Stream,
    twin: &mut Twin<'_, T>,
    mut own: impl FnMut() -> isotach::Result<()>,
) -> Result<[f64; 2]> {
    let (mut best, mut begin) = ([f64::INFINITY; 2], Instant::now());
    for round in 0..WARM_UPS + MOST_ROUNDS {
        if round == WARM_UPS {
            (best, begin) = ([f64::INFINITY; 2], Instant::now());
        } else if round >= WARM_UPS + ROUNDS && begin.elapsed().as_secs_f64() > PATIENCE_SECONDS {
            break;
        }
        for side in [round % 2, 1 - round % 2] {
            let start = Instant::now();
            match side {
                0 => own().and_then(|()| stream.wait())?,
                _ => twin.run()?,
            }
            best[side] = best[side].min(start.elapsed().as_secs_f64());
        }
    }
    Ok(best)
}

/// Fails unless the two sides have done the same job.
fn compare<T: Copy + Into<f64>>(own: &[T], twin: &[T], tolerance: f64) -> Result {
    assert_eq!(own.len(), twin.len());
    let largest = own
        .iter()
        .fold(0.0, |most: f64, &x| most.max(x.into().abs()));
    for (index, (&own, &twin)) in own.iter().zip(twin).enumerate() {
        let (own, twin): (f64, f64) = (own.into(), twin.into());
        let difference = (own - twin).abs();
        if !difference.is_finite() || difference > tolerance * largest {
            return Err(Failure::Unmet(format!(
                "element {index} is {own}, and the twin's is {twin}"
            )));
        }
    }
    Ok(())
}

impl Race {
    fn new(size: impl ToString, bound: Bound, seconds: [f64; 2]) -> Result<Self> {
        Ok(Self {
            size: size.to_string(),
            bound,
            seconds,
        })
    }
}

fn vector(stream: &Stream, len: usize, sequence: usize) -> Result<Buffer<f64>> {
    Ok(stream.upload(&uniform::<f64>(len, sequence))?)
}

/// The even side of a square or a cube of about so many points.
fn side(points: usize, axes: u32) -> usize {
    2 * ((points as f64).powf(1.0 / f64::from(axes)) / 2.0).round() as usize
}

fn race_copy(stream: &Stream, twins: &Twins<'_>, n: usize) -> Result<Race> {
    let (from, mut to) = (vector(stream, n, 0)?, stream.zeros(n)?);
    let mut twin = twins.copy(&from)?;
    let seconds = time(stream, &mut twin, || stream.copy(&from, &mut to))?;
    compare(&to.to_vec()?, &twin.output.to_vec()?, 0.0)?;
    Race::new(n, Bound::Memory(16 * n), seconds)
}

fn race_triad(stream: &Stream, twins: &Twins<'_>, n: usize) -> Result<Race> {
    let (mut a, b, c) = (
        stream.zeros(n)?,
        vector(stream, n, 0)?,
        vector(stream, n, 1)?,
    );
    let mut twin = twins.triad(&b, &c)?;
    let seconds = time(stream, &mut twin, || triad(stream, n, &mut a, &b, &c))?;
    compare(&a.to_vec()?, &twin.output.to_vec()?, TOLERANCE)?;
    Race::new(n, Bound::Memory(24 * n), seconds)
}

fn race_dot(stream: &Stream, twins: &Twins<'_>, n: usize) -> Result<Race> {
    let (x, y, mut total) = (vector(stream, n, 0)?, vector(stream, n, 1)?, 0.0);
    let mut twin = twins.dot(&x, &y)?;
    let seconds = time(stream, &mut twin, || {
        total = dot(stream, n, &x, &y)?.get()?;
        Ok(())
    })?;
    compare(&[total], &twin.output.to_vec()?, TOLERANCE)?;
    Race::new(n, Bound::Memory(16 * n), seconds)
}

fn race_stencil(stream: &Stream, twins: &Twins<'_>, points: usize) -> Result<Race> {
    let n = side(points, 2);
    let a = stream.upload_nd(&uniform::<f64>(n * n, 0), [n, n], Layout::RowMajor)?;
    let mut b = stream.zeros_nd([n, n], Layout::RowMajor)?;
    let mut twin = twins.stencil(&a)?;
    let inside = || [1..n - 1, 1..n - 1];
    let seconds = time(stream, &mut twin, || stencil(stream, inside(), &a, &mut b))?;
    compare(&b.to_vec()?, &twin.output.to_vec()?, TOLERANCE)?;
    Race::new(format!("{n}x{n}"), Bound::Memory(16 * n * n), seconds)
}

fn race_spmv(stream: &Stream, twins: &Twins<'_>, size: usize) -> Result<Race> {
    let n = side(size / 16, 3);
    let matrix = Csr::laplacian(Stencil::TwentySevenPoint, n)?;
    let (a, rows) = (Matrix::new(stream, &matrix)?, matrix.rows());
    let (x, mut y) = (vector(stream, rows, 0)?, stream.zeros(rows)?);
    let mut twin = twins.spmv(&matrix, &x)?;
    let seconds = time(stream, &mut twin, || a.multiply(stream, &x, &mut y))?;
    compare(&y.to_vec()?, &twin.output.to_vec()?, TOLERANCE)?;
    let bound = Bound::Memory(a.bytes() + 16 * rows);
    Race::new(format!("{n}x{n}x{n}"), bound, seconds)
}

fn race_cg(stream: &Stream, twins: &Twins<'_>, size: usize) -> Result<Race> {
    let n = side(size / 8, 2);
    let matrix = Csr::laplacian(Stencil::FivePoint, n)?;
    let mut solver = Solver::new(stream, &matrix)?;
    let (b, mut x) = (vector(stream, n * n, 0)?, stream.zeros(n * n)?);
    // That is too few to converge, so both sides take them all.
    let (iterations, mut options) = (n.min(512) / 2, Options::default());
    (options.tolerance, options.max_iterations) = (0.0, Some(iterations));
    let mut twin = twins.cg(&matrix, &b, iterations)?;
    let solve = || solver.solve(stream, &b, &mut x, options).map(drop);
    let seconds = time(stream, &mut twin, solve)?;
    compare(&x.to_vec()?, &twin.output.to_vec()?, TOLERANCE)?;
    let bound = Bound::Memory(iterations * solver.bytes_per_iteration());
    Race::new(format!("{n}x{n}"), bound, seconds)
}

fn race_scan(stream: &Stream, twins: &Twins<'_>, n: usize) -> Result<Race> {
    let input = stream.upload(&Vec::from_iter((0..n).map(|i| hash(i, 0))))?;
    let (mut twin, mut sums) = (twins.scan(&input)?, stream.zeros(n)?);
    let scan = || stream.scan(Sum, &input, &mut sums).map(drop);
    let seconds = time(stream, &mut twin, scan)?;
    compare(&sums.to_vec()?, &twin.output.to_vec()?, 0.0)?;
    Race::new(n, Bound::Memory(8 * n), seconds)
}

fn race_short_scan(stream: &Stream, twins: &Twins<'_>, _: usize) -> Result<Race> {
    let race = race_scan(stream, twins, 1 << 14)?;
    Race::new(race.size, Bound::Latency, race.seconds)
}

/// It reads another item's element, so that no two of its launches can fuse.
#[kernel]
fn step(i: usize, to: &mut [u32], from: &[u32]) {
    to[i] = from[(i + 1) % THREADS] + 1;
}

fn race_launch(stream: &Stream, twins: &Twins<'_>, _: usize) -> Result<Race> {
    const LAUNCHES: usize = 1000;
    let first: [u32; THREADS] = std::array::from_fn(|i| hash(i, 0));
    let (mut state, mut other) = (stream.upload(&first)?, stream.zeros(THREADS)?);
    let mut twin = twins.steps(&first, LAUNCHES / 2)?;
    let seconds = time(stream, &mut twin, || {
        (0..LAUNCHES / 2).try_for_each(|_| {
            step(stream, THREADS, &mut other, &state)?;
            step(stream, THREADS, &mut state, &other)
        })
    })?;
    compare(&state.to_vec()?, &twin.output.to_vec()?, 0.0)?;
    Race::new(THREADS, Bound::Launches(LAUNCHES), seconds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_aim_is_met_or_missed_by_its_own_figure() {
        let verdict = |bound, seconds| {
            let race = Race::new(1, bound, seconds).unwrap();
            judge("job", race, Some(1000.0)).1
        };
        assert_eq!(verdict(Bound::Memory(1000), [1.09, 1.0]), "met");
        assert_eq!(verdict(Bound::Memory(1000), [1.0, 0.9]), "missed: twin");
        assert_eq!(verdict(Bound::Memory(890), [1.0, 1.0]), "missed: bandwidth");
        assert_eq!(verdict(Bound::Launches(1000), [1.9e-3, 2e-3]), "met");
        assert_eq!(
            verdict(Bound::Launches(1000), [2.1e-3, 1e-3]),
            "missed: twin, launch"
        );
    }

    #[test]
    fn a_twin_with_another_answer_is_caught() {
        assert!(compare(&[1.0, 0.0], &[1.0, 1e-9], TOLERANCE).is_ok());
        for wrong in [1e-7, f64::NAN, f64::INFINITY] {
            assert!(compare(&[1.0, 0.0], &[1.0, wrong], TOLERANCE).is_err());
        }
        assert!(compare(&[u32::MAX], &[u32::MAX - 1], 0.0).is_err());
    }
}
