//! The body of a portable function's twin.

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit::Visit;
use syn::{Block, Ident, Pat};

use super::function::{Function, Input, Passing};
use crate::located::{self, at};
use crate::proof::{self, Setting};
use crate::syntax::{attempt, cx, hidden, refuse, site};
use crate::twin::{Kind, Twin, simple_name};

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

    fn rewrite(&self, block: &Block, outline: bool, setting: Setting) -> Body {
        let setting = setting.with(|it| it.visit_signature(&self.signature));
        let (cx, names, imports, output) = (cx(), self.names(), Twin::imports(), &self.output);
        let declare = |twin: &mut Twin| {
            let bind = |(input, value): (&Input, &Ident)| match (
                input.passing.is_exclusive(),
                simple_name(&input.pattern),
            ) {
                (true, Some(name)) if name.mutability.is_none() => {
                    twin.declare(&name.ident, Kind::Exclusive)?;
                    Ok(twin.define(&quote!(#value)))
                }
                (true, _) if !matches!(input.pattern, Pat::Wild(_)) => {
                    refuse(&input.pattern, "give a `&mut` parameter a plain name")
                }
                _ => twin.bind_parameter(
                    &input.pattern,
                    input.passing != Passing::Value,
                    &quote!(#value),
                ),
            };
            self.inputs.iter().zip(&names).map(bind).collect()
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
