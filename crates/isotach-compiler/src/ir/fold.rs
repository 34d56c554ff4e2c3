//! Computes expressions whose operands are known, through [`Prim`], so that the bits agree.

use super::prim::{self, Binary, Compare, Prim, Type, Unary};
use super::program::{Expression, Operand, Place};

/// Evaluates code with `$p` as the primitive for a type. A `Bool` is a `u8`.
macro_rules! with_prim {
    ($ty:expr, $p:ident => $code:expr) => {
        with_prim!($ty, $p => $code, Bool u8 I8 i8 I16 i16 I32 i32 I64 i64 U8 u8 U16 u16 U32 u32 U64 u64 F32 f32 F64 f64)
    };
    ($ty:expr, $p:ident => $code:expr, $($tag:ident $t:ident)*) => {
        match $ty {
            $(Type::$tag => {
                type $p = $t;
                $code
            })*
        }
    };
}

/// Calls a method of [`Prim`] with an operation that is not a constant.
macro_rules! with_op {
    ($op:expr, $p:ident::$method:ident $arguments:tt, $($code:ident)*) => {
        match $op as u8 {
            $(prim::$code => $p::$method::<{ prim::$code }> $arguments,)*
            _ => unreachable!("every operation is listed"),
        }
    };
}

fn unary<P: Prim>(op: Unary, a: u64) -> u64 {
    let a = P::from_word(a);
    with_op!(op, P::unary(a), NEG NOT ABS SQRT FLOOR CEIL TRUNC ROUND_EVEN COUNT_ONES LEADING_ZEROS TRAILING_ZEROS).to_word()
}

fn binary<P: Prim>(op: Binary, a: u64, b: u64) -> u64 {
    let (a, b) = (P::from_word(a), P::from_word(b));
    with_op!(op, P::binary(a, b), ADD SUB MUL DIV REM AND OR XOR SHL SHR MIN MAX).to_word()
}

fn compare<P: Prim>(op: Compare, a: u64, b: u64) -> bool {
    let (a, b) = (P::from_word(a), P::from_word(b));
    with_op!(op, P::compare(a, b), LT LE GT GE EQ NE)
}

fn cast<A: Prim>(to: Type, a: u64) -> u64 {
    with_prim!(to, B => A::from_word(a).cast::<B>().to_word())
}

/// The bits of an expression, given those of its operands, unless it reads a local or memory.
pub fn compute(expression: &Expression, bits: &dyn Fn(Operand) -> Option<u64>) -> Option<u64> {
    Some(match *expression {
        Expression::Unary(_, a) if a.ty() == Type::Bool => bits(a)? ^ 1,
        Expression::Unary(op, a) => with_prim!(a.ty(), P => unary::<P>(op, bits(a)?)),
        Expression::Binary(op, a, b) => {
            with_prim!(a.ty(), P => binary::<P>(op, bits(a)?, bits(b)?))
        }
        Expression::Fused(a, b, c) => {
            let [x, y, z] = [bits(a)?, bits(b)?, bits(c)?];
            with_prim!(a.ty(), P => P::fused(P::from_word(x), P::from_word(y), P::from_word(z)).to_word())
        }
        Expression::Compare(op, a, b) => {
            with_prim!(a.ty(), P => compare::<P>(op, bits(a)?, bits(b)?)).into()
        }
        Expression::Cast(to, a) => with_prim!(a.ty(), P => cast::<P>(to, bits(a)?)),
        Expression::Reinterpret(_, a) => bits(a)?,
        Expression::Select(c, a, b) => bits(if bits(c)? != 0 { a } else { b })?,
        Expression::Word(_)
        | Expression::Lane
        | Expression::Builtin(_)
        | Expression::Shuffle(..)
        | Expression::Get(_)
        | Expression::Load(..)
        | Expression::Atomic(..) => return None,
    })
}

/// A constant as Rust would print it, with no suffix.
pub fn literal(ty: Type, bits: u64) -> String {
    match ty {
        Type::Bool => (bits != 0).to_string(),
        _ => with_prim!(ty, P => format!("{:?}", P::from_word(bits))),
    }
}

/// The bits of a type that are all ones. For a `Bool`, `true`.
pub fn ones(ty: Type) -> u64 {
    if ty == Type::Bool {
        1
    } else {
        u64::MAX >> (64 - 8 * ty.size())
    }
}

/// What a table holds at a place, if it has one with that element.
pub fn look_up(table: &[u8], ty: Type, place: &Place, element: u64) -> Option<u64> {
    let at = (element as usize)
        .checked_mul(place.size)?
        .checked_add(place.leaf)?;
    let mut bytes = [0; 8];
    bytes[..ty.size()].copy_from_slice(table.get(at..)?.get(..ty.size())?);
    Some(u64::from_le_bytes(bytes))
}

/// An operand that always equals an expression of type `ty`, if there is an obvious one.
pub fn fold(ty: Type, expression: &Expression) -> Option<Operand> {
    let mut are_constants = true;
    expression.operands(&mut |operand| are_constants &= matches!(operand, Operand::Constant(..)));
    if are_constants && let Some(bits) = compute(expression, &Operand::bits) {
        return Some(Operand::Constant(ty, bits));
    }
    match *expression {
        Expression::Cast(_, a) | Expression::Reinterpret(_, a) if a.ty() == ty => Some(a),
        Expression::Select(c, a, b) => match c.bits() {
            Some(holds) => Some(if holds != 0 { a } else { b }),
            None => (a == b).then_some(a),
        },
        Expression::Unary(op, a) => (!applies(op, ty)).then_some(a),
        Expression::Binary(op, a, b) if !ty.is_float() => integer_identity(op, a, b),
        Expression::Compare(op, a, b) if !a.ty().is_float() => {
            let lowest = |x: Operand| !x.ty().is_signed() && x.bits() == Some(0);
            match op {
                _ if a == b => Some(matches!(op, Compare::Le | Compare::Ge | Compare::Eq)),
                Compare::Lt | Compare::Ge if lowest(b) => Some(op == Compare::Ge),
                Compare::Le | Compare::Gt if lowest(a) => Some(op == Compare::Le),
                _ => None,
            }
            .map(Operand::truth)
        }
        _ => None,
    }
}

/// Whether the operation can change a number of the type.
pub fn applies(op: Unary, ty: Type) -> bool {
    match op {
        Unary::Neg => ty != Type::Bool,
        Unary::Not => !ty.is_float(),
        Unary::Abs => ty.is_float() || ty.is_signed(),
        Unary::Sqrt | Unary::Floor | Unary::Ceil | Unary::Trunc | Unary::RoundEven => ty.is_float(),
        Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros => {
            !ty.is_float() && ty != Type::Bool
        }
    }
}

fn integer_identity(op: Binary, a: Operand, b: Operand) -> Option<Operand> {
    use Binary::{Add, And, Div, Max, Mul, Or, Rem, Shl, Shr, Sub, Xor};

    let commutes = matches!(op, Add | Mul | And | Or | Xor | Max);
    let (a, b) = if commutes && a.bits().is_some() {
        (b, a)
    } else {
        (a, b)
    };
    let (ty, constant) = (a.ty(), b.bits()?);
    match (op, constant) {
        (Add | Sub | Or | Xor | Shl | Shr, 0) | (Mul | Div, 1) => Some(a),
        (Max, 0) if !ty.is_signed() => Some(a),
        (Mul | And | Div | Rem, 0) | (Rem, 1) => Some(Operand::Constant(ty, 0)),
        (And, _) if constant == ones(ty) => Some(a),
        (Or, _) if constant == ones(ty) => Some(b),
        _ => None,
    }
}
