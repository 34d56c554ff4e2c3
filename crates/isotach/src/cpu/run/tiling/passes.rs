//! Divides a program's phases into passes, each as deep as the cache allows.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use isotach_compiler::ir::intern;

use super::Way;
use super::cut::{Skew, is_near};
use super::profile::{Frame, Profile, Touch};
use super::schedule::{Schedule, Slicing, Slicings};
use super::sources::{Reader, Source, Watch};
use super::spans::{Span, common};
use crate::cpu::code::Compiler;
use crate::cpu::run::program::{Phase, Program, Task};
use crate::cpu::run::transfer;
use crate::launch::planner::bytes_used;
use crate::launch::record::{AllocationId, Batch, Mode, Work};

/// The most steps in a pass, which bounds the time that its schedule takes to make.
const MOST_STEPS: usize = 96;
/// So many dependent steps in one pass leave little of the traffic to memory.
const DEEP: usize = 12;
const DEEPEST: usize = 32;
/// In a wave of so many rows, most of what a step reads is what the step before has just written.
const LEAST_HEIGHT: i64 = 4;

/// What passes are fitted to.
#[derive(Clone, Copy)]
pub struct Room {
    pub threads: usize,
    /// The bytes that a thread keeps in its own cache, and in its share of the last level.
    pub near: usize,
    pub far: usize,
    /// The fewest items that are worth a call.
    pub piece: usize,
    /// For tests: whether to fuse and tile at once, without regard to time, and whether even to take
    /// schedules that could not gain.
    pub is_eager: bool,
    pub is_lax: bool,
}

/// A stage, or a fill or a copy.
#[derive(Clone, Copy)]
pub struct Step {
    pub task: usize,
    pub stage: Option<usize>,
}

/// Phases whose steps go through the cache together.
pub struct Pass {
    pub phases: Range<usize>,
    pub steps: Vec<Step>,
    /// Its number among the schedules.
    pub schedule: usize,
    /// The way that all its stages are ready for, and whether any may no longer be as its phase left it.
    pub(super) prepared_for: Option<Way>,
    pub has_changed_stages: bool,
}

/// The passes of a program.
#[derive(Default)]
pub struct Passes {
    pub passes: Vec<Pass>,
    /// Each with the bytes that its passes touch.
    pub schedules: Vec<(Schedule, usize)>,
    /// The arguments that they are right for.
    pub watches: Vec<Watch>,
}

/// A step, and what it touches.
struct Known {
    step: Step,
    records: Vec<usize>,
    profile: Arc<Profile>,
    /// By operand.
    allocations: Vec<AllocationId>,
}

/// Whether a task can run in any pieces, and what those touch can be told.
fn can_tile(task: &Task, program: &Program, batch: &Batch, compiler: &Compiler) -> bool {
    let is_on_device = |record: usize| {
        let mut accesses = batch.accesses_of(&batch.records[record]).iter();
        accesses.all(|access| access.allocation != AllocationId::HOST)
    };
    let (record, stages) = (
        &batch.records[task.record],
        &program.stages[task.stages.clone()],
    );
    match &record.work {
        Work::Launch(launch) => {
            let has_reach = stages
                .iter()
                .all(|stage| compiler.has_reach(stage.class.instance));
            (launch.items > 0 && !task.is_share && !task.is_counted && has_reach)
                && stages
                    .iter()
                    .flat_map(|stage| stage.records())
                    .all(is_on_device)
        }
        _ => is_on_device(task.record) && transfer::is_row_major(batch, record),
    }
}

impl Passes {
    #[cold]
    pub fn new(program: &Program, batch: &Batch, compiler: &mut Compiler, room: Room) -> Self {
        let (phases, watches) = study(program, batch, compiler);
        let mut passes = Self {
            watches,
            ..Self::default()
        };
        let (mut known, mut first) = (HashMap::new(), 0);
        while first < phases.len() {
            let mut fits = fits(&phases[first..], batch, room);
            let mut taken = 1;
            while let [_, .., fit] = &fits[..] {
                let steps = Vec::from_iter(phases[first..][..fits.len()].iter().flatten());
                if let Some(schedule) = passes.schedule(&steps, fit, room, &mut known) {
                    taken = fits.len();
                    passes.passes.push(Pass {
                        phases: first..first + taken,
                        steps: steps.iter().map(|known| known.step).collect(),
                        schedule,
                        prepared_for: None,
                        has_changed_stages: false,
                    });
                    break;
                }
                fits.truncate(fits.len().div_ceil(2));
            }
            first += taken;
        }
        passes
    }

