use std::fs;

use isotach_testing::test_needing;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{isotach, isotach_in, real_matrices};

const SPD: &str = "real symmetric\n2 2 3\n1 1 4\n2 1 1\n2 2 2\n";

/// A folder whose `a.mtx` is a coordinate file.
fn folder_with(matrix: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(
        folder.path().join("a.mtx"),
        format!("%%MatrixMarket matrix coordinate {matrix}"),
    )
    .unwrap();
    folder
}

#[test]
fn each_outcome_has_its_words_status_and_json() {
    let saddle = "real symmetric\n3 3 6\n1 1 4\n2 2 4\n3 3 4\n2 1 -3\n3 1 -3\n3 2 -3\n";
    for (matrix, flags, outcome, status, words, nonzeros) in [
        (SPD, "", "converges", 0, "", json!(4)),
        (
            SPD,
            "--max-iterations 1",
            "iteration-limit",
            1,
            "iteration limit",
            json!(4),
        ),
        (
            "real general\n1 2 1\n1 1 1\n",
            "",
            "not-square",
            1,
            "not square",
            json!(1),
        ),
        (
            "real general\n2 2 1\n1 2 1\n",
            "",
            "not-symmetric",
            1,
            "not symmetric",
            json!(1),
        ),
        (
            "real general\n2 2 1\n1 1 1\n",
            "",
            "not-positive-definite",
            1,
            "not positive definite",
            json!(1),
        ),
        (
            saddle,
            "",
            "not-positive-definite",
            1,
            "not positive definite",
            json!(9),
        ),
        (
            "complex general\n1 1 1\n1 1 1 1\n",
            "",
            "complex",
            1,
            "complex",
            json!(1),
        ),
        (
            "real symmetric\n2 2 3\n1 1 1.5e308\n2 1 1e308\n2 2 1.5e308\n",
            "",
            "out-of-range",
            1,
            "range",
            json!(4),
        ),
        (
            "real general\n1 1 1\n1 1 1,5\n",
            "",
            "malformed",
            2,
            "a.mtx: line 3",
            Value::Null,
        ),
    ] {
        let folder = folder_with(matrix);
        isotach_in(folder.path(), &format!("solve a.mtx {flags}")).assert_ends(status, words);
        let run = isotach_in(folder.path(), &format!("solve a.mtx --json {flags}"));
        run.assert_ends(status, words);
        let json = run.json();
        assert_eq!(
            (&json["outcome"], &json["converged"], &json["nonzeros"]),
            (&json!(outcome), &json!(status == 0), &nonzeros)
        );
        let keys = [
            "cols",
            "converged",
            "device",
            "digest",
            "iterations",
            "nonzeros",
            "outcome",
            "residual",
            "rows",
            "seconds",
        ];
        assert!(json.as_object().unwrap().keys().eq(keys));
    }
}

#[test]
fn the_laplacian_is_solved() {
    let json = isotach("solve --laplacian 10 --tol 1e-10 --json").json();
    assert_eq!(
        (&json["rows"], &json["cols"], &json["nonzeros"]),
        (&json!(1000), &json!(1000), &json!(6400))
    );
    assert!((1e-14..1e-10).contains(&json["residual"].as_f64().unwrap()));
    let digest = json["digest"].as_str().unwrap();
    assert!(digest.len() == 16 && u64::from_str_radix(digest, 16).is_ok());
    assert!(
        isotach("solve --laplacian 10 --tol 1e-10")
            .stdout
            .contains(digest)
    );
    assert_ne!(
        isotach("solve --laplacian 10 --json").json()["digest"],
        digest
    );
}

#[test]
fn a_right_hand_side_goes_in_and_x_comes_out() {
    let folder = folder_with(SPD);
    let run = |line| isotach_in(folder.path(), line);
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    fs::write(folder.path().join("b.txt"), "7\n0\n").unwrap();
    run("solve a.mtx --rhs b.txt --output x.mtx").assert_ends(0, "");
    let written = read("x.mtx");
    let x: Vec<f64> = written
        .lines()
        .skip(2)
        .map(|line| line.parse().unwrap())
        .collect();
    assert!(
        x.len() == 2 && (x[0] - 2.0).abs() < 1e-14 && (x[1] + 1.0).abs() < 1e-14,
        "{written}"
    );
    run("solve a.mtx --rhs x.mtx").assert_ends(0, "");

    run("solve --laplacian 2 --rhs b.txt --output x.mtx").assert_ends(2, "b.txt: line 2");
    run("solve a.mtx --rhs b.txt --output ./b.txt").assert_ends(2, "overwrite an input");
    assert_eq!((read("x.mtx"), read("b.txt")), (written, "7\n0\n".into()));
}

/// A square of springs. The first `held` points have a penalty on their diagonal, and no other is held.
pub fn springs(side: usize, held: usize, penalty: f64) -> String {
    let n = side * side;
    let across = (1..n).filter(|i| i % side != 0).map(|i| (i, i + 1));
    let down = (1..=n - side).map(|i| (i, i + side));
    let springs =
        (across.chain(down)).map(|(i, j)| format!("{i} {i} .1\n{j} {j} .1\n{j} {i} -.1\n"));
    let penalties = (1..=held).map(|i| format!("{i} {i} {penalty:e}\n"));
    let entries: String = springs.chain(penalties).collect();
    format!(
        "real symmetric\n{n} {n} {}\n{entries}",
        entries.lines().count()
    )
}

