//! Buffers, and the parts borrowed from them.

use std::fmt;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

use super::data::{Input, Output, Source, Target};
use super::device::{Device, Owner};
use super::invalid;
use super::range::{Selection, SliceRange};
use super::shape::{Layout, Shape, product};
use super::window::Window;
use super::{staging, transfer};
use crate::lang::Element;
use crate::launch::error::{Error, ErrorKind, Result};

/// Elements on a device, with `N` axes.
///
/// A [`Stream`](crate::Stream) makes it, and any stream of the same device can use it. It can be
/// dropped at any time: launches that are still queued keep its memory until they have run.
pub struct Buffer<T: Element, const N: usize = 1> {
    owner: Owner,
    shape: Shape<N>,
    element: PhantomData<T>,
}

/// Some of a buffer's elements, indexed from 0, for reading.
#[derive(Clone, Copy)]
pub struct Part<'a, T: Element, const N: usize = 1> {
    window: Window<'a, T, N>,
}

/// Some of a buffer's elements, indexed from 0, for reading and writing.
pub struct PartMut<'a, T: Element, const N: usize = 1> {
    window: Window<'a, T, N>,
}

impl<T: Element, const N: usize> Buffer<T, N> {
    /// # Safety
    ///
    /// Work that writes an element is queued before anything reads that element.
    pub(super) unsafe fn uninitialized(
        device: &Device,
        extents: [usize; N],
        layout: Layout,
    ) -> Result<Self> {
        Ok(Self {
            owner: allocate(device, &extents, size_of::<T>(), align_of::<T>())?,
            shape: Shape::dense(extents, layout),
            element: PhantomData,
        })
    }

    /// The device that holds it.
    pub fn device(&self) -> &Device {
        &self.owner.device
    }

    #[inline]
    fn elements(&self) -> Window<'_, T, N> {
        // SAFETY: the buffer owns memory for this shape, and was initialized as it was made.
        unsafe { Window::new(self.owner.place(), self.shape) }
    }
}

impl<'a, T: Element, const N: usize> Part<'a, T, N> {
    /// All of an input, which may be the host's: such a part is not for the user's hands.
    #[inline]
    pub(super) fn of(input: &'a (impl Input<T, N> + ?Sized)) -> Self {
        let window = input.window();
        Self { window }
    }

    #[inline]
    fn elements(&self) -> Window<'a, T, N> {
        self.window
    }
}

impl<'a, T: Element, const N: usize> PartMut<'a, T, N> {
    /// As [`Part::of`].
    #[inline]
    pub(super) fn of(output: &'a mut (impl Output<T, N> + ?Sized)) -> Self {
        let window = output.window_mut();
        Self { window }
    }

    #[inline]
    fn elements(&self) -> Window<'_, T, N> {
        self.window
    }
}

fn allocate(device: &Device, extents: &[usize], element: usize, align: usize) -> Result<Owner> {
    let limit = device
        .info()
        .memory
        .unwrap_or(u64::MAX)
        .min(isize::MAX as u64 / 2) as usize;
    // Extents that the limit on bytes does not bound must still be fit for strides.
    let count = product(extents).filter(|&count| count <= isize::MAX as usize);
    let bytes = count.and_then(|count| count.checked_mul(element));
    let Some(bytes) = bytes.filter(|&bytes| bytes <= limit) else {
        let name = &device.info().name;
        return Err(Error::new(
            ErrorKind::OutOfMemory,
            format!(
                "out of memory: a buffer of {extents:?} elements of {element} bytes does not fit on {name}, which holds at most {limit} bytes"
            ),
        ));
    };
    let allocation = device.shared().lock()?.allocate_buffer(bytes, align)?;
    Ok(Owner::new(device, allocation))
}

