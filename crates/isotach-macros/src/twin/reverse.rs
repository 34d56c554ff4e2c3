//! `rev` and `len` of an iterator that has stages.
//!
//! Each stage that counts becomes others that give the same items from the far end. To know how far that
//! is, it needs the length of what comes before it. rustc has checked that this is known where it matters.

use proc_macro2::TokenStream;
use syn::{Ident, Result};

use super::Twin;
use super::pipeline::{Pipeline, Source, Stage};
use crate::located::quote;
use crate::syntax::{cx, refuse};

impl Twin {
    /// The names of how many items are left in the source, and then after each stage.
    fn lengths(&mut self, pipeline: &Pipeline, setup: &mut TokenStream) -> Result<Vec<Ident>> {
        let cx = cx();
        let first = match &pipeline.source {
            Source::Walked { steps, cursor, .. } => {
                let left = cursor.as_ref().unwrap_or(&steps.walk);
                let (name, binding) = self.name_value(&quote!((&#left).size(#cx)))?;
                setup.extend(binding);
                name
            }
            Source::Chained(both, _) => {
                let (first, second) =
                    (self.length(&both[0], setup)?, self.length(&both[1], setup)?);
                self.stage_counter(quote!(#first + #second), setup)?
            }
        };
        let mut lengths = vec![first];
        for (k, stage) in pipeline.stages.iter().enumerate() {
            let before = &lengths[k];
            let length = match stage {
                Stage::Take(left) => quote!(#before.min(#left)),
                Stage::Skip(left) => quote!(#before.saturating_sub(#left)),
                Stage::StepBy { step, gap } => quote!(#before.saturating_sub(#gap).div_ceil(#step)),
                Stage::Zip(other, _) => {
                    let other = self.length(other, setup)?;
                    quote!(#before.min(#other))
                }
                _ => quote!(#before),
            };
            lengths.push(self.stage_counter(length, setup)?);
        }
        Ok(lengths)
    }

    /// The name of how many items are left.
    pub(super) fn length(&mut self, pipeline: &Pipeline, setup: &mut TokenStream) -> Result<Ident> {
        Ok(self
            .lengths(pipeline, setup)?
            .pop()
            .expect("the source has one"))
    }

    /// The same items, last first. `method` is what asks for them.
    pub(super) fn reversed(
        &mut self,
        pipeline: Pipeline,
        method: &Ident,
        setup: &mut TokenStream,
    ) -> Result<Pipeline> {
        if pipeline.is_pinned {
            return refuse(
                method,
                "a kernel can take from both ends of an iterator only if it has no adapters but `map` and `filter`; index the slice instead",
            );
        }
        let lengths = match pipeline.stages.iter().all(Stage::is_stateless) {
            true => Vec::new(),
            false => self.lengths(&pipeline, setup)?,
        };
        let mut stages = Vec::new();
        for (k, stage) in pipeline.stages.into_iter().enumerate() {
            if stage.is_stateless() {
                stages.push(stage);
            } else {
                stages.extend(self.reversed_stage(
                    stage,
                    [&lengths[k], &lengths[k + 1]],
                    method,
                    setup,
                )?);
            }
        }
        let source = match pipeline.source {
            Source::Walked {
                steps,
                cursor: None,
                is_backward,
            } => Source::Walked {
                steps: Box::new(steps.reversed()),
                cursor: None,
                is_backward,
            },
            Source::Walked {
                steps,
                cursor,
                is_backward,
            } => Source::Walked {
                steps,
                cursor,
                is_backward: !is_backward,
            },
            Source::Chained(both, _) => {
                let [first, second] = *both;
                let both = [
                    self.reversed(second, method, setup)?,
                    self.reversed(first, method, setup)?,
                ];
                Source::Chained(Box::new(both), self.stage_variable(quote!(false), setup)?)
            }
        };
        Ok(Pipeline {
            source,
            stages,
            is_pinned: false,
        })
    }

    /// What stands for a stage that counts, given how many items go into it and how many come out.
    fn reversed_stage(
        &mut self,
        stage: Stage,
        [before, after]: [&Ident; 2],
        method: &Ident,
        setup: &mut TokenStream,
    ) -> Result<Vec<Stage>> {
        let mut counter = |twin: &mut Self, start: TokenStream| twin.stage_counter(start, setup);
        let surplus = quote!(#before - #after);
        Ok(match stage {
            Stage::Enumerate { next, is_down } => {
                let last = if is_down {
                    quote!(#next - #before + 1)
                } else {
                    quote!(#next + #before - 1)
                };
                vec![Stage::Enumerate {
                    next: counter(self, last)?,
                    is_down: !is_down,
                }]
            }
            Stage::Skip(_) => vec![Stage::Take(counter(self, quote!(#after))?)],
            Stage::Take(_) => vec![
                Stage::Skip(counter(self, surplus)?),
                Stage::Take(counter(self, quote!(#after))?),
            ],
            Stage::StepBy { step, gap } => {
                let gap = counter(self, quote!((#before - #gap - 1) % #step))?;
                vec![
                    Stage::StepBy { step, gap },
                    Stage::Take(counter(self, quote!(#after))?),
                ]
            }
            Stage::Zip(other, _) => {
                let skip = Stage::Skip(counter(self, surplus)?);
                let length = self.length(&other, setup)?;
                let mut other = self.reversed(other, method, setup)?;
                other.stages.push(Stage::Skip(
                    self.stage_counter(quote!(#length - #after), setup)?,
                ));
                vec![skip, Stage::Zip(other, false)]
            }
            _ => {
                return refuse(
                    method,
                    "a kernel cannot reverse this iterator; put `rev` before `flat_map`, or write the loops",
                );
            }
        })
    }
}
