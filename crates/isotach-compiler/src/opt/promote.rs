//! Keeps an item's own element in locals while a loop or a branch changes it.
//!
//! `c[[i, j]] += …` in a loop then adds in a register, and a struct whose fields change under
//! conditions is loaded once and stored once. No other item touches the element, so storing a field
//! that has not changed is harmless.

use super::hoist::may_protect;
use crate::ir::prim::Type;
use crate::ir::visit::{any, walk, walk_mut};
use crate::ir::{
    Access, Block, Builder, Expression, Operand, Origin, Place, Region, Slot, Statement,
};

/// An element with more fields than this would not stay in registers.
const MOST_FIELDS: usize = 24;

/// Runs the pass, and says whether it changed anything.
pub fn run(builder: &mut Builder, region: &mut Region) -> bool {
    // Only outputs that are read already: a new load would change where the routine can give up.
    let mut is_updated = vec![false; builder.program.memories.len()];
    walk(&region.body, &mut |statement| {
        if let Statement::Let(_, Expression::Load(_, place)) = statement {
            let memory = &builder.program.memories[place.memory];
            is_updated[place.memory] =
                memory.access == Access::Write && matches!(memory.origin, Origin::Buffer(_));
        }
    });
    let memories = (0..is_updated.len()).filter(|&memory| is_updated[memory]);
    memories.fold(false, |has_changed, memory| {
        block(builder, &mut region.body, memory) | has_changed
    })
}

/// The accesses of some statements to one element.
#[derive(Clone)]
struct Element {
    place: Place,
    /// Each field's offset and type, and whether it is stored.
    fields: Vec<(usize, Type, bool)>,
}

fn access(statement: &Statement, memory: usize) -> Option<(Place, Type)> {
    match *statement {
        Statement::Let(_, Expression::Load(ty, place)) => Some((place, ty)),
        Statement::Store(place, value) => Some((place, value.ty())),
        _ => None,
    }
    .filter(|(place, _)| place.memory == memory)
}

fn stores(statement: &Statement, memory: usize) -> bool {
    any(
        std::slice::from_ref(statement),
        &|inner| matches!(inner, Statement::Store(place, _) if place.memory == memory),
    )
}

impl Element {
    /// The one around a place. An index within an element says nothing of its other fields, so it has none.
    fn around(place: Place, builder: &Builder) -> Option<Self> {
        let fields = Vec::new();
        (place.size == builder.program.memories[place.memory].element)
            .then_some(Self { place, fields })
    }

    /// Takes in a statement's accesses, unless the element must be in memory for it.
    fn admit(&mut self, statement: &Statement) -> bool {
        let memory = self.place.memory;
        if matches!(statement, Statement::Let(..)) && access(statement, memory).is_none() {
            return true;
        }
        let (mut wider, mut fits) = (self.clone(), !statement.escapes());
        walk(std::slice::from_ref(statement), &mut |inner| {
            fits &= match inner {
                Statement::Checkpoint(_) | Statement::Accumulate { .. } => false,
                // Their turns cannot share a local.
                Statement::For {
                    is_parallel: true, ..
                }
                | Statement::TeamReduce { .. } => !any(std::slice::from_ref(inner), &|one| {
                    access(one, memory).is_some()
                }),
                _ => access(inner, memory).is_none_or(|(place, ty)| {
                    wider.note(place, ty, matches!(inner, Statement::Store(..)))
                }),
            }
        });
        if fits {
            *self = wider;
        }
        fits
    }

    fn field(&self, leaf: usize) -> Place {
        Place { leaf, ..self.place }
    }

    fn note(&mut self, place: Place, ty: Type, is_store: bool) -> bool {
        let overlaps =
            |field: &(usize, Type, bool)| self.field(field.0).may_overlap(field.1, &place, ty);
        let is_same_element = self.field(place.leaf) == place;
        match self.fields.iter().position(overlaps) {
            Some(k) => {
                self.fields[k].2 |= is_store;
                is_same_element && (self.fields[k].0, self.fields[k].1) == (place.leaf, ty)
            }
            None => {
                self.fields.push((place.leaf, ty, is_store));
                is_same_element && self.fields.len() <= MOST_FIELDS
            }
        }
    }

