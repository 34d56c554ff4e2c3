//! The pieces of a launch in which the candidates of a race take turns.

use isotach_compiler::Form;

use crate::tune::{Race, Shape};

/// The windows of a race, each of one round. A long launch holds them all, spread over its range.
const WINDOWS: usize = 4;
/// The most candidates in one launch.
pub const MOST_ENTRANTS: usize = 4;
/// The nanoseconds that a piece should take: a hundred readings of the clock.
const PIECE_TIME: f32 = 3000.0;
/// A launch of more nanoseconds than this gives at most a quarter of its items to pieces.
const CHEAP_LAUNCH: f32 = 50_000.0;

/// Evenly spaced windows of pieces. Neighbouring items tend to cost the same, so candidates meet
/// the same work within a window, and different kinds of work across them.
#[derive(Clone, Copy, Default)]
pub struct Probe {
    /// Whether a candidate has its items in lanes.
    pub has_lanes: bool,
    entrants: [usize; MOST_ENTRANTS],
    count: usize,
    /// The items in a piece, the pieces in a window, and those from one window to the next.
    piece: usize,
    window: usize,
    period: usize,
}

/// A timed piece of the launch with this index in the batch.
#[derive(Clone, Copy, Default)]
pub struct Piece {
    pub record: usize,
    pub position: usize,
    pub items: usize,
    /// The candidate that ran it, and its nanoseconds for an item.
    pub candidate: usize,
    pub cost: f32,
}

impl Probe {
    /// The probe for a launch, if it can afford one, given the launches `since` the last.
    pub fn new(race: &Race<Shape>, items: usize, cost: Option<f32>, since: usize) -> Option<Self> {
        let mut probe = Self::default();
        for (entrant, &(candidate, _)) in probe.entrants.iter_mut().zip(&race.field) {
            (*entrant, probe.count) = (candidate, probe.count + 1);
            probe.has_lanes |= race.candidates[candidate].form() == Form::Lanes;
        }
        let piece = cost.map_or((items / 128).min(512), |cost| (PIECE_TIME / cost) as usize);
        probe.piece = (piece.clamp(if probe.has_lanes { 32 } else { 1 }, 4096)).next_power_of_two();
        let is_cheap = cost.is_some_and(|cost| cost * (items as f32) < CHEAP_LAUNCH);
        let pieces = (items / probe.piece / if is_cheap { 1 } else { 4 }).max(1);
        probe.window = pieces.min(2 * probe.count);
        let windows = (pieces / probe.window).min(WINDOWS);
        probe.period = items.div_ceil(probe.piece).div_ceil(windows);
        // A piece may be much of a short range, and the wrong form may take twenty times as long.
        (is_cheap || items.saturating_mul(since + 1) >= 32 * probe.piece).then_some(probe)
    }

    /// The candidates that its pieces have.
    pub fn entrants(&self) -> &[usize] {
        &self.entrants[..self.count]
    }

    /// The place among the entrants of the one that runs a position, if that is in a piece, and the
    /// next position at which that may change.
    pub fn at(&self, position: usize) -> (Option<usize>, usize) {
        // Each window lies in the middle of its period.
        let (piece, margin) = (position / self.piece, (self.period - self.window) / 2);
        let (slot, ahead) = match (piece + self.period - margin) % self.period {
            within if within < self.window => (Some(within % self.count), 1),
            within => (None, self.period - within),
        };
        (slot, (piece + ahead).saturating_mul(self.piece))
    }
}

#[test]
fn a_long_launch_has_a_round_in_each_quarter() {
    let lanes = Shape::default().with(crate::tune::Parameter::Form, Form::Lanes as u32);
    let mut race = Race::won_by(Default::default(), Shape::default());
    race.start(race.rules, [lanes]);
    let probe = Probe::new(&race, 1 << 20, None, 0).unwrap();
    let starts = std::iter::successors(Some(0), |&it| Some(probe.at(it).1));
    let pieces = starts
        .map(|it| (it >> 18, probe.at(it).0))
        .take_while(|it| it.0 < 4);
    let expected = (0..16).map(|k| (k / 4, Some(k % 2)));
    assert!(pieces.filter(|it| it.1.is_some()).eq(expected));
}
