//! Text that never runs, but from which rustc learns the types of literals. Without it, a literal
//! in the twin would silently fall back to `i32` or `f64`.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{BinOp, Expr, Ident, Lit, Pat, Result, Type};

use super::Twin;
use super::format::{Argument, counts};
use crate::located::{parse_quote, quote};
use crate::syntax::{bare, last_name, name_of};
use crate::types::held;

/// Whether the test holds for one of the tokens, at any depth.
fn any_token(tokens: impl ToTokens, test: &impl Fn(&TokenTree) -> bool) -> bool {
    (tokens.into_token_stream().into_iter()).any(|token| match token {
        TokenTree::Group(group) => any_token(group.stream(), test),
        token => test(&token),
    })
}

fn has_hole(ty: &Type) -> bool {
    any_token(ty, &|token| token.to_string() == "_")
}

fn is_constant(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase)
}

/// Whether a pattern holds a number or a constant, whose type is then that of what it matches.
pub fn names_a_number(pattern: &Pat) -> bool {
    any_token(pattern, &|token| {
        matches!(token, TokenTree::Literal(_)) || is_constant(&token.to_string())
    })
}

/// A statement that gives the `&V` its stated type.
pub fn ascribe(reference: &TokenStream, ty: &Type) -> Result<TokenStream> {
    held(ty).map(|ty| quote!(let _: &__iso::V<__E, #ty> = #reference;))
}

/// A formatting macro's argument, without any `name =`.
fn without_name(argument: &Expr) -> &Expr {
    match argument {
        Expr::Assign(named) => &named.right,
        _ => argument,
    }
}

/// The part of an argument that may fix a type. Turning a value into text fixes none.
fn inferring(argument: &Expr) -> Option<&Expr> {
    match bare(argument) {
        Expr::MethodCall(call) if call.method == "to_string" => inferring(&call.receiver),
        Expr::Macro(call) if last_name(&call.mac.path) == "format" => None,
        _ => Some(argument),
    }
}

impl Twin {
    /// Whether an expression's type surely owes nothing to the text around it.
    fn is_typed(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Path(path) => match name_of(expr).and_then(|name| self.find(name)) {
                Some(at) => self.locals[at].is_typed,
                None => is_constant(&last_name(&path.path)),
            },
            Expr::Lit(literal) => {
                matches!(literal.lit, Lit::Bool(_)) || !literal.lit.suffix().is_empty()
            }
            Expr::Cast(cast) => !has_hole(&cast.ty),
            Expr::Field(syn::ExprField { base: inner, .. })
            | Expr::Index(syn::ExprIndex { expr: inner, .. })
            | Expr::Repeat(syn::ExprRepeat { expr: inner, .. })
            | Expr::Reference(syn::ExprReference { expr: inner, .. })
            | Expr::Unary(syn::ExprUnary { expr: inner, .. }) => self.is_typed(inner),
            Expr::Binary(both) => {
                let shifts = matches!(both.op, BinOp::Shl(_) | BinOp::Shr(_));
                self.is_typed(&both.left) || !shifts && self.is_typed(&both.right)
            }
            Expr::Array(array) => array.elems.iter().any(|it| self.is_typed(it)),
            Expr::Tuple(syn::ExprTuple { elems, .. }) => elems.iter().all(|it| self.is_typed(it)),
            // A closure's or a constructor's result may have a type that its arguments leave open.
            Expr::Call(call) => {
                let is_function = name_of(&call.func).is_some_and(|name| {
                    self.find(name).is_none() && !name.to_string().starts_with(char::is_uppercase)
                });
                is_function && !call.args.is_empty() && call.args.iter().all(|it| self.is_typed(it))
            }
            Expr::MethodCall(call) => {
                let mut operands = call.args.iter().chain([&*call.receiver]);
                call.method != "into" && operands.all(|operand| self.is_typed(operand))
            }
            _ => false,
        }
    }

    /// Whether a `let` fixes the types of its names.
    pub(super) fn fixes_types(&self, local: &syn::Local) -> bool {
        matches!(&local.pat, Pat::Type(typed) if !has_hole(&typed.ty))
            || (local.init.as_ref()).is_some_and(|init| self.is_typed(&init.expr))
    }

    /// Notes that the locals from that position on have their types.
    pub(super) fn mark_typed(&mut self, first: usize) {
        (self.locals[first..].iter_mut()).for_each(|local| local.is_typed = true);
    }

    /// Whether the text names a local whose type it may be what fixes.
    pub(super) fn names_untyped_local(&self, text: impl ToTokens) -> bool {
        let is_untyped = |name: &Ident| self.find(name).is_some_and(|at| !self.locals[at].is_typed);
        any_token(
            text,
            &|token| matches!(token, TokenTree::Ident(name) if is_untyped(name)),
        )
    }

    /// The statements that `inside` makes, as dead code.
    pub(super) fn unrun_with(
        &mut self,
        inside: impl FnOnce(&mut Self) -> Result<TokenStream>,
    ) -> Result<TokenStream> {
        // It touches no element, so ownership does not apply to it, and outputs stay unread.
        let memories = self.memories.clone();
        (self.memories.iter_mut()).for_each(|memory| memory.writable = false);
        let code = inside(self)?;
        self.memories = memories;
        Ok(quote!(if false { #code }))
    }

    /// Dead code that makes a `usize` of each width and precision in a message.
    fn unrun_counts(&mut self, message: &[Expr]) -> Result<TokenStream> {
        let mut code = TokenStream::new();
        let Some((format, arguments)) = message.split_first() else {
            return Ok(code);
        };
        let Some(format) = super::macros::string(format) else {
            return Ok(code);
        };
        for count in counts(&format.value()) {
            let argument = match count {
                Argument::Position(k) => arguments.get(k).cloned(),
                Argument::Name(name) => {
                    let is_named = |argument: &&Expr| matches!(argument, Expr::Assign(named) if name_of(&named.left).is_some_and(|it| it == name));
                    let captured = syn::LitStr::new(name, format.span()).parse().ok();
                    arguments.iter().find(is_named).cloned().or(captured)
                }
            };
            if let Some(expr) = argument.as_ref().map(without_name)
                && self.names_untyped_local(expr)
            {
                code.extend(self.unrun_with(|twin| {
                    let value = twin.inspect(expr)?;
                    ascribe(&quote!(&(#value)), &parse_quote!(::core::primitive::usize))
                })?);
            }
        }
        Ok(code)
    }

    /// Dead code for those of a macro's arguments that may fix a type. The rest can be any Rust.
    pub(super) fn unrun(&mut self, arguments: &[Expr]) -> Result<TokenStream> {
        let mut code = self.unrun_counts(arguments)?;
        for expr in arguments.iter().map(without_name).filter_map(inferring) {
            if name_of(expr).is_none() && self.names_untyped_local(expr) {
                code.extend(self.unrun_with(|twin| twin.effect(expr))?);
            }
        }
        Ok(code)
    }
}
