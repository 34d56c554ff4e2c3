//! A plan as the CPU runs it. It is written only when a choice changes, so in a steady loop every
//! core reads it from its own cache.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use isotach_compiler::{Axes, Form};

use super::costs::Costs;
use super::fusion::Fuser;
use super::grid::TILE_ROWS;
use super::order::by_order;
use super::serial;
use super::share::Place;
use super::split::{Load, Split, UNIT_TIME};
use super::transfer;
use super::tree::SHEET_BLOCKS;
use crate::cpu::code::{Code, Compiler, Copies, Joins};
use crate::cpu::machine::Seats;
use crate::cpu::pool::Fork;
use crate::cpu::scalars::Scalars;
use crate::cpu::tuning::{Class, MOST_ENTRANTS, Options, Probe, Tuner};
use crate::launch::kernel::{ACCUMULATORS, BLOCK, Kernel, MAX_RANK};
use crate::launch::liveness::DeadFill;
use crate::launch::plan::{Group, Plan};
use crate::launch::planner;
use crate::launch::record::{Batch, Dispatch, Word, Work};
use crate::tune::{Parameter, Shape, Tuning};

/// The bytes of one tile of fused launches: half of a second-level cache. Tiles that fit the first
/// level are slower, as each launch's run through memory ends before the prefetchers are up to speed.
const TILE_BYTES: usize = 256 << 10;
/// The most items between two looks at whether another thread has failed.
const LONGEST_TILE: usize = 1 << 16;
/// The most stages of a phase that are timed at once.
pub const MOST_TRIALS: usize = 16;
/// From this size, a fill or a copy is run by the threads that will use its pages.
const PLACED_BYTES: usize = 128 << 10;
/// A task has outgrown its race at this many times the most work that it can have had there, but
/// not below these nanoseconds, which a first, cold launch may take.
const OUTGROWN: f32 = 4.0;
const LEAST_OUTGROWN: f32 = 100_000.0;

/// The phases, their tasks, and those tasks' launches, each in order.
pub struct Program {
    pub phases: Vec<Phase>,
    pub tasks: Vec<Task>,
    pub stages: Vec<Stage>,
    /// Whether each group is a phase of its own, to be timed.
    pub is_profiled: bool,
    pub costs: Costs,
    /// The fills that it leaves out.
    pub dead_fills: Vec<DeadFill>,
    /// The runs after which it is worth making again, with more of it fused.
    pub patience: u32,
}

/// What a program is made with.
pub struct Planner<'a> {
    pub compiler: &'a mut Compiler,
    pub costs: Costs,
    pub tuner: &'a mut Tuner,
    pub tuning: &'a mut Tuning,
}

/// Independent tasks, which share one fork and join.
#[derive(Default)]
pub struct Phase {
    pub tasks: Range<usize>,
    pub stages: Range<usize>,
    /// The first of the plan's groups in it, and whether the phase before has part of that too.
    pub group: usize,
    pub is_sequel: bool,
    pub reduces: bool,
    pub has_scalars: bool,
    pub has_counts: bool,
    /// The subject of its one task, while the tuner tries shapes on that.
    pub race: Option<usize>,
    /// The tuner's epoch when the rest was worked out.
    pub epoch: u64,
    /// The nanoseconds that one thread would take. Infinite if the phase must fork.
    pub work: f32,
    pub fork: Fork,
    /// Whether its units may run in the [`returning`](super::split::returning) order.
    pub may_return: bool,
    /// Whether a stage is timed.
    pub is_trial: bool,
    /// Whether the caller alone would run each stage in [one span](serial::is_one_span).
    pub is_plain: bool,
    /// The room for the values of its stages, if it forks.
    pub value_bytes: usize,
}

/// One of the plan's groups.
#[derive(Default)]
pub struct Task {
    /// Its first record.
    pub record: usize,
    /// None for a fill or a copy.
    pub stages: Range<usize>,
    pub rank: usize,
    /// The order of its axes, which its start, its extent and its positions follow.
    pub axes: Axes,
    pub start: [usize; MAX_RANK],
    pub extent: [usize; MAX_RANK],
    /// Its positions, with those that a share skips.
    pub items: usize,
    /// Whether it is one launch whose items are [counted](super::counted) before each run.
    pub is_counted: bool,
    /// Whether it is a share of a reduction, and where that lies.
    pub is_share: bool,
    pub place: Place,
    /// An estimate of the distinct bytes that it touches.
    pub bytes: usize,
    /// Its nanoseconds in the race that chose its shape, if one did.
    pub measured: Option<f64>,
    /// One less than the items, a power of two, that go through all stages together.
    pub tile_mask: usize,
    pub split: Split,
    /// Its part of the units of each block of the phase.
    pub units: Range<u32>,
}

