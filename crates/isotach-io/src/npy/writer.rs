//! Writes an array in the `.npy` format.

use std::io::{self, Write};
use std::marker::PhantomData;
use std::path::Path;

use isotach::__private::{download_box, layout_of};
use isotach::prelude::*;

use super::dtype;
use super::header::Header;
use crate::Storable;
use crate::failure::Failure;
use crate::pieces::{pieces, whole};

/// An array whose header has been written, and whose elements follow.
pub struct ArrayWriter<T, W = isotach_files::Writer> {
    sink: W,
    element: PhantomData<T>,
}

impl<T: Storable, W: Write> ArrayWriter<T, W> {
    /// Writes the header. A column-major array's elements must not be arrays.
    pub fn new(mut sink: W, shape: &[usize], layout: Layout) -> io::Result<Self> {
        let header = Header {
            description: dtype::describe(T::SCALAR),
            layout,
            shape: [shape, &T::inner_shape()].concat(),
        };
        sink.write_all(&header.to_bytes())?;
        let element = PhantomData;
        Ok(Self { sink, element })
    }

    /// Writes the next elements.
    pub fn write(&mut self, elements: &[T]) -> io::Result<()> {
        self.sink.write_all(T::as_bytes(elements))
    }
}

impl<T: Storable> ArrayWriter<T> {
    /// Starts a file with a row-major array.
    pub fn create(path: &Path, shape: &[usize]) -> io::Result<Self> {
        Self::new(
            isotach_files::Writer::create(path)?,
            shape,
            Layout::RowMajor,
        )
    }

    /// Puts the file in its place, once all of its elements have been written.
    pub fn finish(self) -> io::Result<()> {
        self.sink.finish()
    }
}

/// Writes all of an input.
pub fn write<T: Storable, const N: usize>(
    sink: &mut dyn Write,
    data: &(impl Input<T, N> + ?Sized),
) -> Result<(), Failure> {
    // An element's own axes are the last and the fastest, which only row-major order allows.
    let layout = match N > 1 && T::inner_shape().is_empty() {
        true => layout_of(data),
        false => Layout::RowMajor,
    };
    let mut writer = ArrayWriter::new(sink, &data.shape(), layout)?;
    for piece in pieces::<T, N>(whole(data.shape()), layout) {
        writer.write(&download_box(data, piece, layout)?)?;
    }
    Ok(())
}
