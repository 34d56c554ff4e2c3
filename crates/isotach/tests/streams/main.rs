//! Devices, streams, buffers, values and events, through the public API.

mod arguments;
mod buffers;
mod checks;
mod child;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod compiled;
mod environment;
mod errors;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod float_mode;
#[cfg(unix)]
mod fork;
mod kernels;
mod layouts;
mod memory;
mod messages;
mod ndarray;
mod ordering;
mod programs;
mod ranges;
mod sanitize;
mod scatters;
mod shares;
mod spellings;
mod spoiled;
mod stack;
mod tuning;
mod user_code;

use checks::{assert_error, counting, on_each_device};
use isotach::{Device, DeviceOptions};

/// Every device, and a CPU with an odd number of threads.
fn devices() -> Vec<Device> {
    let mut devices = Device::all();
    assert!(devices.len() >= 2, "`cpu` and `reference` must open");
    devices.push(Device::open_with("cpu", &DeviceOptions::new().threads(3)).unwrap());
    devices
}

/// A device that no other test's wait can flush, and that defers whatever the environment says.
fn private_device(name: &str) -> Device {
    Device::open_with(name, &DeviceOptions::new().batch(true)).unwrap()
}
