//! Iterators as a source and the stages that its items pass through.
//!
//! As long as each item can be found from the number of its step, adapters only change the source, as
//! `iterate` has it. Each later one is a stage: statements in the loop's body, which may skip to the next
//! item or end the loop. They are kernel code, and do what std's adapters do in the same order.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{Block, Expr, ExprClosure, ExprMethodCall, Ident, Label, Lifetime, Pat, Result, Stmt};

use super::definitions::Scope;
use super::iterate::{Item, Steps};
use super::passing::forwarding;
use super::{Kind, Twin};
use crate::located::{parse_quote, quote};
use crate::parameter::mentions;
use crate::syntax::{bare, cx, name_of, refuse};

#[derive(Clone)]
pub enum Source {
    /// A source that drives no loop has a cursor.
    Walked {
        steps: Steps,
        cursor: Option<Ident>,
        is_backward: bool,
    },
    /// One iterator and then another, with the variable that says that the first has ended.
    Chained(Box<[Pipeline; 2]>, Ident),
}

/// Each name is that of a closure or of a variable.
#[derive(Clone)]
pub enum Stage {
    Map(Ident),
    Inspect(Ident),
    Filter(Ident),
    FilterMap(Ident),
    /// `map_while`, or with a state `scan`.
    MapWhile(Ident, Option<Ident>),
    SkipWhile {
        holds: Ident,
        is_skipping: Ident,
    },
    TakeWhile {
        holds: Ident,
        left: Ident,
    },
    Enumerate {
        next: Ident,
        is_down: bool,
    },
    Skip(Ident),
    Take(Ident),
    StepBy {
        step: Ident,
        gap: Ident,
    },
    /// With the flag, it sees that the other has ended before it has an item made, as std's does where both can be indexed.
    Zip(Pipeline, bool),
    /// An inner loop over each item, or over what a closure makes of it.
    Flatten(Option<Inner>),
}

/// A closure of `flat_map`, whose body is an iterator, and the locals that it can see.
#[derive(Clone)]
pub struct Inner {
    closure: ExprClosure,
    scope: Scope,
}

#[derive(Clone)]
pub struct Pipeline {
    pub source: Source,
    pub stages: Vec<Stage>,
    /// Whether it has a name and counters, which a reversed copy would not keep up to date.
    pub is_pinned: bool,
}

impl Stage {
    fn may_skip(&self) -> bool {
        use Stage::{Filter, FilterMap, Skip, SkipWhile, StepBy};
        matches!(
            self,
            Filter(_) | FilterMap(_) | Skip(_) | SkipWhile { .. } | StepBy { .. }
        )
    }

    /// Whether it does the same to an item whichever have come before.
    pub fn is_stateless(&self) -> bool {
        matches!(
            self,
            Self::Map(_) | Self::Inspect(_) | Self::Filter(_) | Self::FilterMap(_)
        )
    }
}

/// What a `for` does with each item.
pub struct Turn<'a> {
    pub label: Option<&'a Label>,
    pub pattern: &'a Pat,
    pub body: &'a Block,
    pub scope: Scope,
}

/// The loops that a stage leaves when its items have ended, and continues for another item.
#[derive(Clone, Copy)]
struct Exits<'a> {
    end: &'a Lifetime,
    retry: &'a Lifetime,
}

