//! The suite on the software GPUs, and its kernels through NVRTC.

use std::process::Command;

use isotach::__private::Target;
use isotach::{Device, DeviceOptions, Error};

use crate::{conforms, run_cases};

/// The back ends that software can stand in for, and whether this build has them.
const BUILT_IN: [(&str, bool); 2] = [
    ("opencl", cfg!(feature = "opencl")),
    ("wgpu", cfg!(feature = "wgpu")),
];

/// Says that a test goes without something, which in CI is a failure if this build can use it.
fn skip(error: &Error, is_built: bool) {
    let is_ci = std::env::var("CI").is_ok_and(|value| value == "true");
    assert!(
        !(is_ci && is_built),
        "{error}; run scripts/install-gpu-software"
    );
    eprintln!("skipped: {error}");
}

fn open(name: &str) -> Option<Device> {
    let is_built = BUILT_IN.contains(&(name, true));
    Device::open(name)
        .inspect_err(|error| skip(error, is_built))
        .ok()
}

#[test]
fn each_back_end() {
    for name in ["cuda", "opencl", "wgpu"] {
        if let Some(device) = open(name) {
            conforms(&device, name, true);
        }
    }
}

/// Runs some groups in a process of its own, on a grid that strides as a real GPU's does.
fn conforms_when_striding(name: &str, group_size: &str, groups: &str) {
    if open(name).is_none() {
        return;
    }
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--ignored", "--exact", "gpus::chosen_groups"])
        .env("ISOTACH_DEVICE", name)
        .env("ISOTACH_GRID_STRIDE", "1")
        .env("ISOTACH_GROUP_SIZE", group_size)
        .env("SUITE_GROUPS", groups)
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(
        text.contains("1 passed"),
        "{name} in groups of {group_size}: {}\n{text}",
        output.status
    );
}

#[test]
#[ignore = "other tests run it, with their settings"]
fn chosen_groups() -> isotach::Result<()> {
    let (device, chosen) = (Device::best()?, std::env::var("SUITE_GROUPS").ok());
    run_cases(&device, device.name(), |group, case| {
        !case.is_large && (chosen.as_ref()).is_none_or(|chosen| chosen.contains(group.name))
    });
    Ok(())
}

#[test]
fn opencl_when_striding() {
    conforms_when_striding("opencl", "64", "teams errors");
}

#[test]
fn wgpu_when_striding() {
    conforms_when_striding("wgpu", "32", "ranges reductions teams errors");
    conforms_when_striding("wgpu", "128", "reductions teams atomics errors");
}

#[test]
fn nvrtc_compiles_every_kernel_for_sm_90() -> isotach::Result<()> {
    let device = Device::open_with("reference", &DeviceOptions::new())?;
    conforms(&device, "reference", false);
    for source in device.emit(Target::Cuda)? {
        match source.compile_with_nvrtc(90) {
            Err(error) if !error.to_string().contains("failed to compile") => {
                skip(&error, true);
                break;
            }
            cubin => assert!(cubin?.starts_with(b"\x7fELF"), "{}", source.symbol),
        }
    }
    Ok(())
}
