//! Deposits on a device that has no atomics of 64 bits.
//!
//! The low half of a term is added first, and its carry goes into the high half's addition. Every
//! carry is added once, so the total is right in any order. The two old halves may be from different
//! moments, but that number plus the term has the high half that was stored, and its sign is all
//! that a deposit reads.

use crate::ir::prim::{Binary, Rmw, Type};
use crate::ir::{Builder, Expression, Operand, Place, Program, Statement};

/// Writes each atomic addition that is [marked](Expression::Atomic) as a deposit's in two halves.
pub fn split_deposits(program: Program) -> Program {
    let (mut builder, mut region) = Builder::open(program);
    builder.rewrite_all(
        &mut region.body,
        &mut |builder, statement| match statement {
            Statement::Let(old, Expression::Atomic(Rmw::Add, place, term, mark))
                if mark == Operand::Constant(Type::I64, 0) && mark != term =>
            {
                let halves = add_in_halves(builder, place, term);
                builder.define(old, halves);
            }
            _ => builder.push(statement),
        },
    );
    builder.close(region)
}

fn add_in_halves(b: &mut Builder, place: Place, term: Operand) -> Operand {
    let add = |b: &mut Builder, leaf, half| {
        let old = b.compute(Expression::Atomic(
            Rmw::Add,
            Place { leaf, ..place },
            half,
            half,
        ));
        b.cast(Type::I64, old)
    };
    let (half_width, low) = (Operand::Constant(Type::I64, 32), b.cast(Type::U32, term));
    let old_low = add(b, place.leaf, low);
    let carried = b.add(old_low, term);
    let high = b.shr(carried, half_width);
    let high = b.cast(Type::U32, high);
    let old_high = add(b, place.leaf + 4, high);
    let old_high = b.compute(Expression::Binary(Binary::Shl, old_high, half_width));
    b.or(old_high, old_low)
}
