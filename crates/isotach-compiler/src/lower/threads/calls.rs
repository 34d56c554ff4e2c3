//! Inlines the functions that are small or can fail. The others stay functions, which keeps the source
//! short, and so no function that is printed can fail.

use crate::ir::visit::{can_fail, size};
use crate::ir::{Block, Builder, Operand, Region, Statement};

/// The most statements in a function that is inlined though it cannot fail.
const SMALL: usize = 16;

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region) {
    expand(builder, &mut region.body);
}

fn expand(builder: &mut Builder, block: &mut Block) {
    builder.rewrite_all(block, &mut |b, statement| match statement {
        Statement::Call {
            function,
            arguments,
            results,
        } => {
            for (result, given) in results.into_iter().zip(call(b, function, &arguments)) {
                b.define(result, given);
            }
        }
        _ => b.push(statement),
    });
}

/// Adds a call of a function, or its code, and gives its results.
pub fn call(b: &mut Builder, function: usize, arguments: &[Operand]) -> Vec<Operand> {
    let functions = &b.program.functions;
    let region = &functions[function].region;
    if size(&region.body) <= SMALL || can_fail(&region.body, functions) {
        let mut results = Vec::new();
        let mut code = b.nested(|b| results = b.inline(function, arguments));
        expand(b, &mut code);
        b.block.append(&mut code);
        return results;
    }
    let types = Vec::from_iter(region.results.iter().map(|result| result.ty()));
    let results = Vec::from_iter(types.into_iter().map(|ty| b.value(ty)));
    let given = results.iter().map(|&result| result.into()).collect();
    b.push(Statement::Call {
        function,
        arguments: arguments.to_vec(),
        results,
    });
    given
}