fn label_of(name: &Lifetime) -> Label {
    parse_quote!(#name:)
}

/// The statements and the last expression of a closure's body, unless it must be called to give its value.
fn opened(closure: &ExprClosure) -> Option<(Vec<Stmt>, Expr)> {
    let tokens = closure.body.to_token_stream();
    let jumps = tokens.to_string().contains('?')
        || mentions(
            tokens,
            &Ident::new("return", proc_macro2::Span::call_site()),
        );
    if jumps || closure.inputs.len() != 1 || matches!(closure.output, syn::ReturnType::Type(..)) {
        return None;
    }
    match bare(&closure.body) {
        Expr::Block(block) if block.label.is_none() => match block.block.stmts.split_last()? {
            (Stmt::Expr(tail, None), rest)
                if !rest.iter().any(|it| matches!(it, Stmt::Item(_))) =>
            {
                Some((rest.to_vec(), tail.clone()))
            }
            _ => None,
        },
        tail => Some((Vec::new(), tail.clone())),
    }
}

impl Twin {
    /// Evaluates an iterator.
    pub(super) fn pipeline(&mut self, expr: &Expr, setup: &mut TokenStream) -> Result<Pipeline> {
        match (bare(expr), self.kind_of(expr)) {
            (_, Some(Kind::Iterator(pipeline))) => Ok((**pipeline).clone()),
            (Expr::Reference(to), _) if self.is_iterator(expr) => self.borrowed(&to.expr, setup),
            (Expr::MethodCall(call), _) if call.method == "into_iter" => {
                self.pipeline(&call.receiver, setup)
            }
            (Expr::MethodCall(call), _) if call.method == "by_ref" && self.is_iterator(expr) => {
                self.borrowed(&call.receiver, setup)
            }
            (Expr::MethodCall(call), _)
                if self.is_iterator(&call.receiver)
                    && self.is_iterator(expr)
                    && !self.is_range(expr) =>
            {
                let pipeline = self.pipeline(&call.receiver, setup)?;
                self.adapt(pipeline, call, setup)
            }
            _ => Ok(Pipeline {
                source: Source::Walked {
                    steps: self.steps(expr, setup)?,
                    cursor: None,
                    is_backward: false,
                },
                stages: Vec::new(),
                is_pinned: false,
            }),
        }
    }

    /// An iterator that may be used again afterwards.
    fn borrowed(&mut self, expr: &Expr, setup: &mut TokenStream) -> Result<Pipeline> {
        if name_of(expr).is_some() && self.is_range(expr) {
            return refuse(
                expr,
                "a kernel cannot advance a range that has a name; bind `(a..b).into_iter()` instead",
            );
        }
        let mut pipeline = self.pipeline(expr, setup)?;
        pipeline.is_pinned |=
            name_of(expr).is_some() && !pipeline.stages.iter().all(Stage::is_stateless);
        Ok(pipeline)
    }

    /// A new variable of the stages.
    pub(super) fn stage_variable(
        &mut self,
        start: impl ToTokens,
        setup: &mut TokenStream,
    ) -> Result<Ident> {
        let name = self.stage_name();
        setup.extend(self.lines(&parse_quote!({ let mut #name = #start; }))?);
        Ok(name)
    }

    /// The same, of type `usize`.
    pub(super) fn stage_counter(
        &mut self,
        start: impl ToTokens,
        setup: &mut TokenStream,
    ) -> Result<Ident> {
        let name = self.stage_name();
        setup.extend(
            self.lines(&parse_quote!({ let mut #name: ::core::primitive::usize = #start; }))?,
        );
        Ok(name)
    }

    /// Gives a name to a closure, or to a function that takes so many arguments.
    fn stage_closure(
        &mut self,
        function: &Expr,
        count: usize,
        setup: &mut TokenStream,
    ) -> Result<Ident> {
        let closure = match bare(function) {
            Expr::Closure(closure) => closure.clone(),
            Expr::Reference(to) => forwarding(&to.expr, &vec![false; count]),
            function => forwarding(function, &vec![false; count]),
        };
        let name = self.stage_name();
        setup.extend(self.declare_closure(&name, &closure)?);
        Ok(name)
    }

    fn adapt(
        &mut self,
        mut pipeline: Pipeline,
        call: &ExprMethodCall,
        setup: &mut TokenStream,
    ) -> Result<Pipeline> {
        let (name, arguments) = (
            call.method.to_string(),
            call.args.iter().collect::<Vec<_>>(),
        );
        let mut other = match (&*name, &arguments[..]) {
            ("zip" | "chain", [other]) => Some(self.pipeline(other, setup)?),
            _ => None,
        };
        if let Some(steps) = pipeline.steps() {
            let second = other.as_mut().and_then(Pipeline::steps).map(|it| &*it);
            if self.adapt_steps(steps, call, second, setup)? {
                return Ok(pipeline);
            }
        }
        let stage = match (&*name, &arguments[..], other) {
            ("copied", [], _) => return Ok(pipeline),
            ("rev", [], _) => return self.reversed(pipeline, &call.method, setup),
            ("chain", _, Some(mut other)) => {
                self.give_cursors(&mut pipeline, &call.method, setup)?;
                self.give_cursors(&mut other, &call.method, setup)?;
                let is_second = self.stage_variable(quote!(false), setup)?;
                return Ok(Pipeline {
                    is_pinned: pipeline.is_pinned || other.is_pinned,
                    source: Source::Chained(Box::new([pipeline, other]), is_second),
                    stages: Vec::new(),
                });
            }
            ("zip", _, Some(mut other)) => {
                let looks_first = pipeline.is_indexable() && other.is_indexable();
                self.give_cursors(&mut other, &call.method, setup)?;
                Stage::Zip(other, looks_first)
            }
            ("cloned", [], _) => {
                Stage::Map(self.stage_closure(&parse_quote!(__iso::cloned), 1, setup)?)
            }
            ("map", [function], _) => Stage::Map(self.stage_closure(function, 1, setup)?),
            ("inspect", [function], _) => Stage::Inspect(self.stage_closure(function, 1, setup)?),
            ("filter", [function], _) => Stage::Filter(self.stage_closure(function, 1, setup)?),
            ("filter_map", [function], _) => {
                Stage::FilterMap(self.stage_closure(function, 1, setup)?)
            }
            ("map_while", [function], _) => {
                Stage::MapWhile(self.stage_closure(function, 1, setup)?, None)
            }
            ("scan", [start, function], _) => {
                let state = self.stage_variable(start, setup)?;
                Stage::MapWhile(self.stage_closure(function, 2, setup)?, Some(state))
            }
            ("skip_while", [function], _) => Stage::SkipWhile {
                holds: self.stage_closure(function, 1, setup)?,
                is_skipping: self.stage_variable(quote!(true), setup)?,
            },
            ("take_while", [function], _) => Stage::TakeWhile {
                holds: self.stage_closure(function, 1, setup)?,
                left: self.stage_counter(quote!(1), setup)?,
            },
            ("enumerate", [], _) => Stage::Enumerate {
                next: self.stage_counter(quote!(0), setup)?,
                is_down: false,
            },
            ("skip", [count], _) => Stage::Skip(self.stage_counter(count, setup)?),
            ("take", [count], _) => Stage::Take(self.stage_counter(count, setup)?),
            ("step_by", [step], _) => {
                let step = self.stage_counter(step, setup)?;
                let (moves, site) = (
                    self.value(&parse_quote!(#step != 0))?,
                    super::iterate::zero_step(call),
                );
                let cx = cx();
                let check = crate::syntax::attempt(quote!(__iso::assert(&(#moves), #site, #cx)));
                setup.extend(quote!(#check;));
                Stage::StepBy {
                    step,
                    gap: self.stage_counter(quote!(0), setup)?,
                }
            }
            ("flatten", [], _) => Stage::Flatten(None),
            ("flat_map", [function], _) => match bare(function) {
                Expr::Closure(closure) if opened(closure).is_some() => {
                    Stage::Flatten(Some(Inner {
                        closure: closure.clone(),
                        scope: self.scope(),
                    }))
                }
                _ => {
                    pipeline
                        .stages
                        .push(Stage::Map(self.stage_closure(function, 1, setup)?));
                    Stage::Flatten(None)
                }
            },
            _ => return super::fold::unsupported(&call.method),
        };
        pipeline.stages.push(stage);
        Ok(pipeline)
    }

    /// Lets an iterator be taken an item at a time. `user` is what needs that.
    pub(super) fn give_cursors(
        &mut self,
        pipeline: &mut Pipeline,
        user: &Ident,
        setup: &mut TokenStream,
    ) -> Result<()> {
        if (pipeline.stages.iter()).any(|stage| matches!(stage, Stage::Flatten(_))) {
            return refuse(
                user,
                "a kernel cannot pause `flat_map` or `flatten`, as this would; write the two loops",
            );
        }
        if let Source::Walked {
            steps,
            cursor: cursor @ None,
            ..
        } = &mut pipeline.source
        {
            let (cx, walk, name) = (cx(), &steps.walk, self.temporary("cursor"));
            setup.extend(quote!(let mut #name = __iso::Cursor::new(&#walk, #cx);));
            *cursor = Some(name);
        }
        Ok(())
    }

    /// The loop over an iterator. `later` are the stages of an outer loop that its items go on to, each with
    /// the loop that it ends. `outermost` is the position among the targets of the loop that `break` leaves.
    pub(super) fn drive(
        &mut self,
        pipeline: &Pipeline,
        later: &[(Stage, Lifetime)],
        outermost: usize,
        turn: &Turn,
    ) -> Result<TokenStream> {
        let (cx, label) = (cx(), self.label());
        let (counter, step) = (self.temporary("counter"), self.temporary("step"));
        let own = pipeline.stages.iter().map(|it| (it.clone(), label.clone()));
        let stages: Vec<_> = own.chain(later.iter().cloned()).collect();
        let driver = match &pipeline.source {
            Source::Walked {
                steps,
                cursor: None,
                ..
            } => Some(steps.counter()),
            _ => None,
        };
        let proceed = |_: &mut Self, scope: &Ident| {
            Ok(driver.as_ref().map_or(
                quote!(true),
                |_| quote!((&#counter).proceed(&mut #scope, #cx)),
            ))
        };
        let repeat = self.repeat(Some(&label_of(&label)), None, proceed, |twin| {
            let mut code = twin.check_counts(stages.iter().map(|(stage, end)| (stage, end)))?;
            let mut item = match &driver {
                Some((_, item)) => {
                    code.extend(quote!(let #step = (&mut #counter).take(#cx);));
                    match stages.is_empty() {
                        true => item.clone(),
                        false => twin.name_item(item, &step, &mut code)?,
                    }
                }
                None => twin.take_from(&pipeline.source, &label, &mut code)?,
            };
            for (k, (stage, end)) in stages.iter().enumerate() {
                if let Stage::Flatten(inner) = stage {
                    let inner = twin.inner_pipeline(inner.as_ref(), &item, &step, &mut code)?;
                    code.extend(twin.drive(&inner, &stages[k + 1..], outermost, turn)?);
                    return Ok(code);
                }
                item = twin.pass(stage, item, Exits { end, retry: &label }, &mut code)?;
            }
            twin.adopt_loop(turn.label, outermost);
            twin.within(&turn.scope, |twin| {
                code.extend(twin.bind_item(turn.pattern, &item, &step)?);
                code.extend(twin.block(turn.body, None)?);
                Ok(code)
            })
        })?;
        let start = driver.iter().map(|(start, _)| start);
        Ok(quote!({ #(let mut #counter = #start;)* #repeat }))
    }

    /// Evaluates the iterator that an item stands for.
    fn inner_pipeline(
        &mut self,
        inner: Option<&Inner>,
        item: &Item,
        step: &Ident,
        code: &mut TokenStream,
    ) -> Result<Pipeline> {
        let Some(Inner { closure, scope }) = inner else {
            return self.pipeline(&parse_quote!(#item), code);
        };
        let (statements, tail) = opened(closure).expect("it was opened when it was met");
        self.within(scope, |twin| {
            code.extend(twin.bind_item(&closure.inputs[0], item, step)?);
            code.extend(twin.lines(&parse_quote!({ #(#statements)* }))?);
            twin.pipeline(&tail, code)
        })
    }

    /// Ends the loop for each stage that has had all its items, before anything makes another.
    fn check_counts<'a>(
        &mut self,
        stages: impl Iterator<Item = (&'a Stage, &'a Lifetime)>,
    ) -> Result<TokenStream> {
        let mut code = TokenStream::new();
        for (stage, end) in stages {
            match stage {
                Stage::Take(left) | Stage::TakeWhile { left, .. } => {
                    code.extend(self.lines(&parse_quote!({ if #left == 0 { break #end; } }))?);
                }
                Stage::Zip(
                    Pipeline {
                        source: Source::Walked { cursor, .. },
                        ..
                    },
                    true,
                ) => {
                    code.extend(self.check_cursor(cursor.as_ref(), end)?);
                }
                _ => {}
            }
        }
        Ok(code)
    }

    /// Ends a loop if a cursor has no step left.
    fn check_cursor(&mut self, cursor: Option<&Ident>, end: &Lifetime) -> Result<TokenStream> {
        let cx = cx();
        let (is_done, test) = self.name_value(&quote!((&#cursor).is_done(#cx)))?;
        let check = self.lines(&parse_quote!({ if #is_done { break #end; } }))?;
        Ok(quote!(#test #check))
    }

    /// Takes the next item of a source that drives no loop.
    fn take_from(
        &mut self,
        source: &Source,
        end: &Lifetime,
        code: &mut TokenStream,
    ) -> Result<Item> {
        let cx = cx();
        match source {
            Source::Walked {
                steps,
                cursor,
                is_backward,
            } => {
                let (check, step) = (
                    self.check_cursor(cursor.as_ref(), end)?,
                    self.temporary("step"),
                );
                code.extend(quote!(#check let #step = (&mut #cursor).take::<#is_backward>(#cx);));
                self.name_item(&steps.item, &step, code)
            }
            Source::Chained(both, is_second) => self.until_item(code, |twin, found| {
                let first_loop = |twin: &mut Self| {
                    let label = twin.label();
                    let exits = Exits {
                        end: &label,
                        retry: &label,
                    };
                    let take = |twin: &mut Self| twin.break_with_item(&both[0], exits, found);
                    let mut code =
                        twin.repeat(Some(&label_of(&label)), None, |_, _| Ok(quote!(true)), take)?;
                    code.extend(twin.lines(&parse_quote!({ #is_second = true; }))?);
                    Ok(code)
                };
                let is_first = twin.value(&parse_quote!(!#is_second))?;
                let mut code = twin.branch(&is_first, first_loop, |_| Ok(TokenStream::new()))?;
                code.extend(twin.break_with_item(&both[1], Exits { end, retry: found }, found)?);
                Ok(code)
            }),
        }
    }

    /// A loop whose `body` is given its label, and leaves it with an item.
    fn until_item(
        &mut self,
        code: &mut TokenStream,
        body: impl FnOnce(&mut Self, &Lifetime) -> Result<TokenStream>,
    ) -> Result<Item> {
        let (cx, label, result) = (cx(), self.label(), self.temporary("result"));
        let endless = |_: &mut Self, _: &Ident| Ok(quote!(true));
        let repeat = self.repeat(Some(&label_of(&label)), Some(&result), endless, |twin| {
            body(twin, &label)
        })?;
        let (name, binding) = self.name_value(&quote!(__iso::read(&#result, #cx)))?;
        code.extend(quote!(let mut #result = __iso::variable(#cx); #repeat #binding));
        Ok(Item::Named(name, false))
    }

    fn break_with_item(
        &mut self,
        pipeline: &Pipeline,
        exits: Exits,
        found: &Lifetime,
    ) -> Result<TokenStream> {
        let mut code = TokenStream::new();
        let item = self.next_item(pipeline, exits, &mut code)?;
        code.extend(self.lines(&parse_quote!({ break #found #item; }))?);
        Ok(code)
    }

    /// Takes an item from an iterator that has cursors, and passes it through its stages.
    fn next_item(
        &mut self,
        pipeline: &Pipeline,
        exits: Exits,
        code: &mut TokenStream,
    ) -> Result<Item> {
        code.extend(self.check_counts(pipeline.stages.iter().map(|stage| (stage, exits.end)))?);
        let first = self.take_from(&pipeline.source, exits.end, code)?;
        (pipeline.stages.iter()).try_fold(first, |item, stage| self.pass(stage, item, exits, code))
    }

    /// Passes an item that has been named through a stage.
    fn pass(
        &mut self,
        stage: &Stage,
        item: Item,
        exits: Exits,
        code: &mut TokenStream,
    ) -> Result<Item> {
        let (Exits { end, retry }, new) = (exits, self.stage_name());
        let named = Item::Named(new.clone(), false);
        let (statements, passed) = match stage {
            Stage::Map(function) => (quote!(let #new = #function(#item);), named),
            Stage::Inspect(function) => (quote!(#function(#item);), item),
            Stage::Filter(holds) => (quote!(if !#holds(#item) { continue #retry; }), item),
            Stage::FilterMap(function) => (
                quote!(let Some(#new) = #function(#item) else { continue #retry; };),
                named,
            ),
            Stage::MapWhile(function, state) => {
                let state = state.iter();
                (
                    quote!(let Some(#new) = #function(#(&mut #state,)* #item) else { break #end; };),
                    named,
                )
            }
            Stage::SkipWhile { holds, is_skipping } => (
                quote!(if #is_skipping && #holds(#item) { continue #retry; } #is_skipping = false;),
                item,
            ),
            Stage::TakeWhile { holds, left } => {
                (quote!(if !#holds(#item) { #left = 0; break #end; }), item)
            }
            Stage::Enumerate { next, is_down } => {
                let count = if *is_down {
                    quote!(#next -= 1;)
                } else {
                    quote!(#next += 1;)
                };
                (
                    quote!(let #new = #next; #count),
                    Item::Pair(Box::new(named), Box::new(item)),
                )
            }
            Stage::Skip(left) => (quote!(if #left > 0 { #left -= 1; continue #retry; }), item),
            Stage::Take(left) => (quote!(#left -= 1;), item),
            Stage::StepBy { step, gap } => (
                quote!(if #gap > 0 { #gap -= 1; continue #retry; } #gap = #step - 1;),
                item,
            ),
            Stage::Zip(other, _) => {
                let second = match other.stages.iter().any(Stage::may_skip) {
                    true => self.until_item(code, |twin, found| {
                        twin.break_with_item(other, Exits { end, retry: found }, found)
                    })?,
                    false => self.next_item(other, exits, code)?,
                };
                return Ok(Item::Pair(Box::new(item), Box::new(second)));
            }
            Stage::Flatten(_) => unreachable!("it has a loop of its own, and is given no cursor"),
        };
        code.extend(self.lines(&parse_quote!({ #statements }))?);
        Ok(passed)
    }
}

impl Pipeline {
    /// Whether it has no name, and no stage drops an item by its value.
    fn is_indexable(&self) -> bool {
        use Stage::{Enumerate, Map, Skip, Zip};
        matches!(self.source, Source::Walked { cursor: None, .. })
            && (self.stages.iter())
                .all(|it| matches!(it, Map(_) | Enumerate { .. } | Skip(_) | Zip(_, true)))
    }

    /// Its steps, if it is no more than those.
    pub fn steps(&mut self) -> Option<&mut Steps> {
        match &mut self.source {
            Source::Walked {
                steps,
                cursor: None,
                ..
            } if self.stages.is_empty() => Some(steps),
            _ => None,
        }
    }
}
