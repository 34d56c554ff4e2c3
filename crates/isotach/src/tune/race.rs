//! Finds the fastest of some candidates from noisy timings. Every choice by timing is a [`Race`].
//!
//! In each round, every candidate that is still in has one turn. After a round the candidates that
//! have clearly lost drop out. Candidate 0 is the holder, which stays unless it is beaten.

use isotach_compiler::ir::print::hash;

/// The most turns in a race.
const MOST_TURNS: usize = 1200;
/// A smaller gain, as a logarithm, is not worth more turns or a change from the holder.
const WORTHWHILE: f32 = 0.04;
/// Standard errors: to drop a candidate, to name a winner at the end, and to name one early.
const TO_DROP: f32 = 2.4;
const TO_WIN: f32 = 3.0;
const TO_WIN_EARLY: f32 = 3.8;

/// The kinds of race. All but the last are quick: they take a few turns, and are run again later.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Rules {
    /// On pieces of a launch. It suits code whose speed shows within microseconds.
    #[default]
    Pieces,
    /// On whole launches. It suits choices whose effects reach past a piece.
    Launches,
    /// On whole launches, once the kernel has run long enough to pay for compiling the rivals.
    Late,
    /// Without rivals, only to measure the cost of an item.
    Cost,
    /// On the mean of many batches, since a fork that is quick at best but often stalls is a loss.
    Batches,
    /// On tiled passes, whose turns the kernels' own races may hold up for a while, but not for ever.
    Passes,
    /// For a choice that goes to the table. It goes on until the noise is overcome.
    Thorough,
}

impl Rules {
    /// The rounds before anything but a rout is believed, and the ratio of times that is a rout.
    fn evidence(self) -> (usize, f32) {
        match self {
            // Another part of the range may favour another candidate.
            Self::Pieces => (8, 2.0),
            Self::Thorough => (5, 1.8),
            _ => (3, 1.3),
        }
    }

    /// A turn first warms up, since a change moves data between caches and wakes threads. These are
    /// the nanoseconds of that, of a launch that needs none, and of the timed part that follows,
    /// and then the most launches in either part.
    fn turn(self) -> (f32, f32, f32, u32) {
        match self {
            Self::Pieces | Self::Launches | Self::Cost => (0.0, 0.0, 0.0, 1),
            Self::Late => (0.0, 0.0, 20e3, 6),
            Self::Batches => (150e3, 1.2e6, 100e3, u32::MAX),
            Self::Passes => (150e3, 1.2e6, 100e3, 64),
            Self::Thorough => (100e3, 10e6, 20e3, 6),
        }
    }
}

/// A race among numbered candidates.
#[derive(Default)]
pub struct Race<T> {
    pub rules: Rules,
    pub candidates: Vec<T>,
    /// Every turn so far: its candidate, and its nanoseconds for a unit of work.
    pub turns: Vec<(usize, f32)>,
    /// The candidates that are still in, each with its count of turns. The next to run is first.
    field: Vec<(usize, usize)>,
    /// The two parts of the present turn.
    warming: Part,
    timed: Part,
    /// The round after which the field is next judged.
    judged_at: usize,
    leader: usize,
    pub is_running: bool,
}

#[derive(Default)]
struct Part {
    count: u32,
    time: f32,
    work: f32,
}

impl<T: Copy + Default + PartialEq> Race<T> {
    /// One that is over before it has begun.
    pub fn won_by(holder: T) -> Self {
        Self {
            candidates: vec![holder],
            ..Self::default()
        }
    }

    /// Starts anew in the same memory, since a steady loop must not allocate. Repeats are left out.
    pub fn start(&mut self, rules: Rules, holder: T, rivals: impl IntoIterator<Item = T>) {
        self.candidates.clear();
        self.field.clear();
        self.turns.clear();
        for candidate in [holder].into_iter().chain(rivals) {
            if !self.candidates.contains(&candidate) {
                self.field.push((self.candidates.len(), 0));
                self.candidates.push(candidate);
            }
        }
        (self.rules, self.judged_at, self.leader, self.is_running) = (rules, 2, 0, true);
        (self.warming, self.timed) = Default::default();
    }

