//! Scans, deposits and complex numbers.

#[cfg(feature = "num-complex")]
mod complex;
mod deposit;
mod fragments;
mod scan;

use isotach::{Device, DeviceOptions, Result};

/// Runs a test on every device, on CPUs with other numbers of threads, and without batching.
fn on_each_device(mut test: impl FnMut(&isotach::Stream) -> Result<()>) {
    let options = [
        DeviceOptions::new().threads(3).instruction_set("baseline"),
        DeviceOptions::new().threads(5),
        DeviceOptions::new().threads(1).batch(false),
    ];
    let others = options.map(|options| Device::open_with("cpu", &options).unwrap());
    let exact = Device::all().into_iter().filter(Device::is_exact);
    for device in exact.chain(others) {
        test(&device.stream()).unwrap_or_else(|error| panic!("on {device}: {error}"));
    }
}

fn hash(i: usize) -> u32 {
    ((i as u64 + 1)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
        .rotate_left(29)
        .wrapping_mul(0xbf58_476d_1ce4_e5b9)
        >> 32) as u32
}

#[track_caller]
fn assert_error<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}
