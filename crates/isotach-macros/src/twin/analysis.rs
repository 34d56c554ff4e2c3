//! What can be told of an expression without rewriting it.

use syn::visit::{self, Visit};
use syn::{Block, Expr, Label, Macro, Stmt};

use crate::syntax::{bare, last_name};

pub fn is_panic(call: &Macro) -> bool {
    matches!(
        last_name(&call.path).as_str(),
        "panic" | "unreachable" | "todo" | "unimplemented"
    )
}

/// Whether a `break` in the body ends the loop or block that has this label.
fn breaks(body: &Block, label: Option<&Label>, is_loop: bool) -> bool {
    struct Search<'a> {
        label: Option<&'a Label>,
        innermost: bool,
        found: bool,
    }

    impl Visit<'_> for Search<'_> {
        fn visit_expr(&mut self, expr: &Expr) {
            let outer = (self.label, self.innermost);
            let own_label = match expr {
                Expr::Closure(_) => return,
                Expr::Break(jump) => {
                    let named = |name: &syn::Lifetime| {
                        self.label
                            .is_some_and(|label| label.name.ident == name.ident)
                    };
                    self.found |= jump.label.as_ref().map_or(self.innermost, named);
                    None
                }
                Expr::Loop(syn::ExprLoop { label, .. })
                | Expr::While(syn::ExprWhile { label, .. })
                | Expr::ForLoop(syn::ExprForLoop { label, .. }) => {
                    self.innermost = false;
                    label.as_ref()
                }
                Expr::Block(block) => block.label.as_ref(),
                _ => None,
            };
            self.label = self
                .label
                .filter(|label| own_label.is_none_or(|own| own.name.ident != label.name.ident));
            visit::visit_expr(self, expr);
            (self.label, self.innermost) = outer;
        }
    }

    let mut search = Search {
        label,
        innermost: is_loop,
        found: false,
    };
    search.visit_block(body);
    search.found
}

/// Whether control never comes out of the end of a block.
pub fn block_diverges(block: &Block) -> bool {
    block.stmts.iter().any(|statement| match statement {
        Stmt::Expr(expr, _) => diverges(expr),
        Stmt::Macro(call) => is_panic(&call.mac),
        Stmt::Local(_) | Stmt::Item(_) => false,
    })
}

/// Whether an expression never gives a value.
pub fn diverges(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => true,
        Expr::Macro(call) => is_panic(&call.mac),
        Expr::Block(inner) => {
            block_diverges(&inner.block) && !breaks(&inner.block, inner.label.as_ref(), false)
        }
        Expr::If(choice) => {
            block_diverges(&choice.then_branch)
                && choice
                    .else_branch
                    .as_ref()
                    .is_some_and(|(_, arm)| diverges(arm))
        }
        Expr::Match(choice) => choice.arms.iter().all(|arm| diverges(&arm.body)),
        Expr::Loop(inner) => !breaks(&inner.body, inner.label.as_ref(), true),
        _ => false,
    }
}

/// Whether an expression holds only literals and operators.
pub fn is_literal(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Lit(literal) => matches!(
            literal.lit,
            syn::Lit::Int(_) | syn::Lit::Float(_) | syn::Lit::Bool(_) | syn::Lit::Byte(_)
        ),
        Expr::Unary(unary) => is_literal(&unary.expr),
        _ => false,
    }
}
