//! A twin's variables, and how they become locals.
//!
//! A twin's array is a separate variable for each leaf. They are declared together, so among the
//! variables of one type, those of one field are evenly spaced. An index that is not a constant
//! therefore joins a run of neighbours into one local, which is indexed in one step. What it picks
//! is an [`Element`], which can be indexed in turn, so `a[p][q]` copies no row.

use std::collections::HashMap;

use super::draft::Draft;
use crate::lang::prim::{Binary, Type};
use isotach_compiler::ir::visit::walk_mut;
use isotach_compiler::ir::{Expression, Local, Operand, Slot, Statement};

struct Variable {
    ty: Type,
    /// Its place among those of its type.
    rank: usize,
    /// Whether it is in the same local as the one before it.
    is_joined: bool,
    has_changed: bool,
    /// What it holds, and the scope and the loop in which that was so.
    holds: Option<(Operand, usize, usize)>,
}

/// Whichever of some variables an index picks. It is read and assigned as they are.
#[derive(PartialEq)]
pub struct Element {
    /// The first that it can be.
    first: usize,
    /// How many places after that one it is, among those of its type.
    offset: Operand,
    /// The spacing and the length of each array that it has been picked from.
    axes: Vec<(usize, usize)>,
}

/// What can be assigned.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    /// The variable with this number.
    Variable(usize),
    /// The [`Element`] with this number.
    Element(usize),
}

/// A function's variables. Until [`Variables::assign_locals`], slots name these.
#[derive(Default)]
pub struct Variables {
    all: Vec<Variable>,
    by_type: HashMap<Type, Vec<usize>>,
    elements: Vec<Element>,
    /// Arrays of values that have been copied to variables: the first of those, and their scope.
    copies: HashMap<Vec<Operand>, (usize, usize)>,
}

impl Variables {
    fn add(&mut self, ty: Type) -> usize {
        let peers = self.by_type.entry(ty).or_default();
        self.all.push(Variable {
            ty,
            rank: peers.len(),
            is_joined: false,
            has_changed: false,
            holds: None,
        });
        peers.push(self.all.len() - 1);
        self.all.len() - 1
    }

    /// Whether a target may have been assigned since it was declared.
    pub fn has_changed(&self, target: Target) -> bool {
        match target {
            Target::Variable(variable) => self.all[variable].has_changed,
            Target::Element(_) => true,
        }
    }

    /// Whether two targets are surely the same variable.
    pub fn are_one(&self, a: Target, b: Target) -> bool {
        match (a, b) {
            (Target::Element(a), Target::Element(b)) => self.elements[a] == self.elements[b],
            _ => a == b,
        }
    }

    /// The first variable that a target can be, and its offset and axes from there.
    fn locate(&self, target: Target) -> (usize, Operand, &[(usize, usize)]) {
        match target {
            Target::Variable(variable) => (variable, Operand::size(0), &[]),
            Target::Element(element) => {
                let element = &self.elements[element];
                (element.first, element.offset, &element.axes)
            }
        }
    }

    fn slot(&self, target: Target) -> Slot {
        let (first, index, _) = self.locate(target);
        Slot {
            index,
            ..Slot::whole(first)
        }
    }

    /// Notes that each variable that a target can be may have changed.
    fn forget(&mut self, target: Target) {
        let (first, _, axes) = self.locate(target);
        let Variable { ty, rank, .. } = self.all[first];
        let ranks = axes.iter().fold(vec![rank], |ranks, &(stride, count)| {
            let along = |rank| (0..count).map(move |k| rank + k * stride);
            ranks.into_iter().flat_map(along).collect()
        });
        let peers = &self.by_type[&ty];
        for rank in ranks {
            let variable = &mut self.all[peers[rank]];
            (variable.has_changed, variable.holds) = (true, None);
        }
    }

    /// Puts evenly spaced variables in one local, and gives their spacing.
    fn join(&mut self, variables: &[usize]) -> Option<usize> {
        let rank = |k: usize| self.all[variables[k]].rank;
        let (first, last) = (rank(0), rank(variables.len() - 1));
        let stride = last.checked_sub(first)? / (variables.len() - 1).max(1);
        if !(0..variables.len()).all(|k| rank(k) == first + k * stride) {
            return None;
        }
        for &variable in &self.by_type[&self.all[variables[0]].ty][first + 1..last + 1] {
            self.all[variable].is_joined = true;
        }
        Some(stride)
    }

