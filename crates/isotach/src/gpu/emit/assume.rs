//! Finds the bounds checks that the host can make once for a whole range.

use std::collections::HashMap;

use crate::gpu::convention::{Assumption, MAX_COUNT};
use crate::ir::visit::walk;
use crate::ir::{Block, Expression, Operand, Program, Statement, Value, sweep};
use crate::lang::prim::{Binary, Compare};

/// Removes the item's checks of an index plus a constant against an argument's length.
///
/// A check under an `if` stays, since that is often what keeps it from failing.
pub fn remove_checks(program: &mut Program) -> Vec<Assumption> {
    let region = &mut program.item.region;
    let mut finder = Finder {
        indices: &region.parameters,
        definitions: HashMap::new(),
        assumed: Vec::new(),
    };
    walk(&region.body, &mut |statement| {
        if let Statement::Let(value, expression) = *statement {
            finder.definitions.insert(Operand::Value(value), expression);
        }
    });
    finder.block(&mut region.body);
    let assumed = finder.assumed;
    sweep(&mut program.item, &program.functions);
    assumed
}

struct Finder<'a> {
    indices: &'a [Value],
    definitions: HashMap<Operand, Expression>,
    assumed: Vec<Assumption>,
}

impl Finder<'_> {
    fn block(&mut self, block: &mut Block) {
        block.retain_mut(|statement| match statement {
            Statement::Check { holds, .. } => self.assume(*holds).is_none(),
            Statement::If { .. } | Statement::Block { .. } => true,
            _ => {
                statement.blocks_mut().for_each(|block| self.block(block));
                true
            }
        });
    }

    fn assume(&mut self, condition: Operand) -> Option<()> {
        let Expression::Compare(Compare::Lt, index, limit) = *self.definitions.get(&condition)?
        else {
            return None;
        };
        let (axis, offset) = self.near_index(index)?;
        let words = match *self.definitions.get(&limit)? {
            // A writable view's limit is an extent or an edge, which differ only for tiles.
            Expression::Select(_, a, b) => [self.word(a)?, self.word(b)?],
            _ => [self.word(limit)?; 2],
        };
        for assumption in words.map(|word| Assumption { axis, offset, word }) {
            if !self.assumed.contains(&assumption) {
                self.assumed.push(assumption);
            }
        }
        Some(())
    }

    fn word(&self, operand: Operand) -> Option<u32> {
        match *self.definitions.get(&operand)? {
            Expression::Word(word) => word.try_into().ok(),
            _ => None,
        }
    }

    /// The axis of the index that an operand is a small constant away from, and that constant.
    fn near_index(&self, operand: Operand) -> Option<(usize, i64)> {
        let (index, offset) = match self.definitions.get(&operand) {
            Some(
                &Expression::Binary(Binary::Add, a, Operand::Constant(_, n))
                | &Expression::Binary(Binary::Add, Operand::Constant(_, n), a),
            ) => (a, n),
            Some(&Expression::Binary(Binary::Sub, a, Operand::Constant(_, n))) => {
                (a, n.wrapping_neg())
            }
            _ => (operand, 0),
        };
        let (axis, offset) = (
            self.indices
                .iter()
                .position(|&value| Operand::Value(value) == index)?,
            offset as i64,
        );
        (offset.unsigned_abs() <= MAX_COUNT as u64).then_some((axis, offset))
    }
}
