//! Removes a store that a later one in its block overwrites unread.

use crate::ir::prim::Type;
use crate::ir::{Access, Block, Builder, Expression, Memory, Place, Region, Statement};

/// The most later stores that are remembered, which keeps the time linear.
const REMEMBERED: usize = 32;

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region) {
    remove(&mut region.body, &builder.program.memories);
}

fn remove(block: &mut Block, memories: &[Memory]) {
    let (mut later, mut dead): (Vec<(Place, Type)>, _) = (Vec::new(), Vec::new());
    for (at, statement) in block.iter_mut().enumerate().rev() {
        match statement {
            Statement::Let(_, Expression::Load(ty, place)) if !later.is_empty() => {
                later.retain(|(other, own)| !place.may_overlap(*ty, other, *own))
            }
            Statement::Store(place, value) if memories[place.memory].access != Access::Atomic => {
                if later.contains(&(*place, value.ty())) {
                    dead.push(at);
                } else if later.len() < REMEMBERED {
                    later.push((*place, value.ty()));
                }
            }
            // What a failed launch has written is unspecified.
            Statement::Let(..)
            | Statement::Set(..)
            | Statement::Store(..)
            | Statement::Check { .. } => {}
            _ => {
                later.clear();
                statement
                    .blocks_mut()
                    .for_each(|inner| remove(inner, memories));
            }
        }
    }
    if !dead.is_empty() {
        let mut at = 0;
        block.retain(|_| {
            at += 1;
            dead.pop_if(|next| *next == at - 1).is_none()
        });
    }
}
