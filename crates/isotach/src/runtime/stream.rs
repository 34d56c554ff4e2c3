//! Streams: work in order, and the making of buffers and values.

use super::buffer::Buffer;
use super::crossing::{self, is_foreign};
use super::data::{Input, Output, Target};
use super::device::{Device, Owner};
use super::event::{Event, Region};
use super::shape::{Layout, Shape, product};
use super::value::Value;
use super::window::Window;
use super::{invalid, transfer, unseen};
use crate::lang::Element;
use crate::launch::error::Result;

/// Work that runs in order on one device.
///
/// Launches, copies and fills are deferred until something needs them: [`wait`](Self::wait),
/// [`flush`](Self::flush), a read, an event or a full batch. Work that is given a host slice ends
/// before it returns. Streams that share a buffer are ordered automatically.
///
/// A launch's error comes from the launch itself or, at the latest, from the next wait on its
/// stream or the next read of anything written since. Until then the stream's launches are
/// skipped; after that it works again. What a failed or skipped launch should have written fails
/// every read until it is written afresh. A stream finishes its work when it is dropped or the
/// process exits, and prints an error that nobody saw.
#[derive(Debug)]
pub struct Stream {
    device: Device,
    id: u64,
    /// Whether dropping it leaves the stream open.
    is_lent: bool,
}

impl Stream {
    pub(super) fn new(device: Device, id: u64) -> Self {
        Self {
            device,
            id,
            is_lent: false,
        }
    }

    /// A second handle, for work that the library queues on a stream's behalf.
    pub(super) fn lent(device: &Device, id: u64) -> Self {
        Self {
            device: device.clone(),
            id,
            is_lent: true,
        }
    }

    #[inline]
    pub(super) fn id(&self) -> u64 {
        self.id
    }

    /// The device that it runs on.
    #[inline]
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// A buffer of `len` zeros. An enum's zero is the variant numbered zero, or else the first.
    #[track_caller]
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>> {
        self.zeros_nd([len], Layout::RowMajor)
    }

    /// A buffer of zeros with any rank.
    #[track_caller]
    pub fn zeros_nd<T: Element, const N: usize>(
        &self,
        shape: [usize; N],
        layout: Layout,
    ) -> Result<Buffer<T, N>> {
        // SAFETY: it is filled here, or dropped.
        let mut buffer = unsafe { Buffer::uninitialized(&self.device, shape, layout)? };
        if T::BLANK_IS_ZEROS {
            let bytes = Shape::dense([buffer.len() * size_of::<T>()], layout);
            // SAFETY: these are the buffer's bytes, and zeros in all of them are valid elements.
            unsafe { transfer::fill(self, Window::new(buffer.window_mut().place, bytes), 0u8)? };
        } else {
            self.fill(&mut buffer, T::__blank())?;
        }
        Ok(buffer)
    }

    /// A buffer with a copy of `data`.
    #[track_caller]
    pub fn upload<T: Element>(&self, data: &[T]) -> Result<Buffer<T>> {
        self.upload_nd(data, [data.len()], Layout::RowMajor)
    }

    /// A buffer of any rank with a copy of `data`, which is in layout order.
    #[track_caller]
    pub fn upload_nd<T: Element, const N: usize>(
        &self,
        data: &[T],
        shape: [usize; N],
        layout: Layout,
    ) -> Result<Buffer<T, N>> {
        let len = data.len();
        if product(&shape) != Some(len) {
            return Err(invalid(format!(
                "cannot upload {len} elements with the shape {shape:?}: the extents must multiply to {len}"
            )));
        }
        // SAFETY: the buffer is written here, or dropped, and `data` has the shape's length.
        unsafe {
            let mut buffer = Buffer::uninitialized(&self.device, shape, layout)?;
            transfer::copy(
                self,
                Window::host(data.as_ptr(), shape, layout),
                buffer.window_mut(),
            )?;
            Ok(buffer)
        }
    }

    /// A value on the device, to stand where a reduction's result will.
    pub fn value<T: Element>(&self, value: T) -> Result<Value<T>> {
        let bytes = size_of::<T>();
        let mut queue = self.device.shared().lock()?;
        let slot = queue.allocate_value(bytes, false)?;
        // SAFETY: the slot is new and has room for a `T`.
        let written = unsafe { queue.write(self.id, slot, (&raw const value).cast(), bytes) };
        drop(queue);
        let owner = Owner::new(&self.device, slot);
        // SAFETY: the `T` has been written.
        written.map(|()| unsafe { Value::new(owner, 0) })
    }

    /// Queues the setting of every element to `value`.
    #[track_caller]
    pub fn fill<T: Element, const N: usize>(
        &self,
        to: &mut (impl Output<T, N> + ?Sized),
        value: T,
    ) -> Result<()> {
        // SAFETY: the window is an output's.
        unsafe { transfer::fill(self, to.window_mut(), value) }
    }

    /// Queues a copy of each element to the same index. The shapes must be equal; the layouts
    /// need not be.
    ///
    /// Either side may be another device's. Such a copy waits for the work that writes its source,
    /// and ends before it returns. GPUs that allow it copy directly, and other devices through the host.
    #[track_caller]
    pub fn copy<T: Element, const N: usize>(
        &self,
        from: &(impl Input<T, N> + ?Sized),
        to: &mut (impl Output<T, N> + ?Sized),
    ) -> Result<()> {
        let (from, to) = (from.window(), to.window_mut());
        // SAFETY: the target is an output's, so the source is apart from it.
        unsafe {
            match is_foreign(&from.place, self) || is_foreign(&to.place, self) {
                true => crossing::copy(self, from, to),
                false => transfer::copy(self, from, to),
            }
        }
    }

    /// Submits the deferred work. The CPU runs it now. An error is kept for the next wait or read.
    pub fn flush(&self) -> Result<()> {
        self.device.shared().lock()?.flush();
        Ok(())
    }

    /// Waits for all of its work, and reports the earliest launch that failed.
    pub fn wait(&self) -> Result<()> {
        self.device.shared().lock()?.wait(self.id)
    }

    /// Submits the work queued so far, and marks its end. An error is kept for the next wait or read.
    ///
    /// On CUDA, HIP, OpenCL and Metal it returns while that work runs. Other devices are waited for.
    pub fn record(&self) -> Result<Event> {
        Event::record(self)
    }

    /// Makes the work queued from now on come after an event, which may be another device's.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        event.precede(self)
    }

    /// Names the work that is queued until the result is dropped, for `ISOTACH_PROFILE` and
    /// `ISOTACH_TRACE`. With either, both ends of a region are events; without, it does nothing.
    #[inline]
    pub fn region(&self, name: &str) -> Region<'_> {
        Region::begin(self, name)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.is_lent {
            return;
        }
        let queue = self.device.shared().lock();
        let errors = queue.map(|mut queue| queue.close_stream(self.id));
        unseen::print("a stream was dropped", errors.unwrap_or_default());
    }
}
