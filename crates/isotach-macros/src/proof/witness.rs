//! The proof that a call has found a portable function, and not a private one that hides it.
//!
//! Types cannot tell the two apart, but a lint can. A function of a user's portable trait is marked
//! with `deprecated(since = "TBD")`, whose lint is off unless a call asks for it. Each call expects
//! that lint once. It names both what Rust finds and a hidden companion of what the twin finds, and
//! a companion has the mark exactly if its function does not.

use std::cell::Cell;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use syn::Ident;

thread_local! {
    /// A token of the present item that is from another file than its attribute, if it has one.
    static CALLER: Cell<Option<Span>> = const { Cell::new(None) };
}

/// Notes an item that is about to be expanded.
///
/// rustc says nothing of an expectation that another crate's macro has written. So if a macro from
/// another file has written the item, its expectations stand at a token that the macro was given.
pub fn note_caller(item: &TokenStream) {
    fn search(tokens: TokenStream, own: &str) -> Option<Span> {
        tokens.into_iter().find_map(|token| match token {
            TokenTree::Group(group) => search(group.stream(), own),
            TokenTree::Ident(name) => Some(name.span()).filter(|span| span.unwrap().file() != own),
            _ => None,
        })
    }

    CALLER.set(search(item.clone(), &proc_macro::Span::call_site().file()));
}

/// The mark of a companion.
pub fn mark() -> TokenStream {
    quote!(#[deprecated(since = "TBD")])
}

/// The mark of a user's function. Documentation does not show it, and nor does rust-analyzer, which sets `miri`.
pub fn unseen_mark() -> TokenStream {
    let note = "it is not deprecated; `#[portable]` marks it so that kernels can recognise it";
    quote!(#[cfg_attr(not(any(doc, miri)), deprecated(since = "TBD", note = #note))])
}

/// The companion, with the same signature, of a function that is named by its path. A method's is its marker.
pub fn companion(name: &Ident) -> Ident {
    format_ident!("{}_as_marked_portable", name, span = name.span())
}

/// The attributes of a match arm in which something must have the mark.
pub fn expectation(span: Span) -> TokenStream {
    let is_macros = |_: &Span| span.unwrap().file() == proc_macro::Span::call_site().file();
    let span = CALLER.get().filter(is_macros).unwrap_or(span);
    let reason = "an unmarked function hides a portable one of this name, but not from a kernel; mark its `impl` `#[portable]`, or rename it";
    quote_spanned!(span=> #[deny(unfulfilled_lint_expectations)] #[cfg_attr(not(miri), expect(deprecated_in_future, reason = #reason))])
}

/// The attribute of an argument, whose marks must not count for its call.
pub fn aside() -> TokenStream {
    quote!(#[allow(deprecated_in_future)])
}
