//! What is worth a try for a kernel on the CPU, and what the table may fix.
//!
//! To have another choice timed, give it a [`Parameter`], `offer` it in [`Menu::new`], and read it
//! from the [`Shape`] where code is made or run.

use isotach_compiler::{Form, Jam};

use super::{Class, Limits};
use crate::cpu::code::Compiler;
use crate::tune::{Parameter, Rules, Shape, Tunable};

/// Less data than this stays in a core's own cache, in any order.
const TILED_FROM: usize = 32 << 10;
/// With more data than this, a product's operand would not stay in that cache from row to row.
const PANELS_FROM: usize = 1 << 20;

/// The choices for a class of launches.
#[derive(Default)]
pub struct Menu {
    /// The first guess.
    pub first: Shape,
    /// Each value of each parameter that has more than one, with the race that tries it.
    pub offers: Vec<(Rules, Parameter, u32)>,
    /// The nanoseconds of all the threads that are lost while one routine is compiled.
    pub compiling: f32,
}

impl Menu {
    pub fn new(class: &Class, limits: &Limits, compiler: &mut Compiler) -> Self {
        let (mut menu, instance) = (Self::default(), class.instance);
        let exists = |form: &Form| instance.has(*form);
        let pinned = class.pins[Parameter::Form].map(|_| class.pins.form());
        menu.first = class.pins;
        menu.first[Parameter::Form] = limits.form.or(pinned).filter(exists).map(|f| f as u32);
        menu.first[Parameter::Alone] = (instance.has_atomics && limits.threads == 1).then_some(1);
        // A few teams have a better use for the lanes, and trying this one could take very long.
        let fewest = if exists(&Form::TeamLanes) { 16 } else { 4 };
        let is_useful = |form: &Form| match form {
            Form::Lanes => class.items >= fewest,
            Form::TeamLanes => true,
            // It has no streaming stores.
            Form::Scalar => !class.pins.has(Parameter::Streaming),
        };
        let forms = Form::ALL.into_iter().filter(exists).filter(is_useful);
        menu.offer(Rules::Pieces, Parameter::Form, forms.map(|it| it as u32));

        // With less data, streaming could win here only by making the next launch miss the cache.
        if class.written >= TILED_FROM && class.touched.max(class.written) > limits.cache / 2 {
            let guess = class.written > limits.cache / 2;
            menu.offer(Rules::Launches, Parameter::Streaming, both(guess));
        }
        let made = compiler.routine(instance, menu.first).unwrap_or_default();
        let is_sure = made.jams_from == Some(Jam::WhereSure);
        if let Some(least) = made.jams_from {
            let jams = [Jam::WhereSure, if is_sure { Jam::Never } else { least }];
            menu.offer(Rules::Late, Parameter::Jam, jams.map(|jam| jam as u32));
        }
        let has_loop = || compiler.weight(instance).is_some_and(|weight| weight.1);
        let crosses_rows = class.strided || is_sure && class.touched >= PANELS_FROM && has_loop();
        // Rows this long leave the cache before a stencil comes back to them.
        let may_miss = class.irregular || class.row >= TILED_FROM;
        let widths: &[u32] = match crosses_rows {
            true if class.touched == 0 || class.touched >= TILED_FROM => &[32, 256, 0],
            false if may_miss && class.touched >= 32 * TILED_FROM => &[0, 32, 256],
            _ => &[0],
        };
        let fitting = widths.iter().filter(|&&it| 2 * it as usize <= class.row);
        match class.may_tile {
            true => menu.offer(Rules::Launches, Parameter::Tile, fitting.copied()),
            false => menu.first[Parameter::Tile] = None,
        }
        // Where atomics are most of the work, threads that share them are slower than one that has them to itself.
        // With many threads, only a short launch can afford to try that.
        if instance.has_atomics && !instance.spins && (limits.threads <= 8 || class.items < 1 << 16)
        {
            menu.offer(Rules::Launches, Parameter::Alone, both(false));
        }
        // Asking ahead can hinder the processor's own prefetcher, so it is never the first guess.
        if class.touched > limits.cache / 4 {
            menu.offer(Rules::Launches, Parameter::Prefetching, both(false));
        }
        // Segments that turn out short cost more than the masks and gathers that they spare.
        if made.has_segments {
            menu.offer(Rules::Launches, Parameter::Uncut, both(false));
        }
        // Some processors lower their clock for AVX-512, or divide no faster with it.
        if compiler.may_use_avx2 && menu.first.form() != Form::Scalar {
            menu.offer(Rules::Late, Parameter::Avx2, both(false));
        }
        menu.compiling = compiler.time_taken(instance) * limits.threads as f32;
        menu
    }

    /// Has a parameter's values timed, unless it is fixed already. The first is the first guess.
    fn offer(&mut self, race: Rules, parameter: Parameter, values: impl IntoIterator<Item = u32>) {
        let offers = Vec::from_iter(values.into_iter().map(|value| (race, parameter, value)));
        if self.first[parameter].is_none() {
            self.first[parameter] = offers.first().map(|offer| offer.2);
            (self.offers).extend(offers.iter().filter(|_| offers.len() > 1));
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
    pub limits: &'a Limits,
    pub compiler: &'a mut Compiler,
}

impl Tunable for Options<'_> {
    fn accepts(&self, parameter: Parameter, value: u32) -> Result<bool, String> {
        let has = |form: &Form| self.stages.iter().any(|class| class.instance.has(*form));
        let (forms, threads) = (Form::ALL.into_iter().filter(has), self.limits.threads);
        match parameter {
            Parameter::Threads if (1..=threads).contains(&(value as usize)) => Ok(true),
            Parameter::Threads => Err(format!("1 to {threads}")),
            Parameter::Form if forms.clone().any(|form| form as u32 == value) => Ok(true),
            // A device that has scalar code alone is no fault of the table's.
            Parameter::Form if !self.compiler.is_native() => Ok(false),
            Parameter::Form => Err(Vec::from_iter(forms.map(Form::name)).join(", ")),
            _ => Ok(matches!(parameter, Parameter::Tile | Parameter::Streaming)),
        }
    }

    /// Counts of threads, and the stages' own menus. Each rival fixes one parameter, and leaves the
    /// others to adapt to it.
    fn rivals(&mut self) -> Vec<Shape> {
        let (all, items) = (self.limits.threads, self.stages[0].items);
        let counts = [all, all * 3 / 4, all / 2, all / 4, all / 8, 1].into_iter();
        let counts = counts.filter(|&count| all > 1 && count >= 1 && count / 2 < items);
        let mut offers = Vec::from_iter(counts.map(|count| (Parameter::Threads, count as u32)));
        for class in &self.stages {
            let menu = Menu::new(class, self.limits, self.compiler);
            offers.extend(menu.offers.iter().map(|offer| (offer.1, offer.2)));
        }
        offers.retain(|&(parameter, value)| self.accepts(parameter, value) == Ok(true));
        Vec::from_iter(offers.iter().map(|it| Shape::default().with(it.0, it.1)))
    }
}
