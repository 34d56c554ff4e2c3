//! How to run each kernel and batch, learned from the program's own launches by quick
//! [`Race`](crate::tune::Race)s. No item runs twice, and no choice changes a result.
//!
//! `menu` lists the choices for a `class` of a kernel's launches, and `kernel` races them.

mod class;
mod kernel;
mod menu;
mod probe;
mod threshold;

use std::collections::HashMap;

use isotach_compiler::{Form, Jam};

pub use class::Class;
pub use kernel::KernelTuning;
pub use menu::Options;
pub use probe::{MOST_ENTRANTS, Piece, Probe};
pub use threshold::Threshold;

use super::code::Compiler;
use crate::tune::{Parameter, Shape};
use menu::Menu;

/// What is known of every class of launch on one device.
pub struct Tuner {
    pub limits: Limits,
    /// By the numbers that [`Self::find`] gives.
    pub tunings: Vec<KernelTuning>,
    /// Schedules from another epoch are out of date. It is never 0.
    pub epoch: u64,
    index: HashMap<Class, usize>,
}

/// What bounds the choices.
#[derive(Clone, Copy, Default)]
pub struct Limits {
    /// The form of every kernel that has it.
    pub form: Option<Form>,
    /// Whether items must run in order, with nothing timed.
    pub in_order: bool,
    /// The bytes of last-level cache.
    pub cache: usize,
    /// The threads of the device.
    pub threads: usize,
}

/// A shape, as the CPU reads it. Any shape is right for any launch that has its form.
impl Shape {
    /// Its code.
    #[inline]
    pub(in crate::cpu) fn form(&self) -> Form {
        let is_named = |&form: &Form| self[Parameter::Form] == Some(form as u32);
        Form::ALL.into_iter().find(is_named).unwrap_or(Form::Scalar)
    }

    /// Where its rows run together.
    #[inline]
    pub(in crate::cpu) fn jam(&self) -> Jam {
        let is_named = |&jam: &Jam| self[Parameter::Jam] == Some(jam as u32);
        ([Jam::Never, Jam::WhereLikely].into_iter().find(is_named)).unwrap_or(Jam::WhereSure)
    }

    /// The length of its tiles along the last axis. Ranges of rank 1 and reductions have none.
    #[inline]
    pub(in crate::cpu) fn tile(&self) -> Option<usize> {
        Some(self[Parameter::Tile]? as usize).filter(|&width| width > 0)
    }
}

impl Tuner {
    /// A tuner that knows nothing yet.
    pub fn new(limits: Limits) -> Self {
        Self {
            tunings: Vec::with_capacity(16),
            index: HashMap::with_capacity(16),
            limits,
            epoch: 1,
        }
    }

    /// The number of a class's tuning.
    #[cold]
    pub fn find(&mut self, class: Class, compiler: &mut Compiler) -> usize {
        *self.index.entry(class).or_insert_with(|| {
            self.tunings.push(match self.limits.in_order {
                true => KernelTuning::fixed(Shape::default()),
                false => KernelTuning::new(Menu::new(&class, &self.limits, compiler)),
            });
            self.tunings.len() - 1
        })
    }

    /// A tuning to change, which puts all schedules out of date.
    pub fn change(&mut self, tuning: usize) -> &mut KernelTuning {
        self.epoch += 1;
        &mut self.tunings[tuning]
    }
}
