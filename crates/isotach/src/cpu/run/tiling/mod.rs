//! Takes dependent phases through the cache together, as a time loop of stencils needs.
//!
//! | file | job |
//! |---|---|
//! | `sources` | asks the compiler which bytes a box of a step's items touches |
//! | `profile` | turns those into places along two axes, such as rows and columns |
//! | `passes` | divides the phases into passes that fit the cache |
//! | `cut`, `schedule` | order the items of a pass |
//!
//! No item runs twice, and none before one that it depends on. So after a failure the launches before
//! it, its own lower items, and all fills and copies can still run to the end of the pass. Later launches
//! stop, and what they may have written is spoiled.

mod cut;
mod passes;
mod profile;
mod schedule;
mod sources;
mod spans;

use std::ops::Range;
use std::time::{Duration, Instant};

pub use passes::Room;

use super::Engine;
use super::program::{Program, Task};
use super::transfer;
use super::unit::{Local, Run};
use crate::cpu::code::Compiler;
use crate::cpu::pool::Fork;
use crate::cpu::tuning::{KernelTuning, Tuner};
use crate::host::stack::on_vast;
use crate::launch::backend::Failure;
use crate::launch::record::Batch;
use crate::tune::{Parameter, Race, Rules, Shape};
use passes::{Pass, Passes};
use schedule::Schedule;

/// The bytes that a core's own cache is taken to keep.
const OWN_CACHE: usize = 768 << 10;
const PIECE: usize = 4096;
/// The runs of a pass before other ways are tried, so that a short loop pays for no race.
const UNRACED: usize = 5;
/// About the nanoseconds that it takes to plan for any batch, and for each of its records.
const PLANNING: [f32; 2] = match cfg!(debug_assertions) {
    true => [2e6, 30e3],
    false => [150e3, 2e3],
};

impl Room {
    /// That of some threads with so many bytes of last-level cache in all.
    pub fn new(threads: usize, cache: usize) -> Self {
        Self {
            threads,
            near: OWN_CACHE,
            far: (cache / threads / 4).max(OWN_CACHE),
            piece: PIECE,
            is_eager: false,
            is_lax: false,
        }
    }

    /// For tests: one in which each thread has so few bytes that small buffers are tiled. Up to 64 KiB
    /// it is lax.
    pub fn eager(threads: usize, bytes: usize) -> Self {
        Self {
            threads,
            near: bytes / 2,
            far: bytes,
            piece: (bytes / 256).max(1),
            is_eager: true,
            is_lax: bytes <= 1 << 16,
        }
    }
}

/// How a pass runs.
#[derive(Clone, Copy, Default, PartialEq)]
enum Way {
    /// Tiled, with each kernel in the first guess at its shape.
    #[default]
    Guessed,
    /// Tiled, with each in the shape that won by itself. That may have been by chance, if memory held
    /// all shapes to one speed.
    Tuned,
    /// One phase after another.
    Plain,
}

impl Way {
    /// A kernel's shape in a tiled pass, whose data is in the cache and should stay there.
    fn shape(self, tuning: &KernelTuning) -> Shape {
        let shape = match self {
            Self::Guessed => tuning.menu.first,
            _ => tuning.race.best(),
        };
        (shape.with(Parameter::Streaming, 0)).with(Parameter::Prefetching, 0)
    }
}

/// The tiling of one program.
#[derive(Default)]
pub struct Tiling {
    passes: Option<Passes>,
    /// By schedule: the race among its ways, and its runs so far.
    tunings: Vec<(Race<Way>, usize)>,
    /// The nanoseconds that tiling might have saved since it was last planned, and that this took.
    credit: f32,
    planning: f32,
}

impl Tiling {
    /// Whether it has any pass.
    pub fn exists(&self) -> bool {
        !self.tunings.is_empty()
    }
}

