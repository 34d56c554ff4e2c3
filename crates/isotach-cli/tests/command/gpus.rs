//! Solves on the GPU back ends.

use std::path::Path;

use isotach_testing::test_needing;
use serde_json::Value;

use crate::{isotach, isotach_in, real_matrices};

/// An exact device gives the CPU's digest and count, and any other converges.
fn assert_solves(folder: &Path, problems: &[&str]) {
    let devices = isotach("devices --json").json();
    let name = |device: &Value| device["name"].as_str().unwrap().to_owned();
    let mut gpus = devices.as_array().unwrap().clone();
    gpus.retain(|device| ["cuda:0", "opencl", "wgpu"].contains(&&*name(device)));
    assert!(!gpus.is_empty(), "{devices}");
    for device in &gpus {
        let backend = &*name(device);
        for problem in problems {
            let solve = |device| {
                let run = isotach_in(folder, &format!("solve {problem} --device {device} --json"));
                let report = run.json();
                assert!(
                    run.status == 0 && report["converged"] == true,
                    "{problem} on {device}: {report}"
                );
                ["digest", "iterations"].map(|key| report.get(key).unwrap().clone())
            };
            let found = solve(backend);
            if device["exact"].as_bool().unwrap() {
                assert_eq!(found, solve("cpu"), "{problem} on {backend}");
            }
        }
    }
}

#[test_needing(gpu)]
fn a_grid_is_solved_as_on_the_cpu() {
    assert_solves(Path::new("."), &["--laplacian 23"]);
}

#[test_needing(real_matrices, gpu)]
fn real_matrices_are_solved_as_on_the_cpu() {
    let (folder, table) = real_matrices();
    let converging = table.iter().filter(|row| row[4] == "converges");
    assert_solves(&folder, &converging.map(|row| &*row[0]).collect::<Vec<_>>());
}

#[test_needing(wgpu)]
fn floats_in_software_give_the_cpus_digest_and_are_announced() {
    let solve = |settings, device| {
        isotach(&format!(
            "{settings} solve --laplacian 9 --json --device {device}"
        ))
    };
    let exact = solve("ISOTACH_EXACT=1 ISOTACH_PROFILE=1", "wgpu");
    assert_eq!(exact.json()["digest"], solve("", "cpu").json()["digest"]);
    exact.assert_ends(0, "profile of wgpu (f32 and f64 in software)");
    let devices = isotach("ISOTACH_EXACT=1 devices").stdout;
    assert!(
        devices.contains("floats in software: f32 and f64") && !devices.contains("same bits: no")
    );
    solve("ISOTACH_EXACT=yes!", "wgpu").assert_ends(2, "ISOTACH_EXACT");
}
