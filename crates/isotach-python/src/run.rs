//! Runs a call's work without the GIL, and turns its errors into exceptions.

use isotach::__private::lending::ProcessMutex;
use isotach::{Device, Error, ErrorKind, Result, Stream};
use pyo3::exceptions::{
    PyAssertionError, PyIndexError, PyMemoryError, PyNotImplementedError, PyOSError,
    PyRuntimeError, PyValueError, PyZeroDivisionError,
};
use pyo3::prelude::*;

/// The device of [`run`]. Opening one reads the whole environment, which takes longer than a small
/// call. A forked child opens it again, since the fork may have left its parent's device behind.
static DEFAULT: ProcessMutex<Option<Device>> = ProcessMutex::new();

/// Like [`run_on`], on the CPU or on the device that `ISOTACH_DEVICE` names at the first call.
///
/// It never takes a GPU unasked, because a GPU copies each NumPy array for each launch.
pub fn run<R: Send>(py: Python<'_>, work: impl FnOnce(&Stream) -> Result<R> + Send) -> PyResult<R> {
    py.check_signals()?;
    (py.detach(|| finish(&default_device()?, work))).map_err(exception)
}

/// Releases the GIL, calls `work` with a new stream of a device, and waits for that stream.
///
/// A launch that fails therefore raises its [`exception`] from this call, and never from a later one.
/// If Ctrl-C has been pressed, it raises `KeyboardInterrupt` and does not call `work`, so a loop of
/// such calls can be interrupted.
pub fn run_on<R: Send>(
    py: Python<'_>,
    device: &Device,
    work: impl FnOnce(&Stream) -> Result<R> + Send,
) -> PyResult<R> {
    py.check_signals()?;
    py.detach(|| finish(device, work)).map_err(exception)
}

fn finish<R>(device: &Device, work: impl FnOnce(&Stream) -> Result<R>) -> Result<R> {
    let stream = device.stream();
    let result = work(&stream);
    // A launch that is still queued was made before whatever `work` failed at.
    stream.wait().and(result)
}

fn default_device() -> Result<Device> {
    let mut default = DEFAULT.lock();
    if let Some(device) = &*default {
        return Ok(device.clone());
    }
    let name = std::env::var_os("ISOTACH_DEVICE").unwrap_or_default();
    let device = match name.to_string_lossy().trim() {
        "" => Device::open("cpu")?,
        _ => Device::best()?,
    };
    Ok(default.insert(device).clone())
}

/// The Python exception for an error, with the same message.
///
/// | kind | exception |
/// |---|---|
/// | `OutOfRange` | `IndexError` |
/// | `Division` | `ZeroDivisionError` |
/// | `Assertion` | `AssertionError` |
/// | `InvalidArgument`, `InvalidSetting`, `InvalidData` | `ValueError` |
/// | `Unsupported` | `NotImplementedError` |
/// | `OutOfMemory` | `MemoryError` |
/// | `Io` | `OSError` |
/// | any other | `RuntimeError` |
#[cold]
pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error.kind() {
        ErrorKind::OutOfRange => PyIndexError::new_err(message),
        ErrorKind::Division => PyZeroDivisionError::new_err(message),
        ErrorKind::Assertion => PyAssertionError::new_err(message),
        ErrorKind::InvalidArgument | ErrorKind::InvalidSetting | ErrorKind::InvalidData => {
            PyValueError::new_err(message)
        }
        ErrorKind::Unsupported => PyNotImplementedError::new_err(message),
        ErrorKind::OutOfMemory => PyMemoryError::new_err(message),
        ErrorKind::Io => PyOSError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}
