//! Moves checks out of counted loops.
//!
//! An index that is affine in the loops' counters is in range at every turn if it is so at its
//! lowest and its highest, and does not wrap round in between. That is tested before the loops, as
//! a guard: if it does not hold, the routine gives up, and its caller finds the item that fails.
//!
//! A check moves only if every turn makes it, apart from conditions that the guard can test too. So
//! a routine gives up only where some item would fail.

use crate::analysis::affine::{Affine, Definitions};
use crate::analysis::effects::Effects;
use crate::ir::prim::{Compare, Type};
use crate::ir::{Block, Builder, Expression, Operand, Region, Statement, Value};
use crate::table::ByNumber;

/// With fewer turns and smaller factors than these, an index moves by less than 2⁶⁴ in eight loops.
const MOST_TURNS: u64 = 1 << 40;
const LARGEST_FACTOR: u64 = 1 << 20;
const MOST_LOOPS: usize = 8;
/// How many earlier guards of a loop are searched for one to merge with.
const MERGED_WITHIN: usize = 64;

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region) {
    let mut pass = Pass {
        effects: Effects::of(&region.body, &builder.program.memories),
        definitions: Definitions::new(),
        depths: ByNumber::new(0),
        loops: Vec::new(),
        path: Vec::new(),
    };
    pass.block(builder, &mut region.body, false);
}

struct Pass {
    effects: Effects,
    definitions: Definitions,
    /// By value, the number of loops around its definition.
    depths: ByNumber<usize>,
    loops: Vec<Loop>,
    /// What must hold for the present statement to be reached, or `None` for what cannot be said.
    path: Vec<Option<Condition>>,
}

struct Loop {
    /// Its counter and range, if it takes every turn of that.
    counted: Option<(Value, Operand, Operand)>,
    /// Whether a guard may stand before it.
    is_clean: bool,
    /// The length of the path at its start.
    path: usize,
    guards: Vec<Guard>,
}

#[derive(Clone, Copy, PartialEq)]
enum Condition {
    Is(Operand, bool),
    /// A loop over this range has a turn.
    Runs(Operand, Operand),
}

#[derive(Clone)]
struct Guard {
    /// When it applies.
    conditions: Vec<Condition>,
    need: Need,
}

#[derive(Clone, PartialEq)]
enum Need {
    Holds(Operand),
    /// The lowest and the highest of an index are in order, and below the limit.
    Below([Affine; 2], Operand),
    /// A loop over this range has no more than [`MOST_TURNS`].
    IsShort(Operand, Operand),
}

impl Guard {
    /// Whether its index is just the counter of a loop that runs, and so has its ends in order.
    fn is_whole_range(&self, definitions: &Definitions) -> bool {
        let Need::Below([low, high], _) = &self.need else {
            return false;
        };
        self.conditions.iter().any(|condition| {
            let Condition::Runs(from, to) = *condition else {
                return false;
            };
            let mut last = definitions.affine(to);
            last.constant = last.constant.wrapping_sub(1);
            from.ty() == Type::U64 && *low == definitions.affine(from) && *high == last
        })
    }

    /// Widens it to cover another, if they differ only by small constants.
    fn absorb(&mut self, other: &Self) -> bool {
        match (&mut self.need, &other.need) {
            _ if self.conditions != other.conditions => false,
            (Need::Below([low, high], limit), Need::Below([lower, higher], other_limit)) => {
                let down = lower.constant.wrapping_sub(low.constant) as i64;
                let up = higher.constant.wrapping_sub(high.constant) as i64;
                let is_near = limit == other_limit
                    && down.unsigned_abs().max(up.unsigned_abs()) < MOST_TURNS
                    && (&low.terms, &high.terms) == (&lower.terms, &higher.terms);
                if is_near {
                    low.constant = low.constant.wrapping_add_signed(down.min(0));
                    high.constant = high.constant.wrapping_add_signed(up.max(0));
                }
                is_near
            }
            (own, other) => own == other,
        }
    }
}

impl Pass {
    fn depth(&self, operand: Operand) -> usize {
        match operand {
            Operand::Value(value) => self.depths.get(value.id),
            Operand::Constant(..) => 0,
        }
    }