    /// The number of a good schedule for some steps, if there is one.
    fn schedule(
        &mut self,
        steps: &[&Known],
        fit: &Fit,
        room: Room,
        known: &mut HashMap<Vec<usize>, Option<usize>>,
    ) -> Option<usize> {
        let (mut allocations, mut key) = (Vec::new(), Vec::new());
        let numbered = Vec::from_iter(steps.iter().map(|step| {
            let numbers = step
                .allocations
                .iter()
                .map(|&id| intern(&mut allocations, id));
            let numbers = Vec::from_iter(numbers);
            key.extend([Arc::as_ptr(&step.profile).addr()].iter().chain(&numbers));
            (Arc::clone(&step.profile), numbers)
        }));
        *known.entry(key).or_insert_with(|| {
            let choices = [true, false]
                .into_iter()
                .filter_map(|both| fit.slicings(room, both));
            let mut schedules = choices.map(|it| Schedule::new(&numbered, allocations.len(), it));
            let schedule = schedules.find(|it| room.is_lax || it.is_good(room.threads))?;
            self.schedules.push((schedule, fit.bytes as usize));
            Some(self.schedules.len() - 1)
        })
    }
}

/// The steps of each phase, or none if it cannot be tiled.
fn study(
    program: &Program,
    batch: &Batch,
    compiler: &mut Compiler,
) -> (Vec<Vec<Known>>, Vec<Watch>) {
    let can_tile = |phase: &Phase| {
        let mut tasks = program.tasks[phase.tasks.clone()].iter();
        phase.stages.len().max(phase.tasks.len()) < MOST_STEPS
            && tasks.all(|task| can_tile(task, program, batch, compiler))
    };
    let mut steps = Vec::new();
    for (number, phase) in program
        .phases
        .iter()
        .enumerate()
        .filter(|it| can_tile(it.1))
    {
        for task in phase.tasks.clone() {
            let Task { stages, record, .. } = &program.tasks[task];
            for stage in stages
                .clone()
                .map(Some)
                .chain(stages.is_empty().then_some(None))
            {
                let records =
                    stage.map_or(vec![*record], |it| program.stages[it].records().collect());
                steps.push((number, Step { task, stage }, records));
            }
        }
    }
    let records = steps
        .iter()
        .flat_map(|step| &step.2)
        .map(|&it| &batch.records[it]);
    let outputs = records.flat_map(|record| batch.accesses_of(record));
    let outputs = outputs.filter(|access| access.mode != Mode::Read);
    let mut reader = Reader {
        batch,
        compiler,
        written: outputs.map(|access| access.allocation).collect(),
        watches: Vec::new(),
    };
    reader.written.sort_unstable();

    let mut sources: Vec<(Source, Vec<Frame>)> = Vec::new();
    let (mut frames, mut uses) = (HashMap::new(), Vec::new());
    for (_, step, records) in &steps {
        let (source, allocations) = reader.source(records, program.tasks[step.task].axes);
        let recent = (0..sources.len())
            .rev()
            .take(2 * MOST_STEPS)
            .find(|&k| sources[k].0 == source);
        let number = recent.unwrap_or_else(|| {
            let suggested = Frame::suggested_by(&source);
            sources.push((source, suggested));
            sources.len() - 1
        });
        for (&id, suggested) in allocations.iter().zip(&sources[number].1) {
            let frame = frames.entry(id).or_insert(Frame::NONE);
            if suggested.merit > frame.merit {
                *frame = *suggested;
            }
        }
        uses.push((number, allocations));
    }

    let mut profiles = HashMap::new();
    let mut phases = Vec::from_iter(program.phases.iter().map(|_| Vec::new()));
    for ((phase, step, records), (source, allocations)) in steps.into_iter().zip(uses) {
        let own = Vec::from_iter(allocations.iter().map(|id| frames[id]));
        let profile = (profiles.entry((source, own)))
            .or_insert_with_key(|(_, own)| Arc::new(Profile::new(&sources[source].0, own)));
        phases[phase].push(Known {
            step,
            records,
            profile: Arc::clone(profile),
            allocations,
        });
    }
    (phases, reader.watches)
}

