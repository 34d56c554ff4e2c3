//! What a pattern is matched against, and the patterns whose names are `&mut`s of its parts.
//!
//! A pattern is always tested on a copy of the value. Such a name is then bound to a place, as `let r = &mut …` is.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Expr, ExprMethodCall, Ident, Pat, Result, Type};

use super::Twin;
use super::inference::ascribe;
use super::ownership::Intent;
use super::part::Part;
use super::pattern::{Access, is_constant, names, parts, state_type};
use super::place::Place;
use crate::located::{moved, parse_quote, quote};
use crate::namesakes::is_own_method;
use crate::syntax::{bare, cx, refuse};
use crate::types::{Array, bare_type};

/// How a plain name in a pattern binds.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Value,
    Exclusive,
    /// The value is an `Option` of a `&mut`, whose target is the place.
    Payload,
}

pub struct Subject {
    /// The name of its value.
    pub value: Ident,
    place: Option<(Place, Mode)>,
}

impl Subject {
    /// Its value, on the present line.
    pub fn tokens(&self) -> TokenStream {
        moved(&self.value).into_token_stream()
    }
}

fn has_ref_mut(pattern: &Pat) -> bool {
    (names(pattern).iter()).any(|name| name.by_ref.is_some() && name.mutability.is_some())
}

