//! Portable structs.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::punctuated::Punctuated;
use syn::{Attribute, Fields, ItemStruct, Member, Path, Result, Token, Type};

use super::bind::{bind, holds_output, with_outputs};
use crate::proof::Setting;
use crate::syntax::{attempt, cx, is_condition, last_name, no_lints, private, refuse, text};
use crate::types::{bound_for_twin, held, names, shared_array, without_lifetimes};

pub fn derives(attributes: &[Attribute], name: &str) -> bool {
    let lists = attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("derive"));
    let mut paths = lists
        .filter_map(|list| {
            list.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated)
                .ok()
        })
        .flatten();
    paths.any(|path| last_name(&path) == name)
}

/// A type's `CLONE_ERROR`, given the types of its fields, and the search for what hides its `clone`.
pub fn cloning(
    attributes: &[Attribute],
    name: &syn::Ident,
    generics: &syn::Generics,
    fields: &[Type],
) -> (TokenStream, TokenStream) {
    let (private, is_derived) = (private(), derives(attributes, "Clone"));
    let message = format!(
        "a kernel cannot clone `{name}`, as `clone`, `cloned` and `fill` do, since its `Clone` may be hand-written; \
         put `#[portable]` above `#[derive(Clone)]`, or copy the value"
    );
    let error = match is_derived {
        true => quote!(#private::first_error(&[#(<#fields as #private::Val>::CLONE_ERROR),*])),
        false => quote!(::core::option::Option::Some(#message)),
    };
    (
        quote!(const CLONE_ERROR: ::core::option::Option<&'static ::core::primitive::str> = #error;),
        super::hiding::of_type(name, generics, is_derived),
    )
}

/// A twin drops nothing.
pub fn refuse_drop() -> TokenStream {
    quote!(const { ::core::assert!(!::core::mem::needs_drop::<Self>(), "a portable type cannot implement `Drop`") };)
}

/// The twin's type for a field.
pub(super) fn field_type(ty: &Type) -> Result<Type> {
    match held(ty)? {
        twin if shared_array(ty).is_none() && text(&twin) != text(ty) => refuse(
            ty,
            "a portable struct's field can be a reference only to a whole slice or view; hold the value",
        ),
        twin => Ok(twin),
    }
}

pub fn expand(item: &ItemStruct, setting: Setting) -> Result<TokenStream> {
    let (private, cx, no_lints, no_drop) = (private(), cx(), no_lints(), refuse_drop());
    let (
        ItemStruct {
            vis, ident, fields, ..
        },
        rep,
    ) = (item, format_ident!("__{}Twin", item.ident));
    if let Some(condition) = fields
        .iter()
        .flat_map(|field| &field.attrs)
        .find(|attribute| is_condition(attribute))
    {
        return refuse(
            condition,
            "a portable struct's fields cannot have `#[cfg]`; put it on the whole struct",
        );
    }
    if holds_output(item) {
        return with_outputs(item);
    }
    let members: Vec<Member> = fields.members().collect();
    let types = fields
        .iter()
        .map(|field| field_type(&field.ty))
        .collect::<Result<Vec<_>>>()?;
    let (lift, lower): (Vec<_>, Vec<_>) = fields
        .iter()
        .map(|field| match shared_array(&field.ty) {
            Some(_) => (
                quote!(#private::Borrowed::__borrow),
                quote!(#private::Borrowed::__restore),
            ),
            None => (
                quote!(#private::Val::__lift),
                quote!(#private::Val::__lower),
            ),
        })
        .unzip();
    let borrows = fields
        .iter()
        .map(|field| shared_array(&field.ty).is_none().then(|| quote!(&)));

    let mut generics = item.generics.clone();
    bound_for_twin(&mut generics)?;
    let (_, arguments, _) = item.generics.split_for_impl();
    let (parameters, _, bounds) = generics.split_for_impl();
    let predicates: Vec<_> = bounds
        .iter()
        .flat_map(|clause| &clause.predicates)
        .collect();
    let (lifetimes, others): (Vec<_>, Vec<_>) = (
        item.generics
            .lifetimes()
            .map(|param| &param.lifetime)
            .collect(),
        without_lifetimes(&generics).params.into_iter().collect(),
    );
    let (rep_parameters, names) = (
        quote!(#(#lifetimes,)* __E: #private::Exec, #(#others),*),
        names(&generics),
    );
    let rep_type = quote!(#rep<#(#lifetimes,)* __E, #(#names),*>);

    // The twin's fields have the same names and privacy, and one more that uses every parameter.
    let visibilities = fields.iter().map(|field| &field.vis);
    let (marker, last) = (
        quote!(::core::marker::PhantomData<fn() -> (__E, #ident #arguments)>),
        syn::Index::from(fields.len()),
    );
    let (definition, marker_member) = match fields {
        Fields::Unnamed(_) => (
            quote!((#(#visibilities #private::V<__E, #types>,)* #marker) #bounds;),
            quote!(#last),
        ),
        _ => (
            quote!(#bounds { #(#visibilities #members: #private::V<__E, #types>,)* __marker: #marker }),
            quote!(__marker),
        ),
    };
    let whole = |fields: TokenStream| quote!(#private::V { __rep: #rep { #fields #marker_member: ::core::marker::PhantomData } });
    let lifted = whole(quote!(#(#members: #lift(#borrows self.#members),)*));

    let (mut unpack, mut extra) = (TokenStream::new(), TokenStream::new());
    let (clone_error, search) = cloning(&item.attrs, ident, &generics, &types);
    extra.extend((!setting.is_standard).then_some(search));
    let parts = |value| members.iter().map(|it| quote!(&#value.__rep.#it)).collect();
    extra.extend(super::derived::order(
        &item.attrs,
        ident,
        &generics,
        &types,
        parts,
    ));
    let has_lifetime = !lifetimes.is_empty();
    if lifetimes.is_empty() {
        // `for<'any>` keeps a bound that is false from being an error.
        extra.extend(quote! {
            unsafe impl #parameters ::isotach::Element for #ident #arguments
            where
                #(#predicates,)*
                for<'any> Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync + 'static,
                #(for<'any> #types: ::isotach::Element,)*
            {}
        });
    } else {
        let unpacked = whole(quote!(#(#members: unsafe { #private::Val::__unpack(word, #cx) },)*));
        unpack = quote!(#[inline] unsafe fn __unpack<__E: #private::Exec>(word: &mut usize, #cx: &mut __E) -> #private::V<__E, Self> { #unpacked });
        extra.extend(bind(item)?);
    }
    if derives(&item.attrs, "PartialEq") {
        let comparisons = members.iter().map(|member| attempt(quote!(#private::also_equal(&mut __all, &__a.__rep.#member, &__b.__rep.#member, #cx))));
        extra.extend(quote! {
            unsafe impl #parameters #private::Equal for #ident #arguments where #(#predicates,)* #(for<'any> #types: #private::Equal,)* {
                #[inline]
                fn __equal<__E: #private::Exec>(__a: &#private::V<__E, Self>, __b: &#private::V<__E, Self>, #cx: &mut __E) -> #private::Flow<#private::V<__E, bool>> {
                    let mut __all = #private::lit(&true, #cx);
                    #(#comparisons;)*
                    ::core::result::Result::Ok(__all)
                }
            }
        });
    }
    Ok(quote! {
        #item

        #no_lints
        const _: () = {
            #[doc(hidden)]
            #vis struct #rep<#rep_parameters> #definition

            impl<#rep_parameters> ::core::clone::Clone for #rep_type #bounds {
                fn clone(&self) -> Self { *self }
            }

            impl<#rep_parameters> ::core::marker::Copy for #rep_type #bounds {}

            unsafe impl #parameters #private::Val for #ident #arguments #bounds {
                type Rep<__E: #private::Exec> = #rep_type;
                const IS_MARKED: bool = true;
                const STORABLE: bool = true #(&& <#types as #private::Val>::STORABLE)*;
                const BLANK_IS_ZEROS: bool = true #(&& <#types as #private::Val>::BLANK_IS_ZEROS)*;
                const OVERLAPS: bool = false #(|| <#types as #private::Val>::OVERLAPS)*;
                const HOLDS_BORROW: bool = #has_lifetime #(|| <#types as #private::Val>::HOLDS_BORROW)*;
                #clone_error

                #[inline(always)]
                fn __leaves<__E: #private::Exec, __F: #private::Visit<__E>>(__visit: &mut __F, __rep: usize, __host: usize) {
                    #no_drop
                    #(<#types as #private::Val>::__leaves(
                        __visit,
                        __rep + ::core::mem::offset_of!(#rep_type, #members),
                        __host + ::core::mem::offset_of!(Self, #members),
                    );)*
                }
                #[inline]
                fn __lift<__E: #private::Exec>(&self) -> #private::V<__E, Self> {
                    #lifted
                }
                #[inline]
                unsafe fn __lower(__value: &#private::V<#private::Scalar, Self>) -> Self {
                    unsafe { Self { #(#members: #lower(&__value.__rep.#members),)* } }
                }
                #unpack
            }

            #extra
        };
    })
}