/// One launch, or several that are [fused](super::fusion).
pub struct Stage {
    /// Its record and kernel, or those of its last member.
    pub record: usize,
    pub kernel: &'static Kernel,
    /// Its argument block, counted from the first record's.
    pub words: Range<usize>,
    /// Its number among the phase's reductions.
    pub stack: usize,
    /// If it is counted, the items that it was last found to have.
    pub count: Option<usize>,
    pub class: Class,
    pub scalars: Scalars,
    pub tuning: usize,
    pub choice: Shape,
    /// The code for that choice, and for each of the probe's entrants.
    pub code: Code,
    pub rivals: [Option<Code>; MOST_ENTRANTS],
    pub joins: Option<Arc<Joins>>,
    pub copies: Option<Arc<Copies>>,
    pub is_timed: bool,
    pub probe: Option<Probe>,
    /// Where in the phase's room its values go, if units cut its blocks.
    pub values: Option<usize>,
    /// If it is fused, its launches by themselves.
    pub members: Vec<Stage>,
}

impl Stage {
    /// One whose code is still to be chosen.
    pub fn new(
        (record, kernel): (usize, &'static Kernel),
        words: Range<usize>,
        (class, scalars): (Class, Scalars),
        planner: &mut Planner,
    ) -> Self {
        let tuning = planner.tuner.find(class, planner.compiler);
        Self {
            record,
            kernel,
            words,
            stack: 0,
            count: None,
            class,
            scalars,
            tuning,
            choice: Shape::default(),
            code: Code::scalar(kernel),
            rivals: Default::default(),
            joins: planner.compiler.joins(class.instance),
            copies: None,
            is_timed: false,
            probe: None,
            values: None,
            members: Vec::new(),
        }
    }

    /// Its launches.
    pub fn records(&self) -> impl Iterator<Item = usize> {
        let earlier = self.members.iter().map(|member| member.record);
        (earlier.filter(|&record| record != self.record)).chain([self.record])
    }

    /// Has it run untimed, in one shape.
    pub fn settle(&mut self, choice: Shape, compiler: &mut Compiler) {
        self.choice = choice;
        self.code = compiler.code(self.kernel, self.class.instance, self.choice, None);
        (self.is_timed, self.probe, self.values) = (false, None, None);
    }
}

impl Phase {
    /// Whether it goes to several threads, given the least work that is worth a fork.
    #[inline]
    pub fn forks(&self, threshold: f32) -> bool {
        self.fork.threads > 1 && self.work > threshold
    }
}

impl Task {
    /// Whether one thread that runs all of it has each reduction in one sheet, and so can finish it.
    #[inline]
    pub fn fits_a_sheet(&self) -> bool {
        !self.is_share
            && self.items <= SHEET_BLOCKS * BLOCK
            && self.items.saturating_sub(1) <= self.tile_mask
    }

    /// The items that it runs.
    pub fn own_items(&self) -> usize {
        self.items - self.place.skipped
    }