impl Twin {
    /// Evaluates what these patterns are to match.
    pub(super) fn subject<'a>(
        &mut self,
        expr: &Expr,
        patterns: impl Iterator<Item = &'a Pat> + Clone,
        setup: &mut TokenStream,
    ) -> Result<Subject> {
        let binds = patterns.clone().any(|it| !names(it).is_empty());
        let place = match bare(expr) {
            Expr::MethodCall(call)
                if call.method == "as_mut" && call.args.is_empty() && !is_own_method(call) =>
            {
                Some((
                    self.place(&call.receiver, Intent::Update, setup)?,
                    Mode::Exclusive,
                ))
            }
            Expr::MethodCall(call)
                if ["get_mut", "first_mut", "last_mut"]
                    .iter()
                    .any(|it| call.method == it)
                    && !is_own_method(call) =>
            {
                return self.optional_element(call, setup);
            }
            Expr::Path(_) if !binds => None,
            _ => match self.exclusive(expr, setup)? {
                Some(place) => Some((place, Mode::Exclusive)),
                None if patterns.clone().any(has_ref_mut) => {
                    Some((self.place(expr, Intent::Update, setup)?, Mode::Value))
                }
                None => None,
            },
        };
        match place {
            Some((place, mode)) => Ok(self.subject_at(place, mode, setup)),
            None => Ok(Subject {
                value: self.keep(expr, setup)?,
                place: None,
            }),
        }
    }

    /// A place as a subject.
    pub(super) fn subject_at(
        &mut self,
        mut place: Place,
        mode: Mode,
        setup: &mut TokenStream,
    ) -> Subject {
        if place.temporary {
            let lent = self.open(&place);
            setup.extend([lent.before, lent.after]);
            place.temporary = false;
        }
        let (copy, value) = (self.read(&place), self.temporary("subject"));
        setup.extend(quote!(let #value = #copy;));
        Subject {
            value,
            place: Some((place, mode)),
        }
    }

    /// `get_mut`, `first_mut` or `last_mut`.
    fn optional_element(
        &mut self,
        call: &ExprMethodCall,
        setup: &mut TokenStream,
    ) -> Result<Subject> {
        let [whole, index] = ["whole", "index"].map(|role| self.temporary(role));
        let receiver = &call.receiver;
        let position: Expr = match call.args.first() {
            Some(position) => position.clone(),
            None if call.method == "first_mut" => parse_quote!(0),
            None => parse_quote!(#whole.len() - 1),
        };
        setup.extend(self.lines(&parse_quote!({
            let #whole = &mut (#receiver);
            let #index: ::core::primitive::usize = #position;
        }))?);
        let value = self.keep(&parse_quote!(#whole.get(#index)), setup)?;
        let place = self.place(&parse_quote!(#whole[#index]), Intent::Update, setup)?;
        Ok(Subject {
            value,
            place: Some((place, Mode::Payload)),
        })
    }

    /// Statements that bind the names of a pattern that the subject has matched.
    pub(super) fn bind_subject(
        &mut self,
        pattern: &Pat,
        subject: &Subject,
        refutable: bool,
    ) -> Result<TokenStream> {
        let Some((place, mode)) = &subject.place else {
            return self.bind(pattern, &subject.tokens(), refutable);
        };
        self.has_split |= names(pattern).len() > 1;
        self.bind_place(pattern, &subject.tokens(), place, *mode)
    }

    fn bind_place(
        &mut self,
        pattern: &Pat,
        value: &TokenStream,
        place: &Place,
        mut mode: Mode,
    ) -> Result<TokenStream> {
        let mut statements = match pattern {
            _ if names(pattern).is_empty() => return self.bind(pattern, value, true),
            Pat::TupleStruct(some) if mode == Mode::Payload && some.elems.len() == 1 => {
                return self.bind_place(
                    &some.elems[0],
                    &quote!(#value.__rep.1),
                    place,
                    Mode::Exclusive,
                );
            }
            _ if mode == Mode::Payload => {
                return refuse(
                    pattern,
                    "a kernel cannot hold an `Option` of a `&mut`; match it with `Some(name)` at once",
                );
            }
            Pat::Or(_) => {
                return refuse(
                    pattern,
                    "in a kernel, only an arm of a `match` or an `if let` can bind a `&mut` with `|`",
                );
            }
            Pat::Reference(to) if to.mutability.is_none() => {
                return self.bind(pattern, value, true);
            }
            Pat::Reference(_) => {
                mode = Mode::Value;
                TokenStream::new()
            }
            Pat::Type(typed) => match bare_type(&typed.ty) {
                Type::Reference(to) if Array::parse(&to.elem).is_some() => TokenStream::new(),
                Type::Reference(to) => ascribe(&quote!(&#value), &to.elem)?,
                ty => ascribe(&quote!(&#value), ty)?,
            },
            Pat::Ident(name) if !is_constant(name) => match (name.by_ref, name.mutability, mode) {
                (Some(_), Some(_), _) | (None, None, Mode::Exclusive) => {
                    let name = &name.ident;
                    self.alias(&parse_quote!(#name), place.clone())?
                }
                _ => self.bind_name(name, value)?,
            },
            _ => state_type(pattern, value)?,
        };
        for (part, access) in parts(pattern)? {
            let place = self.part_of_place(place.clone(), &access, value, part, &mut statements);
            statements.extend(self.bind_place(part, &access.of(value), &place, mode)?);
        }
        Ok(statements)
    }

    /// That part of a place, whose value is `value`.
    fn part_of_place(
        &mut self,
        place: Place,
        access: &Access,
        value: &TokenStream,
        pattern: &Pat,
        setup: &mut TokenStream,
    ) -> Place {
        let (cx, span) = (cx(), pattern.span());
        let mut keep = |code: TokenStream| {
            let name = self.temporary("index");
            setup.extend(quote!(let #name = #code;));
            name
        };
        let (from_start, from_end) = (
            |k| quote!(__iso::lit(&#k, #cx)),
            |k| quote!(__iso::from_end(&#value, #k, #cx)),
        );
        match access {
            Access::Same => place,
            Access::Field(member) => place.field(member.clone()),
            Access::Member(key, member) => {
                place.part(Part::Variant(key.clone())).field(member.clone())
            }
            Access::Element(k) => place.index(keep(from_start(k)), span, "a pattern"),
            Access::FromEnd(k) => place.index(keep(from_end(k)), span, "a pattern"),
            Access::Rest(before, after) => {
                let (start, end) = (from_start(before), from_end(after));
                let range =
                    keep(quote!(<::core::ops::Range<_> as __iso::Interval>::__new(#start, #end)));
                place.part(Part::range(range, span, "a pattern"))
            }
        }
    }

    /// `let (front, back) = slice.split_at_mut(middle);`, if the statement is that.
    pub(super) fn split_at_mut(
        &mut self,
        pattern: &Pat,
        init: &Expr,
    ) -> Result<Option<TokenStream>> {
        let (Pat::Tuple(pair), Expr::MethodCall(call)) = (pattern, bare(init)) else {
            return Ok(None);
        };
        if call.method != "split_at_mut"
            || call.args.len() != 1
            || pair.elems.len() != 2
            || is_own_method(call)
        {
            return Ok(None);
        }
        self.has_split = true;
        let [whole, middle] = ["whole", "middle"].map(|role| self.temporary(role));
        let (receiver, position, front, back) = (
            &call.receiver,
            &call.args[0],
            &pair.elems[0],
            &pair.elems[1],
        );
        self.lines(&parse_quote!({
            let #whole = &mut (#receiver);
            let #middle: ::core::primitive::usize = #position;
            let _ = &#whole[#middle..];
            let #front = &mut #whole[..#middle];
            let #back = &mut #whole[#middle..];
        }))
        .map(Some)
    }
}
