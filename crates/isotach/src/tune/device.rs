//! One device's use of the table.
//!
//! When a back end plans a launch or a fused group, it asks for its [`Subject`], whose race names the
//! shape of the next launch. Unless the race is running that never changes, so the table costs a
//! repeated launch nothing. While it runs, the back end times the launch alone and reports that.
//!
//! Races are saved as soon as one ends, now and then before that, and when the device closes.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use isotach_compiler::ir::print::hash;

use super::table::{Key, Row};
use super::{EMBEDDED, Outcome, Parameter, Race, Rules, Shape, store, table_path};
use crate::host::warning::warn;
use crate::launch::error::Result;
use crate::launch::record::Dispatch;
use crate::launch::setting;

/// A process that is killed loses no more than this.
const BETWEEN_SAVES: Duration = Duration::from_secs(2);
/// How long to wait for another process's save: between launches, and when there is no later chance.
const BRIEF_WAIT: Duration = Duration::from_millis(50);
const LAST_WAIT: Duration = Duration::from_secs(20);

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
    fn rivals(&mut self) -> Vec<Shape>;
}

/// A kernel, or a fused group, at one size class.
pub struct Subject {
    /// If a row or the default has settled the shape, it never runs.
    pub race: Race<Shape>,
    /// The best time of its row, if an earlier process has measured one.
    tabled: Option<f64>,
    /// That of its row, if this process races it.
    key: Option<Key>,
}

impl Subject {
    /// The nanoseconds of its shape in the race that this won, if it did. A size class also holds
    /// launches of far more work, of which that race says nothing.
    pub fn measured(&self) -> Option<f64> {
        (self.tabled).or_else(|| self.race.typical(self.race.winner()?))
    }

    fn outcome(&self) -> Option<Outcome> {
        let shape = self.race.candidates[self.race.winner().unwrap_or(0)];
        let times = [self.race.typical(0), self.measured()];
        Some((Row::new(self.key.clone()?, shape, times), self.race.clone()))
    }
}

/// The shapes of one device's launches.
#[derive(Default)]
pub struct Tuning {
    pub subjects: Vec<Subject>,
    /// Their numbers, by distinct kernels, whether any is repeated, and size class.
    numbers: HashMap<(Vec<usize>, bool, u32), usize>,
    /// The device's name in measured rows, and then the ever looser ones that a person may write.
    names: Vec<String>,
    /// The table's file, and the rows that it had when the device opened.
    path: Option<PathBuf>,
    file: Vec<Row>,
    /// Whether subjects without a row are raced.
    pub is_on: bool,
    /// The costs that it has measured.
    costs: Vec<Outcome>,
    /// Since when the file has lacked something, or since the last try at giving it that.
    unsaved: Option<Instant>,
    /// The nanoseconds of all the launches that have been reported.
    pub raced: f64,
}

impl Tuning {
    /// Reads the table for a device such as `cuda:1`, whose `traits` are whatever else decides which
    /// shapes win, such as `avx2`. What is wrong with the table is a warning, since the defaults work.
    pub fn open(name: &str, model: &str, traits: &[String], options: Options) -> Result<Self> {
        let is_on = match options.tune {
            Some(is_on) => is_on,
            None => setting::switch("ISOTACH_TUNE")?.unwrap_or(false),
        };
        let named = options.table.map(Path::to_owned).or_else(table_path);
        if is_on && named.is_none() {
            warn("there is no cache folder, so tuning is not kept; set ISOTACH_TABLE");
        }
        // The program may change its folder before it exits.
        let path = named.and_then(|path| std::path::absolute(path).ok());
        let file = (path.as_ref()).and_then(|path| store::rows(path).map_err(warn).ok());

        let (backend, number) = name.split_once(':').unwrap_or((name, "0"));
        let is_gap = |c: char| c.is_whitespace() || c.is_control() || ",;\"\u{fffd}".contains(c);
        let model = Vec::from_iter(model.split(is_gap).filter(|word| !word.is_empty())).join(" ");
        let (short, numbered) = (format!("{backend}/{model}"), format!("{backend}:{number}"));
        let full = (traits.iter()).fold(short.clone(), |name, fact| format!("{name}/{fact}"));
        let mut tuning = Self::default();
        tuning.names = vec![full, short, model, numbered, backend.into(), "*".into()];
        (tuning.path, tuning.file, tuning.is_on) = (path, file.unwrap_or_default(), is_on);
        let is_measured = |row: &Row| row.hash.is_some() || row.is_measured_on(&tuning.names[0]);
        (tuning.file).retain(|row| !(options.afresh && is_measured(row)));
        Ok(tuning)
    }

