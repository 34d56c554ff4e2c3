//! Runs hand-written CUDA C++ on a device's own stream, so that `isotach evidence` can race it.
//!
//! It takes nothing of Isotach's way to call a kernel, which is a part of what the race measures.

use super::buffer::Buffer;
use super::device::Device;
use super::native::gpu;
use super::stream::Stream;
use crate::gpu::driver::{Call, Function};
use crate::lang::Element;
use crate::launch::backend::PlanState;
use crate::launch::error::Result;

/// Compiles source with contraction on, as is NVRTC's default, and gives a function for each pair
/// of a symbol and its threads in a block. It gives nothing if the device takes no CUDA C++.
pub fn compile(
    device: &Device,
    source: &str,
    entries: &[(&str, u32)],
) -> Result<Option<Vec<Function>>> {
    let mut queue = device.shared().lock()?;
    gpu(&mut queue).map_or(Ok(None), |gpu| gpu.compile_foreign(source, entries))
}

/// The address of a buffer on such a device.
pub fn address<T: Element, const N: usize>(stream: &Stream, buffer: &Buffer<T, N>) -> Result<u64> {
    // SAFETY: nothing is queued.
    let memory = unsafe { stream.with_native(|native| native.input(buffer))? };
    Ok((memory.base.addr() + memory.offset) as u64)
}

/// Calls that run in order. Several become a graph at their second run.
pub struct Sequence {
    calls: Vec<Call>,
    replay: PlanState,
}

impl Sequence {
    /// One that has not run yet.
    pub fn new(calls: Vec<Call>) -> Self {
        let replay = None;
        Self { calls, replay }
    }

    /// Runs it after the stream's work, and waits.
    ///
    /// # Safety
    ///
    /// The functions were compiled for the stream's device, and the parameters are as they require.
    /// They touch only buffers that are live, and write only those that nothing else is using.
    pub unsafe fn run(&mut self, stream: &Stream) -> Result<()> {
        stream.wait()?;
        let mut queue = stream.device().shared().lock()?;
        // SAFETY: the caller vouches for the calls, and the replay has always been theirs.
        unsafe { gpu(&mut queue)?.call_foreign(&self.calls, &mut self.replay) }
    }
}
