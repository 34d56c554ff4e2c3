//! A kernel written by hand, and batches of it, so that the engine is tested by itself.

use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::cpu::code::Compiler;
use crate::cpu::machine::{Seats, Topology};
use crate::cpu::run::Engine;
use crate::cpu::tuning::{KernelTuning, Limits};
use crate::lang::fault::{Cause, Fault, Site};
use crate::launch::backend::{Failure, PlanState};
use crate::launch::kernel::*;
use crate::launch::plan::{Group, Plan};
use crate::launch::record::*;
use crate::tune::{Parameter, Shape};

/// Neither associative nor commutative, so any change of order shows.
pub fn mix(a: u64, b: u64) -> u64 {
    (a.rotate_left(23) ^ b).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// The fixed order, written plainly.
pub fn reduce(values: &[u64]) -> u64 {
    let join = |into: &mut Vec<u64>, from: &[u64]| {
        (into.iter_mut().zip(from)).for_each(|(a, &b)| *a = mix(*a, b));
    };
    let fold = |parts: &mut dyn Iterator<Item = &[u64]>| {
        let mut first = parts.next().unwrap().to_vec();
        parts.for_each(|part| join(&mut first, part));
        first
    };
    let mut level: Vec<_> = values
        .chunks(512)
        .map(|b| fold(&mut b.chunks(32)))
        .collect();
    while level.len() > 1 {
        let pairs = level.chunks(2);
        level = pairs
            .map(|p| fold(&mut p.iter().map(Vec::as_slice)))
            .collect();
    }
    let mut last = level.pop().unwrap_or(vec![0]);
    for half in [16, 8, 4, 2, 1] {
        last = fold(&mut last.chunks(half));
    }
    last[0]
}

/// The kernel's one argument. An item fails if its position is listed. Otherwise it does
/// `cell = mix(cell, salt)`, and gives the new cell to the reduction.
pub struct Arguments<'a> {
    pub start: [usize; 4],
    pub extent: [usize; 4],
    pub cells: &'a [AtomicU64],
    pub salt: u64,
    pub failing: &'a [usize],
    pub reduces: bool,
}

unsafe fn at(Slot { sheet, index }: Slot) -> *mut u64 {
    sheet.cast::<u64>().wrapping_add(index)
}

unsafe fn span<const RANK: usize>(span: &mut Span) -> bool {
    // SAFETY: the one word is the address of the arguments.
    let arguments: &Arguments =
        unsafe { &*std::ptr::with_exposed_provenance(span.arguments.read() as usize) };
    let Arguments { start, extent, .. } = arguments;
    for k in 0..span.rows * span.count {
        let mut item = span.first;
        item[RANK - 1] += k % span.count;
        item[RANK.saturating_sub(2)] += k / span.count;
        assert!((0..RANK).all(|axis| item[axis] - start[axis] < extent[axis]));
        let position = (0..RANK).fold(0, |p, axis| p * extent[axis] + (item[axis] - start[axis]));
        if arguments.failing.contains(&position) {
            let fault = Fault {
                more: [0; _],
                site: &Site {
                    file: "",
                    line: 0,
                    text: "",
                },
                cause: Cause::Assertion,
                value: position,
                limit: 0,
            };
            span.failure = Some((item, fault));
            return false;
        }
        let Some(cell) = arguments.cells.get(position) else {
            continue;
        };
        let value = mix(cell.load(Relaxed), arguments.salt);
        cell.store(value, Relaxed);
        if arguments.reduces {
            let (sheet, p) = (span.sink.sheet, span.sink.position + k);
            let index = p / BLOCK * 32 + p % span.sink.accumulators;
            assert!(index < BLOCK);
            let joins = p % BLOCK >= span.sink.accumulators;
            // SAFETY: the slot is in the sheet, and was stored before it is joined.
            unsafe {
                let slot = at(Slot { sheet, index });
                *slot = if joins { mix(*slot, value) } else { value };
            }
        }
    }
    true
}

pub const fn kernel<const RANK: usize>(reduces: bool) -> Kernel {
    let reduction = Reduction {
        size: 8,
        join: |into, from, count, pairs| {
            for (into, from) in crate::cpu::sheet::each_pair(into, from, pairs) {
                // SAFETY: as `Reduction` asks of its callers.
                (0..count).for_each(|k| unsafe {
                    let into = at(into).add(k % 32);
                    *into = mix(*into, *at(from).add(k));
                });
            }
            Ok(())
        },
        // SAFETY: likewise.
        copy: |into, from, count| unsafe { at(into).copy_from_nonoverlapping(at(from), count) },
        slot_bytes: || 8,
        pack: |_, _, _| unreachable!("the rig launches no shares"),
        unpack: |_, _, _| unreachable!("the rig launches no shares"),
        finish: |sheet, filled, result| {
            // SAFETY: likewise.
            let mut values: Vec<_> = (0..filled)
                .map(|index| unsafe { *at(Slot { sheet, index }) })
                .collect();
            while values.len() > 1 {
                let upper = values.split_off(values.len().next_power_of_two() / 2);
                values
                    .iter_mut()
                    .zip(upper)
                    .for_each(|(value, upper)| *value = mix(*value, upper));
            }
            // SAFETY: likewise.
            unsafe { *result.cast() = values.pop().unwrap_or(0) };
            Ok(())
        },
    };
    Kernel {
        name: "mix",
        rank: RANK,
        range: crate::lang::range::RangeKind::Dense,
        asks_range: false,
        has_team: false,
        is_cpu_only: true,
        scalar: span::<RANK>,
        reduction: if reduces { Some(reduction) } else { None },
        trace: || Err("it has no twin".to_owned()),
    }
}

