//! Prints and parses the random programs, and the routines that they become.

use fastrand::Rng;
use isotach_compiler::ir::visit::walk_mut;
use isotach_compiler::ir::{Program, Statement};
use isotach_compiler::{Form, Isa, Kernel, Options};

use crate::generate::generate;

/// A program without its ways to fail, of which the text has only the names.
fn without_sites(mut program: Program) -> Program {
    program.checks.clear();
    for function in program.functions.iter_mut().chain([&mut program.item]) {
        walk_mut(&mut function.region.body, &mut |statement| {
            if let Statement::Check { check, .. } | Statement::Scratch { check, .. } = statement {
                *check = 0;
            }
        });
    }
    program
}

/// A seed's program, and one of its routines.
fn programs(seed: u64) -> [Program; 2] {
    let (program, mut rng) = (generate(seed).program, Rng::with_seed(seed));
    let kernel = Kernel::new(program.clone());
    let forms: Vec<Form> = Form::ALL
        .into_iter()
        .filter(|&form| kernel.has(form))
        .collect();
    let options = Options::new(Isa::Avx2, forms[rng.usize(..forms.len())]);
    [program, kernel.span(&options).program]
}

#[test]
fn what_is_printed_is_parsed_as_it_was() {
    for program in (0..200).flat_map(programs) {
        let text = program.to_string();
        let parsed: Program = text.parse().unwrap_or_else(|flaw| panic!("{flaw}\n{text}"));
        assert_eq!(parsed.to_string(), text);
        assert!(without_sites(parsed) == without_sites(program), "{text}");
    }
}

#[test]
fn damaged_text_never_makes_the_parser_panic() {
    const PIECES: [&str; 16] = [
        "",
        " ",
        "\n",
        "\n  ",
        "0",
        "7",
        "-",
        "é",
        "\"",
        ",",
        "[",
        "bool",
        "v1",
        "4000000000",
        "9223372036854775808",
        "18446744073709551615",
    ];
    let (mut rng, mut refused) = (Rng::with_seed(1), 0);
    let texts = (0..120)
        .flat_map(programs)
        .map(|program| program.to_string());
    for text in texts.filter(|text| text.len() < 2500) {
        let numbers: Vec<usize> = text
            .match_indices(|c: char| c.is_ascii_digit())
            .map(|found| found.0)
            .collect();
        for _ in 0..25 {
            let (start, length) = match rng.bool() {
                true => (numbers[rng.usize(..numbers.len())], 1),
                false => (rng.usize(..text.len()), [0, 1, 3, 40, 9999][rng.usize(..5)]),
            };
            let mut damaged = text.clone();
            damaged.replace_range(
                start..text.len().min(start + length),
                PIECES[rng.usize(..16)],
            );
            let parsed = std::panic::catch_unwind(|| damaged.parse::<Program>());
            refused += u32::from(parsed.unwrap_or_else(|_| panic!("{damaged}")).is_err());
        }
    }
    assert!(refused > 1000, "only {refused} were refused");
}
