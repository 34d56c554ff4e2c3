//! A kernel's item, improved, and what the host can settle about a launch of it before it runs.

use super::bound::{Bound, Bounds, Launch};
use super::convention::MAX_COUNT;
use super::jam::{WIDE, is_brief, own_places};
use super::scratch::{ALIGNMENT, may_repeat};
use crate::ir::prim::Compare;
use crate::ir::visit::walk;
use crate::ir::{Builder, Expression, Operand, Origin, Program, Statement, intern};

/// Something that may be true of a launch, and that makes its code simpler if it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Assumption {
    /// The range's ends and its number of items are at most [`MAX_COUNT`].
    Narrow,
    /// In the buffer at this word, whose elements have this size, the first item's is aligned to 16 bytes.
    Aligned(usize, usize),
    /// For every item, one number is below another, or with `true` not above it. So a check passes.
    Below(Bound, Bound, bool),
}

impl Assumption {
    /// Whether it is surely true.
    pub fn holds(&self, launch: &Launch) -> bool {
        match self {
            Self::Narrow => {
                let axes = launch.start.iter().zip(launch.extent);
                let items = launch
                    .extent
                    .iter()
                    .fold(1usize, |items, &n| items.saturating_mul(n));
                axes.map(|(start, &n)| start.saturating_add(n))
                    .fold(items, usize::max)
                    <= MAX_COUNT
            }
            &Self::Aligned(word, size) => {
                let skipped = launch.start[0].wrapping_mul(size) as u64;
                (launch.read)(word, 8)
                    .wrapping_add(skipped)
                    .is_multiple_of(WIDE as u64)
            }
            Self::Below(number, limit, may_equal) => {
                let (highest, limit) = (number.range(launch).1, limit.range(launch).0);
                highest < limit || *may_equal && highest == limit
            }
        }
    }
}

/// The most that any team of a launch can ask for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TeamSizes {
    /// The positions of a reduction.
    pub reduced: u64,
    /// The turns of a loop.
    pub turns: u64,
    /// The bytes of scratch.
    pub scratch: u64,
    /// The positions of its first reduction, if all teams have the same.
    pub first_reduction: Option<u64>,
}

/// A kernel that is ready to be lowered.
pub struct Item {
    program: Program,
    /// What its code can be specialised on.
    pub assumptions: Vec<Assumption>,
    /// For each check in order, the assumption under which it passes.
    checks: Vec<Option<usize>>,
    reductions: Vec<Bound>,
    loops: Vec<Vec<Bound>>,
    /// Each piece of scratch's elements, and their size.
    scratch: Vec<(Bound, usize)>,
}

impl Item {
    /// Improves a traced program, and finds what can be assumed of it.
    pub fn new(traced: Program) -> Self {
        let program = super::improve(traced);
        let region = &program.item.region;
        let (mut assumptions, mut checks) = (vec![Assumption::Narrow], Vec::new());
        let (mut reductions, mut loops, mut scratch) = (Vec::new(), Vec::new(), Vec::new());
        let mut bounds = Bounds::new(&program.memories, &region.parameters);
        for outer in &region.body {
            let repeats = may_repeat(outer);
            walk(std::slice::from_ref(outer), &mut |statement| {
                bounds.note(statement);
                match *statement {
                    Statement::Check { holds, .. } => {
                        checks
                            .push(premise(&bounds, holds).map(|one| intern(&mut assumptions, one)));
                    }
                    Statement::TeamReduce { count, .. } => reductions.push(bounds.of(count)),
                    Statement::TeamLoop { ref extent, .. } => {
                        loops.push(extent.iter().map(|&n| bounds.of(n)).collect())
                    }
                    Statement::Scratch { memory, count, .. } => {
                        let count = if repeats(memory) {
                            Bound::Within(0, u64::MAX)
                        } else {
                            bounds.of(count)
                        };
                        scratch.push((count, program.memories[memory].element));
                    }
                    _ => {}
                }
            });
        }
        for place in own_places(region)
            .into_iter()
            .filter(|_| is_brief(&program, region))
        {
            if let Origin::Buffer(word) = program.memories[place.memory].origin {
                intern(&mut assumptions, Assumption::Aligned(word, place.size));
            }
        }
        Self {
            program,
            assumptions,
            checks,
            reductions,
            loops,
            scratch,
        }
    }

    /// Its code, with all its checks.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Its code without the checks that some of its assumptions settle.
    pub fn assuming(&self, held: &[bool]) -> Program {
        let (mut builder, mut region) = Builder::open(self.program.clone());
        let mut premises = self.checks.iter();
        builder.rewrite_all(&mut region.body, &mut |b, statement| {
            let is_check = matches!(statement, Statement::Check { .. });
            if !is_check
                || !premises
                    .next()
                    .and_then(|&premise| premise)
                    .is_some_and(|k| held[k])
            {
                b.push(statement);
            }
        });
        super::tidy(builder.close(region))
    }

    /// What the teams of a launch can ask for.
    pub fn team_sizes(&self, launch: &Launch) -> TeamSizes {
        let most = |bound: &Bound| bound.range(launch).1;
        let turns = |extent: &Vec<Bound>| extent.iter().map(most).fold(1, u64::saturating_mul);
        let bytes = |(count, size): &(Bound, usize)| {
            let bytes = most(count).saturating_mul(*size as u64);
            bytes
                .checked_next_multiple_of(ALIGNMENT as u64)
                .unwrap_or(u64::MAX)
        };
        let first = self.reductions.first().map(|count| count.range(launch));
        TeamSizes {
            reduced: self.reductions.iter().map(most).max().unwrap_or(0),
            turns: self.loops.iter().map(turns).max().unwrap_or(0),
            scratch: self.scratch.iter().map(bytes).fold(0, u64::saturating_add),
            first_reduction: first
                .filter(|(low, high)| low == high)
                .map(|(count, _)| count),
        }
    }
}

/// The assumption under which a condition is true, if it compares unsigned numbers.
fn premise(bounds: &Bounds, condition: Operand) -> Option<Assumption> {
    let Expression::Compare(op, a, b) = bounds.definitions.of(condition)? else {
        return None;
    };
    let (low, high, may_equal) = match op {
        _ if !a.ty().is_integer() || a.ty().is_signed() => return None,
        Compare::Lt | Compare::Le => (a, b, op == Compare::Le),
        Compare::Ne if b.bits() == Some(0) => (b, a, false),
        _ => return None,
    };
    let (low, high) = (bounds.of(low), bounds.of(high));
    (low != Bound::Within(0, u64::MAX)).then_some(Assumption::Below(low, high, may_equal))
}
