//! The passes, in the order in which they run.

use crate::ir::visit::any;
use crate::ir::{Builder, Function, Program, Region, Statement};
use crate::lower::{
    arrays, guards, inner_loops, jam, lanes, remainder, scratch, segments, span, teams,
};
use crate::opt::{
    bounds, count_loops, dead_stores, hoist, inline, promote, remove_dead_code, roll_fills,
    selects, simplify, split_arrays, unroll,
};
use crate::options::{Jam, Options};

/// A routine on its way through the passes.
pub struct Unit<'a> {
    builder: Builder,
    region: Region,
    options: &'a Options,
    /// Whether some loop has been cut into segments.
    pub has_segments: bool,
    /// The least setting at which its rows run together, if any.
    pub jams_from: Option<Jam>,
    has_promoted: bool,
}

/// A pass, and its name.
pub type Pass = (&'static str, fn(&mut Unit));

macro_rules! passes {
    ($($name:ident = $text:literal, |$unit:ident| $run:expr;)*) => {
        $(const $name: Pass = ($text, |$unit| $run);)*
        /// Every pass.
        pub const ALL: &[Pass] = &[$($name),*];
    };
}

passes! {
    SPAN = "span", |u| span::run(&mut u.builder, &mut u.region, u.options);
    SCRATCH = "scratch", |u| scratch::run(&mut u.builder, &mut u.region);
    TEAM_LOOPS = "team-loops", |u| teams::loops(&mut u.builder, &mut u.region, u.options);
    ROLL_FILLS = "roll-fills", |u| roll_fills::run(&mut u.builder, &mut u.region);
    SIMPLIFY = "simplify", |u| simplify::run(&mut u.builder, &mut u.region);
    HOIST = "hoist", |u| hoist::run(&mut u.builder, &mut u.region);
    COUNT_LOOPS = "count-loops", |u| count_loops::run(&mut u.builder, &mut u.region);
    INLINE = "inline", |u| inline::run(&mut u.builder, &mut u.region);
    UNROLL = "unroll", |u| unroll::run(&mut u.builder, &mut u.region);
    SPLIT_ARRAYS = "split-arrays", |u| split_arrays::run(&mut u.builder, &mut u.region);
    SELECTS = "selects", |u| selects::run(&mut u.builder, &mut u.region);
    DEAD_CODE = "dead-code", |u| remove_dead_code(&mut u.region, &u.builder.program.functions);
    DEAD_STORES = "dead-stores", |u| dead_stores::run(&mut u.builder, &mut u.region);
    BOUNDS = "bounds", |u| bounds::run(&mut u.builder, &mut u.region);
    PROMOTE = "promote", |u| u.has_promoted = promote::run(&mut u.builder, &mut u.region);
    JAM = "jam", |u| u.jams_from = jam::run(&mut u.builder, &mut u.region, u.options);
    INNER_LOOPS = "inner-loops", |u| inner_loops::run(&mut u.builder, &mut u.region, u.options);
    TEAM_REDUCTIONS = "team-reductions", |u| teams::reductions(&mut u.builder, &mut u.region, u.options);
    SEGMENTS = "segments", |u| u.has_segments = u.options.cuts && segments::run(&mut u.builder, &mut u.region);
    REMAINDER = "remainder", |u| remainder::run(&mut u.builder, &mut u.region);
    ARRAYS = "arrays", |u| arrays::run(&mut u.builder, &mut u.region);
    GUARDS = "guards", |u| guards::run(&mut u.builder, &mut u.region);
    LANES = "lanes", |u| lanes::run(&mut u.builder, &mut u.region, u.options);
    CHECKPOINTS = "checkpoints", |u| guards::prune_checkpoints(&mut u.builder, &mut u.region);
}

impl<'a> Unit<'a> {
    /// A program that is about to be changed.
    pub fn new(program: Program, options: &'a Options) -> Self {
        let (builder, region) = Builder::open(program);
        Self {
            builder,
            region,
            options,
            has_segments: false,
            jams_from: None,
            has_promoted: false,
        }
    }

    /// Runs some passes. With the feature `verify`, checks the code after each.
    pub fn run(&mut self, passes: &[Pass]) {
        for (name, pass) in passes {
            pass(self);
            if cfg!(feature = "verify") {
                self.builder.verify(&mut self.region, name);
            }
        }
    }

    /// The program as it now is.
    pub fn finish(self) -> Program {
        self.builder.close(self.region)
    }

    /// Turns a kernel's item into the routine that runs a span.
    pub fn span(&mut self) {
        self.run(&[ROLL_FILLS, SPAN, SCRATCH, TEAM_LOOPS]);
        // A call that repeats, or that does not change, is dealt with while it is one statement.
        if self
            .has(|statement| matches!(statement, Statement::Call { .. } | Statement::Loop { .. }))
        {
            self.run(&[SIMPLIFY, HOIST, COUNT_LOOPS, INLINE]);
        }
        self.run(&[
            UNROLL,
            SPLIT_ARRAYS,
            SELECTS,
            SIMPLIFY,
            DEAD_STORES,
            DEAD_CODE,
            HOIST,
            BOUNDS,
        ]);
        self.run(&[PROMOTE]);
        if self.has_promoted {
            self.run(&[SELECTS, SIMPLIFY]);
        }
        self.run(&[JAM]);
        if self
            .jams_from
            .is_some_and(|least| least <= self.options.jam)
        {
            self.run(&[SIMPLIFY]);
        }
        self.run(&[TEAM_REDUCTIONS, SEGMENTS]);
        if self.has_segments {
            self.run(&[SIMPLIFY, HOIST, BOUNDS]);
        }
        // The loads whose checks have moved can now follow them.
        self.run(&[HOIST, ARRAYS, INNER_LOOPS, GUARDS, DEAD_CODE]);
        self.end();
    }

    /// Writes a routine's code from scratch, and takes it through the last passes.
    pub(crate) fn write(&mut self, write: impl FnOnce(&mut Builder, &mut Region)) {
        write(&mut self.builder, &mut self.region);
        self.run(&[SIMPLIFY, ARRAYS]);
        self.end();
    }

    fn end(&mut self) {
        // The joins that strip-mining writes may bring arrays of their own.
        self.run(&[LANES, ARRAYS, REMAINDER, CHECKPOINTS]);
    }

    fn has(&self, test: fn(&Statement) -> bool) -> bool {
        any(&self.region.body, &test)
    }
}

/// A program whose item is one of another's functions.
fn as_item(program: &Program, function: Function) -> Program {
    Program {
        item: function,
        memories: program.memories.clone(),
        checks: program.checks.clone(),
        functions: program.functions.clone(),
        reducer: None,
        ..*program
    }
}

/// A program with only what its functions need.
pub(crate) fn without_item(program: &Program) -> Program {
    as_item(
        program,
        Function {
            name: "item",
            locals: Vec::new(),
            region: Region::default(),
        },
    )
}

/// Improves the functions of a traced program that have checks or loops, once for all its routines.
/// A call can move only if its checks go, and a reducer is inlined after most passes have run.
pub(crate) fn prepare_functions(program: &mut Program) {
    let needs_it = |statement: &Statement| {
        matches!(statement, Statement::Check { .. } | Statement::Loop { .. })
    };
    for number in 0..program.functions.len() {
        let function = &program.functions[number];
        let is_join = function.name == "join"
            && any(&function.region.body, &|statement| {
                matches!(statement, Statement::If { .. })
            });
        if is_join || any(&function.region.body, &needs_it) {
            let (mut builder, mut region) = Builder::open(as_item(program, function.clone()));
            for pass in [
                simplify::run,
                hoist::run,
                count_loops::run,
                unroll::run,
                split_arrays::run,
                selects::run,
                simplify::run,
            ] {
                pass(&mut builder, &mut region);
            }
            remove_dead_code(&mut region, &program.functions);
            program.functions[number] = builder.close(region).item;
        }
    }
}

/// One of a routine's functions, made ready to be a subroutine of scalar code.
pub(crate) fn subroutine(routine: &Program, function: usize) -> Program {
    let (mut builder, mut region) =
        Builder::open(as_item(routine, routine.functions[function].clone()));
    for pass in [
        inline::everything,
        remainder::run,
        arrays::run,
        simplify::run,
    ] {
        pass(&mut builder, &mut region);
    }
    remove_dead_code(&mut region, &routine.functions);
    builder.close(region)
}
