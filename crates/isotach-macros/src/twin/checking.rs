//! The user's text as rustc is to check it.
//!
//! A twin has no lifetimes and no unassigned variables, so its safety rests on that check. The text
//! must therefore hide nothing from rustc, and a name that the twin takes for std's must be std's.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Block, Expr, Ident, Macro, Pat, Path, Result, Signature, parse_quote};

use super::macros::{expressions, is_print, parts_of_matches};
use crate::syntax::{is_condition, last_name, name_of, refuse};

/// The expressions that a macro is given, for those that a twin knows.
fn arguments(call: &Macro) -> Vec<Expr> {
    match parts_of_matches(call) {
        Ok((value, _, guard)) if last_name(&call.path) == "matches" => {
            [value].into_iter().chain(guard).collect()
        }
        _ => expressions(call).unwrap_or_default(),
    }
}

/// Lets `visit` change each of a macro's arguments that a kernel evaluates.
pub fn visit_run_arguments(call: &mut Macro, mut visit: impl FnMut(&mut Expr)) {
    let count = match last_name(&call.path).as_str() {
        "matches" => {
            if let Ok((mut value, pattern, mut guard)) = parts_of_matches(call) {
                visit(&mut value);
                guard.iter_mut().for_each(visit);
                let guard = guard.iter();
                call.tokens = quote!(#value, #pattern #(if #guard)*);
            }
            return;
        }
        "assert" => 1,
        "assert_eq" | "assert_ne" => 2,
        name if is_print(name) => usize::MAX,
        _ => return,
    };
    if let Ok(mut arguments) = expressions(call) {
        arguments.iter_mut().take(count).for_each(visit);
        call.tokens = quote!(#(#arguments),*);
    }
}

/// Finds a `cfg`, which has not been applied when the macro runs.
struct Conditions(Result<()>);

impl Visit<'_> for Conditions {
    fn visit_item(&mut self, _: &syn::Item) {}

    fn visit_macro(&mut self, call: &Macro) {
        (arguments(call).iter()).for_each(|argument| self.visit_expr(argument));
    }

    fn visit_attribute(&mut self, attribute: &Attribute) {
        if self.0.is_ok() && is_condition(attribute) {
            self.0 = refuse(
                attribute,
                "a kernel cannot have `#[cfg]` inside it; write `if cfg!(…)`",
            );
        }
    }
}

pub fn refuse_cfg(body: &Block) -> Result<()> {
    let mut search = Conditions(Ok(()));
    search.visit_block(body);
    search.0
}

pub fn refuse_cfg_in_signature(signature: &Signature) -> Result<()> {
    let mut search = Conditions(Ok(()));
    search.visit_signature(signature);
    search.0
}

/// Puts a path's last name in one of std's modules, and keeps its turbofish.
fn relocate(path: &mut Path, module: &[&str]) {
    let name = &path.segments.last().expect("a path has a name").ident;
    // An alias has generics of its own.
    let owner = path.segments.iter().nth_back(1);
    let is_direct = owner.is_none_or(|owner| owner.arguments.is_none() || owner.ident == "Option");
    let module = module.iter().map(|part| Ident::new(part, name.span()));
    let generics = (path.segments.iter())
        .map(|segment| &segment.arguments)
        .find(|it| !it.is_none());
    let generics = generics.filter(|_| is_direct);
    let relocated = quote_spanned!(name.span()=> #(::#module)*::#name #generics);
    *path = parse_quote!(#relocated);
}

struct Standard;

impl VisitMut for Standard {
    fn visit_item_mut(&mut self, item: &mut syn::Item) {
        if let syn::Item::Fn(function) = item {
            // It is portable as it stands.
            function
                .attrs
                .retain(|it| last_name(it.path()) != "portable");
            self.visit_block_mut(&mut function.block);
        }
    }

    fn visit_type_mut(&mut self, _: &mut syn::Type) {}

    fn visit_expr_const_mut(&mut self, _: &mut syn::ExprConst) {}

    fn visit_pat_tuple_struct_mut(&mut self, pattern: &mut syn::PatTupleStruct) {
        visit_mut::visit_pat_tuple_struct_mut(self, pattern);
        match last_name(&pattern.path).as_str() {
            "Some" => relocate(&mut pattern.path, &["core", "option", "Option"]),
            "Ok" | "Err" => relocate(&mut pattern.path, &["core", "result", "Result"]),
            _ => {}
        }
    }

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        let name = last_name(&call.path);
        let is_assertion = matches!(
            name.strip_prefix("debug_").unwrap_or(&name),
            "assert" | "assert_eq" | "assert_ne"
        );
        let tokens = if name == "matches" {
            parts_of_matches(call)
                .map(|(value, pattern, guard)| self.matches(value, pattern, guard))
        } else if is_assertion || is_print(&name) || super::analysis::is_panic(call) {
            expressions(call).map(|mut arguments| {
                (arguments.iter_mut()).for_each(|argument| self.visit_expr_mut(argument));
                quote!(#(#arguments),*)
            })
        } else if name == "cfg" {
            Ok(call.tokens.clone())
        } else {
            return;
        };
        relocate(
            &mut call.path,
            &[if is_print(&name) { "std" } else { "core" }],
        );
        call.tokens = tokens.unwrap_or_else(|_| call.tokens.clone());
    }
}

impl Standard {
    fn matches(
        &mut self,
        mut value: Expr,
        mut pattern: Pat,
        mut guard: Option<Expr>,
    ) -> TokenStream {
        self.visit_expr_mut(&mut value);
        self.visit_pat_mut(&mut pattern);
        (guard.iter_mut()).for_each(|guard| self.visit_expr_mut(guard));
        let guard = guard.iter();
        quote!(#value, #pattern #(if #guard)*)
    }
}

/// A scan's closures run one after the other, so both may borrow one array; as two arguments of one
/// call they could not.
struct SplitScans<'a>(&'a Ident);

impl VisitMut for SplitScans<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        visit_mut::visit_expr_mut(self, expr);
        if let Expr::MethodCall(call) = expr
            && call.method == "scan"
            && call.args.len() == 4
            && name_of(&call.receiver) == Some(self.0)
        {
            let then = std::mem::replace(&mut call.args[3], parse_quote!(|_, _| {}));
            let team = &call.receiver;
            *expr = parse_quote!(#team.__scan_then(#call, #then));
        }
    }
}

/// A body as rustc is to check it, given the name of its team if it has one.
pub fn for_checking(body: &Block, team: Option<&Ident>) -> Block {
    let mut body = body.clone();
    Standard.visit_block_mut(&mut body);
    if let Some(team) = team {
        SplitScans(team).visit_block_mut(&mut body);
        let span = Span::call_site().located_at(team.span());
        let is_ours = quote_spanned!(span=> let _: &::isotach::Team = &#team;);
        body.stmts.insert(0, parse_quote!(#is_ours));
    }
    body
}
