//! Enums with fields. The library's `lang::variants` says how a twin holds one.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Fields, Ident, ItemEnum, Member, Result, Type, parse_quote};

use super::derived;
use super::structs::{cloning, derives, refuse_drop};
use crate::syntax::{attempt, cx, hash, no_lints, private, refuse, text};
use crate::types::{bound_for_twin, held};

struct Variant<'a> {
    name: &'a Ident,
    members: Vec<Member>,
    types: Vec<Type>,
    /// Its number, as a constant.
    number: TokenStream,
    /// Where its fields are in the twin's form.
    path: TokenStream,
    /// The type that holds those, and that type's definition if it needs one.
    form: TokenStream,
    definition: TokenStream,
}

fn field_type(field: &syn::Field) -> Result<Type> {
    let ty = held(&field.ty)?;
    if text(&ty) != text(&field.ty) {
        return refuse(
            &field.ty,
            "a portable enum's field cannot be a reference; hold the value, or an index",
        );
    }
    Ok(ty)
}

impl<'a> Variant<'a> {
    fn parse(position: usize, variant: &'a syn::Variant, tag: &TokenStream) -> Result<Self> {
        let (private, name) = (private(), &variant.ident);
        if matches!(variant.fields, Fields::Unnamed(_))
            && ["Some", "Ok", "Err"].iter().any(|it| name == it)
        {
            return refuse(
                name,
                "a kernel takes this name for std's variant; give this one another",
            );
        }
        let members: Vec<Member> = variant.fields.members().collect();
        let types = (variant.fields.iter().map(field_type)).collect::<Result<Vec<_>>>()?;
        let (mut form, mut definition) = (quote!((#(#private::V<__E, #types>,)*)), quote!());
        if let Fields::Named(_) = variant.fields {
            let holder = format_ident!("__Fields{position}");
            let parameters: Vec<Ident> =
                (0..types.len()).map(|k| format_ident!("__F{k}")).collect();
            form = quote!(#holder<#(#private::V<__E, #types>),*>);
            definition = quote! {
                #[derive(::core::clone::Clone, ::core::marker::Copy)]
                pub struct #holder<#(#parameters),*> { #(pub #members: #parameters),* }
            };
        }
        let position = syn::Index::from(position);
        Ok(Self {
            name,
            members,
            types,
            number: quote!((__Tag::#name as #tag)),
            path: quote!(all.#position),
            form,
            definition,
        })
    }

    /// Each field of the twin's value of that name.
    fn fields(&self, value: &TokenStream) -> Vec<TokenStream> {
        let path = &self.path;
        let field = |member| quote!(#value.__rep.#path.__rep.#member);
        self.members.iter().map(field).collect()
    }

    /// The statement that shows its leaves, given the offset at which its fields start.
    fn leaves(&self, tag: &TokenStream) -> TokenStream {
        let (
            private,
            Self {
                members,
                types,
                number,
                path,
                ..
            },
        ) = (private(), self);
        quote! {
            __visit.within::<#tag>(__tag, #number, |__visit| {
                let mut __end = __start;
                #(<#types as #private::Val>::__leaves::<__E, __F>(
                    __visit,
                    __rep + ::core::mem::offset_of!(<Self as #private::Val>::Rep<__E>, #path.__rep.#members),
                    __host + #private::next_field::<#types>(&mut __end),
                );)*
            });
        }
    }

    /// The arm of `__lift`.
    fn lift(&self) -> TokenStream {
        let (
            private,
            Self {
                name,
                members,
                number,
                ..
            },
        ) = (private(), self);
        let names: Vec<Ident> = (0..members.len())
            .map(|k| format_ident!("__field{k}"))
            .collect();
        let fields = self.fields(&quote!(__value));
        quote! {
            Self::#name { #(#members: #names),* } => {
                __value.__rep.tag = #private::Val::__lift(&#number);
                #(#fields = #private::Val::__lift(#names);)*
            }
        }
    }

    /// What `__lower` makes of it.
    fn lowered(&self) -> TokenStream {
        let (private, Self { name, members, .. }) = (private(), self);
        let fields = self.fields(&quote!(__value));
        quote!(Self::#name { #(#members: unsafe { #private::Val::__lower(&#fields) }),* })
    }

    /// Whether the twin's value of that name is this variant.
    fn is(&self, value: &TokenStream) -> TokenStream {
        let (private, cx, number) = (private(), cx(), &self.number);
        quote!(#private::identical(&#value.__rep.tag, &#private::Val::__lift(&#number), #cx))
    }

    /// The members of its `impl` of the library's `Variant`.
    fn members(&self) -> TokenStream {
        let (
            private,
            cx,
            Self {
                number, path, form, ..
            },
        ) = (private(), cx(), self);
        let (value, is) = (quote!(#private::V<__E, Self>), self.is(&quote!(__value)));
        quote! {
            type Fields<__E: #private::Exec> = #form;

            #[inline]
            fn __is<__E: #private::Exec>(__value: &#value, #cx: &mut __E) -> #private::V<__E, ::core::primitive::bool> { #is }
            #[inline]
            fn __choose<__E: #private::Exec>(__value: &mut #value) { __value.__rep.tag = #private::Val::__lift(&#number); }
            #[inline]
            fn __fields<__E: #private::Exec>(__value: &#value) -> &#private::Payload<#form> { &__value.__rep.#path }
            #[inline]
            fn __fields_mut<__E: #private::Exec>(__value: &mut #value) -> &mut #private::Payload<#form> { &mut __value.__rep.#path }
        }
    }
}

/// The body of the twin of a derived `==`.
fn equality(variants: &[Variant]) -> TokenStream {
    let (private, cx) = (private(), cx());
    let steps = variants.iter().flat_map(|variant| {
        let (private, cx, is) = (&private, &cx, variant.is(&quote!(__a)));
        let pairs = (variant.fields(&quote!(__a)).into_iter()).zip(variant.fields(&quote!(__b)));
        pairs.map(move |(a, b)| {
            attempt(quote!(#private::also_equal_if::twin(&__all, &#is, &#a, &#b, #cx)))
        })
    });
    quote! {
        let __all = #private::identical(&__a.__rep.tag, &__b.__rep.tag, #cx);
        #(let __all = #steps;)*
        ::core::result::Result::Ok(__all)
    }
}

/// `number` is the tag's type. With `repr(C)`, the fields of every variant start at one offset.
pub fn expand(item: &ItemEnum, number: &Ident, is_c: bool) -> Result<TokenStream> {
    let (private, cx, no_lints, no_drop) = (private(), cx(), no_lints(), refuse_drop());
    if let Some(lifetime) = item.generics.lifetimes().next() {
        return refuse(
            lifetime,
            "a portable enum cannot borrow; hold the value, or an index",
        );
    }
    let (name, tag) = (&item.ident, quote!(::core::primitive::#number));
    let variants = (item.variants.iter().enumerate())
        .map(|(k, variant)| Variant::parse(k, variant, &tag))
        .collect::<Result<Vec<_>>>()?;
    let mut generics = item.generics.clone();
    bound_for_twin(&mut generics)?;
    let (parameters, arguments, bounds) = generics.split_for_impl();
    let predicates: Vec<_> = bounds.iter().flat_map(|it| &it.predicates).collect();
    let types: Vec<Type> = variants.iter().flat_map(|it| it.types.clone()).collect();
    let (clone_error, search) = cloning(&item.attrs, name, &generics, &types);

    let each =
        |make: &dyn Fn(&Variant) -> TokenStream| -> Vec<_> { variants.iter().map(make).collect() };
    let (numbers, forms) = (each(&|it| it.number.clone()), each(&|it| it.form.clone()));
    let (definitions, leaves) = (
        each(&|it| it.definition.clone()),
        each(&|it| it.leaves(&tag)),
    );
    let (lifts, lowered) = (each(&|it| it.lift()), each(&|it| it.lowered()));
    let are_zeros = each(
        &|Variant { number, types, .. }| quote!(#number == 0 #(&& <#types as #private::Val>::BLANK_IS_ZEROS)*),
    );
    let tags = item.variants.iter().map(|variant| {
        let (name, stated) = (&variant.ident, variant.discriminant.iter().map(|it| &it.1));
        quote!(#name #(= #stated)*)
    });
    let (first, first_lowered) = (&numbers[0], &lowered[0]);
    let aligned = types.iter().filter(|_| is_c);

    let named = variants.iter().filter(|it| !it.members.is_empty()).map(|variant| {
        let (key, members) = (hash(variant.name.unraw()), variant.members());
        quote!(unsafe impl #parameters #private::Variant<#key> for #name #arguments #bounds { #members })
    });
    let equal = derives(&item.attrs, "PartialEq").then(|| {
        let body = equality(&variants);
        quote! {
            unsafe impl #parameters #private::Equal for #name #arguments
            where #(#predicates,)* #(for<'any> #types: #private::Equal + ::core::cmp::PartialEq,)*
            {
                #[inline]
                fn __equal<__E: #private::Exec>(__a: &#private::V<__E, Self>, __b: &#private::V<__E, Self>, #cx: &mut __E) -> #private::Flow<#private::V<__E, ::core::primitive::bool>> { #body }
            }
        }
    });
    let compared = [&[parse_quote!(#tag)], &types[..]].concat();
    let order = derived::order(&item.attrs, name, &generics, &compared, |value| {
        let fields = variants.iter().flat_map(|it| it.fields(&value));
        let parts = std::iter::once(quote!(#value.__rep.tag)).chain(fields);
        parts.map(|part| quote!(&#part)).collect()
    });
    Ok(quote! {
        #item

        #no_lints
        const _: () = {
            #[repr(#number)]
            enum __Tag { #(#tags),* }

            #(#definitions)*

            unsafe impl #parameters #private::Val for #name #arguments #bounds {
                type Rep<__E: #private::Exec> = #private::Variants<#private::V<__E, #tag>, (#(#private::Payload<#forms>,)*)>;
                const IS_MARKED: bool = true;
                const OVERLAPS: bool = true;
                const STORABLE: bool = true #(&& <#types as #private::Val>::STORABLE)*;
                const BLANK_IS_ZEROS: bool = false #(|| #are_zeros)*;
                const HOLDS_BORROW: bool = false #(|| <#types as #private::Val>::HOLDS_BORROW)*;
                #clone_error

                #[inline(always)]
                fn __leaves<__E: #private::Exec, __F: #private::Visit<__E>>(__visit: &mut __F, __rep: usize, __host: usize) {
                    #no_drop
                    let __tag = __rep + ::core::mem::offset_of!(<Self as #private::Val>::Rep<__E>, tag);
                    __visit.variant::<#tag>(__tag, __host, const { if false #(|| #numbers == 0)* { 0 } else { #first } });
                    let __start = ::core::mem::size_of::<#tag>() #(.next_multiple_of(::core::mem::align_of::<#aligned>()))*;
                    #(#leaves)*
                }
                #[inline]
                fn __lift<__E: #private::Exec>(&self) -> #private::V<__E, Self> {
                    let mut __value = #private::blank::<__E, Self>();
                    match self { #(#lifts)* }
                    __value
                }
                #[inline]
                unsafe fn __lower(__value: &#private::V<#private::Scalar, Self>) -> Self {
                    match __value.__rep.tag.__rep {
                        #(__number if __number == #numbers => #lowered,)*
                        _ => #first_lowered,
                    }
                }
            }

            unsafe impl #parameters ::isotach::Element for #name #arguments
            where
                #(#predicates,)*
                for<'any> Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync + 'static,
                #(for<'any> #types: ::isotach::Element,)*
            {}

            impl #parameters #private::Enum for #name #arguments #bounds {}

            #(#named)*
            #search
            #equal
            #order
        };
    })
}
