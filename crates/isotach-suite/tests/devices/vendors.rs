//! The suite in the dialects that no machine of ours can run: HIP and Metal. It runs on the
//! simulator, and real compilers check its source.

use std::io::Write;
use std::process::{Command, Stdio};

use isotach::__private::{KernelSource, Target};
use isotach::{Device, DeviceOptions, Result};
use isotach_testing::test_needing;

use crate::{conforms, simulator};

const SIMULATOR: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../isotach/tests/gpu/simulator"
);

/// Runs the suite, or some groups of it, in a process in which a back end is the simulator.
fn conforms_on_the_simulator(backend: &str, variables: &[(&str, &str)]) {
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact", "gpus::chosen_groups"])
        .envs(simulator::variables(backend))
        .env("ISOTACH_DEVICE", backend)
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(text.contains("1 passed"), "{}\n{text}", output.status);
}

#[test_needing(cxx)]
fn hip_with_waves_of_64() {
    conforms_on_the_simulator("hip", &[("SIMULATED_HIP_WAVE", "64")]);
}

/// Only the threads that meet can tell the size of a wave.
#[test_needing(cxx)]
fn hip_with_waves_of_32() {
    let groups = ("SUITE_GROUPS", "reductions teams");
    conforms_on_the_simulator("hip", &[("SIMULATED_HIP_WAVE", "32"), groups]);
}

#[test_needing(hiprtc)]
fn hiprtc_compiles_every_kernel() -> Result<()> {
    let device = Device::open_with("reference", &DeviceOptions::new())?;
    device.keep_batches()?;
    conforms(&device, "reference", false);
    let sources = device.emit(Target::Hip)?;
    for architecture in ["gfx90a:sramecc+:xnack-", "gfx942", "gfx1100"] {
        let code = KernelSource::compile_with_hiprtc(&sources, architecture)?;
        assert!(code.starts_with(b"\x7fELF"), "{architecture}");
    }
    Ok(())
}

/// What clang finds wrong with Metal source. As C++ for OpenCL with no generic address space, it
/// has Metal's rules for pointers. Like Metal, it is given no `double` and no `long long`.
fn faults_in(source: &str) -> String {
    let flags = "-x clcpp -cl-std=clc++2021 -cl-no-stdinc -target spir64 -Xclang -cl-ext=-all -fsyntax-only \
                 -Wno-unknown-attributes -Wno-unknown-pragmas -Werror=c++98-compat-pedantic -Wno-c++98-compat -isystem";
    let mut clang = Command::new("clang-19");
    let clang = clang.args(flags.split(' ')).args([SIMULATOR, "-"]);
    let mut clang = clang
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    clang
        .stdin
        .take()
        .unwrap()
        .write_all(source.as_bytes())
        .unwrap();
    let output = clang.wait_with_output().unwrap();
    match output.status.success() {
        true => String::new(),
        false => format!(
            "{}\n{}",
            output.status,
            String::from_utf8_lossy(&output.stderr)
        ),
    }
}

#[test_needing(clang, cxx)]
fn metal_runs_as_host_code_and_clang_finds_no_fault_in_it() {
    let folder = format!(
        "{}/metal-{}",
        env!("CARGO_TARGET_TMPDIR"),
        std::process::id()
    );
    conforms_on_the_simulator("metal", &[("ISOTACH_DUMP", &folder)]);
    let files = std::fs::read_dir(&folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let files = files.filter(|file| file.extension().is_some_and(|ending| ending == "metal"));
    let sources = Vec::from_iter(files.map(|file| std::fs::read_to_string(file).unwrap()));
    std::fs::remove_dir_all(folder).unwrap();
    assert!(sources.len() > 50, "{}", sources.len());
    // With no generic address space clang cannot copy a struct, as Metal can.
    let all = sources.join("\n").replace("return results;", "return {};");
    assert_eq!(faults_in(&all), "");
    for (right, wrong) in [
        ("(device const ", "(const "),
        ("(threadgroup ", "(device "),
        ("typedef float f32", "typedef double f32"),
        ("typedef long i64", "typedef long long i64"),
    ] {
        assert!(!faults_in(&all.replace(right, wrong)).is_empty(), "{wrong}");
    }
}
