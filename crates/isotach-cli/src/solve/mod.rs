//! `isotach solve`.

mod launcher;
mod memory;
mod progress;
#[cfg(feature = "mpi")]
mod ranks;
mod summary;

use std::fs::{self, File};
use std::path::Path;
use std::time::Instant;

use isotach::prelude::*;
use isotach_kernels::cg::{self, Options, Report, Solver};
use isotach_kernels::market::{self, ReadError};
use isotach_kernels::sparse::{Csr, Stencil};

use crate::arguments::Solve;
use crate::failure::{Failure, Result};
use crate::{devices, output};
pub use launcher::leaves_usage_to_root;
use progress::Meter;
use summary::{Outcome, Summary};

/// What a solve has found.
struct Solution {
    report: Report,
    seconds: f64,
    x: Vec<f64>,
}

pub fn run(arguments: &Solve) -> Result {
    #[cfg(feature = "mpi")]
    if isotach_mpi::is_launched() {
        return ranks::run(arguments);
    }
    #[cfg(not(feature = "mpi"))]
    launcher::warn_of_ranks();
    check_output(arguments)?;
    let device = devices::open(arguments.device.as_deref(), arguments.threads)?;
    let mut summary = Summary::new(device.name(), 1);
    let result = solve(arguments, &device.stream(), &mut summary)
        .and_then(|solution| conclude(arguments, &solution, &mut summary));
    print(arguments, &summary, result)
}

/// Does the work, and notes in `summary` all that it learns, however far it gets.
fn solve(arguments: &Solve, stream: &Stream, summary: &mut Summary) -> Result<Solution> {
    let matrix = match (&arguments.file, arguments.laplacian) {
        (Some(path), _) => read_matrix(path, summary)?,
        (None, side) => {
            let side = side.map_or(0, usize::from);
            memory::check_laplacian(side, stream.device(), None)?;
            Csr::laplacian(Stencil::SevenPoint, side).inspect(|a| summary.set_shape_of(a))?
        }
    };
    let b = match &arguments.rhs {
        Some(path) => read_rhs(path, matrix.rows(), summary)?,
        None => matrix.row_sums()?,
    };
    let mut solver = Solver::new(stream, &matrix).inspect_err(|why| summary.set_refusal(why))?;
    drop(matrix);
    let b = stream.upload(&b)?;
    let mut x = stream.zeros::<f64>(b.len())?;

    stream.wait()?;
    let (start, mut meter) = (Instant::now(), Meter::new(arguments.tol));
    let watch = move |progress| meter.show(progress);
    let report = solver.solve_watched(stream, &b, &mut x, options(arguments), watch)?;
    let seconds = start.elapsed().as_secs_f64();
    Ok(Solution {
        report,
        seconds,
        x: x.to_vec()?,
    })
}

fn options(arguments: &Solve) -> Options {
    let mut options = Options::default();
    options.tolerance = arguments.tol;
    options.max_iterations = arguments.max_iterations;
    options
}

/// Notes the solution, and writes it if it is of use.
fn conclude(arguments: &Solve, solution: &Solution, summary: &mut Summary) -> Result {
    let Solution { report, seconds, x } = solution;
    let options = options(arguments);
    let (outcome, verdict) = judge(report, options);
    summary.set_result(outcome, report, options.tolerance, *seconds, x);
    let is_of_use = outcome == Outcome::Converges
        || outcome == Outcome::IterationLimit && !has_failed_to_approach(report, options);
    if let (Some(path), true) = (&arguments.output, is_of_use) {
        market::write_vector(path, x).map_err(|error| Failure::unwritable(path, error))?;
    }
    verdict
}

/// Prints what is known, whatever the result.
fn print(arguments: &Solve, summary: &Summary, result: Result) -> Result {
    let printed = match summary.outcome {
        Some(_) if arguments.json => output::json(summary),
        Some(_) if summary.iterations.is_some() => output::line(summary),
        _ => Ok(()),
    };
    result.and(printed)
}

