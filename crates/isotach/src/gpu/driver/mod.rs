//! The thin layer over each vendor's API: describe, allocate, copy, compile, dispatch and wait.
//!
//! A driver has one or more *channels*, which are native queues. Each runs its submissions in order,
//! and nothing orders those of different channels. Copies to and from the host take effect in their
//! own order. A write comes before all later submissions, but neither kind of copy need wait for an
//! earlier one.

#[cfg(any(feature = "cuda", feature = "hip"))]
pub mod cuda;
#[cfg(any(
    all(feature = "metal", target_os = "macos"),
    feature = "__simulated_metal"
))]
pub mod metal;
#[cfg(feature = "opencl")]
pub mod opencl;
#[cfg(any(feature = "cuda", feature = "hip", feature = "opencl"))]
mod ring;
#[cfg(feature = "wgpu")]
pub mod wgpu;

use std::any::Any;
use std::mem::{MaybeUninit, offset_of};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::convention::Capabilities;
use crate::launch::backend::PlanState;
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::record::Word;

/// A driver's name for a buffer: its address on CUDA and HIP, and its `cl_mem` on OpenCL. It is never 0.
pub type Handle = u64;

/// A device, in its driver's own type.
pub type Peer = Arc<dyn Any + Send + Sync>;

/// The threads that a compute unit is taken to hold, where the API does not say.
pub const THREADS_PER_UNIT: u32 = 2048;

/// The bytes of a result that come back with a submission.
pub const RESULT_BYTES: usize = 64;

/// One open device.
pub trait Driver: Send {
    /// What the device is.
    fn describe(&self) -> Description;

    /// A buffer whose size is a multiple of 64, and within the device's limit.
    fn allocate(&mut self, bytes: usize) -> Result<Handle>;

    /// Frees a buffer, once the queued work that uses it has ended.
    ///
    /// # Safety
    ///
    /// It is this driver's, and is not named again.
    unsafe fn free(&mut self, buffer: Handle);

    /// Queues a copy from the host, whose bytes have been taken by the time it returns.
    ///
    /// # Safety
    ///
    /// Both sides are valid for `bytes`, which is not 0, and no running submission uses them.
    unsafe fn write(
        &mut self,
        to: Handle,
        offset: usize,
        from: *const u8,
        bytes: usize,
    ) -> Result<()>;

    /// Copies to the host, after the writes so far.
    ///
    /// # Safety
    ///
    /// Both sides are valid for `bytes`, which is not 0, and no running submission writes them.
    unsafe fn read(&mut self, from: Handle, offset: usize, to: *mut u8, bytes: usize)
    -> Result<()>;

    /// The compiler's options, as they go into the cache's key.
    fn options(&self, fast_math: bool) -> String;

