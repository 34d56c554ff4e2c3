//! Makes one stage of neighbouring launches of a task, whose items then pass their values in registers.
//!
//! Its routine only ever gives up, and never fails. The members then run that span item by item, and
//! those before the one that fails run the rest of the range by themselves.

use super::program::{Planner, Stage};
use crate::cpu::code::{Fusion, Recipe};
use crate::cpu::tuning::Class;
use crate::launch::fusion::word_maps;
use crate::launch::liveness::{DeadFill, Liveness};
use crate::launch::planner::bytes_used;
use crate::launch::record::{Batch, Dispatch, Mode, Record, Use, Work};

/// Beyond these, a fused kernel would take long to compile, or run short of registers.
const MOST_MEMBERS: usize = 8;
const MOST_STATEMENTS: usize = 600;
const MOST_BUFFERS: usize = 12;
/// The nanoseconds that it takes to call a routine.
const CALL_TIME: f32 = 15.0;
/// A byte that is stored to memory takes at least this many times as long as one in the cache.
const MEMORY_PRICE: f32 = 8.0;

/// Fuses the tasks of one program.
pub struct Fuser<'a> {
    batch: &'a Batch<'a>,
    /// Absent if nothing is to be fused or left out.
    liveness: Option<Liveness>,
    /// The runs of the plan that fusion could have sped up, and has not yet been credited with.
    runs: f32,
    /// The least debt of what is not yet worth fusing, and what all of that would save in a run.
    debt: f32,
    missed: f32,
}

fn launch_of(record: &Record) -> &Dispatch {
    match &record.work {
        Work::Launch(launch) => launch,
        _ => unreachable!("a stage is a launch"),
    }
}

impl<'a> Fuser<'a> {
    /// One for a batch whose plan will have had so many runs since its program was last made.
    pub fn new(batch: &'a Batch<'a>, runs: f32, planner: &mut Planner) -> Self {
        let compiler = &mut *planner.compiler;
        let liveness = (batch.records.len() > 1 && compiler.is_native()).then(|| {
            Liveness::new(batch, &mut |launch, word| {
                compiler.always_stores(launch, word)
            })
        });
        Self {
            batch,
            liveness,
            runs,
            debt: f32::INFINITY,
            missed: f32::MIN_POSITIVE,
        }
    }

    /// The further runs after which the program is worth making again.
    pub fn patience(&self) -> u32 {
        (self.debt / self.missed).max(2.0 * self.runs) as u32
    }

    /// The fills to leave out. There are none in a plan's first run, whose buffers have fresh pages:
    /// a launch that was the first to touch those could not be timed.
    pub fn dead_fills(&mut self) -> Vec<DeadFill> {
        let fills = self.liveness.as_ref().map_or(&[][..], |it| &it.dead_fills);
        if self.runs > 1.0 || fills.is_empty() {
            return fills.to_vec();
        }
        self.debt = 0.0;
        Vec::new()
    }

    /// The stages of a task, with as many fused as are worth it.
    pub fn fuse(&mut self, stages: Vec<Stage>, planner: &mut Planner) -> Vec<Stage> {
        let (mut fused, all) = (Vec::new(), stages.len());
        let mut stages = stages.into_iter();
        while let count @ 1.. = self.longest_run(stages.as_slice(), planner) {
            let mut members = Vec::from_iter(stages.by_ref().take(count));
            match self.join(&members, members.len() == all, planner) {
                Some(stage) => {
                    (members.iter_mut()).for_each(|it| it.settle(it.choice, planner.compiler));
                    fused.push(Stage { members, ..stage });
                }
                None => fused.extend(members),
            }
        }
        fused
    }

    /// How many of the first stages to take together.
    fn longest_run(&self, stages: &[Stage], planner: &Planner) -> usize {
        let (mut statements, mut buffers) = (0, Vec::new());
        for (count, stage) in stages.iter().take(MOST_MEMBERS).enumerate() {
            let record = &self.batch.records[stage.record];
            let accesses = self.batch.accesses_of(record);
            let Some((size, has_loop)) = planner.compiler.weight(stage.class.instance) else {
                return count.max(1);
            };
            statements += size;
            for access in accesses
                .iter()
                .filter(|access| access.bytes > access.element)
            {
                isotach_compiler::ir::intern(&mut buffers, (access.allocation, access.offset));
            }
            // A walk along a row of its own, or across the rows, wants a form or tiles of its own.
            let wanders = accesses
                .iter()
                .any(|a| a.usage != Use::Own && a.bytes > a.element);
            let is_apart = has_loop && wanders || stage.class.strided;
            let launch = launch_of(record);
            let is_full = statements > MOST_STATEMENTS || buffers.len() > MOST_BUFFERS;
            if is_apart || is_full || launch.share_end.is_some() || launch.items == 0 {
                return count.max(1);
            } else if stage.kernel.reduction.is_some() {
                return count + 1;
            }
        }
        stages.len().min(MOST_MEMBERS)
    }

