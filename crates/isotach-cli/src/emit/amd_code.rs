//! Compiles the workloads for AMD's GPUs, and reads the machine code.

use std::process::Command;

use isotach::__private::{KernelSource, Target};
use isotach::{Device, DeviceOptions};
use isotach_testing::test_needing;

use crate::bench::WORKLOADS;

/// Parts of the names of the instructions that multiply and add floats in one.
const CONTRACTED: [&str; 4] = ["_fma", "v_mac_f", "v_mad_f", "v_madm"];
/// Those that begin a division, a square root or a conversion, which take such instructions in any case.
const NEED_THEM: [&str; 4] = ["v_rcp", "v_rsq", "v_sqrt", "v_trunc"];

#[test_needing(hiprtc)]
fn the_workloads_have_no_flat_access_and_no_contraction() {
    let device = Device::open_with("reference", &DeviceOptions::new().batch(true)).unwrap();
    device.keep_batches().unwrap();
    for workload in WORKLOADS {
        let size = Vec::from_iter(workload.sizes[0].iter().map(|&extent| extent.min(32)));
        workload.numbers(&device.stream(), &size).unwrap();
    }
    let (sources, file) = (
        device.emit(Target::Hip).unwrap(),
        tempfile::NamedTempFile::new().unwrap(),
    );
    // One of each family: their instructions differ.
    for architecture in ["gfx942", "gfx1100"] {
        let code = KernelSource::compile_with_hiprtc(&sources, architecture).unwrap();
        std::fs::write(&file, code).unwrap();
        let listing = Command::new("llvm-objdump-19")
            .arg("-d")
            .arg(file.path())
            .output()
            .unwrap();
        let (listing, mut multiplying) = (String::from_utf8(listing.stdout).unwrap(), 0);
        for function in listing
            .split("\n\n")
            .filter(|function| function.contains(">:\n"))
        {
            let name = function.split(['<', '>']).nth(1).unwrap();
            let has = |part: &str| function.contains(part);
            assert!(!has("\tflat_"), "{name} on {architecture}");
            let source = sources.iter().find(|source| source.symbol == name);
            if source.is_some_and(|source| !source.text.contains("fma"))
                && !NEED_THEM.into_iter().any(has)
            {
                assert!(!CONTRACTED.into_iter().any(has), "{name} on {architecture}");
                multiplying += usize::from(function.contains("_mul_f"));
            }
        }
        assert!(multiplying >= 4, "{multiplying} on {architecture}");
    }
}
