//! Builds one record in place, in the locked queue.

use std::panic::Location;

use super::device::{Locked, Shared};
use super::invalid;
use super::shape::Elements;
use super::staging::HostElements;
use super::window::Place;
use crate::launch::backend::Memory;
use crate::launch::error::{Error, Result};
use crate::launch::record::{Access, AllocationId, Mode, Record, Recording, Word, Work};

/// A record that is being made. Dropping it takes back what has been added.
pub struct Recorder<'a> {
    pub device: &'a Shared,
    pub queue: Locked<'a>,
    pub caller: &'static Location<'static>,
    pub stream: u64,
    /// Where its words, accesses and axes start, until it has been queued.
    start: Option<Start>,
    /// The strongest use that it makes of a host slice.
    host: Option<Mode>,
    stand_ins: Vec<StandIn>,
}

#[derive(Clone, Copy)]
struct Start {
    words: usize,
    accesses: usize,
    axes: usize,
}

impl Start {
    fn withdraw(self, recording: &mut Recording) {
        recording.words.truncate(self.words);
        recording.accesses.truncate(self.accesses);
        recording.axes.truncate(self.axes);
    }
}

/// A dense copy of host elements, on a device that cannot reach them.
struct StandIn {
    allocation: AllocationId,
    memory: Memory,
    /// The original, if it is to be written back.
    original: Option<HostElements>,
}

/// Why a record cannot use some memory.
pub enum Unreachable {
    /// It is another device's, of this name.
    OtherDevice(String),
    /// Its stand-in could not be made.
    Failed(Error),
}

impl Unreachable {
    /// The error, for memory that the user knows as `subject`.
    pub fn explain(self, subject: &str, device: &Shared) -> Error {
        let here = &device.info.name;
        match self {
            Self::OtherDevice(there) => invalid(format!(
                "{subject} is on another device ({there}) than the stream ({here}); bring it over with `stream.copy`"
            )),
            Self::Failed(error) => Error::new(error.kind(), format!("{subject}: {error}")),
        }
    }
}

impl<'a> Recorder<'a> {
    #[inline]
    pub fn new(
        device: &'a Shared,
        mut queue: Locked<'a>,
        stream: u64,
        caller: &'static Location<'static>,
    ) -> Self {
        let recording = queue.recording();
        let start = Start {
            words: recording.words.len(),
            accesses: recording.accesses.len(),
            axes: recording.axes.len(),
        };
        Self {
            device,
            queue,
            caller,
            stream,
            start: Some(start),
            host: None,
            stand_ins: Vec::new(),
        }
    }

    /// The words that it has so far.
    #[inline]
    pub fn words(&mut self) -> usize {
        self.queue.recording().words.len() - self.start.map_or(0, |start| start.words)
    }

    /// The accesses that it has so far.
    pub fn accesses(&mut self) -> &mut [Access] {
        &mut self.queue.recording().accesses[self.start.map_or(0, |start| start.accesses)..]
    }

    /// Adds a value's bytes as words.
    ///
    /// # Safety
    ///
    /// `value` is valid for reading `bytes`.
    #[inline]
    pub unsafe fn push_bytes(&mut self, value: *const u8, bytes: usize) {
        let words = &mut self.queue.recording().words;
        let first = words.len();
        words.extend((0..bytes.div_ceil(8)).map(|_| Word::zeroed()));
        // SAFETY: the new words have room, and may hold padding.
        unsafe { value.copy_to_nonoverlapping(words[first..].as_mut_ptr().cast(), bytes) };
    }

    /// Whether a place is in the device's own memory, and so needs no [`Recorder::reach`].
    #[inline]
    pub fn owns(&self, place: &Place<'_>) -> bool {
        place
            .device
            .is_some_and(|device| std::ptr::eq(device, self.device))
    }

