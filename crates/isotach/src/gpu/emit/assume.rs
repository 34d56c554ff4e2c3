//! Finds the bounds checks that the host can make once for a whole range.

use std::collections::HashMap;

use crate::gpu::convention::{Assumption, MAX_COUNT};
use crate::lang::prim::{Binary, Compare};
use isotach_compiler::ir::visit::walk;
use isotach_compiler::ir::{Block, Expression, Operand, Program, Statement, Value};
use isotach_compiler::opt::remove_dead_code;

/// Removes the item's checks of an index plus a constant against an argument's length, and those of
/// a loop's counter that stays below another length.
///
/// A check under an `if` stays, since that is often what keeps it from failing.
pub fn remove_checks(program: &mut Program) -> Vec<Assumption> {
    let region = &mut program.item.region;
    let mut finder = Finder {
        indices: &region.parameters,
        definitions: HashMap::new(),
        bounds: Vec::new(),
        assumed: Vec::new(),
    };
    walk(&region.body, &mut |statement| {
        if let Statement::Let(value, expression) = *statement {
            finder.definitions.insert(Operand::Value(value), expression);
        }
    });
    finder.block(&mut region.body);
    let assumed = finder.assumed;
    remove_dead_code(&mut program.item.region, &program.functions);
    assumed
}

struct Finder<'a> {
    indices: &'a [Value],
    definitions: HashMap<Operand, Expression>,
    /// The values that are known here to be below a word.
    bounds: Vec<(Operand, u32)>,
    assumed: Vec<Assumption>,
}

impl Finder<'_> {
    fn block(&mut self, block: &mut Block) {
        let outer_bounds = self.bounds.len();
        block.retain_mut(|statement| match statement {
            Statement::Check { holds, .. } => self.assume(*holds).is_none(),
            Statement::If {
                condition,
                otherwise,
                ..
            } if matches!(otherwise[..], [Statement::Break(_)]) => {
                let bound = self.less(*condition);
                self.bounds
                    .extend(bound.and_then(|(value, limit)| Some((value, self.word(limit)?))));
                true
            }
            Statement::If { .. } | Statement::Block { .. } => true,
            _ => {
                self.bound_team_indices(statement);
                statement.blocks_mut().for_each(|block| self.block(block));
                true
            }
        });
        self.bounds.truncate(outer_bounds);
    }

    fn bound_team_indices(&mut self, statement: &Statement) {
        let (region, extent) = match statement {
            Statement::TeamLoop { extent, region } => (region, &extent[..]),
            Statement::TeamReduce { count, region, .. } => (region, std::slice::from_ref(count)),
            _ => return,
        };
        for (&index, &limit) in region.parameters.iter().zip(extent) {
            let bound = self.word(limit).map(|word| (Operand::Value(index), word));
            self.bounds.extend(bound);
        }
    }

    /// The two sides of a condition that is a `<`.
    fn less(&self, condition: Operand) -> Option<(Operand, Operand)> {
        match *self.definitions.get(&condition)? {
            Expression::Compare(Compare::Lt, left, right) => Some((left, right)),
            _ => None,
        }
    }

    fn assume(&mut self, condition: Operand) -> Option<()> {
        let (index, limit) = self.less(condition)?;
        let near = self.near_index(index);
        let bound = self.bounds.iter().find(|(value, _)| *value == index);
        let about = |word| match near {
            Some((axis, offset)) => Some(Assumption::Covers { word, axis, offset }),
            None => bound.map(|&(_, other)| Assumption::AtLeast { word, other }),
        };
        let words = match *self.definitions.get(&limit)? {
            // A writable view's limit is an extent or an edge, which differ only for tiles.
            Expression::Select(_, a, b) => [self.word(a)?, self.word(b)?],
            _ => [self.word(limit)?; 2],
        };
        for assumption in [about(words[0])?, about(words[1])?] {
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
