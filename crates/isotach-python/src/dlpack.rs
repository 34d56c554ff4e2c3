//! Hands a buffer to another library through DLPack.

use std::ptr::{null_mut, with_exposed_provenance_mut};
use std::sync::Arc;

use dlpark::ffi::{
    DLDataType, DLDataTypeCode, DLDevice, DLDeviceType, DLManagedTensor, DLManagedTensorVersioned,
};
use dlpark::metadata::Dynamic;
use dlpark::python::ExportAbi;
pub use dlpark::python::ExportRequest;
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};
use isotach::{Device, Layout, Result};
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;

use crate::device_array::Stored;
use crate::dtype::{Kind, Scalar};
use crate::run::exception;

/// The devices whose memory has an address that another library can use.
const SHAREABLE: [DLDeviceType; 3] = [DLDeviceType::CPU, DLDeviceType::CUDA, DLDeviceType::ROCM];

/// What DLPack calls a device.
pub fn location(device: &Device) -> DLDevice {
    if device.info().shares_host_memory {
        return DLDevice::CPU;
    }
    let name = device.name();
    let (backend, number) = name.split_once(':').unwrap_or((name, "0"));
    let device_type = match backend {
        "cuda" => DLDeviceType::CUDA,
        "hip" => DLDeviceType::ROCM,
        "opencl" => DLDeviceType::OPENCL,
        "metal" => DLDeviceType::METAL,
        "wgpu" => DLDeviceType::WEBGPU,
        _ => DLDeviceType::EXTDEV,
    };
    DLDevice {
        device_type,
        device_id: number.parse().expect("a GPU's name ends in its number"),
    }
}

/// The capsule that answers a call of `__dlpack__`.
pub fn export<'py>(
    py: Python<'py>,
    stored: &Arc<dyn Stored>,
    request: &ExportRequest<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    let (here, name) = (location(stored.device()), stored.device().name());
    let (there, copy) = (request.device().unwrap_or(here), request.copy());
    let is_copy = there != here || copy == Some(true);
    let memory = if there == here && SHAREABLE.contains(&here.device_type) {
        py.detach(|| {
            share(if is_copy {
                stored.duplicate()?
            } else {
                stored.clone()
            })
        })
    } else if there == DLDevice::CPU && copy != Some(false) {
        py.detach(|| stored.download())
    } else {
        let there = <(u32, i32)>::from(there);
        return Err(PyBufferError::new_err(format!(
            "an array on {name} cannot be shared with DLPack's device {there:?}; `numpy.asarray(array)` gives it on the host"
        )));
    };
    let (address, owner) = memory.map_err(exception)?;
    let export = Export {
        address,
        owner,
        device: there,
        is_copy,
    };
    match request.abi() {
        ExportAbi::Legacy => (export.describe::<DLManagedTensor>(&**stored)?).into_pyobject(py),
        ExportAbi::Versioned => {
            (export.describe::<DLManagedTensorVersioned>(&**stored)?).into_pyobject(py)
        }
    }
}

fn share(stored: Arc<dyn Stored>) -> Result<(usize, Box<dyn Send>)> {
    Ok((stored.address()?, Box::new(stored)))
}

/// A buffer's elements, or a copy of them in the same layout.
struct Export {
    address: usize,
    /// Keeps them there, until the consumer has finished with them.
    owner: Box<dyn Send>,
    device: DLDevice,
    is_copy: bool,
}

impl Export {
    fn describe<M: ManagedTensorBase>(self, stored: &dyn Stored) -> PyResult<Managed<M>> {
        let extents = stored.extents();
        let data = match extents.contains(&0) {
            true => null_mut(),
            false => with_exposed_provenance_mut(self.address),
        };
        let mut tensor = Dynamic::new(&extents[..], strides(&extents, stored.layout()))
            .initialize_as::<M>(Box::new(self.owner))
            .map_err(|error| PyBufferError::new_err(error.to_string()))?;
        (tensor.set_data(data).set_device(self.device)).set_dtype(data_type(stored.scalar()));
        let mut flags = DlpackFlags::empty();
        flags.set(DlpackFlags::IS_COPIED, self.is_copy);
        // SAFETY: the tensor holds the owner of dense elements with this type, shape and layout. The
        // consumer may write any bytes to them, since they are a `Dtype`. A copy has no other user.
        unsafe {
            tensor.set_flags_unchecked(flags);
            Ok(tensor.finish())
        }
    }
}

/// Those of dense elements.
fn strides(extents: &[usize], layout: Layout) -> Vec<usize> {
    let stride = |axis: usize| match layout {
        _ if extents.contains(&0) => 1,
        Layout::ColumnMajor => extents[..axis].iter().product(),
        _ => extents[axis + 1..].iter().product(),
    };
    (0..extents.len()).map(stride).collect()
}

fn data_type(Scalar { kind, bytes }: Scalar) -> DLDataType {
    let code = match kind {
        Kind::Bool => DLDataTypeCode::BOOL,
        Kind::Signed => DLDataTypeCode::INT,
        Kind::Unsigned => DLDataTypeCode::UINT,
        Kind::Float => DLDataTypeCode::FLOAT,
        Kind::Complex => DLDataTypeCode::COMPLEX,
    };
    DLDataType::scalar(code, 8 * bytes as u8)
}