    /// The number of the subject of launches that run as one, of which there is at least one.
    ///
    /// Launches of other layouts may share it, so a shape must be right for any launch.
    pub fn subject(&mut self, launches: &[&Dispatch], tunable: &mut dyn Tunable) -> usize {
        let (mut kernels, mut seen) = (launches.to_vec(), HashSet::new());
        kernels.retain(|launch| seen.insert(launch.id));
        let ids = kernels.iter().map(|launch| launch.id).collect();
        let (repeats, size) = (kernels.len() < launches.len(), launches[0].items.ilog2());
        let new = self.subjects.len();
        let number = *self.numbers.entry((ids, repeats, size)).or_insert(new);
        if number == new {
            let names = Vec::from_iter(kernels.iter().map(|launch| launch.kernel.name));
            let name = names.join("+") + if repeats { "+..." } else { "" };
            (self.subjects).push(self.look_up((name, size), &kernels, tunable));
        }
        number
    }

    /// Takes the time of a racing subject's launch, which had `items` in all its fused kernels.
    /// It is not steady if the time holds something that will pass, such as compiling.
    pub fn report(&mut self, subject: usize, nanoseconds: f64, items: usize, is_steady: bool) {
        let race = &mut self.subjects[subject].race;
        if race.is_running && items > 0 {
            self.raced += nanoseconds.max(1.0);
            race.report_launch(nanoseconds as f32, items as f32, is_steady);
            let waited = self.unsaved.get_or_insert_with(Instant::now).elapsed();
            if !race.is_running || waited > BETWEEN_SAVES {
                _ = self.save(BRIEF_WAIT);
            }
        }
    }

    /// Ends the races that have enough evidence and saves. It gives every race so far, or else why the
    /// table could not be saved.
    pub fn conclude(&mut self) -> Result<Vec<Outcome>, String> {
        self.save_after(|race| race.judge(true))?;
        Ok(self.subjects.iter().filter_map(Subject::outcome).collect())
    }

    /// Saves even the turns that have only begun, as the device closes or the process exits.
    pub fn close(&mut self) {
        _ = self.save_after(Race::end_turn);
    }

    fn save_after(&mut self, act: fn(&mut Race<Shape>)) -> Result<(), String> {
        for subject in self.subjects.iter_mut().filter(|it| it.race.is_running) {
            act(&mut subject.race);
            self.unsaved = Some(Instant::now());
        }
        self.save(LAST_WAIT)
    }

    /// Saves, unless the file stays locked. A process that is suspended may hold it for hours.
    fn save(&mut self, wait: Duration) -> Result<(), String> {
        let (Some(path), Some(_)) = (&self.path, self.unsaved) else {
            return Ok(());
        };
        let outcomes = self.subjects.iter().filter_map(Subject::outcome);
        let outcome = store::save(path, outcomes.chain(self.costs.clone()), wait);
        self.unsaved = outcome.is_err().then(Instant::now);
        match outcome {
            Err(error) if error.kind() != ErrorKind::TimedOut || wait == LAST_WAIT => {
                let why = format!("cannot save the tuning table {}: {error}", path.display());
                Err(why).inspect_err(|why| warn(why))
            }
            _ => Ok(()),
        }
    }

