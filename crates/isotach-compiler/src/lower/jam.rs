//! Unrolls the loop over the rows of a span, and jams the copies together.
//!
//! The rows then share loads: a matrix product reads `b[[k, j]]` once for four of them, a stencil
//! finds its upper neighbour already loaded, and a transposition reads 16 bytes of a column at once.

use super::parameters::ROWS;
use crate::analysis::affine::{Affine, Definitions};
use crate::analysis::effects::Effects;
use crate::analysis::shapes::{Shape, Shapes};
use crate::ir::prim::{Binary, Type};
use crate::ir::visit::{any, can_fail, size, walk};
use crate::ir::{
    Access, Block, Builder, Cloner, Expression, Operand, Place, Program, Region, Statement, Value,
};
use crate::options::{Jam, Options};

/// The rows that run together.
pub const JAMMED_ROWS: usize = 4;
/// The most statements in a row. With more, the copies would not fit the registers.
const MOST_STATEMENTS: usize = 400;
/// How much more an access counts for each loop around it.
const LOOP_WEIGHT: usize = 16;
/// With more operations on floats than this for each load that is spared, the loads hardly count.
const MOST_ARITHMETIC: usize = 8;

/// Runs the pass, and gives the least setting at which it changes the routine.
pub fn run(builder: &mut Builder, region: &mut Region, options: &Options) -> Option<Jam> {
    let (rows, mut needed) = (Operand::from(*region.parameters.get(ROWS)?), None);
    let effects = Effects::of(&region.body, &builder.program.memories);
    builder.rewrite_all(&mut region.body, &mut |b, mut statement| {
        if let Statement::For {
            counter,
            from,
            to,
            body,
            ..
        } = &mut statement
            && *to == rows
            && can_jam(&b.program, &effects, body)
        {
            let memories = b.program.memories.clone();
            let shapes = Shapes::of(body, Some(*counter), &memories);
            needed = Reuse::of(&b.program, body, *counter, &shapes).setting();
            if needed.is_some_and(|needed| needed <= options.jam) {
                let end = b.and(rows, Operand::size(!(JAMMED_ROWS - 1)));
                b.count((*from, end), JAMMED_ROWS as u64, false, |b, first| {
                    Copies::new(b, &shapes, *counter, first).block(b, body, true)
                });
                *from = end;
            }
        }
        b.push(statement);
    });
    needed
}

/// A failure can only go back to the first of the rows. So nothing in their loop may fail, unless
/// all of that can be repeated.
fn can_jam(program: &Program, effects: &Effects, row: &[Statement]) -> bool {
    let (mut has_columns, mut is_dirty, mut can_stop) = (false, false, false);
    walk(row, &mut |statement| match statement {
        Statement::For {
            is_parallel: true,
            body,
            ..
        } => {
            has_columns = true;
            can_stop |= can_fail(body, &program.functions)
                || any(body, &|inner| matches!(inner, Statement::Guard(_)));
        }
        Statement::Store(..) => is_dirty |= effects.dirties(statement),
        _ => {}
    });
    let stays_apart = |statement: &Statement| match statement {
        Statement::Accumulate { .. } => true,
        Statement::Set(slot, _) => program.item.locals[slot.local].length > 1,
        Statement::Call { .. } => can_fail(std::slice::from_ref(statement), &program.functions),
        _ => (statement.place())
            .is_some_and(|place| program.memories[place.memory].access == Access::Atomic),
    };
    has_columns
        && !program.has_team
        && !(is_dirty && can_stop)
        && size(row) <= MOST_STATEMENTS
        && !any(row, &stays_apart)
}

/// Whether all rows take the same way through a statement, so that its blocks can be jammed.
fn is_shared(statement: &Statement, shapes: &Shapes) -> bool {
    let mut is_uniform = matches!(statement, Statement::If { .. } | Statement::For { .. });
    statement.operands(&mut |&operand| is_uniform &= shapes.shape(operand) == Shape::Uniform);
    is_uniform && !statement.escapes()
}

