//! How each step lies along the two axes that a batch is tiled on.
//!
//! Each allocation gets a [`Frame`], which gives every byte a *place* along each axis, such as its row.
//! Any frame gives a correct schedule, since two items that share a byte also share its places. A frame
//! that fits how the kernels walk the allocation gives a fast one.

use std::cmp::Reverse;

use isotach_compiler::reach::{Bounds, Side};

use super::sources::{Sighting, Source};
use super::spans::Span;
use crate::launch::kernel::BLOCK;

/// The most boxes that are looked at in the search for where a step's indices wrap or clamp.
const MOST_LOOKS: usize = 200;
/// So few places are halved for any gain at all.
const SHORT: i64 = 32;
/// An axis shorter than this, and far shorter than another, numbers fields and is not tiled.
const FEW: i128 = 32;

/// A byte's place is its offset modulo the period, divided by the pitch.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Scale {
    pitch: i128,
    period: i128,
}

/// A period or a pitch that no offset comes to.
const ENDLESS: i128 = 1 << 63;

/// The scales of an allocation along the two axes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Frame {
    scales: [Scale; 2],
    /// How well the access that it comes from shows the allocation's shape: by its long axes, and then
    /// by its items.
    pub merit: (usize, usize),
}

impl Frame {
    /// That of an allocation of which nothing is known, which has one place.
    pub const NONE: Self = Self {
        scales: [Scale {
            pitch: ENDLESS,
            period: ENDLESS,
        }; 2],
        merit: (0, 0),
    };

    /// For each operand of a source, the frame whose axes are the slowest long ones that it is walked along.
    pub fn suggested_by(source: &Source) -> Vec<Self> {
        let mut frames = vec![Self::NONE; source.operands.len()];
        let longest = source.extents.iter().max().map_or(0, |&it| it as i128);
        for sighting in source.probe(&source.sides()) {
            let axes = sighting.footprint.terms.iter().zip(&source.extents);
            let axes = Vec::from_iter(axes.map(|(term, &extent)| (term.0, extent as i128)));
            let is_long = |extent: i128| extent > 1 && (extent >= FEW || 8 * extent >= longest);
            let long = axes.iter().filter(|axis| axis.0 > 0 && is_long(axis.1));
            let mut pitches = Vec::from_iter(long.map(|axis| axis.0));
            pitches.sort_unstable_by_key(|&pitch| Reverse(pitch));
            let mut frame = Self {
                merit: (pitches.len(), source.items()),
                ..Self::NONE
            };
            for (scale, pitch) in frame.scales.iter_mut().zip(pitches) {
                let strides = &source.operands[sighting.operand].strides;
                let all = axes.iter().map(|axis| &axis.0).chain(strides);
                let period = all.filter(|&&other| other > pitch).min();
                let period = period.copied().unwrap_or(ENDLESS);
                *scale = Scale { pitch, period };
            }
            if frame.merit > frames[sighting.operand].merit {
                frames[sighting.operand] = frame;
            }
        }
        frames
    }
}

/// The items at some places touch an allocation at places from `reach` further on.
#[derive(Clone, Debug, PartialEq)]
pub struct Touch {
    /// In a profile, the number of an operand. In a pass, that of an allocation.
    pub memory: usize,
    pub writes: bool,
    pub places: Span,
    pub reach: Span,
}

/// How a step lies along one axis. An item's place is about that of what it writes.
#[derive(Clone)]
pub struct Track {
    /// The side of its box that runs along the axis. With none, all its items have one place.
    pub side: Option<usize>,
    pub places: Span,
    pub touches: Vec<Touch>,
    /// The places in a cache line, if its neighbouring items are that close.
    pub line: i64,
}

/// All that the schedule needs to know of a step.
pub struct Profile {
    /// Its box, which may have more positions than it has items.
    pub extents: Vec<usize>,
    pub items: usize,
    /// Whether it reduces. Each of its blocks then goes with the item that it begins at.
    pub reduces: bool,
    pub tracks: [Track; 2],
}