    /// A cost from the table, or else as `measure` finds it, if it can. That is kept if tuning is on.
    pub fn cost(&mut self, cost: Cost, measure: impl FnOnce() -> Option<f64>) -> Option<f64> {
        let (name, size) = match cost {
            Cost::Fork => ("(fork)", None),
            Cost::Submission => ("(submission)", None),
            // A whole number suits a spreadsheet in any language, so the row is for 2²⁰ bytes.
            Cost::Byte => ("(byte)", Some(20)),
        };
        let count = |size: Option<u32>| 2f64.powi(size.unwrap_or(0) as i32);
        let mut rows = self.rows(name, None);
        rows.retain(|row| row.kernel == name && row.best_ns > Some(0.0));
        rows.sort_by_key(|row| row.is_measured_on(&self.names[0]));
        if let Some(row) = rows.first() {
            return Some(row.best_ns? / count(size.and(row.size_log2.or(size))));
        }
        let time = measure()?;
        if self.is_on {
            let key = (name.to_owned(), self.names[0].clone(), size, None);
            let times = [None, Some(time * count(size))];
            (self.costs).push((Row::new(key, Shape::default(), times), Race::default()));
            self.unsaved.get_or_insert_with(Instant::now);
        }
        Some(time)
    }

    /// A row by hand, or else one that was measured on the same code, or else a race for that.
    #[cold]
    fn look_up(
        &self,
        (name, size): (String, u32),
        kernels: &[&Dispatch],
        tunable: &mut dyn Tunable,
    ) -> Subject {
        let rows = self.rows(&name, Some(size));
        let accepts = |parameter, value| tunable.accepts(parameter, value);
        let by_hand = (rows.iter()).find(|row| row.hash.is_none() && !row.is_for_others(&accepts));
        let needs_code = by_hand.is_none() && (self.is_on || !rows.is_empty());
        let code = needs_code.then(|| code_hash(kernels));
        let current = rows.iter().filter(|row| row.key().3 == code);
        let row = by_hand.or(current.min_by_key(|row| row.is_unfinished()));
        if let (None, Some(old)) = (row, rows.iter().find(|row| row.state() == "tuned")) {
            let fate = "the row is ignored until ISOTACH_TUNE=1 adds a new one";
            old.warn(&format!("`{name}` was measured on other code; {fate}"));
        }
        let shape = row.map_or(Shape::default(), |row| row.accepted(&accepts));
        let (mut race, mut key) = (Race::won_by(Rules::Thorough, shape), None);
        if self.is_on && row.is_none_or(Row::is_unfinished) {
            key = Some((name, self.names[0].clone(), Some(size), code));
            race.start(Rules::Thorough, tunable.rivals());
            race.work = 2f32.powi(size as i32);
            if let Some((path, row)) = self.path.as_ref().zip(row) {
                store::resume(path, row, &mut race);
            }
        }
        let tabled = row.and_then(|row| row.hash.as_ref().and(row.best_ns));
        Subject { race, tabled, key }
    }

    /// This device's rows for a kernel or a group, at a size or at any, the strongest first.
    ///
    /// A save sorts the file, so the order of rows decides only among those that it leaves in order.
    fn rows(&self, name: &str, size: Option<u32>) -> Vec<Row> {
        let weakness = |row: &Row, is_embedded: bool| {
            let member = match &*row.kernel {
                kernel if kernel == name => None,
                _ if row.hash.is_some() => return None,
                "*" => Some(0),
                kernel => Some(name.split('+').position(|member| member == kernel)?),
            };
            let device = row.key().1;
            let device = (self.names.iter()).position(|it| it.eq_ignore_ascii_case(&device))?;
            let sizes = size.zip(row.size_log2);
            let looseness = (member.is_some(), row.kernel == "*", sizes.is_none(), device);
            (sizes.is_none_or(|(a, b)| a == b)).then_some((is_embedded, looseness, member))
        };
        let mut found = Vec::new();
        for (rows, is_embedded) in [(&self.file, false), (&*EMBEDDED.lock(), true)] {
            for row in rows.iter().rev() {
                match weakness(row, is_embedded) {
                    Some(_) if row.is_later => row.warn("it needs a later Isotach, and is ignored"),
                    weakness => found.extend(weakness.map(|weakness| (weakness, row.clone()))),
                }
            }
        }
        found.sort_by_key(|(weakness, _)| *weakness);
        found.into_iter().map(|(_, row)| row).collect()
    }
}

