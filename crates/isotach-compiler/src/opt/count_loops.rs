//! Turns a loop that counts up by one to a fixed end into a `For`.
//!
//! It expects what does not change in a loop to have been hoisted out of it.

use crate::ir::fold::ones;
use crate::ir::prim::{Binary, Compare, Type};
use crate::ir::visit::{any, walk, walk_mut};
use crate::ir::{Builder, Expression, Local, Operand, Region, Statement, Value};

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region) {
    let (mut reads, mut has_loops) = (vec![0u32; builder.locals().len()], false);
    walk(&region.body, &mut |statement| match statement {
        Statement::Let(_, Expression::Get(slot)) => reads[slot.local] += 1,
        Statement::Loop { .. } => has_loops = true,
        _ => {}
    });
    if has_loops {
        builder.rewrite_all(&mut region.body, &mut |builder, statement| match recognise(
            &statement,
            &builder.block,
            builder.locals(),
            &reads,
        ) {
            Some(counting) => convert(builder, statement, counting),
            None => builder.push(statement),
        });
    }
}

/// How a loop counts.
struct Counting {
    first: Operand,
    /// What its local holds in this turn.
    now: Value,
    end: Operand,
    is_inclusive: bool,
    /// Whether the loop runs at all, apart from its end.
    runs: Operand,
    /// The places in the body of the test's `If`, and of the `Set`.
    test: usize,
    advance: usize,
}

/// `before` is the part of its block that comes before the statement.
fn recognise(
    statement: &Statement,
    before: &[Statement],
    locals: &[Local],
    reads: &[u32],
) -> Option<Counting> {
    let Statement::Loop { label, body } = statement else {
        return None;
    };
    let test = body
        .iter()
        .position(|inner| !matches!(inner, Statement::Let(..)))?;
    let &Statement::Let(now, Expression::Get(slot)) = body.first()? else {
        return None;
    };
    let Statement::If {
        condition,
        then,
        otherwise,
    } = &body[test]
    else {
        return None;
    };
    if !now.ty.is_integer()
        || locals[slot.local].length > 1
        || reads[slot.local] != 1
        || !then.is_empty()
        || otherwise[..] != [Statement::Break(*label)]
    {
        return None;
    }
    let (within, comparison, runs) = match body[1..test] {
        [Statement::Let(within, comparison)] => (within, comparison, Operand::truth(true)),
        [
            Statement::Let(within, comparison),
            Statement::Let(both, Expression::Binary(Binary::And, runs, last)),
        ] if last == within.into() && runs != last => (both, comparison, runs),
        _ => return None,
    };
    let Expression::Compare(op @ (Compare::Lt | Compare::Le), counter, end) = comparison else {
        return None;
    };
    let is_set =
        |inner: &Statement| matches!(inner, Statement::Set(set, _) if set.local == slot.local);
    let advance = body.iter().position(is_set)?;
    let Statement::Set(_, Operand::Value(next)) = body[advance] else {
        return None;
    };
    let step = Expression::Binary(Binary::Add, counter, Operand::Constant(now.ty, 1));
    // A counter of fewer than 64 bits can wrap round below an inclusive end.
    let is_counted = *condition == within.into()
        && counter == now.into()
        && end != counter
        && (op == Compare::Lt || now.ty.size() == 8)
        && body[..advance].contains(&Statement::Let(next, step))
        && !any(&body[..advance], &is_set)
        && !any(&body[advance + 1..], &is_set);
    // Nothing then sees what the local holds after the loop.
    let mut nearby = before.iter().rev().take(64);
    let &Statement::Set(_, first) =
        nearby.find(|earlier| any(std::slice::from_ref(earlier), &is_set))?
    else {
        return None;
    };
    // One of 64 bits wraps round too, if it starts near the highest number and that is its end.
    let is_small = |x: Operand| {
        x.bits()
            .is_some_and(|bits| bits < 1 << 62 || x.ty().is_signed() && (bits as i64) < 0)
    };
    (is_counted && (op == Compare::Lt || is_small(first) || is_small(end))).then_some(Counting {
        first,
        now,
        end,
        is_inclusive: op == Compare::Le,
        runs,
        test,
        advance,
    })
}

fn convert(builder: &mut Builder, statement: Statement, counting: Counting) {
    let Statement::Loop { label, mut body } = statement else {
        unreachable!("only a loop counts")
    };
    let Counting { first, now, .. } = counting;
    let ty = if now.ty.is_signed() {
        Type::I64
    } else {
        Type::U64
    };
    let (from, mut to) = (builder.cast(ty, first), builder.cast(ty, counting.end));
    if counting.is_inclusive {
        // No program lasts long enough to miss the turn that this leaves out at the highest number.
        let highest = ones(ty) >> u32::from(ty.is_signed());
        let last = builder.min(to, Operand::Constant(ty, highest - 1));
        to = builder.add(last, Operand::Constant(ty, 1));
    }
    let to = builder.select(counting.runs, to, from);
    let counter = builder.value(ty);
    body.remove(counting.advance);
    body.remove(counting.test);
    body[0] = Statement::Let(
        now,
        if now.ty == ty {
            Expression::copy(counter.into())
        } else {
            Expression::Cast(now.ty, counter.into())
        },
    );
    walk_mut(&mut body[1..], &mut |inner| {
        if let Statement::Let(_, Expression::Cast(to, narrow)) = inner
            && *narrow == now.into()
            && to.is_integer()
        {
            *narrow = counter.into();
        }
    });
    let counted = Statement::For {
        counter,
        from,
        to,
        step: 1,
        is_parallel: false,
        body,
    };
    builder.push(
        match any(std::slice::from_ref(&counted), &|inner| {
            *inner == Statement::Break(label)
        }) {
            true => Statement::Block {
                label,
                body: vec![counted],
            },
            false => counted,
        },
    );
}
