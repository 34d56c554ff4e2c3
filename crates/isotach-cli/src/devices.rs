//! `isotach devices`, and the choice of a device for the other commands.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use isotach::{Device, DeviceOptions};
use serde::Serialize;

use crate::failure::Result;
use crate::output;

#[derive(Serialize)]
struct Description<'a> {
    name: &'a str,
    model: &'a str,
    default: bool,
    exact: bool,
    compute_units: usize,
    memory: Option<u64>,
    details: BTreeMap<&'a str, &'a str>,
}

pub fn run(json: bool) -> Result {
    // `all` leaves out a device with a bad setting, whereas this names the setting.
    let best = Device::best()?;
    let devices = Device::all();
    if json {
        return output::json(
            &devices
                .iter()
                .map(|device| describe(device, &best))
                .collect::<Vec<_>>(),
        );
    }
    for device in &devices {
        print(
            device,
            if *device == best {
                " (the default)"
            } else {
                ""
            },
        )?;
    }
    print_absent()
}

/// Prints a device's facts, with a note after its model.
pub fn print(device: &Device, note: &str) -> Result {
    let info = device.info();
    output::line(format!("{:<11}{}{note}", info.name, info.model))?;
    let mut facts = vec![(
        "same bits",
        if info.is_exact { "yes" } else { "no" }.to_owned(),
    )];
    facts.extend(info.memory.map(|bytes| {
        (
            "memory",
            format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)),
        )
    }));
    for (what, fact) in info.details.iter().chain(&facts) {
        output::line(format!("{:<11}{what}: {fact}", ""))?;
    }
    Ok(())
}

/// Says why each back end that has no device has none.
pub fn print_absent() -> Result {
    for (backend, why) in Device::absent() {
        output::line(format!("{backend:<11}absent: {why}"))?;
    }
    Ok(())
}

fn describe<'a>(device: &'a Device, best: &Device) -> Description<'a> {
    let info = device.info();
    Description {
        name: &info.name,
        model: &info.model,
        default: device == best,
        exact: info.is_exact,
        compute_units: info.compute_units,
        memory: info.memory,
        details: info
            .details
            .iter()
            .map(|(what, fact)| (*what, fact.as_str()))
            .collect(),
    }
}

/// The device that `--device` and `--threads` ask for.
pub fn open(name: Option<&str>, threads: Option<NonZeroUsize>) -> Result<Device> {
    let Some(threads) = threads else {
        return Ok(name.map_or_else(Device::best, Device::open)?);
    };
    let name = match name {
        Some(name) => name.to_owned(),
        None => Device::best()?.name().to_owned(),
    };
    Ok(Device::open_with(
        &name,
        &DeviceOptions::new().threads(threads.get()),
    )?)
}
