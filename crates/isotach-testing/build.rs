//! Finds out what this machine has, and passes the list to the macro as `MACHINE_HAS`.

use std::env::{self, consts};
use std::ffi::c_void;
use std::path::Path;
use std::process::Command;
use std::ptr::{null, null_mut};

use libloading::Library;

/// A name that a test can ask for, and how to look for it.
type Probe = (&'static str, fn() -> bool);

const PROBES: &[Probe] = &[
    ("avx2", || has_avx(false)),
    ("avx512", || has_avx(true)),
    ("clang", || printed("clang-19", "--version").is_some()),
    ("cuda", || has_nvrtc() && cuda_starts() == Some(true)),
    ("cuobjdump", || {
        printed("cuobjdump", "--version")
            .and(printed("nvdisasm", "--version"))
            .is_some()
    }),
    ("cxx", || printed("c++", "--version").is_some()),
    ("gdb", has_gdb),
    ("hip", || hip_starts() == Some(true)),
    ("hiprtc", || {
        load_rocm("hiprtc").is_some() && printed("llvm-objdump-19", "--version").is_some()
    }),
    ("mpi", || {
        printed("ompi_info", "--parsable").is_some_and(|text| text.contains("mca:pml:ucx:"))
    }),
    ("numpy", || has_module("numpy")),
    ("nvrtc", has_nvrtc),
    ("oclgrind", || {
        Path::new("/usr/lib/oclgrind/liboclgrind-rt-icd.so").exists()
    }),
    ("open_mpi_5", || is_set("OPEN_MPI_5")),
    ("opencl", || opencl_has_device() == Some(true)),
    ("real_matrices", || is_set("REAL_MATRICES")),
    ("system_lavapipe", || {
        let driver = format!("/usr/share/vulkan/icd.d/lvp_icd.{}.json", consts::ARCH);
        Path::new(&driver).exists()
    }),
    ("vtk", || has_module("vtkmodules")),
    ("wgpu", || {
        cfg!(target_os = "macos") || vulkan_has_device() == Some(true)
    }),
];

/// The answers can change when one of these variables does, or when a driver is installed.
const VARIABLES: &str = "CUDA_VISIBLE_DEVICES LD_LIBRARY_PATH OCL_ICD_VENDORS OPEN_MPI_5 REAL_MATRICES \
                         ROCM_PATH VIRTUAL_ENV VK_DRIVER_FILES VK_ICD_FILENAMES";
const PATHS: &str = "/etc/ld.so.cache /etc/OpenCL/vendors /usr/share/vulkan/icd.d";

fn main() {
    if let Some(asked) = env::args().nth(1) {
        let is_there = PROBES.iter().any(|(name, look)| *name == asked && look());
        std::process::exit(i32::from(!is_there));
    }
    // Each probe has a process of its own, so that a driver that crashes counts as absent.
    let is_there = |name: &&str| {
        let probe = Command::new(env::current_exe().unwrap()).arg(name).output();
        probe.is_ok_and(|probe| probe.status.success())
    };
    let present = Vec::from_iter(PROBES.iter().map(|probe| probe.0).filter(is_there));
    println!("cargo::rustc-env=MACHINE_HAS={}", present.join(" "));
    for name in VARIABLES.split_whitespace() {
        println!("cargo::rerun-if-env-changed={name}");
    }
    // scripts/install-python rewrites this list when it installs a package.
    let packages = env::var("VIRTUAL_ENV").map(|folder| folder + "/packages");
    let paths = PATHS.split(' ').chain(packages.as_deref());
    for path in paths.filter(|path| Path::new(path).exists()) {
        println!("cargo::rerun-if-changed={path}");
    }
}

fn is_set(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| !value.is_empty())
}

fn printed(program: &str, option: &str) -> Option<String> {
    let output = Command::new(program).arg(option).output().ok()?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Whether `python3` finds a module. It is not imported, which could take seconds.
fn has_module(name: &str) -> bool {
    let script = format!("import importlib.util as u; assert u.find_spec({name:?})");
    let probe = Command::new("python3").args(["-c", &script]).output();
    probe.is_ok_and(|probe| probe.status.success())
}

/// Whether gdb's Python can see a breakpoint's locations.
fn has_gdb() -> bool {
    let script = "python print(gdb.BreakpointLocation)";
    let probe = Command::new("gdb")
        .args(["-nx", "-batch", "-ex", script])
        .output();
    probe.is_ok_and(|probe| probe.status.success())
}

#[cfg(target_arch = "x86_64")]
fn has_avx(wide: bool) -> bool {
    is_x86_feature_detected!("avx2") && (!wide || is_x86_feature_detected!("avx512bw"))
}

#[cfg(not(target_arch = "x86_64"))]
fn has_avx(_wide: bool) -> bool {
    false
}

/// The first of some libraries that loads. It stays loaded, since drivers start threads.
fn load(names: &[&str]) -> Option<&'static Library> {
    // SAFETY: these are vendors' libraries, which any program may load.
    let library = (names.iter()).find_map(|&name| unsafe { Library::new(name) }.ok())?;
    Some(Box::leak(Box::new(library)))
}

