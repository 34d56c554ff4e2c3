//! A portable function's parameters that are closures.
//!
//! Its twin takes a closure with the form of a free function's twin, as the library's `lang::callable` says.

use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{
    Generics, Ident, PathArguments, Result, ReturnType, Token, Type, TypeParamBound,
    WherePredicate, parse_quote,
};

use super::function::{Passing, plain};
use crate::syntax::{hidden, last_name, private, refuse};
use crate::types::{Array, bare_type, held, named, shared_array};

type Bounds = Punctuated<TypeParamBound, Token![+]>;

/// What a bound of `Fn`, `FnMut` or `FnOnce` says.
#[derive(Clone)]
pub struct Callable {
    /// How each argument is passed, and the twin's type for it.
    pub parameters: Vec<(Passing, Type)>,
    result: Type,
    is_once: bool,
    /// A function pointer's type that meets the bound.
    pub pointer: Type,
}

fn parameter(ty: &Type) -> Result<(Passing, Type)> {
    Ok(match bare_type(ty) {
        _ if shared_array(ty).is_some() => (Passing::Array, held(ty)?),
        Type::Reference(to) if Array::parse(&to.elem).is_some() => {
            return refuse(
                ty,
                "a kernel's closure cannot take a slice or a view by `&mut`; take `&mut [T; N]`, or return the value",
            );
        }
        Type::Reference(to) if to.mutability.is_some() => (Passing::Exclusive, plain(&to.elem)?),
        Type::Reference(to) => (Passing::Shared, plain(&to.elem)?),
        _ => (Passing::Value, plain(ty)?),
    })
}

impl Callable {
    fn of(bounds: &Bounds) -> Result<Option<Self>> {
        let traits = bounds.iter().filter_map(|bound| match bound {
            TypeParamBound::Trait(bound) => Some(bound),
            _ => None,
        });
        let calling =
            traits
                .clone()
                .find_map(|bound| match &bound.path.segments.last()?.arguments {
                    PathArguments::Parenthesized(signature) => Some((bound, signature)),
                    _ => None,
                });
        let Some((bound, signature)) = calling else {
            return Ok(None);
        };
        let kind = last_name(&bound.path);
        let mut copying = traits.filter(|it| matches!(&*last_name(&it.path), "Copy" | "Clone"));
        if let Some(copying) = copying.next().filter(|_| kind != "Fn") {
            return refuse(
                copying,
                "a kernel cannot copy a closure that may change what it holds; pass `&mut` of it instead",
            );
        }
        let result = match &signature.output {
            ReturnType::Type(_, ty) => plain(ty)?,
            ReturnType::Default => parse_quote!(()),
        };
        let (lifetimes, inputs) = (&bound.lifetimes, &signature.inputs);
        Ok(Some(Self {
            parameters: inputs.iter().map(parameter).collect::<Result<_>>()?,
            pointer: parse_quote!(#lifetimes fn(#inputs) -> #result),
            result,
            is_once: kind == "FnOnce",
        }))
    }

    /// What the generics say of the type parameter of that name, if it is a closure.
    pub fn of_generic(name: &Ident, generics: &Generics) -> Result<Option<Self>> {
        let inline = generics.type_params().filter(|it| it.ident == *name);
        let predicates = generics.where_clause.iter().flat_map(|it| &it.predicates);
        let stated = predicates.filter_map(|predicate| bounds_on(predicate, name));
        let all = inline.map(|it| &it.bounds).chain(stated);
        Self::of(&all.flatten().cloned().collect())
    }

    /// What a parameter's type says, if it is a closure or a reference to one, and that closure's own name.
    pub fn of_type<'a>(
        ty: &'a Type,
        generics: &Generics,
    ) -> Result<Option<(Self, Option<&'a Ident>)>> {
        Ok(match bare_type(ty) {
            Type::Reference(to) => return Self::of_type(&to.elem, generics),
            Type::ImplTrait(anonymous) => Self::of(&anonymous.bounds)?.map(|it| (it, None)),
            Type::Path(path) => match path.path.get_ident() {
                Some(name) => Self::of_generic(name, generics)?.map(|it| (it, Some(name))),
                None => None,
            },
            _ => None,
        })
    }

