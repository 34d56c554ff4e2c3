//! The macros that a kernel can call.

use proc_macro2::TokenStream;
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::{Expr, Ident, Lit, Macro, Pat, Result, Token};

use super::Twin;
use crate::located::{parse_quote, quote};
use crate::syntax::{bare, cx, last_name, refuse};

pub fn expressions(call: &Macro) -> Result<Vec<Expr>> {
    Ok(call
        .parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)?
        .into_iter()
        .collect())
}

/// The value, the pattern and the guard of a `matches!`.
pub fn parts_of_matches(call: &Macro) -> Result<(Expr, Pat, Option<Expr>)> {
    call.parse_body_with(|input: ParseStream| {
        let (value, _): (Expr, Token![,]) = (input.parse()?, input.parse()?);
        let pattern = Pat::parse_multi_with_leading_vert(input)?;
        let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse());
        let guard = guard.transpose()?;
        input.parse::<Option<Token![,]>>()?;
        Ok((value, pattern, guard))
    })
}

pub fn is_print(name: &str) -> bool {
    matches!(name, "print" | "println" | "eprint" | "eprintln")
}

pub fn string(expr: &Expr) -> Option<syn::LitStr> {
    match bare(expr) {
        Expr::Lit(syn::ExprLit {
            lit: Lit::Str(string),
            ..
        }) => Some(string.clone()),
        _ => None,
    }
}

/// Whether it can name an argument of a format. Anything else would be run as it stands.
fn is_name(expr: &Expr) -> bool {
    matches!(expr, Expr::Path(path) if path.qself.is_none() && path.path.get_ident().is_some())
}

impl Twin {
    pub(super) fn macro_call(&mut self, call: &Macro) -> Result<TokenStream> {
        let cx = cx();
        match last_name(&call.path).as_str() {
            "assert" | "assert_eq" | "assert_ne" | "debug_assert" | "debug_assert_eq"
            | "debug_assert_ne" => Ok(Self::unit_after(&self.assertion(call)?)),
            "cfg" => {
                let predicate = &call.tokens;
                Ok(quote!(__iso::lit(&::core::cfg!(#predicate), #cx)))
            }
            "matches" => {
                let (value, pattern, guard) = parts_of_matches(call)?;
                let guard = guard.iter();
                self.value(
                    &parse_quote!(match (#value) { #pattern #(if #guard)* => true, _ => false }),
                )
            }
            name if is_print(name) => self.print(call),
            _ => refuse(
                &call.path,
                "a kernel can call `assert!`, `panic!`, `matches!`, `println!` and their kin, but cannot see into other macros; write a `#[portable]` function",
            ),
        }
    }

    /// Prints once for each item, on the CPU.
    fn print(&mut self, call: &Macro) -> Result<TokenStream> {
        let (cx, name, arguments) = (cx(), last_name(&call.path), expressions(call)?);
        let (is_error, end) = (
            name.starts_with('e'),
            if name.ends_with("ln") { "\n" } else { "" },
        );
        let (mut setup, mut captured, mut passed) =
            (TokenStream::new(), TokenStream::new(), Vec::new());
        let mut plain = |twin: &mut Self, expr: &Expr| {
            twin.keep(expr, &mut setup)
                .map(|value| quote!(__iso::known(&#value)))
        };
        for argument in &arguments {
            passed.push(match argument {
                _ if string(argument).is_some() => quote!(#argument),
                Expr::Assign(syn::ExprAssign { left, right, .. }) if is_name(left) => {
                    plain(self, right).map(|value| quote!(#left = #value))?
                }
                _ => plain(self, argument)?,
            });
        }
        if let Some(format) = arguments.first().and_then(string) {
            for field in format.value().replace("{{", "").split('{').skip(1) {
                let words = field
                    .split('}')
                    .next()
                    .unwrap_or_default()
                    .split(|c: char| !c.is_alphanumeric() && c != '_');
                for mut name in words.filter_map(|word| syn::parse_str::<Ident>(word).ok()) {
                    name.set_span(format.span());
                    let named =
                        field.starts_with(&name.to_string()) || field.contains(&format!("{name}$"));
                    if named && self.find(&name).is_some() {
                        let value = plain(self, &parse_quote!(#name))?;
                        captured.extend(quote!(let #name = #value;));
                    }
                }
            }
        }
        passed.extend(arguments.is_empty().then(|| quote!("")));
        Ok(Self::unit_after(&quote!(
            #setup
            if __iso::Exec::prints(#cx) {
                #captured
                __iso::print(__iso::Exec::is_on_host(#cx), #is_error, ::core::format_args!(#(#passed),*), #end);
            }
        )))
    }
}
