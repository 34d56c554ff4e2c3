//! A plan's steps, with all of their arguments that are the same at every replay.

use super::convention::{Assumption, MAX_COUNT, header};
use super::driver::{Driver, Handle, Step};
use super::memory::{HEAP, Memories};
use super::passes::{Passes, Tiling, chunks};
use super::programs::Programs;
use super::shape::Shapes;
use super::transfer::{self, WIDE};
use super::tuning::Shaper;
use crate::launch::backend::{Failure, Reason};
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::kernel::MAX_RANK;
use crate::launch::record::{Batch, Dispatch, Record, Transfer, Word, Work};

/// How to run every batch of one structure.
#[derive(Default)]
pub struct Schedule {
    /// What the driver is given.
    pub steps: Vec<Step>,
    /// Where each step comes from.
    pub origins: Vec<Origin>,
    /// The arguments, with gaps for what each batch brings.
    words: Vec<Word>,
    gaps: Vec<Gap>,
    /// For each buffer of each step, its record and the number of its access there.
    bindings: Vec<(usize, usize)>,
}

/// What a step is a part of.
pub struct Origin {
    /// The record.
    pub record: usize,
    /// The entry point's number.
    pub program: usize,
    first: usize,
    count: usize,
    start: [usize; MAX_RANK],
    extent: [usize; MAX_RANK],
}

impl Origin {
    /// The item at a position of the step.
    pub fn item(&self, p: u32) -> [usize; MAX_RANK] {
        let (mut item, mut rest) = (self.start, self.first + p as usize);
        for (index, &extent) in item.iter_mut().zip(&self.extent).rev() {
            *index += rest % extent.max(1);
            rest /= extent.max(1);
        }
        item
    }
}

/// Words that a record fills in.
struct Gap {
    record: usize,
    word: usize,
    filling: Filling,
}

enum Filling {
    /// Its argument block, of which this entry point assumes things.
    Arguments { program: usize },
    /// The place of its result, or of a later byte of that.
    Result { offset: usize },
    /// A copy's source or target: the first word of this access.
    End { access: usize },
    /// Its element, repeated.
    Pattern { bytes: usize },
}

/// A batch's part of a submission.
#[derive(Default)]
pub struct Packed {
    /// All the steps' arguments.
    pub words: Vec<Word>,
    /// All the steps' buffers.
    pub buffers: Vec<Handle>,
}

/// What a schedule is made with.
pub struct Scheduler<'a> {
    /// The device.
    pub driver: &'a mut dyn Driver,
    /// Its memory.
    pub memories: &'a mut Memories,
    /// Its entry points.
    pub programs: &'a mut Programs,
    /// Its launch shapes.
    pub shaper: &'a mut Shaper,
}

