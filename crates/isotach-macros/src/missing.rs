//! Makes rustc report a call of something that has no twin in Isotach's words. The library's
//! `lang::missing` has the messages.
//!
//! | the call | what rustc finds if there is no twin |
//! |---|---|
//! | `x.f()` | a last resort that every type has |
//! | `Type::f()` | a last resort whose bound no type meets, and whose message rustc shows |
//! | `f()`, or an `impl` of a trait | what the name was imported over |

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Ident, Path};

use crate::syntax::private;

/// The names of the portable functions, structs and traits that have been expanded so far.
static MARKED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Notes that a function, a struct or a trait of this name is portable.
pub fn note_marked(name: &Ident) {
    let mut marked = MARKED.lock().unwrap_or_else(PoisonError::into_inner);
    marked.insert(name.unraw().to_string());
}

/// Whether one of this name has been noted.
pub fn is_marked(name: &str) -> bool {
    let marked = MARKED.lock().unwrap_or_else(PoisonError::into_inner);
    marked.contains(name)
}

/// Whether a path should be imported, in case it has no twin. Both ways of naming it mean the same. But rustc
/// refuses to import a name that a macro has made and that hides another, as a portable function may hide
/// one from a glob. So a name that is known to be marked is used as it stands.
pub fn may_be_unmarked(path: &Path) -> bool {
    let is_ours = (path.segments.first()).is_some_and(|first| first.ident == "__iso");
    !is_ours && (path.segments.last()).is_some_and(|it| !is_marked(&it.ident.unraw().to_string()))
}

/// The hidden names that a body calls.
#[derive(Default)]
pub struct Called {
    methods: BTreeSet<String>,
    functions: BTreeSet<String>,
}

impl Called {
    /// Notes a method's name, and gives it back.
    pub fn method(&mut self, name: Ident) -> Ident {
        self.methods.insert(name.to_string());
        name
    }

    /// Notes an associated function's name, and gives it back.
    pub fn function(&mut self, name: Ident) -> Ident {
        self.functions.insert(name.to_string());
        name
    }

    /// The traits `__Unsupported` and `__Unmarked`, which hold the last resorts. A method's takes `parameters`.
    pub fn last_resorts(&self, parameters: &TokenStream) -> TokenStream {
        let (private, ident) = (private(), |name: &String| {
            Ident::new(name, Span::call_site())
        });
        let (methods, functions) = (
            self.methods.iter().map(ident),
            self.functions.iter().map(ident),
        );
        let methods = (!self.methods.is_empty()).then(|| {
            quote! {
                pub trait __Unsupported {
                    #(fn #methods(&mut self, #parameters) -> #private::Unsupported { #private::Unsupported })*
                }
                impl<T: ?::core::marker::Sized> __Unsupported for T {}
            }
        });
        let functions = (!self.functions.is_empty()).then(|| {
            quote! {
                pub trait __Unmarked { #(fn #functions() {})* }
                impl<T: #private::Portable> __Unmarked for T {}
            }
        });
        quote!(#methods #functions)
    }
}

/// The error for a portable `impl` of a trait that is not. An import that fails keeps rustc from also
/// reporting each hidden member of the `impl` as one that the trait lacks.
pub fn unmarked_trait(path: &Path) -> TokenStream {
    let message = "a kernel cannot use this trait, which is not marked `#[portable]`; mark it, or take `#[portable]` off this `impl`";
    let error = syn::Error::new_spanned(path, message).into_compile_error();
    let silence = quote_spanned!(path.span()=> use self::mark_this_trait_portable::*;);
    quote!(#error #silence)
}
