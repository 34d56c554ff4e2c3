//! The proof that a method is the one that the twin calls. The library's `lang::lookup` explains it.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::visit_mut;
use syn::{Expr, ExprMethodCall, ExprPath, Ident};

use super::{Prover, local, values, witness};
use crate::missing::Called;
use crate::syntax::{bare, is_associated, is_primitive, last_name, marker_name, private};
use crate::twin::walks;

/// The methods of iterators that Rust does not find at its first step.
const BORROWING: &str = "any all find find_map position next nth next_back nth_back rfind rposition by_ref len remainder";

/// The methods of `Float` that std's floats lack, so that the text finds them only in a trait.
const NOT_IN_STD: [&str; 4] = ["erf", "erfc", "to_f32", "to_f64"];

/// For each of the names, a decoy that takes `self`, one that takes `&mut self`, and an inherent one. Beside
/// them stand the last resorts for what is `called`.
pub fn decoys(names: &[Ident], called: &Called) -> TokenStream {
    let (private, last_resorts) = (private(), called.last_resorts(&TokenStream::new()));
    if names.is_empty() && last_resorts.is_empty() {
        return TokenStream::new();
    }
    // rustc shows these traits' names if a decoy is ambiguous.
    quote! {
        mod __decoys {
            #last_resorts
            pub struct Nothing;
            impl Nothing { #(pub fn #names(self) -> #private::Decoy { #private::Decoy })* }
            pub trait AKernelNeedsOneMethodOfThisName: ::core::marker::Sized { #(fn #names(self) -> #private::Decoy { #private::Decoy })* }
            impl<T> AKernelNeedsOneMethodOfThisName for T {}
            pub trait AKernelNeedsOnlyOneMethodOfThisName { #(fn #names(&mut self) -> #private::Decoy { #private::Decoy })* }
            impl<T: #private::Level> AKernelNeedsOnlyOneMethodOfThisName for T {}
        }
    }
}

/// Whether an expression is a range that may not be an iterator.
fn may_be_floats(expr: &Expr) -> bool {
    let Expr::Range(range) = bare(expr) else {
        return false;
    };
    let is_integer = |end: &Expr| matches!(bare(end), Expr::Lit(number) if matches!(number.lit, syn::Lit::Int(_)));
    !range.start.as_deref().is_some_and(is_integer)
}

impl Prover<'_> {
    /// A path with the traits of numbers in scope, so that another trait's function of that name is ambiguous.
    pub(super) fn path(&mut self, path: &ExprPath) -> Option<TokenStream> {
        let (private, name) = (private(), last_name(&path.path));
        // `Ord` is always in scope.
        let numbers =
            (!matches!(&*name, "min" | "max" | "clamp")).then(|| quote!(use #private::numbers::*;));
        (name.starts_with(char::is_lowercase) && is_associated(path)).then(|| {
            let path = self.witnessed(path);
            quote!({ #numbers #path })
        })
    }

    /// The path of an associated function, where it is sure to be the one that the twin calls.
    fn witnessed(&mut self, path: &ExprPath) -> TokenStream {
        let (private, mut like) = (private(), path.clone());
        let is_foreign = (path.path.segments.iter().nth_back(1)).is_some_and(|owner| {
            is_primitive(&owner.ident) || owner.ident == "Option" || owner.ident == "Result"
        });
        let name = &mut like
            .path
            .segments
            .last_mut()
            .expect("a path has a name")
            .ident;
        if is_foreign || name == "default" {
            return quote!(#path);
        } else if name == "from" {
            return quote_spanned!(name.span()=> #private::either(::core::convert::From::from, #path));
        }
        if name == "try_from" {
            return quote_spanned!(name.span()=> #private::either(::core::convert::TryFrom::try_from, #path));
        }
        let expectation = witness::expectation(name.span());
        *name = self.called.function(witness::companion(name));
        quote!(match () { #expectation _ => if true { #path } else { use #private::methods::*; use __decoys::__Unmarked as _; #like } })
    }

    /// The call beside its proof, unless it needs none.
    pub(super) fn method_call(&mut self, call: &mut ExprMethodCall) -> Option<TokenStream> {
        let is_named = |names: &[&str]| names.iter().any(|name| call.method == name);
        let is_constant = values::root(&call.receiver).map_or_else(
            || matches!(bare(&call.receiver), Expr::Path(_)),
            |name| !self.names.is_local(name),
        );
        // The twin itself calls a constant's `len`.
        let is_sure = is_named(&["into_iter"])
            || self.is_iterator(&call.receiver)
                && walks(call)
                && !BORROWING.split(' ').any(|name| call.method == name)
            || is_constant && is_named(&["len"]) && !matches!(bare(&call.receiver), Expr::Index(_));
        let is_not_in_std =
            is_named(&NOT_IN_STD) && call.args.is_empty() && call.turbofish.is_none();
        let is_value = self.names.is_value(&call.receiver)
            && matches!(
                bare(&call.receiver),
                Expr::Binary(_) | Expr::Path(_) | Expr::Cast(_)
            );
        visit_mut::visit_expr_method_call_mut(self, call);
        if is_sure && may_be_floats(&call.receiver) {
            let (private, range) = (private(), &call.receiver);
            *call.receiver = syn::parse_quote!(#private::iterator(#range));
            self.is_needed = true;
        }
        if is_sure {
            return None;
        }
        let ExprMethodCall {
            receiver,
            method,
            turbofish,
            args,
            ..
        } = &*call;
        if !self.methods.contains(method) {
            self.methods.push(method.clone());
        }
        let (private, span, marker) = (
            private(),
            method.span(),
            self.called.method(marker_name(method)),
        );
        let [this, first, inner, outer, origin] =
            ["receiver", "first", "inner", "outer", "origin"].map(|role| local(role, span));
        let ordered = ["min", "max", "clamp"]
            .iter()
            .any(|it| method == it)
            .then(|| quote!(.__keep_ordered()));
        let (probe, name) = (
            quote!(#private::probe(#this) #ordered.__peel().__peel().__peel().__value()),
            Ident::new("__found", span),
        );
        let found = quote_spanned!(span=> let #name = (*#probe).#marker(); __iso::supported(#name));
        let found = quote!({ use #private::{self as __iso, markers::*}; use __decoys::__Unsupported as _; #found });
        let decoy = |step: &Ident| quote_spanned!(span=> #private::is_decoy(#step.#method()););
        let (on_first, on_inner, on_outer) = (
            decoy(&first),
            decoy(&inner),
            (!is_value).then(|| decoy(&outer)),
        );
        let is_doubtful = self.setting.is_doubtful;
        let steps = quote_spanned!(span=> #private::steps(#this, #found, __decoys::Nothing));
        let trust = quote_spanned!(span=> #private::is_trusted::<#is_doubtful, _, _, _>(#origin));
        let (aside, args) = (witness::aside(), args.iter());
        let expectation = witness::expectation(span);
        let result = match is_not_in_std {
            false => quote_spanned!(span=> (*#this).#method #turbofish(#(#aside (#args)),*)),
            true => {
                let call = quote_spanned!(span=> #private::found_on(#found).#method());
                quote!(#private::either({ use ::isotach::Float as _; #call }, { use #private::FloatMustBeInScope as _; #call }))
            }
        };
        Some(quote!(match &(#receiver) { #expectation #this => {
            let ((#first, #inner, #outer), #origin) = #steps;
            { use __decoys::AKernelNeedsOneMethodOfThisName as _; #on_first }
            { use __decoys::AKernelNeedsOnlyOneMethodOfThisName as _; #on_inner #on_outer }
            #trust;
            #result
        } }))
    }
}