impl Engine {
    /// Plans a program's passes once they could have saved the time that this takes, and again if an
    /// argument that they depend on has changed.
    fn plan_passes(
        &mut self,
        program: &mut Program,
        tiling: &mut Tiling,
        batch: &Batch,
        threshold: f32,
    ) {
        let holds = |passes: &Passes| passes.watches.iter().all(|watch| watch.holds(batch));
        if tiling.passes.as_ref().is_some_and(holds) {
            return;
        }
        let stale = tiling.passes.take().into_iter().flat_map(|it| it.passes);
        stale.for_each(|mut pass| pass.release(program));
        tiling.tunings.clear();
        let is_large = |task: &Task| task.bytes > self.room.near;
        if program.tasks.iter().any(is_large) || program.phases.iter().any(|it| it.forks(threshold))
        {
            let bytes: f32 = program.tasks.iter().map(|task| task.bytes as f32).sum();
            tiling.credit += bytes * program.costs.byte / 4.0;
        }
        let cost = PLANNING[0] + PLANNING[1] * batch.records.len() as f32;
        if tiling.credit >= cost.max(2.0 * tiling.planning) || self.room.is_eager {
            let start = Instant::now();
            let passes = on_vast(|| Passes::new(program, batch, &mut self.compiler, self.room));
            let race = Race::won_by(Rules::Batches, Way::Guessed);
            tiling.tunings = vec![(race, 0); passes.schedules.len()];
            tiling.passes = Some(passes);
            (tiling.credit, tiling.planning) = (0.0, start.elapsed().as_nanos() as f32);
        }
    }

    /// Runs a program of several phases, in passes where that is faster.
    ///
    /// # Safety
    ///
    /// As for [`Self::run`], and the program is the batch's.
    #[inline(never)]
    pub(super) unsafe fn run_passes(
        &mut self,
        (program, tiling): (&mut Program, &mut Tiling),
        batch: &Batch,
        threshold: f32,
    ) -> Result<(), Box<Failure>> {
        self.plan_passes(program, tiling, batch, threshold);
        let mut next = 0;
        let (passes, schedules) = match &mut tiling.passes {
            Some(it) => (&mut it.passes[..], &it.schedules[..]),
            None => (&mut [][..], &[][..]),
        };
        for pass in passes {
            let ((race, runs), (schedule, bytes)) = (
                &mut tiling.tunings[pass.schedule],
                &schedules[pass.schedule],
            );
            let (Range { mut start, end }, way) = (pass.phases.clone(), race.next);
            // SAFETY: as the caller promises, and the phases before these have ended.
            unsafe { self.run_phases(program, next..start, batch, threshold, &mut [])? };
            let (began, epoch) = (Instant::now(), self.tuner.epoch);
            while start < end && (way == Way::Plain || !self.may_tile(program, pass, start, batch))
            {
                pass.release(program);
                // SAFETY: as above.
                unsafe { self.run_phases(program, start..start + 1, batch, threshold, &mut [])? };
                start += 1;
            }
            if start < end {
                pass.prepare(program, way, &mut self.compiler, &self.tuner);
                // SAFETY: as above, and `plan_passes` has seen that the pass is right for the batch.
                unsafe { self.run_pass(program, (pass, start), schedule, batch)? };
            }
            let is_whole = start == pass.phases.start || way == Way::Plain;
            *runs += usize::from(is_whole);
            if is_whole && *runs > UNRACED && !self.room.is_eager {
                let (time, tuner) = (began.elapsed().as_nanos() as f32, &self.tuner);
                race.follow((time, 1), epoch == tuner.epoch, || {
                    let works = program.phases[pass.phases.clone()]
                        .iter()
                        .map(|phase| phase.work);
                    let plain = works.filter(|work| work.is_finite()).sum::<f32>()
                        / self.room.threads as f32;
                    // Its first launches were timed cold, which matters only if the data fits the cache.
                    let is_clear = *bytes > tuner.limits.cache && time < 0.7 * plain;
                    let mut stages = program.stages[pass.stages(program)].iter();
                    let differs = stages.any(|stage| {
                        let tuning = &tuner.tunings[stage.tuning];
                        Way::Guessed.shape(tuning) != Way::Tuned.shape(tuning)
                    });
                    [
                        (!is_clear).then_some(Way::Plain),
                        Some(Way::Guessed),
                        differs.then_some(Way::Tuned),
                    ]
                    .into_iter()
                    .flatten()
                });
            }
            next = end;
        }
        // SAFETY: as the caller promises, and the earlier phases have ended.
        unsafe {
            self.run_phases(
                program,
                next..program.phases.len(),
                batch,
                threshold,
                &mut [],
            )
        }
    }

