//! The order in which the items of a pass run.
//!
//! Each axis is [cut](super::cut) by itself, and a unit of work is a region of each. An item depends on
//! another only if it does so along both axes, so two units of the same two rounds are independent.
//! A unit goes through its waves along the first axis once for each of those along the second.

use std::ops::Range;
use std::sync::Arc;

use super::cut::{Lane, ROUNDS, Region, regions};
use super::profile::{Profile, Touch};
use super::spans::Span;
use crate::launch::kernel::BLOCK;

/// More than any axis has places.
const WHOLE: i64 = 1 << 60;

/// How one axis is to be cut.
#[derive(Clone)]
pub struct Slicing {
    pub places: Span,
    pub chunks: i64,
    /// The times in a wave.
    pub height: i64,
    /// What shifts and heights are multiples of, so that items stay aligned to cache lines.
    pub line: i64,
}

/// How to cut the first axis, and the second, if at all: within the first's chunks, and within its seams.
pub type Slicings = (Slicing, [Option<Slicing>; 2]);

type Cut = (Slicing, Vec<Region>);

/// The order for the steps of any pass with the same profiles, on allocations that are shared alike.
pub struct Schedule {
    profiles: Vec<Arc<Profile>>,
    outer: Cut,
    inner: [Option<Cut>; 2],
    /// The units of each fork, as the numbers of their regions.
    pub forks: Vec<Vec<[usize; 2]>>,
}

impl Schedule {
    /// Each step comes with the number of each operand's allocation. Those are below `memories`.
    pub fn new(
        steps: &[(Arc<Profile>, Vec<usize>)],
        memories: usize,
        (outer, inner): Slicings,
    ) -> Self {
        let mut is_written = vec![false; memories];
        for (profile, numbers) in steps {
            for touch in &profile.tracks[0].touches {
                is_written[numbers[touch.memory]] |= touch.writes;
            }
        }
        let cut = |axis: usize, slicing: Slicing| {
            let lanes = steps.iter().map(|(profile, numbers)| {
                let touches = profile.tracks[axis].touches.iter().map(|touch| Touch {
                    memory: numbers[touch.memory],
                    ..touch.clone()
                });
                Lane {
                    places: profile.tracks[axis].places.clone(),
                    touches: touches.filter(|touch| is_written[touch.memory]).collect(),
                }
            });
            let Slicing { chunks, line, .. } = slicing;
            let regions = regions(
                &Vec::from_iter(lanes),
                memories,
                &slicing.places,
                chunks,
                line,
            );
            (slicing, regions)
        };
        let mut schedule = Self {
            profiles: steps.iter().map(|step| Arc::clone(&step.0)).collect(),
            outer: cut(0, outer),
            inner: inner.map(|slicing| Some(cut(1, slicing?))),
            forks: vec![Vec::new(); ROUNDS * ROUNDS],
        };
        for a in 0..schedule.outer.1.len() {
            for b in 0..schedule.across(a).map_or(1, |cut| cut.1.len()) {
                let (down, along) = schedule.regions([a, b]);
                let fork = ROUNDS * down.round + along.map_or(0, |region| region.round);
                if schedule.items([a, b]) > 0.0 {
                    schedule.forks[fork].push([a, b]);
                }
            }
        }
        schedule.forks.retain(|units| !units.is_empty());
        schedule
    }

    /// How a region of the first axis is cut along the second.
    fn across(&self, region: usize) -> Option<&Cut> {
        self.inner[self.outer.1[region].round.min(1)].as_ref()
    }

    fn regions(&self, [a, b]: [usize; 2]) -> (&Region, Option<&Region>) {
        (&self.outer.1[a], self.across(a).map(|cut| &cut.1[b]))
    }

    /// About how many items a unit has.
    pub fn items(&self, unit: [usize; 2]) -> f64 {
        let (down, along) = self.regions(unit);
        let of_step = |(step, profile): (usize, &Arc<Profile>)| {
            let regions = [down].into_iter().chain(along);
            let shares = regions.zip(&profile.tracks).map(|(region, track)| {
                region.parts[step].0.count() as f64 / (track.places.end - track.places.start) as f64
            });
            profile.items as f64 * shares.product::<f64>()
        };
        self.profiles.iter().enumerate().map(of_step).sum()
    }