fn numbers(text: &str) -> Vec<f64> {
    Vec::from_iter(text.lines().skip(2).map(|line| line.parse().unwrap()))
}

#[test]
fn a_system_without_a_solution_fails_and_writes_nothing() {
    let mut outcomes = Vec::new();
    for side in 2..7 {
        let folder = folder_with(&springs(side, 0, 0.0));
        fs::write(
            folder.path().join("b"),
            "1 ".to_owned() + &"0 ".repeat(side * side - 1),
        )
        .unwrap();
        let run = isotach_in(folder.path(), "solve a.mtx --rhs b --output x --json");
        run.assert_ends(1, "singular");
        assert!(run.json()["converged"] == false && !folder.path().join("x").exists());
        outcomes.push(run.json()["outcome"].clone());
    }
    assert!(outcomes.contains(&json!("inaccurate")), "{outcomes:?}");
}

#[test]
fn hard_systems_get_the_right_x() {
    let assembled = "real general\n2 2 4\n1 1 2e3\n1 2 3e-14\n2 1 -1e-14\n2 2 0.1+101\n";
    for (matrix, flags) in [
        (&*springs(4, 1, 1e30), ""),
        (&springs(4, 2, 1e10), ""),
        (&springs(4, 1, 1.0), "--tol 0"),
        (assembled, ""),
    ] {
        let folder = folder_with(matrix);
        isotach_in(folder.path(), &format!("solve a.mtx --output x {flags}")).assert_ends(0, "");
        let x = numbers(&fs::read_to_string(folder.path().join("x")).unwrap());
        assert!(
            x.len() > 1 && x.iter().all(|x| (x - 1.0).abs() < 1e-7),
            "{x:?}"
        );
    }
}

#[test]
fn a_solve_that_is_cut_short_or_falls_short_says_so_and_keeps_x() {
    let folder = tempfile::tempdir().unwrap();
    let run = |flags| isotach_in(folder.path(), &format!("solve --laplacian 5 {flags}"));
    run("--max-iterations 1 --output x").assert_ends(1, "iteration limit");
    assert!(folder.path().join("x").is_file());
    let short = run("--tol 1e-20");
    assert!(short.status == 0 && short.stdout.contains("fell short of --tol 1e-20"));
    assert!(!run("").stdout.contains("short"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_grid_that_cannot_fit_is_refused() {
    // The limit keeps a machine that does have 480 GB from solving it.
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", r#"ulimit -v 16000000 && exec "$0" "$@""#]);
    limited.arg(env!("CARGO_BIN_EXE_isotach"));
    let line = "solve --laplacian 1290 --device cpu --threads 1";
    let run = crate::run(limited, ".".as_ref(), line);
    match isotach::__private::available_memory().unwrap() < 480_000_000_000 {
        true => run.assert_ends(2, "needs about 480.86 GB of memory"),
        false => run.assert_ends(1, "no memory"),
    }
}

#[test]
fn bad_usage_exits_with_2() {
    for (line, words) in [
        ("solve", "required"),
        ("solve a.mtx --laplacian 2", "cannot be used with"),
        ("solve absent.mtx", "absent.mtx"),
        ("solve --laplacian 0", "--laplacian"),
        ("solve --laplacian 99999999999", "too large"),
        ("solve --laplacian 2 --tol -1e-8", "not negative"),
        ("solve --laplacian 2 --tol nan", "not negative"),
        ("solve --laplacian 2 --threads 0", "--threads"),
        ("solve --laplacian 2 --device abacus", "reference"),
        (
            "solve --laplacian 2 --output absent/x.mtx",
            "does not exist",
        ),
        ("ISOTACH_THREADS=0 solve --laplacian 2", "ISOTACH_THREADS"),
        ("ISOTACH_ISA=mmx devices", "baseline"),
        ("bench sort", "saxpy"),
        ("bench dot --size 3", "1024"),
        ("bench nbody --sweep", "triad, dot and yax"),
    ] {
        isotach(line).assert_ends(2, words);
    }
}

#[test_needing(real_matrices)]
fn real_matrices_have_their_expected_outcomes() {
    let (folder, table) = real_matrices();
    for row in table {
        let run = isotach_in(&folder, &format!("solve {} --json", row[0]));
        let (json, outcome) = (run.json(), row[4].as_str());
        let shape = ["rows", "cols", "nonzeros"].map(|key| json[key].as_u64());
        assert_eq!(
            (shape, &json["outcome"]),
            ([1, 2, 3].map(|k| row[k].parse().ok()), &json!(outcome)),
            "{row:?}"
        );
        match outcome {
            "converges" => {
                let [fewest, most, residual] = [5, 6, 7].map(|k| row[k].parse::<f64>().unwrap());
                assert!(
                    (0.98 * fewest..=1.02 * most).contains(&json["iterations"].as_f64().unwrap()),
                    "{row:?} {json}"
                );
                assert!(
                    json["residual"].as_f64().unwrap() <= (2.0 * residual).max(1e-8),
                    "{row:?} {json}"
                );
                run.assert_ends(0, "");
            }
            "malformed" => run.assert_ends(2, "line"),
            _ => run.assert_ends(1, &outcome.replace('-', " ")),
        }
    }
}
