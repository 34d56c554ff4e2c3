//! Closures and functions as arguments, and the parameters that take them. The library's `lang::callable`
//! says what form they have.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Expr, ExprClosure, ExprPath, Ident, Pat, PatIdent, Result, Type};

use super::call::{as_value, import, split_generics};
use super::expression::assigning;
use super::{Kind, Twin, simple_name};
use crate::located::{parse_quote, quote};
use crate::portable::function::Passing;
use crate::proof::root;
use crate::syntax::{bare, cx, hidden, is_associated, is_capitalised, last_name, name_of, refuse};
use crate::types::{bare_type, held, shared_slice};

/// An argument without the `&` or the `&mut` that a closure may be passed by.
fn unreferenced(expr: &Expr) -> &Expr {
    match bare(expr) {
        Expr::Reference(reference) => bare(&reference.expr),
        other => other,
    }
}

/// The type that a closure's parameter is a `&mut` of. If it states none, it is one if the body writes through it.
pub fn exclusive_target(parameter: &Pat, body: &Expr) -> Option<Type> {
    struct Writes<'a>(Option<&'a Ident>, bool);

    impl Visit<'_> for Writes<'_> {
        fn visit_expr(&mut self, expr: &Expr) {
            let written = match expr {
                Expr::Assign(assignment) => Some(&assignment.left),
                Expr::Binary(binary) => assigning(&binary.op).map(|_| &binary.left),
                Expr::Reference(reference) => reference.mutability.map(|_| &reference.expr),
                _ => None,
            };
            self.1 |= written
                .is_some_and(|it| name_of(it).is_none() && self.0.is_some() && root(it) == self.0);
            visit::visit_expr(self, expr);
        }

        fn visit_local(&mut self, local: &syn::Local) {
            visit::visit_local(self, local);
            // From here on the name may mean another variable.
            self.0 = self
                .0
                .filter(|name| !crate::parameter::mentions(local.pat.to_token_stream(), name));
        }
    }

    match parameter {
        Pat::Type(typed) => match bare_type(&typed.ty) {
            Type::Reference(to) => to.mutability.map(|_| (*to.elem).clone()),
            _ => None,
        },
        Pat::Ident(name) if name.mutability.is_none() => {
            let mut writes = Writes(Some(&name.ident), false);
            writes.visit_expr(body);
            writes.1.then(|| parse_quote!(_))
        }
        _ => None,
    }
}

