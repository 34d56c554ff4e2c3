//! Finds the slice parameters that a local array can stand for.
//!
//! A twin keeps a local array in registers, so it has no address. A function that only reads a
//! slice's elements and length needs none, and its twin is generic over the two.

use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Block, Expr, Ident, Token};

use crate::parameter::occurrences;
use crate::syntax::{bare, name_of};

struct Walks<'a> {
    name: &'a Ident,
    count: usize,
}

impl Walks<'_> {
    fn is_whole(&self, expr: &Expr) -> bool {
        name_of(expr) == Some(self.name)
    }

    /// Whether it is the slice, or a range of it.
    fn is_part(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Reference(reference) => self.is_part(&reference.expr),
            Expr::Index(access) if matches!(bare(&access.index), Expr::Range(_)) => {
                self.is_part(&access.expr)
            }
            whole => self.is_whole(whole),
        }
    }
}

impl Visit<'_> for Walks<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        self.count += usize::from(match expr {
            Expr::Index(access) => {
                self.is_whole(&access.expr) && !matches!(bare(&access.index), Expr::Range(_))
            }
            Expr::ForLoop(walk) => self.is_part(&walk.expr),
            Expr::MethodCall(call) => match call.method.to_string().as_str() {
                "len" | "is_empty" | "get" | "first" | "last" | "contains" => {
                    self.is_whole(&call.receiver)
                }
                "iter" => self.is_part(&call.receiver),
                "zip" => call.args.iter().any(|other| self.is_part(other)),
                _ => false,
            },
            _ => false,
        });
        visit::visit_expr(self, expr);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        for argument in arguments.iter().flatten() {
            self.visit_expr(argument);
        }
    }
}

/// Whether a body does no more with the slice of that name than index it and walk it.
pub fn only_walks(body: &Block, name: &Ident) -> bool {
    let mut walks = Walks { name, count: 0 };
    walks.visit_block(body);
    walks.count == occurrences(body.to_token_stream(), name)
}
