//! `isotach tune`.

mod show;

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use clap::builder::PossibleValuesParser;
use isotach::__private::tuning::{self, Outcome};
use isotach::{Device, DeviceOptions};
use serde::Serialize;

use crate::bench::{self, WORKLOADS, Workload, label};
use crate::failure::{Failure, Result};
use crate::output::{self, duration};
use crate::progress::Bar;

#[derive(Args)]
pub struct Tune {
    /// The workloads [default: all]
    #[arg(value_name = "WORKLOAD", value_parser = PossibleValuesParser::new(WORKLOADS.iter().map(|workload| workload.name)))]
    workloads: Vec<String>,
    /// The device, as `isotach devices` names it [default: the best]
    #[arg(long, value_name = "D")]
    device: Option<String>,
    /// The table [default: ISOTACH_TABLE, or tuning.csv in the user's cache folder]
    #[arg(long, value_name = "FILE")]
    table: Option<PathBuf>,
    /// Tune only this size, spelled as in the output; may be repeated
    #[arg(long = "size", value_name = "SIZE")]
    sizes: Vec<String>,
    /// List the table's rows, and tune nothing
    #[arg(long, conflicts_with_all = ["workloads", "sizes"])]
    show: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// A race that has ended.
#[derive(Serialize)]
struct Tuned {
    workload: &'static str,
    size: String,
    device: String,
    kernel: String,
    size_log2: u32,
    winner: String,
    default_ns: f64,
    best_ns: f64,
    gain: f64,
    spread: Option<f64>,
    rounds: usize,
    candidates: Vec<Candidate>,
}

#[derive(Serialize)]
struct Candidate {
    shape: String,
    ns: Option<f64>,
}

pub fn run(arguments: &Tune) -> Result {
    let table = (arguments.table.clone().or_else(isotach::tune::table_path))
        .ok_or_else(|| Failure::Usage("there is no cache folder; give --table FILE".to_owned()))?;
    if arguments.show {
        let must_exist = arguments.table.is_some();
        return show::run(
            &table,
            must_exist,
            arguments.device.as_deref(),
            arguments.json,
        );
    }
    let cases = bench::choose(&arguments.workloads, &arguments.sizes, false)?;
    isotach_files::prepare_update(&table).map_err(|error| Failure::unwritable(&table, error))?;
    let device = open(arguments.device.as_deref(), table.clone())?;
    bench::warn_if_unoptimised();
    let print = |cells: [&str; 8]| match arguments.json {
        true => Ok(()),
        false => output::line(table_line(cells)),
    };
    print([
        "workload", "size", "default", "best", "gain", "spread", "winner", "kernel",
    ])?;
    let (mut bar, mut tuned, mut shown) = (Bar::default(), Vec::new(), Vec::new());
    let mut refused = 0;
    for (done, (workload, size)) in cases.iter().enumerate() {
        let text = format!(
            "{} of {}: {} {}",
            done + 1,
            cases.len(),
            workload.name,
            label(size)
        );
        bar.show(done as f64 / cases.len() as f64, &text);
        let outcomes = tune(&device, workload, size);
        bar.wipe();
        let skip = |why: &str| {
            let (name, size) = (workload.name, label(size));
            _ = writeln!(io::stderr(), "isotach: {name} {size} is not tuned: {why}");
        };
        let outcomes = match outcomes {
            // A device may lack `f64` or the memory, which is no reason to leave out the rest.
            Err(Failure::Unmet(why)) if cases.len() > 1 => {
                skip(&why);
                refused += 1;
                continue;
            }
            outcomes => outcomes?,
        };
        let before = tuned.len();
        shown.resize(outcomes.len(), false);
        for (outcome, shown) in outcomes
            .into_iter()
            .zip(&mut shown)
            .filter(|(_, shown)| !**shown)
        {
            let Some(row) = Tuned::new(workload.name, label(size), &device, outcome) else {
                continue;
            };
            let [default, best] = [row.default_ns, row.best_ns].map(|time| duration(time / 1e9));
            let gain = format!("{:.0}%", 100.0 * row.gain);
            let spread = row
                .spread
                .map_or(String::new(), |s| format!("±{:.1}%", 100.0 * s));
            print([
                row.workload,
                &row.size,
                &default,
                &best,
                &gain,
                &spread,
                &row.winner,
                &row.kernel,
            ])?;
            *shown = true;
            tuned.push(row);
        }
        if tuned.len() == before {
            skip("its launches have rows written by hand, or have been tuned above");
        }
    }
    if refused == cases.len() {
        return Err(Failure::Unmet("no workload could be run".to_owned()));
    }
    match arguments.json {
        true => output::json(&tuned),
        false => output::line(format!("\nThe table is {}.", table.display())),
    }
}

/// A device that tunes everything anew. With an empty path it reads and keeps nothing.
pub fn open(name: Option<&str>, table: PathBuf) -> Result<Device> {
    let name = match name {
        Some(name) => name.to_owned(),
        None => Device::best()?.name().to_owned(),
    };
    Ok(Device::open_with(
        &name,
        &DeviceOptions::new().table(table).tune_afresh(),
    )?)
}

/// Repeats a workload until its races end, and gives all the device's races so far.
pub fn tune(device: &Device, workload: &Workload, size: &[usize]) -> Result<Vec<Outcome>> {
    workload.tune(&device.stream(), size)?;
    Ok(tuning::conclude(device)?)
}

impl Tuned {
    fn new(
        workload: &'static str,
        size: String,
        device: &Device,
        (row, race): Outcome,
    ) -> Option<Self> {
        let winner = race.winner()?;
        let (default_ns, best_ns) = (race.typical(0)?, race.typical(winner)?);
        let candidate = |k: usize| Candidate {
            shape: race.candidates[k].to_string(),
            ns: race.typical(k),
        };
        // The spread is that of the winner, or else of the default's closest rival.
        let rivals = (1..race.candidates.len()).filter(|&k| winner == 0 || k == winner);
        let closest = (rivals.map(|k| race.ratio(k, 0))).min_by(|a, b| a.0.total_cmp(&b.0));
        Some(Self {
            workload,
            size,
            device: device.name().to_owned(),
            size_log2: row.size_log2?,
            winner: row.shape.to_string(),
            default_ns,
            best_ns,
            gain: 1.0 - best_ns / default_ns,
            spread: closest.map(|ratio| ratio.1.into()),
            rounds: race.rounds(),
            candidates: (0..race.candidates.len()).map(candidate).collect(),
            kernel: row.kernel,
        })
    }
}

fn table_line([workload, size, default, best, gain, spread, winner, kernel]: [&str; 8]) -> String {
    format!(
        "{workload:<13}{size:>10}{default:>10}{best:>10}{gain:>6}{spread:>8}  {winner:<18}  {kernel}"
    )
}
