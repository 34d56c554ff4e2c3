//! Runs batches. A plan becomes a program of phases, each of which is one fork and join or runs on
//! the caller. A phase is cut into units, a unit into tiles, and a tile into spans.

mod costs;
mod counted;
mod failures;
mod fusion;
mod grid;
mod order;
mod program;
mod racing;
mod results;
mod serial;
mod share;
mod split;
#[cfg(test)]
mod tests;
mod tiling;
mod transfer;
mod tree;
mod unit;

use std::ops::Range;
use std::time::Instant;

pub use tiling::Room;
pub use unit::SCRATCH;

use super::code::Compiler;
use super::machine::Seats;
use super::memory::Arena;
use super::pool::{Fork, Pool};
use super::tuning::{Limits, Threshold, Tuner};
use crate::launch::backend::{Failure, PlanState, Timing};
use crate::launch::plan::Plan;
use crate::launch::record::{Batch, Work};
use crate::tune::{Parameter, Tuning};
use costs::Costs;
use failures::Failures;
use program::{Phase, Planner, Program};
use results::Results;
use serial::Serial;
use tiling::Tiling;
use unit::{Local, Run};

/// The clock is read for about one batch in this many nanoseconds, and at least one in this many.
const BETWEEN_TIMINGS: f32 = 20_000.0;
const MOST_UNTIMED: u32 = 128;
/// The nanoseconds of a plan's work between two reports of it to the tuner.
const BETWEEN_COUNTS: f32 = 1e6;

/// The threads of a device, and what they have learned.
pub struct Engine {
    pool: Pool<Local>,
    compiler: Compiler,
    tuner: Tuner,
    /// The shapes that the table or `ISOTACH_TUNE` fixes.
    pub tuning: Tuning,
    /// Known from the first batch on.
    costs: Option<Costs>,
    failures: Failures,
    results: Results,
    values: Arena,
    stamp: u64,
    /// Whether the last fork ran its blocks from their far ends.
    is_returning: bool,
    /// What launches are tiled for.
    pub room: Room,
    /// See [`Backend::finished_transfers`](crate::launch::backend::Backend::finished_transfers).
    pub finished_transfers: usize,
    tiled_passes: usize,
}

/// What the engine keeps for a plan. The program lies apart from what each run changes.
#[repr(C, align(128))]
struct State {
    pace: Pace,
    program: Program,
    tiling: Tiling,
}

/// When a plan's runs are timed, and what follows from that.
#[repr(align(128))]
struct Pace {
    /// The runs since the last that was timed, and how many there are to be.
    runs: u32,
    period: u32,
    /// The runs up to that one.
    total: u32,
    /// The runs, and their nanoseconds, that the tuner has not been told of.
    uncounted: (u32, f32),
    threshold: Threshold,
    serial: Serial,
}

impl Engine {
    /// An engine whose threads have not started.
    pub fn new(seats: Seats, compiler: Compiler, limits: Limits, tuning: Tuning) -> Self {
        Self {
            room: Room::new(seats.all.len(), limits.cache),
            finished_transfers: 0,
            tiled_passes: 0,
            pool: Pool::new(seats),
            compiler,
            tuner: Tuner::new(limits),
            tuning,
            costs: None,
            failures: Failures::default(),
            results: Results::default(),
            values: Arena::default(),
            stamp: 0,
            is_returning: false,
        }
    }

    /// For tests: how many fused kernels it has compiled, and how many tiled passes it has run.
    pub fn counts(&self) -> [usize; 2] {
        [self.compiler.fused(), self.tiled_passes]
    }

    /// Runs a batch to its end.
    ///
    /// # Safety
    ///
    /// As for [`Backend::run`](crate::launch::backend::Backend::run).
    #[inline]
    pub unsafe fn run(
        &mut self,
        batch: &Batch,
        plan: &Plan,
        state: &mut PlanState,
        timings: &mut [Timing],
    ) -> Result<(), Box<Failure>> {
        let is_profiled = !timings.is_empty();
        let known = state
            .as_mut()
            .and_then(|state| state.downcast_mut::<State>());
        let runs = known.as_ref().map_or(1, |state| state.pace.total);
        let State {
            pace,
            program,
            tiling,
        } = match known {
            Some(it) if it.program.is_profiled == is_profiled && runs < it.program.patience => it,
            _ => self.prepare(batch, plan, state, (is_profiled, runs)),
        };
        pace.runs += 1;
        let (epoch, threshold) = (self.tuner.epoch, pace.threshold.race.next);
        let start = (pace.runs >= pace.period).then(Instant::now);
        let words = &batch.words[batch.records[0].words.start..];
        // SAFETY: as the caller promises, and the program is the batch's.
        unsafe {
            let outcome = if pace.serial.is_current(epoch, threshold, words) {
                pace.serial.run(program, (batch, words), self.pool.own())
            } else {
                let outcome = match program.phases.len() {
                    2.. if !is_profiled && self.compiler.is_native() => {
                        self.run_passes((program, tiling), batch, threshold)
                    }
                    all => self.run_phases(program, 0..all, batch, threshold, timings),
                };
                if !tiling.exists() {
                    pace.serial.follow(program, self.tuner.epoch, threshold);
                }
                outcome
            };
            outcome.inspect_err(|failure| self.make_up_fills(program, batch, failure.record))?;
        }
        if let Some(start) = start {
            self.review(program, pace, start.elapsed().as_nanos() as f32, epoch);
        }
        Ok(())
    }

