//! Types and bounds as a twin spells them.
//!
//! A twin holds a shared reference as the value itself, and a slice or a view as a handle with no
//! lifetime.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{
    GenericArgument, GenericParam, Generics, Lifetime, Path, PathArguments, Result, Token, Type,
    TypeParamBound, WherePredicate, parse_quote,
};

use crate::namesakes::is_own_type;
use crate::syntax::{OPERATORS, code, last_name, private, refuse};

/// The type inside any parentheses.
pub fn bare_type(mut ty: &Type) -> &Type {
    loop {
        ty = match ty {
            Type::Paren(inner) => &inner.elem,
            Type::Group(inner) => &inner.elem,
            _ => return ty,
        }
    }
}

/// The generic arguments of a path's last name.
pub fn arguments(path: &Path) -> Vec<&GenericArgument> {
    match path.segments.last().map(|segment| &segment.arguments) {
        Some(PathArguments::AngleBracketed(list)) => list.args.iter().collect(),
        _ => Vec::new(),
    }
}

/// The generic arguments of a type, if it has that name.
pub fn named<'a>(ty: &'a Type, name: &str) -> Option<Vec<&'a GenericArgument>> {
    match bare_type(ty) {
        Type::Path(ty) if last_name(&ty.path) == name => Some(arguments(&ty.path)),
        _ => None,
    }
}

/// A slice, a view or segments.
pub struct Array<'a> {
    pub element: &'a Type,
    /// A view's.
    pub rank: Option<&'a GenericArgument>,
    pub is_segments: bool,
}

impl<'a> Array<'a> {
    /// Reads `[T]`, `View<T, N>` or `Segments<T>`.
    pub fn parse(ty: &'a Type) -> Option<Self> {
        let is_own = || matches!(bare_type(ty), Type::Path(ty) if is_own_type(&ty.path));
        let (view, segments) = (
            named(ty, "View"),
            named(ty, "Segments").filter(|_| !is_own()),
        );
        let (element, rank) = match (bare_type(ty), view.as_deref(), segments.as_deref()) {
            (Type::Slice(slice), ..) => (&*slice.elem, None),
            (_, Some(&[GenericArgument::Type(element), rank]), _) => (element, Some(rank)),
            (.., Some(&[GenericArgument::Type(element)])) => (element, None),
            _ => return None,
        };
        Some(Self {
            element,
            rank,
            is_segments: segments.is_some(),
        })
    }

