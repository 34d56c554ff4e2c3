//! A sparse matrix of which each rank holds a run of rows.

use std::ops::Range;

use isotach::prelude::*;
use isotach_kernels::sparse::{self, Border, Csr};

use crate::partition::BLOCK;
use crate::{Halo, Partition, Vector, World, invalid};

/// In a solver, a row's vectors take about as long as this many nonzeros.
const ROW_COST: usize = 8;

/// A sparse matrix of which each rank holds a run of rows, on its own device.
///
/// A row is never split, so a product has the bits of [`sparse::Matrix::multiply`].
#[derive(Debug)]
pub struct Matrix<'w> {
    rows: Partition<'w>,
    cols: Partition<'w>,
    interior: sparse::Matrix,
    edge: Edge<'w>,
}

/// The rows that reach other ranks' columns, as a small matrix whose columns are a halo's ghosts.
#[derive(Debug)]
pub struct Edge<'w> {
    halo: Halo<'w, f64>,
    matrix: sparse::Matrix,
    rows: Buffer<usize>,
    products: Buffer<f64>,
}

/// Cuts a matrix into runs of rows that take equally long, and gives each rank its own. Collective.
///
/// Only rank 0 need have the `whole`. The rows keep all of its columns, as [`Matrix::new`] and
/// [`Solver::new`](crate::Solver::new) take them.
pub fn scatter_rows<'w>(world: &'w World, whole: Option<&Csr>) -> Result<(Partition<'w>, Csr)> {
    let whole = whole.filter(|_| world.rank() == 0);
    let plan = whole.map(|whole| {
        let cuts = balanced_cuts(whole.arrays().0, world.size());
        let with_entries = |cut: usize| [cut, whole.arrays().0[cut], whole.cols()];
        cuts.map(with_entries).collect()
    });
    let plan: Vec<_> = world.wire.first("rows", plan.unwrap_or_default());
    let Some(&[_, _, cols]) = plan.first() else {
        return Err(invalid("rank 0 must have the matrix to scatter"));
    };
    let [rows, entries] =
        [0, 1].map(|k| Partition::at(world, plan.iter().map(|cut| cut[k]).collect()));
    let arrays = whole.map(Csr::arrays);
    let ends = rows.scatter(arrays.map(|arrays| &arrays.0[1..]), 1)?;
    let first = entries.range().start;
    let starts = [0]
        .into_iter()
        .chain(ends.into_iter().map(|end| end - first))
        .collect();
    let columns = entries.scatter(arrays.map(|arrays| arrays.1), 1)?;
    let values = entries.scatter(arrays.map(|arrays| arrays.2), 1)?;
    Ok((rows, world.agree(Csr::new(cols, starts, columns, values))?))
}

/// Where each rank's rows start, at whole blocks, and where the last one's end.
fn balanced_cuts(starts: &[usize], ranks: usize) -> impl Iterator<Item = usize> {
    let rows = starts.len() - 1;
    let cost = |row: usize| starts[row] + ROW_COST * row;
    let candidates: Vec<_> = (0..rows).step_by(BLOCK).chain([rows]).collect();
    (0..=ranks).map(move |rank| {
        let goal = cost(rows) * rank / ranks;
        let above = candidates.partition_point(|&row| cost(row) < goal);
        let (low, high) = (candidates[above.saturating_sub(1)], candidates[above]);
        if goal - cost(low) < cost(high) - goal {
            low
        } else {
            high
        }
    })
}

impl<'w> Matrix<'w> {
    /// Takes this rank's `rows` of the partition, with the columns of the whole matrix. Collective.
    pub fn new(stream: &Stream, partition: &Partition<'w>, rows: &Csr) -> Result<Self> {
        check_rows(partition, rows)?;
        let cols = match rows.cols() == partition.total() {
            true => partition.clone(),
            false => Partition::new(partition.world(), rows.cols()),
        };
        let (edge, edge_rows) = Edge::new(stream, &cols, rows)?;
        let interior = interior(stream, rows, cols.range(), &edge_rows);
        Ok(Self {
            rows: partition.clone(),
            interior: partition.world().agree(interior)?,
            cols,
            edge,
        })
    }

    /// The partition of its rows, and so of `y`.
    pub fn rows(&self) -> &Partition<'w> {
        &self.rows
    }

    /// The partition of `x`. For a square matrix it is that of the rows.
    pub fn cols(&self) -> &Partition<'w> {
        &self.cols
    }

    /// Queues `y = A x`. The rows that need no other rank's elements run while those travel. Collective.
    pub fn multiply(
        &mut self,
        stream: &Stream,
        x: &Vector<f64>,
        y: &mut Vector<f64>,
    ) -> Result<()> {
        x.check("`x`", &self.cols)?;
        y.check("`y`", &self.rows)?;
        (self.interior).multiply_with_border(stream, &mut self.edge, x.local(), y.local_mut())
    }
}

