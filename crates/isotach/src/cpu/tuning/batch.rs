//! The choices that are timed on more than one launch: which phases fork, and how a pass runs.

use super::Rest;
use crate::tune::{Race, Rules};

/// Waking a sleeping thread may take this many nanoseconds, so shorter phases are always in doubt.
const WAKING: f32 = 40_000.0;

/// How a pass runs.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Way {
    /// Tiled, with each kernel in the first guess at its shape.
    #[default]
    Guessed,
    /// Tiled, with each in the shape that won by itself. That may have been by chance, if memory held
    /// all shapes to one speed.
    Tuned,
    /// One phase after another.
    Plain,
}

/// A choice that is raced again after each rest.
pub struct Choice<T> {
    /// What the next run is to use.
    pub value: T,
    pub race: Race<T>,
    rest: Rest,
    /// The runs before the first race.
    delay: u32,
}

impl<T: Copy + Default + PartialEq> Choice<T> {
    fn new(rules: Rules, value: T, delay: u32) -> Self {
        let (mut race, rest) = (Race::won_by(value), Rest::default());
        race.rules = rules;
        Self {
            value,
            race,
            rest,
            delay,
        }
    }

    /// Takes the nanoseconds of the last of some runs. `rivals` gives what is worth a try.
    pub fn report<I>(
        &mut self,
        (time, runs): (f32, u32),
        is_steady: bool,
        rivals: impl FnOnce() -> I,
    ) where
        I: IntoIterator<Item = T>,
    {
        self.rest.left -= time * runs as f32;
        self.delay = self.delay.saturating_sub(runs);
        if self.race.is_running {
            self.race.report_launch(time, 1.0, is_steady);
        } else if self.rest.left <= 0.0 && self.delay == 0 {
            self.race.start(self.race.rules, self.value, rivals());
            self.race.is_running = self.race.candidates.len() > 1;
        } else {
            return;
        }
        self.rest.spent += time;
        self.value = self.race.next();
        if !self.race.is_running {
            self.rest.begin();
        }
    }
}

impl Choice<Way> {
    /// The way of one schedule's passes. A short loop pays for no race.
    pub fn of_passes() -> Self {
        Self::new(Rules::Passes, Way::Guessed, 6)
    }
}

/// The nanoseconds of one thread's work above which a phase forks. It is timed on whole batches,
/// since a launch that alone goes from one thread to all must fetch its data from other cores, and
/// so looks slow even where all its neighbours would gain by changing with it.
pub struct Threshold {
    pub choice: Choice<f32>,
    /// The one that the cost of a fork would justify, and the lowest and highest that could gain.
    candidates: [f32; 3],
}

impl Threshold {
    /// Starts from the nanoseconds of a fork in which the threads also wait for each other to
    /// begin. Without that wait a fork takes about half as long.
    pub fn new(threads: usize, fork: f32) -> Self {
        let guess = fork / (1.0 - 1.0 / threads.max(2) as f32);
        Self {
            choice: Choice::new(Rules::Batches, guess, 0),
            candidates: [guess, fork / 2.0, WAKING.max(4.0 * guess)],
        }
    }

    /// Takes the nanoseconds of the last of some runs. `works` are those of the phases that can fork.
    pub fn report(&mut self, runs: (f32, u32), works: impl Iterator<Item = f32> + Clone) {
        // Thresholds that fork the same phases are one candidate.
        let forks = |from: f32| works.clone().filter(|&work| work > from).count();
        let (all, holder) = (self.candidates, self.choice.value);
        let alike = |from| {
            [holder]
                .into_iter()
                .chain(all)
                .find(|&it| forks(it) == forks(from))
        };
        (self.choice).report(runs, true, || all.into_iter().filter_map(alike));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of 100,000 runs that fork, on two threads whose fork and join costs `overhead`.
    fn share_forked(work: f32, overhead: f32) -> f32 {
        let mut threshold = Threshold::new(2, 800.0);
        let forked = (0..100_000).filter(|_| {
            let forks = work > threshold.choice.value;
            let time = if forks { work / 2.0 + overhead } else { work };
            threshold.report((time, 1), [work].into_iter());
            forks
        });
        forked.count() as f32 / 1e5
    }

    #[test]
    fn the_machine_overrules_the_guess_and_clear_cases_are_not_tried() {
        assert!(share_forked(1000.0, 150.0) > 0.95);
        assert!(share_forked(5000.0, 4000.0) < 0.05);
        assert_eq!(share_forked(100.0, 0.0), 0.0);
        assert_eq!(share_forked(1e6, 1e7), 1.0);
    }

    #[test]
    fn the_fastest_way_runs_nearly_always() {
        let all = [Way::Guessed, Way::Tuned, Way::Plain];
        for best in all {
            let mut choice = Choice::of_passes();
            let in_the_best = (0..10_000).filter(|_| {
                let is_best = choice.value == best;
                choice.report((if is_best { 2e6 } else { 3e6 }, 1), true, || all);
                is_best
            });
            assert!(in_the_best.count() > 9_800);
        }
    }
}
