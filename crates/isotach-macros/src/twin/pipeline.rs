//! Iterators as a source and the stages that its items pass through.
//!
//! As long as each item can be found from the number of its step, adapters only change the source, as
//! `steps` has it. Each later one is a stage, which `drive` writes into the loop's body.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{Expr, ExprClosure, ExprMethodCall, Ident, Result, Stmt};

use super::definitions::Scope;
use super::passing::forwarding;
use super::steps::{Steps, zero_step};
use super::{Kind, Twin};
use crate::located::{parse_quote, quote};
use crate::parameter::mentions;
use crate::syntax::{attempt, bare, cx, name_of, refuse};

#[derive(Clone)]
pub enum Source {
    /// A source that drives no loop has a cursor.
    Walked {
        steps: Box<Steps>,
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
    pub closure: ExprClosure,
    pub scope: Scope,
}

#[derive(Clone)]
pub struct Pipeline {
    pub source: Source,
    pub stages: Vec<Stage>,
    /// Whether it has a name and counters, which a reversed copy would not keep up to date.
    pub is_pinned: bool,
}

impl Stage {
    /// Whether it may drop an item and go on to the next.
    pub fn may_skip(&self) -> bool {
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

/// The statements and the last expression of a closure's body, unless it must be called to give its value.
pub fn opened(closure: &ExprClosure) -> Option<(Vec<Stmt>, Expr)> {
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
                    steps: Box::new(self.steps(expr, setup)?),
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
                let (moves, site) = (self.value(&parse_quote!(#step != 0))?, zero_step(call));
                let cx = cx();
                let check = attempt(quote!(__iso::assert(&(#moves), #site, #cx)));
                setup.extend(quote!(#check;));
                Stage::StepBy {
                    step,
                    gap: self.stage_counter(quote!(0), setup)?,
                }
            }
            ("flatten", [], _) => Stage::Flatten(None),
            ("flat_map", [function], _) => match bare(function) {
                Expr::Closure(closure) if opened(closure).is_some() => {
                    self.refuse_moved_variables(closure)?;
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
