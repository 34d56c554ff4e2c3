//! `isotach check`.

use std::fmt;

use isotach::Device;
use isotach_suite::{GROUPS, Shortfall};
use serde::Serialize;

use crate::failure::{Failure, Result};
use crate::{devices, output};

#[derive(Serialize)]
struct Report<'a> {
    device: &'a str,
    exact: bool,
    #[serde(flatten)]
    tally: Tally,
    /// The cases that did not pass.
    cases: Vec<Note>,
}

#[derive(Default, Serialize)]
struct Tally {
    passed: usize,
    failed: usize,
    skipped: usize,
}

#[derive(Serialize)]
struct Note {
    group: &'static str,
    case: String,
    outcome: &'static str,
    reason: String,
}

impl Tally {
    fn of(count: usize, notes: &[Note]) -> Self {
        let failed = notes.iter().filter(|note| note.outcome == "failed").count();
        Self {
            passed: count - notes.len(),
            failed,
            skipped: notes.len() - failed,
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            passed,
            failed,
            skipped,
        } = self;
        write!(f, "{passed:>2} passed, {failed} failed, {skipped} skipped")
    }
}

pub fn run(device: Option<&str>, json: bool, skip: Option<&str>) -> Result {
    run_on(&devices::open(device, None)?, json, skip)
}

pub fn run_on(device: &Device, json: bool, skip: Option<&str>) -> Result {
    let (mut count, mut notes) = (0, Vec::new());
    for group in GROUPS {
        let earlier = notes.len();
        for case in group.cases {
            let result = match skip {
                Some(name) if name == case.name() => Err(Shortfall::Skipped("as asked".to_owned())),
                _ => case.run(device),
            };
            let (outcome, reason) = match result {
                Ok(()) => continue,
                Err(Shortfall::Failed(reason)) => ("failed", reason),
                Err(Shortfall::Skipped(reason)) => ("skipped", reason),
            };
            notes.push(Note {
                group: group.name,
                case: case.name(),
                outcome,
                reason,
            });
        }
        count += group.cases.len();
        if !json {
            let tally = Tally::of(group.cases.len(), &notes[earlier..]);
            output::line(format!("{:<12}{tally}", group.name))?;
            for note in &notes[earlier..] {
                output::line(format!(
                    "  {}: {}: {}",
                    note.outcome, note.case, note.reason
                ))?;
            }
        }
    }
    let report = Report {
        device: device.name(),
        exact: device.is_exact(),
        tally: Tally::of(count, &notes),
        cases: notes,
    };
    if json {
        output::json(&report)?;
    } else {
        let floats = if report.exact {
            "by their bits"
        } else {
            "within a tolerance"
        };
        output::line(format!(
            "{device:<11} {}; floats compared {floats}",
            report.tally
        ))?;
    }
    match report.tally.failed {
        0 => Ok(()),
        failed => Err(Failure::Unmet(format!(
            "{device} failed {failed} of {count} cases"
        ))),
    }
}
