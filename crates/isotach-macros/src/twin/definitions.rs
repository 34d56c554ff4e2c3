//! What a kernel's `let`s stand for, and which expressions are the same for all who run in parallel.

use std::ops::Range;
use std::rc::Rc;

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Expr, Ident, Pat, parse_quote};

use super::expression::assigning;
use super::ownership::Nature;
use super::{Kind, Twin};
use crate::syntax::{bare, hidden, name_of};

/// How many operators and `let`s are looked through, which keeps the time small.
pub const DEPTH: usize = 16;

/// The locals that some text can see.
#[derive(Clone)]
pub struct Scope {
    locals: usize,
    unseen: Vec<Range<usize>>,
}

/// The value of a local that never changes.
pub struct Definition {
    pub value: Expr,
    pub scope: Scope,
    /// How many of the body's items it can see.
    pub items: usize,
}

/// Who runs in parallel.
#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    /// The items of a launch.
    Launch,
    /// The turns of a team's closure, which captures the locals before this position.
    Closure(usize),
}

impl Twin {
    /// The locals that can be seen here.
    pub(super) fn scope(&self) -> Scope {
        Scope {
            locals: self.locals.len(),
            unseen: self.unseen.clone(),
        }
    }

    /// The parameters alone.
    pub(super) fn outermost_scope(&self) -> Scope {
        Scope {
            locals: self.parameters,
            unseen: Vec::new(),
        }
    }

    /// Runs `inside` with names meaning what they do in a scope that is still open.
    pub(super) fn within<T>(&mut self, scope: &Scope, inside: impl FnOnce(&mut Self) -> T) -> T {
        let mut unseen = scope.unseen.clone();
        unseen.push(scope.locals..self.locals.len());
        let outer = std::mem::replace(&mut self.unseen, unseen);
        let result = inside(self);
        self.unseen = outer;
        result
    }

    /// Notes the values of the locals that a kernel's `let` has just declared, from a position on.
    pub(super) fn note_definitions(&mut self, local: &syn::Local, first: usize) {
        if let Some(init) = local.init.as_ref().filter(|_| !self.indices.is_empty()) {
            self.define_parts(&local.pat, &init.expr, first);
        }
    }