/// How much cache the first phases of a pass need.
#[derive(Clone, Default)]
struct Fit {
    /// The distinct bytes that they touch.
    bytes: f64,
    /// The items of the largest step, and its places and those in a cache line along each axis.
    items: usize,
    places: [Span; 2],
    lines: [i64; 2],
    /// The greatest shift along each axis.
    skews: [i64; 2],
    /// The large steps that have added to the first.
    depth: usize,
}

/// The fit of the first phase, of the first two, and so on for as long as they are worth a pass.
fn fits(phases: &[Vec<Known>], batch: &Batch, room: Room) -> Vec<Fit> {
    let (mut fits, mut fit, mut count) = (Vec::new(), Fit::default(), 0);
    let (mut skews, mut numbers) = ([Skew::default(), Skew::default()], Vec::new());
    let (mut sizes, mut results, mut stream) = (HashMap::new(), Vec::new(), None);
    let nearby = phases
        .iter()
        .take_while(|steps| !steps.is_empty())
        .flatten()
        .take(MOST_STEPS);
    let Some(largest) = nearby.map(|step| &step.profile).max_by_key(|it| it.items) else {
        return fits;
    };
    fit.items = largest.items;
    fit.places = largest.tracks.each_ref().map(|track| track.places.clone());
    fit.lines = largest.tracks.each_ref().map(|track| track.line);
    for steps in phases {
        count += steps.len();
        for step in steps {
            for record in step.records.iter().map(|&index| &batch.records[index]) {
                for access in batch.accesses_of(record) {
                    // A reduction's result is made only at the end of the pass.
                    if results.contains(&access.allocation)
                        || *stream.get_or_insert(record.stream) != record.stream
                    {
                        return fits;
                    } else if matches!(record.work, Work::Launch(_)) && access.word == u32::MAX {
                        results.push(access.allocation);
                    }
                    let size = sizes.entry(access.allocation).or_insert(0);
                    let more = bytes_used(record, access).saturating_sub(*size);
                    (*size, fit.bytes) = (*size + more, fit.bytes + more as f64);
                }
            }
            let is_large = step.profile.items >= fit.items / 8;
            if is_large && step.profile.tracks[0].side.is_none() && !room.is_lax {
                return fits;
            }
            for (axis, track) in step.profile.tracks.iter().enumerate() {
                // The few items that wrap round are left to a seam, with all that they touch.
                let is_far = |touch: &&Touch| !is_near(touch, length(&fit.places[axis]));
                let counts = |touch: &&Touch| {
                    let is_usual = 8 * length(&touch.places) >= length(&track.places);
                    let mut far = track.touches.iter().filter(is_far);
                    is_large && is_usual
                        || far.all(|far| common(&far.places, &touch.places) != touch.places)
                };
                let touches = track.touches.iter().filter(counts).map(|touch| Touch {
                    memory: intern(&mut numbers, step.allocations[touch.memory]),
                    ..touch.clone()
                });
                let shift = skews[axis].add(touches.collect(), fit.lines[axis]);
                fit.depth += usize::from(is_large && axis == 0 && shift > fit.skews[0]);
                fit.skews[axis] = fit.skews[axis].max(shift);
            }
        }
        if steps.is_empty() || count > MOST_STEPS || !fit.is_worthwhile(room) {
            break;
        }
        fits.push(fit.clone());
    }
    fits
}

fn length(span: &Span) -> i64 {
    span.end - span.start
}

impl Fit {
    /// The most chunks along an axis whose seams are still small.
    fn most_chunks(&self, axis: usize) -> i64 {
        (length(&self.places[axis]) / (4 * self.skews[axis]).max(self.lines[axis])).max(1)
    }

