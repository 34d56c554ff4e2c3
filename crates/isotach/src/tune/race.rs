//! Finds the fastest of some shapes from noisy timings. Every choice by timing is a [`Race`].
//!
//! In each round, every candidate that is still in has one turn. After a round the candidates
//! that have clearly lost drop out. [`Rules`] say what a turn is, and how much evidence is enough.

use isotach_compiler::ir::print::hash;

use super::Shape;

/// The most turns in a race.
const MOST_TURNS: usize = 1200;
/// A smaller gain, as a logarithm, is not worth more turns or a change from the holder.
const WORTHWHILE: f64 = 0.04;
/// Standard errors: to drop a candidate, to name a winner at the end, and to name one early.
const TO_DROP: f64 = 2.4;
const TO_WIN: f64 = 3.0;
const TO_WIN_EARLY: f64 = 3.8;

/// How a race is run.
#[derive(Clone, Copy)]
pub struct Rules {
    pub score: Score,
    /// The rounds before anything but a rout is believed.
    pub rounds: usize,
    /// To take this many times as long as the leader, from the second round on, is a rout.
    pub rout: f64,
    /// The nanoseconds for which a turn first runs uncounted, since a change of shape moves data
    /// between caches and wakes threads. A launch of over `long` nanoseconds needs none.
    pub warm_up: f64,
    pub long: f64,
    /// The nanoseconds for which a turn is then timed.
    pub timed: f64,
    /// The most launches in either part of a turn.
    pub most_launches: u32,
}

/// How the turns of two candidates are compared.
#[derive(Clone, Copy, PartialEq)]
pub enum Score {
    /// By their least times. It suits a few turns of the same work.
    Least,
    /// By the sum of the lesser of each two times. It suits turns on different parts of a range.
    Total,
    /// By the trimmed mean of their ratios within each round, which cancels drift. Only this
    /// score has a standard error, so only its races go on until the noise is overcome.
    Paired,
}

impl Rules {
    /// For a choice that is soon made again: three turns of one launch each.
    pub const QUICK: Self = Self {
        score: Score::Least,
        rounds: 3,
        rout: 1.3,
        warm_up: 0.0,
        long: 0.0,
        timed: 0.0,
        most_launches: 6,
    };
    /// For a choice that goes to the table.
    pub const THOROUGH: Self = Self {
        score: Score::Paired,
        rounds: 5,
        rout: 1.8,
        warm_up: 100e3,
        long: 10e6,
        timed: 20e3,
        most_launches: 6,
    };
}

/// A race among numbered shapes. Candidate 0 is the holder, which stays unless it is beaten.
pub struct Race {
    rules: Rules,
    shapes: Vec<Shape>,
    /// The candidates that are still in, each with its count of turns.
    field: Vec<(usize, usize)>,
    /// Every turn so far: its candidate, and its nanoseconds for a unit of work.
    turns: Vec<(usize, f32)>,
    /// The two parts of the present turn.
    warming: Stretch,
    timed: Stretch,
    /// The round after which the field is next judged.
    judged_at: usize,
    leader: usize,
    /// The candidate whose turn it is, until the race is over.
    next: Option<usize>,
}

#[derive(Default)]
struct Stretch {
    launches: u32,
    time: f64,
    work: f64,
}

/// The logarithm of one candidate's time over another's.
#[derive(Clone, Copy)]
struct Difference {
    mean: f64,
    error: f64,
    freedom: f64,
    least: f64,
}

impl Difference {
    /// The least that the truth may be. Few rounds lower it, as in Student's distribution.
    fn at_least(self, errors: f64) -> f64 {
        let growth = (errors * errors / (self.freedom - 0.5)).exp_m1();
        self.mean - self.error * (self.freedom * growth).sqrt()
    }
}

impl Race {
    /// A race of `holder` against those of `rivals` that differ from it and from each other.
    pub fn new(rules: Rules, holder: Shape, rivals: impl IntoIterator<Item = Shape>) -> Self {
        let mut race = Self {
            rules,
            shapes: Vec::with_capacity(1),
            field: Vec::new(),
            turns: Vec::new(),
            warming: Stretch::default(),
            timed: Stretch::default(),
            judged_at: 0,
            leader: 0,
            next: None,
        };
        race.restart(rules, holder, rivals);
        race
    }

    /// Becomes a [new](Self::new) race in the same memory, since a steady loop must not allocate.
    pub fn restart(
        &mut self,
        rules: Rules,
        holder: Shape,
        rivals: impl IntoIterator<Item = Shape>,
    ) {
        self.shapes.clear();
        self.field.clear();
        self.turns.clear();
        for shape in [holder].into_iter().chain(rivals) {
            if !self.shapes.contains(&shape) {
                self.field.push((self.shapes.len(), 0));
                self.shapes.push(shape);
            }
        }
        (self.rules, self.judged_at, self.leader, self.next) = (rules, 2, 0, Some(0));
        (self.warming, self.timed) = Default::default();
    }

