//! Writes out the remainder of floats, for which no processor has an instruction.
//!
//! Each step takes off a multiple of the divisor that a float holds exactly, so nothing is rounded.

use crate::ir::fold::ones;
use crate::ir::prim::{Binary, Type, Unary};
use crate::ir::visit::any;
use crate::ir::{Builder, Expression, Operand, Region, Statement};

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region) {
    let operands = |statement: &Statement| match *statement {
        Statement::Let(value, Expression::Binary(Binary::Rem, x, y)) if value.ty.is_float() => {
            Some((value, x, y))
        }
        _ => None,
    };
    if any(&region.body, &|statement| operands(statement).is_some()) {
        builder.rewrite_all(
            &mut region.body,
            &mut |builder, statement| match operands(&statement) {
                Some((value, x, y)) => {
                    let remainder = remainder(builder, x, y);
                    builder.define(value, remainder);
                }
                None => builder.push(statement),
            },
        );
    }
}

fn remainder(b: &mut Builder, x: Operand, y: Operand) -> Operand {
    let ty = x.ty();
    let (bits, quotient_bits) = if ty == Type::F32 {
        (Type::U32, 22)
    } else {
        (Type::U64, 51)
    };
    let float = |x: f64| {
        Operand::Constant(
            ty,
            if ty == Type::F32 {
                (x as f32).to_bits().into()
            } else {
                x.to_bits()
            },
        )
    };
    let unary = |b: &mut Builder, op, a| b.compute(Expression::Unary(op, a));
    let (dividend, divisor) = (unary(b, Unary::Abs, x), unary(b, Unary::Abs, y));
    let (is_finite, is_divisor) = (
        b.lt(dividend, float(f64::INFINITY)),
        b.lt(float(0.0), divisor),
    );
    let is_defined = b.and(is_finite, is_divisor);
    let first = b.select(is_defined, dividend, float(f64::NAN));
    let rest = b.variable(first);
    let is_too_large = |b: &mut Builder| {
        let now = b.get(rest);
        (b.le(divisor, now), now)
    };
    b.repeat(is_too_large, |b, now| {
        let scaled = b.variable(divisor);
        let has_room = |b: &mut Builder| {
            let present = b.get(scaled);
            let larger = b.mul(present, float((1u64 << quotient_bits) as f64));
            (b.le(larger, now), larger)
        };
        b.repeat(has_room, |b, larger| b.set(scaled, larger));
        let unit = b.get(scaled);
        let ratio = b.div(now, unit);
        // Rounding can make this one too many, and never too few.
        let times = unary(b, Unary::Trunc, ratio);
        let negated = unary(b, Unary::Neg, times);
        let left = b.compute(Expression::Fused(negated, unit, now));
        let (is_over, restored) = (b.lt(left, float(0.0)), b.add(left, unit));
        let left = b.select(is_over, restored, left);
        b.set(rest, left);
    });
    let magnitude = b.get(rest);
    let [magnitude, x] =
        [magnitude, x].map(|float| b.compute(Expression::Reinterpret(bits, float)));
    let sign = b.and(x, Operand::Constant(bits, ones(bits) ^ ones(bits) >> 1));
    let signed = b.or(magnitude, sign);
    b.compute(Expression::Reinterpret(ty, signed))
}
