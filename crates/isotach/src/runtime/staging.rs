//! Carries host elements to and from a device that cannot reach them.

use std::mem::MaybeUninit;

use super::shape::{Elements, product};
use crate::launch::backend::Memory;
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::queue::Queue;
use crate::launch::record::{AllocationId, Axis};

/// Host elements with any strides, whose copy on the device is dense and row-major.
pub struct HostElements {
    first: *mut u8,
    size: usize,
    bytes: usize,
    dense_strides: Vec<isize>,
    /// From the host's elements to the dense copy.
    axes: Vec<Axis>,
}

impl HostElements {
    pub fn new(address: u64, elements: Elements<'_>) -> Result<Self> {
        let Elements {
            size,
            extents,
            strides,
            ..
        } = elements;
        // A broadcast array can have more elements than any memory.
        let bytes = product(extents).and_then(|count| count.checked_mul(size));
        let bytes = bytes.filter(|&bytes| bytes <= isize::MAX as usize / 2);
        let bytes = bytes.ok_or_else(|| too_large(&format!("a copy of {extents:?} elements")))?;
        let stride = |axis: usize| product(&extents[axis + 1..]).unwrap_or(0) as isize;
        let dense_strides: Vec<_> = (0..extents.len()).map(stride).collect();
        let mut axes = Vec::new();
        if bytes > 0 {
            let strides = strides.iter().zip(&dense_strides);
            axes.extend(
                extents
                    .iter()
                    .zip(strides)
                    .map(|(&extent, (&from, &to))| Axis { extent, from, to }),
            );
            Axis::simplify(&mut axes, 0);
        }
        Ok(Self {
            first: address as *mut u8,
            size,
            bytes,
            dense_strides,
            axes,
        })
    }

    /// The size of the dense copy.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn dense_strides(&self) -> &[isize] {
        &self.dense_strides
    }

    /// Copies them to the device.
    ///
    /// # Safety
    ///
    /// They can be read, and the target has room and is used by no record.
    pub unsafe fn write(
        &self,
        queue: &mut Queue,
        stream: u64,
        to: (AllocationId, Memory),
    ) -> Result<()> {
        // SAFETY: the caller's promise, and the temporary copy has room.
        unsafe {
            if is_contiguous(&self.axes) {
                return queue.write(stream, to, self.first, self.bytes);
            }
            let mut dense = reserve::<MaybeUninit<u8>>(self.bytes)?;
            copy_on_host(self.first, dense.as_mut_ptr().cast(), self.size, &self.axes);
            queue.write(stream, to, dense.as_ptr().cast(), self.bytes)
        }
    }

    /// Copies them back.
    ///
    /// # Safety
    ///
    /// They can be written, and the source is their dense copy, which no running batch writes.
    pub unsafe fn read(&self, queue: &mut Queue, from: Memory) -> Result<()> {
        // SAFETY: the caller's promise, and the temporary copy has room.
        unsafe {
            if is_contiguous(&self.axes) {
                return queue.read(from, self.first, self.bytes);
            }
            let mut dense = reserve::<MaybeUninit<u8>>(self.bytes)?;
            queue.read(from, dense.as_mut_ptr().cast(), self.bytes)?;
            let reverse = |&Axis { extent, from, to }| Axis {
                extent,
                from: to,
                to: from,
            };
            let back: Vec<_> = self.axes.iter().map(reverse).collect();
            copy_on_host(dense.as_ptr().cast(), self.first, self.size, &back);
        }
        Ok(())
    }
}

/// Whether simplified axes are one run of bytes on both sides.
pub fn is_contiguous(axes: &[Axis]) -> bool {
    matches!(axes, [] | [Axis { from: 1, to: 1, .. }])
}

/// Copies elements of `size` bytes.
///
/// # Safety
///
/// Both sides are valid for every step of the axes, and do not overlap.
pub unsafe fn copy_on_host(from: *const u8, to: *mut u8, size: usize, axes: &[Axis]) {
    // SAFETY: the caller's promise.
    unsafe {
        match axes {
            [] => from.copy_to_nonoverlapping(to, size),
            [
                Axis {
                    extent,
                    from: 1,
                    to: 1,
                },
            ] => from.copy_to_nonoverlapping(to, extent * size),
            [axis, inner @ ..] => {
                for step in (0..axis.extent).map(|step| (step * size) as isize) {
                    copy_on_host(
                        from.offset(step * axis.from),
                        to.offset(step * axis.to),
                        size,
                        inner,
                    );
                }
            }
        }
    }
}

/// An empty `Vec` with room for `len`, or an error where `with_capacity` would abort.
pub fn reserve<T>(len: usize) -> Result<Vec<T>> {
    let mut elements = Vec::new();
    match elements.try_reserve_exact(len) {
        Ok(()) => Ok(elements),
        Err(_) => Err(too_large(&format!(
            "{len} elements of {} bytes on the host",
            size_of::<T>()
        ))),
    }
}

fn too_large(what: &str) -> Error {
    Error::new(
        ErrorKind::OutOfMemory,
        format!("out of memory: there is no room for {what}"),
    )
}
