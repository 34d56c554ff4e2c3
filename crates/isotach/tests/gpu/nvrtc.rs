//! Finding an NVRTC that suits the driver and the GPU, among stand-ins of several versions.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use isotach::prelude::*;
use isotach_testing::test_needing;

use crate::simulated::run_beside_it;
use crate::simulator::folder;

/// Only what is asked before a first kernel does anything. Version 13 has dropped sm_70.
const MOCK: &str = "
extern \"C\" {
int nvrtcVersion(int* major, int* minor) { *major = VERSION / 10; *minor = VERSION % 10; return 0; }
int nvrtcGetNumSupportedArchs(int* count) { *count = 2; return 0; }
int nvrtcGetSupportedArchs(int* all) { all[0] = VERSION < 130 ? 70 : 75; all[1] = 90; return 0; }
void nvrtcCreateProgram() {} void nvrtcCompileProgram() {} void nvrtcDestroyProgram() {}
void nvrtcGetCUBINSize() {} void nvrtcGetCUBIN() {} void nvrtcGetPTXSize() {} void nvrtcGetPTX() {}
void nvrtcGetProgramLogSize() {} void nvrtcGetProgramLog() {}
}";

/// Folders that each hold an NVRTC: the folder, the place in it, and the version.
const INSTALLED: [(&str, &str, u32); 7] = [
    ("toolkit-13", "lib64", 130),
    ("toolkit-12", "lib64", 124),
    ("newer-12", "lib", 129),
    ("both", "lib/python3.11/site-packages/nvidia/cu13/lib", 130),
    (
        "both",
        "lib/python3.11/site-packages/nvidia/cuda_nvrtc/lib",
        126,
    ),
    (
        "debian",
        "lib/python3.11/dist-packages/nvidia/cuda_nvrtc/lib",
        121,
    ),
    (
        "home",
        ".local/lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib",
        122,
    ),
];

const PIP_12: &str =
    "run `pip install nvidia-cuda-nvrtc-cu12`, or set CUDA_PATH to a CUDA 12 toolkit";
const PIP_13: &str =
    "run `pip install \"nvidia-cuda-nvrtc==13.*\"`, or set CUDA_PATH to a CUDA 13 toolkit";

fn install() -> PathBuf {
    let root =
        Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("nvrtcs-{}", std::process::id()));
    for folder in ["driver", "stubs", "damaged"] {
        fs::create_dir_all(root.join(folder)).unwrap();
    }
    fs::copy(
        Path::new(&folder("cuda")).join("libcuda.so.1"),
        root.join("driver/libcuda.so.1"),
    )
    .unwrap();
    fs::write(root.join("damaged/libnvrtc.so.12"), "half a download").unwrap();
    let build = |source: &str, library: PathBuf| {
        let (file, name) = (
            root.join("mock.cpp"),
            library.file_name().unwrap().display(),
        );
        fs::write(&file, source).unwrap();
        fs::create_dir_all(library.parent().unwrap()).unwrap();
        let mut compiler = Command::new("c++");
        compiler.args([
            "-shared",
            "-fPIC",
            "-nostdlib",
            &format!("-Wl,-soname,{name}"),
            "-o",
        ]);
        assert!(compiler.arg(&library).arg(file).status().unwrap().success());
    };
    for (name, place, version) in INSTALLED {
        let file = root
            .join(name)
            .join(place)
            .join(format!("libnvrtc.so.{}", version / 10));
        build(&MOCK.replace("VERSION", &version.to_string()), file);
    }
    let stub = "extern \"C\" { int cuInit() { return 34; } void cuDriverGetVersion() {} void cuGetErrorString() {} }";
    build(stub, root.join("stubs/libcuda.so.1"));
    root
}

