//! `ndarray`'s arrays and views as arguments. Like host slices, they make a launch end before it returns.

use std::array;

use ndarray::{ArrayBase, ArrayRef, Data, DataMut, Dim, Dimension};

use super::data::{Input, Output, Source, Target};
use super::lending::strided;
use super::window::Window;
use crate::lang::Element;

type Rank<const N: usize> = Dim<[usize; N]>;

/// # Safety
///
/// `first` is the array's first element, and the array is borrowed for `'a`.
unsafe fn window_of<'a, T, const N: usize>(
    first: *const T,
    array: &ArrayRef<T, Rank<N>>,
) -> Window<'a, T, N>
where
    Rank<N>: Dimension,
{
    let extents = array::from_fn(|axis| array.shape()[axis]);
    let strides = array::from_fn(|axis| array.strides()[axis]);
    // SAFETY: these are the extents and strides of an array that lasts for `'a`.
    unsafe { strided(first, extents, strides) }
}

impl<T: Element, const N: usize> Input<T, N> for ArrayRef<T, Rank<N>> where Rank<N>: Dimension {}

impl<T: Element, const N: usize> Output<T, N> for ArrayRef<T, Rank<N>> where Rank<N>: Dimension {}

// SAFETY: a borrowed array does not move.
unsafe impl<T: Element, const N: usize> Source<T, N> for ArrayRef<T, Rank<N>>
where
    Rank<N>: Dimension,
{
    fn window(&self) -> Window<'_, T, N> {
        // SAFETY: the window borrows the array.
        unsafe { window_of(self.as_ptr(), self) }
    }
}

// SAFETY: an array that can be written has its elements to itself, and none of them twice.
unsafe impl<T: Element, const N: usize> Target<T, N> for ArrayRef<T, Rank<N>>
where
    Rank<N>: Dimension,
{
    fn window_mut(&mut self) -> Window<'_, T, N> {
        // SAFETY: the window borrows the array.
        unsafe { window_of(self.as_mut_ptr(), self) }
    }
}

impl<T: Element, S: Data<Elem = T>, const N: usize> Input<T, N> for ArrayBase<S, Rank<N>, T> where
    Rank<N>: Dimension
{
}

impl<T: Element, S: DataMut<Elem = T>, const N: usize> Output<T, N> for ArrayBase<S, Rank<N>, T> where
    Rank<N>: Dimension
{
}

// SAFETY: the window is that of its `ArrayRef`.
unsafe impl<T: Element, S: Data<Elem = T>, const N: usize> Source<T, N> for ArrayBase<S, Rank<N>, T>
where
    Rank<N>: Dimension,
{
    fn window(&self) -> Window<'_, T, N> {
        ArrayRef::window(&**self)
    }
}

// SAFETY: the window is that of its `ArrayRef`.
unsafe impl<T: Element, S: DataMut<Elem = T>, const N: usize> Target<T, N>
    for ArrayBase<S, Rank<N>, T>
where
    Rank<N>: Dimension,
{
    fn window_mut(&mut self) -> Window<'_, T, N> {
        // Dereferencing gives a shared array its own copy first.
        ArrayRef::window_mut(&mut **self)
    }
}
