//! A device's thorough races on their way to the file: soon after one ends, now and then while
//! they run, and when the device closes or the process exits.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use isotach_compiler::ir::print::hash;

use super::store::{self, Progress};
use super::table::Row;
use super::{Race, Rules, Shape, lock, warn};
use crate::host::fork::ProcessMutex;
use crate::launch::files::at_exit;

/// A process that is killed loses no more than this.
const BETWEEN_SAVES: Duration = Duration::from_secs(2);
/// How long to wait for another process's save: between launches, and when there is no later chance.
const BRIEF_WAIT: Duration = Duration::from_millis(50);
const LAST_WAIT: Duration = Duration::from_secs(20);

/// A forked child leaves its parent's journals to the parent.
static OPEN: ProcessMutex<Vec<Weak<Mutex<Journal>>>> = ProcessMutex::new();

/// The races of one device, and the costs that it has measured.
pub struct Journal {
    studies: Vec<Study>,
    /// Those that the file does not have yet.
    pub costs: Vec<Row>,
    path: Option<PathBuf>,
    saved: Instant,
}

/// The race for one row. It is run in nanoseconds for an item.
struct Study {
    key: Row,
    race: Race,
    /// The items of the latest launch.
    items: f64,
    /// Whether the file lacks something of it. A save that fails leaves that for the next.
    has_news: bool,
}

/// How far a race has come.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The kernel, or the kernels of a fused group.
    pub kernel: String,
    /// The logarithm of its items, rounded down.
    pub size_log2: u32,
    /// The rounds that have ended.
    pub rounds: usize,
    /// The winner's place among the trials, once it is over.
    pub winner: Option<usize>,
    /// The candidates, the default first.
    pub trials: Vec<Trial>,
}

/// One candidate of a race.
#[derive(Clone, Debug)]
pub struct Trial {
    /// Its parameters, as in `threads=2 form=lanes`.
    pub shape: String,
    /// Its typical time.
    pub nanoseconds: Option<f64>,
    /// The standard error of its ratio to the default.
    pub spread: Option<f64>,
}

impl Study {
    fn time(&self, candidate: Option<usize>) -> Option<f64> {
        Some(self.race.typical(candidate?)? * self.items)
    }

    /// Turns can be replayed only among the same candidates, under the same rules.
    fn number(&self) -> u64 {
        hash(format!("{} {:?}", env!("CARGO_PKG_VERSION"), self.race.shapes()).as_bytes())
    }

    fn update(&self) -> (Row, Progress) {
        let winner = self.race.winner();
        let shape = self.race.shapes()[winner.unwrap_or(0)];
        let row = self
            .key
            .measured(shape, [Some(0), winner].map(|k| self.time(k)));
        let times = self.race.turns().iter().map(|turn| turn.1);
        (row, (self.number(), times.collect()))
    }

    fn outcome(&self) -> Outcome {
        let trial = |(k, shape): (usize, &Shape)| Trial {
            shape: shape.to_string(),
            nanoseconds: self.time(Some(k)),
            spread: self.race.spread(k),
        };
        Outcome {
            kernel: self.key.kernel.clone(),
            size_log2: self.key.size_log2.unwrap_or(0),
            rounds: self.race.rounds(),
            winner: self.race.winner(),
            trials: self.race.shapes().iter().enumerate().map(trial).collect(),
        }
    }
}

impl Journal {
    /// A journal for a table's file, if there is one.
    pub fn open(path: Option<PathBuf>) -> Arc<Mutex<Self>> {
        static REGISTERED: AtomicBool = AtomicBool::new(false);
        if !REGISTERED.swap(true, Relaxed) {
            at_exit(close_all);
        }
        let (studies, costs, saved) = (Vec::new(), Vec::new(), Instant::now());
        let journal = Arc::new(Mutex::new(Self {
            studies,
            costs,
            path,
            saved,
        }));
        let mut open = OPEN.lock();
        open.retain(|other| other.strong_count() > 0);
        open.push(Arc::downgrade(&journal));
        journal
    }

    /// Starts the race for a row, or `resumes` it from the file. Gives its number and first shape.
    pub fn begin(&mut self, key: Row, rivals: Vec<Shape>, resumes: bool) -> (usize, Shape) {
        let path = self.path.as_ref().filter(|_| resumes);
        let progress = path.and_then(|path| store::read_progress(path, &key));
        let mut study = Study {
            race: Race::new(Rules::THOROUGH, Shape::default(), rivals),
            items: 2f64.powi(key.size_log2.unwrap_or(0) as i32),
            has_news: false,
            key,
        };
        let progress = progress.filter(|progress| progress.0 == study.number());
        for time in progress.unwrap_or_default().1 {
            let turn = study.race.field().next();
            study.race.report(turn.unwrap_or(0), time);
        }
        let shape = study.race.shape();
        self.studies.push(study);
        (self.studies.len() - 1, shape)
    }

    /// Takes a launch as [`Race::report_launch`] does. Gives the next shape and, if that has won, its time.
    pub fn report(
        &mut self,
        study: usize,
        time: f64,
        items: f64,
        is_steady: bool,
    ) -> (Shape, Option<f64>) {
        let study = &mut self.studies[study];
        study.items = items;
        study.has_news |= study.race.report_launch(time, items, is_steady);
        let (shape, best) = (study.race.shape(), study.time(study.race.winner()));
        study.has_news |= best.is_some();
        if best.is_some() || self.saved.elapsed() > BETWEEN_SAVES {
            _ = self.save(BRIEF_WAIT);
        }
        (shape, best)
    }

    /// Ends the races that have enough evidence, saves, and gives every race so far.
    pub fn conclude(&mut self) -> Result<Vec<Outcome>, String> {
        for study in (self.studies.iter_mut()).filter(|study| study.race.winner().is_none()) {
            study.race.conclude();
            study.has_news |= study.race.winner().is_some();
        }
        self.save(LAST_WAIT)?;
        Ok(self.studies.iter().map(Study::outcome).collect())
    }

    /// Saves, unless the file stays locked. A process that is suspended may hold it for hours.
    fn save(&mut self, wait: Duration) -> Result<(), String> {
        let news = self.studies.iter().filter(|study| study.has_news);
        let costs = self
            .costs
            .iter()
            .map(|row| (row.clone(), Progress::default()));
        let updates: Vec<_> = costs.chain(news.map(Study::update)).collect();
        let Some(path) = self.path.as_ref().filter(|_| !updates.is_empty()) else {
            return Ok(());
        };
        let outcome = store::save(path, &updates, wait);
        self.saved = Instant::now();
        match outcome {
            Ok(()) => {
                self.costs.clear();
                (self.studies.iter_mut()).for_each(|study| study.has_news = false);
                Ok(())
            }
            Err(error) if error.kind() == ErrorKind::TimedOut && wait < LAST_WAIT => Ok(()),
            Err(error) => Err(format!(
                "cannot save the tuning table {}: {error}",
                path.display()
            ))
            .inspect_err(|why| warn(why.clone())),
        }
    }

    fn close(&mut self) {
        (self.studies.iter_mut()).for_each(|study| study.has_news |= study.race.end_turn());
        _ = self.save(LAST_WAIT);
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        self.close();
    }
}

extern "C" fn close_all() {
    let open = std::mem::take(&mut *OPEN.lock());
    (open.iter().filter_map(Weak::upgrade)).for_each(|journal| lock(&journal).close());
}
