//! The places that are many elements of a memory: all of it, a struct's field, or a row.
//!
//! Naming a section touches nothing. The rule for writes applies once it is indexed or used whole.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, ExprField, ExprMethodCall, Ident, Member, Result};

use super::definitions::Level;
use super::numeral::Digits;
use super::ownership::{Intent, Nature, Reach, TeamClosure};
use super::place::{Lent, Place};
use super::{Kind, Twin, cures, may_act};
use crate::located::{parse_quote, quote};
use crate::namesakes::is_own_method;
use crate::syntax::{attempt, bare, cx, name_of, refuse, site, text};

/// Where a place lies in one of the kernel's memories.
#[derive(Clone)]
pub struct Section {
    pub memory: usize,
    /// Its handle, if it is a field that may be an input.
    pub field: Option<Ident>,
    /// The subscripts of the rows that have been taken.
    rows: Vec<Ident>,
    /// For each subscript, the addresses of the item's indices.
    pub own: Vec<Digits>,
    /// A team's closure, and the same for its indices.
    in_closure: (usize, Vec<Digits>),
    /// How many subscripts have had their checks.
    pub checked: usize,
    /// The text of each index.
    pub indices: Vec<Expr>,
    /// The whole text, and where its failures are reported.
    pub text: String,
    pub span: Span,
}

impl Section {
    fn whole(memory: usize, field: Option<Ident>, span: Span) -> Box<Self> {
        Box::new(Self {
            memory,
            field,
            rows: Vec::new(),
            own: Vec::new(),
            in_closure: (0, Vec::new()),
            checked: 0,
            indices: Vec::new(),
            text: String::new(),
            span,
        })
    }

    /// For each subscript, the addresses of a closure's indices. A row from outside it has none.
    pub fn inner(&self, closure: &TeamClosure) -> Vec<Digits> {
        match &self.in_closure {
            (id, digits) if *id == closure.id => digits.clone(),
            _ => vec![vec![None; closure.indices.len()]; self.rows.len()],
        }
    }

