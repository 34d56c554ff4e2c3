//! Types, constants and [plain arithmetic](crate::threads).

use std::fmt::{self, Display, Formatter};

use super::Printer;
use super::dialect::fill;
use crate::ir::fold::{literal, ones};
use crate::ir::prim::{Binary, Compare, Type, Unary};
use crate::ir::print::{list, lower};
use crate::ir::{Expression, Operand};
use crate::threads::unsigned;

/// An expression. It is displayed so that it binds tighter than any operator.
#[derive(Clone)]
pub struct Code {
    text: String,
    has_operator: bool,
}

impl Code {
    /// A name, a call or the like.
    pub fn atom(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            has_operator: false,
        }
    }

    /// An expression with an operator outermost.
    pub fn compound(text: String) -> Self {
        Self {
            text,
            has_operator: true,
        }
    }

    /// Its text, for where it stands alone.
    pub fn bare(&self) -> &str {
        &self.text
    }
}

impl Display for Code {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.has_operator {
            true => write!(f, "({})", self.text),
            false => f.write_str(&self.text),
        }
    }
}

/// The type that holds a number. Small integers are kept extended to 32 bits.
fn held(ty: Type) -> Type {
    match ty {
        Type::I8 | Type::I16 => Type::I32,
        Type::U8 | Type::U16 => Type::U32,
        _ => ty,
    }
}

/// A number's place in a dialect's lists of types.
pub fn column(ty: Type) -> usize {
    let order = [
        Type::I32,
        Type::U32,
        Type::I64,
        Type::U64,
        Type::F32,
        Type::F64,
    ];
    order
        .iter()
        .position(|&other| other == held(ty))
        .expect("it is a number")
}

