//! How deeply a kernel's control flow nests, which WGSL's compilers limit.

use crate::ir::{Program, Statement};

/// wgpu's compiler overflows a 2 MiB stack at about 45 levels, and lavapipe goes wrong at about 80.
const DEEPEST: usize = 40;

fn depth(block: &[Statement]) -> usize {
    let inner = |statement: &Statement| match statement {
        Statement::If {
            then, otherwise, ..
        } => 1 + depth(then).max(depth(otherwise)),
        Statement::Block { body, .. } | Statement::Loop { body, .. } => 1 + depth(body),
        Statement::TeamLoop { region, .. } | Statement::TeamReduce { region, .. } => {
            1 + depth(&region.body)
        }
        _ => 0,
    };
    block.iter().map(inner).max().unwrap_or(0)
}

/// Refuses an item that nests too deeply.
pub fn check(program: &Program) -> Result<(), String> {
    match depth(&program.item.region.body) {
        ..=DEEPEST => Ok(()),
        depth => Err(format!(
            "its branches and loops nest {depth} deep, counting each `match` arm, and wgpu allows {DEEPEST}; \
             look the value up in a table, or split the `match`"
        )),
    }
}
