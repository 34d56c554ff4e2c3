//! Compiles a traced kernel, and calls what comes of it.

use std::io;
use std::time::{Duration, Instant};

use crate::analysis::axes::best_order;
use crate::analysis::lock_step::may_wait;
use crate::analysis::scatters::Scatter;
use crate::frame;
use crate::ir::fault::Fault;
use crate::ir::visit::join_can_fail;
use crate::ir::{Builder, Check, Origin, Program, Region};
use crate::lower::{copies, joins, parameters};
use crate::native::code::Label;
use crate::native::executable::Executable;
use crate::native::{self, Image};
use crate::options::{Assumption, Axes, Form, Isa, Jam, Options};
use crate::pipeline::{self, Unit};
use crate::vector;

/// The most bytes that a frame may have, so that every offset in it fits an instruction.
const LARGEST_FRAME: usize = 1 << 30;

/// A traced kernel, ready to be compiled in any of its forms.
pub struct Kernel {
    program: Program,
    may_wait: bool,
}

impl Kernel {
    /// Takes a program that has been verified.
    pub fn new(mut program: Program) -> Self {
        pipeline::prepare_functions(&mut program);
        Self {
            may_wait: may_wait(&program),
            program,
        }
    }

    /// Its program.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Whether it can run in a form. Items that may wait for each other have no lanes, and teams
    /// that have scratch cannot share them.
    pub fn has(&self, form: Form) -> bool {
        match form {
            Form::Scalar => true,
            Form::Lanes => {
                !self.may_wait
                    && self
                        .program
                        .memories
                        .iter()
                        .all(|memory| memory.origin != Origin::Scratch)
            }
            Form::TeamLanes => !self.may_wait && self.program.has_team,
        }
    }

    /// The order of the axes that suits a layout. Items that may wait for each other keep theirs.
    pub fn axes(&self, layout: &[Assumption]) -> Axes {
        match self.may_wait {
            true => Axes::default(),
            false => best_order(&self.program, layout),
        }
    }

    /// Compiles the routine that runs a span of its items. Its parameters are those of [`parameters`].
    ///
    /// # Panics
    ///
    /// If it does not [have](Self::has) the form.
    pub fn span(&self, options: &Options) -> Compiled {
        assert!(self.has(options.form), "the kernel has no such form");
        let (start, mut unit) = (Instant::now(), Unit::new(self.program.clone(), options));
        unit.span();
        Compiled::new(unit, options, start)
    }

    /// Compiles the routines that join its reduction's sheets and finish them, if it has a
    /// reduction that cannot fail. [`joins::join`] and [`joins::finish`] say what each takes.
    pub fn joins(&self, isa: Isa) -> Option<[Compiled; 2]> {
        let reducer = self
            .program
            .reducer
            .as_ref()
            .filter(|reducer| !join_can_fail(reducer, &self.program.functions))?;
        Some([joins::join, joins::finish].map(|write| self.helper(isa, write, reducer)))
    }

    /// Compiles the routines that clear a copy of a scatter's target and merge it.
    /// [`copies::clear`] and [`copies::merge`] say what each takes.
    pub fn copies(&self, isa: Isa, scatter: Scatter) -> [Compiled; 2] {
        [copies::clear, copies::merge].map(|write| self.helper(isa, write, scatter))
    }

    fn helper<T>(&self, isa: Isa, write: fn(&mut Builder, &mut Region, T), subject: T) -> Compiled {
        let (start, options) = (Instant::now(), Options::new(isa, Form::Lanes));
        let mut unit = Unit::new(pipeline::without_item(&self.program), &options);
        unit.write(|builder, region| write(builder, region, subject));
        Compiled::new(unit, &options, start)
    }
}

/// A routine's machine code, before it is mapped.
pub struct Compiled {
    /// The IR that it was made from.
    pub program: Program,
    /// The code.
    pub image: Image,
    /// Whether [`Options::cuts`] has made a difference.
    pub has_segments: bool,
    /// The least [`Options::jam`] that makes a difference, if any does.
    pub jams_from: Option<Jam>,
    /// How long it took to compile.
    pub time: Duration,
    frame: usize,
    options: Options,
}

