//! A portable function's signature, and its twin's.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{FnArg, Generics, Ident, Pat, Result, ReturnType, Signature, Type, parse_quote};

use super::callable::{Callable, rebound};
use crate::located::{self, at};
use crate::syntax::{cx, hidden, private, refuse};
use crate::twin::{refuse_cfg_in_signature, simple_name};
use crate::types::{
    Array, bare_type, bound_for_twin, held, named, names, shared_array, shared_slice, widen,
};

pub fn refuse_qualifiers(signature: &Signature) -> Result<()> {
    match (signature.asyncness, signature.unsafety, &signature.abi) {
        (Some(token), ..) => refuse(
            token,
            "kernel code cannot be `async`; drop it, since a launch does not wait anyway",
        ),
        (_, Some(token), _) => refuse(token, "kernel code is safe Rust; drop the `unsafe`"),
        (.., Some(abi)) => refuse(
            abi,
            "kernel code has no ABI; drop the `extern`, and call it from a wrapper",
        ),
        _ => refuse_cfg_in_signature(signature),
    }
}

/// Turns each `impl Trait` into one more of these generic parameters.
pub struct Namer<'a>(pub &'a mut Generics);

impl VisitMut for Namer<'_> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        if let Type::ImplTrait(anonymous) = ty {
            let (name, bounds) = (
                format_ident!("Impl{}", self.0.params.len()),
                &anonymous.bounds,
            );
            self.0.params.push(parse_quote!(#name: #bounds));
            *ty = parse_quote!(#name);
        }
    }
}

/// Turns each `impl Trait` among the parameters into a generic parameter.
pub fn name_anonymous_types(signature: &mut Signature) {
    for input in &mut signature.inputs {
        Namer(&mut signature.generics).visit_fn_arg_mut(input);
    }
}

/// Adds the twin's bounds to each `impl Trait`.
struct Anonymous(Result<()>);

