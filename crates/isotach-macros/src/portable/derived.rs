//! The order that a struct or an enum derives.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Attribute, Generics, Ident, Type};

use super::structs::derives;
use crate::syntax::{attempt, cx, private};

/// The twins of `PartialOrd` and `Ord`, if they are derived. `parts` gives references to the values that are
/// compared, in order, given the twin's value. They have those types.
pub fn order(
    attributes: &[Attribute],
    name: &Ident,
    generics: &Generics,
    types: &[Type],
    parts: impl Fn(TokenStream) -> Vec<TokenStream>,
) -> TokenStream {
    if !derives(attributes, "PartialOrd") || !derives(attributes, "PartialEq") {
        return TokenStream::new();
    }
    let (private, cx, (parameters, arguments, bounds)) =
        (private(), cx(), generics.split_for_impl());
    let predicates: Vec<_> = bounds.iter().flat_map(|it| &it.predicates).collect();
    let comparisons = (parts(quote!(__a)).into_iter().zip(parts(quote!(__b))))
        .map(|(a, b)| attempt(quote!(#private::Lexicographic::part(&mut __order, #a, #b, #cx))));
    // These take the names of the methods, so that no function of the type's own can hide them.
    let ordering = quote!(::core::cmp::Ordering);
    let mut methods = quote_spanned! {name.span()=>
        #[inline]
        fn partial_cmp(&self, other: &Self) -> ::core::option::Option<#ordering> where Self: ::core::cmp::PartialOrd {
            ::core::cmp::PartialOrd::partial_cmp(self, other)
        }
    };
    let total = derives(attributes, "Ord").then(|| {
        methods.extend(quote_spanned! {name.span()=>
            #[inline]
            fn cmp(&self, other: &Self) -> #ordering where Self: ::core::cmp::Ord { ::core::cmp::Ord::cmp(self, other) }
        });
        quote! {
            unsafe impl #parameters #private::Total for #name #arguments
            where #(#predicates,)* for<'any> Self: #private::Ordered, #(for<'any> #types: #private::Total,)* {}
        }
    });
    quote! {
        unsafe impl #parameters #private::Ordered for #name #arguments
        where #(#predicates,)* for<'any> Self: ::core::cmp::PartialOrd, #(for<'any> #types: #private::Ordered,)*
        {
            #[inline]
            fn __compare<const __OP: ::core::primitive::u8, __E: #private::Exec>(
                __a: &#private::V<__E, Self>, __b: &#private::V<__E, Self>, #cx: &mut __E,
            ) -> #private::Flow<#private::V<__E, ::core::primitive::bool>> {
                let mut __order = #private::Lexicographic::<__OP, __E>::start();
                #(#comparisons;)*
                #private::Lexicographic::end(&__order, #cx)
            }
        }

        #total

        impl #parameters #name #arguments #bounds { #methods }
    }
}
