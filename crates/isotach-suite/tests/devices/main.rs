//! The suite on each way of running a kernel.

mod gpus;

use isotach::{Device, DeviceOptions};
use isotach_suite::{Case, GROUPS, Group, Shortfall};

/// Whether the device's own description gives the reason for which a case was skipped.
fn admits(device: &Device, why: &str) -> bool {
    let mut details = device.info().details.iter();
    !device.is_exact() && why.contains("exact")
        || details.any(|(what, fact)| match (*what, fact.as_str()) {
            ("f64", "no") => why.contains("uses `f64`"),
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

#[test]
#[cfg_attr(
    debug_assertions,
    ignore = "lanes exist only in builds without debug assertions; add --release"
)]
fn cpu_in_each_form_of_each_instruction_set() {
    for set in ["baseline", "avx2", "avx512"] {
        for form in ["scalar", "lanes", "team-lanes"] {
            let options = DeviceOptions::new().instruction_set(set).cpu_form(form);
            match Device::open_with("cpu", &options) {
                Ok(device) => conforms(&device, &format!("{set}, {form}"), false),
                Err(error) if set != "baseline" => eprintln!("skipped: {error}"),
                Err(error) => panic!("{error}"),
            }
        }
    }
}
