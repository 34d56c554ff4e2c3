//! Sorting, compaction, histograms and random numbers.

mod counting;
#[cfg(target_os = "linux")]
mod grids;
mod random;
mod small_systems;
mod sort;

use isotach::{Device, DeviceOptions, Result, Stream};
use isotach_kernels::random::Philox;

/// Runs a test on every exact device, and on a CPU with an odd number of threads.
fn on_each_device(test: impl FnMut(&Stream) -> Result<()>) {
    on_those_devices(Device::is_exact, test);
}

fn on_those_devices(is_fit: fn(&Device) -> bool, mut test: impl FnMut(&Stream) -> Result<()>) {
    let odd = Device::open_with("cpu", &DeviceOptions::new().threads(3)).unwrap();
    for device in Device::all().into_iter().filter(is_fit).chain([odd]) {
        test(&device.stream()).unwrap_or_else(|error| panic!("on {device}: {error}"));
    }
}

fn words(len: usize) -> Vec<u64> {
    let mut random = Philox::new(1, 0, 0);
    (0..len).map(|_| random.next_u64()).collect()
}

#[track_caller]
fn assert_error<T: std::fmt::Debug>(result: Result<T>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}
