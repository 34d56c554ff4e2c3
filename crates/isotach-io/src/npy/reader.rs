//! Reads an array in the `.npy` format.
//!
//! Nothing is allocated on a header's word. A file's length is compared with the header's first. The
//! bytes of a pipe or an archive are taken into memory as they come, and then compared.

use std::cmp::Ordering;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::marker::PhantomData;
use std::ops::Range;
use std::path::Path;

use isotach::__private::available_memory;
use isotach::prelude::*;
use isotach::{Error, ErrorKind};

use super::dtype;
use super::header::{Header, tuple};
use crate::Storable;
use crate::failure::Failure;
use crate::pieces::{Region, boxes, fastest_first, pieces, upload, whole};
use crate::storable::spread;

trait Source: Read + Seek {}

impl<S: Read + Seek> Source for S {}

/// An array whose type, rank and length have been checked.
pub struct ArrayReader<T, const N: usize> {
    /// The extents, without the element's own.
    pub shape: [usize; N],
    /// The order of the file's elements.
    pub layout: Layout,
    is_swapped: bool,
    source: Box<dyn Source>,
    /// The bytes from the first element to where the source stands.
    position: usize,
    element: PhantomData<T>,
}

impl<T: Storable, const N: usize> ArrayReader<T, N> {
    /// Opens a file or a pipe.
    pub fn open(path: &Path) -> Result<Self, Failure> {
        let file = File::open(path)?;
        let (metadata, mut source) = (file.metadata()?, BufReader::new(file));
        if !metadata.is_file() {
            return Self::from_stream(&mut source, None);
        }
        let (header, start) = Header::read(&mut source)?;
        let reader = Self::new(&header, Box::new(source))?;
        check_length::<T>(&header, metadata.len().saturating_sub(start))?;
        Ok(reader)
    }

    /// Takes in all of a source that cannot seek. `claimed` is what an archive says of its length.
    pub(crate) fn from_stream(
        source: &mut dyn Read,
        claimed: Option<u64>,
    ) -> Result<Self, Failure> {
        let (header, start) = Header::read(source)?;
        let mut reader = Self::new(&header, Box::new(io::empty()))?;
        if let Some(claimed) = claimed {
            check_length::<T>(&header, claimed.saturating_sub(start))?;
        }
        let needed = needed_bytes::<T>(&header)?;
        if available_memory().is_some_and(|available| needed > available as u64) {
            let message =
                format!("its header claims {needed} bytes, and the host has no room for them");
            return Err(Error::new(ErrorKind::OutOfMemory, message).into());
        }
        let mut bytes = Vec::new();
        source.take(needed + 1).read_to_end(&mut bytes)?;
        check_length::<T>(&header, bytes.len() as u64)?;
        reader.source = Box::new(Cursor::new(bytes));
        Ok(reader)
    }

    fn new(header: &Header, source: Box<dyn Source>) -> Result<Self, Failure> {
        let is_swapped = dtype::check(&header.description, T::SCALAR)?;
        let inner = T::inner_shape();
        let outer = header.shape.strip_suffix(&inner[..]);
        let Some(shape) = outer.and_then(|outer| outer.try_into().ok()) else {
            let cure = match outer {
                Some(outer) => format!(
                    "was loaded with rank {N}; load it with rank {}",
                    outer.len()
                ),
                None => format!("must end in the elements' shape, {}", tuple(&inner)),
            };
            let shape = tuple(&header.shape);
            return Err(Failure::data(format!(
                "it has the shape {shape}, and {cure}"
            )));
        };
        Ok(Self {
            shape,
            layout: header.layout,
            is_swapped,
            source,
            position: 0,
            element: PhantomData,
        })
    }

    /// All of the array, on a device.
    pub(crate) fn load(mut self, stream: &Stream) -> Result<Buffer<T, N>, Failure> {
        let order = self.layout;
        let layout = if N > 1 { order } else { Layout::RowMajor };
        let (mut buffer, mut elements) = (stream.zeros_nd(self.shape, layout)?, Vec::new());
        for piece in pieces::<T, N>(whole(self.shape), order) {
            self.read(&piece, &mut elements)?;
            upload(stream, (&elements, order), &mut buffer, piece)?;
        }
        Ok(buffer)
    }

