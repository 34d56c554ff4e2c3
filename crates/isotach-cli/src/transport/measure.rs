//! `isotach transport measure`.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};
use isotach_transport::{Candidate, Job, Measurement, Store, Timing};
use serde::{Deserialize, Serialize};

use super::mpirun::Mpirun;
use super::{explain, process, remark, source};
use crate::failure::{Failure, Result};
use crate::output;

/// Each round is a new job, since times vary more between jobs than within one.
const ROUNDS: usize = 6;

/// A rank ends its job after this long, and `mpirun` is killed a little later.
pub const JOB_LIMIT: Duration = Duration::from_secs(60);

/// What starts a job's line of results, which `mpirun` may have tagged.
pub const MARK: &str = "isotach-timings ";

#[derive(Args)]
pub struct Measure {
    /// The number of ranks: at least 2
    #[arg(short = 'n', long, visible_alias = "np", value_name = "N", value_parser = value_parser!(u64).range(2..1 << 31))]
    ranks: u64,
    /// Options for mpirun, such as --hostfile FILE [default: this host, on loopback]
    #[arg(last = true, value_name = "MPIRUN ARGS")]
    options: Vec<OsString>,
}

/// What one job found.
#[derive(Deserialize, Serialize)]
pub struct Outcome {
    pub hosts: u64,
    pub timings: Vec<Timing>,
}

pub fn run(arguments: &Measure) -> Result {
    if !cfg!(feature = "mpi") {
        return Err(Failure::Usage(
            "this build has no MPI. Install Open MPI and UCX (scripts/install-mpi does on Debian), \
             and build the command again with `--features mpi`"
                .into(),
        ));
    }
    let mpirun = Mpirun::new(arguments.ranks, &arguments.options);
    let mut settings = mpirun.settings.clone();
    if mpirun.fixes_transport || !settings.allows_ucx() {
        return Err(Failure::Usage(
            "each job selects its own transport of UCX's, so leave `-x UCX_TLS=` out, and let `pml` be ucx".into(),
        ));
    }
    let path = writable_store()?;
    let available = source::ucx_info(&settings).map_err(Failure::Unmet)?;
    // This also stops early where no job can start at all.
    let hosts = time(&mpirun, None).map_err(Failure::Unmet)?.hosts;
    if mpirun.keeps_to_loopback() {
        settings.insert("UCX_NET_DEVICES", super::mpirun::LOOPBACK);
    }
    if let Some(own) = settings.get("UCX_TLS") {
        remark(format_args!("timing only what your UCX_TLS={own} allows"));
    }
    let mut candidates = available.candidates(&settings, hosts > 1);
    time_in_rounds(&mpirun, &mut candidates)?;
    let measurement = Measurement::fit(&available, &settings, &candidates, arguments.ranks, hosts)
        .map_err(|error| Failure::Unmet(error.to_string()))?;
    let copy = Store::save(&path, &measurement).map_err(|error| Failure::in_file(&path, error))?;
    if let Some(copy) = copy {
        let (path, copy) = (path.display(), copy.display());
        remark(format_args!(
            "{path} was damaged or from a later release, and is kept as {copy}"
        ));
    }
    output::line(format_args!("Stored in {}.", path.display()))?;
    let job = Job::new(arguments.ranks);
    let ranking =
        (measurement.model().rank(&job)).map_err(|error| Failure::Unmet(error.to_string()))?;
    explain::print(&ranking, &job)
}

/// Finds out before the jobs, and not after them, that their results cannot be kept.
fn writable_store() -> Result<PathBuf> {
    let path = source::store_path().ok_or_else(|| {
        Failure::Usage("there is no cache folder to store the results in; set ISOTACH_TABLE".into())
    })?;
    match isotach_files::prepare_update(&path) {
        Ok(Some(_)) => Ok(path),
        Ok(None) => Err(Failure::unwritable(&path, "it is not a file")),
        Err(error) => Err(Failure::unwritable(&path, error)),
    }
}

/// Leaves the candidates that could be timed.
fn time_in_rounds(mpirun: &Mpirun, candidates: &mut Vec<Candidate>) -> Result {
    for round in 1..=ROUNDS {
        let names: Vec<_> = candidates
            .iter()
            .map(|candidate| &*candidate.name)
            .collect();
        if names.is_empty() {
            break;
        }
        remark(format_args!(
            "round {round} of {ROUNDS}: {}",
            names.join(", ")
        ));
        candidates.retain_mut(|candidate| match time(mpirun, Some(candidate)) {
            // With one rank on each host, shared memory has no peers.
            Ok(Outcome { timings, .. }) if timings.is_empty() => false,
            Ok(Outcome { timings, .. }) => {
                candidate.rounds.push(timings);
                true
            }
            Err(cause) => {
                remark(format_args!("{} is left out: {cause}", candidate.name));
                false
            }
        });
        // So that none always runs first.
        let turn = candidates.len().min(1);
        candidates.rotate_left(turn);
    }
    if candidates.is_empty() {
        return Err(Failure::Unmet(
            "no transport could be timed, among those that UCX_TLS and UCX_NET_DEVICES allow"
                .into(),
        ));
    }
    Ok(())
}

/// Runs one job. With no candidate it only counts the hosts.
fn time(mpirun: &Mpirun, candidate: Option<&Candidate>) -> std::result::Result<Outcome, String> {
    let own = env::current_exe().map_err(|error| format!("cannot find this program: {error}"))?;
    let mut command = mpirun.command(true, candidate.map(|candidate| &*candidate.ucx_tls));
    command.arg(own).args(["transport", "time"]);
    if let Some(candidate) = candidate {
        command.arg(if candidate.across_hosts {
            "--far"
        } else {
            "--near"
        });
    }
    command.args(mpirun.room().map(|room| format!("--room={room}")));
    let printed = process::output(&mut command, JOB_LIMIT + Duration::from_secs(10))?;
    let line = printed.lines().find_map(|line| line.split_once(MARK));
    line.and_then(|(_, json)| serde_json::from_str(json).ok())
        .ok_or_else(|| {
            "the job printed no timings; do mpirun's options redirect its output?".into()
        })
}
