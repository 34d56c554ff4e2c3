//! Removes what has no effect, and numbers the rest in order, so that equal code is equal.

use std::collections::{HashMap, HashSet};

use super::program::{Block, Expression, Function, Operand, Region, Statement, Value};
use super::visit::can_fail;

/// Removes the values and locals that nothing needs.
pub fn sweep(function: &mut Function, functions: &[Function]) {
    let mut needs = Needs {
        functions,
        values: HashSet::new(),
        locals: HashSet::new(),
    };
    function
        .region
        .results
        .iter()
        .for_each(|result| needs.note(result));
    // A loop can carry a need back to a statement that has been passed, but only through a local.
    loop {
        let locals = needs.locals.len();
        needs.block(&function.region.body);
        if needs.locals.len() == locals {
            break;
        }
    }
    needs.prune(&mut function.region.body);
}

struct Needs<'a> {
    functions: &'a [Function],
    values: HashSet<usize>,
    locals: HashSet<usize>,
}

impl Needs<'_> {
    fn note(&mut self, operand: &Operand) {
        if let Operand::Value(value) = operand {
            self.values.insert(value.id);
        }
    }

    /// Whether a statement is needed, whatever is inside it.
    fn is_needed(&self, statement: &Statement) -> bool {
        let is_used = statement
            .defined()
            .iter()
            .any(|value| self.values.contains(&value.id));
        match statement {
            Statement::Let(_, expression) => {
                is_used || matches!(expression, Expression::Atomic(..))
            }
            Statement::Set(slot, _) => self.locals.contains(&slot.local),
            Statement::Call { .. } => {
                is_used || can_fail(std::slice::from_ref(statement), self.functions)
            }
            Statement::If { .. } | Statement::Block { .. } | Statement::TeamLoop { .. } => false,
            _ => true,
        }
    }

    /// Notes what a block needs, and says whether any of it is needed.
    fn block(&mut self, block: &Block) -> bool {
        let mut any = false;
        for statement in block.iter().rev() {
            statement
                .region()
                .iter()
                .flat_map(|region| &region.results)
                .for_each(|result| self.note(result));
            let holds_needed = statement
                .blocks()
                .fold(false, |any, block| self.block(block) | any);
            if holds_needed || self.is_needed(statement) {
                any = true;
                statement.operands(&mut |operand| self.note(operand));
                if let Statement::Let(_, Expression::Get(slot)) = statement {
                    self.locals.insert(slot.local);
                }
            }
        }
        any
    }

    fn prune(&self, block: &mut Block) {
        block.retain_mut(|statement| {
            statement.blocks_mut().for_each(|block| self.prune(block));
            self.is_needed(statement) || statement.blocks().any(|block| !block.is_empty())
        });
    }
}

/// Numbers values, locals and labels from 0, in the order in which they first appear.
pub fn renumber(function: &mut Function) {
    let mut numbers = Numbers::default();
    numbers.region(&mut function.region);
    let mut order: Vec<(usize, usize)> = numbers
        .locals
        .into_iter()
        .map(|(old, new)| (new, old))
        .collect();
    order.sort_unstable();
    function.locals = order
        .into_iter()
        .map(|(_, old)| function.locals[old])
        .collect();
}

#[derive(Default)]
struct Numbers {
    values: HashMap<usize, usize>,
    locals: HashMap<usize, usize>,
    labels: HashMap<usize, usize>,
}

fn translate(numbers: &mut HashMap<usize, usize>, number: &mut usize) {
    let next = numbers.len();
    *number = *numbers.entry(*number).or_insert(next);
}

impl Numbers {
    fn values(&mut self, values: &mut [Value]) {
        values
            .iter_mut()
            .for_each(|value| translate(&mut self.values, &mut value.id));
    }

    fn operand(&mut self, operand: &mut Operand) {
        if let Operand::Value(value) = operand {
            translate(&mut self.values, &mut value.id);
        }
    }

    fn region(&mut self, region: &mut Region) {
        self.values(&mut region.parameters);
        self.block(&mut region.body);
        region
            .results
            .iter_mut()
            .for_each(|result| self.operand(result));
    }

    fn block(&mut self, block: &mut Block) {
        for statement in block {
            statement.operands_mut(&mut |operand| self.operand(operand));
            if let Some(slot) = statement.slot_mut() {
                translate(&mut self.locals, &mut slot.local);
            }
            if let Statement::Block { label, .. }
            | Statement::Loop { label, .. }
            | Statement::Break(label) = statement
            {
                translate(&mut self.labels, label);
            }
            match statement {
                Statement::TeamLoop { region, .. } | Statement::TeamReduce { region, .. } => {
                    self.region(region)
                }
                _ => statement.blocks_mut().for_each(|block| self.block(block)),
            }
            self.values(statement.defined_mut());
        }
    }
}
