//! Programs that are handed to `rustc` itself: those in `refused/` must give exactly the errors that
//! their comments state, and those in `accepted/` must build with settings that Cargo's tests lack.
//!
//! A comment under a line states an error on it. ``//~ `token`: message`` is one of Isotach's own,
//! which must come once, at that token, in those words. `//~ E0499` is one of rustc's, whose words
//! vary between versions and which the twin may repeat.

mod debugger;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use serde_json::Value;

const OUTPUT: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/compile");

fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/compile/{name}.rs"))
}

/// The last build of the library before this test was linked. Using it saves building another.
static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let test = std::env::current_exe().unwrap();
    let age = |path: &PathBuf| path.metadata().and_then(|file| file.modified()).ok();
    let files = test.parent().unwrap().read_dir().unwrap();
    let builds = files.map(|file| file.unwrap().path()).filter(|path| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("libisotach-") && name.ends_with(".rlib") && age(path) <= age(&test)
    });
    builds
        .max_by_key(age)
        .expect("the library lies beside its tests")
});

fn rustc(name: &str, options: &str) -> Output {
    Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()))
        .arg(source(name))
        .args(["--out-dir", OUTPUT, "-L", OUTPUT])
        .arg(format!("--extern=isotach={}", LIBRARY.display()))
        .arg(format!(
            "-Ldependency={}",
            LIBRARY.parent().unwrap().display()
        ))
        .args(options.split_whitespace())
        .output()
        .expect("rustc runs")
}

fn succeeds(output: &Output) {
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

fn builds_and_runs(name: &str, options: &str) {
    succeeds(&rustc(&format!("accepted/{name}"), options));
    succeeds(&Command::new(Path::new(OUTPUT).join(name)).output().unwrap());
}

/// An error as a comment would state it, with its line.
fn stated(error: &Value) -> Option<(u64, String)> {
    let spans = error["spans"].as_array()?;
    let span = spans.iter().find(|span| span["is_primary"] == true)?;
    let (line, message) = (span["line_start"].as_u64()?, error["message"].as_str()?);
    let is_ours = ["kernel", "team"].iter().any(|word| message.contains(word));
    if let Some(code) = error["code"]["code"].as_str().filter(|_| !is_ours) {
        return Some((line, code.to_owned()));
    }
    let text = &span["text"][0];
    let column = |end: &str| Some(text[end].as_u64()? as usize - 1);
    let before_end = text["text"]
        .as_str()?
        .chars()
        .take(column("highlight_end")?);
    let token: String = before_end.skip(column("highlight_start")?).collect();
    Some((line, format!("`{token}`: {message}")))
}

fn is_refused_as_stated(name: &str) {
    let name = format!("refused/{name}");
    let (mut wanted, mut line) = (Vec::new(), 0);
    for (number, text) in (1..).zip(std::fs::read_to_string(source(&name)).unwrap().lines()) {
        match text.trim().strip_prefix("//~ ") {
            Some(error) => wanted.push((line, error.to_owned())),
            None => line = number,
        }
    }
    let options = "--edition=2024 --crate-type=lib --emit=metadata --error-format=json -Awarnings";
    let printed = String::from_utf8(rustc(&name, options).stderr).unwrap();
    let (mut codes, mut unstated) = (BTreeSet::new(), Vec::new());
    for error in printed
        .lines()
        .filter_map(|line| stated(&serde_json::from_str(line).ok()?))
    {
        if error.1.starts_with('`') || codes.insert(error.clone()) {
            match wanted.iter().position(|wanted| *wanted == error) {
                Some(k) => drop(wanted.remove(k)),
                None => unstated.push(error),
            }
        }
    }
    let list = |what: &str, errors: &[(u64, String)]| -> String {
        let describe =
            |(line, error): &(u64, String)| format!("\n{what} {name}:{line} //~ {error}");
        errors.iter().map(describe).collect()
    };
    let differences = list("missing", &wanted) + &list("unstated", &unstated);
    assert!(differences.is_empty(), "{differences}");
}

macro_rules! refused {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            is_refused_as_stated(stringify!($name));
        }
    )*};
}

