//! A plan's steps, with all of their arguments that are the same at every replay.

use super::convention::{Entry, header};
use super::driver::{Driver, Handle, Step};
use super::forms::Fit;
use super::memory::{HEAP, Memories};
use super::passes::chunks;
use super::programs::Programs;
use super::shape::{Parts, Shapes};
use super::steps::{Steps, Written, group_ends, queued};
use super::transfer::{self, WIDE};
use super::tuning::Shaper;
use crate::launch::backend::{Failure, Reason};
use crate::launch::error::{Error, ErrorKind, Result};
use crate::launch::kernel::{ACCUMULATORS, MAX_RANK};
use crate::launch::record::{Batch, Transfer, Word, Work};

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
    /// The record, or the first of those that are fused.
    pub record: usize,
    /// The entry point's number.
    pub program: usize,
    first: usize,
    count: usize,
    start: [usize; MAX_RANK],
    extent: [usize; MAX_RANK],
    shapes: Shapes,
    /// The parts that it makes of each team's reduction, if it does.
    parts: Option<Parts>,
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
    /// Its argument block, which must suit this form of its kernel.
    Arguments(Fit),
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
            let Some(outcome) = self.try_schedule(batch).transpose() else {
                continue;
            };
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

    /// Gives nothing if some launches have turned out not to compile as one kernel.
    fn try_schedule(&mut self, batch: Batch<'_>) -> Result<Option<Schedule>, Failure> {
        let refusal = |record, error| Failure {
            record,
            reason: Reason::Device(error),
        };
        let (mut schedule, ends) = (Schedule::default(), group_ends(batch));
        let (mut index, mut fused) = (0, Vec::new());
        while let Some(record) = batch.records.get(index) {
            let count = match &record.work {
                Work::Launch(_) => (self.programs)
                    .steps(batch, index..ends[index], &mut |queued| {
                        self.shaper.shapes(queued.launch)
                    })
                    .and_then(|steps| self.launch(&mut schedule, batch, index, steps)),
                Work::Fill(transfer) | Work::Copy(transfer) => self
                    .transfer(&mut schedule, batch, index, transfer)
                    .map(|()| 1),
            }
            .and_then(|count| {
                let bytes = size_of_val(&*schedule.words);
                self.memories
                    .fit_arguments(self.driver, bytes)
                    .map(|()| count)
            })
            .map_err(|error| refusal(index, error))?;
            fused.extend((count > 1).then_some(index));
            index += count;
        }
        self.programs.compile_new(self.driver);
        for (step, origin) in schedule.steps.iter_mut().zip(&schedule.origins) {
            let program = &self.programs[origin.program];
            let function = match program.function.clone().expect("all have been compiled") {
                Err(_) if fused.contains(&origin.record) => return Ok(None),
                function => function.map_err(|error| refusal(origin.record, error))?,
            };
            let (shapes, tiling, resident) =
                (origin.shapes, program.emitted.tiling, function.resident);
            step.function = function.number;
            step.dynamic_local_bytes = program.emitted.dynamic_local_bytes as u32;
            step.groups = match origin.parts {
                Some(parts) => shapes.groups_of_parts(origin.count, parts, tiling, resident),
                None => shapes.groups(origin.count, tiling, resident),
            };
        }
        Ok(Some(schedule))
    }

    /// Adds the steps of the launches from a record on, and gives the number of those.
    fn launch(
        &mut self,
        schedule: &mut Schedule,
        batch: Batch<'_>,
        index: usize,
        steps: Steps,
    ) -> Result<usize> {
        let Steps {
            run,
            shapes,
            list,
            workspace,
        } = steps;
        let (launch, last, parts) = (
            queued(batch, index).launch,
            index + run.members.len() - 1,
            run.last().team.parts,
        );
        // Even slots of no size have a place that is not 0.
        let workspace = self.memories.workspace(self.driver, workspace.max(1))?;
        let binding = |&word: &usize| {
            let (record, (_, block)) = (index..)
                .zip(run.blocks())
                .find(|(_, (_, block))| block.contains(&word))?;
            let mut accesses = batch.accesses_of(&batch.records[record]).iter();
            Some((
                record,
                accesses.position(|access| access.word as usize == word - block.start)?,
            ))
        };
        for step in list {
            let program = &mut self.programs[step.program];
            let tables = match program.tables {
                Some(place) => place,
                None => *program
                    .tables
                    .insert(self.memories.store(self.driver, &program.emitted.tables)?),
            };
            let bindings: Option<Vec<_>> = program.emitted.buffers.iter().map(binding).collect();
            let bindings = bindings.expect("a kernel's buffers are among its launches' accesses");
            let origin = Origin {
                record: index,
                program: step.program,
                first: step.first,
                count: step.count,
                start: launch.start,
                extent: launch.extent,
                shapes,
                parts: parts.filter(|_| step.entry == Entry::Parts),
            };
            let at = schedule.add_step(origin, bindings)?;
            let mut set = |word: usize, value: u64| schedule.words[at + word] = Word::new(value);
            set(header::TABLES, tables);
            set(header::SOURCE, workspace + step.source as u64);
            set(header::NODES, workspace + step.nodes as u64);
            set(
                header::PARTS,
                parts.map_or(0, |parts| u64::from(parts.power) << 32 | parts.count as u64),
            );
            if launch.is_counted() && !step.entry.runs_items() {
                let (positions, each) = step.below.unwrap_or((step.count, ACCUMULATORS));
                set(header::COUNT, positions as u64);
                set(header::PARTS, each.ilog2().into());
            }
            let in_result = match step.target {
                Written::Nothing => None,
                Written::Result => Some((header::RESULT, 0)),
                Written::Share(offset) => Some((header::TARGET, offset)),
                Written::Workspace(offset) => {
                    set(header::TARGET, workspace + offset as u64);
                    None
                }
            };
            schedule.gaps.extend(in_result.map(|(word, offset)| Gap {
                record: last,
                word: at + word,
                filling: Filling::Result { offset },
            }));
            if step.entry.runs_items() || launch.is_counted() {
                let range = [launch.start, launch.extent]
                    .map(|words| words.into_iter().take(launch.kernel.rank));
                schedule.add_words(range.into_iter().flatten());
                for (record, &(fit, words)) in (index..).zip(&run.members) {
                    schedule.add_gap(record, words, Filling::Arguments(fit));
                }
            }
        }
        Ok(run.members.len())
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
                .max_count(self.programs[program].emitted.tiling.tile);
            for (first, count) in chunks(piece.count, max_count)? {
                let (first, start, extent) = (piece.first + first, [0; MAX_RANK], [1; MAX_RANK]);
                let origin = Origin {
                    record: index,
                    program,
                    first,
                    count,
                    start,
                    extent,
                    shapes: self.shaper.defaults,
                    parts: None,
                };
                let bindings = (0..self.programs[program].buffers).map(|access| (index, access));
                let source = schedule.add_step(origin, bindings)? + header::WORDS;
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

impl Schedule {
    /// Adds a step that takes the buffers of some records' accesses, and returns the word of its header.
    fn add_step(
        &mut self,
        origin: Origin,
        bindings: impl IntoIterator<Item = (usize, usize)>,
    ) -> Result<usize> {
        let (at, first_buffer) = (self.words.len(), self.bindings.len());
        let too_many = |_| {
            Error::new(
                ErrorKind::OutOfMemory,
                "out of memory: its batch has too many arguments",
            )
        };
        self.bindings.extend(bindings);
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
                (&Filling::Arguments(fit), _) => {
                    if !programs.forms.still_fits(fit, queued(batch, gap.record)) {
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
