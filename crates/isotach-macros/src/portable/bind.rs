//! Structs of slices as a kernel's arguments: their `bind`, and the twin of one that has outputs.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::VisitMut;
use syn::{Fields, Ident, ItemStruct, Result, Type};

use super::structs::field_type;
use crate::parameter::{Parameter, Role, bound_as_elements, rank};
use crate::syntax::{cx, hidden, no_lints, private, refuse};
use crate::twin::label;
use crate::types::{Array, Static, bare_type, bound_for_twin, names, without_lifetimes};

/// What a type is a `&mut` of.
fn target(ty: &Type) -> Option<&Type> {
    match bare_type(ty) {
        Type::Reference(to) if to.mutability.is_some() => Some(&to.elem),
        _ => None,
    }
}

/// Whether a struct has a `&mut` field.
pub fn holds_output(item: &ItemStruct) -> bool {
    item.fields.iter().any(|field| target(&field.ty).is_some())
}

/// For a struct that any number of launches can share: the statements that borrow a field's argument,
/// and those that pack it.
fn share(parameter: &Parameter, name: &Ident, label: &str) -> [TokenStream; 2] {
    let (private, packer) = (private(), hidden("packer"));
    let Parameter::Memory {
        array,
        role,
        stored,
    } = parameter
    else {
        return [
            TokenStream::new(),
            parameter.pack(name, label, &TokenStream::new()),
        ];
    };
    let hold = format_ident!(
        "hold_{}",
        if *role == Role::Atomic {
            "atomic"
        } else {
            "input"
        }
    );
    let pack = format_ident!(
        "held_{}",
        if array.rank.is_some() {
            "view"
        } else {
            "slice"
        }
    );
    let (rank, (split, starts)) = (rank(array), parameter.split(name).unzip());
    let starts = starts.iter();
    [
        quote!(#split let #name = #private::Packer::#hold::<#stored, #rank>(#name);),
        quote!(#packer.#pack(#name, #label); #(#packer.slice(#starts, #label, #private::Use::Anywhere);)*),
    ]
}

/// `bind`, which takes for each field what a launcher would.
pub fn bind(item: &ItemStruct) -> Result<TokenStream> {
    let (private, packer, uses, lifetime) =
        (private(), hidden("packer"), hidden("uses"), quote!('borrow));
    let (mut fields, is_exclusive) = (item.fields.clone(), holds_output(item));
    Static.visit_fields_mut(&mut fields);
    let (mut parameters, mut stored_types) = (Vec::new(), Vec::new());
    let (mut holds, mut packs) = (TokenStream::new(), TokenStream::new());
    for (field, member) in fields.iter().zip(fields.members()) {
        let (label, parameter) = (label(&member), Parameter::parse(&field.ty)?);
        let name = (field.ident.clone()).unwrap_or_else(|| format_ident!("field{label}"));
        let passed = parameter.passed(&lifetime);
        parameters.push(quote!(#name: #passed));
        if let Parameter::Memory { stored, .. } = parameter {
            stored_types.push(stored.to_token_stream());
        }
        let [hold, pack] = match is_exclusive {
            true => [
                TokenStream::new(),
                parameter.pack(&name, &label, &quote!(#uses.of(#label))),
            ],
            false => share(&parameter, &name, &label),
        };
        holds.extend(hold);
        packs.extend(pack);
    }
    let mut generics = without_lifetimes(&item.generics);
    bound_for_twin(&mut generics)?;
    bound_as_elements(&mut generics, &stored_types);
    let (ItemStruct { vis, ident, .. }, names) = (item, names(&generics));
    let (generic_parameters, bounds, no_lints) =
        (&generics.params, &generics.where_clause, no_lints());
    let lifetimes = item.generics.lifetimes().map(|_| quote!('static));
    let (taken, used) = (
        quote!(&mut #private::Packer<'_>),
        quote!(#private::FieldUses),
    );
    let (bound, kind, head) = match is_exclusive {
        true => (
            quote!(BoundMut),
            quote!(FnMut(#taken, #used)),
            quote!(#packer: #taken, #uses: #used),
        ),
        false => (quote!(Bound), quote!(Fn(#taken)), quote!(#packer: #taken)),
    };
    Ok(quote! {
        #no_lints
        impl<#generic_parameters> #ident<#(#lifetimes,)* #(#names),*> #bounds {
            /// Gathers a buffer, a slice or a value for each field into one argument of a kernel.
            #vis fn bind<#lifetime>(#(#parameters),*) -> #private::#bound<#lifetime, Self, impl ::core::ops::#kind> {
                #holds
                unsafe { #private::#bound::new(move |#head| { #packs }) }
            }
        }
    })
}

/// The twin's type for a field of a struct that has outputs.
fn handle(ty: &Type) -> Result<Type> {
    let private = private();
    match target(ty).map(Array::parse) {
        Some(Some(array)) => Ok(array.handle("READ_WRITE")),
        Some(None) => refuse(
            ty,
            "every item would write this one value; make the field a `&mut [T]`, a `&mut View` or a `&[Atomic<T>]`",
        ),
        None => field_type(ty).map(|ty| syn::parse_quote!(#private::Readable<#ty>)),
    }
}

/// A struct that has outputs. No twin can hold it as a value: a kernel names its fields one by one.
pub fn with_outputs(item: &ItemStruct) -> Result<TokenStream> {
    let (private, cx, no_lints) = (private(), cx(), no_lints());
    let (
        ItemStruct {
            vis, ident, fields, ..
        },
        handles,
    ) = (item, format_ident!("__{}Twin", item.ident));
    let types = (fields.iter().map(|field| handle(&field.ty))).collect::<Result<Vec<_>>>()?;
    let (members, bind) = (Vec::from_iter(fields.members()), bind(item)?);
    let mut generics = item.generics.clone();
    bound_for_twin(&mut generics)?;
    let ((_, arguments, _), (parameters, _, bounds)) =
        (item.generics.split_for_impl(), generics.split_for_impl());
    let predicates = bounds.iter().flat_map(|clause| &clause.predicates);
    let lifetimes = Vec::from_iter(item.generics.lifetimes().map(|param| &param.lifetime));
    let (others, names) = (without_lifetimes(&generics).params, names(&generics));
    let own_parameters = quote!(#(#lifetimes,)* __E: #private::Exec, #others);
    let own_type = quote!(#handles<#(#lifetimes,)* __E, #(#names),*>);

    // The handles have the fields' names and privacy, and one more field uses every parameter.
    let visibilities = fields.iter().map(|field| &field.vis);
    let marker = quote!(::core::marker::PhantomData<fn() -> #ident #arguments>);
    let (definition, last) = match fields {
        Fields::Unnamed(_) => (
            quote!((#(#visibilities #private::V<__E, #types>,)* #marker) #bounds;),
            syn::Index::from(fields.len()).to_token_stream(),
        ),
        _ => (
            quote!(#bounds { #(#visibilities #members: #private::V<__E, #types>,)* __marker: #marker }),
            quote!(__marker),
        ),
    };
    Ok(quote! {
        #item

        #no_lints
        const _: () = {
            #[doc(hidden)]
            #vis struct #handles<#own_parameters> #definition

            impl<#own_parameters> ::core::clone::Clone for #own_type #bounds {
                fn clone(&self) -> Self { *self }
            }

            impl<#own_parameters> ::core::marker::Copy for #own_type #bounds {}

            unsafe impl #parameters #private::Fields for #ident #arguments #bounds {
                type Handles<__E: #private::Exec> = #own_type;

                #[inline]
                unsafe fn __unpack<__E: #private::Exec>(word: &mut usize, #cx: &mut __E) -> #own_type {
                    #handles {
                        #(#members: unsafe { #private::Val::__unpack(word, #cx) },)*
                        #last: ::core::marker::PhantomData,
                    }
                }
            }

            // This never applies. It only has rustc say why.
            unsafe impl #parameters #private::Val for #ident #arguments where #(#predicates,)* for<'any> Self: #private::HoldsNoOutput {
                type Rep<__E: #private::Exec> = #own_type;
                const STORABLE: bool = false;
                const BLANK_IS_ZEROS: bool = false;
                const HOLDS_BORROW: bool = true;

                fn __leaves<__E: #private::Exec, __F: #private::Visit<__E>>(_: &mut __F, _: usize, _: usize) { #private::any() }
                fn __lift<__E: #private::Exec>(&self) -> #private::V<__E, Self> { #private::any() }
                unsafe fn __lower(_: &#private::V<#private::Scalar, Self>) -> Self { #private::any() }
            }

            #bind
        };
    })
}
