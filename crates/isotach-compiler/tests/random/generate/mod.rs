//! Writes random programs of the kind that the tracer makes, each with a launch that suits it.
//!
//! The span is chosen first and the buffers' lengths last. So most programs run to their end, and
//! their highest index is next to a guard page.

mod calls;
mod control;
mod indices;
mod layout;
mod memory;
mod rows;
mod teams;
mod themes;
mod values;

use fastrand::Rng;
use isotach_compiler::ir::fault::{Cause, Site};
use isotach_compiler::ir::fold::fold;
use isotach_compiler::ir::prim::{Binary, Compare, Type};
use isotach_compiler::ir::{
    Block, Check, Expression, Function, Local, Operand, Program, Region, Slot, Statement, Value,
};
use isotach_compiler::opt::{remove_dead_code, renumber};

use crate::case::{Buffer, Case, Span};
use layout::Argument;
use teams::Scratch;
use themes::Theme;

/// Each check has a site of its own, until these run out.
static SITES: std::sync::LazyLock<Vec<Site>> = std::sync::LazyLock::new(|| {
    let site = |line: u32| Site {
        file: "",
        line,
        text: format!("c{line}").leak(),
    };
    (0..256).map(site).collect()
});

/// A `U64` that is known to be below a small bound.
#[derive(Clone, Copy)]
struct Counter {
    operand: Operand,
    bound: u64,
}

/// What the next statement may name.
#[derive(Clone, Default)]
struct Scope {
    values: Vec<Operand>,
    /// Locals, of which the first `frozen` belong to the whole team and may only be read.
    variables: Vec<usize>,
    frozen: usize,
    counters: Vec<Counter>,
    labels: Vec<usize>,
    scratch: Vec<Scratch>,
    /// Inside a team's loop, the number of the turn.
    member: Option<Counter>,
    depth: u32,
}

/// A function that is being written.
#[derive(Default)]
struct Body {
    is_item: bool,
    /// How many calls it is below the item.
    calls: u32,
    block: Block,
    locals: Vec<Local>,
    /// The next number for a value or a label.
    names: usize,
    /// The variables that start at an index.
    positions: Vec<usize>,
    /// The labels that some break names.
    targets: Vec<usize>,
    scope: Scope,
    /// The local into which the present region mixes the numbers that it does not store.
    digest: Option<usize>,
}

struct Generator {
    rng: Rng,
    program: Program,
    span: Span,
    words: Vec<u64>,
    numbers: Vec<usize>,
    arguments: Vec<Argument>,
    /// The values that are passed by their addresses.
    values: Vec<Buffer>,
    scratch: usize,
    body: Body,
    /// The start of the item, which reads its arguments.
    prologue: Block,
    /// The item's indices, and the same less what brings them near 0.
    indices: Vec<Operand>,
    offsets: Vec<Counter>,
    theme: Theme,
    /// The types that this program mostly uses.
    palette: Vec<Type>,
    /// Whether items are meant to fail.
    fails: bool,
    /// About how many more statements to write.
    fuel: i32,
    /// How often the next statement may run, and the most that loops should raise that to.
    work: u64,
    most_work: u64,
}

/// The case that a seed stands for.
pub fn generate(seed: u64) -> Case {
    let mut rng = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let theme = Theme::random(&mut rng);
    let has_team = theme == Theme::Reductions || theme == Theme::Mixed && rng.u32(..4) == 0;
    let span = span(&mut rng, theme, has_team);
    let types = [1, 1, 2, 3, 8][rng.usize(..5)];
    let palette = (0..types)
        .map(|_| Type::ALL[rng.usize(1..Type::ALL.len())])
        .collect();
    let fuel = match rng.u32(..500) {
        _ if theme.is_terse() => rng.i32(10..60),
        0 => 300,
        1..15 => 100,
        15..80 => 40,
        _ => rng.i32(-1..8).max(0),
    };
    let mut generator = Generator {
        program: Program {
            name: "random",
            rank: span.first.len(),
            has_team,
            fast_math: false,
            needs_host: false,
            words: 0,
            memories: Vec::new(),
            checks: Vec::new(),
            functions: Vec::new(),
            item: Function {
                name: "item",
                locals: Vec::new(),
                region: Region::default(),
            },
            reducer: None,
        },
        words: Vec::new(),
        numbers: Vec::new(),
        arguments: Vec::new(),
        values: Vec::new(),
        scratch: 0,
        body: Body {
            is_item: true,
            ..Body::default()
        },
        prologue: Vec::new(),
        indices: Vec::new(),
        offsets: Vec::new(),
        palette,
        theme,
        fails: match theme {
            Theme::Mixed | Theme::Rows => rng.u32(..4) == 0,
            Theme::Failures => rng.u32(..3) > 0,
            _ => false,
        },
        fuel,
        work: span.items() as u64,
        most_work: if theme == Theme::Reductions || rng.u32(..20) == 0 {
            6000
        } else {
            500
        },
        span,
        rng,
    };
    generator.item();
    generator.finish()
}

