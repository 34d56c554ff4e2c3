//! Isotach's kernels in a Python extension that is built with [PyO3](https://pyo3.rs).
//!
//! A function takes each NumPy array as an [`Array`] or an [`ArrayMut`], and hands it to kernels as it
//! would a buffer. [`run`] launches them without the GIL. A buffer goes back to Python as a
//! [`DeviceArray`], which other libraries read through DLPack.
//!
//! ```
//! use isotach::prelude::*;
//! use isotach_python::{Array, ArrayMut, run};
//! use pyo3::prelude::*;
//!
//! #[kernel]
//! fn double(i: usize, x: &View<f64, 1>, y: &mut View<f64, 1>) {
//!     y[[i]] = 2.0 * x[[i]];
//! }
//!
//! #[pyfunction]
//! fn twice(py: Python<'_>, x: Array<f64>, mut y: ArrayMut<f64>) -> PyResult<()> {
//!     run(py, |stream| double(stream, y.len(), &x, &mut y))
//! }
//! ```
//!
//! The cargo feature `num-complex` adds arrays of `complex64` and `complex128`.

mod array;
mod claim;
mod device_array;
mod dlpack;
mod dtype;
mod footprint;
mod host;
mod run;

pub use array::{Array, ArrayMut};
pub use device_array::DeviceArray;
pub use dtype::{Bool, Dtype};
pub use run::{exception, run, run_on};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/guide/11-python.md")]
#[doc = include_str!("../../../docs/python.md")]
struct Manual;