    /// Whether the rest of a pass can be tiled from a phase on. A kernel first runs once by itself, to
    /// find its form, and the tuner's races go on as usual.
    fn may_tile(
        &mut self,
        program: &mut Program,
        pass: &mut Pass,
        first: usize,
        batch: &Batch,
    ) -> bool {
        let rest = first..pass.phases.end;
        for phase in rest.clone() {
            if self.refresh(program, phase, batch) {
                pass.prepared_for = None;
            }
        }
        let mut stages = program.stages[program.phases[first].stages.clone()].iter();
        let is_known = stages.all(|stage| self.tuner.tunings[stage.tuning].cost.is_some());
        (is_known || self.room.is_eager)
            && rest.len() > 1
            && program.phases[rest]
                .iter()
                .all(|phase| phase.race.is_none())
    }

    /// # Safety
    ///
    /// As for [`Self::run`]. The program is the batch's, the pass is prepared, its watches hold, and the phases before
    /// `first` have ended.
    unsafe fn run_pass(
        &mut self,
        program: &Program,
        (pass, first): (&Pass, usize),
        schedule: &Schedule,
        batch: &Batch,
    ) -> Result<(), Box<Failure>> {
        let phases = first..pass.phases.end;
        self.stamp += 1;
        self.tiled_passes += 1;
        let run = Run {
            program,
            batch,
            words: batch.words[batch.records[0].words.start..].as_ptr().cast(),
            // Every piece of a reduction is whole blocks, so no room is used.
            values: Some(std::ptr::null_mut()),
            failures: &self.failures,
            stamp: self.stamp,
        };
        let first_task = program.phases[first].tasks.start;
        let skipped = pass.steps.partition_point(|step| step.task < first_task);
        let run_unit = |unit: [usize; 2], local: &mut Local| {
            schedule.walk(unit, skipped, &mut |step, positions| {
                let (task, stage) = (
                    &run.program.tasks[pass.steps[step].task],
                    pass.steps[step].stage,
                );
                // SAFETY: the schedule has each position once, after all that it depends on.
                unsafe {
                    match stage {
                        Some(stage) => {
                            _ = run.step(task, &run.program.stages[stage], positions, local)
                        }
                        None => {
                            transfer::run(run.batch, &run.batch.records[task.record], positions)
                        }
                    }
                }
            })
        };
        for units in &schedule.forks {
            let threads = self.pool.threads().min(units.len());
            let each = units.len().div_ceil(threads);
            if threads == 1 {
                (units.iter()).for_each(|&unit| run_unit(unit, self.pool.own()));
                continue;
            }
            let fork = Fork {
                threads,
                units: each as u32,
                unit_time: Duration::from_nanos(schedule.items(units[0]) as u64),
                ..Fork::default()
            };
            self.pool
                .run(fork, [std::ptr::null(); 2], |local, block, unit| {
                    let own = block * units.len() / threads..(block + 1) * units.len() / threads;
                    if let Some(&unit) = units[own].get(unit as usize) {
                        run_unit(unit, local);
                    }
                });
        }
        for phase in program.phases[phases.clone()]
            .iter()
            .filter(|phase| phase.reduces)
        {
            // SAFETY: all of the phase has run.
            unsafe { self.results.finish(&run, phase, &mut self.pool) };
        }
        self.failures.take().inspect_err(|_| {
            let last = &program.tasks[program.phases[phases.end - 1].tasks.end - 1];
            let stages = program.stages[last.stages.clone()].last();
            self.finished_transfers = 1 + stages.map_or(last.record, |stage| stage.record);
        })
    }
}

impl Pass {
    fn stages(&self, program: &Program) -> Range<usize> {
        let phases = &program.phases[self.phases.clone()];
        phases[0].stages.start..phases[phases.len() - 1].stages.end
    }

    /// Gives its stages the code for a way to tile them, and each reduction a stack of its own.
    fn prepare(&mut self, program: &mut Program, way: Way, compiler: &mut Compiler, tuner: &Tuner) {
        if self.prepared_for.replace(way) != Some(way) {
            let (stages, mut stacks) = (self.stages(program), 0);
            for stage in &mut program.stages[stages] {
                stage.settle(way.shape(&tuner.tunings[stage.tuning]), compiler);
                stage.stack = stacks;
                stacks += usize::from(stage.kernel.reduction.is_some());
            }
        }
        self.has_changed_stages = true;
    }

    /// Has its phases scheduled afresh before they next run by themselves.
    fn release(&mut self, program: &mut Program) {
        self.prepared_for = None;
        if std::mem::take(&mut self.has_changed_stages) {
            (program.phases[self.phases.clone()].iter_mut()).for_each(|phase| phase.epoch = 0);
        }
    }
}
