//! `isotach` alone: the devices, and a few speeds beside the machine's limits.

use std::time::Instant;

use isotach::prelude::*;
use isotach_kernels::cg::{Options, Solver};
use isotach_kernels::sparse::{Csr, Stencil};

use crate::bench::{self, Harness, Row, Work, Workload, label};
use crate::devices;
use crate::failure::Result;
use crate::output::{self, duration};

/// Arrays are several times a usual cache, or tiny in a debug build so that it ends as soon.
const SHRINK: usize = if cfg!(debug_assertions) { 8 } else { 1 };
const LENGTH: usize = (256 / SHRINK).pow(3);
const SIDE: usize = 96 / SHRINK;
const BODIES: usize = 4096 / SHRINK / SHRINK;

/// Independent chains of a multiplication and an addition: enough to hide their latency.
const CHAINS: usize = 3;
const ROUNDS: usize = 4096 / SHRINK;

#[kernel]
fn arithmetic(i: usize, a: f32, out: &mut [f32]) {
    let (mut x, mut y, mut z) = (out[i], out[i] + 1.0, out[i] + 2.0);
    for _ in 0..ROUNDS {
        x = x.mul_add(a, a);
        y = y.mul_add(a, a);
        z = z.mul_add(a, a);
    }
    out[i] = x + y + z;
}

#[kernel(reduce = BitOr)]
fn read(i: usize, a: &[u64], b: &[u64], c: &[u64]) -> u64 {
    a[i] | b[i] | c[i]
}

#[kernel]
fn update(i: usize, a: &mut [u64], b: &mut [u64]) {
    a[i] += 1;
    b[i] += 1;
}

pub fn run() -> Result {
    bench::warn_if_unoptimised();
    devices::run(false)?;
    let device = devices::open(None, None)?;
    let stream = device.stream();
    let (memory, arithmetic) = (memory_limit(&stream)?, arithmetic_limit(&stream)?);
    output::line(format!(
        "\nMeasured limits of {}: {} of memory, {} in f32.\n",
        device.name(),
        memory.speed(),
        arithmetic.speed()
    ))?;

    output::line(table_line([
        "workload", "size", "time", "speed", "limit", "share",
    ]))?;
    let show = |name: &str, size: &[usize], row: &Row| {
        let limit = if matches!(row.work, Work::Flops(_)) {
            &arithmetic
        } else {
            &memory
        };
        let share = format!("{:.0}%", 100.0 * row.rate() / limit.rate());
        output::line(table_line([
            name,
            &label(size),
            &duration(row.seconds),
            &row.speed(),
            &limit.speed(),
            &share,
        ]))
    };
    for (name, size) in [
        ("triad", &[LENGTH][..]),
        ("dot", &[LENGTH]),
        ("spmv", &[SIDE; 3]),
        ("nbody", &[BODIES]),
    ] {
        let workload = Workload::named(name).expect("the tour names only workloads that exist");
        show(name, size, &workload.measure(&stream, size)?[0])?;
    }
    let (row, words) = solve(&stream)?;
    show("solve", &[SIDE; 3], &row)?;
    output::line(format!(
        "\n{words}\nA share passes 100% where part of the data stays in cache."
    ))?;
    output::line("Next: `isotach solve FILE.mtx`, `isotach bench` or `isotach --help`.")
}

fn table_line([name, size, time, speed, limit, share]: [&str; 6]) -> String {
    format!("{name:<9}{size:>10}{time:>10}{speed:>14}{limit:>14}{share:>7}")
}

/// The faster of reading alone and of updating in place.
fn memory_limit(stream: &Stream) -> Result<Row> {
    let mut harness = Harness::default();
    let [mut a, mut b, mut c] = [
        stream.zeros::<u64>(LENGTH)?,
        stream.zeros(LENGTH)?,
        stream.zeros(LENGTH)?,
    ];
    // Pages that were never written may all be one page of zeros.
    [&mut a, &mut b, &mut c]
        .into_iter()
        .try_for_each(|buffer| stream.fill(buffer, 1))?;
    harness.time(Work::Bytes(24 * LENGTH), &mut 0.0, |_| {
        read(stream, LENGTH, &a, &b, &c)?;
        Ok(stream.wait()?)
    })?;
    harness.time(Work::Bytes(32 * LENGTH), &mut 0.0, |_| {
        update(stream, LENGTH, &mut a, &mut b)?;
        Ok(stream.wait()?)
    })?;
    Ok(harness
        .rows
        .into_iter()
        .max_by(|a, b| a.rate().total_cmp(&b.rate()))
        .expect("two rows were timed"))
}

fn arithmetic_limit(stream: &Stream) -> Result<Row> {
    let (mut harness, n) = (Harness::default(), 4 * BODIES);
    harness.time(
        Work::Flops(2 * CHAINS * ROUNDS * n),
        &mut stream.zeros::<f32>(n)?,
        |out| {
            arithmetic(stream, n, 0.5, out)?;
            Ok(stream.wait()?)
        },
    )?;
    Ok(harness.rows.remove(0))
}

/// Solves the 7-point Laplacian once, and says how it went.
fn solve(stream: &Stream) -> Result<(Row, String)> {
    let matrix = Csr::laplacian(Stencil::SevenPoint, SIDE)?;
    let mut solver = Solver::new(stream, &matrix)?;
    let (b, mut x) = (
        stream.upload(&matrix.row_sums()?)?,
        stream.zeros::<f64>(matrix.rows())?,
    );
    stream.wait()?;
    let start = Instant::now();
    let report = solver.solve(stream, &b, &mut x, Options::default())?;
    let seconds = start.elapsed().as_secs_f64();
    let (iterations, residual) = (report.iterations, solver.residual(stream, &b, &x)?);
    let row = Row {
        baseline: None,
        work: Work::Bytes(iterations * solver.bytes_per_iteration()),
        seconds,
        checksum: residual,
    };
    Ok((
        row,
        format!(
            "The solve took {iterations} iterations for {} unknowns, to a residual of {residual:.1e}.",
            matrix.rows()
        ),
    ))
}
