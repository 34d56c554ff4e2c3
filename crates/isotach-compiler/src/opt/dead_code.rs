//! Dead-code elimination.

use crate::ir::visit::can_fail;
use crate::ir::{Block, Expression, Function, Operand, Region, Statement};
use crate::table::ByNumber;

/// Removes the values and locals that nothing needs.
pub fn remove_dead_code(region: &mut Region, functions: &[Function]) {
    let mut needs = Needs {
        functions,
        values: ByNumber::new(false),
        locals: ByNumber::new(false),
        has_new_local: true,
    };
    region.results.iter().for_each(|result| needs.note(result));
    // A loop can carry a need back to a statement that has been passed, but only through a local.
    while std::mem::take(&mut needs.has_new_local) {
        needs.block(&region.body);
    }
    needs.prune(&mut region.body);
}

struct Needs<'a> {
    functions: &'a [Function],
    values: ByNumber<bool>,
    locals: ByNumber<bool>,
    has_new_local: bool,
}

impl Needs<'_> {
    fn note(&mut self, operand: &Operand) {
        if let Operand::Value(value) = operand {
            self.values.set(value.id, true);
        }
    }

    /// Whether a statement is needed, whatever is inside it.
    fn is_needed(&self, statement: &Statement) -> bool {
        match statement {
            Statement::Let(value, expression) => {
                self.values.get(value.id) || matches!(expression, Expression::Atomic(..))
            }
            Statement::Set(slot, _) => self.locals.get(slot.local),
            Statement::Call { results, .. } => {
                results.iter().any(|value| self.values.get(value.id))
                    || can_fail(std::slice::from_ref(statement), self.functions)
            }
            Statement::If { .. }
            | Statement::Block { .. }
            | Statement::TeamLoop { .. }
            | Statement::For { .. }
            | Statement::Lanes { .. } => false,
            _ => true,
        }
    }

    /// Notes what a block needs, and says whether any of it is needed.
    fn block(&mut self, block: &Block) -> bool {
        let mut any = false;
        for statement in block.iter().rev() {
            let mut holds_needed = false;
            if !matches!(statement, Statement::Let(..)) {
                if let Some(region) = statement.region() {
                    region.results.iter().for_each(|result| self.note(result));
                }
                for block in statement.blocks() {
                    holds_needed |= self.block(block);
                }
            }
            if holds_needed || self.is_needed(statement) {
                any = true;
                statement.operands(&mut |operand| self.note(operand));
                if let Statement::Let(_, Expression::Get(slot)) = statement {
                    self.has_new_local |= !self.locals.get(slot.local);
                    self.locals.set(slot.local, true);
                }
            }
        }
        any
    }

    fn prune(&self, block: &mut Block) {
        block.retain_mut(|statement| {
            if matches!(statement, Statement::Let(..)) {
                return self.is_needed(statement);
            }
            statement.blocks_mut().for_each(|block| self.prune(block));
            self.is_needed(statement) || statement.blocks().any(|block| !block.is_empty())
        });
    }
}
