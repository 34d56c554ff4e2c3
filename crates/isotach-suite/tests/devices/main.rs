//! The suite on each way of running a kernel.

mod gpus;
#[cfg(target_os = "linux")]
#[path = "../../../isotach/tests/gpu/simulator/mod.rs"]
mod simulator;
mod soft;
#[cfg(target_os = "linux")]
mod vendors;

use isotach::{Device, DeviceOptions};
use isotach_suite::{Case, GROUPS, Group, Shortfall};
use isotach_testing::test_needing;

/// Whether the device's own description gives the reason for which a case was skipped.
fn admits(device: &Device, why: &str) -> bool {
    let mut details = device.info().details.iter();
    !device.is_exact() && why.contains("exact")
        || details.any(|(what, fact)| match (*what, fact.as_str()) {
            ("64-bit atomics", "no") => why.contains("uses atomics of 64 bits"),
            ("long loops", _) => why.contains("cut a loop short"),
            _ => false,
        })
}

/// A case may be skipped only if it is large, or needs what the device says that it lacks.
fn run_cases(device: &Device, setting: &str, is_chosen: impl Fn(&Group, &Case) -> bool) {
    let mut failures = String::new();
    for group in GROUPS {
        for case in group.cases.iter().filter(|case| is_chosen(group, case)) {
            let name = format!("{setting}: {}: {}", group.name, case.name());
            match case.run(device) {
                Ok(()) => {}
                Err(Shortfall::Skipped(why)) if case.is_large || admits(device, &why) => {
                    eprintln!("{name}: skipped: {why}")
                }
                Err(shortfall) => failures += &format!("\n{name}: {shortfall:?}"),
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

fn conforms(device: &Device, setting: &str, with_large: bool) {
    run_cases(device, setting, |_, case| with_large || !case.is_large);
}

#[test]
fn reference() -> isotach::Result<()> {
    conforms(&Device::open("reference")?, "reference", false);
    Ok(())
}

#[test]
fn sanitize() -> isotach::Result<()> {
    conforms(&Device::open("sanitize")?, "sanitize", false);
    Ok(())
}

#[test]
fn interpreter() -> isotach::Result<()> {
    conforms(&Device::open("interpreter")?, "interpreter", false);
    Ok(())
}

#[test]
fn cpu_with_each_thread_count() -> isotach::Result<()> {
    for threads in [1, 2, 3, 7] {
        let device = Device::open_with("cpu", &DeviceOptions::new().threads(threads))?;
        conforms(&device, &format!("{threads} threads"), threads == 2);
    }
    Ok(())
}

#[test]
fn cpu_without_batching() -> isotach::Result<()> {
    conforms(
        &Device::open_with("cpu", &DeviceOptions::new().batch(false))?,
        "unbatched",
        false,
    );
    Ok(())
}

fn conforms_in_each_form(set: &str) -> isotach::Result<()> {
    let mut forms = DeviceOptions::new().in_each_cpu_form();
    forms.retain(|(name, _)| name.starts_with(set));
    assert!(!forms.is_empty(), "this processor lacks {set}");
    for (name, options) in forms {
        conforms(&Device::open_with("cpu", &options)?, &name, false);
    }
    Ok(())
}

#[test]
fn cpu_in_each_form_of_the_baseline() -> isotach::Result<()> {
    conforms_in_each_form("baseline")
}

#[test_needing(avx2)]
fn cpu_in_each_form_of_avx2() -> isotach::Result<()> {
    conforms_in_each_form("avx2")
}

#[test_needing(avx512)]
fn cpu_in_each_form_of_avx512() -> isotach::Result<()> {
    conforms_in_each_form("avx512")
}
