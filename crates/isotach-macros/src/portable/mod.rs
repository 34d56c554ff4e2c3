//! `#[portable]`, for each kind of item.

mod attributes;
mod bind;
mod body;
mod callable;
mod derived;
mod dispatch;
mod enums;
pub mod free;
pub mod function;
pub mod hiding;
mod host;
mod indexing;
mod sequence;
mod structs;
mod traits;
mod variants;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Item, Result};

use crate::proof::Setting;
use crate::syntax::refuse;

/// Whether the options ask for the library's own `outline`, which suits a function with no generics.
fn outline(options: TokenStream) -> Result<bool> {
    match options.to_string().as_str() {
        "" => Ok(false),
        "outline" => Ok(true),
        _ => refuse(
            options,
            "`#[portable]` takes no options; `fast_math` goes on the kernel",
        ),
    }
}

fn rewrite(options: TokenStream, item: Item, setting: Setting) -> Result<TokenStream> {
    let outline = outline(options)?;
    if !setting.is_standard {
        crate::namesakes::note(&item);
    }
    match item {
        Item::Fn(item) => free::expand(item, outline, setting),
        Item::Struct(item) => {
            crate::missing::note_marked(&item.ident);
            structs::expand(&item, setting)
        }
        Item::Enum(item) => enums::expand(item),
        Item::Trait(item) => traits::definition(item, setting),
        Item::Impl(item) => traits::implementation(item, setting),
        // Kernels can use these as they are.
        Item::Const(_) | Item::Static(_) | Item::Type(_) => Ok(item.into_token_stream()),
        other => refuse(
            other,
            "`#[portable]` goes on a function, a struct, an enum, a trait or an `impl` block",
        ),
    }
}

pub fn expand(options: TokenStream, item: TokenStream, is_standard: bool) -> TokenStream {
    let setting = Setting {
        is_standard,
        ..Setting::default()
    };
    let rewritten =
        crate::precedence::parse(item.clone()).and_then(|item| rewrite(options, item, setting));
    rewritten.unwrap_or_else(|error| {
        let error = error.into_compile_error();
        quote!(#error #item)
    })
}
