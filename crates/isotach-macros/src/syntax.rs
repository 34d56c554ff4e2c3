//! Small questions about syntax, and the tokens that all output shares.

use std::fmt::Display;
use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Attribute, Error, Expr, Ident, Path, Result};

use crate::located;

/// The path of what the output needs from the library.
pub fn private() -> TokenStream {
    located::quote!(::isotach::__private)
}

/// A local name that the user's code cannot see.
pub fn hidden(name: impl Display) -> Ident {
    Ident::new(&format!("__{name}"), located::here())
}

/// The executor.
pub fn cx() -> Ident {
    hidden("cx")
}

/// The name of the twin of an associated function.
pub fn twin_name(name: &Ident) -> Ident {
    format_ident!("__iso_{}", name, span = name.span())
}

/// The name of the method that finds a method's twin.
pub fn dispatch_name(name: &Ident) -> Ident {
    format_ident!("__call_{}", name, span = name.span())
}

/// The name of the function that finds the twin of an associated function that is called by its path. rustc's
/// notes show it where it is missing, so it reads as the cure.
pub fn path_name(name: &Ident) -> Ident {
    format_ident!("{}_marked_portable", name, span = name.span())
}

/// The name of a method's marker, which says where Rust finds the method.
pub fn marker_name(name: &Ident) -> Ident {
    format_ident!("__find_{}", name, span = name.span())
}

/// A number that stands for a text in a type or a name.
pub fn hash(text: impl Display) -> u64 {
    let mut hasher = DefaultHasher::new();
    text.to_string().hash(&mut hasher);
    hasher.finish()
}

/// Whether a path surely names an associated function, and not a free one.
pub fn is_associated(function: &syn::ExprPath) -> bool {
    let owner = function.path.segments.iter().nth_back(1);
    function.qself.is_some()
        || owner.is_some_and(|owner| is_capitalised(&owner.ident) || is_primitive(&owner.ident))
}

/// The macro's refusal of some of the user's tokens.
pub fn refuse<T>(at: impl ToTokens, message: impl Display) -> Result<T> {
    Err(Error::new_spanned(at, message))
}

/// `flow?`, without the conversions that `?` would make rustc compile.
pub fn attempt(flow: TokenStream) -> TokenStream {
    let value = hidden("value");
    located::quote!(match #flow {
        ::core::result::Result::Ok(#value) => #value,
        ::core::result::Result::Err(#value) => return ::core::result::Result::Err(#value),
    })
}

/// A `&'static Site` on the line of `span`.
pub fn site(span: Span, text: &str) -> TokenStream {
    let (private, place) = (
        private(),
        quote_spanned!(span=> file: ::core::file!(), line: ::core::line!()),
    );
    located::quote!(&#private::Site { #place, text: #text })
}

/// The statement that tells the executor on which line the user's next one starts. The library's own
/// functions have none, so what they do belongs to their caller's line.
pub fn line(span: Span) -> TokenStream {
    if std::env::var_os("CARGO_CRATE_NAME").is_some_and(|name| name == "isotach") {
        return TokenStream::new();
    }
    let (cx, place) = (
        cx(),
        quote_spanned!(span=> ::core::file!(), ::core::line!()),
    );
    located::at(span, || located::quote!(__iso::Exec::line(#cx, #place);))
}

/// Tokens as a person would space them.
pub fn text(tokens: impl ToTokens) -> String {
    let mut text = tokens.to_token_stream().to_string().replace('\n', " ");
    for (loose, tight) in [(" . ", "."), (" :: ", "::"), (" ,", ","), ("! ", "!")] {
        text = text.replace(loose, tight);
    }
    let mut tidy = String::new();
    for c in text.chars() {
        let after_operand = tidy.strip_suffix(' ').is_some_and(|before| {
            before.ends_with(|c: char| c.is_alphanumeric() || "_])".contains(c))
        });
        if after_operand && "[(".contains(c) {
            tidy.pop();
        }
        tidy.push(c);
    }
    tidy
}

/// The expression inside any parentheses.
pub fn bare(mut expr: &Expr) -> &Expr {
    loop {
        expr = match expr {
            Expr::Paren(inner) => &inner.expr,
            Expr::Group(inner) => &inner.expr,
            _ => return expr,
        }
    }
}

/// The name that an expression is, if it is one.
pub fn name_of(expr: &Expr) -> Option<&Ident> {
    match bare(expr) {
        Expr::Path(path) if path.qself.is_none() => path.path.get_ident(),
        _ => None,
    }
}

/// A path's last name.
pub fn last_name(path: &Path) -> String {
    path.segments
        .last()
        .map_or_else(String::new, |segment| segment.ident.to_string())
}

/// Whether a name is by convention a type's, a variant's or a constant's.
pub fn is_capitalised(name: &Ident) -> bool {
    name.to_string()
        .trim_start_matches('_')
        .starts_with(char::is_uppercase)
}

/// Whether an attribute can remove what it stands on: a `cfg`, or a `cfg_attr` that may give one.
pub fn is_condition(attribute: &Attribute) -> bool {
    let is = |name| (attribute.path().get_ident()).is_some_and(|it| it.unraw() == name);
    let text = attribute.meta.to_token_stream().to_string();
    let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    is("cfg") || is("cfg_attr") && words.any(|word| word == "cfg")
}

/// Whether a name is a primitive type's.
pub fn is_primitive(name: &Ident) -> bool {
    const NAMES: [&str; 13] = [
        "bool", "f32", "f64", "i8", "i16", "i32", "i64", "isize", "u8", "u16", "u32", "u64",
        "usize",
    ];
    NAMES.iter().any(|primitive| name == primitive)
}

/// Silences lints on generated code. They still see the user's own text.
pub fn no_lints() -> TokenStream {
    quote!(#[allow(warnings, unused, nonstandard_style, missing_docs, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)])
}

/// Lets LLVM inline a twin where that pays. To force it would only make the tracer's copy larger.
pub fn inline() -> TokenStream {
    quote!(#[inline])
}

/// The binary operators: std's trait, and the library's code.
pub const OPERATORS: [(&str, &str); 10] = [
    ("Add", "ADD"),
    ("Sub", "SUB"),
    ("Mul", "MUL"),
    ("Div", "DIV"),
    ("Rem", "REM"),
    ("BitAnd", "AND"),
    ("BitOr", "OR"),
    ("BitXor", "XOR"),
    ("Shl", "SHL"),
    ("Shr", "SHR"),
];

/// One of the library's constants, as a generic argument.
pub fn code(name: &str) -> TokenStream {
    let (private, name) = (private(), format_ident!("{name}"));
    quote!({ #private::#name })
}

/// The same inside a twin, for an operator at `span`. rustc blames it if the operator has no twin.
pub fn code_at(span: Span, name: &str) -> TokenStream {
    let name = Ident::new(name, span);
    quote_spanned!(span=> { __iso::#name })
}
