//! A device's one queue of records.
//!
//! Records take effect in the order in which they were queued, which is what orders streams that
//! share a buffer. A device that works beside the host may overlap those whose order cannot show:
//! see [`flights`]. Memory whose last owner has gone is retired until every record queued before has
//! ended, so records need no reference counts.

mod chains;
mod flights;
mod footprint;

use std::cell::LazyCell;
use std::ops::Range;

use self::flights::{Flight, Flights};
use self::footprint::Touch;
use super::backend::{Backend, Memory, Progress};
use super::cutter::{Cutter, MAX_RECORDS};
use super::engine::Engine;
use super::error::{Error, Result};
use super::failures::{Failures, Operand};
use super::kernels::Kernels;
use super::mark::{Mark, Passed};
use super::pool::Pool;
use super::profile::Profiler;
use super::record::{AllocationId, Mode, Record, Recording};
use super::runs::Runs;

/// With this much retired, running the batch is better than allocating more.
const MAX_RETIRED_BYTES: usize = 8 << 20;
const MAX_RETIRED: usize = 4 * MAX_RECORDS;

/// A batch, and the memory that is free once it has ended.
#[derive(Default)]
struct Stage {
    recording: Recording,
    retired: Vec<AllocationId>,
    retired_bytes: usize,
    /// What its records touch, where the device works beside the host.
    touched_bytes: usize,
}

/// Everything that a device's lock guards.
pub struct Queue {
    /// Not yet submitted.
    pending: Stage,
    /// Submitted, and not yet seen to end.
    flights: Flights,
    /// The pending batch's number. They count from 1.
    batch_number: u64,
    /// Set while the back end has control, and so left set if a panic comes out of it.
    is_interrupted: bool,
    batching: bool,
    /// Whether the device works beside the host.
    is_remote: bool,
    cutter: Cutter,
    pool: Pool,
    engine: Engine,
}

