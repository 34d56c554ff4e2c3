//! NumPy's `.npy` files, which hold one array.

mod dtype;
pub(crate) mod header;
pub(crate) mod reader;
pub(crate) mod writer;

use std::fs::File;
use std::path::Path;

use isotach::prelude::*;

use crate::Storable;
use crate::failure::{reading, writing};
use header::Header;
use reader::ArrayReader;

/// Writes a buffer, a part of one, or the host's own data, for `numpy.load`. It waits for the work
/// that writes those elements, and keeps their bits and their layout.
pub fn save<T: Storable, const N: usize>(
    path: impl AsRef<Path>,
    data: &(impl Input<T, N> + ?Sized),
) -> Result<()> {
    let path = path.as_ref();
    writing(path, || {
        let mut file = isotach_files::Writer::create(path)?;
        writer::write(&mut file, data)?;
        Ok(file.finish()?)
    })
}

/// Reads an array that has exactly this type and rank, in either byte order.
///
/// The buffer is column-major if the file is in Fortran's order. Kernels index both layouts alike.
pub fn load<T: Storable, const N: usize>(
    stream: &Stream,
    path: impl AsRef<Path>,
) -> Result<Buffer<T, N>> {
    let path = path.as_ref();
    reading(path, || ArrayReader::open(path)?.load(stream))
}

/// The shape of a file's array, as NumPy gives it. Only the header is read.
pub fn shape(path: impl AsRef<Path>) -> Result<Vec<usize>> {
    let path = path.as_ref();
    reading(path, || Ok(Header::read(&mut File::open(path)?)?.0.shape))
}