    fn define_parts(&mut self, pattern: &Pat, value: &Expr, first: usize) {
        let value = bare(value);
        let parts = match value {
            Expr::Array(syn::ExprArray { elems, .. })
            | Expr::Tuple(syn::ExprTuple { elems, .. }) => Some(elems),
            Expr::Binary(_) | Expr::Cast(_) | Expr::Field(_) | Expr::Index(_) => None,
            Expr::Lit(_) | Expr::MethodCall(_) | Expr::Path(_) | Expr::Unary(_) => None,
            _ => return,
        };
        match pattern {
            Pat::Ident(name) if name.by_ref.is_none() => {
                if let Some(at) = self.find(&name.ident).filter(|&at| at >= first)
                    && matches!(self.locals[at].kind, Kind::Value)
                {
                    let definition = Definition {
                        value: value.clone(),
                        scope: Scope {
                            locals: first,
                            ..self.scope()
                        },
                        items: self.items.len(),
                    };
                    (self.definitions).insert(self.locals[at].id, Rc::new(definition));
                }
            }
            Pat::Type(syn::PatType { pat, .. }) | Pat::Paren(syn::PatParen { pat, .. }) => {
                self.define_parts(pat, value, first);
            }
            Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::Slice(syn::PatSlice { elems, .. }) => {
                let is_one = |part: &&Pat| match part {
                    Pat::Ident(name) => name.subpat.is_none(),
                    other => !matches!(other, Pat::Rest(_)),
                };
                for (k, part) in elems.iter().take_while(is_one).enumerate() {
                    let member = syn::Index::from(k);
                    let value = match (parts.and_then(|parts| parts.get(k)), pattern) {
                        (Some(written), _) => written.clone(),
                        (None, Pat::Tuple(_)) => parse_quote!((#value).#member),
                        (None, _) => parse_quote!((#value)[#member]),
                    };
                    self.define_parts(part, &value, first);
                }
            }
            Pat::Struct(fields) => {
                for syn::FieldPat { member, pat, .. } in &fields.fields {
                    self.define_parts(pat, &parse_quote!((#value).#member), first);
                }
            }
            _ => {}
        }
    }

    /// The definition of the local that an expression names.
    pub(super) fn definition(&self, expr: &Expr) -> Option<Rc<Definition>> {
        let local = &self.locals[self.find(name_of(expr)?)?];
        self.definitions.get(&local.id).cloned()
    }

    /// If an expression is the same for all at a level, its text in terms of what they share. For a
    /// launch that is the parameters and constants, so the text means the same anywhere in the body.
    pub(super) fn fixed(&mut self, expr: &Expr, level: Level, depth: usize) -> Option<TokenStream> {
        let (expr, depth) = (bare(expr), depth.checked_sub(1)?);
        let part = |twin: &mut Self, part: &Expr| twin.fixed(part, level, depth);
        let whole = |twin: &mut Self, whole: &Expr, is_shared: fn(Nature, Level) -> bool| match twin
            .nature_of(whole)
        {
            Some(nature) => is_shared(nature, level).then(|| bare(whole).to_token_stream()),
            None => part(twin, whole),
        };
        let list = |twin: &mut Self, parts: &syn::punctuated::Punctuated<Expr, _>| {
            (parts.iter().map(|one| part(twin, one))).collect::<Option<Vec<_>>>()
        };
        Some(match expr {
            Expr::Lit(_) => expr.to_token_stream(),
            Expr::Path(_) => return self.fixed_name(expr, level, depth),
            Expr::Binary(both) if assigning(&both.op).is_none() => {
                let (left, op, right) =
                    (part(self, &both.left)?, both.op, part(self, &both.right)?);
                quote!((#left #op #right))
            }
            Expr::Unary(unary) => {
                let (op, operand) = (unary.op, part(self, &unary.expr)?);
                quote!((#op #operand))
            }
            Expr::Cast(cast) => {
                let (operand, ty) = (part(self, &cast.expr)?, &cast.ty);
                let place = self.place_of_names(level)?;
                quote!((#operand as #ty #place))
            }
            Expr::Field(syn::ExprField { base, member, .. }) => {
                let base = whole(self, base, |nature, _| nature == Nature::Struct)?;
                quote!(#base.#member)
            }
            Expr::Index(access) => {
                let base = whole(self, &access.expr, |nature, _| nature == Nature::Input)?;
                let index = part(self, &access.index)?;
                quote!(#base[#index])
            }
            Expr::Array(array) => {
                let parts = list(self, &array.elems)?;
                quote!([#(#parts),*])
            }
            Expr::MethodCall(call)
                if ["len", "shape", "min", "max"]
                    .iter()
                    .any(|it| call.method == it) =>
            {
                let is_shared = |nature, level| (nature, level) != (Nature::Scratch, Level::Launch);
                let (receiver, method) = (whole(self, &call.receiver, is_shared)?, &call.method);
                let arguments = list(self, &call.args)?;
                let place = self.place_of_names(level)?;
                quote!(#receiver.#method(#(#arguments),*) #place)
            }
            _ => return None,
        })
    }

    /// A mark for the name of a constant, a type or a method, which tells it from its namesakes in the
    /// other blocks of a team's closure. Under a glob there is none. The tracer does this for a launch.
    fn place_of_names(&self, level: Level) -> Option<TokenStream> {
        let inner = match &self.team_closure {
            Some(closure) if level != Level::Launch => self.items.get(closure.first_item..),
            _ => None,
        };
        let place = |item: &Option<Ident>| Some(format!("{:?}", item.as_ref()?.span()));
        let places = (inner.into_iter().flatten().map(place)).collect::<Option<Vec<_>>>()?;
        Some(quote!(#(#places)*))
    }

    fn fixed_name(&mut self, path: &Expr, level: Level, depth: usize) -> Option<TokenStream> {
        let Some(at) = name_of(path).and_then(|name| self.find(name)) else {
            return self.place_of_names(level).map(|place| quote!(#path #place));
        };
        let local = &self.locals[at];
        match (&local.kind, level) {
            (Kind::Value | Kind::Shared, Level::Launch) if at < self.parameters => {
                Some(path.to_token_stream())
            }
            (
                Kind::Value | Kind::Shared | Kind::Variable | Kind::Index(_),
                Level::Closure(first),
            ) if at < first => Some(hidden(format!("captured{}", local.id)).to_token_stream()),
            _ => {
                let definition = self.definition(path)?;
                let mut newer = self.items.split_off(definition.items);
                let text = self.within(&definition.scope, |twin| {
                    twin.fixed(&definition.value, level, depth)
                });
                self.items.append(&mut newer);
                text
            }
        }
    }

    /// Whether some text names one of the item's indices, or a local that is made from one.
    pub(super) fn names_index(&mut self, text: TokenStream, depth: usize) -> bool {
        text.into_iter().any(|token| match token {
            TokenTree::Group(group) => self.names_index(group.stream(), depth),
            TokenTree::Ident(name) => self.find(&name).is_some_and(|at| {
                let definition = self.definitions.get(&self.locals[at].id).cloned();
                matches!(self.locals[at].kind, Kind::Index(_))
                    || definition.filter(|_| depth > 0).is_some_and(|it| {
                        let text = it.value.to_token_stream();
                        self.within(&it.scope, |twin| twin.names_index(text, depth - 1))
                    })
            }),
            _ => false,
        })
    }
}
