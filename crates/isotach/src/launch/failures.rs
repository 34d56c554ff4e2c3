//! What follows from a failed record: who is told, and which later records still run.
//!
//! A failure has two effects, which end separately.
//!
//! - It stops its stream until one wait or read reports it. The stream's launches are skipped. Its
//!   fills and copies still run, since they are what puts valid elements in a new buffer.
//! - It [spoils](Spoiled) what the record was given to write, until that is written afresh. A record
//!   of any stream that would read spoiled memory is skipped, and a skipped record spoils its own
//!   outputs. Such a record does not stop its stream, but that stream's next wait reports it.

use std::collections::HashMap;

use super::error::{Error, Result};
use super::record::{Access, AllocationId, Batch, Mode, Record, Work};
use super::runs::Runs;
use super::spoiled::{Origin, Spoiled, Stain};

/// A device's failures.
#[derive(Default)]
pub struct Failures {
    /// Oldest first, and at most one of each [`Kind`] for a stream.
    unreported: Vec<Unreported>,
    spoiled: Spoiled,
    /// Why the last record failed or was skipped, if it did not run.
    latest: Option<Origin>,
    count: u64,
}

/// An error that a stream's next wait will return.
struct Unreported {
    kind: Kind,
    /// Its own place among the device's failures, by which events tell earlier from later.
    number: u64,
    stream: u64,
    origin: Origin,
    /// For a failure, whether another stream has returned its error for a record that it skipped.
    is_seen: bool,
    /// The memory whose reads report it.
    written: HashMap<AllocationId, Runs>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// A record of the stream failed.
    Failure,
    /// A record of the stream was skipped, because it would have read spoiled memory.
    Skip,
}

/// A record's use of some bytes of the device's memory. Host slices are not tracked.
pub struct Operand {
    id: AllocationId,
    bytes: Runs,
    is_read: bool,
    is_written: bool,
}

impl Operand {
    /// All those of a record.
    pub fn all_of(batch: Batch<'_>, record: &Record) -> Vec<Self> {
        let operand = |access: &Access| Self {
            id: access.allocation,
            bytes: match &record.work {
                // A reduction's result may have no bytes, and must still give its error.
                Work::Launch(_) if access.word == u32::MAX => Runs::all(),
                _ => Runs::of_access(batch, record, access),
            },
            is_read: !access.is_write_only,
            is_written: access.mode != Mode::Read,
        };
        let accesses = batch.accesses_of(record).iter();
        let tracked = accesses.filter(|access| access.allocation != AllocationId::HOST);
        tracked.map(operand).collect()
    }
}

impl Unreported {
    fn has_written(&self, id: AllocationId, bytes: &Runs) -> bool {
        (self.written.get(&id)).is_some_and(|written| written.overlaps(bytes))
    }

    fn note_outputs(&mut self, operands: &[Operand]) {
        for output in operands.iter().filter(|operand| operand.is_written) {
            let written = self.written.entry(output.id).or_default();
            written.add(&output.bytes);
        }
    }

    fn is_unseen_failure(&self) -> bool {
        self.kind == Kind::Failure && !self.is_seen
    }
}

