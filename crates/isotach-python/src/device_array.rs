//! A buffer that Python owns.

use std::any::Any;
use std::sync::Arc;

use isotach::__private::lending::{host_address, wait_for};
use isotach::{Buffer, Device, Layout, Result};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{IntoPyDict, PyTuple};

use crate::dlpack;
use crate::dtype::{Dtype, Scalar};
use crate::footprint::Footprint;
use crate::host::mismatch;

/// Elements that stay on an Isotach device between calls.
///
/// A function makes one from a buffer, and takes it back as an `Array` or an `ArrayMut`. Other
/// libraries share its memory through DLPack, and `numpy.asarray` reads it from any device.
#[pyclass(frozen, module = "isotach")]
pub struct DeviceArray(Arc<dyn Stored>);

impl<T: Dtype, const N: usize> From<Buffer<T, N>> for DeviceArray {
    fn from(buffer: Buffer<T, N>) -> Self {
        Self(Arc::new(Kept(Some(buffer))))
    }
}

impl DeviceArray {
    /// Its buffer, if that has this type and rank.
    pub(crate) fn downcast<T: Dtype, const N: usize>(&self) -> PyResult<Arc<Kept<T, N>>> {
        let any: Arc<dyn Any + Send + Sync> = self.0.clone();
        (any.downcast()).map_err(|_| mismatch((T::SCALAR, N), (&self.dtype(), self.ndim())))
    }
}

#[pymethods]
impl DeviceArray {
    /// Its extent along each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.extents())
    }

    /// The number of axes.
    #[getter]
    fn ndim(&self) -> usize {
        self.0.extents().len()
    }

    /// NumPy's name for the type of its elements.
    #[getter]
    fn dtype(&self) -> String {
        self.0.scalar().to_string()
    }

    /// The name of the device that holds it.
    #[getter]
    fn device(&self) -> &str {
        self.0.device().name()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let (shape, dtype, device) = (self.shape(py)?, self.dtype(), self.device());
        Ok(format!(
            "DeviceArray(shape={shape}, dtype='{dtype}', device='{device}')"
        ))
    }

    /// DLPack's code for the kind of its device, and that device's number.
    fn __dlpack_device__(&self) -> (u32, i32) {
        dlpack::location(self.0.device()).into()
    }

    /// A DLPack capsule. All work on the array has ended, so it is ready for any stream.
    #[pyo3(signature = (*, stream=None, max_version=None, dl_device=None, copy=None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<&Bound<'py, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let request = dlpack::ExportRequest::parse(stream, max_version, dl_device, copy)?;
        dlpack::export(py, &self.0, &request)
    }

    /// A NumPy array, which shares its memory on the CPU and is a copy otherwise.
    #[pyo3(signature = (dtype=None, copy=None))]
    fn __array__<'py>(
        this: &Bound<'py, Self>,
        dtype: Option<Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (py, numpy) = (this.py(), this.py().import("numpy")?);
        let options = [("device", "cpu")].into_py_dict(py)?;
        options.set_item("copy", copy)?;
        let array = numpy.call_method("from_dlpack", (this,), Some(&options))?;
        // Any copy that was asked for has been made.
        let options = [("copy", copy.filter(|&copy| !copy))].into_py_dict(py)?;
        numpy.call_method("asarray", (array, dtype), Some(&options))
    }
}

/// A buffer that is shared by a [`DeviceArray`], the calls that it is passed to, and its exports.
/// It is absent only while it is dropped.
pub struct Kept<T: Dtype, const N: usize>(Option<Buffer<T, N>>);

impl<T: Dtype, const N: usize> Kept<T, N> {
    pub fn buffer(&self) -> &Buffer<T, N> {
        self.0.as_ref().expect("it has not been dropped")
    }

    /// What a claim on it covers. On the CPU that is its memory, which a NumPy array may share. A
    /// GPU's memory has no such alias, so the address of `self` stands for it.
    pub fn footprint(&self) -> Footprint {
        match host_address(self.buffer()) {
            Some(first) => Footprint::run(first.addr(), self.buffer().len() * size_of::<T>()),
            None => Footprint::run(std::ptr::from_ref(self).addr(), 1),
        }
    }
}

impl<T: Dtype, const N: usize> Drop for Kept<T, N> {
    fn drop(&mut self) {
        // Dropping a buffer waits for a turn at its device. Python's other threads must not wait too,
        // and nor must its exit, which does not wait for a daemon thread that has that turn.
        let buffer = self.0.take();
        // SAFETY: any thread may ask this at any time.
        if unsafe { ffi::Py_IsInitialized() } == 0 {
            return std::mem::forget(buffer);
        }
        Python::try_attach(|py| py.detach(|| drop(buffer)));
    }
}

/// A [`Kept`] buffer of any type and rank.
pub trait Stored: Any + Send + Sync {
    fn scalar(&self) -> Scalar;

    fn extents(&self) -> Vec<usize>;

    fn layout(&self) -> Layout;

    fn device(&self) -> &Device;

    /// Waits for the work on it, and gives the address of its first element on the CPU, CUDA or HIP.
    fn address(&self) -> Result<usize>;

    /// A copy on the same device.
    fn duplicate(&self) -> Result<Arc<dyn Stored>>;

    /// A copy on the host: its address, and what owns it.
    fn download(&self) -> Result<(usize, Box<dyn Send>)>;
}

impl<T: Dtype, const N: usize> Stored for Kept<T, N> {
    fn scalar(&self) -> Scalar {
        T::SCALAR
    }

    fn extents(&self) -> Vec<usize> {
        self.buffer().shape().to_vec()
    }

    fn layout(&self) -> Layout {
        self.buffer().layout()
    }

    fn device(&self) -> &Device {
        self.buffer().device()
    }

    fn address(&self) -> Result<usize> {
        let buffer = self.buffer();
        if let Some(first) = host_address(buffer) {
            return wait_for(buffer).map(|()| first.expose_provenance());
        }
        // SAFETY: nothing is queued on the native stream.
        let memory =
            unsafe { (self.device().stream()).with_native(|native| native.input(buffer))? };
        Ok(memory.base.expose_provenance() + memory.offset)
    }

    fn duplicate(&self) -> Result<Arc<dyn Stored>> {
        let stream = self.device().stream();
        let mut copy = stream.zeros_nd(self.buffer().shape(), self.layout())?;
        stream.copy(self.buffer(), &mut copy)?;
        stream.wait()?;
        Ok(Arc::new(Self(Some(copy))))
    }

    fn download(&self) -> Result<(usize, Box<dyn Send>)> {
        let mut elements = self.buffer().to_vec()?;
        Ok((
            elements.as_mut_ptr().expose_provenance(),
            Box::new(elements),
        ))
    }
}
