//! Assertions and panics, and the values in their messages.
//!
//! The macro knows no types, so it shows only arguments whose syntax is surely kernel code. A message
//! with any other stays as it is written, and rustc checks it in the user's own text.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident};
use syn::spanned::Spanned;
use syn::{BinOp, Expr, Ident, Lit, LitStr, Macro, Result, Type};

use super::format::{Argument, Piece, pieces};
use super::macros::{expressions, string};
use super::{Kind, Twin};
use crate::located::{parse_quote, quote};
use crate::syntax::{attempt, bare, cx, hidden, last_name, name_of, refuse, site, text};

/// The methods of numbers, slices and views that a message may call.
const METHODS: &str = "abs ceil cos exp floor hypot is_empty is_finite is_nan len ln log10 log2 max min powf powi \
                       recip round shape signum sin sqrt tan to_bits";
/// The most values that an error can hold, if each is one number.
const MOST_VALUES: usize = 8;
const NUMBERS: &str = "f32 f64 i8 i16 i32 i64 isize u8 u16 u32 u64 usize";

fn is_among(name: &Ident, names: &str) -> bool {
    names.split_whitespace().any(|known| name == known)
}

/// Whether an argument is kernel code. The order is from the simplest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Code {
    /// It names no local, so the host can evaluate it as it words the error.
    Constant,
    /// It cannot fail, and may be evaluated whether or not the item does.
    Total,
    /// It may be evaluated only by an item that fails.
    Partial,
}

/// A message that is being put together.
#[derive(Default)]
struct Message {
    /// Its format string, which names each argument by its position.
    format: String,
    arguments: Vec<TokenStream>,
    /// The twin's code for each value that the item hands over.
    values: Vec<TokenStream>,
    is_partial: bool,
}

impl Message {
    /// Adds text that is no format string.
    fn push_text(&mut self, text: &str) {
        self.format += &text.replace('{', "{{").replace('}', "}}");
    }