/// A load that differs from lane to lane, or a transposed store.
struct Load {
    memory: usize,
    leaf: usize,
    /// Its element without the row's part.
    rest: Affine,
    /// The row's stride, and how many rows on it is.
    row: Option<(Operand, u64)>,
    weight: usize,
    /// Whether the next row finds it loaded, whatever else is.
    is_shared: bool,
}

/// How many of a row's loads the next row could do without.
struct Reuse<'a> {
    program: &'a Program,
    row: Value,
    along_rows: &'a Shapes<'a>,
    along_lanes: Option<Shapes<'a>>,
    definitions: Definitions,
    loads: Vec<Load>,
    /// The operations on floats, weighed as loads are.
    arithmetic: usize,
}

impl<'a> Reuse<'a> {
    fn of(
        program: &'a Program,
        body: &[Statement],
        row: Value,
        along_rows: &'a Shapes<'a>,
    ) -> Self {
        let mut reuse = Self {
            program,
            row,
            along_rows,
            along_lanes: None,
            definitions: Definitions::new(),
            loads: Vec::new(),
            arithmetic: 0,
        };
        reuse.block(body, 1, true);
        reuse
    }

    fn block(&mut self, block: &[Statement], weight: usize, is_jammed: bool) {
        for statement in block {
            let mut inner_weight = weight;
            match statement {
                Statement::Let(value, expression) => {
                    self.definitions.note(*value, expression);
                    if let Expression::Load(ty, place) = *expression {
                        self.access(ty, place, weight, is_jammed);
                    } else if value.ty.is_float() && !matches!(expression, Expression::Get(_)) {
                        self.arithmetic += weight;
                    }
                    continue;
                }
                Statement::Store(place, value) if self.is_transposed(value.ty(), *place) => {
                    self.access(value.ty(), *place, weight, is_jammed)
                }
                Statement::For {
                    is_parallel: true,
                    counter,
                    body,
                    ..
                } => {
                    self.along_lanes =
                        Some(Shapes::of(body, Some(*counter), &self.program.memories))
                }
                _ if statement.is_loop() => inner_weight = LOOP_WEIGHT,
                _ => {}
            }
            let is_jammed = is_jammed && is_shared(statement, self.along_rows);
            (statement.blocks()).for_each(|block| self.block(block, inner_weight, is_jammed));
        }
    }

    fn lanes(&self, place: Place) -> Shape {
        (self.along_lanes.as_ref()).map_or(Shape::Uniform, |shapes| shapes.shape(place.element))
    }

    /// Whether the rows' numbers at a place lie side by side, and the lanes' do not.
    fn is_transposed(&self, ty: Type, place: Place) -> bool {
        self.along_rows.shape(place.element) == Shape::Affine(1)
            && self.lanes(place) != Shape::Affine(1)
            && place.size == ty.size()
            && ty.size() >= 4
    }

    fn access(&mut self, ty: Type, place: Place, weight: usize, is_jammed: bool) {
        let lanes = self.lanes(place);
        if lanes == Shape::Uniform {
            return;
        }
        let mut rest = self.definitions.affine(place.element);
        let row = rest.terms.iter().find_map(|&(term, _)| {
            let Expression::Binary(Binary::Mul, index, stride) = self.definitions.of(term.into())?
            else {
                return None;
            };
            let mut index = self.definitions.affine(index);
            (index.remove(self.row) == 1).then_some((term, (stride, index.constant)))
        });
        row.iter().for_each(|row| _ = rest.remove(row.0));
        self.loads.push(Load {
            memory: place.memory,
            leaf: place.leaf,
            rest,
            row: row.map(|row| row.1).filter(|_| is_jammed),
            // Lanes that lie apart are loaded one by one.
            weight: weight * if lanes == Shape::Affine(1) { 1 } else { 4 },
            is_shared: is_jammed
                && (self.is_transposed(ty, place)
                    || self.along_rows.shape(place.element) == Shape::Uniform),
        });
    }

