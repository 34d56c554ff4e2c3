//! Has several turns of a loop that gathers wait for memory together.
//!
//! A check between two loads is a branch that no compiler moves a load across, so a sparse row's loop
//! would have one turn's loads in flight. Here a few turns become straight code in which each load is made
//! only if its turn's checks have passed so far, and loads that need no other come first. That code changes
//! nothing unless all its checks pass. If one does not, the loop goes on as it was written, and fails there.

use super::options::Options;
use super::write::{Term, forever, ir, leave_if};
use crate::ir::prim::Type;
use crate::ir::visit::{any, size, walk};
use crate::ir::{Access, Block, Builder, Expression, Operand, Origin, Region, Statement};
use crate::table::ByNumber;

/// The turns that run together.
const TURNS: usize = 4;
/// The most statements in a loop that is worth it.
const BRIEF: usize = 64;
/// The most such loops in an item, each of which makes it longer to compile.
const MOST_LOOPS: usize = 4;

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region, options: &Options) {
    if !options.strides || options.serial_groups {
        return;
    }
    let (sets, mut left) = (count_sets(&region.body), MOST_LOOPS);
    builder.rewrite_all(&mut region.body, &mut |b, mut statement| {
        if let Statement::For {
            counter,
            from,
            to,
            step: 1,
            body,
            ..
        } = &mut statement
            && (counter.ty == Type::U64 && left > 0 && gathers(b, body))
        {
            let (next, own) = (b.variable(*from), count_sets(body));
            forever(b, |b, label| {
                let first = b.get(next);
                let is_done = b.le(*to, first);
                leave_if(b, is_done, label, |_| {});
                let mut turns = Turns {
                    values: ByNumber::new(None),
                    is_outer: &|local| sets.get(local) > own.get(local),
                    locals: Vec::new(),
                    conditions: ByNumber::new(None),
                    fails: Operand::truth(false),
                };
                let rest = b.sub(*to, first);
                let code = b.nested(|b| {
                    for turn in 0..TURNS {
                        turns.values.set(counter.id, Some(ir!(b, add(first, turn))));
                        let exists = if turn == 0 {
                            Operand::truth(true)
                        } else {
                            ir!(b, gt(rest, turn))
                        };
                        turns.block(b, body, exists);
                    }
                });
                turns.schedule(b, code);
                leave_if(b, turns.fails, label, |_| {});
                for &(local, value) in turns
                    .locals
                    .iter()
                    .filter(|(local, _)| (turns.is_outer)(*local))
                {
                    b.set(local, value);
                }
                let after = ir!(b, add(first, min(rest, TURNS)));
                b.set(next, after);
            });
            (*from, left) = (b.get(next), left - 1);
        }
        b.push(statement);
    });
}

/// How often a block sets each local.
fn count_sets(block: &[Statement]) -> ByNumber<usize> {
    let mut sets = ByNumber::new(0);
    walk(block, &mut |statement| {
        if let Statement::Set(slot, _) = statement {
            sets.set(slot.local, sets.get(slot.local) + 1);
        }
    });
    sets
}

/// Whether a loop's body is brief, has checks and loads from buffers, and changes only variables.
fn gathers(b: &Builder, body: &[Statement]) -> bool {
    let memory = |statement: &Statement| {
        statement
            .place()
            .map(|place| &b.program.memories[place.memory])
    };
    let is_unsuitable = |statement: &Statement| match statement {
        Statement::Let(_, Expression::Get(slot)) | Statement::Set(slot, _) => {
            b.locals()[slot.local].length > 1
        }
        Statement::Let(..) => {
            memory(statement).is_some_and(|memory| memory.access == Access::Atomic)
        }
        _ => !matches!(statement, Statement::If { .. } | Statement::Check { .. }),
    };
    size(body) <= BRIEF
        && !any(body, &is_unsuitable)
        && any(body, &|statement| {
            matches!(statement, Statement::Check { .. })
        })
        && any(body, &|statement| {
            memory(statement).is_some_and(|memory| matches!(memory.origin, Origin::Buffer(_)))
        })
}

