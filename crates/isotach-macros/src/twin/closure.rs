//! Local closures. The twin repeats a closure's body at each call, so that every rule applies to it
//! where it runs.

use std::rc::Rc;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{Expr, ExprCall, ExprClosure, ExprPath, Ident, Pat, Result, ReturnType, Type};

use super::place::Place;
use super::{Kind, Twin};
use crate::located::{parse_quote, quote};
use crate::parameter::mentions;
use crate::syntax::{bare, cx, hidden, refuse};
use crate::types::{bare_type, held, shared_slice};

pub struct Closure {
    pub syntax: ExprClosure,
    /// The locals that it can see: those before this position, but for the stretches in `unseen`.
    locals: usize,
    unseen: Vec<std::ops::Range<usize>>,
    /// How many of the body's items it can see.
    items: usize,
    /// The name of what ties together the types at its calls.
    signature: Ident,
    identity: String,
}

/// An evaluated argument.
enum Passed {
    Value(Ident),
    Exclusive(Place),
}

impl Twin {
    /// Where a closure's body is repeated, it would use the variable itself and not the closure's copy.
    pub(super) fn refuse_moved_variables(&self, closure: &ExprClosure) -> Result<()> {
        let mut variables = self
            .locals
            .iter()
            .filter(|local| local.kind.is_changeable());
        if closure.capture.is_some()
            && variables.any(|local| mentions(closure.body.to_token_stream(), local.name()))
        {
            return refuse(
                closure.capture,
                "in a kernel, a `move` closure cannot capture a `mut` variable; copy it with `let` first, or drop the `move`",
            );
        }
        Ok(())
    }

