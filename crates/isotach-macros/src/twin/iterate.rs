//! `for` loops, and the iterators whose items can each be found from the number of a step.

use proc_macro2::{Span, TokenStream};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, ExprForLoop, ExprMethodCall, Ident, Pat, RangeLimits, Result, Type};

use super::ownership::Intent;
use super::part::Part;
use super::pipeline::Turn;
use super::place::{Lent, Place};
use super::{Kind, Twin};
use crate::located::{parse_quote, quote};
use crate::parameter::mentions;
use crate::syntax::{attempt, bare, cx, name_of, refuse, site, text};
use crate::types::bare_type;

/// The methods of a slice that cut it into pieces, with the library's name for how.
const CUTS: [(&str, &str); 5] = [
    ("windows", "Windows"),
    ("chunks", "Ragged"),
    ("chunks_mut", "Ragged"),
    ("chunks_exact", "Exact"),
    ("chunks_exact_mut", "Exact"),
];

/// The methods of an iterator that give another.
const ADAPTERS: &str = "rev step_by skip take enumerate zip chain copied cloned map inspect filter filter_map map_while \
    scan skip_while take_while flat_map flatten by_ref clone";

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

fn cut_of(call: &ExprMethodCall) -> Option<Ident> {
    let (_, cut) = CUTS
        .iter()
        .find(|(name, _)| call.method == name && call.args.len() == 1)?;
    Some(Ident::new(cut, call.method.span()))
}

/// Whether an expression is surely an iterator, given which names are.
pub fn is_iterator(expr: &Expr, is_named: &dyn Fn(&Ident) -> bool) -> bool {
    match bare(expr) {
        Expr::Range(_) => true,
        Expr::Reference(to) => to.mutability.is_some() && name_of(&to.expr).is_some_and(is_named),
        Expr::MethodCall(call) => {
            let name = call.method.to_string();
            let is_source =
                matches!(&*name, "iter" | "iter_mut" | "into_iter") || cut_of(call).is_some();
            is_source
                || ADAPTERS.split(' ').any(|it| it == name) && is_iterator(&call.receiver, is_named)
        }
        other => name_of(other).is_some_and(is_named),
    }
}

/// The site of a `step_by` that is given zero.
pub fn zero_step(call: &ExprMethodCall) -> TokenStream {
    site(call.method.span(), "`step_by` was given a step of zero")
}

/// Whether a loop's body assigns to a variable that its iterator names. That may be a reference, which a
/// twin holds as the value itself.
fn repoints(walk: &ExprForLoop) -> bool {
    struct Search(TokenStream, bool);

    impl Visit<'_> for Search {
        fn visit_expr_assign(&mut self, assignment: &syn::ExprAssign) {
            let mut target = bare(&assignment.left);
            while let Expr::Field(field) = target {
                target = bare(&field.base);
            }
            self.1 |= name_of(target).is_some_and(|name| mentions(self.0.clone(), name));
            visit::visit_expr_assign(self, assignment);
        }
    }

    let mut search = Search(walk.expr.to_token_stream(), false);
    search.visit_block(&walk.body);
    search.1
}

impl Twin {
    pub(super) fn is_iterator(&self, expr: &Expr) -> bool {
        is_iterator(expr, &|name| {
            let local = self.find(name).map(|at| &self.locals[at]);
            local.is_some_and(|it| it.is_range || matches!(it.kind, Kind::Iterator(_)))
        })
    }

    pub(super) fn for_loop(&mut self, inner: &ExprForLoop) -> Result<TokenStream> {
        self.scoped(|twin| {
            let (mut setup, scope) = (TokenStream::new(), twin.scope());
            let outer = std::mem::replace(&mut twin.copies_sources, repoints(inner));
            let pipeline = twin.pipeline(&inner.expr, &mut setup)?;
            twin.copies_sources = outer;
            let turn = Turn {
                label: inner.label.as_ref(),
                pattern: &inner.pat,
                body: &inner.body,
                scope,
            };
            let repeat = twin.drive(&pipeline, &[], twin.targets.len(), &turn)?;
            Ok(quote!({ #setup #repeat }))
        })
    }

    /// `let name = iterator;`
    pub(super) fn declare_iterator(
        &mut self,
        name: &Ident,
        iterator: &Expr,
    ) -> Result<TokenStream> {
        let (mut setup, outer) = (
            TokenStream::new(),
            std::mem::replace(&mut self.copies_sources, true),
        );
        let mut pipeline = self.pipeline(iterator, &mut setup)?;
        self.copies_sources = outer;
        self.give_cursors(&mut pipeline, name, &mut setup)?;
        self.declare(name, Kind::Iterator(pipeline.into()))?;
        Ok(setup)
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
            _ => refuse(range, "a team's range needs both of its ends; write `a..b`"),
        }
    }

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
