//! What the languages spell differently: declarations, types and constants.
//!
//! The emitter writes a statement to a line, with no indent, and with parentheses and braces
//! wherever either language wants them. It writes declarations as WGSL does, always with their
//! types, and the last step turns those into C. A conversion is `u32(x)` in both.

use std::fmt::Write;

use super::Emitter;
use crate::gpu::convention::Target;
use crate::lang::prim::Type;
use isotach_compiler::ir::fold::literal;
use isotach_compiler::ir::print::{list, lower};

/// The type that holds a number. Small integers are kept extended to 32 bits.
pub fn held(ty: Type) -> Type {
    match ty {
        Type::I8 | Type::I16 => Type::I32,
        Type::U8 | Type::U16 => Type::U32,
        _ => ty,
    }
}

/// The unsigned integer of a type's size.
pub fn unsigned(ty: Type) -> Type {
    match ty.size() {
        1 => Type::U8,
        2 => Type::U16,
        4 => Type::U32,
        _ => Type::U64,
    }
}

/// An expression without the parentheses around all of it.
pub fn bare(text: &str) -> &str {
    let Some(inner) = text
        .strip_prefix('(')
        .and_then(|text| text.strip_suffix(')'))
    else {
        return text;
    };
    let mut depth = 0;
    let is_balanced = inner.bytes().all(|byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth >= 0
    });
    if is_balanced { inner } else { text }
}

const CUDA_TYPES: &str =
    "typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned int u32;
typedef unsigned long long u64; typedef float f32; typedef double f64;";

const OPENCL_TYPES: &str = "typedef char i8; typedef short i16; typedef int i32; typedef long i64;
typedef uchar u8; typedef ushort u16; typedef uint u32; typedef ulong u64; typedef float f32;
#define i32(x) ((i32)(x))
#define i64(x) ((i64)(x))
#define u32(x) ((u32)(x))
#define u64(x) ((u64)(x))
#define f32(x) ((f32)(x))";

const OPENCL_F64: &str = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double f64;
#define f64(x) ((f64)(x))";

/// C that may be repeated in one translation unit.
fn guarded(name: &str, text: &str) -> String {
    let guard = format!("ISOTACH_{}", name.to_uppercase());
    format!("#ifndef {guard}\n#define {guard}\n{text}\n#endif")
}

