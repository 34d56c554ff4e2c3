//! What can stand for a kernel's slice or view.

use std::rc::Rc;
use std::sync::Arc;

use super::shape::Layout;
use super::window::Window;
use crate::lang::Element;

/// Elements of rank `N` that a kernel or a copy can read.
///
/// That is a [`Buffer`](crate::Buffer) or a part of one; a host slice, array or `Vec`; an `ndarray`
/// array or view, with the feature of that name; or a reference or smart pointer to any of them.
///
/// In generic code an `Input` has the methods `shape()`, `len()`, `is_empty()` and `is_on_host()`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an input of `{T}` with rank {N}",
    note = "pass a `&Buffer<{T}, {N}>` or a part of one, or for rank 1 a host slice or `&Vec`"
)]
pub trait Input<T: Element, const N: usize = 1>: Source<T, N> {}

/// An [`Input`] that a kernel, a copy or a fill can also write, through `&mut`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an output of `{T}` with rank {N}",
    note = "pass a `&mut Buffer<{T}, {N}>` or a mutable part of one, or for rank 1 a mutable host slice or `&mut Vec`"
)]
pub trait Output<T: Element, const N: usize = 1>: Input<T, N> + Target<T, N> {}

/// Seals [`Input`]. Its methods are here so that the prelude does not bring them into scope, where
/// they would come before those of arrays, even in constants.
///
/// # Safety
///
/// The window is the same for as long as `self` is borrowed, and the provided methods are kept.
pub unsafe trait Source<T, const N: usize> {
    /// Its elements, for reading.
    fn window(&self) -> Window<'_, T, N>;

    /// Its extent along each axis.
    fn shape(&self) -> [usize; N] {
        self.window().shape.extents
    }

    /// The number of elements.
    fn len(&self) -> usize {
        self.window().shape.len()
    }

    /// Whether it has no elements.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether it is the host's own data, which a GPU copies for each launch, and not a buffer's.
    fn is_on_host(&self) -> bool {
        self.window().place.device.is_none()
    }
}

/// Seals [`Output`].
///
/// # Safety
///
/// The window has the extents of [`Source`]'s. Its elements are all distinct and may be written, and
/// no other input or output reaches them.
pub unsafe trait Target<T, const N: usize> {
    /// Its elements, for writing.
    fn window_mut(&mut self) -> Window<'_, T, N>;
}

macro_rules! host_data {
    ($([$($generics:tt)*] $host:ty;)*) => {$(
        impl<T: Element, $($generics)*> Input<T> for $host {}

        impl<T: Element, $($generics)*> Output<T> for $host {}

        // SAFETY: a borrowed slice does not move.
        unsafe impl<T: Element, $($generics)*> Source<T, 1> for $host {
            #[inline]
            fn window(&self) -> Window<'_, T, 1> {
                let slice: &[T] = self;
                // SAFETY: the window borrows the slice.
                unsafe { Window::host(slice.as_ptr(), [slice.len()], Layout::RowMajor) }
            }
        }

        // SAFETY: the slice is borrowed exclusively.
        unsafe impl<T: Element, $($generics)*> Target<T, 1> for $host {
            #[inline]
            fn window_mut(&mut self) -> Window<'_, T, 1> {
                let slice: &mut [T] = self;
                let len = slice.len();
                // SAFETY: the window borrows the slice.
                unsafe { Window::host(slice.as_mut_ptr(), [len], Layout::RowMajor) }
            }
        }
    )*};
}

host_data! {
    [] [T];
    [] Vec<T>;
    [const LEN: usize] [T; LEN];
}

macro_rules! inputs_through {
    ($($pointer:ty),*) => {$(
        impl<T: Element, const N: usize, D: Input<T, N> + ?Sized> Input<T, N> for $pointer {}

        // SAFETY: the window is that of the input.
        unsafe impl<T: Element, const N: usize, D: Input<T, N> + ?Sized> Source<T, N> for $pointer {
            #[inline]
            fn window(&self) -> Window<'_, T, N> {
                D::window(self)
            }
        }
    )*};
}

macro_rules! outputs_through {
    ($($pointer:ty),*) => {$(
        impl<T: Element, const N: usize, D: Output<T, N> + ?Sized> Output<T, N> for $pointer {}

        // SAFETY: these pointers have their output to themselves.
        unsafe impl<T: Element, const N: usize, D: Output<T, N> + ?Sized> Target<T, N> for $pointer {
            #[inline]
            fn window_mut(&mut self) -> Window<'_, T, N> {
                D::window_mut(self)
            }
        }
    )*};
}

inputs_through!(&D, &mut D, Box<D>, Rc<D>, Arc<D>);
outputs_through!(&mut D, Box<D>);
