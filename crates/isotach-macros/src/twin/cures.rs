//! The words for a refused access to an output. Each names the cure that fits its pattern.

use std::collections::HashMap;
use std::rc::Rc;

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Block, Expr, Pat};

use super::numeral::Address;
use super::ownership::{Access, Nature};

/// An access that gives an index none of the addresses that the earlier ones agree on.
pub struct Stray<'a> {
    pub access: &'a Access,
    pub index: usize,
    /// Those addresses, each with its axis.
    pub earlier: Vec<(usize, Rc<Address>)>,
}

/// What the locals of a body are made from. It ignores scopes, which can only spoil a message.
#[derive(Default)]
struct Origins {
    /// By name, each one's value, and whether it is a loop's.
    locals: HashMap<String, (TokenStream, bool)>,
    /// By name, each closure's parameters.
    closures: HashMap<String, Vec<Pat>>,
}

impl Origins {
    fn note(&mut self, pattern: &Pat, value: &Expr, is_counter: bool) {
        let mut sources = Sources::default();
        sources.add(pattern.to_token_stream(), &Self::default());
        for name in sources.names {
            self.locals
                .insert(name, (value.to_token_stream(), is_counter));
        }
    }
}

impl Visit<'_> for Origins {
    fn visit_local(&mut self, local: &syn::Local) {
        (local.init.iter()).for_each(|init| self.note(&local.pat, &init.expr, false));
        if let (Pat::Ident(name), Some(Expr::Closure(closure))) =
            (&local.pat, local.init.as_ref().map(|init| &*init.expr))
        {
            self.closures.insert(
                name.ident.to_string(),
                closure.inputs.iter().cloned().collect(),
            );
        }
        visit::visit_local(self, local);
    }

    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        let parameters = self.closures.get(&call.func.to_token_stream().to_string());
        for (parameter, argument) in parameters.cloned().iter().flatten().zip(&call.args) {
            self.note(parameter, argument, false);
        }
        visit::visit_expr_call(self, call);
    }

    fn visit_expr_for_loop(&mut self, walk: &syn::ExprForLoop) {
        self.note(&walk.pat, &walk.expr, true);
        visit::visit_expr_for_loop(self, walk);
    }
}

/// All that some text is made from.
#[derive(Default)]
struct Sources {
    names: Vec<String>,
    has_load: bool,
    has_counter: bool,
}

impl Sources {
    fn add(&mut self, text: TokenStream, origins: &Origins) {
        let mut follows_name = false;
        for token in text {
            let is_name = matches!(token, TokenTree::Ident(_));
            match token {
                TokenTree::Group(group) => {
                    self.has_load |=
                        follows_name && group.delimiter() == proc_macro2::Delimiter::Bracket;
                    self.add(group.stream(), origins);
                }
                TokenTree::Ident(name) if !self.names.iter().any(|known| name == known) => {
                    self.names.push(name.to_string());
                    if let Some((value, is_counter)) = origins.locals.get(&name.to_string()) {
                        self.has_counter |= is_counter;
                        self.add(value.clone(), origins);
                    }
                }
                _ => {}
            }
            follows_name = is_name;
        }
    }
}