    /// Has the item hand over a value, and gives the host's name for it.
    fn hand_over(&mut self, value: TokenStream) -> TokenStream {
        let (values, field) = (hidden("values"), syn::Index::from(self.values.len()));
        self.values.push(value);
        quote!(#values.#field)
    }

    fn add_argument(&mut self, argument: TokenStream) -> usize {
        self.arguments.push(argument);
        self.arguments.len() - 1
    }

    /// Adds a field, whose options are given up to its type.
    fn push_field(&mut self, value: &TokenStream, options: &str, ty: &str) -> Option<()> {
        let (method, kept) = match ty {
            "" => ("display", ""),
            "?" | "x?" | "X?" => ("debug", ty),
            "e" => ("lower_exp", ""),
            "E" => ("upper_exp", ""),
            "x" => ("lower_hex", ""),
            "X" => ("upper_hex", ""),
            "o" => ("octal", ""),
            "b" => ("binary", ""),
            _ => return None,
        };
        let method = format_ident!("__{method}");
        let position = self.add_argument(quote!((&__iso::formats::Probe(&(#value))).#method()?));
        // A space keeps a `<` after the field from being read as an alignment.
        self.format += &format!("{{{position}:{options}{kept} }}");
        Some(())
    }
}

/// Whether a name in a format string, or a position, means this argument.
fn look_up(wanted: Argument, arguments: &[Expr], format: &LitStr) -> Option<Expr> {
    let value = |argument: &Expr| match argument {
        Expr::Assign(named) => (*named.right).clone(),
        _ => argument.clone(),
    };
    match wanted {
        Argument::Position(k) => arguments.get(k).map(value),
        Argument::Name(name) => {
            let is_named = |argument: &&Expr| matches!(argument, Expr::Assign(named) if name_of(&named.left).is_some_and(|it| it == name));
            let captured = || LitStr::new(name, format.span()).parse().ok();
            arguments.iter().find(is_named).map(value).or_else(captured)
        }
    }
}

impl Twin {
    /// What kind of code an argument is, if it is surely kernel code or a constant.
    fn code_of(&self, expr: &Expr) -> Option<Code> {
        // Inside a larger expression, a constant is the kernel's, and so cannot be text.
        let operand = |expr: &Expr| match bare(expr) {
            Expr::Lit(literal) if matches!(literal.lit, Lit::Str(_) | Lit::Char(_)) => None,
            _ => self.code_of(expr),
        };
        let partial = |operands: &mut dyn Iterator<Item = &Expr>| {
            (operands.map(operand)).try_fold(Code::Partial, |_, code| code.and(Some(Code::Partial)))
        };
        let is_memory = |expr: &Expr| matches!(self.kind_of(expr), Some(Kind::Memory(_)));
        let is_local = |expr: &Expr| is_memory(expr) || operand(expr) > Some(Code::Constant);
        match bare(expr) {
            Expr::Lit(_) => Some(Code::Constant),
            Expr::Path(_) => match self.kind_of(bare(expr)) {
                None => Some(Code::Constant),
                Some(Kind::Value | Kind::Shared | Kind::Variable | Kind::Exclusive) => {
                    Some(Code::Total)
                }
                Some(Kind::Index(_) | Kind::TeamIndex(_)) => Some(Code::Total),
                Some(Kind::Alias(_)) => Some(Code::Partial),
                Some(_) => None,
            },
            Expr::Field(field) if is_memory(&field.base) => Some(Code::Partial),
            Expr::Field(field) => self.code_of(&field.base),
            Expr::Reference(inner) if inner.mutability.is_none() => self.code_of(&inner.expr),
            Expr::Unary(unary) => operand(&unary.expr).map(|code| match code {
                Code::Total if !matches!(unary.op, syn::UnOp::Deref(_)) => Code::Partial,
                code => code,
            }),
            Expr::Cast(cast) => {
                let is_number = matches!(&*cast.ty, Type::Path(ty) if ty.path.get_ident().is_some_and(|name| is_among(name, NUMBERS)));
                operand(&cast.expr).filter(|&code| is_number || code == Code::Constant)
            }
            Expr::Tuple(syn::ExprTuple { elems, .. })
            | Expr::Array(syn::ExprArray { elems, .. }) => {
                (elems.iter()).try_fold(Code::Constant, |code, it| Some(code.max(operand(it)?)))
            }
            Expr::Binary(both) => {
                let is_plain = super::assigning(&both.op).is_none()
                    && !matches!(both.op, BinOp::And(_) | BinOp::Or(_));
                let code = match operand(&both.left)?.max(operand(&both.right)?) {
                    Code::Constant => Code::Constant,
                    _ => Code::Partial,
                };
                is_plain.then_some(code)
            }
            Expr::Index(access) if is_local(&access.expr) => {
                partial(&mut [&*access.index].into_iter())
            }
            Expr::MethodCall(call)
                if is_among(&call.method, METHODS) && is_local(&call.receiver) =>
            {
                partial(&mut call.args.iter())
            }
            // A function that the body calls elsewhere is portable.
            Expr::Call(call)
                if name_of(&call.func).is_some_and(|name| {
                    self.find(name).is_none() && self.known.functions.contains(name)
                }) =>
            {
                partial(&mut call.args.iter().filter(|it| !is_memory(it)))
            }
            _ => None,
        }
    }

    /// The host's code for an argument, which the item hands over unless it is a constant.
    fn argument(&mut self, expr: &Expr, message: &mut Message) -> Option<TokenStream> {
        // The host puts a tuple together, since its constants may be of any type.
        if let Expr::Tuple(tuple) = bare(expr) {
            let members = tuple.elems.iter().map(|it| self.argument(it, message));
            let members = members.collect::<Option<Vec<_>>>()?;
            return Some(quote!((#(&(#members),)*)));
        }
        let code = self.code_of(expr)?;
        if code == Code::Constant {
            return Some(expr.to_token_stream());
        }
        message.is_partial |= code == Code::Partial;
        self.is_in_message = true;
        let value = self.inspect(expr);
        self.is_in_message = false;
        Some(message.hand_over(value.ok()?))
    }

    /// Adds a format string and its arguments, unless one of them is not kernel code.
    fn format(&mut self, format: &LitStr, arguments: &[Expr], message: &mut Message) -> Option<()> {
        let (text, mut known) = (format.value(), Vec::new());
        let mut resolve = |twin: &mut Self, wanted, message: &mut Message| {
            if !known.iter().any(|(other, _)| *other == wanted) {
                let value = twin.argument(&look_up(wanted, arguments, format)?, message)?;
                known.push((wanted, value));
            }
            let (_, value) = known.iter().find(|(other, _)| *other == wanted)?;
            Some(value.clone())
        };
        for piece in pieces(&text) {
            let field = match piece {
                Piece::Field(field) => field,
                Piece::Text(text) => {
                    message.format += text;
                    continue;
                }
            };
            let mut options = String::new();
            for (text, count) in field.options {
                options += text;
                if let Some(count) = count {
                    let count = resolve(self, count, message)?;
                    options += &format!("{}$", message.add_argument(count));
                }
            }
            let value = resolve(self, field.value, message)?;
            message.push_field(&value, &options, field.ty)?;
        }
        Some(())
    }

    /// Statements that fail an item unless `holds`. The error starts with `what`, goes on with the
    /// message in `rest`, and ends in the two sides of a comparison if there are any.
    fn fail_unless(
        &mut self,
        holds: &TokenStream,
        (span, what): (Span, &str),
        rest: &[Expr],
        sides: Option<[&Ident; 2]>,
    ) -> Result<TokenStream> {
        let format = rest.first().and_then(string);
        let written = (format.as_ref())
            .map_or_else(|| what.to_owned(), |it| format!("{what}: {}", it.value()));
        let (mut message, mut unrun) = (Message::default(), TokenStream::new());
        let memories = self.memories.clone();
        message.push_text(&format!("{what}: "));
        let is_shown =
            format.is_some_and(|it| self.format(&it, &rest[1..], &mut message).is_some());
        if !is_shown || message.values.len() > MOST_VALUES {
            (self.memories, message) = (memories, Message::default());
            message.push_text(&written);
            unrun = self.unrun(rest)?;
        }
        for (side, before) in sides.into_iter().flatten().zip([" (left: ", ", right: "]) {
            let value = message.hand_over(quote!(#side));
            message.format += before;
            message.push_field(&value, "", "?");
        }
        message.format.extend(sides.map(|_| ')'));

        let (cx, private, name) = (cx(), crate::syntax::private(), self.temporary("holds"));
        if message.arguments.is_empty() {
            let site = site(span, &message.format.replace("{{", "{").replace("}}", "}"));
            let check = attempt(quote!(__iso::assert(&(#holds), #site, #cx)));
            return Ok(quote!(#check; #unrun));
        }
        let Message {
            format,
            arguments,
            values,
            is_partial,
        } = message;
        let (site, shown, all) = (site(span, &written), hidden("values"), hidden("all"));
        let check = |holds: TokenStream| {
            let check = attempt(quote!(__iso::assert_showing(#holds, &#all, |#shown| {
                use #private::{self as __iso, formats::*};
                ::core::option::Option::Some(::std::format!(#format, #(#arguments),*))
            }, #site, #cx)));
            quote!(let #all = __iso::tuple((#(#values,)*), #cx); #check;)
        };
        let check = match is_partial {
            false => check(quote!(&#name)),
            true => {
                let (fail, branch) = (check(quote!(&__iso::lit(&false, #cx))), hidden("branch"));
                quote!(
                    let mut #branch = __iso::branch(&#name, #cx);
                    __iso::Exec::then(#cx, &mut #branch);
                    if __iso::Exec::otherwise(#cx, &mut #branch) { #fail }
                    __iso::Exec::join(#cx, #branch);
                )
            }
        };
        Ok(quote!({ let #name = #holds; #check #unrun }))
    }

    /// Fails every item that gets here.
    pub(super) fn panic(&mut self, call: &Macro) -> Result<TokenStream> {
        let (what, cx) = (format!("reached `{}!`", last_name(&call.path)), cx());
        let (never, arguments) = (quote!(__iso::lit(&false, #cx)), expressions(call));
        let site = (call.path.span(), &*what);
        self.fail_unless(&never, site, &arguments.unwrap_or_default(), None)
    }

    /// The statements of `assert!`, `assert_eq!`, `assert_ne!` or the `debug_` form of one.
    pub(super) fn assertion(&mut self, call: &Macro) -> Result<TokenStream> {
        let (name, arguments, span) = (last_name(&call.path), expressions(call)?, call.path.span());
        let (op, operands, rest) = match (name.trim_start_matches("debug_"), &arguments[..]) {
            ("assert", [condition, rest @ ..]) => (None, vec![condition], rest),
            ("assert_eq", [a, b, rest @ ..]) => (Some(quote!(==)), vec![a, b], rest),
            ("assert_ne", [a, b, rest @ ..]) => (Some(quote!(!=)), vec![a, b], rest),
            _ => return refuse(call, "this assertion lacks its condition"),
        };
        let (first, last) = (operands[0], operands[operands.len() - 1]);
        if name.starts_with("debug_") {
            // Kernel code means what it means in a release build.
            let condition = match &op {
                Some(op) => parse_quote!((#first) #op (#last)),
                None => first.clone(),
            };
            let (condition, message) = (self.unrun(&[condition])?, self.unrun(rest)?);
            return Ok(quote!(#condition #message));
        }
        let Some(op) = op else {
            let (holds, what) = (
                self.value(first)?,
                format!("assertion `{}` failed", text(first)),
            );
            return self.fail_unless(&holds, (span, &what), rest, None);
        };
        let what = format!("assertion `{} {op} {}` failed", text(first), text(last));
        self.scoped(|twin| {
            let (a, b) = (twin.operand(first)?, twin.operand(last)?);
            let sides = ["left", "right"].map(|role| twin.temporary(role));
            for side in &sides {
                twin.declare(side, Kind::Value)?;
            }
            let [left, right] = &sides;
            let holds = twin.value(&parse_quote!(#left #op #right))?;
            let check = twin.fail_unless(&holds, (span, &what), rest, Some([left, right]))?;
            Ok(quote!({ let (#left, #right) = (*(#a), *(#b)); #check }))
        })
    }
}