    /// The candidates.
    pub fn shapes(&self) -> &[Shape] {
        &self.shapes
    }

    /// The shape to run next: the one whose turn it is, or the winner.
    #[inline]
    pub fn shape(&self) -> Shape {
        self.shapes[self.next.unwrap_or(self.leader)]
    }

    /// The best shape so far.
    pub fn best(&self) -> Shape {
        self.shapes[self.leader]
    }

    /// The winner, once it is over.
    #[inline]
    pub fn winner(&self) -> Option<usize> {
        self.next.is_none().then_some(self.leader)
    }

    /// The candidates that are still in, from the one whose turn it is.
    pub fn field(&self) -> impl Iterator<Item = usize> {
        let next = self.field.iter().position(|&(k, _)| Some(k) == self.next);
        let (earlier, later) = self.field.split_at(next.unwrap_or(0));
        later.iter().chain(earlier).map(|&(k, _)| k)
    }

    /// The rounds that have ended.
    pub fn rounds(&self) -> usize {
        self.field
            .iter()
            .map(|&(_, turns)| turns)
            .min()
            .unwrap_or(0)
    }

    /// Every turn so far. To [`report`](Self::report) them to a new race restores this one.
    pub fn turns(&self) -> &[(usize, f32)] {
        &self.turns
    }

    /// Takes the nanoseconds of a launch in the present [`shape`](Self::shape), and says whether
    /// that ended a turn. A time is not steady if it holds something that will pass, such as compiling.
    pub fn report_launch(&mut self, time: f64, work: f64, is_steady: bool) -> bool {
        let Rules {
            warm_up,
            long,
            timed,
            most_launches,
            ..
        } = self.rules;
        let is_warm = is_steady && (time >= long || self.warming.time >= warm_up);
        let stretch = match is_warm || self.warming.launches >= most_launches {
            true => &mut self.timed,
            false => &mut self.warming,
        };
        stretch.launches += 1;
        stretch.time += time.max(1.0);
        stretch.work += work;
        let is_full = self.timed.time > timed || self.timed.launches >= most_launches;
        is_full && self.end_turn()
    }

    /// Ends the turn with the launches that it has had, if any. They may be all that a program makes.
    pub fn end_turn(&mut self) -> bool {
        let parts = [&mut self.timed, &mut self.warming].map(std::mem::take);
        let part = parts.iter().find(|part| part.launches > 0);
        let turn = self
            .next
            .zip(part.map(|part| (part.time / part.work) as f32));
        turn.map(|(k, time)| self.report(k, time)).is_some()
    }

    /// Takes a whole turn of any candidate, as its time for a unit of work.
    pub fn report(&mut self, candidate: usize, time: f32) {
        let entry = self.field.iter_mut().find(|(k, _)| *k == candidate);
        let (Some((_, turns)), Some(_)) = (entry, self.next) else {
            return;
        };
        *turns += 1;
        // `max` also replaces a NaN, which `clamp` would keep.
        self.turns
            .push((candidate, time.max(0.0).clamp(f32::MIN_POSITIVE, f32::MAX)));
        if self.rounds() >= self.judged_at {
            // Each look is another chance for noise to win, so they grow rarer.
            self.judged_at += 1 + self.judged_at / 8;
            self.judge();
        }
        if self.turns.len() >= MOST_TURNS {
            self.conclude();
        }
        // Each round has a new order, since a fixed one could fall in step with a program's own loop.
        let place = |&&(k, turns): &&(usize, usize)| {
            let lot = hash(&hash(&[k as u8, turns as u8]).to_be_bytes());
            (turns, lot >> 32)
        };
        self.next = (self.next).and(self.field.iter().min_by_key(place).map(|&(k, _)| k));
    }

    /// Ends it on the evidence so far, unless that is too little.
    pub fn conclude(&mut self) {
        if self.next.is_some() && self.rounds() >= self.rules.rounds {
            let proven = self.field().filter(|&k| self.beats_holder(k, TO_WIN));
            (self.leader, self.next) = (self.fastest(proven), None);
        }
    }

    /// Ends it, and keeps the best shape so far.
    pub fn stop(&mut self) {
        self.next = None;
    }

    /// A candidate's least time, if it has run.
    pub fn least(&self, candidate: usize) -> Option<f32> {
        self.times(candidate).reduce(f32::min)
    }