/// Some turns, while they are made straight.
struct Turns<'a> {
    /// What stands for each value of the present turn.
    values: ByNumber<Option<Operand>>,
    /// Whether a local outlives a turn.
    is_outer: &'a dyn Fn(usize) -> bool,
    /// What the locals that have been set so far hold.
    locals: Vec<(usize, Operand)>,
    /// By a load's value, the condition on which it is made.
    conditions: ByNumber<Option<Operand>>,
    /// Whether some check has failed.
    fails: Operand,
}

impl Turns<'_> {
    fn operand(&self, operand: Operand) -> Operand {
        match operand {
            Operand::Value(value) => self.values.get(value.id).unwrap_or(operand),
            Operand::Constant(..) => operand,
        }
    }

    fn local(&self, b: &mut Builder, local: usize) -> Operand {
        match self.locals.iter().find(|(other, _)| *other == local) {
            Some(&(_, held)) => held,
            None if (self.is_outer)(local) => b.get(local),
            None => 0.of(b.locals()[local].ty),
        }
    }

    /// Adds a block that is reached on a condition, and gives the condition on which its end is.
    fn block(&mut self, b: &mut Builder, block: &[Statement], mut reached: Operand) -> Operand {
        for statement in block {
            match *statement {
                Statement::Let(value, Expression::Get(slot)) => {
                    self.values.set(value.id, Some(self.local(b, slot.local)))
                }
                Statement::Let(value, mut expression) => {
                    expression.operands_mut(&mut |operand| *operand = self.operand(*operand));
                    let own = b.compute(expression);
                    if let (Operand::Value(own), Expression::Load(..)) = (own, expression) {
                        self.conditions.set(own.id, Some(reached));
                    }
                    self.values.set(value.id, Some(own));
                }
                Statement::Set(slot, value) => {
                    let old = self.local(b, slot.local);
                    let new = b.select(reached, self.operand(value), old);
                    self.locals.retain(|(other, _)| *other != slot.local);
                    self.locals.push((slot.local, new));
                }
                Statement::Check { holds, .. } => {
                    let holds = self.operand(holds);
                    self.fails = ir!(b, or({ self.fails }, and(reached, not(holds))));
                    reached = b.and(reached, holds);
                }
                Statement::If {
                    condition,
                    ref then,
                    ref otherwise,
                } => {
                    let condition = self.operand(condition);
                    let arms = [
                        (then, b.and(reached, condition)),
                        (otherwise, ir!(b, and(reached, not(condition)))),
                    ];
                    let [then, otherwise] = arms.map(|(arm, reached)| self.block(b, arm, reached));
                    reached = b.or(then, otherwise);
                }
                _ => unreachable!("such a loop does not gather"),
            }
        }
        reached
    }

    /// Adds the code in rounds. Each makes all the loads that need only those of the rounds before.
    fn schedule(&self, b: &mut Builder, code: Block) {
        let (mut rounds, mut ordered) = (ByNumber::new(0), Vec::new());
        for statement in code {
            let (value, mut round) = (statement.defined()[0], 0);
            let condition = self.conditions.get(value.id);
            let mut note = |operand: &Operand| {
                if let Operand::Value(needed) = operand {
                    round = round.max(rounds.get(needed.id));
                }
            };
            statement.operands(&mut note);
            condition.iter().for_each(note);
            rounds.set(value.id, round + usize::from(condition.is_some()));
            ordered.push((round, condition, statement));
        }
        ordered.sort_by_key(|(round, condition, _)| (*round, condition.is_some()));
        // No load's number is read until all those of its round have been asked for.
        for round in ordered.chunk_by(|a, b| (a.0, a.1.is_some()) == (b.0, b.1.is_some())) {
            let mut loaded = Vec::new();
            for (_, condition, statement) in round {
                let (Some(condition), &Statement::Let(value, load)) = (condition, statement) else {
                    b.push(statement.clone());
                    continue;
                };
                let number = b.variable(0.of(value.ty));
                b.when(*condition, |b| {
                    let found = b.compute(load);
                    b.set(number, found);
                });
                loaded.push((value, number));
            }
            for (value, number) in loaded {
                let found = b.get(number);
                b.define(value, found);
            }
        }
    }
}
