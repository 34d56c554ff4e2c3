//! The launches, fills and copies of a batch, as boxes of items whose footprints can be asked for.

use std::sync::Arc;

use isotach_compiler::Axes;
use isotach_compiler::reach::{Bounds, Footprint, Input, Reach, Side};

use crate::cpu::code::Compiler;
use crate::cpu::scalars::freeze;
use crate::launch::record::{Access, AllocationId, Batch, Record, Work};

/// What one or more steps do, apart from which buffers they do it to.
#[derive(PartialEq)]
pub struct Source {
    first: Vec<usize>,
    /// The order of its sides among its kernels' indices.
    axes: Axes,
    /// Its items, whose positions are in row-major order.
    pub extents: Vec<usize>,
    pub reduces: bool,
    /// Its accesses to the allocations that the batch writes. No others can make it wait.
    pub operands: Vec<Operand>,
    parts: Vec<Part>,
}

/// Where an access lies in its allocation.
#[derive(PartialEq)]
pub struct Operand {
    pub offset: i128,
    pub bytes: i128,
    /// The bytes from one element to the next along each axis of a view.
    pub strides: Vec<i128>,
}

enum Part {
    /// A kernel, the values of its inputs, and the operand of each of its sites.
    Kernel(Arc<Reach>, Vec<Option<u64>>, Vec<usize>),
    /// The operand of one side of a transfer, whether it is written, and the size of its elements.
    Transfer(usize, bool, usize),
}

impl PartialEq for Part {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Kernel(a, b, _), Self::Kernel(c, d, _)) => Arc::ptr_eq(a, c) && b == d,
            (Self::Transfer(a, b, c), Self::Transfer(d, e, f)) => (a, b, c) == (d, e, f),
            _ => false,
        }
    }
}

/// The footprint of a box at one load or store, counted from the start of the allocation.
pub struct Sighting {
    /// The same for the same load or store in any box.
    pub name: [usize; 2],
    pub operand: usize,
    pub writes: bool,
    pub footprint: Footprint,
}

/// Some bits of a batch's words, which an analysis has relied on.
pub struct Watch {
    /// Counted from the first record's.
    word: usize,
    mask: u64,
    bits: u64,
}

impl Watch {
    /// Whether another batch of the same plan has them too.
    pub fn holds(&self, batch: &Batch) -> bool {
        freeze(batch.words[batch.records[0].words.start + self.word]) & self.mask == self.bits
    }
}

/// What sources are made with.
pub struct Reader<'a> {
    pub batch: &'a Batch<'a>,
    pub compiler: &'a mut Compiler,
    /// In order.
    pub written: Vec<AllocationId>,
    pub watches: Vec<Watch>,
}

