//! Errors that nobody has seen yet, and the memory that they have spoiled.
//!
//! A failure stops its stream's launches and spoils all that the stream writes, and whatever any
//! stream computes from that, until one wait or read reports it. Fills and copies still run,
//! since they are what puts valid elements in a new buffer.

use std::collections::{HashMap, HashSet};

use super::backend::Reason;
use super::error::{Error, ErrorKind};
use super::kernels::Kernels;
use super::record::{Access, AllocationId, Batch, Mode, Record, Work};
use crate::lang::fault::{Cause, Fault};

/// A device's failures.
#[derive(Default)]
pub struct Failures {
    /// Oldest first, and at most one for a stream.
    unreported: Vec<Unreported>,
    /// Memory that holds no valid elements, because what would have written them failed. Using it
    /// is an error for good.
    unmade: HashMap<AllocationId, Error>,
    count: u64,
}

struct Unreported {
    number: u64,
    /// Absent once the stream has been dropped.
    stream: Option<u64>,
    error: Error,
    spoiled: HashSet<AllocationId>,
}

impl Failures {
    /// Whether there is nothing to report or to refuse.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.unreported.is_empty() && self.unmade.is_empty()
    }

    /// How many there have been.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Whether any record of a batch has to go through [`Failures::admit`].
    #[cold]
    pub fn affect(&self, batch: Batch<'_>) -> bool {
        let is_bad = |access: &Access| {
            let id = &access.allocation;
            self.unmade.contains_key(id) || self.unreported.iter().any(|f| f.spoiled.contains(id))
        };
        batch.records.iter().any(|record| {
            self.of_stream(record.stream).is_some() || batch.accesses_of(record).iter().any(is_bad)
        })
    }

    /// Notes what a record spoils, and says whether it should run.
    pub fn admit(&mut self, record: &Record, accesses: &[Access]) -> bool {
        let is_launch = matches!(record.work, Work::Launch(_));
        let inputs = || {
            accesses
                .iter()
                .filter(|a| is_launch || a.mode == Mode::Read)
        };
        for failure in &mut self.unreported {
            let reads_spoiled = inputs().any(|a| failure.spoiled.contains(&a.allocation));
            if reads_spoiled || failure.stream == Some(record.stream) {
                failure.spoiled.extend(outputs(accesses));
            }
        }
        let stopped = self.of_stream(record.stream).filter(|_| is_launch);
        let unmade = inputs().find_map(|access| self.unmade.get(&access.allocation));
        let Some(error) = stopped
            .map(|index| &self.unreported[index].error)
            .or(unmade)
        else {
            return true;
        };
        self.add(record, accesses, error.clone());
        false
    }

    /// Notes that a record failed or was skipped.
    pub fn add(&mut self, record: &Record, accesses: &[Access], error: Error) {
        let makes_last = match &record.work {
            Work::Launch(launch) => launch.result != 0,
            Work::Fill(_) | Work::Copy(_) => true,
        };
        if let Some(last) = accesses.last().filter(|_| makes_last)
            && last.allocation != AllocationId::HOST
        {
            self.unmade.insert(last.allocation, error.clone());
        }
        self.keep(record.stream, outputs(accesses), error);
    }

    /// Notes what a stream has spoiled, and its error unless it has an earlier one.
    pub fn keep(
        &mut self,
        stream: u64,
        spoiled: impl IntoIterator<Item = AllocationId>,
        error: Error,
    ) {
        let index = self.of_stream(stream).unwrap_or_else(|| {
            self.count += 1;
            self.unreported.push(Unreported {
                number: self.count,
                stream: Some(stream),
                error,
                spoiled: HashSet::new(),
            });
            self.unreported.len() - 1
        });
        self.unreported[index].spoiled.extend(spoiled);
    }

    /// Notes a write that a stream made without a record.
    pub fn note_write(&mut self, stream: u64, id: AllocationId) {
        if let Some(index) = self.of_stream(stream) {
            self.unreported[index].spoiled.insert(id);
        }
    }

    /// Reports a stream's failure, if it was among the device's first `count`.
    pub fn report_wait(&mut self, stream: u64, count: u64) -> Result<(), Error> {
        self.report(|failure| failure.stream == Some(stream) && failure.number <= count)
    }

    /// Reports the oldest failure that has spoiled an allocation.
    pub fn report_read(&mut self, id: AllocationId) -> Result<(), Error> {
        self.report(|failure| failure.spoiled.contains(&id))?;
        self.unmade.get(&id).cloned().map_or(Ok(()), Err)
    }

    /// Forgets a stream, and returns its failure. A read of what it spoiled still reports that.
    pub fn close_stream(&mut self, stream: u64) -> Option<Error> {
        let index = self.of_stream(stream)?;
        let error = self.unreported[index].error.clone();
        self.unreported[index].stream = None;
        self.drop_unreachable();
        Some(error)
    }

    /// Forgets an allocation whose number will be used again.
    #[cold]
    pub fn forget(&mut self, id: AllocationId) {
        self.unmade.remove(&id);
        for failure in &mut self.unreported {
            failure.spoiled.remove(&id);
        }
        self.drop_unreachable();
    }

    fn drop_unreachable(&mut self) {
        self.unreported
            .retain(|f| f.stream.is_some() || !f.spoiled.is_empty());
    }

    fn of_stream(&self, stream: u64) -> Option<usize> {
        self.unreported
            .iter()
            .position(|f| f.stream == Some(stream))
    }

    fn report(&mut self, concerns: impl Fn(&Unreported) -> bool) -> Result<(), Error> {
        match self.unreported.iter().position(concerns) {
            Some(index) => Err(self.unreported.remove(index).error),
            None => Ok(()),
        }
    }
}

