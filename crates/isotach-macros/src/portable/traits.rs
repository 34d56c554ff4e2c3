//! Portable traits and `impl` blocks.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{
    Attribute, Block, ImplItem, ItemImpl, ItemTrait, Path, Result, Signature, TraitItem, Type,
    parse_quote,
};

use super::attributes::{host_attributes, twin_attributes};
use super::body::Body;
use super::function::Function;
use super::hiding::{self, Subject};
use crate::missing::{may_be_unmarked, note_marked};
use crate::parameter::mentions;
use crate::proof::{Setting, witness};
use crate::syntax::{hidden, inline, last_name, marker_name, no_lints, private, refuse, twin_name};
use crate::types::{arguments, bare_type, bound_for_twin, names, operator_twin, widen};

/// Where an associated function stands.
enum Home<'a> {
    /// In an inherent `impl` of that type.
    Type(&'a Subject, &'a Type),
    /// In a trait, with that origin.
    Trait(TokenStream),
    /// In an `impl` of a trait, which already has its dispatchers.
    Implementation(&'a Subject),
}

/// An item that every portable `impl` of a trait has. Without it, an unmarked `impl` could override
/// a provided method on the host and not in kernels. It is `unsafe`, since such an `impl` could also
/// have twins that were written by hand. rustc names it if it is missing, with the type of the verdicts.
fn mark() -> TokenStream {
    let no_lints = no_lints();
    quote!(#[doc(hidden)] #no_lints unsafe fn mark_this_impl_portable())
}

/// For a generic type, the proof that nothing hides a function of a trait's `impl`.
fn is_unhidden(subject: &Subject, function: &Function, owner: &TokenStream) -> TokenStream {
    let (name, expected) = (&function.signature.ident, hidden("expected"));
    let (generics, search) = (
        names(&function.signature.generics),
        subject.compare(name, &quote!(#expected)),
    );
    if search.is_empty() {
        return search;
    }
    // The call gives rustc the types that are written as `impl Trait`.
    let call = function.forward(&quote!(#expected));
    quote!(let #expected = #owner::#name::<#(#generics),*>; let _ = #call; #search)
}

/// The host's version of an associated function, its twin, and its dispatchers.
/// `owner` names the type, or the type as the trait.
fn associated(
    attributes: &[Attribute],
    visibility: &TokenStream,
    signature: &Signature,
    block: Option<&Block>,
    owner: &TokenStream,
    home: &Home,
    setting: Setting,
) -> Result<TokenStream> {
    // Such a function could take the place of a provided function's twin.
    if signature.ident.unraw().to_string().starts_with("__") {
        return refuse(
            &signature.ident,
            "a kernel's twin uses the names that start with `__`; choose another name",
        );
    }
    let (function, name, twin_attributes) = (
        Function::parse(signature)?,
        twin_name(&signature.ident),
        twin_attributes(attributes),
    );
    let head = function.head(&name, &function.parameters());
    let (private, mut hidden) = (private(), Vec::new());
    match home {
        Home::Implementation(_) => {}
        Home::Trait(origin) => hidden.extend(function.dispatchers(owner, origin)),
        Home::Type(..) => hidden.extend(function.dispatchers(owner, &quote!(#private::Origin))),
    }
    hidden.extend(function.alias(owner).filter(|_| !hidden.is_empty()));
    let has_mark = matches!(home, Home::Trait(_)) && !setting.is_standard;
    // A function has room for only one such attribute.
    let deprecation = attributes
        .iter()
        .find(|it| it.path().is_ident("deprecated"));
    if let Some(attribute) = deprecation.filter(|_| has_mark) {
        return refuse(
            attribute.path(),
            "a kernel could not tell this function from a private one that hides it; deprecate the whole trait, or say so in the function's documentation",
        );
    }
    let (own_mark, mark) = (
        has_mark.then(witness::unseen_mark),
        (!has_mark).then(witness::mark),
    );
    let companion = |proof: &TokenStream| {
        let function = function.companion(proof);
        (!matches!(home, Home::Implementation(_)))
            .then(|| quote!(#twin_attributes #mark #[inline] #visibility #function))
    };
    let marker = marker_name(&signature.ident);
    let hidden = hidden.into_iter().map(|function| {
        let mark = mark
            .as_ref()
            .filter(|_| mentions(function.clone(), &marker));
        quote!(#twin_attributes #mark #[inline] #visibility #function)
    });
    let mut hidden: TokenStream = hidden.collect();
    if let Home::Type(subject, ty) = home {
        let marks = subject.marks(signature, ty);
        hidden.extend(quote!(#(#twin_attributes #visibility #marks)*));
    }
    let Some(block) = block else {
        let (signature, companion) = (&function.signature, companion(&TokenStream::new()));
        // Each portable `impl` has its own twin. This one keeps rustc from listing it for an unmarked `impl`.
        return Ok(
            quote!(#(#attributes)* #own_mark #signature; #twin_attributes #head { #private::any() } #hidden #companion),
        );
    };
    let (Body { twin, mut proof }, turbofish, inline) = (
        function.body(block, false, setting),
        function.turbofish(),
        inline(),
    );
    let search = match home {
        Home::Implementation(subject) if !setting.is_standard => {
            is_unhidden(subject, &function, owner)
        }
        _ => TokenStream::new(),
    };
    // Inside a function, rustc does not report that function's own mark.
    let moved = proof.as_mut().filter(|_| has_mark).map(std::mem::take);
    let companion = companion(&moved.unwrap_or_default());
    let host_attributes = host_attributes(attributes, proof.is_none());
    let host = function.host(
        proof.map(|proof| (block, quote!(#search #proof))),
        &quote!(#owner::#name #turbofish),
        &TokenStream::new(),
    );
    Ok(
        quote!(#host_attributes #own_mark #visibility #host #twin_attributes #inline #visibility #head #twin #hidden #companion),
    )
}

pub fn definition(mut item: ItemTrait, setting: Setting) -> Result<TokenStream> {
    let (private, no_lints, functions) = (private(), no_lints(), hiding::functions(&item));
    note_marked(&item.ident);
    let names = (!setting.is_standard).then(|| hiding::trait_macro(&item));
    let setting = setting.with(|it| {
        it.visit_generics(&item.generics);
        let types = item.items.iter().filter_map(|member| match member {
            TraitItem::Type(ty) => Some(&ty.bounds),
            _ => None,
        });
        (types.flatten().chain(&item.supertraits))
            .for_each(|bound| it.visit_type_param_bound(bound));
    });
    bound_for_twin(&mut item.generics)?;
    widen(&mut item.supertraits, &quote!(Self))?;
    item.supertraits.push(parse_quote!(#private::Val));
    item.colon_token = Some(Default::default());
    let (name, (_, generics, _)) = (&item.ident, item.generics.split_for_impl());
    let owner = quote!(<Self as #name #generics>);
    for member in &mut item.items {
        match member {
            TraitItem::Fn(function) => {
                let position = functions
                    .iter()
                    .take_while(|it| **it != function.sig.ident)
                    .count();
                *member = TraitItem::Verbatim(associated(
                    &function.attrs,
                    &TokenStream::new(),
                    &function.sig,
                    function.default.as_ref(),
                    &owner,
                    &Home::Trait(hiding::origin(name, &owner, position)),
                    setting,
                )?);
            }
            TraitItem::Type(ty) => {
                let name = &ty.ident;
                widen(&mut ty.bounds, &quote!(Self::#name))?;
                ty.bounds.push(parse_quote!(#private::Val));
                ty.colon_token = Some(Default::default());
            }
            TraitItem::Macro(call) => {
                return refuse(
                    call,
                    "`#[portable]` cannot see into this macro; put the whole trait inside the macro",
                );
            }
            _ => {}
        }
    }
    let mark = mark();
    item.items.push(TraitItem::Verbatim(quote! {
        #mark;
        #[doc(hidden)] type ThisImplIsNotMarkedPortable;
        #[doc(hidden)] #no_lints fn __search() {}
    }));
    Ok(
        quote!(#[allow(clippy::multiple_bound_locations, clippy::implied_bounds_in_impls)] #item #names),
    )
}

/// Spells `Self::Output` or `Self::Error` out, for use in another trait's `impl`.
struct Output<'a>(Option<&'a Type>);

impl VisitMut for Output<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match self.0 {
            Some(output)
                if matches!(
                    &*ty.to_token_stream().to_string(),
                    "Self :: Output" | "Self :: Error"
                ) =>
            {
                *ty = output.clone()
            }
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }
}

/// An `impl` of one of std's operator traits, or of `PartialEq`, `From` or `TryFrom`.
fn operator(
    mut item: ItemImpl,
    path: &Path,
    twin_trait: &TokenStream,
    output: Option<&Type>,
    setting: Setting,
) -> Result<TokenStream> {
    let subject = Subject::of(&item.self_ty, &item.generics);
    let operands = arguments(path).into_iter().filter_map(|argument| {
        if let syn::GenericArgument::Type(ty) = argument {
            Some(ty)
        } else {
            None
        }
    });
    if let Some(reference) = operands
        .chain([&*item.self_ty])
        .find(|ty| matches!(bare_type(ty), Type::Reference(_)))
    {
        return refuse(
            reference,
            "a kernel applies operators to values; implement this for the type itself, and derive `Copy`",
        );
    }
    let mut functions = item.items.iter_mut().filter_map(|member| {
        if let ImplItem::Fn(function) = member {
            Some(function)
        } else {
            None
        }
    });
    let (Some(written), None) = (functions.next(), functions.next()) else {
        return refuse(
            path,
            "a portable `impl` of this trait has its one required method; drop any other",
        );
    };
    let mut spelt = written.clone();
    Output(output).visit_impl_item_fn_mut(&mut spelt);
    let (private, function, trait_name) =
        (private(), Function::parse(&spelt.sig)?, last_name(path));
    let (mut parameters, Body { twin: body, proof }, mut site) = (
        function.parameters(),
        function.body(&spelt.block, false, setting),
        TokenStream::new(),
    );
    let name = match trait_name.as_str() {
        "Neg" | "Not" => format_ident!("__unary"),
        "PartialEq" => format_ident!("__equal"),
        "From" => format_ident!("__iso_from"),
        "TryFrom" => format_ident!("__iso_try_from"),
        _ => {
            let unused = hidden("site");
            parameters.push(quote!(#unused: &'static #private::Site));
            site = quote!(#private::NOWHERE,);
            format_ident!(
                "__op{}",
                if trait_name.ends_with("Assign") {
                    "_assign"
                } else {
                    ""
                }
            )
        }
    };
    // Of these traits' functions, only the conversions have twins that are found by their names.
    let (mut search, mut searching) = (TokenStream::new(), TokenStream::new());
    if let ("From" | "TryFrom", [source]) = (&*trait_name, &arguments(path)[..]) {
        let name = &function.signature.ident;
        search = subject.refuse(std::slice::from_ref(name));
        searching = is_unhidden(&subject, &function, &quote!(<Self as #path>));
        let proof = if name == "from" {
            "converts_values"
        } else {
            "attempts_values"
        };
        let proof = syn::Ident::new(proof, name.span());
        searching.extend(quote_spanned!(name.span()=> #private::#proof::<Self, #source, _>();));
    }
    let refused = proof.is_none();
    let host = function.host(
        proof.map(|proof| (&written.block, quote!(#searching #proof))),
        &quote!(<Self as #twin_trait>::#name),
        &site,
    );
    let (attributes, inline, no_lints, head) = (
        host_attributes(&written.attrs, refused),
        inline(),
        no_lints(),
        function.head(&name, &parameters),
    );
    *written = parse_quote!(#attributes #host);
    let failure = output.filter(|_| trait_name == "TryFrom").into_iter();
    let ((generics, _, bounds), ty) = (item.generics.split_for_impl(), &item.self_ty);
    Ok(quote! {
        #item
        #search

        #no_lints
        unsafe impl #generics #twin_trait for #ty #bounds {
            #(type Failure = #failure;)*
            #inline
            #head #body
        }
    })
}

pub fn implementation(mut item: ItemImpl, setting: Setting) -> Result<TokenStream> {
    let setting = setting.with(|it| it.visit_generics(&item.generics));
    let (subject, ty) = (
        Subject::of(&item.self_ty, &item.generics),
        item.self_ty.clone(),
    );
    bound_for_twin(&mut item.generics)?;
    item.attrs.push(
        parse_quote!(#[allow(clippy::multiple_bound_locations, clippy::implied_bounds_in_impls)]),
    );
    let (mut owner, mut home, mut imported) = (quote!(Self), Home::Type(&subject, &ty), None);
    if let Some((_, path, _)) = item.trait_.clone() {
        match last_name(&path).as_str() {
            // A twin takes `default()` from the host, and needs nothing of these markers.
            "Default" | "Copy" | "Eq" => return Ok(item.into_token_stream()),
            "Index" | "IndexMut" => return super::indexing::expand(&item, &path, setting),
            "PartialOrd" | "Ord" => {
                return refuse(
                    path,
                    "a kernel can only use an order that is derived; derive it, or give the type a method such as `is_less`",
                );
            }
            "Clone" | "Drop" | "Deref" | "DerefMut" | "Iterator" => {
                return refuse(
                    path,
                    "a kernel cannot use this trait; write a method, or derive `Clone` and `Copy`",
                );
            }
            _ => {}
        }
        let output = item.items.iter().find_map(|member| match member {
            ImplItem::Type(ty) if ty.ident == "Output" || ty.ident == "Error" => {
                Some(ty.ty.clone())
            }
            _ => None,
        });
        if let Some(twin_trait) =
            operator_twin(&path, &item.self_ty.to_token_stream(), output.as_ref())
        {
            return operator(item, &path, &twin_trait, output.as_ref(), setting);
        }
        (owner, home) = (quote!(<Self as #path>), Home::Implementation(&subject));
        let own = item.items.iter().filter_map(|member| match member {
            ImplItem::Fn(function) => Some(function.sig.ident.clone()),
            _ => None,
        });
        imported = (!setting.is_standard && may_be_unmarked(&path)).then(|| path.clone());
        let search = match setting.is_standard {
            true => quote!(
                type ThisImplIsNotMarkedPortable = ();
            ),
            false => hiding::of_implementation(
                &item,
                &path,
                &own.collect::<Vec<_>>(),
                imported.is_some(),
            ),
        };
        let mark = mark();
        item.items
            .push(ImplItem::Verbatim(quote!(#mark {} #search)));
    }
    for member in &mut item.items {
        match member {
            ImplItem::Fn(function) => {
                let visibility = function.vis.to_token_stream();
                *member = ImplItem::Verbatim(associated(
                    &function.attrs,
                    &visibility,
                    &function.sig,
                    Some(&function.block),
                    &owner,
                    &home,
                    setting,
                )?);
            }
            ImplItem::Macro(call) => {
                return refuse(
                    call,
                    "`#[portable]` cannot see into this macro; put the whole `impl` inside the macro",
                );
            }
            _ => {}
        }
    }
    Ok(match imported {
        Some(path) => hiding::with_imported_macro(&item, &path),
        None => item.into_token_stream(),
    })
}
