//! Copies between the host and a device, through a ring of pinned slots that fences recycle.
//!
//! The host fills or empties one slot while the device works on the others. Each native queue has a
//! ring of its own, so that a slot never waits behind another queue's kernels.

use super::{Handle, Report, Submission};
use crate::launch::backend::BATCHES_IN_FLIGHT;
use crate::launch::error::Result;

const SLOTS: usize = 4;
/// A slot of the ring for buffers and values.
pub const DATA_SLOT_BYTES: usize = 2 << 20;
/// A slot of a channel's ring, which holds the arguments of most full batches.
pub const ARGUMENT_SLOT_BYTES: usize = 256 << 10;

/// The fences that a [`Pinned`] has. After the ring's slots come small ones for reports, which are
/// read long after they are queued.
pub const FENCES: usize = SLOTS + BATCHES_IN_FLIGHT;

/// The pinned memory of a ring whose slots have some size.
pub const fn pinned_bytes(slot_bytes: usize) -> usize {
    SLOTS * slot_bytes + BATCHES_IN_FLIGHT * size_of::<Report>()
}

/// A copy between a slot and a buffer.
#[derive(Clone, Copy)]
pub struct Leg {
    /// The fence that passes when it has ended.
    pub fence: usize,
    /// Whether it is the last leg of that fence. HIP forbids queuing a fence that has not passed.
    pub is_last: bool,
    /// The slot's memory.
    pub pinned: *mut u8,
    /// The buffer.
    pub buffer: Handle,
    /// Where it starts in the buffer.
    pub offset: usize,
    /// Its size.
    pub bytes: usize,
}

/// Pinned host memory, and the queue that copies to and from it.
pub trait Pinned {
    /// The first of its [`pinned_bytes`].
    fn start(&self) -> *mut u8;

    /// The size of its slots.
    fn slot_bytes(&self) -> usize;

    /// Queues a copy to the device, and the leg's fence.
    ///
    /// # Safety
    ///
    /// Both sides are valid, and the host leaves the slot alone until the fence has passed.
    unsafe fn upload(&mut self, leg: Leg) -> Result<()>;

    /// Queues a copy from the device, and the leg's fence.
    ///
    /// # Safety
    ///
    /// As for [`Pinned::upload`].
    unsafe fn download(&mut self, leg: Leg) -> Result<()>;

    /// Waits for a fence. One that has never been queued has passed.
    fn wait_for(&mut self, fence: usize) -> Result<()>;

    /// Whether [`Pinned::wait_for`] would return at once, perhaps with an error.
    fn has_passed(&mut self, fence: usize) -> bool;
}

/// The ring.
pub struct Ring<P> {
    /// Its memory and its queue.
    pub pinned: P,
    /// The uploads so far.
    uploads: usize,
    /// The reports that have been asked for.
    asked: usize,
    /// Those that have been taken.
    taken: usize,
}

impl<P: Pinned> Ring<P> {
    /// A ring whose slots are all free.
    pub fn new(pinned: P) -> Self {
        Self {
            pinned,
            uploads: 0,
            asked: 0,
            taken: 0,
        }
    }

    /// A fence behind all its uploads, if there have been any since the last call with this `seen`.
    pub fn fence_of_uploads(&self, seen: &mut usize) -> Option<usize> {
        (std::mem::replace(seen, self.uploads) < self.uploads).then(|| (self.uploads - 1) % SLOTS)
    }

    /// The fence behind the last submission.
    pub fn fence_of_submissions(&self) -> usize {
        self.report_slot(self.asked + BATCHES_IN_FLIGHT - 1).0
    }

    fn leg(&self, slot: usize, buffer: Handle, offset: usize, bytes: usize) -> Leg {
        let slot_bytes = self.pinned.slot_bytes();
        Leg {
            fence: slot,
            is_last: true,
            pinned: self.pinned.start().wrapping_add(slot * slot_bytes),
            buffer,
            offset,
            bytes: bytes.min(slot_bytes),
        }
    }