impl Compiled {
    fn new(unit: Unit, options: &Options, start: Instant) -> Self {
        let (has_segments, jams_from, program, target) = (
            unit.has_segments,
            unit.jams_from,
            unit.finish(),
            native::target(options.isa),
        );
        let (image, frame) = native::assemble(vector::emit(&program, options, target), target);
        Self {
            program,
            image,
            has_segments,
            jams_from,
            time: start.elapsed(),
            frame,
            options: options.clone(),
        }
    }

    /// Makes it executable, unless this processor or this system cannot run it.
    pub fn load(&self) -> io::Result<Routine> {
        if !self.options.isa.is_available() {
            return Err(io::Error::other(format!(
                "the processor lacks {}",
                self.options.isa.name()
            )));
        } else if self.frame > LARGEST_FRAME {
            return Err(io::Error::other("its local arrays take over 1 GiB"));
        }
        Ok(Routine {
            code: Executable::new(&self.image)?,
            frame: self.frame,
            checks: self.program.checks.clone(),
            lanes_are_items: self.options.form == Form::Lanes,
            streams: self.options.streams,
        })
    }
}

/// Code that this processor can run.
pub struct Routine {
    code: Executable,
    frame: usize,
    checks: Vec<Check>,
    lanes_are_items: bool,
    streams: bool,
}

/// How a call of a [`Routine`] ended. Positions count a span's items row by row, from 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    /// All is done.
    Done,
    /// The items before this position are done, and the rest are the caller's to run. That is nearly
    /// always because one of them fails.
    GaveUp(usize),
    /// The item at this position is the first that fails.
    Failed(usize, Fault),
}

impl Routine {
    /// The size of the frame that a call needs.
    #[inline(always)]
    pub fn frame_bytes(&self) -> usize {
        self.frame
    }

    /// Its instructions, where they are in memory.
    pub fn instructions(&self) -> &[u8] {
        self.code.instructions()
    }

    /// Runs it.
    ///
    /// # Safety
    ///
    /// Its [`Compiled`] was not changed, and its kernel's program is valid and checks each index, as
    /// a traced one does.
    ///
    /// The frame has [`frame_bytes`](Self::frame_bytes), is aligned to 64, and is this call's alone.
    /// The argument block is the kernel's. All that it and the parameters point to is live, and
    /// is as large as they say. No other thread runs the same items.
    #[inline(always)]
    pub unsafe fn call(
        &self,
        frame: *mut u8,
        arguments: *const u64,
        parameters: &[usize; parameters::TOTAL],
    ) -> Outcome {
        #[repr(C)]
        struct Inputs(usize, [usize; parameters::TOTAL], usize, u64);
        const { assert!(size_of::<Inputs>() == 8 * (frame::LANE + 1)) };

        // SAFETY: the frame starts with its header, and the code stays within what the caller vouches for.
        let exit = unsafe {
            *frame.cast() = Inputs(
                arguments.expose_provenance(),
                *parameters,
                0,
                frame::NO_LANE,
            );
            self.code.run(frame.cast())
        };
        if self.streams {
            fence_streams();
        }
        match exit == Label::DONE.0 {
            true => Outcome::Done,
            // SAFETY: the routine has just left by another exit.
            false => unsafe { self.report(frame.cast(), exit) },
        }
    }

    /// # Safety
    ///
    /// A call with this frame has left by this exit.
    #[cold]
    unsafe fn report(&self, frame: *const u64, exit: u32) -> Outcome {
        // SAFETY: each word that is read is one that the call has written.
        let word = |word: usize| unsafe { *frame.add(word) };
        let position = word(frame::POSITION) as usize;
        if exit == Label::GIVE_UP.0 {
            return Outcome::GaveUp(position);
        }
        let lane = if self.lanes_are_items {
            word(frame::LANE) as usize
        } else {
            0
        };
        let check = self.checks[word(frame::CHECK) as usize];
        let numbers = (frame::NUMBERS..).take(2 + check.cause.more());
        Outcome::Failed(position + lane, check.fault(numbers.map(word)))
    }
}

/// Waits until other threads can see the stores that have bypassed the cache.
fn fence_streams() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE.
    unsafe {
        std::arch::x86_64::_mm_sfence()
    };
}
