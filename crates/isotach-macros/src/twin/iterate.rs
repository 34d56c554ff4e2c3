//! Which expressions are iterators, and the `for` loops and `let`s that take one.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Block, Expr, ExprForLoop, ExprMethodCall, Ident, Result};

use super::drive::Turn;
use super::{Kind, Twin};
use crate::located::{parse_quote, quote};
use crate::namesakes::is_own_method;
use crate::parameter::mentions;
use crate::syntax::{bare, name_of, refuse};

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
    scan skip_while take_while flat_map flatten by_ref";

/// The methods of an iterator that give something else.
const ENDINGS: &str = "for_each sum product fold reduce count len remainder min max min_by max_by min_by_key max_by_key \
    any all find find_map rfind position rposition next next_back nth nth_back last";

fn is_among(names: &str, method: &Ident) -> bool {
    names.split(' ').any(|name| method == name)
}

/// Whether a call has the name of one of the methods of iterators that a kernel has.
pub fn walks(call: &ExprMethodCall) -> bool {
    call.method == "into_iter"
        || is_among(ADAPTERS, &call.method)
        || is_among(ENDINGS, &call.method)
}

/// How a call cuts a slice into pieces, if it does.
pub fn cut_of(call: &ExprMethodCall) -> Option<Ident> {
    let (_, cut) = CUTS
        .iter()
        .find(|(name, _)| call.method == name && call.args.len() == 1)?;
    (!is_own_method(call)).then(|| Ident::new(cut, call.method.span()))
}

/// Whether an expression is surely an iterator, given which names are.
pub fn is_iterator(expr: &Expr, is_named: &dyn Fn(&Ident) -> bool) -> bool {
    match bare(expr) {
        Expr::Range(_) => true,
        Expr::Reference(to) => to.mutability.is_some() && name_of(&to.expr).is_some_and(is_named),
        Expr::MethodCall(call) => {
            let is_source =
                is_among("iter iter_mut into_iter", &call.method) || cut_of(call).is_some();
            let is_adapter = is_among(ADAPTERS, &call.method) || call.method == "clone";
            is_source || is_adapter && is_iterator(&call.receiver, is_named)
        }
        other => name_of(other).is_some_and(is_named),
    }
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
        let code = self.scoped(|twin| twin.for_loop_after(inner, &parse_quote!({})))?;
        Ok(quote!({ #code }))
    }

    /// The statements of a `for` loop, with those of `between` after its iterator is made and before its first turn.
    pub(super) fn for_loop_after(
        &mut self,
        inner: &ExprForLoop,
        between: &Block,
    ) -> Result<TokenStream> {
        let mut code = TokenStream::new();
        let outer = std::mem::replace(&mut self.copies_sources, repoints(inner));
        let pipeline = self.pipeline(&inner.expr, &mut code)?;
        self.copies_sources = outer;
        code.extend(self.lines(between)?);
        let turn = Turn {
            label: inner.label.as_ref(),
            pattern: &inner.pat,
            body: &inner.body,
            scope: self.scope(),
        };
        code.extend(self.drive(&pipeline, &[], self.targets.len(), &turn)?);
        Ok(code)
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
}
