//! Patterns: whether a value matches, and the names that it binds.

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote_spanned};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Member, Pat, PatIdent, Path, RangeLimits, Result, Token};

use super::inference::ascribe;
use super::{Kind, Twin};
use crate::located::{parse_quote, quote};
use crate::syntax::{attempt, code, cx, hash, hidden, is_capitalised, last_name, refuse, site};
use crate::types::{held_path, shared_slice};

/// In a pattern that can fail, a capitalised name is a constant or a variant.
pub fn is_constant(name: &PatIdent) -> bool {
    name.by_ref.is_none()
        && name.mutability.is_none()
        && name.subpat.is_none()
        && is_capitalised(&name.ident)
}

/// The names that a pattern that can fail binds.
pub fn names(pattern: &Pat) -> Vec<&PatIdent> {
    struct Search<'a>(Vec<&'a PatIdent>);

    impl<'a> Visit<'a> for Search<'a> {
        fn visit_pat_ident(&mut self, name: &'a PatIdent) {
            self.0.extend((!is_constant(name)).then_some(name));
            visit::visit_pat_ident(self, name);
        }

        fn visit_pat_or(&mut self, cases: &'a syn::PatOr) {
            cases.cases.iter().take(1).for_each(|it| self.visit_pat(it));
        }

        fn visit_expr(&mut self, _: &syn::Expr) {}
    }

    let mut search = Search(Vec::new());
    search.visit_pat(pattern);
    search.0
}

/// The patterns that one stands for, in the order in which Rust tries them, with no `|` that binds a name.
pub fn alternatives(pattern: &Pat) -> Vec<Pat> {
    /// Puts one of its cases in place of the first such `|`, and notes how many that has.
    struct Choose(usize, Option<usize>);

    impl VisitMut for Choose {
        fn visit_pat_mut(&mut self, pattern: &mut Pat) {
            match &*pattern {
                _ if self.1.is_some() => {}
                Pat::Or(or) if !names(pattern).is_empty() => {
                    self.1 = Some(or.cases.len());
                    *pattern = or.cases[self.0].clone();
                }
                _ => visit_mut::visit_pat_mut(self, pattern),
            }
        }
    }

    let choose = |case| {
        let (mut chosen, mut choice) = (pattern.clone(), Choose(case, None));
        choice.visit_pat_mut(&mut chosen);
        (chosen, choice.1)
    };
    match choose(0).1 {
        Some(count) => (0..count)
            .flat_map(|k| alternatives(&choose(k).0))
            .collect(),
        None => vec![pattern.clone()],
    }
}

/// The hash by which a twin names the struct or the variant that a path ends in.
pub fn variant_key(path: &Path) -> Literal {
    let name = &path.segments.last().expect("a path has a name").ident;
    let mut key = Literal::u64_suffixed(hash(name.unraw()));
    key.set_span(name.span());
    key
}