    /// Runs the fills that were left out for the sake of launches which now cannot end.
    ///
    /// # Safety
    ///
    /// As for [`Self::run`], and the batch has stopped at a record that has failed.
    #[cold]
    unsafe fn make_up_fills(&self, program: &Program, batch: &Batch, failed: usize) {
        for fill in &program.dead_fills {
            let is_passed = fill.record < failed.max(self.finished_transfers);
            if is_passed && fill.overwriter.is_some_and(|launch| launch >= failed) {
                let record = &batch.records[fill.record];
                // SAFETY: as the caller promises, and no record that is to run again reads what was there.
                unsafe { transfer::run(batch, record, 0..record.work.count()) };
            }
        }
    }

    /// # Safety
    ///
    /// As for [`Self::run`]. The program is the batch's, and the phases before these have ended.
    #[inline(never)]
    unsafe fn run_phases(
        &mut self,
        program: &mut Program,
        phases: Range<usize>,
        batch: &Batch,
        threshold: f32,
        timings: &mut [Timing],
    ) -> Result<(), Box<Failure>> {
        for phase in phases {
            let Phase {
                group, is_sequel, ..
            } = program.phases[phase];
            let timing = timings.get_mut(group).map(|timing| {
                let start = if is_sequel {
                    timing.start
                } else {
                    Instant::now()
                };
                (timing, start)
            });
            // SAFETY: as the caller promises, and the earlier phases have ended.
            unsafe {
                if program.phases[phase].has_counts {
                    program.recount(phase, batch, &mut self.compiler, &mut self.tuner);
                }
                match program.phases[phase].race {
                    Some(subject) => self.race_phase(program, (phase, subject), batch, threshold),
                    None => {
                        self.refresh(program, phase, batch);
                        self.run_phase(program, phase, batch, threshold);
                    }
                }
            }
            if let Some((timing, start)) = timing {
                let end = Instant::now();
                *timing = Timing { start, end };
            }
            self.failures.take()?;
        }
        Ok(())
    }

