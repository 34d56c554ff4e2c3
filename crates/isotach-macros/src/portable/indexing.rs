//! Portable `impl`s of `Index` and `IndexMut`. A twin reads an element with the function's body, and
//! writes one with the same body turned into an assignment.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Block, Expr, FnArg, ImplItem, ItemImpl, Path, Result, Stmt, parse_quote};

use super::function::Function;
use super::host::{exact_text, in_kernels_mode};
use crate::proof::{self, Setting};
use crate::syntax::{cx, hidden, inline, last_name, no_lints, private, refuse};
use crate::types::{arguments, held};

/// Replaces each `&mut place` that an expression can end in.
fn replace_ends(expr: &mut Expr, with: &dyn Fn(&Expr) -> Expr) -> Result<()> {
    match expr {
        Expr::Reference(reference) => *expr = with(&reference.expr),
        Expr::Paren(syn::ExprParen { expr, .. }) | Expr::Group(syn::ExprGroup { expr, .. }) => {
            replace_ends(expr, with)?;
        }
        Expr::Block(inner) => replace_tail(&mut inner.block, with)?,
        Expr::If(choice) => {
            replace_tail(&mut choice.then_branch, with)?;
            for (_, arm) in choice.else_branch.iter_mut() {
                replace_ends(arm, with)?;
            }
        }
        Expr::Match(choice) => {
            for arm in &mut choice.arms {
                replace_ends(&mut arm.body, with)?;
            }
        }
        Expr::Macro(_) => {}
        other => {
            return refuse(
                other,
                "a portable `index_mut` ends in the element itself; write `&mut self.…` here",
            );
        }
    }
    Ok(())
}

fn replace_tail(block: &mut Block, with: &dyn Fn(&Expr) -> Expr) -> Result<()> {
    match block.stmts.last_mut() {
        Some(Stmt::Expr(tail, None)) => replace_ends(tail, with),
        _ => Ok(()),
    }
}

/// The `impl` as it is, for the host, and its twin.
pub fn expand(item: &ItemImpl, path: &Path, setting: Setting) -> Result<TokenStream> {
    let (private, cx, inline, no_lints) = (private(), cx(), inline(), no_lints());
    let function = item.items.iter().find_map(|member| match member {
        ImplItem::Fn(function) => Some(function),
        _ => None,
    });
    let (Some(function), [index]) = (function, &arguments(path)[..]) else {
        return Ok(quote!(#item));
    };
    let Some(FnArg::Typed(subscript)) = function.sig.inputs.last() else {
        return Ok(quote!(#item));
    };
    let [this, at, new, spare, site, value] = [
        "parameter0",
        "parameter1",
        "parameter2",
        "spare",
        "site",
        "new",
    ]
    .map(hidden);
    let receiver = function.sig.receiver().map(|it| it.self_token);
    let element = quote!(<Self as #private::Indexed<#index>>::Item);
    let body = |signature, block: &Block| -> Result<TokenStream> {
        let body = Function::parse(&signature)?
            .body(block, false, setting)
            .twin;
        Ok(crate::located::quote!(#inline |#cx| #body))
    };
    let reading = parse_quote!(fn index(&#receiver, #subscript) -> #element);
    let (held_this, held_element) = (
        quote!(#private::V<__E, Self>),
        quote!(#private::V<__E, #element>),
    );
    let (at_typed, rest) = (
        quote!(#at: &#private::V<__E, #index>),
        quote!(#site: &'static #private::Site, #cx: &mut __E),
    );
    let room = quote!(#private::Spare<__E, #element>);
    let (name, members) = if last_name(path) == "Index" {
        let output = item.items.iter().find_map(|member| match member {
            ImplItem::Type(output) => Some(held(&output.ty)),
            _ => None,
        });
        let (output, get) = (output.transpose()?, body(reading, &function.block)?);
        let members = quote! {
            type Item = #output;

            #inline
            fn __get<'__a, __E: #private::Exec>(#this: &'__a #held_this, #at_typed, #spare: &'__a mut #room, #rest) -> #private::Flow<&'__a #held_element> {
                ::core::result::Result::Ok(#spare.write(#private::evaluate(#cx, #get)?))
            }
        };
        (quote!(Indexed), members)
    } else {
        let (mut get, mut set) = (function.block.clone(), function.block.clone());
        replace_tail(&mut get, &Expr::clone)?;
        replace_tail(&mut set, &|place| parse_quote!({ #place = #value; }))?;
        let writing = parse_quote!(fn index_mut(&mut #receiver, #subscript, #value: #element));
        let (get, set) = (body(reading, &get)?, body(writing, &set)?);
        let members = quote! {
            #inline
            unsafe fn __open<'__a, __E: #private::Exec>(#this: &'__a mut #held_this, #at_typed, #spare: &'__a mut #room, #rest) -> #private::Flow<&'__a mut #held_element> {
                let #this = &*#this;
                let #value = #spare.write(#private::evaluate(#cx, #get)?);
                #private::declare(#value, #cx);
                ::core::result::Result::Ok(#value)
            }
            #inline
            unsafe fn __close<__E: #private::Exec>(#this: &mut #held_this, #at_typed, #spare: &#room, #cx: &mut __E) {
                // `__open` has just passed the same checks.
                let _ = unsafe { <Self as #private::IndexedMut<#index>>::__set(#this, #at, ::core::mem::MaybeUninit::assume_init_ref(#spare), #private::NOWHERE, #cx) };
            }
            #inline
            unsafe fn __set<__E: #private::Exec>(#this: &mut #held_this, #at_typed, #new: &#held_element, #rest) -> #private::Flow<()> {
                #private::evaluate(#cx, #set).map(|_| ())
            }
        };
        (quote!(IndexedMut), members)
    };
    let mut item = item.clone();
    for member in &mut item.items {
        if let ImplItem::Fn(function) = member {
            let search = quote_spanned!(function.sig.ident.span()=> #private::indexes_values::<Self, #index, _>(););
            let (search, proof) = (
                search.into_iter().filter(|_| function.sig.ident == "index"),
                proof::of(&function.sig, &function.block, setting, &[]),
            );
            let (proof, text) = (
                proof::unreached(&quote!(#(#search)* #proof)),
                exact_text(&function.block, false),
            );
            let text = in_kernels_mode(
                &function.sig.output,
                &quote!(#proof #[allow(unused_braces)] #text),
            );
            function.block = parse_quote!({ #text });
        }
    }
    let ((generics, _, bounds), ty) = (item.generics.split_for_impl(), &item.self_ty);
    Ok(quote! {
        #item

        #no_lints
        unsafe impl #generics #private::#name<#index> for #ty #bounds { #members }
    })
}
