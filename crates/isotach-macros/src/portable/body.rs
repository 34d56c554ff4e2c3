//! The body of a portable function's twin.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::{Block, FnArg, Ident, Result};

use super::function::{Function, Input, Passing};
use super::sequence::{Usage, usage};
use crate::located::{self, at};
use crate::proof::{self, Setting};
use crate::syntax::{attempt, cx, hidden, site};
use crate::twin::{Twin, is_range_type, simple_name};
use crate::types::shared_slice;

/// A function's body, rewritten.
pub struct Body {
    /// A block.
    pub twin: TokenStream,
    /// The statements of [`proof::of`], or `None` if the twin is only the macro's refusal.
    pub proof: Option<TokenStream>,
}

impl Function {
    pub fn body(&self, block: &Block, outline: bool, setting: Setting) -> Body {
        at(self.signature.ident.span(), || {
            self.rewrite(block, outline, setting)
        })
    }

    /// Binds the parameter at that position to the twin's, which has the name `value`.
    fn bind(
        &self,
        twin: &mut Twin,
        position: usize,
        value: &Ident,
        block: &Block,
    ) -> Result<TokenStream> {
        let (cx, input) = (cx(), &self.inputs[position]);
        if let Some(callable) = &input.callable {
            let passings = callable
                .parameters
                .iter()
                .map(|(passing, _)| passing.clone());
            return twin.bind_callable(&input.pattern, passings.collect(), value);
        } else if input.passing.is_exclusive() {
            return twin.bind_exclusive(&input.pattern, value);
        }
        let is_slice = matches!(&self.signature.inputs[position], FnArg::Typed(it) if shared_slice(&it.ty).is_some());
        let name = simple_name(&input.pattern);
        let reference = match name
            .filter(|_| is_slice)
            .map(|name| self.usage(block, &name.ident))
        {
            Some(Usage::Kept) => located::quote!(&__iso::Sequence::__in_memory(#value)),
            Some(Usage::Narrowed) => located::quote!(&__iso::whole(#value, #cx)),
            Some(Usage::Read) | None => quote!(#value),
        };
        let statements =
            twin.bind_parameter(&input.pattern, input.passing != Passing::Value, &reference)?;
        if name.is_some() && is_range_type(&input.ty) {
            twin.mark_range();
        }
        Ok(statements)
    }

    /// What the body does with the slice of that name.
    fn usage(&self, block: &Block, name: &Ident) -> Usage {
        let takes_slice = |input: &&Input| {
            let mut parameters = input.callable.iter().flat_map(|it| &it.parameters);
            parameters.any(|(passing, _)| *passing == Passing::Array)
        };
        let closures = self
            .inputs
            .iter()
            .filter(takes_slice)
            .map(|it| it.host.clone());
        let returns_borrow = self
            .signature
            .output
            .to_token_stream()
            .to_string()
            .contains(['&', '\'']);
        usage(block, name, closures.collect(), returns_borrow)
    }

    fn rewrite(&self, block: &Block, outline: bool, setting: Setting) -> Body {
        let setting = setting.with(|it| it.visit_signature(&self.signature));
        let (cx, names, imports, output) = (cx(), self.names(), Twin::imports(), &self.output);
        let declare = |twin: &mut Twin| {
            let bind = |(position, value)| self.bind(twin, position, value, block);
            names.iter().enumerate().map(bind).collect()
        };
        let (mut value, proof) = match Twin::of(block, setting, declare) {
            Ok((value, twin)) => (
                value,
                proof::of(&self.signature, block, setting, twin.uncalled()),
            ),
            Err(error) => {
                let error = error.into_compile_error();
                return Body {
                    twin: quote!({ #error }),
                    proof: None,
                };
            }
        };
        if outline {
            let (arguments, parts) = (hidden("arguments"), (0..names.len()).map(syn::Index::from));
            let inputs = self.inputs.iter().map(|input| &input.ty);
            let inputs = quote!((#(#inputs,)*));
            let head = |executor| quote!((#arguments: &__iso::V<#executor, #inputs>, #cx: &mut #executor) -> __iso::Flow<__iso::V<#executor, #output>>);
            let [generic, scalar, trace] =
                [quote!(__E), quote!(__iso::Scalar), quote!(__iso::Trace)].map(head);
            // These two are not generic, so the library compiles them, and no user's crate does again.
            let function = quote!({
                fn __generic<__E: __iso::Exec> #generic { #(let #names = &#arguments.__rep.#parts;)* ::core::result::Result::Ok(#value) }
                #[inline(never)] fn __scalar #scalar { __generic(#arguments, #cx) }
                #[inline(never)] fn __trace #trace { __generic(#arguments, #cx) }
                __iso::for_executor(__scalar, __trace)
            });
            let call = attempt(quote!(__iso::Exec::outlined(#cx, &#arguments, #function)));
            value = quote!({ let #arguments = __iso::tuple((#(*#names,)*), #cx); #call });
        }
        let name = &self.signature.ident;
        let site = site(name.span(), &name.to_string());
        let call = attempt(located::quote!(__iso::Exec::call(#cx, #site, || ())));
        let body = at(block.brace_token.span.close(), || {
            let (cx, result) = (crate::syntax::cx(), hidden("result"));
            located::quote!({ #imports #call; let #result: __iso::V<__E, #output> = #value; __iso::Exec::returned(#cx); ::core::result::Result::Ok(#result) })
        });
        Body {
            twin: body,
            proof: Some(proof),
        }
    }
}
