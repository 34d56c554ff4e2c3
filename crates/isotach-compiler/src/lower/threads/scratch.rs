//! Puts a team's scratch in one array of its group's local memory.

use super::write::{ir, saturating_product, small};
use crate::ir::prim::Type;
use crate::ir::visit::walk;
use crate::ir::{Access, Block, Builder, Expression, Memory, Operand, Origin, Place, Statement};

/// Each piece of scratch begins at a multiple of this.
pub const ALIGNMENT: usize = 8;

/// Whether a team takes any.
pub fn is_taken(memories: &[Memory]) -> bool {
    memories
        .iter()
        .any(|memory| memory.origin == Origin::Scratch)
}

fn is_atomic(memory: &Memory) -> bool {
    (&memory.origin, memory.access) == (&Origin::Scratch, Access::Atomic)
}

/// Whether a team has atomic scratch of 64 bits beside scratch of smaller numbers. An array whose cells
/// have one type cannot hold both.
pub fn mixes_wide_atomics(memories: &[Memory], body: &[Statement]) -> bool {
    let (mut has_wide, mut has_narrow) = (false, false);
    walk(body, &mut |statement| {
        let size = match statement {
            Statement::Let(value, _) => value.ty.size(),
            Statement::Store(_, value) => value.ty().size(),
            _ => return,
        };
        if let Some(memory) = statement.place().map(|place| &memories[place.memory]) {
            has_wide |= size == 8 && is_atomic(memory);
            has_narrow |= size < 8 && memory.origin == Origin::Scratch;
        }
    });
    has_wide && has_narrow
}

/// The most that a team takes, unless that depends on more than its code.
pub fn fixed_bytes(memories: &[Memory], body: &[Statement]) -> Option<usize> {
    let mut total = Some(0usize);
    for statement in body {
        let (mut own, repeats) = (Some(0usize), may_repeat(statement));
        walk(std::slice::from_ref(statement), &mut |inner| {
            if let Statement::Scratch { memory, count, .. } = *inner {
                let count = count.bits().filter(|_| !repeats(memory));
                let bytes =
                    count.and_then(|count| (count as usize).checked_mul(memories[memory].element));
                let padded = bytes.and_then(|bytes| bytes.checked_next_multiple_of(ALIGNMENT));
                own = own
                    .zip(padded)
                    .and_then(|(own, padded)| own.checked_add(padded));
            }
        });
        total = total
            .zip(own)
            .and_then(|(total, own)| total.checked_add(own));
    }
    total
}

/// Tells the memories that some loop in a statement takes and does not give back.
pub fn may_repeat(statement: &Statement) -> impl Fn(usize) -> bool + use<> {
    let mut kept = Vec::new();
    walk(std::slice::from_ref(statement), &mut |outer| {
        for block in outer.blocks().filter(|_| outer.is_loop()) {
            walk(block, &mut |inner| match *inner {
                Statement::Scratch { memory, .. } => kept.push(memory),
                Statement::Release(memory) => kept.retain(|&other| other != memory),
                _ => {}
            });
        }
    });
    move |memory| kept.contains(&memory)
}

/// Rewrites a team's code for an array of so many bytes. If they may be too few, a team that asks for
/// more fails.
pub fn lower(b: &mut Builder, body: &mut Block, bytes: usize, may_be_short: bool) {
    let is_scratch = Vec::from_iter(
        b.program
            .memories
            .iter()
            .map(|memory| memory.origin == Origin::Scratch),
    );
    if !is_scratch.contains(&true) {
        return;
    }
    let array = b.memory(Origin::Group((bytes / ALIGNMENT).max(1)), ALIGNMENT);
    if b.program.memories.iter().any(is_atomic) {
        b.program.memories[array].access = Access::Atomic;
    }
    let (mut taken, mut starts) = (0, Vec::new());
    let declarations = b.nested(|b| {
        taken = b.variable(small(0));
        starts = Vec::from_iter(is_scratch.iter().map(|is| is.then(|| b.variable(small(0)))));
    });
    let start_of = |memory: usize| starts.get(memory).copied().flatten();
    let moved = |b: &mut Builder, place: &mut Place, ty: Type| {
        if let Some(start) = start_of(place.memory) {
            let (size, first) = (
                ty.size(),
                ir!(b, div(add(get(start), { place.leaf }), { ty.size() })),
            );
            *place = Place {
                memory: array,
                element: ir!(
                    b,
                    long(add(
                        first,
                        mul(low({ place.element }), { place.size / size })
                    ))
                ),
                size,
                leaf: 0,
            };
        }
    };
    b.rewrite_all(body, &mut |b, mut statement| {
        match &mut statement {
            &mut Statement::Scratch {
                memory,
                count,
                check,
            } => {
                let (start, size) = (
                    b.get(taken),
                    Operand::size(b.program.memories[memory].element),
                );
                let (wanted, limit) = (saturating_product(b, count, size), Operand::size(bytes));
                if may_be_short {
                    let value = ir!(b, max(wanted, add(wanted, long(start))));
                    let holds = b.le(value, limit);
                    b.push(Statement::Check {
                        more: Vec::new(),
                        holds,
                        check,
                        value,
                        limit,
                    });
                }
                let end = ir!(
                    b,
                    add(start, mul(div_ceil(low(wanted), ALIGNMENT), ALIGNMENT))
                );
                b.set(start_of(memory).expect("it is scratch"), start);
                return b.set(taken, end);
            }
            Statement::Release(memory) => {
                let start = b.get(start_of(*memory).expect("it is scratch"));
                return b.set(taken, start);
            }
            Statement::Let(_, Expression::Load(ty, place)) => moved(b, place, *ty),
            Statement::Let(_, Expression::Atomic(_, place, value, _))
            | Statement::Store(place, value) => moved(b, place, value.ty()),
            _ => {}
        }
        b.push(statement);
    });
    body.splice(0..0, declarations);
}
