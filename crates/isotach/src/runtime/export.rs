//! What `isotach-io` needs of the library: the elements of any input, a box at a time.

use std::ops::Range;

use super::data::Input;
use super::shape::Layout;
use super::window::Window;
use super::{staging, transfer};
use crate::lang::Element;
use crate::launch::error::Result;
use crate::launch::record::Axis;

/// The order in which an input's own download gives its elements.
pub fn layout_of<T: Element, const N: usize>(input: &(impl Input<T, N> + ?Sized)) -> Layout {
    input.window().shape.layout
}

/// The elements in a box of an input, in the order of any layout. The input may be the host's.
#[track_caller]
pub fn download_box<T: Element, const N: usize>(
    input: &(impl Input<T, N> + ?Sized),
    ranges: [Range<usize>; N],
    layout: Layout,
) -> Result<Vec<T>> {
    let whole = input.window();
    let (shape, _) = whole.shape.slice(ranges.clone())?;
    let len = shape.len();
    let mut elements = staging::reserve::<T>(len)?;
    if len == 0 {
        return Ok(elements);
    }
    // SAFETY: the vector has room for the box, which `slice` has found to be inside the input. Both
    // branches write every element, and neither reads the vector.
    unsafe {
        let to = Window::host(elements.as_mut_ptr().cast_const(), shape.extents, layout);
        if whole.place.device.is_some() {
            let mut from = whole.slice(ranges)?;
            from.shape.layout = layout;
            transfer::download(from, to)?;
        } else {
            // A host array's strides may be negative, which `Window::slice` does not allow for.
            let start = (0..N).map(|axis| ranges[axis].start as isize * shape.strides[axis]);
            let first = (whole.place.memory.address as *const T).offset(start.sum());
            let mut axes = Vec::from_iter((0..N).map(|axis| Axis {
                extent: shape.extents[axis],
                from: shape.strides[axis],
                to: to.shape.strides[axis],
            }));
            Axis::simplify(&mut axes, 0);
            let room = elements.as_mut_ptr().cast();
            staging::copy_on_host(first.cast(), room, size_of::<T>(), &axes);
        }
        elements.set_len(len);
    }
    Ok(elements)
}
