//! Turns the initial value of a large local array, which the tracer writes element by element, into a loop.

use crate::ir::{Block, Builder, Operand, Region, Slot, Statement};

/// A shorter run may belong to an array that [`split_arrays`](super::split_arrays) can take apart.
const SHORTEST: usize = 100;

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region) {
    if builder
        .locals()
        .iter()
        .any(|local| local.length >= SHORTEST)
    {
        roll(builder, &mut region.body);
    }
}

/// Writes of one value to consecutive elements of a local.
struct Run {
    slot: Slot,
    value: Operand,
    length: usize,
}

fn roll(builder: &mut Builder, block: &mut Block) {
    // An array of structs fills several locals in turns.
    let mut runs: Vec<Run> = Vec::new();
    *block = builder.nested(|builder| {
        for mut statement in std::mem::take(block) {
            match statement {
                Statement::Set(slot, value)
                    if slot.index.bits() == Some(0)
                        && builder.locals()[slot.local].length >= SHORTEST =>
                {
                    let at = runs.iter().position(|run| run.slot.local == slot.local);
                    match at.map(|at| (at, &mut runs[at])) {
                        Some((_, run))
                            if run.value == value && run.slot.first + run.length == slot.first =>
                        {
                            run.length += 1;
                            continue;
                        }
                        Some((at, _)) => write(builder, runs.swap_remove(at)),
                        None => {}
                    }
                    runs.push(Run {
                        slot,
                        value,
                        length: 1,
                    });
                }
                _ => {
                    runs.drain(..).for_each(|run| write(builder, run));
                    statement
                        .blocks_mut()
                        .for_each(|block| roll(builder, block));
                    builder.push(statement);
                }
            }
        }
        runs.drain(..).for_each(|run| write(builder, run));
    });
}

fn write(
    builder: &mut Builder,
    Run {
        slot,
        value,
        length,
    }: Run,
) {
    if length < SHORTEST {
        for first in slot.first..slot.first + length {
            builder.push(Statement::Set(Slot { first, ..slot }, value));
        }
    } else {
        let range = (Operand::size(0), Operand::size(length));
        builder.count(range, 1, false, |builder, index| {
            builder.push(Statement::Set(Slot { index, ..slot }, value))
        });
    }
}