    /// The candidate to run next: the one whose turn it is, or the winner.
    pub fn next(&self) -> T {
        self.candidates[self.winner().unwrap_or_else(|| self.field[0].0)]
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

    /// Takes the nanoseconds of a launch of the [`next`](Self::next) candidate, and says whether
    /// that ended a turn. A time is not steady if it holds something that will pass, such as compiling.
    pub fn report_launch(&mut self, time: f32, work: f32, is_steady: bool) -> bool {
        let (warm_up, long, timed, most) = self.rules.turn();
        let is_warm = is_steady && (time >= long || self.warming.time >= warm_up);
        let part = match is_warm || self.warming.count >= most {
            true => &mut self.timed,
            false => &mut self.warming,
        };
        part.count += 1;
        part.time += time.max(1.0);
        part.work += work;
        (self.timed.time > timed || self.timed.count >= most) && self.end_turn()
    }

    /// Ends the turn with the launches that it has had, if any. They may be all that a program makes.
    pub fn end_turn(&mut self) -> bool {
        let parts = [&mut self.timed, &mut self.warming].map(std::mem::take);
        let part = parts.iter().find(|part| part.count > 0);
        part.is_some_and(|part| self.report(None, part.time / part.work))
    }

    /// Takes a whole turn of some candidate, or else of the next, and says whether that was still in.
    pub fn report(&mut self, candidate: Option<usize>, time: f32) -> bool {
        let place = self.field().position(|k| candidate.unwrap_or(k) == k);
        let Some(place) = place.filter(|_| self.is_running) else {
            return false;
        };
        self.field[place].1 += 1;
        // `max` also replaces a NaN, which `clamp` would keep.
        let time = time.max(0.0).clamp(f32::MIN_POSITIVE, f32::MAX);
        self.turns.push((self.field[place].0, time));
        if self.rounds() >= self.judged_at {
            // Each look is another chance for noise to win, so they grow rarer.
            self.judged_at += 1 + self.judged_at / 8;
            self.judge();
        }
        if self.turns.len() >= MOST_TURNS {
            self.conclude();
        }
        // Each round has a new order, since a fixed one could fall in step with a program's own loop.
        let lot = |k, turns| hash(&hash(&[k as u8, turns as u8]).to_be_bytes()) >> 32;
        (self.field).sort_unstable_by_key(|&(k, turns)| (turns, lot(k, turns)));
        true
    }

    /// Ends it on the evidence so far, unless that is too little.
    pub fn conclude(&mut self) {
        if self.is_running && self.rounds() >= self.rules.evidence().0 {
            let proven = self.field().filter(|&k| self.beats_holder(k, TO_WIN));
            (self.leader, self.is_running) = (self.fastest(proven), false);
        }
    }

    /// A candidate's turns.
    pub fn times(&self, candidate: usize) -> impl Iterator<Item = f32> {
        let own = self.turns.iter().filter(move |turn| turn.0 == candidate);
        own.map(|turn| turn.1)
    }

    /// A candidate's typical time, on the scale of the holder's median, if both have run.
    pub fn typical(&self, candidate: usize) -> Option<f32> {
        let mut times = Vec::from_iter(self.times(0));
        times.sort_by(f32::total_cmp);
        self.times(candidate).next()?;
        Some(times[times.len().checked_sub(1)? / 2] * self.difference(candidate, 0).mean.exp())
    }

    /// The standard error of a candidate's ratio to the holder. The holder has its closest rival's.
    pub fn spread(&self, candidate: usize) -> Option<f32> {
        let has_run = |&k: &usize| k != 0 && self.times(k).zip(self.times(0)).count() >= 2;
        let rivals = (0..self.candidates.len()).filter(|&k| candidate == 0 || k == candidate);
        let rival = self.fastest(rivals.filter(has_run));
        (rival != 0).then(|| self.difference(rival, 0).error)
    }

    /// Drops the rivals that have lost, and ends the race if only the holder and the leader are left.
    fn judge(&mut self) {
        let (rounds, rout) = self.rules.evidence();
        let (is_mature, fastest) = (self.rounds() >= rounds, self.fastest(self.field()));
        let leads = self.beats_holder(fastest, TO_WIN_EARLY);
        let leader = if leads { fastest } else { 0 };
        let mut field = std::mem::take(&mut self.field);
        let is_routed = |k| self.difference(k, fastest).least > rout.ln();
        let is_behind = |k, other, margin| self.difference(k, other).at_least(TO_DROP) > margin;
        let has_lost = |k| is_behind(k, fastest, 0.0) || is_behind(k, leader, -WORTHWHILE);
        let is_finalist = |k| k == 0 || k == leader;
        field.retain(|&(k, _)| is_finalist(k) || !(is_routed(k) || is_mature && has_lost(k)));
        let was_rout = self.candidates.len() > 1 && (leader == 0 || is_routed(0));
        let is_enough = is_mature || was_rout && self.rules != Rules::Thorough;
        self.is_running = !(is_enough && field.iter().all(|&(k, _)| is_finalist(k)));
        (self.field, self.leader) = (field, leader);
    }

    fn beats_holder(&self, candidate: usize, errors: f32) -> bool {
        let gain = self.difference(0, candidate);
        gain.mean > WORTHWHILE && gain.at_least(errors) > 0.0
    }

    /// The holder, if there is no other.
    fn fastest(&self, among: impl Iterator<Item = usize>) -> usize {
        let scores = among.map(|k| (k, self.difference(k, 0).mean));
        (scores.min_by(|a, b| a.1.total_cmp(&b.1))).map_or(0, |best| best.0)
    }

    /// Over the rounds that both have run.
    fn difference(&self, a: usize, b: usize) -> Difference {
        let mut pairs = self.times(a).zip(self.times(b));
        let lesser = |x: (f32, f32), y: (f32, f32)| (x.0.min(y.0), x.1.min(y.1));
        let log = |(a, b): (f32, f32)| a.ln() - b.ln();
        let scores = match self.rules {
            // Ratios within a round cancel drift.
            Rules::Thorough => return Difference::of(&mut Vec::from_iter(pairs.map(log))),
            // Each two rounds are on another part of the range, and the heavy parts count most.
            Rules::Pieces => std::iter::from_fn(|| Some(lesser(pairs.next()?, pairs.next()?)))
                .reduce(|sum, next| (sum.0 + next.0, sum.1 + next.1)),
            _ => pairs.reduce(lesser),
        };
        Difference::of(&mut [scores.map_or(0.0, log)])
    }
}

/// The logarithm of one candidate's time over another's.
struct Difference {
    mean: f32,
    error: f32,
    freedom: f32,
    least: f32,
}

impl Difference {
    /// Yuen's estimate, without the highest and lowest tenth, which hold interrupts and cold starts.
    fn of(samples: &mut [f32]) -> Self {
        samples.sort_by(f32::total_cmp);
        let cut = (samples.len() + 5) / 10;
        let kept = &samples[cut..samples.len() - cut];
        let (count, low, high) = (kept.len() as f32, kept[0], kept[kept.len() - 1]);
        let clamped = || samples.iter().map(|sample| sample.clamp(low, high));
        let centre = clamped().sum::<f32>() / samples.len() as f32;
        let squares: f32 = clamped().map(|sample| (sample - centre).powi(2)).sum();
        let freedom = (count - 1.0).max(1.0);
        Self {
            mean: kept.iter().sum::<f32>() / count,
            error: (squares / (count * freedom)).sqrt(),
            freedom,
            least: samples[0],
        }
    }

