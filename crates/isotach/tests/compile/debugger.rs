//! Steps through `accepted/stepped.rs` with gdb, on the `reference` device.

use std::path::Path;
use std::process::Command;

use isotach_testing::test_needing;

use super::{OUTPUT, rustc, source};

/// What gdb prints for the commands, in which `@name` stands for the line with that comment.
fn debug(text: &str, commands: &str) -> String {
    let mut gdb = Command::new("gdb");
    gdb.args(["-nx", "-batch", "-iex"])
        .arg(format!("add-auto-load-safe-path {OUTPUT}"));
    for command in commands.split("; ") {
        let located = |word: &str| match word.strip_prefix('@') {
            Some(name) => {
                let comment = format!("// {name}");
                let line = text.lines().position(|line| line.ends_with(&comment));
                format!("stepped.rs:{}", line.unwrap() + 1)
            }
            None => word.to_owned(),
        };
        let words: Vec<String> = command.split(' ').map(located).collect();
        gdb.args(["-ex", &words.join(" ")]);
    }
    let ran = gdb
        .arg(Path::new(OUTPUT).join("stepped"))
        .env("ISOTACH_DEVICE", "reference")
        .output()
        .unwrap();
    String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap()
}

/// The comments of the lines at which gdb has stopped, up to the function's end. As in plain Rust, it
/// may stop twice in a row on one line.
fn stops(printed: &str) -> String {
    let lines = printed.lines().filter_map(|line| {
        let (number, text) = line.split_once('\t')?;
        number.parse::<u32>().ok()?;
        Some(text.rsplit_once("// ").map_or(text, |(_, name)| name))
    });
    let mut names: Vec<&str> = lines.take_while(|&name| name != "}").collect();
    names.dedup();
    names.join(" ")
}

#[test_needing(gdb)]
fn gdb_steps_through_a_kernel_and_shows_its_variables() {
    let built = rustc("accepted/stepped", "--edition=2024 -g -Awarnings");
    let errors = String::from_utf8_lossy(&built.stderr);
    assert!(built.status.success(), "{errors}");
    let text = std::fs::read_to_string(source("accepted/stepped")).unwrap();

    let walk = |from: &str| debug(&text, &format!("tbreak {from}; run{}", "; next".repeat(40)));
    assert_eq!(
        stops(&walk("@scaled")),
        "scaled total for add next for add next for if else less joined cell pair mean store"
    );
    assert_eq!(stops(&walk("@sum")), "sum halved blended");

    for (commands, wanted) in [
        (
            "break @store if i.__rep == 1; run; info locals",
            &[
                "i = 1",
                "rate = 0.25",
                "x = slice of 3 = {1, 2, 3}",
                "grid = view of [2, 3] = {1, 2, 3, 4, 5, 6}",
                "y = slice of 3 = {15.75, 0, 0}",
                "scaled = 0.5",
                "total = 7",
                "cell = Cell = {heat = 7, phase = stepped::Phase::Liquid}",
                "pair = {0 = Some(1), 1 = {true, false}}",
                "mean = 4.75",
            ][..],
        ),
        (
            "break @blended; run; info locals; print sum",
            &["a = 4.5", "b = 0.25", "$1 = 2.375"],
        ),
        (
            "break @doubled; run; info locals",
            &[
                "self_ = Cell = {heat = 4.5, phase = stepped::Phase::Liquid}",
                "by = 3.375",
                "warm = 7.875",
            ],
        ),
        (
            "break @placed if j.__rep == 2; run; info locals",
            &["j = 2", "place = 2"],
        ),
    ] {
        let printed = debug(&text, commands);
        for line in wanted {
            let is_shown = printed.lines().any(|shown| shown == *line);
            assert!(is_shown, "`{line}` is not in:\n{printed}");
        }
    }
}
