//! How to run each kernel, learned from the program's own launches. No item runs twice, and no
//! choice changes a result.

mod class;
mod contest;
mod fork;
mod kernel;
mod pins;
mod probe;

use std::collections::HashMap;

use isotach_compiler::Form;

pub use class::{Class, Forms, Scalars, freeze};
pub use fork::ForkTuning;
pub use kernel::{Choice, KernelTuning};
pub use pins::{Options, Pins};
pub use probe::{Piece, Probe};

use super::code::Compiler;

/// What is known of every class of launch on one device.
pub struct Tuner {
    tunings: Vec<KernelTuning>,
    index: HashMap<Class, usize>,
    limits: Limits,
    epoch: u64,
}

/// What bounds the choices.
#[derive(Clone, Copy)]
pub struct Limits {
    /// The form of every kernel that has it.
    pub form: Option<Form>,
    /// Whether items must run in order, with nothing timed.
    pub in_order: bool,
    /// The bytes of last-level cache.
    pub cache: usize,
}

impl Tuner {
    /// A tuner that knows nothing yet.
    pub fn new(limits: Limits) -> Self {
        Self {
            tunings: Vec::new(),
            index: HashMap::new(),
            limits,
            epoch: 1,
        }
    }

    /// What bounds the choices.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The number of a class's tuning.
    #[cold]
    pub fn find(&mut self, class: Class, compiler: &mut Compiler) -> usize {
        *self.index.entry(class).or_insert_with(|| {
            let has_segments = |choice| compiler.has_segments(class.instance, choice);
            (self.tunings).push(KernelTuning::new(&class, &self.limits, has_segments));
            self.tunings.len() - 1
        })
    }

    /// The number of classes met so far.
    pub fn classes(&self) -> usize {
        self.tunings.len()
    }

    /// A tuning, by its number.
    pub fn get(&self, tuning: usize) -> &KernelTuning {
        &self.tunings[tuning]
    }

    /// A tuning to change, which puts all schedules out of date.
    pub fn change(&mut self, tuning: usize) -> &mut KernelTuning {
        self.epoch += 1;
        &mut self.tunings[tuning]
    }

    /// Counts items that have run. When enough have, their choices are timed again.
    pub fn count(&mut self, tuning: usize, items: f32) {
        if !self.limits.in_order && self.tunings[tuning].count(items) {
            self.change(tuning).revisit();
        }
    }

    /// Has a cost measured again, because a run took far longer than it predicts.
    pub fn doubt(&mut self, tuning: usize) {
        if !self.limits.in_order {
            self.change(tuning).doubt();
        }
    }

    /// Changes whenever a tuning does. It is never 0.
    #[inline]
    pub fn epoch(&self) -> u64 {
        self.epoch
    }
}