    /// Whether most items are in chunks, and so many threads would seldom wait for each other.
    pub fn is_good(&self, threads: usize) -> bool {
        let (mut total, mut time, mut in_chunks) = (0.0, 0.0, 0.0);
        for units in &self.forks {
            let (mut sum, mut most) = (0.0, 0f64);
            for &unit in units {
                let items = self.items(unit);
                (sum, most) = (sum + items, most.max(items));
                let (down, along) = self.regions(unit);
                if down.round == 0 && along.is_none_or(|region| region.round == 0) {
                    in_chunks += items;
                }
            }
            total += sum;
            time += most.max(sum / threads as f64);
        }
        in_chunks >= 0.5 * total && time * threads as f64 <= 1.35 * total
    }

    /// Shows the runs of positions of a unit, each with its step, in the order in which they must run.
    /// The steps before `first` are left out.
    pub fn walk(&self, unit: [usize; 2], first: usize, show: &mut dyn FnMut(usize, Range<usize>)) {
        let (outer, inner) = (&self.outer, self.across(unit[0]));
        let region = &outer.1[unit[0]];
        let mut band = |across: Option<(&Region, Span)>| {
            for wave in region.waves(outer.0.height, outer.0.line) {
                for (step, profile) in self.profiles.iter().enumerate().skip(first) {
                    let show = &mut |positions| show(step, positions);
                    let (spans, shift) = &region.parts[step];
                    for down in spans.within(&(wave.start - shift..wave.end - shift)) {
                        let Some((region, wave)) = &across else {
                            runs(profile, &[down, -WHOLE..WHOLE], show);
                            continue;
                        };
                        let (spans, shift) = &region.parts[step];
                        for along in spans.within(&(wave.start - shift..wave.end - shift)) {
                            runs(profile, &[down.clone(), along], show);
                        }
                    }
                }
            }
        };
        match inner.map(|(slicing, regions)| (slicing, &regions[unit[1]])) {
            Some((slicing, region)) => (region.waves(slicing.height, slicing.line))
                .for_each(|wave| band(Some((region, wave)))),
            None => band(None),
        }
    }
}

/// Shows the positions of a step's items at some places along each axis.
fn runs(profile: &Profile, places: &[Span; 2], show: &mut dyn FnMut(Range<usize>)) {
    let limits = |side: usize| {
        let mut limits = 0..profile.extents[side];
        for (track, places) in profile.tracks.iter().zip(places) {
            if track.side == Some(side) {
                let index = |place: i64| (place - track.places.start).max(0) as usize;
                limits = limits.start.max(index(places.start))..limits.end.min(index(places.end));
            }
        }
        limits
    };
    // The sides after the last that is cut short are one run.
    let is_cut = |&side: &usize| limits(side).len() < profile.extents[side];
    let last = (0..profile.extents.len()).rfind(is_cut).unwrap_or(0);
    let (run, row) = (
        limits(last),
        profile.extents[last + 1..].iter().product::<usize>(),
    );
    let block = if profile.reduces { BLOCK } else { 1 };
    let mut leaf = |before: usize| {
        let position = |k: usize| {
            ((before + k) * row)
                .next_multiple_of(block)
                .min(profile.items)
        };
        let positions = position(run.start)..position(run.end);
        if !positions.is_empty() {
            show(positions);
        }
    };
    descend(&profile.extents[..=last], 0, 0, &limits, &mut leaf);
}

/// Shows where each line along the last of some sides begins. `before` is that for the sides before `side`.
fn descend(
    extents: &[usize],
    side: usize,
    before: usize,
    limits: &impl Fn(usize) -> Range<usize>,
    show: &mut impl FnMut(usize),
) {
    match extents.get(side + 1) {
        Some(next) => {
            limits(side).for_each(|k| descend(extents, side + 1, (before + k) * next, limits, show))
        }
        None => show(before),
    }
}
