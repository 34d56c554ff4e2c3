//! What a launcher, or a struct's `bind`, takes for each kind of parameter.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{GenericArgument, Ident, Result, Type};

use crate::syntax::{hidden, is_capitalised, refuse};
use crate::twin::Nature;
use crate::types::{Array, bare_type, held, named, timeless, timeless_struct};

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
    /// A `&mut` of a struct that has outputs.
    Fields(Box<Type>),
    /// A slice, a view or segments. `stored` is what the caller's buffer holds.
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
            let is_struct = |path: &syn::TypePath| {
                (path.path.segments.last()).is_some_and(|it| is_capitalised(&it.ident))
            };
            if writable && matches!(bare_type(&reference.elem), Type::Path(path) if is_struct(path))
            {
                return Ok(Self::Fields(Box::new(timeless_struct(&held(
                    &reference.elem,
                )?))));
            } else if writable {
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
            Self::Fields(ty) => quote!(impl ::isotach::ArgumentMut<#ty>),
            Self::Memory {
                array,
                role,
                stored,
            } => {
                let rank = rank(array);
                let (borrow, data) = match role {
                    Role::Input => (quote!(&#lifetime), quote!(::isotach::Input<#stored, #rank>)),
                    _ => (
                        quote!(&#lifetime mut),
                        quote!(::isotach::Output<#stored, #rank>),
                    ),
                };
                match array.is_segments {
                    true => quote!(#borrow ::isotach::Segmented<impl #data>),
                    false => quote!(#borrow (impl #data + ?::core::marker::Sized)),
                }
            }
        }
    }

    /// What it is to the rule for writes, unless it is a value.
    pub fn nature(&self) -> Option<Nature> {
        Some(match self {
            Self::Value(_) => return None,
            Self::Fields(_) => Nature::Struct,
            Self::Memory { role, .. } if *role != Role::Output => Nature::Input,
            Self::Memory { array, .. } if array.is_segments => Nature::Segments,
            Self::Memory { array, .. } if array.rank.is_some() => Nature::View,
            Self::Memory { .. } => Nature::Slice,
        })
    }

    /// For segments, the statement that puts their values in the argument's name, and the name of their starts.
    pub fn split(&self, name: &Ident) -> Option<(TokenStream, Ident)> {
        let starts = hidden(format!("starts_of_{}", syn::ext::IdentExt::unraw(name)));
        let parts = match self {
            Self::Memory { array, .. } if !array.is_segments => return None,
            Self::Value(_) | Self::Fields(_) => return None,
            Self::Memory {
                role: Role::Input, ..
            } => quote!(::isotach::Segmented::__parts(#name)),
            Self::Memory { .. } => quote!(unsafe { ::isotach::Segmented::__parts_mut(#name) }),
        };
        Some((quote!(let (#name, #starts) = #parts;), starts))
    }

    /// The statements that pack the argument of that name. For a memory, `usage` is code for where the
    /// kernel touches it and whether it only writes it. For a struct, it gives those of the fields.
    pub fn pack(&self, name: &Ident, label: &str, usage: &TokenStream) -> TokenStream {
        let (packer, anywhere) = (
            hidden("packer"),
            quote!(::isotach::__private::Use::Anywhere),
        );
        let (array, role, stored) = match self {
            Self::Value(ty) => {
                return quote!(::isotach::Argument::<#ty>::__pack(&#name, #packer, #label););
            }
            Self::Fields(ty) => {
                return quote!(::isotach::ArgumentMut::<#ty>::__pack(&mut { #name }, #packer, #label, #usage););
            }
            Self::Memory {
                array,
                role,
                stored,
            } => (array, role, stored),
        };
        let shape = if array.rank.is_some() {
            "view"
        } else {
            "slice"
        };
        let reach = if array.is_segments {
            anywhere.clone()
        } else {
            quote!(#usage.0)
        };
        let (method, usage) = match role {
            Role::Input => (format_ident!("{shape}"), reach),
            Role::Output => (format_ident!("{shape}_mut"), quote!(#reach, #usage.1)),
            Role::Atomic => (format_ident!("atomic_{shape}"), TokenStream::new()),
        };
        let rank = array.rank.iter();
        let values = quote!(#packer.#method::<#stored #(, #rank)*>(#name, #label, #usage););
        match self.split(name) {
            Some((split, starts)) => {
                quote!({ #split #values #packer.slice(#starts, #label, #anywhere); })
            }
            None => values,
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