    /// Compiles a unit. Returns a function for each entry point, and the code to cache, if any.
    fn compile(&mut self, unit: &Unit<'_>) -> Result<(Vec<Function>, Option<Vec<u8>>)>;

    /// As [`Driver::compile`], from the code that it gave.
    ///
    /// # Safety
    ///
    /// The code is whole, and was made for this unit, these options and this identity.
    unsafe fn load(&mut self, unit: &Unit<'_>, _code: &[u8]) -> Result<Vec<Function>> {
        Ok(self.compile(unit)?.0)
    }

    /// Queues the write of a submission's arguments, its steps, and the reads for its [`Report`].
    /// After a step that the API refuses, it leaves out the others and still queues the reads.
    ///
    /// `replay` is the driver's own. It comes back with the same steps and channel, but maybe other
    /// buffers.
    ///
    /// # Safety
    ///
    /// The arguments and buffers are as each step's code requires, and fewer than
    /// [`BATCHES_IN_FLIGHT`](crate::launch::backend::BATCHES_IN_FLIGHT) of the channel's
    /// submissions have not been waited for.
    unsafe fn submit(
        &mut self,
        submission: &Submission<'_>,
        replay: &mut PlanState,
    ) -> Result<Option<Refusal>>;

    /// Whether [`Driver::wait`] would return at once.
    fn has_ended(&mut self, channel: usize) -> bool;

    /// Waits for a channel's oldest submission that has not been waited for.
    fn wait(&mut self, channel: usize) -> Result<Report>;

    /// Queues a reading of the device's clock behind a channel's work and the writes so far, or
    /// returns `false` if the API has no clock.
    fn stamp(&mut self, _channel: usize) -> Result<bool> {
        Ok(false)
    }

    /// Waits for a channel's oldest stamp that has not been read, and returns its time if that is known.
    fn read_stamp(&mut self, _channel: usize) -> Result<Option<Duration>> {
        Ok(None)
    }

    /// The first channel's native queue, for other libraries to use after the writes so far.
    fn lend(&mut self) -> Result<Lent> {
        let message = "only CUDA, HIP and OpenCL devices lend their native stream";
        Err(Error::new(ErrorKind::Unsupported, message))
    }

    /// Runs hand-written kernels after the writes so far, and waits for them. Returns `false` if the
    /// API takes no CUDA C++.
    ///
    /// # Safety
    ///
    /// The parameters are as each function requires, and `replay` has come only with these calls.
    unsafe fn call(&mut self, _calls: &[Call], _replay: &mut PlanState) -> Result<bool> {
        Ok(false)
    }

    /// Waits for all that is in the native queues, whoever put it there.
    fn drain(&mut self) -> Result<()>;

    /// What other devices know it by, if its API can copy between two.
    fn as_peer(&self) -> Option<Peer> {
        None
    }

    /// Lets it copy straight from a peer, and says whether it can.
    fn open_peer(&mut self, _peer: &Peer) -> bool {
        false
    }

    /// Waits for the copies that [`Driver::write`] has queued. Only a peer is asked.
    fn finish_writes(&mut self) -> Result<()> {
        self.drain()
    }

    /// Copies from an address of a peer to one of its own, after its earlier writes, and waits for that.
    ///
    /// # Safety
    ///
    /// It has opened the peer. Both sides are valid for `bytes`, which is not 0, nothing writes the
    /// source, and no running submission uses the target.
    unsafe fn write_from_peer(
        &mut self,
        _to: u64,
        _from: (&Peer, u64),
        _bytes: usize,
    ) -> Result<()> {
        unreachable!("it opens no peer")
    }
}

/// What a device is.
#[derive(Clone, Debug)]
pub struct Description {
    /// The hardware's name.
    pub model: String,
    /// The driver's and the compiler's names and versions.
    pub driver: String,
    /// What its code may rely on.
    pub capabilities: Capabilities,
    /// Whether it rounds as the CPU does.
    pub is_exact: bool,
    /// Whether it is the CPU in disguise.
    pub is_software: bool,
    /// Its compute units, if the API tells.
    pub compute_units: Option<usize>,
    /// Its memory, if the API tells.
    pub memory: Option<u64>,
    /// The largest buffer.
    pub max_buffer_bytes: u64,
    /// The most buffers that a kernel can be given.
    pub max_buffers: usize,
    /// The most groups in a step.
    pub max_groups: u32,
    /// The most local memory of a group that takes some of it at launch, or 0 if none can.
    pub max_dynamic_local_bytes: usize,
    /// Its channels.
    pub channels: usize,
}

/// Source to compile at once.
pub struct Unit<'a> {
    /// The text.
    pub source: &'a str,
    /// Whether the compiler may contract and approximate.
    pub fast_math: bool,
    /// What it defines.
    pub entries: &'a [EntryPoint<'a>],
}

/// A function in a [`Unit`].
pub struct EntryPoint<'a> {
    /// Its name, in ASCII.
    pub symbol: &'a str,
    /// The threads in its groups.
    pub group_size: u32,
    /// The buffers that it takes after the heap.
    pub buffers: usize,
    /// The local memory that its groups usually take at launch. If it is 0, they never take any.
    pub dynamic_local_bytes: u32,
}

/// A compiled entry point, which lasts as long as its driver.
#[derive(Clone, Copy, Debug)]
pub struct Function {
    /// The driver's number for it.
    pub number: usize,
    /// Its groups that fit on a compute unit at once.
    pub resident: u32,
}

/// One dispatch of a hand-written kernel.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    /// A [`Function::number`].
    pub function: usize,
    /// The size of the grid.
    pub groups: u32,
    /// Its parameters, each of 64 bits. It takes as many of the first as it declares.
    pub parameters: [u64; 8],
}

