//! Places: a root, then fields and indices.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Ident, Member, Result, UnOp};

use super::ownership::Intent;
use super::part::Part;
use super::section::Section;
use super::{Kind, Twin};
use crate::located::quote;
use crate::syntax::{attempt, bare, cx, name_of, refuse, site, text};

#[derive(Clone)]
enum Root {
    /// An expression of type `V` that can be borrowed, and the local that it is.
    Twin {
        tokens: TokenStream,
        local: Option<usize>,
    },
    /// The handle of a slice, a view or a row, and the number of the kernel's memory that it is in.
    Memory(Ident, Option<usize>),
    /// A `const` or a `static`, or a field of one.
    Constant(TokenStream),
}

#[derive(Clone)]
enum Step {
    Field(Member),
    Part(Part),
    Index {
        index: Ident,
        site: TokenStream,
        span: Span,
    },
}

/// A place whose indices have been evaluated.
#[derive(Clone)]
pub struct Place {
    root: Root,
    steps: Vec<Step>,
    /// Whether it may be written.
    pub changeable: bool,
    /// Whether it is inside a value that has no name.
    pub temporary: bool,
    /// Whether it is in an output, and may be another item's.
    pub is_unowned: bool,
    /// Where it lies, if it is a section of a memory.
    pub section: Option<Box<Section>>,
}

/// Statements around a use of a place, and the reference to use.
pub struct Lent {
    pub before: TokenStream,
    pub reference: TokenStream,
    pub after: TokenStream,
}

impl Place {
    fn whole(root: Root, changeable: bool) -> Self {
        Self {
            root,
            steps: Vec::new(),
            changeable,
            temporary: false,
            is_unowned: false,
            section: None,
        }
    }

    /// A value that has just been given that name.
    pub fn of(name: &Ident) -> Self {
        let (tokens, local) = (name.to_token_stream(), None);
        Self {
            temporary: true,
            ..Self::whole(Root::Twin { tokens, local }, false)
        }
    }

    /// All the elements of the handle with that name.
    pub fn in_memory(handle: Ident, section: Option<Box<Section>>) -> Self {
        let memory = section.as_ref().map(|section| section.memory);
        Self {
            section,
            ..Self::whole(Root::Memory(handle, memory), true)
        }
    }

    /// Its element at the index of that name.
    pub fn index(mut self, index: Ident, span: Span, text: &str) -> Self {
        self.section = None;
        self.steps.push(Step::Index {
            index,
            site: site(span, text),
            span,
        });
        self
    }

    /// Its field.
    pub fn field(mut self, member: Member) -> Self {
        self.steps.push(Step::Field(member));
        self
    }

    /// A range of its elements, or the fields of one of its variants.
    pub fn part(mut self, part: Part) -> Self {
        self.section = None;
        self.steps.push(Step::Part(part));
        self
    }

    /// Whether it is a range of something.
    pub fn is_range(&self) -> bool {
        matches!(self.steps.last(), Some(Step::Part(Part::Range { .. })))
    }

    /// The local that it is part of.
    pub fn local(&self) -> Option<usize> {
        if let Root::Twin { local, .. } = self.root {
            local
        } else {
            None
        }
    }

    /// Its text, if it is a constant.
    pub fn constant(&self) -> Option<&TokenStream> {
        match &self.root {
            Root::Constant(tokens) if self.steps.is_empty() => Some(tokens),
            _ => None,
        }
    }

    /// The names of what has been evaluated to find it: any temporary or handle that it is in, and its indices.
    pub fn evaluated(&self) -> Vec<TokenStream> {
        let root = match &self.root {
            Root::Twin { tokens, .. } if self.temporary => Some(tokens.clone()),
            Root::Memory(handle, _) => Some(handle.to_token_stream()),
            _ => None,
        };
        let indices = self.steps.iter().filter_map(|step| match step {
            Step::Index { index, .. } => Some(index.to_token_stream()),
            Step::Part(Part::Range { range, .. }) => Some(range.to_token_stream()),
            Step::Field(_) | Step::Part(_) => None,
        });
        root.into_iter().chain(indices).collect()
    }

    /// Whether it is a field of an element. One call can borrow two of those.
    pub fn is_in_element(&self) -> bool {
        (self.steps.windows(2)).any(|pair| matches!(pair, [Step::Index { .. }, Step::Field(_)]))
    }

    /// Whether it is a whole value.
    pub fn is_whole(&self) -> bool {
        self.steps.is_empty()
    }
}

/// Whether an expression names a place.
pub fn is_place(expr: &Expr) -> bool {
    match bare(expr) {
        Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)),
        Expr::Reference(reference) => reference.mutability.is_none(),
        Expr::Path(_) | Expr::Field(_) | Expr::Index(_) => true,
        _ => false,
    }
}

