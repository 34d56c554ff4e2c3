//! The words of a failed record's error.

use super::backend::Reason;
use super::error::{Error, ErrorKind};
use super::kernels::Kernels;
use super::record::{Record, Work};
use crate::lang::fault::{Cause, Fault};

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
        Reason::TooMany(_) => unreachable!("such a launch is submitted again"),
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
