//! Turns checks into guards wherever the routine can still give up.
//!
//! A guard is one branch, and leaves every lane running. The checks that remain must note their
//! failure and mask off its lane, since the lanes before it may yet fail too.

use crate::analysis::effects::Effects;
use crate::ir::visit::can_fail;
use crate::ir::{Block, Builder, Function, Region, Statement};

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region) {
    convert(
        &Effects::of(&region.body, &builder.program.memories),
        &mut region.body,
        false,
    );
}

fn convert(effects: &Effects, block: &mut Block, mut is_clean: bool) {
    for statement in block {
        let inside = effects.step(statement, &mut is_clean);
        match statement {
            Statement::Let(..) => {}
            Statement::Check { holds, .. } if is_clean => *statement = Statement::Guard(*holds),
            _ => (statement.blocks_mut().zip(inside))
                .for_each(|(block, inside)| convert(effects, block, inside)),
        }
    }
}

/// Removes the checkpoints that no guard or check goes back to.
pub fn prune_checkpoints(builder: &mut Builder, region: &mut Region) {
    prune(&mut region.body, &builder.program.functions);
}

/// Says whether the block needs the checkpoint before it.
fn prune(block: &mut Block, functions: &[Function]) -> bool {
    let mut is_needed = false;
    for at in (0..block.len()).rev() {
        match &mut block[at] {
            Statement::Let(..) => {}
            Statement::Guard(_) | Statement::Check { .. } => is_needed = true,
            Statement::Checkpoint(_) => {
                if !std::mem::take(&mut is_needed) {
                    block.remove(at);
                }
            }
            call @ Statement::Call { .. } => {
                is_needed |= can_fail(std::slice::from_ref(call), functions)
            }
            other => other
                .blocks_mut()
                .for_each(|inner| is_needed |= prune(inner, functions)),
        }
    }
    is_needed
}
