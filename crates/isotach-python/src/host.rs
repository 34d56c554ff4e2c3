//! Borrows the memory of a NumPy array, or of any other object with Python's buffer protocol.

use std::array;
use std::marker::PhantomData;
use std::ptr::with_exposed_provenance;

use isotach::__private::lending::{Window, strided};
use pyo3::buffer::PyUntypedBuffer;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyMemoryView;
use pyo3::{ffi, intern};

use crate::claim::Access;
use crate::dtype::{Dtype, Kind, Scalar};
use crate::footprint::Footprint;

/// Aligned elements of type `T`, which stay where they are for as long as this lives.
pub struct HostArray<T, const N: usize> {
    first: usize,
    extents: [usize; N],
    /// In elements.
    strides: [isize; N],
    element: PhantomData<T>,
    _buffer: PyUntypedBuffer,
}

impl<T: Dtype, const N: usize> HostArray<T, N> {
    /// An object's elements and the bytes that they cover, if a kernel can use them in place.
    pub fn borrow(object: &Bound<'_, PyAny>, access: Access) -> PyResult<(Self, Footprint)> {
        const { assert!(N > 0, "an array needs an axis; take a number by value") };
        let buffer =
            PyUntypedBuffer::get(object).or_else(|_| through_view(object, T::SCALAR, N))?;
        refuse_masked(object)?;
        check_elements(&buffer, T::SCALAR, N)?;
        if access == Access::Write && buffer.readonly() {
            return Err(PyValueError::new_err(
                "this output is read-only; pass an array that can be written, such as a copy of it",
            ));
        }
        let footprint = footprint(&buffer, align_of::<T>())?;
        let array = Self {
            first: buffer.buf_ptr().expose_provenance(),
            extents: array::from_fn(|axis| buffer.shape()[axis]),
            strides: array::from_fn(|axis| buffer.strides()[axis] / size_of::<T>() as isize),
            element: PhantomData,
            _buffer: buffer,
        };
        Ok((array, footprint))
    }

    #[inline]
    pub fn window(&self) -> Window<'_, T, N> {
        let first = match self.extents.contains(&0) {
            true => std::ptr::dangling(),
            false => with_exposed_provenance(self.first),
        };
        // SAFETY: the exporter keeps these elements in place until the buffer is released, `borrow`
        // has checked their size and alignment, and any bytes are a valid `Dtype`.
        unsafe { strided(first, self.extents, self.strides) }
    }
}

/// The error for an array of another type or rank than its parameter's.
#[cold]
pub fn mismatch((wanted, rank): (Scalar, usize), (found, found_rank): (&str, usize)) -> PyErr {
    let cure = match rank == found_rank {
        true => format!("convert it with `numpy.asarray(array, '{wanted}')`"),
        false => "reshape it".to_owned(),
    };
    PyTypeError::new_err(format!(
        "expected a {rank}-dimensional array of {wanted}, and got a {found_rank}-dimensional array of {found}; {cure}"
    ))
}

/// The buffer of an object that PyO3 has refused, or the reason why it has none.
///
/// PyO3 needs a shape and strides. A single number has neither, and a `ctypes` array leaves its
/// strides for a `memoryview` to fill in.
#[cold]
fn through_view(
    object: &Bound<'_, PyAny>,
    wanted: Scalar,
    rank: usize,
) -> PyResult<PyUntypedBuffer> {
    let refusal = |fault: String| {
        PyTypeError::new_err(format!(
            "expected a {rank}-dimensional array of {wanted}, and {fault}"
        ))
    };
    let view = PyMemoryView::from(object).map_err(|cause| {
        let error = refusal(format!(
            "cannot use this {} as one; convert it with `numpy.asarray(array, '{wanted}')` or `numpy.from_dlpack`",
            object.get_type()
        ));
        error.set_cause(object.py(), Some(cause));
        error
    })?;
    if view.getattr("ndim")?.extract::<usize>()? == 0 {
        return Err(refusal(
            "got a single value; give it axes with `reshape` or `numpy.broadcast_to`".to_owned(),
        ));
    }
    PyUntypedBuffer::get(&view)
}