fn span(rng: &mut Rng, theme: Theme, has_team: bool) -> Span {
    let rank =
        [1, 1, 1, 1, 1, 1, 2, 2, 3, 4][rng.usize(..if theme == Theme::Mixed { 10 } else { 7 })];
    let rank = if theme == Theme::Rows {
        rng.usize(1..4).min(rng.usize(2..4))
    } else {
        rank
    };
    let count = match rng.u32(..100) {
        _ if theme == Theme::Rows => rng.usize(1..45),
        _ if theme == Theme::Reductions => rng.usize(1..3),
        _ if theme == Theme::Arithmetic => rng.usize(40..200),
        _ if has_team && rng.u32(..3) > 0 => rng.usize(1..4),
        0..35 => rng.usize(1..20),
        35..80 => rng.usize(1..80),
        80..98 => rng.usize(1..=200),
        _ => rng.usize(200..1300),
    };
    let most_rows = if theme == Theme::Rows || count < 20 {
        9
    } else {
        3
    };
    let rows = if rank > 1 {
        rng.usize(1..=most_rows)
    } else {
        1
    };
    let first = |_| match rng.u32(..if theme == Theme::Indices { 6 } else { 24 }) {
        0 | 4 => {
            (1 << [8, 15, 16, 31, 31, 32, 32, 63][rng.usize(..8)])
                - rng.u64(..=count.min(200) as u64)
        }
        1 => u64::MAX - count.max(rows) as u64 - rng.u64(..3),
        2 | 3 => rng.u64(..6),
        _ => 0,
    };
    Span {
        first: (0..rank).map(first).collect(),
        count,
        rows,
    }
}

impl Generator {
    fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    fn one_of<T: Copy>(&mut self, all: &[T]) -> T {
        all[self.rng.usize(..all.len())]
    }

    /// A type of number.
    fn number_type(&mut self) -> Type {
        match self.chance(88) {
            true => self.palette[self.rng.usize(..self.palette.len())],
            false => self.one_of(&Type::ALL[1..]),
        }
    }

    fn any_type(&mut self) -> Type {
        match self.chance(10) {
            true => Type::Bool,
            false => self.number_type(),
        }
    }

    fn integer_type(&mut self) -> Type {
        self.one_of(&Type::ALL[1..9])
    }

    fn name(&mut self) -> usize {
        self.body.names += 1;
        self.body.names - 1
    }

    fn fresh(&mut self, ty: Type) -> Value {
        Value {
            id: self.name(),
            ty,
        }
    }

    fn push(&mut self, statement: Statement) {
        self.fuel -= 1;
        self.body.block.push(statement);
    }

    /// Computes an expression, unless it folds.
    fn compute(&mut self, expression: Expression) -> Operand {
        let ty = expression.ty(&self.body.locals);
        fold(ty, &expression).unwrap_or_else(|| {
            let value = self.fresh(ty);
            self.push(Statement::Let(value, expression));
            value.into()
        })
    }

    fn binary(&mut self, op: Binary, a: Operand, b: Operand) -> Operand {
        self.compute(Expression::Binary(op, a, b))
    }

    fn compare(&mut self, op: Compare, a: Operand, b: Operand) -> Operand {
        self.compute(Expression::Compare(op, a, b))
    }

    fn select(&mut self, condition: Operand, a: Operand, b: Operand) -> Operand {
        self.compute(Expression::Select(condition, a, b))
    }

    /// Casts from any type to any other.
    fn cast(&mut self, ty: Type, a: Operand) -> Operand {
        match (a.ty(), ty) {
            (from, _) if from == ty => a,
            (from, Type::Bool) => self.compare(Compare::Ne, a, Operand::Constant(from, 0)),
            (Type::Bool, _) => {
                let one = self.cast(ty, Operand::size(1));
                self.select(a, one, Operand::Constant(ty, 0))
            }
            _ => self.compute(Expression::Cast(ty, a)),
        }
    }

    fn local(&mut self, ty: Type, length: usize) -> usize {
        self.body.locals.push(Local { ty, length });
        self.body.locals.len() - 1
    }

    /// A new local that holds the operand, and that no random statement will change.
    fn variable(&mut self, initial: Operand) -> usize {
        let local = self.local(initial.ty(), 1);
        self.set(local, initial);
        local
    }

    fn get(&mut self, local: usize) -> Operand {
        self.compute(Expression::Get(Slot::whole(local)))
    }

    fn set(&mut self, local: usize, value: Operand) {
        self.push(Statement::Set(Slot::whole(local), value));
    }

    fn way_to_fail(&mut self, cause: Cause) -> usize {
        let checks = &mut self.program.checks;
        let site = &SITES[checks.len() % SITES.len()];
        checks.push(Check { site, cause });
        checks.len() - 1
    }

