//! A device's machine code: compiled when a launch first needs it, and kept until the device closes.
//!
//! A kernel has at most one routine for each of a few layouts, forms and variants. So the memory
//! that code takes is bounded by the program's kernels, however many shapes it launches them on.
//!
//! The compiler recurses as deeply as a kernel's branches nest, so it runs on a stack of its own.

mod batches;
mod call;
mod copies;
mod publish;

use std::collections::HashMap;
use std::sync::Arc;

use isotach_compiler::{
    self as compiler, Assumption, Axes, Compiled, Form, Isa, Jam, Options, Routine, Scatter,
    scatters, spins,
};

use batches::Facts;
pub use batches::{Fusion, Recipe};
pub use call::{Code, Joins};
pub use copies::Copies;
use publish::Publisher;

use crate::host::stack::on_vast;
use crate::host::warning::warn;
use crate::launch::kernel::{BLOCK, Kernel};
use crate::launch::record::{Batch, Dispatch, Mode, Record};
use crate::tune::{Parameter, Shape};

/// The most layouts that one kernel is specialised on. Any others share code that takes them all.
const MOST_LAYOUTS: usize = 16;
/// The most of those that have sizes in them, and the fewest items that are worth one.
const MOST_SIZED: usize = 6;
const SIZED_FROM: usize = 1 << 12;
/// The longest size that is put in, so that loops over it unroll. A team's may be a whole block.
const SHORT: usize = 8;
/// Shorter rows than this would leave most lanes idle.
const LEAST_ROW: usize = 8;

/// Compiles a device's kernels.
pub struct Compiler {
    /// Absent if there is no back end, or the system has refused to run its code.
    isa: Option<Isa>,
    /// Whether that is AVX-512 only by default, so that a kernel may have AVX2 if it is faster.
    pub may_use_avx2: bool,
    /// Those that have been launched, and those fused from them.
    kernels: Vec<Entry>,
    /// By [`Dispatch::id`], a place among those.
    numbers: Vec<Option<usize>>,
    recipes: HashMap<Recipe, Fusion>,
    publisher: Publisher,
}

/// What has been compiled of one kernel.
#[derive(Default)]
struct Entry {
    /// Absent if only the `Scalar` executor can run it.
    source: Option<compiler::Kernel>,
    spins: bool,
    /// The first assumes nothing.
    layouts: Vec<Vec<Assumption>>,
    /// The order of the axes that suits each of the first so many of those.
    orders: Vec<Axes>,
    routines: Vec<(Options, Made)>,
    has_atomics: bool,
    /// Its atomics if they all allow copies, and the routines that have been made for those.
    scatters: Vec<Scatter>,
    copiers: Vec<(Scatter, Arc<[Routine; 2]>)>,
    joins: Option<Option<Arc<Joins>>>,
    /// The nanoseconds that its latest routine took to compile.
    time_taken: f32,
    facts: Facts,
}

/// A routine if it could be loaded, and which of its options could make a difference.
#[derive(Clone, Default)]
pub struct Made {
    routine: Option<Arc<Routine>>,
    /// Whether it cuts its rows into segments.
    pub has_segments: bool,
    /// The least setting at which its rows run together, if any.
    pub jams_from: Option<Jam>,
}

impl Entry {
    /// The order of the axes in which a launch with a layout runs.
    fn axes(&mut self, layout: usize, launch: &Dispatch) -> Axes {
        let (Some(source), last @ 1..) = (&self.source, launch.kernel.rank - 1) else {
            return Axes::default();
        };
        let new = self.layouts[self.orders.len()..].iter();
        (self.orders).extend(new.map(|layout| on_vast(|| source.axes(layout))));
        let row = self.orders[layout].arrange(launch.extent)[last];
        match row >= LEAST_ROW.min(launch.extent[last]) {
            true => self.orders[layout],
            false => Axes::default(),
        }
    }

