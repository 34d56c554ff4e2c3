//! The plain forms of operations on floats. Most are for compilers that do not keep to IEEE 754.

use super::options::Options;
use super::write::{Term, float, ir, unsigned};
use crate::ir::fold::ones;
use crate::ir::prim::{Binary, Compare, Type, Unary};
use crate::ir::{Builder, Builtin, Expression, Operand};
use crate::table::ByNumber;

/// The bits of a float's significand that are stored.
fn fraction(ty: Type) -> u32 {
    if ty == Type::F32 {
        f32::MANTISSA_DIGITS - 1
    } else {
        f64::MANTISSA_DIGITS - 1
    }
}

/// The bits of a float but its sign, and those of its infinity.
fn masks(ty: Type) -> (u64, u64) {
    let magnitude = ones(ty) >> 1;
    (magnitude, magnitude >> fraction(ty) << fraction(ty))
}

/// What is known of a function's floats so far.
pub struct Floats<'a> {
    options: &'a Options,
    /// Whether the kernel lets a compiler contract and reassociate.
    is_fast: bool,
    is_sum: ByNumber<bool>,
}

impl<'a> Floats<'a> {
    /// Nothing yet.
    pub fn new(b: &Builder, options: &'a Options) -> Self {
        Self {
            options,
            is_fast: b.program.fast_math,
            is_sum: ByNumber::new(false),
        }
    }

    /// Notes how an operand is computed.
    pub fn note(&mut self, operand: Operand, expression: &Expression) {
        if let (
            Operand::Value(value),
            Expression::Binary(Binary::Add | Binary::Sub, ..) | Expression::Fused(..),
        ) = (operand, expression)
        {
            self.is_sum.set(value.id, true);
        }
    }

    /// Whether a float is a NaN. A loose compiler takes `x == x` for granted.
    pub fn is_nan(&self, b: &mut Builder, x: Operand) -> Operand {
        let (magnitude, infinity) = masks(x.ty());
        match self.options.language.is_strict {
            true => ir!(b, ne(x, x)),
            false => ir!(b, gt(and(bits(x), magnitude), infinity)),
        }
    }

    /// The plain form of an expression of floats, unless it is plain.
    pub fn plain(&self, b: &mut Builder, expression: &Expression) -> Option<Operand> {
        let language = self.options.language;
        Some(match *expression {
            Expression::Binary(op @ (Binary::Min | Binary::Max), x, y) => self.extreme(b, op, x, y),
            Expression::Binary(Binary::Rem, x, y) if !language.has_remainder => remainder(b, x, y),
            Expression::Fused(x, y, z) if !self.options.fuses && !self.is_fast => fused(b, x, y, z),
            _ if language.is_strict => return None,
            // `(x + y) - y` must not be taken for `x`, which would undo the range reduction of `exp`
            // or a compensated sum. So the compiler is not shown that an operand is a sum.
            Expression::Binary(Binary::Sub, x, y) if !self.is_fast => {
                let [x, y] = [x, y].map(|one| match one {
                    Operand::Value(value) if self.is_sum.get(value.id) => hidden(b, one),
                    _ => one,
                });
                b.sub(x, y)
            }
            Expression::Compare(op @ (Compare::Eq | Compare::Ne), x, y) if x.ty().is_float() => {
                let differ = if x == y {
                    self.is_nan(b, x)
                } else if op == Compare::Ne {
                    ir!(b, not(eq(x, y)))
                } else {
                    return None;
                };
                if op == Compare::Ne {
                    differ
                } else {
                    b.not(differ)
                }
            }
            Expression::Unary(
                op @ (Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::RoundEven),
                x,
            ) if x.ty() == Type::F64 => whole(b, op, x),
            _ => return None,
        })
    }

    fn extreme(&self, b: &mut Builder, op: Binary, x: Operand, y: Operand) -> Operand {
        let (ty, left, right) = (x.ty(), ir!(b, bits(x)), ir!(b, bits(y)));
        // Equal operands differ at most in the sign of a zero.
        let (merged, wins) = match op {
            Binary::Min => (b.or(left, right), b.lt(x, y)),
            _ => (b.and(left, right), b.lt(y, x)),
        };
        let skips_y = self.is_nan(b, y);
        let mut better = ir!(b, select(or(wins, skips_y), x, y));
        if !self.options.language.is_strict {
            // The comparison may become the device's own `min`, which need not skip a NaN.
            let skips_x = self.is_nan(b, x);
            better = b.select(skips_x, y, better);
        }
        ir!(b, select(eq(x, y), of_bits(ty, merged), better))
    }
}

/// The same float, of which the compiler knows nothing.
fn hidden(b: &mut Builder, x: Operand) -> Operand {
    let ty = x.ty();
    ir!(
        b,
        of_bits(
            ty,
            xor(bits(x), cast({ unsigned(ty) }, builtin({ Builtin::Zero })))
        )
    )
}

