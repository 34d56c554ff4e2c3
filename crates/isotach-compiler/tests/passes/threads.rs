//! Runs each of a GPU's passes on the programs in the file in `threads` that has its name.
//!
//! After a case's `=>` may come an entry point, `wgsl`, `serial`, `flat`, `rows`, or the word of a buffer
//! that is aligned, as in `=> blocks, aligned 0`. The code is otherwise for CUDA, with rows of at most 512. A pass
//! that writes a whole step is shown with what tidies up after it.

use isotach_compiler::ir::Program;
use isotach_compiler::source::{CUDA, WGSL};
use isotach_compiler::threads::convention::Entry;
use isotach_compiler::threads::{OWN, Options, Pass, TIDYING, Tiling, Unit};

fn options(text: &str) -> Options {
    let mut options = Options {
        group_size: 64,
        longest: 512,
        is_narrow: true,
        finishes: false,
        ..Options::new(Entry::Items, CUDA.language)
    };
    for option in text.split(',') {
        match option.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            ["wgsl"] => {
                (options.language, options.shuffles, options.strides) =
                    (WGSL.language, false, false)
            }
            ["serial"] => (options.serial_groups, options.strides) = (true, false),
            ["flat"] => options.language.deepest = 0,
            ["rows"] => options.rows_are_teams = true,
            ["aligned", word] => options
                .aligned
                .push(word.parse().expect("a word has a number")),
            _ => {
                let entry = Entry::ALL
                    .into_iter()
                    .find(|entry| entry.name() == option.trim());
                options.entry = entry.unwrap_or_else(|| panic!("`{option}` is no option"));
            }
        }
    }
    options
}

fn apply(pass: Pass, program: Program, settings: &str) -> Program {
    let options = options(settings);
    let mut unit = Unit::new(program, Some(&options));
    unit.run(&[pass]);
    if unit.tiling.clone().unwrap() != Tiling::default() {
        unit.run(TIDYING);
    }
    let program = unit.finish();
    assert_eq!(
        program
            .to_string()
            .parse::<Program>()
            .map(|read| read.to_string()),
        Ok(program.to_string())
    );
    program
}

#[test]
fn each_pass_does_what_its_file_says() {
    crate::check_files(&crate::folder().join("threads"), OWN, apply);
}
