//! What is worth a try for a kernel on the CPU, and what the table may fix.
//!
//! To have another choice timed, give it a [`Parameter`], `offer` it in [`Menu::new`], and read it
//! from the [`Shape`] where code is made or run.

use isotach_compiler::{Form, Jam};

use super::{Class, Limits};
use crate::cpu::code::Compiler;
use crate::launch::kernel::BLOCK;
use crate::tune::{Parameter, Shape, Tunable};

/// Less data than this stays in a core's own cache, in any order.
const TILED_FROM: usize = 32 << 10;
/// With more data than this, a product's operand would not stay in that cache from row to row.
const PANELS_FROM: usize = 1 << 20;

/// The races of a kernel, in the order in which they run. Each starts from the winner of the last.
#[derive(Clone, Copy, PartialEq)]
pub enum Heat {
    /// On pieces of the first launches. It suits code whose speed shows within microseconds.
    Pieces,
    /// On the next few launches, whole. It suits choices whose effects reach past a piece.
    Launches,
    /// On whole launches, once the kernel has run long enough to pay for compiling the rivals.
    Late,
    /// A race without rivals, which only measures the cost of an item.
    Cost,
}

/// The choices for a class of launches.
#[derive(Default)]
pub struct Menu {
    /// The first guess.
    pub first: Shape,
    /// Each value of each parameter that has more than one.
    pub offers: Vec<(Heat, Parameter, u32)>,
    /// The nanoseconds of all the threads that are lost while one routine is compiled.
    pub compiling: f32,
}

impl Menu {
    pub fn new(class: &Class, limits: &Limits, compiler: &mut Compiler) -> Self {
        if limits.in_order {
            return Self::default();
        }
        let mut menu = Self::of_columns(class, limits);
        let instance = class.instance;
        let alone = (instance.has_atomics && limits.threads == 1).then_some(1);
        menu.first[Parameter::Alone] = alone;
        let made = compiler.routine(instance, menu.first).unwrap_or_default();
        let has_loop = || compiler.weight(instance).is_some_and(|weight| weight.1);
        if made.jams_from == Some(Jam::WhereSure) && has_loop() && class.touched >= PANELS_FROM {
            menu = Self::of_columns(
                &Class {
                    strided: true,
                    ..*class
                },
                limits,
            );
        }
        if let Some(least) = made.jams_from {
            let rival = if least == Jam::WhereSure {
                Jam::Never
            } else {
                least
            };
            menu.offer(
                Heat::Late,
                Parameter::Jam,
                [Jam::WhereSure as u32, rival as u32],
            );
        }
        // Where atomics are most of the work, threads that share them are slower than one that has them to itself.
        // With many threads, only a short launch can afford to try that.
        let most = if limits.threads <= 8 {
            1 << 40
        } else {
            1 << 16
        };
        if instance.has_atomics && !instance.spins && class.items < most {
            menu.offer(Heat::Launches, Parameter::Alone, both(false));
        }
        if class.touched > limits.cache / 4 {
            menu.offer(
                Heat::Launches,
                Parameter::Prefetching,
                both(class.has_one_input),
            );
        }
        // Segments that turn out short cost more than the masks and gathers that they spare.
        if made.has_segments {
            menu.offer(Heat::Launches, Parameter::Uncut, both(false));
        }
        // Some processors lower their clock for AVX-512, or divide no faster with it.
        if compiler.may_use_avx2 && menu.first.form() != Form::Scalar {
            menu.offer(Heat::Late, Parameter::Avx2, both(false));
        }
        menu.compiling = compiler.time_taken(class.instance) * limits.threads as f32;
        menu
    }

    /// The part that a row of the table can fix.
    fn of_columns(class: &Class, limits: &Limits) -> Self {
        let mut menu = Self {
            first: class.pins,
            ..Self::default()
        };
        let exists = |form: &Form| class.instance.forms.has(*form);
        let pinned = class.pins[Parameter::Form].map(|_| class.pins.form());
        menu.first[Parameter::Form] = limits.form.or(pinned).filter(exists).map(|f| f as u32);
        // A few teams have a better use for the lanes, and trying this one could take very long.
        let fewest = if exists(&Form::TeamLanes) { 16 } else { 4 };
        let is_useful =
            |form: &Form| exists(form) && (*form != Form::Lanes || class.items >= fewest);
        let forms = Form::ALL.into_iter().filter(is_useful);
        menu.offer(Heat::Pieces, Parameter::Form, forms.map(|form| form as u32));

        let widths: &[u32] = match class.strided {
            true if class.touched == 0 || class.touched >= TILED_FROM => &[32, 256, 0],
            // Rows this long leave the cache before a stencil comes back to them.
            false
                if (class.irregular || class.row >= TILED_FROM)
                    && class.touched >= 32 * TILED_FROM =>
            {
                &[0, 32, 256]
            }
            _ => &[0],
        };
        let fitting = widths
            .iter()
            .filter(|&&width| 2 * width as usize <= class.row);
        match class.may_tile {
            true => menu.offer(Heat::Launches, Parameter::Tile, fitting.copied()),
            false => menu.first[Parameter::Tile] = None,
        }
        // With less data, streaming could win here only by making the next launch miss the cache.
        if class.written > 0 && class.touched.max(class.written) > limits.cache / 2 {
            let guess = class.written > limits.cache / 2;
            menu.offer(Heat::Launches, Parameter::Streaming, both(guess));
        }
        menu
    }