impl Scheduler<'_> {
    /// Schedules a batch and compiles what is new, or finds a record that cannot run.
    pub fn schedule(&mut self, batch: Batch<'_>) -> Result<Schedule, Failure> {
        loop {
            let outcome = self.try_schedule(batch);
            // What cannot run in a chosen shape may still run in the default one.
            if let Err(Failure {
                record,
                reason: Reason::Device(error),
            }) = &outcome
                && let Work::Launch(launch) = &batch.records[*record].work
                && self.shaper.give_up(launch, error)
            {
                continue;
            }
            return outcome;
        }
    }

    fn try_schedule(&mut self, batch: Batch<'_>) -> Result<Schedule, Failure> {
        let refusal = |record, error| Failure {
            record,
            reason: Reason::Device(error),
        };
        let (mut schedule, mut all_shapes) = (Schedule::default(), Vec::new());
        for (index, record) in batch.records.iter().enumerate() {
            let shapes = match &record.work {
                Work::Launch(launch) => self.shaper.shapes(launch),
                _ => self.shaper.defaults,
            };
            all_shapes.push(shapes);
            match &record.work {
                Work::Launch(launch) => self.launch(&mut schedule, batch, index, launch, &shapes),
                Work::Fill(transfer) | Work::Copy(transfer) => {
                    self.transfer(&mut schedule, batch, index, transfer)
                }
            }
            .and_then(|()| {
                self.memories
                    .fit_arguments(self.driver, size_of_val(&*schedule.words))
            })
            .map_err(|error| refusal(index, error))?;
        }
        self.programs.compile_new(self.driver);
        for (step, origin) in schedule.steps.iter_mut().zip(&schedule.origins) {
            let program = &self.programs[origin.program];
            let function = program.function.clone().expect("all have been compiled");
            let function = function.map_err(|error| refusal(origin.record, error))?;
            step.function = function.number;
            step.groups = all_shapes[origin.record].groups(
                origin.count,
                program.emitted.tile,
                function.resident,
            );
        }
        Ok(schedule)
    }

    fn launch(
        &mut self,
        schedule: &mut Schedule,
        batch: Batch<'_>,
        index: usize,
        launch: &Dispatch,
        shapes: &Shapes,
    ) -> Result<()> {
        let (record, kernel, items) = (&batch.records[index], launch.kernel, launch.items);
        let (programs, reduces) = (&mut *self.programs, kernel.reduction.is_some());
        let runner = programs.runner(launch, shapes);
        let mut ends = launch
            .start
            .iter()
            .zip(&launch.extent)
            .map(|(start, extent)| start.saturating_add(*extent));
        let is_usual = items <= MAX_COUNT && ends.all(|end| end <= MAX_COUNT) && {
            let usual = programs.kernel(launch, shapes, runner, true)?;
            all_hold(&programs[usual].emitted.assumed, batch, record, launch)
        };
        let mut tiling = |entry| {
            let number = programs.kernel(launch, shapes, entry, is_usual)?;
            let emitted = &programs[number].emitted;
            Ok(Tiling {
                tile: emitted.tile,
                slot_bytes: emitted.slot_bytes,
            })
        };
        let Tiling { tile, slot_bytes } = tiling(runner)?;
        let passes = match launch.share() {
            Some(positions) => Passes::share(positions, runner, shapes, &mut tiling)?,
            None if reduces => Passes::reduction(items, runner, shapes, &mut tiling)?,
            None => Passes::plain(items, tile, shapes)?,
        };
        // Even slots of no size have a place that is not 0.
        let workspace = self
            .memories
            .workspace(self.driver, (passes.slots * slot_bytes).max(1))?;
        let place = |slot: usize| workspace + (slot * slot_bytes) as u64;
        for pass in passes.list {
            let number = self.programs.kernel(launch, shapes, pass.entry, is_usual)?;
            let program = &mut self.programs[number];
            let tables = match program.tables {
                Some(place) => place,
                None => *program
                    .tables
                    .insert(self.memories.store(self.driver, &program.emitted.tables)?),
            };
            let accesses = batch.accesses_of(record);
            let access = |&word| accesses.iter().position(|access| access.word == word);
            let buffers: Option<Vec<_>> = program.emitted.buffers.iter().map(access).collect();
            let buffers = buffers.expect("a kernel's buffers are among its launch's accesses");
            let origin = Origin {
                record: index,
                program: number,
                first: pass.first,
                count: pass.count,
                start: launch.start,
                extent: launch.extent,
            };
            let at = schedule.add_step(origin, buffers)?;
            schedule.words[at + header::TABLES] = Word::new(tables);
            schedule.words[at + header::SOURCE] = Word::new(place(pass.source));
            schedule.words[at + header::TARGET] = Word::new(pass.target.map_or(0, place));
            let in_result = match pass.target {
                None => reduces.then_some((header::RESULT, 0)),
                Some(slot) => {
                    (slot < passes.result_slots).then_some((header::TARGET, slot * slot_bytes))
                }
            };
            if let Some((word, offset)) = in_result {
                let (word, filling) = (at + word, Filling::Result { offset });
                schedule.gaps.push(Gap {
                    record: index,
                    word,
                    filling,
                });
            }
            if pass.entry.runs_items() {
                let range =
                    [launch.start, launch.extent].map(|words| words.into_iter().take(kernel.rank));
                schedule.add_words(range.into_iter().flatten());
                schedule.add_gap(
                    index,
                    record.words.len(),
                    Filling::Arguments { program: number },
                );
            }
        }
        Ok(())
    }

    fn transfer(
        &mut self,
        schedule: &mut Schedule,
        batch: Batch<'_>,
        index: usize,
        transfer: &Transfer,
    ) -> Result<()> {
        let record = &batch.records[index];
        let (is_fill, accesses) = (
            matches!(record.work, Work::Fill(_)),
            batch.accesses_of(record),
        );
        let offsets = [&accesses[0], &accesses[accesses.len() - 1]].map(|access| access.offset);
        for piece in transfer::pieces(is_fill, transfer.element, batch.axes_of(transfer), offsets) {
            let program = self.programs.transfer(piece.form)?;
            let max_count = self
                .shaper
                .defaults
                .max_count(self.programs[program].emitted.tile);
            for (first, count) in chunks(piece.count, max_count)? {
                let (first, start, extent) = (piece.first + first, [0; MAX_RANK], [1; MAX_RANK]);
                let origin = Origin {
                    record: index,
                    program,
                    first,
                    count,
                    start,
                    extent,
                };
                let source =
                    schedule.add_step(origin, 0..self.programs[program].buffers)? + header::WORDS;
                schedule.add_words(is_fill.then_some(0));
                for access in 0..accesses.len() {
                    schedule.add_gap(index, 1, Filling::End { access });
                }
                schedule.add_words(
                    piece
                        .axes
                        .iter()
                        .flat_map(|axis| [axis.extent, axis.from as usize, axis.to as usize]),
                );
                if is_fill {
                    let (bytes, word) = (piece.pattern_bytes, size_of::<Word>());
                    let aligned = schedule.words.len().next_multiple_of(WIDE / word);
                    schedule.words.resize(aligned, Word::new(0));
                    schedule.words[source] = Word::new((aligned * word) as u64);
                    schedule.add_gap(index, bytes.div_ceil(word), Filling::Pattern { bytes });
                }
            }
        }
        Ok(())
    }
}

