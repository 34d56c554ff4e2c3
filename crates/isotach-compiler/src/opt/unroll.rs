//! Unrolls short loops of known length.
//!
//! A loop that indexes a local array gets more room, since with constant indices the array can
//! live in registers.

use crate::ir::visit::any;
use crate::ir::{Block, Builder, Cloner, Operand, Region, Statement};

const MOST_TURNS: u64 = 32;
/// The most statements that one loop may become.
const PLAIN_LIMIT: usize = 1000;
const ARRAY_LIMIT: usize = 6000;
/// The most that all may, which bounds the time that the later passes take.
const BUDGET: usize = 12_000;
/// The turns that are assumed of an inner loop whose length is not yet known.
const GUESSED_TURNS: usize = 3;

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region) {
    let mut pass = Pass {
        declared: vec![false; builder.locals().len()],
        budget: BUDGET,
    };
    pass.block(builder, &mut region.body);
}

struct Pass {
    /// By number, whether a local has been set before the present statement.
    declared: Vec<bool>,
    budget: usize,
}

/// The turns of a serial loop, if they are known.
fn turns(statement: &Statement) -> Option<u64> {
    let Statement::For {
        from,
        to,
        step: 1,
        is_parallel: false,
        ..
    } = statement
    else {
        return None;
    };
    let (first, end) = (from.bits()?, to.bits()?);
    let is_empty = if from.ty().is_signed() {
        end as i64 <= first as i64
    } else {
        end <= first
    };
    Some(if is_empty { 0 } else { end.wrapping_sub(first) })
}

/// About how many statements a block has once it is unrolled.
fn weight(block: &[Statement]) -> usize {
    let mut total = 0usize;
    for statement in block {
        let copies = match (statement, turns(statement)) {
            (_, Some(turns @ ..=MOST_TURNS)) => turns as usize,
            (Statement::For { .. }, None) => GUESSED_TURNS,
            _ => 1,
        };
        let inside: usize = statement.blocks().map(|block| weight(block)).sum();
        total = (total + 1 + copies * inside).min(2 * BUDGET);
    }
    total
}

impl Pass {
    fn block(&mut self, builder: &mut Builder, block: &mut Block) {
        builder.rewrite(block, &mut |builder, statement| {
            self.statement(builder, statement)
        });
    }

    fn is_worth_it(&self, builder: &Builder, body: &[Statement], turns: u64) -> bool {
        let indexes_array = any(body, &|statement| {
            (statement.slot()).is_some_and(|slot| {
                slot.index.bits().is_none() && builder.locals()[slot.local].length <= 256
            })
        });
        let has_long_loop = || {
            any(body, &|statement| match statement {
                Statement::For { .. } => {
                    self::turns(statement).is_none_or(|turns| turns > MOST_TURNS)
                }
                _ => statement.is_loop(),
            })
        };
        let size = turns as usize * weight(body);
        turns <= 1
            || size <= self.budget
                && if indexes_array {
                    size <= ARRAY_LIMIT
                } else {
                    size <= PLAIN_LIMIT && !has_long_loop()
                }
    }

    fn statement(&mut self, builder: &mut Builder, mut statement: Statement) {
        // A copy that ends in a break leaves the rest of its block unreached.
        if let Some(Statement::Break(_)) = builder.block.last() {
            return;
        }
        match (&statement, turns(&statement)) {
            (Statement::Let(..), _) => return builder.push(statement),
            (Statement::Set(slot, _), _) => {
                self.declared.resize(builder.locals().len(), false);
                self.declared[slot.local] = true;
            }
            (
                Statement::For {
                    counter,
                    from,
                    body,
                    ..
                },
                Some(turns @ ..=MOST_TURNS),
            ) if self.is_worth_it(builder, body, turns) => {
                let (first, mut cloner) = (from.bits().unwrap_or(0), Cloner::new(&self.declared));
                let copies = builder.nested(|builder| {
                    for turn in 0..turns {
                        cloner.restart();
                        cloner.replace(
                            *counter,
                            Operand::Constant(counter.ty, first.wrapping_add(turn)),
                        );
                        cloner.copy(builder, body);
                    }
                });
                self.budget = self.budget.saturating_sub(crate::ir::visit::size(&copies));
                return copies
                    .into_iter()
                    .for_each(|copy| self.statement(builder, copy));
            }
            _ => {}
        }
        statement
            .blocks_mut()
            .for_each(|block| self.block(builder, block));
        builder.push(statement);
    }
}
