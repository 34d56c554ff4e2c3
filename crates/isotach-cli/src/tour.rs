//! `isotach` alone: the devices, and a few speeds beside the machine's limits.

use std::time::Instant;

use isotach::prelude::*;
use isotach_kernels::cg::{Options, Solver};
use isotach_kernels::sparse::{Csr, Stencil};

use crate::bench::{self, Row, SHRINK, Work, Workload, label, limits};
use crate::devices;
use crate::failure::Result;
use crate::output::{self, duration};

/// Arrays are several times a usual cache.
const LENGTH: usize = (256 / SHRINK).pow(3);
const SIDE: usize = 96 / SHRINK;
const BODIES: usize = 4096 / SHRINK / SHRINK;

pub fn run() -> Result {
    bench::warn_if_unoptimised();
    devices::run(false)?;
    let device = devices::open(None, None)?;
    let stream = device.stream();
    let (memory, arithmetic) = (limits::memory(&stream)?, limits::arithmetic(&stream)?);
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
    let (iterations, residual) = (report.iterations, report.true_residual);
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
