//! Finds the fastest of some candidates from noisy timings. Every choice by timing is a [`Race`].
//!
//! In each round, every candidate that is still in has two turns, and only the faster one counts.
//! The other may hold an interrupt, or the cost of moving data and waking threads after a change.
//! Those that have lost then drop out. Candidate 0 is the holder, which stays unless it is beaten.

use isotach_compiler::ir::print::hash;

const MOST_TURNS: usize = 2400;
/// A smaller gain, as a logarithm, is not worth more turns or a change from the holder.
const WORTHWHILE: f32 = 0.04;
/// A turn has launches until they have taken this many nanoseconds, or are as many as it may have.
const TURN: f32 = 100e3;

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
    pub rules: Rules,
    /// The holder, and then its rivals.
    pub candidates: Vec<T>,
    /// The candidate whose turn it is, or else the winner.
    pub next: T,
    pub is_running: bool,
    /// Every turn so far: its candidate, and its nanoseconds for a unit of work.
    pub turns: Vec<(usize, f32)>,
    /// The candidates that are still in, each with its count of turns. The next to run is first.
    pub field: Vec<(usize, usize)>,
    /// About the nanoseconds that it has taken, since it was first run.
    pub spent: f32,
    /// The nanoseconds of work that are to pass before it is run again.
    pub rest: f32,
    /// The units of work in the latest launch.
    pub work: f32,
    /// The launches of this turn, their nanoseconds for a unit, and whether any was steady.
    turn: (u32, f32, bool),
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
        (self.leader, self.turn) = Default::default();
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

    /// The rounds that have ended.
    pub fn rounds(&self) -> usize {
        self.field.iter().map(|it| it.1 / 2).min().unwrap_or(0)
    }

    /// Takes the nanoseconds of a launch of the next candidate. They are not steady if they hold
    /// something that will pass, such as compiling, and then count only if no steady ones follow.
    pub fn report_launch(&mut self, time: f32, work: f32, is_steady: bool) {
        let most = match self.rules {
            Rules::Pieces | Rules::Launches => 1,
            Rules::Late | Rules::Thorough => 6,
            Rules::Batches => u32::MAX,
        };
        let earlier = Some(self.turn).filter(|turn| turn.2 || !is_steady);
        let (launches, sum, was_steady) = earlier.unwrap_or_default();
        let is_steady = is_steady || was_steady;
        self.turn = (launches + 1, sum + time / work, is_steady);
        (self.spent, self.work) = (self.spent + time, work);
        if (is_steady || launches >= 64) && (self.turn.0 >= most || self.turn.1 * work >= TURN) {
            self.end_turn();
        }
    }

    /// Ends the turn with the launches that it has had, if any. They may be all that a program makes.
    pub fn end_turn(&mut self) {
        if let (launches @ 1.., sum, _) = std::mem::take(&mut self.turn) {
            self.report(None, sum / launches as f32);
        }
    }

    /// Takes a whole turn of some candidate that is still in, or else of the next.
    pub fn report(&mut self, candidate: Option<usize>, time: f32) {
        let is_meant = |it: &(usize, usize)| self.is_running && candidate.unwrap_or(it.0) == it.0;
        let (before, Some(place)) = (self.rounds(), self.field.iter().position(is_meant)) else {
            return;
        };
        self.field[place].1 += 1;
        // `max` also replaces a NaN, which `clamp` would keep.
        (self.turns).push((self.field[place].0, time.max(0.0).clamp(1e-9, 1e18)));
        // Each round has a new order, since a fixed one could fall in step with a program's own loop.
        let lot = |k, round| hash(&hash(&[k as u8, round as u8]).to_be_bytes()) >> 32;
        (self.field).sort_unstable_by_key(|&(k, turns)| (turns / 2, lot(k, turns / 2)));
        // Each look is another chance for noise to win, so they grow rarer.
        let is_due = self.rounds() > before && before % (1 + before / 8).next_power_of_two() == 0;
        if is_due || self.turns.len() >= MOST_TURNS {
            self.judge(self.turns.len() >= MOST_TURNS);
        }
        self.next = self.candidates[self.winner().unwrap_or_else(|| self.field[0].0)];
    }

    /// Drops the rivals that have lost, and ends the race if only the holder and the leader are left.
    /// The last look ends it on the evidence so far, unless that is too little.
    pub fn judge(&mut self, is_last: bool) {
        // The rounds before anything but a rout is believed, the ratio of times that is a rout, and
        // the standard errors that are convincing.
        let (least, rout, errors): (_, f32, _) = match self.rules {
            // Another part of the range may favour another candidate.
            Rules::Pieces => (4, 2.0, 0.0),
            // A few rounds may lie close together by chance, so their scatter is trusted less.
            Rules::Thorough => (3, 1.8, 3.3 + 32.0 / self.rounds().pow(2) as f32),
            _ => (2, 1.3, 0.0),
        };
        let (is_mature, mut field) = (self.rounds() >= least, std::mem::take(&mut self.field));
        let behind = |k, other, errors: f32| {
            let (mean, error) = self.ratio(k, other);
            mean - errors * error
        };
        let by_time = |&a: &usize, &b: &usize| behind(a, 0, 0.0).total_cmp(&behind(b, 0, 0.0));
        let fastest = field.iter().map(|it| it.0).min_by(by_time).unwrap_or(0);
        let leads = behind(0, fastest, 0.0) > WORTHWHILE && behind(0, fastest, errors) > 0.0;
        let leader = if leads { fastest } else { 0 };
        // One round has no scatter, so it cannot show a thorough race that it was spoiled.
        let may_rout = errors == 0.0 || self.times(0).count() > 1;
        let is_routed = |k| may_rout && behind(k, fastest, errors.min(3.0)) > rout.ln();
        let has_lost =
            |k| behind(k, fastest, errors) > 0.0 || behind(k, leader, errors) > -WORTHWHILE;
        let is_finalist = |k| k == 0 || k == leader;
        field.retain(|&(k, _)| is_finalist(k) || !(is_routed(k) || is_mature && has_lost(k)));
        let was_rout = errors == 0.0 && self.candidates.len() > 1 && (leader == 0 || is_routed(0));
        if (is_mature || was_rout) && (is_last || field.iter().all(|it| is_finalist(it.0))) {
            (self.is_running, self.next) = (false, self.candidates[leader]);
        }
        (self.field, self.leader) = (field, leader);
    }

    /// A candidate's time in each round.
    pub fn times(&self, candidate: usize) -> impl Iterator<Item = f32> {
        let mut own = self.turns.iter().filter(move |turn| turn.0 == candidate);
        std::iter::from_fn(move || Some(own.next()?.1.min(own.next()?.1)))
    }

    /// A candidate's typical time for the latest launch, on the scale of the holder's mean.
    pub fn typical(&self, candidate: usize) -> Option<f64> {
        let holder = self.times(0).sum::<f32>() / self.times(0).count() as f32;
        let time = holder * self.work * self.ratio(candidate, 0).0.exp();
        time.is_finite().then_some(time.into())
    }

    /// The logarithm of one candidate's time over another's, and its standard error. Only the rounds
    /// that both have run count, which cancels drift, and the heavy ones count most.
    pub fn ratio(&self, a: usize, b: usize) -> (f32, f32) {
        let pairs = || self.times(a).zip(self.times(b));
        let (own, other) = pairs().fold((0.0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
        let square = |(a, b): (f32, f32)| (a / own - b / other).powi(2);
        ((own / other).ln(), pairs().map(square).sum::<f32>().sqrt())
    }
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
        let mut random = fastrand::Rng::with_seed(seed as u64);
        play(Thorough, times.len(), |k, turn| {
            assert!(turn < 2400);
            let gaussian = (0..12).map(|_| random.f32() - 0.5).sum::<f32>();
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
            1e9 * [1.0, [0.77, 1.3][turn / 4 % 2]][k]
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
    fn a_thorough_race_outlasts_a_spoiled_round() {
        for round in 0..3 {
            let time = |k, turn| [1e6, if turn / 4 == round { 1e7 } else { 5e5 }][k];
            assert_eq!(play(Thorough, 2, time).best(), 1, "{round}");
        }
    }

    #[test]
    fn a_quick_race_keeps_a_near_tie_and_ends_a_rout_at_once() {
        for (rival, winner, turns) in [(98.0, 0, 8), (90.0, 1, 8), (140.0, 0, 4), (9.0, 1, 4)] {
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
