//! Cuts a pass along one axis into regions, and skews the steps within each.
//!
//! ```text
//!  step │ chunk  ╲  seam   ╱  chunk  ╲  seam   ╱  chunk
//!       │         ╲       ╱           ╲       ╱
//!       └──────────╲─────╱─────────────╲─────╱────────── place
//! ```
//!
//! A *chunk* has the items of some places that depend on no others, so it narrows from step to step.
//! The *seams* between chunks, and between the two ends, run once the chunks have. Whatever is left
//! runs last. The regions of one such round are independent of each other.
//!
//! Within a region an item runs at the *time* of its place plus its step's shift, and items of one time
//! run step by step. The shifts are the least for which no item runs before one that it depends on.

use super::profile::Touch;
use super::spans::{Span, Spans, common};

/// Chunks, seams, and what is left.
pub const ROUNDS: usize = 3;

/// A step along the axis. Its touches are only those of allocations that the pass writes.
pub struct Lane {
    pub places: Span,
    pub touches: Vec<Touch>,
}

/// Some items of each step.
pub struct Region {
    /// 0 for a chunk, 1 for a seam, and 2 for what is left.
    pub round: usize,
    /// By step, their places and its shift.
    pub parts: Vec<(Spans, i64)>,
}

/// Whether a touch stays within a quarter of an axis of so many places. A wrap does not.
pub fn is_near(touch: &Touch, length: i64) -> bool {
    (-touch.reach.start).max(touch.reach.end - 1) <= (length / 4).max(1)
}

/// The regions of some steps on so many allocations. Shifts are multiples of `line`.
pub fn regions(
    lanes: &[Lane],
    memories: usize,
    axis: &Span,
    chunks: i64,
    line: i64,
) -> Vec<Region> {
    let length = axis.end - axis.start;
    // Chunk `k` lies between the marks `2k` and `2k + 2`.
    let mark = |k: i64| match k {
        ..=0 => i64::MIN,
        _ if k >= 2 * chunks => i64::MAX,
        _ => {
            (axis.start + (i128::from(length) * i128::from(k) / i128::from(2 * chunks)) as i64)
                / line
                * line
        }
    };
    let ends = vec![mark(0)..mark(1), mark(2 * chunks - 1)..mark(2 * chunks)];
    let between = |first: i64| {
        vec![Span {
            start: mark(first),
            end: mark(first + 2),
        }]
    };
    let rounds: [_; ROUNDS] = [
        Vec::from_iter((0..chunks).map(|k| between(2 * k))),
        Vec::from_iter((1..chunks).map(|k| between(2 * k - 1)).chain([ends])),
        vec![vec![mark(0)..mark(2 * chunks)]],
    ];
    let mut left = Vec::from_iter(lanes.iter().map(|lane| Spans(vec![lane.places.clone()])));
    let mut regions = Vec::new();
    for (round, windows) in rounds.iter().enumerate() {
        let is_allowed = |touch: &Touch| round > 0 || is_near(touch, length);
        let take = |window: &Vec<Span>| take(lanes, memories, &left, window, &is_allowed);
        for parts in Vec::from_iter(windows.iter().map(take)) {
            for (left, part) in left.iter_mut().zip(&parts) {
                part.0.iter().for_each(|span| left.remove(span));
            }
            if parts.iter().any(|part| part.count() > 0) {
                let parts = skew(lanes, parts, line);
                regions.push(Region { round, parts });
            }
        }
    }
    regions
}

/// Those of the items that are left which lie in a window, and depend on none that are left but each other.
fn take(
    lanes: &[Lane],
    memories: usize,
    left: &[Spans],
    window: &[Span],
    is_allowed: &dyn Fn(&Touch) -> bool,
) -> Vec<Spans> {
    // By allocation, where the items that are passed over touch it, and where they write it.
    let mut pending = vec![[Spans::default(), Spans::default()]; memories];
    let take_from = |(lane, left): (&Lane, &Spans)| {
        let mut taken = Spans::default();
        (window.iter().flat_map(|span| left.within(span))).for_each(|span| taken.add(span));
        for touch in &lane.touches {
            let Touch { places, reach, .. } = touch;
            if !is_allowed(touch) {
                taken.remove(places);
            }
            for span in &pending[touch.memory][usize::from(!touch.writes)].0 {
                let meeting = span.start - reach.end + 1..span.end - reach.start;
                taken.remove(&common(places, &meeting));
            }
        }
        let mut passed = left.clone();
        taken.0.iter().for_each(|span| passed.remove(span));
        for touch in &lane.touches {
            for span in passed.within(&touch.places) {
                let reached = span.start + touch.reach.start..span.end - 1 + touch.reach.end;
                let sets = &mut pending[touch.memory][..1 + usize::from(touch.writes)];
                sets.iter_mut().for_each(|set| set.add(reached.clone()));
            }
        }
        taken
    };
    lanes.iter().zip(left).map(take_from).collect()
}

fn skew(lanes: &[Lane], parts: Vec<Spans>, line: i64) -> Vec<(Spans, i64)> {
    let mut skew = Skew::default();
    let shift = |(lane, part): (&Lane, Spans)| {
        let touches = lane.touches.iter().flat_map(|touch| {
            (part.within(&touch.places)).map(|places| Touch {
                places,
                ..touch.clone()
            })
        });
        let shift = skew.add(touches.collect(), line);
        (part, shift)
    };
    lanes.iter().zip(parts).map(shift).collect()
}

/// Finds the shifts of one step after another.
#[derive(Default)]
pub struct Skew {
    /// By allocation, the touches so far, each with its step's shift.
    earlier: Vec<Vec<(Touch, i64)>>,
}

impl Skew {
    /// The shift of the next step.
    pub fn add(&mut self, touches: Vec<Touch>, line: i64) -> i64 {
        let mut shift = 0;
        for b in &touches {
            self.earlier
                .resize_with(self.earlier.len().max(b.memory + 1), Vec::new);
            for (a, earlier) in &self.earlier[b.memory] {
                // How far beyond an item of this step one of that step can lie, and meet it.
                let most = (b.reach.end - 1 - a.reach.start).min(a.places.end - 1 - b.places.start);
                let least =
                    (b.reach.start - a.reach.end + 1).max(a.places.start - b.places.end + 1);
                if (a.writes || b.writes) && least <= most {
                    shift = shift.max(earlier + most);
                }
            }
        }
        let shift = (shift + line - 1) / line * line;
        for touch in touches {
            self.earlier[touch.memory].push((touch, shift));
        }
        shift
    }
}

impl Region {
    /// The stretches of so many times, or fewer, in which it has items.
    pub fn waves(&self, height: i64, line: i64) -> impl Iterator<Item = Span> {
        let mut now = i64::MIN;
        std::iter::from_fn(move || {
            let mut next = i64::MAX;
            for (spans, shift) in &self.parts {
                for span in spans.0.iter().filter(|span| span.end + shift > now) {
                    next = next.min(span.start + shift);
                }
            }
            let start = (next < i64::MAX).then(|| now.max(next.div_euclid(line) * line))?;
            now = start + height;
            Some(start..now)
        })
    }
}