    /// The types of the arguments as an executor is lent them.
    fn lent(&self, executor: &TokenStream) -> Vec<TokenStream> {
        let private = private();
        let lent = |(passing, ty): &(Passing, Type)| {
            let mutability = passing.is_exclusive().then(|| quote!(mut));
            quote!(&#mutability #private::V<#executor, #ty>)
        };
        self.parameters.iter().map(lent).collect()
    }

    /// The twin's bound.
    pub fn bound(&self) -> TypeParamBound {
        let (private, lent, result) = (private(), self.lent(&quote!(__E)), &self.result);
        parse_quote!(::core::ops::FnMut(#(#lent,)* &mut __E) -> #private::Flow<#private::V<__E, #result>>)
    }

    /// The host's closure of that name, as its twin takes it.
    pub fn lifted(&self, host: &Ident) -> TokenStream {
        let (private, function, result) = (private(), hidden("function"), hidden("result"));
        let scalar = quote!(#private::Scalar);
        let (mut names, mut passed) = (Vec::new(), Vec::new());
        let (mut lowered, mut lifted) = (TokenStream::new(), TokenStream::new());
        for (k, (passing, _)) in self.parameters.iter().enumerate() {
            let (name, plain) = (hidden(format!("lent{k}")), hidden(format!("plain{k}")));
            lowered.extend(match passing {
                Passing::Array => {
                    quote!(let #plain = unsafe { #private::Borrowed::__restore(#name) };)
                }
                _ => quote!(let mut #plain = unsafe { #private::Val::__lower(&*#name) };),
            });
            passed.push(match passing {
                Passing::Shared => quote!(&#plain),
                Passing::Exclusive => quote!(&mut #plain),
                _ => quote!(#plain),
            });
            if *passing == Passing::Exclusive {
                lifted.extend(quote!(*#name = #private::Val::__lift(&#plain);));
            }
            names.push(name);
        }
        let (kept, called) = match self.is_once {
            true => (
                quote!(::core::option::Option::Some(#host)),
                quote!(::core::option::Option::unwrap(::core::option::Option::take(&mut #function))),
            ),
            false => (quote!(#host), quote!(#function)),
        };
        let (lent, output) = (self.lent(&scalar), &self.result);
        quote!({
            let mut #function = #kept;
            move |#(#names: #lent,)* _: &mut #scalar| -> #private::Flow<#private::V<#scalar, #output>> {
                #lowered
                let #result = (#called)(#(#passed),*);
                #lifted
                ::core::result::Result::Ok(#private::Val::__lift(&#result))
            }
        })
    }
}

/// The bounds that a predicate puts on the type parameter of that name.
fn bounds_on<'a>(predicate: &'a WherePredicate, name: &Ident) -> Option<&'a Bounds> {
    match predicate {
        WherePredicate::Type(it) if named(&it.bounded_ty, &name.to_string()).is_some() => {
            Some(&it.bounds)
        }
        _ => None,
    }
}

/// Replaces all the bounds on the type parameter of that name with those that it has in `source`.
pub fn rebound(generics: &mut Generics, name: &Ident, source: &Generics) {
    let inline = source.type_params().find(|it| it.ident == *name);
    for param in generics.type_params_mut().filter(|it| it.ident == *name) {
        param.bounds = inline.map(|it| it.bounds.clone()).unwrap_or_default();
    }
    if let Some(clause) = &mut generics.where_clause {
        let own = std::mem::take(&mut clause.predicates).into_iter();
        let stated = source.where_clause.iter().flat_map(|it| &it.predicates);
        clause.predicates = (own.filter(|it| bounds_on(it, name).is_none()))
            .chain(stated.filter(|it| bounds_on(it, name).is_some()).cloned())
            .collect();
    }
}
