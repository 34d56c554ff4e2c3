//! The passes that turn the code of one item into that of a GPU's thread, in the order in which they run.
//!
//! ```text
//! traced IR ─► Item::new ─► Item::assuming ─► (fuse) ─► lower ─► a thread's IR ─► source::print
//! ```
//!
//! [`convention`] says how the result is called.

mod arithmetic;
mod atomics;
mod bound;
mod calls;
pub mod convention;
mod exits;
mod failures;
mod flatten;
mod floats;
mod folds;
mod gathers;
mod item;
mod items;
mod jam;
mod members;
mod options;
mod reduction;
mod scratch;
mod serial;
mod slots;
mod step;
mod teams;
mod write;

pub use bound::{Bound, Launch};
pub use item::{Assumption, Item, TeamSizes};
pub use options::{Language, Options, Tiling};
pub use reduction::can_stage;
pub use slots::slot_bytes;
pub use teams::most_scratch;
pub(crate) use write::unsigned;

use self::convention::Entry;
use crate::ir::visit::walk;
use crate::ir::{Builder, Expression, Program, Region, Statement};
use crate::opt::{
    count_loops, dead_stores, hoist, remove_dead_code, renumber, roll_fills, selects, simplify,
    split_arrays, unroll,
};

/// A function on its way through the passes.
pub struct Unit<'a> {
    builder: Builder,
    region: Region,
    options: Option<&'a Options>,
    /// How its step is laid out, or why no device can run it, once a pass has said so.
    pub tiling: Result<Tiling, String>,
}

