//! Finds the kernels whose items may wait for each other.
//!
//! Lanes leave a loop together. If one item holds a lock and its neighbour spins on it, the first
//! never gets to release it. So such items must run one after another.

use crate::ir::prim::Rmw;
use crate::ir::visit::{any, walk};
use crate::ir::{Access, Expression, Memory, Operand, Program, Statement};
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

/// Whether a traced kernel has a loop that only another item can end, since it
/// asks the same of the same atomics in every turn. A loop that retries an update does not.
pub fn spins(program: &Program) -> bool {
    let is_spin = |body: &[Statement]| {
        let (mut is_set, mut changes) = (ByNumber::new(false), ByNumber::new(false));
        walk(body, &mut |statement| {
            if let Statement::Set(slot, _) = statement {
                is_set.set(slot.local, true);
            }
        });
        let (mut asks, mut moves_on) = (false, false);
        walk(body, &mut |statement| {
            let has_changed =
                |operand| matches!(operand, Operand::Value(value) if changes.get(value.id));
            let access = statement
                .place()
                .map(|place| program.memories[place.memory].access);
            if let (Statement::Let(..), Some(place), Some(Access::Atomic)) =
                (statement, statement.place(), access)
            {
                asks = true;
                moves_on |= has_changed(place.element);
            }
            if let Statement::Let(_, Expression::Atomic(rmw, _, _, expected)) = *statement {
                moves_on |= rmw == Rmw::Add || rmw == Rmw::CompareExchange && has_changed(expected);
            }
            let mut differs = access.is_some_and(|access| access != Access::Read)
                || statement.slot().is_some_and(|slot| is_set.get(slot.local));
            statement.operands(&mut |operand| differs |= has_changed(*operand));
            statement
                .defined()
                .iter()
                .for_each(|value| changes.set(value.id, differs));
        });
        asks && !moves_on
    };
    any(
        &program.item.region.body,
        &|statement| matches!(statement, Statement::Loop { body, .. } if is_spin(body)),
    ) && may_wait(program)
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
