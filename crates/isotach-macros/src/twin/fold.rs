//! The methods that use up an iterator, written out as loops.

use proc_macro2::TokenStream;
use syn::{Expr, ExprForLoop, ExprMethodCall, Ident, Result};

use super::Twin;
use super::pipeline::Source;
use crate::located::{parse_quote, quote};
use crate::syntax::{bare, hidden, refuse};

/// The refusal of an iterator's method.
pub fn unsupported<T>(method: &Ident) -> Result<T> {
    refuse(
        method,
        format!(
            "a kernel cannot call `{method}` on an iterator: it is not supported in kernels; write the loop, or see Isotach's docs/language.md for those that are"
        ),
    )
}

/// A call of a closure that is written in place, or of whatever a name stands for.
fn call(function: &Expr, arguments: TokenStream) -> TokenStream {
    let name = hidden("function");
    match bare(function) {
        Expr::Closure(closure) => quote!(({ let #name = #closure; #name(#arguments) })),
        Expr::Reference(to) => call(&to.expr, arguments),
        function => quote!(#function(#arguments)),
    }
}

/// `for_each`. As a `for`'s own pattern, a closure's can hold a `&mut`.
fn for_each(source: &Expr, function: &Expr) -> Expr {
    let item = hidden("item");
    match bare(function) {
        Expr::Closure(closure) if closure.inputs.len() == 1 => {
            let mut body = closure.clone();
            body.inputs.clear();
            let body = call(&Expr::Closure(body), TokenStream::new());
            let mut walk: ExprForLoop = parse_quote!(for _ in (#source) { #body; });
            *walk.pat = closure.inputs[0].clone();
            Expr::ForLoop(walk)
        }
        _ => {
            let body = call(function, quote!(#item));
            parse_quote!(for #item in (#source) { #body; })
        }
    }
}

/// A method that stops at the item that it is looking for, and leaves the rest. `None` if it is not one.
fn search(method: &ExprMethodCall) -> Option<Expr> {
    let [item, total, count, found] = ["item", "total", "count", "found"].map(hidden);
    let (some, none) = (
        quote!(::core::option::Option::Some),
        quote!(::core::option::Option::None),
    );
    let (receiver, name, argument) = (
        &method.receiver,
        method.method.to_string(),
        method.args.first(),
    );
    let holds = argument.map(|function| call(function, quote!(#item)));
    let rev = Ident::new("rev", method.method.span());
    let mut source = quote!((#receiver).by_ref());
    if matches!(&*name, "next_back" | "nth_back" | "rfind" | "rposition") {
        let numbered = (name == "rposition").then(|| quote!(.enumerate()));
        source.extend(quote!(#numbered.#rev()));
    }
    let (start, turn) = match (&*name, method.args.len()) {
        ("any", 1) => (quote!(false), quote!(if #holds { #total = true; break; })),
        ("all", 1) => (quote!(true), quote!(if !#holds { #total = false; break; })),
        ("find" | "rfind", 1) => (none, quote!(if #holds { #total = #some(#item); break; })),
        ("find_map", 1) => (
            none,
            quote!(if let Some(#found) = #holds { #total = #some(#found); break; }),
        ),
        ("position", 1) => (
            none,
            quote!(if #holds { #total = #some(#count); break; } #count += 1;),
        ),
        ("rposition", 1) => (
            none,
            quote!(let (#found, #item) = #item; if #holds { #total = #some(#found); break; }),
        ),
        ("next" | "next_back", 0) => (none, quote!(#total = #some(#item); break;)),
        ("nth" | "nth_back", 1) => {
            source.extend(quote!(.skip(#argument)));
            (none, quote!(#total = #some(#item); break;))
        }
        _ => return None,
    };
    let counter = (name == "position").then(|| quote!(let mut #count = 0usize;));
    Some(parse_quote!({
        let mut #total = #start;
        #counter
        for #item in (#source) { #turn }
        #total
    }))
}

impl Twin {
    /// A method of an iterator that gives something else.
    pub(super) fn consume(&mut self, method: &ExprMethodCall) -> Result<TokenStream> {
        if let Some(search) = search(method) {
            return self.value(&search);
        }
        let [item, total, last, key] = ["item", "total", "last", "key"].map(hidden);
        let ty = method.turbofish.as_ref().and_then(|list| list.args.first());
        let ty = ty.map_or(quote!(_), |ty| quote!(#ty));
        let (some, none) = (
            quote!(::core::option::Option::Some),
            quote!(::core::option::Option::None),
        );
        let join = |joined: TokenStream| quote!(match #total { None => #total = #some(#item), Some(#last) => #total = #some(#joined) });
        let (source, name) = (&method.receiver, method.method.to_string());
        let arguments: Vec<&Expr> = method.args.iter().collect();
        let stated = (name == "fold").then(|| quote!(: #ty));
        // Of equal items, the first is the least and the last is the greatest.
        let choose = |is_above: TokenStream| match name.starts_with("min") {
            true => join(quote!(if #is_above { #item } else { #last })),
            false => join(quote!(if #is_above { #last } else { #item })),
        };
        let mut result = quote!(#total);
        // Only numbers are summed: Rust would call a struct's `Sum`, and not its `+=`.
        let (start, turn) = match (&*name, &arguments[..]) {
            ("sum", []) => (
                quote!(<#ty as __iso::Number>::EMPTY_SUM),
                quote!(let _ = [#total, #item]; #total += #item;),
            ),
            ("product", []) => (
                quote!(<#ty as __iso::Number>::EMPTY_PRODUCT),
                quote!(let _ = [#total, #item]; #total *= #item;),
            ),
            ("count", []) => (quote!(0usize), quote!(#total += 1;)),
            ("last", []) => (none, quote!(#total = #some(#item);)),
            ("fold", [start, function]) => {
                let joined = call(function, quote!(#total, #item));
                (quote!(#start), quote!(#total = #joined;))
            }
            ("reduce", [function]) => (none, join(call(function, quote!(#last, #item)))),
            ("min", []) => (none, join(quote!(::core::cmp::min(#item, #last)))),
            ("max", []) => (none, join(quote!(::core::cmp::max(#item, #last)))),
            ("min_by" | "max_by", [function]) => {
                let order = call(function, quote!(#last, #item));
                (
                    none,
                    choose(quote!(#order == ::core::cmp::Ordering::Greater)),
                )
            }
            ("min_by_key" | "max_by_key", [function]) => {
                let (keyed, choice) = (
                    call(function, quote!(#item)),
                    choose(quote!(__iso::is_above(#last.0, #item.0))),
                );
                result = quote!(match #total { Some((_, #item)) => #some(#item), None => #none });
                (
                    none,
                    quote!(let #key = #keyed; let #item = (#key, #item); #choice),
                )
            }
            ("for_each", [function]) => return self.value(&for_each(source, function)),
            ("len" | "remainder", []) => return self.scoped(|twin| twin.measure(method)),
            _ if self.is_iterator(&Expr::MethodCall(method.clone())) && name != "clone" => {
                return refuse(
                    method,
                    "a kernel cannot hold an iterator as a value; walk it here, or bind it with `let`",
                );
            }
            _ => return unsupported(&method.method),
        };
        // As in Rust, the iterator is made before the argument of `fold` is evaluated.
        let walk = parse_quote!(for #item in (#source) { #turn });
        self.scoped(|twin| {
            let code =
                twin.for_loop_after(&walk, &parse_quote!({ let mut #total #stated = #start; }))?;
            twin.value(&parse_quote!(#result))
                .map(|result| quote!({ #code #result }))
        })
    }

    /// `len` or `remainder`, which take no item.
    fn measure(&mut self, method: &ExprMethodCall) -> Result<TokenStream> {
        let mut setup = TokenStream::new();
        let pipeline = self.pipeline(&method.receiver, &mut setup)?;
        let value = match &pipeline.source {
            _ if method.method == "len" => {
                let length = self.length(&pipeline, &mut setup)?;
                Some(self.value(&parse_quote!(#length))?)
            }
            Source::Walked { steps, .. } => self.remainder(&steps.item),
            Source::Chained(..) => None,
        };
        value.map_or_else(
            || unsupported(&method.method),
            |value| Ok(quote!({ #setup #value })),
        )
    }
}