    /// A candidate's typical time, on the scale of candidate 0's median, if both have run.
    pub fn typical(&self, candidate: usize) -> Option<f64> {
        let mut times: Vec<_> = self.times(0).collect();
        times.sort_by(f32::total_cmp);
        let median = f64::from(times[times.len().checked_sub(1)? / 2]);
        (self.least(candidate)).map(|_| median * self.difference(candidate, 0).mean.exp())
    }

    /// The standard error of a candidate's time over candidate 0's, as a share. For candidate 0
    /// it is that of the closest rival.
    pub fn spread(&self, candidate: usize) -> Option<f64> {
        let has_run = |&k: &usize| k != 0 && self.times(k).zip(self.times(0)).count() >= 2;
        let rival = match candidate {
            0 => self.fastest((0..self.shapes.len()).filter(has_run)),
            _ => candidate,
        };
        has_run(&rival).then(|| self.difference(rival, 0).error)
    }

    fn times(&self, candidate: usize) -> impl Iterator<Item = f32> {
        let own = self.turns.iter().filter(move |turn| turn.0 == candidate);
        own.map(|turn| turn.1)
    }

    /// The first candidate that is still in.
    fn holder(&self) -> usize {
        self.field[0].0
    }

    fn judge(&mut self) {
        let (holder, fastest) = (self.holder(), self.fastest(self.field()));
        let is_mature = self.rounds() >= self.rules.rounds;
        let is_quick = self.rules.score != Score::Paired;
        for place in (0..self.field.len()).rev() {
            let k = self.field[place].0;
            let to_fastest = self.difference(k, fastest);
            let is_routed = to_fastest.least > self.rules.rout.ln();
            let has_lost = to_fastest.at_least(TO_DROP) > 0.0
                || self.difference(k, holder).at_least(TO_DROP) > -WORTHWHILE;
            // A thorough race keeps its holder, against which the winner must be proven.
            if if k == holder {
                is_routed && is_quick
            } else {
                is_routed || is_mature && has_lost
            } {
                self.field.remove(place);
            }
        }
        let leads = self.beats_holder(fastest, TO_WIN_EARLY);
        self.leader = if leads { fastest } else { self.holder() };
        let is_no_threat = |k| self.difference(k, fastest).at_least(TO_DROP) > -WORTHWHILE;
        let is_decided = match self.field.len() {
            1 => is_mature || is_quick && self.shapes.len() > 1,
            _ => is_mature && leads && self.field().all(is_no_threat),
        };
        if is_decided {
            self.next = None;
        }
    }

    fn beats_holder(&self, candidate: usize, errors: f64) -> bool {
        let gain = self.difference(self.holder(), candidate);
        gain.mean > WORTHWHILE && gain.at_least(errors) > 0.0
    }

    /// The holder, if there is no other.
    fn fastest(&self, among: impl Iterator<Item = usize>) -> usize {
        let scores = among.map(|k| (self.difference(k, self.holder()).mean, k));
        let best = scores.min_by(|a, b| a.0.total_cmp(&b.0));
        best.map_or(self.holder(), |(_, candidate)| candidate)
    }

    /// Over the rounds that both have run, of which there are enough for the score.
    fn difference(&self, a: usize, b: usize) -> Difference {
        let mut pairs = self.times(a).zip(self.times(b));
        let lesser = |x: (f32, f32), y: (f32, f32)| (x.0.min(y.0), x.1.min(y.1));
        let log = |(a, b): (f32, f32)| (f64::from(a) / f64::from(b)).ln();
        let scores = match self.rules.score {
            Score::Least => pairs.reduce(lesser),
            Score::Total => std::iter::from_fn(|| Some(lesser(pairs.next()?, pairs.next()?)))
                .reduce(|sum, next| (sum.0 + next.0, sum.1 + next.1)),
            Score::Paired => return trimmed_mean(pairs.map(log).collect()),
        };
        let mean = scores.map_or(0.0, log);
        Difference {
            mean,
            error: 0.0,
            freedom: 1.0,
            least: mean,
        }
    }
}

