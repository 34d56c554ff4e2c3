//! Numbers what a function names in order, so that equal code is equal.

use std::collections::HashMap;

use crate::ir::{Block, Function, Operand, Region, Statement, Value};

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
                _ => {
                    self.values(statement.parameters_mut());
                    statement.blocks_mut().for_each(|block| self.block(block));
                }
            }
            self.values(statement.defined_mut());
        }
    }
}
