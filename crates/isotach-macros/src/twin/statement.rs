//! Blocks, `let` and assignment.

use std::rc::Rc;

use proc_macro2::{Span, TokenStream};
use syn::spanned::Spanned;
use syn::{Block, Expr, Ident, Item, Local, Pat, Result, Stmt, Type, UseTree};

use super::analysis::{block_diverges, diverges, is_panic};
use super::expression::assigning;
use super::inference::ascribe;
use super::ownership::Intent;
use super::part::{is_range_type, members_that};
use super::place::{Lent, Place};
use super::subject::Mode;
use super::{Kind, Twin, unit};
use crate::located::{at, parse_quote, quote};
use crate::missing::note_marked;
use crate::syntax::{bare, cx, line, private, refuse};
use crate::types::{bare_type, held};

/// The name that a pattern is, if it is no more than that and perhaps a type.
pub fn simple_name(pattern: &Pat) -> Option<&syn::PatIdent> {
    match pattern {
        Pat::Ident(name) if name.by_ref.is_none() && name.subpat.is_none() => Some(name),
        Pat::Type(typed) => simple_name(&typed.pat),
        _ => None,
    }
}

/// A block's statements, and the expression that ends it.
fn split(block: &Block) -> (&[Stmt], Option<Expr>) {
    match block.stmts.split_last() {
        Some((Stmt::Expr(tail, None), rest)) => (rest, Some(tail.clone())),
        Some((Stmt::Macro(call), rest)) if call.semi_token.is_none() => {
            (rest, Some(as_expression(call)))
        }
        _ => (&block.stmts, None),
    }
}

/// The names that a `use` brings in, with `None` for a glob.
fn imported(tree: &UseTree) -> Vec<Option<Ident>> {
    match tree {
        UseTree::Path(path) => (imported(&path.tree).into_iter())
            .map(|name| {
                name.map(|name| {
                    if name == "self" {
                        path.ident.clone()
                    } else {
                        name
                    }
                })
            })
            .collect(),
        UseTree::Group(group) => group.items.iter().flat_map(imported).collect(),
        UseTree::Name(syn::UseName { ident: name })
        | UseTree::Rename(syn::UseRename { rename: name, .. }) => vec![Some(name.clone())],
        UseTree::Glob(_) => vec![None],
    }
}

/// The span of an expression's first token, found without printing any block that it starts with.
fn start_of(expr: &Expr) -> Span {
    match expr {
        Expr::Block(inner) => inner.block.brace_token.span.open(),
        Expr::ForLoop(inner) => inner.for_token.span,
        Expr::If(inner) => inner.if_token.span,
        Expr::Loop(inner) => inner.loop_token.span,
        Expr::Match(inner) => inner.match_token.span,
        Expr::While(inner) => inner.while_token.span,
        Expr::Assign(syn::ExprAssign { left, .. }) | Expr::Binary(syn::ExprBinary { left, .. }) => {
            start_of(left)
        }
        _ => expr.span(),
    }
}

fn as_expression(call: &syn::StmtMacro) -> Expr {
    Expr::Macro(syn::ExprMacro {
        attrs: Vec::new(),
        mac: call.mac.clone(),
    })
}

impl Twin {
    /// Statements that evaluate an expression for its effects.
    pub(super) fn effect(&mut self, expr: &Expr) -> Result<TokenStream> {
        self.evaluate(expr, None)
    }