    /// Lets the record use a place that the device does not own. If the device needs a stand-in,
    /// the place and the span become that one's, and its strides are returned.
    ///
    /// # Safety
    ///
    /// The elements are borrowed, as `mode` needs, until the record is queued or dropped. `read`
    /// is `false` only if the record writes them all without reading them.
    pub unsafe fn reach(
        &mut self,
        place: &mut Place<'_>,
        elements: &mut Elements<'_>,
        mode: Mode,
        read: bool,
    ) -> Result<Option<Vec<isize>>, Unreachable> {
        if let Some(other) = place.device {
            return Err(Unreachable::OtherDevice(other.info.name.clone()));
        }
        if self.host.is_none() || mode != Mode::Read {
            self.host = Some(mode);
        }
        if self.device.info.shares_host_memory {
            return Ok(None);
        }
        let original =
            HostElements::new(place.memory.address, *elements).map_err(Unreachable::Failed)?;
        let strides = original.dense_strides().to_vec();
        let stand_in = self
            .queue
            .allocate_in_record(original.bytes(), elements.align);
        let (allocation, memory) = stand_in.map_err(Unreachable::Failed)?;
        (place.allocation, place.memory) = (allocation, memory);
        elements.span = original.bytes().checked_div(elements.size).unwrap_or(0);
        let written = match read {
            // SAFETY: the caller lends the original, and nothing uses the stand-in yet.
            true => unsafe { original.write(&mut self.queue, self.stream, (allocation, memory)) },
            false => Ok(()),
        };
        let original = (mode != Mode::Read).then_some(original);
        self.stand_ins.push(StandIn {
            allocation,
            memory,
            original,
        });
        written.map(|()| Some(strides)).map_err(Unreachable::Failed)
    }

    /// Queues the record. If it uses a host slice, it has ended when this returns.
    ///
    /// # Safety
    ///
    /// What has been added is as `work` requires, and all that it names is still borrowed.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub unsafe fn queue(&mut self, work: Work) -> Result<()> {
        let Some(start) = self.start.take() else {
            return Ok(());
        };
        let is_launch = matches!(work, Work::Launch(_));
        let record = self.record(start, work);
        // SAFETY: the caller's promise, and a record with a host slice is settled below.
        unsafe { self.queue.push(record) };
        if self.host.is_none() && self.queue.is_batching() {
            return Ok(());
        }
        self.end(is_launch)
    }

    /// Ends a launch that has no items, and so is not queued.
    pub fn pass_over(&mut self, work: Work) {
        if let Some(start) = self.start.take() {
            let record = self.record(start, work);
            (self.queue).pass_over(&record, |recording| start.withdraw(recording));
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn record(&mut self, start: Start, work: Work) -> Record {
        let recording = self.queue.recording();
        Record {
            work,
            stream: self.stream,
            caller: self.caller,
            words: start.words..recording.words.len(),
            accesses: start.accesses..recording.accesses.len(),
        }
    }

    /// Waits for the record. One that has only taken data from the host is not a wait or a read,
    /// and leaves earlier errors where they are.
    fn end(&mut self, is_launch: bool) -> Result<()> {
        let writes_host = self.host.is_some_and(|mode| mode != Mode::Read);
        if !is_launch && !writes_host {
            self.queue.settle();
            return Ok(());
        }
        self.queue.wait_for_latest(self.stream)?;
        if !is_launch {
            self.queue.wait_for_stop(self.stream)?;
        }
        for StandIn {
            memory, original, ..
        } in &self.stand_ins
        {
            if let Some(original) = original {
                // SAFETY: the original is still lent for writing, and the record has ended.
                unsafe { original.read(&mut self.queue, *memory)? };
            }
        }
        Ok(())
    }

    /// Takes back what has been added, and releases the stand-ins.
    fn abandon(&mut self) {
        if let Some(start) = self.start.take() {
            start.withdraw(self.queue.recording());
        }
        // A release can run the queue, which a panic under the lock has made unfit for that.
        let is_fit = !std::thread::panicking() && !self.queue.is_interrupted();
        while let Some(stand_in) = self.stand_ins.pop().filter(|_| is_fit) {
            self.queue.release(stand_in.allocation);
        }
    }
}

impl Drop for Recorder<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.start.is_some() || !self.stand_ins.is_empty() {
            self.abandon();
        }
    }
}