    /// The height of a wave along the first axis, if one along the second has so many places.
    fn height(&self, across: i64, room: Room) -> i64 {
        let share = across as f64 / length(&self.places[1]) as f64;
        let items = share * self.items as f64 / length(&self.places[0]) as f64;
        let least = if room.is_lax { 1 } else { LEAST_HEIGHT };
        let height = ((room.piece as f64 / items).ceil() as i64).max(least);
        (height + self.lines[0] - 1) / self.lines[0] * self.lines[0]
    }

    /// The bytes that a thread comes back to, if a wave along the second axis has so many places.
    fn live_bytes(&self, across: i64, room: Room) -> usize {
        let [rows, columns] = self.places.each_ref().map(length);
        let cells = (self.skews[0] + self.height(across, room) + 1).min(rows) as f64
            * (self.skews[1] + across).min(columns) as f64;
        (self.bytes * cells / rows as f64 / columns as f64) as usize
    }

    /// The fewest places in a wave along the second axis. With fewer, too many are loaded twice, or
    /// rows are too short for the prefetchers.
    fn narrowest(&self, room: Room) -> i64 {
        let row = if self.lines[1] > 1 {
            room.piece as i64 / 2
        } else {
            1
        };
        (3 * self.skews[1]).max(row).min(length(&self.places[1]))
    }

    fn is_worthwhile(&self, room: Room) -> bool {
        let live = self.live_bytes(self.narrowest(room), room);
        let fits = self.live_bytes(length(&self.places[1]), room) <= room.near
            && self.depth <= DEEPEST
            || live <= room.far && self.depth <= DEEP
            || live <= 2 * room.far && self.depth <= DEEP / 2;
        let is_parallel =
            self.most_chunks(0).saturating_mul(self.most_chunks(1)) >= room.threads as i64;
        fits && (is_parallel && 4 * self.skews[0] < length(&self.places[0]) || room.is_lax)
    }

    /// How to cut the first axis, or both. The second is cut only if the first does not do.
    fn slicings(&self, room: Room, both: bool) -> Option<Slicings> {
        let (threads, columns) = (room.threads as i64, length(&self.places[1]));
        let (mut chunks, mut across) = ([threads.min(self.most_chunks(0)), 1], columns);
        if both {
            let with = |rows: i64| [rows, ((threads + rows - 1) / rows).min(self.most_chunks(1))];
            let waste =
                |[a, b]: &[i64; 2]| (a * b + threads - 1) / threads * threads * 1000 / (a * b);
            chunks = (1..=chunks[0]).rev().map(with).min_by_key(waste)?;
            let mut waves = 1;
            while self.live_bytes(across, room) > room.far
                && columns / (waves + 1) >= self.narrowest(room)
            {
                waves += 1 + waves / 8;
                across = (columns + self.skews[1] + waves - 1) / waves;
            }
            if chunks[1] == 1 && waves == 1 {
                return None;
            } else if waves == 1 {
                across += self.skews[1] + columns;
            }
        }
        let heights = [
            self.height(across.min(columns / chunks[1]).max(1), room),
            across,
        ];
        let slicing = |axis: usize| Slicing {
            places: self.places[axis].clone(),
            chunks: chunks[axis],
            height: (heights[axis] + self.lines[axis] - 1) / self.lines[axis] * self.lines[axis],
            line: self.lines[axis],
        };
        // A few threads have too few seams to share, so they cut thick ones along the second axis.
        let is_thick = 50 * self.skews[0] > length(&self.places[0]) && self.lines[1] == 1;
        let shares_seams = is_thick
            && (2..=4).contains(&chunks[0])
            && chunks[1] == 1
            && self.most_chunks(1) >= threads;
        let (outer, inner) = (slicing(0), both.then(|| slicing(1)));
        let for_seams = Slicing {
            chunks: threads,
            ..slicing(1)
        };
        let for_seams = shares_seams.then_some(for_seams).or(inner.clone());
        Some((outer, [inner, for_seams]))
    }
}
