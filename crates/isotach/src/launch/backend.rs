//! What a back end does for the queue.
//!
//! A device's queue owns its [`Backend`] and calls it under the device's lock, on whichever thread
//! needs the work done. It hands over a [`Batch`] of records, which holds the values, and the
//! [`Plan`] for that batch's structure, which says what may be fused and where to wait.

use std::any::Any;
use std::time::Instant;

use isotach_compiler::ir::sanitize::Race;

use super::error::{Error, Result};
use super::kernel::MAX_RANK;
use super::mark::Moment;
use super::plan::Plan;
use super::record::Batch;
use crate::lang::fault::Fault;

/// The most batches on a channel: one that runs, and one for the device to go straight on to.
pub const BATCHES_IN_FLIGHT: usize = 2;

/// A device's memory and its means of running batches.
pub trait Backend: Any + Send {
    /// What the device is. It never changes.
    fn describe(&self) -> DeviceInfo;

    /// Whether a buffer's block should have its own size and alignment, and not whole cache lines.
    fn wants_exact_blocks(&self) -> bool {
        false
    }

    /// Allocates `bytes > 0` at a multiple of `align`, a power of two. That is at least 64, unless
    /// the back end wants exact blocks.
    ///
    /// The contents may be anything: a buffer's first record is a fill or a copy of all of it, so
    /// that is what touches its pages first. The queue pools blocks, so this may be slow.
    fn allocate(&mut self, bytes: usize, align: usize) -> Result<Memory>;

    /// As [`Backend::allocate`], for a block that values are cut from. It is freed only when the
    /// device closes.
    fn allocate_values(&mut self, bytes: usize, align: usize) -> Result<Memory> {
        self.allocate(bytes, align)
    }

    /// Frees a block.
    ///
    /// # Safety
    ///
    /// All three arguments are those of one `allocate`, and nothing uses the block any more.
    unsafe fn free(&mut self, memory: Memory, bytes: usize, align: usize);

    /// The channels of a device that does not share the host's memory. Each runs its batches in
    /// order, and different channels may run at once.
    fn channels(&self) -> usize {
        1
    }

    /// Sets the channel that batches and stamps are given to and asked about from now on.
    fn use_channel(&mut self, _channel: usize) {}

    /// Runs a batch that is not empty, or starts to, with the effect of its records run in order.
    ///
    /// `state` belongs to the back end. It is `None` when a plan is new, comes back with the same
    /// plan each time, and is dropped when the plan leaves the cache. State for a kernel is best
    /// kept in a table indexed by [`Dispatch::id`](super::record::Dispatch::id).
    ///
    /// `timings` is empty unless someone is profiling. Then it has an entry for each of the plan's
    /// groups, to be set by the time the batch is done; a barrier after every group is fine.
    ///
    /// On failure, every record before the failed one has run in full, and nothing after the next
    /// [barrier](super::plan::Group::barrier) has begun. Records in between, which are all on the
    /// same stream, may have run in part. The queue submits again what should still run. A back end
    /// may have got further if it says so in [`Backend::finished_transfers`].
    /// While another batch is running, it does not fail but returns [`Progress::NeedsIdle`].
    ///
    /// # Safety
    ///
    /// `plan` is the plan of `batch`, the argument blocks are their kernels', and all memory that
    /// the records name stays valid, and is used by nothing else that could run at the
    /// same time, until the batch is done. The channel has room for it.
    unsafe fn run(
        &mut self,
        batch: Batch<'_>,
        plan: &Plan,
        state: &mut PlanState,
        timings: &mut [Timing],
    ) -> Result<Progress, Box<Failure>>;

    /// Asked once after each failure. The fills and copies among so many first records have all run,
    /// and must not run again. Launches before there may have run in part, even past a barrier.
    fn finished_transfers(&mut self) -> usize {
        0
    }

    /// Whether the channel's oldest running batch has ended, so that `finish` would not wait.
    fn has_ended(&mut self) -> bool {
        false
    }

    /// Waits for the channel's oldest running batch. Timings and failure are as in `run`. After a
    /// failure the channel is empty, and the batches that were behind have done nothing.
    fn finish(&mut self, _timings: &mut [Timing]) -> Result<(), Box<Failure>> {
        Ok(())
    }

