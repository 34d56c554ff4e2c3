//! How each number differs from lane to lane, and where lanes part ways.
//!
//! Lanes that skip an arm, or that break, are *parked* until the others reach the same place. A
//! write to a local must spare the parked lanes only if they will read it.

use super::affine::linear;
use crate::ir::prim::Binary;
use crate::ir::{Access, Expression, Memory, Operand, Origin, Statement, Value};
use crate::table::ByNumber;

/// How a number depends on the lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Not at all.
    Uniform,
    /// It is a 64-bit integer, and each lane has this much more than the one before.
    Affine(u64),
    /// The same, but the step is known only when the code runs.
    Strided,
    /// In any way.
    Varying,
}

impl Shape {
    /// What each lane adds, if that is known.
    pub fn step(self) -> Option<u64> {
        match self {
            Self::Uniform => Some(0),
            Self::Affine(step) => Some(step),
            Self::Strided | Self::Varying => None,
        }
    }
}

/// What is known of a local that is declared in the lanes.
#[derive(Clone, Copy)]
struct Variable {
    shape: Shape,
    /// How many scopes are open around its declaration.
    depth: usize,
    /// The number of the last statement that reads it.
    last_read: usize,
}

/// An open arm, block or loop.
#[derive(Clone, Copy)]
struct Scope {
    /// The number of its statement.
    start: usize,
    label: Option<usize>,
    is_loop: bool,
    /// Whether lanes may be parked at its end.
    parks: bool,
    /// The number of the last statement in it, from the round before.
    end: usize,
}

/// The shapes in the body of some lanes. Whatever is defined outside that is uniform.
pub struct Shapes<'a> {
    memories: &'a [Memory],
    values: ByNumber<Shape>,
    locals: ByNumber<Option<Variable>>,
    /// The rest is by the statements' numbers, in the order of a walk, which start at 1. The
    /// lanes themselves are 0.
    /// Whether some lanes may break out past its end, or fail in it, while others stay.
    leaks: ByNumber<bool>,
    /// For a block or a loop, whether lanes may be parked at its end.
    parks: ByNumber<bool>,
    /// For a `Set`, whether it must spare parked lanes. For a `Break` or a `Check`, whether other lanes stay.
    is_partial: ByNumber<bool>,
    ends: ByNumber<[usize; 2]>,
    scopes: Vec<Scope>,
    number: usize,
    has_changed: bool,
}

impl<'a> Shapes<'a> {
    /// Analyses a body, in which the lane's number, and the counter if there is one, go up by 1.
    pub fn of(body: &[Statement], counter: Option<Value>, memories: &'a [Memory]) -> Self {
        let mut shapes = Self {
            memories,
            values: ByNumber::new(Shape::Uniform),
            locals: ByNumber::new(None),
            leaks: ByNumber::new(false),
            parks: ByNumber::new(false),
            is_partial: ByNumber::new(false),
            ends: ByNumber::new([usize::MAX; 2]),
            scopes: Vec::new(),
            number: 0,
            has_changed: true,
        };
        if let Some(counter) = counter {
            shapes.values.set(counter.id, Shape::Affine(1));
        }
        while std::mem::take(&mut shapes.has_changed) {
            shapes.number = 0;
            shapes.block(body);
        }
        shapes
    }

    /// An operand's shape.
    #[inline(always)]
    pub fn shape(&self, operand: Operand) -> Shape {
        match operand {
            Operand::Value(value) => self.values.get(value.id),
            Operand::Constant(..) => Shape::Uniform,
        }
    }

    /// A local's shape, which is never `Strided`.
    pub fn local(&self, local: usize) -> Shape {
        (self.locals.get(local)).map_or(Shape::Uniform, |variable| variable.shape)
    }

    /// Whether some of the lanes in a block or a loop may leave it before the others.
    pub fn splits(&self, statement: usize) -> bool {
        self.leaks.get(statement) || self.parks.get(statement)
    }

    /// Whether some lanes may break out past a statement's end, or fail in it, while others stay.
    pub fn leaks(&self, statement: usize) -> bool {
        self.leaks.get(statement)
    }

    /// Whether a `Set` must spare parked lanes, or a `Break` or a `Check` leaves other lanes behind.
    pub fn is_partial(&self, statement: usize) -> bool {
        self.is_partial.get(statement)
    }

