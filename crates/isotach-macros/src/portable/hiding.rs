//! Refuses a portable trait's function that an unmarked inherent one hides.
//!
//! `x.f()` would mean the inherent function to Rust, and the trait's to a twin. A call cannot tell
//! which it has found, so the trait's `impl` looks, from a module in which no trait is in scope. That
//! module cannot name a generic type, so those are not searched.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{GenericParam, Ident, ImplItem, ItemImpl, Type};

use crate::syntax::{no_lints, private};
use crate::types::{bare_type, timeless};

/// The constant that says that the inherent function of this name is portable.
pub fn mark_name(function: &Ident) -> Ident {
    format_ident!("__IS_PORTABLE_{}", function)
}

/// The search, for a trait's `impl`.
pub fn refuse_hidden(item: &ItemImpl) -> TokenStream {
    let names = item.items.iter().filter_map(|member| match member {
        ImplItem::Fn(function) => Some(&function.sig.ident),
        _ => None,
    });
    // Each `cfg` may have its own copy of a function.
    let mut names: Vec<&Ident> = names.collect();
    names.sort();
    names.dedup();
    let is_concrete =
        (item.generics.params.iter()).all(|param| matches!(param, GenericParam::Lifetime(_)));
    if names.is_empty() || !is_concrete || !matches!(bare_type(&item.self_ty), Type::Path(_)) {
        return TokenStream::new();
    }
    let (private, no_lints, owner) = (private(), no_lints(), timeless(&item.self_ty));
    let marks: Vec<Ident> = names.iter().map(|name| mark_name(name)).collect();
    // The inherent functions of std's types are meant to have twins in traits.
    let searches = names.iter().zip(&marks).map(|(name, mark)| {
        let searched = quote!(#private::Searched<{ <Owner as #private::Val>::IS_MARKED && !Owner::#mark }, Owner>);
        let owner = quote!(<#searched as #private::Returns>::Type);
        let function = quote_spanned!(name.span()=> let #name = <#owner>::#name;);
        quote!({ #function #private::is_absent(#name); })
    });
    quote! {
        #no_lints
        const _: () = {
            #[no_implicit_prelude]
            mod __search {
                pub(super) struct Key;
                type Owner = <Key as #private::Returns>::Type;

                trait Otherwise {
                    #(const #names: #private::Absent = #private::Absent; const #marks: bool = false;)*
                }

                impl<T> Otherwise for T {}

                fn __search() { #(#searches)* }
            }

            impl #private::Returns for __search::Key {
                type Type = #owner;
            }
        };
    }
}