    fn check(&mut self, holds: Operand, cause: Cause, [value, limit]: [Operand; 2]) {
        if holds != Operand::truth(true) {
            let check = self.way_to_fail(cause);
            self.push(Statement::Check {
                holds,
                check,
                value,
                limit,
                more: Vec::new(),
            });
        }
    }

    fn check_index(&mut self, index: Operand, limit: Operand) {
        let (holds, argument, axis) = (self.compare(Compare::Lt, index, limit), None, None);
        self.check(holds, Cause::Index { argument, axis }, [index, limit]);
    }

    /// Gives the statements that `write` adds, as a block of their own.
    fn nested(&mut self, write: impl FnOnce(&mut Self)) -> Block {
        let (outer, scope) = (
            std::mem::take(&mut self.body.block),
            self.body.scope.clone(),
        );
        self.body.scope.depth += 1;
        write(self);
        self.body.scope = scope;
        std::mem::replace(&mut self.body.block, outer)
    }

    /// Writes code at the start of the item, where it costs no fuel.
    fn at_start<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let fuel = self.fuel;
        std::mem::swap(&mut self.body.block, &mut self.prologue);
        let written = write(self);
        std::mem::swap(&mut self.body.block, &mut self.prologue);
        self.fuel = fuel;
        written
    }

    /// A new word of the argument block that is a number: its place, and what it holds.
    fn word(&mut self, bits: u64) -> (usize, Operand) {
        let word = self.words.len();
        self.words.push(bits);
        self.numbers.push(word);
        (word, self.at_start(|g| g.compute(Expression::Word(word))))
    }

    /// A number that may or may not be known when the program is compiled.
    fn given(&mut self, ty: Type, bits: u64) -> Operand {
        if !self.body.is_item || self.chance(50) {
            return self.cast(ty, Operand::size(bits as usize));
        }
        let (_, word) = self.word(bits);
        self.cast(ty, word)
    }

    /// Writes some statements as a region of their own, and gives its digest if it has one.
    fn digested(&mut self, write: impl FnOnce(&mut Self)) -> Option<Operand> {
        let (outer, start) = (self.body.digest.take(), self.body.block.len());
        write(self);
        let digest = std::mem::replace(&mut self.body.digest, outer)?;
        let declaration = Statement::Set(Slot::whole(digest), Operand::size(1));
        self.body.block.insert(start, declaration);
        Some(self.get(digest))
    }

    /// Ends the present function.
    fn close(
        &mut self,
        name: &'static str,
        parameters: Vec<Value>,
        results: Vec<Operand>,
    ) -> Function {
        let mut function = Function {
            name,
            locals: std::mem::take(&mut self.body.locals),
            region: Region {
                parameters,
                body: std::mem::take(&mut self.body.block),
                results,
            },
        };
        remove_dead_code(&mut function.region, &self.program.functions);
        renumber(&mut function);
        function
    }

    fn item(&mut self) {
        let parameters: Vec<Value> = (0..self.program.rank)
            .map(|_| self.fresh(Type::U64))
            .collect();
        for (axis, &index) in parameters.iter().enumerate() {
            let first = self.span.first[axis];
            let base = if first < 6 { 0 } else { first };
            let subtracted = match base {
                0 => Operand::size(0),
                _ => self.given(Type::U64, base),
            };
            let operand = self.at_start(|g| g.binary(Binary::Sub, index.into(), subtracted));
            let bound = first - base + self.span.extent(axis);
            self.indices.push(index.into());
            self.offsets.push(Counter { operand, bound });
        }
        self.body.scope.counters = self.offsets.clone();
        let reducer = (self.theme == Theme::Mixed && self.chance(25)).then(|| self.reducer(true));
        let digest = self.digested(|g| {
            // After a change to its memory, an item's checks cannot become guards.
            if g.fails && g.chance(30) {
                g.increment();
            }
            let is_empty = g.theme == Theme::Mixed && g.fuel <= 0;
            g.compose();
            if is_empty && reducer.is_none() {
                let ty = g.any_type();
                let last = g.value(ty, 2);
                g.output(last);
            }
        });
        let leaves = reducer.iter().flat_map(|reducer| &reducer.leaves);
        let types: Vec<Type> = leaves.map(|leaf| leaf.ty).collect();
        let results = self.results(&types, digest);
        let prologue = std::mem::take(&mut self.prologue);
        self.body.block.splice(..0, prologue);
        self.program.item = self.close("item", parameters, results);
        self.program.reducer = reducer;
    }

    fn finish(mut self) -> Case {
        let mut buffers = std::mem::take(&mut self.values);
        for argument in std::mem::take(&mut self.arguments) {
            buffers.push(self.lay_out(argument));
        }
        if self.fails && self.chance(20) {
            self.scratch = self.rng.usize(..=self.scratch) & !63;
        }
        self.program.words = self.words.len();
        Case {
            program: self.program,
            span: self.span,
            words: self.words,
            numbers: self.numbers,
            buffers,
            scratch: self.scratch,
        }
    }
}
