//! Cuts a parallel loop where a test of its counter changes, or an index wraps round.
//!
//! Within a segment, `j > 0` is the same in every lane, `i / n` is too, and `(j + 1) % n`,
//! `j.min(last)` and `(j as i32 - 1) as usize` go up by one from lane to lane. So a boundary costs a
//! real branch, and a periodic or clamped neighbour is a plain vector load. Each segment starts by
//! computing those numbers for its first turn, and from them how many more turns it has.

use crate::analysis::affine::linear;
use crate::ir::fold::ones;
use crate::ir::prim::{Binary, Compare, Type};
use crate::ir::visit::walk;
use crate::ir::{Block, Builder, Expression, Operand, Region, Statement, Value};
use crate::table::ByNumber;

/// Division by a smaller constant would leave segments too short for the lanes.
const LEAST_PERIOD: u64 = 16;

/// Runs the pass, and says whether it cut any loop.
pub fn run(builder: &mut Builder, region: &mut Region) -> bool {
    let mut has_cut = false;
    builder.rewrite_all(
        &mut region.body,
        &mut |builder, statement| match statement {
            Statement::For {
                counter,
                from,
                to,
                is_parallel: true,
                body,
                ..
            } => has_cut |= split(builder, counter, (from, to), body),
            _ => builder.push(statement),
        },
    );
    has_cut
}

/// A number that is `base + slope * k` in turn `k` of a segment, wrapping at its own width.
#[derive(Clone, Copy)]
struct Piece {
    base: Operand,
    slope: u64,
}

impl Piece {
    fn flat(base: Operand) -> Self {
        Self { base, slope: 0 }
    }

    fn rises(self) -> bool {
        self.slope == 1
    }

    fn falls(self) -> bool {
        self.slope == ones(self.base.ty())
    }
}

#[derive(Clone, Copy)]
enum Known {
    /// It is defined outside the loop.
    Outside,
    Opaque,
    Piece(Piece),
}

struct Cutter {
    values: ByNumber<Known>,
    /// By value, whether anything but a check uses it. Checks have cheaper ways.
    is_wanted: ByNumber<bool>,
    /// The code at the start of a segment.
    start: Block,
    /// Bounds on the number of turns after the first.
    bounds: Vec<Operand>,
    /// The turn's number within the segment.
    turn: Value,
}

fn split(
    builder: &mut Builder,
    counter: Value,
    (from, to): (Operand, Operand),
    mut body: Block,
) -> bool {
    let at = builder.value(Type::U64);
    let mut cutter = Cutter {
        values: ByNumber::new(Known::Outside),
        is_wanted: ByNumber::new(false),
        start: Vec::new(),
        bounds: Vec::new(),
        turn: builder.value(Type::U64),
    };
    walk(&body, &mut |statement| {
        for value in statement.defined().iter().chain(statement.parameters()) {
            cutter.values.set(value.id, Known::Opaque);
        }
        if !matches!(statement, Statement::Check { .. } | Statement::Guard(_)) {
            statement.operands(&mut |operand| {
                if let Operand::Value(value) = operand {
                    cutter.is_wanted.set(value.id, true);
                }
            });
        }
    });
    cutter.values.set(
        counter.id,
        Known::Piece(Piece {
            base: at.into(),
            slope: 1,
        }),
    );
    cutter.block(builder, &mut body);
    if cutter.bounds.is_empty() {
        builder.push(Statement::For {
            counter,
            from,
            to,
            step: 1,
            is_parallel: true,
            body,
        });
        return false;
    }
    body.insert(
        0,
        Statement::Let(
            cutter.turn,
            Expression::Binary(Binary::Sub, counter.into(), at.into()),
        ),
    );
    let (next, one) = (builder.variable(from), Operand::size(1));
    let has_turn = |b: &mut Builder| {
        let now = b.get(next);
        (b.lt(now, to), now)
    };
    builder.repeat(has_turn, |b, now| {
        b.define(at, now);
        b.block.append(&mut cutter.start);
        let (left, second) = (b.sub(to, now), b.add(now, one));
        let most = b.sub(left, one);
        let more = cutter
            .bounds
            .iter()
            .fold(most, |least, &bound| b.min(least, bound));
        let stop = b.add(second, more);
        b.push(Statement::For {
            counter,
            from: now,
            to: stop,
            step: 1,
            is_parallel: true,
            body,
        });
        b.set(next, stop);
    });
    true
}

