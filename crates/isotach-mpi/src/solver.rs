//! Conjugate gradients across ranks. The iteration is that of one process, with a border.

use std::convert::Infallible;

use isotach::prelude::*;
use isotach_kernels::cg::{self, Options, Progress, Refusal, Report};
use isotach_kernels::sparse::Csr;

use crate::matrix::{Edge, check_rows, interior};
use crate::{Partition, Vector, invalid};

/// [`cg::Solver`] across ranks, with the same iterations, bits and refusals.
#[derive(Debug)]
pub struct Solver<'w> {
    partition: Partition<'w>,
    local: cg::Solver,
    edge: Edge<'w>,
}

impl<'w> Solver<'w> {
    /// Takes this rank's `rows` of the partition, with the columns of the whole matrix. Collective.
    ///
    /// It checks what [`cg::Solver::new`] does, and every rank gets the same refusal.
    pub fn new(stream: &Stream, partition: &Partition<'w>, rows: &Csr) -> Result<Self, Refusal> {
        check_rows(partition, rows)?;
        cg::check_square(partition.total(), rows.cols())?;
        let diagonal = checked_diagonal(partition, rows)?;
        let (edge, edge_rows) = Edge::new(stream, partition, rows)?;
        let matrix = || interior(stream, rows, partition.range(), &edge_rows);
        let local = cg::Solver::unchecked(stream, diagonal, matrix);
        Ok(Self {
            partition: partition.clone(),
            local: partition.world().agree(local)?,
            edge,
        })
    }

    /// Solves `A x = b`, starting from zero. Collective. It fails unless all ranks have the same options.
    pub fn solve(
        &mut self,
        stream: &Stream,
        b: &Vector<f64>,
        x: &mut Vector<f64>,
        options: Options,
    ) -> Result<Report> {
        self.solve_watched(stream, b, x, options, |_| {})
    }

    /// As [`Self::solve`], and calls `watch` every few dozen iterations. A reduction launched there
    /// is as inside [`Partition::reduce`].
    pub fn solve_watched(
        &mut self,
        stream: &Stream,
        b: &Vector<f64>,
        x: &mut Vector<f64>,
        mut options: Options,
        mut watch: impl FnMut(Progress),
    ) -> Result<Report> {
        let Self {
            partition,
            local,
            edge,
        } = self;
        let limit = options.limit(partition.total());
        options.max_iterations = Some(limit);
        check_same_goal(partition, options.tolerance, limit)?;
        b.check("`b`", partition)?;
        x.check("`x`", partition)?;
        let (b, x) = (b.local(), x.local_mut());
        partition.reduce(|| local.solve_with_border(stream, Some(edge), b, x, options, &mut watch))
    }

    /// The true relative residual ‖b − A x‖ / ‖b‖ of any x, or 0 if there is none. Collective.
    pub fn residual(&mut self, stream: &Stream, b: &Vector<f64>, x: &Vector<f64>) -> Result<f64> {
        let Self {
            partition,
            local,
            edge,
        } = self;
        b.check("`b`", partition)?;
        x.check("`x`", partition)?;
        partition.reduce(|| local.residual_with_border(stream, Some(edge), b.local(), x.local()))
    }
}

/// A rank that met its own tolerance would stop moving, and spoil the others' solution. Collective.
fn check_same_goal(partition: &Partition, tolerance: f64, limit: usize) -> Result<()> {
    let (world, own) = (partition.world(), (tolerance.to_bits(), limit));
    let first = world.wire.first("options", vec![own])[0];
    world.agree(match first == own {
        true => Ok(()),
        false => Err(invalid(format!(
            "the ranks differ in their options: rank 0 has a tolerance of {:e} and at most {} iterations, and not {tolerance:e} and {limit}",
            f64::from_bits(first.0),
            first.1
        ))),
    })
}

/// This rank's part of the diagonal, if all ranks' rows pass the checks. Collective.
fn checked_diagonal(partition: &Partition, rows: &Csr) -> Result<Vec<f64>, Refusal> {
    let (wire, own) = (&partition.world().wire, partition.range());
    // Each entry in another rank's columns goes to the rank with its mirror image.
    let foreign = rows.entries().filter(|(_, col, _)| !own.contains(col));
    let with_diagonal = |(row, col, value)| {
        let diagonal = rows.get(row, own.start + row);
        ([own.start + row, col], value, diagonal)
    };
    let mut outgoing: Vec<cg::Entry> = foreign.map(with_diagonal).collect();
    outgoing.sort_unstable_by_key(|entry| entry.0[1]);
    let (_, incoming) = wire.deliver(&partition.by_owner(&outgoing, |entry| entry.0[1]));
    let checked = cg::checked_diagonal(rows, own.start, &incoming);

    let own = checked.as_ref().err().and_then(Refusal::to_words);
    let earliest = |a: &[[u64; 5]], b: &[[u64; 5]]| {
        Ok::<_, Infallible>(Vec::from_iter(a.iter().chain(b).min().copied()))
    };
    let Ok(earliest) = wire.fold("refusal", Vec::from_iter(own), earliest);
    match earliest.first() {
        Some(&words) => Err(Refusal::from_words(words)),
        None => Ok(wire.agree(checked.map_err(Into::into))?),
    }
}