impl Queue {
    /// Without `batching`, whoever pushes a record also waits for it. `profiler` comes with a track.
    pub fn new(
        backend: Box<dyn Backend>,
        batching: bool,
        profiler: Option<(&'static Profiler, usize)>,
    ) -> Self {
        Self {
            pending: Stage::default(),
            flights: Flights::new(backend.channels()),
            batch_number: 1,
            batching,
            is_interrupted: false,
            is_remote: !backend.describe().shares_host_memory,
            cutter: Cutter::new(),
            pool: Pool::new(backend.wants_exact_blocks()),
            engine: Engine::new(backend, profiler),
        }
    }

    /// Whether records are deferred.
    #[inline]
    pub fn is_batching(&self) -> bool {
        self.batching
    }

    /// Whether a batch ended in a panic. Its records may point to host slices that have gone, so
    /// the queue must never run again.
    #[inline]
    pub fn is_interrupted(&self) -> bool {
        self.is_interrupted
    }

    /// Has the queue never run again.
    pub fn interrupt(&mut self) {
        self.is_interrupted = true;
    }

    /// Whether it has no work, and no error that a wait or a read could return.
    pub fn is_at_rest(&self) -> bool {
        self.pending.recording.records.is_empty()
            && self.flights.is_empty()
            && self.engine.failures.is_empty()
    }

    /// Where the next record's words, accesses and axes go.
    #[inline]
    pub fn recording(&mut self) -> &mut Recording {
        &mut self.pending.recording
    }

    /// The kernels met so far.
    #[inline]
    pub fn kernels(&mut self) -> &mut Kernels {
        &mut self.engine.kernels
    }

    /// The back end.
    pub fn backend(&mut self) -> &mut dyn Backend {
        &mut *self.engine.backend
    }

    /// Queues a record, and submits the batch if that fills it, or makes it worth an idle GPU's while.
    ///
    /// # Safety
    ///
    /// Its words, accesses and axes are the last in [`Queue::recording`], and are as [`Record`] and
    /// its kernel require. Its allocations have owners. If it has a host slice, the caller keeps
    /// that borrowed, and the device locked, until [`Queue::settle`] has returned.
    #[inline(always)]
    pub unsafe fn push(&mut self, record: Record) {
        let recording = &mut self.pending.recording;
        // With the room made first, the record is built in place and not copied there.
        recording.records.reserve(1);
        let count = recording.records.len();
        // SAFETY: there is room for one more.
        unsafe {
            recording.records.as_mut_ptr().add(count).write(record);
            recording.records.set_len(count + 1);
        }
        if self.cutter.is_full(recording) || self.is_remote && self.is_due() {
            self.flush();
        }
    }

    /// Submits the pending batch.
    #[inline]
    pub fn flush(&mut self) {
        if self.pending.recording.records.is_empty() {
            return;
        }
        self.batch_number += 1;
        if self.is_remote {
            return self.submit_flights();
        }
        self.is_interrupted = true;
        // SAFETY: `push` vouched for the records, their memory is retired and not recycled if it
        // is released, and the batch before has ended.
        let progress = unsafe { self.engine.start(self.pending.recording.batch()) };
        debug_assert_eq!(progress, Progress::Done);
        self.pending.clear(&mut self.pool, &mut self.engine);
        self.is_interrupted = false;
    }

    /// Runs everything that is queued to its end.
    #[inline]
    pub fn settle(&mut self) {
        self.flush();
        self.finish_all();
        self.cutter.restart();
    }

    /// Submits the pending batch, and waits for some of what is running. If anything has failed, it
    /// waits for everything.
    #[inline]
    fn settle_where(&mut self, is_needed: impl Fn(&Flight) -> bool) {
        self.flush();
        if !self.flights.is_empty() {
            self.flights.chains.end();
            self.finish_where(&is_needed);
        }
        self.cutter.restart();
    }

    /// Waits for a stream's work, and returns what `report` makes of the failures if there are any.
    #[inline]
    fn wait_and(
        &mut self,
        stream: u64,
        report: impl FnOnce(&mut Failures) -> Result<()>,
    ) -> Result<()> {
        self.settle_where(|flight| flight.precedes(stream));
        if self.engine.failures.is_empty() {
            return Ok(());
        }
        report(&mut self.engine.failures)
    }

    /// Waits for a stream, and reports its error.
    #[inline]
    pub fn wait(&mut self, stream: u64) -> Result<()> {
        self.wait_and(stream, |failures| failures.report_wait(stream, u64::MAX))
    }

    /// Waits for a stream, and reports the failure that has stopped it.
    pub fn wait_for_stop(&mut self, stream: u64) -> Result<()> {
        self.wait_and(stream, |failures| failures.report_stop(stream))
    }

    /// Waits for a stream, and reports why the record that it has just pushed failed or was skipped.
    #[inline]
    pub fn wait_for_latest(&mut self, stream: u64) -> Result<()> {
        self.wait_and(stream, |failures| failures.report_latest(stream))
    }

    /// Makes a stream's later work come after one of this queue's marks.
    pub fn follow(&mut self, stream: u64, mark: &Mark) {
        self.flights.follow(stream, mark);
    }

    /// Waits for the device to pass one of this queue's marks.
    pub fn reach(&mut self, mark: &Mark) -> Passed {
        if mark.passed().is_none() {
            self.finish_where(&|flight| flight.has_mark(mark));
        }
        mark.passed().expect("a mark is behind a flight")
    }

    /// Reports a stream's failure if it came before a mark.
    pub fn wait_for_mark(&mut self, stream: u64, mark: Passed) -> Result<()> {
        if self.engine.failures.is_empty() {
            return Ok(());
        }
        // What the stream has queued since must be skipped before it works again.
        self.settle();
        self.engine.failures.report_wait(stream, mark.failures)
    }

    /// Waits for what writes some bytes of an allocation, and reports a failure that has spoiled any.
    pub fn wait_for_memory(
        &mut self,
        id: AllocationId,
        bytes: impl FnOnce() -> Runs,
    ) -> Result<()> {
        // A strided part has many runs, so they are listed only if they matter.
        let bytes = LazyCell::new(bytes);
        let read = |bytes| Touch::new(id, bytes, Mode::Read);
        self.settle_where(|flight| {
            flight.conflicts(&read(0..usize::MAX)) && flight.conflicts(&read(bytes.span()))
        });
        if self.engine.failures.is_empty() {
            return Ok(());
        }
        self.engine.failures.report_read(id, || bytes.clone())
    }

    /// Waits for the batch that makes a value, and reports a failure that has spoiled it.
    #[inline]
    pub fn wait_for_value(&mut self, id: AllocationId) -> Result<()> {
        let is_pending = self.batch_number == self.pool.entry(id).made_in;
        if !is_pending && !self.flights.is_empty() {
            let read = Touch::new(id, 0..usize::MAX, Mode::Read);
            self.finish_where(&|flight| flight.conflicts(&read));
        }
        if is_pending || !self.engine.failures.is_empty() {
            return self.wait_for_memory(id, Runs::all);
        }
        Ok(())
    }

    /// Keeps an error that its finder cannot return, as a stream's failure to write some bytes.
    pub fn keep_error(&mut self, stream: u64, id: AllocationId, bytes: Runs, error: Error) {
        self.settle();
        self.engine.failures.add_unqueued(stream, id, bytes, error);
    }

    /// Spoils some bytes if `source` is known to be spoiled, in place of the work that would have
    /// computed them and reported the error a second time. Returns whether it did.
    pub fn pass_on(
        &mut self,
        source: AllocationId,
        id: AllocationId,
        bytes: impl FnOnce() -> Runs,
    ) -> bool {
        if self.engine.failures.is_empty() {
            return false;
        }
        self.settle();
        self.engine.failures.pass_on(source, id, bytes())
    }

    /// Has a launch with no items clear its outputs, as one with items would.
    ///
    /// The record's words and accesses are the last in [`Queue::recording`], and `withdraw` takes
    /// them back.
    #[cold]
    pub fn pass_over(&mut self, record: &Record, withdraw: impl FnOnce(&mut Recording)) {
        let operands = (!self.engine.failures.is_empty())
            .then(|| Operand::all_of(self.pending.recording.batch(), record));
        withdraw(&mut self.pending.recording);
        if let Some(operands) = operands {
            self.settle();
            self.engine.failures.note_empty_launch(&operands);
        }
    }

    /// Finishes a stream's work, and returns its failure if nobody has seen that.
    pub fn close_stream(&mut self, stream: u64) -> Vec<Error> {
        let mut pending = self.pending.recording.records.iter();
        if self.flights.have_stream(stream) || pending.any(|record| record.stream == stream) {
            self.settle_where(|flight| flight.precedes(stream));
        }
        self.engine.failures.close_stream(stream)
    }

    /// Finishes all work, and returns the failures that nobody has seen.
    pub fn close_streams(&mut self) -> Vec<Error> {
        self.settle();
        self.engine.failures.close_all()
    }

    /// Memory for a buffer, with one owner. It may submit the pending batch.
    pub fn allocate_buffer(
        &mut self,
        bytes: usize,
        align: usize,
    ) -> Result<(AllocationId, Memory)> {
        if let Some(id) = self.pool.spare_buffer(bytes, align) {
            return Ok((id, self.pool.entry(id).memory()));
        }
        if self.pending.retired_bytes + self.flights.retired_bytes() >= MAX_RETIRED_BYTES {
            self.settle();
        }
        self.allocate_in_record(bytes, align).or_else(|_| {
            self.settle();
            self.allocate_in_record(bytes, align)
        })
    }

    /// Memory for a buffer, with one owner, while a record is half made.
    pub fn allocate_in_record(
        &mut self,
        bytes: usize,
        align: usize,
    ) -> Result<(AllocationId, Memory)> {
        let id = self.pool.buffer(&mut *self.engine.backend, bytes, align)?;
        Ok((id, self.pool.entry(id).memory()))
    }

    /// Memory for a value, with one owner. `queued` says whether the next record makes it.
    #[inline]
    pub fn allocate_value(&mut self, bytes: usize, queued: bool) -> Result<(AllocationId, Memory)> {
        let id = self.pool.value(&mut *self.engine.backend, bytes)?;
        let entry = self.pool.entry(id);
        entry.made_in = if queued { self.batch_number } else { 0 };
        Ok((id, entry.memory()))
    }

    /// Gives an allocation more owners.
    pub fn share(&mut self, id: AllocationId, owners: usize) {
        self.pool.entry(id).owners += owners;
    }

    /// Takes an owner from an allocation. No record may be half made.
    #[inline]
    pub fn release(&mut self, id: AllocationId) {
        let entry = self.pool.entry(id);
        entry.owners -= 1;
        if entry.owners > 0 {
            return;
        }
        let is_idle = self.pending.recording.records.is_empty();
        let stage = match self.flights.newest() {
            Some(newest) if is_idle => newest,
            _ => &mut self.pending,
        };
        stage.retired.push(id);
        if !is_idle && !entry.is_value {
            stage.recording.dropped.push(id);
        }
        stage.retired_bytes += entry.bytes();
        if stage.recording.records.is_empty() {
            stage.clear(&mut self.pool, &mut self.engine);
        } else if stage.retired.len() >= MAX_RETIRED {
            self.settle();
        }
    }

    /// Copies from the host for a stream, after the work that uses the target and beside the rest.
    ///
    /// # Safety
    ///
    /// Both sides are valid for `bytes`.
    pub unsafe fn upload(
        &mut self,
        stream: u64,
        (id, to): (AllocationId, Memory),
        from: *const u8,
        bytes: usize,
    ) -> Result<()> {
        self.receive(stream, (id, to), bytes, |queue| match bytes {
            0 => Ok(()),
            // SAFETY: the caller vouches for both sides, and no flight uses the target any more.
            _ => unsafe { queue.engine.backend.write(to, from, bytes) },
        })
    }

    /// Has `write` fill some bytes for a stream without a record, after the work that uses them and
    /// beside the rest.
    pub fn receive(
        &mut self,
        stream: u64,
        (id, to): (AllocationId, Memory),
        bytes: usize,
        write: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let written = self.bytes_at(id, to, bytes);
        let touch = Touch::new(id, written.clone(), Mode::Write);
        self.settle_where(|flight| flight.is_crowded() || flight.conflicts(&touch));
        write(self)?;
        if bytes > 0 {
            if !self.engine.failures.is_empty() {
                (self.engine.failures).note_write(stream, id, Runs::new(written.clone()));
            }
            self.flights.note_upload(stream, id, written);
        }
        Ok(())
    }

    /// Where some bytes lie in their allocation.
    fn bytes_at(&mut self, id: AllocationId, start: Memory, bytes: usize) -> Range<usize> {
        let offset = (start.address - self.pool.entry(id).memory().address) as usize;
        offset..offset + bytes
    }

    /// Copies from the host for a stream, without a record.
    ///
    /// # Safety
    ///
    /// As for [`Backend::write`], and no queued record uses the target.
    pub unsafe fn write(
        &mut self,
        stream: u64,
        (id, to): (AllocationId, Memory),
        from: *const u8,
        bytes: usize,
    ) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { self.engine.backend.write(to, from, bytes)? };
        if !self.engine.failures.is_empty() {
            let bytes = Runs::new(self.bytes_at(id, to, bytes));
            self.engine.failures.note_write(stream, id, bytes);
        }
        Ok(())
    }

