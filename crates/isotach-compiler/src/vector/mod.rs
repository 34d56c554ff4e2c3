//! The vectoriser, which turns a routine's IR into instructions for any back end.
//!
//! Code outside a [`Statement::Lanes`] is scalar. Inside one, a number takes scalars, vectors or
//! masks according to its [shape](crate::analysis::shapes).

mod addresses;
mod casts;
mod control;
mod division;
mod expressions;
mod failures;
mod held;
mod memory;
mod neighbours;
mod numbers;
mod serial;

use crate::analysis::affine::Definitions;
use crate::analysis::shapes::{Shape, Shapes};
use crate::frame;
use crate::ir::visit::walk;
use crate::ir::{Expression, Operand, Origin, Program, Statement};
use crate::native::Target;
use crate::native::code::{Code, Kind, Label, Op, Reg};
use crate::native::writer::{Address, Stretch, Writer};
use crate::options::Options;
use crate::pipeline;
use crate::table::ByNumber;
use held::{Held, Parts};

/// The most registers that one number takes.
pub const MOST_PARTS: usize = 8;

/// The [memories](crate::native::code::Instruction::memory) of the frame, which come before the program's.
const REPORT: u32 = 1;
const TEMPORARY: u32 = 2;
const FIRST_MEMORY: u32 = 3;

/// The functions that a routine calls: each one's number, its label, and the words of the frame
/// that take its arguments and then its results.
#[derive(Default)]
struct Subroutines(Vec<(usize, Label, Address)>);

impl Subroutines {
    fn entry(&mut self, writer: &mut Writer, function: usize, words: usize) -> (Label, Address) {
        let known = self
            .0
            .iter()
            .position(|entry| entry.0 == function)
            .unwrap_or_else(|| {
                self.0.push((
                    function,
                    writer.label(),
                    Address::new(TEMPORARY, Reg::FRAME, writer.reserve(8 * words)),
                ));
                self.0.len() - 1
            });
        (self.0[known].1, self.0[known].2)
    }
}

/// Writes the instructions of a routine or a subroutine.
struct Emitter<'a> {
    writer: &'a mut Writer<'static>,
    program: &'a Program,
    options: &'a Options,
    values: ByNumber<Held>,
    /// By value, a uniform one in every lane, where it has been loaded so.
    splats: ByNumber<Reg>,
    /// The variables of each local.
    locals: ByNumber<Option<Held>>,
    definitions: Definitions,
    scopes: Vec<control::Scope>,
    subroutines: Subroutines,

    /// Those of the present lanes, or `None` outside any.
    shapes: Option<Shapes<'a>>,
    /// How many those are, or else 1, and the most that any have.
    width: usize,
    widest: usize,
    /// Whether all of those have an item.
    is_full: bool,
    /// The present statement's number in the shapes.
    number: usize,
    /// The lanes that run, unless all do.
    active: Option<Parts>,
    /// Whether those masks, and those of scopes and locals, are for lanes of 64 bits.
    is_wide: bool,

    /// By memory, where it is in the frame or in the data.
    offsets: Vec<Option<usize>>,
    /// By memory, whether its stores bypass the cache.
    streamed: Vec<bool>,
    /// The memories that the present lanes have asked ahead for.
    prefetched: Vec<usize>,
    /// The statements after the present one in its block.
    ahead: &'a [Statement],
    anchors: Vec<neighbours::Anchor>,
    loaded: Vec<neighbours::Field>,
    waiting: Vec<neighbours::Waiting>,
    /// Places in the frame, and how many of them the present statement uses.
    temporaries: Vec<usize>,
    temporaries_taken: usize,
    /// The place there for the accesses of lanes that do not run.
    spare: Option<usize>,
}

/// The instructions of a routine, and of the subroutines that it calls.
pub fn emit(routine: &Program, options: &Options, target: &'static dyn Target) -> Code {
    let mut writer = Writer::new(target);
    writer.reserve(8 * frame::HEADER);
    writer.open(Stretch::Arm);
    let mut emitter = Emitter::new(&mut writer, routine, options);
    for (k, parameter) in routine.item.region.parameters.iter().enumerate() {
        let word = emitter.writer.fixed_word(Reg::FRAME, frame::PARAMETERS + k);
        emitter.values.set(parameter.id, Held::Uniform(word));
    }
    emitter.block(&routine.item.region.body, Label::DONE);
    let subroutines = emitter.subroutines;
    writer.mark(Op::Jump(Label::DONE));
    writer.close();

    for (function, label, words) in subroutines.0 {
        let program = pipeline::subroutine(routine, function);
        let (region, mut emitter) = (
            &program.item.region,
            Emitter::new(&mut writer, &program, options),
        );
        emitter.writer.open(Stretch::Arm);
        emitter.writer.mark(Op::Label(label));
        for (k, parameter) in (0..).zip(&region.parameters) {
            let argument = emitter
                .writer
                .load(Kind::scalar(parameter.ty), words.plus(8 * k));
            emitter.values.set(parameter.id, Held::Uniform(argument));
        }
        emitter.block(&region.body, Label::DONE);
        for (k, &result) in (0..).zip(&region.results) {
            let scalar = emitter.scalar(result);
            emitter
                .writer
                .store(Kind::scalar(result.ty()), words.plus(8 * k), scalar);
        }
        writer.mark(Op::Return);
        writer.close();
    }
    writer.code
}

