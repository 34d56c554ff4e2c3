//! Makes every `Break` leave only the innermost block or loop, as C's and WGSL's does.
//!
//! Each further one is left by way of a flag. Afterwards no `Break` leaves a `For`.

use super::write::{ir, leave_if};
use crate::ir::visit::{any, walk_mut};
use crate::ir::{Block, Builder, Operand, Region, Statement, intern};

/// A block or a loop that is being looked at.
struct Open {
    label: usize,
    /// The local that says that it is being left, if it needs one.
    flag: Option<usize>,
    /// The flags of the outer ones that are left from inside it.
    passed: Vec<usize>,
}

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region) {
    builder.rewrite_all(&mut region.body, &mut |b, statement| match statement {
        Statement::For { .. } if statement.escapes() => uncount(b, statement),
        Statement::Block { label, mut body } => {
            // To leave a block from the loop that ends it is to leave that loop.
            if let Some(Statement::Loop { label: own, body }) = body.last_mut() {
                walk_mut(body, &mut |inner| {
                    if *inner == Statement::Break(label) {
                        *inner = Statement::Break(*own);
                    }
                });
            }
            match any(&body, &|inner| *inner == Statement::Break(label))
                || matches!(body.last(), Some(Statement::Break(_)))
            {
                true => b.push(Statement::Block { label, body }),
                false => b.block.append(&mut body),
            }
        }
        _ => b.push(statement),
    });
    flag(builder, &mut region.body, &mut Vec::new());
}

/// Adds a `For` as a plain loop.
pub fn uncount(b: &mut Builder, statement: Statement) {
    let Statement::For {
        counter,
        from,
        to,
        step,
        mut body,
        ..
    } = statement
    else {
        unreachable!("only a `For` counts")
    };
    let (next, label) = (b.variable(from), b.label());
    let body = b.nested(|b| {
        b.push(Statement::Let(
            counter,
            crate::ir::Expression::Get(crate::ir::Slot::whole(next)),
        ));
        let (now, step) = (Operand::from(counter), Operand::Constant(counter.ty, step));
        let (is_done, after) = (
            b.le(to, now),
            ir!(b, of_bits({ counter.ty }, add(bits(now), bits(step)))),
        );
        leave_if(b, is_done, label, |_| {});
        b.set(next, after);
        b.block.append(&mut body);
    });
    b.push(Statement::Loop { label, body });
}

fn flag(builder: &mut Builder, block: &mut Block, open: &mut Vec<Open>) {
    builder.rewrite(block, &mut |b, mut statement| match &mut statement {
        Statement::Let(..) => b.push(statement),
        &mut Statement::Break(label) => {
            let depth = open
                .iter()
                .rposition(|one| one.label == label)
                .expect("it leaves what is open");
            if depth + 1 < open.len() {
                let own = *open[depth]
                    .flag
                    .get_or_insert_with(|| b.local(crate::ir::prim::Type::Bool, 1));
                open[depth + 1..]
                    .iter_mut()
                    .for_each(|inner| _ = intern(&mut inner.passed, own));
                b.set(own, Operand::truth(true));
            }
            b.push(Statement::Break(open[open.len() - 1].label));
        }
        Statement::Block { label, body } | Statement::Loop { label, body } => {
            open.push(Open {
                label: *label,
                flag: None,
                passed: Vec::new(),
            });
            flag(b, body, open);
            let ended = open.pop().expect("it was just opened");
            ended.flag.inspect(|&own| b.set(own, Operand::truth(false)));
            b.push(statement);
            if let Some(outer) = open.last().filter(|_| !ended.passed.is_empty()) {
                let flags = ended.passed.iter();
                let leaves = flags.fold(Operand::truth(false), |leaves, &one| {
                    ir!(b, or(leaves, get(one)))
                });
                leave_if(b, leaves, outer.label, |_| {});
            }
        }
        _ => {
            statement
                .blocks_mut()
                .for_each(|block| flag(b, block, open));
            b.push(statement);
        }
    });
}