    /// Copies to the host, without a record.
    ///
    /// # Safety
    ///
    /// As for [`Backend::read`].
    #[inline]
    pub unsafe fn read(&mut self, from: Memory, to: *mut u8, bytes: usize) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe { self.engine.backend.read(from, to, bytes) }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // SAFETY: a value cannot be used without its queue, and each stream has finished its work.
        unsafe { self.pool.close(&mut *self.engine.backend) };
    }
}

impl Stage {
    /// Holds back what another stage did.
    fn take_retired(&mut self, other: &mut Self) {
        self.retired.append(&mut other.retired);
        self.retired_bytes += std::mem::take(&mut other.retired_bytes);
    }

    /// Forgets a batch that has ended, and recycles what it held back.
    #[inline(always)]
    fn clear(&mut self, pool: &mut Pool, engine: &mut Engine) {
        self.recording.clear();
        (self.retired_bytes, self.touched_bytes) = (0, 0);
        if !self.retired.is_empty() {
            self.recycle(pool, engine);
        }
    }

    fn recycle(&mut self, pool: &mut Pool, engine: &mut Engine) {
        while let Some(id) = self.retired.pop() {
            if !engine.failures.is_empty() {
                engine.failures.forget(id);
            }
            pool.recycle(&mut *engine.backend, id);
        }
    }
}