fn outputs(accesses: &[Access]) -> impl Iterator<Item = AllocationId> {
    let written = accesses.iter().filter(|access| access.mode != Mode::Read);
    written.map(|access| access.allocation)
}

/// Says which record failed, where it was queued, and why.
pub fn explain(record: &Record, reason: Reason, kernels: &Kernels) -> Error {
    let (file, line) = (record.caller.file(), record.caller.line());
    let (subject, launch) = match &record.work {
        Work::Launch(launch) => {
            let name = launch.kernel.name;
            (format!("kernel `{name}`, launched"), Some(launch))
        }
        Work::Fill(_) => ("the fill queued".to_owned(), None),
        Work::Copy(_) => ("the copy queued".to_owned(), None),
    };
    let describe = |fault: Fault| {
        let argument = match fault.cause {
            Cause::Index { argument, .. } => launch.zip(argument),
            _ => None,
        };
        fault.describe(argument.and_then(|(launch, word)| kernels.argument(launch.id, word)))
    };
    let (kind, place, why) = match reason {
        Reason::Item(item, fault) => {
            let place = match launch.map_or(1, |launch| launch.kernel.rank) {
                1 => format!(" at item {}", item[0]),
                rank => format!(" at item {:?}", &item[..rank]),
            };
            (kind_of(fault.cause), place, describe(fault))
        }
        Reason::Reducer(fault) => (
            kind_of(fault.cause),
            " in its reducer".to_owned(),
            describe(fault),
        ),
        Reason::Device(error) => (error.kind(), String::new(), error.to_string()),
    };
    let comma = if launch.is_some() { "," } else { "" };
    Error::new(
        kind,
        format!("{subject} at {file}:{line}{comma} failed{place}: {why}"),
    )
}

fn kind_of(cause: Cause) -> ErrorKind {
    match cause {
        Cause::Index { .. } | Cause::SubSlice => ErrorKind::OutOfRange,
        Cause::DivisionByZero | Cause::DivisionOverflow => ErrorKind::Division,
        Cause::Assertion => ErrorKind::Assertion,
        Cause::Scratch => ErrorKind::OutOfMemory,
    }
}
