//! The proof that a call has found a portable function, and not a private one that hides it.
//!
//! Types cannot tell the two apart, but a lint can. A function of a user's portable trait is marked
//! with `deprecated(since = "TBD")`, whose lint is off unless a call asks for it. Each call expects
//! that lint once. It names both what Rust finds and a hidden companion of what the twin finds, and
//! a companion has the mark exactly if its function does not.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::Ident;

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
    format_ident!("__like_{}", name, span = name.span())
}

/// The attributes of a match arm in which something must have the mark.
pub fn expectation(span: Span) -> TokenStream {
    let reason = "an unmarked function hides a portable one of this name, but not from a kernel; mark its `impl` `#[portable]`, or rename it";
    quote_spanned!(span=> #[deny(unfulfilled_lint_expectations)] #[cfg_attr(not(miri), expect(deprecated_in_future, reason = #reason))])
}

/// The attribute of an argument, whose marks must not count for its call.
pub fn aside() -> TokenStream {
    quote!(#[allow(deprecated_in_future)])
}