    /// What the caller's buffer holds: its element, or what is inside that if it is an `Atomic`.
    pub fn stored(&self) -> &'a Type {
        match named(self.element, "Atomic").as_deref() {
            Some([GenericArgument::Type(stored)]) => stored,
            _ => self.element,
        }
    }

    /// Its handle's type, with one of the library's kinds of access.
    pub fn handle(&self, access: &str) -> Type {
        let (private, access) = (private(), code(access));
        // The launcher trusts this name, so a user's own `Atomic` must not reach the twin.
        let element = match named(self.element, "Atomic").as_deref() {
            Some([stored]) => quote!(::isotach::Atomic<#stored>),
            _ => self.element.to_token_stream(),
        };
        match self.rank {
            None if self.is_segments => parse_quote!(#private::Ragged<#element, #access>),
            None => parse_quote!(#private::Slice<#element, #access>),
            Some(rank) => parse_quote!(#private::Grid<#element, #rank, #access>),
        }
    }
}

/// The slice or view that a type is a shared reference to.
pub fn shared_array(ty: &Type) -> Option<&Type> {
    match bare_type(ty) {
        Type::Reference(to) if to.mutability.is_none() && Array::parse(&to.elem).is_some() => {
            Some(&to.elem)
        }
        _ => None,
    }
}

/// The element of the slice that a type is a shared reference to.
pub fn shared_slice(ty: &Type) -> Option<&Type> {
    match shared_array(ty).map(bare_type) {
        Some(Type::Slice(slice)) => Some(&slice.elem),
        _ => None,
    }
}

/// The twin's type for a value of `ty`.
pub fn held(ty: &Type) -> Result<Type> {
    struct Holder(Result<()>);

    impl VisitMut for Holder {
        fn visit_type_mut(&mut self, ty: &mut Type) {
            let refusal = match &*ty {
                Type::Reference(to) if to.mutability.is_some() => {
                    "`&mut` can only be a parameter's whole type here; pass the value and return the new one"
                }
                Type::Reference(to) => {
                    *ty = Array::parse(&to.elem)
                        .map_or_else(|| (*to.elem).clone(), |array| array.handle("READ_ONLY"));
                    return self.visit_type_mut(ty);
                }
                Type::TraitObject(_) => {
                    "a kernel cannot call through `dyn`; use a generic parameter with a portable trait"
                }
                Type::BareFn(_) => {
                    "a kernel cannot hold a function pointer; use a generic parameter with a portable trait"
                }
                Type::Ptr(_) => "a kernel cannot hold a raw pointer; use a slice and an index",
                Type::Path(path)
                    if ["i128", "u128", "char", "str"]
                        .iter()
                        .any(|name| path.path.is_ident(name)) =>
                {
                    "a kernel cannot hold this type; use integers up to 64 bits, `f32`, `f64` or `bool`"
                }
                _ => return visit_mut::visit_type_mut(self, ty),
            };
            if self.0.is_ok() {
                self.0 = refuse(&*ty, refusal);
            }
        }
    }

    let (mut ty, mut holder) = (ty.clone(), Holder(Ok(())));
    holder.visit_type_mut(&mut ty);
    holder.0.map(|()| ty)
}

/// A path whose generic arguments are the twin's.
pub fn held_path(path: &Path) -> Result<Path> {
    let mut path = path.clone();
    for segment in &mut path.segments {
        if let PathArguments::AngleBracketed(list) = &mut segment.arguments {
            for argument in &mut list.args {
                if let GenericArgument::Type(ty) = argument {
                    *ty = held(ty)?;
                }
            }
        }
    }
    Ok(path)
}

/// Makes every lifetime `'static`.
pub struct Static;

impl VisitMut for Static {
    fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
        *lifetime = Lifetime::new("'static", lifetime.span());
    }
}

/// The same type for `'static`, even where its lifetimes are elided.
pub fn timeless(ty: &Type) -> Type {
    let mut ty = ty.clone();
    Static.visit_type_mut(&mut ty);
    match bare_type(&ty) {
        Type::Path(path)
            if !path.path.get_ident().is_some_and(|name| {
                crate::syntax::is_primitive(name) || name.to_string().len() == 1
            }) =>
        {
            timeless_struct(&ty)
        }
        _ => ty,
    }
}

/// The same for a type that is surely no type parameter, and whose written lifetimes are `'static`.
pub fn timeless_struct(ty: &Type) -> Type {
    let private = private();
    parse_quote!(<fn(&'static ()) -> #ty as #private::Returns>::Type)
}

/// The same generics with no lifetimes and no defaults.
pub fn without_lifetimes(generics: &Generics) -> Generics {
    let mut generics = generics.clone();
    generics.params = generics
        .params
        .into_iter()
        .filter(|param| !matches!(param, GenericParam::Lifetime(_)))
        .collect();
    for param in &mut generics.params {
        match param {
            GenericParam::Type(param) => (param.eq_token, param.default) = (None, None),
            GenericParam::Const(param) => (param.eq_token, param.default) = (None, None),
            GenericParam::Lifetime(_) => {}
        }
    }
    Static.visit_generics_mut(&mut generics);
    generics
}

/// The names of the type and const parameters.
pub fn names(generics: &Generics) -> Vec<&syn::Ident> {
    let names = generics.params.iter().filter_map(|param| match param {
        GenericParam::Type(param) => Some(&param.ident),
        GenericParam::Const(param) => Some(&param.ident),
        GenericParam::Lifetime(_) => None,
    });
    names.collect()
}

/// The twin's trait for one of std's operator traits on `subject`. `output` is its `Output`.
pub fn operator_twin(
    path: &Path,
    subject: &TokenStream,
    output: Option<&Type>,
) -> Option<TokenStream> {
    let (private, name) = (private(), last_name(path));
    let operand = arguments(path)
        .into_iter()
        .find_map(|argument| match argument {
            GenericArgument::Type(ty) => Some(ty.to_token_stream()),
            _ => None,
        });
    let operand = operand.as_ref().unwrap_or(subject);
    let binary = |name: &str| {
        OPERATORS
            .iter()
            .find(|(operator, _)| *operator == name)
            .map(|(_, name)| code(name))
    };
    if let Some(code) = name.strip_suffix("Assign").and_then(binary) {
        return Some(quote!(#private::OpAssign<#code, #operand>));
    }
    if let (Some(code), Some(output)) = (binary(&name), output) {
        return Some(quote!(#private::Op<#code, #operand, #output>));
    }
    match (name.as_str(), output) {
        ("Neg" | "Not", Some(output)) => {
            let code = code(&name.to_uppercase());
            Some(quote!(#private::UnaryOp<#code, #output>))
        }
        ("PartialEq" | "Eq", _) => Some(quote!(#private::Equal)),
        ("PartialOrd", _) => Some(quote!(#private::Ordered)),
        ("Ord", _) => Some(quote!(#private::Total)),
        ("TryFrom", Some(_)) => Some(quote!(#private::Attempted<#operand>)),
        ("From", _) => Some(quote!(#private::Converted<#operand>)),
        _ => None,
    }
}

/// Adds the twin's form of each of std's operator bounds.
pub fn widen(
    bounds: &mut Punctuated<TypeParamBound, Token![+]>,
    subject: &TokenStream,
) -> Result<()> {
    let mut added: Vec<TypeParamBound> = Vec::new();
    for bound in bounds.iter() {
        let TypeParamBound::Trait(bound) = bound else {
            continue;
        };
        if matches!(last_name(&bound.path).as_str(), "Fn" | "FnMut" | "FnOnce") {
            return refuse(
                bound,
                "only a portable function can take a closure, as a parameter of its own; here, take a type that implements a `#[portable]` trait",
            );
        }
        let output = arguments(&bound.path)
            .into_iter()
            .find_map(|argument| match argument {
                GenericArgument::AssocType(binding) if binding.ident == "Output" => {
                    Some(&binding.ty)
                }
                _ => None,
            });
        added.extend(operator_twin(&bound.path, subject, output).map(|twin| parse_quote!(#twin)));
    }
    bounds.extend(added);
    Ok(())
}

/// Says of each type parameter that a twin can hold it, and can use the operators that it has.
pub fn bound_for_twin(generics: &mut Generics) -> Result<()> {
    let private = private();
    let mut predicates: Vec<WherePredicate> = Vec::new();
    let in_where_clause = generics.where_clause.is_some();
    for param in generics.type_params_mut() {
        let name = param.ident.to_token_stream();
        widen(&mut param.bounds, &name)?;
        // Clippy objects to a parameter that is bounded in two places.
        if in_where_clause && param.bounds.is_empty() {
            predicates.push(parse_quote!(#name: #private::Val));
        } else {
            param.bounds.push(parse_quote!(#private::Val));
        }
    }
    if let Some(clause) = &mut generics.where_clause {
        for predicate in &mut clause.predicates {
            if let WherePredicate::Type(predicate) = predicate {
                widen(
                    &mut predicate.bounds,
                    &predicate.bounded_ty.to_token_stream(),
                )?;
            }
        }
        clause.predicates.extend(predicates);
    }
    Ok(())
}
