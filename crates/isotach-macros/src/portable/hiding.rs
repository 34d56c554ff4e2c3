//! Searches a type for unmarked inherent functions that hide a trait's.
//!
//! `x.f()` would mean the inherent function to Rust, and the trait's to a twin. A call cannot tell
//! which it has found, so the trait's `impl` looks. A portable trait has a macro of its own name, which
//! tells its `impl`s the names of all its functions.
//!
//! | the `impl` is for | the search |
//! |---|---|
//! | one type | looks each name up in a module where no trait is in scope |
//! | a generic type, which that module cannot name | demands that `Type<_>::f` is the trait's function |
//! | a type parameter | covers only the primitives; the library's `lang::hiding` refuses other calls |
//!
//! A search cannot see a function that is private to another module. There the call is refused, by `proof::witness`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Expr, Generics, Ident, ItemImpl, ItemTrait, Path, Result, ReturnType, Signature, TraitItem,
    Type, Visibility, parse_quote,
};

use crate::parameter::mentions;
use crate::syntax::{hash, is_condition, name_of, no_lints, private};
use crate::types::{bare_type, named, names, timeless};

/// The constant that says that the inherent function of this name is portable.
fn mark_name(function: &Ident) -> Ident {
    format_ident!("__IS_PORTABLE_{}", function)
}

/// The function that a search of a generic type hands what it has found.
fn judge_name(function: &Ident) -> Ident {
    format_ident!("__judge_{}", function, span = function.span())
}

/// The type that an `impl` is for, as a search sees it.
pub enum Subject {
    /// One type, or one that has the same inherent functions.
    One(Type),
    /// A generic type, with `_` for its parameters.
    Generic(Type),
    /// A type parameter.
    Any,
}

/// Puts `_` in place of the generic parameters.
struct Holes<'a>(Vec<&'a Ident>);

impl VisitMut for Holes<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::Path(path)
                if (path.path.segments.first()).is_some_and(|it| self.0.contains(&&it.ident)) =>
            {
                *ty = parse_quote!(_);
            }
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if name_of(expr).is_some_and(|name| self.0.contains(&name)) {
            *expr = parse_quote!(_);
        }
    }
}

impl Subject {
    pub fn of(ty: &Type, generics: &Generics) -> Self {
        let (parameters, mut holed) = (names(generics), bare_type(ty).clone());
        if !parameters
            .iter()
            .any(|name| mentions(ty.to_token_stream(), name))
        {
            return Self::One(ty.clone());
        }
        Holes(parameters).visit_type_mut(&mut holed);
        match holed {
            Type::Infer(_) => Self::Any,
            Type::Tuple(_) => Self::One(parse_quote!(())),
            Type::Array(_) => Self::One(parse_quote!([(); 1])),
            _ if named(&holed, "Option").is_some() => {
                Self::One(parse_quote!(::core::option::Option<()>))
            }
            _ => Self::Generic(holed),
        }
    }

