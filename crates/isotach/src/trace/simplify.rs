//! Tidies a traced function, with what is known only once all of it has been seen.

use std::collections::{HashMap, HashSet};

use crate::lang::prim::Compare;
use isotach_compiler::ir::fold::{fold, look_up};
use isotach_compiler::ir::visit::{any, walk};
use isotach_compiler::ir::{
    Block, Expression, Function, Local, Memory, Operand, Origin, Statement, Value,
};
use isotach_compiler::opt::{remove_dead_code, renumber};

/// The most arms that early exits from one block are nested into, since compilers limit nesting.
const DEEPEST: usize = 8;

/// Tidies a function that may call `functions` and read `memories`.
pub fn simplify(function: &mut Function, functions: &[Function], memories: &[Memory]) {
    let region = &mut function.region;
    let mut pass = Pass {
        locals: &function.locals,
        memories,
        assigned: vec![Vec::new(); function.locals.len()],
        choices: HashMap::new(),
        fixed: HashMap::new(),
        replaced: HashMap::new(),
    };
    walk(&region.body, &mut |statement| match *statement {
        Statement::Set(slot, value) => pass.assigned[slot.local].push(value),
        Statement::Let(value, choice @ (Expression::Get(_) | Expression::Select(..))) => {
            _ = pass.choices.insert(value, choice)
        }
        _ => {}
    });
    pass.block(&mut region.body);
    region
        .results
        .iter_mut()
        .for_each(|result| pass.replace(result));
    // The sanitizer must see a load even if nothing uses it.
    if !super::lines::are_kept() {
        remove_dead_code(&mut function.region, functions);
    }
    renumber(function);
}

struct Pass<'a> {
    locals: &'a [Local],
    memories: &'a [Memory],
    /// All that is ever assigned to each local.
    assigned: Vec<Vec<Operand>>,
    /// The values that are always one of some other operands.
    choices: HashMap<Value, Expression>,
    /// The locals that never change, and what they hold.
    fixed: HashMap<usize, Operand>,
    replaced: HashMap<Value, Operand>,
}

impl Pass<'_> {
    fn replace(&self, operand: &mut Operand) {
        if let Operand::Value(value) = operand
            && let Some(&other) = self.replaced.get(value)
        {
            *operand = other;
        }
    }

    /// Whether an operand may equal a constant. This finds the memories that a slice can be.
    fn may_be(&self, operand: Operand, constant: Operand) -> bool {
        let (mut pending, mut seen) = (vec![operand], HashSet::new());
        while let Some(operand) = pending.pop() {
            match operand {
                Operand::Constant(..) if operand == constant => return true,
                Operand::Value(value) if seen.insert(value) => match self.choices.get(&value) {
                    Some(Expression::Get(slot)) => pending.extend(&self.assigned[slot.local]),
                    Some(&Expression::Select(_, a, b)) => pending.extend([a, b]),
                    _ => return true,
                },
                _ => {}
            }
        }
        false
    }

    fn equivalent(&self, value: Value, expression: &Expression) -> Option<Operand> {
        fold(value.ty, expression).or_else(|| match *expression {
            Expression::Get(slot) => self.fixed.get(&slot.local).copied(),
            Expression::Compare(Compare::Eq, a, b) if b.bits().is_some() && !a.ty().is_float() => {
                (!self.may_be(a, b)).then_some(Operand::truth(false))
            }
            Expression::Load(ty, place) => match &self.memories[place.memory].origin {
                Origin::Table(table) => Some(Operand::Constant(
                    ty,
                    look_up(table, ty, &place, place.element.bits()?).unwrap_or(0),
                )),
                _ => None,
            },
            _ => None,
        })
    }

    fn block(&mut self, block: &mut Block) {
        for statement in std::mem::take(block) {
            if !matches!(block.last(), Some(Statement::Break(_))) {
                self.statement(statement, block);
            }
        }
    }

    /// Adds what a statement becomes to a block.
    fn statement(&mut self, mut statement: Statement, into: &mut Block) {
        statement.operands_mut(&mut |operand| self.replace(operand));
        statement.blocks_mut().for_each(|block| self.block(block));
        if let Some(slot) = statement.slot_mut()
            && let Some(index) = slot.index.bits()
        {
            // An index past the end is behind a check that fails.
            let last = self.locals[slot.local].length - 1;
            (slot.first, slot.index) = (
                slot.first.saturating_add(index as usize).min(last),
                Operand::size(0),
            );
        }
        match &mut statement {
            Statement::Let(value, expression) => {
                if let Some(operand) = self.equivalent(*value, expression) {
                    self.replaced.insert(*value, operand);
                    return;
                }
            }
            Statement::Set(slot, value)
                if self.locals[slot.local].length == 1 && self.assigned[slot.local].len() == 1 =>
            {
                self.fixed.insert(slot.local, *value);
                return;
            }
            Statement::Check {
                holds: Operand::Constant(_, 1),
                ..
            } => return,
            Statement::If {
                condition: Operand::Constant(_, holds),
                then,
                otherwise,
            } => {
                return into.append(if *holds != 0 { then } else { otherwise });
            }
            Statement::Loop { label, body } if body[..] == [Statement::Break(*label)] => return,
            Statement::Block { label, body } => {
                drop_final_breaks(body, *label, DEEPEST);
                if !any(body, &|inner| *inner == Statement::Break(*label)) {
                    return into.append(body);
                }
            }
            Statement::TeamReduce { region, .. } => region
                .results
                .iter_mut()
                .for_each(|result| self.replace(result)),
            _ => {}
        }
        into.push(statement);
    }
}

/// Rewrites `if c { a; break } b` as `if c { a } else { b }`, in a block whose end is the label's.
fn drop_final_breaks(block: &mut Block, label: usize, depth: usize) {
    let leaves = |arm: &Block| arm.last() == Some(&Statement::Break(label));
    let is_exit = |statement: &Statement| matches!(statement, Statement::If { then, otherwise, .. } if leaves(then) || leaves(otherwise));
    if let Some(exit) = block.iter().position(is_exit).filter(|_| depth > 0) {
        let rest = block.split_off(exit + 1);
        let staying = block[exit]
            .blocks_mut()
            .find(|arm| !matches!(arm.last(), Some(Statement::Break(_))));
        if let Some(arm) = staying {
            arm.extend(rest);
        }
    }
    match block.last_mut() {
        Some(Statement::Break(target)) if *target == label => _ = block.pop(),
        Some(last @ Statement::If { .. }) => last
            .blocks_mut()
            .for_each(|arm| drop_final_breaks(arm, label, depth.saturating_sub(1))),
        _ => {}
    }
}