impl VisitMut for Anonymous {
    fn visit_type_impl_trait_mut(&mut self, ty: &mut syn::TypeImplTrait) {
        let private = private();
        self.0 = std::mem::replace(&mut self.0, Ok(())).and(widen(&mut ty.bounds, &quote!(_)));
        ty.bounds.push(parse_quote!(#private::Val));
    }

    fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
        visit_mut::visit_type_reference_mut(self, reference);
        if let Type::ImplTrait(ty) = &*reference.elem {
            *reference.elem = parse_quote!((#ty));
        }
    }
}

#[derive(Clone, PartialEq)]
pub enum Passing {
    Value,
    Shared,
    Exclusive,
    /// A shared slice or view.
    Array,
    /// `&mut [T]` or `&mut View`, which in a kernel is a local array or the item's own row.
    Elements,
    /// A closure.
    Code,
}

pub struct Input {
    /// Its name in the host's version.
    pub host: Ident,
    pub pattern: Pat,
    pub passing: Passing,
    /// The twin's type.
    pub ty: Type,
    pub callable: Option<Callable>,
}

impl Passing {
    pub fn is_exclusive(&self) -> bool {
        matches!(self, Self::Exclusive | Self::Elements)
    }
}

impl Input {
    fn parse(position: usize, input: &FnArg, generics: &Generics) -> Result<Self> {
        let (pattern, ty): (Pat, &Type) = match input {
            FnArg::Typed(input) => ((*input.pat).clone(), &input.ty),
            FnArg::Receiver(receiver) => {
                let (mutability, ident) = (
                    receiver.mutability.filter(|_| receiver.reference.is_none()),
                    Ident::from(receiver.self_token),
                );
                (
                    Pat::Ident(syn::PatIdent {
                        attrs: Vec::new(),
                        by_ref: None,
                        mutability,
                        ident,
                        subpat: None,
                    }),
                    &receiver.ty,
                )
            }
        };
        let callable = Callable::of_type(ty, generics)?;
        let (passing, twin) = match bare_type(ty) {
            _ if callable.is_some() => (Passing::Code, closure_type(callable.as_ref())),
            _ if named(ty, "Team").is_some() => {
                return refuse(
                    ty,
                    "a team can only be used in the kernel itself; give the helper the work of one index",
                );
            }
            Type::Reference(to) if to.mutability.is_some() => match Array::parse(&to.elem) {
                Some(array) if array.is_segments => {
                    return refuse(
                        ty,
                        "a helper cannot take whole segments, whose other rows other items write; take one row as `&mut [T]`",
                    );
                }
                Some(view) if view.rank.is_some() => {
                    let (private, shared) = (private(), view.handle("READ_ONLY"));
                    (Passing::Elements, parse_quote!(#private::Owned<#shared>))
                }
                Some(Array { element, .. }) => {
                    let (private, element) = (private(), plain(element)?);
                    let ty = parse_quote!(impl #private::Sequence<Item = #element>);
                    (Passing::Elements, ty)
                }
                None => (Passing::Exclusive, plain(&to.elem)?),
            },
            _ if shared_array(ty).is_some() => (Passing::Array, shared_handle(ty)?),
            Type::Reference(to) => (Passing::Shared, plain(&to.elem)?),
            _ => (Passing::Value, plain(ty)?),
        };
        let host = simple_name(&pattern).map_or_else(
            || hidden(format!("input{position}")),
            |name| name.ident.clone(),
        );
        Ok(Self {
            host,
            pattern,
            passing,
            ty: twin,
            callable: callable.map(|(callable, _)| callable),
        })
    }
}

/// The twin's type for a closure, given the name of its type if that has one.
fn closure_type(closure: Option<&(Callable, Option<&Ident>)>) -> Type {
    let (callable, name) = closure.expect("it is a closure");
    let bound = callable.bound();
    name.map_or_else(|| parse_quote!(impl #bound), |name| parse_quote!(#name))
}

/// The twin's type for a shared view or slice. A local array can stand for a slice.
fn shared_handle(ty: &Type) -> Result<Type> {
    let private = private();
    match shared_slice(ty) {
        Some(element) => held(element).map(|it| parse_quote!(impl #private::Sequence<Item = #it>)),
        None => held(ty),
    }
}

/// A type that the host's version can hand over as it is, because it holds no reference.
pub fn plain(ty: &Type) -> Result<Type> {
    let twin = held(ty)?;
    if twin.to_token_stream().to_string() != ty.to_token_stream().to_string() {
        return refuse(
            ty,
            "here a portable function can only have a reference to a whole slice or view; use the value, or a `#[portable]` struct of slices",
        );
    }
    Ok(twin)
}

/// Whether a result is a reference to a value, or an `Option` of one.
pub fn lends(ty: &Type) -> bool {
    match named(ty, "Option").as_deref() {
        Some([syn::GenericArgument::Type(payload)]) => lends(payload),
        _ => matches!(bare_type(ty), Type::Reference(_)) && shared_array(ty).is_none(),
    }
}

/// A function whose signature has the bounds that its twin needs.
pub struct Function {
    pub signature: Signature,
    pub inputs: Vec<Input>,
    /// The twin's.
    pub output: Type,
    /// The twin's, in which each closure has the twin's bound.
    pub generics: Generics,
    /// The generic parameters that are closures.
    pub closures: Vec<(Ident, Callable)>,
}

impl Function {
    pub fn parse(signature: &Signature) -> Result<Self> {
        refuse_qualifiers(signature)?;
        let (written, mut closures) = (&signature.generics, Vec::new());
        let (mut signature, mut anonymous) = (signature.clone(), Anonymous(Ok(())));
        for param in written.type_params() {
            let name = param.ident.clone();
            closures.extend(Callable::of_generic(&name, written)?.map(|it| (name, it)));
        }
        // No twin holds a closure, so those are put aside.
        for (name, _) in &closures {
            rebound(&mut signature.generics, name, &Generics::default());
        }
        bound_for_twin(&mut signature.generics)?;
        let mut generics = signature.generics.clone();
        for (name, callable) in &closures {
            let bound = callable.bound();
            rebound(&mut generics, name, &parse_quote!(<#name: #bound>));
            rebound(&mut signature.generics, name, written);
        }
        for input in &mut signature.inputs {
            if !matches!(input, FnArg::Typed(it) if Callable::of_type(&it.ty, written)?.is_some()) {
                anonymous.visit_fn_arg_mut(input);
            }
        }
        anonymous.0?;
        let inputs = signature
            .inputs
            .iter()
            .enumerate()
            .map(|(k, input)| Input::parse(k, input, written))
            .collect::<Result<_>>()?;
        let mut output = match &signature.output {
            ReturnType::Default => parse_quote!(()),
            ReturnType::Type(_, ty) if matches!(bare_type(ty), Type::ImplTrait(_)) => {
                return refuse(
                    ty,
                    "a portable function cannot return `impl Trait`; name the type",
                );
            }
            ReturnType::Type(_, ty) if shared_array(ty).is_some() || lends(ty) => held(ty)?,
            ReturnType::Type(_, ty) => plain(ty)?,
        };
        Unelide.visit_type_mut(&mut output);
        Ok(Self {
            signature,
            inputs,
            output,
            generics,
            closures,
        })
    }

    pub fn names(&self) -> Vec<Ident> {
        (0..self.inputs.len())
            .map(|k| hidden(format!("parameter{k}")))
            .collect()
    }

    /// The types of the twin's parameters, but for the executor.
    pub fn types(&self) -> Vec<TokenStream> {
        let private = private();
        let ty = |Input { passing, ty, .. }: &Input| {
            let mutability = passing.is_exclusive().then(|| quote!(mut));
            match passing {
                Passing::Code => quote!(#ty),
                _ => quote!(&#mutability #private::V<__E, #ty>),
            }
        };
        self.inputs.iter().map(ty).collect()
    }

    /// The twin's parameters, but for the executor.
    pub fn parameters(&self) -> Vec<TokenStream> {
        let named = self.names().into_iter().zip(self.types());
        named.map(|(name, ty)| quote!(#name: #ty)).collect()
    }

    /// A twin's signature, with this function's generics and result.
    pub fn head(&self, name: &Ident, parameters: &[TokenStream]) -> TokenStream {
        let (private, cx, output) = (private(), cx(), &self.output);
        let (generics, bounds) = (self.generics.params.iter(), &self.generics.where_clause);
        at(
            self.signature.ident.span(),
            || located::quote!(fn #name<#(#generics,)* __E: #private::Exec>(#(#parameters,)* #cx: &mut __E) -> #private::Flow<#private::V<__E, #output>> #bounds),
        )
    }

    /// `::<…>` for calling the twin.
    pub fn turbofish(&self) -> TokenStream {
        let is_closure = |name: &Ident| self.closures.iter().any(|(it, _)| it == name);
        let names = names(&self.generics).into_iter();
        let names = names.map(|name| {
            if is_closure(name) {
                quote!(_)
            } else {
                quote!(#name)
            }
        });
        quote!(::<#(#names,)* _>)
    }
}

/// A twin's result borrows nothing, so its elided lifetimes can be any.
struct Unelide;

impl VisitMut for Unelide {
    fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
        if lifetime.ident == "_" {
            *lifetime = syn::Lifetime::new("'static", lifetime.span());
        }
    }
}