#[test_needing(cxx)]
fn every_candidate_is_tried_or_the_exact_package_is_advised() {
    if env::var_os("SIMULATED_CUDA_CAPABILITY").is_some() {
        let details = Device::open("cuda").map(|device| device.info().details.clone());
        return println!("{details:?}");
    }
    let root = install();
    let open = |driver: &str, capability: &str, set: &[(&str, &str)]| {
        let names =
            "LD_LIBRARY_PATH CUDA_PATH CUDA_HOME CONDA_PREFIX VIRTUAL_ENV PYTHONPATH PATH HOME";
        let value = |name| {
            let own = set.iter().filter(|pair| pair.0 == name).map(|pair| pair.1);
            let folders = own.chain((name == "LD_LIBRARY_PATH").then_some("driver"));
            let joined = env::join_paths(folders.map(|folder| root.join(folder)));
            (name, joined.unwrap().into_string().unwrap())
        };
        let values = Vec::from_iter(names.split(' ').map(value));
        let mut variables = Vec::from_iter(values.iter().map(|(name, value)| (*name, &**value)));
        variables.extend([
            ("SIMULATED_CUDA_VERSION", driver),
            ("SIMULATED_CUDA_CAPABILITY", capability),
        ]);
        run_beside_it("every_candidate_is_tried", &variables)
    };
    let (path_13, path_12) = (
        ("LD_LIBRARY_PATH", "toolkit-13/lib64"),
        ("LD_LIBRARY_PATH", "toolkit-12/lib64"),
    );
    for (driver, capability, set, expected) in [
        // What the library path has is too new for the driver, or for the GPU.
        (
            "12040",
            "90",
            &[path_13, ("VIRTUAL_ENV", "both")][..],
            "NVRTC 12.6",
        ),
        ("12040", "90", &[path_13, path_12], "NVRTC 12.4"),
        (
            "13000",
            "70",
            &[path_13, ("CONDA_PREFIX", "both")],
            "NVRTC 12.6",
        ),
        ("13000", "90", &[("VIRTUAL_ENV", "both")], "NVRTC 13.0"),
        // A variable goes first, but is not the last word.
        (
            "13000",
            "90",
            &[path_13, ("CUDA_PATH", "toolkit-12")],
            "NVRTC 12.4",
        ),
        (
            "12040",
            "90",
            &[path_12, ("CUDA_HOME", "newer-12")],
            "NVRTC 12.9",
        ),
        (
            "12040",
            "90",
            &[path_12, ("CUDA_PATH", "toolkit-13")],
            "NVRTC 12.4",
        ),
        (
            "12040",
            "90",
            &[path_12, ("CUDA_PATH", "damaged")],
            "NVRTC 12.4",
        ),
        // For a GPU that neither knows they make PTX, which an older driver would refuse.
        (
            "12040",
            "100",
            &[path_12, ("CUDA_PATH", "newer-12")],
            "NVRTC 12.4",
        ),
        ("12040", "90", &[("PATH", "debian/bin")], "NVRTC 12.1"),
        ("12040", "90", &[("HOME", "home")], "NVRTC 12.2"),
        (
            "12040",
            "90",
            &[("PYTHONPATH", "both/lib/python3.11/site-packages")],
            "NVRTC 12.6",
        ),
        (
            "13000",
            "90",
            &[("LD_LIBRARY_PATH", "stubs")],
            "take its folder `stubs` off",
        ),
    ] {
        let printed = open(driver, capability, set);
        assert!(printed.contains(expected), "{driver} {set:?}: {printed}");
    }
    // This machine may have an NVRTC of its own, so these are a driver and a GPU that none suits.
    for (driver, capability, set, expected) in [
        (
            "12040",
            "35",
            &[path_13][..],
            [
                "libnvrtc.so.13 is version 13.0, too new for the driver, which is for CUDA 12.4",
                PIP_12,
            ],
        ),
        (
            "13000",
            "35",
            &[path_13],
            ["is version 13.0, which does not compile for sm_35", PIP_12],
        ),
        (
            "12040",
            "35",
            &[("CUDA_PATH", "damaged")],
            ["damaged/libnvrtc.so.12 does not load", PIP_12],
        ),
    ] {
        let printed = open(driver, capability, set);
        assert!(
            expected.iter().all(|words| printed.contains(words)),
            "{set:?}: {printed}"
        );
    }
    for (driver, advice) in [("12040", PIP_12), ("13000", PIP_13)] {
        let printed = open(driver, "90", &[]);
        let is_advised = printed.contains(advice);
        assert!(is_advised != printed.contains(", sm_90\""), "{printed}");
    }
    fs::remove_dir_all(root).unwrap();
}
