//! Deals with an item's own loop along a row of memory, where the next item's data is a whole row away.
//!
//! If one item runs at a time, the lanes can share that loop's turns. If each lane runs an item,
//! the loop is unrolled, so that each lane moves 16 bytes at once.

use crate::analysis::affine::Definitions;
use crate::analysis::shapes::{Shape, Shapes};
use crate::ir::prim::Type;
use crate::ir::visit::{any, size, walk};
use crate::ir::{
    Access, Block, Builder, Cloner, Expression, Memory, Operand, Origin, Place, Region, Statement,
    Value,
};
use crate::options::{Form, Options};

/// The bytes that a lane can load at once.
const BLOCK: usize = 16;
/// The most statements in a loop that is unrolled.
const MOST_STATEMENTS: usize = 100;

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region, options: &Options) {
    let mut pass = Pass {
        memories: &builder.program.memories.clone(),
        declared: vec![false; builder.locals().len()],
        definitions: Definitions::new(),
        shares_turns: options.form == Form::Scalar && !builder.program.has_team,
    };
    pass.block(builder, &mut region.body, None);
}

struct Pass<'a> {
    memories: &'a [Memory],
    /// By number, whether a local has been set before the present statement.
    declared: Vec<bool>,
    definitions: Definitions,
    shares_turns: bool,
}

impl Pass<'_> {
    /// `lanes` has the shapes of the parallel loop around the block, if there is one.
    fn block(&mut self, builder: &mut Builder, block: &mut Block, lanes: Option<&Shapes>) {
        builder.rewrite(block, &mut |builder, mut statement| {
            let escapes = matches!(statement, Statement::For { .. }) && statement.escapes();
            match &mut statement {
                Statement::Let(value, expression) => self.definitions.note(*value, expression),
                Statement::Set(slot, _) => self.declared[slot.local] = true,
                Statement::For {
                    counter,
                    is_parallel: true,
                    body,
                    ..
                } => {
                    if any(body, &Statement::is_loop) {
                        let shapes = Shapes::of(body, Some(*counter), self.memories);
                        self.block(builder, body, Some(&shapes));
                    }
                }
                Statement::For {
                    counter,
                    from,
                    to,
                    step: 1,
                    is_parallel,
                    body,
                } if !escapes && counter.ty == Type::U64 && !any(body, &is_checkpoint) => {
                    walk(body, &mut |inner| {
                        if let Statement::Let(value, expression) = inner {
                            self.definitions.note(*value, expression);
                        }
                    });
                    if self.shares_turns && self.are_independent(*counter, body) {
                        *is_parallel = true;
                    } else if let Some(turns) = lanes.and_then(|lanes| {
                        self.turns_in_a_block(lanes, *counter, [*from, *to], body)
                    }) {
                        *from = self.unroll(builder, *counter, [*from, *to], body, turns);
                    } else {
                        self.block(builder, body, lanes);
                    }
                }
                other => (other.blocks_mut()).for_each(|block| self.block(builder, block, lanes)),
            }
            builder.push(statement);
        });
    }

    /// Whether a place is one number further on in each turn of a loop.
    fn follows(&self, place: &Place, ty: Type, counter: Value, body: &[Statement]) -> bool {
        let mut element = self.definitions.affine(place.element);
        let defines_term = |statement: &Statement, terms: &[(Value, u64)]| {
            let mut defined = statement.defined().iter().chain(statement.parameters());
            defined.any(|value| terms.iter().any(|term| term.0 == *value))
        };
        place.size == ty.size()
            && element.remove(counter) == 1
            && !any(body, &|statement| defines_term(statement, &element.terms))
    }

    /// Whether a loop writes along a row, and no turn sees what another does.
    fn are_independent(&self, counter: Value, body: &[Statement]) -> bool {
        let (mut stored, mut holds): (Vec<Place>, _) = (Vec::new(), true);
        walk(body, &mut |statement| match statement {
            Statement::Store(place, value) => {
                holds = holds && self.follows(place, value.ty(), counter, body);
                stored.push(*place);
            }
            Statement::Set(slot, _) => holds &= !self.declared[slot.local],
            _ => {}
        });
        let conflicts = |statement: &Statement| {
            statement.place().is_some_and(|place| {
                self.memories[place.memory].access == Access::Atomic
                    || stored
                        .iter()
                        .any(|store| store.memory == place.memory && store != place)
            })
        };
        holds && !stored.is_empty() && !any(body, &conflicts)
    }

    /// The turns in which a lane reads a block of an input, if all lanes take the same turns.
    fn turns_in_a_block(
        &self,
        lanes: &Shapes,
        counter: Value,
        range: [Operand; 2],
        body: &[Statement],
    ) -> Option<usize> {
        let is_straight = |statement: &Statement| {
            matches!(
                statement,
                Statement::Let(..) | Statement::Set(..) | Statement::Store(..)
            )
        };
        if range.map(|end| lanes.shape(end)) != [Shape::Uniform; 2]
            || size(body) > MOST_STATEMENTS
            || !body.iter().all(is_straight)
        {
            return None;
        }
        body.iter().find_map(|statement| {
            let &Statement::Let(_, Expression::Load(ty, place)) = statement else {
                return None;
            };
            let Memory { origin, access, .. } = &self.memories[place.memory];
            let lies_apart = !matches!(
                lanes.shape(place.element),
                Shape::Uniform | Shape::Affine(1)
            );
            let is_input = *access == Access::Read && matches!(origin, Origin::Buffer(_));
            (is_input && lies_apart && ty.size() >= 4 && self.follows(&place, ty, counter, body))
                .then(|| BLOCK / ty.size())
        })
    }

    /// Adds a loop that takes so many turns at a time, and gives the first turn that it leaves.
    fn unroll(
        &self,
        b: &mut Builder,
        counter: Value,
        [from, to]: [Operand; 2],
        body: &[Statement],
        turns: usize,
    ) -> Operand {
        let first = b.min(from, to);
        let length = b.sub(to, first);
        let whole = b.and(length, Operand::size(!(turns - 1)));
        let end = b.add(from, whole);
        b.count((from, end), turns as u64, false, |b, first| {
            for turn in 0..turns {
                let mut cloner = Cloner::new(&self.declared);
                cloner.replace(counter, b.add(first, Operand::size(turn)));
                cloner.copy(b, body);
            }
        });
        end
    }
}

/// The loops over a span's items have one.
fn is_checkpoint(statement: &Statement) -> bool {
    matches!(statement, Statement::Checkpoint(_))
}
