//! Patterns: whether a value matches, and the names that it binds.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote_spanned};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Pat, RangeLimits, Result};

use super::inference::ascribe;
use super::{Kind, Twin};
use crate::located::quote;
use crate::syntax::{attempt, code, cx, is_capitalised, last_name, refuse};
use crate::types::held_path;

/// In a pattern that can fail, a capitalised name is a constant or a variant.
fn is_constant(name: &syn::PatIdent) -> bool {
    name.by_ref.is_none()
        && name.mutability.is_none()
        && name.subpat.is_none()
        && is_capitalised(&name.ident)
}

fn numbered<'a, P>(
    patterns: &'a Punctuated<Pat, P>,
    part: impl Fn(usize) -> TokenStream,
) -> Result<Vec<(&'a Pat, TokenStream)>> {
    let count = patterns.len() - usize::from(matches!(patterns.last(), Some(Pat::Rest(_))));
    let number = |(k, pattern): (usize, &'a Pat)| match pattern {
        Pat::Rest(_) => refuse(
            pattern,
            "in a kernel, `..` can only end a pattern; write `_` for each part",
        ),
        _ => Ok((pattern, part(k))),
    };
    patterns
        .iter()
        .take(count)
        .enumerate()
        .map(number)
        .collect()
}

/// The patterns inside one, each with its part of `value`.
fn parts<'a>(pattern: &'a Pat, value: &TokenStream) -> Result<Vec<(&'a Pat, TokenStream)>> {
    let field = |k: usize| {
        let k = syn::Index::from(k);
        quote!(#value.__rep.#k)
    };
    match pattern {
        Pat::Ident(name) => Ok(name
            .subpat
            .iter()
            .map(|(_, inner)| (&**inner, value.clone()))
            .collect()),
        Pat::Paren(syn::PatParen { pat, .. })
        | Pat::Reference(syn::PatReference { pat, .. })
        | Pat::Type(syn::PatType { pat, .. }) => Ok(vec![(pat, value.clone())]),
        Pat::Tuple(tuple) => numbered(&tuple.elems, field),
        Pat::Slice(array) => numbered(&array.elems, |k| quote!(#value.__rep[#k])),
        // An `Option` or a `Result` is held as its flag, and then its payloads.
        Pat::TupleStruct(tuple) => match last_name(&tuple.path).as_str() {
            "Some" | "Ok" => numbered(&tuple.elems, |_| field(1)),
            "Err" => numbered(&tuple.elems, |_| field(2)),
            _ => numbered(&tuple.elems, field),
        },
        Pat::Struct(fields) => Ok(fields
            .fields
            .iter()
            .map(|syn::FieldPat { pat, member, .. }| (&**pat, quote!(#value.__rep.#member)))
            .collect()),
        Pat::Or(_) | Pat::Lit(_) | Pat::Path(_) | Pat::Range(_) | Pat::Wild(_) | Pat::Const(_) => {
            Ok(Vec::new())
        }
        _ => refuse(
            pattern,
            "a kernel cannot use this kind of pattern; write it out",
        ),
    }
}

fn binds(pattern: &Pat) -> Result<bool> {
    match pattern {
        Pat::Ident(name) => Ok(!is_constant(name)),
        Pat::Or(cases) => cases.cases.first().map_or(Ok(false), binds),
        _ => parts(pattern, &TokenStream::new())?
            .iter()
            .try_fold(false, |any, (part, _)| Ok(any || binds(part)?)),
    }
}

/// Dead code that gives `value` the type that the pattern's path states, and demands that what is
/// taken apart as a struct is one.
fn state_type(pattern: &Pat, value: &TokenStream) -> Result<TokenStream> {
    let (path, is_variant) = match pattern {
        Pat::TupleStruct(tuple) => {
            let is_variant = matches!(last_name(&tuple.path).as_str(), "Some" | "Ok" | "Err");
            (&tuple.path, is_variant)
        }
        Pat::Struct(fields) if !fields.fields.is_empty() => (&fields.path, false),
        Pat::Path(path) if last_name(&path.path) == "None" => (&path.path, true),
        _ => return Ok(TokenStream::new()),
    };
    if is_variant && path.get_ident().is_some() {
        return Ok(TokenStream::new());
    }
    let (path, otherwise) = (
        held_path(path)?,
        is_variant.then(|| quote!(else { loop {} })),
    );
    let parts = match pattern {
        Pat::TupleStruct(_) => quote_spanned!(path.span()=> (..)),
        Pat::Struct(_) => quote_spanned!(path.span()=> { .. }),
        _ => TokenStream::new(),
    };
    Ok(quote!(if false { let #path #parts = __iso::plain(&#value) #otherwise; }))
}

fn combine(operator: &str, tests: impl IntoIterator<Item = TokenStream>) -> Option<TokenStream> {
    let (cx, code) = (cx(), code(operator));
    tests
        .into_iter()
        .reduce(|a, b| quote!(__iso::logic::<#code, _>(&#a, &#b, #cx)))
}

/// Code that says whether `value` matches, or `None` if it always does.
fn test(pattern: &Pat, value: &TokenStream) -> Result<Option<TokenStream>> {
    let cx = cx();
    let (flag, no_flag) = (
        quote!(#value.__rep.0),
        quote!(__iso::not(&#value.__rep.0, #cx)),
    );
    let equals = |constant: &dyn ToTokens| quote!(__iso::identical(&#value, &__iso::lit(&#constant, #cx), #cx));
    let compare = |operator, bound: &syn::Expr| {
        let code = code(operator);
        attempt(
            quote!(__iso::Ordered::__compare::<#code, _>(&#value, &__iso::lit(&#bound, #cx), #cx)),
        )
    };
    let mut tests = match pattern {
        Pat::Ident(name) if name.ident == "None" => vec![no_flag],
        Pat::Path(path)
            if last_name(&path.path) == "None"
                && path.path.segments.iter().any(|name| name.ident == "Option") =>
        {
            vec![no_flag]
        }
        Pat::Ident(name) if is_constant(name) => vec![equals(name)],
        Pat::Lit(_) | Pat::Path(_) | Pat::Const(_) => vec![equals(pattern)],
        Pat::TupleStruct(tuple) if matches!(last_name(&tuple.path).as_str(), "Some" | "Ok") => {
            vec![flag]
        }
        Pat::TupleStruct(tuple) if last_name(&tuple.path) == "Err" => vec![no_flag],
        Pat::Struct(fields) if fields.fields.is_empty() => {
            return refuse(
                pattern,
                "in a kernel, write this pattern without its braces, or as `_`",
            );
        }
        Pat::Range(range) => {
            let below = if matches!(range.limits, RangeLimits::Closed(_)) {
                "LE"
            } else {
                "LT"
            };
            range
                .start
                .iter()
                .map(|start| compare("GE", start))
                .chain(range.end.iter().map(|end| compare(below, end)))
                .collect()
        }
        Pat::Or(cases) => {
            let cases: Option<Vec<_>> = cases
                .cases
                .iter()
                .map(|case| test(case, value))
                .collect::<Result<_>>()?;
            return Ok(cases.and_then(|cases| combine("OR", cases)));
        }
        _ => Vec::new(),
    };
    for (part, value) in parts(pattern, value)? {
        tests.extend(test(part, &value)?);
    }
    Ok(combine("AND", tests))
}

impl Twin {
    /// Code that says whether `value` matches.
    pub(super) fn test(&self, pattern: &Pat, value: &TokenStream) -> Result<TokenStream> {
        let cx = cx();
        Ok(test(pattern, value)?.unwrap_or_else(|| quote!(__iso::lit(&true, #cx))))
    }

    /// Binds a parameter to a `&V`. A plain name needs no copy of it.
    pub fn bind_parameter(
        &mut self,
        pattern: &Pat,
        is_reference: bool,
        reference: &TokenStream,
    ) -> Result<TokenStream> {
        match super::simple_name(pattern) {
            Some(name) if name.mutability.is_none() => {
                self.declare(&name.ident, Kind::Shared)?;
                let local = self.locals.last_mut().expect("one was just declared");
                local.is_reference = is_reference;
                Ok(self.define(reference))
            }
            _ => self.bind(pattern, &quote!((*#reference)), false),
        }
    }

    /// Statements that bind the pattern's names to the parts of `value`, which never changes.
    pub fn bind(
        &mut self,
        pattern: &Pat,
        value: &TokenStream,
        refutable: bool,
    ) -> Result<TokenStream> {
        let cx = cx();
        let mut statements = match pattern {
            Pat::Ident(name) if refutable && is_constant(name) => TokenStream::new(),
            Pat::Ident(name) if name.by_ref.is_some() && name.mutability.is_some() => {
                return refuse(
                    name,
                    "a kernel cannot bind with `ref mut`; write `let name = &mut …`",
                );
            }
            Pat::Ident(name) if name.mutability.is_some() => {
                let name = self.declare(&name.ident, Kind::Variable)?;
                let definition = self.define(value);
                quote!(#definition __iso::declare(&mut #name, #cx);)
            }
            Pat::Ident(name) => {
                self.declare(&name.ident, Kind::Value)?;
                self.define(value)
            }
            Pat::Type(typed) => ascribe(&quote!(&#value), &typed.ty)?,
            Pat::Or(_) if binds(pattern)? => {
                return refuse(
                    pattern,
                    "in a kernel, a pattern with `|` cannot bind names; write an arm for each case",
                );
            }
            Pat::Or(cases) => (cases.cases.iter())
                .map(|case| self.bind(case, value, true))
                .collect::<Result<_>>()?,
            _ => state_type(pattern, value)?,
        };
        for (part, value) in parts(pattern, value)? {
            statements.extend(self.bind(part, &value, refutable)?);
        }
        Ok(statements)
    }
}