/// An integer's place in the order of its type, from 0.
fn rank(b: &mut Builder, x: Operand) -> Operand {
    let (ty, wide) = (x.ty(), b.cast(Type::U64, x));
    let lowest = if ty.is_signed() {
        (ones(ty) >> 1) + 1
    } else {
        0
    };
    b.add(wide, Operand::Constant(Type::U64, lowest))
}

/// How many steps of one a number can take before it wraps round.
fn steps_to_wrap(b: &mut Builder, x: Piece) -> Operand {
    let rank = rank(b, x.base);
    if x.rises() {
        b.sub(Operand::Constant(Type::U64, ones(x.base.ty())), rank)
    } else {
        rank
    }
}

impl Cutter {
    fn piece(&self, operand: Operand) -> Option<Piece> {
        match operand {
            Operand::Value(value) => match self.values.get(value.id) {
                Known::Outside => Some(Piece::flat(operand)),
                Known::Opaque => None,
                Known::Piece(piece) => Some(piece),
            },
            Operand::Constant(..) => Some(Piece::flat(operand)),
        }
    }

    fn block(&mut self, builder: &mut Builder, block: &mut Block) {
        builder.rewrite(block, &mut |builder, mut statement| {
            match statement {
                Statement::Let(value, expression) if expression.is_pure() => {
                    std::mem::swap(&mut builder.block, &mut self.start);
                    let piece = self.follow(builder, value, expression);
                    std::mem::swap(&mut builder.block, &mut self.start);
                    if let Some(piece) = piece {
                        self.values.set(value.id, Known::Piece(piece));
                        if !self.bounds.is_empty() && linear(&expression).is_none() {
                            return self.restate(builder, value, piece);
                        }
                    }
                }
                Statement::Checkpoint(position) => {
                    let first = self
                        .piece(position)
                        .expect("a position follows the counter");
                    self.start.push(Statement::Checkpoint(first.base));
                }
                _ => statement
                    .blocks_mut()
                    .for_each(|block| self.block(builder, block)),
            }
            builder.push(statement);
        });
    }

    /// Defines a value by its piece alone.
    fn restate(&self, builder: &mut Builder, value: Value, piece: Piece) {
        let mut own = piece.base;
        if piece.slope != 0 {
            let turn = builder.cast(value.ty, self.turn.into());
            let offset = builder.mul(turn, Operand::Constant(value.ty, piece.slope));
            own = builder.add(own, offset);
        }
        builder.define(value, own);
    }

    /// The piece of a value, for which it may cut the loop. The builder writes the segment's start.
    fn follow(&mut self, b: &mut Builder, value: Value, expression: Expression) -> Option<Piece> {
        let (mut at_start, mut is_known, mut is_flat) = (expression, true, true);
        at_start.operands_mut(&mut |operand| match self.piece(*operand) {
            Some(piece) => (*operand, is_flat) = (piece.base, is_flat && piece.slope == 0),
            None => is_known = false,
        });
        if !is_known {
            return None;
        }
        let slope_of =
            |cutter: &Self, operand| cutter.piece(operand).map_or(0, |piece| piece.slope);
        let slope = match (expression, linear(&expression)) {
            _ if is_flat => 0,
            (_, Some([(x, first), (y, second)])) => (slope_of(self, x).wrapping_mul(first))
                .wrapping_add(slope_of(self, y).wrapping_mul(second)),
            (Expression::Cast(to, x), _) if to.is_integer() => self.cast(b, to, self.piece(x)?)?,
            (Expression::Compare(op, x, y), _) if self.is_wanted.get(value.id) => {
                self.cut_at_test(b, op, self.piece(x)?, self.piece(y)?)?;
                0
            }
            (Expression::Binary(op @ (Binary::Min | Binary::Max), x, y), _) => {
                let (x, y) = (self.piece(x)?, self.piece(y)?);
                // At a tie either will do, and the one that moves makes the longer segment.
                let (moving, flat) = if x.slope == 0 { (y, x) } else { (x, y) };
                let test = if op == Binary::Min {
                    Compare::Le
                } else {
                    Compare::Ge
                };
                self.cut_at_test(b, test, moving, flat)?;
                let takes_moving = b.compute(Expression::Compare(test, moving.base, flat.base));
                self.choose(b, takes_moving, moving, flat)?
            }
            (Expression::Select(Operand::Value(test), x, y), _) => {
                let (holds, x, y) = (
                    self.piece(test.into())?.base,
                    self.piece(x)?,
                    self.piece(y)?,
                );
                // An argument that picks the flat one would leave every segment one turn long.
                let is_argument = matches!(self.values.get(test.id), Known::Outside);
                if x.slope != y.slope && is_argument {
                    return None;
                }
                self.choose(b, holds, x, y)?
            }
            (Expression::Binary(op, x, y), _) => {
                self.divide(b, op, self.piece(x)?, self.piece(y)?)?
            }
            _ => return None,
        };
        Some(Piece {
            base: b.compute(at_start),
            slope: slope & ones(value.ty),
        })
    }

