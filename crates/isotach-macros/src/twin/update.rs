//! `place += value` and its kin, whose sides Rust evaluates in an order that depends on their types.

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, ExprBinary, Result};

use super::Twin;
use super::expression::{assigning, operator_site};
use super::ownership::Intent;
use super::place::Lent;
use crate::located::quote;
use crate::syntax::{attempt, code_at, cx};

/// Whether an expression may change something, print or jump.
pub fn may_act(expr: &Expr) -> bool {
    struct Search(bool);

    impl Visit<'_> for Search {
        fn visit_expr(&mut self, expr: &Expr) {
            self.0 |= match expr {
                Expr::Binary(binary) => assigning(&binary.op).is_some(),
                Expr::Array(_)
                | Expr::Cast(_)
                | Expr::Field(_)
                | Expr::Group(_)
                | Expr::Index(_)
                | Expr::Lit(_)
                | Expr::Paren(_)
                | Expr::Path(_)
                | Expr::Reference(_)
                | Expr::Struct(_)
                | Expr::Tuple(_)
                | Expr::Unary(_) => false,
                _ => true,
            };
            visit::visit_expr(self, expr);
        }
    }

    let mut search = Search(false);
    search.visit_expr(expr);
    search.0
}

impl Twin {
    /// The statement's twin. The library's `lang::order` says which side comes first.
    pub(super) fn update(&mut self, binary: &ExprBinary) -> Result<TokenStream> {
        let name = assigning(&binary.op).expect("it assigns");
        let (cx, op, site) = (cx(), binary.op, operator_site(name, binary));
        let [value, target, order, early] =
            ["value", "target", "order", "early"].map(|role| self.temporary(role));
        let (operand, mut setup) = (self.operand(&binary.right)?, TokenStream::new());
        let place = self.place(&binary.left, Intent::Update, &mut setup)?;
        let (mut sides, mut inference) = (quote!(let #value = #operand; #setup), quote!());
        if !setup.is_empty() && (may_act(&binary.left) || may_act(&binary.right)) {
            // The place cannot stay open while the value reads it, so at first it is only checked.
            let (parts, check) = (place.evaluated(), self.borrow(&place).before);
            let (some, none) = (
                quote!(::core::option::Option::Some),
                quote!(::core::option::Option::None),
            );
            sides = quote! {
                let #order = __iso::Order;
                let #early = if __iso::is_left_first(&#order) { #setup #check #some((#(#parts,)*)) } else { #none };
                let #value = #operand;
                let (#(mut #parts,)*) = match #early { #some(#early) => #early, #none => { #setup (#(#parts,)*) } };
            };
            inference =
                quote!(__iso::tie_order(&#order, __iso::order_of(#target, #value).__order()););
        }
        let Lent {
            before,
            reference,
            after,
        } = self.open(&place);
        let code = code_at(op.span(), name);
        let call = attempt(
            quote_spanned!(op.span()=> __iso::OpAssign::<#code, _>::__op_assign(#target, #value, #site, #cx)),
        );
        Ok(quote!({
            #sides #before
            let #target = #reference;
            if false { { let mut #target = __iso::plain(#target); #target #op __iso::plain(#value); } #inference }
            #call;
            #after
        }))
    }
}
