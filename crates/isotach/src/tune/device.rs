//! One device's use of the table and the tuner.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::journal::Journal;
use super::lookup::{Found, Lookup, Names};
use super::outcome::Outcome;
use super::shape::{Parameter, Shape};
use super::store::{self, Update};
use super::study::Study;
use super::table::{Key, Row, Table};
use super::{EMBEDDED, lock, table_path, warn};
use crate::launch::error::Result;
use crate::launch::record::Dispatch;
use crate::launch::setting;
use isotach_compiler::ir::print::hash;

/// What a program asks for. Each goes before its environment variable.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// In place of `ISOTACH_TUNE`.
    pub tune: Option<bool>,
    /// In place of `ISOTACH_TABLE`. An empty path means no file.
    pub table: Option<&'a Path>,
    /// Whether to measure again what the table has.
    pub afresh: bool,
}

/// What the table calls a device.
pub struct Identity<'a> {
    /// The name that opens it, such as `cuda:1`.
    pub name: &'a str,
    /// The hardware's own name.
    pub model: &'a str,
    /// Whatever else decides which shapes win, such as `avx2`.
    pub traits: &'a [String],
}

/// A fact of the machine, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    /// Starting all of the CPU's threads on a job, and seeing them end.
    Fork,
    /// Handing a GPU an empty batch, and waiting for it.
    Submission,
    /// Moving a byte within the device's memory.
    Byte,
}

/// What a back end says of a launch or a fused group.
pub trait Tunable {
    /// Whether a value that a row gives is to be used: `false` for another back end's parameter,
    /// or one that means nothing here. If the device cannot run it, the error lists the choices.
    fn accepts(&self, parameter: Parameter, value: u32) -> Result<bool, String>;

    /// The shapes that are worth a try, other than the default: about 16 at most.
    fn candidates(&self) -> Vec<Shape>;
}

/// The number of a kernel, or a fused group, at one size class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Subject(usize);

#[derive(Default)]
struct Entry {
    shape: Shape,
    /// The shape's nanoseconds in the race that it won, if it did.
    measured: Option<f64>,
    /// Its place in the journal, while it is racing.
    study: Option<usize>,
}

/// The shapes of one device's launches.
#[derive(Default)]
pub struct Tuning {
    names: Names,
    path: Option<PathBuf>,
    table: Table,
    /// Present while tuning is on.
    journal: Option<Arc<Mutex<Journal>>>,
    afresh: bool,
    entries: Vec<Entry>,
    /// By distinct kernels, whether any is repeated, and size class.
    subjects: HashMap<(Vec<usize>, bool, u32), Subject>,
    hashes: HashMap<usize, u64>,
    raced: f64,
}

impl Tuning {
    /// Reads the table. What is wrong with it is a warning, since the defaults always work.
    pub fn open(identity: &Identity, options: Options) -> Result<Self> {
        let is_on = match options.tune {
            Some(is_on) => is_on,
            None => setting::switch("ISOTACH_TUNE")?.unwrap_or(false),
        };
        let named = options.table.map(Path::to_owned).or_else(table_path);
        // The program may change its folder before it exits.
        let path = named
            .as_ref()
            .and_then(|path| std::path::absolute(path).ok());
        let read = |path: &PathBuf| {
            let cannot = |error: &_| {
                warn(format!(
                    "cannot read the tuning table {}: {error}",
                    path.display()
                ))
            };
            store::read_table(path).inspect_err(cannot).ok()
        };
        let table = path.as_ref().and_then(read).unwrap_or_default();
        table.report_damage();
        if is_on && named.is_none() {
            warn("there is no cache folder, so tuning is not kept; set ISOTACH_TABLE".to_owned());
        }
        Ok(Self {
            names: Names::new(identity),
            journal: is_on.then(|| Journal::open(path.clone())),
            afresh: options.afresh,
            path,
            table,
            ..Self::default()
        })
    }

    /// Whether tuning is on.
    pub fn is_on(&self) -> bool {
        self.journal.is_some()
    }

