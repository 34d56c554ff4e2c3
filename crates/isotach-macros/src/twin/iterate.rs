//! `for` loops, over ranges, arrays and slices and through the common adapters.

use proc_macro2::TokenStream;
use syn::spanned::Spanned;
use syn::{Expr, ExprForLoop, ExprMethodCall, Ident, Pat, RangeLimits, Result, Type};

use super::Twin;
use super::ownership::Intent;
use super::place::{Lent, Place};
use crate::located::{parse_quote, quote};
use crate::syntax::{attempt, bare, cx, refuse, site, text};
use crate::types::bare_type;

/// The methods of a range or an iterator that give something else.
const ENDINGS: [&str; 12] = [
    "contains", "sum", "product", "count", "fold", "reduce", "min", "max", "any", "all", "find",
    "position",
];

/// How to get an item from the number of its step.
enum Item {
    /// Count on from that number.
    Number(Ident),
    Element {
        of: Place,
        exclusive: bool,
        span: proc_macro2::Span,
        text: String,
    },
    /// The inner iterator's item, at the step that a function of the library maps this one to.
    Moved {
        function: TokenStream,
        by: Ident,
        inner: Box<Item>,
    },
    Step,
    Cloned(Box<Item>),
    Pair(Box<Item>, Box<Item>),
}

impl Item {
    /// Whether it holds a `&mut`.
    fn is_exclusive(&self) -> bool {
        match self {
            Self::Element { exclusive, .. } => *exclusive,
            Self::Moved { inner, .. } | Self::Cloned(inner) => inner.is_exclusive(),
            Self::Pair(first, second) => first.is_exclusive() || second.is_exclusive(),
            Self::Number(_) | Self::Step => false,
        }
    }
}

/// Whether an expression is surely an iterator.
pub fn is_iterator(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Range(_) => true,
        Expr::MethodCall(call) => {
            matches!(
                call.method.to_string().as_str(),
                "iter" | "iter_mut" | "into_iter"
            ) || is_iterator(&call.receiver) && !ENDINGS.iter().any(|name| call.method == name)
        }
        _ => false,
    }
}