/// A masked array lends its data without its mask, so a kernel would use the missing values.
fn refuse_masked(object: &Bound<'_, PyAny>) -> PyResult<()> {
    // SAFETY: the object keeps its type alive, and this thread is attached.
    let flags = unsafe { ffi::PyType_GetFlags(object.get_type_ptr()) };
    // A look-up that fails is slow, and only a class that is written in Python needs one.
    if flags & ffi::Py_TPFLAGS_HEAPTYPE != 0 && object.hasattr(intern!(object.py(), "_mask"))? {
        return Err(PyTypeError::new_err(
            "a kernel cannot see the mask of a masked array; pass `array.filled(value)`, or `array.data` to ignore the mask",
        ));
    }
    Ok(())
}

/// Checks the type, byte order and rank.
fn check_elements(buffer: &PyUntypedBuffer, wanted: Scalar, rank: usize) -> PyResult<()> {
    // The format is in the notation of Python's `struct` module.
    let (is_swapped, code) = match buffer.format().to_bytes() {
        [b'<', code @ ..] => (cfg!(target_endian = "big"), code),
        [b'>' | b'!', code @ ..] => (cfg!(target_endian = "little"), code),
        [b'@' | b'=' | b'^', code @ ..] | code => (false, code),
    };
    let kind = match code {
        b"?" => Some(Kind::Bool),
        b"b" | b"h" | b"i" | b"l" | b"q" | b"n" => Some(Kind::Signed),
        b"B" | b"H" | b"I" | b"L" | b"Q" | b"N" => Some(Kind::Unsigned),
        b"e" | b"f" | b"d" => Some(Kind::Float),
        b"Zf" | b"Zd" => Some(Kind::Complex),
        _ => None,
    };
    let bytes = buffer.item_size();
    let found = kind.map(|kind| Scalar { kind, bytes });
    if found != Some(wanted) || buffer.dimensions() != rank {
        let other = || format!("the format `{}`", buffer.format().to_string_lossy());
        let found = found.map_or_else(other, |found| found.to_string());
        return Err(mismatch((wanted, rank), (&found, buffer.dimensions())));
    }
    if is_swapped && bytes > 1 {
        return Err(PyValueError::new_err(format!(
            "this array's bytes are not in this machine's order; convert it with `array.astype('{wanted}')`"
        )));
    }
    Ok(())
}

/// The bytes of the elements, if each is aligned and a whole number of elements from the first.
fn footprint(buffer: &PyUntypedBuffer, align: usize) -> PyResult<Footprint> {
    let (first, element) = (buffer.buf_ptr().addr(), buffer.item_size());
    let (extents, strides) = (buffer.shape(), buffer.strides());
    let axes = extents.iter().copied().zip(strides.iter().copied());
    let is_odd = |(extent, stride): (usize, isize)| extent > 1 && stride % element as isize != 0;
    let fault = if extents.contains(&0) {
        return Ok(Footprint::default());
    } else if (buffer.suboffsets().into_iter().flatten()).any(|&offset| offset >= 0) {
        "is made of pointers to its rows".to_owned()
    } else if first % align != 0 {
        format!("is not aligned to {align} bytes")
    } else if axes.clone().any(is_odd) {
        format!(
            "has the strides {strides:?}, which are not multiples of an element's {element} bytes"
        )
    } else if let Some(footprint) = Footprint::new(first, element, axes) {
        return Ok(footprint);
    } else {
        format!("has the strides {strides:?}, which lead outside memory")
    };
    Err(PyValueError::new_err(format!(
        "this array {fault}, so a kernel cannot use it in place; pass a copy of it"
    )))
}
