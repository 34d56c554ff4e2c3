//! Kernels mean the same once they have been traced, and once that has been translated for a GPU.

// The operators are what is tested.
#![allow(clippy::manual_is_multiple_of, clippy::assign_op_pattern)]

mod arithmetic;
mod control;
mod drivers;
mod math;
mod memory;
mod nesting;
mod refusals;
mod sources;
mod teams;

use std::fmt::Debug;

use isotach::prelude::*;

/// A variable that names the one device to test.
const ONLY: &str = "TRANSLATION_DEVICE";

/// The devices that run a kernel's IR. The GPUs' own tests insist on those that can be installed.
fn translators() -> Vec<Device> {
    if let Ok(name) = std::env::var(ONLY) {
        return vec![Device::open(&name).unwrap()];
    }
    let mut devices = vec![Device::open("interpreter").unwrap()];
    devices.extend(
        Device::all()
            .into_iter()
            .filter(|device| !device.info().shares_host_memory),
    );
    devices
}

/// Checks that each device that `takes_part` gives what `reference` gives, and returns that.
#[track_caller]
fn compare<T: PartialEq + Debug>(
    takes_part: fn(&Device) -> bool,
    run: impl Fn(&Stream) -> isotach::Result<T>,
) -> isotach::Result<T> {
    let reference = Device::open_with("reference", &isotach::DeviceOptions::new())?;
    reference.keep_batches()?;
    let expected = run(&reference.stream());
    for device in translators().into_iter().filter(takes_part) {
        let found = run(&device.stream());
        if found != expected {
            let [found, expected] = [&found, &expected].map(|result| format!("{result:#?}"));
            let lines = found.lines().zip(expected.lines()).enumerate();
            let differences: Vec<_> = lines.filter(|(_, (a, b))| a != b).take(8).collect();
            panic!(
                "{} differs; (line, (found, expected)): {differences:#?}\n{found:.400}",
                device.info().name
            );
        }
    }
    if std::env::var_os(ONLY).is_none() {
        sources::compile_for_cuda(&reference);
    }
    expected
}

/// The result, on which all devices must agree.
#[track_caller]
fn agreed<T: PartialEq + Debug>(run: impl Fn(&Stream) -> isotach::Result<T>) -> T {
    compare(|_| true, run).unwrap()
}

/// The result, on which the exact devices must agree.
#[track_caller]
fn exactly<T: PartialEq + Debug>(run: impl Fn(&Stream) -> isotach::Result<T>) -> T {
    compare(Device::is_exact, run).unwrap()
}

/// The message of the error, on which all devices must agree.
#[track_caller]
fn failure<T: PartialEq + Debug>(run: impl Fn(&Stream) -> isotach::Result<T>) -> String {
    compare(|_| true, run).unwrap_err().to_string()
}

/// Numbers that look random, and are the same on every run.
fn noise(count: usize) -> impl Iterator<Item = u64> {
    (1..=count as u64).map(|k| {
        let x = k.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let x = (x ^ (x >> 31)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        x ^ (x >> 29)
    })
}

/// Numbers of many sizes, whose sum shows the order in which they were added.
fn ragged(count: usize) -> Vec<f32> {
    noise(count)
        .map(|x| (x as i16 as f32) * 0.37 / (1 << (x >> 60)) as f32)
        .collect()
}