    /// Has a parameter's values timed, unless it is fixed already. The first is the first guess.
    pub fn offer(
        &mut self,
        heat: Heat,
        parameter: Parameter,
        values: impl IntoIterator<Item = u32>,
    ) {
        if self.first[parameter].is_none() {
            let values: Vec<_> = values.into_iter().collect();
            self.first[parameter] = values.first().copied();
            if values.len() > 1 {
                (self.offers).extend(values.into_iter().map(|value| (heat, parameter, value)));
            }
        }
    }

    /// A shape as it is run. Scalar code has no streaming stores, and may have won on pieces only
    /// because their plain stores are paid for later, so a shape that streams gets lanes if it may.
    pub fn runnable(&self, shape: Shape) -> Shape {
        let in_lanes = self.offers.iter().find(|offer| offer.1 == Parameter::Form);
        match in_lanes.filter(|_| shape.has(Parameter::Streaming) && shape.form() == Form::Scalar) {
            Some(&(_, parameter, form)) => shape.with(parameter, form),
            None => shape,
        }
    }
}

/// Yes and no, the first guess first.
fn both(guess: bool) -> [u32; 2] {
    [guess.into(), (!guess).into()]
}

/// The launches of a group, as the table sees them.
pub struct Options<'a> {
    pub stages: Vec<Class>,
    /// Whether the device compiles kernels.
    pub is_native: bool,
    pub limits: &'a Limits,
}

impl Tunable for Options<'_> {
    fn accepts(&self, parameter: Parameter, value: u32) -> Result<bool, String> {
        let has = |form: &Form| {
            self.stages
                .iter()
                .any(|class| class.instance.forms.has(*form))
        };
        let forms = || Form::ALL.into_iter().filter(has);
        match parameter {
            Parameter::Threads if (1..=self.limits.threads).contains(&(value as usize)) => Ok(true),
            Parameter::Threads => Err(format!("1 to {}", self.limits.threads)),
            Parameter::Form if forms().any(|form| form as u32 == value) => Ok(true),
            // A device that has scalar code alone is no fault of the table's.
            Parameter::Form if !self.is_native => Ok(false),
            Parameter::Form => Err(Vec::from_iter(forms().map(Form::name)).join(", ")),
            _ => Ok(matches!(parameter, Parameter::Tile | Parameter::Streaming)),
        }
    }

    /// The stages' own menus, with counts of threads and more sizes of tile. Each candidate fixes
    /// one parameter, and leaves the others to adapt to it.
    fn candidates(&self) -> Vec<Shape> {
        let (class, all, mut more) = (self.stages[0], self.limits.threads, Menu::default());
        let mut counts = vec![all, all * 3 / 4, all / 2, all / 4, all / 8, 1];
        counts.retain(|&threads| threads >= 1 && threads / 2 < class.items);
        counts.dedup();
        more.offer(
            Heat::Launches,
            Parameter::Threads,
            counts.iter().map(|&n| n as u32),
        );
        let (tiles, most): (&[u32], _) = match self.stages.iter().any(|class| class.may_tile) {
            true => (&[0, 32, 128, 512, 2048], class.row),
            false if self.stages.len() > 1 && class.items > BLOCK => {
                (&[512, 2048, 8192, 32768], class.items)
            }
            false => (&[], 0),
        };
        let fitting = tiles.iter().filter(|&&tile| (tile as usize) < most);
        more.offer(Heat::Launches, Parameter::Tile, fitting.copied());
        let own =
            (self.stages.iter()).flat_map(|class| Menu::of_columns(class, self.limits).offers);
        let shape = |(_, parameter, value)| Shape::default().with(parameter, value);
        more.offers.into_iter().chain(own).map(shape).collect()
    }
}
