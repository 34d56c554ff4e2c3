//! Memory that is shared with another library or language: its arrays as windows, and our buffers' addresses.

use std::ptr::with_exposed_provenance_mut;

use super::buffer::Buffer;
pub use super::data::{Source, Target};
use super::shape::{Layout, Shape};
use super::window::Place;
pub use super::window::Window;
use crate::lang::Element;
use crate::launch::error::Result;

/// Host elements with any strides, which are counted in elements.
///
/// Another language's threads may change them at any time. So where safety rests on their values, as
/// on the starts of segments, the runtime copies them first and checks the copy.
///
/// # Safety
///
/// Each index within the extents leads to an aligned and valid `T`, which stays there for `'a`.
#[inline]
pub unsafe fn strided<'a, T, const N: usize>(
    first: *const T,
    extents: [usize; N],
    strides: [isize; N],
) -> Window<'a, T, N> {
    let in_order = |layout| Shape {
        strides,
        ..Shape::dense(extents, layout)
    };
    // With its true layout, a Fortran array goes to and from a GPU's buffer as one run of bytes.
    let is_column_major = N > 1
        && strides[0].unsigned_abs() < strides[N - 1].unsigned_abs()
        && !in_order(Layout::RowMajor).is_dense();
    let shape = match is_column_major {
        true => in_order(Layout::ColumnMajor),
        false => in_order(Layout::RowMajor),
    };
    // SAFETY: the shape has the extents and strides of elements that are valid for `'a`.
    unsafe { Window::new(Place::host(first), shape) }
}

/// Where a buffer's first element is, if the host can reach it. It stays there until the buffer is dropped.
pub fn host_address<T: Element, const N: usize>(buffer: &Buffer<T, N>) -> Option<*mut T> {
    let address = buffer.window().place.memory.address as usize;
    (buffer.device().info().shares_host_memory).then(|| with_exposed_provenance_mut(address))
}

/// Waits for the work that writes a buffer, and fails if that has spoiled it.
pub fn wait_for<T: Element, const N: usize>(buffer: &Buffer<T, N>) -> Result<()> {
    let window = buffer.window();
    let mut queue = buffer.device().shared().lock()?;
    queue.wait_for_memory(window.place.allocation, || window.bytes())
}
