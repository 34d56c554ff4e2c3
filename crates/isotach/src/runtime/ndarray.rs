//! `ndarray`'s arrays and views as arguments. Like host slices, they make a launch end before it returns.

use std::array;

use ndarray::{ArrayBase, ArrayRef, Data, DataMut, Dim, Dimension};

use super::data::{Input, Output, Source, Target};
use super::shape::{Layout, Shape};
use super::window::{Place, Window};
use crate::lang::Element;

type Rank<const N: usize> = Dim<[usize; N]>;

fn shape_of<T, const N: usize>(array: &ArrayRef<T, Rank<N>>) -> Shape<N>
where
    Rank<N>: Dimension,
{
    let extents = array::from_fn(|axis| array.shape()[axis]);
    Shape {
        strides: array::from_fn(|axis| array.strides()[axis]),
        ..Shape::dense(extents, Layout::RowMajor)
    }
}

impl<T: Element, const N: usize> Input<T, N> for ArrayRef<T, Rank<N>> where Rank<N>: Dimension {}

impl<T: Element, const N: usize> Output<T, N> for ArrayRef<T, Rank<N>> where Rank<N>: Dimension {}

impl<T: Element, const N: usize> Source<T, N> for ArrayRef<T, Rank<N>>
where
    Rank<N>: Dimension,
{
    fn window(&self) -> Window<'_, T, N> {
        // SAFETY: the window borrows the array, and has its extents and strides.
        unsafe { Window::new(Place::host(self.as_ptr()), shape_of(self)) }
    }
}

impl<T: Element, const N: usize> Target<T, N> for ArrayRef<T, Rank<N>>
where
    Rank<N>: Dimension,
{
    fn window_mut(&mut self) -> Window<'_, T, N> {
        // SAFETY: as for `window`. An array that can be written has no element twice.
        unsafe { Window::new(Place::host(self.as_mut_ptr()), shape_of(self)) }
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

impl<T: Element, S: Data<Elem = T>, const N: usize> Source<T, N> for ArrayBase<S, Rank<N>, T>
where
    Rank<N>: Dimension,
{
    fn window(&self) -> Window<'_, T, N> {
        ArrayRef::window(&**self)
    }
}

impl<T: Element, S: DataMut<Elem = T>, const N: usize> Target<T, N> for ArrayBase<S, Rank<N>, T>
where
    Rank<N>: Dimension,
{
    fn window_mut(&mut self) -> Window<'_, T, N> {
        // Dereferencing gives a shared array its own copy first.
        ArrayRef::window_mut(&mut **self)
    }
}
