//! The suite on the software GPUs, and its kernels through NVRTC.

use std::process::Command;

use isotach::__private::Target;
use isotach::{Device, DeviceOptions};
use isotach_testing::test_needing;

use crate::{conforms, run_cases};

fn back_end_conforms(name: &str) {
    conforms(&Device::open(name).unwrap(), name, true);
}

#[test_needing(cuda)]
fn cuda() {
    back_end_conforms("cuda");
}

#[test_needing(hip)]
fn hip() {
    back_end_conforms("hip");
}

#[test_needing(opencl)]
fn opencl() {
    back_end_conforms("opencl");
}

#[test_needing(wgpu)]
fn wgpu() {
    back_end_conforms("wgpu");
}

/// Runs some groups in a process of its own, on a grid that strides as a real GPU's does.
fn conforms_when_striding(name: &str, group_size: &str, groups: &str) {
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

#[test_needing(opencl)]
fn opencl_when_striding() {
    conforms_when_striding("opencl", "64", "teams errors messages");
}

#[test_needing(wgpu)]
fn wgpu_when_striding() {
    conforms_when_striding(
        "wgpu",
        "32",
        "ranges subsets reductions teams errors messages",
    );
    conforms_when_striding("wgpu", "128", "reductions teams atomics errors");
}

#[test_needing(nvrtc)]
fn nvrtc_compiles_every_kernel_for_sm_90() -> isotach::Result<()> {
    let device = Device::open_with("reference", &DeviceOptions::new())?;
    device.keep_batches()?;
    conforms(&device, "reference", false);
    for source in device.emit(Target::Cuda)? {
        let cubin = source.compile_with_nvrtc(90)?;
        assert!(cubin.starts_with(b"\x7fELF"), "{}", source.symbol);
    }
    Ok(())
}