/// Whether the checks that were left out of a kernel would all pass.
fn all_hold(assumed: &[Assumption], batch: Batch<'_>, record: &Record, launch: &Dispatch) -> bool {
    let words = &batch.words[record.words.clone()];
    // SAFETY: only a value's bytes can be padding, and assumptions are about lengths.
    let length = |word: u32| unsafe { words[word as usize].assume_init() };
    let holds = |assumption: &Assumption| match *assumption {
        Assumption::Covers { word, axis, offset } => {
            let lowest = launch.start[axis] as i128 + i128::from(offset);
            lowest >= 0 && lowest + launch.extent[axis] as i128 <= length(word).into()
        }
        Assumption::AtLeast { word, other } => length(word) >= length(other),
    };
    launch.items == 0 || assumed.iter().all(holds)
}

impl Schedule {
    /// Adds a step that takes the buffers of some accesses, and returns the word of its header.
    fn add_step(
        &mut self,
        origin: Origin,
        accesses: impl IntoIterator<Item = usize>,
    ) -> Result<usize> {
        let (at, first_buffer) = (self.words.len(), self.bindings.len());
        let too_many = |_| {
            Error::new(
                ErrorKind::OutOfMemory,
                "out of memory: its batch has too many arguments",
            )
        };
        self.bindings
            .extend(accesses.into_iter().map(|access| (origin.record, access)));
        let mut words = [0; header::WORDS];
        words[header::STEP] = self.steps.len();
        words[header::FIRST] = origin.first;
        words[header::COUNT] = origin.count;
        self.add_words(words);
        self.origins.push(origin);
        // The function and the groups are known once the batch has been compiled.
        self.steps.push(Step {
            function: 0,
            groups: 0,
            at: at.try_into().map_err(too_many)?,
            buffers: first_buffer..self.bindings.len(),
            dynamic_local_bytes: 0,
        });
        Ok(at)
    }

    fn add_words(&mut self, words: impl IntoIterator<Item = usize>) {
        self.words
            .extend(words.into_iter().map(|word| Word::new(word as u64)));
    }

    fn add_gap(&mut self, record: usize, words: usize, filling: Filling) {
        let word = self.words.len();
        self.words.resize(word + words, Word::new(0));
        self.gaps.push(Gap {
            record,
            word,
            filling,
        });
    }

    /// Fills in a batch that has this schedule's structure. Returns `false` if it breaks one of the
    /// assumptions, as a length that is no part of the structure can.
    pub fn pack(
        &self,
        batch: Batch<'_>,
        programs: &Programs,
        has_addresses: bool,
        packed: &mut Packed,
    ) -> bool {
        let handle = |&(record, access): &(usize, usize)| {
            batch.accesses_of(&batch.records[record])[access].handle
        };
        packed.buffers.clear();
        packed.buffers.extend(self.bindings.iter().map(handle));
        packed.words.clone_from(&self.words);
        for gap in &self.gaps {
            let (record, to) = (&batch.records[gap.record], &mut packed.words[gap.word..]);
            let (words, accesses) = (
                &batch.words[record.words.clone()],
                batch.accesses_of(record),
            );
            match (&gap.filling, &record.work) {
                (&Filling::Arguments { program }, Work::Launch(launch)) => {
                    if !all_hold(&programs[program].emitted.assumed, batch, record, launch) {
                        return false;
                    }
                    to[..words.len()].copy_from_slice(words);
                    for access in accesses
                        .iter()
                        .filter(|access| !has_addresses && access.handle != HEAP)
                    {
                        to[access.word as usize] = Word::new(access.offset as u64);
                    }
                }
                (&Filling::Result { offset }, Work::Launch(launch)) => {
                    to[0] = Word::new(launch.result + offset as u64)
                }
                (&Filling::End { access }, _) => {
                    let base = if has_addresses {
                        accesses[access].handle
                    } else {
                        0
                    };
                    to[0] = Word::new(base + accesses[access].offset as u64);
                }
                (&Filling::Pattern { bytes }, Work::Fill(Transfer { element, .. })) => {
                    for start in (0..bytes).step_by(*element) {
                        // SAFETY: the record's words hold an element, and the gap whole elements.
                        unsafe {
                            to.as_mut_ptr()
                                .cast::<u8>()
                                .add(start)
                                .copy_from_nonoverlapping(words.as_ptr().cast(), *element)
                        };
                    }
                }
                _ => unreachable!("batches with one plan have the same kinds of record"),
            }
        }
        true
    }
}