refused!(
    bodies,
    borrows,
    disguises,
    forgeries,
    hiding,
    items,
    namesakes,
    privacy,
    races,
    signatures,
    team_races,
    types,
    unmarked,
    unmarked_trait
);

/// These errors come only once the types are known, so rustc must generate code.
#[test]
fn a_clone_that_may_be_hand_written_is_refused() {
    let built = rustc(
        "refused/clones",
        "--edition=2024 --crate-type=lib --emit=obj",
    );
    let printed = String::from_utf8(built.stderr).unwrap();
    for name in [
        "Called", "Nested", "Generic", "Walked", "Mapped", "Optional", "Filled",
    ] {
        let error = format!("a kernel cannot clone `{name}`");
        assert!(printed.contains(&error), "{name}: {printed}");
    }
}

#[test]
fn what_only_an_instance_shows_is_refused() {
    let built = rustc(
        "refused/instances",
        "--edition=2024 --crate-type=lib --emit=obj",
    );
    let printed = String::from_utf8(built.stderr).unwrap();
    for error in [
        "cannot reduce an enum with fields",
        "an enum with fields as an `Atomic`",
        "cannot pass a local array",
    ] {
        assert!(printed.contains(error), "{error}: {printed}");
    }
}

#[test]
fn a_type_that_is_not_marked_is_not_reported_as_a_missing_hidden_name() {
    let built = rustc(
        "refused/unmarked_types",
        "--edition=2024 --crate-type=lib --emit=metadata",
    );
    let printed = String::from_utf8(built.stderr).unwrap();
    for words in [
        "a kernel cannot hold `Cube`",
        "a kernel cannot hold `Phase`",
        "mark the `impl From` block `#[portable]`",
        "a function that is passed must be marked too",
        "an `Option` has no fixed layout in memory",
        "a kernel cannot use this operator on `f32` and `Ball`",
        "`sum`, `product` and the built-in reducers take only",
        "a kernel needs an index for each of 2 axes",
        "a kernel cannot allocate",
        "to a closure that takes a slice",
        "for a part with fewer axes, use `row(k)`",
    ] {
        assert!(printed.contains(words), "{words}: {printed}");
    }
    let mut errors = printed.lines().filter(|line| line.starts_with("error"));
    let is_hidden = |error: &&str| {
        ["`__", ": isotach::__", "_marked_portable"]
            .iter()
            .any(|it| error.contains(it))
    };
    assert_eq!(errors.find(is_hidden), None);
}

#[test]
fn edition_2021_crates_with_strict_lints_report_errors_under_panic_abort() {
    let options = "--edition=2021 -Cpanic=abort -Dwarnings";
    succeeds(&rustc(
        "accepted/helpers",
        &format!("{options} --crate-type=lib"),
    ));
    builds_and_runs("program", &format!("{options} --extern=helpers"));
}

/// It is a crate of its own, since these names are a program's in all the rest of its crate.
#[test]
fn a_programs_own_types_and_methods_may_have_the_names_of_special_ones() {
    builds_and_runs("own_names", "--edition=2024 -Dwarnings");
}

#[test]
fn a_private_function_is_noticed_in_another_crates_macro() {
    let library = "--edition=2024 --crate-type=lib --emit=metadata";
    assert!(rustc("exported/measuring", library).status.success());
    for (setting, is_hidden) in [("plain", false), ("hidden", true)] {
        let output = rustc(
            "exported/measured",
            &format!("{library} --extern=measuring --cfg={setting}"),
        );
        let errors = String::from_utf8_lossy(&output.stderr);
        assert_eq!(
            errors.contains("hides a portable one"),
            is_hidden,
            "{errors}"
        );
        assert_eq!(output.status.success(), !is_hidden, "{errors}");
    }
}
