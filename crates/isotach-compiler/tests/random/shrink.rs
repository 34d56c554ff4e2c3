//! Makes a failing case smaller, so that a person can read it.

use isotach_compiler::ir::fault::Cause;
use isotach_compiler::ir::visit::{any, size};
use isotach_compiler::ir::{Block, Origin, Program, Statement};
use isotach_compiler::opt::remove_dead_code;

use crate::case::Case;

/// Whether the program still ends, and stays within its memory, without this statement.
fn is_optional(statement: &Statement, program: &Program) -> bool {
    let fills_scratch = any(
        std::slice::from_ref(statement),
        &|inner| matches!(inner, Statement::Store(place, _) if program.memories[place.memory].origin == Origin::Scratch),
    );
    !fills_scratch
        && match statement {
            Statement::Check { check, .. } => !matches!(
                program.checks[*check].cause,
                Cause::Index { .. } | Cause::SubSlice
            ),
            // That is how a loop ends.
            Statement::If {
                then, otherwise, ..
            } => !(then.is_empty() && matches!(otherwise[..], [Statement::Break(_)])),
            Statement::Set(..) | Statement::Break(_) | Statement::Scratch { .. } => false,
            _ => true,
        }
}

/// Removes the statement that has `skipped` others before it, and says whether it may go.
fn remove(block: &mut Block, skipped: &mut usize, program: &Program) -> Option<bool> {
    for at in 0..block.len() {
        if *skipped == 0 {
            // An index check may go where nothing follows it that it could protect.
            let is_idle = block[at..]
                .iter()
                .all(|one| matches!(one, Statement::Check { .. }));
            return Some(is_optional(&block.remove(at), program) || is_idle);
        }
        *skipped -= 1;
        let found = (block[at].blocks_mut()).find_map(|inner| remove(inner, skipped, program));
        if found.is_some() {
            return found;
        }
    }
    None
}

/// The case without the statements of its item that it does not need in order to fail.
pub fn shrink(mut case: Case, mut fails: impl FnMut(&Case) -> bool) -> Case {
    for _ in 0..2 {
        for mut skipped in (0..size(&case.program.item.region.body)).rev() {
            let mut smaller = case.clone();
            let program = &mut smaller.program;
            if remove(&mut program.item.region.body, &mut skipped, &case.program) == Some(true) {
                remove_dead_code(&mut program.item.region, &program.functions);
                if program.verify().is_ok() && fails(&smaller) {
                    case = smaller;
                }
            }
        }
    }
    case
}
