//! What a function does with each slice that it is given.
//!
//! A twin keeps a local array in registers, so it has no address. So a twin is generic over what stands for
//! a slice, and only one that keeps the slice demands that it is in memory.

use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Block, Expr, Ident, Pat, Token};

use crate::parameter::mentions;
use crate::syntax::{bare, last_name, name_of};
use crate::twin::{parts_of_matches, pattern_names, simple_name};

/// The order is from the least demanding.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Usage {
    /// It is indexed, walked, matched, or passed to a function.
    Read,
    /// A variable is also pointed at one range of it and then another, so all must have one type.
    Narrowed,
    /// It may meet another slice, or be put where only a slice in memory can be.
    Kept,
}

/// The functions of std that may return or store an argument.
const KEEPING: &str =
    "clone into from unwrap_or map_or then_some fold scan fill replace swap ok_or";

/// The methods that give ranges of a slice.
const DIVIDING: &str = "split_at split_first split_last windows chunks chunks_exact";

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|it| it == name)
}

struct Search {
    /// The slice's names that are in scope: its own, and those that are bound to it or to a range of it.
    names: Vec<Ident>,
    /// The closures that are bound with `let`, whose parameters take the types of their arguments.
    closures: Vec<Ident>,
    /// Whether the signature has a slice that a range of this one could become.
    may_lend: bool,
    usage: Usage,
}

impl Search {
    fn note(&mut self, usage: Usage) {
        self.usage = self.usage.max(usage);
    }

    /// Whether it is the slice, or a range of it.
    fn is_part(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Reference(to) => to.mutability.is_none() && self.is_part(&to.expr),
            Expr::Unary(unary) => self.is_part(&unary.expr),
            Expr::Index(access) if matches!(bare(&access.index), Expr::Range(_)) => {
                self.is_part(&access.expr)
            }
            whole => name_of(whole).is_some_and(|name| self.names.contains(name)),
        }
    }

    /// Visits an expression in a place where the slice may stand.
    fn allow(&mut self, expr: &Expr) {
        match bare(expr) {
            _ if !self.is_part(expr) => self.visit_expr(expr),
            Expr::Reference(syn::ExprReference { expr, .. })
            | Expr::Unary(syn::ExprUnary { expr, .. }) => self.allow(expr),
            Expr::Index(access) => {
                self.allow(&access.expr);
                self.visit_expr(&access.index);
            }
            _ => {}
        }
    }

    /// Visits a value that a pattern takes, and gives the names that it binds to the slice or to its rest.
    fn follow<'a>(&mut self, pattern: &'a Pat, value: &Expr) -> Vec<&'a Ident> {
        if let (Pat::Tuple(parts), Expr::Tuple(values)) = (pattern, bare(value))
            && parts.elems.len() == values.elems.len()
        {
            let pairs = parts.elems.iter().zip(&values.elems);
            return (pairs.flat_map(|(part, value)| self.follow(part, value))).collect();
        } else if let (Pat::Wild(_), Expr::Tuple(values)) = (pattern, bare(value)) {
            values.elems.iter().for_each(|value| self.allow(value));
            return Vec::new();
        }
        self.allow(value);
        let mut names: Vec<&syn::PatIdent> = simple_name(pattern).into_iter().collect();
        if let Pat::Slice(slice) = pattern {
            names.extend(slice.elems.iter().filter_map(|part| match part {
                Pat::Ident(rest) if rest.subpat.is_some() => Some(rest),
                _ => None,
            }));
        }
        let names = names.into_iter().map(|it| &it.ident);
        if matches!(bare(value), Expr::Closure(_)) {
            self.closures.extend(names.clone().cloned());
        }
        names.filter(|_| self.is_part(value)).collect()
    }

    /// From here on the names in a pattern mean other things, but for those that have been `followed`.
    fn declare(&mut self, pattern: &Pat, followed: Vec<&Ident>) {
        let bound = pattern_names(pattern);
        (self.names).retain(|name| bound.iter().all(|it| it.ident != *name));
        self.names.extend(followed.into_iter().cloned());
    }

    fn bind(&mut self, pattern: &Pat, value: &Expr) {
        let followed = self.follow(pattern, value);
        self.declare(pattern, followed);
    }

    /// Visits some code whose names end with it.
    fn scoped(&mut self, visit: impl FnOnce(&mut Self)) {
        let outer = self.names.clone();
        visit(self);
        self.names = outer;
    }

    fn arguments<'a>(&mut self, function: &str, arguments: impl IntoIterator<Item = &'a Expr>) {
        let keeps = is_among(KEEPING, function)
            || function.starts_with(char::is_uppercase)
            || self.closures.iter().any(|name| name == function);
        for argument in arguments {
            match keeps {
                true => self.visit_expr(argument),
                false => self.allow(argument),
            }
        }
    }
}