impl Reader<'_> {
    /// The source of a transfer or of launches with one range, and the allocation of each operand.
    pub fn source(&mut self, records: &[usize], axes: Axes) -> (Source, Vec<AllocationId>) {
        let (batch, mut allocations) = (self.batch, Vec::new());
        let mut source = Source {
            first: Vec::new(),
            axes,
            extents: Vec::new(),
            reduces: false,
            operands: Vec::new(),
            parts: Vec::new(),
        };
        for record in records.iter().map(|&index| &batch.records[index]) {
            let is_written = |it: &&Access| self.written.binary_search(&it.allocation).is_ok();
            let accesses = Vec::from_iter(batch.accesses_of(record).iter().filter(is_written));
            let first_operand = source.operands.len();
            for access in &accesses {
                let operand = source.operands.len();
                let strides: Vec<isize> = match &record.work {
                    Work::Launch(_) => {
                        let strides = &batch.geometry(record, access)[access.rank.into()..];
                        strides.iter().map(|&stride| stride as isize).collect()
                    }
                    Work::Fill(transfer) | Work::Copy(transfer) => {
                        let writes = access.is_write_only;
                        (source.parts).push(Part::Transfer(operand, writes, access.element));
                        let axes = batch.axes_of(transfer).iter();
                        (axes.map(|axis| if writes { axis.to } else { axis.from })).collect()
                    }
                };
                allocations.push(access.allocation);
                source.operands.push(Operand {
                    offset: access.offset as i128,
                    bytes: access.bytes as i128,
                    strides: (strides
                        .iter()
                        .map(|&it| it as i128 * access.element as i128))
                    .collect(),
                });
            }
            match &record.work {
                Work::Launch(launch) => {
                    let rank = launch.kernel.rank;
                    source.first = launch.start[..rank].to_vec();
                    source.extents = axes.arrange(launch.extent)[..rank].to_vec();
                    source.reduces = launch.kernel.reduction.is_some();
                    let words = Vec::from_iter(accesses.iter().map(|it| it.word as usize));
                    let reach = self.compiler.reach(launch, words.clone());
                    let inputs = reach.inputs.iter().map(|input| self.read(record, input));
                    let operands = reach.sites.iter().map(|site| {
                        first_operand + words.iter().take_while(|&&word| word != site.word).count()
                    });
                    let (inputs, operands) = (inputs.collect(), operands.collect());
                    source.parts.push(Part::Kernel(reach, inputs, operands));
                }
                Work::Fill(transfer) | Work::Copy(transfer) => {
                    let axes = batch.axes_of(transfer).iter();
                    source.extents = axes.map(|axis| axis.extent).collect();
                }
            }
        }
        (source, allocations)
    }

    /// An input's value, unless it is part of a `Value`, which may not have been made yet.
    fn read(&mut self, record: &Record, input: &Input) -> Option<u64> {
        let mut accesses = self.batch.accesses_of(record).iter();
        if accesses.any(|access| Some(access.word as usize) == input.value) {
            return None;
        }
        let (at, mask) = (record.words.start + input.word, input.mask << input.shift);
        let bits = freeze(self.batch.words[at]) & mask;
        let word = at - self.batch.records[0].words.start;
        self.watches.push(Watch { word, mask, bits });
        Some(bits >> input.shift)
    }
}

impl Source {
    pub fn items(&self) -> usize {
        self.extents.iter().product()
    }

    /// Its own sides, whole.
    pub fn sides(&self) -> Vec<Side> {
        let side = |(index, &extent): (usize, &usize)| Side {
            index,
            step: 1,
            bounds: [0, extent as i128 - 1],
        };
        self.extents.iter().enumerate().map(side).collect()
    }

    /// All that a box of its items may touch.
    pub fn sightings(&self, sides: &[Side]) -> Vec<Sighting> {
        let mut found = Vec::new();
        for (number, part) in self.parts.iter().enumerate() {
            let mut add = |copy, operand: usize, writes, mut footprint: Footprint| {
                footprint.constant += self.operands[operand].offset;
                found.push(Sighting {
                    name: [number, copy],
                    operand,
                    writes,
                    footprint,
                })
            };
            match *part {
                Part::Kernel(ref reach, ref inputs, ref operands) => {
                    let along_index = |side: &Side| Side {
                        index: self.axes.0[side.index].into(),
                        ..*side
                    };
                    let sides = Vec::from_iter(sides.iter().map(along_index));
                    for ([site, copy], footprint) in reach.footprints(&self.first, &sides, inputs) {
                        add(copy, operands[site], reach.sites[site].writes, footprint);
                    }
                }
                Part::Transfer(operand, writes, size) => {
                    let strides = &self.operands[operand].strides;
                    let term = |side: &Side| (strides[side.index] * side.step as i128, side.bounds);
                    let footprint = Footprint {
                        constant: 0,
                        terms: sides.iter().map(term).collect(),
                        size,
                    };
                    add(0, operand, writes, footprint);
                }
            }
        }
        found
    }

    /// The sightings of the middle of a box, where clamps and wraps do nothing, and then of all of it.
    pub fn probe(&self, sides: &[Side]) -> Vec<Sighting> {
        let middle = |[_, last]: Bounds| [(last + 1) / 4, last - (last + 1) / 4];
        let inner = sides.iter().map(|side| Side {
            bounds: middle(side.bounds),
            ..*side
        });
        let mut found = self.sightings(&Vec::from_iter(inner));
        found.extend(self.sightings(sides));
        found
    }
}