    /// A layout's number, unless it is new and there are already so many.
    fn number(&mut self, layout: Vec<Assumption>, most: usize) -> Option<usize> {
        let known = self.layouts.iter().position(|known| *known == layout);
        if known.is_none() && self.layouts.len() < most {
            self.layouts.push(layout);
            return Some(self.layouts.len() - 1);
        }
        known
    }
}

/// A kernel at one layout of its arguments.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Instance {
    /// The kernel's number in its compiler.
    pub kernel: usize,
    layout: u8,
    /// The order of the axes in which its items run.
    pub axes: Axes,
    /// Whether it is compiled, and has atomics.
    pub has_atomics: bool,
    /// The forms that it has beside the scalar one.
    pub has_lanes: bool,
    pub has_team_lanes: bool,
    /// Whether its items must run in order on one thread. On several, an item could wait for ever
    /// for a lock that a failed one holds, or for an earlier one that has not begun.
    pub spins: bool,
}

impl Instance {
    /// Whether it can run in a form.
    pub fn has(self, form: Form) -> bool {
        [true, self.has_lanes, self.has_team_lanes][form as usize]
    }
}

/// The sizes and strides of a launch's arguments that are no longer than this. A plan fixes them.
fn sizes_of(batch: &Batch, record: &Record, longest: usize) -> Vec<Assumption> {
    let mut sizes = Vec::new();
    for access in batch.accesses_of(record) {
        let length = [access.bytes.checked_div(access.element).unwrap_or(0) as u64];
        let words = if access.rank == 0 {
            &length
        } else {
            batch.geometry(record, access)
        };
        // An output's extents are tied to its edges, and only its strides are put in.
        let skipped = if access.mode == Mode::Read {
            0
        } else {
            usize::from(access.rank).max(1)
        };
        let short = (access.word as usize + 1..)
            .zip(words)
            .skip(skipped)
            .filter(|(_, size)| (2..=longest as u64).contains(size));
        sizes.extend(short.map(|(word, &size)| Assumption::Is(word, size)));
    }
    sizes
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
        layout.extend(unit.map(|axis| Assumption::Is(first + rank + axis, 1)));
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
            may_use_avx2: false,
            kernels: Vec::new(),
            numbers: Vec::new(),
            recipes: HashMap::new(),
            publisher: Publisher::new(),
        }
    }

    /// Whether it can make any code at all.
    pub fn is_native(&self) -> bool {
        self.isa.is_some()
    }

    /// The number of a launch's entry.
    fn number(&mut self, launch: &Dispatch) -> usize {
        if self.numbers.len() <= launch.id {
            self.numbers.resize(launch.id + 1, None);
        }
        let (is_native, kernel) = (self.is_native(), launch.kernel);
        *self.numbers[launch.id].get_or_insert_with(|| {
            let program = (!kernel.is_cpu_only)
                .then(|| on_vast(kernel.trace))
                .and_then(Result::ok);
            let spins = program
                .as_ref()
                .is_some_and(|program| on_vast(|| spins(program)));
            let program = program.filter(|program| is_native && !program.needs_host);
            self.kernels.push(Entry {
                spins,
                has_atomics: (program.iter().flat_map(|it| &it.memories))
                    .any(|it| it.access == compiler::ir::Access::Atomic),
                scatters: (program.as_ref().and_then(|it| on_vast(|| scatters(it))))
                    .unwrap_or_default(),
                facts: (program.as_ref())
                    .map_or_else(Facts::default, |it| on_vast(|| Facts::of(it))),
                source: program.map(|program| on_vast(|| compiler::Kernel::new(program))),
                layouts: vec![Vec::new()],
                ..Entry::default()
            });
            self.kernels.len() - 1
        })
    }

    /// The instance that a launch needs.
    pub fn instance(&mut self, batch: &Batch, record: &Record, launch: &Dispatch) -> Instance {
        let kernel = self.number(launch);
        let (entry, layout) = (&mut self.kernels[kernel], layout_of(batch, record));
        let sized = (launch.items >= SIZED_FROM).then(|| {
            let longest = if launch.kernel.has_team { BLOCK } else { SHORT };
            [layout.clone(), sizes_of(batch, record, longest)].concat()
        });
        let layout = (sized.and_then(|sized| entry.number(sized, 1 + MOST_SIZED)))
            .or_else(|| entry.number(layout, MOST_LAYOUTS))
            .unwrap_or(0);
        let axes = entry.axes(layout, launch);
        let has = |form| entry.source.as_ref().is_some_and(|source| source.has(form));
        Instance {
            kernel,
            axes,
            has_atomics: entry.has_atomics,
            layout: layout as u8,
            has_lanes: has(Form::Lanes),
            has_team_lanes: has(Form::TeamLanes),
            spins: entry.spins,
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

    /// The routine for a choice, unless the kernel is not compiled.
    pub fn routine(&mut self, instance: Instance, choice: Shape) -> Option<Made> {
        let (isa, entry) = (self.isa?, self.kernels.get(instance.kernel)?);
        let in_lanes = choice.form() != Form::Scalar;
        let isa = if choice.has(Parameter::Avx2) && in_lanes {
            Isa::Avx2
        } else {
            isa
        };
        let options = Options {
            layout: entry.layouts[usize::from(instance.layout)].clone(),
            axes: instance.axes,
            jam: if in_lanes { choice.jam() } else { Jam::Never },
            is_alone: choice.has(Parameter::Alone),
            cuts: !choice.has(Parameter::Uncut) || !in_lanes,
            streams: choice.has(Parameter::Streaming) && in_lanes,
            prefetches: choice.has(Parameter::Prefetching) && in_lanes,
            ..Options::new(isa, choice.form())
        };
        if let Some((_, made)) = entry.routines.iter().find(|known| known.0 == options) {
            return Some(made.clone());
        }
        let source = entry.source.as_ref()?;
        let compiled = on_vast(|| source.span(&options));
        let routine = self
            .load(&compiled, compiled.program.name, choice.form().name())
            .map(Arc::new);
        self.kernels[instance.kernel].time_taken = compiled.time.as_nanos() as f32;
        let made = Made {
            routine,
            has_segments: compiled.has_segments,
            jams_from: compiled.jams_from,
        };
        self.kernels[instance.kernel]
            .routines
            .push((options, made.clone()));
        Some(made)
    }

    /// The nanoseconds that a kernel's latest routine took to compile.
    pub fn time_taken(&self, instance: Instance) -> f32 {
        let entry = self.kernels.get(instance.kernel);
        entry.map_or(0.0, |entry| entry.time_taken)
    }

    /// The code that runs a kernel's spans as a choice says, on copies of its atomics unless it runs alone.
    pub fn code(
        &mut self,
        kernel: &'static Kernel,
        instance: Instance,
        mut choice: Shape,
        copies: Option<&Arc<Copies>>,
    ) -> Code {
        let copies = copies.filter(|_| !choice.has(Parameter::Alone));
        if copies.is_some() {
            choice = choice.with(Parameter::Alone, 1);
        }
        let Made {
            routine, jams_from, ..
        } = self.routine(instance, choice).unwrap_or_default();
        let (routine, on_copies) = match copies {
            Some(copies) => (None, routine.map(|routine| (routine, Arc::clone(copies)))),
            None => (routine, None),
        };
        Code {
            kernel,
            routine,
            on_copies,
            members: self.kernels[instance.kernel].facts.members.clone(),
            axes: instance.axes,
            is_jammed: jams_from.is_some_and(|least| least <= choice.jam()),
        }
    }

    /// The routines that join a kernel's reduction, if it has any.
    pub fn joins(&mut self, instance: Instance) -> Option<Arc<Joins>> {
        let entry = &self.kernels[instance.kernel];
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
        self.kernels[instance.kernel].joins.insert(joins).clone()
    }
}
