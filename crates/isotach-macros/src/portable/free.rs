//! A portable function outside any `impl` block, whose twin hangs on a type of its own name.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{FnArg, ItemFn, Result, ReturnType, Type, parse_quote};

use super::attributes::{host_attributes, twin_attributes};
use super::body::Body;
use super::function::{Function, Namer, name_anonymous_types};
use super::host::exact_text;
use crate::missing::note_marked;
use crate::proof::Setting;
use crate::syntax::{hidden, inline, is_capitalised, is_condition, private, refuse};
use crate::types::names;

/// Puts a function pointer's type in place of each of a function's closures.
struct Pointers<'a>(&'a Function);

impl VisitMut for Pointers<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        let is_it = |name| matches!(&*ty, Type::Path(path) if path.path.is_ident(name));
        match self.0.closures.iter().find(|(name, _)| is_it(name)) {
            Some((_, callable)) => *ty = callable.pointer.clone(),
            None => visit_mut::visit_type_mut(self, ty),
        }
    }
}

/// The function by which a call proves that it names this function, and not one that hides it. It
/// takes the twin, from which rustc infers the generics.
fn callees(item: &ItemFn) -> Result<TokenStream> {
    let (private, named, portable) = (private(), hidden("named"), hidden("portable"));
    let mut signature = item.sig.clone();
    name_anonymous_types(&mut signature);
    let mut function = Function::parse(&signature)?;
    let pointed = |mut ty: Type| {
        Pointers(&function).visit_type_mut(&mut ty);
        ty
    };
    let name = &signature.ident;
    let stated = names(&item.sig.generics).into_iter();
    let stated: Vec<Type> = stated.map(|name| pointed(parse_quote!(#name))).collect();
    let (mut written, mut inference) = (TokenStream::new(), TokenStream::new());
    // A turbofish cannot give the lifetimes, or the types that are written as `impl Trait`.
    if signature.generics.params.len() > stated.len() {
        let types = signature.inputs.iter().filter_map(|input| match input {
            FnArg::Typed(input) => Some(pointed((*input.ty).clone())),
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
    for input in &mut function.inputs {
        Namer(&mut function.generics).visit_type_mut(&mut input.ty);
    }
    let (inputs, output) = (function.types(), &function.output);
    let (parameters, bounds) = (
        function.generics.params.iter(),
        &function.generics.where_clause,
    );
    Ok(quote! {
        fn __iso_callees<#(#parameters,)* __E: #private::Exec, __F>(
            #named: __F,
            _: impl ::core::ops::FnOnce(#(#inputs,)* &mut __E) -> #private::Flow<#private::V<__E, #output>>,
            _: ::core::marker::PhantomData<(#written)>,
        ) -> impl ::core::marker::Sized #bounds {
            let #portable = #name::<#(#stated),*>;
            #inference
            #private::Callees(#named, #portable)
        }
    })
}

fn parse(item: &ItemFn) -> Result<Function> {
    if is_capitalised(&item.sig.ident) {
        return refuse(
            &item.sig.ident,
            "a kernel would take this name for a struct's; start it with a lower-case letter",
        );
    }
    note_marked(&item.sig.ident);
    Function::parse(&item.sig)
}

/// The type that has the function's name, and the twin with that body.
fn twin_items(item: &ItemFn, function: &Function, body: &TokenStream) -> Result<TokenStream> {
    let (private, inline, ItemFn { attrs, vis, .. }) = (private(), inline(), item);
    let (name, twin_attributes) = (&item.sig.ident, twin_attributes(attrs));
    let head = function.head(&format_ident!("twin"), &function.parameters());
    let (callees, conditions) = (callees(item)?, attrs.iter().filter(|it| is_condition(it)));
    Ok(quote! {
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

pub fn expand(item: ItemFn, outline: bool, setting: Setting) -> Result<TokenStream> {
    let function = parse(&item)?;
    let (name, vis, turbofish) = (&item.sig.ident, &item.vis, function.turbofish());
    let Body { twin: body, proof } = function.body(&item.block, outline, setting);
    let attributes = host_attributes(&item.attrs, proof.is_none());
    let host = function.host(
        proof.map(|proof| (&*item.block, proof)),
        &quote!(#name::twin #turbofish),
        &TokenStream::new(),
    );
    let twin = twin_items(&item, &function, &body)?;
    Ok(quote!(#attributes #vis #host #twin))
}

/// What stands in a twin for a function inside its body. rustc checks that function's text with the rest of
/// the body, and only a constant can call it from here.
pub fn nested(item: &ItemFn) -> Result<TokenStream> {
    let function = parse(item)?;
    let body = function.body(&item.block, false, Setting::default());
    let conditions = item.attrs.iter().filter(|it| is_condition(it));
    let text = match (&function.signature, item.sig.constness) {
        (signature, Some(_)) => {
            let text = exact_text(&item.block, true);
            quote!(#signature #text)
        }
        _ => function.with_only_proof(item.sig.ident.clone(), &TokenStream::new()),
    };
    let twin = twin_items(item, &function, &body.twin)?;
    Ok(quote!(#(#conditions)* #text #twin))
}

/// What stands for such a function in the body's proof.
pub fn nested_proof(item: &ItemFn) -> Option<TokenStream> {
    let function = parse(item).ok().filter(|_| item.sig.constness.is_none())?;
    let proof = function
        .body(&item.block, false, Setting::default())
        .proof?;
    let conditions = item.attrs.iter().filter(|it| is_condition(it));
    let text = function.with_only_proof(item.sig.ident.clone(), &proof);
    Some(quote!(#(#conditions)* #text))
}