    fn block(&mut self, builder: &mut Builder, block: &mut Block, mut is_clean: bool) {
        let path = self.path.len();
        builder.rewrite(block, &mut |builder, mut statement| {
            let was_clean = is_clean;
            let [inside, in_otherwise] = self.effects.step(&statement, &mut is_clean);
            for value in statement.defined() {
                self.depths.set(value.id, self.loops.len());
            }
            match &statement {
                Statement::Let(value, expression) => {
                    self.definitions.note(*value, expression);
                    return builder.push(statement);
                }
                Statement::Check { holds, .. } if self.lift(*holds) => return,
                _ => {}
            }
            let after = statement.escapes().then(|| way_past(&statement));
            match &mut statement {
                Statement::If {
                    condition,
                    then,
                    otherwise,
                } => {
                    for (arm, holds, inside) in
                        [(then, true, inside), (otherwise, false, in_otherwise)]
                    {
                        self.path.push(Some(Condition::Is(*condition, holds)));
                        self.block(builder, arm, inside);
                        self.path.pop();
                    }
                }
                repeated if repeated.is_loop() => {
                    let counted = counted(repeated).filter(|_| after.is_none());
                    let (path, guards) = (self.path.len(), Vec::new());
                    self.loops.push(Loop {
                        counted,
                        is_clean: was_clean,
                        path,
                        guards,
                    });
                    for value in repeated.parameters() {
                        self.depths.set(value.id, self.loops.len());
                    }
                    repeated
                        .blocks_mut()
                        .for_each(|block| self.block(builder, block, inside));
                    let guards = self.loops.pop().map_or(Vec::new(), |ended| ended.guards);
                    write(builder, &self.definitions, guards);
                }
                other => other
                    .blocks_mut()
                    .for_each(|block| self.block(builder, block, inside)),
            }
            self.path.extend(after);
            builder.push(statement);
        });
        self.path.truncate(path);
    }

    /// Moves a check out of as many loops as it can, and says whether it did.
    fn lift(&mut self, holds: Operand) -> bool {
        let need = match self.definitions.of(holds) {
            Some(Expression::Compare(Compare::Lt, index, limit)) if index.ty() == Type::U64 => {
                let index = self.definitions.affine(index);
                Need::Below([index.clone(), index], limit)
            }
            _ => Need::Holds(holds),
        };
        let mut guard = Guard {
            conditions: Vec::new(),
            need,
        };
        let (mut ranges, mut best, mut path) = (Vec::new(), None, self.path.len());
        for depth in (0..self.loops.len()).rev().take(MOST_LOOPS) {
            let Loop {
                counted: Some((counter, from, to)),
                is_clean,
                path: start,
                ..
            } = self.loops[depth]
            else {
                break;
            };
            let entered: Option<Vec<Condition>> = self.path[start..path].iter().copied().collect();
            let Some(entered) = entered else { break };
            guard.conditions.extend(entered);
            path = start;
            if let Need::Below(ends, _) = &mut guard.need {
                match self.substitute(ends, counter, from, to) {
                    Some(true) => ranges.push((from, to)),
                    Some(false) => {}
                    None => break,
                }
            }
            if !self.is_known_at(&guard, depth) {
                break;
            }
            guard.conditions.push(Condition::Runs(from, to));
            if is_clean {
                best = Some((depth, guard.clone(), ranges.len()));
            }
        }
        let Some((depth, guard, count)) = best else {
            return false;
        };
        let may_be_long = ranges[..count].iter().filter(|(_, to)| !self.is_small(*to));
        let short = may_be_long.map(|&(from, to)| Guard {
            conditions: guard.conditions.clone(),
            need: Need::IsShort(from, to),
        });
        let short: Vec<_> = short.collect();
        let guards = &mut self.loops[depth].guards;
        for new in short.into_iter().chain([guard]) {
            if !guards
                .iter_mut()
                .rev()
                .take(MERGED_WITHIN)
                .any(|old| old.absorb(&new))
            {
                guards.push(new);
            }
        }
        true
    }

    /// Whether a loop's end is a `U64` that was an unsigned number of 32 bits or fewer.
    fn is_small(&self, end: Operand) -> bool {
        let is_narrow = |ty: Type| ty.is_integer() && !ty.is_signed() && ty.size() <= 4;
        matches!(self.definitions.of(end), Some(Expression::Cast(Type::U64, narrow)) if is_narrow(narrow.ty()))
    }

