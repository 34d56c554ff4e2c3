//! Isotach's kernels as a Python package. `pip install .` builds it, and `isotach_example.pyi` has its types.

#![forbid(unsafe_code)]

mod kernels;

/// A few kernels that work on NumPy arrays in place.
#[pyo3::pymodule]
mod isotach_example {
    use isotach::Layout;
    #[pymodule_export]
    use isotach_python::DeviceArray;
    use isotach_python::{Array, ArrayMut, Bool, run};
    use num_complex::Complex;
    use pyo3::exceptions::PyValueError;
    use pyo3::prelude::*;

    use crate::kernels;

    fn check_shapes<const N: usize>(names: &str, a: [usize; N], b: [usize; N]) -> PyResult<()> {
        if a != b {
            let message = format!("{names} must have one shape, and have {a:?} and {b:?}");
            return Err(PyValueError::new_err(message));
        }
        Ok(())
    }

    /// Adds `a * x` to `y`.
    #[pyfunction]
    fn axpy(py: Python<'_>, a: f64, x: Array<f64>, mut y: ArrayMut<f64>) -> PyResult<()> {
        check_shapes("x and y", x.shape(), y.shape())?;
        run(py, |stream| kernels::axpy(stream, x.len(), a, &x, &mut y))
    }

    /// Writes one step of the heat equation from `u` to `out`, whose edges are left as they are.
    #[pyfunction]
    fn diffuse(
        py: Python<'_>,
        rate: f64,
        u: Array<f64, 2>,
        mut out: ArrayMut<f64, 2>,
    ) -> PyResult<()> {
        check_shapes("u and out", u.shape(), out.shape())?;
        let interior = u.shape().map(|extent| 1..extent.saturating_sub(1));
        run(py, |stream| {
            kernels::diffuse(stream, interior, rate, &u, &mut out)
        })
    }

    /// Takes many steps of the heat equation in place. After Ctrl-C, `u` is as it was.
    #[pyfunction]
    fn evolve(py: Python<'_>, rate: f64, steps: usize, mut u: ArrayMut<f64, 2>) -> PyResult<()> {
        const STEPS_IN_A_RUN: usize = 100;
        let interior = u.shape().map(|extent| 1..extent.saturating_sub(1));
        let copy = || run(py, |stream| u.to_buffer(stream, Layout::RowMajor));
        let (mut now, mut next) = (copy()?, copy()?);
        // Each `run` first looks for Ctrl-C.
        for first in (0..steps).step_by(STEPS_IN_A_RUN) {
            run(py, |stream| {
                for _ in 0..STEPS_IN_A_RUN.min(steps - first) {
                    kernels::diffuse(stream, interior.clone(), rate, &now, &mut next)?;
                    std::mem::swap(&mut now, &mut next);
                }
                Ok(())
            })?;
        }
        run(py, |stream| stream.copy(&now, &mut u))
    }

    /// Fills `out` with a picture of the Mandelbrot set: the steps that each point takes to escape.
    #[pyfunction]
    fn escape_times(py: Python<'_>, limit: u32, mut out: ArrayMut<u32, 2>) -> PyResult<()> {
        let (shape, step) = (out.shape(), 2.5 / out.shape()[0] as f64);
        run(py, |stream| {
            kernels::escape_times(stream, shape, step, limit, &mut out)
        })
    }

    /// The total loss of a logistic model, which has the same bits on any number of threads.
    #[pyfunction]
    fn log_loss(py: Python<'_>, scores: Array<f64>, labels: Array<Bool>) -> PyResult<f64> {
        check_shapes("scores and labels", scores.shape(), labels.shape())?;
        run(py, |stream| {
            kernels::log_loss(stream, scores.len(), &scores, &labels)?.get()
        })
    }

    /// The values at some indices, none of which may be negative.
    #[pyfunction]
    fn take(py: Python<'_>, values: Array<f64>, indices: Array<i64>) -> PyResult<DeviceArray> {
        run(py, |stream| {
            let mut taken = stream.zeros(indices.len())?;
            kernels::take(stream, indices.len(), &values, &indices, &mut taken)?;
            Ok(taken.into())
        })
    }

    /// The sum of each ragged row, where row `i` is `values[starts[i]:starts[i + 1]]`.
    #[pyfunction]
    fn row_sums(py: Python<'_>, values: Array<f64>, starts: Array<usize>) -> PyResult<DeviceArray> {
        run(py, |stream| {
            let values = values.to_buffer(stream, Layout::RowMajor)?;
            let rows = values.segments(&starts)?;
            let mut sums = stream.zeros(rows.len())?;
            kernels::row_sums(stream, rows.len(), &rows, &mut sums)?;
            Ok(sums.into())
        })
    }

    /// Whether each of some complex numbers is further than `radius` from zero.
    #[pyfunction]
    fn outside(py: Python<'_>, z: Array<Complex<f64>>, radius: f64) -> PyResult<DeviceArray> {
        run(py, |stream| {
            let mut mask = stream.zeros(z.len())?;
            kernels::outside(stream, z.len(), &z, radius, &mut mask)?;
            Ok(mask.into())
        })
    }

    /// A copy of a grid that stays on the device, in C's order or in Fortran's.
    #[pyfunction]
    #[pyo3(signature = (grid, *, fortran=false))]
    fn to_device(py: Python<'_>, grid: Array<f64, 2>, fortran: bool) -> PyResult<DeviceArray> {
        let layout = if fortran {
            Layout::ColumnMajor
        } else {
            Layout::RowMajor
        };
        run(py, |stream| Ok(grid.to_buffer(stream, layout)?.into()))
    }
}
