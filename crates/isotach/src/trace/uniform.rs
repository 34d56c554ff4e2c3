//! Proves that an offset or a stride is one number throughout a launch.
//!
//! The macro has compared their text. But a name can mean two things in one kernel, and an operator can
//! be overloaded, so the tracer compares how they are computed.

use std::collections::HashMap;

use super::builder::{Handle, Trace};
use super::draft::Draft;
use crate::lang::fault::{Flow, Site};
use isotach_compiler::ir::{Access, Expression, Memory, Operand};

/// The offsets and strides that have been seen, and all that they are computed from.
#[derive(Default)]
pub struct Uniforms {
    /// For each value, the first that was computed in the same way from the launch's arguments.
    firsts: HashMap<Operand, Operand>,
    expressions: HashMap<Expression, Operand>,
    named: HashMap<u64, Operand>,
}

impl Uniforms {
    /// The first operand that surely equals this one, unless it may differ from item to item.
    fn first(&mut self, operand: Operand, draft: &Draft, memories: &[Memory]) -> Option<Operand> {
        if operand.bits().is_some() {
            return Some(operand);
        } else if let Some(&first) = self.firsts.get(&operand) {
            return Some(first);
        }
        let mut expression = draft.definition(operand)?;
        let mut is_uniform = match expression {
            Expression::Load(_, place) => memories[place.memory].access == Access::Read,
            other => other.is_pure(),
        };
        expression.operands_mut(&mut |part| match self.first(*part, draft, memories) {
            Some(first) => *part = first,
            None => is_uniform = false,
        });
        let first = is_uniform.then(|| *self.expressions.entry(expression).or_insert(operand))?;
        self.firsts.insert(operand, first);
        Some(first)
    }
}

impl Trace {
    #[inline(never)]
    pub(super) fn prove_uniform(&mut self, name: u64, x: &Handle, site: &Site) -> Flow<()> {
        let (operand, Site { file, line, text }) = (self.operand(x), site);
        if !self.draft.is_reached() {
            return Ok(());
        }
        let flaw = match self.uniforms.first(operand, &self.draft, &self.memories) {
            Some(first) if *self.uniforms.named.entry(name).or_insert(first) == first => {
                return Ok(());
            }
            Some(_) => "is spelt as in another access, but is another number",
            None => "may differ from item to item",
        };
        Err(self.stop(format!(
            "an offset or a stride in `{text}`, at {file}:{line}, {flaw}; compute it on the host, and pass it as a parameter"
        )))
    }
}
