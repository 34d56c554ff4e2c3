//! Which of an item's indices the lanes should follow, given where its data lies.

use crate::ir::prim::Binary;
use crate::ir::{Expression, Operand, Program, Statement};
use crate::options::{Assumption, Axes};
use crate::table::ByNumber;

/// How much more an access counts for each loop around it.
const LOOP_WEIGHT: u64 = 8;

/// How a number moves with the item's indices, as a bit for each. It is only a guess.
#[derive(Clone, Copy, Default)]
struct Motion {
    /// Those that it follows one for one.
    steps: u8,
    /// Those that it follows in any other way.
    jumps: u8,
    /// Whether it is a stride of 1.
    is_one: bool,
}

struct Survey<'a> {
    layout: &'a [Assumption],
    values: ByNumber<Motion>,
    locals: ByNumber<Motion>,
    /// By index, the weight of the accesses that lanes along it would make one by one.
    costs: [u64; 4],
}

/// The order of the axes in which a traced kernel's neighbouring items lie closest in memory.
/// A reduction keeps its own, on which its result depends.
pub fn best_order(program: &Program, layout: &[Assumption]) -> Axes {
    let (mut axes, rank) = (Axes::default(), program.rank);
    if rank < 2 || program.reducer.is_some() || program.has_team {
        return axes;
    }
    let mut survey = Survey {
        layout,
        values: ByNumber::new(Motion::default()),
        locals: ByNumber::new(Motion::default()),
        costs: [0; 4],
    };
    for (axis, index) in program.item.region.parameters.iter().enumerate() {
        let steps = 1 << axis;
        survey.values.set(
            index.id,
            Motion {
                steps,
                ..Motion::default()
            },
        );
    }
    survey.block(&program.item.region.body, 1);
    // In its own order a launch can have tiles, which suit a transposition better than either order.
    let costs = &survey.costs[..rank];
    match (0..rank)
        .rev()
        .min_by_key(|&axis| costs[axis])
        .filter(|&axis| 2 * costs[axis] < costs[rank - 1])
    {
        Some(0) => axes.0[..rank].reverse(),
        Some(fastest) => axes.0[fastest..rank].rotate_left(1),
        None => {}
    }
    axes
}

impl Survey<'_> {
    fn motion(&self, operand: Operand) -> Motion {
        match operand {
            Operand::Value(value) => self.values.get(value.id),
            Operand::Constant(..) => Motion::default(),
        }
    }

    fn block(&mut self, block: &[Statement], weight: u64) {
        for statement in block {
            if let Some(place) = statement.place() {
                let factor = if matches!(statement, Statement::Store(..)) {
                    2
                } else {
                    1
                };
                let jumps = self.motion(place.element).jumps;
                for (axis, cost) in self.costs.iter_mut().enumerate() {
                    *cost += factor * weight * u64::from(jumps >> axis & 1);
                }
            }
            match statement {
                Statement::Let(value, expression) => self.values.set(value.id, self.of(expression)),
                Statement::Set(slot, value) if self.motion(*value).steps != 0 => {
                    self.locals.set(slot.local, self.motion(*value))
                }
                _ => {
                    let inner = if statement.is_loop() {
                        (weight * LOOP_WEIGHT).min(1 << 20)
                    } else {
                        weight
                    };
                    statement
                        .blocks()
                        .for_each(|block| self.block(block, inner));
                }
            }
        }
    }

    fn of(&self, expression: &Expression) -> Motion {
        let mut all = Motion::default();
        expression.operands(&mut |&operand| {
            let Motion { steps, jumps, .. } = self.motion(operand);
            (all.steps, all.jumps) = (all.steps | steps, all.jumps | jumps);
        });
        match *expression {
            Expression::Word(word) => all.is_one = self.layout.contains(&Assumption::Is(word, 1)),
            Expression::Get(slot) => return self.locals.get(slot.local),
            // A parity, as in a checkerboard, moves an index to and fro among the same few lines of the cache.
            Expression::Compare(..)
            | Expression::Binary(Binary::And, _, Operand::Constant(_, 1)) => {
                return Motion::default();
            }
            Expression::Binary(Binary::Mul, a, b)
                if self.motion(a).is_one || self.motion(b).is_one => {}
            Expression::Binary(Binary::Mul | Binary::Shl, ..) | Expression::Load(..) => {
                all.jumps |= std::mem::take(&mut all.steps)
            }
            _ => {}
        }
        all
    }
}