    /// The value of a subscript, if it is among the rows or those of the index that follows them.
    pub fn subscript(&self, axis: usize, index: Option<&Ident>) -> Option<TokenStream> {
        match axis.checked_sub(self.rows.len()) {
            None => Some(self.rows[axis].to_token_stream()),
            Some(axis) => index.map(|index| quote!(__iso::subscript(&#index, #axis))),
        }
    }

    /// A call of one of the library's proofs about a field. rustc blames the user's token.
    pub fn demand(&self, proof: &str, field: &Ident) -> TokenStream {
        let (proof, name) = (
            Ident::new(proof, self.span),
            Ident::new("__field", self.span),
        );
        quote_spanned!(self.span=> let #name = &#field; __iso::#proof(#name);)
    }
}

/// The index of a call of the method with this name, which takes a row.
fn row_index<'a>(call: &'a ExprMethodCall, name: &str) -> Option<&'a Expr> {
    call.args
        .first()
        .filter(|_| call.method == name && call.args.len() == 1)
}

impl Twin {
    /// Whether an expression is a call of a view's `row_mut`.
    pub(super) fn is_row_mut(&self, expr: &Expr) -> bool {
        matches!(bare(expr), Expr::MethodCall(call) if self.lends_row(call))
    }

    fn lends_row(&self, call: &ExprMethodCall) -> bool {
        row_index(call, "row_mut").is_some()
            && (!is_own_method(call) || self.is_output(&call.receiver))
    }

    /// Whether an expression is surely an output or scratch, or a row of one.
    fn is_output(&self, expr: &Expr) -> bool {
        match (bare(expr), self.kind_of(expr)) {
            (_, Some(Kind::Alias(place))) => place.section.is_some(),
            (Expr::MethodCall(call), _) if row_index(call, "row").is_some() => {
                self.is_output(&call.receiver)
            }
            (Expr::Index(access), _) => {
                self.nature_of(&access.expr) == Some(Nature::Segments)
                    && !matches!(bare(&access.index), Expr::Range(_))
            }
            _ => {
                self.is_row_mut(expr) || self.nature_of(expr).is_some_and(|it| it != Nature::Input)
            }
        }
    }

    /// The section that an expression names, if it is one. A row of a helper's own view is a plain place.
    pub(super) fn section(
        &mut self,
        expr: &Expr,
        setup: &mut TokenStream,
    ) -> Result<Option<Place>> {
        let expr = bare(expr);
        if let Some(at) = name_of(expr).and_then(|name| self.find(name)) {
            return Ok(match &self.locals[at].kind {
                Kind::Memory(id) if self.memories[*id].nature != Nature::Struct => {
                    let section = Section::whole(*id, None, expr.span());
                    Some(Place::in_memory(self.locals[at].ident(), Some(section)))
                }
                Kind::Alias(place) if place.section.is_some() => Some((**place).clone()),
                _ => None,
            });
        }
        match expr {
            Expr::Field(field) => Ok(self.field(field, setup)),
            Expr::MethodCall(call) if self.is_output(expr) => {
                let span = call.method.span();
                (self.row(expr, (&call.receiver, &call.args[0]), span, setup)).map(Some)
            }
            Expr::Index(access) if self.is_output(expr) => {
                let span = access.bracket_token.span.open();
                (self.row(expr, (&access.expr, &access.index), span, setup)).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// A field of a `&mut` struct, if this is one.
    fn field(&mut self, field: &ExprField, setup: &mut TokenStream) -> Option<Place> {
        let local = &self.locals[self.find(name_of(&field.base)?)?];
        let (&Kind::Memory(owner), handles) = (&local.kind, local.ident()) else {
            return None;
        };
        if self.memories[owner].nature != Nature::Struct {
            return None;
        }
        let (member, nature) = (&field.member, Nature::Field(owner));
        let name = format!("{}.{}", self.memories[owner].name, label(member));
        let known = (self.memories.iter()).position(|it| (it.nature, &it.name) == (nature, &name));
        let (id, handle) = (
            known.unwrap_or_else(|| self.add_memory(name, nature)),
            self.temporary("field"),
        );
        setup.extend(quote!(let #handle = #handles.#member;));
        let section = Section::whole(id, Some(handle.clone()), member.span());
        Some(Place::in_memory(handle, Some(section)))
    }

    /// The row of `base` at an index.
    fn row(
        &mut self,
        whole: &Expr,
        (base, index): (&Expr, &Expr),
        span: Span,
        setup: &mut TokenStream,
    ) -> Result<Place> {
        if self.nature_of(base) == Some(Nature::Input) {
            return refuse(
                base,
                "a kernel can only read this; take it as `&mut View`, or write `row` for `row_mut`",
            );
        }
        let mut place = match self.section(base, setup)? {
            Some(section) => section,
            None => self.place(base, Intent::Update, setup)?,
        };
        let (value, name, row) = (
            self.value(index)?,
            self.temporary("index"),
            self.temporary("row"),
        );
        let Lent {
            before, reference, ..
        } = self.borrow(&place);
        // Outside a memory, only what has been lent as `&mut` has rows to write.
        let owner = match place.section {
            Some(_) => quote!(_),
            None => quote!(__iso::Owned<_>),
        };
        let (cx, site) = (cx(), site(span, &text(base)));
        let call =
            quote_spanned!(span=> <#owner as __iso::Rows>::__row(#reference, &#name, #site, #cx));
        let call = attempt(quote!(unsafe { #call }));
        setup.extend(quote!(let #name = #value; #before let #row = #call;));
        if let Some(section) = &mut place.section {
            // The row may be used long after this, so its variables may have changed by then.
            self.narrow(section, (whole, index), span, false);
            self.widen(section.memory, Reach::Anywhere);
            section.rows.push(name);
        }
        Ok(Place::in_memory(row, place.section))
    }

    /// Adds an index to a section.
    fn narrow(
        &mut self,
        section: &mut Section,
        (whole, index): (&Expr, &Expr),
        span: Span,
        is_still: bool,
    ) {
        if !self.memories[section.memory].writable {
            return;
        }
        if let Some(closure) = &self.team_closure {
            let (id, count, mut digits) =
                (closure.id, closure.indices.len(), section.inner(closure));
            digits.extend(self.digits(index, Level::Closure(closure.first_local), count, is_still));
            section.in_closure = (id, digits);
        }
        (section.own).extend(self.digits(index, Level::Launch, self.indices.len(), is_still));
        section.indices.push(index.clone());
        (section.text, section.span) = (text(whole), span);
    }

    /// Notes a use of a section's element, whose index has been evaluated into that name.
    pub(super) fn use_element(
        &mut self,
        place: &mut Place,
        (whole, access): (&Expr, &syn::ExprIndex),
        index: &Ident,
        intent: Intent,
        setup: &mut TokenStream,
    ) -> Result<()> {
        let Some(mut section) = place.section.take() else {
            return Ok(());
        };
        self.widen(section.memory, self.reach_of(&access.index));
        let span = access.bracket_token.span.open();
        self.narrow(
            &mut section,
            (whole, &access.index),
            span,
            !may_act(&access.index),
        );
        place.changeable = self.use_section(&mut section, Some(index), intent, setup)?;
        place.is_unowned = !place.changeable && self.memories[section.memory].writable;
        Ok(())
    }

    /// Notes a use of all of a section, and gives the place to use.
    pub(super) fn use_all(
        &mut self,
        mut place: Place,
        expr: &Expr,
        intent: Intent,
        setup: &mut TokenStream,
    ) -> Result<Place> {
        let Some(mut section) = place.section.take() else {
            return Ok(place);
        };
        let Lent { reference, .. } = self.borrow(&place);
        let shared = match &section.field {
            _ if !section.rows.is_empty() => quote!((#reference).__rep),
            Some(field) => quote!(__iso::measurable(&#field)),
            None => {
                place.changeable = false;
                return self.use_whole(section.memory, expr).map(|()| place);
            }
        };
        let memory = &self.memories[section.memory];
        if let Some(field) = section.field.as_ref().filter(|_| section.rows.is_empty()) {
            if memory.writable && intent.writes() {
                return refuse(expr, cures::for_whole(&memory.name, memory.nature));
            }
            setup.extend(memory.writable.then(|| section.demand("is_input", field)));
            self.widen(section.memory, Reach::Anywhere);
        } else if self.use_section(&mut section, None, intent, setup)? && intent != Intent::Read {
            place.section = Some(section);
            return Ok(place);
        }
        let name = self.temporary("shared");
        setup.extend(quote!(let #name = #shared;));
        let mut place = Place::in_memory(name, None);
        (place.changeable, place.is_unowned) = (false, true);
        Ok(place)
    }

    /// The twin of a method that measures a section, or that takes a row of one, if the call is such.
    pub(super) fn section_method(&mut self, call: &ExprMethodCall) -> Result<Option<TokenStream>> {
        let (cx, method, mut setup) = (cx(), &call.method, TokenStream::new());
        if self.lends_row(call) {
            return refuse(
                method,
                "in a kernel, a row from `row_mut` is indexed, given to a function or bound with `let`; choose between indices instead",
            );
        } else if row_index(call, "row").is_some() && self.is_output(&call.receiver) {
            let place = self.place(&Expr::MethodCall(call.clone()), Intent::Read, &mut setup)?;
            let row = self.read(&place);
            return Ok(Some(quote!({ #setup #row })));
        } else if let (Some(index), Expr::Field(field)) =
            (row_index(call, "row"), bare(&call.receiver))
            && let Some(place) = self.field(field, &mut setup)
        {
            let row = self.row_of_field(place, call, index)?;
            return Ok(Some(quote!({ #setup #row })));
        }
        let measures = ["len", "is_empty", "shape"]
            .iter()
            .any(|name| method == name)
            && call.args.is_empty();
        let place = measures.then(|| self.section(&call.receiver, &mut setup));
        let Some(place) = place.transpose()?.flatten() else {
            return Ok(None);
        };
        let Lent { reference, .. } = self.borrow(&place);
        if matches!(bare(&call.receiver), Expr::Field(_)) {
            let value = self.call_on_field(&reference, method, None)?;
            return Ok(Some(quote!({ #setup #value })));
        }
        let owner = if method == "shape" {
            quote!(Grid)
        } else {
            quote!(Handle)
        };
        let value = quote_spanned!(method.span()=> __iso::#owner::#method(#reference, #cx));
        Ok(Some(quote!({ #setup #value })))
    }

    /// `row` of a struct's field. The rule counts it as a read of that row, but only rustc knows whether
    /// the field is a view, so the method is called as any other is.
    fn row_of_field(
        &mut self,
        mut place: Place,
        call: &ExprMethodCall,
        index: &Expr,
    ) -> Result<TokenStream> {
        let mut section = place.section.take().expect("a field is a section");
        let (value, name) = (self.value(index)?, self.temporary("index"));
        let (mut setup, whole) = (quote!(let #name = #value;), Expr::MethodCall(call.clone()));
        self.narrow(&mut section, (&whole, index), call.method.span(), false);
        self.widen(section.memory, Reach::Anywhere);
        section.rows.push(name.clone());
        self.use_section(&mut section, None, Intent::Read, &mut setup)?;
        let Lent { reference, .. } = self.borrow(&place);
        let row = self.call_on_field(&reference, &call.method, Some(&name))?;
        Ok(quote!(#setup #row))
    }

    /// Calls a method on a field's shared handle, with the value of that name as its argument, if it has one.
    fn call_on_field(
        &mut self,
        field: &TokenStream,
        method: &Ident,
        argument: Option<&Ident>,
    ) -> Result<TokenStream> {
        self.scoped(|twin| {
            let (receiver, mut setup) = twin.name_value(&quote!(__iso::measurable(#field)))?;
            let argument = argument.map(|value| twin.name_value(&quote!(#value)));
            let (argument, naming) = argument.transpose()?.unzip();
            setup.extend(naming);
            let value = twin.value(&parse_quote!(#receiver.#method(#argument)))?;
            Ok(quote!({ #setup #value }))
        })
    }
}

/// A field's name, however it is spelt.
pub fn label(member: &Member) -> String {
    match member {
        Member::Named(name) => name.unraw().to_string(),
        Member::Unnamed(number) => number.index.to_string(),
    }
}
