//! One device's use of the table.
//!
//! When a back end plans a launch or a fused group, it asks for the [`Subject`], whose `shape` the
//! next launch is to use. Unless the subject `is_racing` that never changes, so the table costs a
//! repeated launch nothing. While it is racing, the back end times the launch alone and calls `report`.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use isotach_compiler::ir::print::hash;

use super::journal::{Journal, Outcome};
use super::lookup::{Found, Identity, Lookup};
use super::table::{Row, is_any};
use super::{EMBEDDED, Parameter, Shape, lock, store, table_path, warn};
use crate::launch::error::Result;
use crate::launch::record::Dispatch;
use crate::launch::setting;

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
    lookup: Lookup,
    /// Present while tuning is on.
    journal: Option<Arc<Mutex<Journal>>>,
    afresh: bool,
    entries: Vec<Entry>,
    /// By distinct kernels, whether any is repeated, and size class.
    subjects: HashMap<(Vec<usize>, bool, u32), Subject>,
    /// By kernel, the hash of its IR.
    hashes: HashMap<usize, u64>,
    /// The nanoseconds of all the launches that have been reported.
    pub raced: f64,
}

impl Tuning {
    /// Reads the table. What is wrong with it is a warning, since the defaults always work.
    pub fn open(identity: &Identity, options: Options) -> Result<Self> {
        let is_on = match options.tune {
            Some(is_on) => is_on,
            None => setting::switch("ISOTACH_TUNE")?.unwrap_or(false),
        };
        let named = options.table.map(Path::to_owned).or_else(table_path);
        if is_on && named.is_none() {
            warn("there is no cache folder, so tuning is not kept; set ISOTACH_TABLE".to_owned());
        }
        // The program may change its folder before it exits.
        let path = named.and_then(|path| std::path::absolute(path).ok());
        let table = (path.as_ref()).and_then(|path| store::read_table(path).map_err(warn).ok());
        Ok(Self {
            lookup: Lookup::new(identity, table.unwrap_or_default()),
            journal: is_on.then(|| Journal::open(path)),
            afresh: options.afresh,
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
        let ids = kernels.iter().map(|launch| launch.id).collect();
        let size = launches[0].items.max(1).ilog2();
        let key = (ids, kernels.len() < launches.len(), size);
        if let Some(&subject) = self.subjects.get(&key) {
            return subject;
        }
        let entry = self.look_up(&kernels, key.1, size, tunable);
        let subject = Subject(self.entries.len());
        self.entries.push(entry);
        *self.subjects.entry(key).or_insert(subject)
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
        if let (Some(study), Some(journal), 1..) = (entry.study, &self.journal, items) {
            (entry.shape, entry.measured) =
                lock(journal).report(study, nanoseconds, items as f64, is_steady);
            entry.study.take_if(|_| entry.measured.is_some());
            self.raced += nanoseconds.max(1.0);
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
        if let Some(row) = self.lookup.cost(&EMBEDDED.lock(), name, self.afresh) {
            return Some(row.best_ns? / count(size_log2.and(row.size_log2.or(size_log2))));
        }
        let time = measure()?;
        if let Some(journal) = &self.journal {
            let (key, best) = (self.key(name, None, size_log2), time * count(size_log2));
            (lock(journal).costs).push(key.measured(Shape::default(), [None, Some(best)]));
        }
        Some(time)
    }

    /// Ends the races that have enough evidence, saves, and gives every race so far, or why the
    /// table could not be saved. A subject goes to its winner at its next report.
    pub fn conclude(&mut self) -> Result<Vec<Outcome>, String> {
        (self.journal.as_ref()).map_or(Ok(Vec::new()), |journal| lock(journal).conclude())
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
        let rows = self.lookup.launch(&embedded, &name, &names, size);
        let entry = |Found { table, row, .. }: &Found| Entry {
            shape: table.shape(row, |parameter, value| tunable.accepts(parameter, value)),
            measured: row.hash.as_ref().and(row.best_ns),
            study: None,
        };
        let is_by_hand =
            |found: &&Found| found.row.hash.is_none() && !is_for_others(found.row, tunable);
        if let Some(found) = rows.iter().find(is_by_hand) {
            return entry(found);
        }
        if rows.is_empty() && !self.is_on() {
            return Entry::default();
        }

        // The letter keeps a spreadsheet from reading it as a number.
        let code = Some(format!("h{:016x}", code_hash(&mut self.hashes, kernels)));
        let measured = rows.iter().filter(|found| found.row.hash.is_some());
        let (current, stale): (Vec<_>, Vec<_>) =
            measured.partition(|found| found.row.key().3 == code);
        let is_finished = |found: &&&Found| !found.row.is_unfinished();
        if let (Some(found), false) = (current.iter().find(is_finished), self.afresh) {
            return entry(found);
        }
        if let (Some(found), []) = (stale.iter().find(is_finished), &current[..]) {
            let what = "was measured on other code; the row is ignored until ISOTACH_TUNE=1 adds a new one";
            found
                .table
                .warn(found.row.line, &format!("`{name}` {what}"));
        }
        let Some(journal) = &self.journal else {
            return Entry::default();
        };
        let (key, resumes) = (
            self.key(&name, code, Some(size)),
            !current.is_empty() && !self.afresh,
        );
        let (study, shape) = lock(journal).begin(key, tunable.candidates(), resumes);
        Entry {
            shape,
            measured: None,
            study: Some(study),
        }
    }

    fn key(&self, kernel: &str, hash: Option<String>, size_log2: Option<u32>) -> Row {
        let (kernel, device) = (kernel.to_owned(), self.lookup.names[0].clone());
        Row {
            kernel,
            hash,
            device,
            size_log2,
            ..Row::default()
        }
    }
}

/// Whether a row names no device, and sets only what other devices have.
fn is_for_others(row: &Row, tunable: &dyn Tunable) -> bool {
    let is_foreign = |(parameter, _)| {
        (row.shape[parameter]).is_some_and(|value| tunable.accepts(parameter, value) == Ok(false))
    };
    is_any(&row.device) && row.values().next().is_some() && row.values().all(is_foreign)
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
    use crate::tune::table::Table;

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
                lookup: Lookup::new(&identity, Table::parse(text.as_bytes(), "")),
                ..Tuning::default()
            };
            assert_eq!(tuning.cost(cost, || None), Some(expected), "{row}");
        }
    }
}
