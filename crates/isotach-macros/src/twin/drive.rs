//! The loop over an iterator.
//!
//! Each stage becomes statements in the loop's body, which may skip to the next item or end the loop. They are
//! kernel code, and do what std's adapters do in the same order.

use proc_macro2::TokenStream;
use syn::{Block, Ident, Label, Lifetime, Pat, Result};

use super::Twin;
use super::definitions::Scope;
use super::item::Item;
use super::pipeline::{Inner, Pipeline, Source, Stage, opened};
use crate::located::{parse_quote, quote};
use crate::syntax::cx;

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

impl Twin {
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