impl Profile {
    /// That of a source whose operands have these frames.
    pub fn new(source: &Source, frames: &[Frame]) -> Self {
        let leaders = |sides: &[Side]| {
            let size = |sighting: &Sighting| frames[sighting.operand].merit.1.max(1).ilog2() / 2;
            let mut probe = source.probe(sides);
            let largest = probe.iter().map(size).max();
            probe.retain(|sighting| Some(size(sighting)) == largest);
            probe.sort_by_key(|sighting| !sighting.writes);
            probe
        };
        let mut sides = source.sides();
        if let ([flat], [leader, ..]) = (&sides[..], &leaders(&sides)[..]) {
            sides = as_rows(*flat, leader.footprint.terms[0].0, &frames[leader.operand]);
        }
        let leaders = leaders(&sides);
        Self {
            extents: sides
                .iter()
                .map(|side| side.bounds[1] as usize + 1)
                .collect(),
            items: source.items(),
            reduces: source.reduces,
            tracks: [0, 1].map(|axis| {
                let scales = Vec::from_iter(frames.iter().map(|frame| frame.scales[axis]));
                Survey::track(source, &sides, &scales, &leaders)
            }),
        }
    }
}

/// A flat range whose items are so many bytes apart, as the planes and rows of a frame.
fn as_rows(flat: Side, bytes: i128, frame: &Frame) -> Vec<Side> {
    let [outer, inner] = frame.scales;
    let (mut sides, mut count) = (Vec::new(), flat.bounds[1] + 1);
    for pitch in [outer.period, outer.pitch, inner.period, inner.pitch, bytes] {
        let step = pitch
            .checked_div(bytes)
            .filter(|step| step * bytes == pitch);
        let fits =
            |step: &i128| (2..count).contains(step) && (sides.is_empty() || count % step == 0);
        if let Some(step) = step.filter(fits) {
            sides.push(Side {
                step: step as usize,
                bounds: [0, (count - 1) / step],
                ..flat
            });
            count = step;
        }
    }
    sides.push(Side {
        bounds: [0, count - 1],
        ..flat
    });
    sides
}

/// Finds the touches of a source along one axis. Until the end, an item's place is its index.
struct Survey<'a> {
    source: &'a Source,
    sides: Vec<Side>,
    side: Option<usize>,
    /// By operand.
    scales: &'a [Scale],
    looks: usize,
    touches: Vec<Touch>,
}

type Look = Vec<([usize; 2], Touch)>;

fn width(touch: &Touch) -> i64 {
    touch.reach.end - touch.reach.start
}

impl<'a> Survey<'a> {
    fn track(
        source: &'a Source,
        sides: &[Side],
        scales: &'a [Scale],
        leaders: &[Sighting],
    ) -> Track {
        // The blocks of a reduction run on from one row into the next.
        let is_slowest = |side: usize| sides[..side].iter().all(|outer| outer.bounds[1] == 0);
        let along = leaders.iter().find_map(|leader| {
            let pitch = scales[leader.operand].pitch;
            let mut factors = leader.footprint.terms[..sides.len()].iter();
            let side = factors.position(|term| term.0 == pitch)?;
            (!source.reduces || is_slowest(side)).then_some((side, leader))
        });
        let mut survey = Self {
            source,
            sides: sides.to_vec(),
            side: along.map(|(side, _)| side),
            scales,
            looks: 0,
            touches: Vec::new(),
        };
        let leader = along.map(|(_, leader)| leader).or(leaders.first());
        let home = leader.map_or(0, |leader| survey.project(leader).reach.start);
        let extent = survey
            .side
            .map_or(1, |side| sides[side].bounds[1] as i64 + 1);
        let quarter = extent / 4;
        for part in [
            0..quarter,
            quarter..extent - quarter,
            extent - quarter..extent,
        ] {
            if !part.is_empty() {
                let look = survey.look(&part);
                survey.refine(part, look);
            }
        }
        let (mut spill, mut line) = (0, 1);
        if let Some((side, leader)) = along {
            let inner = sides[side + 1..].iter();
            let row: usize = inner.map(|inner| inner.bounds[1] as usize + 1).product();
            spill = i64::from(source.reduces) * (BLOCK - 1).div_ceil(row) as i64;
            line = (64 / scales[leader.operand].pitch).max(1) as i64;
        }
        for Touch { places, reach, .. } in &mut survey.touches {
            *places = (places.start - spill).max(0) + home..places.end + home;
            *reach = reach.start - home..reach.end + spill - home;
        }
        Track {
            side: survey.side,
            places: home..home + extent,
            touches: survey.touches,
            line,
        }
    }

