//! `isotach launch`.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::process::Command;

use clap::{Args, value_parser};
use isotach_transport::{Job, Measurement, Model, Store};

use crate::failure::{Failure, Result};
use crate::transport::mpirun::{self, Mpirun};
use crate::transport::{remark, source};

#[derive(Args)]
#[command(
    after_help = "Your own UCX_* and OMPI_MCA_* settings, and your options for mpirun, win over those chosen here."
)]
pub struct Launch {
    /// The number of ranks
    #[arg(short = 'n', long, visible_alias = "np", value_name = "N", value_parser = value_parser!(u64).range(1..1 << 31))]
    ranks: u64,
    /// The program and its arguments, after any options for mpirun
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    program: Vec<OsString>,
}

pub fn run(arguments: &Launch) -> Result {
    let mpirun = Mpirun::new(arguments.ranks, &arguments.program);
    let settings = &mpirun.settings;
    let command = if !settings.allows_ucx() || mpirun.has_settings_file {
        mpirun.command(false, None)
    } else if settings.get("UCX_TLS").is_some() {
        // It would be ignored in silence, were UCX left off.
        mpirun.command(source::open_mpi_has_ucx(), None)
    } else {
        let ucx_tls = choose(&mpirun, arguments.ranks);
        let uses_ucx = ucx_tls.is_some() && !mpirun.prefers_open_mpi_transports();
        let is_told = uses_ucx && io::stderr().is_terminal();
        if let Some(value) = ucx_tls.as_ref().filter(|_| is_told) {
            remark(format_args!("launching with UCX_TLS={value}"));
        }
        mpirun.command(uses_ucx, ucx_tls.as_deref())
    };
    Err(Failure::Unmet(mpirun::cannot_run(
        "mpirun",
        &hand_over(command),
    )))
}

/// The value of `UCX_TLS`, or `None` to leave the choice to Open MPI.
fn choose(mpirun: &Mpirun, ranks: u64) -> Option<String> {
    let store = source::stored().unwrap_or_else(|failure| {
        if let Failure::Usage(message) = failure {
            remark(format_args!("going on without {message}"));
        }
        Store::default()
    });
    let available = source::ucx_info(&mpirun.settings).ok();
    let measured = store.get(mpirun.has_hosts).map(Measurement::model);
    let suited = |model: Model| match (mpirun.has_hosts, &available) {
        // Open MPI keeps UCX to Mellanox's fabrics. A login node may lack the compute nodes'
        // network, so TCP alone does not show that Open MPI has nothing better.
        (true, here) => Some(model.without_other_fabrics(here.as_ref())).filter(Model::has_fabric),
        // A home folder is shared among machines.
        (false, here) => here
            .iter()
            .all(|here| model.is_within(here))
            .then_some(model),
    };
    let listed = || suited(available.clone()?).filter(|_| source::open_mpi_has_ucx());
    let model = measured.and_then(suited).or_else(listed)?;
    let mut job = Job::new(ranks);
    job.across_hosts = Some(mpirun.has_hosts);
    job.full_handshake = mpirun.settings.full_handshake().is_some();
    Some(model.rank(&job).ok()?.ucx_tls)
}

/// Becomes the command, so that its signals and its status are the user's. It returns only on failure.
fn hand_over(mut command: Command) -> io::Error {
    #[cfg(unix)]
    return std::os::unix::process::CommandExt::exec(&mut command);
    #[cfg(not(unix))]
    match command.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(error) => error,
    }
}