impl Failures {
    /// Whether there is nothing to report or to refuse.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.unreported.is_empty() && self.spoiled.is_empty()
    }

    /// How many there have been.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Takes away why the last record did not run, so that earlier records can be dealt with.
    pub fn take_latest(&mut self) -> Option<Origin> {
        self.latest.take()
    }

    /// Puts back what [`Failures::take_latest`] took.
    pub fn restore_latest(&mut self, latest: Option<Origin>) {
        self.latest = latest;
    }

    /// Begins a batch, and says whether its records have to go through [`Failures::admit`].
    #[cold]
    pub fn affect(&mut self, batch: Batch<'_>) -> bool {
        self.latest = None;
        let is_known = |access: &Access| self.knows(access.allocation);
        batch.records.iter().any(|record| {
            self.find(Kind::Failure, record.stream).is_some()
                || batch.accesses_of(record).iter().any(is_known)
        })
    }

    /// Says whether a record should run, and notes what it spoils or clears.
    pub fn admit(&mut self, record: &Record, operands: &[Operand]) -> bool {
        let is_launch = matches!(record.work, Work::Launch(_));
        self.follow(record.stream, operands);
        let stopped = self
            .find(Kind::Failure, record.stream)
            .filter(|_| is_launch);
        self.latest = stopped.map(|index| self.unreported[index].origin.clone());
        if self.latest.is_none()
            && let Some(origin) = self.spoiled_input(operands, is_launch)
        {
            let index = self.find_or_add(Kind::Skip, record.stream, |_| origin.clone());
            self.unreported[index].note_outputs(operands);
            self.latest = Some(origin);
        }
        match self.latest.clone() {
            Some(origin) => self.spoil(operands, &origin, false),
            None => self.clear(operands, is_launch),
        }
        self.latest.is_none()
    }

    /// Notes that a record failed.
    pub fn add(&mut self, record: &Record, operands: &[Operand], error: Error) {
        let is_unmade = !matches!(record.work, Work::Launch(_));
        self.latest = Some(self.fail(record.stream, operands, error, is_unmade));
    }

    /// Notes that a stream could not queue the work that was to update some bytes.
    pub fn add_unqueued(&mut self, stream: u64, id: AllocationId, bytes: Runs, error: Error) {
        self.fail(stream, &[output(id, bytes)], error, false);
    }

    /// Spoils some bytes if any of `source` is spoiled, with no new report. Returns whether it did.
    pub fn pass_on(&mut self, source: AllocationId, id: AllocationId, bytes: Runs) -> bool {
        let origin = (self.spoiled.stains(source, &Runs::all()).next()).map(|it| it.origin.clone());
        origin
            .inspect(|origin| self.spoiled.add(id, &bytes, origin, false))
            .is_some()
    }

    /// Notes a copy from the host that a stream made without a record.
    pub fn note_write(&mut self, stream: u64, id: AllocationId, bytes: Runs) {
        let operands = [output(id, bytes)];
        self.follow(stream, &operands);
        self.clear(&operands, false);
    }

    /// Notes a launch that has no items, and so no record.
    pub fn note_empty_launch(&mut self, operands: &[Operand]) {
        if self.spoiled_input(operands, true).is_none() {
            self.clear(operands, true);
        }
    }

    /// Reports a stream's error, if it was among the device's first `count`.
    pub fn report_wait(&mut self, stream: u64, count: u64) -> Result<()> {
        let concerns = |entry: &mut Unreported| entry.stream == stream && entry.number <= count;
        let entries = self.unreported.extract_if(.., concerns);
        // The stream's own failure says more than another's, which that other stream reports.
        let Some(Unreported { origin, .. }) = entries.min_by_key(|entry| entry.kind == Kind::Skip)
        else {
            return Ok(());
        };
        for entry in &mut self.unreported {
            entry.is_seen |= entry.number == origin.number;
        }
        Err(origin.error)
    }

    /// Reports the failure that has stopped a stream.
    pub fn report_stop(&mut self, stream: u64) -> Result<()> {
        let index = self.find(Kind::Failure, stream);
        index.map_or(Ok(()), |index| {
            Err(self.unreported.remove(index).origin.error)
        })
    }

    /// Reports why the last record, which is this stream's, failed or was skipped.
    pub fn report_latest(&mut self, stream: u64) -> Result<()> {
        let origin = self.latest.take();
        origin.map_or(Ok(()), |origin| {
            self.report(origin, |skip| skip.stream == stream)
        })
    }

    /// Fails a read of spoiled bytes, or of any that were written after an unreported failure.
    pub fn report_read(&mut self, id: AllocationId, bytes: impl FnOnce() -> Runs) -> Result<()> {
        if !self.knows(id) {
            return Ok(());
        }
        let bytes = bytes();
        let mut unseen = self.unreported.iter().filter(|e| e.is_unseen_failure());
        let unseen = unseen.find(|entry| entry.has_written(id, &bytes));
        let stain = self.spoiled.stains(id, &bytes).next();
        match unseen.map(|e| &e.origin).or(stain.map(|s| &s.origin)) {
            Some(origin) => self.report(origin.clone(), |skip| skip.has_written(id, &bytes)),
            None => Ok(()),
        }
    }

    /// Forgets a stream, and returns its failure if nobody has seen that.
    pub fn close_stream(&mut self, stream: u64) -> Vec<Error> {
        self.take_unseen(|entry| entry.stream == stream)
    }

    /// Forgets every stream, and returns the failures that nobody has seen.
    pub fn close_all(&mut self) -> Vec<Error> {
        self.take_unseen(|_| true)
    }

    /// Forgets an allocation whose number will be used again.
    #[cold]
    pub fn forget(&mut self, id: AllocationId) {
        self.spoiled.forget(id);
        for entry in &mut self.unreported {
            entry.written.remove(&id);
        }
    }

    fn knows(&self, id: AllocationId) -> bool {
        self.spoiled.has(id) || self.unreported.iter().any(|e| e.written.contains_key(&id))
    }

    fn find(&self, kind: Kind, stream: u64) -> Option<usize> {
        (self.unreported.iter()).position(|entry| (entry.kind, entry.stream) == (kind, stream))
    }

    /// `origin` is given the number of the new entry.
    fn find_or_add(&mut self, kind: Kind, stream: u64, origin: impl Fn(u64) -> Origin) -> usize {
        self.find(kind, stream).unwrap_or_else(|| {
            self.count += 1;
            self.unreported.push(Unreported {
                kind,
                number: self.count,
                stream,
                origin: origin(self.count),
                is_seen: false,
                written: HashMap::new(),
            });
            self.unreported.len() - 1
        })
    }

    /// Stops a stream and spoils the outputs. A stream that is stopped already keeps its error.
    fn fail(&mut self, stream: u64, operands: &[Operand], error: Error, is_unmade: bool) -> Origin {
        let index = self.find_or_add(Kind::Failure, stream, |number| Origin {
            number,
            error: error.clone(),
        });
        self.unreported[index].note_outputs(operands);
        let origin = self.unreported[index].origin.clone();
        self.spoil(operands, &origin, is_unmade);
        origin
    }

    /// Has reads of the outputs report each failure that came before on the stream or in an input.
    fn follow(&mut self, stream: u64, operands: &[Operand]) {
        for failure in self.unreported.iter_mut().filter(|e| e.is_unseen_failure()) {
            let mut inputs = operands.iter().filter(|operand| operand.is_read);
            if failure.stream == stream || inputs.any(|it| failure.has_written(it.id, &it.bytes)) {
                failure.note_outputs(operands);
            }
        }
    }

    /// A launch may leave elements of any output as they were, so those must at least be valid.
    fn spoiled_input(&self, operands: &[Operand], is_launch: bool) -> Option<Origin> {
        operands.iter().find_map(|operand| {
            let mut stains = self.spoiled.stains(operand.id, &operand.bytes);
            let stain = stains.find(|stain| operand.is_read || is_launch && stain.is_unmade)?;
            Some(stain.origin.clone())
        })
    }

    fn spoil(&mut self, operands: &[Operand], origin: &Origin, is_unmade: bool) {
        for output in operands.iter().filter(|operand| operand.is_written) {
            (self.spoiled).add(output.id, &output.bytes, origin, is_unmade);
        }
    }

    /// Clears what a record that runs writes afresh. A launch need not write all that it is given,
    /// so it clears only after failures that the program has been told of.
    fn clear(&mut self, operands: &[Operand], is_launch: bool) {
        let is_known = |stain: &Stain| {
            let mut unseen = self.unreported.iter().filter(|e| e.is_unseen_failure());
            !is_launch || unseen.all(|failure| failure.number != stain.origin.number)
        };
        for output in operands.iter().filter(|operand| !operand.is_read) {
            self.spoiled.clear(output.id, &output.bytes, is_known);
        }
    }

    /// Returns a failure's error, which then needs no other report: not on its own stream, and not
    /// for the skipped records that the caller asked after.
    fn report(&mut self, origin: Origin, is_asked: impl Fn(&Unreported) -> bool) -> Result<()> {
        self.unreported.retain(|entry| {
            entry.origin.number != origin.number || entry.kind == Kind::Skip && !is_asked(entry)
        });
        Err(origin.error)
    }

    fn take_unseen(&mut self, is_taken: impl Fn(&mut Unreported) -> bool) -> Vec<Error> {
        let taken = self.unreported.extract_if(.., is_taken);
        let unseen = taken.filter(Unreported::is_unseen_failure);
        unseen.map(|failure| failure.origin.error).collect()
    }
}

fn output(id: AllocationId, bytes: Runs) -> Operand {
    Operand {
        id,
        bytes,
        is_read: false,
        is_written: true,
    }
}