impl Visit<'_> for Search {
    fn visit_item(&mut self, _: &syn::Item) {}

    fn visit_block(&mut self, block: &Block) {
        self.scoped(|search| visit::visit_block(search, block));
    }

    fn visit_local(&mut self, local: &syn::Local) {
        let Some(init) = &local.init else {
            return self.declare(&local.pat, Vec::new());
        };
        if let Some((_, otherwise)) = &init.diverge {
            self.visit_expr(otherwise);
        }
        self.bind(&local.pat, &init.expr);
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            _ if self.is_part(expr) => self.note(Usage::Kept),
            Expr::Index(access) => {
                self.allow(&access.expr);
                self.visit_expr(&access.index);
            }
            Expr::ForLoop(walk) => {
                self.allow(&walk.expr);
                self.scoped(|search| {
                    search.declare(&walk.pat, Vec::new());
                    search.visit_block(&walk.body);
                });
            }
            Expr::Closure(closure) => self.scoped(|search| {
                (closure.inputs.iter()).for_each(|input| search.declare(input, Vec::new()));
                search.visit_expr(&closure.body);
            }),
            Expr::If(choice) => {
                self.scoped(|search| {
                    search.visit_expr(&choice.cond);
                    search.visit_block(&choice.then_branch);
                });
                if let Some((_, otherwise)) = &choice.else_branch {
                    self.visit_expr(otherwise);
                }
            }
            Expr::While(_) => self.scoped(|search| visit::visit_expr(search, expr)),
            Expr::Let(binding) => self.bind(&binding.pat, &binding.expr),
            Expr::Match(choice) => {
                for arm in &choice.arms {
                    self.scoped(|search| {
                        search.bind(&arm.pat, &choice.expr);
                        search.visit_arm(arm);
                    });
                }
            }
            Expr::Assign(it) if self.is_part(&it.left) && self.is_part(&it.right) => {
                self.note(Usage::Narrowed);
                self.allow(&it.right);
            }
            Expr::MethodCall(call) => {
                let name = call.method.to_string();
                let has_range = call
                    .args
                    .iter()
                    .any(|it| matches!(bare(it), Expr::Range(_)));
                match self.may_lend && (has_range || is_among(DIVIDING, &name)) {
                    true => self.visit_expr(&call.receiver),
                    false => self.arguments(&name, [&*call.receiver]),
                }
                self.arguments(&name, &call.args);
            }
            Expr::Call(call) => match bare(&call.func) {
                Expr::Path(function) => self.arguments(&last_name(&function.path), &call.args),
                _ => visit::visit_expr(self, expr),
            },
            _ => visit::visit_expr(self, expr),
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if let ("matches", Ok((value, pattern, guard))) =
            (&*last_name(&call.path), parts_of_matches(call))
        {
            self.scoped(|search| {
                search.bind(&pattern, &value);
                guard.iter().for_each(|guard| search.visit_expr(guard));
            });
        } else if let Ok(arguments) =
            call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
        {
            arguments.iter().for_each(|it| self.visit_expr(it));
        } else if (self.names.iter()).any(|name| mentions(call.to_token_stream(), name)) {
            self.note(Usage::Kept);
        }
    }
}

/// What a body does with the slice of that name. `closures` are the parameters that take slices.
pub fn usage(body: &Block, name: &Ident, closures: Vec<Ident>, returns_borrow: bool) -> Usage {
    let mut search = Search {
        names: vec![name.clone()],
        may_lend: returns_borrow || !closures.is_empty(),
        closures,
        usage: Usage::Read,
    };
    search.visit_block(body);
    search.usage
}