    fn setting(&self) -> Option<Jam> {
        let has_next = |load: &Load| {
            let next = load.row.map(|(stride, row)| (stride, row.wrapping_add(1)));
            next.is_some()
                && self.loads.iter().any(|other| {
                    (other.memory, other.leaf, other.row, &other.rest)
                        == (load.memory, load.leaf, next, &load.rest)
                })
        };
        let weigh = |test: &dyn Fn(&Load) -> bool| -> usize {
            self.loads
                .iter()
                .filter(|load| test(load))
                .map(|load| load.weight)
                .sum()
        };
        let (all, spared) = (
            weigh(&|_| true),
            weigh(&|load| load.is_shared || has_next(load)),
        );
        let is_most = 2 * spared >= all && all >= 4 && 2 * spared > all.min(8);
        match spared {
            0 => None,
            _ if is_most && self.arithmetic <= MOST_ARITHMETIC * spared => Some(Jam::WhereSure),
            _ => (4 * spared >= all).then_some(Jam::WhereLikely),
        }
    }
}

/// The copies of a row's code, one for each row.
struct Copies<'a> {
    shapes: &'a Shapes<'a>,
    cloners: [Cloner<'a>; JAMMED_ROWS],
}

impl<'a> Copies<'a> {
    fn new(b: &mut Builder, shapes: &'a Shapes<'a>, counter: Value, first: Operand) -> Self {
        let cloners = std::array::from_fn(|_| Cloner::new(&[]));
        let mut copies = Self { shapes, cloners };
        copies.spread(b, counter, first, 1);
        copies
    }

    /// Gives each row a value, from the first row's and what each further row adds.
    fn spread(&mut self, b: &mut Builder, value: Value, first: Operand, step: u64) {
        for (row, cloner) in (0..).zip(&mut self.cloners) {
            let own = match step.wrapping_mul(row) {
                0 => first,
                more => b.add(first, Operand::Constant(value.ty, more)),
            };
            cloner.replace(value, own);
        }
    }

    fn nested(&mut self, b: &mut Builder, block: &[Statement]) -> Block {
        b.nested(|b| self.block(b, block, false))
    }

    fn block(&mut self, b: &mut Builder, block: &[Statement], is_row: bool) {
        for statement in block {
            let one = std::slice::from_ref(statement);
            let first = |copies: &Self, operand: &Operand| copies.cloners[0].operand(*operand);
            match statement {
                Statement::Checkpoint(_) if is_row => self.cloners[0].copy(b, one),
                Statement::Checkpoint(_) => {}
                Statement::Let(value, _) => {
                    self.cloners[0].copy(b, one);
                    match self.shapes.shape((*value).into()).step() {
                        Some(step) => self.spread(b, *value, first(self, &(*value).into()), step),
                        None => {
                            (self.cloners[1..].iter_mut()).for_each(|cloner| cloner.copy(b, one))
                        }
                    }
                }
                Statement::If {
                    condition,
                    then,
                    otherwise,
                } if is_shared(statement, self.shapes) => {
                    let condition = first(self, condition);
                    let (then, otherwise) = (self.nested(b, then), self.nested(b, otherwise));
                    b.push(Statement::If {
                        condition,
                        then,
                        otherwise,
                    });
                }
                Statement::For {
                    counter,
                    from,
                    to,
                    step,
                    is_parallel,
                    body,
                } if is_shared(statement, self.shapes) => {
                    let range = (first(self, from), first(self, to));
                    b.count(range, *step, *is_parallel, |b, turn| {
                        self.spread(b, *counter, turn, 0);
                        self.block(b, body, false);
                    });
                }
                _ => (self.cloners.iter_mut()).for_each(|cloner| cloner.copy(b, one)),
            }
        }
    }
}