impl<'a> Emitter<'a> {
    fn new(writer: &'a mut Writer<'static>, program: &'a Program, options: &'a Options) -> Self {
        let can_stream = |origin: &Origin| options.streams && matches!(origin, Origin::Buffer(_));
        let (mut streamed, mut widest): (Vec<_>, _) = (
            program
                .memories
                .iter()
                .map(|memory| can_stream(&memory.origin))
                .collect(),
            1,
        );
        walk(
            &program.item.region.body,
            &mut |statement| match statement {
                Statement::Let(_, Expression::Load(_, place)) => streamed[place.memory] = false,
                Statement::Lanes { width, .. } => widest = widest.max(*width),
                _ => {}
            },
        );
        Self {
            writer,
            program,
            options,
            values: ByNumber::new(Held::Uniform(Reg::NONE)),
            splats: ByNumber::new(Reg::NONE),
            locals: ByNumber::new(None),
            definitions: Definitions::new(),
            scopes: Vec::new(),
            subroutines: Subroutines::default(),
            shapes: None,
            width: 1,
            widest,
            is_full: true,
            number: 0,
            active: None,
            is_wide: false,
            offsets: vec![None; program.memories.len()],
            streamed,
            prefetched: Vec::new(),
            ahead: &[],
            anchors: Vec::new(),
            loaded: Vec::new(),
            waiting: Vec::new(),
            temporaries: Vec::new(),
            temporaries_taken: 0,
            spare: None,
        }
    }

    #[inline(always)]
    fn shape(&self, operand: Operand) -> Shape {
        match &self.shapes {
            Some(shapes) => shapes.shape(operand),
            None => Shape::Uniform,
        }
    }

    /// See [`Shapes::is_partial`].
    fn is_partial(&self) -> bool {
        self.shapes
            .as_ref()
            .is_some_and(|shapes| shapes.is_partial(self.number))
    }

    /// Writes a block. If no lane is left in it, it goes to `end`.
    fn block(&mut self, block: &'a [Statement], end: Label) {
        let mut rest = block;
        while let [statement, ahead @ ..] = rest {
            (rest, self.ahead) = (ahead, ahead);
            (self.number, self.temporaries_taken) = (self.number + 1, 0);
            match statement {
                Statement::Let(value, expression) => {
                    if let Some(place) = statement.place() {
                        self.finish_stores_at(value.ty, place);
                    }
                    self.define(*value, expression);
                }
                Statement::Store(place, value) => self.store(place, *value),
                Statement::Set(slot, value) => {
                    let shape = self
                        .shapes
                        .as_ref()
                        .map_or(Shape::Uniform, |shapes| shapes.local(slot.local));
                    let variables = self
                        .locals
                        .get(slot.local)
                        .unwrap_or_else(|| self.declare(value.ty(), shape));
                    self.locals.set(slot.local, Some(variables));
                    self.set(variables, *value, self.is_partial());
                }
                _ => {
                    self.finish_stores();
                    self.control(statement, end);
                }
            }
        }
        self.finish_stores();
        self.loaded.clear();
    }

    /// Writes a statement that may jump.
    fn control(&mut self, statement: &'a Statement, end: Label) {
        let leaks = self
            .shapes
            .as_ref()
            .is_some_and(|shapes| shapes.leaks(self.number));
        if statement.is_loop() {
            self.loaded.clear();
            self.prefetched.clear();
        }
        match statement {
            Statement::If {
                condition,
                then,
                otherwise,
            } => {
                if self.branch(*condition, [then, otherwise], end) {
                    return;
                }
            }
            Statement::Block { label, body } | Statement::Loop { label, body } => {
                self.labelled(*label, body, statement.is_loop())
            }
            Statement::For {
                counter,
                from,
                to,
                step,
                body,
                ..
            } => self.count(*counter, (*from, *to), *step, body),
            Statement::Lanes { width, count, body } => self.lanes(*width, *count, body),
            Statement::Break(label) => self.break_to(*label, end),
            Statement::Checkpoint(position) => self.checkpoint(*position),
            Statement::Guard(holds) => self.guard(*holds),
            Statement::Check {
                holds,
                check,
                value,
                limit,
                more,
            } => self.check(
                *holds,
                *check,
                &[&[*value, *limit], &more[..]].concat(),
                end,
            ),
            Statement::Call {
                function,
                arguments,
                results,
            } => self.call(*function, arguments, results),
            _ => unreachable!("the other statements have been lowered"),
        }
        if leaks {
            self.refresh(end);
        }
    }
}
