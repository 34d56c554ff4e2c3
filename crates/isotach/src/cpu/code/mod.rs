//! A device's machine code: compiled when a launch first needs it, and kept until the device closes.
//!
//! A kernel has at most one routine for each of a few layouts, forms and variants. So the memory
//! that code takes is bounded by the program's kernels, however many shapes it launches them on.
//!
//! The compiler recurses as deeply as a kernel's branches nest, so it runs on a stack of its own.

mod call;
mod publish;

use std::sync::Arc;

use isotach_compiler::{self as compiler, Assumption, Compiled, Form, Isa, Options, Routine};

pub use call::{Code, Joins};
use publish::Publisher;

use super::tuning::{Choice, Forms};
use crate::host::stack::on_vast;
use crate::launch::kernel::Kernel;
use crate::launch::record::{Batch, Dispatch, Mode, Record};
use crate::tune::warn;

/// The most layouts that one kernel is specialised on. Any others share code that takes them all.
const MOST_LAYOUTS: usize = 16;

/// Compiles a device's kernels.
pub struct Compiler {
    /// Absent if there is no back end, or the system has refused to run its code.
    isa: Option<Isa>,
    /// By [`Dispatch::id`].
    kernels: Vec<Option<Entry>>,
    publisher: Publisher,
}

/// What has been compiled of one kernel.
#[derive(Default)]
struct Entry {
    /// Absent if only the `Scalar` executor can run it.
    source: Option<compiler::Kernel>,
    /// The first assumes nothing.
    layouts: Vec<Vec<Assumption>>,
    /// Each routine if it could be loaded, and whether it cuts its rows into segments.
    routines: Vec<(Options, Option<Arc<Routine>>, bool)>,
    joins: Option<Option<Arc<Joins>>>,
}

/// A kernel at one layout of its arguments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Instance {
    /// The kernel's number on its device.
    pub kernel: usize,
    layout: u8,
    /// The forms that it has.
    pub forms: Forms,
}

/// What holds of a launch's views, and of those of any launch that replays its plan.
fn layout_of(batch: &Batch, record: &Record) -> Vec<Assumption> {
    let mut layout = Vec::new();
    for access in batch.accesses_of(record) {
        let (first, rank) = (access.word as usize + 1, usize::from(access.rank));
        let (extents, strides) = batch.geometry(record, access).split_at(rank);
        // Of several axes with a stride of 1, all but one have a single element.
        let unit = (0..rank)
            .filter(|&axis| strides[axis] == 1)
            .max_by_key(|&axis| extents[axis]);
        layout.extend(unit.map(|axis| Assumption::IsOne(first + rank + axis)));
        if access.mode == Mode::Write && batch.edges(record, access) == extents {
            layout.extend(
                (first..first + rank).map(|extent| Assumption::Equals(extent + 2 * rank, extent)),
            );
        }
    }
    layout
}

impl Compiler {
    /// One for an instruction set, or with `None` one that leaves every kernel to `Scalar`.
    pub fn new(isa: Option<Isa>) -> Self {
        Self {
            isa,
            kernels: Vec::new(),
            publisher: Publisher::new(),
        }
    }

    /// Whether it can make any code at all.
    pub fn is_native(&self) -> bool {
        self.isa.is_some()
    }

    fn entry(&mut self, launch: &Dispatch) -> &mut Entry {
        if self.kernels.len() <= launch.id {
            self.kernels.resize_with(launch.id + 1, || None);
        }
        let (is_native, kernel) = (self.is_native(), launch.kernel);
        self.kernels[launch.id].get_or_insert_with(|| {
            let traced = (is_native && !kernel.is_cpu_only).then(|| on_vast(kernel.trace));
            let program = traced
                .and_then(Result::ok)
                .filter(|program| !program.needs_host);
            Entry {
                source: program.map(|program| on_vast(|| compiler::Kernel::new(program))),
                layouts: vec![Vec::new()],
                ..Entry::default()
            }
        })
    }