/// A statement that fails the item if `value`'s variant of the path's name is not the one that the path means.
pub fn confirm_variant(path: &Path, value: &TokenStream) -> TokenStream {
    let owner = path.segments.iter().nth_back(1);
    if path.is_ident("Self") || owner.is_some_and(|owner| is_capitalised(&owner.ident)) {
        return TokenStream::new();
    }
    let (cx, key, span, it) = (cx(), variant_key(path), path.span(), hidden("it"));
    let site = site(
        span,
        "a kernel cannot use a variant that is imported under the name of another",
    );
    let is_meant = quote!(|#it| match #it { #path { .. } => true, _ => false });
    let confirm = attempt(
        quote_spanned!(span=> (&#value).__confirm(__iso::Name::<#key>, #is_meant, #site, #cx)),
    );
    quote!(#confirm;)
}

/// How to get from what a pattern matches to what a pattern inside it does.
pub enum Access {
    Same,
    Field(Member),
    /// A field of the struct, or of the variant, with that key.
    Member(Literal, Member),
    Element(usize),
    /// The element that is so many before the end.
    FromEnd(usize),
    /// What lies between so many elements at the start, and so many at the end.
    Rest(usize, usize),
}

impl Access {
    /// That part of a value.
    pub fn of(&self, value: &TokenStream) -> TokenStream {
        let cx = cx();
        let peek = |index| {
            let element = attempt(quote!(__iso::peek(&#value, &#index, #cx)));
            quote!((#element))
        };
        match self {
            Self::Same => value.clone(),
            Self::Field(member) => quote!(#value.__rep.#member),
            Self::Member(key, member) => {
                quote_spanned!(key.span()=> (*(&#value).__fields::<#key>()).__rep.#member)
            }
            Self::Element(k) => peek(quote!(__iso::lit(&#k, #cx))),
            Self::FromEnd(k) => peek(quote!(__iso::from_end(&#value, #k, #cx))),
            Self::Rest(before, after) => {
                let [first, last] = [before, after].map(|&count| vec![quote!(_); count]);
                let [whole, rest] = ["whole", "rest"].map(hidden);
                let shape = quote!(|#whole| match #whole { [#(#first,)* #rest @ .., #(#last),*] => #rest, _ => __iso::any() });
                quote!((&#value).__rest([#before, #after], #shape, #cx))
            }
        }
    }
}

type Parts<'a> = Vec<(&'a Pat, Access)>;

fn numbered(
    patterns: &Punctuated<Pat, Token![,]>,
    part: impl Fn(Member) -> Access,
) -> Result<Parts<'_>> {
    let count = patterns.len() - usize::from(matches!(patterns.last(), Some(Pat::Rest(_))));
    let mut parts = Vec::new();
    for (k, pattern) in patterns.iter().take(count).enumerate() {
        if let Pat::Rest(_) = pattern {
            return refuse(
                pattern,
                "in a kernel, `..` can only end a tuple's pattern; write `_` for each part",
            );
        }
        parts.push((pattern, part(k.into())));
    }
    Ok(parts)
}

/// Where a slice's pattern has its `..`.
fn rest_of(slice: &syn::PatSlice) -> Option<usize> {
    slice.elems.iter().position(|part| match part {
        Pat::Ident(name) => matches!(name.subpat.as_ref().map(|it| &*it.1), Some(Pat::Rest(_))),
        _ => matches!(part, Pat::Rest(_)),
    })
}

/// The patterns inside one.
pub fn parts(pattern: &Pat) -> Result<Parts<'_>> {
    let member = |path: &Path, member| Access::Member(variant_key(path), member);
    match pattern {
        Pat::Ident(name) => Ok((name.subpat.iter().map(|it| (&*it.1, Access::Same))).collect()),
        Pat::Paren(syn::PatParen { pat, .. })
        | Pat::Reference(syn::PatReference { pat, .. })
        | Pat::Type(syn::PatType { pat, .. }) => Ok(vec![(pat, Access::Same)]),
        Pat::Tuple(tuple) => numbered(&tuple.elems, Access::Field),
        Pat::Slice(slice) => {
            let (count, rest) = (slice.elems.len(), rest_of(slice));
            let access = |k| match rest {
                Some(rest) if k == rest => Access::Rest(k, count - 1 - k),
                Some(rest) if k > rest => Access::FromEnd(count - k),
                _ => Access::Element(k),
            };
            Ok(slice.elems.iter().zip((0..).map(access)).collect())
        }
        // An `Option` or a `Result` is held as its flag, and then its payloads.
        Pat::TupleStruct(tuple) => match last_name(&tuple.path).as_str() {
            "Some" | "Ok" => numbered(&tuple.elems, |_| Access::Field(1.into())),
            "Err" => numbered(&tuple.elems, |_| Access::Field(2.into())),
            _ => numbered(&tuple.elems, |k| member(&tuple.path, k)),
        },
        Pat::Struct(fields) => Ok((fields.fields.iter())
            .map(|field| (&*field.pat, member(&fields.path, field.member.clone())))
            .collect()),
        Pat::Or(_)
        | Pat::Lit(_)
        | Pat::Path(_)
        | Pat::Range(_)
        | Pat::Rest(_)
        | Pat::Wild(_)
        | Pat::Const(_) => Ok(Vec::new()),
        _ => refuse(
            pattern,
            "a kernel cannot use this kind of pattern; write it out",
        ),
    }
}

fn is_standard(path: &Path) -> bool {
    matches!(last_name(path).as_str(), "Some" | "Ok" | "Err")
}

/// Statements that give `value` the type that the pattern states, and confirm the variant that it names.
pub fn state_type(pattern: &Pat, value: &TokenStream) -> Result<TokenStream> {
    let (path, is_standard) = match pattern {
        Pat::TupleStruct(tuple) => (&tuple.path, is_standard(&tuple.path)),
        Pat::Struct(fields) => (&fields.path, false),
        Pat::Path(path) if last_name(&path.path) == "None" => (&path.path, true),
        Pat::Tuple(tuple) if !tuple.elems.iter().any(|it| matches!(it, Pat::Rest(_))) => {
            let holes = tuple.elems.iter().map(|_| quote!(_));
            return Ok(quote!(if false { let _: &__iso::V<__E, (#(#holes,)*)> = &#value; }));
        }
        _ => return Ok(TokenStream::new()),
    };
    if is_standard && path.get_ident().is_some() {
        return Ok(TokenStream::new());
    }
    let path = held_path(path)?;
    let parts = match pattern {
        Pat::TupleStruct(_) => quote_spanned!(path.span()=> (..)),
        Pat::Struct(_) => quote_spanned!(path.span()=> { .. }),
        _ => TokenStream::new(),
    };
    let confirm = (!is_standard).then(|| confirm_variant(&path, value));
    Ok(quote!(if false { let #path #parts = __iso::plain(&#value) else { loop {} }; } #confirm))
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
        Pat::Lit(syn::ExprLit {
            lit: syn::Lit::ByteStr(text),
            ..
        }) => {
            let bytes = text.value();
            return test(&syn::parse_quote!([#(#bytes),*]), value);
        }
        Pat::Lit(_) | Pat::Path(_) | Pat::Const(_) => vec![equals(pattern)],
        Pat::TupleStruct(tuple) if last_name(&tuple.path) == "Err" => vec![no_flag],
        Pat::TupleStruct(tuple) if is_standard(&tuple.path) => vec![flag],
        Pat::TupleStruct(syn::PatTupleStruct { path, .. })
        | Pat::Struct(syn::PatStruct { path, .. }) => {
            let (stated, key) = (state_type(pattern, value)?, variant_key(path));
            let is = quote_spanned!(path.span()=> (&#value).__is(__iso::Name::<#key>, #cx));
            vec![quote!({ #stated #is })]
        }
        Pat::Slice(slice) => {
            let has_rest = rest_of(slice).is_some();
            let count = slice.elems.len() - usize::from(has_rest);
            vec![quote!(__iso::fits::<#has_rest, _, _>(&#value, #count, #cx))]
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
    for (part, access) in parts(pattern)? {
        tests.extend(test(part, &access.of(value))?);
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

    /// The statements that bind a name, and nothing that follows its `@`.
    pub(super) fn bind_name(
        &mut self,
        name: &PatIdent,
        value: &TokenStream,
    ) -> Result<TokenStream> {
        if name.mutability.is_none() {
            self.declare(&name.ident, Kind::Value)?;
            return Ok(self.define(value));
        }
        let (cx, name) = (cx(), self.declare(&name.ident, Kind::Variable)?);
        let definition = self.define(value);
        Ok(quote!(#definition __iso::declare(&mut #name, #cx);))
    }

    /// Binds the names of whichever case of a `|` the value matches.
    fn bind_cases(&mut self, pattern: &Pat, value: &TokenStream) -> Result<TokenStream> {
        let (subject, mut statements) = self.name_value(value)?;
        let names = names(pattern);
        let (mutability, names): (Vec<_>, Vec<_>) =
            names.iter().map(|it| (it.mutability, &it.ident)).unzip();
        statements.extend(self.lines(&parse_quote!({
            let (#(#mutability #names,)*) = match #subject { #pattern => (#(#names,)*) };
        }))?);
        Ok(statements)
    }

    /// Statements that bind the pattern's names to the parts of `value`, which never changes.
    pub fn bind(
        &mut self,
        pattern: &Pat,
        value: &TokenStream,
        refutable: bool,
    ) -> Result<TokenStream> {
        let mut statements = match pattern {
            Pat::Ident(name) if refutable && is_constant(name) => TokenStream::new(),
            Pat::Ident(name) if name.by_ref.is_some() && name.mutability.is_some() => {
                return refuse(
                    name,
                    "a kernel can bind with `ref mut` only in a `let`, an `if let` or a `match`; take a `&mut` instead",
                );
            }
            Pat::Ident(name) => self.bind_name(name, value)?,
            Pat::Type(typed) => match shared_slice(&typed.ty) {
                // It may be an array, which becomes a slice here.
                Some(element) => {
                    let (cx, slice) = (cx(), self.temporary("slice"));
                    let stated = ascribe(&quote!(&__iso::element_of(&#slice)), element)?;
                    let bindings = self.bind(&typed.pat, &quote!(#slice), refutable)?;
                    return Ok(
                        quote!(let #slice = __iso::whole(&#value, #cx); if false { #stated } #bindings),
                    );
                }
                None => ascribe(&quote!(&#value), &typed.ty)?,
            },
            Pat::Or(_) if !names(pattern).is_empty() => self.bind_cases(pattern, value)?,
            Pat::Or(cases) => (cases.cases.iter())
                .map(|case| self.bind(case, value, true))
                .collect::<Result<_>>()?,
            // Only an array always has so many elements, and rustc may learn its length from nothing else.
            Pat::Slice(array) if !refutable && rest_of(array).is_none() => {
                let length = array.elems.len();
                quote!(if false { let _: &__iso::V<__E, [_; #length]> = &#value; })
            }
            _ => state_type(pattern, value)?,
        };
        for (part, access) in parts(pattern)? {
            statements.extend(self.bind(part, &access.of(value), refutable)?);
        }
        Ok(statements)
    }
}
