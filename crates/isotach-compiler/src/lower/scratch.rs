//! Turns a team's scratch into offsets from the address that the routine is given.

use super::parameters::{SCRATCH, SCRATCH_BYTES};
use crate::ir::visit::any;
use crate::ir::{Access, Builder, Expression, Operand, Origin, Region, Statement};

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region) {
    let is_scratch: Vec<bool> = builder
        .program
        .memories
        .iter()
        .map(|memory| memory.origin == Origin::Scratch)
        .collect();
    if !is_scratch.contains(&true) {
        return;
    }
    let (limit, zero) = (region.parameters[SCRATCH_BYTES].into(), Operand::size(0));
    // The bytes that are taken, and where each memory starts.
    let taken = builder.local(zero.ty(), 1);
    let starts: Vec<Option<usize>> = is_scratch
        .iter()
        .map(|&is| is.then(|| builder.local(zero.ty(), 1)))
        .collect();
    // Bytes that are released are taken again, and passes trust two memories never to overlap.
    let releases = any(&region.body, &|statement| {
        matches!(statement, Statement::Release(_))
    });
    let shared = releases.then(|| {
        let sizes = builder.program.memories.iter().map(|memory| memory.element);
        let largest = sizes.max().unwrap_or(0);
        let shared = builder.memory(Origin::Parameter(SCRATCH), largest);
        let memories = &mut builder.program.memories;
        if (memories.iter().zip(&is_scratch))
            .any(|(memory, &is)| is && memory.access == Access::Atomic)
        {
            memories[shared].access = Access::Atomic;
        }
        shared
    });
    let mut is_declared = false;
    builder.rewrite_all(&mut region.body, &mut |b, mut statement| match statement {
        Statement::Scratch {
            memory,
            count,
            check,
        } => {
            let (size, most) = (
                b.program.memories[memory].element,
                Operand::size(usize::MAX),
            );
            let used = b.get(taken);
            let padded = b.add(used, Operand::size(63));
            let start = b.and(padded, Operand::size(!63));
            let bytes = b.mul(count, Operand::size(size));
            let end = b.add(start, bytes);
            let is_countable = b.le(count, Operand::size(usize::MAX / size.max(1)));
            let is_in_order = b.le(start, end);
            let is_exact = b.and(is_countable, is_in_order);
            let value = b.select(is_exact, end, most);
            let holds = b.le(value, limit);
            b.push(Statement::Check {
                more: Vec::new(),
                holds,
                check,
                value,
                limit,
            });
            b.set(taken, end);
            b.set(starts[memory].expect("it is scratch"), start);
        }
        Statement::Release(memory) => {
            let start = b.get(starts[memory].expect("it is scratch"));
            b.set(taken, start);
        }
        // The innermost of the span's loops is the first to end.
        Statement::For { ref mut body, .. }
            if !is_declared
                && body
                    .iter()
                    .any(|inner| matches!(inner, Statement::Checkpoint(_))) =>
        {
            let at = body
                .iter()
                .position(|inner| matches!(inner, Statement::Checkpoint(_)))
                .map_or(0, |at| at + 1);
            let declarations = b.nested(|b| {
                starts
                    .iter()
                    .flatten()
                    .chain([&taken])
                    .for_each(|&local| b.set(local, zero))
            });
            body.splice(at..at, declarations);
            is_declared = true;
            b.push(statement);
        }
        _ => {
            if let Statement::Let(_, Expression::Load(_, place) | Expression::Atomic(_, place, ..))
            | Statement::Store(place, _) = &mut statement
                && let Some(start) = starts[place.memory]
            {
                let (start, offset) = (
                    b.get(start),
                    b.mul(place.element, Operand::size(place.size)),
                );
                (place.element, place.size) = (b.add(start, offset), 1);
                place.memory = shared.unwrap_or(place.memory);
            }
            b.push(statement);
        }
    });
    for memory in &mut builder.program.memories {
        if memory.origin == Origin::Scratch {
            memory.origin = Origin::Parameter(SCRATCH);
        }
    }
}