impl Drop for Tuning {
    fn drop(&mut self) {
        self.close();
    }
}

/// A hash of some kernels' IR. Its first letter keeps a spreadsheet from reading it as a number.
fn code_hash(kernels: &[&Dispatch]) -> String {
    let of = |launch: &&Dispatch| (launch.kernel.trace)().map_or(0, |program| program.hash());
    let join = |a: u64, b: u64| hash([a, b].map(u64::to_le_bytes).as_flattened());
    let all = kernels.iter().map(of).reduce(join);
    format!("h{:016x}", all.unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tune::table::Table;

    fn table(rows: &str) -> Table {
        let text = format!("kernel,device,size_log2,best_ns\n{rows}");
        Table::parse(text.as_bytes(), "")
    }

    fn open(path: &Path, afresh: bool) -> Tuning {
        let options = Options {
            tune: Some(false),
            table: Some(path),
            afresh,
        };
        Tuning::open("cuda:1", "Some, GPU", &["sm90".into()], options).unwrap()
    }

    fn tuning(table: Table) -> Tuning {
        let mut tuning = open(Path::new(""), false);
        tuning.file = table.rows;
        tuning
    }

    #[test]
    fn a_save_never_changes_which_row_wins() {
        let winner = |table| tuning(table).rows("a+b", Some(10))[0].best_ns;
        let keys = ["a+b", "a", "b", "*"].map(|kernel| {
            let devices = ["cuda", "CUDA", "cuda:1", "Some GPU", "*", ""];
            devices.map(|device| ["10", "*", ""].map(|size| format!("{kernel},{device},{size}")))
        });
        let keys = keys.as_flattened().as_flattened();
        let pairs = keys.iter().flat_map(|a| keys.iter().map(move |b| (a, b)));
        for (first, second) in pairs.step_by(5) {
            let written = table(&format!("{first},1\n{second},2\n"));
            let saved = Table::parse(&written.bytes(), "");
            assert_eq!(winner(saved), winner(written), "{first} and {second}");
        }
    }

    #[test]
    fn the_file_overrules_a_more_precise_embedded_row() {
        EMBEDDED.lock().extend(table("shipped,cuda:1,10,1").rows);
        for (row, best) in [("*,cuda,,2", 2.0), ("*,cuda:0,,2", 1.0)] {
            let rows = tuning(table(row)).rows("shipped", Some(10));
            assert_eq!(rows[0].best_ns, Some(best));
        }
    }

    #[test]
    fn the_most_precise_cost_by_hand_wins_in_its_own_unit() {
        let measured = "(byte),cuda/Some GPU/sm90,0,1\n";
        let by_hand = format!("(byte),cuda:1,10,256\n(byte),,0,3\n{measured}");
        let path = std::env::temp_dir().join(format!("isotach-costs-{}", std::process::id()));
        for (cost, rows, afresh, expected) in [
            (Cost::Byte, measured, false, Some(1.0)),
            (Cost::Byte, measured, true, None),
            (Cost::Byte, &by_hand, false, Some(0.25)),
            (Cost::Byte, &by_hand, true, Some(0.25)),
            (Cost::Byte, "(byte),cuda,,65536", false, Some(0.0625)),
            (Cost::Fork, "(fork),cuda,10,800", false, Some(800.0)),
        ] {
            std::fs::write(&path, table(rows).bytes()).unwrap();
            assert_eq!(open(&path, afresh).cost(cost, || None), expected);
        }
        std::fs::remove_file(path).unwrap();
    }
}
