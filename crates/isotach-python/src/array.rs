//! A Python function's arrays, as the inputs and outputs of kernels.
//!
//! Another Python thread can write an array at any time, with or without the GIL. So no Rust reference
//! to an element is ever made. Only the runtime reaches the elements, through raw pointers, and it
//! checks each index that it has loaded, or its own copy of a list of them. Such a race can change a
//! result, but cannot lead outside the arguments' memory.

use std::fmt;
use std::sync::Arc;

use isotach::__private::lending::{Source, Target, Window};
use isotach::{Buffer, Device, Input, Layout, Output, Result, Stream};
use pyo3::prelude::*;

use crate::claim::{Access, Claim};
use crate::device_array::{DeviceArray, Kept};
use crate::dtype::Dtype;
use crate::host::HostArray;

/// A parameter that kernels can read: a NumPy array with `N` axes and any strides, another object
/// with the buffer protocol, or a [`DeviceArray`]. Nothing is copied.
///
/// It is refused if its type or rank differs, if its elements are unaligned or byte-swapped, or if
/// it overlaps an [`ArrayMut`] that is alive.
pub struct Array<T: Dtype, const N: usize = 1>(Loan<T, N>);

/// A parameter that kernels can also write.
///
/// It is refused as an [`Array`] is, and also if it is read-only, overlaps itself, or overlaps an
/// `Array` that is alive.
pub struct ArrayMut<T: Dtype, const N: usize = 1>(Loan<T, N>);

struct Loan<T: Dtype, const N: usize> {
    /// This is dropped first, so that it never covers memory that has been freed and used again.
    _claim: Claim,
    elements: Elements<T, N>,
}

enum Elements<T: Dtype, const N: usize> {
    Host(HostArray<T, N>),
    Device(Arc<Kept<T, N>>),
}

impl<T: Dtype, const N: usize> Loan<T, N> {
    fn new(object: &Bound<'_, PyAny>, access: Access) -> PyResult<Self> {
        let (elements, footprint) = if let Ok(array) = object.cast_exact::<DeviceArray>() {
            let kept = array.get().downcast::<T, N>()?;
            let footprint = kept.footprint();
            (Elements::Device(kept), footprint)
        } else {
            let (array, footprint) = HostArray::borrow(object, access)?;
            (Elements::Host(array), footprint)
        };
        Ok(Self {
            _claim: Claim::new(footprint, access)?,
            elements,
        })
    }

    #[inline]
    fn window(&self) -> Window<'_, T, N> {
        match &self.elements {
            Elements::Host(array) => array.window(),
            Elements::Device(kept) => kept.buffer().window(),
        }
    }
}

macro_rules! array {
    ($name:ident, $access:expr) => {
        impl<T: Dtype, const N: usize> $name<T, N> {
            /// Its extent along each axis.
            pub fn shape(&self) -> [usize; N] {
                Source::shape(self)
            }

            /// The number of elements.
            pub fn len(&self) -> usize {
                Source::len(self)
            }

            /// Whether it has no elements.
            pub fn is_empty(&self) -> bool {
                Source::is_empty(self)
            }

            /// The device that holds it, if it is a [`DeviceArray`].
            pub fn device(&self) -> Option<&Device> {
                match &self.0.elements {
                    Elements::Host(_) => None,
                    Elements::Device(kept) => Some(kept.buffer().device()),
                }
            }

            /// A new buffer on a stream's device, with a copy of its elements.
            #[track_caller]
            pub fn to_buffer(&self, stream: &Stream, layout: Layout) -> Result<Buffer<T, N>> {
                let mut buffer = stream.zeros_nd(self.shape(), layout)?;
                stream.copy(self, &mut buffer)?;
                Ok(buffer)
            }
        }

        impl<T: Dtype, const N: usize> FromPyObject<'_, '_> for $name<T, N> {
            type Error = PyErr;

            fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
                Loan::new(&object, $access).map(Self)
            }
        }

        impl<T: Dtype, const N: usize> Input<T, N> for $name<T, N> {}

        // SAFETY: a loan's address, extents and strides never change.
        #[doc(hidden)]
        unsafe impl<T: Dtype, const N: usize> Source<T, N> for $name<T, N> {
            #[inline]
            fn window(&self) -> Window<'_, T, N> {
                self.0.window()
            }
        }

        impl<T: Dtype, const N: usize> fmt::Debug for $name<T, N> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name))
                    .field("shape", &self.shape())
                    .field("device", &self.device())
                    .finish_non_exhaustive()
            }
        }
    };
}

array!(Array, Access::Read);
array!(ArrayMut, Access::Write);

impl<T: Dtype, const N: usize> Output<T, N> for ArrayMut<T, N> {}

// SAFETY: the loan was made for writing. So the memory is not read-only, and its claim shows that
// the elements are distinct and that no other loan has any of them.
#[doc(hidden)]
unsafe impl<T: Dtype, const N: usize> Target<T, N> for ArrayMut<T, N> {
    #[inline]
    fn window_mut(&mut self) -> Window<'_, T, N> {
        self.0.window()
    }
}
