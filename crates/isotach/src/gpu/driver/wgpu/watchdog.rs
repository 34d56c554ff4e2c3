//! Keeps each command buffer short, since a driver resets a GPU that spends about 2 s on one.
//!
//! A step's time is known only once it has run. So a kind of step that is new gets a command buffer
//! of its own, and the others are put together by what their kinds took last.

use std::time::Duration;

/// The time that a command buffer is filled to.
const BUDGET: Duration = Duration::from_millis(100);

/// Steps of one function whose numbers of positions are within a factor of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Kind(usize);

impl Kind {
    /// That of a step of `count` positions.
    pub fn new(function: usize, count: u64) -> Self {
        Self(function * 32 + count.max(1).ilog2().min(31) as usize)
    }
}

/// What a device's steps have taken.
#[derive(Default)]
pub struct Watchdog {
    /// By kind, a time that its steps did not exceed, on average, when they last ran.
    bounds: Vec<Duration>,
}

impl Watchdog {
    /// How many of some steps go in the next command buffer: at least one, if there is one.
    pub fn fitting(&self, steps: &[Kind]) -> usize {
        let mut total = Duration::ZERO;
        let overflow = steps.iter().position(|kind| {
            total += self.bounds.get(kind.0).copied().unwrap_or(BUDGET);
            total > BUDGET
        });
        overflow.map_or(steps.len(), |index| index.max(1))
    }

    /// Notes that some steps took at most `time` together. Any one kind may have taken all of it.
    pub fn learn(&mut self, mut steps: Vec<Kind>, time: Duration) {
        steps.sort_unstable();
        for same in steps.chunk_by(Kind::eq) {
            let Kind(index) = same[0];
            self.bounds.resize(self.bounds.len().max(index + 1), BUDGET);
            self.bounds[index] = time / same.len() as u32;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs steps of a function, a count and a time in microseconds, and returns each command buffer's time.
    fn run(watchdog: &mut Watchdog, steps: &[(usize, u64, u64)]) -> Vec<Duration> {
        let kinds = Vec::from_iter(steps.iter().map(|step| Kind::new(step.0, step.1)));
        let (mut times, mut done) = (Vec::new(), 0);
        while done < steps.len() {
            let count = watchdog.fitting(&kinds[done..]);
            let own = steps[done..done + count].iter();
            times.push(Duration::from_micros(own.map(|step| step.2).sum()));
            done += count;
        }
        watchdog.learn(kinds, times.iter().sum());
        times
    }

    #[test]
    fn long_steps_are_cut_apart_from_their_first_run_and_brief_ones_come_together() {
        let mut watchdog = Watchdog::default();
        let (brief, grown, slow) = ((0, 100, 2), (0, 1 << 26, 9_000), (3, 1, 40_000));
        for steps in [
            &[brief][..],
            &[grown],
            &[slow],
            &[brief, brief, slow, grown],
        ] {
            let batch = steps.repeat(1024 / steps.len());
            for _ in 0..3 {
                assert!(
                    run(&mut watchdog, &batch)
                        .iter()
                        .all(|&time| time <= BUDGET)
                );
            }
        }
        assert_eq!(run(&mut watchdog, &[(5, 1, 3_000_000); 4]).len(), 4);
        run(&mut watchdog, &[brief; 1024]);
        assert_eq!(run(&mut watchdog, &[brief; 1024]).len(), 1);
    }
}
