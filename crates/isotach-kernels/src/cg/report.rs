//! What a solve is asked for, and what it reports.

/// When to stop.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Options {
    /// Stop once the recurrence has ‖r‖ ≤ `tolerance` ‖b‖, unless large rows hide others that are
    /// not solved yet. The default is 10⁻⁸, and 0 asks for all that rounding allows.
    pub tolerance: f64,
    /// Stop after this many iterations. The default is ten for each row, and at least 10,000.
    pub max_iterations: Option<usize>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            tolerance: 1e-8,
            max_iterations: None,
        }
    }
}

impl Options {
    /// The most iterations for a matrix of so many rows.
    #[doc(hidden)]
    pub fn limit(&self, rows: usize) -> usize {
        self.max_iterations.unwrap_or((10 * rows).max(10_000))
    }

    /// The largest true residual with which a solve still counts as converged.
    #[doc(hidden)]
    pub fn acceptable_residual(&self) -> f64 {
        (10.0 * self.tolerance).max(1e-4)
    }
}

/// How a solve ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The recurrence met the tolerance, or went as far as rounding allows, and the true residual
    /// is at most 10⁻⁴ or ten times the tolerance.
    Converged,
    /// The iterations ran out first.
    IterationLimit,
    /// The next step had a pᵀAp that was not positive.
    NotPositiveDefinite,
    /// The right-hand side, the solution or a sum on the way is beyond the range of `f64`.
    OutOfRange,
    /// The recurrence has ended, but x does not solve the system. Most likely the matrix is
    /// singular, or nearly so, and there is no solution for this b.
    Inaccurate,
}

/// The result of a solve, apart from `x`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[must_use = "a solve that returns may not have converged"]
pub struct Report {
    /// How it ended.
    pub outcome: Outcome,
    /// The steps that it took.
    pub iterations: usize,
    /// The recurrence's ‖r‖ / ‖b‖ after them. Where the solve went on for rows that larger ones hid,
    /// it measures those too.
    pub residual: f64,
    /// The true ‖b − A x‖ / ‖b‖, which rounding can leave above the tolerance.
    pub true_residual: f64,
}

/// How far a solve has come.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The steps taken so far.
    pub iterations: usize,
    /// The recurrence's residual after them, as in [`Report::residual`].
    pub residual: f64,
}