/// A pass, and its name.
pub type Pass = (&'static str, fn(&mut Unit));

macro_rules! passes {
    ($all:ident: $($name:ident = $text:literal, |$b:ident, $region:ident $(, $options:ident)?| $($tiling:ident)? { $run:expr })*) => {
        $(const $name: Pass = ($text, |unit| {
            let ($b, $region) = (&mut unit.builder, &mut unit.region);
            $(let $options = unit.options.expect("a thread has options");)?
            $(unit.$tiling =)? $run;
        });)*
        /// A list of passes.
        #[allow(dead_code)]
        pub const $all: &[Pass] = &[$($name),*];
    };
}

passes! { SHARED:
    ROLL_FILLS = "roll-fills", |b, region| { roll_fills::run(b, region) }
    SIMPLIFY = "simplify", |b, region| { simplify::run(b, region) }
    HOIST = "hoist", |b, region| { hoist::run(b, region) }
    COUNT_LOOPS = "count-loops", |b, region| { count_loops::run(b, region) }
    UNROLL = "unroll", |b, region| { unroll::run(b, region) }
    SPLIT_ARRAYS = "split-arrays", |b, region| { split_arrays::run(b, region) }
    SELECTS = "selects", |b, region| { selects::run(b, region) }
    DEAD_STORES = "dead-stores", |b, region| { dead_stores::run(b, region) }
    DEAD_CODE = "dead-code", |b, region| { remove_dead_code(region, &b.program.functions) }
}

passes! { OWN:
    CALLS = "calls", |b, region| { calls::run(b, region) }
    GATHERS = "gathers", |b, region, options| { gathers::run(b, region, options) }
    ITEMS = "items", |b, region, options| tiling { Ok(items::run(b, region, options)) }
    TEAMS = "teams", |b, region, options| tiling { teams::run(b, region, options) }
    REDUCTION = "reduction", |b, region, options| tiling { reduction::run(b, region, options) }
    ATOMICS = "atomics", |b, region, options| { atomics::run(b, region, options) }
    ARITHMETIC = "arithmetic", |b, region, options| { arithmetic::run(b, region, options) }
    FLATTEN = "flatten", |b, region, options| { flatten::run(b, region, options) }
    EXITS = "exits", |b, region| { exits::run(b, region) }
}

/// The passes that clear up after one that has written much.
pub const TIDYING: &[Pass] = &[SIMPLIFY, HOIST, SIMPLIFY, DEAD_CODE];

impl<'a> Unit<'a> {
    /// A program whose item is about to be changed.
    pub fn new(program: Program, options: Option<&'a Options>) -> Self {
        let (builder, region) = Builder::open(program);
        Self {
            builder,
            region,
            options,
            tiling: Ok(Tiling::default()),
        }
    }

    /// Runs some passes, until one refuses. With the feature `verify`, checks the code after each.
    pub fn run(&mut self, passes: &[Pass]) {
        for (name, pass) in passes {
            pass(self);
            if self.tiling.is_err() {
                return;
            } else if cfg!(feature = "verify") {
                self.builder.verify(&mut self.region, name);
            }
        }
    }

    /// The program as it now is.
    pub fn finish(self) -> Program {
        self.builder.close(self.region)
    }
}

fn through(program: Program, passes: &[Pass]) -> Program {
    let mut unit = Unit::new(program, None);
    unit.run(passes);
    unit.finish()
}

/// Improves a traced program, whatever its launch.
fn improve(mut program: Program) -> Program {
    crate::pipeline::prepare_functions(&mut program);
    // A call that repeats, or that does not change, is dealt with while it is one statement.
    let first = [
        ROLL_FILLS,
        SIMPLIFY,
        HOIST,
        COUNT_LOOPS,
        CALLS,
        UNROLL,
        SPLIT_ARRAYS,
    ];
    through(
        program,
        &[&first[..], &[SELECTS, SIMPLIFY, DEAD_STORES, DEAD_CODE]].concat(),
    )
}

/// Clears up a program that has lost some checks.
fn tidy(program: Program) -> Program {
    through(program, &[SELECTS, SIMPLIFY, DEAD_STORES, DEAD_CODE])
}

/// Whether an item may take long.
pub fn is_heavy(program: &Program) -> bool {
    items::is_heavy(&program.item.region)
}

/// Whether a team's first reduction can be cut into [parts](Entry::Parts).
pub fn is_divisible(program: &Program) -> bool {
    teams::divisible(program, &program.item.region.body).is_some()
}

/// Turns an item into the code of each thread of a step, or says why no device like this can run it.
pub fn lower(program: Program, options: &Options) -> Result<(Program, Tiling), String> {
    refuse(&program, options)?;
    let step = match options.entry {
        Entry::Blocks | Entry::FoldValues | Entry::FoldNodes => REDUCTION,
        _ if program.has_team => TEAMS,
        _ => ITEMS,
    };
    let mut unit = Unit::new(program, Some(options));
    unit.run(&[&[GATHERS, step], TIDYING].concat());
    let tiling = unit.tiling.clone()?;
    // A function is flat before its callers count its depth.
    let last = [ATOMICS, ARITHMETIC, DEAD_CODE, FLATTEN, EXITS];
    let mut program = unit.finish();
    for number in called(&program) {
        std::mem::swap(&mut program.item, &mut program.functions[number]);
        let mut unit = Unit::new(program, Some(options));
        last.iter().for_each(|(_, pass)| pass(&mut unit));
        program = unit.finish();
        renumber(&mut program.item);
        std::mem::swap(&mut program.item, &mut program.functions[number]);
    }
    let mut unit = Unit::new(program, Some(options));
    unit.run(&last);
    let mut program = unit.finish();
    renumber(&mut program.item);
    Ok((program, tiling))
}

/// The functions that an item calls, directly or not, in order.
pub(crate) fn called(program: &Program) -> Vec<usize> {
    let mut is_called = vec![false; program.functions.len() + 1];
    is_called[program.functions.len()] = true;
    for number in (0..is_called.len()).rev() {
        let caller = program.functions.get(number).unwrap_or(&program.item);
        walk(&caller.region.body, &mut |statement| {
            if let Statement::Call { function, .. } = statement {
                is_called[*function] |= is_called[number];
            }
        });
    }
    (0..program.functions.len())
        .filter(|&number| is_called[number])
        .collect()
}

fn refuse(program: &Program, options: &Options) -> Result<(), String> {
    let leaves = program.reducer.iter().flat_map(|reducer| &reducer.leaves);
    if leaves
        .into_iter()
        .any(|leaf| !leaf.offset.is_multiple_of(leaf.ty.size()))
    {
        return Err(
            "it reduces a packed struct, and a GPU needs each number to be aligned".to_owned(),
        );
    }
    let (mut is_aligned, mut deepest) = (true, 0);
    for function in program.all_functions() {
        deepest = deepest.max(flatten::loops(&function.region.body));
        walk(&function.region.body, &mut |statement| {
            let (place, ty) = match statement {
                Statement::Let(
                    value,
                    Expression::Load(_, place) | Expression::Atomic(_, place, ..),
                ) => (place, value.ty),
                Statement::Store(place, value) => (place, value.ty()),
                _ => return,
            };
            is_aligned &= (place.size | place.leaf).is_multiple_of(ty.size());
        });
    }
    match options.language.most_loops {
        _ if !is_aligned => Err(
            "it reaches a field of a packed struct, and a GPU needs each number to be aligned"
                .to_owned(),
        ),
        most if deepest > most => Err(format!(
            "its loops nest {deepest} deep, and this device allows {most}"
        )),
        _ => Ok(()),
    }
}