    /// `let name = |…| …;`
    pub(super) fn declare_closure(
        &mut self,
        name: &Ident,
        closure: &ExprClosure,
    ) -> Result<TokenStream> {
        // Both passes must give it the same name, and they differ in their temporaries.
        self.closures += 1;
        let signature = hidden(format!("signature{}", self.closures));
        let mut statements = TokenStream::new();
        self.refuse_moved_variables(closure)?;
        // Unlike its number, this does not depend on which other closures are expanded.
        let identity = format!("{name:?}");
        if self.known.uncalled.contains(&identity) && self.names_untyped_local(&closure.body) {
            statements.extend(self.unrun_with(|twin| twin.call_with_blanks(closure))?);
        }
        self.learnt.uncalled.push(identity.clone());
        let closure = Closure {
            syntax: closure.clone(),
            locals: self.locals.len(),
            unseen: self.unseen.clone(),
            items: self.items.len(),
            signature: signature.clone(),
            identity,
        };
        if self.known.called.contains(&signature) {
            statements.extend(quote!(let #signature = __iso::Signature::unknown();));
        }
        self.declare(name, Kind::Closure(Rc::new(closure)))?;
        Ok(statements)
    }

    pub(super) fn call_closure(
        &mut self,
        closure: &Closure,
        call: &ExprCall,
    ) -> Result<TokenStream> {
        let hides = |name: &Option<Ident>| {
            (name.as_ref()).is_none_or(|name| mentions(closure.syntax.to_token_stream(), name))
        };
        if self.items[closure.items..].iter().any(hides) {
            return refuse(
                &call.func,
                "in a kernel, an item of this block may hide a name that this closure uses; move the item out, or rename it",
            );
        }
        let (mut setup, mut arguments) = (TokenStream::new(), Vec::new());
        for argument in &call.args {
            arguments.push(match self.exclusive(argument, &mut setup)? {
                Some(place) => Passed::Exclusive(place),
                None => {
                    let (value, name) = (self.value(argument)?, self.temporary("argument"));
                    setup.extend(quote!(let #name = #value;));
                    Passed::Value(name)
                }
            });
        }
        let (signature, result) = (&closure.signature, self.temporary("result"));
        self.learnt.called.push(signature.clone());
        self.learnt.uncalled.retain(|it| *it != closure.identity);
        let values = arguments.iter().filter_map(|argument| {
            if let Passed::Value(name) = argument {
                Some(name)
            } else {
                None
            }
        });
        setup.extend(quote!(let #result = (&#signature).call(&(#(#values,)*));));
        let mut unseen = closure.unseen.clone();
        unseen.push(closure.locals..self.locals.len());
        let outer = std::mem::replace(&mut self.unseen, unseen);
        let value = self.expand(&closure.syntax, arguments, call)?;
        self.unseen = outer;
        Ok(quote!({ #setup #result.returns(#value) }))
    }

    fn call_with_blanks(&mut self, closure: &ExprClosure) -> Result<TokenStream> {
        let (cx, mut setup, mut arguments) = (cx(), TokenStream::new(), Vec::new());
        for input in &closure.inputs {
            let name = self.temporary("argument");
            let ty = match input {
                Pat::Type(typed) if shared_slice(&typed.ty).is_some() => held(&typed.ty)?,
                _ => parse_quote!(_),
            };
            setup.extend(quote!(let mut #name = __iso::variable::<__E, #ty>(#cx);));
            let is_exclusive = matches!(input, Pat::Type(typed)
                if matches!(bare_type(&typed.ty), Type::Reference(to) if to.mutability.is_some()));
            arguments.push(match is_exclusive {
                true => Passed::Exclusive(Place::of(&name)),
                false => Passed::Value(name),
            });
        }
        let value = self.expand(closure, arguments, closure)?;
        Ok(quote!(#setup let _ = #value;))
    }

    /// A closure's body, with its parameters bound to the arguments.
    fn expand(
        &mut self,
        closure: &ExprClosure,
        arguments: Vec<Passed>,
        call: impl ToTokens,
    ) -> Result<TokenStream> {
        if closure.inputs.len() != arguments.len() {
            return refuse(
                call,
                format!(
                    "this closure takes {} argument{}, and is given {}",
                    closure.inputs.len(),
                    if closure.inputs.len() == 1 { "" } else { "s" },
                    arguments.len()
                ),
            );
        }
        self.scoped(|twin| {
            let mut bindings = TokenStream::new();
            for (pattern, argument) in closure.inputs.iter().zip(arguments) {
                bindings.extend(match argument {
                    Passed::Value(name) => twin.bind(pattern, &quote!(#name), false)?,
                    Passed::Exclusive(place) => twin.alias(pattern, place)?,
                });
            }
            twin.closure_body(closure)
                .map(|body| quote!({ #bindings #body }))
        })
    }

    /// The value of a closure's body, at its stated type.
    pub(super) fn closure_body(&mut self, closure: &ExprClosure) -> Result<TokenStream> {
        let (body, value) = (self.function_body(&closure.body)?, hidden("value"));
        let ty = match &closure.output {
            ReturnType::Type(_, ty) => held(ty)?,
            ReturnType::Default => parse_quote!(_),
        };
        Ok(quote!({ let #value: __iso::V<__E, #ty> = #body; #value }))
    }

    /// Applies a closure, or a function's name, to the value of that name.
    fn apply(&mut self, function: &Expr, argument: &Ident) -> Result<TokenStream> {
        if let Expr::Closure(closure) = bare(function) {
            return self.expand(closure, vec![Passed::Value(argument.clone())], function);
        }
        self.scoped(|twin| {
            let name = twin.declare(argument, Kind::Value)?;
            twin.value(&parse_quote!(#function(#argument)))
                .map(|call| quote!({ let #name = #argument; #call }))
        })
    }

    /// `array::from_fn(function)`
    pub(super) fn array_from_fn(
        &mut self,
        path: &ExprPath,
        function: &Expr,
    ) -> Result<TokenStream> {
        let (cx, value) = (cx(), hidden("value"));
        let [result, counter, slot] = ["array", "counter", "slot"].map(|role| self.temporary(role));
        let path = super::call::standard(path, &quote!(array::from_fn))?;
        let proceed =
            |_: &mut Self, scope: &Ident| Ok(quote!((&#counter).proceed(&mut #scope, #cx)));
        let turn = |twin: &mut Self| {
            let element = twin.apply(function, &slot)?;
            Ok(
                quote!(let #slot = (&mut #counter).take(#cx); let #value = #element; __iso::put_slot(&mut #result, &#slot, &#value, #cx);),
            )
        };
        let fill = self.scoped(|twin| {
            let copies = match bare(function) {
                Expr::Closure(closure) => twin.copy_captures(closure, &[])?,
                _ => TokenStream::new(),
            };
            twin.repeat(None, None, proceed, turn)
                .map(|fill| quote!(#copies #fill))
        })?;
        Ok(quote!({
            let mut #result = __iso::blank_of(|| #path(|_| __iso::any()), #cx);
            __iso::declare(&mut #result, #cx);
            let mut #counter = __iso::count(&__iso::lit(&0usize, #cx), &__iso::Sequence::__length(&#result), #cx);
            #fill
            #result
        }))
    }
}
