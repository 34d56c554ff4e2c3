//! Runs each pass on the programs in the file that has its name.
//!
//! A line of `====` separates a file's cases. Each is a program, a line that starts with `=>`, and
//! then what the pass makes of it, or `unchanged`. After the `=>` may come a form and assumptions,
//! as in `=> lanes, word 2 is 1, word 3 is word 1`. The form is otherwise `scalar`.
//!
//! With `ISOTACH_REWRITE=1` the test rewrites what the files expect. Read the changes before you
//! commit them.

mod threads;

use std::path::{Path, PathBuf};

use isotach_compiler::ir::Program;
use isotach_compiler::opt::renumber;
use isotach_compiler::pipeline::{ALL, Pass, Unit};
use isotach_compiler::{Assumption, Form, Isa, Options};

const SEPARATOR: &str = "====\n";

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes")
}

fn options(text: &str) -> Options {
    let mut options = Options::new(Isa::Avx2, Form::Scalar);
    let number = |word: &str| word.parse().expect("a word has a number");
    for option in text.split(',') {
        match option.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            ["word", word, "is", value] => options
                .layout
                .push(Assumption::Is(number(word), number(value) as u64)),
            ["word", word, "is", "word", other] => {
                (options.layout).push(Assumption::Equals(number(word), number(other)))
            }
            _ => {
                let mut forms = Form::ALL.into_iter();
                let form = forms.find(|form| form.name() == option.trim());
                options.form = form.unwrap_or_else(|| panic!("`{option}` is no option"));
            }
        }
    }
    options
}

fn text(mut program: Program) -> String {
    renumber(&mut program.item);
    program.to_string()
}

fn apply(pass: Pass, program: Program, settings: &str) -> Program {
    let options = options(settings);
    let mut unit = Unit::new(program, &options);
    unit.run(&[pass]);
    unit.finish()
}

/// A case as it should read, given what a pass does with some settings.
fn run(pass: impl Fn(Program, &str) -> Program, case: &str) -> String {
    let (before, rest) = case.split_once("=>").expect("a case has a `=>`");
    let settings = rest.lines().next().unwrap_or_default();
    let program: Program = (before.parse()).unwrap_or_else(|flaw| panic!("{flaw}, in\n{before}"));
    match text(pass(program.clone(), settings)) {
        after if after == text(program) => format!("{before}=>{settings}\nunchanged\n"),
        after => format!("{before}=>{settings}\n{after}"),
    }
}

#[test]
fn each_pass_does_what_its_file_says() {
    check_files(&folder(), ALL, apply);
}

/// Checks that a folder has a file for each of some passes and for no other, and that they do what those say.
fn check_files<P: Copy>(
    folder: &Path,
    passes: &[(&'static str, P)],
    apply: fn((&'static str, P), Program, &str) -> Program,
) {
    let rewrites = std::env::var_os("ISOTACH_REWRITE").is_some();
    let mut flaws = String::new();
    for &pass in passes {
        let path = folder.join(format!("{}.ir", pass.0));
        let file = std::fs::read_to_string(&path)
            .unwrap_or_else(|error| {
                panic!("the pass `{}` needs {}: {error}", pass.0, path.display())
            })
            .replace("\r\n", "\n");
        let cases: Vec<String> = file
            .split(SEPARATOR)
            .map(|case| run(|program, settings| apply(pass, program, settings), case))
            .collect();
        let acts = cases.iter().any(|case| !case.ends_with("unchanged\n"));
        assert!(acts, "the pass `{}` changes none of its cases", pass.0);
        if rewrites {
            std::fs::write(path, cases.join(SEPARATOR)).unwrap();
            continue;
        }
        for (found, expected) in cases.iter().zip(file.split(SEPARATOR)) {
            if found != expected {
                flaws += &format!(
                    "{}.ir has\n{expected}\nbut the pass gives\n{found}\n",
                    pass.0
                );
            }
        }
    }
    assert!(flaws.is_empty(), "{flaws}");
    for entry in std::fs::read_dir(folder).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if let Some(stem) = name.strip_suffix(".ir") {
            assert!(
                passes.iter().any(|pass| pass.0 == stem),
                "{name} has no pass"
            );
        }
    }
}
