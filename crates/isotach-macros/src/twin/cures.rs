//! The words for a refused access to an output. Each names the cure that fits its pattern.

use std::collections::HashMap;
use std::rc::Rc;

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::ToTokens;
use syn::visit::{self, Visit};
use syn::{Block, Expr, Pat};

use super::definitions::DEPTH;
use super::numeral::Address;
use super::ownership::{Access, Nature};
use super::pattern::names;
use crate::syntax::bare;

/// An access that gives an index none of the addresses that the earlier ones agree on.
pub struct Stray<'a> {
    pub access: &'a Access,
    pub index: usize,
    /// Those addresses, each with its axis.
    pub earlier: Vec<(usize, Rc<Address>)>,
}

/// How a local gets its value.
#[derive(Clone, Copy, PartialEq)]
enum Binding {
    Let,
    /// It is `mut`.
    Variable,
    /// It counts a loop's turns.
    Counter,
    /// It is each element that a loop walks.
    Element,
    /// It is a closure's.
    Parameter,
}

/// What the locals of a body are made from. It ignores scopes, which can only spoil a message.
#[derive(Default)]
struct Origins {
    locals: HashMap<String, (TokenStream, Binding)>,
    /// By name, each closure's parameters.
    closures: HashMap<String, Vec<Pat>>,
}

impl Origins {
    fn note(&mut self, pattern: &Pat, value: impl ToTokens, binding: Binding) {
        for name in names(pattern) {
            let binding = name.mutability.map_or(binding, |_| Binding::Variable);
            (self.locals).insert(name.ident.to_string(), (value.to_token_stream(), binding));
        }
    }

    /// Notes the names that take an iterator's items.
    fn note_items(&mut self, pattern: &Pat, iterator: &Expr) {
        match (bare(iterator), pattern) {
            (Expr::MethodCall(call), Pat::Tuple(pair))
                if call.method == "enumerate" && pair.elems.len() == 2 =>
            {
                self.note(&pair.elems[0], TokenStream::new(), Binding::Counter);
                self.note_items(&pair.elems[1], &call.receiver);
            }
            (Expr::MethodCall(call), _) => self.note_items(pattern, &call.receiver),
            (range @ Expr::Range(_), _) => self.note(pattern, range, Binding::Counter),
            (other, _) => self.note(pattern, other, Binding::Element),
        }
    }
}

impl Visit<'_> for Origins {
    fn visit_local(&mut self, local: &syn::Local) {
        let value = local.init.as_ref().map(|init| &*init.expr);
        if let (Pat::Ident(name), Some(Expr::Closure(closure))) = (&local.pat, value) {
            let parameters = closure.inputs.iter().cloned().collect();
            self.closures.insert(name.ident.to_string(), parameters);
        }
        self.note(&local.pat, value, Binding::Let);
        visit::visit_local(self, local);
    }

    fn visit_expr_call(&mut self, call: &syn::ExprCall) {
        let parameters = self.closures.get(&call.func.to_token_stream().to_string());
        for (parameter, argument) in parameters.cloned().iter().flatten().zip(&call.args) {
            self.note(parameter, argument, Binding::Parameter);
        }
        visit::visit_expr_call(self, call);
    }

    fn visit_expr_for_loop(&mut self, walk: &syn::ExprForLoop) {
        self.note_items(&walk.pat, &walk.expr);
        visit::visit_expr_for_loop(self, walk);
    }
}

/// What some text is made from, through all of its locals.
#[derive(Default)]
struct Sources {
    /// Its names, and how the locals among them are bound.
    names: Vec<(String, Option<Binding>)>,
    operators: String,
    /// The functions that it calls, and the methods.
    functions: Vec<String>,
    methods: Vec<String>,
    /// The names that it casts.
    casts: Vec<String>,
    /// If it loads anything, what says where. That is no part of the rest.
    loads: Option<Box<Self>>,
}

impl Sources {
    fn of(subscripts: &[Expr], origins: &Origins) -> Self {
        let mut sources = Self::default();
        (subscripts.iter()).for_each(|it| sources.add(it.to_token_stream(), origins, DEPTH));
        sources
    }

