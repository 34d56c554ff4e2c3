//! What the code of every step starts from: its words, its thread's numbers, and its item.

use super::convention::header::{self, COUNT, FIRST, PARTS};
use super::convention::status::TOO_MANY;
use super::failures::{log, log_cut_loops, unless_failed};
use super::folds::survivors;
use super::options::Options;
use super::write::{coordinates, ir, small};
use crate::ir::prim::Type;
use crate::ir::visit::{can_fail, walk_mut};
use crate::ir::{
    Builder, Builtin, Cloner, Expression, Operand, Origin, Place, Reducer, Region, Statement,
};

/// A step while its code is written.
pub struct Step<'a> {
    /// What it is for.
    pub options: &'a Options,
    /// The item's code, which is empty in a fold.
    pub item: Region,
    /// Whether that can fail.
    pub can_fail: bool,
    /// The launch's reducer.
    pub reducer: Option<Reducer>,
    /// The thread's number in its group.
    pub t: Operand,
    /// The group's number.
    pub group: Operand,
    /// The number of groups.
    pub groups: Operand,
    /// The step's positions.
    pub count: Operand,
    /// Where the argument block begins among the step's words.
    pub block: usize,
    rank: usize,
}

/// What is left of a step's positions or slots in a counted launch, whose value is at a word.
fn counted(
    b: &mut Builder,
    most: Operand,
    value: usize,
    is_first: Operand,
    options: &Options,
) -> Operand {
    let mut memories = b.program.memories.iter();
    let memory = memories.position(|memory| memory.origin == Origin::Value(value));
    let place = Place {
        memory: memory.expect("a counted kernel's first argument is a value"),
        element: Operand::size(0),
        size: Type::U64.size(),
        leaf: 0,
    };
    let items = b.compute(Expression::Load(Type::U64, place));
    let fits = ir!(b, le(items, word({ header::WORDS + 1 })));
    let left = ir!(b, sub(max(items, word(FIRST)), word(FIRST)));
    let positions = ir!(b, select(fits, min(left, most), 0));
    if !options.entry.runs_items() {
        let power = ir!(b, word(PARTS));
        return survivors(b, positions, power);
    }
    let overflows = b.not(fits);
    let logs = ir!(b, and(and(overflows, is_first), ne(most, 0)));
    b.when(logs, |b| {
        log(b, [0, 0, TOO_MANY].map(small), &[items, Operand::size(0)])
    });
    positions
}

impl<'a> Step<'a> {
    /// Replaces an item by the code of a thread, which `write` adds.
    pub fn write<T>(
        b: &mut Builder,
        region: &mut Region,
        options: &'a Options,
        write: impl FnOnce(&mut Builder, Self) -> T,
    ) -> T {
        let (mut item, rank) = (std::mem::take(region), std::mem::take(&mut b.program.rank));
        if !options.entry.runs_items() {
            item = Region::default();
        }
        let block = header::WORDS + 2 * rank;
        b.program.words += block;
        for memory in &mut b.program.memories {
            if let Origin::Buffer(word) | Origin::Value(word) = &mut memory.origin {
                *word += block;
            }
        }
        walk_mut(&mut item.body, &mut |statement| {
            if let Statement::Let(_, Expression::Word(word)) = statement {
                *word += block;
            }
        });
        let [t, group, groups] =
            [Builtin::Thread, Builtin::Group, Builtin::Groups].map(|which| ir!(b, builtin(which)));
        let mut count = unless_failed(b, COUNT);
        if options.is_counted {
            let is_first = ir!(b, eq(or(t, group), 0));
            count = counted(b, count, block, is_first, options);
        }
        let step = Self {
            options,
            can_fail: can_fail(&item.body, &b.program.functions),
            item,
            reducer: b.program.reducer.take(),
            t,
            group,
            groups,
            count: b.cast(Type::U32, count),
            block,
            rank,
        };
        let outcome = write(b, step);
        if options.cuts_loops {
            log_cut_loops(b);
        }
        region.body = std::mem::take(&mut b.block);
        outcome
    }

    /// Whether positions are counted in 64 bits. A CPU's compiler puts items in lanes only if it
    /// sees that their index cannot wrap.
    pub fn counts_wide(&self) -> bool {
        self.options.serial_groups && !self.options.strides && self.rank == 1
    }

    /// The indices of the item at a position of the step.
    pub fn indices(&self, b: &mut Builder, p: Operand) -> Vec<Operand> {
        let ty = match self.options.is_narrow && !self.counts_wide() {
            true => Type::U32,
            false => Type::U64,
        };
        let mut range =
            |first| Vec::from_iter((first..first + self.rank).map(|k| ir!(b, cast(ty, word(k)))));
        let (starts, extents) = (range(header::WORDS), range(header::WORDS + self.rank));
        let position = ir!(b, add(cast(ty, word(FIRST)), cast(ty, p)));
        let offsets = coordinates(b, position, &extents).into_iter().zip(starts);
        offsets
            .map(|(offset, start)| ir!(b, long(add(start, offset))))
            .collect()
    }

    /// Adds a copy of the item at a position, and gives its results.
    pub fn run_item(&self, b: &mut Builder, p: Operand) -> Vec<Operand> {
        let mut cloner = Cloner::new(&[]);
        for (&parameter, index) in self.item.parameters.iter().zip(self.indices(b, p)) {
            cloner.replace(parameter, index);
        }
        cloner.copy(b, &self.item.body);
        cloner.operands(&self.item.results)
    }
}
