//! What can be told of an expression without rewriting it.

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit::{self, Visit};
use syn::{BinOp, Block, Expr, Ident, Label, Macro, Stmt};

use super::{Kind, Twin};
use crate::syntax::{bare, last_name, name_of};

/// The most operations in an arm that lanes run without first asking whether any of them needs it.
const CHEAP_OPERATIONS: usize = 10;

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

impl Twin {
    /// References to the locals that a condition uses whole.
    pub(super) fn operands(&self, condition: &Expr) -> Vec<TokenStream> {
        struct Search<'a>(&'a Twin, Vec<TokenStream>);

        impl Visit<'_> for Search<'_> {
            fn visit_expr(&mut self, expr: &Expr) {
                let local = name_of(expr).and_then(|name| Some(&self.0.locals[self.0.find(name)?]));
                match (expr, local) {
                    (_, Some(local)) => {
                        let name = local.ident();
                        match local.kind {
                            Kind::Value | Kind::Variable | Kind::Index(_) | Kind::TeamIndex(_) => {
                                self.1.push(quote!(&#name))
                            }
                            Kind::Shared | Kind::Exclusive => self.1.push(quote!(&*#name)),
                            _ => {}
                        }
                    }
                    (Expr::Index(access), _) => self.visit_expr(&access.index),
                    (Expr::MethodCall(call), _) if call.method == "len" => {}
                    (
                        Expr::Field(_)
                        | Expr::Block(_)
                        | Expr::Match(_)
                        | Expr::If(_)
                        | Expr::Closure(_),
                        _,
                    ) => {}
                    _ => visit::visit_expr(self, expr),
                }
            }
        }

        let mut search = Search(self, Vec::new());
        search.visit_expr(condition);
        search.1
    }

    /// The variables that a loop changes only at the end of its body, as in `count += 1`. `written`
    /// has the local of each of its writes, in order.
    pub(super) fn counters(&self, body: &[Stmt], written: &[usize]) -> Vec<Ident> {
        let steps = body.iter().rev().map_while(|statement| match statement {
            Stmt::Expr(Expr::Binary(step), _)
                if matches!(step.op, BinOp::AddAssign(_) | BinOp::SubAssign(_))
                    && is_literal(&step.right) =>
            {
                name_of(&step.left)
            }
            _ => None,
        });
        let steps: Vec<_> = steps.zip(written.iter().rev()).collect();
        self.variables(|local| {
            let writes = written.iter().filter(|&&id| id == local.id);
            writes.count() == 1 && steps.contains(&(local.name(), &local.id))
        })
    }

    /// Whether an expression is a few operators on variables, so that running it for no lane costs
    /// less than a branch. With `pure`, it may not assign either.
    pub(super) fn is_cheap(&self, expr: &Expr, pure: bool) -> bool {
        struct Count<'a> {
            twin: &'a Twin,
            pure: bool,
            operations: usize,
        }

        impl Visit<'_> for Count<'_> {
            fn visit_stmt(&mut self, statement: &Stmt) {
                match statement {
                    Stmt::Macro(_)
                    | Stmt::Local(syn::Local {
                        init:
                            Some(syn::LocalInit {
                                diverge: Some(_), ..
                            }),
                        ..
                    }) => self.operations += usize::from(u8::MAX),
                    _ => visit::visit_stmt(self, statement),
                }
            }

            fn visit_expr(&mut self, expr: &Expr) {
                let dear = usize::from(u8::MAX);
                self.operations += match expr {
                    Expr::Path(_) if matches!(self.twin.kind_of(expr), Some(Kind::Alias(_))) => {
                        dear
                    }
                    Expr::Binary(binary) => match binary.op {
                        BinOp::Div(_)
                        | BinOp::Rem(_)
                        | BinOp::DivAssign(_)
                        | BinOp::RemAssign(_)
                            if !is_literal(&binary.right) =>
                        {
                            dear
                        }
                        _ if self.pure && super::expression::assigning(&binary.op).is_some() => {
                            dear
                        }
                        _ => 1,
                    },
                    Expr::Assign(_) if !self.pure => 1,
                    Expr::Unary(_) | Expr::Cast(_) | Expr::If(_) => 1,
                    Expr::Block(block) if block.label.is_none() => 0,
                    Expr::Lit(_)
                    | Expr::Path(_)
                    | Expr::Paren(_)
                    | Expr::Group(_)
                    | Expr::Field(_)
                    | Expr::Tuple(_)
                    | Expr::Struct(_) => 0,
                    _ => dear,
                };
                visit::visit_expr(self, expr);
            }
        }

        let mut count = Count {
            twin: self,
            pure,
            operations: 0,
        };
        count.visit_expr(expr);
        count.operations <= CHEAP_OPERATIONS
    }
}
