//! `isotach bench`. bench/peers/README.md defines the workloads.

mod harness;
pub mod inputs;
pub mod limits;
pub mod workloads;

use crate::arguments::Bench;
use crate::failure::{Failure, Result};
use crate::{devices, output};
pub use harness::{Harness, Row, Work};
pub use workloads::{WORKLOADS, Workload};

/// What the tour and the report divide their sizes by, so that a debug build ends as soon.
pub const SHRINK: usize = if cfg!(debug_assertions) { 8 } else { 1 };

pub fn run(arguments: &Bench) -> Result {
    let cases = choose(&arguments.workloads, &arguments.sizes, arguments.sweep)?;
    if arguments.list {
        return cases
            .chunk_by(|a, b| a.0.name == b.0.name)
            .try_for_each(|same| output::line(same[0].0.name));
    }
    let device = devices::open(arguments.device.as_deref(), None)?;
    warn_if_unoptimised();
    if arguments.csv {
        output::line("peer,workload,size,seconds,checksum")?;
    } else {
        output::line(table_line([
            "workload", "size", "time", "speed", "checksum",
        ]))?;
    }
    for (workload, size) in cases {
        for row in workload.measure(&device.stream(), &size)? {
            let (name, size, checksum) = (
                workload.name,
                label(&size),
                format!("{:.12e}", row.checksum),
            );
            let variant = row
                .baseline
                .map_or(String::new(), |baseline| format!("-{baseline}"));
            let peer = match row.baseline {
                Some(harness::RAYON) => harness::RAYON.to_owned(),
                _ => format!("isotach{variant}"),
            };
            output::line(if arguments.csv {
                format!("{peer},{name},{size},{:.3e},{checksum}", row.seconds)
            } else {
                table_line([
                    &format!("{name}{variant}"),
                    &size,
                    &output::duration(row.seconds),
                    &row.speed(),
                    &checksum,
                ])
            })?;
        }
    }
    Ok(())
}

/// The workloads and sizes that were asked for, in order.
pub fn choose(
    names: &[String],
    sizes: &[String],
    sweeps: bool,
) -> Result<Vec<(&'static Workload, Vec<usize>)>> {
    let mut chosen: Vec<_> = names
        .iter()
        .filter_map(|name| Workload::named(name))
        .collect();
    if chosen.is_empty() {
        chosen.extend(
            WORKLOADS
                .iter()
                .filter(|workload| !sweeps || workload.sweep.is_some()),
        );
    }
    let mut cases = Vec::new();
    for workload in chosen {
        let sizes = match workload.sweep {
            _ if !sweeps => workload.sizes.iter().map(|size| size.to_vec()).collect(),
            Some(sweep) => sweep(),
            None => {
                return Err(Failure::Usage(format!(
                    "--sweep covers triad, dot and yax, not {}",
                    workload.name
                )));
            }
        };
        cases.extend(sizes.into_iter().map(|size| (workload, size)));
    }
    let labels: Vec<_> = cases.iter().map(|(_, size)| label(size)).collect();
    if let Some(unknown) = sizes.iter().find(|size| !labels.contains(size)) {
        return Err(Failure::Usage(format!(
            "there is no size {unknown}; the choices are: {}",
            labels.join(", ")
        )));
    }
    cases.retain(|(_, size)| sizes.is_empty() || sizes.contains(&label(size)));
    Ok(cases)
}

pub fn label(size: &[usize]) -> String {
    size.iter()
        .map(usize::to_string)
        .collect::<Vec<_>>()
        .join("x")
}

fn table_line([workload, size, time, speed, checksum]: [&str; 5]) -> String {
    format!("{workload:<14}{size:>11}{time:>10}{speed:>14}  {checksum}")
}

pub fn warn_if_unoptimised() {
    if cfg!(debug_assertions) {
        eprintln!("isotach: this is a debug build, so its times mean little; build with --release");
    }
}
