//! An enum's layout, and field-less enums, which a twin holds as their discriminant.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::{Expr, Fields, Ident, ItemEnum, Lit, Result, UnOp};

use super::structs::{cloning, refuse_drop};
use crate::syntax::{bare, cx, is_condition, is_primitive, no_lints, private, refuse};

fn literal(expr: &Expr) -> Option<i128> {
    match bare(expr) {
        Expr::Lit(syn::ExprLit {
            lit: Lit::Int(number),
            ..
        }) if number.suffix().is_empty() => number.base10_parse().ok(),
        Expr::Unary(negated) if matches!(negated.op, UnOp::Neg(_)) => {
            literal(&negated.expr).map(|number| -number)
        }
        _ => None,
    }
}

/// The narrowest of a few types that holds every discriminant.
fn narrowest(item: &ItemEnum) -> Option<&'static str> {
    let (mut next, mut least, mut most) = (0, 0, 0);
    for variant in &item.variants {
        let value = variant
            .discriminant
            .as_ref()
            .map_or(Some(next), |(_, value)| literal(value))?;
        (next, least, most) = (value + 1, least.min(value), most.max(value));
    }
    let fits = |low: i128, high: i128| low <= least && most <= high;
    if fits(0, u8::MAX.into()) {
        Some("u8")
    } else {
        fits(i32::MIN.into(), i32::MAX.into()).then_some("i32")
    }
}

/// The discriminant's type, and whether the enum is `repr(C)`. An enum with no `repr` is given one, since buffers
/// store it by that.
fn representation(item: &mut ItemEnum, has_fields: bool) -> Result<(Ident, bool)> {
    let (mut stated, mut is_c) = (None, false);
    for attribute in item
        .attrs
        .iter()
        .filter(|attribute| attribute.path().is_ident("repr"))
    {
        attribute.parse_nested_meta(|option| {
            match option.path.get_ident() {
                Some(name) if is_primitive(name) => stated = Some(name.clone()),
                Some(name) if has_fields && name == "C" => is_c = true,
                Some(name) if has_fields && name == "align" => _ = option.input.parse::<proc_macro2::Group>()?,
                _ => return Err(option.error("a portable enum is stored as an integer; write `#[repr(u8)]`, `#[repr(i32)]` or the like, or no `repr`")),
            }
            Ok(())
        })?;
    }
    let number = match stated {
        Some(stated) => stated,
        None if is_c => format_ident!("i32"),
        None => {
            let chosen = format_ident!("{}", narrowest(item).unwrap_or("isize"));
            item.attrs.push(syn::parse_quote!(#[repr(#chosen)]));
            chosen
        }
    };
    Ok((number, is_c))
}

pub fn expand(mut item: ItemEnum) -> Result<TokenStream> {
    if let Some(condition) = item
        .variants
        .iter()
        .flat_map(|variant| {
            variant
                .attrs
                .iter()
                .chain(variant.fields.iter().flat_map(|it| &it.attrs))
        })
        .find(|attribute| is_condition(attribute))
    {
        return refuse(
            condition,
            "a portable enum's variants cannot have `#[cfg]`; put it on the whole enum",
        );
    }
    let has_fields = (item.variants.iter()).any(|it| !matches!(it.fields, Fields::Unit));
    if item.variants.is_empty() || !has_fields && !item.generics.params.is_empty() {
        return refuse(
            &item.ident,
            "a portable enum has at least one variant, and is generic only if it has fields",
        );
    }
    let (number, is_c) = representation(&mut item, has_fields)?;
    if has_fields {
        return super::variants::expand(&item, &number, is_c);
    }
    // A `repr` names the primitive even where an alias has taken its name.
    let number = quote!(::core::primitive::#number);
    let (private, cx, no_lints, no_drop, name) =
        (private(), cx(), no_lints(), refuse_drop(), &item.ident);
    let variants: Vec<&Ident> = item.variants.iter().map(|variant| &variant.ident).collect();
    let (first, (clone_error, search)) =
        (variants[0], cloning(&item.attrs, name, &item.generics, &[]));
    let compared = [syn::parse_quote!(#number)];
    let order = super::derived::order(&item.attrs, name, &item.generics, &compared, |value| {
        vec![quote!(#private::Discriminant::get(&#value.__rep))]
    });
    Ok(quote! {
        #item

        #no_lints
        const _: () = {
            unsafe impl #private::Val for #name {
                type Rep<__E: #private::Exec> = #private::Discriminant<__E, #number>;
                const IS_MARKED: bool = true;
                const STORABLE: bool = true;
                const HOLDS_BORROW: bool = false;
                #clone_error
                const BLANK_IS_ZEROS: bool = false #(|| Self::#variants as #number == 0)*;

                #[inline(always)]
                fn __leaves<__E: #private::Exec, __F: #private::Visit<__E>>(__visit: &mut __F, __rep: usize, __host: usize) {
                    #no_drop
                    const { ::core::assert!(::core::mem::size_of::<Self>() == ::core::mem::size_of::<#number>()) };
                    let __blank = const { if <Self as #private::Val>::BLANK_IS_ZEROS { 0 } else { Self::#first as #number } };
                    __visit.variant::<#number>(__rep, __host, __blank);
                }
                #[inline]
                fn __lift<__E: #private::Exec>(&self) -> #private::V<__E, Self> {
                    #private::V { __rep: unsafe { #private::Discriminant::new(match self { #(Self::#variants => Self::#variants as #number,)* }) } }
                }
                #[inline]
                unsafe fn __lower(__value: &#private::V<#private::Scalar, Self>) -> Self {
                    match (&__value.__rep).get().__rep {
                        #(__number if __number == Self::#variants as #number => Self::#variants,)*
                        _ => Self::#first,
                    }
                }
            }

            #search
            #order

            impl #private::Enum for #name {}

            unsafe impl ::isotach::Element for #name where for<'any> Self: ::core::marker::Copy {}

            unsafe impl #private::Cast for #name {
                #[inline]
                fn __cast<__B: #private::Number, __E: #private::Exec>(__value: &#private::V<__E, Self>, #cx: &mut __E) -> #private::V<__E, __B> {
                    #private::Cast::__cast((&__value.__rep).get(), #cx)
                }
            }

            unsafe impl #private::Equal for #name where for<'any> Self: ::core::cmp::PartialEq {
                #[inline]
                fn __equal<__E: #private::Exec>(__a: &#private::V<__E, Self>, __b: &#private::V<__E, Self>, #cx: &mut __E) -> #private::Flow<#private::V<__E, bool>> {
                    #private::equal_variants(__a, __b, || [#(Self::#variants),*], #cx)
                }
            }
        };
    })
}
