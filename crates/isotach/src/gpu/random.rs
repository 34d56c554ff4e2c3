//! Runs the compiler's random programs on real drivers, and compares them with the interpreter.
//!
//! `ISOTACH_RANDOM=COUNT@SEED` sets their number and the first seed. They need no rustc, and a batch of
//! them is one unit for the device's compiler.

#![allow(
    dead_code,
    reason = "the compiler's own tests use more of its generator"
)]

#[path = "../../../isotach-compiler/tests/random/case.rs"]
pub mod case;
#[path = "../../../isotach-compiler/tests/random/expected.rs"]
mod expected;
#[path = "../../../isotach-compiler/tests/random/generate/mod.rs"]
mod generate;
#[path = "../../../isotach-compiler/tests/random/numbers.rs"]
pub mod numbers;

use std::cell::RefCell;
use std::panic::Location;

use isotach_compiler::ir::fault::Cause;
use isotach_compiler::ir::{self, Origin, Program};
use isotach_testing::test_needing;

use self::case::Case;
use self::expected::{Failure, Left};
use super::backend::Gpu;
use super::find::Name;
use super::floats::Arithmetic;
use crate::launch::backend::{Backend, Memory, Reason};
use crate::launch::error::{ErrorKind, Result};
use crate::launch::kernel::{Kernel, MAX_RANK, Reduction};
use crate::launch::plan::Plan;
use crate::launch::record::{
    Access, AllocationId, Dispatch, Mode, Record, Recording, Use, Word, Work,
};

thread_local! {
    /// The programs of the batch that is running.
    static PROGRAMS: RefCell<Vec<Program>> = const { RefCell::new(Vec::new()) };
}

macro_rules! traces {
    ($($k:literal)*) => { [$(|| Ok(PROGRAMS.with_borrow(|all| all[$k].clone()))),*] };
}

/// For each place in a batch, what gives its program.
const TRACES: [fn() -> Result<Program, String>; 32] =
    traces!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);

/// A kernel with only what a GPU needs.
fn kernel(program: &Program, place: usize) -> &'static Kernel {
    let reduction = program.reducer.as_ref().map(|reducer| Reduction {
        size: reducer.size,
        join: |_, _, _, _| unreachable!(),
        copy: |_, _, _| unreachable!(),
        slot_bytes: || unreachable!(),
        pack: |_, _, _| unreachable!(),
        unpack: |_, _, _| unreachable!(),
        finish: |_, _, _| unreachable!(),
    });
    Box::leak(Box::new(Kernel {
        name: program.name,
        rank: program.rank,
        range: crate::lang::range::RangeKind::Dense,
        asks_range: false,
        has_team: program.has_team,
        is_cpu_only: false,
        scalar: |_| unreachable!(),
        reduction,
        trace: TRACES[place],
    }))
}

/// Adds a case's launch to a batch. Gives its buffers and last its result, with their sizes.
fn record(
    gpu: &mut Gpu,
    batch: &mut Recording,
    case: &Case,
    id: usize,
) -> Result<Vec<(Memory, usize)>> {
    let (words, accesses, mut blocks) = (batch.words.len(), batch.accesses.len(), Vec::new());
    batch
        .words
        .extend(case.words.iter().map(|&word| Word::new(word)));
    let mut add =
        |memory: Memory, known: &ir::Memory, (word, offset, bytes): (usize, usize, usize)| {
            batch.accesses.push(Access {
                allocation: AllocationId(1 + batch.accesses.len()),
                word: word as u32,
                handle: memory.handle,
                offset,
                bytes,
                element: known.element,
                rank: 0,
                mode: if known.access == ir::Access::Read {
                    Mode::Read
                } else {
                    Mode::Write
                },
                is_write_only: false,
                usage: Use::Anywhere,
                strided: false,
            });
            blocks.push((memory, bytes));
        };
    for buffer in &case.buffers {
        let (known, bytes) = (&case.program.memories[buffer.memory], buffer.bytes.len());
        let memory = match known.origin {
            Origin::Value(_) => gpu.allocate_values(bytes.max(1), 64)?,
            _ => gpu.allocate(bytes.max(1), 64)?,
        };
        if bytes > 0 {
            // SAFETY: the block has just been made with room for these bytes.
            unsafe { gpu.write(memory, buffer.bytes.as_ptr(), bytes)? };
        }
        batch.words[words + buffer.word] = Word::new(memory.address + buffer.origin as u64);
        add(memory, known, (buffer.word, buffer.origin, bytes));
    }
    let element = case
        .program
        .reducer
        .as_ref()
        .map_or(0, |reducer| reducer.size);
    let result = gpu.allocate_values(element.max(1), 64)?;
    let known = ir::Memory {
        origin: Origin::Scratch,
        access: ir::Access::Write,
        element,
    };
    add(result, &known, (case.words.len(), 0, element));
    let (mut start, mut extent) = ([0; MAX_RANK], [1; MAX_RANK]);
    for (axis, length) in case.extents().into_iter().enumerate() {
        (start[axis], extent[axis]) = (case.span.first[axis] as usize, length);
    }
    let launch = Dispatch {
        kernel: kernel(&case.program, batch.records.len()),
        id,
        start,
        extent,
        items: case.span.items(),
        result: if case.program.reducer.is_some() {
            result.address
        } else {
            0
        },
        stack_mib: 0,
        share_end: None,
    };
    batch.records.push(Record {
        work: Work::Launch(launch),
        stream: 0,
        caller: Location::caller(),
        words: words..batch.words.len(),
        accesses: accesses..batch.accesses.len(),
    });
    Ok(blocks)
}

