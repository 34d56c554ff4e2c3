//! An iterator's items: how each is found from the number of its step, and how it is bound to a pattern.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::{Ident, Pat, Result, Type};

use super::Twin;
use super::part::Part;
use super::place::{Lent, Place};
use crate::located::{parse_quote, quote};
use crate::syntax::{attempt, cx, refuse};
use crate::types::bare_type;

/// How to get an item from the number of its step.
#[derive(Clone)]
pub enum Item {
    /// Count on from that number.
    Number(Ident),
    /// An element, or with the name of the library's `Pieces` a range of them.
    Element {
        of: Place,
        pieces: Option<Ident>,
        exclusive: bool,
        span: Span,
        text: String,
    },
    /// An item of a value that the library knows how to walk, and the site for its checks.
    Yielded(Place, TokenStream),
    /// The inner iterator's item, at the step that a function of the library maps this one to.
    Moved {
        function: TokenStream,
        by: Ident,
        inner: Box<Item>,
    },
    Step,
    Cloned(Box<Item>),
    Pair(Box<Item>, Box<Item>),
    /// It has been bound to a local, which may be a `&mut`.
    Named(Ident, bool),
}

impl Item {
    /// Whether it holds a `&mut`.
    fn is_exclusive(&self) -> bool {
        match self {
            Self::Element { exclusive, .. } | Self::Named(_, exclusive) => *exclusive,
            Self::Moved { inner, .. } | Self::Cloned(inner) => inner.is_exclusive(),
            Self::Pair(first, second) => first.is_exclusive() || second.is_exclusive(),
            Self::Number(_) | Self::Step | Self::Yielded(..) => false,
        }
    }
}

/// An item that has been named, as an expression in kernel code.
impl ToTokens for Item {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(match self {
            Self::Named(name, _) => quote!(#name),
            Self::Pair(first, second) => quote!((#first, #second)),
            _ => unreachable!("a stage is only given items that have names"),
        });
    }
}

impl Twin {
    /// The place of an [`Item::Element`] at a step, and the statement that finds it.
    fn element_at(&mut self, item: &Item, step: &Ident) -> (Place, TokenStream) {
        let Item::Element {
            of,
            pieces,
            span,
            text,
            ..
        } = item
        else {
            unreachable!("only an element has a place")
        };
        let Some(pieces) = pieces else {
            return (
                of.clone().index(step.clone(), *span, text),
                TokenStream::new(),
            );
        };
        let (cx, range) = (cx(), self.temporary("range"));
        let statement = quote!(let #range = (&#pieces).piece(&#step, #cx););
        (of.clone().part(Part::range(range, *span, text)), statement)
    }

    /// Binds the item at a step to a local, or each `&mut` in it to one of its own.
    pub(super) fn name_item(
        &mut self,
        item: &Item,
        step: &Ident,
        code: &mut TokenStream,
    ) -> Result<Item> {
        match item {
            Item::Moved {
                function,
                by,
                inner,
            } => {
                let (step, statement) = self.moved(function, by, step);
                code.extend(statement);
                self.name_item(inner, &step, code)
            }
            Item::Pair(first, second) if item.is_exclusive() => Ok(Item::Pair(
                Box::new(self.name_item(first, step, code)?),
                Box::new(self.name_item(second, step, code)?),
            )),
            _ => {
                let name = self.stage_name();
                code.extend(self.bind_item(&parse_quote!(#name), item, step)?);
                Ok(Item::Named(name, item.is_exclusive()))
            }
        }
    }

    /// The inner step of an [`Item::Moved`]: its name, and the statement that gives it.
    fn moved(&mut self, function: &TokenStream, by: &Ident, step: &Ident) -> (Ident, TokenStream) {
        let (cx, inner) = (cx(), self.temporary("step"));
        (
            inner.clone(),
            quote!(let #inner = #function(&#by, &#step, #cx);),
        )
    }

    pub(super) fn bind_item(
        &mut self,
        pattern: &Pat,
        item: &Item,
        step: &Ident,
    ) -> Result<TokenStream> {
        match (item, pattern) {
            (
                Item::Moved {
                    function,
                    by,
                    inner,
                },
                _,
            ) => {
                let (step, statement) = self.moved(function, by, step);
                self.bind_item(pattern, inner, &step)
                    .map(|bindings| quote!(#statement #bindings))
            }
            (Item::Pair(..), Pat::Type(typed)) if item.is_exclusive() => {
                let mut pattern = (*typed.pat).clone();
                if let (Pat::Tuple(pair), Type::Tuple(types)) = (&mut pattern, bare_type(&typed.ty))
                {
                    for (part, ty) in pair.elems.iter_mut().zip(&types.elems) {
                        *part = Pat::Type(parse_quote!(#part: #ty));
                    }
                }
                self.bind_item(&pattern, item, step)
            }
            (Item::Pair(first, second), Pat::Tuple(pair))
                if pair.elems.len() == 2
                    && !pair.elems.iter().any(|it| matches!(it, Pat::Rest(_))) =>
            {
                let (first, second) = (
                    self.bind_item(&pair.elems[0], first, step)?,
                    self.bind_item(&pair.elems[1], second, step)?,
                );
                Ok(quote!(#first #second))
            }
            (
                Item::Element {
                    exclusive: true, ..
                },
                _,
            ) => {
                let (place, statement) = self.element_at(item, step);
                self.alias(pattern, place)
                    .map(|alias| quote!(#statement #alias))
            }
            (Item::Named(name, true), _) => self.lines(&parse_quote!({ let #pattern = #name; })),
            _ if item.is_exclusive() => refuse(
                pattern,
                "in a kernel, each `&mut` of an item needs a name of its own; write the pattern as `(a, b)`",
            ),
            _ => {
                let (value, name) = (self.item_value(item, step)?, self.temporary("item"));
                self.bind(pattern, &quote!(#name), false)
                    .map(|bindings| quote!(let #name = #value; #bindings))
            }
        }
    }

    fn item_value(&mut self, item: &Item, step: &Ident) -> Result<TokenStream> {
        let cx = cx();
        Ok(match item {
            Item::Step => quote!(#step),
            Item::Named(name, _) => self.value(&parse_quote!(#name))?,
            Item::Cloned(inner) => {
                let value = self.item_value(inner, step)?;
                attempt(quote!(__iso::cloned::twin(&(#value), #cx)))
            }
            Item::Number(from) => quote!(__iso::advance(&#from, &#step, #cx)),
            Item::Element { .. } => {
                let (place, statement) = self.element_at(item, step);
                let value = self.read(&place);
                quote!({ #statement #value })
            }
            Item::Yielded(of, site) => {
                let Lent {
                    before, reference, ..
                } = self.borrow(of);
                let value = attempt(quote!(__iso::Iterable::__at(#reference, &#step, #site, #cx)));
                quote!({ #before #value })
            }
            Item::Moved {
                function,
                by,
                inner,
            } => {
                let (step, statement) = self.moved(function, by, step);
                let value = self.item_value(inner, &step)?;
                quote!({ #statement #value })
            }
            Item::Pair(first, second) => {
                let (first, second) = (
                    self.item_value(first, step)?,
                    self.item_value(second, step)?,
                );
                quote!(__iso::tuple((#first, #second), #cx))
            }
        })
    }
}
