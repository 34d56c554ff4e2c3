//! Ranges, and the steps of a place that take a range of a slice or the fields of a variant.

use proc_macro2::{Literal, Span, TokenStream};
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{Expr, ExprIndex, ExprRange, Ident, RangeLimits, Result, Type};

use super::Twin;
use super::ownership::Intent;
use super::place::{Lent, Place};
use crate::located::quote;
use crate::namesakes::is_own_type;
use crate::syntax::{attempt, bare, cx, last_name, name_of, site, text};
use crate::types::{arguments, bare_type};

/// A step of a place.
#[derive(Clone)]
pub enum Part {
    /// The elements in the range of that name.
    Range {
        range: Ident,
        site: TokenStream,
        span: Span,
    },
    /// The fields of the struct, or of the variant, whose name has that hash.
    Variant(Literal),
}

impl Part {
    pub fn range(range: Ident, span: Span, text: &str) -> Self {
        let site = site(span, text);
        Self::Range { range, site, span }
    }
}

/// Whether a type is one of std's ranges.
pub fn is_range_type(ty: &Type) -> bool {
    let names = [
        "Range",
        "RangeInclusive",
        "RangeFrom",
        "RangeTo",
        "RangeToInclusive",
    ];
    matches!(bare_type(ty), Type::Path(ty)
        if names.contains(&&*last_name(&ty.path)) && !arguments(&ty.path).is_empty() && !is_own_type(&ty.path))
}

/// The names in `let (a, b) = (x, y)` whose values pass a test.
pub fn members_that(local: &syn::Local, test: impl Fn(&Expr) -> bool) -> Vec<Ident> {
    let init = local.init.as_ref().map(|init| bare(&init.expr));
    match (&local.pat, init) {
        (syn::Pat::Tuple(names), Some(Expr::Tuple(values)))
            if names.elems.len() == values.elems.len() =>
        {
            (names.elems.iter().zip(&values.elems))
                .filter(|(_, value)| test(value))
                .filter_map(|(name, _)| Some(super::simple_name(name)?.ident.clone()))
                .collect()
        }
        _ => Vec::new(),
    }
}

impl Twin {
    /// Whether an expression is surely a range.
    pub(super) fn is_range(&self, expr: &Expr) -> bool {
        match bare(expr) {
            Expr::Range(_) => true,
            Expr::MethodCall(call) => call.method == "clone" && self.is_range(&call.receiver),
            other => (name_of(other).and_then(|name| self.find(name)))
                .is_some_and(|at| self.locals[at].is_range),
        }
    }

    /// Notes that the latest local is a range.
    pub fn mark_range(&mut self) {
        let local = self.locals.last_mut().expect("one was just declared");
        local.is_range = true;
    }

    /// A range as a value.
    pub(super) fn range(&mut self, range: &ExprRange) -> Result<TokenStream> {
        let is_closed = matches!(range.limits, RangeLimits::Closed(_));
        let ty = match (range.start.is_some(), range.end.is_some(), is_closed) {
            (true, true, false) => quote!(Range<_>),
            (true, true, true) => quote!(RangeInclusive<_>),
            (true, false, _) => quote!(RangeFrom<_>),
            (false, true, false) => quote!(RangeTo<_>),
            (false, true, true) => quote!(RangeToInclusive<_>),
            (false, false, _) => quote!(RangeFull),
        };
        let mut end = |end: &Option<Box<Expr>>| match end {
            Some(end) => self.inspect(end),
            None => Ok(quote!(__iso::blank())),
        };
        let (start, end) = (end(&range.start)?, end(&range.end)?);
        Ok(
            quote_spanned!(range.limits.span()=> <::core::ops::#ty as __iso::Interval>::__new::<__E>(#start, #end)),
        )
    }

    /// The place `slice[range]`.
    pub(super) fn range_place(
        &mut self,
        access: &ExprIndex,
        intent: Intent,
        setup: &mut TokenStream,
    ) -> Result<Place> {
        let place = self.place(&access.expr, intent, setup)?;
        let (value, range) = (self.value(&access.index)?, self.temporary("range"));
        setup.extend(quote!(let #range = #value;));
        let span = access.bracket_token.span.open();
        Ok(place.part(Part::range(range, span, &text(&access.expr))))
    }

    /// Steps from `at` to its part, which is lent as `&mut V` if there is an `after` to put it back in.
    pub(super) fn step_to_part(
        &mut self,
        part: &Part,
        at: &TokenStream,
        before: &mut TokenStream,
        after: Option<&mut TokenStream>,
    ) -> TokenStream {
        match (part, after) {
            (Part::Variant(name), None) => {
                quote_spanned!(name.span()=> (*(&#at).__fields::<#name>()))
            }
            (Part::Variant(name), Some(_)) => {
                quote_spanned!(name.span()=> (*(&mut #at).__fields_mut::<#name>()))
            }
            (Part::Range { range, site, span }, after) => {
                let (cx, part) = (cx(), self.temporary("part"));
                let taken = attempt(quote_spanned!(*span=> __iso::part(&#at, &#range, #site, #cx)));
                before.extend(quote!(let mut #part = #taken;));
                if let Some(after) = after {
                    *after = quote!(__iso::Sequence::__restore(&mut #at, &#part); #after);
                }
                quote!(#part)
            }
        }
    }

    /// Assigns to a place a copy of it that has been changed. The copy of a range has all of an array in
    /// it, but only the range is written.
    pub(super) fn write_back(&mut self, place: &Place, copy: &TokenStream) -> TokenStream {
        if !place.is_range() {
            return self.write(place, copy);
        }
        let Lent {
            before,
            reference,
            after,
        } = self.open(place);
        let cx = cx();
        let written = attempt(quote!(__iso::copy_from_slice::twin(#reference, &#copy, #cx)));
        quote!(#before #written; #after)
    }
}
