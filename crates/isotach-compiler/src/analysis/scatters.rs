//! Atomics that a kernel only adds to, or the like, so that each thread could use a copy of its own.

use crate::ir::prim::{Rmw, Type};
use crate::ir::visit::walk;
use crate::ir::{Access, Expression, Operand, Origin, Program, Statement};
use crate::table::ByNumber;

/// An argument to which every access is the same operation on integers, whose order does not matter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scatter {
    /// The word that has its address.
    pub word: usize,
    /// The operation.
    pub op: Rmw,
    /// The type of its elements.
    pub ty: Type,
    /// Whether an item uses the number that it finds there.
    pub is_seen: bool,
}

/// The atomic arguments that a traced kernel uses, if all are such scatters.
pub fn scatters(program: &Program) -> Option<Vec<Scatter>> {
    let (region, mut is_used) = (&program.item.region, ByNumber::new(false));
    let mut note = |operand: &Operand| {
        if let Operand::Value(value) = operand {
            is_used.set(value.id, true);
        }
    };
    region.results.iter().for_each(&mut note);
    walk(&region.body, &mut |statement| {
        statement.operands(&mut note);
        (statement.region().iter()).for_each(|region| region.results.iter().for_each(&mut note));
    });

    let (mut found, mut are_all): (Vec<Scatter>, _) = (Vec::new(), true);
    walk(&region.body, &mut |statement| {
        let memory = statement
            .place()
            .map(|place| &program.memories[place.memory]);
        let Some(memory) = memory
            .filter(|memory| memory.access == Access::Atomic && memory.origin != Origin::Scratch)
        else {
            return;
        };
        let (&Statement::Let(value, Expression::Atomic(op, ..)), &Origin::Buffer(word)) =
            (statement, &memory.origin)
        else {
            are_all = false;
            return;
        };
        let (ty, is_seen) = (value.ty, is_used.get(value.id));
        are_all &= op.change().is_some() && ty.is_integer() && ty.size() == memory.element;
        are_all &= (found.iter()).all(|other| other.op == op || other.word != word);
        match found.iter_mut().find(|other| other.word == word) {
            Some(other) => other.is_seen |= is_seen,
            None => found.push(Scatter {
                word,
                op,
                ty,
                is_seen,
            }),
        }
    });
    are_all.then_some(found)
}