    /// Puts a counter's extremes into the lowest and the highest of an index. Gives whether they
    /// depended on it, or `None` if they did so too steeply.
    fn substitute(
        &self,
        ends: &mut [Affine; 2],
        counter: Value,
        from: Operand,
        to: Operand,
    ) -> Option<bool> {
        let mut depends = false;
        for (end, is_highest) in ends.iter_mut().zip([false, true]) {
            let factor = end.remove(counter);
            if (factor as i64).unsigned_abs() > LARGEST_FACTOR {
                return None;
            } else if factor != 0 && (factor as i64 > 0) == is_highest {
                self.definitions.add_to(end, to, factor);
                end.constant = end.constant.wrapping_sub(factor);
            } else if factor != 0 {
                self.definitions.add_to(end, from, factor);
            }
            depends |= factor != 0;
        }
        Some(depends)
    }

    /// Whether all that a guard names is defined inside no more than `depth` loops.
    fn is_known_at(&self, guard: &Guard, depth: usize) -> bool {
        let is_known = |operand: Operand| self.depth(operand) <= depth;
        let has_conditions = guard.conditions.iter().all(|condition| match *condition {
            Condition::Is(condition, _) => is_known(condition),
            Condition::Runs(from, to) => is_known(from) && is_known(to),
        });
        has_conditions
            && match &guard.need {
                Need::Holds(holds) => is_known(*holds),
                Need::IsShort(..) => true,
                Need::Below(ends, limit) => {
                    is_known(*limit)
                        && ends
                            .iter()
                            .all(|end| end.terms.iter().all(|term| is_known(term.0.into())))
                }
            }
    }
}

/// A loop's counter and range, if it has them.
fn counted(statement: &Statement) -> Option<(Value, Operand, Operand)> {
    match *statement {
        Statement::For {
            counter,
            from,
            to,
            step: 1,
            ..
        } => Some((counter, from, to)),
        Statement::TeamReduce {
            count, ref region, ..
        } => Some((region.parameters[0], Operand::size(0), count)),
        _ => None,
    }
}

/// What must hold to get past a statement that may break.
fn way_past(statement: &Statement) -> Option<Condition> {
    let Statement::If {
        condition,
        then,
        otherwise,
    } = statement
    else {
        return None;
    };
    let leaves = |arm: &Block| matches!(arm.last(), Some(Statement::Break(_)));
    let stays = |arm: &Block| !arm.iter().any(Statement::escapes);
    (leaves(then) && stays(otherwise) || stays(then) && leaves(otherwise))
        .then(|| Condition::Is(*condition, stays(then)))
}

fn write(builder: &mut Builder, definitions: &Definitions, mut guards: Vec<Guard>) {
    while let Some(first) = guards.first() {
        let (conditions, mut applies) = (first.conditions.clone(), Operand::truth(true));
        for condition in &conditions {
            let holds = match *condition {
                Condition::Is(condition, true) => condition,
                Condition::Is(condition, false) => builder.not(condition),
                Condition::Runs(from, to) => builder.lt(from, to),
            };
            applies = builder.and(applies, holds);
        }
        let alike: Vec<_> = guards
            .extract_if(.., |guard| guard.conditions == conditions)
            .collect();
        builder.when(applies, |builder| {
            for guard in &alike {
                require(builder, &guard.need, guard.is_whole_range(definitions));
            }
        });
    }
}

fn require(builder: &mut Builder, need: &Need, is_in_order: bool) {
    let holds = match need {
        Need::Holds(holds) => *holds,
        Need::IsShort(from, to) => {
            let turns = builder.sub(*to, *from);
            let turns = builder.cast(Type::U64, turns);
            builder.le(turns, Operand::Constant(Type::U64, MOST_TURNS))
        }
        Need::Below([low, high], limit) => {
            let highest = builder.sum(high);
            if low != high && !is_in_order {
                let lowest = builder.sum(low);
                let is_in_order = builder.le(lowest, highest);
                require(builder, &Need::Holds(is_in_order), true);
            }
            builder.lt(highest, *limit)
        }
    };
    if holds != Operand::truth(true) {
        builder.push(Statement::Guard(holds));
    }
}
