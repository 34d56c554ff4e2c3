//! Finds the fastest of some candidates from noisy timings. Every choice by timing is a [`Race`].
//!
//! In each round, every candidate that is still in has one turn. After a round the candidates that
//! have clearly lost drop out. Candidate 0 is the holder, which stays unless it is beaten.

use isotach_compiler::ir::print::hash;

/// The most turns in a race.
const MOST_TURNS: usize = 1200;
/// A smaller gain, as a logarithm, is not worth more turns or a change from the holder.
const WORTHWHILE: f32 = 0.04;
/// Standard errors: for a rout, to drop a candidate, to name a winner at the end, and to name one early.
const TO_ROUT: f32 = 0.15;
const TO_DROP: f32 = 2.4;
const TO_WIN: f32 = 3.0;
const TO_WIN_EARLY: f32 = 3.8;

/// The kinds of race. All but the last are quick: they take a few turns, and are run again later.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Rules {
    /// On pieces of a launch. It suits code whose speed shows within microseconds.
    #[default]
    Pieces,
    /// On whole launches. It suits choices whose effects reach past a piece.
    Launches,
    /// On whole launches, once the kernel has run long enough to pay for compiling the rivals.
    Late,
    /// On the mean of many batches, since a fork that is quick at best but often stalls is a loss.
    Batches,
    /// For a choice that goes to the table. It goes on until the noise is overcome.
    Thorough,
}

/// A race among numbered candidates.
#[derive(Clone, Debug, Default)]
pub struct Race<T> {
    /// Its kind.
    pub rules: Rules,
    /// The holder, and then its rivals.
    pub candidates: Vec<T>,
    /// The candidate whose turn it is, or else the winner.
    pub next: T,
    /// Whether it is still to be decided.
    pub is_running: bool,
    /// Every turn so far: its candidate, and its nanoseconds for a unit of work.
    pub turns: Vec<(usize, f32)>,
    /// About the nanoseconds that it has taken, since it was first run.
    pub spent: f32,
    /// The nanoseconds of work that are to pass before it is run again.
    pub rest: f32,
    /// The units of work in the latest launch.
    pub work: f32,
    /// The candidates that are still in, each with its count of turns. The next to run is first.
    field: Vec<(usize, usize)>,
    /// The launches and their nanoseconds for a unit, in the warm-up and the timed part of this turn.
    parts: [(u32, f32); 2],
    leader: usize,
}

impl<T: Copy + Default + PartialEq> Race<T> {
    /// One that is over before it has begun.
    pub fn won_by(rules: Rules, holder: T) -> Self {
        let mut race = Self::default();
        (race.rules, race.next, race.candidates) = (rules, holder, vec![holder]);
        race
    }

    /// Races the best so far against some rivals. It keeps its memory, since a steady loop must not allocate.
    pub fn start(&mut self, rules: Rules, rivals: impl IntoIterator<Item = T>) {
        (self.rules, self.next, self.is_running) = (rules, self.best(), true);
        (self.leader, self.parts) = Default::default();
        self.candidates.clear();
        self.field.clear();
        self.turns.clear();
        for candidate in [self.next].into_iter().chain(rivals) {
            if !self.candidates.contains(&candidate) {
                self.field.push((self.candidates.len(), 0));
                self.candidates.push(candidate);
            }
        }
    }

    /// Begins a rest. Each is longer than the last, so races take a small and falling share of the time.
    pub fn begin_rest(&mut self) {
        self.spent += 250e3;
        self.rest = 8.0 * self.spent;
    }

    /// Takes the nanoseconds of the last of some runs, and races `rivals` whenever a rest has ended.
    pub fn follow<I>(&mut self, run: (f32, u32), is_steady: bool, rivals: impl FnOnce() -> I)
    where
        I: IntoIterator<Item = T>,
    {
        self.rest -= run.0 * run.1 as f32;
        if self.is_running {
            self.report_launch(run.0, 1.0, is_steady);
        } else if self.rest <= 0.0 {
            self.start(self.rules, rivals());
            self.is_running = self.candidates.len() > 1;
        }
        if !self.is_running && self.rest <= 0.0 {
            self.begin_rest();
        }
    }

    /// The best candidate so far.
    pub fn best(&self) -> T {
        self.candidates[self.leader]
    }

