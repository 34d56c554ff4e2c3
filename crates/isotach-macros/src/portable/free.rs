//! A portable function outside any `impl` block, whose twin hangs on a type of its own name.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{FnArg, ItemFn, Result, ReturnType};

use super::attributes::{host_attributes, twin_attributes};
use super::body::Body;
use super::function::{Function, name_anonymous_types};
use crate::proof::Setting;
use crate::syntax::{hidden, inline, is_capitalised, is_condition, private, refuse};
use crate::types::names;

/// The function by which a call proves that it names this function, and not one that hides it. It
/// takes the twin's arguments and result, from which rustc infers the generics.
fn callees(item: &ItemFn) -> Result<TokenStream> {
    let (private, named, portable) = (private(), hidden("named"), hidden("portable"));
    let mut signature = item.sig.clone();
    name_anonymous_types(&mut signature);
    let mut function = Function::parse(&signature)?;
    function.accept_arrays(&item.block);
    let (generics, output) = (&function.signature.generics, &function.output);
    let (parameters, bounds) = (generics.params.iter(), &generics.where_clause);
    let inputs = function.inputs.iter().map(|input| &input.ty);
    let (name, stated) = (&signature.ident, names(&item.sig.generics));
    let (mut written, mut inference) = (TokenStream::new(), TokenStream::new());
    // A turbofish cannot give the lifetimes, or the types that are written as `impl Trait`.
    if generics.params.len() > stated.len() {
        let types = signature.inputs.iter().filter_map(|input| match input {
            FnArg::Typed(input) => Some(&input.ty),
            FnArg::Receiver(_) => None,
        });
        let (types, result): (Vec<_>, _) = match &signature.output {
            ReturnType::Type(_, ty) => (types.collect(), quote!(#ty)),
            ReturnType::Default => (types.collect(), quote!(())),
        };
        // Among the parameters, these imply the bounds on the lifetimes.
        written = quote!(#(#types,)* #result,);
        inference = quote!(let _: #result = #portable(#(#private::any::<#types>()),*););
    }
    Ok(quote! {
        fn __iso_callees<#(#parameters,)* __E: #private::Exec, __F>(
            #named: __F,
            #(_: &#private::V<__E, #inputs>,)*
            _: &#private::V<__E, #output>,
            _: ::core::marker::PhantomData<(#written)>,
        ) -> impl ::core::marker::Sized #bounds {
            let #portable = #name::<#(#stated),*>;
            #inference
            #private::Callees(#named, #portable)
        }
    })
}

pub fn expand(item: ItemFn, outline: bool, setting: Setting) -> Result<TokenStream> {
    let ItemFn {
        attrs, vis, block, ..
    } = &item;
    if is_capitalised(&item.sig.ident) {
        return refuse(
            &item.sig.ident,
            "a kernel would take this name for a struct's; start it with a lower-case letter",
        );
    }
    let mut function = Function::parse(&item.sig)?;
    function.accept_arrays(block);
    let (name, turbofish) = (&item.sig.ident, function.turbofish());
    let Body { twin: body, proof } = function.body(block, outline, setting);
    let refused = proof.is_none();
    let host = function.host(
        proof.map(|proof| (&**block, proof)),
        &quote!(#name::twin #turbofish),
        &TokenStream::new(),
    );
    let private = private();
    let head = function.head(&format_ident!("twin"), &function.parameters());
    let (callees, conditions) = (callees(&item)?, attrs.iter().filter(|it| is_condition(it)));
    let (host_attributes, twin_attributes, inline) = (
        host_attributes(attrs, refused),
        twin_attributes(attrs),
        inline(),
    );
    Ok(quote! {
        #host_attributes
        #vis #host

        #twin_attributes
        #vis enum #name {}

        #twin_attributes
        unsafe impl #private::Function for #name {}

        #twin_attributes
        impl #name {
            #inline
            #vis #head #body
        }

        // With `dead_code` allowed here, rustc would think the function used.
        #(#conditions)*
        #[doc(hidden)]
        #[allow(deprecated, private_bounds, private_interfaces, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
        impl #name { #vis #callees }
    })
}
