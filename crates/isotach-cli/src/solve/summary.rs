//! What `solve` prints.

use std::fmt;

use isotach_kernels::cg::{Refusal, Report};
use isotach_kernels::sparse::Csr;
use serde::Serialize;

use crate::output::{digest, duration};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Converges,
    IterationLimit,
    Inaccurate,
    OutOfRange,
    NotPositiveDefinite,
    NotSymmetric,
    NotSquare,
    Complex,
    Malformed,
}

/// The JSON object. What a refusal leaves unknown is `null`.
#[derive(Default, Serialize)]
pub struct Summary {
    pub outcome: Option<Outcome>,
    pub rows: Option<usize>,
    cols: Option<usize>,
    nonzeros: Option<usize>,
    pub iterations: Option<usize>,
    converged: bool,
    residual: Option<f64>,
    #[serde(skip)]
    tolerance: f64,
    seconds: Option<f64>,
    device: String,
    #[serde(skip)]
    ranks: usize,
    digest: Option<String>,
}

impl Summary {
    pub fn new(device: impl Into<String>, ranks: usize) -> Self {
        Self {
            device: device.into(),
            ranks,
            ..Self::default()
        }
    }

    pub fn set_shape(&mut self, rows: usize, cols: usize, nonzeros: usize) {
        (self.rows, self.cols, self.nonzeros) = (Some(rows), Some(cols), Some(nonzeros));
    }

    pub fn set_shape_of(&mut self, matrix: &Csr) {
        self.set_shape(matrix.rows(), matrix.cols(), matrix.nonzeros());
    }

    pub fn set_refusal(&mut self, refusal: &Refusal) {
        self.outcome = match refusal {
            Refusal::NotSquare { .. } => Some(Outcome::NotSquare),
            Refusal::NotSymmetric { .. } => Some(Outcome::NotSymmetric),
            Refusal::NotPositiveDefinite { .. } => Some(Outcome::NotPositiveDefinite),
            _ => None,
        };
    }

    pub fn set_result(
        &mut self,
        outcome: Outcome,
        report: &Report,
        tolerance: f64,
        seconds: f64,
        x: &[f64],
    ) {
        self.outcome = Some(outcome);
        self.converged = outcome == Outcome::Converges;
        self.iterations = Some(report.iterations);
        self.residual = Some(report.true_residual);
        self.tolerance = tolerance;
        self.seconds = Some(seconds);
        self.digest = Some(digest(x));
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [rows, cols, nonzeros, iterations] =
            [self.rows, self.cols, self.nonzeros, self.iterations].map(Option::unwrap_or_default);
        let verdict = if self.converged {
            "converged in"
        } else {
            "stopped, without converging, after"
        };
        writeln!(f, "matrix    {rows} × {cols}, {nonzeros} nonzeros")?;
        writeln!(
            f,
            "outcome   {verdict} {iterations} iteration{}",
            if iterations == 1 { "" } else { "s" }
        )?;
        let (residual, tolerance) = (self.residual.unwrap_or(f64::NAN), self.tolerance);
        write!(f, "residual  {residual:.2e}")?;
        if self.converged && residual > tolerance {
            write!(
                f,
                " (it fell short of --tol {tolerance:e}, because of rounding)"
            )?;
        }
        writeln!(f)?;
        let ranks = match self.ranks {
            0 | 1 => String::new(),
            ranks => format!(", across {ranks} ranks"),
        };
        writeln!(
            f,
            "time      {} on {}{ranks}",
            duration(self.seconds.unwrap_or_default()),
            self.device
        )?;
        write!(
            f,
            "digest    {}",
            self.digest.as_deref().unwrap_or_default()
        )
    }
}
