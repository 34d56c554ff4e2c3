//! One colour of a box, as a range.

use std::ops::Range;

use super::invalid;
use super::packer::Packer;
use super::range::{BoxRange, IntoRange, Positions};
use super::shape::product;
use super::stream::Stream;
use crate::cpu::span::Over;
use crate::lang::body::Body;
use crate::lang::range::RangeKind;
use crate::launch::error::Result;
use crate::launch::kernel::Kernel;

/// The items of a box whose indices sum to a colour, modulo 2, as a launch's range.
///
/// They are in row-major order, which decides a reduction's bits and the failure that is reported.
///
/// ```
/// # use isotach::prelude::*;
/// #[kernel]
/// fn mark([i, j]: [usize; 2], board: &mut View<u8, 2>) {
///     board[[i, j]] = 1;
/// }
///
/// let stream = Device::best()?.stream();
/// let mut board = stream.zeros_nd([2, 3], Layout::RowMajor)?;
/// mark(&stream, Checkerboard::new([0..2, 0..3], 1), &mut board)?;
/// assert_eq!(board.to_vec()?, [0, 1, 0, 1, 0, 1]);
/// # Ok::<(), isotach::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Checkerboard<const N: usize> {
    start: [usize; N],
    extent: [usize; N],
    colour: usize,
}

impl<const N: usize> Checkerboard<N> {
    /// The items of `cells` that have this colour. Only the colour's parity counts.
    pub fn new(cells: impl BoxRange<N>, colour: usize) -> Self {
        let axes = cells.axes();
        Self {
            start: axes.each_ref().map(|axis| axis.start),
            extent: axes.map(|axis| axis.len()),
            colour: colour % 2,
        }
    }
}

impl<const N: usize> IntoRange<N> for Checkerboard<N> {}

impl<const N: usize> Positions<N> for Checkerboard<N> {
    fn kernel<K: Body>(&self) -> &'static Kernel {
        match self.extent.last().is_some_and(|row| row % 2 == 1) {
            false => Over::<K, { RangeKind::EvenColour as usize }>::KERNEL,
            true if K::REDUCES => Over::<K, { RangeKind::FlatColour as usize }>::KERNEL,
            true => Over::<K, { RangeKind::OddColour as usize }>::KERNEL,
        }
    }

    fn positions(&self, _: &Stream, kernel: &Kernel) -> Result<[Range<usize>; N]> {
        let Self { start, extent, .. } = *self;
        if kernel.range != RangeKind::FlatColour {
            let mut axes = std::array::from_fn(|axis| start[axis]..start[axis] + extent[axis]);
            axes[N - 1] = 0..extent[N - 1].div_ceil(2);
            return Ok(axes);
        }
        let cells = product(&extent).ok_or_else(|| {
            invalid(format!(
                "a checkerboard of {extent:?} has more than 2⁶⁴ − 1 cells"
            ))
        })?;
        // An odd cell at the end has the colour of the first.
        let has_first = start.iter().fold(self.colour, |sum, index| sum ^ index) % 2 == 0;
        let mut axes = [const { 0..1 }; N];
        axes[N - 1] = 0..cells / 2 + cells % 2 * usize::from(has_first);
        Ok(axes)
    }

    fn pack(&self, _: &Kernel, packer: &mut Packer<'_>) {
        for words in [&self.start[..], &self.extent, &[self.colour]] {
            packer.words(words);
        }
    }
}

impl<const N: usize> IntoRange<N> for &Checkerboard<N> {}

impl<const N: usize> Positions<N> for &Checkerboard<N> {
    fn kernel<K: Body>(&self) -> &'static Kernel {
        (**self).kernel::<K>()
    }

    fn positions(&self, stream: &Stream, kernel: &Kernel) -> Result<[Range<usize>; N]> {
        (**self).positions(stream, kernel)
    }

    fn pack(&self, kernel: &Kernel, packer: &mut Packer<'_>) {
        (**self).pack(kernel, packer);
    }
}