/// Runs some seeds' cases as one batch. Gives for each whether the device took it, or what is wrong.
fn run(gpu: &mut Gpu, seeds: &[u64], first_id: usize) -> Result<Vec<Result<bool, String>>> {
    let cases = Vec::from_iter(seeds.iter().map(|&seed| generate::generate(seed)));
    PROGRAMS.set(cases.iter().map(|case| case.program.clone()).collect());
    let (mut recording, mut all_blocks) = (Recording::default(), Vec::new());
    for (case, id) in cases.iter().zip(first_id..) {
        all_blocks.push(record(gpu, &mut recording, case, id)?);
    }
    let mut reasons = Vec::new();
    while reasons.len() < cases.len() {
        let rest = recording.batch().part(reasons.len()..cases.len());
        // SAFETY: the generator puts each access behind its check, and each word names its buffer.
        let started = unsafe { gpu.run(rest, &Plan::default(), &mut None, &mut []) };
        match started.and_then(|_| gpu.finish(&mut [])) {
            Ok(()) => reasons.resize_with(cases.len(), || None),
            Err(failure) => {
                reasons.resize_with(reasons.len() + failure.record, || None);
                reasons.push(Some(failure.reason));
            }
        }
    }
    let mut verdicts = Vec::new();
    for ((case, blocks), reason) in cases.iter().zip(all_blocks).zip(reasons) {
        let mut buffers = Vec::new();
        for (memory, bytes) in blocks {
            let mut found = vec![0; bytes];
            // SAFETY: the block has these bytes, the batch has ended, and nothing names the block again.
            unsafe {
                if bytes > 0 {
                    gpu.read(memory, found.as_mut_ptr(), bytes)?;
                }
                gpu.free(memory, bytes.max(1), 64);
            }
            buffers.push(found);
        }
        let result = buffers.pop().unwrap_or_default();
        let outcome = match reason {
            None => Ok(Left { buffers, result }),
            Some(Reason::Reducer(_)) => Err(Failure::Reducer),
            Some(Reason::Item(item, fault)) if fault.cause != Cause::Scratch => {
                let is_it = |&position: &usize| {
                    case.span
                        .indices(position)
                        .iter()
                        .zip(item)
                        .all(|(&a, b)| a == b as u64)
                };
                Err(Failure::Item(
                    (0..case.span.items()).find(is_it).unwrap_or(usize::MAX),
                    *fault,
                ))
            }
            Some(Reason::Device(error)) if error.kind() != ErrorKind::Unsupported => {
                verdicts.push(Err(error.to_string()));
                continue;
            }
            Some(_) => {
                verdicts.push(Ok(false));
                continue;
            }
        };
        verdicts.push(case.judge(outcome).map(|()| true));
    }
    Ok(verdicts)
}

fn programs_do_what_the_interpreter_does(backend: &str) -> Result<()> {
    let tuning = crate::tune::Options {
        tune: Some(false),
        table: Some("".as_ref()),
        afresh: false,
    };
    let exact = Arithmetic {
        is_exact: true,
        is_narrow: false,
    };
    let mut gpu = Name::parse(backend).unwrap().open(tuning, exact)?;
    let seeds = Vec::from_iter(case::seeds(8));
    let (mut taken, mut wrong) = (0, Vec::new());
    for (number, some) in seeds.chunks(TRACES.len()).enumerate() {
        for (seed, verdict) in some.iter().zip(run(&mut gpu, some, number * TRACES.len())?) {
            match verdict {
                Ok(is_taken) => taken += usize::from(is_taken),
                Err(flaw) => {
                    eprintln!("seed {seed}: {flaw}");
                    wrong.push(seed);
                }
            }
        }
    }
    eprintln!("{taken} programs have run on {backend}");
    assert!(wrong.is_empty(), "these seeds go wrong: {wrong:?}");
    assert!(2 * (taken + 1) > seeds.len(), "most programs are refused");
    Ok(())
}

#[test_needing(opencl)]
fn on_opencl() -> Result<()> {
    programs_do_what_the_interpreter_does("opencl")
}

#[test_needing(wgpu)]
fn on_wgpu() -> Result<()> {
    programs_do_what_the_interpreter_does("wgpu")
}

#[test_needing(cuda)]
fn on_cuda() -> Result<()> {
    programs_do_what_the_interpreter_does("cuda")
}
