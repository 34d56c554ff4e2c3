//! Moves the local arrays that are left into the routine's frame, which is not on the stack.

use crate::ir::visit::walk;
use crate::ir::{Builder, Expression, Leaf, Operand, Origin, Place, Region, Statement};

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region) {
    if builder.locals().iter().all(|local| local.length == 1) {
        return;
    }
    let mut is_private = vec![false; builder.locals().len()];
    walk(&region.body, &mut |statement| {
        if let Statement::For {
            is_parallel: true,
            body,
            ..
        }
        | Statement::Lanes { body, .. } = statement
        {
            walk(body, &mut |inner| {
                if let Statement::Set(slot, _) = inner {
                    is_private[slot.local] = true;
                }
            });
        }
    });
    let mut memories = vec![None; is_private.len()];
    builder.rewrite_all(&mut region.body, &mut |b, statement| {
        let Some(&slot) = statement
            .slot()
            .filter(|slot| b.locals()[slot.local].length > 1)
        else {
            return b.push(statement);
        };
        let local = b.locals()[slot.local];
        let origin = Origin::Frame {
            length: local.length,
            is_private: is_private[slot.local],
        };
        let place = Place {
            memory: *memories[slot.local].get_or_insert_with(|| b.memory(origin, local.ty.size())),
            element: b.add(slot.index, Operand::size(slot.first)),
            size: local.ty.size(),
            leaf: 0,
        };
        match statement {
            Statement::Let(value, _) if local.ty.is_float() || local.ty.is_integer() => {
                b.push(Statement::Let(value, Expression::Load(local.ty, place)))
            }
            Statement::Let(value, _) => {
                let loaded = b.load(
                    Leaf {
                        offset: 0,
                        ty: local.ty,
                    },
                    place,
                );
                b.define(value, loaded);
            }
            Statement::Set(_, value) => b.store(place, value),
            _ => unreachable!("only those have a slot"),
        }
    });
}
