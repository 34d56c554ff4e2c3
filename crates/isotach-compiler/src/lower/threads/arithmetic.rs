//! Leaves only *plain* arithmetic: that which a device's language does as the IR does.
//!
//! Afterwards no integer is divided by 0 or −1, no signed one overflows or is shifted left, no float
//! is cast to an integer that cannot hold it, bits are counted only in a `U32`, and only integers
//! have a `min` or a `max`. No pass that simplifies may follow, since it could undo that.

use super::floats::Floats;
use super::options::Options;
use super::write::{Term, float, ir, small};
use crate::ir::fold::{fold, ones};
use crate::ir::prim::{Binary, Type, Unary};
use crate::ir::{Builder, Expression, Operand, Region, Statement};
use crate::table::ByNumber;

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region, options: &Options) {
    let (mut replaced, mut floats) = (ByNumber::new(None), Floats::new(builder, options));
    let replace = |replaced: &ByNumber<Option<Operand>>, operand: &mut Operand| {
        if let Operand::Value(value) = *operand {
            *operand = replaced.get(value.id).unwrap_or(*operand);
        }
    };
    builder.rewrite_all(&mut region.body, &mut |b, mut statement| {
        statement.operands_mut(&mut |operand| replace(&replaced, operand));
        let Statement::Let(value, expression) = statement else {
            return b.push(statement);
        };
        let plain = fold(value.ty, &expression).or_else(|| match expression {
            Expression::Cast(to, x) if x.ty().is_float() && to.is_integer() => {
                Some(saturate(b, &floats, to, x))
            }
            Expression::Unary(op, x) if x.ty().is_integer() => unary(b, op, x),
            Expression::Binary(op, x, y) if x.ty().is_integer() => binary(b, op, x, y, options),
            _ => floats.plain(b, &expression),
        });
        floats.note(plain.unwrap_or(value.into()), &expression);
        match plain {
            Some(plain) => replaced.set(value.id, Some(plain)),
            None => b.push(statement),
        }
    });
    region
        .results
        .iter_mut()
        .for_each(|result| replace(&replaced, result));
}

/// An operation that wraps, which C defines only for unsigned integers.
fn wrapping(b: &mut Builder, op: Binary, x: Operand, y: Operand) -> Operand {
    let (ty, left, right) = (x.ty(), ir!(b, bits(x)), ir!(b, bits(y)));
    let result = b.compute(Expression::Binary(op, left, right));
    ir!(b, of_bits(ty, result))
}

fn unary(b: &mut Builder, op: Unary, x: Operand) -> Option<Operand> {
    let ty = x.ty();
    let counted = match op {
        Unary::Neg => return Some(wrapping(b, Binary::Sub, 0.of(ty), x)),
        Unary::Abs => {
            let negated = wrapping(b, Binary::Sub, 0.of(ty), x);
            return Some(ir!(b, select(lt(x, 0), negated, x)));
        }
        Unary::CountOnes | Unary::LeadingZeros if ty == Type::U32 => return None,
        Unary::CountOnes | Unary::LeadingZeros => ir!(b, bits(x)),
        // The trailing zeros become the only ones.
        Unary::TrailingZeros => ir!(b, and(not(bits(x)), sub(bits(x), 1))),
        _ => return None,
    };
    let lower = ir!(b, low(counted));
    let upper = if ty.size() == 8 {
        ir!(b, low(shr(counted, 32)))
    } else {
        small(0)
    };
    let count = match op {
        Unary::LeadingZeros if ty.size() == 8 => ir!(
            b,
            select(eq(upper, 0), add(leading(lower), 32), leading(upper))
        ),
        Unary::LeadingZeros => ir!(b, sub(leading(lower), { 32 - 8 * ty.size() })),
        _ => ir!(b, add(ones(lower), ones(upper))),
    };
    Some(b.cast(ty, count))
}

fn binary(
    b: &mut Builder,
    op: Binary,
    x: Operand,
    y: Operand,
    options: &Options,
) -> Option<Operand> {
    let ty = x.ty();
    match op {
        Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl if ty.is_signed() => {
            Some(wrapping(b, op, x, y))
        }
        Binary::Div | Binary::Rem => {
            let is_zero = ir!(b, eq(y, 0));
            let negates = if ty.is_signed() {
                ir!(b, eq(y, { ones(ty) }))
            } else {
                Operand::truth(false)
            };
            let divisor = ir!(b, select(or(is_zero, negates), { 1.of(ty) }, y));
            if op == Binary::Div {
                let mut quotient = b.div(x, divisor);
                if negates != Operand::truth(false) {
                    let negated = wrapping(b, Binary::Sub, 0.of(ty), x);
                    quotient = b.select(negates, negated, quotient);
                }
                Some(b.select(is_zero, 0.of(ty), quotient))
            } else if ty.is_signed() && !options.language.has_remainder {
                Some(ir!(b, sub(x, mul(div(x, divisor), divisor))))
            } else {
                Some(b.rem(x, divisor))
            }
        }
        _ => None,
    }
}

/// Rust's `as`, from a float to an integer.
fn saturate(b: &mut Builder, floats: &Floats, to: Type, x: Operand) -> Operand {
    let highest = ones(to) >> u32::from(to.is_signed());
    // Both limits are powers of two or zero, so the floats are exact.
    let above = 2f64.powi(highest.count_ones() as i32);
    let [below, above, zero] =
        [if to.is_signed() { -above } else { 0.0 }, above, 0.0].map(|limit| float(x.ty(), limit));
    let (is_low, is_high, is_nan) = (b.le(x, below), b.le(above, x), floats.is_nan(b, x));
    let inside = ir!(
        b,
        cast(to, select(or(or(is_low, is_high), is_nan), zero, x))
    );
    let [lowest, highest] = [ones(to) ^ highest, highest].map(|bits| bits.of(to));
    ir!(
        b,
        select(
            is_nan,
            { 0.of(to) },
            select(is_low, lowest, select(is_high, highest, inside))
        )
    )
}
