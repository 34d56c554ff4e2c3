//! The iterators whose items can each be found from the number of a step.

use proc_macro2::TokenStream;
use syn::spanned::Spanned;
use syn::{Expr, ExprMethodCall, Ident, RangeLimits, Result};

use super::item::Item;
use super::iterate::cut_of;
use super::ownership::Intent;
use super::part::Part;
use super::place::{Lent, Place};
use super::{Kind, Twin};
use crate::located::quote;
use crate::syntax::{attempt, bare, cx, site, text};

/// An iterator whose items can each be found from the number of a step.
#[derive(Clone)]
pub struct Steps {
    /// The name of the library's `Walk`.
    pub walk: Ident,
    pub item: Item,
    /// The names of its ends, if it is a plain `a..b`, which counts in its own type.
    ends: Option<(Ident, Ident)>,
}

impl Steps {
    /// The counter of a loop that it drives, and how to get an item from that counter's number.
    pub fn counter(&self) -> (TokenStream, Item) {
        let (cx, walk) = (cx(), &self.walk);
        match &self.ends {
            Some((from, to)) => (quote!(__iso::count(&#from, &#to, #cx)), Item::Step),
            None => (quote!((&#walk).count(#cx)), self.item.clone()),
        }
    }

    pub fn reversed(self) -> Self {
        let item = Item::Moved {
            function: quote!(__iso::Walk::reverse),
            by: self.walk.clone(),
            inner: Box::new(self.item),
        };
        Self {
            walk: self.walk,
            item,
            ends: None,
        }
    }
}

/// The site of a `step_by` that is given zero.
pub fn zero_step(call: &ExprMethodCall) -> TokenStream {
    site(call.method.span(), "`step_by` was given a step of zero")
}

impl Twin {
    /// Evaluates an iterator that has no adapters.
    pub(super) fn steps(&mut self, expr: &Expr, setup: &mut TokenStream) -> Result<Steps> {
        let (cx, mut ends) = (cx(), None);
        let (steps, item) = match bare(expr) {
            Expr::Range(range) if range.start.is_some() && range.end.is_some() => {
                let ((from, to), inclusive) = (
                    self.ends(range, setup)?,
                    matches!(range.limits, RangeLimits::Closed(_)),
                );
                let steps = quote!(__iso::Walk::range::<#inclusive, _>(&#from, &#to, #cx));
                ends = (!inclusive).then(|| (from.clone(), to));
                (steps, Item::Number(from))
            }
            Expr::MethodCall(call)
                if call.args.is_empty() && (call.method == "iter" || call.method == "iter_mut") =>
            {
                self.all_elements(&call.receiver, call.method == "iter_mut", setup)?
            }
            Expr::MethodCall(call) if cut_of(call).is_some() => self.pieces(call, setup)?,
            Expr::Reference(reference) => {
                self.all_elements(&reference.expr, reference.mutability.is_some(), setup)?
            }
            other if matches!(self.kind_of(other), Some(Kind::Alias(_) | Kind::Exclusive)) => {
                self.all_elements(other, true, setup)?
            }
            other => self.walked_value(other, setup)?,
        };
        let walk = self.temporary("walk");
        setup.extend(quote!(let #walk = #steps;));
        Ok(Steps { walk, item, ends })
    }

    /// A copy of a place's present value.
    fn copied(&mut self, place: &Place, setup: &mut TokenStream) -> Place {
        let (value, copy) = (self.read(place), self.temporary("copy"));
        setup.extend(quote!(let #copy = #value;));
        Place::of(&copy)
    }

    /// The steps and the items of a value.
    fn walked_value(
        &mut self,
        expr: &Expr,
        setup: &mut TokenStream,
    ) -> Result<(TokenStream, Item)> {
        let (cx, mut of) = (cx(), self.place(expr, Intent::Read, setup)?);
        if of.constant().is_some() {
            return self.all_elements(expr, false, setup);
        } else if of.changeable {
            of = self.copied(&of, setup);
        }
        let Lent {
            before, reference, ..
        } = self.borrow(&of);
        let walk = quote::quote_spanned!(expr.span()=> __iso::Iterable::__walk(#reference, #cx));
        Ok((
            quote!({ #before #walk }),
            Item::Yielded(of, site(expr.span(), &text(expr))),
        ))
    }

    /// The steps and the items of `windows`, `chunks` and their kin.
    fn pieces(
        &mut self,
        call: &ExprMethodCall,
        setup: &mut TokenStream,
    ) -> Result<(TokenStream, Item)> {
        let (cx, cut, exclusive) = (
            cx(),
            cut_of(call),
            call.method.to_string().ends_with("_mut"),
        );
        let intent = if exclusive {
            Intent::Update
        } else {
            Intent::Read
        };
        let mut of = self.place(&call.receiver, intent, setup)?;
        if !exclusive {
            // Each piece of a local array holds all of it, so that is read once.
            of = self.copied(&of, setup);
        }
        let (length, size, pieces) = (
            self.length_of(&of),
            self.keep(&call.args[0], setup)?,
            self.temporary("pieces"),
        );
        let site = site(
            call.method.span(),
            &format!("`{}` was given a size of zero", call.method),
        );
        let checked =
            attempt(quote!(__iso::Pieces::new(__iso::Cut::#cut, &#length, &#size, #site, #cx)));
        setup.extend(quote!(let #pieces = #checked;));
        let item = Item::Element {
            of,
            pieces: Some(pieces.clone()),
            exclusive,
            span: call.method.span(),
            text: text(&call.receiver),
        };
        Ok((quote!((&#pieces).walk(#cx)), item))
    }

    /// `remainder` of `chunks_exact`.
    pub(super) fn remainder(&mut self, item: &Item) -> Option<TokenStream> {
        let Item::Element {
            of,
            pieces: Some(pieces),
            span,
            text,
            ..
        } = item
        else {
            return None;
        };
        let (cx, range) = (cx(), self.temporary("range"));
        let value = self.read(&of.clone().part(Part::range(range.clone(), *span, text)));
        Some(quote!({ let #range = (&#pieces).remainder(#cx); #value }))
    }

    fn length_of(&mut self, place: &Place) -> TokenStream {
        let cx = cx();
        if let Some(table) = place.constant() {
            return quote!(__iso::lit(&__iso::Table::__elements(&#table).len(), #cx));
        }
        let Lent {
            before, reference, ..
        } = self.borrow(place);
        quote!({ #before __iso::Sequence::__length(#reference) })
    }

    /// The steps and the items of [`Twin::elements`].
    fn all_elements(
        &mut self,
        expr: &Expr,
        exclusive: bool,
        setup: &mut TokenStream,
    ) -> Result<(TokenStream, Item)> {
        let (cx, (length, item)) = (cx(), self.elements(expr, exclusive, setup)?);
        Ok((quote!(__iso::Walk::length(&#length, #cx)), item))
    }

    /// The length and the elements of an array, a slice or a range of one, by `&mut` or by `&`.
    fn elements(
        &mut self,
        expr: &Expr,
        exclusive: bool,
        setup: &mut TokenStream,
    ) -> Result<(TokenStream, Item)> {
        let cx = cx();
        if let Expr::Index(access) = bare(expr)
            && let Expr::Range(range) = bare(&access.index)
        {
            let (length, inner) = self.elements(&access.expr, exclusive, setup)?;
            let (from, to) = self.bounds(range, &length, setup)?;
            let site = site(access.bracket_token.span.open(), &text(&access.expr));
            let count = self.temporary("count");
            let checked = attempt(quote!(__iso::sub_range(&#length, &#from, &#to, #site, #cx)));
            setup.extend(quote!(let #count = #checked;));
            let item = Item::Moved {
                function: quote!(__iso::advance),
                by: from,
                inner: Box::new(inner),
            };
            return Ok((quote!(#count), item));
        }
        let intent = if exclusive {
            Intent::Update
        } else {
            Intent::Read
        };
        let mut of = self.place(expr, intent, setup)?;
        if !exclusive && of.changeable && self.copies_sources {
            of = self.copied(&of, setup);
        }
        let length = self.length_of(&of);
        let item = Item::Element {
            of,
            pieces: None,
            exclusive,
            span: expr.span(),
            text: text(expr),
        };
        Ok((length, item))
    }

    /// Applies an adapter to the steps, if it needs no more than those, and says whether it has.
    /// `other` is what a `zip` is given, if that too is only steps.
    pub(super) fn adapt_steps(
        &mut self,
        steps: &mut Steps,
        call: &ExprMethodCall,
        other: Option<&Steps>,
        setup: &mut TokenStream,
    ) -> Result<bool> {
        let (cx, walk, inner) = (cx(), &steps.walk, Box::new(steps.item.clone()));
        let moved = |function, by, inner| Item::Moved {
            function,
            by,
            inner,
        };
        let (adapted, item) = match (call.method.to_string().as_str(), call.args.first(), other) {
            ("cloned", None, _) => (quote!(#walk), Item::Cloned(inner)),
            ("enumerate", None, _) => (quote!(#walk), Item::Pair(Box::new(Item::Step), inner)),
            (
                "zip",
                _,
                Some(Steps {
                    walk: other, item, ..
                }),
            ) => (
                quote!((&#walk).zip(&#other, #cx)),
                Item::Pair(inner, Box::new(item.clone())),
            ),
            ("take", Some(count), _) => {
                let count = self.keep(count, setup)?;
                (
                    quote!((&#walk).zip(&__iso::Walk::length(&#count, #cx), #cx)),
                    *inner,
                )
            }
            ("skip", Some(count), _) => {
                let by = self.keep(count, setup)?;
                (
                    quote!((&#walk).skip(&#by, #cx)),
                    moved(quote!(__iso::advance), by, inner),
                )
            }
            ("step_by", Some(step), _) => {
                let (by, site) = (self.keep(step, setup)?, zero_step(call));
                let adapted = attempt(quote!((&#walk).step_by(&#by, #site, #cx)));
                (adapted, moved(quote!(__iso::stride), by, inner))
            }
            _ => return Ok(false),
        };
        let walk = self.temporary("walk");
        setup.extend(quote!(let #walk = #adapted;));
        *steps = Steps {
            walk,
            item,
            ends: None,
        };
        Ok(true)
    }
}