    /// The subject of launches that run as one, of which there is at least one.
    ///
    /// Launches of other layouts may share it, so a shape must be right for any launch.
    #[cold]
    pub fn subject(&mut self, launches: &[&Dispatch], tunable: &dyn Tunable) -> Subject {
        let mut kernels: Vec<&Dispatch> = Vec::new();
        for launch in launches {
            if kernels.iter().all(|known| known.id != launch.id) {
                kernels.push(launch);
            }
        }
        let (repeats, size) = (
            kernels.len() < launches.len(),
            launches[0].items.max(1).ilog2(),
        );
        let key = (
            kernels.iter().map(|launch| launch.id).collect(),
            repeats,
            size,
        );
        if let Some(&subject) = self.subjects.get(&key) {
            return subject;
        }
        let entry = self.look_up(&kernels, repeats, size, tunable);
        self.entries.push(entry);
        *self
            .subjects
            .entry(key)
            .or_insert(Subject(self.entries.len() - 1))
    }

    /// The shape of a subject's next launch.
    #[inline]
    pub fn shape(&self, subject: Subject) -> Shape {
        self.entries[subject.0].shape
    }

    /// The nanoseconds of a subject's shape in the race that it won, if it did. A size class also
    /// holds launches of far more work, of which that race says nothing.
    pub fn measured(&self, subject: Subject) -> Option<f64> {
        self.entries[subject.0].measured
    }

    /// The shapes of all the subjects.
    pub fn shapes(&self) -> impl Iterator<Item = Shape> {
        self.entries.iter().map(|entry| entry.shape)
    }

    /// Whether its next launch is to be timed. Once it is not, its shape is settled.
    #[inline]
    pub fn is_racing(&self, subject: Subject) -> bool {
        self.entries[subject.0].study.is_some()
    }

    /// Takes the time of a launch in that shape, which had `items` in all its fused kernels.
    /// It is not steady if the time holds something that will pass, such as compiling.
    pub fn report(&mut self, subject: Subject, nanoseconds: f64, items: usize, is_steady: bool) {
        let entry = &mut self.entries[subject.0];
        let (Some(study), Some(journal), 1..) = (entry.study, &self.journal, items) else {
            return;
        };
        let mut journal = lock(journal);
        let study = &mut journal.studies[study];
        study.report(nanoseconds.max(1.0), items as f64, is_steady);
        entry.shape = study.shape();
        self.raced += nanoseconds.max(1.0);
        if study.is_over() {
            (entry.study, entry.measured) = (None, study.best_time());
            journal.try_to_save();
        } else {
            journal.save_if_due();
        }
    }

    /// A cost from the table, or else as `measure` finds it, if it can. That is kept if tuning is on.
    pub fn cost(&mut self, cost: Cost, measure: impl FnOnce() -> Option<f64>) -> Option<f64> {
        let (name, size_log2) = match cost {
            Cost::Fork => ("(fork)", None),
            Cost::Submission => ("(submission)", None),
            // A whole number suits a spreadsheet in any language, so the row is for 2²⁰ bytes.
            Cost::Byte => ("(byte)", Some(20)),
        };
        let count = |size: Option<u32>| 2f64.powi(size.unwrap_or(0) as i32);
        if let Some(row) =
            Lookup::new(&self.names, &EMBEDDED.lock(), &self.table).cost(name, self.afresh)
        {
            let size = size_log2.map(|usual| row.size_log2().unwrap_or(usual));
            return Some(row.best_ns()? / count(size));
        }
        let time = measure()?;
        if let Some(journal) = &self.journal {
            let key = self.key(name.to_owned(), None, size_log2);
            let row = Row::new(&key, Shape::default(), None, Some(time * count(size_log2)));
            let progress = None;
            lock(journal).add(Update { key, row, progress });
        }
        Some(time)
    }

    /// The nanoseconds of all the launches that have been timed.
    pub fn raced(&self) -> f64 {
        self.raced
    }

