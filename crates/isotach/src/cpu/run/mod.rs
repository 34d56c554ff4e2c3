//! Runs batches. A plan becomes a program of phases, each of which is one fork and join or runs on
//! the caller. A phase is cut into units, a unit into tiles, and a tile into spans.

mod costs;
mod failures;
mod grid;
mod program;
mod racing;
mod results;
mod serial;
mod share;
mod split;
#[cfg(test)]
mod tests;
mod transfer;
mod tree;
mod unit;

use std::time::Instant;

pub use unit::SCRATCH;

use super::code::Compiler;
use super::machine::Seats;
use super::memory::Arena;
use super::pool::{Fork, Pool};
use super::tuning::{ForkTuning, Limits, Tuner};
use crate::launch::backend::{Failure, PlanState, Timing};
use crate::launch::plan::Plan;
use crate::launch::record::{Batch, Work};
use crate::tune::Tuning;
use costs::Costs;
use failures::Failures;
use program::{Phase, Planner, Program};
use results::Results;
use serial::Serial;
use unit::{Local, Run};

/// The clock is read for about one batch in this many nanoseconds, and at least one in this many.
const BETWEEN_TIMINGS: f32 = 20_000.0;
const MOST_UNTIMED: u32 = 32;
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
}

/// What the engine keeps for a plan. The program lies apart from what each run changes.
#[repr(C, align(128))]
struct State {
    pace: Pace,
    program: Program,
}

/// When a plan's runs are timed, and what follows from that.
#[repr(align(128))]
struct Pace {
    /// The runs since the last that was timed, and how many there are to be.
    runs: u32,
    period: u32,
    /// The runs, and their nanoseconds, that the tuner has not been told of.
    uncounted: (u32, f32),
    fork: ForkTuning,
    serial: Serial,
}

impl Engine {
    /// An engine whose threads have not started.
    pub fn new(seats: Seats, compiler: Compiler, limits: Limits, tuning: Tuning) -> Self {
        Self {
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
        let State { pace, program } = match known {
            Some(state) if state.program.is_profiled == is_profiled => state,
            _ => self.prepare(batch, plan, state, is_profiled),
        };
        pace.runs += 1;
        let (epoch, threshold) = (self.tuner.epoch(), pace.fork.threshold);
        let start = (pace.runs >= pace.period).then(Instant::now);
        let words = &batch.words[batch.records[0].words.start..];
        // SAFETY: as the caller promises, and the program is the batch's.
        unsafe {
            if pace.serial.is_current(epoch, threshold, words) {
                pace.serial.run((batch, words), self.pool.own())?;
            } else {
                let outcome = self.run_phases(program, batch, threshold, timings);
                pace.serial.follow(program, self.tuner.epoch(), threshold);
                outcome?;
            }
        }
        if let Some(start) = start {
            self.review(program, pace, start.elapsed().as_nanos() as f32, epoch);
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`Self::run`], and the program is the batch's.
    #[inline(never)]
    unsafe fn run_phases(
        &mut self,
        program: &mut Program,
        batch: &Batch,
        threshold: f32,
        timings: &mut [Timing],
    ) -> Result<(), Box<Failure>> {
        for phase in 0..program.phases.len() {
            let timing = timings
                .get_mut(phase)
                .map(|timing| (timing, Instant::now()));
            // SAFETY: as the caller promises, and the earlier phases have ended.
            unsafe {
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
        is_profiled: bool,
    ) -> &'a mut State {
        for record in batch.records {
            if let Work::Launch(launch) = &record.work {
                (self.pool).provide_stack((launch.stack_mib as usize) << 20);
            }
        }
        let known = self.tuner.classes();
        let costs =
            *(self.costs).get_or_insert_with(|| Costs::new(&mut self.pool, &mut self.tuning));
        let planner = Planner {
            compiler: &mut self.compiler,
            threads: self.pool.threads(),
            costs,
            tuner: &mut self.tuner,
            tuning: &mut self.tuning,
        };
        let program = Program::new(batch, plan, is_profiled, planner);
        if self.tuner.classes() > known {
            let (own, workers) = self.pool.locals();
            (workers.chain([own])).for_each(|local| local.provide_for(&program.stages));
        }
        let state = state.insert(Box::new(State {
            program,
            pace: Pace {
                runs: 0,
                period: 1,
                uncounted: (0, BETWEEN_COUNTS),
                fork: ForkTuning::new(self.pool.threads(), costs.fork),
                serial: Serial::default(),
            },
        }));
        state.downcast_mut().expect("the state was just made")
    }

    /// Brings a phase up to date with its scalars and the tuner.
    #[inline(always)]
    fn refresh(&mut self, program: &mut Program, index: usize, batch: &Batch) {
        if program.phases[index].has_scalars {
            let words = &batch.words[batch.records[0].words.start..];
            program.reclassify(index, words, &mut self.compiler, &mut self.tuner);
        }
        if program.phases[index].epoch != self.tuner.epoch() {
            program.schedule(
                index,
                batch,
                &mut self.compiler,
                &self.tuner,
                self.pool.seats(),
            );
        }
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
                    let time = times.map(|entry| entry.1).sum();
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
        if epoch != self.tuner.epoch() {
            // It held a trial, so its time says little.
            pace.period = 1;
            return;
        }
        let phases = program.phases.iter();
        let can_fork = phases.filter(|phase| phase.fork.threads > 1);
        (pace.fork).report(time, runs, can_fork.map(|phase| phase.work));
        pace.period = match pace.fork.is_studying() {
            true => 1,
            false => ((BETWEEN_TIMINGS / time) as u32).clamp(1, MOST_UNTIMED),
        };

        // An argument can make a light kernel heavy, and it must not then stay on one thread.
        let allowance = |phase: &Phase| 4.0 * phase.work + 2000.0;
        if time > 50_000.0 && time > program.phases.iter().map(allowance).sum() {
            (program.stages.iter()).for_each(|stage| self.tuner.doubt(stage.tuning));
        }

        let (uncounted, uncounted_time) = &mut pace.uncounted;
        *uncounted += runs;
        *uncounted_time += time.max(1.0) * runs as f32;
        if *uncounted_time >= BETWEEN_COUNTS {
            for task in &program.tasks {
                for stage in &program.stages[task.stages.clone()] {
                    (self.tuner).count(stage.tuning, task.items as f32 * *uncounted as f32);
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