    /// Gives the locals, and points the body's slots at them.
    pub fn assign_locals(&self, body: &mut [Statement]) -> Vec<Local> {
        let mut locals: Vec<Local> = Vec::new();
        let mut homes: Vec<(usize, usize)> = Vec::new();
        for variable in &self.all {
            let local = if variable.is_joined {
                homes[self.by_type[&variable.ty][variable.rank - 1]].0
            } else {
                locals.push(Local {
                    ty: variable.ty,
                    length: 0,
                });
                locals.len() - 1
            };
            homes.push((local, locals[local].length));
            locals[local].length += 1;
        }
        walk_mut(body, &mut |statement| {
            if let Some(slot) = statement.slot_mut() {
                (slot.local, slot.first) = homes[slot.local];
            }
        });
        locals
    }
}

impl Draft {
    fn remember(&mut self, variable: usize, value: Operand) {
        // Where no item gets, nothing was written.
        if self.is_reached() {
            let scope = self.scope();
            self.variables.all[variable].holds = Some((value, scope.id, scope.innermost_loop));
        }
    }

    /// A new variable that holds the value.
    pub fn declare(&mut self, value: Operand) -> usize {
        let variable = self.variables.add(value.ty());
        self.push(Statement::Set(Slot::whole(variable), value));
        self.remember(variable, value);
        variable
    }

    /// What a target holds now.
    pub fn read(&mut self, target: Target) -> Operand {
        if let Target::Variable(variable) = target {
            return self.get(variable);
        }
        let slot = self.variables.slot(target);
        self.evaluate(self.variables.all[slot.local].ty, Expression::Get(slot))
    }

    /// Assigns to a target.
    pub fn write(&mut self, target: Target, value: Operand) {
        if let Target::Variable(variable) = target {
            return self.set(variable, value);
        }
        self.push(Statement::Set(self.variables.slot(target), value));
        self.variables.forget(target);
    }

    /// What a variable holds now.
    pub fn get(&mut self, variable: usize) -> Operand {
        let Variable { ty, holds, .. } = self.variables.all[variable];
        // Inside a loop that has opened since, a later statement may yet assign to it.
        if let Some((value, scope, innermost_loop)) = holds
            && self.is_open(scope)
            && self.scope().innermost_loop == innermost_loop
        {
            return value;
        }
        let value = self.evaluate(ty, Expression::Get(Slot::whole(variable)));
        self.remember(variable, value);
        value
    }

    /// Assigns to a variable.
    pub fn set(&mut self, variable: usize, value: Operand) {
        self.variables.all[variable].has_changed = true;
        self.push(Statement::Set(Slot::whole(variable), value));
        self.remember(variable, value);
    }

    /// `targets[index]`, if they are evenly spaced.
    pub fn element(&mut self, targets: &[Target], index: Operand) -> Option<Target> {
        if let Some(k) = index.bits() {
            // An index past the end is behind a check that fails.
            return Some(targets[(k as usize).min(targets.len() - 1)]);
        }
        let (first, offset, axes) = self.variables.locate(targets[0]);
        let firsts = targets.iter().map(|&target| {
            let (first, own_offset, own_axes) = self.variables.locate(target);
            ((own_offset, own_axes) == (offset, axes)).then_some(first)
        });
        let (firsts, mut axes) = (firsts.collect::<Option<Vec<_>>>()?, axes.to_vec());
        let stride = self.variables.join(&firsts)?;
        axes.push((stride, targets.len()));
        let offset = self.offset(offset, index, stride);
        self.variables.elements.push(Element {
            first,
            offset,
            axes,
        });
        Some(Target::Element(self.variables.elements.len() - 1))
    }

    /// `start + index * stride`.
    pub fn offset(&mut self, start: Operand, index: Operand, stride: usize) -> Operand {
        let product = Expression::Binary(Binary::Mul, index, Operand::size(stride));
        let product = self.compute(Type::U64, product);
        self.compute(Type::U64, Expression::Binary(Binary::Add, start, product))
    }

    /// `values[index]`, from a copy that is made once, as far out as all of them are known.
    pub fn get_copied(&mut self, values: Vec<Operand>, index: Operand) -> Operand {
        let ty = values[0].ty();
        let first = match self.variables.copies.get(&values) {
            Some(&(first, scope)) if self.is_open(scope) => first,
            _ => {
                let depth = values
                    .iter()
                    .map(|&value| self.depth(value))
                    .max()
                    .unwrap_or(0);
                let first = self.variables.all.len();
                for &value in &values {
                    let variable = self.variables.add(ty);
                    self.variables.all[variable].is_joined = variable > first;
                    self.scopes[depth]
                        .body
                        .push(Statement::Set(Slot::whole(variable), value));
                }
                self.variables
                    .copies
                    .insert(values, (first, self.scopes[depth].id));
                first
            }
        };
        self.evaluate(
            ty,
            Expression::Get(Slot {
                index,
                ..Slot::whole(first)
            }),
        )
    }
}
