//! The pieces of a launch in which the candidates of a race take turns.

use isotach_compiler::Form;

use crate::tune::{Race, Shape};

/// The windows of a race, each of two rounds. A long launch holds them all, spread over its range.
const WINDOWS: usize = 4;
/// The most candidates in one launch.
pub const MOST_ENTRANTS: usize = 4;
/// The nanoseconds that a piece should take: a hundred readings of the clock.
const PIECE_TIME: f32 = 3000.0;
/// A launch of more nanoseconds than this gives at most a quarter of its items to pieces.
const CHEAP_LAUNCH: f32 = 50_000.0;

/// Evenly spaced windows of pieces. Neighbouring items tend to cost the same, so candidates meet
/// the same work within a window, and different kinds of work across them.
#[derive(Clone, Copy)]
pub struct Probe {
    /// Whether a candidate has its items in lanes.
    pub has_lanes: bool,
    entrants: [usize; MOST_ENTRANTS],
    count: usize,
    piece: usize,
    windows: usize,
    /// From one window to the next, to the first, and within one.
    stride: usize,
    offset: usize,
    length: usize,
}

/// A timed piece.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    /// Its launch's index in the batch.
    pub record: usize,
    /// The position of its first item.
    pub position: usize,
    /// The candidate that ran it.
    pub candidate: usize,
    /// Its length.
    pub items: usize,
    /// Its nanoseconds.
    pub time: f32,
}

impl Piece {
    /// The nanoseconds of an item.
    pub fn cost(&self) -> f32 {
        self.time / self.items as f32
    }
}

impl Probe {
    /// The probe for a launch that follows `unprobed` without one, if that can afford it.
    pub fn new(
        race: &Race<Shape>,
        items: usize,
        cost: Option<f32>,
        unprobed: usize,
    ) -> Option<Self> {
        let (mut entrants, mut count, mut has_lanes) = ([0; _], 0, false);
        for (entrant, candidate) in entrants.iter_mut().zip(race.field()) {
            (*entrant, count) = (candidate, count + 1);
            has_lanes |= race.candidates[candidate].form() == Form::Lanes;
        }
        let piece = cost.map_or((items / 128).min(512), |cost| (PIECE_TIME / cost) as usize);
        let piece = (piece.clamp(if has_lanes { 32 } else { 1 }, 4096)).next_power_of_two();
        let is_cheap = cost.is_some_and(|cost| cost * (items as f32) < CHEAP_LAUNCH);
        // A piece may be much of a short range, and the wrong form may take twenty times as long.
        if !is_cheap && items.saturating_mul(unprobed + 1) < 32 * piece {
            return None;
        }
        let pieces = (items / piece / if is_cheap { 1 } else { 4 }).max(1);
        let round = 2 * count;
        let windows = (pieces / round).clamp(1, WINDOWS);
        let length = pieces.min(round) * piece;
        let stride = (items / windows / piece * piece).max(length);
        Some(Self {
            has_lanes,
            entrants,
            count,
            piece,
            windows,
            stride,
            offset: (stride - length) / 2 / piece * piece,
            length,
        })
    }

    /// The candidates that its pieces have.
    pub fn entrants(&self) -> &[usize] {
        &self.entrants[..self.count]
    }

    /// The place among the entrants of the one that runs a position, if that is in a piece, and the
    /// next position at which that may change.
    pub fn at(&self, position: usize) -> (Option<usize>, usize) {
        let window = position / self.stride;
        if window >= self.windows {
            return (None, usize::MAX);
        }
        let start = window * self.stride + self.offset;
        match position.checked_sub(start) {
            None => (None, start),
            Some(within) if within >= self.length => (None, (window + 1) * self.stride),
            Some(within) => {
                let piece = within / self.piece;
                (Some(piece % self.count), start + (piece + 1) * self.piece)
            }
        }
    }
}