    /// Sets `elements` to a box of the array that is not empty, in the order of the file.
    pub fn read(&mut self, piece: &Region<N>, elements: &mut Vec<T>) -> io::Result<()> {
        elements.resize(piece.iter().map(Range::len).product(), T::__blank());
        T::fill(elements, &mut |bytes| {
            match self.layout == Layout::ColumnMajor && size_of::<T>() > T::SCALAR.bytes {
                true => self.read_components(piece, bytes)?,
                false => self.read_box(0, size_of::<T>(), piece, bytes)?,
            }
            if self.is_swapped {
                (bytes.chunks_mut(T::SCALAR.real_bytes())).for_each(<[u8]>::reverse);
            }
            Ok(())
        })
    }

    /// In Fortran's order an element's own axes are the slowest, so each component is an array by itself.
    fn read_components(&mut self, piece: &Region<N>, bytes: &mut [u8]) -> io::Result<()> {
        let (size, inner) = (T::SCALAR.bytes, T::inner_shape());
        let components = size_of::<T>() / size;
        let array_bytes = self.shape.iter().product::<usize>() * size;
        let mut values = vec![0; bytes.len() / components];
        for in_file in 0..components {
            // The same indices, with the last as the fastest.
            let (_, in_element) = inner.iter().fold((in_file, 0), |(rest, place), extent| {
                (rest / extent, place * extent + rest % extent)
            });
            self.read_box(in_file * array_bytes, size, piece, &mut values)?;
            spread(
                &values,
                size,
                &mut bytes[in_element * size..],
                size_of::<T>(),
            );
        }
        Ok(())
    }

    /// Reads a box of an array that starts at byte `start`, and has values of `size` bytes.
    fn read_box(
        &mut self,
        start: usize,
        size: usize,
        piece: &Region<N>,
        bytes: &mut [u8],
    ) -> io::Result<()> {
        // A run of neighbours in the file ends with the first axis of which the box has only a part.
        let (axes, mut run) = (fastest_first::<N>(self.layout), 1);
        for axis in axes {
            run *= piece[axis].len();
            if piece[axis].len() < self.shape[axis] {
                break;
            }
        }
        let runs = boxes(piece.clone(), self.layout, run);
        for (run, room) in runs.zip(bytes.chunks_mut((run * size).max(1))) {
            let place = |before, &axis: &usize| before * self.shape[axis] + run[axis].start;
            let first = start + size * axes.iter().rfold(0, place);
            self.source
                .seek_relative(first as i64 - self.position as i64)?;
            self.source.read_exact(room)?;
            self.position = first + room.len();
        }
        Ok(())
    }
}

/// The bytes of the elements that a header describes. As in NumPy, even an empty array's other
/// extents must have a product that fits.
fn needed_bytes<T: Storable>(header: &Header) -> Result<u64, Failure> {
    let grow = |bytes: i64, &extent: &usize| bytes.checked_mul(extent.max(1) as i64);
    match header.shape.iter().try_fold(T::SCALAR.bytes as i64, grow) {
        Some(_) if header.shape.contains(&0) => Ok(0),
        Some(bytes) => Ok(bytes as u64),
        None => Err(Failure::data(format!(
            "its header claims the shape {}, which is more than any file holds",
            tuple(&header.shape)
        ))),
    }
}

fn check_length<T: Storable>(header: &Header, found: u64) -> Result<(), Failure> {
    let (needed, shape) = (needed_bytes::<T>(header)?, tuple(&header.shape));
    Err(Failure::data(match found.cmp(&needed) {
        Ordering::Equal => return Ok(()),
        Ordering::Less => format!(
            "it is cut short, or its header is wrong: the shape {shape} takes {needed} bytes, and {found} follow"
        ),
        Ordering::Greater => format!(
            "it is longer than the {needed} bytes of its shape {shape}: its header is wrong, or several arrays were saved to it"
        ),
    }))
}