    fn add(&mut self, text: TokenStream, origins: &Origins, depth: usize) {
        let tokens = Vec::from_iter(text);
        for (k, token) in tokens.iter().enumerate() {
            match (&tokens[..k], token) {
                ([.., TokenTree::Ident(_) | TokenTree::Group(_)], TokenTree::Group(group))
                    if group.delimiter() == Delimiter::Bracket =>
                {
                    (self.loads.get_or_insert_default()).add(group.stream(), origins, depth);
                }
                (before, TokenTree::Group(group)) => {
                    match (before, group.delimiter()) {
                        (
                            [.., TokenTree::Punct(dot), TokenTree::Ident(name)],
                            Delimiter::Parenthesis,
                        ) if dot.as_char() == '.' => self.methods.push(name.to_string()),
                        ([.., TokenTree::Ident(name)], Delimiter::Parenthesis) => {
                            self.functions.push(name.to_string())
                        }
                        _ => {}
                    }
                    self.add(group.stream(), origins, depth);
                }
                ([.., TokenTree::Ident(name)], TokenTree::Ident(word)) if word == "as" => {
                    self.casts.push(name.to_string());
                }
                (_, TokenTree::Ident(name)) => self.add_name(name.to_string(), origins, depth),
                (_, TokenTree::Punct(operator)) => self.operators.push(operator.as_char()),
                (_, TokenTree::Literal(_)) => {}
            }
        }
    }

    fn add_name(&mut self, name: String, origins: &Origins, depth: usize) {
        if self.names.iter().any(|known| known.0 == name) {
            return;
        }
        let local = origins.locals.get(&name).filter(|_| depth > 0);
        self.names.push((name, local.map(|local| local.1)));
        match local {
            Some((value, Binding::Element)) => {
                let place = self.loads.get_or_insert_default();
                place.names.push((String::new(), Some(Binding::Counter)));
                place.add(value.clone(), origins, depth - 1);
            }
            Some((value, _)) => self.add(value.clone(), origins, depth - 1),
            None => {}
        }
    }

    /// Its first local that is bound in this way.
    fn local(&self, binding: Binding) -> Option<&str> {
        let found = self.names.iter().find(|name| name.1 == Some(binding));
        found.map(|name| &*name.0)
    }

    /// Whether it or one of its loads passes a test.
    fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.loads.as_ref().is_some_and(|loads| loads.any(test))
    }

    /// Whether it depends on an index, which may be written as a part of the array of them all.
    fn names(&self, index: &str) -> bool {
        let whole = index.split('[').next();
        self.any(&|it| it.names.iter().any(|name| Some(&*name.0) == whole))
    }
}

impl Stray<'_> {
    /// The address that it gives the index on an axis where the earlier ones have theirs, and theirs.
    fn rivals(&self) -> Option<(&Address, &Address)> {
        (self.earlier.iter()).find_map(|(axis, theirs)| Some((self.address(*axis)?, &**theirs)))
    }

    fn address(&self, axis: usize) -> Option<&Address> {
        self.access.digits.get(axis)?[self.index].as_deref()
    }

    fn has_address(&self) -> bool {
        (0..self.access.digits.len()).any(|axis| self.address(axis).is_some())
    }

    /// Why it is refused in the memory of this name, and what to write instead.
    pub fn cure(&self, name: &str, indices: &[String], body: &Block) -> String {
        let (index, writes) = (&indices[self.index], self.access.intent.writes());
        match self.rivals() {
            None if self.has_address() => format!(
                "`{index}` stands on another axis of `{name}` here than in its other accesses, so another item may own \
                 this element; {}",
                if writes {
                    "write it in a launch of its own"
                } else {
                    "read from a second buffer"
                }
            ),
            _ if !writes => format!(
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
            None => {
                let mut origins = Origins::default();
                origins.visit_block(body);
                let sources = Sources::of(&self.access.indices, &origins);
                for_write(name, (indices, index), &sources)
            }
        }
    }

    /// The same in a team's closure, which has these indices and this body.
    pub fn cure_in_closure(&self, name: &str, indices: &[String], body: &Expr) -> String {
        let (index, mut origins) = (&indices[self.index], Origins::default());
        origins.visit_expr(body);
        let sources = Sources::of(&self.access.indices, &origins);
        let cure = if !self.access.intent.writes() {
            "another turn may be writing this element; read it in a loop of its own, into scratch"
                .to_owned()
        } else if self.has_address() {
            format!(
                "`{index}` must have one axis, one offset and one stride in all of its accesses to it; write this in a loop of its own"
            )
        } else if !sources.names(index) {
            format!(
                "all turns that differ only in `{index}` would write this element; use `team.reduce`, or write it outside the closure"
            )
        } else {
            format!(
                "`{index}` can only have an offset and a stride here; for elements that several turns may write, use `team.atomic_scratch` or `Atomic`"
            )
        };
        format!("this closure writes `{name}` in parallel, so {cure}")
    }
}

