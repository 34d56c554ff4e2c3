//! The attributes of the functions that `#[portable]` writes.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Attribute;

use crate::syntax::{is_condition, no_lints};

/// The attributes of a twin: the function's `cfg`s, and its own.
pub fn twin_attributes(attributes: &[Attribute]) -> TokenStream {
    let (conditions, no_lints) = (
        attributes
            .iter()
            .filter(|attribute| is_condition(attribute)),
        no_lints(),
    );
    quote!(#(#conditions)* #[doc(hidden)] #no_lints)
}

/// The attributes of a host's version.
pub fn host_attributes(attributes: &[Attribute], refused: bool) -> TokenStream {
    // Only those that are called on the host need be compiled.
    let inline = attributes
        .iter()
        .all(|attribute| !attribute.path().is_ident("inline"))
        .then(|| quote!(#[inline]));
    let no_lints = refused.then(no_lints);
    quote!(#(#attributes)* #inline #no_lints #[allow(clippy::multiple_bound_locations, clippy::implied_bounds_in_impls)])
}