    /// The stage that stands for some members, once it is worth compiling.
    fn join(&mut self, members: &[Stage], is_alone: bool, planner: &mut Planner) -> Option<Stage> {
        let ([first, .., last], Some(liveness)) = (members, &self.liveness) else {
            return None;
        };
        let batch = self.batch;
        let records = Vec::from_iter(members.iter().map(|stage| &batch.records[stage.record]));
        let maps = word_maps(batch, &records);
        let mut buffers: Vec<Buffer> = Vec::new();
        let mut moved = 0;
        for (record, map) in records.iter().zip(&maps) {
            for (k, access) in batch.accesses_of(record).iter().enumerate() {
                let Some(&word) = map.get(access.word as usize) else {
                    continue;
                };
                let bytes = bytes_used(record, access);
                let known = buffers.iter().position(|buffer| buffer.word == word);
                let at = known.unwrap_or(buffers.len());
                buffers.extend(known.is_none().then_some(Buffer {
                    word,
                    bytes,
                    is_loaded: !access.is_write_only,
                    written: None,
                    is_dead: false,
                }));
                let buffer = &mut buffers[at];
                buffer.written = buffer
                    .written
                    .max((access.mode != Mode::Read).then_some(access.bytes));
                // A shorter part with the same start says nothing of the rest.
                buffer.is_dead =
                    liveness.is_dead_after(record, k) && buffer.written <= Some(access.bytes);
                moved += bytes
                    * (usize::from(!access.is_write_only) + usize::from(access.mode != Mode::Read));
            }
        }
        let total = |is_counted: fn(&Buffer) -> bool| -> usize {
            (buffers
                .iter()
                .filter(|it| is_counted(it))
                .map(|it| it.bytes))
            .sum()
        };
        let (loaded, stored) = (total(|it| it.is_loaded), total(Buffer::is_stored));
        // Unfused, the members share the cache, but their temporaries still reach memory in the end.
        let mut saved = moved.saturating_sub(loaded + stored) as f32 / 2.0;
        if total(|_| true) > planner.tuner.limits.cache / 2 {
            saved += MEMORY_PRICE * total(Buffer::is_temporary) as f32;
        }
        let gain = saved * planner.costs.byte + CALL_TIME * (members.len() - 1) as f32;

        let offset = |stage: &Stage| stage.words.start - first.words.start;
        let parts = members.iter().zip(maps);
        let temporaries = buffers.iter().filter(|it| it.is_temporary());
        let recipe = Recipe {
            members: (parts.map(|(stage, map)| (stage.class.instance, offset(stage), map)))
                .collect(),
            temporaries: temporaries.map(|it| it.word).collect(),
        };
        let kernels = Vec::from_iter(members.iter().map(|stage| stage.kernel));
        let instance = match planner.compiler.fuse(recipe, &kernels, gain * self.runs) {
            Fusion::Ready(instance) => instance,
            Fusion::Refused => return None,
            Fusion::Owes(debt) => {
                (self.debt, self.missed) = (self.debt.min(debt), self.missed + gain);
                return None;
            }
        };
        let touched = total(|it| it.is_loaded || it.is_stored());
        let class = Class {
            instance,
            // A fused kernel runs its items in order.
            may_tile: false,
            ..first.class
        };
        let class = class.moving(is_alone.then_some([touched, stored]));
        let words = first.words.start..last.words.end;
        Some(Stage::new(
            (last.record, last.kernel),
            words,
            (class, first.scalars),
            planner,
        ))
    }
}

/// What a fused kernel does with one of its arguments.
struct Buffer {
    /// Where its address is.
    word: usize,
    bytes: usize,
    is_loaded: bool,
    /// The length in bytes of the longest part by which it is written.
    written: Option<usize>,
    is_dead: bool,
}

impl Buffer {
    fn is_stored(&self) -> bool {
        self.written.is_some() && !self.is_dead
    }

    fn is_temporary(&self) -> bool {
        self.written.is_some() && self.is_dead
    }
}