    #[cold]
    fn prepare<'a>(
        &mut self,
        batch: &Batch,
        plan: &Plan,
        state: &'a mut PlanState,
        (is_profiled, runs): (bool, u32),
    ) -> &'a mut State {
        for record in batch.records {
            if let Work::Launch(launch) = &record.work {
                (self.pool).provide_stack((launch.stack_mib as usize) << 20);
            }
        }
        let known = self.tuner.tunings.len();
        let costs =
            *(self.costs).get_or_insert_with(|| Costs::new(&mut self.pool, &mut self.tuning));
        let planner = Planner {
            compiler: &mut self.compiler,
            costs,
            tuner: &mut self.tuner,
            tuning: &mut self.tuning,
        };
        let runs = if self.room.is_eager {
            1e20
        } else {
            runs as f32
        };
        let program = Program::new(batch, plan, (is_profiled, runs), planner);
        if self.tuner.tunings.len() > known {
            let (own, workers) = self.pool.locals();
            (workers.chain([own])).for_each(|local| local.provide_for(&program.stages));
        }
        let state = state.insert(Box::new(State {
            program,
            tiling: Tiling::default(),
            pace: Pace {
                total: 0,
                runs: 0,
                period: 1,
                uncounted: (0, BETWEEN_COUNTS),
                threshold: Threshold::new(self.pool.threads(), costs.fork),
                serial: Serial::default(),
            },
        }));
        state.downcast_mut().expect("the state was just made")
    }

    /// Brings a phase up to date with its scalars and the tuner, and says whether it was not.
    #[inline(always)]
    fn refresh(&mut self, program: &mut Program, index: usize, batch: &Batch) -> bool {
        if program.phases[index].has_scalars {
            let words = &batch.words[batch.records[0].words.start..];
            program.reclassify(index, words, &mut self.compiler, &mut self.tuner);
        }
        let is_stale = program.phases[index].epoch != self.tuner.epoch;
        if is_stale {
            program.schedule(
                index,
                batch,
                &mut self.compiler,
                &self.tuner,
                self.pool.seats(),
            );
        }
        is_stale
    }

    /// # Safety
    ///
    /// As for [`Self::run`], the program is the batch's, and the phase has just been refreshed.
    #[inline(always)]
    unsafe fn run_phase(&mut self, program: &Program, index: usize, batch: &Batch, threshold: f32) {
        let words = &batch.words[batch.records[0].words.start..];
        let phase = &program.phases[index];
        self.stamp += 1;
        let run = Run {
            program,
            batch,
            words: words.as_ptr().cast(),
            // The caller alone needs no room for values.
            values: (phase.forks(threshold))
                .then(|| self.values.reserve(phase.value_bytes).ok())
                .flatten(),
            failures: &self.failures,
            stamp: self.stamp,
        };
        // SAFETY: as the caller promises, and each task runs once, whole or in its split's units.
        unsafe {
            if run.values.is_some() {
                self.is_returning = !self.is_returning && phase.may_return;
                fork(&mut self.pool, run, phase, self.is_returning);
            } else {
                for task in &program.tasks[phase.tasks.clone()] {
                    run.task(task, 0..task.items, self.pool.own());
                }
            }
            if phase.reduces {
                self.results.finish(&run, phase, &mut self.pool);
            }
        }
        if phase.is_trial {
            self.learn(program, phase);
        }
    }

    /// Hands a trial's timings to the tuner.
    #[cold]
    fn learn(&mut self, program: &Program, phase: &Phase) {
        let (own, workers) = self.pool.locals();
        for worker in workers.filter(|local| local.pieces.len() + local.times.len() > 0) {
            own.pieces.append(&mut worker.pieces);
            own.times.append(&mut worker.times);
        }
        (own.pieces).sort_unstable_by_key(|piece| (piece.record, piece.position));
        for task in &program.tasks[phase.tasks.clone()] {
            for stage in &program.stages[task.stages.clone()] {
                if stage.is_timed && !self.failures.any() {
                    let before = |record| own.pieces.partition_point(|p| p.record < record);
                    let pieces = &own.pieces[before(stage.record)..before(stage.record + 1)];
                    let times = own.times.iter().filter(|entry| entry.0 == stage.record);
                    let mut time: f32 = times.map(|entry| entry.1).sum();
                    // It has kept idle the threads that the others could have had.
                    if stage.choice.has(Parameter::Alone) {
                        time *= (time / program.costs.fork)
                            .clamp(1.0, self.tuner.limits.threads as f32);
                    }
                    (self.tuner.change(stage.tuning)).report(task.own_items(), pieces, time);
                }
            }
        }
        own.pieces.clear();
        own.times.clear();
    }

    /// Acts on the nanoseconds of a run that began in `epoch`.
    #[inline(never)]
    fn review(&mut self, program: &Program, pace: &mut Pace, time: f32, epoch: u64) {
        let runs = std::mem::take(&mut pace.runs);
        pace.total = (pace.total + runs).min(1 << 30);
        if epoch != self.tuner.epoch {
            // It held a trial, so its time says little.
            pace.period = 1;
            return;
        }
        let phases = program.phases.iter();
        let can_fork = phases.filter(|phase| phase.fork.threads > 1);
        (pace.threshold).report((time, runs), can_fork.map(|phase| phase.work));
        pace.period = match pace.threshold.race.is_running {
            true => 1,
            false => ((BETWEEN_TIMINGS / time) as u32).clamp(1, MOST_UNTIMED),
        };

        // An argument can make a light kernel heavy, and it must not then stay on one thread.
        let allowance = |phase: &Phase| 4.0 * phase.work + 2000.0;
        let is_slow = time > 50_000.0 && time > program.phases.iter().map(allowance).sum();
        if is_slow && !self.tuner.limits.in_order {
            (program.stages.iter()).for_each(|stage| self.tuner.change(stage.tuning).doubt());
        }

        let (uncounted, uncounted_time) = &mut pace.uncounted;
        *uncounted += runs;
        *uncounted_time += time.max(1.0) * runs as f32;
        if *uncounted_time >= BETWEEN_COUNTS {
            for task in &program.tasks {
                for stage in &program.stages[task.stages.clone()] {
                    let items = task.items as f32 * *uncounted as f32;
                    self.tuner.epoch += u64::from(self.tuner.tunings[stage.tuning].count(items));
                }
            }
            pace.uncounted = (0, 0.0);
        }
    }
}

/// # Safety
///
/// `run` is of `phase`, has room for its values, and has run none of it.
#[inline(never)]
unsafe fn fork(pool: &mut Pool<Local>, run: Run, phase: &Phase, is_returning: bool) {
    let tasks = &run.program.tasks[phase.tasks.clone()];
    let first = run.program.stages.get(phase.stages.start);
    let words = run
        .words
        .wrapping_add(first.map_or(0, |stage| stage.words.start));
    let hints = [words.cast(), words.wrapping_add(16).cast()];
    let Fork { threads, units, .. } = phase.fork;
    pool.run(phase.fork, hints, move |local, block, unit| {
        let unit = if is_returning {
            split::returning(unit, units)
        } else {
            unit
        };
        let task = &tasks[tasks.partition_point(|task| task.units.end <= unit)];
        let range = task.split.unit(threads, block, unit - task.units.start);
        // SAFETY: the pool runs each unit once.
        unsafe { run.task(task, range, local) };
    });
}
