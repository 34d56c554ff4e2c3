//! `solve` under `mpirun`, compared with `solve` alone.

#[path = "../../../isotach-mpi/tests/ranks/mpirun.rs"]
mod mpirun;

use std::fs;
use std::path::Path;

use isotach_testing::test_needing;
use serde_json::Value;

use crate::solve::springs;
use crate::{Run, isotach_in, real_matrices};
use mpirun::{SHARED_MEMORY, TCP, Transport, UCX_POSIX, UCX_TCP, mpirun, ranks_of};

const COMMAND: &str = env!("CARGO_BIN_EXE_isotach");

fn across(ranks: usize, transport: Transport, folder: &Path, line: &str) -> Run {
    let output = mpirun(transport, |command| {
        let command = command.args(ranks_of(ranks, COMMAND));
        command.args(line.split_whitespace()).current_dir(folder)
    });
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let status = output.status.code().expect("no signal ends mpirun");
    Run {
        status,
        stdout,
        stderr,
    }
}

/// All that a user sees, but for the time and for what `mpirun` adds to a failure.
fn seen(run: &Run) -> (i32, Option<Value>, Vec<&str>) {
    let json = (!run.stdout.is_empty()).then(|| {
        let mut json = run.json();
        json["seconds"].take();
        json
    });
    let is_ours = |line: &&str| line.starts_with("isotach") || line.starts_with("error");
    (
        run.status,
        json,
        run.stderr.lines().filter(is_ours).collect(),
    )
}

/// Checks a solve on each of some jobs, and gives its status.
#[track_caller]
fn compare(folder: &Path, arguments: &str, jobs: &[(usize, Transport)]) -> i32 {
    let line = format!("solve --json {arguments}");
    let alone = isotach_in(folder, &line);
    for &(ranks, transport) in jobs {
        let across = across(ranks, transport, folder, &line);
        assert_eq!(
            seen(&across),
            seen(&alone),
            "{line} on {ranks} ranks, {transport:?}: {}",
            across.stderr
        );
    }
    alone.status
}

#[test_needing(mpi)]
fn the_digest_is_that_of_one_process_on_any_ranks_and_transport() {
    let transports = [SHARED_MEMORY, TCP, UCX_POSIX, UCX_TCP];
    let jobs: Vec<_> = (1..=4)
        .flat_map(|ranks| transports.map(|transport| (ranks, transport)))
        .collect();
    let side = if cfg!(debug_assertions) { 13 } else { 47 };
    assert_eq!(
        compare(Path::new("."), &format!("--laplacian {side}"), &jobs),
        0
    );
    // Three of the ranks have no rows.
    assert_eq!(compare(Path::new("."), "--laplacian 2", &[(4, TCP)]), 0);
    let text = across(2, SHARED_MEMORY, Path::new("."), "solve --laplacian 9").stdout;
    assert!(
        text.lines().count() == 5 && text.contains("across 2 ranks"),
        "{text}"
    );
}

#[test_needing(mpi, real_matrices)]
fn real_matrices_end_as_in_one_process() {
    let (folder, rows) = real_matrices();
    for (k, row) in rows.iter().enumerate() {
        let jobs = [(2 + k % 3, [SHARED_MEMORY, UCX_TCP][k % 2])];
        let status = compare(&folder, &row[0], &jobs);
        assert_eq!(status == 0, row[4] == "converges", "{}", row[0]);
    }
}

#[test_needing(mpi)]
fn files_failures_and_bad_usage_are_as_in_one_process() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, n) = (folder.path(), 1500);
    let write = |name: &str, text: String| fs::write(folder.join(name), text).unwrap();
    let entries: String = (2..=n)
        .map(|i| format!("{i} {i} 3\n{i} {} -0.01\n", i / 2))
        .collect();
    let header = format!(
        "%%MatrixMarket matrix coordinate real symmetric\n{n} {n} {}",
        2 * n - 1
    );
    write("a.mtx", format!("{header}\n1 1 2\n{entries}"));
    write("bad.mtx", format!("{header}\n1 1 two\n{entries}"));
    write("negative.mtx", format!("{header}\n1 1 -2\n{entries}"));
    let banner = "%%MatrixMarket matrix coordinate";
    write("penalty.mtx", format!("{header}\n1 1 0.1+031\n{entries}"));
    write("floating.mtx", format!("{banner} {}", springs(3, 0, 0.0)));
    write("push.txt", "1 0 0 0 0 0 0 0 0".into());
    write("b.txt", (0..n).map(|i| format!("{}\n", i % 7)).collect());

    let line = "solve a.mtx --rhs b.txt --output";
    isotach_in(folder, &format!("{line} alone.mtx")).assert_ends(0, "");
    across(3, SHARED_MEMORY, folder, &format!("{line} across.mtx")).assert_ends(0, "");
    let [alone, across] =
        ["alone.mtx", "across.mtx"].map(|name| fs::read(folder.join(name)).unwrap());
    assert_eq!(alone, across);

    for (arguments, status) in [
        ("a.mtx --max-iterations 1", 1),
        ("penalty.mtx", 0),
        ("a.mtx --tol 0", 0),
        ("floating.mtx --rhs push.txt", 1),
        ("negative.mtx", 1),
        ("bad.mtx", 2),
        ("absent.mtx", 2),
        ("--laplacian 9 --rhs b.txt", 2),
        ("a.mtx --output a.mtx", 2),
        ("a.mtx --device abacus", 2),
        ("--laplacian 2000", 2),
        ("a.mtx --tol many", 2),
    ] {
        assert_eq!(
            compare(folder, arguments, &[(3, SHARED_MEMORY)]),
            status,
            "{arguments}"
        );
    }
}

#[test_needing(mpi)]
fn ranks_may_differ_in_their_tuning_tables() {
    let folder = tempfile::tempdir().unwrap();
    let line = "solve --json --laplacian 16";
    let alone = isotach_in(folder.path(), line).json();
    // In the second job the table is there from the start.
    for _ in 0..2 {
        let output = mpirun(SHARED_MEMORY, |command| {
            let tuned = [
                "ISOTACH_TUNE=1",
                "ISOTACH_TABLE=table.csv",
                "ISOTACH_THREADS=2",
                COMMAND,
            ];
            command
                .args(ranks_of(1, "env"))
                .args(tuned)
                .args(line.split(' '))
                .arg(":");
            command
                .args(ranks_of(1, COMMAND))
                .args(line.split(' '))
                .current_dir(&folder)
        });
        assert!(output.status.success(), "{output:?}");
        let across: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(across["digest"], alone["digest"]);
    }
    assert!(folder.path().join("table.csv").is_file());
}

#[test_needing(mpi, opencl)]
fn opencl_gives_the_digest_too() {
    let (here, arguments) = (Path::new("."), "--laplacian 13 --device opencl");
    assert_eq!(compare(here, arguments, &[(3, UCX_POSIX)]), 0);
}
