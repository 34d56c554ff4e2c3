//! Conversions between types, and between a number and its bits.

use super::Emitter;
use super::spelling::{bare, held, unsigned};
use crate::gpu::convention::Target;
use crate::lang::prim::Type;
use isotach_compiler::ir::Operand;
use isotach_compiler::ir::fold::ones;
use isotach_compiler::ir::print::lower;

impl Emitter<'_> {
    /// The language's own conversion between two held types.
    pub(super) fn convert(&self, from: Type, to: Type, x: &str) -> String {
        let (from, to) = (held(from), held(to));
        // Some of WGSL's compilers extend by the result's sign, so the width changes first.
        let x = match (from, to) {
            _ if from == to => return x.to_owned(),
            (Type::I32, Type::U64) => &self.convert(from, Type::I64, x),
            (Type::U32, Type::I64) | (Type::I64, Type::U32) => &self.convert(from, Type::U64, x),
            (Type::U64, Type::I32) => &self.convert(from, Type::U32, x),
            _ => x,
        };
        format!("{}({})", self.ty(to), bare(x))
    }

    /// Wraps the result of 32-bit arithmetic into a smaller type.
    pub(super) fn narrow(&self, ty: Type, x: &str) -> String {
        match ty {
            Type::U8 | Type::U16 => format!("({x} & {})", self.hexadecimal(ty, ones(ty))),
            Type::I8 | Type::I16 if self.is_wgsl() => {
                format!("extractBits({}, 0u, {}u)", bare(x), 8 * ty.size())
            }
            Type::I8 | Type::I16 => format!("i32(({}){x})", lower(ty)),
            _ => x.to_owned(),
        }
    }

    /// Rust's `as`.
    pub(super) fn cast(&self, from: Type, to: Type, x: &str) -> String {
        if from.is_float() && !to.is_float() {
            return format!("{}({})", self.saturating_cast(from, to), bare(x));
        }
        let keeps_value =
            from == to || (from.size() < to.size() && (to.is_signed() || !from.is_signed()));
        let converted = self.convert(from, to, x);
        if keeps_value {
            converted
        } else {
            self.narrow(to, &converted)
        }
    }

    fn saturating_cast(&self, from: Type, to: Type) -> String {
        self.helper(
            &format!("{}_as_{}", lower(from), lower(to)),
            &[("x", from)],
            to,
            || {
                let highest = ones(to) >> u32::from(to.is_signed());
                let lowest = ones(to) ^ highest;
                // Both limits are powers of two or zero, so the floats are exact.
                let above = 2f64.powi(highest.count_ones() as i32);
                let [below, above] =
                    [if to.is_signed() { -above } else { 0.0 }, above].map(|x| self.float(from, x));
                let [zero, lowest, highest] =
                    [0, lowest, highest].map(|bits| self.constant(to, bits));
                format!(
                    "if {} {{ return {zero}; }}
                if (x <= {below}) {{ return {lowest}; }}
                if (x >= {above}) {{ return {highest}; }}
                return {};",
                    self.is_nan(from, "x"),
                    self.convert(from, to, "x"),
                )
            },
        )
    }

    /// A constant of either type of float.
    pub(super) fn float(&self, ty: Type, x: f64) -> String {
        self.constant(
            ty,
            if ty == Type::F32 {
                (x as f32).to_bits().into()
            } else {
                x.to_bits()
            },
        )
    }

    /// The same bits as another type of the same size.
    pub(super) fn reinterpret(&self, from: Type, to: Type, x: &str) -> String {
        if from == to || !(from.is_float() || to.is_float()) {
            return self.cast(from, to, x);
        }
        match (self.target(), from, to) {
            (Target::Wgsl, ..) => format!("bitcast<{}>({})", self.ty(to), bare(x)),
            (Target::OpenCl, ..) => {
                let name = match to {
                    Type::F32 => "float",
                    Type::F64 => "double",
                    Type::I32 => "int",
                    Type::U32 => "uint",
                    Type::I64 => "long",
                    _ => "ulong",
                };
                self.stored(to);
                format!("as_{name}({})", bare(x))
            }
            (_, Type::F32, _) => {
                self.convert(Type::U32, to, &format!("__float_as_uint({})", bare(x)))
            }
            (_, Type::F64, _) => {
                self.convert(Type::I64, to, &format!("__double_as_longlong({})", bare(x)))
            }
            (_, _, Type::F32) => format!(
                "__uint_as_float({})",
                bare(&self.convert(from, Type::U32, x))
            ),
            _ => format!(
                "__longlong_as_double({})",
                bare(&self.convert(from, Type::I64, x))
            ),
        }
    }

    /// A value's bits, zero-extended to a `u32` or a `u64`.
    pub(super) fn to_bits(&self, ty: Type, wide: Type, x: &str) -> String {
        match ty {
            Type::Bool => self.convert(Type::U32, wide, &format!("u32({})", bare(x))),
            _ => self.convert(unsigned(ty), wide, &self.reinterpret(ty, unsigned(ty), x)),
        }
    }

    /// The value with the low bits of a `u32` or a `u64`. Those of a `bool` must be its only ones.
    pub(super) fn of_bits(&self, ty: Type, wide: Type, bits: &str) -> String {
        match ty {
            Type::Bool => format!("({bits} != {})", self.constant(wide, 0)),
            Type::F32 | Type::F64 => {
                self.reinterpret(unsigned(ty), ty, &self.convert(wide, unsigned(ty), bits))
            }
            _ => self.cast(wide, ty, bits),
        }
    }

    /// A value of 64 bits, from its two words.
    pub(super) fn of_halves(&self, ty: Type, low: &str, high: &str) -> String {
        self.of_bits(
            ty,
            Type::U64,
            &format!("(u64({low}) | (u64({high}) << 32u))"),
        )
    }

    /// The words of a value: two, low first, if it has 64 bits. It should be a name.
    pub(super) fn to_words(&self, ty: Type, x: &str) -> Vec<String> {
        if ty.size() < 8 {
            return vec![self.to_bits(ty, Type::U32, x)];
        }
        let bits = self.to_bits(ty, Type::U64, x);
        vec![
            format!("u32({})", bare(&bits)),
            format!("u32({bits} >> 32u)"),
        ]
    }

    /// The low 32 bits of an integer operand.
    pub(super) fn low_word(&self, x: Operand) -> String {
        match x.bits() {
            Some(bits) => format!("{}u", bits as u32),
            None => self.convert(x.ty(), Type::U32, &self.operand(x)),
        }
    }

    /// Whether a float, which should be a name, is a NaN. WGSL may assume that `x == x`.
    pub(super) fn is_nan(&self, ty: Type, x: &str) -> String {
        if !self.is_wgsl() {
            return format!("({x} != {x})");
        }
        let infinity = if ty == Type::F32 {
            f32::INFINITY.to_bits().into()
        } else {
            f64::INFINITY.to_bits()
        };
        let [magnitude, infinity] =
            [ones(ty) >> 1, infinity].map(|bits| self.hexadecimal(unsigned(ty), bits));
        format!(
            "(({} & {magnitude}) > {infinity})",
            self.reinterpret(ty, unsigned(ty), x)
        )
    }
}