impl Twin {
    /// Resolves a place, adding to `setup` the statements that evaluate its indices. Any other
    /// expression is evaluated into a temporary.
    pub(super) fn place(
        &mut self,
        expr: &Expr,
        intent: Intent,
        setup: &mut TokenStream,
    ) -> Result<Place> {
        let part = if intent == Intent::Overwrite {
            Intent::Update
        } else {
            intent
        };
        if let Some(section) = self.section(expr, setup)? {
            return self.use_all(section, expr, intent, setup);
        }
        match bare(expr) {
            other if !is_place(other) => {
                let (value, name) = (self.value(other)?, self.temporary("temporary"));
                setup.extend(quote!(let mut #name = #value;));
                Ok(Place::of(&name))
            }
            Expr::Unary(syn::ExprUnary {
                expr: inner, op, ..
            }) => {
                let mut place = self.place(inner, intent, setup)?;
                if let Some(tokens) = place.constant() {
                    place.root = Root::Constant(quote!((*#tokens)));
                } else if !self.is_reference(inner) {
                    let Lent {
                        before, reference, ..
                    } = self.borrow(&place);
                    let proof = quote_spanned!(op.span()=> __iso::has_no_deref(#reference));
                    setup.extend(quote!(if false { #before #proof; }));
                }
                Ok(place)
            }
            Expr::Reference(reference) => self.place(&reference.expr, Intent::Read, setup),
            Expr::Field(field) => {
                let (mut place, member) = (self.place(&field.base, part, setup)?, &field.member);
                match place.constant() {
                    Some(tokens) => place.root = Root::Constant(quote!(#tokens.#member)),
                    None => place.steps.push(Step::Field(member.clone())),
                }
                Ok(place)
            }
            Expr::Index(access) if self.is_range(&access.index) => {
                self.range_place(access, part, setup)
            }
            Expr::Index(access) => {
                let mut place = match self.section(&access.expr, setup)? {
                    Some(section) => section,
                    None => self.place(&access.expr, part, setup)?,
                };
                let (value, index) = (self.value(&access.index)?, self.temporary("index"));
                setup.extend(quote!(let #index = #value;));
                self.use_element(&mut place, (expr, access), &index, intent, setup)?;
                Ok(place.index(index, access.bracket_token.span.open(), &text(&access.expr)))
            }
            path => self.root(path, intent),
        }
    }

    /// Whether an expression is surely a reference.
    fn is_reference(&self, expr: &Expr) -> bool {
        matches!(bare(expr), Expr::Reference(_))
            || matches!(self.kind_of(expr), Some(Kind::Alias(_) | Kind::Exclusive))
            || (name_of(expr).and_then(|name| self.find(name)))
                .is_some_and(|at| self.locals[at].is_reference)
    }

    fn root(&mut self, path: &Expr, intent: Intent) -> Result<Place> {
        let whole = Place::whole;
        let Some((name, at)) = name_of(path).and_then(|name| Some((name, self.find(name)?))) else {
            return Ok(whole(Root::Constant(path.to_token_stream()), false));
        };
        let local = self.locals[at].clone();
        let ident = local.ident();
        let twin = |tokens| Root::Twin {
            tokens,
            local: Some(local.id),
        };
        let mut place = match local.kind {
            Kind::Value | Kind::Index(_) | Kind::TeamIndex(_) => whole(twin(quote!(#ident)), false),
            Kind::Variable => whole(twin(quote!(#ident)), true),
            Kind::Shared => whole(twin(quote!((*#ident))), false),
            Kind::Exclusive => whole(twin(quote!((*#ident))), true),
            Kind::Alias(place) => (*place).clone(),
            Kind::Memory(id) => {
                self.use_whole(id, path)?;
                whole(Root::Memory(ident, Some(id)), false)
            }
            Kind::Iterator(_) => {
                return refuse(
                    path,
                    "a kernel's iterator can only be walked; pass the slice or the range instead",
                );
            }
            Kind::Closure(_) | Kind::Callable(_) => {
                return refuse(
                    path,
                    "a kernel's closure can only be called, or passed to a function",
                );
            }
            Kind::Team => {
                return refuse(
                    path,
                    "a team can only be used in the kernel itself, as in `team.for_each(…)`; give a helper the work of one index",
                );
            }
        };
        if self
            .team_closure
            .as_ref()
            .is_some_and(|closure| at < closure.first_local)
        {
            if matches!(intent, Intent::Overwrite | Intent::Update) {
                return refuse(
                    path,
                    format!(
                        "a team's closure runs in parallel, so it cannot change the captured `{name}`; use `team.reduce`, or scratch"
                    ),
                );
            }
            place.changeable = false;
            if let Root::Memory(_, Some(id)) = place.root {
                self.use_captured(id, path);
            }
        }
        Ok(place)
    }

    /// Lends a place as `&V`.
    pub(super) fn borrow(&mut self, place: &Place) -> Lent {
        let (cx, mut before, mut steps) = (cx(), TokenStream::new(), &place.steps[..]);
        let mut at = match &place.root {
            Root::Twin { tokens, .. } => tokens.clone(),
            Root::Memory(handle, _) => quote!(#handle),
            Root::Constant(tokens) => {
                let value = if let [Step::Index { index, site, span }, rest @ ..] = steps {
                    steps = rest;
                    attempt(quote_spanned!(*span=> __iso::look_up(&#tokens, &#index, #site, #cx)))
                } else {
                    quote_spanned!(tokens.span()=> __iso::lit(&#tokens, #cx))
                };
                let name = self.temporary("constant");
                before.extend(quote!(let #name = #value;));
                quote!(#name)
            }
        };
        for step in steps {
            at = match step {
                Step::Field(member) => quote!(#at.__rep.#member),
                Step::Part(part) => self.step_to_part(part, &at, &mut before, None),
                Step::Index { index, site, span } => {
                    let (spare, element) = (self.temporary("spare"), self.temporary("element"));
                    let get = attempt(
                        quote_spanned!(*span=> __iso::Indexed::__get(&#at, &#index, &mut #spare, #site, #cx)),
                    );
                    before.extend(
                        quote!(let mut #spare = __iso::Spare::uninit(); let #element = #get;),
                    );
                    quote!((*#element))
                }
            };
        }
        Lent {
            before,
            reference: quote!(&#at),
            after: TokenStream::new(),
        }
    }

    /// The present value of a place.
    pub(super) fn read(&mut self, place: &Place) -> TokenStream {
        let cx = cx();
        if let Some(tokens) = place.constant() {
            return quote_spanned!(tokens.span()=> __iso::lit(&#tokens, #cx));
        }
        let Lent {
            before, reference, ..
        } = self.borrow(place);
        quote!({ #before __iso::read(#reference, #cx) })
    }

    /// Lends a place as `&mut V`. If it is not changeable, rustc refuses the user's own text.
    pub(super) fn open(&mut self, place: &Place) -> Lent {
        let (cx, mut before, mut after) = (cx(), TokenStream::new(), TokenStream::new());
        let mut at = match &place.root {
            Root::Twin { tokens, local } => {
                self.written.extend(local);
                if place.temporary {
                    before.extend(quote!(__iso::declare(&mut #tokens, #cx);));
                }
                tokens.clone()
            }
            Root::Memory(handle, _) => {
                let copy = self.temporary("handle");
                before.extend(quote!(let mut #copy = #handle;));
                quote!(#copy)
            }
            Root::Constant(tokens) => {
                let copy = self.temporary("constant");
                before.extend(quote!(let mut #copy = __iso::lit(&#tokens, #cx); __iso::declare(&mut #copy, #cx);));
                quote!(#copy)
            }
        };
        for step in &place.steps {
            at = match step {
                Step::Field(member) => quote!(#at.__rep.#member),
                Step::Part(part) => self.step_to_part(part, &at, &mut before, Some(&mut after)),
                Step::Index { index, site, span } => {
                    let (spare, element) = (self.temporary("spare"), self.temporary("element"));
                    let open = quote_spanned!(*span=> __iso::IndexedMut::__open(&mut #at, &#index, &mut #spare, #site, #cx));
                    let open = attempt(quote!(unsafe { #open }));
                    before.extend(
                        quote!(let mut #spare = __iso::Spare::uninit(); let #element = #open;),
                    );
                    after = quote!(unsafe { __iso::IndexedMut::__close(&mut #at, &#index, &#spare, #cx) }; #after);
                    quote!((*#element))
                }
            };
        }
        Lent {
            before,
            reference: quote!(&mut #at),
            after,
        }
    }

    /// Lends a copy of a place as `&mut V`, and afterwards writes back that part alone.
    pub(super) fn open_copy(&mut self, place: &Place) -> Lent {
        let (cx, copy, value) = (cx(), self.temporary("copy"), self.read(place));
        Lent {
            before: quote!(let mut #copy = #value; __iso::declare(&mut #copy, #cx);),
            reference: quote!(&mut #copy),
            after: self.write_back(place, &quote!(#copy)),
        }
    }

    /// Assigns the value of that name to a place.
    pub(super) fn write(&mut self, place: &Place, value: &TokenStream) -> TokenStream {
        let cx = cx();
        let Some(Step::Index { index, site, span }) = place.steps.last() else {
            let Lent {
                before,
                reference,
                after,
            } = self.open(place);
            return quote!(#before __iso::assign(#reference, &#value, #cx); #after);
        };
        let mut array = place.clone();
        array.steps.pop();
        let Lent {
            before,
            reference,
            after,
        } = self.open(&array);
        let set = quote_spanned!(*span=> __iso::IndexedMut::__set(#reference, &#index, &#value, #site, #cx));
        let set = attempt(quote!(unsafe { #set }));
        quote!(#before #set; #after)
    }

    /// The place that an expression is a `&mut` of, if it is one.
    pub(super) fn exclusive(
        &mut self,
        expr: &Expr,
        setup: &mut TokenStream,
    ) -> Result<Option<Place>> {
        let target = self.borrowed_place(expr);
        (target.map(|target| self.place(target, Intent::Update, setup))).transpose()
    }

    /// The same place, as it is written.
    pub(super) fn borrowed_place<'a>(&self, expr: &'a Expr) -> Option<&'a Expr> {
        match bare(expr) {
            Expr::Reference(reference) if reference.mutability.is_some() => Some(&reference.expr),
            name if matches!(self.kind_of(name), Some(Kind::Alias(_) | Kind::Exclusive)) => {
                Some(name)
            }
            row => self.is_row_mut(row).then_some(row),
        }
    }
}
