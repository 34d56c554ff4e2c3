//! Replaces an `If` whose arms only do a little arithmetic by selects.

use crate::ir::prim::{Binary, Unary};
use crate::ir::{Block, Builder, Expression, Region, Statement};

/// The most statements in both arms together.
const MOST: usize = 12;

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region) {
    let mut declared_at = vec![usize::MAX; builder.locals().len()];
    flatten(builder, &mut region.body, &mut declared_at, 0);
}

fn is_cheap(builder: &Builder, statement: &Statement) -> bool {
    match statement {
        Statement::Let(_, Expression::Get(slot)) | Statement::Set(slot, _) => {
            builder.locals()[slot.local].length == 1
        }
        Statement::Let(
            _,
            Expression::Binary(Binary::Div | Binary::Rem, ..) | Expression::Unary(Unary::Sqrt, _),
        ) => false,
        Statement::Let(_, expression) => expression.is_pure(),
        _ => false,
    }
}

/// `declared_at` has the depth of the block that declares each local so far.
fn flatten(builder: &mut Builder, block: &mut Block, declared_at: &mut [usize], depth: usize) {
    builder.rewrite(block, &mut |builder, mut statement| {
        match &statement {
            Statement::Let(..) => return builder.push(statement),
            Statement::Set(slot, _) => declared_at[slot.local] = declared_at[slot.local].min(depth),
            _ => {}
        }
        statement
            .blocks_mut()
            .for_each(|block| flatten(builder, block, declared_at, depth + 1));
        let Statement::If {
            condition,
            then,
            otherwise,
        } = statement
        else {
            return builder.push(statement);
        };
        let arms = || then.iter().chain(&otherwise);
        let is_work = |inner: &&Statement| !matches!(inner, Statement::Let(_, Expression::Get(_)));
        if !arms().all(|inner| is_cheap(builder, inner)) || arms().filter(is_work).count() > MOST {
            return builder.push(Statement::If {
                condition,
                then,
                otherwise,
            });
        }
        for (arm, holds) in [(then, true), (otherwise, false)] {
            for inner in arm {
                match inner {
                    Statement::Set(slot, new) if declared_at[slot.local] <= depth => {
                        let old = builder.get(slot.local);
                        let (a, b) = if holds { (new, old) } else { (old, new) };
                        let chosen = builder.select(condition, a, b);
                        builder.set(slot.local, chosen);
                    }
                    _ => builder.push(inner),
                }
            }
        }
    });
}