    /// The touches of the items at some places, each with the name of its load or store.
    fn look(&mut self, places: &Span) -> Look {
        self.looks += 1;
        if let Some(side) = self.side {
            self.sides[side].bounds = [places.start.into(), (places.end - 1).into()];
        }
        let sightings = self.source.sightings(&self.sides);
        (sightings.iter().map(|it| (it.name, self.project(it)))).collect()
    }

    /// Halves some places for as long as that makes a touch much narrower, and keeps the touches.
    fn refine(&mut self, places: Span, look: Look) {
        let is_wide = look.iter().any(|(_, touch)| width(touch) > 1);
        if is_wide && places.end - places.start > 1 && self.looks < MOST_LOOKS {
            let middle = places.start.midpoint(places.end);
            let halves = [places.start..middle, middle..places.end].map(|it| (self.look(&it), it));
            let narrows = |(name, whole): &([usize; 2], Touch)| {
                let widths = halves.iter().map(|(half, _)| {
                    let at = half.binary_search_by_key(name, |entry| entry.0);
                    at.map_or(0, |at| width(&half[at].1))
                });
                // Near an edge, every place that is gained there is a place less of skew in each step.
                let times = if places.end - places.start > SHORT {
                    4
                } else {
                    1
                };
                width(whole) > 1 && widths.min().is_some_and(|half| times * half < width(whole))
            };
            if look.iter().any(narrows) {
                return (halves.into_iter()).for_each(|(look, half)| self.refine(half, look));
            }
        }
        let mut touches = Vec::from_iter(look.into_iter().map(|(_, touch)| touch));
        touches.sort_by_key(|it| {
            (
                it.memory,
                it.writes,
                it.places.start,
                it.places.end,
                it.reach.start,
            )
        });
        touches.dedup_by(|next, last| {
            let joins = (next.memory, next.writes, &next.places)
                == (last.memory, last.writes, &last.places)
                && next.reach.start <= last.reach.end + 2;
            if joins {
                last.reach.end = last.reach.end.max(next.reach.end);
            }
            joins
        });
        for touch in touches {
            let is_before = |it: &&mut Touch| {
                (it.memory, it.writes, &it.reach, it.places.end)
                    == (touch.memory, touch.writes, &touch.reach, touch.places.start)
            };
            match self.touches.iter_mut().find(is_before) {
                Some(before) => before.places.end = touch.places.end,
                None => self.touches.push(touch),
            }
        }
    }

    fn project(&self, sighting: &Sighting) -> Touch {
        let (footprint, operand) = (&sighting.footprint, &self.source.operands[sighting.operand]);
        let Scale { pitch, period } = self.scales[sighting.operand];
        let [first, last] = self.side.map_or([0, 0], |side| footprint.terms[side].1);
        // The offsets that are touched, apart from whole periods, less `slope` for each place.
        let offsets = |slope: i128| -> Bounds {
            let mut ends = [0, footprint.size as i128 - 1].map(|end| end + footprint.constant);
            for (k, &(factor, [low, high])) in footprint.terms.iter().enumerate() {
                let factor = if factor % period == 0 { 0 } else { factor };
                let factor = factor - if Some(k) == self.side { slope } else { 0 };
                ends[0] += (factor * low).min(factor * high);
                ends[1] += (factor * low).max(factor * high);
            }
            ends
        };
        let [lowest, highest] = offsets(0).map(|end| end.div_euclid(period));
        let whole = [operand.offset, operand.offset + operand.bytes.max(1) - 1];
        let whole = match whole.map(|end| end / period) {
            [first, last] if first == last => whole.map(|end| end % period / pitch),
            _ => [0, (period - 1) / pitch],
        };
        let mut reach = [whole[0] - last, whole[1] - first];
        if pitch != ENDLESS && (lowest == highest || period == ENDLESS) {
            let passed = if period == ENDLESS {
                0
            } else {
                lowest * period
            };
            let ends = offsets(pitch).map(|end| (end - passed).div_euclid(pitch));
            reach = ends.map(|end| end.clamp(reach[0], reach[1]));
        }
        Touch {
            memory: sighting.operand,
            writes: sighting.writes,
            places: first as i64..last as i64 + 1,
            reach: reach[0] as i64..reach[1] as i64 + 1,
        }
    }
}