fn read_matrix(path: &Path, summary: &mut Summary) -> Result<Csr> {
    read(path, summary, market::read_matrix).inspect(|matrix| summary.set_shape_of(matrix))
}

fn read_rhs(path: &Path, rows: usize, summary: &mut Summary) -> Result<Vec<f64>> {
    read(path, summary, |file| market::read_vector(file, rows))
}

fn read<T>(
    path: &Path,
    summary: &mut Summary,
    parse: impl FnOnce(File) -> std::result::Result<T, ReadError>,
) -> Result<T> {
    File::open(path)
        .map_err(ReadError::from)
        .and_then(parse)
        .map_err(|error| match error {
            ReadError::Complex {
                rows,
                cols,
                nonzeros,
                ..
            } => {
                summary.outcome = Some(Outcome::Complex);
                // A complex right-hand side must not replace the matrix's shape.
                if summary.rows.is_none() {
                    summary.set_shape(rows, cols, nonzeros);
                }
                Failure::Unmet(format!("{}: {error}", path.display()))
            }
            ReadError::Malformed { .. } => {
                summary.outcome = Some(Outcome::Malformed);
                Failure::in_file(path, error)
            }
            _ => Failure::in_file(path, error),
        })
}

/// Whether x is far from a solution, although nobody asked for the solve to be cut short.
fn has_failed_to_approach(report: &Report, options: Options) -> bool {
    let acceptable = options.acceptable_residual();
    let is_near = report.true_residual <= acceptable && report.residual <= acceptable;
    options.max_iterations.is_none() && !is_near
}

fn judge(report: &Report, options: Options) -> (Outcome, Result) {
    const SINGULAR: &str = "the matrix is probably singular, or nearly so, and has no solution for this b; is a boundary condition missing?";
    let Report {
        iterations,
        residual,
        true_residual,
        ..
    } = *report;
    let tolerance = options.tolerance;
    let (outcome, message) = match report.outcome {
        cg::Outcome::Converged => return (Outcome::Converges, Ok(())),
        cg::Outcome::IterationLimit if has_failed_to_approach(report, options) => (
            Outcome::IterationLimit,
            format!("the iteration limit of {iterations} was reached with a residual of {:.2e}. Unless it only needs a higher --max-iterations, {SINGULAR}", residual.max(true_residual)),
        ),
        cg::Outcome::IterationLimit => (
            Outcome::IterationLimit,
            format!("the iteration limit of {iterations} was reached with a residual of {residual:.2e}, above {tolerance:e}; raise --max-iterations or --tol"),
        ),
        cg::Outcome::NotPositiveDefinite => (
            Outcome::NotPositiveDefinite,
            format!("the matrix is not positive definite: pᵀAp is not positive in iteration {}, so it is indefinite or singular", iterations + 1),
        ),
        cg::Outcome::Inaccurate if true_residual > options.acceptable_residual() => (
            Outcome::Inaccurate,
            format!("x does not solve the system: its true residual is {true_residual:.2e}, so {SINGULAR}"),
        ),
        cg::Outcome::Inaccurate => (
            Outcome::Inaccurate,
            format!("x cannot be trusted, since rounding or the largest rows hide its true residual: {SINGULAR}"),
        ),
        _ => (
            Outcome::OutOfRange,
            "b, x or the residual is out of the range of double precision; rescale the system, and check that the matrix is not singular".into(),
        ),
    };
    (outcome, Err(Failure::Unmet(message)))
}

/// Finds before a long solve what would lose its result or an input.
fn check_output(arguments: &Solve) -> Result {
    let Some(path) = &arguments.output else {
        return Ok(());
    };
    let same =
        |input| path.is_file() && fs::canonicalize(input).ok() == fs::canonicalize(path).ok();
    if arguments.file.iter().chain(&arguments.rhs).any(same) {
        return Err(Failure::in_file(path, "--output would overwrite an input"));
    }
    isotach_files::check(path).map_err(|error| Failure::unwritable(path, error))
}