#[rustfmt::skip]
static KERNELS: [Kernel; 8] = [
    kernel::<1>(false), kernel::<1>(true), kernel::<2>(false), kernel::<2>(true),
    kernel::<3>(false), kernel::<3>(true), kernel::<4>(false), kernel::<4>(true),
];

pub fn address<T>(place: *const T) -> u64 {
    place.expose_provenance() as u64
}

/// An engine, and one batch for it.
pub struct Rig {
    engine: Engine,
    records: Vec<Record>,
    words: Vec<Word>,
    pub axes: Vec<Axis>,
    plan: Plan,
    state: PlanState,
}

impl Rig {
    pub fn new(threads: usize) -> Self {
        let limits = Limits {
            form: None,
            in_order: false,
            cache: 1 << 20,
            threads,
        };
        let seats = Seats::new(&Topology::detect(), threads, true);
        Self {
            engine: Engine::new(seats, Compiler::new(None), limits, Default::default()),
            records: Vec::new(),
            words: Vec::new(),
            axes: Vec::new(),
            plan: Plan::default(),
            state: None,
        }
    }

    /// Starts another batch.
    pub fn clear(&mut self) {
        self.records.clear();
        self.axes.clear();
        (self.plan, self.state) = (Plan::default(), None);
    }

    /// Adds a record: to the last group with `None`, or else to a new one with or without a barrier.
    pub fn push(&mut self, work: Work, words: &[u64], barrier: Option<bool>) {
        let (index, first) = (self.records.len(), self.words.len());
        self.words.extend(words.iter().map(|&word| Word::new(word)));
        self.records.push(Record {
            work,
            stream: 0,
            caller: Location::caller(),
            words: first..self.words.len(),
            accesses: 0..0,
        });
        match barrier {
            None => self.plan.groups.last_mut().unwrap().records.end += 1,
            Some(barrier) => self.plan.groups.push(Group {
                records: index..index + 1,
                barrier,
                bytes: 4 << 20,
            }),
        }
    }

    pub fn launch(
        &mut self,
        rank: usize,
        with: &Arguments,
        result: &AtomicU64,
        barrier: Option<bool>,
    ) {
        let id = 2 * (rank - 1) + usize::from(with.reduces);
        let launch = Dispatch {
            kernel: &KERNELS[id],
            id,
            start: with.start,
            extent: with.extent,
            items: with.extent.iter().product(),
            result: address(result),
            stack_mib: 0,
            share_end: None,
        };
        self.push(Work::Launch(launch), &[address(with)], barrier);
    }

    /// Overrides what has been learned of the batch's kernels. It must have run.
    pub fn force(&mut self, cost: f32, parameter: Parameter, value: u32) {
        let state = self
            .state
            .as_ref()
            .unwrap()
            .downcast_ref::<super::super::State>();
        for stage in &state.unwrap().program.stages {
            let tuning = self.engine.tuner.change(stage.tuning);
            *tuning = KernelTuning::fixed(Shape::default().with(parameter, value));
            tuning.cost = Some(cost);
        }
    }

    /// The program of the batch, which must have run.
    pub fn program(&mut self) -> &mut super::super::Program {
        let state = self.state.as_mut().unwrap();
        &mut state.downcast_mut::<super::super::State>().unwrap().program
    }

    /// Whether the batch, which must have run, would next be a list of calls.
    pub fn is_serial(&self) -> bool {
        let state = self
            .state
            .as_ref()
            .unwrap()
            .downcast_ref::<super::super::State>();
        let pace = &state.unwrap().pace;
        (pace.serial).is_current(
            self.engine.tuner.epoch,
            pace.threshold.race.next,
            &self.words,
        )
    }

    pub fn run(&mut self) -> Result<(), Box<Failure>> {
        let batch = Batch {
            records: &self.records,
            words: &self.words,
            accesses: &[],
            dropped: &[],
            axes: &self.axes,
        };
        // SAFETY: each test keeps its memory alive, and groups only what a plan would.
        unsafe {
            self.engine
                .run(&batch, &self.plan, &mut self.state, &mut [])
        }
    }
}
