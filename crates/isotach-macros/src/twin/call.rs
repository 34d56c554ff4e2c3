//! Calls of functions and methods.
//!
//! A twin takes every argument by reference. A free function's twin hangs on an empty enum of the
//! same name. An associated function's is found through a dispatcher, whose name has a prefix; a
//! method's is called on a blank of the receiver's plain type, so that rustc resolves it as usual.
//! Any code could declare a dispatcher, so those calls are sealed: see the library's `lang::sealed`.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, ExprMethodCall, ExprPath, Ident, Member, Path, PathArguments, Result};

use super::iterate::walks;
use super::ownership::Intent;
use super::place::{Lent, Place, is_place};
use super::{Kind, Twin};
use crate::located::quote;
use crate::missing::{is_marked, may_be_unmarked};
use crate::portable::function::Passing;
use crate::syntax::{
    attempt, bare, cx, dispatch_name, hash, hidden, is_associated, name_of, path_name, refuse, text,
};
use crate::types::held_path;

/// How an argument is lent.
enum Argument {
    Shared(Place),
    Exclusive(Place),
    /// As a `&mut` of a copy, since something else in the call borrows what the place is a part of.
    Copied(Place),
    /// A closure, or what may be a function.
    Code(TokenStream),
}

/// A call's arguments, evaluated but not yet lent.
struct Arguments {
    setup: TokenStream,
    all: Vec<Argument>,
}

