//! Wraps the code of one item in the loops over a span, and specialises it on a layout.

use super::parameters::{ACCUMULATORS, COUNT, FIRST, POSITION, ROWS, SHEET, TOTAL};
use crate::ir::prim::Type;
use crate::ir::visit::walk_mut;
use crate::ir::{BLOCK, Builder, Expression, Operand, Origin, Region, Statement};
use crate::options::{Assumption, Form, Options};

/// Makes the program a routine with no code yet, and gives its parameters.
pub fn start_routine(builder: &mut Builder, region: &mut Region) -> Vec<Operand> {
    builder.program.rank = TOTAL;
    *region = Region {
        parameters: (0..TOTAL).map(|_| builder.value(Type::U64)).collect(),
        ..Region::default()
    };
    region
        .parameters
        .iter()
        .map(|&value| value.into())
        .collect()
}

/// Runs the pass.
pub fn run(builder: &mut Builder, region: &mut Region, options: &Options) {
    let (mut item, last) = (std::mem::take(region), builder.program.rank - 1);
    let (given, zero) = (start_routine(builder, region), Operand::size(0));
    let reducer = builder.program.reducer.take();
    let sink = reducer.map(|reducer| {
        (
            builder.memory(Origin::Parameter(SHEET), BLOCK * reducer.size),
            reducer,
        )
    });
    region.body = builder.nested(|b| {
        b.push(Statement::Checkpoint(zero));
        specialise(b, &mut item, &options.layout);
        let row = |b: &mut Builder, row: Operand| {
            let start = b.mul(row, given[COUNT]);
            let shift = b.add(given[POSITION], start);
            b.push(Statement::Checkpoint(start));
            b.count(
                (zero, given[COUNT]),
                1,
                options.form == Form::Lanes,
                |b, column| {
                    let position = b.add(start, column);
                    b.push(Statement::Checkpoint(position));
                    for axis in 0..=last {
                        let index = item.parameters[usize::from(options.axes.0[axis])];
                        let offset = [column, row].get(last - axis).copied().unwrap_or(zero);
                        let own = b.add(given[FIRST + axis], offset);
                        b.define(index, own);
                    }
                    b.block.append(&mut item.body);
                    if let Some((sheet, reducer)) = sink {
                        let (width, values) = (given[ACCUMULATORS], item.results);
                        b.push(Statement::Accumulate {
                            sheet,
                            first: zero,
                            shift,
                            width,
                            reducer,
                            values,
                        });
                    }
                },
            );
        };
        match last {
            0 => row(b, zero),
            _ => b.count((zero, given[ROWS]), 1, false, row),
        }
    });
}

/// Puts what is assumed in place of the words, and guards that it holds.
fn specialise(builder: &mut Builder, item: &mut Region, layout: &[Assumption]) {
    // A stride of 0 would part a load from the index that its check is on, and `hoist` relies on that tie.
    let layout = Vec::from_iter(
        layout
            .iter()
            .copied()
            .filter(|one| !matches!(one, Assumption::Is(_, 0))),
    );
    let mut is_used = vec![false; layout.len()];
    let assumed = |assumption: Assumption| match assumption {
        Assumption::Is(word, value) => {
            (word, Expression::copy(Operand::Constant(Type::U64, value)))
        }
        Assumption::Equals(word, other) => (word, Expression::Word(other)),
    };
    walk_mut(&mut item.body, &mut |statement| {
        if let Statement::Let(_, expression @ Expression::Word(_)) = statement
            && let Some(k) = layout
                .iter()
                .position(|&one| Expression::Word(assumed(one).0) == *expression)
        {
            (*expression, is_used[k]) = (assumed(layout[k]).1, true);
        }
    });
    for (&assumption, _) in layout.iter().zip(is_used).filter(|(_, is_used)| *is_used) {
        let (word, expression) = assumed(assumption);
        let (actual, expected) = (
            builder.compute(Expression::Word(word)),
            builder.compute(expression),
        );
        let holds = builder.eq(actual, expected);
        builder.push(Statement::Guard(holds));
    }
}
