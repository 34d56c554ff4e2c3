//! How deeply control flow nests, which compilers limit.
//!
//! Clang allows 256 levels, and an unoptimised wgpu overflows a 2 MiB stack at about 45. lavapipe
//! silently ignores conditions past 80, and to it all that follows an early exit is a level deeper.

use super::Emitter;
use isotach_compiler::ir::visit::can_fail;
use isotach_compiler::ir::{Program, Statement};

/// The deepest WGSL that keeps its structure. The entry and the helpers add up to 16 levels, and
/// lavapipe 32 more when it unrolls a loop that has a check.
const DEEPEST_WGSL: usize = 24;
/// The deepest C that keeps its structure.
const DEEPEST_C: usize = 64;
/// The deepest statement that keeps its structure inside flat code.
const SHALLOW: usize = 6;
/// The most loops around a statement in WGSL. Unlike branches, they cannot be made flat.
const MOST_LOOPS: usize = 24;

/// What a compiler sees of some statements.
#[derive(Default)]
struct Nesting {
    depth: usize,
    /// The labels outside them that they leave.
    leaves: Vec<usize>,
    fails: bool,
}

impl Nesting {
    fn has_exit(&self) -> bool {
        self.fails || !self.leaves.is_empty()
    }

    fn include(&mut self, inner: Self, levels_down: usize) {
        self.depth = self.depth.max(levels_down + inner.depth);
        self.leaves.extend(inner.leaves);
        self.fails |= inner.fails;
    }
}

impl Emitter<'_> {
    fn nesting(&self, block: &[Statement]) -> Nesting {
        let (mut whole, mut exits) = (Nesting::default(), 0);
        for statement in block {
            let own = self.own_nesting(statement);
            exits += usize::from(self.is_wgsl() && own.has_exit());
            whole.include(own, exits);
        }
        whole
    }

    fn own_nesting(&self, statement: &Statement) -> Nesting {
        let (mut own, functions) = (Nesting::default(), &self.program.functions);
        for block in statement.blocks() {
            own.include(self.nesting(block), 1);
        }
        let mut call = |function: usize, levels_down| {
            own.include(self.nesting(&functions[function].region.body), levels_down)
        };
        match statement {
            Statement::Call { function, .. } => call(*function, 0),
            Statement::TeamReduce { reducer, .. } => {
                call(reducer.identity, 1);
                call(reducer.join, 4);
            }
            Statement::Block { label, .. } | Statement::Loop { label, .. } => {
                own.leaves.retain(|left| left != label)
            }
            Statement::Break(label) => own.leaves.push(*label),
            Statement::If { .. } | Statement::TeamLoop { .. } => {}
            _ => own.fails = can_fail(std::slice::from_ref(statement), functions),
        }
        own
    }

    /// Whether a block has to be written [flat](super::flat).
    pub(super) fn is_deep(&self, block: &[Statement]) -> bool {
        let deepest = self.spell(DEEPEST_C, DEEPEST_C, DEEPEST_WGSL);
        self.nesting(block).depth > if self.flattens_all { 0 } else { deepest }
    }

    /// Whether a statement can keep its structure inside flat code.
    pub(super) fn is_shallow_and_closed(&self, statement: &Statement) -> bool {
        let own = self.own_nesting(statement);
        own.depth <= SHALLOW && !own.has_exit()
    }
}

fn loops(block: &[Statement]) -> usize {
    let own = |statement: &Statement| {
        let is_loop = matches!(statement, Statement::Loop { .. }) || statement.region().is_some();
        let inside = statement.blocks().map(|block| loops(block)).max();
        usize::from(is_loop) + inside.unwrap_or(0)
    };
    block.iter().map(own).max().unwrap_or(0)
}

/// Refuses loops that nest too deeply for WGSL.
pub fn check_loops(program: &Program) -> Result<(), String> {
    let all = program.all_functions();
    match all.map(|function| loops(&function.region.body)).max() {
        Some(depth) if depth > MOST_LOOPS => Err(format!(
            "its loops nest {depth} deep, and wgpu allows {MOST_LOOPS}"
        )),
        _ => Ok(()),
    }
}
