//! The matrix on a device, and its product with a vector.

use isotach::Result;
use isotach::prelude::*;

use super::slicing::{Address, HEIGHT, INDEXED, Slicing};
use super::{Border, Csr};
use crate::checks::check_length;

/// A sparse matrix on a device, stored so that neighbouring rows are multiplied in step.
///
/// Each row of a product is summed from zero in ascending order of column, without fused
/// multiply-adds, so its bits depend on that row alone. A stored zero counts as absent: it does not
/// turn an infinity in `x` into NaN.
///
/// ```
/// use isotach::prelude::*;
/// use isotach_kernels::sparse::{Csr, Matrix};
///
/// let stream = Device::best()?.stream();
/// let a = Matrix::new(&stream, &Csr::from_triplets(2, 3, [(0, 2, 2.0), (1, 0, -1.0)])?)?;
/// let mut y = stream.zeros::<f64>(2)?;
/// a.multiply(&stream, &stream.upload(&[1.0, 2.0, 3.0])?, &mut y)?;
/// assert_eq!(y.to_vec()?, [6.0, -1.0]);
/// # Ok::<(), isotach::Error>(())
/// ```
#[derive(Debug)]
pub struct Matrix {
    rows: usize,
    cols: usize,
    starts: Buffer<u32>,
    slots: Buffer<Address>,
    values: Buffer<f64>,
    columns: Buffer<u32>,
    /// Whether any row is loose or the border's.
    has_rows_apart: bool,
    loose_masks: Buffer<u32>,
    loose_rows: Buffer<u32>,
    loose_starts: Buffer<usize>,
    loose_columns: Buffer<u32>,
    loose_values: Buffer<f64>,
}

impl Matrix {
    /// Copies a matrix to the stream's device.
    pub fn new(stream: &Stream, matrix: &Csr) -> Result<Self> {
        Self::within_border(stream, matrix, &[])
    }

    /// For `isotach-mpi`: the `border`'s rows are empty here, and are multiplied apart.
    #[doc(hidden)]
    pub fn within_border(stream: &Stream, matrix: &Csr, border: &[usize]) -> Result<Self> {
        let mut slicing = Slicing::new(matrix)?;
        for row in border {
            slicing.loose_masks[row / HEIGHT] |= 1 << (row % HEIGHT);
        }
        let mut values = stream.zeros(slicing.slots.len() * HEIGHT)?;
        let mut end = 0;
        for plane in slicing.planes {
            let part = end..end + plane.len();
            end = part.end;
            stream.copy(&plane[..], &mut values.slice_mut(part)?)?;
        }
        Ok(Self {
            rows: matrix.rows(),
            cols: matrix.cols(),
            starts: stream.upload(&slicing.starts)?,
            slots: stream.upload(&slicing.slots)?,
            values,
            columns: stream.upload(&slicing.columns)?,
            has_rows_apart: slicing.loose_masks.iter().any(|&mask| mask != 0),
            loose_masks: stream.upload(&slicing.loose_masks)?,
            loose_rows: stream.upload(&slicing.loose_rows)?,
            loose_starts: stream.upload(&slicing.loose_starts)?,
            loose_columns: stream.upload(&slicing.loose_columns)?,
            loose_values: stream.upload(&slicing.loose_values)?,
        })
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The bytes that it takes on the device, all of which a product reads.
    pub fn bytes(&self) -> usize {
        let narrow = [
            &self.starts,
            &self.columns,
            &self.loose_masks,
            &self.loose_rows,
            &self.loose_columns,
        ];
        4 * narrow.iter().map(|buffer| buffer.len()).sum::<usize>()
            + size_of::<Address>() * self.slots.len()
            + 8 * (self.values.len() + self.loose_starts.len() + self.loose_values.len())
    }

    /// Queues `y = A x`.
    pub fn multiply(
        &self,
        stream: &Stream,
        x: &(impl Input<f64> + ?Sized),
        y: &mut (impl Output<f64> + ?Sized),
    ) -> Result<()> {
        check_length("x", x.len(), self.cols)?;
        check_length("y", y.len(), self.rows)?;
        sparse_product(stream, self.rows, self.slices(), x, y)?;
        self.multiply_loose(stream, x, y)
    }

    /// For `isotach-mpi`: the product with these rows while x travels, and then with the border's.
    #[doc(hidden)]
    pub fn multiply_with_border(
        &self,
        stream: &Stream,
        border: &mut dyn Border,
        x: &Buffer<f64>,
        y: &mut Buffer<f64>,
    ) -> Result<()> {
        border.pack(stream, x)?;
        border.exchange(stream, &mut || self.multiply(stream, x, y))?;
        border.multiply(stream, x, y)
    }

    /// Whether some rows are not in the slices.
    pub(crate) fn has_rows_apart(&self) -> bool {
        self.has_rows_apart
    }

    /// Queues the part of a product that sets `y` in the loose rows.
    pub(crate) fn multiply_loose(
        &self,
        stream: &Stream,
        x: &(impl Input<f64> + ?Sized),
        y: &mut (impl Output<f64> + ?Sized),
    ) -> Result<()> {
        let count = self.loose_rows.len();
        if count > 0 {
            loose_product(
                stream,
                count,
                &self.loose_rows,
                &self.loose_starts,
                &self.loose_columns,
                &self.loose_values,
                x,
                y,
            )?;
        }
        Ok(())
    }

    /// The kernel argument for the other part.
    pub(crate) fn slices(&self) -> impl Argument<Slices<'static>> {
        Slices::bind(
            &self.starts,
            &self.slots,
            &self.values,
            &self.columns,
            &self.loose_masks,
        )
    }
}