impl Twin {
    pub(super) fn for_loop(&mut self, inner: &ExprForLoop) -> Result<TokenStream> {
        if let Some(plain) = super::fold::without_stages(inner) {
            return self.for_loop(&plain);
        }
        let (cx, counter, step) = (cx(), self.temporary("counter"), self.temporary("step"));
        let mut setup = TokenStream::new();
        let (start, item) = match bare(&inner.expr) {
            Expr::Range(range) if matches!(range.limits, RangeLimits::HalfOpen(_)) => {
                let (from, to) = self.ends(range, &mut setup)?;
                (quote!(__iso::count(&#from, &#to, #cx)), Item::Step)
            }
            other => {
                let (walk, item) = self.walk(other, &mut setup)?;
                (quote!((&#walk).count(#cx)), item)
            }
        };
        let repeat = self.repeat(
            inner.label.as_ref(),
            None,
            |_, scope| Ok(quote!((&#counter).proceed(&mut #scope, #cx))),
            |twin| {
                let (bindings, body) = (
                    twin.bind_item(&inner.pat, &item, &step)?,
                    twin.block(&inner.body, None)?,
                );
                Ok(quote!(let #step = (&mut #counter).take(#cx); #bindings #body))
            },
        )?;
        Ok(quote!({ #setup let mut #counter = #start; #repeat }))
    }

    /// Evaluates a value into a name.
    pub(super) fn keep(&mut self, expr: &Expr, setup: &mut TokenStream) -> Result<Ident> {
        let (value, name) = (self.inspect(expr)?, self.temporary("kept"));
        setup.extend(quote!(let #name = #value;));
        Ok(name)
    }

    pub(super) fn ends(
        &mut self,
        range: &syn::ExprRange,
        setup: &mut TokenStream,
    ) -> Result<(Ident, Ident)> {
        match (&range.start, &range.end) {
            (Some(start), Some(end)) => Ok((self.keep(start, setup)?, self.keep(end, setup)?)),
            _ => refuse(
                range,
                "a kernel's range needs both of its ends; write `a..b`, or use `loop`",
            ),
        }
    }

    /// Evaluates an iterator into the name of its steps, and how to get its items.
    fn walk(&mut self, expr: &Expr, setup: &mut TokenStream) -> Result<(Ident, Item)> {
        let cx = cx();
        let (steps, item) = match bare(expr) {
            Expr::Range(range) => {
                let ((from, to), inclusive) = (
                    self.ends(range, setup)?,
                    matches!(range.limits, RangeLimits::Closed(_)),
                );
                (
                    quote!(__iso::Walk::range::<#inclusive, _>(&#from, &#to, #cx)),
                    Item::Number(from),
                )
            }
            Expr::MethodCall(call)
                if call.args.is_empty() && (call.method == "iter" || call.method == "iter_mut") =>
            {
                self.all_elements(&call.receiver, Some(call.method == "iter_mut"), setup)?
            }
            Expr::MethodCall(call) if call.method == "into_iter" => {
                return self.walk(&call.receiver, setup);
            }
            Expr::MethodCall(call) if is_iterator(expr) => self.adapter(call, setup)?,
            Expr::Reference(reference) => {
                self.all_elements(&reference.expr, Some(reference.mutability.is_some()), setup)?
            }
            other
                if matches!(
                    self.kind_of(other),
                    Some(super::Kind::Alias(_) | super::Kind::Exclusive)
                ) =>
            {
                self.all_elements(other, Some(true), setup)?
            }
            other => self.all_elements(other, None, setup)?,
        };
        let walk = self.temporary("walk");
        setup.extend(quote!(let #walk = #steps;));
        Ok((walk, item))
    }

    /// The steps and the items of [`Twin::elements`].
    fn all_elements(
        &mut self,
        expr: &Expr,
        exclusive: Option<bool>,
        setup: &mut TokenStream,
    ) -> Result<(TokenStream, Item)> {
        let (cx, (length, item)) = (cx(), self.elements(expr, exclusive, setup)?);
        Ok((quote!(__iso::Walk::length(&#length, #cx)), item))
    }

    /// The length and the elements of an array, a slice or a range of one: by `&mut`, by `&`, or
    /// with `None` by value.
    fn elements(
        &mut self,
        expr: &Expr,
        exclusive: Option<bool>,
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
        let mut of = self.place(
            expr,
            if exclusive == Some(true) {
                Intent::Update
            } else {
                Intent::Read
            },
            setup,
        )?;
        if exclusive.is_none() && of.changeable {
            let (value, copy) = (self.read(&of), self.temporary("copy"));
            setup.extend(quote!(let #copy = #value;));
            of = Place::of(&copy);
        }
        let length = match of.constant() {
            Some(table) => quote!(__iso::lit(&__iso::Table::__elements(&#table).len(), #cx)),
            None => {
                let Lent {
                    before, reference, ..
                } = self.borrow(&of);
                quote!({ #before __iso::Sequence::__length(#reference) })
            }
        };
        let item = Item::Element {
            of,
            exclusive: exclusive == Some(true),
            span: expr.span(),
            text: text(expr),
        };
        Ok((length, item))
    }

    fn adapter(
        &mut self,
        call: &ExprMethodCall,
        setup: &mut TokenStream,
    ) -> Result<(TokenStream, Item)> {
        let (cx, (walk, inner)) = (cx(), self.walk(&call.receiver, setup)?);
        let inner = Box::new(inner);
        Ok(
            match (call.method.to_string().as_str(), call.args.first()) {
                ("copied", None) => (quote!(#walk), *inner),
                ("cloned", None) => (quote!(#walk), Item::Cloned(inner)),
                ("enumerate", None) => (quote!(#walk), Item::Pair(Box::new(Item::Step), inner)),
                ("zip", Some(other)) => {
                    let (other, second) = self.walk(other, setup)?;
                    (
                        quote!((&#walk).zip(&#other, #cx)),
                        Item::Pair(inner, Box::new(second)),
                    )
                }
                ("take", Some(count)) => {
                    let count = self.keep(count, setup)?;
                    (
                        quote!((&#walk).zip(&__iso::Walk::length(&#count, #cx), #cx)),
                        *inner,
                    )
                }
                ("rev", None) => (
                    quote!(#walk),
                    Item::Moved {
                        function: quote!(__iso::Walk::reverse),
                        by: walk,
                        inner,
                    },
                ),
                ("skip", Some(count)) => {
                    let by = self.keep(count, setup)?;
                    (
                        quote!((&#walk).skip(&#by, #cx)),
                        Item::Moved {
                            function: quote!(__iso::advance),
                            by,
                            inner,
                        },
                    )
                }
                ("step_by", Some(step)) => {
                    let (by, site) = (
                        self.keep(step, setup)?,
                        site(call.method.span(), "`step_by` was given a step of zero"),
                    );
                    (
                        attempt(quote!((&#walk).step_by(&#by, #site, #cx))),
                        Item::Moved {
                            function: quote!(__iso::stride),
                            by,
                            inner,
                        },
                    )
                }
                _ => {
                    return refuse(
                        &call.method,
                        "a kernel's iterator takes `rev`, `step_by`, `skip`, `take`, `enumerate`, `zip` and `copied`, \
                         and after those `map` and `filter`; do the rest in the loop's body",
                    );
                }
            },
        )
    }

    /// The inner step of an [`Item::Moved`]: its name, and the statement that gives it.
    fn moved(&mut self, function: &TokenStream, by: &Ident, step: &Ident) -> (Ident, TokenStream) {
        let (cx, inner) = (cx(), self.temporary("step"));
        (
            inner.clone(),
            quote!(let #inner = #function(&#by, &#step, #cx);),
        )
    }

    fn bind_item(&mut self, pattern: &Pat, item: &Item, step: &Ident) -> Result<TokenStream> {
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
            (Item::Pair(first, second), Pat::Tuple(pair)) if pair.elems.len() == 2 => {
                let (first, second) = (
                    self.bind_item(&pair.elems[0], first, step)?,
                    self.bind_item(&pair.elems[1], second, step)?,
                );
                Ok(quote!(#first #second))
            }
            (
                Item::Element {
                    of,
                    exclusive: true,
                    span,
                    text,
                },
                _,
            ) => self.alias(pattern, of.clone().index(step.clone(), *span, text)),
            _ if item.is_exclusive() => refuse(
                pattern,
                "in a kernel, each `&mut` of an item needs a name of its own; write the pattern as `(a, b)`",
            ),
            _ => {
                let (value, name) = (self.item_value(item, step), self.temporary("item"));
                self.bind(pattern, &quote!(#name), false)
                    .map(|bindings| quote!(let #name = #value; #bindings))
            }
        }
    }

    fn item_value(&mut self, item: &Item, step: &Ident) -> TokenStream {
        let cx = cx();
        match item {
            Item::Step => quote!(#step),
            Item::Cloned(inner) => {
                let value = self.item_value(inner, step);
                attempt(quote!(__iso::cloned::twin(&(#value), #cx)))
            }
            Item::Number(from) => quote!(__iso::advance(&#from, &#step, #cx)),
            Item::Element { of, span, text, .. } => {
                self.read(&of.clone().index(step.clone(), *span, text))
            }
            Item::Moved {
                function,
                by,
                inner,
            } => {
                let (step, statement) = self.moved(function, by, step);
                let value = self.item_value(inner, &step);
                quote!({ #statement #value })
            }
            Item::Pair(first, second) => {
                let (first, second) = (self.item_value(first, step), self.item_value(second, step));
                quote!(__iso::tuple((#first, #second), #cx))
            }
        }
    }
}
