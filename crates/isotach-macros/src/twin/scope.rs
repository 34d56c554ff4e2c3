//! The names that a body declares.

use std::rc::Rc;

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::{Expr, Ident, Result};

use super::Twin;
use super::closure::Closure;
use super::pipeline::Pipeline;
use super::place::Place;
use crate::located::{here, moved, quote};
use crate::portable::function::Passing;
use crate::syntax::{hidden, name_of, refuse};

/// What a name stands for.
#[derive(Clone)]
pub enum Kind {
    /// A `V` that never changes.
    Value,
    /// A `&V`.
    Shared,
    /// A `V` that has been declared as a variable.
    Variable,
    /// A `&mut V` of the caller's variable.
    Exclusive,
    /// `&mut` of a place. The twin has no such name, and goes to the place at each use.
    Alias(Rc<Place>),
    /// The twin has no such name, and repeats the body at each call.
    Closure(Rc<Closure>),
    /// A parameter that is a closure, as the library's `Callable`, and how its arguments are passed.
    Callable(Rc<[Passing]>),
    /// The twin has no such name, but one for each part of its state.
    Iterator(Rc<Pipeline>),
    /// That index of the item, as a `V`.
    Index(usize),
    /// That index of the open team closure, as a `V`.
    TeamIndex(usize),
    /// That one of the kernel's memories, as a `V` of its handle.
    Memory(usize),
    Team,
}

impl Kind {
    /// Whether what the name stands for can be assigned.
    pub fn is_changeable(&self) -> bool {
        matches!(self, Self::Variable | Self::Exclusive | Self::Alias(_))
    }
}

/// What the names of an iterator's items and counters start with. Each is the only one of its name, and is never hidden.
const STAGE: &str = "stage";

#[derive(Clone)]
pub struct Local {
    name: String,
    /// Its name in the twin, where that is not the user's.
    renamed: Option<Ident>,
    pub kind: Kind,
    /// Its number among all the locals of the body.
    pub id: usize,
    /// Whether its type was surely fixed at its declaration.
    pub is_typed: bool,
    /// Whether it is surely a shared reference.
    pub is_reference: bool,
    /// Whether it is surely a range.
    pub is_range: bool,
    ident: Ident,
}

impl Local {
    /// The user's name for it.
    pub fn name(&self) -> &Ident {
        &self.ident
    }

    /// Its name in the twin, on the present line.
    pub fn ident(&self) -> Ident {
        moved(self.renamed.as_ref().unwrap_or(&self.ident))
    }
}

/// The expansion of `macro_rules!` that a name comes from. Only a span's debug form shows it; were
/// that to change, names would be told apart by spelling alone.
fn hygiene(name: &Ident) -> String {
    let mut span = format!("{:?}", name.span());
    span.truncate(span.find(' ').unwrap_or(0));
    span
}

impl Twin {
    /// The position in `locals` of what a name means here.
    pub(super) fn find(&self, name: &Ident) -> Option<usize> {
        let text = name.unraw().to_string();
        let is_stage = text
            .strip_prefix("__")
            .is_some_and(|it| it.starts_with(STAGE));
        let visible =
            |at: &usize| is_stage || !self.unseen.iter().any(|stretch| stretch.contains(at));
        let mut spelt_so = (0..self.locals.len())
            .rev()
            .filter(visible)
            .filter(|&at| self.locals[at].name == text);
        spelt_so
            .clone()
            .find(|&at| hygiene(&self.locals[at].ident) == hygiene(name))
            .or_else(|| spelt_so.next())
    }

    /// What an expression stands for, if it is a local's name.
    pub(super) fn kind_of(&self, expr: &Expr) -> Option<&Kind> {
        Some(&self.locals[self.find(name_of(expr)?)?].kind)
    }

    /// Declares a name, and returns the twin's name for it.
    pub fn declare(&mut self, name: &Ident, kind: Kind) -> Result<Ident> {
        if let Some(outer) = self.find(name).map(|at| &self.locals[at])
            && matches!(outer.kind, Kind::Index(_) | Kind::TeamIndex(_))
            && hygiene(&outer.ident) == hygiene(name)
        {
            return refuse(
                name,
                format!(
                    "`{name}` is an index, which says what this item owns and cannot be shadowed; choose another name"
                ),
            );
        }
        let text = name.unraw().to_string();
        // An alias, a closure or a loop's iterator may still mean the outer name.
        let shadows = self.locals.iter().any(|local| local.name == text);
        let renamed = if text == "self" {
            Some(hidden("self"))
        } else {
            (shadows || matches!(kind, Kind::Memory(_) | Kind::Index(_) | Kind::TeamIndex(_)))
                .then(|| self.temporary(&format!("{text}_")))
        };
        let local = Local {
            name: text,
            renamed,
            is_typed: matches!(kind, Kind::TeamIndex(_)),
            is_reference: false,
            is_range: false,
            kind,
            id: self.declared,
            ident: name.clone(),
        };
        self.declared += 1;
        let ident = local.ident();
        self.locals.push(local);
        Ok(ident)
    }

    /// The statement that gives the latest local its value. If the twin has renamed it, a pointer to it
    /// keeps the user's name for a debugger.
    pub fn define(&self, value: &TokenStream) -> TokenStream {
        let local = self.locals.last().expect("one was just declared");
        let (name, mutability) = (
            local.renamed.as_ref().unwrap_or(&local.ident),
            matches!(local.kind, Kind::Variable).then(|| quote!(mut)),
        );
        // The twin names functions with the pointer's hygiene, so the pointer would hide one.
        let hides = (self.known.functions.iter()).any(|it| it.unraw() == local.name);
        let shown = (local.renamed.is_some() && !hides).then(|| match &*local.name {
            "self" => Ident::new("self_", here()),
            text => Ident::new_raw(text, here()),
        });
        let shown = shown.filter(|_| !local.name.starts_with("__")).into_iter();
        quote!(let #mutability #name = #value; #(let #shown = &raw const #name;)*)
    }

    /// Binds one of the item's indices, or with `None` notes one that has no name.
    pub fn bind_index(&mut self, name: Option<&Ident>, value: &TokenStream) -> Result<TokenStream> {
        let kind = Kind::Index(self.indices.len());
        self.indices
            .push(name.map_or("_".to_owned(), ToString::to_string));
        name.map_or(Ok(TokenStream::new()), |name| {
            self.declare(name, kind)?;
            Ok(self.define(value))
        })
    }

    /// Runs `inside`, and forgets the names that it declares.
    pub(super) fn scoped<T>(&mut self, inside: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (locals, items) = (self.locals.len(), self.items.len());
        let result = inside(self);
        self.locals.truncate(locals);
        self.items.truncate(items);
        result
    }

    /// A new name that kernel code which the macro writes can use anywhere.
    pub(super) fn stage_name(&mut self) -> Ident {
        self.temporary(STAGE)
    }

    /// Gives such a name to a twin's value, by the statement that it also returns.
    pub(super) fn name_value(&mut self, value: &TokenStream) -> Result<(Ident, TokenStream)> {
        let name = self.stage_name();
        self.declare(&name, Kind::Value)?;
        Ok((name, self.define(value)))
    }

    /// A new label.
    pub(super) fn label(&mut self) -> syn::Lifetime {
        self.names += 1;
        syn::Lifetime::new(&format!("'__label{}", self.names), here())
    }
}