    /// Adds the statements, between loading the fields and storing them.
    fn hold(&self, b: &mut Builder, mut statements: Block) {
        let load = |&(leaf, ty, _): &(usize, Type, bool)| {
            let loaded = b.compute(Expression::Load(ty, self.field(leaf)));
            b.variable(loaded)
        };
        let locals: Vec<usize> = self.fields.iter().map(load).collect();
        walk_mut(&mut statements, &mut |statement| {
            if let Some((place, _)) = access(statement, self.place.memory) {
                let field = self.fields.iter().position(|field| field.0 == place.leaf);
                let slot = Slot::whole(locals[field.expect("every access has been admitted")]);
                match statement {
                    Statement::Let(_, expression) => *expression = Expression::Get(slot),
                    Statement::Store(_, value) => *statement = Statement::Set(slot, *value),
                    _ => unreachable!("only those are accesses"),
                }
            }
        });
        b.block.append(&mut statements);
        for (&(leaf, _, is_stored), local) in self.fields.iter().zip(locals) {
            if is_stored {
                let value = b.get(local);
                b.push(Statement::Store(self.field(leaf), value));
            }
        }
    }
}

/// The element that every turn of a counted loop reaches, and that no check in the loop protects.
fn certain_element(
    builder: &Builder,
    body: &[Statement],
    inside: &mut Vec<usize>,
    memory: usize,
) -> Option<Place> {
    for statement in body {
        let varies =
            |operand| matches!(operand, Operand::Value(value) if inside.contains(&value.id));
        if let Some((place, _)) = access(statement, memory) {
            return (!varies(place.element)).then_some(place);
        } else if may_protect(&builder.program.checks, statement, &varies) {
            return None;
        }
        inside.extend(statement.defined().iter().map(|value| value.id));
    }
    None
}

fn block(builder: &mut Builder, statements: &mut Block, memory: usize) -> bool {
    if !statements.iter().any(|statement| stores(statement, memory)) {
        return false;
    }
    let (mut rest, mut has_changed) = (std::mem::take(statements).into_iter().peekable(), false);
    *statements = builder.nested(|b| {
        while let Some(statement) = rest.next() {
            let first = access(&statement, memory);
            let Some(((place, ty), mut element)) =
                first.zip(first.and_then(|first| Element::around(first.0, b)))
            else {
                has_changed |= nested(b, statement, memory);
                continue;
            };
            element.admit(&statement);
            let mut run = vec![statement];
            run.extend(std::iter::from_fn(|| {
                rest.next_if(|next| element.admit(next))
            }));
            // A plain number under a condition takes a masked store, which leaves the cache cleaner.
            let gains = |inner: &Statement| {
                (inner.is_loop() || inner.blocks().next().is_some() && place.size > ty.size())
                    && stores(inner, memory)
            };
            if any(&run, &gains) {
                element.hold(b, run);
                has_changed = true;
            } else {
                b.block.append(&mut run);
            }
        }
    });
    has_changed
}

/// Adds a statement before which the element is not known to exist.
fn nested(b: &mut Builder, mut statement: Statement, memory: usize) -> bool {
    if let Statement::For {
        counter,
        from,
        to,
        ref body,
        ..
    } = statement
        && stores(&statement, memory)
        && let Some(place) = certain_element(b, body, &mut vec![counter.id], memory)
        && let Some(mut element) = Element::around(place, b)
        && element.admit(&statement)
    {
        let runs = b.lt(from, to);
        b.when(runs, |b| element.hold(b, vec![statement]));
        return true;
    }
    let has_changed =
        (statement.blocks_mut()).fold(false, |any, inner| block(b, inner, memory) | any);
    b.push(statement);
    has_changed
}
