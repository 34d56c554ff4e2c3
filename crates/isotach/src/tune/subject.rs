//! What a row of the table is about, and the thorough race that fills one in.

use std::path::Path;

use isotach_compiler::ir::print::hash;

use super::table::{Key, Row};
use super::{Race, Rules, Shape, store};

/// A kernel, or a fused group, at one size class.
#[derive(Default)]
pub struct Subject {
    /// In nanoseconds for an item. If a row or the default has settled the shape, it never runs.
    pub race: Race<Shape>,
    /// The nanoseconds of its shape in the race that this won, if it did. A size class also holds
    /// launches of far more work, of which that race says nothing.
    pub measured: Option<f64>,
    /// If this process races it, its row's key, and its name in the file of progress.
    entry: Option<(Key, u64)>,
    /// The items of the latest launch.
    pub(super) items: f32,
}

/// How far a race has come.
#[derive(Debug)]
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
#[derive(Debug)]
pub struct Trial {
    /// Its parameters, as in `threads=2 form=lanes`.
    pub shape: String,
    /// Its typical time.
    pub nanoseconds: Option<f64>,
    /// The standard error of its ratio to the default.
    pub spread: Option<f64>,
}

impl Subject {
    pub(super) fn settled(shape: Shape, measured: Option<f64>) -> Self {
        Self {
            race: Race::won_by(shape),
            measured,
            ..Self::default()
        }
    }

    /// One that races, and goes on from the turns that lie beside a table if it is given one.
    pub(super) fn racing(key: Key, rivals: Vec<Shape>, table: Option<&Path>) -> Self {
        // Turns can be replayed only among the same candidates.
        let name = hash(format!("{} {key:?} {rivals:?}", env!("CARGO_PKG_VERSION")).as_bytes());
        let mut race = Race::default();
        race.start(Rules::Thorough, Shape::default(), rivals);
        let turns = table.and_then(|table| store::read_progress(table).remove(&name));
        (turns.into_iter().flatten()).for_each(|time| _ = race.report(None, time));
        Self {
            race,
            measured: None,
            items: 2f32.powi(key.2.unwrap_or(0) as i32),
            entry: Some((key, name)),
        }
    }

    /// A candidate's typical time.
    pub(super) fn time(&self, candidate: Option<usize>) -> Option<f64> {
        Some((self.race.typical(candidate?)? * self.items).into())
    }

    /// What the files are to have of its race.
    pub(super) fn update(&self) -> Option<store::Update> {
        let ((key, name), winner) = (self.entry.clone()?, self.race.winner());
        let times = [self.time(Some(0)), self.time(winner)];
        let row = Row::new(key, self.race.candidates[winner.unwrap_or(0)], times);
        Some((row, name, self.race.turns.iter().map(|it| it.1).collect()))
    }

    pub(super) fn outcome(&self) -> Option<Outcome> {
        let ((kernel, _, size_log2, _), _) = self.entry.clone()?;
        let trial = |k: usize| Trial {
            shape: self.race.candidates[k].to_string(),
            nanoseconds: self.time(Some(k)),
            spread: self.race.spread(k).map(f64::from),
        };
        Some(Outcome {
            kernel,
            size_log2: size_log2?,
            rounds: self.race.rounds(),
            winner: self.race.winner(),
            trials: (0..self.race.candidates.len()).map(trial).collect(),
        })
    }
}