    fn expression(&self, value: Value, expression: &Expression) -> Shape {
        let mut is_uniform = true;
        expression.operands(&mut |&operand| is_uniform &= self.shape(operand) == Shape::Uniform);
        match *expression {
            Expression::Lane => return Shape::Affine(1),
            Expression::Get(slot) if is_uniform => return self.local(slot.local),
            Expression::Atomic(..) => return Shape::Varying,
            Expression::Load(_, place) => {
                let Memory { origin, access, .. } = &self.memories[place.memory];
                is_uniform &= *access != Access::Atomic
                    && !matches!(
                        origin,
                        Origin::Frame {
                            is_private: true,
                            ..
                        }
                    );
            }
            _ => {}
        }
        if is_uniform {
            return Shape::Uniform;
        } else if value.ty.size() < 8 || !value.ty.is_integer() {
            return Shape::Varying;
        }
        let pair = |a, b| (self.shape(a), self.shape(b));
        match (linear(expression), *expression) {
            (Some([(a, first), (b, second)]), _) => match pair(a, b) {
                (Shape::Varying, _) | (_, Shape::Varying) => Shape::Varying,
                (a, b) => match a.step().zip(b.step()) {
                    Some((a, b)) => {
                        Shape::Affine((a.wrapping_mul(first)).wrapping_add(b.wrapping_mul(second)))
                    }
                    None => Shape::Strided,
                },
            },
            (_, Expression::Binary(Binary::Mul, a, b)) => match pair(a, b) {
                (Shape::Varying, _) | (_, Shape::Varying) => Shape::Varying,
                (Shape::Uniform, _) | (_, Shape::Uniform) => Shape::Strided,
                _ => Shape::Varying,
            },
            (_, Expression::Select(condition, a, b)) if self.shape(condition) == Shape::Uniform => {
                match pair(a, b) {
                    (Shape::Varying, _) | (_, Shape::Varying) => Shape::Varying,
                    (a, b) if a == b => a,
                    _ => Shape::Strided,
                }
            }
            _ => Shape::Varying,
        }
    }

    /// Whether a lane that is parked now will read the variable.
    fn is_read_by_parked(&self, variable: Variable) -> bool {
        // Inside a loop, a lane that goes on may come round to any read in that loop.
        let mut loop_start = usize::MAX;
        for scope in &self.scopes[variable.depth..] {
            if scope.parks && variable.last_read > scope.end.min(loop_start) {
                return true;
            } else if scope.is_loop {
                loop_start = loop_start.min(scope.start);
            }
        }
        false
    }

    fn assign(&mut self, local: usize, shape: Shape) {
        let shape = if shape == Shape::Strided {
            Shape::Varying
        } else {
            shape
        };
        let Some(mut variable) = self.locals.get(local) else {
            let (depth, last_read) = (self.scopes.len(), 0);
            self.has_changed = true;
            return self.locals.set(
                local,
                Some(Variable {
                    shape,
                    depth,
                    last_read,
                }),
            );
        };
        let is_partial = self.is_read_by_parked(variable);
        self.is_partial.set(self.number, is_partial);
        if variable.shape != Shape::Varying && (is_partial || shape != variable.shape) {
            (variable.shape, self.has_changed) = (Shape::Varying, true);
            self.locals.set(local, Some(variable));
        }
    }

    fn leave(&mut self, label: usize) {
        let target = self
            .scopes
            .iter()
            .rposition(|scope| scope.label == Some(label));
        let target = target.expect("no break leaves the lanes");
        let is_partial = self.scopes[target + 1..].iter().any(|scope| scope.parks);
        self.is_partial.set(self.number, is_partial);
        if is_partial {
            for scope in &self.scopes[target + 1..] {
                self.leaks.set(scope.start, true);
            }
            let start = self.scopes[target].start;
            self.has_changed |= !self.parks.get(start);
            self.parks.set(start, true);
        }
    }

    fn block(&mut self, block: &[Statement]) {
        for statement in block {
            self.number += 1;
            let (start, mut label, mut parks) = (self.number, None, false);
            match statement {
                Statement::Let(value, expression) => {
                    self.values
                        .set(value.id, self.expression(*value, expression));
                    if let Expression::Get(slot) = expression
                        && let Some(mut variable) = self.locals.get(slot.local)
                    {
                        variable.last_read = variable.last_read.max(start);
                        self.locals.set(slot.local, Some(variable));
                    }
                    continue;
                }
                Statement::Set(slot, value) => self.assign(slot.local, self.shape(*value)),
                Statement::Break(label) => self.leave(*label),
                Statement::Check { holds, .. }
                    if self.shape(*holds) != Shape::Uniform
                        || self.scopes.iter().any(|scope| scope.parks) =>
                {
                    self.is_partial.set(start, true);
                    self.leaks.set(0, true);
                    self.scopes
                        .iter()
                        .for_each(|scope| self.leaks.set(scope.start, true));
                }
                Statement::Call {
                    arguments, results, ..
                } => {
                    let is_uniform = arguments
                        .iter()
                        .all(|&one| self.shape(one) == Shape::Uniform);
                    let shape = if is_uniform {
                        Shape::Uniform
                    } else {
                        Shape::Varying
                    };
                    results
                        .iter()
                        .for_each(|result| self.values.set(result.id, shape));
                }
                Statement::If { condition, .. } => parks = self.shape(*condition) != Shape::Uniform,
                Statement::Block { label: own, .. } | Statement::Loop { label: own, .. } => {
                    (label, parks) = (Some(*own), self.parks.get(start))
                }
                Statement::For {
                    counter, from, to, ..
                } => {
                    self.values.set(counter.id, self.shape(*from));
                    parks = [self.shape(*from), self.shape(*to)] != [Shape::Uniform; 2];
                    self.parks.set(start, parks);
                }
                _ => {}
            }
            let mut ends = self.ends.get(start);
            for (end, block) in ends.iter_mut().zip(statement.blocks()) {
                self.scopes.push(Scope {
                    start,
                    label,
                    is_loop: statement.is_loop(),
                    parks,
                    end: *end,
                });
                self.block(block);
                self.scopes.pop();
                *end = self.number;
            }
            self.ends.set(start, ends);
        }
    }
}
