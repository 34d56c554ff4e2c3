//! The GPU layer and its drivers, on whichever of them are built in and installed.

mod compiling;
mod counts;
mod devices;
mod events;
mod forms;
#[cfg(all(target_os = "linux", feature = "cuda", feature = "hip"))]
mod hip;
#[cfg(all(target_os = "linux", feature = "cuda"))]
mod kernels;
mod launches;
mod memory;
#[cfg(all(target_os = "linux", feature = "cuda"))]
mod nvrtc;
#[cfg(all(target_os = "linux", feature = "cuda"))]
mod overlap;
#[cfg(all(target_os = "linux", feature = "cuda", feature = "hip"))]
mod peers;
#[cfg(all(target_os = "linux", feature = "cuda"))]
mod simulated;
#[cfg(all(target_os = "linux", feature = "cuda"))]
mod simulator;
mod streams;
mod tuning;

use isotach::DeviceOptions;
use isotach::prelude::*;

/// The back ends, and whether this build has them.
const BACKENDS: [(&str, bool); 5] = [
    ("cuda", cfg!(feature = "cuda")),
    ("hip", cfg!(feature = "hip")),
    ("opencl", cfg!(feature = "opencl")),
    ("wgpu", cfg!(feature = "wgpu")),
    ("metal", cfg!(feature = "metal")),
];

/// The variable that keeps the tests to one back end.
const ONLY_BACKEND: &str = "ONLY_BACKEND";

/// A stream on a new device of each back end, so that no other test's work is counted in.
fn gpus() -> impl Iterator<Item = Stream> {
    gpus_with(DeviceOptions::new().table("").tune(false))
}

fn gpus_with(options: DeviceOptions) -> impl Iterator<Item = Stream> {
    let is_wanted = |name: &&str| std::env::var(ONLY_BACKEND).map_or(true, |only| only == *name);
    let names = BACKENDS.into_iter().map(|(name, _)| name).filter(is_wanted);
    let number = std::env::var("ONLY_DEVICE").unwrap_or_else(|_| "0".to_owned());
    let open = |name| Device::open_with(&format!("{name}:{number}"), &options.clone().batch(true));
    let opened = Vec::from_iter(names.map(open));
    assert!(opened.iter().any(Result::is_ok), "no GPU opens: {opened:?}");
    opened.into_iter().flatten().map(|device| device.stream())
}

fn reference() -> Stream {
    Device::open("reference").unwrap().stream()
}

/// What a GPU has been asked to do so far.
fn counts(stream: &Stream) -> isotach::__private::Counts {
    isotach::__private::gpu_counts(stream.device()).unwrap()
}

/// Runs some of these tests in a process of their own, with some variables set, and returns what
/// they print.
fn run_tests(filter: &str, variables: &[(&str, &str)]) -> String {
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    let output = command
        .args([filter, "--nocapture", "--include-ignored"])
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

/// The number that a device's detail begins with.
fn detail(stream: &Stream, name: &str) -> Option<usize> {
    let (_, text) = stream
        .device()
        .info()
        .details
        .iter()
        .find(|(key, _)| *key == name)?;
    text.split(' ').next()?.parse().ok()
}