/// Rounds an `f64` to an integer. lavapipe drops the sign of a zero, and rounds ties down.
fn whole(b: &mut Builder, op: Unary, x: Operand) -> Operand {
    let [half, one] = [0.5, 1.0].map(|x| float(Type::F64, x));
    let rounded = match op {
        Unary::RoundEven => {
            let down = ir!(b, floor(abs(x)));
            let (rest, halved) = (ir!(b, sub(abs(x), down)), b.mul(half, down));
            let goes_up = ir!(
                b,
                or(
                    gt(rest, half),
                    and(eq(rest, half), lt(floor(halved), halved))
                )
            );
            ir!(b, select(goes_up, add(down, one), down))
        }
        _ => b.compute(Expression::Unary(op, x)),
    };
    ir!(
        b,
        of_bits(
            { Type::F64 },
            or(bits(rounded), and(bits(x), { 1u64 << 63 }))
        )
    )
}

/// `x * y + z` from operations that each round, to within the last bit. The product and the sum are
/// each split into what is rounded and what that loses, which is what math functions need.
fn fused(b: &mut Builder, x: Operand, y: Operand, z: Operand) -> Operand {
    let ty = x.ty();
    let mut step = |op, x, y| {
        let result = b.compute(Expression::Binary(op, x, y));
        hidden(b, result)
    };
    let product = step(Binary::Mul, x, y);
    let sum = step(Binary::Add, product, z);
    let of_z = step(Binary::Sub, sum, product);
    let of_product = step(Binary::Sub, sum, of_z);
    let lost = [
        step(Binary::Sub, product, of_product),
        step(Binary::Sub, z, of_z),
    ];
    let of_sum = step(Binary::Add, lost[0], lost[1]);
    let [(x_high, x_low), (y_high, y_low)] = [x, y].map(|one| {
        let high = ir!(
            b,
            of_bits(ty, and(bits(one), { u64::MAX << (fraction(ty) / 2 + 1) }))
        );
        (high, b.sub(one, high))
    });
    let mut error = ir!(b, sub(mul(x_high, y_high), product));
    for (x, y) in [(x_high, y_low), (x_low, y_high), (x_low, y_low)] {
        let so_far = hidden(b, error);
        error = ir!(b, add(so_far, mul(x, y)));
    }
    let error = hidden(b, error);
    let rest = b.add(error, of_sum);
    let (rest, (magnitude, infinity)) = (hidden(b, rest), masks(ty));
    // A rest of zero would lose the sign of a sum of zero, and after an overflow it is no number.
    let counts = ir!(b, lt(sub(and(bits(rest), magnitude), 1), { infinity - 1 }));
    ir!(b, select(counts, add(sum, rest), sum))
}

/// `x % y`, by dividing the significands as integers. A language's own may lose every digit of a large dividend.
fn remainder(b: &mut Builder, x: Operand, y: Operand) -> Operand {
    let (ty, fraction) = (x.ty(), fraction(x.ty()));
    let (magnitude, infinity) = masks(ty);
    let [dividend, divisor] = [x, y].map(|one| ir!(b, and(long(bits(one)), magnitude)));
    let is_undefined = ir!(
        b,
        or(
            or(ge(dividend, infinity), gt(divisor, infinity)),
            eq(divisor, 0)
        )
    );
    let result = ir!(b, select(is_undefined, { float(ty, f64::NAN) }, x));
    let (result, divides) = (
        b.variable(result),
        ir!(b, and(not(is_undefined), ge(dividend, divisor))),
    );
    b.when(divides, |b| {
        let [(highest, dividend), (lowest, divisor)] = [dividend, divisor].map(|bits| {
            let power = ir!(b, sub(max(shr(bits, fraction), 1), 1));
            (power, ir!(b, max(sub(bits, shl(power, fraction)), 1)))
        });
        let first = b.rem(dividend, divisor);
        let (power, rest) = (b.variable(highest), b.variable(first));
        let mut shift_while = |test: &dyn Fn(&mut Builder) -> (Operand, Operand), reduces: bool| {
            b.repeat(test, |b, digits| {
                let (shifted, lower) = (
                    ir!(b, shl(get(rest), digits)),
                    ir!(b, sub(get(power), digits)),
                );
                let next = if reduces {
                    b.rem(shifted, divisor)
                } else {
                    shifted
                };
                b.set(rest, next);
                b.set(power, lower);
            })
        };
        shift_while(
            &|b| {
                (
                    ir!(b, gt(get(power), lowest)),
                    ir!(b, min(sub(get(power), lowest), { 63 - fraction })),
                )
            },
            true,
        );
        let is_small = |b: &mut Builder| {
            ir!(
                b,
                and(
                    lt(sub(get(rest), 1), { (1u64 << fraction) - 1 }),
                    gt(get(power), 0)
                )
            )
        };
        shift_while(&|b| (is_small(b), 1.of(Type::U64)), false);
        let rest = b.get(rest);
        let bits = ir!(
            b,
            select(eq(rest, 0), rest, add(rest, shl(get(power), fraction)))
        );
        let signed = ir!(
            b,
            of_bits(ty, or(bits, and(long(bits(x)), { magnitude + 1 })))
        );
        b.set(result, signed);
    });
    b.get(result)
}
