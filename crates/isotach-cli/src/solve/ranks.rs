//! `isotach solve` under `mpirun`.
//!
//! Rank 0 reads, writes and prints, and its exit status is the job's. The others end quietly.

use std::time::Instant;

use isotach::prelude::*;
use isotach::{Error, ErrorKind};
use isotach_kernels::sparse::{Csr, Stencil};
use isotach_mpi::{Partition, Solver, Vector, World, scatter_rows};

use super::memory::{Ranks, check_laplacian};
use super::progress::Meter;
use super::summary::Summary;
use super::{Solution, check_output, conclude, options, print, read_matrix, read_rhs};
use crate::arguments::Solve;
use crate::failure::Result;

/// One rank's part of A x = b.
struct System<'w> {
    stream: Stream,
    solver: Solver<'w>,
    b: Vector<'w, f64>,
    x: Vector<'w, f64>,
}

pub fn run(arguments: &Solve) -> Result {
    let device = arguments.device.as_deref();
    isotach_mpi::run_with_device(device, |world| -> isotach::Result<Result> {
        let mut summary = Summary::default();
        let result = match prepare(world, arguments, &mut summary) {
            // An error from here on may be one rank's alone, and so ends the job.
            Ok(system) => match solve(world, arguments, system)? {
                Some(solution) => conclude(arguments, &solution, &mut summary),
                None => Ok(()),
            },
            Err(failure) => Err(failure),
        };
        Ok(match world.rank() {
            0 => print(arguments, &summary, result),
            _ => Ok(()),
        })
    })
}

/// Each step here fails on all ranks or on none.
fn prepare<'w>(world: &'w World, arguments: &Solve, summary: &mut Summary) -> Result<System<'w>> {
    let threads = arguments.threads.map(usize::from);
    let device = world.agree(world.device_with_threads(threads))?;
    *summary = Summary::new(device.name(), world.size());
    on_root(world, || check_output(arguments))?;
    let (partition, rows) = match (&arguments.file, arguments.laplacian) {
        (Some(path), _) => {
            let whole = on_root(world, || read_matrix(path, summary))?;
            scatter_rows(world, whole.as_ref())?
        }
        (None, side) => laplacian(world, &device, side.map_or(0, usize::from), summary)?,
    };
    let stream = device.stream();
    let b = match &arguments.rhs {
        Some(path) => {
            let whole = on_root(world, || read_rhs(path, partition.total(), summary))?;
            Vector::scatter(&stream, &partition, whole.as_deref())?
        }
        None => {
            let sums = rows.row_sums().and_then(|sums| stream.upload(&sums));
            Vector::new(&partition, world.agree(sums)?)?
        }
    };
    let solver =
        Solver::new(&stream, &partition, &rows).inspect_err(|why| summary.set_refusal(why))?;
    drop(rows);
    let x = Vector::zeros(&stream, &partition);
    let x = world.agree(x.and_then(|x| stream.wait().map(|()| x)))?;
    Ok(System {
        stream,
        solver,
        b,
        x,
    })
}

/// Each rank makes its own rows.
fn laplacian<'w>(
    world: &'w World,
    device: &Device,
    side: usize,
    summary: &mut Summary,
) -> Result<(Partition<'w>, Csr)> {
    let ranks = Ranks {
        all: world.size(),
        on_this_host: world.ranks_on_host(),
    };
    world.agree(check_laplacian(side, device, Some(ranks)))?;
    let points = Stencil::SevenPoint.points(side)?;
    let partition = Partition::new(world, points);
    let rows = world.agree(Csr::laplacian_rows(
        Stencil::SevenPoint,
        side,
        partition.range(),
    ))?;
    summary.set_shape(
        points,
        points,
        world.all_gather(rows.nonzeros()).iter().sum(),
    );
    Ok((partition, rows))
}

/// Runs `work` on rank 0, and fails on every rank if it fails.
fn on_root<T>(world: &World, work: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
    let done = (world.rank() == 0).then(work).transpose();
    let told = |_| Error::new(ErrorKind::InvalidArgument, "rank 0 cannot go on");
    let agreed = world.agree(done.as_ref().map(drop).map_err(told));
    done.and_then(|done| Ok(agreed.map(|()| done)?))
}

/// Gives the solution on rank 0.
fn solve(world: &World, arguments: &Solve, system: System) -> isotach::Result<Option<Solution>> {
    let System {
        stream,
        mut solver,
        b,
        mut x,
    } = system;
    let mut meter = (world.rank() == 0).then(|| Meter::new(arguments.tol));
    let watch = move |progress| meter.iter_mut().for_each(|meter| meter.show(progress));
    let start = Instant::now();
    let report = solver.solve_watched(&stream, &b, &mut x, options(arguments), watch)?;
    let seconds = start.elapsed().as_secs_f64();
    Ok(x.gather()?.map(|x| Solution { report, seconds, x }))
}