    /// The winner's number, once it is over.
    pub fn winner(&self) -> Option<usize> {
        (!self.is_running).then_some(self.leader)
    }

    /// The candidates that are still in, from the one whose turn it is.
    pub fn field(&self) -> impl Iterator<Item = usize> {
        self.field.iter().map(|entry| entry.0)
    }

    /// The rounds that have ended.
    pub fn rounds(&self) -> usize {
        self.field.iter().map(|entry| entry.1).min().unwrap_or(0)
    }

    /// Takes the nanoseconds of a launch of the next candidate. They are not steady if they hold
    /// something that will pass, such as compiling.
    pub fn report_launch(&mut self, time: f32, work: f32, is_steady: bool) {
        // A turn first warms up, since a change moves data between caches and wakes threads. These are
        // the nanoseconds of that, of a launch that needs none, and of the timed part, and the most
        // launches in either part.
        let (warm_up, long, timed, most) = match self.rules {
            Rules::Pieces | Rules::Launches => (0.0, 0.0, 0.0, 1),
            Rules::Late => (0.0, 0.0, 20e3, 6),
            Rules::Batches => (150e3, 1.2e6, 100e3, u32::MAX),
            Rules::Thorough => (100e3, 10e6, 20e3, 6),
        };
        let (launches, so_far) = self.parts[0];
        let is_warm = (is_steady || launches >= 64) && (time >= long || so_far * work >= warm_up);
        let part = &mut self.parts[usize::from(is_warm || launches >= most)];
        *part = (part.0 + 1, part.1 + time.max(1.0) / work);
        (self.spent, self.work) = (self.spent + time, work);
        if self.parts[1].1 * work > timed || self.parts[1].0 >= most {
            self.end_turn();
        }
    }

    /// Ends the turn with the launches that it has had, if any. They may be all that a program makes.
    pub fn end_turn(&mut self) {
        let parts = std::mem::take(&mut self.parts);
        if let Some((launches, time)) = parts.into_iter().rfind(|part| part.0 > 0) {
            self.report(None, time / launches as f32);
        }
    }

    /// Takes a whole turn of some candidate that is still in, or else of the next.
    pub fn report(&mut self, candidate: Option<usize>, time: f32) {
        let place = self.field().position(|k| candidate.unwrap_or(k) == k);
        let Some(place) = place.filter(|_| self.is_running) else {
            return;
        };
        let before = self.rounds();
        self.field[place].1 += 1;
        // `max` also replaces a NaN, which `clamp` would keep.
        let time = time.max(0.0).clamp(f32::MIN_POSITIVE, f32::MAX);
        self.turns.push((self.field[place].0, time));
        // Each look is another chance for noise to win, so they grow rarer.
        let rounds = self.rounds();
        if rounds > before.max(1) && rounds.is_multiple_of((1 + rounds / 16).next_power_of_two()) {
            self.judge(false);
        }
        // Each round has a new order, since a fixed one could fall in step with a program's own loop.
        let lot = |k, turns| hash(&hash(&[k as u8, turns as u8]).to_be_bytes()) >> 32;
        (self.field).sort_unstable_by_key(|&(k, turns)| (turns, lot(k, turns)));
        self.next = self.candidates[self.winner().unwrap_or_else(|| self.field[0].0)];
        if self.turns.len() >= MOST_TURNS {
            self.judge(true);
        }
    }

