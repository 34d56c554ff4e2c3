//! Whole batches: random ones against `reference`, and what the CPU makes of some usual ones.
//!
//! `ISOTACH_BATCHES=COUNT` sets how many random programs run, and `ISOTACH_BATCHES=COUNT@SEED` also the
//! seed of the first. `ISOTACH_BATCHES_ON=NAME,NAME` runs them on those devices alone.

#[allow(dead_code)]
#[path = "../streams/checks.rs"]
mod checks;
mod kernels;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod usual;
mod world;

use std::ops::Range;

use isotach::__private::cpu_counts;
use isotach::{Device, DeviceOptions, Result};

/// The programs that a GPU runs by default, since each new fused kernel goes through its compiler.
const ON_A_GPU: u64 = 12;

fn options() -> DeviceOptions {
    DeviceOptions::new().batch(true).tune(false).table("")
}

/// CPUs that fuse and tile even the smallest buffers, each in its own way.
fn eager_cpus() -> Vec<Device> {
    let open =
        |(threads, bytes)| Device::open_with("cpu", &options().threads(threads).eager_cache(bytes));
    let settings = [(1, 2048), (2, 1 << 16), (3, 4096), (6, 1024)];
    settings.map(|it| open(it).unwrap()).into()
}

fn devices() -> Vec<Device> {
    let open = |name: &str| match name {
        "cpu" => [
            eager_cpus(),
            vec![Device::open_with(name, &options()).unwrap()],
        ]
        .concat(),
        "reference" => Vec::new(),
        _ => vec![Device::open_with(name, &options()).unwrap()],
    };
    match std::env::var("ISOTACH_BATCHES_ON") {
        Ok(names) => names.split(',').flat_map(open).collect(),
        Err(_) => (Device::all().iter())
            .flat_map(|it| open(&it.info().name))
            .collect(),
    }
}

fn seeds() -> Option<Range<u64>> {
    let setting = std::env::var("ISOTACH_BATCHES").ok()?;
    let (count, first) = setting.split_once('@').unwrap_or((&setting, "0"));
    let [count, first] = [count, first]
        .map(|number| (number.parse::<u64>()).expect("ISOTACH_BATCHES is COUNT or COUNT@SEED"));
    Some(first..first + count)
}

#[test]
fn random_batches_give_the_bits_and_the_errors_of_reference() -> Result<()> {
    let reference = Device::open_with("reference", &options())?;
    let (mut devices, asked) = (devices(), seeds());
    let (mut failures, mut counts) = (0, [0; 2]);
    for seed in asked.clone().unwrap_or(0..150) {
        let expected = world::run(&reference, seed);
        failures += usize::from(expected.iter().flatten().any(Result::is_err));
        for (number, device) in devices.iter().enumerate() {
            if asked.is_none() && seed >= ON_A_GPU && !device.info().shares_host_memory {
                continue;
            }
            let found = world::run(device, seed);
            let context = format!("ISOTACH_BATCHES=1@{seed}, on device {number}, {device}");
            assert_eq!(found.as_ref().err(), expected.as_ref().err(), "{context}");
            for (k, pair) in (found.iter().flatten().zip(expected.iter().flatten())).enumerate() {
                match pair {
                    (Ok(found), Ok(expected)) => {
                        let wrong = found.iter().zip(expected).position(|(a, b)| a != b);
                        assert_eq!(wrong, None, "{context}: an element of read {k}");
                    }
                    (a, b) => assert_eq!(a.as_ref().err(), b.as_ref().err(), "{context}: read {k}"),
                }
            }
        }
        // A device fuses only so many kernels.
        if seed % 150 == 149 {
            for device in std::mem::replace(&mut devices, self::devices()) {
                let [fused, tiled] = cpu_counts(&device).unwrap_or_default();
                counts = [counts[0] + fused, counts[1] + tiled];
            }
        }
    }
    eprintln!("{failures} programs had a failure; [fused kernels, tiled passes] = {counts:?}");
    let compiles = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));
    if asked.is_none() && std::env::var_os("ISOTACH_BATCHES_ON").is_none() {
        assert!(failures > 15 && (!compiles || counts[0] > 100 && counts[1] > 300));
    }
    Ok(())
}