/// Yuen's estimate, without the highest and lowest tenth, which hold interrupts and cold starts.
fn trimmed_mean(mut all: Vec<f64>) -> Difference {
    all.sort_by(f64::total_cmp);
    let cut = (all.len() + 5) / 10;
    let kept = &all[cut..all.len() - cut];
    let count = kept.len() as f64;
    let clamped = || all.iter().map(|d| d.clamp(kept[0], kept[kept.len() - 1]));
    let centre = clamped().sum::<f64>() / all.len() as f64;
    let squares: f64 = clamped().map(|d| (d - centre).powi(2)).sum();
    let freedom = (count - 1.0).max(1.0);
    Difference {
        mean: kept.iter().sum::<f64>() / count,
        error: (squares / (count * freedom)).sqrt(),
        freedom,
        least: all[0],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tune::Parameter;

    const TOTAL: Rules = Rules {
        score: Score::Total,
        rounds: 8,
        rout: 2.0,
        ..Rules::QUICK
    };

    fn race(rules: Rules, candidates: u32) -> Race {
        let rivals = (1..candidates).map(|k| Shape::default().with(Parameter::Threads, k));
        Race::new(rules, Shape::default(), rivals)
    }

    /// Runs a race to its end, with the time of each candidate and turn.
    fn play(mut race: Race, mut time: impl FnMut(usize, usize) -> f32) -> Race {
        while let Some(k) = race.next {
            race.report(k, time(k, race.turns.len()));
        }
        race
    }

    fn uniform(state: &mut u64) -> f64 {
        *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mix = |z: u64, shift: u32, by: u64| (z ^ (z >> shift)).wrapping_mul(by);
        let z = mix(
            mix(*state, 30, 0xbf58_476d_1ce4_e5b9),
            27,
            0x94d0_49bb_1331_11eb,
        );
        ((z >> 11) as f64 + 0.5) / (1u64 << 53) as f64
    }

    /// A thorough race under Gaussian noise and a drift of 20%, which is a ramp or a wave by turns.
    fn simulate(times: &[f64], noise: f64, seed: u64) -> Race {
        let mut state = seed << 32;
        play(race(Rules::THOROUGH, times.len() as u32), |k, turn| {
            assert!(turn < 1200);
            let angle = std::f64::consts::TAU * uniform(&mut state);
            let gaussian = (-2.0 * uniform(&mut state).ln()).sqrt() * angle.cos();
            let age = turn as f64 / MOST_TURNS as f64;
            let drift = 1.0 + 0.2 * [age, -age, (20.0 * age).sin()][seed as usize % 3];
            (times[k] * drift * (1.0 + noise * gaussian).max(0.05)) as f32
        })
    }

    #[test]
    fn among_equals_the_default_stays_and_a_gain_of_15_percent_is_found() {
        for gain in [1.0, 1.15] {
            let is_right = |&seed: &u64| {
                let (mut times, best) = ([1.0; 16], 1 + seed as usize % 15);
                times[best] /= gain;
                simulate(&times, 0.2, seed).winner() == Some(if gain > 1.0 { best } else { 0 })
            };
            let right = (0..200).filter(is_right).count();
            assert!(right >= 190, "{right} of 200 at {gain}");
        }
    }

    #[test]
    fn poor_candidates_drop_out_early_and_a_quiet_race_is_short() {
        let race = simulate(&[1.0, 9.0, 1.3, 0.7, 1.0], 0.01, 1);
        assert_eq!((race.winner(), race.times(1).count()), (Some(3), 2));
        assert!(race.turns.len() <= 30, "{}", race.turns.len());
        let ratio = race.typical(3).unwrap() / race.typical(0).unwrap();
        assert!((ratio - 0.7).abs() < 0.02 && race.spread(3).unwrap() < 0.02);
    }

    #[test]
    fn one_spoiled_timing_changes_nothing() {
        for rules in [Rules::QUICK, TOTAL, Rules::THOROUGH] {
            for spoiled in 0..24 {
                let time = |k: usize, turn| {
                    if turn == spoiled {
                        1e6
                    } else {
                        [10.0, 8.0, 12.0][k]
                    }
                };
                assert_eq!(play(race(rules, 3), time).winner(), Some(1), "{spoiled}");
            }
        }
    }

    #[test]
    fn a_quick_race_keeps_a_near_tie_and_ends_a_rout_at_once() {
        for (rules, times, winner, turns) in [
            (Rules::QUICK, [100.0, 98.0], 0, 6),
            (Rules::QUICK, [100.0, 90.0], 1, 6),
            (Rules::QUICK, [100.0, 140.0], 0, 4),
            (TOTAL, [17.0, 1.0], 1, 4),
        ] {
            let race = play(race(rules, 2), |k, _| times[k]);
            assert_eq!((race.winner(), race.turns.len()), (Some(winner), turns));
        }
    }

    #[test]
    fn the_heavy_part_of_a_range_decides() {
        let time = |k: usize, turn| if turn < 12 { [1.5, 1.0] } else { [50.0, 90.0] }[k];
        assert_eq!(play(race(TOTAL, 2), time).winner(), Some(0));
    }

    #[test]
    fn the_cost_of_changing_shape_is_not_counted() {
        let (mut race, mut before) = (race(Rules::THOROUGH, 3), 0);
        while let Some(k) = race.next {
            let waking = if k == 2 && before != 2 { 9e4 } else { 0.0 };
            race.report_launch([3e4, 4e4, 2e4][k] + waking, 1.0, true);
            before = k;
        }
        assert_eq!(race.shape().to_string(), "threads=2");
    }
}