/// One dispatch.
#[derive(Clone, Debug)]
pub struct Step {
    /// A [`Function::number`].
    pub function: usize,
    /// The size of the grid.
    pub groups: u32,
    /// The word of the arguments where its own begin.
    pub at: u32,
    /// Its part of [`Submission::buffers`].
    pub buffers: Range<usize>,
    /// The local memory that each group takes, beyond what its source declares with a size.
    pub dynamic_local_bytes: u32,
}

/// A step that an API would not queue. The device is lost only if the wait for it fails too.
#[derive(Debug)]
pub struct Refusal {
    /// Its index. The steps before it have been queued.
    pub step: usize,
    /// What the API said.
    pub error: Error,
}

/// The buffers that every step takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Common {
    /// All the steps' arguments.
    pub arguments: Handle,
    /// The record of a failure.
    pub status: Handle,
    /// Values, tables and partial results.
    pub heap: Handle,
}

/// Steps to run in order.
pub struct Submission<'a> {
    /// The channel that runs them.
    pub channel: usize,
    /// What [`Common::arguments`] is to hold, which is not nothing.
    pub words: &'a [Word],
    /// The steps.
    pub steps: &'a [Step],
    /// The buffers that all of them take.
    pub common: Common,
    /// Those that each takes after the heap.
    pub buffers: &'a [Handle],
    /// The place in the heap of a result to bring back, which spares its reader a second wait.
    pub result: Option<usize>,
}

/// What a submission brings back.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Report {
    /// The bytes at [`Submission::result`], if there was one.
    pub result: [MaybeUninit<u8>; RESULT_BYTES],
    /// The status's first word.
    pub failed: u32,
}

impl Submission<'_> {
    /// Gives each step to `queue`, up to the first that it refuses.
    pub fn queue_each(&self, mut queue: impl FnMut(&Step) -> Result<()>) -> Option<Refusal> {
        let refusal = |(step, it)| queue(it).err().map(|error| Refusal { step, error });
        self.steps.iter().enumerate().find_map(refusal)
    }

    /// The copies that make its report: a buffer, an offset in that, one in the report, and a size.
    pub fn reads(&self) -> impl Iterator<Item = (Handle, usize, usize, usize)> {
        let Common { status, heap, .. } = self.common;
        let result = |place| (heap, place, offset_of!(Report, result), RESULT_BYTES);
        let failed = (status, 0, offset_of!(Report, failed), size_of::<u32>());
        self.result.map(result).into_iter().chain([failed])
    }
}

/// A driver's native objects.
pub struct Lent {
    /// The `CUstream`, `hipStream_t` or `cl_command_queue`.
    pub queue: usize,
    /// The `CUcontext` or `cl_context`, or 0 under HIP.
    pub context: usize,
    /// Keeps the context current on this thread, where the API has such a notion.
    pub _current: Option<Box<dyn Any>>,
}

/// A device that a driver has found and not opened.
pub struct Found {
    /// What it is.
    pub listing: Listing,
    /// Opens it.
    pub open: Box<dyn FnOnce() -> Result<Box<dyn Driver>>>,
}

/// What is known of a device before it is opened.
pub struct Listing {
    /// The hardware's name.
    pub model: String,
    /// Its UUID or else its address on the bus, which do not depend on what a process may see.
    pub identity: Option<Vec<u8>>,
    /// Its maker's number among PCI's vendors.
    pub vendor: u32,
    /// Whether it is a real GPU with its own memory.
    pub is_discrete: bool,
    /// Whether it rounds as the CPU does.
    pub is_exact: bool,
    /// Whether it has `f64`.
    pub has_f64: bool,
}

/// NVIDIA's number among PCI's vendors.
pub const NVIDIA: u32 = 0x10de;
/// AMD's.
pub const AMD: u32 = 0x1002;
/// Apple's.
pub const APPLE: u32 = 0x106b;

/// Why there is no Metal.
pub const NO_METAL: &str = "Metal is only on macOS";

/// An error of a device or its driver.
pub fn device_error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Device, message)
}

/// The error for source that a compiler has refused.
pub fn compile_error(compiler: &str, log: &str) -> Error {
    let log = log.trim_matches(|c: char| c == '\0' || c.is_whitespace());
    device_error(format!(
        "{compiler} failed to compile it; ISOTACH_DUMP=DIR keeps the source. The compiler says:\n{log}"
    ))
}
