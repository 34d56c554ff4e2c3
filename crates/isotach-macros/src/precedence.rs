//! Keeps a `macro_rules!` fragment whole, as in `$x * 2` where `$x` is `a + b`.
//!
//! rustc hands such a fragment over in invisible delimiters, and ignores those when they come back.

use syn::visit_mut::{self, VisitMut};
use syn::{Expr, Item};

struct Parenthesise;

impl VisitMut for Parenthesise {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        let operands = match expr {
            Expr::Binary(binary) => vec![&mut binary.left, &mut binary.right],
            Expr::Cast(cast) => vec![&mut cast.expr],
            Expr::Field(field) => vec![&mut field.base],
            Expr::Index(index) => vec![&mut index.expr],
            Expr::MethodCall(call) => vec![&mut call.receiver],
            Expr::Reference(reference) => vec![&mut reference.expr],
            Expr::Unary(unary) => vec![&mut unary.expr],
            _ => return,
        };
        for operand in operands {
            if matches!(**operand, Expr::Group(_)) && is_loose(crate::syntax::bare(operand)) {
                **operand = syn::parse_quote!((#operand));
            }
        }
    }
}

/// Whether an operator beside the expression could take a part of it.
fn is_loose(expr: &Expr) -> bool {
    matches!(
        expr,
        Expr::Binary(_) | Expr::Cast(_) | Expr::Range(_) | Expr::Reference(_) | Expr::Unary(_)
    )
}

/// Parses an item, with real parentheses around the fragments that need them.
pub fn parse(tokens: proc_macro2::TokenStream) -> syn::Result<Item> {
    let mut item = syn::parse2(tokens)?;
    Parenthesise.visit_item_mut(&mut item);
    Ok(item)
}