/// A closure that only calls `function`, given which of its arguments are `&mut`.
pub fn forwarding(function: &Expr, are_exclusive: &[bool]) -> ExprClosure {
    let names: Vec<Ident> = (0..are_exclusive.len())
        .map(|k| hidden(format!("forwarded{k}")))
        .collect();
    let types = are_exclusive.iter().map(|is| is.then(|| quote!(: &mut _)));
    parse_quote!(|#(#names #types),*| #function(#(#names),*))
}

/// How many arguments a function takes, if it is one of std's that a twin calls in a way of its own.
fn standard_arity(function: &ExprPath) -> Option<usize> {
    let owner = function.path.segments.iter().nth_back(1);
    match (
        owner.map(|it| it.ident.to_string()).as_deref(),
        &*last_name(&function.path),
    ) {
        (Some(_), "default") => Some(0),
        (_, "Some" | "Ok" | "Err") => Some(1),
        (Some("cmp"), "min" | "max") => Some(2),
        _ => None,
    }
}

impl Twin {
    /// Binds a parameter that is a closure, given how its arguments are passed.
    pub fn bind_callable(
        &mut self,
        pattern: &Pat,
        passings: Vec<Passing>,
        value: &Ident,
    ) -> Result<TokenStream> {
        let Some(name) = simple_name(pattern) else {
            return Ok(TokenStream::new());
        };
        self.declare(&name.ident, Kind::Callable(passings.into()))?;
        Ok(self.define(&quote!(__iso::Callable::new(#value))))
    }

    /// An argument as a closure that is written in place, if it is one or is the name of one.
    pub(super) fn as_closure(&self, argument: &Expr) -> Option<ExprClosure> {
        let argument = unreferenced(argument);
        match (argument, self.kind_of(argument)) {
            (Expr::Closure(closure), _) => Some(closure.clone()),
            (_, Some(Kind::Callable(passings))) => {
                let are_exclusive = passings.iter().map(|it| it.is_exclusive());
                Some(forwarding(argument, &Vec::from_iter(are_exclusive)))
            }
            (_, Some(Kind::Closure(closure))) => {
                let ExprClosure { inputs, body, .. } = &closure.syntax;
                let is_exclusive = |input| exclusive_target(input, body).is_some();
                Some(forwarding(
                    argument,
                    &inputs.iter().map(is_exclusive).collect::<Vec<_>>(),
                ))
            }
            (Expr::Path(function), None) => {
                standard_arity(function).map(|count| forwarding(argument, &vec![false; count]))
            }
            _ => None,
        }
    }

    /// The positions of the locals that some tokens may name, each once.
    fn named_locals(&self, tokens: TokenStream) -> Vec<usize> {
        let mut found: Vec<usize> = (tokens.into_iter())
            .flat_map(|token| match token {
                TokenTree::Group(group) => self.named_locals(group.stream()),
                TokenTree::Ident(name) => self.find(&name).into_iter().collect(),
                _ => Vec::new(),
            })
            .collect();
        found.sort_unstable();
        found.dedup();
        found
    }

    /// Adds the numbers of the locals that a use of the one at that position may borrow.
    fn add_borrowed(&self, at: usize, ids: &mut Vec<usize>) {
        let local = &self.locals[at];
        if ids.contains(&local.id) {
            return;
        }
        ids.push(local.id);
        match &local.kind {
            Kind::Alias(place) => ids.extend(place.local()),
            Kind::Closure(closure) => {
                for at in self.named_locals(closure.syntax.to_token_stream()) {
                    self.add_borrowed(at, ids);
                }
            }
            _ => {}
        }
    }

    /// The numbers of the locals that the closures among some arguments may borrow, if there are any closures.
    /// A twin's closure borrows a variable mutably even to call one of its methods, so the call cannot lend those.
    pub(super) fn captured(&self, arguments: &[&Expr]) -> Option<Vec<usize>> {
        let mut captured = None;
        for closure in arguments.iter().filter_map(|it| self.as_closure(it)) {
            let ids = captured.get_or_insert_default();
            for at in self.named_locals(closure.to_token_stream()) {
                self.add_borrowed(at, ids);
            }
        }
        captured
    }

    /// The code that passes one of the `arguments`, unless it is surely a value.
    pub(super) fn passed(
        &mut self,
        argument: &Expr,
        arguments: &[&Expr],
        setup: &mut TokenStream,
    ) -> Result<Option<TokenStream>> {
        if let Some(closure) = self.as_closure(argument) {
            let others = arguments.iter().filter(|it| !std::ptr::eq(**it, argument));
            let others = others.filter_map(|it| self.as_closure(it));
            let shared = self.named_locals(quote!(#(#others)*));
            return self.scoped(|twin| {
                setup.extend(twin.copy_captures(&closure, &shared)?);
                twin.passed_closure(&closure).map(Some)
            });
        }
        let Expr::Path(path) = unreferenced(argument) else {
            return Ok(None);
        };
        let is_lent = matches!(bare(argument), Expr::Reference(it) if it.mutability.is_some());
        let is_constant = path
            .path
            .segments
            .last()
            .is_none_or(|it| is_capitalised(&it.ident));
        if is_lent || is_constant || self.kind_of(unreferenced(argument)).is_some() {
            return Ok(None);
        }
        let (name, span) = (self.temporary("passed"), path.span());
        let (value, passed) = match is_associated(path) {
            true => (self.associated_function(path), quote!(#name)),
            false => (
                self.named_argument(path)?,
                quote_spanned!(span=> (&#name).__pass()),
            ),
        };
        setup.extend(quote!(let #name = #value;));
        Ok(Some(passed))
    }

    /// Gives a `move` closure its own variables. It also gets a constant copy of each that is among those
    /// `shared` with another closure, since then Rust lets neither change it.
    pub(super) fn copy_captures(
        &mut self,
        closure: &ExprClosure,
        shared: &[usize],
    ) -> Result<TokenStream> {
        let mut statements = TokenStream::new();
        for at in self.named_locals(closure.body.to_token_stream()) {
            let local = self.locals[at].clone();
            let is_moved = closure.capture.is_some() && matches!(local.kind, Kind::Variable);
            if is_moved || local.kind.is_changeable() && shared.contains(&at) {
                let ident = local.name().clone();
                let value = self.inspect(&parse_quote!(#ident))?;
                let name = PatIdent {
                    attrs: Vec::new(),
                    by_ref: None,
                    mutability: is_moved.then(Default::default),
                    ident,
                    subpat: None,
                };
                statements.extend(self.bind_name(&name, &value)?);
            }
        }
        Ok(statements)
    }

    fn passed_closure(&mut self, closure: &ExprClosure) -> Result<TokenStream> {
        let (mut parameters, mut bindings) = (Vec::new(), TokenStream::new());
        for input in &closure.inputs {
            let name = self.temporary("parameter");
            if let Some(ty) = exclusive_target(input, &closure.body) {
                let ty = held(&ty)?;
                parameters.push(quote!(#name: &mut __iso::V<__E, #ty>));
                bindings.extend(self.bind_exclusive(input, &name)?);
                continue;
            }
            let ty = match input {
                Pat::Type(typed) if shared_slice(&typed.ty).is_none() => held(&typed.ty)?,
                _ => parse_quote!(_),
            };
            parameters.push(quote!(#name: &__iso::V<__E, #ty>));
            bindings.extend(self.bind_parameter(input, false, &quote!(#name))?);
        }
        // It may be called any number of times.
        self.loops += 1;
        let (cx, body) = (cx(), self.closure_body(closure)?);
        self.loops -= 1;
        Ok(
            quote!(|#(#parameters,)* #cx: &mut __E| -> __iso::Flow<__iso::V<__E, _>> {
                #bindings
                ::core::result::Result::Ok(#body)
            }),
        )
    }

    /// Binds a parameter to a `&mut V`.
    pub fn bind_exclusive(&mut self, pattern: &Pat, value: &Ident) -> Result<TokenStream> {
        match (simple_name(pattern), pattern) {
            (Some(name), _) if name.mutability.is_none() => {
                self.declare(&name.ident, Kind::Exclusive)?;
                Ok(self.define(&quote!(#value)))
            }
            (_, Pat::Wild(_)) => Ok(TokenStream::new()),
            (_, Pat::Type(typed)) => self.bind_exclusive(&typed.pat, value),
            _ => refuse(pattern, "give a `&mut` parameter a plain name"),
        }
    }

    /// A path such as `f64::sqrt`, as a closure.
    fn associated_function(&mut self, path: &ExprPath) -> TokenStream {
        let (dispatcher, answer) = (hidden("dispatcher"), hidden("answer"));
        let (function, proof) = self.dispatcher_by_path(path);
        let closure = quote_spanned!(path.span()=> __iso::arity(#dispatcher).closure(#dispatcher));
        quote!({
            let #dispatcher = #function;
            if false { let #answer = #dispatcher(__iso::any()); #proof }
            unsafe { #closure }
        })
    }

    /// A name in lower case, which only rustc can tell to be a function or a constant.
    fn named_argument(&mut self, path: &ExprPath) -> Result<TokenStream> {
        let (cx, named, twin) = (cx(), hidden("named"), hidden("twin"));
        self.note_function(path);
        let (value, span) = (as_value(path)?, path.span());
        let (bare_path, generics) = split_generics(&value);
        let (owner, import) = import(&bare_path.path, "__Argument", span);
        Ok(quote_spanned!(span=> {
            #import
            let (#named, #twin) = (&#value, #owner::twin #generics);
            if false {
                loop {}
                __iso::is_portable::<#owner>(#owner::__iso_callees(*#named, #twin, ::core::marker::PhantomData));
            }
            #twin.__hold(#named, #cx)
        }))
    }
}
