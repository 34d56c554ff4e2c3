//! Where a routine can still give up.
//!
//! Code is *clean* while all that has run since the latest checkpoint can safely run again. It
//! turns dirty at an atomic access, and at a store to an argument that is also read. A frame and
//! scratch do not count, since an item fills those before it reads them.

use crate::ir::visit::{any, walk};
use crate::ir::{Access, Expression, Memory, Origin, Statement};
use crate::lower::parameters::SCRATCH;

/// Which statements of a routine make it dirty.
pub struct Effects {
    /// By memory, whether a store to it does.
    stores: Vec<bool>,
    /// By memory, whether a load from it does.
    loads: Vec<bool>,
}

impl Effects {
    /// Those of a routine's body.
    pub fn of(body: &[Statement], memories: &[Memory]) -> Self {
        let is_atomic = |memory: &Memory| memory.access == Access::Atomic;
        let loads: Vec<bool> = memories.iter().map(is_atomic).collect();
        let mut stores = loads.clone();
        walk(body, &mut |statement| {
            let memory = match statement {
                Statement::Let(_, Expression::Load(_, place)) => place.memory,
                Statement::Accumulate { sheet, .. } => *sheet,
                _ => return,
            };
            stores[memory] = match memories[memory].origin {
                Origin::Parameter(parameter) => parameter != SCRATCH,
                Origin::Buffer(_) => true,
                _ => false,
            };
        });
        Self { stores, loads }
    }

    /// Whether a statement does, or one inside it. A checkpoint in there counts too, since it takes
    /// the place of the one before.
    pub fn dirties(&self, statement: &Statement) -> bool {
        match statement {
            Statement::Let(_, Expression::Load(_, place)) => self.loads[place.memory],
            Statement::Let(_, expression) => matches!(expression, Expression::Atomic(..)),
            Statement::Store(place, _) => self.stores[place.memory],
            Statement::Accumulate { sheet, .. } => self.stores[*sheet],
            Statement::Checkpoint(_) => true,
            _ => (statement.blocks()).any(|block| block.iter().any(|inner| self.dirties(inner))),
        }
    }

    /// Follows whether code is clean past a statement, and gives whether it is so at the start of
    /// each of the statement's blocks.
    pub fn step(&self, statement: &Statement, is_clean: &mut bool) -> [bool; 2] {
        let was_clean = *is_clean;
        *is_clean =
            matches!(statement, Statement::Checkpoint(_)) || was_clean && !self.dirties(statement);
        match statement {
            // Lanes may run both arms, one after the other.
            Statement::If { then, .. } if was_clean && !*is_clean => {
                [true, !then.iter().any(|inner| self.dirties(inner))]
            }
            _ if statement.is_loop() => [*is_clean; 2],
            _ => [was_clean; 2],
        }
    }

    fn guards_are_clean(&self, block: &[Statement], mut is_clean: bool) -> bool {
        block.iter().all(|statement| {
            let inside = self.step(statement, &mut is_clean);
            (is_clean || !matches!(statement, Statement::Guard(_)))
                && (statement.blocks().zip(inside))
                    .all(|(block, inside)| self.guards_are_clean(block, inside))
        })
    }
}

/// Whether every guard of a routine's body is where the code is clean.
pub fn guards_can_give_up(body: &[Statement], memories: &[Memory]) -> bool {
    !any(body, &|statement| matches!(statement, Statement::Guard(_)))
        || Effects::of(body, memories).guards_are_clean(body, false)
}
