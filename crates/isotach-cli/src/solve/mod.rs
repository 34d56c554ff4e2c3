//! `isotach solve`.

mod progress;
mod summary;

use std::fs::{self, File};
use std::path::Path;
use std::time::Instant;

use isotach::prelude::*;
use isotach_kernels::cg::{self, Options, Refusal, Report, Solver};
use isotach_kernels::market::{self, ReadError};
use isotach_kernels::sparse::{Csr, Stencil};

use crate::arguments::Solve;
use crate::failure::{Failure, Result};
use crate::{devices, output};
use progress::Meter;
use summary::{Outcome, Summary};

pub fn run(arguments: &Solve) -> Result {
    let device = devices::open(arguments.device.as_deref(), arguments.threads)?;
    if let Some(path) = &arguments.output {
        check_output(path, arguments)?;
    }
    let mut summary = Summary::new(device.name());
    let result = solve(arguments, &device.stream(), &mut summary);
    let printed = match summary.outcome {
        Some(_) if arguments.json => output::json(&summary),
        Some(_) if summary.iterations.is_some() => output::line(&summary),
        _ => Ok(()),
    };
    result.and(printed)
}

/// Does the work, and notes in `summary` all that it learns, however far it gets.
fn solve(arguments: &Solve, stream: &Stream, summary: &mut Summary) -> Result {
    let matrix = match (&arguments.file, arguments.laplacian) {
        (Some(path), _) => read(path, summary, market::read_matrix)?,
        (None, side) => Csr::laplacian(Stencil::SevenPoint, side.map_or(0, usize::from))?,
    };
    summary.set_shape(matrix.rows(), matrix.cols(), matrix.nonzeros());
    let b = match &arguments.rhs {
        Some(path) => read(path, summary, |file| {
            market::read_vector(file, matrix.rows())
        })?,
        None => matrix.row_sums()?,
    };
    let mut solver = Solver::new(stream, &matrix).inspect_err(|error| {
        summary.outcome = match error {
            Refusal::NotSquare { .. } => Some(Outcome::NotSquare),
            Refusal::NotSymmetric { .. } => Some(Outcome::NotSymmetric),
            Refusal::NotPositiveDefinite { .. } => Some(Outcome::NotPositiveDefinite),
            _ => None,
        };
    })?;
    drop(matrix);
    let b = stream.upload(&b)?;
    let mut x = stream.zeros::<f64>(b.len())?;
    let mut options = Options::default();
    options.tolerance = arguments.tol;
    options.max_iterations = arguments.max_iterations;

    stream.wait()?;
    let (start, mut meter) = (Instant::now(), Meter::new(arguments.tol));
    let report = solver.solve_watched(stream, &b, &mut x, options, move |progress| {
        meter.show(progress)
    })?;
    let seconds = start.elapsed().as_secs_f64();

    let (outcome, verdict) = judge(&report, arguments.tol);
    let residual = solver.residual(stream, &b, &x)?;
    let x = x.to_vec()?;
    summary.set_result(outcome, report.iterations, residual, seconds, &x);
    if let (Some(path), Outcome::Converges | Outcome::IterationLimit) = (&arguments.output, outcome)
    {
        market::write_vector(path, &x).map_err(|error| Failure::in_file(path, error))?;
    }
    verdict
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

fn judge(report: &Report, tolerance: f64) -> (Outcome, Result) {
    let Report {
        iterations,
        residual,
        ..
    } = *report;
    let (outcome, message) = match report.outcome {
        cg::Outcome::Converged => return (Outcome::Converges, Ok(())),
        cg::Outcome::IterationLimit => (
            Outcome::IterationLimit,
            format!("the iteration limit of {iterations} was reached with a residual of {residual:.2e}, above {tolerance:e}; raise --max-iterations or --tol"),
        ),
        cg::Outcome::NotPositiveDefinite => (
            Outcome::NotPositiveDefinite,
            format!("the matrix is not positive definite: pᵀAp is not positive in iteration {}", iterations + 1),
        ),
        _ => (
            Outcome::OutOfRange,
            "b, x or the residual is out of the range of double precision; rescale the system, or raise --tol".into(),
        ),
    };
    (outcome, Err(Failure::Unmet(message)))
}

/// Finds before a long solve what would lose its result or an input.
fn check_output(path: &Path, arguments: &Solve) -> Result {
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    let same =
        |input| path.is_file() && fs::canonicalize(input).ok() == fs::canonicalize(path).ok();
    if arguments.file.iter().chain(&arguments.rhs).any(same) {
        Err(Failure::in_file(path, "--output would overwrite an input"))
    } else if path.is_dir() {
        Err(Failure::in_file(
            path,
            "--output needs a file, and this is a folder",
        ))
    } else if !folder.is_dir() {
        Err(Failure::in_file(
            path,
            "the folder for --output does not exist",
        ))
    } else {
        Ok(())
    }
}
