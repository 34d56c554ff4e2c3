//! What the compiler does for whole batches: it fuses kernels, and finds out what they touch.

use std::sync::Arc;

use isotach_compiler::fuse::{Member, can_follow, fuse};
use isotach_compiler::ir::visit::{any, size};
use isotach_compiler::ir::{Access, Memory, Origin, Program, Statement};
use isotach_compiler::reach::{Reach, always_stores};
use isotach_compiler::{self as compiler, Assumption, Form};

use super::call::Members;
use super::{Compiler, Entry, Instance};
use crate::host::stack::on_vast;
use crate::launch::kernel::Kernel;
use crate::launch::record::Dispatch;

/// The most fused kernels that a device compiles, and the most recipes that it keeps count of.
const MOST_FUSED: usize = 256;
const MOST_RECIPES: usize = 4 * MOST_FUSED;
/// How many routines a fused kernel is expected to need, as its variants are tried.
const ROUTINES: f32 = 3.0;
/// The most sets of buffers for which a kernel's [`Reach`] is kept.
const MOST_REACHES: usize = 8;

/// All that decides a fused kernel.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Recipe {
    /// Each member, the first word of its own argument block, and its [`Member::words`].
    pub members: Vec<(Instance, usize, Vec<usize>)>,
    /// See [`fuse`].
    pub temporaries: Vec<usize>,
}

/// How far a [`Recipe`] has got.
#[derive(Clone, Copy)]
pub enum Fusion {
    /// It will be compiled once it could have saved so many more nanoseconds.
    Owes(f32),
    Ready(Instance),
    Refused,
}

/// What is known of a kernel that bears on its batches.
#[derive(Default)]
pub struct Facts {
    /// Its statements if it can be fused, and whether it has a loop.
    weight: Option<(usize, bool)>,
    /// The words of the buffers that every item stores to.
    stored: Vec<usize>,
    reaches: Vec<(Vec<usize>, Arc<Reach>)>,
    /// Those of a fused kernel.
    pub members: Option<Members>,
}

impl Facts {
    /// Those of a traced kernel.
    pub fn of(program: &Program) -> Self {
        let is_atomic = |memory: &Memory| memory.access == Access::Atomic;
        let may_fuse = !program.has_team && !program.memories.iter().any(is_atomic);
        let bodies = || program.all_functions().map(|it| &it.region.body[..]);
        let has_loop = any(&program.item.region.body, &Statement::is_loop);
        let stored = program
            .memories
            .iter()
            .filter_map(|memory| match memory.origin {
                Origin::Buffer(word) if memory.access == Access::Write => Some(word),
                _ => None,
            });
        Self {
            stored: stored
                .filter(|&word| always_stores(program, word))
                .collect(),
            weight: may_fuse.then(|| (bodies().map(size).sum(), has_loop)),
            ..Self::default()
        }
    }
}

impl Compiler {
    /// The statements of a kernel that can be fused, and whether it has a loop.
    pub fn weight(&self, instance: Instance) -> Option<(usize, bool)> {
        self.kernels[instance.kernel].facts.weight
    }

    /// Whether every item of a launch stores to the argument at a word.
    pub fn always_stores(&mut self, launch: &Dispatch, word: usize) -> bool {
        let entry = self.number(launch);
        self.kernels[entry].facts.stored.contains(&word)
    }

    /// Whether the [`Reach`] of a launch can be found, and its items can run in any order.
    pub fn has_reach(&self, instance: Instance) -> bool {
        let Facts {
            weight, members, ..
        } = &self.kernels[instance.kernel].facts;
        weight.is_some() || members.is_some()
    }

    /// That of a launch which [has one](Self::has_reach), on the buffers at some words. It recurses
    /// as the compiler does.
    pub fn reach(&mut self, launch: &Dispatch, buffers: Vec<usize>) -> Arc<Reach> {
        let entry = self.number(launch);
        let Entry { source, facts, .. } = &mut self.kernels[entry];
        if let Some((_, reach)) = facts.reaches.iter().find(|known| known.0 == buffers) {
            return Arc::clone(reach);
        } else if facts.reaches.len() == MOST_REACHES {
            facts.reaches.remove(0);
        }
        let source = source.as_ref().expect("a kernel with a reach is compiled");
        let reach = Arc::new(Reach::new(source.program(), &buffers));
        facts.reaches.push((buffers, Arc::clone(&reach)));
        reach
    }

    /// Notes that a fused kernel could have saved some nanoseconds, and makes it once those add up to
    /// what it takes to compile. `kernels` are its members.
    pub fn fuse(&mut self, recipe: Recipe, kernels: &[&'static Kernel], gain: f32) -> Fusion {
        let time = |member: &(Instance, _, _)| self.kernels[member.0.kernel].time_taken;
        let cost = ROUTINES * recipe.members.iter().map(time).sum::<f32>();
        let fusion = match self.recipes.get(&recipe).unwrap_or(&Fusion::Owes(cost)) {
            Fusion::Owes(_) if self.fused() == MOST_FUSED => return Fusion::Refused,
            Fusion::Owes(debt) if *debt > gain => Fusion::Owes(debt - gain),
            Fusion::Owes(_) => (self.make(&recipe, kernels)).map_or(Fusion::Refused, Fusion::Ready),
            &settled => return settled,
        };
        if self.recipes.len() == MOST_RECIPES {
            (self.recipes).retain(|_, fusion| matches!(fusion, Fusion::Ready(_)));
        }
        self.recipes.insert(recipe, fusion);
        fusion
    }

    /// How many fused kernels it has made.
    pub fn fused(&self) -> usize {
        self.kernels.len() - self.numbers.iter().flatten().count()
    }

    fn make(&mut self, recipe: &Recipe, kernels: &[&'static Kernel]) -> Option<Instance> {
        let (mut members, mut layout) = (Vec::new(), Vec::new());
        for (instance, _, words) in &recipe.members {
            let entry = &self.kernels[instance.kernel];
            for &assumption in &entry.layouts[usize::from(instance.layout)] {
                let assumption = match assumption {
                    Assumption::Is(word, value) => Assumption::Is(words[word], value),
                    Assumption::Equals(a, b) if words[a] == words[b] => continue,
                    Assumption::Equals(a, b) => Assumption::Equals(words[a], words[b]),
                };
                compiler::ir::intern(&mut layout, assumption);
            }
            members.push(Member {
                program: entry.source.as_ref()?.program(),
                words: words.clone(),
            });
        }
        // A routine that could fail half-way through an item would leave its first members unfinished.
        let source = on_vast(|| {
            let mut pairs = members.windows(2);
            let can_fuse = pairs.all(|pair| can_follow(pair[0].program, pair[1].program));
            let fused = can_fuse.then(|| fuse(&members, &recipe.temporaries))?;
            fused.with_stores_last().map(compiler::Kernel::new)
        })?;
        let firsts = recipe.members.iter().map(|member| member.1);
        let instance = Instance {
            kernel: self.kernels.len(),
            has_lanes: source.has(Form::Lanes),
            has_team_lanes: source.has(Form::TeamLanes),
            axes: recipe.members[0].0.axes,
            ..Instance::default()
        };
        self.kernels.push(Entry {
            source: Some(source),
            layouts: vec![layout],
            facts: Facts {
                members: Some(kernels.iter().copied().zip(firsts).collect()),
                ..Facts::default()
            },
            ..Entry::default()
        });
        Some(instance)
    }
}