    /// The instance that a launch needs.
    pub fn instance(&mut self, batch: &Batch, record: &Record, launch: &Dispatch) -> Instance {
        let (entry, layout) = (self.entry(launch), layout_of(batch, record));
        let known = entry.layouts.iter().position(|known| *known == layout);
        let layout = match known {
            None if entry.layouts.len() < MOST_LAYOUTS => {
                entry.layouts.push(layout);
                entry.layouts.len() - 1
            }
            known => known.unwrap_or(0),
        };
        let has = |form| entry.source.as_ref().is_some_and(|source| source.has(form));
        Instance {
            kernel: launch.id,
            layout: layout as u8,
            forms: Forms::new(has),
        }
    }

    /// Maps a routine, or says once why it cannot.
    fn load(&mut self, compiled: &Compiled, name: &str, kind: &str) -> Option<Routine> {
        self.publisher.dump(compiled, name, kind);
        let routine = compiled.load().inspect_err(|error| {
            self.isa.take_if(|_| error.kind() == std::io::ErrorKind::PermissionDenied);
            warn(match self.isa.is_none() {
                true => format!("this system refuses executable memory ({error}), so kernels run slowly, without SIMD"),
                false => format!("kernel `{name}` runs slowly, without SIMD: {error}"),
            })
        });
        routine
            .inspect(|routine| self.publisher.announce(routine, name, kind))
            .ok()
    }

    /// The routine for a choice if there is one, and whether it cuts its rows into segments.
    fn routine(
        &mut self,
        instance: Instance,
        choice: Choice,
    ) -> Option<(Option<Arc<Routine>>, bool)> {
        let (isa, entry) = (self.isa?, self.kernels[instance.kernel].as_ref()?);
        let in_lanes = choice.form != Form::Scalar;
        let options = Options {
            layout: entry.layouts[usize::from(instance.layout)].clone(),
            cuts: choice.cuts || !in_lanes,
            streams: choice.streaming && in_lanes,
            prefetches: choice.prefetching && in_lanes,
            ..Options::new(isa, choice.form)
        };
        if let Some((_, routine, has_segments)) =
            entry.routines.iter().find(|known| known.0 == options)
        {
            return Some((routine.clone(), *has_segments));
        }
        let source = entry.source.as_ref()?;
        let compiled = on_vast(|| source.span(&options));
        let routine = self
            .load(&compiled, compiled.program.name, choice.form.name())
            .map(Arc::new);
        self.kernels[instance.kernel].as_mut()?.routines.push((
            options,
            routine.clone(),
            compiled.has_segments,
        ));
        Some((routine, compiled.has_segments))
    }

    /// Whether the code for a choice would differ if it did not cut rows into segments.
    pub fn has_segments(&mut self, instance: Instance, choice: Choice) -> bool {
        self.routine(instance, choice)
            .is_some_and(|(_, has_segments)| has_segments)
    }

    /// The code that runs a kernel's spans as a choice says.
    pub fn code(&mut self, kernel: &'static Kernel, instance: Instance, choice: Choice) -> Code {
        Code::new(
            kernel,
            self.routine(instance, choice)
                .and_then(|(routine, _)| routine),
        )
    }

    /// The routines that join a kernel's reduction, if it has any.
    pub fn joins(&mut self, instance: Instance) -> Option<Arc<Joins>> {
        let entry = self.kernels[instance.kernel].as_ref()?;
        if let Some(known) = &entry.joins {
            return known.clone();
        }
        let (source, isa) = (entry.source.as_ref()?, self.isa?);
        let compiled = on_vast(|| source.joins(isa));
        let joins = compiled.and_then(|[join, finish]| {
            let name = join.program.name;
            Joins::new(
                self.load(&join, name, "join")?,
                self.load(&finish, name, "finish")?,
            )
            .map(Arc::new)
        });
        self.kernels[instance.kernel]
            .as_mut()?
            .joins
            .insert(joins)
            .clone()
    }
}
