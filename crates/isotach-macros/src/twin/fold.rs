//! std's methods that take a function or use up an iterator, written out as loops and matches.

use proc_macro2::TokenStream;
use syn::{Expr, ExprForLoop, ExprMethodCall, Result};

use super::Twin;
use super::iterate::is_iterator;
use crate::located::{parse_quote, quote};
use crate::syntax::{bare, hidden, refuse};

/// A call of a closure that is written in place, or of whatever a name stands for.
fn call(function: &Expr, arguments: TokenStream) -> TokenStream {
    let name = hidden("function");
    match bare(function) {
        Expr::Closure(closure) => quote!(({ let #name = #closure; #name(#arguments) })),
        function => quote!(#function(#arguments)),
    }
}

/// An iterator without its last `map`s and `filter`s, and the statements that do those to an item.
fn peel(iterator: &Expr) -> (&Expr, TokenStream) {
    let item = hidden("item");
    if let Expr::MethodCall(adapter) = bare(iterator)
        && is_iterator(&adapter.receiver)
    {
        let (source, before) = peel(&adapter.receiver);
        let applied = adapter.args.first().map(|f| call(f, quote!(#item)));
        match (adapter.method.to_string().as_str(), applied) {
            ("map", Some(mapped)) => return (source, quote!(#before let #item = #mapped;)),
            ("filter", Some(kept)) => return (source, quote!(#before if !#kept { continue; })),
            ("copied", None) => return (source, before),
            ("cloned", None) if !before.is_empty() => {
                return (source, quote!(#before let #item = __iso::cloned(#item);));
            }
            _ => {}
        }
    }
    (iterator, TokenStream::new())
}

/// The same loop with its last `map`s and `filter`s moved into its body, if it has any.
pub fn without_stages(written: &ExprForLoop) -> Option<ExprForLoop> {
    let (item, (source, stages)) = (hidden("item"), peel(&written.expr));
    let ExprForLoop {
        label, pat, body, ..
    } = written;
    (!stages.is_empty())
        .then(|| parse_quote!(#label for #item in (#source) { #stages let #pat = #item; #body }))
}

impl Twin {
    /// A method that uses up an iterator.
    pub(super) fn consume(&mut self, method: &ExprMethodCall) -> Result<TokenStream> {
        let [item, total, last] = ["item", "total", "last"].map(hidden);
        let (source, stages) = peel(&method.receiver);
        let ty = method.turbofish.as_ref().and_then(|list| list.args.first());
        let ty = ty.map_or(quote!(_), |ty| quote!(#ty));
        let (some, none) = (
            quote!(::core::option::Option::Some),
            quote!(::core::option::Option::None),
        );
        let join = |joined: TokenStream| quote!(match #total { None => #total = #some(#item), Some(#last) => #total = #some(#joined) });
        let arguments: Vec<&Expr> = method.args.iter().collect();
        let stated = (method.method == "fold").then(|| quote!(: #ty));
        let holds = arguments.last().map(|f| call(f, quote!(#item)));
        // Only numbers are summed and compared: Rust would call a struct's `Sum` or `Ord`, and not its `+=` or `min`.
        let (start, turn) = match (method.method.to_string().as_str(), &arguments[..]) {
            ("sum", []) => (
                quote!(<#ty as __iso::Number>::EMPTY_SUM),
                quote!(let _ = [#total, #item]; #total += #item;),
            ),
            ("product", []) => (
                quote!(<#ty as __iso::Number>::EMPTY_PRODUCT),
                quote!(let _ = [#total, #item]; #total *= #item;),
            ),
            ("count", []) => (quote!(0usize), quote!(#total += 1;)),
            ("fold", [start, function]) => {
                let joined = call(function, quote!(#total, #item));
                (quote!(#start), quote!(#total = #joined;))
            }
            ("min", []) => (none, join(quote!(::core::cmp::min(#item, #last)))),
            ("max", []) => (none, join(quote!(::core::cmp::max(#item, #last)))),
            ("reduce", [function]) => (none, join(call(function, quote!(#last, #item)))),
            ("any", [_]) => (quote!(false), quote!(if #holds { #total = true; break; })),
            ("all", [_]) => (quote!(true), quote!(if !#holds { #total = false; break; })),
            ("find", [_]) => (none, quote!(if #holds { #total = #some(#item); break; })),
            ("position", [_]) => {
                let turn = quote!(if #holds { #total = #some(#last); break; } #last += 1;);
                return self.value(&parse_quote!({
                    let (mut #total, mut #last) = (#none, 0usize);
                    for #item in (#source) { #stages #turn }
                    #total
                }));
            }
            ("for_each", [function]) => {
                return self.value(&match bare(function) {
                    // As a `for`'s own pattern, a pair can hold a `&mut`.
                    Expr::Closure(closure) if stages.is_empty() && closure.inputs.len() == 1 => {
                        let mut body = closure.clone();
                        body.inputs.clear();
                        let body = call(&Expr::Closure(body), TokenStream::new());
                        let mut walk: ExprForLoop = parse_quote!(for _ in (#source) { #body; });
                        *walk.pat = closure.inputs[0].clone();
                        Expr::ForLoop(walk)
                    }
                    _ => parse_quote!(for #item in (#source) { #stages #holds; }),
                });
            }
            _ => {
                return refuse(
                    &method.method,
                    "in a kernel, an iterator heads a `for` or ends in `sum`, `product`, `fold`, `reduce`, `count`, \
                     `min`, `max`, `any`, `all`, `find`, `position` or `for_each`; write the loop",
                );
            }
        };
        self.value(&parse_quote!({
            let mut #total #stated = #start;
            for #item in (#source) { #stages #turn }
            #total
        }))
    }

    /// A method of `Option` or `bool` that takes a function, if the call is one.
    pub(super) fn as_choice(&self, method: &ExprMethodCall) -> Option<Expr> {
        let function = method.args.last().filter(|last| self.is_callable(last))?;
        let [item, default] = ["item", "default"].map(hidden);
        let (of_item, of_nothing) = (
            call(function, quote!(#item)),
            call(function, TokenStream::new()),
        );
        let (subject, some, none) = (
            &method.receiver,
            quote!(::core::option::Option::Some),
            quote!(::core::option::Option::None),
        );
        let (present, absent) = match (method.method.to_string().as_str(), method.args.len()) {
            ("then", 1) => {
                return Some(parse_quote!(if (#subject) { #some(#of_nothing) } else { #none }));
            }
            ("map_or", 2) => {
                let given = &method.args[0];
                return Some(parse_quote!(match (#subject, #given) {
                    (Some(#item), _) => #of_item,
                    (_, #default) => #default,
                }));
            }
            ("and_then", 1) => (of_item, none),
            ("filter", 1) => (quote!(if #of_item { #some(#item) } else { #none }), none),
            ("is_some_and", 1) => (of_item, quote!(false)),
            ("is_none_or", 1) => (of_item, quote!(true)),
            ("or_else", 1) => (quote!(#some(#item)), of_nothing),
            ("unwrap_or_else", 1) => (quote!(#item), of_nothing),
            _ => return None,
        };
        Some(parse_quote!(match (#subject) { Some(#item) => #present, None => #absent }))
    }
}