    /// The slope of a cast.
    fn cast(&mut self, b: &mut Builder, to: Type, x: Piece) -> Option<u64> {
        if to.size() <= x.base.ty().size() {
            return Some(x.slope);
        } else if !x.rises() && !x.falls() {
            return None;
        }
        self.bounds.push(steps_to_wrap(b, x));
        Some(if x.rises() { 1 } else { u64::MAX })
    }

    /// Ends the segment before a comparison changes.
    fn cut_at_test(&mut self, b: &mut Builder, op: Compare, x: Piece, y: Piece) -> Option<()> {
        let (moving, flat) = if x.slope == 0 { (y, x) } else { (x, y) };
        if flat.slope != 0 || !moving.rises() && !moving.falls() {
            return None;
        }
        // Both are measured by their steps to the wrap, which go down by one in each turn.
        let own = steps_to_wrap(b, moving);
        let other = steps_to_wrap(
            b,
            Piece {
                slope: moving.slope,
                ..flat
            },
        );
        let (apart, one) = (b.sub(own, other), Operand::size(1));
        let to_before = b.sub(apart, one);
        let is_strictly_before = match op {
            Compare::Lt | Compare::Ge => moving.rises() == (x.slope != 0),
            _ => moving.rises() != (x.slope != 0),
        };
        let (is_before, is_at) = (b.lt(other, own), b.eq(other, own));
        let bound = match op {
            Compare::Eq | Compare::Ne => {
                let beyond = b.select(is_at, apart, own);
                b.select(is_before, to_before, beyond)
            }
            _ if is_strictly_before => b.select(is_before, to_before, own),
            _ => {
                let has_not_passed = b.le(other, own);
                b.select(has_not_passed, apart, own)
            }
        };
        self.bounds.push(bound);
        Some(())
    }

    /// The slope of a choice between two numbers. Where it falls on a flat one, the segment has one
    /// turn, and so any slope.
    fn choose(&mut self, b: &mut Builder, holds: Operand, x: Piece, y: Piece) -> Option<u64> {
        let (none, any) = (Operand::size(0), Operand::size(usize::MAX));
        match (x.slope, y.slope) {
            (first, second) if first == second => return Some(first),
            (0, _) => self.bounds.push(b.select(holds, none, any)),
            (_, 0) => self.bounds.push(b.select(holds, any, none)),
            _ => return None,
        }
        Some(x.slope | y.slope)
    }

    /// The slope of a quotient or a remainder, in any of their spellings.
    fn divide(&mut self, b: &mut Builder, op: Binary, x: Piece, y: Piece) -> Option<u64> {
        let ty = x.base.ty();
        let (width, constant) = (8 * ty.size() as u64, y.base.bits());
        let period = match op {
            Binary::Div | Binary::Rem => y.base,
            Binary::Shr => Operand::Constant(ty, 1 << (constant? % width)),
            Binary::And => Operand::Constant(
                ty,
                constant?
                    .checked_add(1)
                    .filter(|n| n.is_power_of_two() && *n <= ones(ty))?,
            ),
            _ => return None,
        };
        if !x.rises() || y.slope != 0 || period.bits().is_some_and(|period| period < LEAST_PERIOD) {
            return None;
        }
        let (zero, one) = (Operand::Constant(ty, 0), Operand::Constant(ty, 1));
        let (rest, last) = (b.rem(x.base, period), b.sub(period, one));
        let left = b.sub(last, rest);
        let (left, to_wrap) = (b.cast(Type::U64, left), steps_to_wrap(b, x));
        let (is_natural, is_positive) = (b.le(zero, x.base), b.lt(zero, period));
        let (is_plain, least) = (b.and(is_natural, is_positive), b.min(left, to_wrap));
        self.bounds
            .push(b.select(is_plain, least, Operand::size(0)));
        Some(u64::from(matches!(op, Binary::Rem | Binary::And)))
    }
}
