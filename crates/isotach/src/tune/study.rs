//! One subject's race, run on a program's launches.
//!
//! A turn is a few launches in a row. A change of shape moves data between caches and wakes
//! threads, which the candidate would not pay for in a steady loop, so the first are not counted.

use super::outcome::{Outcome, Trial};
use super::race::Race;
use super::shape::Shape;
use super::store::{Progress, Update};
use super::table::{Key, Row};
use isotach_compiler::ir::print::hash;

/// Nanoseconds: for a turn to warm up, for it to be timed, and of a launch that needs no warming.
const WARM_UP: f64 = 100e3;
const TIMED: f64 = 20e3;
const LONG: f64 = 10e6;
/// The most launches in either part of a turn.
const MOST_LAUNCHES: u32 = 6;

/// A race among shapes.
pub struct Study {
    key: Key,
    /// The default first.
    candidates: Vec<Shape>,
    race: Race,
    turn: Turn,
    /// The work of the latest launch. The race is run in nanoseconds for a unit of work.
    work: f64,
    has_news: bool,
}

#[derive(Default)]
struct Turn {
    warming: Stretch,
    timed: Stretch,
    /// The time of the latest launch, for a unit of work.
    latest: Option<f64>,
}

#[derive(Default)]
struct Stretch {
    launches: u32,
    time: f64,
    work: f64,
}

impl Stretch {
    fn lasts(&self, time: f64) -> bool {
        self.time >= time || self.launches >= MOST_LAUNCHES
    }
}

impl Study {
    /// Goes on from `progress`, if that was among the same candidates.
    pub fn new(key: Key, challengers: Vec<Shape>, progress: Option<Progress>) -> Self {
        let mut candidates = vec![Shape::default()];
        for shape in challengers {
            if !candidates.contains(&shape) {
                candidates.push(shape);
            }
        }
        let number = number(&candidates);
        let mut race = Race::new(candidates.len(), number);
        let progress = progress.filter(|progress| progress.candidates == number);
        (progress.into_iter().flat_map(|progress| progress.times))
            .for_each(|time| race.report(time));
        Self {
            work: 2f64.powi(key.size_log2.unwrap_or(0) as i32),
            key,
            candidates,
            has_news: race.winner().is_some(),
            race,
            turn: Turn::default(),
        }
    }

    /// The shape of the next launch.
    pub fn shape(&self) -> Shape {
        self.candidates[self.race.turn()]
    }

    pub fn is_over(&self) -> bool {
        self.race.winner().is_some()
    }

    /// Takes the nanoseconds of a launch in that shape.
    pub fn report(&mut self, time: f64, work: f64, is_steady: bool) {
        let turn = &mut self.turn;
        (self.work, turn.latest) = (work, Some(time / work));
        let is_warm = time >= LONG || turn.warming.lasts(WARM_UP);
        let counts = is_warm && (is_steady || turn.warming.launches >= MOST_LAUNCHES);
        let stretch = if counts {
            &mut turn.timed
        } else {
            &mut turn.warming
        };
        stretch.launches += 1;
        stretch.time += time;
        stretch.work += work;
        if turn.timed.lasts(TIMED) {
            turn.latest = Some(turn.timed.time / turn.timed.work);
            self.end_turn();
        }
    }

    /// Ends the turn with the launches that it has had, which may be all that a program makes.
    pub fn end_turn(&mut self) {
        if let Some(time) = std::mem::take(&mut self.turn).latest {
            self.race.report(time as f32);
            self.has_news = true;
        }
    }

    /// See [`Race::conclude`].
    pub fn conclude(&mut self) {
        self.race.conclude();
        self.has_news |= self.is_over();
    }

    /// What has been learned since this was last asked.
    pub fn news(&mut self) -> Option<Update> {
        let (winner, key) = (self.race.winner(), self.key.clone());
        let shape = self.candidates[winner.unwrap_or(0)];
        std::mem::take(&mut self.has_news).then(|| Update {
            row: Row::new(&key, shape, self.time(0), self.best_time()),
            key,
            progress: winner.is_none().then(|| Progress {
                candidates: number(&self.candidates),
                times: self.race.history().to_vec(),
            }),
        })
    }

    pub fn outcome(&self) -> Outcome {
        let trial = |(k, shape): (usize, &Shape)| Trial {
            shape: shape.to_string(),
            nanoseconds: self.time(k),
            spread: self.race.spread(k),
        };
        Outcome {
            kernel: self.key.kernel.clone(),
            size_log2: self.key.size_log2.unwrap_or(0),
            rounds: self.race.rounds(),
            winner: self.race.winner(),
            trials: self.candidates.iter().enumerate().map(trial).collect(),
        }
    }

    /// The winner's typical nanoseconds, for as much work as the latest launch.
    pub fn best_time(&self) -> Option<f64> {
        self.time(self.race.winner()?)
    }

    fn time(&self, candidate: usize) -> Option<f64> {
        Some(self.race.time(candidate)? * self.work)
    }
}

/// Times can be replayed only among the same candidates, under the same rules.
fn number(candidates: &[Shape]) -> u64 {
    hash(format!("{} {candidates:?}", env!("CARGO_PKG_VERSION")).as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tune::Parameter;

    fn study(progress: Option<Progress>) -> Study {
        let key = Key {
            kernel: "saxpy".to_owned(),
            hash: Some(1),
            device: "cpu".to_owned(),
            size_log2: Some(0),
        };
        let threads = [1, 2].map(|n| Shape::default().with(Parameter::Threads, n));
        Study::new(key, threads.to_vec(), progress)
    }

    fn time(shape: Shape) -> f64 {
        [3e4, 4e4, 2e4][shape[Parameter::Threads].unwrap_or(0) as usize]
    }

    #[test]
    fn a_program_with_one_launch_is_tuned_over_its_runs() {
        let (mut progress, mut runs) = (None, 0);
        let row = loop {
            let mut study = study(progress);
            study.report(time(study.shape()), 1.0, false);
            study.end_turn();
            let news = study.news().unwrap();
            (progress, runs) = (news.progress, runs + 1);
            if progress.is_none() {
                break news.row;
            }
            assert!(news.row.is_unfinished() && runs < 15);
        };
        assert!(row.values().eq([(Parameter::Threads, "2", Some(2))]));
        assert_eq!((row.default_ns(), row.best_ns()), (Some(3e4), Some(2e4)));
    }

    #[test]
    fn the_cost_of_changing_shape_is_not_counted() {
        let (mut study, mut before) = (study(None), Shape::default());
        while !study.is_over() {
            let shape = study.shape();
            let wakes = shape != before && shape[Parameter::Threads] == Some(2);
            study.report(time(shape) + if wakes { 9e4 } else { 0.0 }, 1.0, true);
            before = shape;
        }
        assert_eq!(study.shape().to_string(), "threads=2");
    }
}