    /// Whether it is far more work than its shape was measured on, as it may be with longer rows
    /// or another argument. It must not then be held to a few threads.
    fn has_outgrown(&self, work: f32, threads: usize) -> bool {
        let most = |time| (OUTGROWN * time as f32 * threads as f32).max(LEAST_OUTGROWN);
        self.measured.is_some_and(|time: f64| work > most(time))
    }
}

impl Program {
    /// The program of `plan`, with every phase still to be [scheduled](Self::schedule). Its launches
    /// are fused where so many runs would pay for that.
    #[cold]
    pub fn new(
        batch: &Batch,
        plan: &Plan,
        (is_profiled, runs): (bool, f32),
        mut planner: Planner,
    ) -> Self {
        let mut fuser = Fuser::new(batch, runs, &mut planner);
        let dead_fills = if is_profiled {
            Vec::new()
        } else {
            fuser.dead_fills()
        };
        let mut without_fills = Plan::default();
        let mut plan = plan;
        if !dead_fills.is_empty() {
            let skipped = Vec::from_iter(dead_fills.iter().map(|fill| fill.record));
            planner::Planner::default().plan_without(*batch, &skipped, &mut without_fills);
            plan = &without_fills;
        }
        let mut program = Self {
            phases: Vec::new(),
            tasks: Vec::with_capacity(plan.groups.len()),
            stages: Vec::with_capacity(batch.records.len()),
            is_profiled,
            costs: planner.costs,
            dead_fills,
            patience: 0,
        };
        let mut threads_before = None;
        let parts = |(number, group)| {
            let parts = by_order(batch, group, planner.compiler)
                .into_iter()
                .enumerate();
            parts.map(move |(part, group)| (number, part > 0, group))
        };
        for (number, is_sequel, group) in
            Vec::from_iter(plan.groups.iter().enumerate().flat_map(parts))
        {
            let (task, first_stage) = (program.tasks.len(), program.stages.len());
            let race = program.add_task(batch, &group, &mut fuser, &mut planner);
            let stages = &mut program.stages[first_stage..];
            // A phase has one count of threads, and a racing task must be timed alone.
            let threads = (stages.first()).and_then(|stage| stage.class.pins[Parameter::Threads]);
            let is_apart =
                group.barrier || is_profiled || race.is_some() || threads != threads_before;
            if is_apart
                || program
                    .phases
                    .last()
                    .is_none_or(|phase| phase.race.is_some())
            {
                program.phases.push(Phase {
                    tasks: task..task,
                    stages: first_stage..first_stage,
                    group: number,
                    is_sequel,
                    race,
                    ..Phase::default()
                });
            }
            let phase = program.phases.last_mut().expect("there is one by now");
            phase.tasks.end += 1;
            phase.stages.end += stages.len();
            threads_before = threads;
        }
        for phase in &mut program.phases {
            let stages = &mut program.stages[phase.stages.clone()];
            let reductions = stages.iter_mut().filter(|s| s.kernel.reduction.is_some());
            (reductions.enumerate()).for_each(|(k, stage)| stage.stack = k);
            phase.reduces = stages.iter().any(|stage| stage.kernel.reduction.is_some());
            phase.has_scalars = stages.iter().any(|stage| stage.scalars.exist());
            phase.has_counts = (program.tasks[phase.tasks.clone()].iter()).any(|it| it.is_counted);
        }
        program.patience = fuser.patience();
        program
    }

    /// Returns the task's subject, if that is racing.
    fn add_task(
        &mut self,
        batch: &Batch,
        group: &Group,
        fuser: &mut Fuser,
        planner: &mut Planner,
    ) -> Option<usize> {
        let Planner {
            compiler,
            tuner,
            tuning,
            ..
        } = planner;
        let mut task = Task {
            record: group.records.start,
            stages: self.stages.len()..self.stages.len(),
            bytes: group.bytes,
            ..Task::default()
        };
        let (mut records, mut launches, mut stages) = (Vec::new(), Vec::new(), Vec::new());
        for index in group.records.clone() {
            let record = &batch.records[index];
            if let Work::Launch(launch) = &record.work {
                records.push(index);
                launches.push(launch);
                let instance = compiler.instance(batch, record, launch);
                stages.push(Class::new(batch, record, launch, group, instance));
            }
        }
        let mut options = Options {
            stages,
            limits: &tuner.limits,
            compiler,
        };
        let is_sized = |launch: &&Dispatch| launch.items > 0 && !launch.is_counted();
        let subject = launches
            .first()
            .is_some_and(is_sized)
            .then(|| tuning.subject(&launches, &mut options));
        let pins =
            subject.map_or_else(Shape::default, |subject| tuning.subjects[subject].race.next);
        task.measured = subject.and_then(|subject| tuning.subjects[subject].measured());
        let (classes, mut stages) = (options.stages, Vec::new());
        for ((index, launch), class) in records.into_iter().zip(launches).zip(classes) {
            let (record, first_word) = (&batch.records[index], batch.records[0].words.start);
            let kernel = launch.kernel;
            (task.rank, task.items) = (kernel.rank, launch.items);
            // The host has counted a share.
            task.is_counted = launch.is_counted() && launch.share_end.is_none();
            task.axes = class.instance.axes;
            (task.start, task.extent) = (
                task.axes.arrange(launch.start),
                task.axes.arrange(launch.extent),
            );
            if let Some(share) = launch.share() {
                (task.is_share, task.place) = (true, Place::at(share.start));
                task.items += task.place.skipped;
            }
            let scalars = Scalars::new(batch, record, kernel.has_team);
            let class = Class {
                magnitudes: scalars.magnitudes(&batch.words[record.words.clone()]),
                pins,
                ..class
            };
            let words = record.words.start - first_word..record.words.end - first_word;
            let threads = planner.tuner.limits.threads;
            stages.push(Stage {
                copies: (planner.compiler).copies((batch, record, launch), class.instance, threads),
                ..Stage::new((index, kernel), words, (class, scalars), planner)
            });
        }
        self.stages.extend(fuser.fuse(stages, planner));
        task.stages.end = self.stages.len();
        self.tasks.push(task);
        subject.filter(|&subject| planner.tuning.subjects[subject].race.is_running)
    }