    /// Ends the races that have enough evidence, saves, and gives every race so far, or why the
    /// table could not be saved.
    pub fn conclude(&mut self) -> Result<Vec<Outcome>, String> {
        let Some(journal) = &self.journal else {
            return Ok(Vec::new());
        };
        // A race that is over goes to its winner at its next report.
        let mut journal = lock(journal);
        journal.studies.iter_mut().for_each(Study::conclude);
        journal.save();
        journal.failure.clone().map_or(Ok(()), Err)?;
        Ok(journal.studies.iter().map(Study::outcome).collect())
    }

    fn look_up(
        &mut self,
        kernels: &[&Dispatch],
        repeats: bool,
        size: u32,
        tunable: &dyn Tunable,
    ) -> Entry {
        let names: Vec<_> = kernels.iter().map(|launch| launch.kernel.name).collect();
        let name = names.join("+") + if repeats { "+..." } else { "" };
        let embedded = EMBEDDED.lock();
        let rows = Lookup::new(&self.names, &embedded, &self.table).launch(&name, &names, size);
        let is_by_hand =
            |found: &&Found| found.row.hash().is_empty() && !found.is_for_others(tunable);
        if let Some(found) = rows.iter().find(is_by_hand) {
            return Entry {
                shape: found.shape(tunable),
                ..Entry::default()
            };
        }
        if rows.is_empty() && !self.is_on() {
            return Entry::default();
        }

        let code = Some(code_hash(&mut self.hashes, kernels));
        let key = self.key(name, code, Some(size));
        let measured = rows.iter().filter(|found| !found.row.hash().is_empty());
        let (current, stale): (Vec<&Found>, Vec<_>) =
            measured.partition(|found| found.row.has_hash(code));
        let is_finished = |found: &&&Found| !found.row.is_unfinished();
        if let (Some(found), false) = (current.iter().find(is_finished), self.afresh) {
            return Entry {
                shape: found.shape(tunable),
                measured: found.row.best_ns(),
                study: None,
            };
        }
        if let (Some(found), []) = (stale.iter().find(is_finished), &current[..]) {
            let what = "was measured on other code; the row is ignored until ISOTACH_TUNE=1 adds a new one";
            (found.table).warn(found.row.line, &format!("`{}` {what}", key.kernel));
        }
        let Some(journal) = &self.journal else {
            return Entry::default();
        };
        let path = self.path.as_ref().filter(|_| !self.afresh);
        let progress = (current.iter()).find_map(|found| store::read_progress(path?, found.row));
        let study = Study::new(key, tunable.candidates(), progress);
        let mut journal = lock(journal);
        let entry = Entry {
            shape: study.shape(),
            measured: None,
            study: Some(journal.studies.len()),
        };
        journal.studies.push(study);
        entry
    }

    fn key(&self, kernel: String, hash: Option<u64>, size_log2: Option<u32>) -> Key {
        Key {
            kernel,
            hash,
            device: self.names.own().to_owned(),
            size_log2,
        }
    }
}

/// A hash of the IR of one kernel, or of those of several.
fn code_hash(known: &mut HashMap<usize, u64>, kernels: &[&Dispatch]) -> u64 {
    let of = |launch: &&Dispatch| {
        let traced = || (launch.kernel.trace)().map_or(0, |program| program.hash());
        *known.entry(launch.id).or_insert_with(traced)
    };
    let join = |a: u64, b: u64| hash([a, b].map(u64::to_le_bytes).as_flattened());
    kernels.iter().map(of).reduce(join).unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cost_has_its_own_unit_unless_its_row_counts_other_bytes() {
        let identity = Identity {
            name: "cpu",
            model: "Some CPU",
            traits: &[],
        };
        for (cost, row, expected) in [
            (Cost::Byte, "(byte),cpu,,65536", 0.0625),
            (Cost::Byte, "(byte),cpu,10,256", 0.25),
            (Cost::Fork, "(fork),cpu,10,800", 800.0),
        ] {
            let text = format!("kernel,device,size_log2,best_ns\n{row}\n");
            let mut tuning = Tuning {
                names: Names::new(&identity),
                table: Table::parse(text.as_bytes(), ""),
                ..Tuning::default()
            };
            assert_eq!(tuning.cost(cost, || None), Some(expected), "{row}");
        }
    }
}