    /// For a generic type, statements that demand that its function of that name is `expected`, or
    /// is marked. They stand where `Self` is that type.
    pub fn compare(&self, name: &Ident, expected: &TokenStream) -> TokenStream {
        let (private, judge) = (private(), judge_name(name));
        let Self::Generic(holed) = self else {
            return TokenStream::new();
        };
        let call = quote_spanned!(name.span()=> <#holed>::#judge(#expected, <#holed>::#name, ::core::marker::PhantomData::<Self>));
        quote!({
            trait Otherwise {
                fn #judge<P>(_: P, _: impl #private::IsUnhidden<P>, _: ::core::marker::PhantomData<Self>) {}
            }
            impl<T> Otherwise for T {}
            #call;
        })
    }

    /// For one type, an item that refuses each unmarked inherent function with one of the names.
    pub fn refuse(&self, names: &[Ident]) -> TokenStream {
        let (Self::One(ty), no_lints) = (self, no_lints()) else {
            return TokenStream::new();
        };
        let search = in_module(ty, names, &TokenStream::new());
        quote!(#no_lints const _: () = { #search };)
    }

    /// The items by which a marked inherent function passes a search.
    pub fn marks(&self, signature: &Signature, ty: &Type) -> Vec<TokenStream> {
        let (name, phantom) = (&signature.ident, quote!(::core::marker::PhantomData));
        let (mark, judge) = (mark_name(name), judge_name(name));
        let mut marks = vec![quote!(const #mark: bool = true;)];
        if let Self::Generic(_) = self {
            // The search has named the function with `_`s, which its type must now fill.
            let mut inputs: Vec<Ident> = (0..signature.inputs.len())
                .map(|k| format_ident!("__A{k}"))
                .collect();
            let mut types: Vec<TokenStream> =
                inputs.iter().map(ToTokens::to_token_stream).collect();
            if let Some(this) = signature.receiver() {
                let mutability = &this.mutability;
                inputs.remove(0);
                types[0] = this
                    .reference
                    .as_ref()
                    .map_or(quote!(Self), |_| quote!(&'__r #mutability Self));
            }
            let result = match &signature.output {
                ReturnType::Type(_, result) if named(result, "Self").is_some() => quote!(Self),
                _ => {
                    inputs.push(format_ident!("__R"));
                    quote!(__R)
                }
            };
            marks.push(quote! {
                fn #judge<'__r, #(#inputs),*>(_: impl ::core::marker::Sized, _: impl ::core::ops::FnOnce(#(#types),*) -> #result, _: #phantom<Self>)
                where Self: '__r {}
            });
        } else if matches!(bare_type(ty), Type::Path(path) if !crate::types::arguments(&path.path).is_empty())
        {
            let any = quote!(_: impl ::core::marker::Sized);
            marks.push(quote!(fn #judge(#any, #any, #any) {}));
        }
        marks
    }
}

/// Items that refuse each unmarked inherent function of a struct or an enum with one of the names.
/// They are in a module `__search`, whose `Key` has the members `more`.
fn in_module(ty: &Type, names: &[Ident], more: &TokenStream) -> TokenStream {
    let (private, owner) = (private(), timeless(ty));
    let marks: Vec<Ident> = names.iter().map(mark_name).collect();
    let searches = names.iter().zip(&marks).map(|(name, mark)| {
        let owner = searched(&quote!(<Owner as #private::Val>::IS_MARKED && !Owner::#mark));
        let function = quote_spanned!(name.span()=> let #name = <#owner>::#name;);
        quote!({ #function #private::is_unhidden(#name); })
    });
    quote! {
        #[no_implicit_prelude]
        mod __search {
            pub(super) struct Key;
            type Owner = <Key as #private::Returns>::Type;

            trait Otherwise {
                #(const #names: #private::Absent = #private::Absent(0); const #marks: bool = false;)*
            }

            impl<T> Otherwise for T {}

            // Outside an `impl` of its own, a function would still see the trait of the `impl` around it.
            impl Key { fn __search() { #(#searches)* } #more }
        }

        impl #private::Returns for __search::Key {
            type Type = #owner;
        }
    }
}

/// Inside that module, the type if the condition holds, and otherwise one with no functions.
fn searched(condition: &TokenStream) -> TokenStream {
    let private = private();
    quote!(<#private::Searched<{ #condition }, Owner> as #private::Returns>::Type)
}

/// Takes the names of std's `clone` and `into` on a new struct or enum, so that nothing can hide those.
pub fn of_type(name: &Ident, generics: &Generics, is_cloned: bool) -> TokenStream {
    let (private, (parameters, arguments, bounds)) = (private(), generics.split_for_impl());
    let clone = is_cloned.then(|| {
        quote_spanned!(name.span()=> #[inline] fn clone(&self) -> Self where Self: ::core::clone::Clone { ::core::clone::Clone::clone(self) })
    });
    let into = quote_spanned!(name.span()=> #[inline] fn into<__U>(self) -> __U where Self: ::core::convert::Into<__U> { ::core::convert::Into::into(self) });
    let no_lints = no_lints();
    quote! {
        #no_lints impl #parameters #name #arguments #bounds { #clone #into }
        #[doc(hidden)] impl #parameters #private::Nominal for #name #arguments #bounds {}
    }
}

/// The names of a trait's functions, each once. A verdict has its function's position among them.
pub fn functions(item: &ItemTrait) -> Vec<Ident> {
    let mut functions = Vec::new();
    for member in &item.items {
        if let TraitItem::Fn(function) = member
            && !functions.contains(&function.sig.ident)
        {
            functions.push(function.sig.ident.clone());
        }
    }
    functions
}

/// The origin of a trait's function at that position. `owner` names `Self` as the trait.
pub fn origin(name: &Ident, owner: &TokenStream, position: usize) -> TokenStream {
    let (private, name) = (private(), hash(name));
    let position = (0..position).fold(quote!(()), |before, _| quote!((#before,)));
    quote!(#private::Origin<Self, #owner::ThisImplIsNotMarkedPortable, #position, #name>)
}

/// A trait's macro. It hands [`search`] the names of all its functions, and of those that a search can
/// name without knowing their signatures.
pub fn trait_macro(item: &ItemTrait) -> TokenStream {
    let (private, no_lints, all) = (private(), no_lints(), functions(item));
    let simple = item.items.iter().filter_map(|member| match member {
        TraitItem::Fn(function) if function.default.is_some() => {
            let is_generic = !names(&function.sig.generics).is_empty()
                || mentions(
                    function.sig.inputs.to_token_stream(),
                    &format_ident!("impl"),
                );
            (!is_generic && !function.attrs.iter().any(is_condition)).then_some(&function.sig.ident)
        }
        _ => None,
    });
    let ItemTrait { vis, ident, .. } = item;
    // An exported macro's name must be the only one in its crate.
    let name = format_ident!(
        "__isotach_{}_{:x}",
        ident,
        hash(format!("{:?}", Span::call_site()))
    );
    let export = matches!(vis, Visibility::Public(_)).then(|| quote!(#[macro_export]));
    quote! {
        #[doc(hidden)]
        #no_lints
        #[allow(non_local_definitions)]
        #export
        macro_rules! #name {
            ($($request:tt)*) => { #private::search! { [#(#all)*] [#(#simple)*] $($request)* } };
        }

        #[doc(hidden)]
        #no_lints
        #vis use #name as #ident;
    }
}

/// The members by which a trait's `impl` searches its type. `own` are the functions that it defines.
///
/// The trait's macro could be an impostor, so it is only asked for a type and for dead statements.
/// That macro `is_imported` if the `impl` is given to [`with_imported_macro`].
pub fn of_implementation(
    item: &ItemImpl,
    path: &Path,
    own: &[Ident],
    is_imported: bool,
) -> TokenStream {
    let no_lints = no_lints();
    let name = if is_imported {
        parse_quote!(__Trait)
    } else {
        without_arguments(path)
    };
    let (generics, ty) = (&item.generics, &item.self_ty);
    let request = |part| quote!(#name! { [#(#own)*] #part #generics #path, #ty });
    let verdicts = request(quote!(verdicts));
    let provided = matches!(Subject::of(ty, generics), Subject::Generic(_)).then(|| {
        let provided = request(quote!(provided));
        quote!(#no_lints fn __search() { loop {}; #provided; })
    });
    quote!(#no_lints type ThisImplIsNotMarkedPortable = #verdicts; #provided)
}

fn without_arguments(path: &Path) -> Path {
    let mut name = path.clone();
    (name.segments.iter_mut()).for_each(|segment| segment.arguments = syn::PathArguments::None);
    name
}

/// An `impl` where its trait's macro is imported over one that reports that the trait is not portable.
pub fn with_imported_macro(item: &ItemImpl, path: &Path) -> TokenStream {
    let (private, name) = (private(), without_arguments(path));
    // rustc cannot settle the import while a macro in its own block is yet to be expanded.
    quote! {
        const _: () = {
            #[allow(unused_imports)]
            use #private::unmarked_trait as __Trait;
            const _: () = {
                use #name as __Trait;
                const _: () = { __Trait! { [] check #name, () } };
                #item
            };
        };
    }
}

fn identifiers(input: ParseStream) -> Result<Vec<Ident>> {
    let (list, mut names) = (input.parse::<proc_macro2::Group>()?, Vec::new());
    for token in list.stream() {
        names.push(syn::parse2(token.into())?);
    }
    Ok(names)
}

/// Answers a request of [`of_implementation`], to which the trait's macro has added its names if it `is_marked`.
pub fn search(request: TokenStream, is_marked: bool) -> TokenStream {
    let answer = |input: ParseStream| {
        let private = private();
        let (all, simple) = match is_marked {
            true => (identifiers(input)?, identifiers(input)?),
            false => Default::default(),
        };
        let own = identifiers(input)?;
        let (part, generics, path): (Ident, Generics, Path) =
            (input.parse()?, input.parse()?, input.parse()?);
        let (_, ty): (syn::Token![,], Type) = (input.parse()?, input.parse()?);
        if part == "check" {
            return Ok(if is_marked {
                TokenStream::new()
            } else {
                crate::missing::unmarked_trait(&path)
            });
        }
        let subject = Subject::of(&ty, &generics);
        // rustc is to blame the `impl`'s own function, or else the trait's name.
        let blamed = |name: &Ident| {
            let mut name = name.clone();
            name.set_span(
                own.iter()
                    .find(|own| **own == name)
                    .map_or(path.span(), Ident::span),
            );
            name
        };
        if part == "provided" {
            let provided = simple.iter().filter(|name| !own.contains(name)).map(blamed);
            let searches =
                provided.map(|name| subject.compare(&name, &quote!(<Self as #path>::#name)));
            return Ok(quote!({ #(#searches)* }));
        }
        let verdict = |name: Ident| {
            let (kind, ty, found) = match &subject {
                Subject::Generic(_) if own.contains(&name) || simple.contains(&name) => {
                    return quote!(());
                }
                Subject::Generic(_) => return quote!(#private::Unsearched),
                Subject::One(ty) => (
                    quote!(InStd),
                    ty,
                    vec![searched(&quote!(!<Owner as #private::Val>::IS_MARKED))],
                ),
                Subject::Any => {
                    let primitives = ["bool", "f32", "f64", "i8", "i64", "u8", "u16", "u64"]
                        .map(|it| format_ident!("{it}"));
                    (
                        quote!(InBlanket),
                        &parse_quote!(()),
                        primitives.map(|it| quote!(::core::primitive::#it)).into(),
                    )
                }
            };
            let hidden = quote!(pub(super) const IS_HIDDEN: bool = #(#private::is_function(&<#found>::#name))||*;);
            let search = in_module(ty, &[name], &hidden);
            quote!(#private::#kind<{ #search __search::Key::IS_HIDDEN }>)
        };
        let verdicts = all.iter().map(blamed).map(verdict);
        Ok(verdicts.rfold(quote!(()), |rest, verdict| quote!((#verdict, #rest))))
    };
    answer
        .parse2(request)
        .unwrap_or_else(syn::Error::into_compile_error)
}
