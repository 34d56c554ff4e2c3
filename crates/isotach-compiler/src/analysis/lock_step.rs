//! Finds the kernels whose items may wait for each other.
//!
//! Lanes leave a loop together. If one item holds a lock and its neighbour spins on it, the first
//! never gets to release it. So such items must run one after another.

use crate::ir::visit::any;
use crate::ir::{Access, Memory, Operand, Program, Statement};
use crate::table::ByNumber;

/// Whether some loop of a traced kernel ends on what an atomic access gives.
pub fn may_wait(program: &Program) -> bool {
    let (body, memories) = (&program.item.region.body, &program.memories[..]);
    if !any(body, &|statement| {
        matches!(statement, Statement::Loop { .. })
    }) || memories
        .iter()
        .all(|memory| memory.access != Access::Atomic)
    {
        return false;
    }
    let mut taint = Taint {
        memories,
        values: ByNumber::new(false),
        locals: vec![false; program.item.locals.len()],
        stored: vec![false; memories.len()],
        scopes: Vec::new(),
        has_grown: true,
        waits: false,
    };
    while std::mem::take(&mut taint.has_grown) && !taint.waits {
        taint.block(body, false);
    }
    taint.waits
}

/// All that depends on what an atomic access gives.
struct Taint<'a> {
    memories: &'a [Memory],
    values: ByNumber<bool>,
    locals: Vec<bool>,
    stored: Vec<bool>,
    /// The enclosing blocks and loops: each one's label, and whether it is a loop.
    scopes: Vec<(usize, bool)>,
    has_grown: bool,
    waits: bool,
}

impl Taint<'_> {
    fn has(&self, operand: &Operand) -> bool {
        matches!(operand, Operand::Value(value) if self.values.get(value.id))
    }

    /// `is_steered` says that whether the block runs at all depends on an atomic. Gives whether a
    /// break in it does.
    fn block(&mut self, block: &[Statement], mut is_steered: bool) -> bool {
        let mut breaks = false;
        for statement in block {
            let mut is_tainted = false;
            statement.operands(&mut |operand| is_tainted |= self.has(operand));
            let is_steered_here = is_steered || is_tainted;
            let written = match statement {
                Statement::Set(slot, _) => Some(&mut self.locals[slot.local]),
                Statement::Store(place, _) => Some(&mut self.stored[place.memory]),
                _ => None,
            };
            if let (Some(written @ false), true) = (written, is_steered_here) {
                (*written, self.has_grown) = (true, true);
            }
            is_tainted |= statement.slot().is_some_and(|slot| self.locals[slot.local]);
            is_tainted |= statement.place().is_some_and(|place| {
                self.stored[place.memory] || self.memories[place.memory].access == Access::Atomic
            });
            match statement {
                Statement::Break(label) if is_steered => {
                    let from = self.scopes.iter().position(|scope| scope.0 == *label);
                    let left = &self.scopes[from.unwrap_or(0)..];
                    self.waits |= left.iter().any(|scope| scope.1);
                    breaks = true;
                }
                Statement::Block { label, .. } | Statement::Loop { label, .. } => {
                    self.scopes.push((*label, statement.is_loop()))
                }
                _ => {}
            }
            // A loop that is entered or not on an atomic's word does not therefore wait, but one
            // around it does if it can be left from in there.
            let steers = is_steered_here && (!statement.is_loop() || statement.escapes());
            let mut inner_breaks = false;
            for block in statement.blocks() {
                inner_breaks |= self.block(block, steers);
                if is_steered_here && !steers {
                    self.taint_all(block);
                }
            }
            if let Statement::Block { .. } | Statement::Loop { .. } = statement {
                self.scopes.pop();
            }
            if inner_breaks && statement.escapes() {
                (is_steered, breaks) = (true, true);
            }
            let results = statement.region().map_or(&[][..], |region| &region.results);
            is_tainted |= results.iter().any(|result| self.has(result));
            for value in statement.defined() {
                self.values.set(value.id, is_tainted);
            }
        }
        breaks
    }

    /// Taints all that a block writes.
    fn taint_all(&mut self, block: &[Statement]) {
        crate::ir::visit::walk(block, &mut |statement| {
            let written = match statement {
                Statement::Set(slot, _) => &mut self.locals[slot.local],
                Statement::Store(place, _) => &mut self.stored[place.memory],
                _ => return,
            };
            self.has_grown |= !std::mem::replace(written, true);
        });
    }
}
