//! Compares machine code with the interpreter, on random programs.
//!
//! `ISOTACH_RANDOM=COUNT` sets how many programs run, and `ISOTACH_RANDOM=COUNT@SEED` also the seed
//! of the first. If a routine crashes, `ISOTACH_RANDOM=1@SEED` and `--nocapture` show its program.

mod case;
mod crashes;
mod expected;
mod generate;
mod guarded;
mod launch;
mod numbers;
mod operations;
mod rare;
mod reach;
mod sheet;
mod shrink;
mod soft;
mod text;
mod threads;

use std::panic::{AssertUnwindSafe, catch_unwind};

use isotach_compiler::Isa;
use isotach_compiler::ir::visit::size;

use case::{Case, seeds};
use generate::generate;
use launch::Machine;

/// A run ends once so many programs have failed.
const MOST_FAILURES: usize = 20;

fn test(machine: &mut Machine, case: &Case, seed: u64) -> Result<(), String> {
    crashes::note(seed);
    caught(|| machine.test(case, seed))
}

/// Runs a test, and takes a panic of the compiler's as one more way to be wrong.
fn caught<T>(test: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(test)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied());
        Err(format!("panic: {}", text.unwrap_or_default()))
    })
}

fn goes_wrong(machine: &mut Machine, case: &Case, seed: u64) -> bool {
    !crashes::survives(|| test(machine, case, seed).is_ok())
}

/// Shows a small part of a seed's program that goes wrong, and then its routines, and fails.
fn explain(machine: &mut Machine, seed: u64) -> ! {
    let case = shrink::shrink(generate(seed), |case| goes_wrong(machine, case, seed));
    let Case {
        span,
        words,
        program,
        ..
    } = &case;
    eprintln!("seed {seed} goes wrong:\n{span:?}\nwords {words:?}\n{program}");
    machine.shows_routines = true;
    panic!("{:?}", test(machine, &case, seed));
}

#[test]
#[cfg_attr(
    not(any(target_arch = "x86_64", target_arch = "aarch64")),
    ignore = "this processor has no back end"
)]
fn routines_do_what_the_interpreter_does() {
    assert!(
        Isa::ALL.iter().any(|isa| isa.is_available()),
        "this processor has none of the instruction sets"
    );
    crashes::watch();
    let (mut machine, mut wrong, seeds) = (Machine::default(), Vec::new(), seeds(2000));
    for seed in seeds.clone() {
        let case = generate(seed);
        if let Err(flaw) = case.program.verify() {
            panic!("seed {seed} is generated wrongly: {flaw}\n{}", case.program);
        } else if seeds.end - seeds.start == 1 && goes_wrong(&mut machine, &case, seed) {
            explain(&mut machine, seed);
        }
        let (needless, result) = (machine.tally.needless, test(&mut machine, &case, seed));
        if machine.tally.needless > needless {
            eprintln!("seed {seed} gives up, though no item fails");
        }
        if let Err(flaw) = result {
            let size = size(&case.program.item.region.body);
            let summary = flaw.lines().next().unwrap_or_default();
            eprintln!("seed {seed}, of {size} statements: {summary}");
            wrong.push((size, seed));
            if wrong.len() == MOST_FAILURES {
                break;
            }
        }
    }
    let tally = machine.tally.clone();
    eprintln!("{tally:?}");
    if let Some(&(_, seed)) = wrong.iter().min() {
        explain(&mut machine, seed);
    }
    // The items after that run many times slower.
    assert!(
        tally.needless <= tally.routines / 10_000,
        "too many routines give up for nothing"
    );
}
