//! Rearranges compressed rows so that neighbouring rows can be multiplied in step.
//!
//! A slice is [`HEIGHT`] rows. It is a run of slots, each with one value for each of its rows, and a
//! row meets its entries in ascending order of column. A zero is padding, so stored zeros are dropped.
//!
//! - In a diagonal slot the columns rise by one from row to row. It needs no indices and no gather.
//! - An indexed slot has a column for each row.
//! - A loose row is too long for its slice. It stays in compressed form, so that it pads no other.

use std::iter::repeat_n;

use isotach::{Result, portable};

use super::Csr;
use crate::checks::{append, check_memory, invalid, reserve};

/// The rows in a slice: a multiple of every lane count, and a GPU's usual subgroup.
pub const HEIGHT: usize = 32;
/// The slots' values are dealt in turn to this many arrays. A core reads several distant runs of
/// memory faster than one, and the values are most of what a product reads.
const PLANES: usize = 4;
/// Marks an indexed slot. The other bits count the indexed slots before it. A diagonal slot is the
/// column of its first row.
pub const INDEXED: u32 = 1 << 31;

// Rough times, in units of one value of a diagonal slot. They steer the layout and never the result.
const INDEXED_SLOT_COST: usize = 3 * HEIGHT;
const LOOSE_ENTRY_COST: usize = 5;
const LOOSE_ROW_COST: usize = 30;
/// A diagonal with fewer entries in the slice is cheaper to index.
const SPARSEST_DIAGONAL: usize = HEIGHT / 3;

/// Where a slot's columns and values are. Looking both up is quicker than working one out.
#[portable]
#[derive(Clone, Copy)]
pub struct Address {
    /// See [`INDEXED`].
    pub columns: u32,
    /// The runs of [`HEIGHT`] values before its own, with the planes laid end to end.
    pub values: u32,
}

/// The arrays of a sliced matrix.
#[derive(Default)]
pub struct Slicing {
    /// Where each slice's slots start, and where the last one's end.
    pub starts: Vec<u32>,
    pub slots: Vec<Address>,
    /// [`HEIGHT`] for each slot.
    pub planes: [Vec<f64>; PLANES],
    /// [`HEIGHT`] for each indexed slot.
    pub columns: Vec<u32>,
    /// For each slice, a bit for each loose row.
    pub loose_masks: Vec<u32>,
    pub loose_rows: Vec<u32>,
    pub loose_starts: Vec<usize>,
    pub loose_columns: Vec<u32>,
    pub loose_values: Vec<f64>,
}

/// A row's nonzeros as `(column, value)`.
type Row = Vec<(u32, f64)>;

/// A slot that is yet to be filled. Diagonals are named by their column in the slice's first row.
#[derive(Clone, Copy)]
enum Slot {
    Diagonal(i64),
    /// Takes each row's next entry, if that comes before the given diagonal.
    Before(i64),
}

impl Slot {
    fn takes(self, lane: usize, column: u32) -> bool {
        match self {
            Self::Diagonal(first) => diagonal_of(lane, column) == first,
            Self::Before(first) => diagonal_of(lane, column) < first,
        }
    }

    fn cost(&self) -> usize {
        if matches!(self, Self::Diagonal(_)) {
            HEIGHT
        } else {
            INDEXED_SLOT_COST
        }
    }
}

fn diagonal_of(lane: usize, column: u32) -> i64 {
    i64::from(column) - lane as i64
}

/// One way to store a slice.
struct Layout {
    slots: Vec<Slot>,
    loose: u32,
    cost: usize,
}

impl Slicing {
    pub fn new(matrix: &Csr) -> Result<Self> {
        check_memory("rearranging the matrix", 9 * matrix.nonzeros())?;
        let mut slicing = Self {
            starts: vec![0],
            loose_starts: vec![0],
            ..Self::default()
        };
        let mut storage: [Row; HEIGHT] = Default::default();
        for first in (0..matrix.rows()).step_by(HEIGHT) {
            let rows = &mut storage[..HEIGHT.min(matrix.rows() - first)];
            for (lane, row) in rows.iter_mut().enumerate() {
                let (columns, values) = matrix.row(first + lane);
                row.clear();
                reserve(row, columns.len())?;
                row.extend(
                    columns
                        .iter()
                        .copied()
                        .zip(values.iter().copied())
                        .filter(|&(_, value)| value != 0.0),
                );
            }
            slicing.push(first, rows, &Layout::cheapest(rows, matrix.cols()))?;
        }
        // So far each slot's values are counted within their plane.
        let mut before = 0;
        for (k, plane) in slicing.planes.iter().enumerate() {
            let slots = slicing.slots.iter_mut().skip(k).step_by(PLANES);
            slots.for_each(|slot| slot.values += before);
            before += (plane.len() / HEIGHT) as u32;
        }
        Ok(slicing)
    }