impl Printer<'_> {
    /// A type's name in memory.
    pub(super) fn stored(&self, ty: Type) -> String {
        self.uses_f64.set(self.uses_f64.get() | (ty == Type::F64));
        lower(ty)
    }

    /// The name of the type that holds one.
    pub(super) fn ty(&self, ty: Type) -> String {
        self.stored(held(ty))
    }

    /// A constant, given its bits.
    pub(super) fn constant(&self, ty: Type, bits: u64) -> Code {
        let (text, name) = (literal(ty, bits), self.stored(ty));
        if ty == Type::Bool {
            return Code::atom(text);
        }
        let is_plain = match ty {
            // A compiler may read the digits as an `f64` first.
            Type::F32 => {
                f32::from_bits(bits as u32).is_normal()
                    && text
                        .parse()
                        .is_ok_and(|x: f64| u64::from((x as f32).to_bits()) == bits)
            }
            Type::F64 => f64::from_bits(bits).is_normal(),
            _ => true,
        };
        let suffix = self.dialect.suffixes[column(ty)];
        if !is_plain && bits != 0 {
            // WGSL refuses a constant expression that is not finite, so this has to be a call.
            let body = format!(
                "return {};",
                self.reinterpret(unsigned(ty), ty, Code::atom("bits"))
            );
            let function = self.helper(
                &format!("{name}_of_bits"),
                &[("bits", unsigned(ty))],
                ty,
                &[&body],
            );
            Code::atom(format!("{function}({})", self.constant(unsigned(ty), bits)))
        } else if ty.is_signed() && ty == held(ty) && bits == 1 << (8 * ty.size() - 1) {
            Code::compound(format!("-{}{suffix} - 1{suffix}", bits - 1))
        } else if (ty.is_signed() || ty.is_float()) && bits >> (8 * ty.size() - 1) == 1 {
            Code::compound(format!("{text}{suffix}"))
        } else if ty == unsigned(ty) && bits >> 24 > 0 {
            Code::atom(format!("{bits:#x}{suffix}"))
        } else {
            Code::atom(format!("{text}{suffix}"))
        }
    }

    /// The language's own conversion between two held types.
    pub(super) fn convert(&self, from: Type, to: Type, x: Code) -> Code {
        let (from, to) = (held(from), held(to));
        // Some of WGSL's compilers extend by the result's sign, so the width changes first.
        let x = match (from, to) {
            _ if from == to => return x,
            (Type::I32, Type::U64) => self.convert(from, Type::I64, x),
            (Type::U32, Type::I64) | (Type::I64, Type::U32) => self.convert(from, Type::U64, x),
            (Type::U64, Type::I32) => self.convert(from, Type::U32, x),
            _ => x,
        };
        Code::atom(format!("{}({})", self.ty(to), x.bare()))
    }

    /// Wraps the result of 32-bit arithmetic into a smaller type.
    fn narrow(&self, ty: Type, x: Code) -> Code {
        let unused = 32usize.saturating_sub(8 * ty.size());
        match ty {
            Type::U8 | Type::U16 => Code::compound(format!("{x} & {:#x}u", ones(ty))),
            Type::I8 | Type::I16 => {
                Code::compound(format!("i32(u32({}) << {unused}u) >> {unused}u", x.bare()))
            }
            _ => x,
        }
    }

    /// Rust's `as`, of a number that is not a float out of an integer's range.
    pub(super) fn cast(&self, from: Type, to: Type, x: Code) -> Code {
        let widens = from.size() < to.size() && (to.is_signed() || !from.is_signed());
        match self.convert(from, to, x) {
            converted if from == to || widens || from.is_float() => converted,
            converted => self.narrow(to, converted),
        }
    }

    /// The same bits as another type of the same size.
    pub(super) fn reinterpret(&self, from: Type, to: Type, x: Code) -> Code {
        let templates = &self.dialect.bits[if from.size() == 8 { 2.. } else { 0.. }];
        if from == to || !(from.is_float() || to.is_float()) {
            self.cast(from, to, x)
        } else if from.is_float() {
            self.convert(
                unsigned(to),
                to,
                Code::atom(fill(templates[0], &[&x.bare()])),
            )
        } else {
            self.stored(to);
            Code::atom(fill(
                templates[1],
                &[&self.convert(from, unsigned(from), x).bare()],
            ))
        }
    }

    /// An operand's bits as another type. A constant is converted here, since WGSL refuses one that
    /// its new type cannot hold.
    pub(super) fn operand_as(&self, ty: Type, x: Operand) -> Code {
        match x.bits() {
            Some(bits) => self.constant(ty, bits),
            None => self.reinterpret(x.ty(), ty, self.operand(x)),
        }
    }

    /// The low 32 bits of an integer.
    pub(super) fn low_word(&self, x: Operand) -> Code {
        match x {
            Operand::Constant(_, bits) => self.constant(Type::U32, bits & ones(Type::U32)),
            Operand::Value(value) => match self.body.narrow(value) {
                Some(narrow) => narrow,
                None => self.convert(value.ty, Type::U32, self.operand(x)),
            },
        }
    }

    /// `a` if the condition holds, and otherwise `b`.
    pub(super) fn select(&self, condition: &Code, a: &Code, b: &Code) -> Code {
        Code::atom(fill(self.dialect.syntax.select, &[condition, a, b]))
    }

    fn math(&self, function: usize, arguments: &[Operand]) -> Code {
        let suffix = if arguments[0].ty() == Type::F32 {
            self.dialect.single
        } else {
            ""
        };
        let arguments = list(arguments.iter().map(|&one| self.operand(one).text));
        Code::atom(format!(
            "{}{suffix}({arguments})",
            self.dialect.math[function]
        ))
    }

    /// An expression that depends on its operands alone.
    pub(super) fn arithmetic(&self, expression: &Expression) -> Option<Code> {
        let text = |operand| self.operand(operand);
        Some(match *expression {
            Expression::Unary(op, a) => self.unary(op, a),
            Expression::Binary(op, a, b) => self.binary(op, a, b),
            Expression::Fused(a, b, c) => self.math(6, &[a, b, c]),
            Expression::Compare(op, a, b) => {
                let symbol = match op {
                    Compare::Lt => "<",
                    Compare::Le => "<=",
                    Compare::Gt => ">",
                    Compare::Ge => ">=",
                    Compare::Eq => "==",
                    Compare::Ne => "!=",
                };
                Code::compound(format!("{} {symbol} {}", text(a), text(b)))
            }
            Expression::Cast(Type::U32, a) if a.ty() == Type::U64 => self.low_word(a),
            Expression::Cast(to, a) => self.cast(a.ty(), to, text(a)),
            Expression::Reinterpret(to, a) => self.reinterpret(a.ty(), to, text(a)),
            Expression::Select(c, a, b) => self.select(&text(c), &text(a), &text(b)),
            _ => return None,
        })
    }

    fn unary(&self, op: Unary, a: Operand) -> Code {
        let (ty, x) = (a.ty(), self.operand(a));
        let count = |which: usize| Code::atom(fill(self.dialect.counts[which], &[&x.bare()]));
        match op {
            Unary::Not if ty == Type::Bool => Code::compound(format!("!{x}")),
            Unary::Not if ty.is_signed() => Code::compound(format!("~{x}")),
            Unary::Not => self.narrow(ty, Code::compound(format!("~{x}"))),
            Unary::Neg => Code::compound(format!("-{x}")),
            Unary::Abs => self.math(0, &[a]),
            Unary::Sqrt => self.math(1, &[a]),
            Unary::Floor => self.math(2, &[a]),
            Unary::Ceil => self.math(3, &[a]),
            Unary::Trunc => self.math(4, &[a]),
            Unary::RoundEven => self.math(5, &[a]),
            Unary::CountOnes => count(0),
            Unary::LeadingZeros => count(1),
            Unary::TrailingZeros => unreachable!("it is not plain"),
        }
    }

    fn binary(&self, op: Binary, a: Operand, b: Operand) -> Code {
        let (ty, x, mut y) = (a.ty(), self.operand(a), self.operand(b));
        let symbol = match op {
            Binary::Min | Binary::Max => {
                return Code::atom(format!("{}({}, {})", lower(op), x.bare(), y.bare()));
            }
            Binary::Rem if ty.is_float() => return self.math(7, &[a, b]),
            Binary::Xor if ty == Type::Bool => "!=",
            Binary::Add => "+",
            Binary::Sub => "-",
            Binary::Mul => "*",
            Binary::Div => "/",
            Binary::Rem => "%",
            Binary::And => "&",
            Binary::Or => "|",
            Binary::Xor => "^",
            Binary::Shl => "<<",
            Binary::Shr => ">>",
        };
        if matches!(op, Binary::Shl | Binary::Shr) {
            let mask = 8 * ty.size() as u64 - 1;
            y = match b.bits() {
                Some(bits) => self.constant(Type::U32, bits & mask),
                None => Code::compound(format!("{} & {mask}u", self.low_word(b))),
            };
        }
        let result = Code::compound(format!("{x} {symbol} {y}"));
        match op {
            Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl => self.narrow(ty, result),
            _ => result,
        }
    }
}
