//! Calls of functions and methods.
//!
//! A twin takes every argument by reference. A free function's twin hangs on an empty enum of the
//! same name. An associated function's is found through a dispatcher, whose name has a prefix; a
//! method's is called on a blank of the receiver's plain type, so that rustc resolves it as usual.
//! Any code could declare a dispatcher, so those calls are sealed: see the library's `lang::sealed`.

use proc_macro2::{Span, TokenStream};
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{Expr, ExprCall, ExprMethodCall, ExprPath, Member, PathArguments, Result};

use super::ownership::Intent;
use super::place::{Lent, Place, is_place};
use super::{Kind, Twin};
use crate::located::{parse_quote, quote};
use crate::syntax::{
    attempt, bare, cx, dispatch_name, hash, hidden, is_associated, path_name, refuse,
};
use crate::types::held_path;

/// A call's arguments, evaluated but not yet lent.
struct Arguments {
    setup: TokenStream,
    /// Each place, and whether it is lent as `&mut`.
    places: Vec<(Place, bool)>,
}

fn turbofish(arguments: Option<&syn::AngleBracketedGenericArguments>) -> Option<TokenStream> {
    let arguments = arguments?
        .args
        .iter()
        .filter(|argument| !matches!(argument, syn::GenericArgument::Lifetime(_)));
    Some(quote!(::<#(#arguments,)* _>))
}

/// The call of a dispatcher, which gives its twin's result. `proof` is dead code that names the answer.
fn sealed(
    dispatcher: &TokenStream,
    span: Span,
    references: &[TokenStream],
    proof: Option<TokenStream>,
) -> TokenStream {
    let (cx, answer) = (cx(), hidden("answer"));
    // The `unsafe` must be the macro's, but rustc is to blame the user's token.
    let call = quote_spanned!(span=> __iso::Call::new((#(#references,)*), #cx));
    let mut call = quote!(unsafe { #call });
    // A view's `row` reports a bad index at its caller's line.
    if dispatcher.to_string().ends_with("__call_row") {
        let site = crate::syntax::site(span, "row");
        call = quote!(__iso::Call::at(#call, #site));
    }
    let call = quote_spanned!(span=> #dispatcher({ #call }));
    quote!(match #call { #answer => { #proof unsafe { __iso::Answer::open(#answer) } } })
}

/// A function's path as a value. A closure's body is repeated at its calls, where a local may have
/// taken the name, so locals are hidden from it.
fn as_value(function: &ExprPath) -> Result<ExprPath> {
    let mut function = function.clone();
    function.path = held_path(&function.path)?;
    if let (1, Some(name)) = (
        function.path.segments.len(),
        function.path.segments.first_mut(),
    ) {
        let span = Span::mixed_site().located_at(name.ident.span());
        // That span has this crate's edition, which reserves a word that the caller's may not.
        if name.ident == "gen" {
            name.ident = syn::Ident::new_raw("gen", span);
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
    fn arguments<'a>(
        &mut self,
        exprs: impl IntoIterator<Item = &'a Expr>,
        receiver: Option<usize>,
    ) -> Result<Arguments> {
        let (mut setup, mut places) = (TokenStream::new(), Vec::new());
        for expr in exprs {
            if let Some(place) = self.exclusive(expr, &mut setup)? {
                places.push((place, true));
                continue;
            }
            let mut place = self.place(expr, Intent::Read, &mut setup)?;
            let borrowed = matches!(bare(expr), Expr::Reference(_))
                && place.local().is_some()
                && place.local() != receiver;
            if is_place(expr) && !borrowed && (place.changeable || !place.is_whole()) {
                let (value, name) = (self.read(&place), self.temporary("argument"));
                setup.extend(quote!(let #name = #value;));
                place = Place::of(&name);
            }
            places.push((place, false));
        }
        Ok(Arguments { setup, places })
    }

    /// Lends the arguments to the call that `make` writes, and gives its result.
    fn lend(
        &mut self,
        arguments: Arguments,
        make: impl FnOnce(&mut Self, &[TokenStream]) -> Lent,
    ) -> TokenStream {
        let (mut before, mut after, mut references) =
            (arguments.setup, TokenStream::new(), Vec::new());
        for (place, exclusive) in &arguments.places {
            let lent = if *exclusive && place.is_in_element() {
                self.open_copy(place)
            } else if *exclusive {
                self.open(place)
            } else {
                self.borrow(place)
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

    /// Calls a twin. `proof` is given the arguments, and makes dead code that follows the call.
    fn call_twin<'a>(
        &mut self,
        path: &TokenStream,
        arguments: impl IntoIterator<Item = &'a Expr>,
        proof: impl FnOnce(&[TokenStream]) -> TokenStream,
    ) -> Result<TokenStream> {
        let (cx, arguments) = (cx(), self.arguments(arguments, None)?);
        Ok(self.lend(arguments, |_, references| {
            let proof = proof(references);
            Lent {
                before: TokenStream::new(),
                reference: quote_spanned!(path.span()=> #path(#(#references,)* #cx)),
                after: quote!(if false { #proof; }),
            }
        }))
    }

    /// Calls a portable function by its path.
    fn call_portable(&mut self, function: &ExprPath, arguments: Vec<&Expr>) -> Result<TokenStream> {
        let (named, mut function) = (as_value(function)?, function.clone());
        let associated = is_associated(&function);
        // Nothing can hide a function in `<T as Trait>::f`.
        let names_trait = (function.qself.as_ref()).is_some_and(|qself| qself.position > 0);
        let segments = &mut function.path.segments;
        let owner = segments
            .iter()
            .nth_back(1)
            .map_or(0, |owner| hash(&owner.ident));
        let last = segments.last_mut().expect("a path has a name");
        let generics = match std::mem::take(&mut last.arguments) {
            PathArguments::AngleBracketed(arguments) => turbofish(Some(&arguments)),
            _ => None,
        };
        if associated {
            last.ident = path_name(&last.ident);
            let (span, arguments) = (last.ident.span(), self.arguments(arguments, None)?);
            let (answer, is_doubtful) = (hidden("answer"), self.setting.is_doubtful);
            let proof = (!names_trait && !self.setting.is_standard).then(|| {
                let origin = quote!(__iso::Answer::through::<#owner>(&#answer).__origin());
                let trust =
                    quote_spanned!(span=> __iso::is_trusted::<#is_doubtful, _, _, _>(#origin));
                quote!(if false { #trust; })
            });
            return Ok(self.lend(arguments, |_, references| Lent {
                before: TokenStream::new(),
                reference: sealed(&quote!(#function #generics), span, references, proof),
                after: TokenStream::new(),
            }));
        }
        let (span, result) = (last.ident.span(), hidden("result"));
        self.call_twin(
            &quote_spanned!(span=> #function::twin #generics),
            arguments,
            |references| {
                // rustc blames the argument, so its name is made to stand at the user's token.
                let callees = syn::Ident::new("__callees", span);
                quote_spanned!(span=>
                    let #callees = #function::__iso_callees(#named, #(#references,)* &#result, ::core::marker::PhantomData);
                    __iso::is_portable::<(#function)>(#callees)
                )
            },
        )
    }

    /// Calls the twin of one of std's functions, whose first `exclusive` arguments are `&mut`.
    fn call_standard(
        &mut self,
        function: &ExprPath,
        [module, name]: [&str; 2],
        exclusive: usize,
        arguments: Vec<&Expr>,
    ) -> Result<TokenStream> {
        let [module, name] = [module, name].map(|name| quote::format_ident!("{name}"));
        let function = standard(function, &quote!(#module::#name))?;
        let twin = (module == "cmp").then(|| quote!(::twin));
        self.call_twin(&quote!(__iso::#name #twin), arguments, |references| {
            let plain = references.iter().enumerate().map(|(k, reference)| {
                let borrow = (k < exclusive).then(|| quote!(&mut));
                quote!(#borrow __iso::plain(#reference))
            });
            quote!(let _ = #function(#(#plain),*))
        })
    }

    pub(super) fn call(&mut self, call: &ExprCall) -> Result<TokenStream> {
        let cx = cx();
        let arguments: Vec<&Expr> = call.args.iter().collect();
        let function = match (bare(&call.func), self.kind_of(&call.func)) {
            (_, Some(Kind::Closure(closure))) => return self.call_closure(&closure.clone(), call),
            (Expr::Path(function), None) => function,
            _ => {
                return refuse(
                    &call.func,
                    "a kernel can call a `#[portable]` function by its name, or a closure bound with `let`",
                );
            }
        };
        let first = function.path.segments.first();
        (self.learnt.functions).extend(first.map(|segment| segment.ident.clone()));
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
                    quote::format_ident!("{}", name.to_lowercase()),
                    self.value(payload)?,
                );
                let (result, any) = (hidden("result"), quote!(__iso::any()));
                let variant = quote::format_ident!("{name}");
                let function = standard(function, &quote!(prelude::v1::#variant))?;
                Ok(
                    quote!({ let #result = __iso::#make(#payload); if false { __iso::same(&#result, #function(#any)) } #result }),
                )
            }
            (["from_fn"] | [.., "array", "from_fn"], [element]) => {
                self.array_from_fn(function, element)
            }
            ([.., "mem", "swap"], [_, _]) => {
                self.call_standard(function, ["mem", "swap"], 2, arguments)
            }
            ([.., "mem", "replace"], [_, _]) => {
                self.call_standard(function, ["mem", "replace"], 1, arguments)
            }
            ([.., "cmp", name @ ("min" | "max")], [_, _]) => {
                self.call_standard(function, ["cmp", name], 0, arguments)
            }
            ([.., "size_of" | "align_of"] | [_, .., "default"], []) => {
                Ok(quote_spanned!(call.span()=> __iso::lit(&#call, #cx)))
            }
            ([.., name], _) if name.starts_with(char::is_uppercase) => {
                let members: Vec<Member> = (0..arguments.len()).map(Member::from).collect();
                let (values, any) = (
                    self.values(arguments)?,
                    members.iter().map(|_| quote!(__iso::any())),
                );
                // As a pattern, the name can be neither a function's nor a variant's.
                let (function, whole) = (held_path(&function.path)?, hidden("whole"));
                let make = quote_spanned!(function.span()=> let #whole = #function { #(#members: #any),* }; let #function(..) = #whole; #whole);
                Ok(self.construct(
                    &quote!(__iso::blank_of(|| { #make }, #cx)),
                    &members,
                    &values,
                ))
            }
            _ => self.call_portable(function, arguments),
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
        let earlier = self.written.len();
        let mut arguments =
            self.arguments(&call.args, place.local().filter(|_| place.changeable))?;
        // A receiver taken by value is read before the arguments can change it.
        let disturbed = place.changeable
            && place
                .local()
                .is_none_or(|local| self.written[earlier..].contains(&local));
        let snapshot = (disturbed && !call.args.is_empty()).then(|| self.temporary("receiver"));
        if let Some(snapshot) = &snapshot {
            let value = self.read(&place);
            setup.extend(quote!(let #snapshot = #value;));
        }
        setup.extend(arguments.setup);
        arguments.setup = setup;
        let (method, generics, this) = (
            dispatch_name(&call.method),
            turbofish(call.turbofish.as_ref()),
            hidden("this"),
        );
        Ok(self.lend(arguments, |twin, references| {
            let Lent {
                mut before,
                reference,
                after,
            } = if place.changeable {
                twin.open(&place)
            } else {
                twin.borrow(&place)
            };
            before.extend(quote!(let #this = #reference;));
            let receiver = match snapshot {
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
            let lent = syn::Ident::new("__receiver", span);
            before.extend(quote!(let mut #witness = __iso::witness(#this); let #lent = #receiver;));
            let dispatcher = quote_spanned!(span=> #witness.#method #generics);
            let reference = sealed(
                &dispatcher,
                span,
                &[&[quote!(#lent)], references].concat(),
                None,
            );
            Lent {
                before,
                reference,
                after,
            }
        }))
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
            ("map", Some(function))
                if !super::iterate::is_iterator(&call.receiver) && self.is_callable(function) =>
            {
                self.map(&call.receiver, function).map(Some)
            }
            ("contains", Some(item)) if matches!(bare(&call.receiver), Expr::Range(_)) => {
                let Expr::Range(range) = bare(&call.receiver) else {
                    unreachable!("it was just matched")
                };
                let (from, to, value) = (hidden("from"), hidden("to"), hidden("item"));
                let (start, end) = (range.start.iter(), range.end.iter());
                let below = if matches!(range.limits, syn::RangeLimits::Closed(_)) {
                    quote!(<=)
                } else {
                    quote!(<)
                };
                let tests = range
                    .start
                    .iter()
                    .map(|_| quote!(#from <= #value))
                    .chain(range.end.iter().map(|_| quote!(#value #below #to)));
                self.value(&parse_quote!({ #(let #from = #start;)* #(let #to = #end;)* let #value = #item; true #(& (#tests))* })).map(Some)
            }
            _ if super::iterate::is_iterator(&call.receiver) => self.consume(call).map(Some),
            _ => (self.as_choice(call).map(|choice| self.value(&choice))).transpose(),
        }
    }
}