    fn push(&mut self, first: usize, rows: &[Row], layout: &Layout) -> Result<()> {
        if self.slots.len() + layout.slots.len() >= INDEXED as usize {
            return Err(invalid(
                "the matrix is too large: the limit is about 2³⁶ entries",
            ));
        }
        let mut left: [&[(u32, f64)]; HEIGHT] = [&[]; HEIGHT];
        for (lane, row) in rows.iter().enumerate() {
            if layout.loose >> lane & 1 == 0 {
                left[lane] = row;
                continue;
            }
            append(&mut self.loose_rows, [(first + lane) as u32])?;
            append(
                &mut self.loose_columns,
                row.iter().map(|&(column, _)| column),
            )?;
            append(&mut self.loose_values, row.iter().map(|&(_, value)| value))?;
            append(&mut self.loose_starts, [self.loose_values.len()])?;
        }
        for &slot in &layout.slots {
            let mut entries = [None; HEIGHT];
            for (lane, row) in left.iter_mut().enumerate() {
                if row
                    .first()
                    .is_some_and(|&(column, _)| slot.takes(lane, column))
                {
                    entries[lane] = row.split_off_first().copied();
                }
            }
            // Padding reads an element of x that the slot has in cache anyway.
            let padding = (
                entries
                    .iter()
                    .flatten()
                    .next()
                    .map_or(0, |&(column, _)| column),
                0.0,
            );
            let turn = self.slots.len() % PLANES;
            let values = (self.planes[turn].len() / HEIGHT) as u32;
            append(
                &mut self.planes[turn],
                entries.iter().map(|entry| entry.unwrap_or(padding).1),
            )?;
            let columns = if let Slot::Diagonal(first) = slot {
                first as u32
            } else {
                let before = self.columns.len() / HEIGHT;
                append(
                    &mut self.columns,
                    entries.iter().map(|entry| entry.unwrap_or(padding).0),
                )?;
                INDEXED | before as u32
            };
            append(&mut self.slots, [Address { columns, values }])?;
        }
        debug_assert!(left.iter().all(|row| row.is_empty()));
        append(&mut self.loose_masks, [layout.loose])?;
        append(&mut self.starts, [self.slots.len() as u32])
    }
}

/// The diagonals that are worth a slot and stay inside the matrix in every row, in ascending order.
fn diagonals(rows: &[Row], cols: usize) -> Vec<i64> {
    let mut all = Vec::with_capacity(rows.iter().map(Vec::len).sum());
    for (lane, row) in rows.iter().enumerate() {
        all.extend(row.iter().map(|&(column, _)| diagonal_of(lane, column)));
    }
    all.sort_unstable();
    let inside = 0..=cols as i64 - rows.len() as i64;
    let worthy = |same: &&[i64]| same.len() >= SPARSEST_DIAGONAL && inside.contains(&same[0]);
    all.chunk_by(|a, b| a == b)
        .filter(worthy)
        .map(|same| same[0])
        .collect()
}

impl Layout {
    /// The cheaper of the layouts with diagonals and without.
    fn cheapest(rows: &[Row], cols: usize) -> Self {
        let banded = Self::around(rows, &diagonals(rows, cols));
        let entries: usize = rows.iter().map(Vec::len).sum();
        if banded.cost <= entries * LOOSE_ENTRY_COST.min(INDEXED_SLOT_COST / HEIGHT) {
            return banded;
        }
        std::cmp::min_by_key(banded, Self::around(rows, &[]), |layout| layout.cost)
    }

    /// The cheapest layout found that has these diagonals, and indexes the entries between them.
    fn around(rows: &[Row], diagonals: &[i64]) -> Self {
        // How many entries each row has in the gap before each diagonal, and after the last.
        let gaps = diagonals.len() + 1;
        let mut strays = vec![0; rows.len() * gaps];
        for (lane, (row, strays)) in rows.iter().zip(strays.chunks_mut(gaps)).enumerate() {
            let mut gap = 0;
            for &(column, _) in row {
                let diagonal = diagonal_of(lane, column);
                gap += diagonals[gap..]
                    .iter()
                    .take_while(|&&other| other < diagonal)
                    .count();
                strays[gap] += usize::from(diagonals.get(gap) != Some(&diagonal));
            }
        }
        let strays_of = |lane: usize| &strays[lane * gaps..][..gaps];
        let widen = |widths: &mut [usize], lane| {
            widths
                .iter_mut()
                .zip(strays_of(lane))
                .for_each(|(width, &count)| *width = count.max(*width));
        };

        // Rows join the slice in order of their strays, as far as pays. The rest are loose.
        let mut order: Vec<usize> = (0..rows.len()).collect();
        order.sort_by_cached_key(|&lane| strays_of(lane).iter().sum::<usize>());
        let loose_cost = |lane: usize| LOOSE_ROW_COST + LOOSE_ENTRY_COST * rows[lane].len();
        let mut outside: usize = order.iter().map(|&lane| loose_cost(lane)).sum();
        let (mut widths, mut best) = (vec![0; gaps], (outside, 0));
        for (before, &lane) in order.iter().enumerate() {
            widen(&mut widths, lane);
            outside -= loose_cost(lane);
            best = best.min((
                outside + INDEXED_SLOT_COST * widths.iter().sum::<usize>(),
                before + 1,
            ));
        }
        let (inside, loose) = order.split_at(best.1);

        widths.fill(0);
        inside.iter().for_each(|&lane| widen(&mut widths, lane));
        let mut slots = Vec::new();
        for (gap, &width) in widths.iter().enumerate() {
            let next = diagonals.get(gap).copied();
            slots.extend(repeat_n(Slot::Before(next.unwrap_or(i64::MAX)), width));
            slots.extend(next.map(Slot::Diagonal));
        }
        let cost = slots
            .iter()
            .map(Slot::cost)
            .chain(loose.iter().map(|&lane| loose_cost(lane)))
            .sum();
        Self {
            slots,
            loose: loose.iter().map(|lane| 1 << lane).sum(),
            cost,
        }
    }
}