    /// The least that the truth may be. Few rounds lower it, as in Student's distribution.
    fn at_least(&self, errors: f32) -> f32 {
        let growth = (errors * errors / (self.freedom - 0.5)).exp_m1();
        self.mean - self.error * (self.freedom * growth).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::{Rules::*, *};

    /// Runs a race to its end, with the time of each candidate and turn.
    fn play(rules: Rules, count: usize, mut time: impl FnMut(usize, usize) -> f32) -> Race<usize> {
        let mut race = Race::default();
        race.start(rules, 0, 1..count);
        while race.is_running {
            race.report(None, time(race.next(), race.turns.len()));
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
            let angle = std::f32::consts::TAU * uniform();
            let gaussian = (-2.0 * uniform().ln()).sqrt() * angle.cos();
            let age = turn as f32 / 1200.0;
            let drift = 1.0 + 0.2 * [age, -age, (20.0 * age).sin()][seed % 3];
            times[k] * drift * (1.0 + noise * gaussian).max(0.05)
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
        assert!((ratio - 0.7).abs() < 0.02 && race.spread(3).unwrap() < 0.02);
    }

    #[test]
    fn one_spoiled_timing_changes_nothing() {
        for rules in [Pieces, Launches, Thorough] {
            for spoiled in 0..24 {
                let time = |k, turn| [10.0, 8.0, 12.0, 1e6][if turn == spoiled { 3 } else { k }];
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
    fn the_cost_of_changing_shape_is_not_counted() {
        let (mut race, mut before) = (Race::default(), 0);
        race.start(Thorough, 0, [1, 2]);
        while race.is_running {
            let k: usize = race.next();
            let waking = if k == 2 && before != 2 { 9e4 } else { 0.0 };
            race.report_launch([3e4, 4e4, 2e4][k] + waking, 1.0, true);
            before = k;
        }
        assert_eq!(race.best(), 2);
    }
}