    /// Moves a phase's stages to the tunings for other pins.
    pub fn pin(&mut self, phase: usize, pins: Shape, compiler: &mut Compiler, tuner: &mut Tuner) {
        let phase = &mut self.phases[phase];
        for stage in &mut self.stages[phase.stages.clone()] {
            if std::mem::replace(&mut stage.class.pins, pins) != pins {
                stage.tuning = tuner.find(stage.class, compiler);
                phase.epoch = 0;
            }
        }
    }

    /// Moves a phase's stages to the tunings for their present scalars. `words` start with the
    /// first record's.
    #[inline]
    pub fn reclassify(
        &mut self,
        phase: usize,
        words: &[Word],
        compiler: &mut Compiler,
        tuner: &mut Tuner,
    ) {
        let phase = &mut self.phases[phase];
        for stage in &mut self.stages[phase.stages.clone()] {
            let now = stage.scalars.magnitudes(&words[stage.words.clone()]);
            if now != stage.class.magnitudes {
                stage.class.magnitudes = now;
                stage.tuning = tuner.find(stage.class, compiler);
                phase.epoch = 0;
            }
        }
    }

    /// Brings a phase up to date with the tuner.
    #[cold]
    pub fn schedule(
        &mut self,
        phase: usize,
        batch: &Batch,
        compiler: &mut Compiler,
        tuner: &Tuner,
        seats: &Seats,
    ) {
        let phase = &mut self.phases[phase];
        let stages = &mut self.stages[phase.stages.clone()];
        let timed = choose(stages, batch, compiler, tuner);
        let forced = stages
            .iter()
            .filter_map(|s| s.choice[Parameter::Threads])
            .max();
        let has_outgrown = |task: &Task| {
            let costs = self.stages[task.stages.clone()].iter();
            let cost: Option<f32> = costs.map(|stage| tuner.tunings[stage.tuning].cost).sum();
            let moving = self.costs.byte * task.bytes as f32;
            let work = cost.map_or(moving, |cost| cost * task.items as f32);
            task.has_outgrown(work, seats.all.len())
        };
        let forced = forced.filter(|_| !self.tasks[phase.tasks.clone()].iter().any(has_outgrown));
        let spins = self.stages[phase.stages.clone()]
            .iter()
            .any(|stage| stage.class.instance.spins);
        let most = if spins { 1 } else { seats.all.len() };
        let threads = forced.map_or(most, |n| (n as usize).clamp(1, most));

        let (mut work, mut useful, mut local) = (0.0, 1, false);
        (phase.value_bytes, phase.is_plain) = (0, true);
        for task in &mut self.tasks[phase.tasks.clone()] {
            let stages = &mut self.stages[task.stages.clone()];
            let load = if stages.is_empty() {
                let (items, cost, least) =
                    transfer::estimate(batch, &batch.records[task.record], self.costs.byte);
                local |= task.bytes >= PLACED_BYTES && seats.span_domains();
                task.items = items;
                Load {
                    items,
                    cost,
                    launches: 1,
                    least,
                    reduces: false,
                }
            } else {
                let load = load(task, stages, tuner, threads);
                task.tile_mask = match tuner.limits.in_order {
                    true => usize::MAX,
                    false => tile(task, stages, &load) - 1,
                };
                load
            };
            // Code that has its atomics to itself must have just one unit.
            task.split = match stages
                .iter()
                .any(|stage| stage.choice.has(Parameter::Alone))
                && most > 1
            {
                true => Split::whole(load.items),
                false => Split::new(load, threads),
            };
            for stage in &mut *stages {
                let reduction = stage.kernel.reduction.as_ref();
                stage.values = reduction.filter(|_| task.split.cuts_blocks()).map(|r| {
                    let bytes = task.items.next_multiple_of(BLOCK) * r.size;
                    phase.value_bytes += bytes;
                    phase.value_bytes - bytes
                });
            }
            phase.is_plain &= serial::is_one_span(task, stages);
            if task.items > 0 {
                work += load.cost * task.items as f32;
            }
            useful = useful.max(task.split.useful_threads());
        }

        let (threads, mut units) = (threads.min(useful), 0);
        for task in &mut self.tasks[phase.tasks.clone()] {
            task.units = units..units + task.split.units(threads).max(1);
            units = task.units.end;
        }
        phase.fork = Fork {
            threads,
            units,
            unit_time: Duration::from_nanos((work / threads as f32 / units as f32) as u64),
            brief: !local && work < 2.0 * UNIT_TIME * threads as f32,
            local,
        };
        // In a longer phase the cache holds too small a share, and an early failure would be found late.
        phase.may_return = work < 1e7;
        // Whether so little work gains from a fork turns on where the threads happen to lie, and on
        // what lies between launches. A race sees neither, so that is left to the timing of batches.
        let is_raced = phase.race.is_some() || self.tasks[phase.tasks.start].measured.is_some();
        let is_marginal = is_raced && work < 2.0 * self.costs.fork;
        let must_fork = local || forced.is_some() && !is_marginal;
        phase.work = if must_fork { f32::INFINITY } else { work };
        (phase.is_trial, phase.epoch) = (timed, tuner.epoch);
    }
}

/// Sets the stages' choices, and says whether any is a trial. A tuning has at most one trial a phase.
fn choose(stages: &mut [Stage], batch: &Batch, compiler: &mut Compiler, tuner: &Tuner) -> bool {
    let (mut on_trial, mut trials) = ([0; MOST_TRIALS], 0);
    for stage in stages {
        let tuning = &tuner.tunings[stage.tuning];
        let has_turn = trials < MOST_TRIALS && !on_trial[..trials].contains(&stage.tuning);
        let items = match &batch.records[stage.record].work {
            Work::Launch(launch) => stage.count.unwrap_or(launch.items),
            _ => 0,
        };
        stage.is_timed = has_turn && items > 0 && tuning.is_on_trial();
        if stage.is_timed {
            on_trial[trials] = stage.tuning;
            trials += 1;
        }
        stage.probe = stage.is_timed.then(|| tuning.probe(items)).flatten();
        stage.choice = tuning.choice();
        let mut code = |shape| {
            compiler.code(
                stage.kernel,
                stage.class.instance,
                shape,
                stage.copies.as_ref(),
            )
        };
        stage.code = code(stage.choice);
        let entrants = stage.probe.iter().flat_map(Probe::entrants);
        for (rival, &candidate) in stage.rivals.iter_mut().zip(entrants) {
            *rival = Some(code(tuning.race.candidates[candidate]));
        }
    }
    trials > 0
}

fn load(task: &Task, stages: &[Stage], tuner: &Tuner, threads: usize) -> Load {
    let cost = |stage: &Stage| tuner.tunings[stage.tuning].cost.unwrap_or(f32::INFINITY);
    let least = |stage: &Stage| match &stage.copies {
        // Heavy items pay for a merge sooner, and must stay easy to steal.
        Some(copies) => ((copies.least_items as f32
            / tuner.tunings[stage.tuning]
                .cost
                .map_or(1.0, |cost| (cost / 4.0).max(1.0))) as usize)
            .max(ACCUMULATORS),
        _ if stage.choice.tile().is_some() || stage.code.is_jammed => {
            task.extent[task.rank - 1].saturating_mul(TILE_ROWS)
        }
        _ if stage.choice.form() == Form::Lanes => ACCUMULATORS,
        // A challenger must not spoil the balance.
        _ if stage.probe.is_some_and(|probe| probe.has_lanes) => {
            ACCUMULATORS.min(task.items / threads / 4)
        }
        _ => 1,
    };
    Load {
        items: task.items,
        cost: stages.iter().map(cost).sum(),
        launches: stages.len(),
        least: stages.iter().map(least).max().unwrap_or(1),
        reduces: stages.iter().any(|stage| stage.kernel.reduction.is_some()),
    }
}

/// The items that go through all of a task's stages together: a power of two, and whole blocks.
fn tile(task: &Task, stages: &[Stage], load: &Load) -> usize {
    let pinned =
        stages[0].class.pins[Parameter::Tile].filter(|_| stages.iter().all(|s| !s.class.may_tile));
    let items = if let (Some(items @ 1..), 2..) = (pinned, stages.len()) {
        BLOCK.max(items as usize)
    } else if stages.len() == 1 || task.bytes <= TILE_BYTES || pinned.is_some() {
        LONGEST_TILE
    } else {
        let items = TILE_BYTES / (task.bytes / task.items.max(1)).max(1);
        1 << items.clamp(BLOCK, LONGEST_TILE).ilog2()
    };
    items.max(load.least).min(1 << 62).next_power_of_two()
}
