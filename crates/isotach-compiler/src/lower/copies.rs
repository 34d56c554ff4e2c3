//! The routines that start a thread's own copy of a scatter's target, and merge it into the target.

use super::span::start_routine;
use crate::analysis::scatters::Scatter;
use crate::ir::fold::ones;
use crate::ir::prim::{Rmw, Type};
use crate::ir::{Access, Builder, Expression, Operand, Origin, Place, Region, Statement};

/// The number that a scatter's operation leaves any other alone with.
fn identity(Scatter { op, ty, .. }: Scatter) -> Operand {
    let highest = ones(ty) >> u32::from(ty.is_signed());
    let bits = match op {
        Rmw::And => ones(ty),
        Rmw::Min => highest,
        Rmw::Max => ones(ty) - highest,
        _ => 0,
    };
    Operand::Constant(ty, bits)
}

/// The places of the array whose address is a parameter.
fn array(
    builder: &mut Builder,
    parameter: usize,
    ty: Type,
    access: Access,
) -> impl Fn(Operand) -> Place + use<> {
    let memory = builder.memory(Origin::Parameter(parameter), ty.size());
    builder.program.memories[memory].access = access;
    move |element| Place {
        memory,
        element,
        size: ty.size(),
        leaf: 0,
    }
}

/// Makes the routine of `[copy, count]`, which fills the copy with the identity.
pub fn clear(builder: &mut Builder, region: &mut Region, scatter: Scatter) {
    let given = start_routine(builder, region);
    let copy = array(builder, 0, scatter.ty, Access::Write);
    region.body = builder.nested(|b| {
        b.count((Operand::size(0), given[1]), 1, true, |b, k| {
            b.store(copy(k), identity(scatter))
        })
    });
}

/// Makes the routine of `[copy, count, target, wraps]`, which applies each element of the copy to
/// the target's atomically. It does not touch an element that no item has changed, which may not be the launch's.
///
/// If the items see the old numbers, the target is a deposit's. The `i32`s of `wraps` then count how often each sum has wrapped round.
pub fn merge(builder: &mut Builder, region: &mut Region, scatter: Scatter) {
    let (given, Scatter { op, ty, .. }) = (start_routine(builder, region), scatter);
    let copy = array(builder, 0, ty, Access::Read);
    let target = array(builder, 2, ty, Access::Atomic);
    let wraps = array(builder, 3, Type::I32, Access::Atomic);
    let (zero, identity) = (Operand::Constant(ty, 0), identity(scatter));
    let count_wrap = |b: &mut Builder, k: Operand, old: Operand, term: Operand| {
        let (new, falls) = (b.add(old, term), b.lt(term, zero));
        let (has_risen, has_fallen) = (b.lt(old, new), b.lt(new, old));
        let has_wrapped = b.select(falls, has_risen, has_fallen);
        b.when(has_wrapped, |b| {
            let [up, down, none] =
                [1, ones(Type::I32), 0].map(|bits| Operand::Constant(Type::I32, bits));
            let turn = b.select(falls, down, up);
            b.compute(Expression::Atomic(Rmw::Add, wraps(k), turn, none));
        });
    };
    region.body = builder.nested(|b| {
        b.count((Operand::size(0), given[1]), 1, false, |b, k| {
            let term = b.compute(Expression::Load(ty, copy(k)));
            let is_unchanged = b.eq(term, identity);
            let otherwise = b.nested(|b| {
                let old = b.compute(Expression::Atomic(op, target(k), term, zero));
                if scatter.is_seen {
                    count_wrap(b, k, old, term);
                }
            });
            b.push(Statement::If {
                condition: is_unchanged,
                then: Vec::new(),
                otherwise,
            });
        })
    });
}