/// What all three types can do. `$borrow` is how long a part of `self` lasts.
macro_rules! reading {
    ($name:ident $(<$lifetime:lifetime>)?, $borrow:lifetime) => {
        impl<$($lifetime,)? T: Element, const N: usize> $name<$($lifetime,)? T, N> {
            /// Its extent along each axis.
            pub fn shape(&self) -> [usize; N] {
                self.elements().shape.extents
            }

            /// The number of elements.
            pub fn len(&self) -> usize {
                self.elements().shape.len()
            }

            /// Whether it has no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The order in which [`to_vec`](Self::to_vec) gives its elements.
            pub fn layout(&self) -> Layout {
                self.elements().shape.layout
            }

            /// A part: `a..b` along the first axis, or `[a..b, c..d]` along each.
            pub fn slice(&self, range: impl SliceRange<N>) -> Result<Part<$borrow, T, N>> {
                let window = self.elements().slice(range.within(self.shape()))?;
                Ok(Part { window })
            }

            /// The same elements, in layout order, with other extents. They must be contiguous.
            pub fn reshape<const M: usize>(&self, shape: [usize; M]) -> Result<Part<$borrow, T, M>> {
                let window = self.elements().reshape(shape)?;
                Ok(Part { window })
            }

            /// The same elements with their axes in another order: the part's axis `k` is `axes[k]`.
            /// So `[1, 0]` transposes. Nothing moves, and the part keeps the [`layout`](Self::layout).
            pub fn permuted(&self, axes: [usize; N]) -> Result<Part<$borrow, T, N>> {
                let window = self.elements().permuted(axes)?;
                Ok(Part { window })
            }

            /// Waits for the work that is queued, and returns the elements in layout order.
            ///
            /// If a failed or skipped launch should have written any of them, or what they were
            /// computed from, it returns that error until they are written afresh.
            #[track_caller]
            pub fn to_vec(&self) -> Result<Vec<T>> {
                to_vec(self.elements())
            }

            /// Like [`to_vec`](Self::to_vec), into a slice of the same length.
            #[track_caller]
            pub fn download(&self, into: &mut [T]) -> Result<()> {
                // SAFETY: a download writes only valid elements.
                let into = unsafe { &mut *(std::ptr::from_mut(into) as *mut [MaybeUninit<T>]) };
                download(self.elements(), into)
            }
        }

        impl<$($lifetime,)? T: Element, const N: usize> Input<T, N> for $name<$($lifetime,)? T, N> {}

        // SAFETY: its window never changes.
        unsafe impl<$($lifetime,)? T: Element, const N: usize> Source<T, N> for $name<$($lifetime,)? T, N> {
            #[inline]
            fn window(&self) -> Window<'_, T, N> {
                self.elements()
            }
        }

        impl<$($lifetime,)? T: Element, const N: usize> fmt::Debug for $name<$($lifetime,)? T, N> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name))
                    .field("shape", &self.shape())
                    .field("layout", &self.layout())
                    .finish_non_exhaustive()
            }
        }
    };
}

/// What the two types that can be written can do.
macro_rules! writing {
    ($name:ident $(<$lifetime:lifetime>)?) => {
        impl<T: Element, const N: usize> $name<$($lifetime,)? T, N> {
            /// A part: `a..b` along the first axis, or `[a..b, c..d]` along each.
            pub fn slice_mut(&mut self, range: impl SliceRange<N>) -> Result<PartMut<'_, T, N>> {
                let window = self.elements().slice(range.within(self.shape()))?;
                Ok(PartMut { window })
            }

            /// The parts before and from index `middle` of the first axis.
            pub fn split_at_mut(&mut self, middle: usize) -> Result<(PartMut<'_, T, N>, PartMut<'_, T, N>)> {
                let before = self.elements().slice((..middle).within(self.shape()))?;
                let after = self.elements().slice((middle..).within(self.shape()))?;
                Ok((PartMut { window: before }, PartMut { window: after }))
            }

            /// The same elements, in layout order, with other extents. They must be contiguous.
            pub fn reshape_mut<const M: usize>(&mut self, shape: [usize; M]) -> Result<PartMut<'_, T, M>> {
                let window = self.elements().reshape(shape)?;
                Ok(PartMut { window })
            }

            /// Like [`permuted`](Self::permuted), for writing.
            pub fn permuted_mut(&mut self, axes: [usize; N]) -> Result<PartMut<'_, T, N>> {
                let window = self.elements().permuted(axes)?;
                Ok(PartMut { window })
            }
        }

        impl<T: Element, const N: usize> Output<T, N> for $name<$($lifetime,)? T, N> {}

        // SAFETY: it owns its elements, or borrows them exclusively.
        unsafe impl<T: Element, const N: usize> Target<T, N> for $name<$($lifetime,)? T, N> {
            #[inline]
            fn window_mut(&mut self) -> Window<'_, T, N> {
                self.elements()
            }
        }

        tiling!($name $(<$lifetime>)?, 1, 2);
        tiling!($name $(<$lifetime>)?, 2, 4);
        tiling!($name $(<$lifetime>)?, 3, 6);
        tiling!($name $(<$lifetime>)?, 4, 8);
    };
}