/// Calls a function of a library, with the types that its header gives, or returns `None`.
macro_rules! call {
    ($library:ident.$name:ident($($value:expr => $type:ty),*) -> $result:ty) => {
        $library.get::<unsafe extern "system" fn($($type),*) -> $result>(stringify!($name)).ok()?($($value),*)
    };
}

type Handle = *mut c_void;

fn has_nvrtc() -> bool {
    let names = "libnvrtc.so.13 libnvrtc.so.12 nvrtc64_130_0.dll nvrtc64_120_0.dll";
    load(&Vec::from_iter(names.split(' '))).is_some()
}

fn cuda_starts() -> Option<bool> {
    let cuda = load(&["libcuda.so.1", "nvcuda.dll"])?;
    // SAFETY: it takes only flags, which must be 0. It fails where there is no device.
    Some(unsafe { call!(cuda.cuInit(0 => u32) -> i32) } == 0)
}

/// One of ROCm's libraries, from `ROCM_PATH` or the library path.
fn load_rocm(stem: &str) -> Option<&'static Library> {
    let root = env::var("ROCM_PATH").unwrap_or_else(|_| "/opt/rocm".to_owned());
    let names = [7, 6].map(|major| format!("lib{stem}.so.{major}"));
    (names.iter()).find_map(|name| load(&[&format!("{root}/lib/{name}"), name]))
}

fn hip_starts() -> Option<bool> {
    let hip = load_rocm("amdhip64")?;
    // SAFETY: it takes only flags, which must be 0. It fails where there is no device.
    Some(unsafe { call!(hip.hipInit(0 => u32) -> i32) } == 0)
}

fn opencl_has_device() -> Option<bool> {
    const ALL_TYPES: u64 = 0xffff_ffff;
    let framework = "/System/Library/Frameworks/OpenCL.framework/OpenCL";
    let opencl = load(&["libOpenCL.so.1", "OpenCL.dll", framework])?;
    let (mut platforms, mut count) = ([null_mut(); 16], 0);
    // SAFETY: each list has the room that is stated, and the platforms are the library's own.
    unsafe {
        call!(opencl.clGetPlatformIDs(16 => u32, platforms.as_mut_ptr() => *mut Handle, &mut count => *mut u32) -> i32);
        for platform in platforms.into_iter().take(count as usize) {
            let mut devices = 0;
            call!(opencl.clGetDeviceIDs(platform => Handle, ALL_TYPES => u64, 0 => u32, null_mut() => *mut Handle, &mut devices => *mut u32) -> i32);
            if devices > 0 {
                return Some(true);
            }
        }
    }
    Some(false)
}

/// Whether a device has 64-bit integers, without which Isotach does not open it.
fn vulkan_has_device() -> Option<bool> {
    /// The place of `shaderInt64` among the 55 flags of `VkPhysicalDeviceFeatures`.
    const SHADER_INT64: usize = 40;
    let vulkan = load(&["libvulkan.so.1", "vulkan-1.dll"])?;
    // A `VkInstanceCreateInfo` that holds only its type.
    let request = [1u64, 0, 0, 0, 0, 0, 0, 0];
    let (mut instance, mut devices, mut count) = (null_mut(), [null_mut(); 16], 16);
    // SAFETY: each list has the room that the call fills, and only handles that were made are used.
    unsafe {
        if call!(vulkan.vkCreateInstance(request.as_ptr() => *const u64, null() => *const c_void, &mut instance => *mut Handle) -> i32)
            != 0
        {
            return Some(false);
        }
        call!(vulkan.vkEnumeratePhysicalDevices(instance => Handle, &mut count => *mut u32, devices.as_mut_ptr() => *mut Handle) -> i32);
        for device in devices.into_iter().filter(|device| !device.is_null()) {
            let mut features = [0; 55];
            call!(vulkan.vkGetPhysicalDeviceFeatures(device => Handle, features.as_mut_ptr() => *mut u32) -> ());
            if features[SHADER_INT64] != 0 {
                return Some(true);
            }
        }
    }
    Some(false)
}
