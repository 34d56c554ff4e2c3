//! Borrowed elements, wherever they are.

use std::marker::PhantomData;
use std::ops::Range;

use super::device::Shared;
use super::shape::{Layout, Shape};
use crate::launch::backend::Memory;
use crate::launch::error::Result;
use crate::launch::record::{Access, AllocationId, Mode, Use};
use crate::launch::runs::Runs;

/// Where a first element is.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    /// Absent for the host.
    pub device: Option<&'a Shared>,
    pub allocation: AllocationId,
    /// The element itself.
    pub memory: Memory,
    /// Its distance in bytes from the allocation's start.
    pub offset: usize,
}

impl Place<'_> {
    /// Somewhere in the host's memory.
    #[inline]
    pub fn host<T>(first: *const T) -> Self {
        let address = first.expose_provenance() as u64;
        Self {
            device: None,
            allocation: AllocationId::HOST,
            memory: Memory { handle: 0, address },
            offset: 0,
        }
    }

    /// A use of any of the `bytes` from here on, which no word of an argument block points to. If it
    /// writes them, it does not read them.
    #[inline]
    pub fn access(&self, mode: Mode, bytes: usize, element: usize) -> Access {
        Access {
            allocation: self.allocation,
            word: u32::MAX,
            handle: self.memory.handle,
            offset: self.offset,
            bytes,
            element,
            rank: 0,
            mode,
            is_write_only: mode == Mode::Write,
            usage: Use::Anywhere,
            strided: false,
        }
    }

    /// A later place in the same allocation.
    #[inline]
    pub fn advance(mut self, bytes: usize) -> Self {
        self.memory.address += bytes as u64;
        self.offset += bytes;
        self
    }
}

/// Elements that stay in place for `'a`.
///
/// A window does not say whether they may be written. That follows from where it came from:
/// [`Target::window_mut`](super::data::Target::window_mut), or memory that its maker has to itself.
pub struct Window<'a, T, const N: usize> {
    pub(super) place: Place<'a>,
    pub(super) shape: Shape<N>,
    element: PhantomData<fn(T) -> T>,
}

impl<T, const N: usize> Copy for Window<'_, T, N> {}

impl<T, const N: usize> Clone for Window<'_, T, N> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, T, const N: usize> Window<'a, T, N> {
    /// # Safety
    ///
    /// The shape lies within memory that is aligned for `T` and lasts for `'a`. Before anything
    /// reads it, it holds valid elements.
    #[inline]
    pub(super) unsafe fn new(place: Place<'a>, shape: Shape<N>) -> Self {
        Self {
            place,
            shape,
            element: PhantomData,
        }
    }

    /// Dense elements in the host's memory.
    ///
    /// # Safety
    ///
    /// As for [`Window::new`].
    #[inline]
    pub(super) unsafe fn host(first: *const T, extents: [usize; N], layout: Layout) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::new(Place::host(first), Shape::dense(extents, layout)) }
    }

    /// Its bytes in the allocation of the buffer that it is a part of.
    pub(super) fn bytes(&self) -> Runs {
        let (shape, first) = (&self.shape, (self.place.offset, size_of::<T>()));
        Runs::of_part(first, &shape.extents, &shape.strides, &shape.edges)
    }

    pub(super) fn slice(self, ranges: [Range<usize>; N]) -> Result<Self> {
        let (shape, offset) = self.shape.slice(ranges)?;
        // SAFETY: the box is within this window.
        Ok(unsafe { Self::new(self.place.advance(offset * size_of::<T>()), shape) })
    }

    pub(super) fn row<const M: usize>(self, index: usize) -> Result<Window<'a, T, M>> {
        let (shape, offset) = self.shape.row(index)?;
        // SAFETY: the row is within this window.
        Ok(unsafe { Window::new(self.place.advance(offset * size_of::<T>()), shape) })
    }

    pub(super) fn permuted(self, axes: [usize; N]) -> Result<Self> {
        let shape = self.shape.permuted(axes)?;
        // SAFETY: these are the same elements.
        Ok(unsafe { Self::new(self.place, shape) })
    }

    pub(super) fn reshape<const M: usize>(self, extents: [usize; M]) -> Result<Window<'a, T, M>> {
        let shape = self.shape.reshape(extents)?;
        // SAFETY: these are the same elements.
        Ok(unsafe { Window::new(self.place, shape) })
    }

    pub(super) fn tiles<const M: usize>(self, tile: [usize; N]) -> Result<Window<'a, T, M>> {
        let shape = self.shape.tiles(tile)?;
        // SAFETY: within their edges, these are the same elements.
        Ok(unsafe { Window::new(self.place, shape) })
    }
}
