//! A team's loops and scratch.

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{Expr, ExprMethodCall, Ident, Pat, RangeLimits, Result};

use super::inference::ascribe;
use super::{Kind, Nature, Twin};
use crate::located::quote;
use crate::syntax::{attempt, bare, cx, hidden, refuse, site};
use crate::types::Array;

/// The names of a closure's indices, and whether they are the parts of an array.
fn index_names(pattern: &Pat) -> Result<(Vec<Option<&Ident>>, bool)> {
    fn name(pattern: &Pat) -> Result<Option<&Ident>> {
        match pattern {
            Pat::Wild(_) => Ok(None),
            Pat::Ident(name)
                if name.mutability.is_none() && name.by_ref.is_none() && name.subpat.is_none() =>
            {
                Ok(Some(&name.ident))
            }
            _ => refuse(
                pattern,
                "an index is a plain name, which says what is owned and cannot be `mut`; copy it with `let` to change it",
            ),
        }
    }

    match pattern {
        Pat::Type(typed) => index_names(&typed.pat),
        Pat::Slice(axes) => Ok((axes.elems.iter().map(name).collect::<Result<_>>()?, true)),
        single => Ok((vec![name(single)?], false)),
    }
}

impl Twin {
    /// Declares the item's indices, given a reference to its four.
    pub fn declare_indices(
        &mut self,
        pattern: &Pat,
        rank: Option<usize>,
        item: &Ident,
    ) -> Result<TokenStream> {
        let (names, split) = index_names(pattern)?;
        let bind = |(axis, name): (usize, Option<&Ident>)| {
            let value = match rank.filter(|_| !split) {
                None => quote!(#item.__rep[#axis]),
                Some(rank) => {
                    let axes = 0..rank;
                    quote!(__iso::array([#(#item.__rep[#axes]),*]))
                }
            };
            self.bind_index(name, &value)
        };
        let bindings = names.into_iter().enumerate().map(bind).collect();
        if let Some(rank) = rank.filter(|_| !split) {
            let name = self.indices.remove(0);
            self.indices = (0..rank).map(|axis| format!("{name}[{axis}]")).collect();
            self.has_whole_index = true;
        }
        bindings
    }

    /// Evaluates a loop's extent, and its start if it is a range.
    fn extent(&mut self, expr: &Expr, setup: &mut TokenStream) -> Result<(Ident, Option<Ident>)> {
        match bare(expr) {
            Expr::Range(range) if matches!(range.limits, RangeLimits::HalfOpen(_)) => {
                let (cx, (from, to), count) =
                    (cx(), self.ends(range, setup)?, self.temporary("count"));
                setup.extend(quote!(let #count = __iso::distance(&#from, &#to, #cx);));
                Ok((count, Some(from)))
            }
            other => Ok((self.keep(other, setup)?, None)),
        }
    }

    /// The twin of a closure that takes an index, and `extra` more arguments.
    fn team_closure(
        &mut self,
        expr: &Expr,
        start: Option<&Ident>,
        extra: usize,
    ) -> Result<TokenStream> {
        let closure = match bare(expr) {
            Expr::Closure(closure) if closure.inputs.len() == 1 + extra => closure,
            _ => {
                return refuse(
                    expr,
                    format!(
                        "write this closure in place, as `|index{}| …`",
                        ", before".repeat(extra)
                    ),
                );
            }
        };
        let (cx, index, (names, split)) = (
            cx(),
            self.temporary("index"),
            index_names(&closure.inputs[0])?,
        );
        let others: Vec<Ident> = (0..extra).map(|_| self.temporary("before")).collect();
        self.open_team_closure(
            names
                .iter()
                .map(|name| name.map_or("_".to_owned(), ToString::to_string))
                .collect(),
        );
        self.loops += 1;
        let body = self.scoped(|twin| {
            // Each axis must have its name here, or two of the closure's calls would own one element.
            let axes = names.len();
            let mut bindings = match split {
                true => quote_spanned!(closure.inputs[0].span()=> let __axes = #index; let _: &__iso::V<__E, [usize; #axes]> = __axes;),
                false => TokenStream::new(),
            };
            for (axis, name) in names.iter().enumerate() {
                let Some(name) = name else { continue };
                let value = match start {
                    _ if split => quote!(#index.__rep[#axis]),
                    Some(start) => quote!(__iso::advance(&#start, #index, #cx)),
                    None => quote!(*#index),
                };
                twin.declare(name, Kind::TeamIndex(axis))?;
                bindings.extend(twin.define(&value));
            }
            for (pattern, value) in closure.inputs.iter().skip(1).zip(&others) {
                bindings.extend(twin.bind(pattern, &quote!((*#value)), false)?);
            }
            twin.closure_body(closure)
                .map(|body| quote!(#bindings ::core::result::Result::Ok(#body)))
        })?;
        self.loops -= 1;
        self.close_team_closure(&closure.body)?;
        Ok(quote!(#[inline] |#index, #(#others,)* #cx| { #body }))
    }

    pub(super) fn team_call(&mut self, call: &ExprMethodCall) -> Result<TokenStream> {
        if self.team_closure.is_some() {
            return refuse(
                &call.method,
                "a team's loops do not nest; give the outer one more axes, or write a `for` here",
            );
        }
        let (cx, span, mut setup) = (cx(), call.method.span(), TokenStream::new());
        let run = match (
            call.method.to_string().as_str(),
            &call.args.iter().collect::<Vec<_>>()[..],
        ) {
            ("for_each", [extent, body]) => {
                let (extent, start) = self.extent(extent, &mut setup)?;
                let body = self.team_closure(body, start.as_ref(), 0)?;
                quote_spanned!(span=> __iso::team_for_each(&#extent, #cx, #body))
            }
            ("reduce", [reducer, extent, value]) => {
                let (reducer, (extent, start)) = (
                    self.keep(reducer, &mut setup)?,
                    self.extent(extent, &mut setup)?,
                );
                let (value, site) = (
                    self.team_closure(value, start.as_ref(), 0)?,
                    site(span, "`team.reduce` has too many indices to count"),
                );
                quote_spanned!(span=> __iso::team_reduce(&#reducer, &#extent, #site, #cx, #value))
            }
            ("scan", [reducer, extent, value, then]) => {
                let (reducer, (extent, start)) = (
                    self.keep(reducer, &mut setup)?,
                    self.extent(extent, &mut setup)?,
                );
                let (value, then) = (
                    self.team_closure(value, start.as_ref(), 0)?,
                    self.team_closure(then, start.as_ref(), 1)?,
                );
                let site = site(span, "team.scan");
                quote_spanned!(span=> __iso::team_scan(&#reducer, &#extent, #site, #cx, #value, #then))
            }
            (name @ ("scratch" | "atomic_scratch"), [_, _]) => {
                return refuse(
                    &call.method,
                    format!("give scratch a name: `let mut name = team.{name}(shape, value);`"),
                );
            }
            _ => {
                return refuse(
                    &call.method,
                    "a team has `for_each(extent, f)`, `reduce(reducer, extent, f)`, `scan(reducer, extent, f, g)`, `scratch(shape, value)` and `atomic_scratch(shape, value)`",
                );
            }
        };
        let (run, result) = (attempt(run), hidden("result"));
        Ok(quote!({ #setup let #result = #run; #result }))
    }

    /// `let name = team.scratch(shape, value);`, if that is what `init` makes it.
    pub(super) fn scratch(
        &mut self,
        name: &Ident,
        pattern: &Pat,
        init: &Expr,
    ) -> Result<Option<TokenStream>> {
        let call = match bare(init) {
            Expr::MethodCall(call)
                if (call.method == "scratch" || call.method == "atomic_scratch")
                    && call.args.len() == 2
                    && matches!(self.kind_of(&call.receiver), Some(Kind::Team)) =>
            {
                call
            }
            _ => return Ok(None),
        };
        if self.loops > 0 {
            return refuse(
                &call.method,
                "scratch lasts as long as the team, so declare it before any loop",
            );
        }
        let (cx, mut setup) = (cx(), TokenStream::new());
        let (shape, value) = (
            self.keep(&call.args[0], &mut setup)?,
            self.keep(&call.args[1], &mut setup)?,
        );
        if let Pat::Type(typed) = pattern
            && let Some(view) = Array::parse(&typed.ty)
        {
            setup.extend(ascribe(&quote!(&#value), view.stored())?);
        }
        let (span, site) = (
            call.method.span(),
            site(call.method.span(), &name.to_string()),
        );
        let (function, nature) = match call.method == "scratch" {
            true => ("team_scratch", Nature::Scratch),
            false => ("team_atomic_scratch", Nature::Input),
        };
        let function = Ident::new(function, span);
        let scratch =
            attempt(quote_spanned!(span=> __iso::#function(&#shape, &#value, #site, #cx)));
        self.declare_memory(name, nature)?;
        setup.extend(self.define(&scratch));
        Ok(Some(setup))
    }
}