/// The sliced rows, as a kernel sees them.
#[portable]
pub(crate) struct Slices<'a> {
    starts: &'a [u32],
    slots: &'a [Address],
    values: &'a [f64],
    columns: &'a [u32],
    loose_masks: &'a [u32],
}

#[portable]
impl Slices<'_> {
    /// One row of the product. A loose or border row gives zero.
    fn sliced_product(&self, row: usize, x: &[f64]) -> f64 {
        // Padding adds a zero, which changes no sum, or else meets an infinity or a NaN and gives NaN.
        let mut sum = self.sum::<false>(row, x);
        if sum.is_nan() {
            sum = self.sum::<true>(row, x);
        }
        sum
    }

    /// One row of the product. That of a loose or border row is already in `apart`.
    pub(crate) fn row_product(&self, row: usize, x: &[f64], apart: &[f64]) -> f64 {
        let mut sum = self.sliced_product(row, x);
        let loose = self.loose_masks[row / HEIGHT];
        // Two tests, so that the usual one is the same in every lane.
        if loose != 0 {
            let given = apart[row];
            sum = if (loose >> (row % HEIGHT)) & 1 == 0 {
                sum
            } else {
                given
            };
        }
        sum
    }

    fn sum<const SKIP_PADDING: bool>(&self, row: usize, x: &[f64]) -> f64 {
        let (slice, lane) = (row / HEIGHT, row % HEIGHT);
        let mut sum = 0.0;
        for k in self.starts[slice] as usize..self.starts[slice + 1] as usize {
            let address = self.slots[k];
            let (slot, value) = (
                address.columns,
                self.values[address.values as usize * HEIGHT + lane],
            );
            let element = if slot < INDEXED {
                x[slot as usize + lane]
            } else {
                x[self.columns[(slot - INDEXED) as usize * HEIGHT + lane] as usize]
            };
            if !SKIP_PADDING || value != 0.0 {
                sum += value * element;
            }
        }
        sum
    }
}

#[kernel]
fn sparse_product(row: usize, a: Slices, x: &[f64], y: &mut [f64]) {
    y[row] = a.sliced_product(row, x);
}

#[kernel]
fn loose_product(
    i: usize,
    rows: &[u32],
    starts: &[usize],
    columns: &[u32],
    values: &[f64],
    x: &[f64],
    y: &[Atomic<f64>],
) {
    let mut sum = 0.0;
    for k in starts[i]..starts[i + 1] {
        sum += values[k] * x[columns[k] as usize];
    }
    y[rows[i] as usize].store(sum);
}
