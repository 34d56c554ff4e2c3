//! Inlining.
//!
//! A call that a function makes under a condition, as `sin` does for a huge angle, is rare and
//! stays a call unless it can fail. All other calls are replaced by their functions' code.

use crate::ir::visit::{any, can_fail};
use crate::ir::{Block, Builder, Operand, Region, Statement};

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region) {
    expand(builder, &mut region.body, Within::Item);
}

/// Leaves no call at all.
pub fn everything(builder: &mut Builder, region: &mut Region) {
    expand(builder, &mut region.body, Within::Subroutine);
}

/// Adds the code of a function, with that of its usual calls, and gives its results.
pub fn call(builder: &mut Builder, function: usize, arguments: &[Operand]) -> Vec<Operand> {
    replace(builder, function, arguments, Within::Function)
}

fn replace(
    builder: &mut Builder,
    function: usize,
    arguments: &[Operand],
    within: Within,
) -> Vec<Operand> {
    let mut results = Vec::new();
    let mut code = builder.nested(|builder| results = builder.inline(function, arguments));
    expand(builder, &mut code, within);
    builder.block.append(&mut code);
    results
}

#[derive(Clone, Copy, PartialEq)]
enum Within {
    Item,
    Function,
    ArmOfFunction,
    Subroutine,
}

fn expand(builder: &mut Builder, block: &mut Block, within: Within) {
    if !any(block, &|statement| {
        matches!(statement, Statement::Call { .. })
    }) {
        return;
    }
    builder.rewrite(block, &mut |builder, mut statement| {
        let Statement::Call {
            function,
            arguments,
            results,
        } = &statement
        else {
            let is_arm = within == Within::Function && matches!(statement, Statement::If { .. });
            let within = if is_arm {
                Within::ArmOfFunction
            } else {
                within
            };
            statement
                .blocks_mut()
                .for_each(|block| expand(builder, block, within));
            return builder.push(statement);
        };
        let functions = &builder.program.functions;
        if within == Within::ArmOfFunction
            && !can_fail(&functions[*function].region.body, functions)
        {
            return builder.push(statement);
        }
        let within = if within == Within::Item {
            Within::Function
        } else {
            within
        };
        let given = replace(builder, *function, arguments, within);
        for (&result, operand) in results.iter().zip(given) {
            builder.define(result, operand);
        }
    });
}
