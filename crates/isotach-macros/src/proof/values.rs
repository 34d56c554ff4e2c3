//! Which expressions are surely not references, so that their operators need no proof.

use std::collections::HashMap;

use quote::ToTokens;
use syn::ext::IdentExt;
use syn::visit::Visit;
use syn::{Expr, FnArg, Ident, Pat, Signature, Type, UnOp};

use crate::syntax::{bare, name_of};
use crate::types::bare_type;

/// What is known of a value. The order is from the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holding {
    /// No reference, even among its parts.
    Value,
    /// It may be a reference to such a value.
    Reference,
    Anything,
}

/// For each name that has been bound so far, the worst that it has held.
pub struct Names(HashMap<String, Holding>);

fn holding_of_type(ty: &Type) -> Holding {
    let is_plain = |ty: &Type| {
        let text = ty.to_token_stream().to_string();
        !text.contains('&')
            && !text
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .any(|word| word == "_")
    };
    match bare_type(ty) {
        Type::Reference(to) if is_plain(&to.elem) => Holding::Reference,
        ty if is_plain(ty) => Holding::Value,
        _ => Holding::Anything,
    }
}

/// What the items of a `for` loop hold, if that is known.
pub fn item_of(iterator: &Expr) -> Option<Holding> {
    matches!(bare(iterator), Expr::Range(_)).then_some(Holding::Value)
}

/// The name that a place starts from.
pub fn root(place: &Expr) -> Option<&Ident> {
    match bare(place) {
        Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Index(syn::ExprIndex { expr: inner, .. })
        | Expr::Unary(syn::ExprUnary { expr: inner, .. }) => root(inner),
        whole => name_of(whole),
    }
}

impl Names {
    /// A function's parameters.
    pub fn of(signature: &Signature) -> Self {
        let mut names = Self(HashMap::new());
        for input in &signature.inputs {
            match input {
                FnArg::Typed(input) => names.bind(&input.pat, Some(holding_of_type(&input.ty))),
                FnArg::Receiver(this) => {
                    _ = names.0.insert("self".into(), holding_of_type(&this.ty))
                }
            }
        }
        names
    }

    /// Notes the names in a pattern, given what it matches if that is known.
    pub fn bind(&mut self, pattern: &Pat, matched: Option<Holding>) {
        struct Binder<'a>(&'a mut Names, Holding);

        impl Visit<'_> for Binder<'_> {
            fn visit_pat_ident(&mut self, name: &syn::PatIdent) {
                let held = self
                    .1
                    .max(name.by_ref.map_or(Holding::Value, |_| Holding::Anything));
                let worst = self
                    .0
                    .0
                    .entry(name.ident.unraw().to_string())
                    .or_insert(held);
                *worst = held.max(*worst);
                syn::visit::visit_pat_ident(self, name);
            }
        }

        let mut held = matched.unwrap_or(Holding::Anything);
        if let Pat::Type(typed) = pattern {
            held = held.min(holding_of_type(&typed.ty));
        }
        Binder(self, held).visit_pat(pattern);
    }

    /// Whether the name has been bound.
    pub fn is_local(&self, name: &Ident) -> bool {
        self.0.contains_key(&name.unraw().to_string())
    }

    pub fn holding(&self, expr: &Expr) -> Holding {
        let part = |whole| match self.holding(whole) {
            Holding::Anything => Holding::Anything,
            _ => Holding::Value,
        };
        match bare(expr) {
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => part(&unary.expr),
            Expr::Field(field) => part(&field.base),
            Expr::Index(access) => part(&access.expr),
            Expr::Reference(reference) if self.is_value(&reference.expr) => Holding::Reference,
            Expr::Lit(_) | Expr::Cast(_) | Expr::Unary(_) | Expr::Binary(_) => Holding::Value,
            // Any other name could be a constant's, even one that a local has had.
            other => (name_of(other).filter(|name| !crate::syntax::is_capitalised(name)))
                .and_then(|name| self.0.get(&name.unraw().to_string()).copied())
                .unwrap_or(Holding::Anything),
        }
    }

    pub fn is_value(&self, expr: &Expr) -> bool {
        self.holding(expr) == Holding::Value
    }
}
