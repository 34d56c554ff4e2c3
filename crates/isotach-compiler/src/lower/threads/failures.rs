//! Turns checks into a thread's record of its failure, which it logs at its end.

use super::convention::header::STEP;
use super::convention::status::{
    ENTRY_WORDS, FAILED, LOG, LOG_ENTRIES, LOGGED, LOOP_CUT, LOWEST, SEQUEL,
};
use super::write::{Array, ir, labelled, leave_if, small, stride};
use crate::ir::prim::Rmw;
use crate::ir::visit::any;
use crate::ir::{Access, Builder, Builtin, Operand, Statement};

/// The locals that hold a thread's failure.
#[derive(Clone, Copy)]
pub struct Fault {
    /// 0 while it has none, and otherwise one more than the number of its check.
    pub check: usize,
    /// Its rank among those of a team.
    pub inner: usize,
    /// The first of the consecutive locals that hold its numbers, and how many those are.
    numbers: (usize, usize),
}

impl Fault {
    /// One that holds no failure.
    pub fn new(b: &mut Builder) -> Self {
        let [check, inner] = [(); 2].map(|()| b.variable(small(0)));
        let more = b
            .program
            .checks
            .iter()
            .map(|check| check.cause.more())
            .max();
        let numbers = (b.locals().len(), 2 + more.unwrap_or(0).next_multiple_of(2));
        for _ in 0..numbers.1 {
            b.variable(Operand::size(0));
        }
        Self {
            check,
            inner,
            numbers,
        }
    }

    /// Whether it holds one.
    pub fn is_set(self, b: &mut Builder) -> Operand {
        ir!(b, ne(get({ self.check }), 0))
    }

    /// Adds some code, in which a check that fails is noted here and leaves the block with this
    /// label. Gives whether there is any.
    pub fn note(self, b: &mut Builder, exit: usize, write: impl FnOnce(&mut Builder)) -> bool {
        let (mut code, mut has_check) = (b.nested(write), false);
        b.rewrite_all(&mut code, &mut |b, statement| {
            let Statement::Check {
                holds,
                check,
                value,
                limit,
                more,
            } = statement
            else {
                return b.push(statement);
            };
            let fails = b.not(holds);
            has_check = true;
            leave_if(b, fails, exit, |b| {
                b.set(self.check, small(check + 1));
                for (local, &number) in (self.numbers.0..).zip([value, limit].iter().chain(&more)) {
                    b.set(local, number);
                }
            });
        });
        b.block.append(&mut code);
        has_check
    }

    /// As [`Fault::note`], for code that a failure just ends.
    pub fn catch(self, b: &mut Builder, write: impl FnOnce(&mut Builder)) -> bool {
        let mut has_check = false;
        labelled(b, |b, exit| has_check = self.note(b, exit, write));
        has_check
    }

    /// Logs it as the failure at a position, if the condition holds.
    pub fn log(self, b: &mut Builder, condition: Operand, p: Operand) {
        b.when(condition, |b| {
            let (inner, check) = (b.get(self.inner), ir!(b, sub(get({ self.check }), 1)));
            let (first, count) = self.numbers;
            let numbers = Vec::from_iter((first..first + count).map(|local| b.get(local)));
            log(b, [p, inner, check], &numbers);
        });
    }
}

/// Logs a failure, with an entry for each pair of its numbers.
pub fn log(b: &mut Builder, [p, inner, check]: [Operand; 3], numbers: &[Operand]) {
    let (status, step) = (Array::status(b, Access::Atomic), ir!(b, low(word(STEP))));
    status.change(b, Rmw::Swap, FAILED, step);
    let lowest = status.change(b, Rmw::Min, LOWEST, p);
    let is_lowest = b.le(p, lowest);
    b.when(is_lowest, |b| {
        let first = status.change(b, Rmw::Add, LOGGED, numbers.len() / 2);
        for (number, pair) in numbers.chunks(2).enumerate() {
            let entry = ir!(b, add(first, number));
            let has_room = ir!(b, lt(entry, LOG_ENTRIES));
            b.when(has_room, |b| {
                let mut words = vec![p, inner, check, small(if number > 0 { SEQUEL } else { 0 })];
                for &number in pair {
                    words.extend([ir!(b, low(number)), ir!(b, low(shr(number, 32)))]);
                }
                for (k, word) in words.into_iter().enumerate() {
                    let index = ir!(b, add(mul(entry, ENTRY_WORDS), { LOG + k }));
                    status.store(b, index, word);
                }
            });
        }
    });
}

/// A word of the header, or 0 if an earlier step has failed, so that this one does nothing. To leave
/// instead would put every barrier under a branch.
pub fn unless_failed(b: &mut Builder, word: usize) -> Operand {
    let failed = Array::status(b, Access::Read).load(b, FAILED);
    ir!(b, select(ge(failed, low(word(STEP))), word(word), 0))
}

/// If the thread has loops, tries one more, of two turns that no compiler can count, and logs that
/// the driver has cut them if it makes only one. All that follows a cut is in doubt, so it is
/// logged at the lowest position.
pub fn log_cut_loops(b: &mut Builder) {
    let repeats =
        |statement: &Statement| statement.is_loop() || matches!(statement, Statement::Block { .. });
    let mut functions = b.program.functions.iter();
    if !any(&b.block, &repeats) && !functions.any(|one| any(&one.region.body, &repeats)) {
        return;
    }
    let (two, turns) = (
        ir!(b, add(builtin({ Builtin::Zero }), 2)),
        b.variable(small(0)),
    );
    stride(b, (small(0), two), small(1), |b, turn| {
        let made = ir!(b, add(turn, 1));
        b.set(turns, made);
    });
    let is_cut = ir!(b, lt(get(turns), 2));
    b.when(is_cut, |b| {
        log(b, [0, 0, LOOP_CUT].map(small), &[Operand::size(0); 2])
    });
}