    /// Statements that evaluate an expression, and assign its value to the variable `result`.
    pub(super) fn evaluate(&mut self, expr: &Expr, result: Option<&Ident>) -> Result<TokenStream> {
        let expr = bare(expr);
        let start = *self.reached.insert(start_of(expr));
        let line = (!matches!(expr, Expr::Block(_))).then(|| line(start));
        at(start, || {
            self.flow(expr, result).map(|flow| quote!(#line #flow))
        })
    }

    fn flow(&mut self, expr: &Expr, result: Option<&Ident>) -> Result<TokenStream> {
        let flow = match expr {
            Expr::Block(block) if block.label.is_none() => self.block(&block.block, result)?,
            Expr::Block(block) => self.labelled_block(block, result)?,
            Expr::If(choice) => self.if_else(choice, result)?,
            Expr::Match(choice) => self.match_arms(choice, result)?,
            Expr::Loop(inner) => self.endless_loop(inner, result)?,
            Expr::While(inner) => self
                .while_loop(inner)?
                .into_iter()
                .chain(self.give_unit(result))
                .collect(),
            Expr::ForLoop(inner) => self
                .for_loop(inner)?
                .into_iter()
                .chain(self.give_unit(result))
                .collect(),
            Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) => self.jump(expr)?,
            Expr::Macro(call) if is_panic(&call.mac) => self.panic(&call.mac)?,
            Expr::Assign(assignment) if result.is_none() => {
                let (value, name) = (self.value(&assignment.right)?, self.temporary("value"));
                let assign = self.assign(&assignment.left, &quote!(#name))?;
                quote!({ let #name = #value; #assign })
            }
            Expr::Binary(binary) if result.is_none() && assigning(&binary.op).is_some() => {
                self.update(binary)?
            }
            _ => {
                let value = self.value(expr)?;
                give(result, &value)
            }
        };
        Ok(if diverges(expr) {
            let skip = self.skip();
            quote!(#flow #skip;)
        } else {
            flow
        })
    }

    /// Makes `result` a `()`.
    pub(super) fn give_unit(&self, result: Option<&Ident>) -> TokenStream {
        if result.is_some() {
            give(result, &unit())
        } else {
            TokenStream::new()
        }
    }

    pub(super) fn block(&mut self, block: &Block, result: Option<&Ident>) -> Result<TokenStream> {
        self.scoped(|twin| {
            let (statements, tail) = split(block);
            let statements = twin.statements(statements)?;
            let tail = match tail {
                Some(tail) => twin.evaluate(&tail, result)?,
                None if block_diverges(block) => TokenStream::new(),
                None => twin.give_unit(result),
            };
            twin.reached = Some(block.brace_token.span.close());
            Ok(twin.at_end(|| quote!({ #statements #tail })))
        })
    }

    pub(super) fn block_value(&mut self, block: &Block) -> Result<TokenStream> {
        self.scoped(|twin| {
            let (statements, tail) = split(block);
            let statements = twin.statements(statements)?;
            let end = block.brace_token.span.close();
            let (tail, value) = at(tail.as_ref().map_or(end, start_of), || {
                let line = tail.as_ref().map(|tail| line(start_of(tail)));
                let tail = tail.map_or_else(|| Ok(unit()), |tail| twin.value(&tail));
                let value = crate::syntax::hidden("value");
                tail.map(|tail| (quote!(#line let #value = #tail;), value))
            })?;
            twin.reached = Some(end);
            Ok(quote!({ #statements #tail #value }))
        })
    }

    /// The statements of kernel code that the macro has written. The names that they declare stay.
    pub(super) fn lines(&mut self, block: &Block) -> Result<TokenStream> {
        self.statements(&block.stmts)
    }

    fn statements(&mut self, statements: &[Stmt]) -> Result<TokenStream> {
        self.items
            .extend(statements.iter().flat_map(|statement| match statement {
                Stmt::Item(Item::Use(import)) => imported(&import.tree),
                Stmt::Item(
                    Item::Const(syn::ItemConst { ident, .. })
                    | Item::Type(syn::ItemType { ident, .. }),
                ) => vec![Some(ident.clone())],
                Stmt::Item(Item::Fn(function)) => {
                    note_marked(&function.sig.ident);
                    vec![Some(function.sig.ident.clone())]
                }
                _ => Vec::new(),
            }));
        let rewrite = |statement: &Stmt| match statement {
            Stmt::Local(local) => {
                let (first, fixes_types) = (self.locals.len(), self.fixes_types(local));
                let mut statements = line(local.let_token.span);
                statements.extend(at(local.let_token.span, || self.let_statement(local))?);
                self.note_definitions(local, first);
                if fixes_types {
                    self.mark_typed(first);
                }
                Ok(statements)
            }
            Stmt::Expr(expr, _) => self.effect(expr),
            Stmt::Macro(call) => self.effect(&as_expression(call)),
            Stmt::Item(Item::Const(constant)) if self.find(&constant.ident).is_some() => refuse(
                &constant.ident,
                "in a kernel, a `const` cannot shadow a local; choose another name",
            ),
            Stmt::Item(Item::Fn(function)) if self.find(&function.sig.ident).is_some() => refuse(
                &function.sig.ident,
                "in a kernel, a `fn` cannot shadow a local; choose another name",
            ),
            Stmt::Item(Item::Fn(function)) => crate::portable::free::nested(function),
            Stmt::Item(Item::Use(import)) => self.import(import),
            Stmt::Item(item @ (Item::Const(_) | Item::Type(_))) => Ok(quote!(#item)),
            Stmt::Item(item) => refuse(
                item,
                "a kernel can hold only `fn`, `const`, `use` and `type` items; move this one out, and mark it `#[portable]`",
            ),
        };
        // No item of the user's may take this name, and no glob may hide it.
        let has_items = (statements.iter()).any(|statement| matches!(statement, Stmt::Item(_)));
        let private = has_items.then(private).into_iter();
        let import = Ok(quote!(#(use #private as __iso;)*));
        std::iter::once(import)
            .chain(statements.iter().map(rewrite))
            .collect()
    }

    fn import(&self, import: &syn::ItemUse) -> Result<TokenStream> {
        let names = imported(&import.tree);
        if let Some(name) = (names.iter().flatten()).find(|name| self.find(name).is_some()) {
            return refuse(
                name,
                "in a kernel, a `use` cannot shadow a local; import it under another name",
            );
        }
        // Only rustc knows what a glob brings. It refuses these patterns if they name a constant.
        let locals = self.locals.iter().map(|local| local.name());
        let locals = locals.filter(|name| names.contains(&None) && *name != "self");
        Ok(quote!(#import #({ let #locals @ () = (); })*))
    }

    fn let_statement(&mut self, local: &Local) -> Result<TokenStream> {
        let cx = cx();
        let Some(init) = &local.init else {
            return self.declare_unset(&local.pat);
        };
        if let Some(name) = simple_name(&local.pat) {
            if let Some(closure) = self.as_closure(&init.expr) {
                return self.declare_closure(&name.ident, &closure);
            }
            if let Some(scratch) = self.scratch(&name.ident, &local.pat, &init.expr)? {
                return Ok(scratch);
            }
            if self.is_iterator(&init.expr) && !self.is_range(&init.expr) {
                return self.declare_iterator(&name.ident, &init.expr);
            }
            let is_range = self.is_range(&init.expr)
                || matches!(&local.pat, Pat::Type(typed) if is_range_type(&typed.ty));
            if init.diverge.is_none() {
                return self.let_name(&local.pat, &init.expr, is_range);
            }
        }
        if let Some(halves) = self.split_at_mut(&local.pat, &init.expr)? {
            return Ok(halves);
        }
        if let Some(members) = self.let_each(local)? {
            return Ok(members);
        }
        let ranges = members_that(local, |value| self.is_range(value));
        let mut statements = TokenStream::new();
        let subject = self.subject(&init.expr, [&local.pat].into_iter(), &mut statements)?;
        if let Some((_, otherwise)) = &init.diverge {
            let matches = self.test(&local.pat, &subject.tokens())?;
            let fails = quote!(__iso::not(&#matches, #cx));
            statements.extend(self.branch(
                &fails,
                |twin| twin.effect(otherwise),
                |_| Ok(TokenStream::new()),
            )?);
        }
        statements.extend(self.bind_subject(&local.pat, &subject, init.diverge.is_some())?);
        for name in &ranges {
            if let Some(at) = self.find(name) {
                self.locals[at].is_range = true;
            }
        }
        Ok(statements)
    }

    /// `let (a, b) = (&mut x, y);`, if the statement is that. No twin's tuple can hold a `&mut`, so each
    /// member has a `let` of its own. All are evaluated before any name changes its meaning.
    fn let_each(&mut self, local: &Local) -> Result<Option<TokenStream>> {
        let init = local.init.as_ref().filter(|init| init.diverge.is_none());
        let (Pat::Tuple(patterns), Some(Expr::Tuple(values))) =
            (&local.pat, init.map(|init| bare(&init.expr)))
        else {
            return Ok(None);
        };
        let (patterns, values) = (patterns.elems.iter(), values.elems.iter());
        if patterns.len() != values.len()
            || patterns.clone().any(|it| matches!(it, Pat::Rest(_)))
            || values.clone().all(|it| self.borrowed_place(it).is_none())
        {
            return Ok(None);
        }
        let members = Vec::from_iter(values.clone().map(|_| self.temporary("member")));
        self.lines(&parse_quote!({ #(let #members = #values;)* #(let #patterns = #members;)* }))
            .map(Some)
    }

    /// `let name = init;`, perhaps with a type.
    fn let_name(&mut self, pattern: &Pat, init: &Expr, is_range: bool) -> Result<TokenStream> {
        let mut statements = TokenStream::new();
        if let Some(place) = self.exclusive(init, &mut statements)? {
            let alias = self.alias(pattern, place)?;
            return Ok(quote!(#statements #alias));
        }
        let mut value = self.value(init)?;
        if let Pat::Type(_) = pattern {
            let name = self.temporary("value");
            statements.extend(quote!(let #name = #value;));
            value = quote!(#name);
        }
        statements.extend(self.bind(pattern, &value, false)?);
        if is_range {
            self.mark_range();
        }
        Ok(statements)
    }

    /// `let x;`
    fn declare_unset(&mut self, pattern: &Pat) -> Result<TokenStream> {
        let Some(name) = simple_name(pattern) else {
            return refuse(
                pattern,
                "in a kernel, a `let` with no value declares one name; write a `let` for each",
            );
        };
        let ty = if let Pat::Type(typed) = pattern {
            held(&typed.ty)?
        } else {
            parse_quote!(_)
        };
        let cx = cx();
        self.declare(&name.ident, Kind::Variable)?;
        Ok(self.define(&quote!(__iso::variable::<__E, #ty>(#cx))))
    }

    /// Binds a pattern to `&mut` of a place.
    pub(super) fn alias(&mut self, pattern: &Pat, mut place: Place) -> Result<TokenStream> {
        if matches!(pattern, Pat::Wild(_))
            || matches!(pattern, Pat::Type(typed) if matches!(*typed.pat, Pat::Wild(_)))
        {
            return Ok(TokenStream::new());
        }
        let Some(name) = simple_name(pattern) else {
            let mut setup = TokenStream::new();
            let subject = self.subject_at(place, Mode::Exclusive, &mut setup);
            return (self.bind_subject(pattern, &subject, false))
                .map(|names| quote!(#setup #names));
        };
        if name.mutability.is_some() {
            return refuse(
                pattern,
                "in a kernel, a `&mut` is bound to one name that keeps its target; write `let name = &mut …` for each",
            );
        }
        // Its indices are checked here, as in Rust, and a temporary becomes a variable.
        let Lent {
            mut before,
            reference,
            after,
        } = self.open(&place);
        if let Pat::Type(typed) = pattern
            && let Type::Reference(to) = bare_type(&typed.ty)
        {
            before.extend(match bare_type(&to.elem) {
                Type::Slice(slice) => {
                    let element = quote!(&__iso::element_of(#reference));
                    ascribe(&element, &slice.elem).map(|typed| quote!(if false { #typed }))?
                }
                view if crate::types::Array::parse(view).is_some() => TokenStream::new(),
                whole => ascribe(&reference, whole)?,
            });
        }
        place.temporary = false;
        self.declare(&name.ident, Kind::Alias(Rc::new(place)))?;
        Ok(quote!(#before #after))
    }

    /// Assigns `value` to a place, or to a tuple or an array of them.
    fn assign(&mut self, target: &Expr, value: &TokenStream) -> Result<TokenStream> {
        let parts = |twin: &mut Self,
                     targets: &syn::punctuated::Punctuated<Expr, _>,
                     part: fn(usize) -> TokenStream| {
            let assign = |(k, target)| {
                let part = part(k);
                twin.assign(target, &quote!(#value.__rep #part))
            };
            targets.iter().enumerate().map(assign).collect()
        };
        match bare(target) {
            Expr::Infer(_) => Ok(TokenStream::new()),
            Expr::Tuple(tuple) => parts(self, &tuple.elems, |k| {
                let k = syn::Index::from(k);
                quote!(.#k)
            }),
            Expr::Array(array) => parts(self, &array.elems, |k| quote!([#k])),
            place if super::place::is_place(place) => {
                let mut setup = TokenStream::new();
                let place = self.place(place, Intent::Overwrite, &mut setup)?;
                let write = self.write(&place, value);
                Ok(quote!(#setup #write))
            }
            other => refuse(
                other,
                "a kernel can assign to a variable, a field, an element, or a tuple or array of those; assign the parts one by one",
            ),
        }
    }
}

/// Assigns a value to the variable `result`, or drops it.
pub fn give(result: Option<&Ident>, value: &TokenStream) -> TokenStream {
    let (cx, name) = (cx(), crate::syntax::hidden("value"));
    match result {
        Some(result) => quote!({ let #name = #value; __iso::assign(&mut #result, &#name, #cx); }),
        None => quote!(let _ = #value;),
    }
}
