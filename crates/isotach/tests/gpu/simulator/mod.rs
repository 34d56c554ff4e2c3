//! Builds the simulator for a test. The tests of other crates include this file too.

use std::path::Path;
use std::process::Command;

/// The folder in which the simulator of `cuda`, `hip` or `metal` has been built.
pub fn folder(backend: &str) -> String {
    let folder = format!("{}/simulated-{backend}", env!("CARGO_TARGET_TMPDIR"));
    let build = Path::new(env!("CARGO_MANIFEST_DIR")).join("../isotach/tests/gpu/simulator/build");
    assert!(
        Command::new(build)
            .args([&folder, backend])
            .status()
            .unwrap()
            .success()
    );
    folder
}

/// The variables that put it in place of that vendor's libraries.
pub fn variables(backend: &str) -> Vec<(&'static str, String)> {
    let folder = folder(backend);
    let folders = ["LD_LIBRARY_PATH", "CUDA_PATH", "ROCM_PATH", "ISOTACH_CACHE"];
    let mut variables = Vec::from(folders.map(|name| (name, folder.clone())));
    variables.push(("SIMULATED_METAL", format!("{folder}/libmetal.so")));
    // Any list of AMD's GPUs has HIP loaded, on a machine that has none.
    variables.extend((backend == "hip").then(|| ("ROCR_VISIBLE_DEVICES", "0".to_owned())));
    variables.push(("CUDA_VISIBLE_DEVICES", "0".to_owned()));
    variables
}