impl Emitter<'_> {
    /// One of three spellings.
    pub(super) fn spell<T>(&self, cuda: T, opencl: T, wgsl: T) -> T {
        match self.target() {
            Target::Cuda => cuda,
            Target::OpenCl => opencl,
            Target::Wgsl => wgsl,
        }
    }

    /// What a pointer to a device's memory begins with, in C.
    pub(super) fn global(&self) -> &'static str {
        self.spell("", "__global ", "")
    }

    /// What a pointer to a group's memory begins with, in C.
    pub(super) fn local(&self) -> &'static str {
        self.spell("", "__local ", "")
    }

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
    pub(super) fn constant(&self, ty: Type, bits: u64) -> String {
        let text = literal(ty, bits);
        let suffix = match held(ty) {
            Type::I32 => self.spell("", "", "i"),
            Type::U32 => "u",
            Type::I64 => self.spell("ll", "l", "li"),
            Type::U64 => self.spell("ull", "lu", "lu"),
            Type::F32 => "f",
            Type::F64 => self.spell("", "", "lf"),
            _ => "",
        };
        self.stored(ty);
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
        let is_lowest = ty.is_signed() && ty == held(ty) && bits == 1 << (8 * ty.size() - 1);
        if !is_plain && bits != 0 {
            // WGSL refuses a constant expression that is not finite, so this has to be a call.
            let function = self.helper(
                &format!("{}_of_bits", lower(ty)),
                &[("bits", unsigned(ty))],
                ty,
                || format!("return {};", self.reinterpret(unsigned(ty), ty, "bits")),
            );
            format!("{function}({})", self.hexadecimal(unsigned(ty), bits))
        } else if is_lowest {
            format!("(-{}{suffix} - 1{suffix})", bits - 1)
        } else if text.starts_with('-') {
            format!("({text}{suffix})")
        } else {
            format!("{text}{suffix}")
        }
    }

    /// An unsigned constant that is a pattern of bits.
    pub(super) fn hexadecimal(&self, ty: Type, bits: u64) -> String {
        format!("{bits:#x}{}", &self.constant(ty, 0)[1..])
    }

    /// A `u64` constant.
    pub(super) fn long(&self, n: usize) -> String {
        self.constant(Type::U64, n as u64)
    }

    /// `a` if the condition holds, and otherwise `b`.
    pub(super) fn choose(&self, condition: &str, a: &str, b: &str) -> String {
        if self.is_wgsl() {
            format!("select({b}, {a}, {})", bare(condition))
        } else {
            format!("({condition} ? {a} : {b})")
        }
    }

    /// Whether this is the first time that a name at the top level is wanted.
    pub(super) fn is_new(&self, name: &str) -> bool {
        self.defined.borrow_mut().insert(name.to_owned())
    }

    /// Adds a declaration at the top level.
    pub(super) fn declare(&self, text: &str) {
        let _ = writeln!(self.top.borrow_mut(), "{}\n", text.trim_end());
    }

    /// Declares, once, something that is the same for all kernels.
    pub(super) fn shared(&self, name: &str, text: impl FnOnce() -> String) -> String {
        if self.is_new(name) {
            let text = text();
            self.declare(&if self.is_wgsl() {
                text
            } else {
                guarded(name, &text)
            });
        }
        name.to_owned()
    }

    /// Declares, once, a function of numbers that is the same for all kernels.
    pub(super) fn helper(
        &self,
        name: &str,
        parameters: &[(&str, Type)],
        result: Type,
        body: impl FnOnce() -> String,
    ) -> String {
        self.shared(name, || {
            let parameters = list(
                parameters
                    .iter()
                    .map(|&(name, ty)| format!("{name}: {}", self.ty(ty))),
            );
            format!(
                "fn {name}({parameters}) -> {} {{\n{}\n}}",
                self.ty(result),
                body()
            )
        })
    }

    /// The declaration of a struct.
    pub(super) fn structure(
        &self,
        name: &str,
        fields: impl IntoIterator<Item = (String, Type)>,
    ) -> String {
        let field = |(field, ty)| {
            if self.is_wgsl() {
                format!("{field}: {},\n", self.ty(ty))
            } else {
                format!("{} {field};\n", self.ty(ty))
            }
        };
        let fields: String = fields.into_iter().map(field).collect();
        if self.is_wgsl() {
            format!("struct {name} {{\n{fields}}}")
        } else {
            format!("typedef struct {{\n{fields}}} {name};")
        }
    }

    /// The whole translation unit.
    pub(super) fn source(&self) -> String {
        let mut parts = vec![format!(
            "// Kernel `{}`, translated by Isotach.",
            self.program.name
        )];
        match self.target() {
            Target::Cuda => parts.push(guarded("types", CUDA_TYPES)),
            Target::OpenCl => {
                parts.push(format!(
                    "#pragma OPENCL FP_CONTRACT {}",
                    if self.program.fast_math { "ON" } else { "OFF" }
                ));
                parts.push(guarded("types", OPENCL_TYPES));
                parts.extend(self.uses_f64.get().then(|| guarded("f64", OPENCL_F64)));
            }
            Target::Wgsl => {
                parts.extend(self.uses_f64.get().then(|| "enable wgpu_f64;".to_owned()));
                parts.push(self.module_variables());
            }
        }
        parts.push(self.top.borrow().trim_end().to_owned());
        let (mut source, mut depth) = (String::new(), 0usize);
        for line in parts.join("\n\n").lines().map(str::trim) {
            depth -= usize::from(line.starts_with('}'));
            let indent = if line.is_empty() { 0 } else { 4 * depth };
            let in_c = (!self.is_wgsl())
                .then(|| self.declaration_in_c(line))
                .flatten();
            let _ = writeln!(source, "{:indent$}{}", "", in_c.as_deref().unwrap_or(line));
            depth += usize::from(line.ends_with('{') && !line.starts_with("//"));
        }
        source
    }

    /// A line in C, if it is a declaration.
    fn declaration_in_c(&self, line: &str) -> Option<String> {
        let (keyword, rest) = line.split_once(' ')?;
        match keyword {
            "let" => Some(format!("const {}", variable_in_c(rest)?)),
            "var" => variable_in_c(rest),
            "for" => Some(format!(
                "for ({}",
                variable_in_c(rest.strip_prefix("(var ")?)?
            )),
            "fn" => {
                let (name, rest) = rest.split_once('(')?;
                let (parameters, rest) = rest.rsplit_once(')')?;
                let result = rest
                    .strip_prefix(" -> ")
                    .map_or("void {", |result| result)
                    .strip_suffix(" {")?;
                let parameters = parameters
                    .split(", ")
                    .filter_map(|parameter| parameter.split_once(": "));
                let parameters = list(parameters.map(|(name, ty)| format!("{ty} {name}")));
                // A device's compiler may weigh the others, but an item must see its restricted pointers.
                let qualifiers = match name == self.item_name() {
                    true => self.spell(
                        "__device__ __forceinline__",
                        "inline __attribute__((always_inline))",
                        "",
                    ),
                    false => self.spell("__device__ inline", "inline", ""),
                };
                Some(format!(
                    "static {qualifiers} {result} {name}({parameters}) {{"
                ))
            }
            _ => None,
        }
    }
}

/// `name: type = value;` in C. With no value, all but an array start as zero, as they do in WGSL.
fn variable_in_c(declaration: &str) -> Option<String> {
    let (name, rest) = declaration.split_once(": ")?;
    if let Some((ty, value)) = rest.split_once(" = ") {
        return Some(format!("{ty} {name} = {value}"));
    }
    let ty = rest.strip_suffix(';')?;
    Some(
        match ty
            .strip_prefix("array<")
            .and_then(|array| array.strip_suffix('>')?.split_once(", "))
        {
            Some((element, length)) => format!("{element} {name}[{length}];"),
            None => format!("{ty} {name} = {{0}};"),
        },
    )
}
