//! Drivers with faults or checks of their own, each of which gets some tests in a process apart.

use std::process::Command;

use isotach::ErrorKind;
use isotach::prelude::*;
use isotach_testing::test_needing;

use crate::{ONLY, translators};

/// Runs the tests that match, with some variables set, and gives all that they print.
fn run_tests(filters: &[&str], variables: &[(&str, &str)]) -> String {
    let output = Command::new(std::env::current_exe().unwrap())
        .args(filters)
        .arg("--nocapture")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(
        output.status.success() && !text.contains("running 0 tests"),
        "{variables:?}: {text}"
    );
    text
}

#[portable]
fn stirred(start: u32, rounds: usize, turns: usize) -> u32 {
    let mut x = start;
    for _ in 0..rounds {
        for _ in 0..turns {
            x = (x ^ x >> 7) * 33 + 1;
        }
    }
    x
}

#[test]
fn a_long_loop_is_whole_or_an_error() -> isotach::Result<()> {
    /// Only one item takes long.
    #[kernel]
    fn item(i: usize, rounds: usize, turns: usize, out: &mut [u32]) {
        out[i] = stirred(1, if i == 41 { rounds } else { 0 }, turns);
    }

    /// If the loop were cut, this would look like the user's own failure.
    #[kernel(reduce = Max)]
    fn checked(i: usize, rounds: usize, turns: usize, wanted: u32) -> u32 {
        let x = if i == 41 {
            stirred(1, rounds, turns)
        } else {
            wanted
        };
        assert!(x == wanted);
        x
    }

    #[kernel(reduce = Sum)]
    fn in_team(_: usize, team: Team, rounds: usize, turns: usize) -> u32 {
        team.reduce(Sum, 50, |k| {
            if k == 41 {
                stirred(1, rounds, turns)
            } else {
                0
            }
        })
    }

    for device in translators() {
        let (stream, details) = (&device.stream(), &device.info().details);
        let cuts = details.iter().any(|(key, _)| *key == "long loops");
        // The driver's limit is on all of a thread's turns together, so some lengths lie about it.
        let near_the_limit = (65_400..65_540).step_by(if cuts { 1 } else { 139 });
        let lengths = near_the_limit.map(|turns| (1, turns));
        for (rounds, turns) in lengths.chain([(1, 60_000), (1, 140_000), (300, 300)]) {
            let (wanted, mut out) = (stirred(1, rounds, turns), vec![0; 50]);
            for result in [
                item(stream, 50, rounds, turns, &mut out).map(|()| out[41]),
                checked(stream, 50, rounds, turns, wanted)?.get(),
                in_team(stream, 1, rounds, turns)?.get(),
            ] {
                match result {
                    Err(error) if cuts && rounds * turns > 60_000 => assert!(
                        error.kind() == ErrorKind::Unsupported
                            && error.to_string().contains("cut a loop short"),
                        "{error}"
                    ),
                    result => assert_eq!(result?, wanted, "{device}, {rounds} by {turns}"),
                }
            }
        }
        eprintln!("{device} ran long loops");
    }
    Ok(())
}

/// Mesa 22 ends long loops early, and takes more liberties with floats than later versions do.
#[test_needing(wgpu, system_lavapipe)]
fn the_systems_lavapipe() {
    let processor = std::env::consts::ARCH;
    let driver = format!("/usr/share/vulkan/icd.d/lvp_icd.{processor}.json");
    let tests = ["a_long_loop", "elementary", "compensated", "run_of_checks"];
    let text = run_tests(&tests, &[("VK_ICD_FILENAMES", &driver), (ONLY, "wgpu")]);
    assert!(text.contains("wgpu ran long loops"), "{text}");
}

/// Oclgrind simulates a GPU, so it runs teams and reductions with their barriers, as PoCL does not.
/// It reports each data race, divergent barrier and access out of bounds.
#[test_needing(opencl, oclgrind)]
fn oclgrind_finds_no_fault() {
    let driver = "/usr/lib/oclgrind/liboclgrind-rt-icd.so";
    for flattens in ["0", "1"] {
        let variables = [
            (ONLY, "opencl"),
            ("OCL_ICD_VENDORS", driver),
            ("OCLGRIND_DATA_RACES", "1"),
            ("OCLGRIND_MAX_ERRORS", "1000000"),
            // It cannot run what Clang makes of `restrict`.
            ("OCLGRIND_BUILD_OPTIONS", "-Drestrict="),
            ("ISOTACH_GRID_STRIDE", "1"),
            ("ISOTACH_GROUP_SIZE", "64"),
            ("ISOTACH_FLATTEN", flattens),
        ];
        let text = run_tests(&["teams::", "--test-threads=1"], &variables);
        // A step reads the word that its own failure sets, and does the same whichever it sees.
        let is_harmless =
            |report: &&str| report.contains("atomic_xchg") && report.contains("%status");
        let fault = text
            .split("Kernel: ")
            .skip(1)
            .find(|report| !is_harmless(report));
        assert_eq!(fault, None);
    }
}

#[test_needing(wgpu)]
fn all_code_can_be_flat() {
    let variables = [("ISOTACH_FLATTEN", "1"), (ONLY, "wgpu")];
    run_tests(&["control::", "teams::"], &variables);
}
