//! Finds the kernels that treat the ends of a row apart, as a stencil with its boundary does.

use std::collections::HashSet;

use crate::lang::prim::Binary;
use isotach_compiler::ir::visit::walk;
use isotach_compiler::ir::{Expression, Operand, Program, Statement};

/// A value or a local, by its number.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Name {
    Value(usize),
    Local(usize),
}

/// Whether a kernel branches on its last index, or clamps it or wraps it round. It is only a hint.
pub fn has_edges(program: &Program) -> bool {
    let region = &program.item.region;
    let last = region.parameters.last().map(|index| Name::Value(index.id));
    // The last index and what is a step away from it, the tests of those, and the arguments' words.
    let mut near: HashSet<Name> = last.into_iter().collect();
    let (mut tests, mut words, mut found) = (HashSet::new(), HashSet::new(), false);
    let has = |set: &HashSet<Name>, operand: &Operand| matches!(operand, Operand::Value(value) if set.contains(&Name::Value(value.id)));
    walk(&region.body, &mut |statement| match statement {
        Statement::If { condition, .. } => found |= has(&tests, condition),
        Statement::Set(slot, operand) => {
            for set in [&mut near, &mut tests] {
                if has(set, operand) {
                    set.insert(Name::Local(slot.local));
                }
            }
        }
        Statement::Let(value, expression) => {
            let name = Name::Value(value.id);
            let [is_near, is_test] = [&near, &tests].map(|set| {
                let mut uses = matches!(expression, Expression::Get(slot) if set.contains(&Name::Local(slot.local)));
                if !matches!(expression, Expression::Get(_)) {
                    expression.operands(&mut |operand| uses |= has(set, operand));
                }
                uses && !value.ty.is_float()
            });
            match expression {
                Expression::Word(_) => _ = words.insert(name),
                // A view's check chooses between two words where it may be tiles.
                Expression::Select(test, a, b) => {
                    found |= has(&tests, test) && !(has(&words, a) && has(&words, b))
                }
                Expression::Binary(Binary::Min | Binary::Max, ..) => found |= is_near,
                Expression::Binary(Binary::Rem, index, by) => {
                    found |= has(&near, index) && by.bits().is_none_or(|by| by > 32)
                }
                Expression::Compare(..) if is_near => _ = tests.insert(name),
                Expression::Binary(Binary::Add | Binary::Sub, ..)
                | Expression::Cast(..)
                | Expression::Get(_)
                    if is_near =>
                {
                    _ = near.insert(name)
                }
                Expression::Binary(..) | Expression::Unary(..) | Expression::Get(_) if is_test => {
                    _ = tests.insert(name)
                }
                _ => {}
            }
        }
        _ => {}
    });
    found
}

#[cfg(test)]
mod tests {
    use crate::prelude::*;

    #[kernel]
    fn near<const HOW: u8>([i, j]: [usize; 2], a: &View<f32, 2>, b: &mut View<f32, 2>) {
        let n = a.shape()[1];
        let column = match HOW {
            0 => j,
            1 if i > 0 => j / 2,
            2 => (i + j) % 2,
            3 if j as f32 * 0.5 > 9.0 => 0,
            4 => (j + 1) % n,
            5 => j.saturating_sub(1),
            6 if i > 0 && j + 1 < n => j + 1,
            7 => (j as i32 - 1).clamp(0, 1) as usize,
            _ => 1,
        };
        b[[j, i]] = a[[i, column]];
    }

    #[test]
    fn only_tests_clamps_and_wraps_of_the_last_index_are_edges() -> Result<()> {
        let stream = Device::open_with("reference", &Default::default())?.stream();
        let a = stream.zeros_nd([2, 2], Layout::RowMajor)?;
        let mut b = stream.zeros_nd([2, 2], Layout::RowMajor)?;
        macro_rules! launch {
            ($($how:literal)*) => { $(near::<$how>(&stream, [2, 2], &a, &mut b)?;)* };
        }
        launch!(0 1 2 3 4 5 6 7);
        let kernels = stream.device().kernels()?.into_iter();
        let found: Vec<_> = kernels
            .map(|kernel| super::has_edges(&(kernel.trace)().unwrap()))
            .collect();
        assert_eq!(found, [false, false, false, false, true, true, true, true]);
        Ok(())
    }
}
