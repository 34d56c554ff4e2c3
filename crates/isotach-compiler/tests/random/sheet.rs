//! What a reduction's sheet should hold, and the test of the routines that join sheets.

use fastrand::Rng;
use isotach_compiler::ir::fault::Fault;
use isotach_compiler::ir::interpret::{Bits, Interpreter};
use isotach_compiler::ir::{ACCUMULATORS, BLOCK, Leaf, Reducer};
use isotach_compiler::{Compiled, Outcome};

use crate::launch::Machine;
use crate::numbers::Column;
use crate::numbers::compare;

/// The layout of a sheet, which has an array for each leaf.
pub struct Sheet<'a> {
    reducer: &'a Reducer,
    pub columns: Vec<Column>,
}

impl<'a> Sheet<'a> {
    pub fn of(reducer: &'a Reducer) -> Self {
        let column = |&Leaf { offset, ty }| Column {
            leaf: Leaf {
                offset: offset * BLOCK,
                ty,
            },
            step: ty.size(),
            count: BLOCK,
        };
        let columns = reducer.leaves.iter().map(column).collect();
        Self { reducer, columns }
    }

    /// One with random values in every slot.
    pub fn random(&self, rng: &mut Rng) -> Vec<u8> {
        let mut bytes = vec![0; BLOCK * self.reducer.size];
        (self.columns.iter()).for_each(|column| column.fill(rng, &mut bytes));
        bytes
    }

    fn get(&self, bytes: &[u8], slot: usize) -> Bits {
        (self.columns.iter())
            .map(|column| column.get(bytes, slot))
            .collect()
    }

    /// Stores values in a slot, or joins them on the right of what it has.
    fn put(
        &self,
        interpreter: &mut Interpreter,
        bytes: &mut [u8],
        (slot, joins): (usize, bool),
        mut values: Bits,
    ) -> Result<(), Fault> {
        if joins {
            values = interpreter.reduce(self.reducer, &[self.get(bytes, slot), values])?;
        }
        (self.columns.iter().zip(values)).for_each(|(column, bits)| column.set(bytes, slot, bits));
        Ok(())
    }

    /// Hands over the values of a position, where a block has `width` accumulators.
    pub fn accumulate(
        &self,
        interpreter: &mut Interpreter,
        bytes: &mut [u8],
        (position, width): (usize, usize),
        values: Bits,
    ) -> Result<(), Fault> {
        let slot = position / BLOCK * ACCUMULATORS + position % width;
        self.put(
            interpreter,
            bytes,
            (slot, position % BLOCK >= width),
            values,
        )
    }

    /// Compares the two routines of [`Kernel::joins`](isotach_compiler::Kernel::joins) with the interpreter.
    pub fn test_joins(
        &self,
        machine: &mut Machine,
        interpreter: &mut Interpreter,
        [join, finish]: &[Compiled; 2],
        rng: &mut Rng,
    ) -> Result<(), String> {
        let (mut left, right, is_tree) = (self.random(rng), self.random(rng), rng.bool());
        let (into, from, count, pairs) = match is_tree {
            true => {
                let apart = ACCUMULATORS << rng.u32(..4);
                let pairs = rng.usize(..=BLOCK / apart / 2);
                (
                    0,
                    apart,
                    rng.usize(1..=2 * ACCUMULATORS).min(ACCUMULATORS),
                    pairs,
                )
            }
            false => {
                let (into, count) = (rng.usize(..=BLOCK - ACCUMULATORS), rng.usize(..100));
                (
                    into,
                    BLOCK - count - rng.usize(..2) * rng.usize(..400),
                    count,
                    1,
                )
            }
        };
        let [sheet, other] = [0, 1].map(|k| machine.fill(k, [&left, &right][k], rng.bool()));
        let other = if is_tree { sheet } else { other };
        let parameters = [sheet, into, other, from, count, pairs];
        let outcome = machine.call(join, 0, &parameters, rng.bool())?;
        for offset in (0..pairs).map(|pair| 2 * pair * from.wrapping_sub(into)) {
            for k in 0..count {
                let values = self.get(if is_tree { &left } else { &right }, from + offset + k);
                let slot = into + offset + k % ACCUMULATORS;
                (self.put(interpreter, &mut left, (slot, true), values)).expect("it cannot fail");
            }
        }
        let report = |outcome, given: &[usize], result: Result<(), String>| {
            let result = result.and(match outcome {
                Outcome::Done => Ok(()),
                _ => Err(format!("{outcome:?}")),
            });
            result.map_err(|flaw| format!("joining {given:?}: {flaw}"))
        };
        let result = compare(&left, machine.arenas[0].bytes(), &self.columns, &|_| true);
        report(outcome, &parameters[1..], result)?;

        let filled = rng.usize(..3 * ACCUMULATORS / 2).min(ACCUMULATORS);
        let values: Vec<Bits> = (0..filled).map(|slot| self.get(&right, slot)).collect();
        let total = (interpreter.reduce(self.reducer, &values)).expect("it cannot fail");
        let mut expected = vec![0; self.reducer.size];
        let [sheet, result] = [0, 1].map(|k| machine.fill(k, [&right, &expected][k], rng.bool()));
        let outcome = machine.call(finish, 0, &[sheet, filled, result], rng.bool())?;
        let columns = Column::of_structs(&self.reducer.leaves, self.reducer.size, 1);
        (columns.iter().zip(total)).for_each(|(column, bits)| column.set(&mut expected, 0, bits));
        let result = compare(&expected, machine.arenas[1].bytes(), &columns, &|_| true);
        report(outcome, &[filled], result)
    }
}