    /// Whether to start on a batch that touches so many bytes before anyone needs it. Only a device
    /// that does not share the host's memory is asked.
    fn is_worth_submitting(&mut self, _bytes: usize) -> bool {
        false
    }

    /// Queues a reading of the device's clock behind the channel's work, or returns `false` if it cannot.
    fn stamp(&mut self) -> bool {
        false
    }

    /// Waits for the channel's oldest reading that has not been taken.
    fn take_stamp(&mut self) -> Moment {
        Moment::now()
    }

    /// Copies from the host, and ends before it returns. Only a device that does not
    /// [share the host's memory](DeviceInfo::shares_host_memory) is asked, and must override it.
    ///
    /// # Safety
    ///
    /// Both sides are valid for `bytes`, and no running batch uses them.
    unsafe fn write(&mut self, to: Memory, from: *const u8, bytes: usize) -> Result<()> {
        // SAFETY: the address is the host's, and the caller vouches for both sides.
        unsafe { from.copy_to_nonoverlapping(to.address as *mut u8, bytes) };
        Ok(())
    }

    /// Copies to the host, as [`Backend::write`] copies from it.
    ///
    /// # Safety
    ///
    /// Both sides are valid for `bytes`, and no running batch writes them.
    unsafe fn read(&mut self, from: Memory, to: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the address is the host's, and the caller vouches for both sides.
        unsafe { to.copy_from_nonoverlapping(from.address as *const u8, bytes) };
        Ok(())
    }
}

/// A place in a block of a device's memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// The back end's own name for the block. The queue only hands it back.
    pub handle: u64,
    /// The block's address plus an offset in bytes, as it appears in argument blocks. It is never
    /// 0, so a device without addresses makes one up for each block. Host addresses have exposed
    /// provenance.
    pub address: u64,
}

/// What a back end keeps for one plan.
pub type PlanState = Option<Box<dyn Any + Send>>;

/// How far [`Backend::run`] got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// The batch has ended.
    Done,
    /// The device has the batch, and [`Backend::finish`] waits for it.
    Running,
    /// Nothing has been done. The batch must be given again when no other is running.
    NeedsIdle,
}

/// When a group ran.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// When it began.
    pub start: Instant,
    /// When it ended.
    pub end: Instant,
}

/// The earliest record of a batch that failed.
#[derive(Debug)]
pub struct Failure {
    /// Its index in the batch.
    pub record: usize,
    /// Why.
    pub reason: Reason,
}

/// Why a record failed. The queue adds the kernel's name and the call site.
#[derive(Debug)]
pub enum Reason {
    /// Its lowest failing position, in the first `rank` entries, and the fault of the item there.
    Item([usize; MAX_RANK], Box<Fault>),
    /// The items at two of its positions race.
    Race(Box<Race>),
    /// Its reducer failed while joining or finishing.
    Reducer(Fault),
    /// It is [counted](super::record::Dispatch::is_counted), and has so many items, which is more than
    /// were guessed. None has run. The queue submits it again, and nothing has failed.
    TooMany(usize),
    /// The device could not run it.
    Device(Error),
}

/// The name of the [detail](DeviceInfo::details) that says which floats are computed on integers.
pub const SOFT_FLOATS: &str = "floats in software";

/// What a device is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// The name that opens it, such as `cpu` or `cuda:0`.
    pub name: String,
    /// The hardware's own name.
    pub model: String,
    /// Whether it gives the same bits as `reference`.
    pub is_exact: bool,
    /// Whether kernels reach host slices in place. Otherwise they are copied there and back.
    pub shares_host_memory: bool,
    /// The threads of a CPU that run kernels, or the compute units of a GPU.
    pub compute_units: usize,
    /// Its memory in bytes, if that is known. A larger buffer is refused.
    pub memory: Option<u64>,
    /// The bytes of scratch that a team which reduces nothing can take.
    pub team_scratch: usize,
    /// Further facts for people, such as `("instruction set", "avx2")`. They may change with any version.
    pub details: Vec<(&'static str, String)>,
}
