//! What a launcher, or a struct's `bind`, takes for each kind of parameter.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{GenericArgument, Ident, Result, Type};

use crate::syntax::refuse;
use crate::types::{Array, bare_type, held, named, timeless};

/// How a kernel uses a slice or a view.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Input,
    Output,
    Atomic,
}

/// A kernel's parameter, or a field of a struct of slices.
pub enum Parameter<'a> {
    /// Read by value. The type is the twin's.
    Value(Box<Type>),
    /// A slice or a view. `stored` is what the caller's buffer holds.
    Memory {
        array: Array<'a>,
        role: Role,
        stored: &'a Type,
    },
}

impl<'a> Parameter<'a> {
    pub fn parse(ty: &'a Type) -> Result<Self> {
        if Array::parse(ty).is_some() {
            return refuse(
                ty,
                "take a slice or a view by reference: `&` to read it, or `&mut` to write it",
            );
        }
        let Type::Reference(reference) = bare_type(ty) else {
            return Ok(Self::Value(Box::new(timeless(&held(ty)?))));
        };
        let writable = reference.mutability.is_some();
        let Some(array) = Array::parse(&reference.elem) else {
            if writable {
                return refuse(
                    ty,
                    "every item would write this one value; use `&mut [T]`, `&[Atomic<T>]`, or return it with `reduce = …`",
                );
            }
            return Self::parse(&reference.elem);
        };
        held(array.element)?;
        let (role, stored) = match named(array.element, "Atomic").as_deref() {
            Some(_) if writable => {
                return refuse(
                    ty,
                    "atomics are shared between items; write `&`, not `&mut`",
                );
            }
            Some([GenericArgument::Type(stored)]) => (Role::Atomic, stored),
            _ => (
                if writable { Role::Output } else { Role::Input },
                array.element,
            ),
        };
        Ok(Self::Memory {
            array,
            role,
            stored,
        })
    }

    /// The type that the caller passes, borrowed for `lifetime`.
    pub fn passed(&self, lifetime: &TokenStream) -> TokenStream {
        match self {
            Self::Value(ty) if lifetime.is_empty() => quote!(impl ::isotach::Argument<#ty>),
            Self::Value(ty) => quote!(impl ::isotach::Argument<#ty> + #lifetime),
            Self::Memory {
                array,
                role,
                stored,
            } => {
                let rank = rank(array);
                match role {
                    Role::Input => {
                        quote!(&#lifetime (impl ::isotach::Input<#stored, #rank> + ?::core::marker::Sized))
                    }
                    _ => {
                        quote!(&#lifetime mut (impl ::isotach::Output<#stored, #rank> + ?::core::marker::Sized))
                    }
                }
            }
        }
    }
}

/// A slice's or a view's number of axes.
pub fn rank(array: &Array) -> TokenStream {
    array.rank.map_or(quote!(1), ToTokens::to_token_stream)
}

/// How often the tokens hold that name.
pub fn occurrences(tokens: TokenStream, name: &Ident) -> usize {
    let count = |token| match token {
        proc_macro2::TokenTree::Ident(ident) => usize::from(ident == *name),
        proc_macro2::TokenTree::Group(group) => occurrences(group.stream(), name),
        _ => 0,
    };
    tokens.into_iter().map(count).sum()
}

/// Whether the tokens hold that name.
pub fn mentions(tokens: TokenStream, name: &Ident) -> bool {
    occurrences(tokens, name) > 0
}

/// Says of each type parameter in one of the `stored` types that buffers can hold it.
pub fn bound_as_elements(generics: &mut syn::Generics, stored: &[TokenStream]) {
    let names: Vec<Ident> = generics
        .type_params()
        .map(|param| param.ident.clone())
        .collect();
    for name in names {
        // A bound on a whole tuple or struct would hide its fields from the twin.
        let projection = format!("{name} ::");
        let holds =
            |ty: &TokenStream| mentions(ty.clone(), &name) && !ty.to_string().contains(&projection);
        let projections = stored
            .iter()
            .filter(|ty| ty.to_string().starts_with(&projection));
        let own = stored.iter().any(holds).then(|| name.to_token_stream());
        for ty in projections.chain(&own) {
            generics
                .make_where_clause()
                .predicates
                .push(syn::parse_quote!(#ty: ::isotach::Element));
        }
    }
}