impl Stray<'_> {
    /// Why it is refused in the memory of this name, and what to write instead.
    pub fn cure(&self, name: &str, indices: &[String], body: &Block) -> String {
        let index = &indices[self.index];
        let address = |axis: usize| self.access.digits.get(axis)?[self.index].as_ref();
        let rival =
            (self.earlier.iter()).find_map(|(axis, theirs)| Some((address(*axis)?, theirs)));
        let has_address = (0..self.access.digits.len()).any(|axis| address(axis).is_some());
        match rival {
            None if has_address => format!(
                "`{index}` stands on another axis of `{name}` here than in its other accesses, so another item may own \
                 this element; read from a second buffer"
            ),
            _ if !self.access.intent.writes() => format!(
                "another item may own this element of `{name}`; read from a second buffer, or mark the kernel \
                 `#[kernel(in_place)]` and launch it over items that do not read each other, such as a `Checkerboard`"
            ),
            Some((own, theirs)) if own.strides != theirs.strides => format!(
                "`{index}` has another stride in `{name}` here than in its other accesses, so two items may meet; \
                 give them all one stride, as in `{name}[3 * {index}]` and `{name}[3 * {index} + 1]`"
            ),
            Some(_) => format!(
                "`{index}` has another offset in `{name}` here than in its other accesses, so two items may meet; \
                 give each item its elements by a stride, as in `{name}[2 * {index} + 1]`, or by another axis"
            ),
            None => self.cure_for_write(name, indices, body),
        }
    }

    /// The same for a write in which the index has no address at all.
    fn cure_for_write(&self, name: &str, indices: &[String], body: &Block) -> String {
        let (mut origins, mut sources) = (Origins::default(), Sources::default());
        origins.visit_block(body);
        for index in &self.access.indices {
            sources.add(index.to_token_stream(), &origins);
        }
        let index = &indices[self.index];
        let is_named = |index: &String| {
            sources
                .names
                .iter()
                .any(|name| index.split('[').next() == Some(name))
        };
        match (sources.has_load, sources.has_counter) {
            _ if !indices.iter().any(is_named) => format!(
                "every item would write this element of `{name}`; return a value with `reduce = …`, or make it `Atomic`"
            ),
            (true, true) => format!(
                "two items' runs of `{name}` may overlap; take it as `&mut Segments<T>` and write `{name}[{index}][k]`, \
                 and pass `segments_mut(&starts)` of the buffer"
            ),
            (true, false) => format!(
                "two items may be given one element of `{name}`; launch over `stream.indices(&list)` and write \
                 `{name}[{index}]`, or make it `Atomic` if the list has repeats"
            ),
            _ if !is_named(index) => format!(
                "items that differ only in `{index}` would write this element of `{name}`; give each index an axis or \
                 a stride, as in `{name}[i * n + j]`, or loop over one of them inside the item"
            ),
            _ => format!(
                "two items may write this element of `{name}`, since `{index}` can only have an offset and a stride that \
                 are made of parameters, constants and lengths; launch over the elements that are written, or make it `Atomic`"
            ),
        }
    }
}

/// For an output that is used other than by index.
pub fn for_whole(name: &str, nature: Nature) -> String {
    let element = format!("give a helper one element, as `{name}[…]` or `&mut {name}[…]`");
    let shared = format!("`{name}` is written by other items too, so it can only be indexed");
    match nature {
        Nature::Scratch => {
            format!("`{name}` is shared by the team, so it can only be indexed; {element}")
        }
        Nature::Struct => format!(
            "`{name}` has fields that other items write too, so it cannot be used whole; name a field, as in `{name}.x[…]`"
        ),
        Nature::Field(_) => format!(
            "every item shares `{name}`, so none can change it whole; index it, or copy it with `let mut`"
        ),
        Nature::View => format!(
            "{shared}; give a helper the item's own row, as `{name}.row_mut(…)`, or one element"
        ),
        Nature::Segments => {
            format!("{shared}; give a helper the item's own row, as `&mut {name}[…]`")
        }
        Nature::Input | Nature::Slice => {
            format!("{shared}; {element}, or take it as `&mut Segments<T>` to give it a row")
        }
    }
}

/// For a row that is read in place, and of which many items own parts.
pub fn for_row_across(name: &str) -> String {
    format!("several items own parts of this row of `{name}`; read its elements one by one")
}

/// For an access in a team's closure that has these indices.
pub fn for_closure(name: &str, indices: &[String]) -> String {
    let indices = Vec::from_iter(indices.iter().map(|name| format!("`{name}`"))).join(" and ");
    format!(
        "this closure writes `{name}` in parallel, so {indices} must stand in the same way in every \
         access to it here; read other elements in a loop of their own, or use `team.reduce` or `Atomic`"
    )
}
