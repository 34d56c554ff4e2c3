//! Turns atomic operations on floats into those on their bits, in loops of exchanges where need be.

use super::options::Options;
use super::write::{Term, float, forever, ir, leave_if, unsigned};
use crate::ir::prim::{Binary, Rmw, Type};
use crate::ir::{Builder, Expression, Operand, Origin, Place, Region, Statement};

/// CUDA's atomic addition of `f32` flushes subnormals. From this size on, an addend hides any
/// subnormal and leaves none.
const HIDES_SUBNORMALS: f64 = 1.0 / (1u128 << 100) as f64;

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region, options: &Options) {
    builder.rewrite_all(&mut region.body, &mut |b, statement| {
        let Statement::Let(value, native @ Expression::Atomic(op, place, operand, expected)) =
            statement
        else {
            return b.push(statement);
        };
        let (ty, adds) = (value.ty, op == Rmw::Add && options.language.adds_floats);
        // Without pointers, the cells of a team's scratch are unsigned.
        let is_local = matches!(b.program.memories[place.memory].origin, Origin::Group(_));
        let lacks_sign = ty.is_signed() && is_local && !options.language.has_pointers;
        let old = match op {
            Rmw::Min if lacks_sign => update(b, Binary::Min, place, operand),
            Rmw::Max if lacks_sign => update(b, Binary::Max, place, operand),
            _ if !ty.is_float() || adds && ty == Type::F64 => return b.push(statement),
            Rmw::Add if adds => {
                let (old, least) = (b.variable(0.of(ty)), float(ty, HIDES_SUBNORMALS));
                let is_large = ir!(b, ge(abs(operand), least));
                let add = |b: &mut Builder, is_native: bool| {
                    let found = if is_native {
                        b.compute(native)
                    } else {
                        update(b, Binary::Add, place, operand)
                    };
                    b.set(old, found);
                };
                b.branch(is_large, |b| add(b, true), |b| add(b, false));
                b.get(old)
            }
            Rmw::Add => update(b, Binary::Add, place, operand),
            Rmw::Min => update(b, Binary::Min, place, operand),
            Rmw::Max => update(b, Binary::Max, place, operand),
            _ => {
                let (operand, expected) = (ir!(b, bits(operand)), ir!(b, bits(expected)));
                let old = b.compute(Expression::Atomic(op, place, operand, expected));
                ir!(b, of_bits(ty, old))
            }
        };
        b.define(value, old);
    });
}

fn update(b: &mut Builder, op: Binary, place: Place, operand: Operand) -> Operand {
    let ty = operand.ty();
    let first = b.compute(Expression::Load(unsigned(ty), place));
    let old = b.variable(first);
    forever(b, |b, label| {
        let now = b.get(old);
        let number = ir!(b, of_bits(ty, now));
        let changed = b.compute(Expression::Binary(op, number, operand));
        let wanted = ir!(b, bits(changed));
        let is_same = b.eq(wanted, now);
        leave_if(b, is_same, label, |_| {});
        let seen = b.compute(Expression::Atomic(Rmw::CompareExchange, place, wanted, now));
        let is_done = b.eq(seen, now);
        leave_if(b, is_done, label, |_| {});
        b.set(old, seen);
    });
    ir!(b, of_bits(ty, get(old)))
}
