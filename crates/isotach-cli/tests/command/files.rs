//! What the command does to the files that it is given to write.

use std::fs::{self, Permissions};
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use crate::isotach_in;

const COMMAND: &str = env!("CARGO_BIN_EXE_isotach");

/// Runs a line of shell in which `$0` is the command, and gives the file `log`, which had one line before.
fn log_after(line: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    fs::write(&log, "earlier\n").unwrap();
    let mut shell = Command::new("sh");
    shell.args(["-c", line, COMMAND]).current_dir(&folder);
    shell.env("ISOTACH_DEVICE", "cpu").output().unwrap();
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    fs::read_to_string(log).unwrap()
}

#[test]
fn a_log_behind_a_descriptor_is_added_to() {
    let x = "%%MatrixMarket matrix array real general\n1 1\n1.0\n";
    for (ending, start) in [
        ("/dev/stdout >> log", format!("earlier\n{x}matrix ")),
        ("/dev/stdout > log", format!("{x}matrix ")),
        ("/dev/fd/7 7>> log", format!("earlier\n{x}")),
    ] {
        let log = log_after(&format!("$0 solve --laplacian 1 --output {ending}"));
        assert!(log.starts_with(&start), "{ending}: {log}");
    }
    let log = log_after("ISOTACH_TRACE=/dev/stderr $0 solve --laplacian 1 2>> log");
    let trace: serde_json::Value =
        serde_json::from_str(log.strip_prefix("earlier\n").unwrap()).unwrap();
    assert!(trace["traceEvents"].as_array().unwrap().len() > 5);
    let log = log_after("$0 tune empty --table /dev/stdout >> log");
    assert_eq!(log, "earlier\n");
}

#[test]
fn what_cannot_be_written_is_refused_before_the_work() {
    let folder = tempfile::tempdir().unwrap();
    let kept = folder.path().join("kept");
    fs::write(&kept, "old").unwrap();
    fs::set_permissions(&kept, Permissions::from_mode(0o444)).unwrap();
    for (path, words) in [("kept", "read-only"), ("/proc/x", "no file can be made")] {
        // Each would fail for another reason if it went on.
        for line in [
            format!("solve absent.mtx --output {path}"),
            format!("report --device abacus --output {path}"),
            format!("tune --device abacus --table {path}"),
            format!("ISOTACH_TRACE={path} solve absent.mtx"),
        ] {
            isotach_in(folder.path(), &line).assert_ends(2, words);
        }
    }
    assert_eq!(fs::read_to_string(kept).unwrap(), "old");
}

#[test]
fn a_killed_run_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(COMMAND);
    command.args("solve --laplacian 24 --tol 0.1 --device cpu --output /dev/stdout".split(' '));
    command.env("ISOTACH_TRACE", folder.path().join("trace.json"));
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    // x is more than a pipe holds, so the run cannot end, and its trace is still open.
    (child.stdout.as_mut().unwrap().read_exact(&mut [0])).unwrap();
    child.kill().unwrap();
    assert_eq!(child.wait().unwrap().code(), None);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}
