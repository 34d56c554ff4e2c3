//! `isotach evidence`: one report on whether a device is right, and how fast it is.

mod digests;
mod races;
mod twins;

use clap::{Args, ValueEnum};
use isotach::Device;

use crate::failure::{Failure, Result};
use crate::{bench, check, devices, output};

/// Below this, the matrices would be too small to have all their diagonals.
const SHORTEST: usize = 1 << 10;

#[derive(Args)]
#[command(
    after_help = "Exit status: 1 if a case of the suite fails, an exact device's digest is not the CPU's, \
                  or a race cannot be run or its answers differ. A missed aim is no failure."
)]
pub struct Evidence {
    /// The device, as `isotach devices` names it [default: the best]
    #[arg(long, value_name = "D")]
    device: Option<String>,
    /// Run only this part; may be repeated
    #[arg(long, value_name = "PART")]
    only: Vec<Part>,
    /// The elements of each vector in the races; the default needs about 2 GiB of the device's memory
    #[arg(long, value_name = "N", default_value_t = 1 << 25, value_parser = size)]
    size: usize,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// The conformance suite
    Suite,
    /// The workloads' bits, against the CPU's
    Digests,
    /// Races against hand-written CUDA
    Twins,
}

fn size(text: &str) -> std::result::Result<usize, String> {
    let is_fit = |n: &usize| n.is_multiple_of(4) && (SHORTEST..=twins::LONGEST).contains(n);
    let longest = twins::LONGEST;
    let size = text.parse().ok().filter(is_fit);
    size.ok_or_else(|| format!("expected a multiple of 4 from {SHORTEST} to {longest}"))
}

pub fn run(arguments: &Evidence) -> Result {
    let device = devices::open(arguments.device.as_deref(), None)?;
    bench::warn_if_unoptimised();
    describe(&device)?;
    let mut failures = Vec::new();
    for &part in Part::value_variants() {
        if !arguments.only.is_empty() && !arguments.only.contains(&part) {
            continue;
        }
        let title = part.to_possible_value().expect("no part is hidden");
        output::line(format!("\n== {} ==", title.get_name()))?;
        let outcome = match part {
            Part::Suite => check::run_on(&device, false, None),
            Part::Digests => digests::run(&device),
            Part::Twins => races::run(&device, arguments.size),
        };
        // The other parts of a report are worth the most when one has failed.
        match outcome {
            Ok(()) => {}
            Err(Failure::Unread) => return Err(Failure::Unread),
            Err(failure) => {
                output::line(format!("FAILED: {failure}"))?;
                failures.push(title.get_name().to_owned());
            }
        }
    }
    match failures.is_empty() {
        true => output::line("\nNothing failed."),
        false => Err(Failure::Unmet(format!(
            "these parts of the report failed: {}",
            failures.join(", ")
        ))),
    }
}

/// Prints what a reader needs to know of the build and the machine.
fn describe(device: &Device) -> Result {
    use std::env::consts::{ARCH, OS};
    let build = if cfg!(debug_assertions) {
        "debug"
    } else {
        "release"
    };
    let version = env!("CARGO_PKG_VERSION");
    output::line(format!(
        "isotach {version}, a {build} build for {OS} on {ARCH}"
    ))?;
    devices::print(device, "")?;
    output::line(format!(
        "{:<11}compute units: {}",
        "",
        device.info().compute_units
    ))?;
    // A setting's value can be a path, which is the sender's own affair.
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let mut settings = Vec::from_iter(names.filter(|name| name.starts_with("ISOTACH_")));
    settings.sort();
    if !settings.is_empty() {
        output::line(format!("{:<11}{}", "settings", settings.join(", ")))?;
    }
    devices::print_absent()
}