/// Fails on every rank unless each has its partition's rows of one matrix. Collective.
pub fn check_rows(partition: &Partition, rows: &Csr) -> Result<()> {
    partition.check_agreed()?;
    let (world, own) = (partition.world(), partition.range());
    let (len, cols) = (rows.rows(), rows.cols());
    let first = world.wire.first("columns", vec![cols])[0];
    world.agree(if len != own.len() {
        Err(invalid(format!("there are {len} rows, but this rank owns {own:?}")))
    } else if cols != first {
        Err(invalid(format!(
            "the rows have {cols} columns, but those of rank 0 have {first}; each rank must number the columns of the whole matrix"
        )))
    } else {
        Ok(())
    })
}

/// The rows other than `edge_rows`, with this rank's columns counted from 0.
pub fn interior(
    stream: &Stream,
    rows: &Csr,
    own: Range<usize>,
    edge_rows: &[usize],
) -> Result<sparse::Matrix> {
    let mut skipped = edge_rows.iter().peekable();
    let chosen = (0..rows.rows()).map(|row| skipped.next_if_eq(&&row).is_none().then_some(row));
    let interior = select(rows, chosen, rows.nonzeros(), own.len(), |col| {
        col - own.start
    })?;
    sparse::Matrix::within_border(stream, &interior, edge_rows)
}

/// A row's nonzeros. A stored zero counts as absent, and so needs no element of `x`.
fn nonzeros(rows: &Csr, row: usize) -> impl Iterator<Item = (usize, f64)> {
    let (columns, values) = rows.row(row);
    let entries = columns
        .iter()
        .zip(values)
        .map(|(&col, &value)| (col as usize, value));
    entries.filter(|&(_, value)| value != 0.0)
}

/// A matrix of some rows, or empty ones. `renumber` keeps the columns' order, and so each sum's.
fn select(
    rows: &Csr,
    chosen: impl Iterator<Item = Option<usize>>,
    most_entries: usize,
    cols: usize,
    renumber: impl Fn(usize) -> usize,
) -> Result<Csr> {
    let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    if columns.try_reserve_exact(most_entries).is_err()
        || values.try_reserve_exact(most_entries).is_err()
    {
        let message = format!("the host has no memory for {most_entries} entries");
        return Err(isotach::Error::new(
            isotach::ErrorKind::OutOfMemory,
            message,
        ));
    }
    for row in chosen {
        for (col, value) in row.into_iter().flat_map(|row| nonzeros(rows, row)) {
            columns.push(renumber(col) as u32);
            values.push(value);
        }
        starts.push(values.len());
    }
    Csr::new(cols, starts, columns, values)
}

#[kernel]
fn edge_store(k: usize, rows: &[usize], products: &[f64], y: &[Atomic<f64>]) {
    y[rows[k]].store(products[k]);
}

impl<'w> Edge<'w> {
    /// Gives it with its rows' numbers. Collective.
    pub fn new(stream: &Stream, cols: &Partition<'w>, rows: &Csr) -> Result<(Self, Vec<usize>)> {
        let own = cols.range();
        let columns = |row: &usize| nonzeros(rows, *row).map(|(col, _)| col);
        let is_edge = |row: &usize| columns(row).any(|col| !own.contains(&col));
        let edge_rows: Vec<_> = (0..rows.rows()).filter(is_edge).collect();
        let mut wanted: Vec<_> = edge_rows.iter().flat_map(columns).collect();
        let entries = wanted.len();
        wanted.sort_unstable();
        wanted.dedup();
        let halo = Halo::new(stream, cols, &wanted)?;
        let on_device = || {
            let ghost = |col| wanted.partition_point(|&other| other < col);
            let chosen = edge_rows.iter().copied().map(Some);
            Ok(Self {
                halo,
                matrix: sparse::Matrix::new(
                    stream,
                    &select(rows, chosen, entries, wanted.len(), ghost)?,
                )?,
                rows: stream.upload(&edge_rows)?,
                products: stream.zeros(edge_rows.len())?,
            })
        };
        Ok((cols.world().agree(on_device())?, edge_rows))
    }
}

impl Border for Edge<'_> {
    fn outbox(&mut self) -> (&Buffer<usize>, &mut Buffer<f64>) {
        (&self.halo.exports, &mut self.halo.outbox)
    }

    fn pack(&mut self, stream: &Stream, x: &Buffer<f64>) -> Result<()> {
        self.halo.pack(stream, x)
    }

    fn exchange(
        &mut self,
        stream: &Stream,
        meanwhile: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        self.halo.trade(stream, meanwhile)
    }

    fn multiply(&mut self, stream: &Stream, x: &Buffer<f64>, y: &mut Buffer<f64>) -> Result<()> {
        self.halo.unpack(stream, x)?;
        self.matrix
            .multiply(stream, self.halo.ghosts(), &mut self.products)?;
        edge_store(stream, self.rows.len(), &self.rows, &self.products, y)
    }
}
