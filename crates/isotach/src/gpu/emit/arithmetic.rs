//! Arithmetic, with the meaning that [`crate::lang::prim`] gives it.

use super::Emitter;
use super::spelling::{bare, held, unsigned};
use crate::gpu::convention::Target;
use crate::lang::prim::{Binary, Compare, Type, Unary};
use isotach_compiler::ir::fold::ones;
use isotach_compiler::ir::print::{list, lower};
use isotach_compiler::ir::{Expression, Operand};

fn symbol(op: Binary) -> &'static str {
    match op {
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
        Binary::Min => "<",
        Binary::Max => ">",
    }
}

fn name(op: impl std::fmt::Debug, ty: Type) -> String {
    format!("{}_{}", lower(op), lower(ty))
}

impl Emitter<'_> {
    /// An expression that depends on its operands alone.
    pub(super) fn arithmetic(&self, expression: &Expression) -> Option<String> {
        let text = |operand| self.operand(operand);
        Some(match *expression {
            Expression::Unary(op, a) => self.unary(op, a.ty(), &text(a)),
            Expression::Binary(op @ (Binary::Shl | Binary::Shr), a, b) => {
                self.shift(op, a.ty(), &text(a), b)
            }
            Expression::Binary(op @ (Binary::Div | Binary::Rem), a, b)
                if self.divides_plainly(op, b) =>
            {
                format!("({} {} {})", text(a), symbol(op), text(b))
            }
            Expression::Binary(Binary::Sub, a, b) if a.ty().is_float() => {
                format!("({} - {})", self.as_rounded(a), self.as_rounded(b))
            }
            Expression::Binary(op, a, b) => self.binary(op, a.ty(), &text(a), &text(b)),
            Expression::Fused(a, b, c) => {
                self.library(a.ty(), "fma", "fma", &list([a, b, c].map(text)))
            }
            Expression::Compare(op, a, b) => self.compare(op, a, b),
            Expression::Cast(to, a) => self.cast(a.ty(), to, &text(a)),
            Expression::Reinterpret(to, a) => self.reinterpret(a.ty(), to, &text(a)),
            Expression::Select(c, a, b) => self.choose(&text(c), &text(a), &text(b)),
            Expression::Word(_)
            | Expression::Lane
            | Expression::Builtin(_)
            | Expression::Shuffle(..)
            | Expression::Get(_)
            | Expression::Load(..)
            | Expression::Atomic(..) => return None,
        })
    }

    /// An operand of a subtraction. WGSL's compilers may take `(x + y) - y` for `x`, which would
    /// undo the range reduction of `exp` or a compensated sum, so they are not shown that it is a sum.
    fn as_rounded(&self, operand: Operand) -> String {
        let (ty, x) = (operand.ty(), self.operand(operand));
        let is_sum = matches!(operand, Operand::Value(value) if self.body.sums.contains(&value.id));
        if !(is_sum && self.is_wgsl()) || self.program.fast_math {
            return x;
        }
        let function = self.helper(&format!("rounded_{}", lower(ty)), &[("x", ty)], ty, || {
            let bits = self.reinterpret(ty, unsigned(ty), "x");
            let zero = self.convert(Type::U32, unsigned(ty), "(at >> 31u)");
            let same = self.reinterpret(unsigned(ty), ty, &format!("{bits} ^ {zero}"));
            format!("// The top bit of `at` is 0, which no compiler knows.\nreturn {same};")
        });
        format!("{function}({})", bare(&x))
    }

    /// Calls a function of floats by its name in C or in WGSL.
    fn library(&self, ty: Type, c: &str, wgsl: &str, arguments: &str) -> String {
        let suffix = if self.target() == Target::Cuda && ty == Type::F32 {
            "f"
        } else {
            ""
        };
        format!("{}{suffix}({})", self.spell(c, c, wgsl), bare(arguments))
    }

    /// Rounds to an integer. For `f64`, lavapipe drops the sign of a zero and rounds ties down.
    fn rounded(&self, op: Unary, ty: Type, [c, wgsl]: [&str; 2], x: &str) -> String {
        if !(self.is_wgsl() && ty == Type::F64) {
            return self.library(ty, c, wgsl, x);
        }
        let function = self.helper(&name(op, ty), &[("x", ty)], ty, || {
            let whole = match op {
                Unary::RoundEven => "let down = floor(abs(x));
                    let rest = abs(x) - down;
                    let is_odd = floor(0.5lf * down) < 0.5lf * down;
                    let whole = select(down, down + 1.0lf, rest > 0.5lf || (rest == 0.5lf && is_odd));".to_owned(),
                _ => format!("let whole = {wgsl}(x);"),
            };
            format!("{whole}\nreturn bitcast<f64>(bitcast<u64>(whole) | ((bitcast<u64>(x) >> 63u) << 63u));")
        });
        format!("{function}({})", bare(x))
    }

    fn compare(&self, op: Compare, a: Operand, b: Operand) -> String {
        let (x, y) = (self.operand(a), self.operand(b));
        let symbol = match op {
            Compare::Ne if a.ty().is_float() && a == b => return self.is_nan(a.ty(), &x),
            Compare::Eq if a.ty().is_float() && a == b => {
                return format!("(!{})", self.is_nan(a.ty(), &x));
            }
            // WGSL's `!=` does not hold for a NaN.
            Compare::Ne if a.ty().is_float() && self.is_wgsl() => {
                return format!("(!({x} == {y}))");
            }
            Compare::Lt => "<",
            Compare::Le => "<=",
            Compare::Gt => ">",
            Compare::Ge => ">=",
            Compare::Eq => "==",
            Compare::Ne => "!=",
        };
        format!("({x} {symbol} {y})")
    }

    fn unary(&self, op: Unary, ty: Type, x: &str) -> String {
        let helper = |body: &dyn Fn() -> String| {
            let function = self.helper(&name(op, ty), &[("x", ty)], ty, || {
                format!("return {};", bare(&body()))
            });
            format!("{function}({})", bare(x))
        };
        let zero = self.constant(ty, 0);
        match op {
            Unary::Not if ty == Type::Bool => format!("(!{x})"),
            Unary::Not if ty.is_signed() => format!("(~{x})"),
            Unary::Not => self.narrow(ty, &format!("(~{x})")),
            Unary::Neg if ty.is_float() => format!("(-{x})"),
            Unary::Neg => self.binary(Binary::Sub, ty, &zero, x),
            Unary::Abs if ty.is_float() => self.library(ty, "fabs", "abs", x),
            Unary::Abs => helper(&|| {
                self.choose(
                    &format!("x < {zero}"),
                    &self.unary(Unary::Neg, ty, "x"),
                    "x",
                )
            }),
            Unary::Sqrt => self.library(ty, "sqrt", "sqrt", x),
            Unary::Floor => self.rounded(op, ty, ["floor", "floor"], x),
            Unary::Ceil => self.rounded(op, ty, ["ceil", "ceil"], x),
            Unary::Trunc => self.rounded(op, ty, ["trunc", "trunc"], x),
            Unary::RoundEven => self.rounded(op, ty, ["rint", "round"], x),
            Unary::CountOnes | Unary::LeadingZeros | Unary::TrailingZeros => {
                helper(&|| self.convert(Type::U32, ty, &self.count_bits(op, ty)))
            }
        }
    }

    /// Counts bits of `x` as a `u32`, by way of 32-bit words, since WGSL counts no others.
    fn count_bits(&self, op: Unary, ty: Type) -> String {
        let count_ones = |word: &String| {
            self.spell(
                format!("u32(__popc({word}))"),
                format!("popcount({word})"),
                format!("countOneBits({word})"),
            )
        };
        let leading = |word| {
            self.spell(
                format!("u32(__clz({word}))"),
                format!("clz({word})"),
                format!("countLeadingZeros({word})"),
            )
        };
        let counted = match op {
            // The trailing zeros become the only ones.
            Unary::TrailingZeros => format!(
                "((~x) & {})",
                self.binary(Binary::Sub, ty, "x", &self.constant(ty, 1))
            ),
            _ => "x".to_owned(),
        };
        match (op, &self.to_words(ty, &counted)[..]) {
            (Unary::LeadingZeros, [low, high]) => self.choose(
                &format!("{high} == 0u"),
                &format!("(32u + {})", leading(low)),
                &leading(high),
            ),
            (Unary::LeadingZeros, words) => {
                format!("({} - {}u)", leading(&words[0]), 32 - 8 * ty.size())
            }
            (_, words) => format!(
                "({})",
                words.iter().map(count_ones).collect::<Vec<_>>().join(" + ")
            ),
        }
    }

    fn shift(&self, op: Binary, ty: Type, x: &str, count: Operand) -> String {
        let mask = 8 * ty.size() as u64 - 1;
        let count = count.bits().map_or_else(
            || format!("({} & {mask}u)", self.low_word(count)),
            |bits| format!("{}u", bits & mask),
        );
        if op == Binary::Shr {
            return format!("({x} >> {count})");
        }
        // C does not define the shift of a negative number to the left.
        let wide = if self.is_wgsl() {
            ty
        } else {
            unsigned(held(ty))
        };
        self.narrow(
            ty,
            &self.convert(
                wide,
                ty,
                &format!("({} << {count})", self.convert(ty, wide, x)),
            ),
        )
    }

    /// Whether the language's own operator is right for this divisor. Some drivers of WGSL get the
    /// sign of a remainder wrong.
    fn divides_plainly(&self, op: Binary, divisor: Operand) -> bool {
        let ty = divisor.ty();
        let is_safe = divisor
            .bits()
            .is_some_and(|bits| bits != 0 && !(ty.is_signed() && bits == ones(ty)));
        is_safe && !ty.is_float() && !(op == Binary::Rem && ty.is_signed() && self.is_wgsl())
    }

    /// Any operation but a shift.
    pub(super) fn binary(&self, op: Binary, ty: Type, a: &str, b: &str) -> String {
        let plain = format!("({a} {} {b})", symbol(op));
        let helper = |body: &dyn Fn() -> String| {
            format!(
                "{}({a}, {b})",
                self.helper(&name(op, ty), &[("a", ty), ("b", ty)], ty, body)
            )
        };
        match op {
            Binary::Xor if ty == Type::Bool => format!("({a} != {b})"),
            Binary::And | Binary::Or | Binary::Xor => plain,
            Binary::Min | Binary::Max if ty.is_float() => helper(&|| self.float_extreme(op, ty)),
            Binary::Min | Binary::Max => format!("{}({a}, {b})", lower(op)),
            Binary::Rem if ty.is_float() && self.is_wgsl() => helper(&|| self.float_remainder(ty)),
            Binary::Rem if ty.is_float() => self.library(ty, "fmod", "", &format!("{a}, {b}")),
            _ if ty.is_float() => plain,
            Binary::Div | Binary::Rem => helper(&|| self.division(op, ty)),
            // C does not define the overflow of a signed integer.
            _ if matches!(ty, Type::I32 | Type::I64) && !self.is_wgsl() => helper(&|| {
                let (ty, wide) = (self.ty(ty), self.ty(unsigned(ty)));
                format!("return {ty}({wide}(a) {} {wide}(b));", symbol(op))
            }),
            _ => self.narrow(ty, &plain),
        }
    }

    fn division(&self, op: Binary, ty: Type) -> String {
        let zero = self.constant(ty, 0);
        let mut body = format!("if (b == {zero}) {{ return {zero}; }}\n");
        if ty.is_signed() {
            let result = if op == Binary::Div {
                self.unary(Unary::Neg, ty, "a")
            } else {
                zero
            };
            body += &format!(
                "if (b == {}) {{ return {result}; }}\n",
                self.constant(ty, ones(ty))
            );
        }
        body + match op {
            Binary::Div => "return a / b;",
            _ if ty.is_signed() && self.is_wgsl() => "return a - a / b * b;",
            _ => "return a % b;",
        }
    }

    fn float_extreme(&self, op: Binary, ty: Type) -> String {
        let [a, b] = ["a", "b"].map(|x| self.reinterpret(ty, unsigned(ty), x));
        // Equal operands differ at most in the sign of a zero.
        let merged = format!("({a} {} {b})", if op == Binary::Min { "|" } else { "&" });
        let (merged, symbol) = (self.reinterpret(unsigned(ty), ty, &merged), symbol(op));
        let better = self.choose(
            &format!("((a {symbol} b) | {})", self.is_nan(ty, "b")),
            "a",
            "b",
        );
        // WGSL may turn the comparison into its own `min`, which need not skip a NaN.
        let better = if self.is_wgsl() {
            self.choose(&self.is_nan(ty, "a"), "b", &better)
        } else {
            better
        };
        format!("return {};", bare(&self.choose("a == b", &merged, &better)))
    }

    /// WGSL's own `%` loses every digit of a large dividend, so this divides the significands.
    fn float_remainder(&self, ty: Type) -> String {
        let fraction = if ty == Type::F32 {
            f32::MANTISSA_DIGITS
        } else {
            f64::MANTISSA_DIGITS
        } - 1;
        let (magnitude, one) = (ones(ty) >> 1, 1u64 << fraction);
        let [sign, infinity, magnitude, one] =
            [magnitude + 1, magnitude & !(one - 1), magnitude, one]
                .map(|bits| self.hexadecimal(Type::U64, bits));
        let [a, b] = ["a", "b"].map(|x| self.to_bits(ty, Type::U64, x));
        let result = self.of_bits(
            ty,
            Type::U64,
            &format!("(({a} & {sign}) | (rest + (u64(power - 1u) << {fraction}u)))"),
        );
        format!(
            "let x = {a} & {magnitude};
            let y = {b} & {magnitude};
            if (x >= {infinity} || y > {infinity} || y == 0lu) {{ return {nan}; }}
            if (x < y) {{ return a; }}
            var power = max(u32(x >> {fraction}u), 1u);
            let lowest = max(u32(y >> {fraction}u), 1u);
            let divisor = y - (u64(lowest - 1u) << {fraction}u);
            var rest = (x - (u64(power - 1u) << {fraction}u)) % divisor;
            while (power > lowest) {{
                let digits = min(power - lowest, {room}u);
                rest = (rest << digits) % divisor;
                power -= digits;
            }}
            if (rest == 0lu) {{ power = 1u; }}
            while (rest < {one} && power > 1u) {{
                rest = rest << 1u;
                power -= 1u;
            }}
            return {result};",
            nan = self.float(ty, f64::NAN),
            room = 63 - fraction,
        )
    }

    /// The product of two `u64`s, or the highest `u64` if that is less.
    pub(super) fn saturating_product(&self, a: &str, b: &str) -> String {
        let function = self.helper("saturating_product", &[("a", Type::U64), ("b", Type::U64)], Type::U64, || {
            let (zero, highest) = (self.long(0), self.hexadecimal(Type::U64, u64::MAX));
            format!("if (((a | b) >> 32u) != {zero} && b != {zero} && a > {highest} / b) {{ return {highest}; }}\nreturn a * b;")
        });
        format!("{function}({a}, {b})")
    }
}
