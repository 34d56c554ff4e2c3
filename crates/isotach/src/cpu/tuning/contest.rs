//! Picks the fastest of a few candidates from noisy timings.

/// The most candidates.
pub const CANDIDATES: usize = 6;
/// A challenger must beat the holder by this factor.
const MARGIN: f32 = 1.04;

/// How the rounds of a contest add up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scoring {
    /// Each round times the same work, so the least time is the truest.
    Least,
    /// Rounds time different parts of a range, so their times add up. Each round takes the lesser
    /// of two times, which leaves out interrupts, page faults and cold code.
    Total,
}

/// Candidates take turns, in rounds. Candidate 0 is the holder.
#[derive(Clone, Debug)]
pub struct Contest {
    scoring: Scoring,
    rounds_left: u8,
    /// The candidates that are still in, first.
    field: [u8; CANDIDATES],
    entrants: usize,
    /// In this round, by candidate.
    samples: [u8; CANDIDATES],
    least: [f32; CANDIDATES],
    score: [f32; CANDIDATES],
}

impl Contest {
    /// A contest of `1..=CANDIDATES` candidates.
    pub fn new(candidates: usize, rounds: u8, scoring: Scoring) -> Self {
        Self {
            scoring,
            rounds_left: rounds,
            field: std::array::from_fn(|k| k as u8),
            entrants: candidates,
            samples: [0; _],
            least: [f32::INFINITY; _],
            score: [0.0; _],
        }
    }

    /// The candidates that are still in.
    pub fn field(&self) -> impl Iterator<Item = usize> {
        self.field[..self.entrants].iter().map(|&k| usize::from(k))
    }

    /// The candidate to time next.
    pub fn turn(&self) -> usize {
        self.field().min_by_key(|&k| self.samples[k]).unwrap_or(0)
    }

    /// Whether no more timings are wanted.
    pub fn is_over(&self) -> bool {
        self.rounds_left == 0
    }

    /// The best so far.
    pub fn leader(&self) -> usize {
        let handicapped = |&k: &usize| self.score[k] * if k == 0 { 1.0 } else { MARGIN };
        let order = |a: &usize, b: &usize| handicapped(a).total_cmp(&handicapped(b));
        self.field().min_by(order).unwrap_or(0)
    }

    /// A candidate's best time, under [`Scoring::Least`].
    pub fn least(&self, candidate: usize) -> f32 {
        self.least[candidate]
    }

    /// Takes a candidate's time for a fixed amount of work.
    pub fn report(&mut self, candidate: usize, time: f32) {
        self.samples[candidate] = self.samples[candidate].saturating_add(1);
        self.least[candidate] = self.least[candidate].min(time);
        let needed = if self.scoring == Scoring::Total { 2 } else { 1 };
        if !self.is_over() && self.field().all(|k| self.samples[k] >= needed) {
            self.end_round();
        }
    }

    fn end_round(&mut self) {
        self.rounds_left -= 1;
        self.samples = [0; _];
        // One time is too little to be put out for, so `Least` drops nobody after its first round.
        let is_sure = self.scoring == Scoring::Total || self.score[self.leader()] > 0.0;
        match self.scoring {
            Scoring::Least => self.score = self.least,
            Scoring::Total => {
                let least = std::mem::replace(&mut self.least, [f32::INFINITY; _]);
                (self.score.iter_mut().zip(least)).for_each(|(score, time)| *score += time);
            }
        }
        if is_sure && self.entrants > 1 {
            // Another part of the range may favour another candidate, so `Total` is more patient.
            let hopeless = if self.scoring == Scoring::Total {
                2.0
            } else {
                1.3
            };
            let limit = self.score[self.leader()] * hopeless;
            let is_out = |&k: &u8| self.score[usize::from(k)] > limit;
            let field = &mut self.field[..self.entrants];
            field.sort_unstable_by_key(|k| (is_out(k), *k));
            self.entrants = field.partition_point(|k| !is_out(k));
            if self.entrants == 1 {
                self.rounds_left = 0;
            }
        }
    }
}

/// Spaces contests out, so that they take a small and falling share of the time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rest {
    contests: u8,
    /// Nanoseconds of work until the next contest.
    left: f32,
}

impl Rest {
    /// Begins a rest after a contest that took `spent` nanoseconds.
    pub fn begin(&mut self, spent: f32) {
        const SHORTEST: f32 = 2e6;
        self.left = (8.0 * spent).max(SHORTEST) * f32::from(1u8 << self.contests);
        self.contests = (self.contests + 1).min(5);
    }

    /// Counts work, and says whether the rest is over.
    pub fn count(&mut self, nanoseconds: f32) -> bool {
        self.left -= nanoseconds;
        self.left <= 0.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The winner, and the number of turns.
    fn play(mut contest: Contest, time: impl Fn(usize, usize) -> f32) -> (usize, usize) {
        let mut turns = 0;
        while !contest.is_over() {
            let candidate = contest.turn();
            contest.report(candidate, time(candidate, turns));
            turns += 1;
        }
        (contest.leader(), turns)
    }

    #[test]
    fn one_spoiled_timing_changes_nothing() {
        for scoring in [Scoring::Least, Scoring::Total] {
            for spoiled in 0..20 {
                let time = |k: usize, turn| match turn == spoiled {
                    true => 1000.0,
                    false => [10.0, 8.0, 12.0][k],
                };
                assert_eq!(play(Contest::new(3, 3, scoring), time).0, 1);
            }
        }
    }

    #[test]
    fn the_holder_keeps_a_near_tie() {
        let contest = Contest::new(2, 3, Scoring::Least);
        assert_eq!(play(contest, |k, _| [100.0, 98.0][k]).0, 0);
    }

    #[test]
    fn a_hopeless_candidate_gets_one_round() {
        let contest = Contest::new(2, 4, Scoring::Total);
        assert_eq!(play(contest, |k, _| [17.0, 1.0][k]), (1, 4));
    }

    #[test]
    fn the_heavy_part_of_a_range_decides() {
        let time = |k: usize, turn| if turn < 8 { [1.5, 1.0] } else { [50.0, 90.0] }[k];
        assert_eq!(play(Contest::new(2, 3, Scoring::Total), time).0, 0);
    }
}