// Stable Rust cannot write `2 * N` in a type.
macro_rules! tiling {
    ($name:ident $(<$lifetime:lifetime>)?, $rank:literal, $twice:literal) => {
        impl<T: Element> $name<$($lifetime,)? T, $rank> {
            /// Tiles of the given extents. The first half of the indices picks a tile, and the
            /// second an element in it.
            ///
            /// Tiles at a ragged edge are clipped: an index past the buffer is out of range. Such
            /// tiles can be only a kernel's `&mut View`.
            pub fn tiles_mut(&mut self, tile: [usize; $rank]) -> Result<PartMut<'_, T, $twice>> {
                let window = self.elements().tiles(tile)?;
                Ok(PartMut { window })
            }
        }
    };
}

// Nor can it write `N - 1`.
macro_rules! rows {
    ($($rank:literal $less:literal),*) => {$(
        rows!(@read Buffer, '_, $rank, $less);
        rows!(@read Part<'a>, 'a, $rank, $less);
        rows!(@read PartMut<'a>, '_, $rank, $less);
        rows!(@write Buffer, $rank, $less);
        rows!(@write PartMut<'_>, $rank, $less);
    )*};
    (@read $name:ident $(<$lifetime:lifetime>)?, $borrow:lifetime, $rank:literal, $less:literal) => {
        impl<$($lifetime,)? T: Element> $name<$($lifetime,)? T, $rank> {
            /// The elements at one index of the first axis, as a part without that axis.
            pub fn row(&self, index: usize) -> Result<Part<$borrow, T, $less>> {
                let window = self.elements().row(index)?;
                Ok(Part { window })
            }
        }
    };
    (@write $name:ident $(<$lifetime:lifetime>)?, $rank:literal, $less:literal) => {
        impl<T: Element> $name<$($lifetime,)? T, $rank> {
            /// Like [`row`](Self::row), for writing.
            pub fn row_mut(&mut self, index: usize) -> Result<PartMut<'_, T, $less>> {
                let window = self.elements().row(index)?;
                Ok(PartMut { window })
            }
        }
    };
}

reading!(Buffer, '_);
reading!(Part<'a>, 'a);
reading!(PartMut<'a>, '_);
writing!(Buffer);
writing!(PartMut<'_>);
rows!(2 1, 3 2, 4 3, 5 4, 6 5, 7 6, 8 7);

/// Some elements of any device or of the host, in layout order.
#[track_caller]
pub(super) fn to_vec<T: Element, const N: usize>(from: Window<'_, T, N>) -> Result<Vec<T>> {
    let len = from.shape.len();
    let mut elements = staging::reserve(len)?;
    download(from, &mut elements.spare_capacity_mut()[..len])?;
    // SAFETY: the download has written them all.
    unsafe { elements.set_len(len) };
    Ok(elements)
}

#[track_caller]
fn download<T: Element, const N: usize>(
    from: Window<'_, T, N>,
    into: &mut [MaybeUninit<T>],
) -> Result<()> {
    from.shape.check_whole("download")?;
    let (len, room) = (from.shape.len(), into.len());
    if len != room {
        return Err(invalid(format!(
            "cannot download {len} elements into a slice of {room}"
        )));
    }
    let Shape {
        extents, layout, ..
    } = from.shape;
    // SAFETY: the slice is borrowed, has room for the shape, and is only written.
    unsafe {
        transfer::download(
            from,
            Window::host(into.as_mut_ptr().cast(), extents, layout),
        )
    }
}