    /// The fence and the memory of a report, by its number.
    fn report_slot(&self, number: usize) -> (usize, *mut u8) {
        let slot = number % BATCHES_IN_FLIGHT;
        let offset = SLOTS * self.pinned.slot_bytes() + slot * size_of::<Report>();
        (SLOTS + slot, self.pinned.start().wrapping_add(offset))
    }

    /// # Safety
    ///
    /// As for [`Driver::write`](super::Driver::write).
    pub unsafe fn write(
        &mut self,
        to: Handle,
        offset: usize,
        from: *const u8,
        bytes: usize,
    ) -> Result<()> {
        for done in (0..bytes).step_by(self.pinned.slot_bytes()) {
            let leg = self.leg(self.uploads % SLOTS, to, offset + done, bytes - done);
            self.uploads += 1;
            self.pinned.wait_for(leg.fence)?;
            // SAFETY: the slot's last leg has ended, and the caller vouches for both ends.
            unsafe {
                leg.pinned
                    .copy_from_nonoverlapping(from.add(done), leg.bytes);
                self.pinned.upload(leg)?;
            }
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`Driver::read`](super::Driver::read).
    pub unsafe fn read(
        &mut self,
        from: Handle,
        offset: usize,
        to: *mut u8,
        bytes: usize,
    ) -> Result<()> {
        let slot_bytes = self.pinned.slot_bytes();
        let (count, mut queued) = (bytes.div_ceil(slot_bytes), 0);
        let nth = |ring: &Self, n: usize| {
            ring.leg(
                n % SLOTS,
                from,
                offset + n * slot_bytes,
                bytes - n * slot_bytes,
            )
        };
        for n in 0..count {
            while queued < count.min(n + SLOTS) {
                let leg = nth(self, queued);
                self.pinned.wait_for(leg.fence)?;
                // SAFETY: the slot's last leg has ended, and the host has emptied it.
                unsafe { self.pinned.download(leg)? };
                queued += 1;
            }
            let leg = nth(self, n);
            self.pinned.wait_for(leg.fence)?;
            // SAFETY: the leg has ended, and the caller vouches for the target.
            unsafe {
                leg.pinned
                    .copy_to_nonoverlapping(to.add(n * slot_bytes), leg.bytes)
            };
        }
        Ok(())
    }

    /// Queues the write of a submission's arguments.
    ///
    /// # Safety
    ///
    /// Its buffer of arguments has room for them.
    pub unsafe fn write_arguments(&mut self, submission: &Submission<'_>) -> Result<()> {
        let (to, words) = (submission.common.arguments, submission.words);
        // SAFETY: the words are borrowed, and the caller vouches for the buffer. The queue is in
        // order, so the submission before has read its own arguments by then.
        unsafe { self.write(to, 0, words.as_ptr().cast(), size_of_val(words)) }
    }

    /// Queues the reads for a submission's report.
    ///
    /// # Safety
    ///
    /// Its buffers and its result are valid, and fewer than [`BATCHES_IN_FLIGHT`] reports have been
    /// asked for and not taken.
    pub unsafe fn ask_report(&mut self, submission: &Submission<'_>) -> Result<()> {
        let (fence, slot) = self.report_slot(self.asked);
        self.asked += 1;
        let mut reads = submission.reads().peekable();
        while let Some((buffer, offset, field, bytes)) = reads.next() {
            let leg = Leg {
                fence,
                is_last: reads.peek().is_none(),
                pinned: slot.wrapping_add(field),
                buffer,
                offset,
                bytes,
            };
            // SAFETY: only `report` reads this slot, and it waits for the last leg's fence.
            unsafe { self.pinned.download(leg)? };
        }
        Ok(())
    }

    /// Whether [`Ring::report`] would return at once.
    pub fn has_report(&mut self) -> bool {
        self.pinned.has_passed(self.report_slot(self.taken).0)
    }

    /// Waits for the oldest report that has not been taken.
    pub fn report(&mut self) -> Result<Report> {
        let (fence, slot) = self.report_slot(self.taken);
        self.taken += 1;
        self.pinned.wait_for(fence)?;
        // SAFETY: the slot is inside the pinned memory, and nothing is writing it.
        Ok(unsafe { slot.cast::<Report>().read_unaligned() })
    }
}