    /// Drops the rivals that have lost, and ends the race if only the holder and the leader are left.
    /// The last look ends it on the evidence so far, unless that is too little.
    pub fn judge(&mut self, is_last: bool) {
        // The rounds before anything but a rout is believed, and the ratio of times that is a rout.
        let (rounds, rout): (_, f32) = match self.rules {
            // Another part of the range may favour another candidate.
            Rules::Pieces => (8, 2.0),
            Rules::Thorough => (5, 1.8),
            _ => (3, 1.3),
        };
        let is_mature = self.rounds() >= rounds;
        if !self.is_running || is_last && !is_mature {
            return;
        }
        // A few samples may lie close together by chance, so their scatter is trusted less.
        let caution = 1.0 + 96.0 / self.rounds().pow(2) as f32;
        let mut field = std::mem::take(&mut self.field);
        let behind = |k, other, errors: f32| {
            let (mean, error) = self.ratio(k, other);
            mean - errors * caution * error
        };
        let by_time = |&a: &usize, &b: &usize| self.ratio(a, 0).0.total_cmp(&self.ratio(b, 0).0);
        let fastest = field.iter().map(|it| it.0).min_by(by_time).unwrap_or(0);
        let errors = if is_last { TO_WIN } else { TO_WIN_EARLY };
        let leads = behind(0, fastest, 0.0) > WORTHWHILE && behind(0, fastest, errors) > 0.0;
        let leader = if leads { fastest } else { 0 };
        let is_routed = |k| behind(k, fastest, TO_ROUT) > rout.ln();
        let has_lost =
            |k| behind(k, fastest, TO_DROP) > 0.0 || behind(k, leader, TO_DROP) > -WORTHWHILE;
        let is_finalist = |k| k == 0 || k == leader;
        field.retain(|&(k, _)| is_finalist(k) || !(is_routed(k) || is_mature && has_lost(k)));
        let was_rout = self.candidates.len() > 1 && (leader == 0 || is_routed(0));
        let is_enough = is_mature || was_rout && self.rules != Rules::Thorough;
        if is_last || is_enough && field.iter().all(|&(k, _)| is_finalist(k)) {
            (self.is_running, self.next) = (false, self.candidates[leader]);
        }
        (self.field, self.leader) = (field, leader);
    }

    /// A candidate's turns.
    pub fn times(&self, candidate: usize) -> impl Iterator<Item = f32> {
        let own = self.turns.iter().filter(move |turn| turn.0 == candidate);
        own.map(|turn| turn.1)
    }

    /// A candidate's typical time for the latest launch, on the scale of the holder's median.
    pub fn typical(&self, candidate: usize) -> Option<f64> {
        let mut times = Vec::from_iter(self.times(0));
        times.sort_by(f32::total_cmp);
        let median = times
            .get(times.len() / 2)
            .zip(self.times(candidate).next())?
            .0;
        Some((median * self.work * self.ratio(candidate, 0).0.exp()).into())
    }

    /// The logarithm of one candidate's time over another's, and its standard error.
    pub fn ratio(&self, a: usize, b: usize) -> (f32, f32) {
        let mut pairs = self.times(a).zip(self.times(b));
        let lesser = |x: (f32, f32), y: (f32, f32)| (x.0.min(y.0), x.1.min(y.1));
        let log = |(a, b): (f32, f32)| a.ln() - b.ln();
        let scores = match self.rules {
            // Ratios within a round cancel drift.
            Rules::Thorough => return robust_mean(pairs.map(log).collect()).unwrap_or_default(),
            // Each two rounds are on another part of the range, and the heavy parts count most.
            Rules::Pieces => std::iter::from_fn(|| Some(lesser(pairs.next()?, pairs.next()?)))
                .reduce(|sum, next| (sum.0 + next.0, sum.1 + next.1)),
            _ => pairs.reduce(lesser),
        };
        (scores.map_or(0.0, log), 0.0)
    }
}

/// The mean and its standard error, with the highest and lowest tenth clamped, since they hold interrupts.
fn robust_mean(mut samples: Vec<f32>) -> Option<(f32, f32)> {
    samples.sort_by(f32::total_cmp);
    let (count, cut) = (samples.len() as f32, (samples.len() + 5) / 10);
    let (low, high) = (*samples.get(cut)?, samples[samples.len() - 1 - cut]);
    let clamped = || samples.iter().map(|sample| sample.clamp(low, high));
    let mean = clamped().sum::<f32>() / count;
    let squares: f32 = clamped().map(|sample| (sample - mean).powi(2)).sum();
    // Clamping hides a fifth of the scatter.
    Some((mean, 1.25 * squares.sqrt() / count))
}

#[cfg(test)]
mod tests {
    use super::{Rules::*, *};

    /// Runs a race to its end, with the time of each candidate and launch.
    fn play(rules: Rules, count: usize, mut time: impl FnMut(usize, usize) -> f32) -> Race<usize> {
        let (mut race, mut launches) = (Race::won_by(rules, 0), 0..);
        race.start(rules, 1..count);
        while race.is_running {
            race.report_launch(time(race.next, launches.next().unwrap()), 1.0, true);
        }
        race
    }

