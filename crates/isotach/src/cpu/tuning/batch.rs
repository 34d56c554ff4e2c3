//! Which phases are worth a fork, timed on whole batches.
//!
//! A launch that alone goes from one thread to all must fetch its data from other cores, and so
//! looks slow even where all its neighbours would gain by changing with it.

use super::Rest;
use crate::tune::{Parameter, Race, Rules, Shape};

/// Waking a sleeping thread may take this many nanoseconds, so shorter phases are always in doubt.
const WAKING: f32 = 40_000.0;
/// A turn lets workers wake and data move, and then takes the mean of many runs, since a fork
/// that is quick at best but often stalls is a loss.
pub const BATCHES: Rules = Rules {
    warm_up: 150e3,
    long: 1.2e6,
    timed: 100e3,
    most_launches: u32::MAX,
    ..Rules::QUICK
};

/// The choices for one plan.
pub struct BatchTuning {
    /// What the next run is to use.
    pub choice: Shape,
    /// Thresholds for a fork: the lowest that could gain, the one that the cost of a fork would
    /// justify, and the highest that could gain.
    thresholds: [u32; 3],
    race: Race,
    rest: Rest,
}

impl BatchTuning {
    /// Starts from the nanoseconds of a fork in which the threads also wait for each other to
    /// begin. Without that wait a fork takes about half as long.
    pub fn new(threads: usize, fork: f32) -> Self {
        let guess = fork / (1.0 - 1.0 / threads.max(2) as f32);
        let choice = Shape::default().with(Parameter::ForkFrom, guess as u32);
        let mut race = Race::new(BATCHES, choice, []);
        race.stop();
        Self {
            choice,
            thresholds: [fork / 2.0, guess, WAKING.max(4.0 * guess)].map(|time| time as u32),
            race,
            rest: Rest::default(),
        }
    }

    /// The least work, in nanoseconds of one thread, for which a phase forks.
    #[inline(always)]
    pub fn threshold(&self) -> f32 {
        self.choice[Parameter::ForkFrom].unwrap_or(0) as f32
    }

    /// Whether every run must be timed.
    pub fn is_racing(&self) -> bool {
        self.race.winner().is_none()
    }

    /// Takes the nanoseconds of the last of `runs`. `works` are those of the phases that can fork.
    pub fn report(&mut self, (time, runs): (f32, u32), works: impl Iterator<Item = f32> + Clone) {
        if self.is_racing() {
            self.rest.spent += time;
            self.race.report_launch(time.into(), 1.0, true);
        } else {
            self.rest.left -= time * runs as f32;
            if self.rest.left > 0.0 {
                return;
            }
            self.begin(works);
        }
        self.choice = self.race.shape();
        if !self.is_racing() {
            self.rest.begin();
        }
    }

    fn begin(&mut self, works: impl Iterator<Item = f32> + Clone) {
        // Thresholds that fork the same phases are one candidate, for which the guess stands if it can.
        let forks = |from: u32| works.clone().filter(|&work| work > from as f32).count();
        let [lowest, guess, highest] = self.thresholds;
        let shape = |from: u32| {
            let alike = [guess, lowest, highest]
                .into_iter()
                .find(|&k| forks(k) == forks(from));
            self.choice
                .with(Parameter::ForkFrom, alike.unwrap_or(guess))
        };
        let holder = shape(self.threshold() as u32);
        self.race
            .restart(BATCHES, holder, self.thresholds.map(shape));
        if self.race.shapes().len() == 1 {
            self.race.stop();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of 100,000 runs that fork, on two threads whose fork and join costs `overhead`.
    fn share_forked(work: f32, overhead: f32) -> f32 {
        let mut tuning = BatchTuning::new(2, 800.0);
        let forked = (0..100_000).filter(|_| {
            let forks = work > tuning.threshold();
            let time = if forks { work / 2.0 + overhead } else { work };
            tuning.report((time, 1), [work].into_iter());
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
}