fn turbofish(arguments: Option<&syn::AngleBracketedGenericArguments>) -> Option<TokenStream> {
    let arguments = arguments?
        .args
        .iter()
        .filter(|argument| !matches!(argument, syn::GenericArgument::Lifetime(_)));
    Some(quote!(::<#(#arguments,)* _>))
}

/// A function's path without its last generic arguments, and those as its twin takes them.
pub fn split_generics(function: &ExprPath) -> (ExprPath, Option<TokenStream>) {
    let mut function = function.clone();
    let last = (function.path.segments.last_mut()).expect("a path has a name");
    let generics = match std::mem::take(&mut last.arguments) {
        PathArguments::AngleBracketed(arguments) => turbofish(Some(&arguments)),
        _ => None,
    };
    (function, generics)
}

/// One of the names that the library gives to what has no twin, and the item that imports a path over it.
pub fn import(path: &Path, name: &str, span: Span) -> (TokenStream, TokenStream) {
    let name = Ident::new(name, span);
    (quote!(#name), quote!(use #path as #name;))
}

/// The call of a dispatcher, which gives its twin's result. `proof` is dead code that names the answer.
fn sealed(
    dispatcher: &TokenStream,
    span: Span,
    references: &[TokenStream],
    proof: &TokenStream,
) -> TokenStream {
    let (cx, answer, found) = (cx(), hidden("answer"), Ident::new("__found", span));
    // The `unsafe` must be the macro's, but rustc is to blame the user's token.
    let call = quote_spanned!(span=> __iso::Call::new((#(#references,)*), #cx));
    let mut call = quote!(unsafe { #call });
    // A view's `row` reports a bad index at its caller's line.
    if dispatcher.to_string().ends_with("__call_row") {
        let site = crate::syntax::site(span, "row");
        call = quote!(__iso::Call::at(#call, #site));
    }
    let call =
        quote_spanned!(span=> { let #found = #dispatcher({ #call }); __iso::supported(#found) });
    quote!(match #call { #answer => { #proof unsafe { __iso::Answer::open(#answer) } } })
}

/// A function's path as a value. A closure's body is repeated at its calls, where a local may have
/// taken the name, so locals are hidden from it.
pub fn as_value(function: &ExprPath) -> Result<ExprPath> {
    let mut function = function.clone();
    function.path = held_path(&function.path)?;
    if let (1, Some(name)) = (
        function.path.segments.len(),
        function.path.segments.first_mut(),
    ) {
        let span = Span::mixed_site().located_at(name.ident.span());
        // That span has this crate's edition, which reserves a word that the caller's may not.
        if name.ident == "gen" {
            name.ident = Ident::new_raw("gen", span);
        }
        name.ident.set_span(span);
    }
    Ok(function)
}

/// One of std's functions, for dead code that demands that `function` is it.
pub fn standard(function: &ExprPath, meant: &TokenStream) -> Result<TokenStream> {
    let function = as_value(function)?;
    Ok(quote!(__iso::standard(::core::#meant, #function)))
}

impl Twin {
    /// `receiver` is the local that a method may borrow mutably, which the arguments then copy.
    fn arguments(&mut self, exprs: &[&Expr], receiver: Option<usize>) -> Result<Arguments> {
        let (mut setup, mut all) = (TokenStream::new(), Vec::new());
        let captured = self.captured(exprs).unwrap_or_default();
        let is_contested = |twin: &Self, place: &Place| {
            twin.has_split && !place.is_whole()
                || place.local().is_some_and(|it| captured.contains(&it))
        };
        for expr in exprs {
            if let Some(code) = self.passed(expr, exprs, &mut setup)? {
                all.push(Argument::Code(code));
                continue;
            }
            if let Some(place) = self.exclusive(expr, &mut setup)? {
                all.push(match place.is_in_element() || is_contested(self, &place) {
                    true => Argument::Copied(place),
                    false => Argument::Exclusive(place),
                });
                continue;
            }
            let mut place = self.place(expr, Intent::Read, &mut setup)?;
            let borrowed = matches!(bare(expr), Expr::Reference(_))
                && place.local().is_some()
                && place.local() != receiver
                && !(place.changeable && is_contested(self, &place));
            if is_place(expr) && !borrowed && (place.changeable || !place.is_whole()) {
                let (value, name) = (self.read(&place), self.temporary("argument"));
                setup.extend(quote!(let #name = #value;));
                place = Place::of(&name);
            }
            all.push(Argument::Shared(place));
        }
        Ok(Arguments { setup, all })
    }

    /// Lends the arguments to the call that `make` writes, and gives its result.
    fn lend(
        &mut self,
        arguments: Arguments,
        make: impl FnOnce(&mut Self, &[TokenStream]) -> Lent,
    ) -> TokenStream {
        let (mut before, mut after, mut references) =
            (arguments.setup, TokenStream::new(), Vec::new());
        for argument in arguments.all {
            let lent = match argument {
                Argument::Shared(place) => self.borrow(&place),
                Argument::Exclusive(place) => self.open(&place),
                Argument::Copied(place) => self.open_copy(&place),
                Argument::Code(code) => {
                    references.push(code);
                    continue;
                }
            };
            before.extend(lent.before);
            after.extend(lent.after);
            references.push(lent.reference);
        }
        let Lent {
            before: open,
            reference: call,
            after: close,
        } = make(self, &references);
        let (call, result) = (attempt(call), hidden("result"));
        quote!({ #before #open let #result = #call; #close #after #result })
    }

    /// Calls the twin that `function` gives. `proof` is given the arguments, and makes dead code that follows the call.
    fn call_twin(
        &mut self,
        function: &TokenStream,
        span: Span,
        arguments: &[&Expr],
        proof: impl FnOnce(&[TokenStream]) -> TokenStream,
    ) -> Result<TokenStream> {
        let (cx, arguments) = (cx(), self.arguments(arguments, None)?);
        Ok(self.lend(arguments, |_, references| Lent {
            before: TokenStream::new(),
            reference: quote_spanned!(span=> (#function)(#(#references,)* #cx)),
            after: proof(references),
        }))
    }

    /// Calls a parameter that is a closure.
    fn call_parameter(
        &mut self,
        name: &Expr,
        passings: &[Passing],
        arguments: &[&Expr],
    ) -> Result<TokenStream> {
        let local = name_of(name).and_then(|name| self.find(name));
        let closure = local.map(|at| self.locals[at].ident());
        let opened = quote!(*__iso::Callable::open(&#closure));
        let (cx, span, arguments) = (cx(), name.span(), self.arguments(arguments, None)?);
        Ok(self.lend(arguments, |_, references| {
            // rustc blames the argument, so its name is made to stand at the user's token.
            let slice = Ident::new("__slice", span);
            let lent = references
                .iter()
                .enumerate()
                .map(|(k, lent)| match passings.get(k) {
                    Some(Passing::Array) => {
                        quote_spanned!(span=> { let #slice = #lent; __iso::in_memory(#slice) })
                    }
                    _ => lent.clone(),
                });
            Lent {
                before: TokenStream::new(),
                reference: quote_spanned!(span=> (#opened)(#(#lent,)* #cx)),
                after: TokenStream::new(),
            }
        }))
    }

    /// Notes the first name in the path of a function.
    pub(super) fn note_function(&mut self, function: &ExprPath) {
        let first = function.path.segments.first();
        (self.learnt.functions).extend(first.map(|segment| segment.ident.clone()));
    }

    /// An associated function's dispatcher, and the dead code that shows of its answer that nothing hides the function.
    pub(super) fn dispatcher_by_path(&mut self, function: &ExprPath) -> (TokenStream, TokenStream) {
        // Nothing can hide a function in `<T as Trait>::f`.
        let names_trait = (function.qself.as_ref()).is_some_and(|qself| qself.position > 0);
        let (mut function, generics) = split_generics(function);
        let segments = &mut function.path.segments;
        let owner = (segments.iter().nth_back(1)).map_or(0, |owner| hash(&owner.ident));
        let last = segments.last_mut().expect("a path has a name");
        // These have traits of their own to word the error, and rustc would show neither message beside the other.
        let is_conversion = last.ident == "from" || last.ident == "try_from";
        last.ident = path_name(&last.ident);
        if !is_conversion {
            self.called.function(last.ident.clone());
        }
        let (span, answer, is_doubtful) = (
            last.ident.span(),
            hidden("answer"),
            self.setting.is_doubtful,
        );
        let proof = (!names_trait && !self.setting.is_standard).then(|| {
            let origin = quote!(__iso::Answer::through::<#owner>(&#answer).__origin());
            let trust = quote_spanned!(span=> __iso::is_trusted::<#is_doubtful, _, _, _>(#origin));
            quote!(if false { #trust; })
        });
        (quote!(#function #generics), proof.unwrap_or_default())
    }

    /// Calls a portable function by its path.
    fn call_portable(&mut self, function: &ExprPath, arguments: &[&Expr]) -> Result<TokenStream> {
        let span = (function.path.segments.last()).map_or(function.span(), |it| it.ident.span());
        if is_associated(function) {
            let (dispatcher, proof) = self.dispatcher_by_path(function);
            let arguments = self.arguments(arguments, None)?;
            return Ok(self.lend(arguments, |_, references| Lent {
                before: TokenStream::new(),
                reference: sealed(&dispatcher, span, references, &proof),
                after: TokenStream::new(),
            }));
        }
        let (named, (path, generics)) = (as_value(function)?, split_generics(function));
        let (owner, import) = match !self.setting.is_standard && may_be_unmarked(&path.path) {
            true => import(&split_generics(&named).0.path, "__Callee", span),
            false => (quote!(#path), TokenStream::new()),
        };
        // rustc blames the argument, so its name is made to stand at the user's token.
        let (twin, callees) = (hidden("twin"), Ident::new("__callees", span));
        let (cx, arguments) = (cx(), self.arguments(arguments, None)?);
        // A closure's own calls must not find what this one has imported.
        let has_code = arguments
            .all
            .iter()
            .any(|it| matches!(it, Argument::Code(_)));
        let reset = (has_code && !import.is_empty()).then(|| {
            quote!(
                use __iso::methods::__Callee;
            )
        });
        Ok(self.lend(arguments, |_, references| {
            // Only with `ref` does rustc keep the twin's type as it is, and so infer a closure's parameters from it.
            let call = quote_spanned!(span=> {
                #import
                let ref #twin = #owner::twin #generics;
                if false {
                    let #callees = #owner::__iso_callees(#named, *#twin, ::core::marker::PhantomData);
                    __iso::is_portable::<(#owner)>(#callees);
                }
                { #reset (*#twin)(#(#references,)* #cx) }
            });
            Lent {
                before: TokenStream::new(),
                reference: call,
                after: TokenStream::new(),
            }
        }))
    }

    /// Calls the twin of one of std's functions.
    fn call_standard(
        &mut self,
        function: &ExprPath,
        [module, name]: [&str; 2],
        arguments: &[&Expr],
    ) -> Result<TokenStream> {
        let (twin, exclusive) = match name {
            "swap" => (quote!(__iso::swap), 2),
            "replace" => (quote!(__iso::replace), 1),
            "min" => (quote!(__iso::Total::__min), 0),
            "max" => (quote!(__iso::Total::__max), 0),
            "min_by" => (quote!(__iso::min_by::twin), 0),
            "max_by" => (quote!(__iso::max_by::twin), 0),
            "min_by_key" => (quote!(__iso::min_by_key::twin), 0),
            _ => (quote!(__iso::max_by_key::twin), 0),
        };
        let closure = match name.ends_with("_key") {
            true => quote!(|_| ()),
            false => quote!(|_, _| __iso::any()),
        };
        let [module, name] = [module, name].map(|name| format_ident!("{name}"));
        let (span, function) = (
            function.span(),
            standard(function, &quote!(#module::#name))?,
        );
        self.call_twin(&twin, span, arguments, |references| {
            let plain = references.iter().enumerate().map(|(k, reference)| match k {
                2 => closure.clone(),
                _ if k < exclusive => quote!(&mut __iso::plain(#reference)),
                _ => quote!(__iso::plain(#reference)),
            });
            quote!(if false { let _ = #function(#(#plain),*); })
        })
    }

    pub(super) fn call(&mut self, call: &ExprCall) -> Result<TokenStream> {
        let cx = cx();
        let arguments: Vec<&Expr> = call.args.iter().collect();
        let function = match (bare(&call.func), self.kind_of(&call.func)) {
            (_, Some(Kind::Closure(closure))) => return self.call_closure(&closure.clone(), call),
            (_, Some(Kind::Callable(passings))) => {
                return self.call_parameter(&call.func, &passings.clone(), &arguments);
            }
            (Expr::Path(function), None) => function,
            _ => {
                return refuse(
                    &call.func,
                    "a kernel can call a `#[portable]` function by its name, or a closure that is a parameter or is bound with `let`",
                );
            }
        };
        self.note_function(function);
        let names: Vec<String> = function
            .path
            .segments
            .iter()
            .map(|segment| segment.ident.to_string())
            .collect();
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        match (&names[..], &arguments[..]) {
            ([.., name @ ("Some" | "Ok" | "Err")], [payload]) => {
                let (make, payload) = (
                    format_ident!("{}", name.to_lowercase()),
                    self.value(payload)?,
                );
                let (result, any) = (hidden("result"), quote!(__iso::any()));
                let variant = format_ident!("{name}");
                let function = standard(function, &quote!(prelude::v1::#variant))?;
                Ok(
                    quote!({ let #result = __iso::#make(#payload); if false { __iso::same(&#result, #function(#any)) } #result }),
                )
            }
            (["from_fn"] | [.., "array", "from_fn"], [element]) => {
                self.array_from_fn(function, element)
            }
            (
                [.., module @ "mem", name @ ("swap" | "replace")]
                | [.., module @ "cmp", name @ ("min" | "max")],
                [_, _],
            )
            | (
                [
                    ..,
                    module @ "cmp",
                    name @ ("min_by" | "max_by" | "min_by_key" | "max_by_key"),
                ],
                [_, _, _],
            ) => self.call_standard(function, [module, name], &arguments),
            (["Vec", "new"], []) | (["Vec", "with_capacity"], [_]) if !is_marked("Vec") => refuse(
                function,
                "a kernel cannot allocate; use an array of the greatest length and a count, or take a buffer as an argument",
            ),
            ([.., "size_of" | "align_of"] | [_, .., "default"], []) => {
                Ok(quote_spanned!(call.span()=> __iso::lit(&#call, #cx)))
            }
            ([.., name], _) if name.starts_with(char::is_uppercase) => {
                let members: Vec<Member> = (0..arguments.len()).map(Member::from).collect();
                let (values, any) = (
                    self.values(arguments)?,
                    members.iter().map(|_| quote!(__iso::any())),
                );
                // As a pattern, the name cannot be a function's.
                let (function, whole) = (held_path(&function.path)?, hidden("whole"));
                let make = quote_spanned!(function.span()=> let #whole = #function { #(#members: #any),* }; let #function(..) = #whole else { loop {} }; #whole);
                Ok(self.construct(
                    &quote!(__iso::blank_of(|| { #make }, #cx)),
                    &function,
                    &members,
                    &values,
                ))
            }
            _ => self.call_portable(function, &arguments),
        }
    }

    pub(super) fn method_call(&mut self, call: &ExprMethodCall) -> Result<TokenStream> {
        let (cx, name) = (cx(), call.method.to_string());
        if let Some(Kind::Team) = self.kind_of(&call.receiver) {
            return self.team_call(call);
        }
        if let Some(special) = self.special_method(call)? {
            return Ok(special);
        }
        if let Some(value) = self.section_method(call)? {
            return Ok(value);
        }
        let mut setup = TokenStream::new();
        let place = self.place(&call.receiver, self.receiving(&call.method), &mut setup)?;
        if let Some(constant) = place.constant()
            && name == "len"
            && call.args.is_empty()
        {
            return Ok(quote_spanned!(call.method.span()=> __iso::lit(&#constant.len(), #cx)));
        }
        let exprs: Vec<&Expr> = call.args.iter().collect();
        // A closure may borrow the variable that the receiver is a part of, or write the element that it is.
        // Then the method is given a copy.
        let is_named = || {
            exprs
                .iter()
                .any(|it| text(it).contains(&text(&call.receiver)))
        };
        let is_copied = place.changeable
            && (self.captured(&exprs)).is_some_and(|captured| {
                place
                    .local()
                    .map_or_else(is_named, |it| captured.contains(&it))
            });
        let earlier = self.written.len();
        let mut arguments = self.arguments(&exprs, place.local().filter(|_| place.changeable))?;
        // A receiver taken by value is read before the arguments can change it.
        let disturbed = place.changeable
            && place
                .local()
                .is_none_or(|local| self.written[earlier..].contains(&local));
        let snapshot =
            (is_copied || disturbed && !call.args.is_empty()).then(|| self.temporary("receiver"));
        if let Some(snapshot) = &snapshot {
            let value = self.read(&place);
            setup.extend(quote!(let #snapshot = #value;));
        }
        setup.extend(arguments.setup);
        arguments.setup = setup;
        let method = match &exprs[..] {
            [range] if name == "get" && self.is_range(range) => {
                Ident::new("get_range", call.method.span())
            }
            _ => call.method.clone(),
        };
        let (method, generics, this) = (
            self.called.method(dispatch_name(&method)),
            turbofish(call.turbofish.as_ref()),
            hidden("this"),
        );
        Ok(self.lend(arguments, |twin, references| {
            let Lent {
                mut before,
                reference,
                after,
            } = match &snapshot {
                Some(snapshot) if is_copied => twin.lend_receiver(&place, snapshot),
                _ if place.changeable => twin.open(&place),
                _ => twin.borrow(&place),
            };
            before.extend(quote!(let #this = #reference;));
            let receiver = match snapshot {
                _ if is_copied => quote!(#this),
                Some(snapshot) => quote!(&mut __iso::Receiver::place(#snapshot, #this)),
                None if place.temporary && place.is_whole() => {
                    quote!(&mut __iso::Receiver::temporary(*#this))
                }
                None if !place.changeable && twin.team_closure.is_some() => {
                    quote_spanned!(call.method.span()=> &mut __iso::Captured(#this))
                }
                None if place.is_unowned => {
                    quote_spanned!(call.method.span()=> &mut __iso::Unowned(#this))
                }
                None => quote!(#this),
            };
            // rustc blames the receiver, so its name is made to stand at the user's token.
            let (span, witness) = (call.method.span(), hidden("witness"));
            let lent = Ident::new("__receiver", span);
            before.extend(quote!(let mut #witness = __iso::witness(#this); let #lent = #receiver;));
            let dispatcher = quote_spanned!(span=> #witness.#method #generics);
            let reference = sealed(
                &dispatcher,
                span,
                &[&[quote!(#lent)], references].concat(),
                &TokenStream::new(),
            );
            Lent {
                before,
                reference,
                after,
            }
        }))
    }

    /// Lends a copy of a receiver, and writes that back only if the method takes `&mut self`.
    fn lend_receiver(&mut self, place: &Place, snapshot: &Ident) -> Lent {
        let (copy, changed) = (self.temporary("copy"), hidden("changed"));
        let write = self.write_back(place, &quote!(#changed));
        Lent {
            before: quote!(let mut #copy = __iso::Receiver::temporary(#snapshot);),
            reference: quote!(&mut #copy),
            after: quote!(if let ::core::option::Option::Some(#changed) = __iso::Receiver::changed(&#copy) { #write }),
        }
    }

    /// The methods that take what a kernel cannot hold.
    fn special_method(&mut self, call: &ExprMethodCall) -> Result<Option<TokenStream>> {
        let argument = call.args.first().map(bare).filter(|_| call.args.len() == 1);
        match (call.method.to_string().as_str(), argument) {
            (
                "expect",
                Some(Expr::Lit(syn::ExprLit {
                    lit: syn::Lit::Str(message),
                    ..
                })),
            ) => {
                let (cx, value) = (cx(), self.inspect(&call.receiver)?);
                let site = crate::syntax::site(call.method.span(), &message.value());
                Ok(Some(attempt(quote!(__iso::expect(&(#value), #site, #cx)))))
            }
            _ if self.is_range(&call.receiver) && !walks(call) => Ok(None),
            _ if self.is_iterator(&call.receiver) => self.consume(call).map(Some),
            _ => Ok(None),
        }
    }
}
