//! Lends a GPU's own stream and memory to other libraries.

use std::any::Any;
use std::ffi::c_void;

use super::data::{Input, Output};
use super::device::Device;
use super::invalid;
use super::stream::Stream;
use super::window::Window;
use crate::gpu::{Counts, Gpu};
use crate::lang::Element;
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::queue::Queue;

/// A CUDA, HIP or OpenCL device's own objects, inside [`Stream::with_native`].
#[derive(Debug)]
pub struct Native<'a> {
    device: &'a Device,
    stream: *mut c_void,
    context: *mut c_void,
}

/// Where the first element of a buffer or a part is. The others follow by its layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NativeMemory {
    /// The whole allocation: a device pointer on CUDA and HIP, and a `cl_mem` on OpenCL.
    pub base: *mut c_void,
    /// The bytes from its start to the element.
    pub offset: usize,
}

impl Native<'_> {
    /// The `CUstream`, which is also a `cudaStream_t`, the `hipStream_t`, or the `cl_command_queue`.
    pub fn stream(&self) -> *mut c_void {
        self.stream
    }

    /// The `CUcontext`, which is the device's primary one and is current, or the `cl_context`.
    /// Under HIP it is null, and the device is the thread's current one.
    pub fn context(&self) -> *mut c_void {
        self.context
    }

    /// Elements to read.
    pub fn input<T: Element, const N: usize>(
        &self,
        data: &(impl Input<T, N> + ?Sized),
    ) -> Result<NativeMemory> {
        self.locate(data.window())
    }

    /// Elements to read and write.
    pub fn output<T: Element, const N: usize>(
        &self,
        data: &mut (impl Output<T, N> + ?Sized),
    ) -> Result<NativeMemory> {
        self.locate(data.window_mut())
    }

    fn locate<T, const N: usize>(&self, window: Window<'_, T, N>) -> Result<NativeMemory> {
        let (shared, place) = (self.device.shared(), window.place);
        if !place
            .device
            .is_some_and(|device| std::ptr::eq(device, shared))
        {
            return Err(invalid(format!(
                "only a buffer of the stream's device ({}) has native memory",
                self.device
            )));
        }
        let mut queue = shared.lock()?;
        // Other streams may still be reading what the library is about to write.
        queue.settle();
        queue.wait_for_memory(place.allocation, || window.bytes())?;
        let gpu = gpu(&mut queue)?;
        // The buffer may have been uploaded since the stream was lent.
        gpu.lend()?;
        let (base, offset) = gpu.locate(place.memory);
        Ok(NativeMemory {
            base: base as *mut c_void,
            offset,
        })
    }
}

pub(super) fn gpu(queue: &mut Queue) -> Result<&mut Gpu> {
    let backend: &mut dyn Any = queue.backend();
    let refusal = || Error::new(ErrorKind::Unsupported, "only a GPU has a native stream");
    backend.downcast_mut().ok_or_else(refusal)
}

impl Stream {
    /// Lends the native stream of a CUDA, HIP or OpenCL device, so that a library such as cuBLAS can work
    /// on buffers in place.
    ///
    /// It waits for this stream first, and for what `work` has queued afterwards. So that runs
    /// after all earlier work and before all later work.
    ///
    /// On any other device it is an `Unsupported` error, and `work` is not called.
    ///
    /// ```
    /// # use isotach::prelude::*;
    /// # unsafe fn scale_with_cublas(_: *mut std::ffi::c_void, _: *mut f32, _: usize) {}
    /// let stream = Device::best()?.stream();
    /// let mut x = stream.upload(&[1.0f32, 2.0, 3.0])?;
    /// // SAFETY: the call writes only the three elements of `x`, on the stream that it is given.
    /// let scaled = unsafe {
    ///     stream.with_native(|native| {
    ///         let memory = native.output(&mut x)?;
    ///         scale_with_cublas(native.stream(), memory.base.byte_add(memory.offset).cast(), 3);
    ///         Ok(())
    ///     })
    /// };
    /// if stream.device().name() == "cpu" {
    ///     assert_eq!(scaled.unwrap_err().kind(), isotach::ErrorKind::Unsupported);
    /// }
    /// # Ok::<(), isotach::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// What `work` queues touches only the elements that it has asked [`Native`] for, writes only
    /// outputs, and leaves valid elements in them. Nothing else uses those outputs, and none of the
    /// buffers is dropped, until this returns. The native objects are not destroyed or changed.
    pub unsafe fn with_native<R>(&self, work: impl FnOnce(&Native<'_>) -> Result<R>) -> Result<R> {
        self.wait()?;
        let (device, shared) = (self.device(), self.device().shared());
        let lent = gpu(&mut *shared.lock()?)?.lend()?;
        let result = work(&Native {
            device,
            stream: lent.queue as _,
            context: lent.context as _,
        });
        gpu(&mut *shared.lock()?)?.drain().and(result)
    }
}

/// What a GPU has been asked to do so far, for tests that count. Other devices keep no count.
pub fn gpu_counts(device: &Device) -> Option<Counts> {
    Some(gpu(&mut *device.shared().lock().ok()?).ok()?.counts())
}

/// For tests: how many fused kernels a CPU has compiled, and how many tiled passes it has run.
pub fn cpu_counts(device: &Device) -> Option<[usize; 2]> {
    let mut queue = device.shared().lock().ok()?;
    let backend: &mut dyn std::any::Any = queue.backend();
    backend.downcast_ref().map(crate::cpu::Cpu::counts)
}
