//! Moves what does not change in a loop to just before it.
//!
//! Arithmetic and calls that cannot fail are total, so they move even out of a branch. A load can
//! be out of range unless its check has passed. It moves only if every turn makes it, and then
//! stands with the loop under a test that there is a turn.

use crate::ir::fault::Cause;
use crate::ir::visit::{any, can_fail, walk};
use crate::ir::{Access, Block, Builder, Check, Expression, Operand, Origin, Region, Statement};
use crate::table::ByNumber;

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region) {
    let mut pass = Pass {
        values: ByNumber::new(0),
        locals: vec![0; builder.locals().len()],
        hoisted: Vec::new(),
    };
    pass.block(builder, &mut region.body, false);
}

/// Whether an access that does not change may owe its safety to this statement of a loop.
pub(super) fn may_protect(
    checks: &[Check],
    statement: &Statement,
    varies: &dyn Fn(Operand) -> bool,
) -> bool {
    match statement {
        Statement::Let(..) => false,
        Statement::Check {
            check,
            value,
            limit,
            ..
        } => {
            !matches!(checks[*check].cause, Cause::Index { .. })
                || !varies(*value)
                || varies(*limit)
        }
        _ => {
            statement.escapes()
                || any(std::slice::from_ref(statement), &|inner| match inner {
                    Statement::Check { holds, .. } | Statement::Guard(holds) => {
                        holds.bits().is_some() || std::ptr::eq(inner, statement)
                    }
                    _ => matches!(inner, Statement::Loop { .. }),
                })
        }
    }
}

/// Code inside `n` loops is at level `2n`. The level `2n - 1` is before the innermost of them, once
/// that is known to run.
struct Pass {
    /// The level at which each value is defined.
    values: ByNumber<usize>,
    /// The level of the innermost open loop that sets each local.
    locals: Vec<usize>,
    /// What has moved to each level below the present one.
    hoisted: Vec<Block>,
}

impl Pass {
    #[inline(always)]
    fn level(&self, operand: Operand) -> usize {
        match operand {
            Operand::Value(value) => self.values.get(value.id),
            Operand::Constant(..) => 0,
        }
    }

    /// The lowest level at which a statement may stand.
    fn lowest(&self, builder: &Builder, statement: &Statement, is_certain: bool) -> usize {
        let (here, mut lowest) = (self.hoisted.len(), 0);
        statement.operands(&mut |&operand| lowest = lowest.max(self.level(operand)));
        let functions = &builder.program.functions;
        lowest.max(match statement {
            Statement::Let(_, Expression::Get(slot))
                if builder.locals()[slot.local].length == 1 =>
            {
                self.locals[slot.local]
            }
            Statement::Let(_, Expression::Load(_, place)) => {
                let memory = &builder.program.memories[place.memory];
                match memory.origin {
                    Origin::Value(_) if place.element.bits() == Some(0) => 0,
                    _ if is_certain && memory.access == Access::Read => here - 1,
                    _ => here,
                }
            }
            Statement::Let(_, expression) if expression.is_pure() => 0,
            Statement::Call { .. } if !can_fail(std::slice::from_ref(statement), functions) => 0,
            _ => here,
        })
    }

    /// `is_certain` says that the block is the body of a `For`.
    fn block(&mut self, builder: &mut Builder, block: &mut Block, mut is_certain: bool) {
        let here = self.hoisted.len();
        builder.rewrite(block, &mut |builder, mut statement| {
            let level = self.lowest(builder, &statement, is_certain);
            for value in statement.defined() {
                self.values.set(value.id, level);
            }
            if level < here {
                return self.hoisted[level].push(statement);
            }
            let varies = |operand| self.level(operand) == here;
            is_certain = is_certain && !may_protect(&builder.program.checks, &statement, &varies);
            if statement.is_loop() {
                return self.enter(builder, statement);
            }
            statement
                .blocks_mut()
                .for_each(|block| self.block(builder, block, false));
            builder.push(statement);
        });
    }

    fn enter(&mut self, builder: &mut Builder, mut statement: Statement) {
        self.hoisted.extend([Vec::new(), Vec::new()]);
        let (inside, mut outer) = (self.hoisted.len(), Vec::new());
        walk(std::slice::from_ref(&statement), &mut |inner| {
            if let Statement::Set(slot, _) = inner
                && self.locals[slot.local] != inside
            {
                outer.push((
                    slot.local,
                    std::mem::replace(&mut self.locals[slot.local], inside),
                ));
            }
        });
        for value in statement.parameters() {
            self.values.set(value.id, inside);
        }
        let range = match statement {
            Statement::For { from, to, .. } => Some((from, to)),
            _ => None,
        };
        statement
            .blocks_mut()
            .for_each(|block| self.block(builder, block, range.is_some()));
        outer
            .into_iter()
            .for_each(|(local, level)| self.locals[local] = level);

        let mut loads = self.hoisted.pop().unwrap_or_default();
        builder
            .block
            .append(&mut self.hoisted.pop().unwrap_or_default());
        match range {
            Some((from, to)) if !loads.is_empty() => {
                let runs = builder.lt(from, to);
                loads.push(statement);
                builder.when(runs, |builder| builder.block.append(&mut loads));
            }
            _ => builder.push(statement),
        }
    }
}
