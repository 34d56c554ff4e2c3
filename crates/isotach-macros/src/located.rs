//! Puts a twin's tokens on the line of the statement that they stand for, so that a debugger can step
//! through it.
//!
//! rustc moves a macro's code to the line of its attribute, unless the function around that code has
//! the same hygiene. So these tokens have mixed-site hygiene, as hidden names do, and the first and
//! last tokens of a twin's function must be made here too.

use std::cell::Cell;

use proc_macro2::{Ident, Span};

thread_local! {
    static HERE: Cell<Option<Span>> = const { Cell::new(None) };
}

/// The span of a token that is made now.
pub fn here() -> Span {
    HERE.get().unwrap_or_else(Span::mixed_site)
}

/// The same name, on the present line.
pub fn moved(name: &Ident) -> Ident {
    let mut name = name.clone();
    name.set_span(name.span().located_at(here()));
    name
}

/// Runs `make` with [`here`] at one of the user's tokens.
pub fn at<T>(token: Span, make: impl FnOnce() -> T) -> T {
    /// A span is only valid during one expansion, so none is left behind, even by a panic.
    struct Outer(Option<Span>);

    impl Drop for Outer {
        fn drop(&mut self) {
            HERE.set(self.0);
        }
    }

    let _outer = Outer(HERE.replace(Some(Span::mixed_site().located_at(token))));
    make()
}

/// `quote!`, with the new tokens [`here`].
macro_rules! quote_here {
    ($($tokens:tt)*) => { ::quote::quote_spanned!($crate::located::here()=> $($tokens)*) };
}

/// `parse_quote!`, likewise.
macro_rules! parse_quote_here {
    ($($tokens:tt)*) => { ::syn::parse_quote_spanned!($crate::located::here()=> $($tokens)*) };
}

pub(crate) use {parse_quote_here as parse_quote, quote_here as quote};
