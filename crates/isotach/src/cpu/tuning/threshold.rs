//! Which phases fork. That is timed on whole batches, since a launch that alone goes from one thread
//! to all must fetch its data from other cores, and so looks slow even where all its neighbours
//! would gain by changing with it.

use crate::tune::{Race, Rules};

/// Waking a sleeping thread may take this many nanoseconds, so shorter phases are always in doubt.
const WAKING: f32 = 40_000.0;

/// The nanoseconds of one thread's work above which a phase forks.
pub struct Threshold {
    pub race: Race<f32>,
    /// The one that the cost of a fork would justify, and the lowest and highest that could gain.
    candidates: [f32; 3],
}

impl Threshold {
    /// Starts from the nanoseconds of a fork in which the threads also wait for each other to
    /// begin. Without that wait a fork takes about half as long.
    pub fn new(threads: usize, fork: f32) -> Self {
        let guess = fork / (1.0 - 1.0 / threads.max(2) as f32);
        Self {
            race: Race::won_by(Rules::Batches, guess),
            candidates: [guess, fork / 2.0, WAKING.max(4.0 * guess)],
        }
    }

    /// Takes the nanoseconds of the last of some runs. `works` are those of the phases that can fork.
    pub fn report(&mut self, runs: (f32, u32), works: impl Iterator<Item = f32> + Clone) {
        // Thresholds that fork the same phases are one candidate.
        let forks = |from: f32| works.clone().filter(|&work| work > from).count();
        let known = [self.race.next].into_iter().chain(self.candidates);
        let alike = |from| known.clone().find(|&it| forks(it) == forks(from));
        (self.race).follow(runs, true, || known.clone().filter_map(alike));
    }
}

#[test]
fn the_machine_overrules_the_guess_and_clear_cases_are_not_tried() {
    let share_forked = |work: f32, overhead: f32| {
        let mut threshold = Threshold::new(2, 800.0);
        let forked = (0..100_000).filter(|_| {
            let forks = work > threshold.race.next;
            let time = if forks { work / 2.0 + overhead } else { work };
            threshold.report((time, 1), [work].into_iter());
            forks
        });
        forked.count() as f32 / 1e5
    };
    assert!(share_forked(1000.0, 150.0) > 0.95 && share_forked(5000.0, 4000.0) < 0.05);
    assert!(share_forked(100.0, 0.0) == 0.0 && share_forked(1e6, 1e7) == 1.0);
}