    /// A thorough race under Gaussian noise and a drift of 20%, which is a ramp or a wave by turns.
    fn simulate(times: &[f32], noise: f32, seed: usize) -> Race<usize> {
        let mut state = seed as u64;
        let mut uniform = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            ((state >> 41) as f32 + 0.5) / (1 << 23) as f32
        };
        play(Thorough, times.len(), |k, turn| {
            assert!(turn < 1200);
            let gaussian =
                (-2.0 * uniform().ln()).sqrt() * (std::f32::consts::TAU * uniform()).cos();
            let age = turn as f32 / MOST_TURNS as f32;
            let drift = 1.0 + 0.2 * [age, -age, (20.0 * age).sin()][seed % 3];
            1e9 * times[k] * drift * (1.0 + noise * gaussian).max(0.05)
        })
    }

    #[test]
    fn among_equals_the_default_stays_and_a_gain_of_15_percent_is_found() {
        for gain in [1.0, 1.15] {
            let is_right = |&seed: &usize| {
                let (mut times, best) = ([1.0; 16], 1 + seed % 15);
                times[best] /= gain;
                simulate(&times, 0.2, seed).best() == if gain > 1.0 { best } else { 0 }
            };
            let right = (0..200).filter(is_right).count();
            assert!(right >= 190, "{right} of 200 at {gain}");
        }
    }

    #[test]
    fn poor_candidates_drop_out_early_and_a_quiet_race_is_short() {
        let race = simulate(&[1.0, 9.0, 1.3, 0.7, 1.0], 0.01, 1);
        assert_eq!((race.best(), race.times(1).count()), (3, 2));
        assert!(race.turns.len() <= 30, "{}", race.turns.len());
        let ratio = race.typical(3).unwrap() / race.typical(0).unwrap();
        assert!((ratio - 0.7).abs() < 0.02 && race.ratio(3, 0).1 < 0.02);
    }

    #[test]
    fn a_close_race_is_still_judged_after_many_rounds() {
        let race = play(Thorough, 2, |k, turn| {
            1e9 * [1.0, [0.77, 1.3][turn / 2 % 2]][k]
        });
        assert!((100..600).contains(&race.rounds()), "{}", race.rounds());
    }

    #[test]
    fn one_spoiled_timing_changes_nothing() {
        for rules in [Pieces, Launches, Thorough] {
            for spoiled in 0..24 {
                let time = |k, turn| [1e8, 8e7, 12e7, 1e12][if turn == spoiled { 3 } else { k }];
                assert_eq!(play(rules, 3, time).best(), 1, "{spoiled}");
            }
        }
    }

    #[test]
    fn a_quick_race_keeps_a_near_tie_and_ends_a_rout_at_once() {
        for (rival, winner, turns) in [(98.0, 0, 6), (90.0, 1, 6), (140.0, 0, 4), (9.0, 1, 4)] {
            let race = play(Launches, 2, |k, _| [100.0, rival][k]);
            assert_eq!((race.best(), race.turns.len()), (winner, turns));
        }
    }

    #[test]
    fn the_heavy_part_of_a_range_decides() {
        let time = |k: usize, turn| if turn < 12 { [1.5, 1.0] } else { [50.0, 90.0] }[k];
        assert_eq!(play(Pieces, 2, time).best(), 0);
    }

    #[test]
    fn the_fastest_way_to_run_a_batch_runs_nearly_always() {
        for best in 0..3 {
            let mut race = Race::won_by(Batches, 0);
            let in_the_best = (0..10_000).filter(|_| {
                let is_best = race.next == best;
                race.follow((if is_best { 2e6 } else { 3e6 }, 1), true, || 0..3);
                is_best
            });
            assert!(in_the_best.count() > 9_800);
        }
    }

    #[test]
    fn the_cost_of_changing_shape_is_not_counted() {
        let mut before = 0;
        let mut waking = |k| f32::from(std::mem::replace(&mut before, k) != 2 && k == 2) * 9e4;
        let race = play(Thorough, 3, |k, _| [3e4, 4e4, 2e4][k] + waking(k));
        assert_eq!(race.best(), 2);
    }
}
