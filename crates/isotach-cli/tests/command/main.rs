//! The command, run as a user runs it.

mod bench;
mod digests;
#[cfg(feature = "check")]
mod evidence;
#[cfg(target_os = "linux")]
mod files;
mod gpus;
#[cfg(unix)]
mod launch;
#[cfg(feature = "mpi")]
mod ranks;
#[cfg(all(target_os = "linux", feature = "check"))]
#[path = "../../../isotach/tests/gpu/simulator/mod.rs"]
mod simulator;
mod solve;
mod transport;
mod tune;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

struct Run {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Run {
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}: {:?} {}", self.stdout, self.stderr))
    }

    #[track_caller]
    fn assert_ends(&self, status: i32, words: &str) {
        assert!(
            self.status == status && self.stderr.contains(words),
            "status {}: {}",
            self.status,
            self.stderr
        );
    }
}

/// Runs the command in `folder`. Leading words of the form `NAME=value` set its environment.
fn isotach_in(folder: &Path, line: &str) -> Run {
    run(Command::new(env!("CARGO_BIN_EXE_isotach")), folder, line)
}

fn run(mut command: Command, folder: &Path, line: &str) -> Run {
    let mut words = line.split_whitespace().peekable();
    while let Some(setting) = words.next_if(|word| word.contains('=')) {
        command.envs(setting.split_once('='));
    }
    let output = command.args(words).current_dir(folder).output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Run {
        status: output.status.code().expect("no signal ends the command"),
        stdout,
        stderr,
    }
}

fn isotach(line: &str) -> Run {
    isotach_in(Path::new("."), line)
}

/// The folder that `REAL_MATRICES` names, and the rows of its `expected.csv`.
fn real_matrices() -> (PathBuf, Vec<Vec<String>>) {
    let folder = PathBuf::from(std::env::var_os("REAL_MATRICES").expect("REAL_MATRICES is set"));
    let table = std::fs::read_to_string(folder.join("expected.csv"))
        .expect("the folder that REAL_MATRICES names has an expected.csv");
    let rows = table
        .lines()
        .skip(1)
        .map(|line| line.split(',').map(String::from).collect());
    (folder, rows.collect())
}

#[test]
fn devices_are_listed() {
    let devices = isotach("devices --json").json();
    let names: Vec<_> = devices
        .as_array()
        .unwrap()
        .iter()
        .map(|device| device["name"].as_str().unwrap())
        .collect();
    assert!(
        names.contains(&"cpu") && names.contains(&"reference"),
        "{names:?}"
    );
    let text = isotach("devices").stdout;
    assert!(names.iter().all(|name| text.contains(name)), "{text}");
    for backend in ["cuda", "hip", "opencl", "wgpu", "metal"] {
        let line = text.lines().find(|line| line.starts_with(backend)).unwrap();
        let is_there = names.iter().any(|name| name.starts_with(backend));
        assert!(is_there || line.contains("absent: "), "{text}");
    }
}

#[test]
fn a_workloads_kernels_are_printed_in_each_language() {
    for (target, word) in [
        ("cuda", "__global__"),
        ("hip", "address_space(1)"),
        ("metal", "kernel void"),
        ("opencl", "__kernel"),
        ("wgsl", "@compute"),
    ] {
        let run = isotach(&format!("emit saxpy --target {target}"));
        assert!(
            run.stdout.contains(word) && run.stdout.contains("saxpy_items"),
            "{}",
            run.stderr
        );
    }
    let scan = isotach("emit scan --target cuda").stdout;
    assert!(scan.contains("scan_tiles_items"), "{scan}");
    isotach("emit saxpy --target glsl").assert_ends(2, "cuda, hip, metal, opencl, wgsl");
}

#[test]
fn the_tour_sets_speeds_beside_limits() {
    let tour = isotach("");
    assert_eq!(tour.status, 0, "{}", tour.stderr);
    for name in ["triad", "dot", "spmv", "nbody", "solve"] {
        assert!(
            tour.stdout
                .lines()
                .any(|line| line.trim_start().starts_with(name) && line.contains('%')),
            "{}",
            tour.stdout
        );
    }
}

#[test]
#[cfg(feature = "check")]
fn check_counts_the_cases_and_says_why_it_skips() {
    let run = isotach("check --device reference --json");
    let report = run.json();
    assert_eq!((run.status, &report["failed"]), (0, &0.into()), "{report}");
    assert!(report["device"] == "reference" && report["exact"] == true);
    assert!(report["passed"].as_u64() > Some(50) && report["skipped"] == 1);
    assert_eq!(report["cases"][0]["outcome"], "skipped");
    isotach("check --device abacus").assert_ends(2, "the choices are");
}
