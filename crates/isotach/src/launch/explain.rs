//! The words of a failed record's error.

use isotach_compiler::ir::Line;
use isotach_compiler::ir::sanitize::{Race, Touch};

use super::backend::Reason;
use super::error::{Error, ErrorKind};
use super::kernel::MAX_RANK;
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
    let rank = launch.map_or(1, |launch| launch.kernel.rank);
    let at = |item: [usize; MAX_RANK]| format!(" at {}", item_name(&item[..rank]));
    let (kind, place, why) = match reason {
        Reason::Item(item, fault) => (kind_of(fault.cause), at(item), describe(*fault)),
        Reason::Race(race) => {
            let name = launch.and_then(|launch| kernels.argument(launch.id, race.word as u32));
            let why = describe_race(&race, rank, name.unwrap_or("?"));
            (ErrorKind::Race, at(race.visits[1].item), why)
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

/// An item as messages name it.
pub fn item_name(item: &[usize]) -> String {
    match item {
        [index] => format!("item {index}"),
        _ => format!("item {item:?}"),
    }
}

/// Where something happened, as the end of a sentence.
pub fn line_name(line: Option<Line>) -> String {
    line.map_or("in the library's own code".to_owned(), |line| {
        format!("at {}:{}", line.file, line.number)
    })
}

fn describe_race(race: &Race, rank: usize, argument: &str) -> String {
    let [first, second] = race.visits.map(|visit| {
        let verb = match visit.touch {
            Touch::Load => "loads",
            Touch::Store => "stores to",
            Touch::Update => "updates",
        };
        let (item, line) = (item_name(&visit.item[..rank]), line_name(visit.line));
        format!("{item} {verb} it {line}")
    });
    format!(
        "two items race for the atomic at offset {} of `{argument}`: {first}, and {second}; \
         use only operations such as `fetch_add` on it, or do one of the two in a later launch",
        race.element
    )
}

fn kind_of(cause: Cause) -> ErrorKind {
    match cause {
        Cause::Index { .. } | Cause::SubSlice => ErrorKind::OutOfRange,
        Cause::Stride | Cause::Overflow | Cause::RaggedRow => ErrorKind::OutOfRange,
        Cause::Neighbour => ErrorKind::Race,
        Cause::DivisionByZero | Cause::DivisionOverflow => ErrorKind::Division,
        Cause::Assertion | Cause::Message(_) => ErrorKind::Assertion,
        Cause::Scratch => ErrorKind::OutOfMemory,
    }
}