/// For a write in which one of the item's indices has no address at all.
fn for_write(name: &str, (indices, index): (&[String], &str), sources: &Sources) -> String {
    let has = |operator| sources.operators.contains(operator);
    let (counter, variable) = (
        sources.local(Binding::Counter),
        sources.local(Binding::Variable),
    );
    let hidden_by = |what: String, cure: String| {
        format!("{what} hides which item owns this element of `{name}`; {cure}")
    };
    let spelt_out = format!("as in `{name}[{index} * n + k]`");
    if sources.methods.iter().any(|it| it.starts_with("fetch_")) {
        format!(
            "nothing shows that an atomic gives each item another element of `{name}`; make it `Atomic` and `store` \
             to it, or use `compact` from `isotach-kernels`, which also keeps the order"
        )
    } else if !indices.iter().any(|index| sources.names(index)) {
        format!(
            "every item would write this element of `{name}`; return a value with `reduce = …`, or make it `Atomic`"
        )
    } else if let Some(loads) = &sources.loads {
        if counter.or(variable).is_some() && !has('*') {
            format!(
                "two items' runs of `{name}` may overlap; take it as `&mut Segments<T>` and write `{name}[{index}][k]`, \
                 and pass `segments_mut(&starts)` of the buffer"
            )
        } else if has('/') || has('%') || loads.any(&|it| it.local(Binding::Counter).is_some()) {
            format!(
                "several items may scatter to one element of `{name}`; make it `Atomic` and use `fetch_add`, or a \
                 `Deposit` for sums of floats with the same bits, or launch over its elements and have each gather"
            )
        } else {
            format!(
                "two items may be given one element of `{name}`; launch over `stream.indices(&list)` and write \
                 `{name}[{index}]`, or make it `Atomic` if the list has repeats"
            )
        }
    } else if !sources.names(index) {
        format!(
            "items that differ only in `{index}` would write this element of `{name}`; give each index an axis or \
             a stride, as in `{name}[i * n + j]`, or loop over one of them inside the item"
        )
    } else if let Some(function) = sources.functions.first() {
        let cure = format!(
            "write the subscript out, {spelt_out}, and pass any offset or stride as a parameter"
        );
        hidden_by(format!("the call of `{function}`"), cure)
    } else if let Some(parameter) = sources.local(Binding::Parameter) {
        let cure =
            format!("use `{index}` itself in the closure, or have the closure return the value");
        hidden_by(format!("the closure's parameter `{parameter}`"), cure)
    } else if let Some(variable) = variable {
        let cure =
            format!("make the subscript of `{index}` and of names that are not `mut`, {spelt_out}");
        hidden_by(format!("the variable `{variable}`"), cure)
    } else if sources.casts.iter().any(|cast| cast == index) {
        let cure = format!(
            "leave `{index}` a `usize`, and cast its offset instead, which may be negative"
        );
        hidden_by(format!("the cast of `{index}`"), cure)
    } else if has('/') && has('%') {
        format!(
            "nothing shows that these parts of `{index}` tell the items of `{name}` apart; launch over two indices, \
             as in `[i, j]: [usize; 2]`"
        )
    } else if let Some(counter) = counter {
        format!(
            "two items' runs of `{name}` may overlap; count `{counter}` from 0 and give `{index}` a stride, as in \
             `{name}[{index} * n + {counter}]`, or make it `Atomic` if they do overlap"
        )
    } else {
        format!(
            "two items may write this element of `{name}`, since `{index}` can only have an offset and a positive stride that \
             are made of parameters, constants and lengths; launch over the elements that are written, or make it `Atomic`"
        )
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
            format!(
                "{shared}; {element}; for a run of elements, take it as a `&mut View` with `row_mut`, or as `&mut Segments<T>`"
            )
        }
    }
}

/// For a row that is read in place, and of which many items own parts.
pub fn for_row_across(name: &str) -> String {
    format!("several items own parts of this row of `{name}`; read its elements one by one")
}
