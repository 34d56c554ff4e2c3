//! Starts jobs on this machine alone, over loopback. The command's tests use it too.

use std::ffi::OsStr;
use std::process::{Command, Output, Stdio};
use std::sync::{Mutex, PoisonError};

/// Each is the variables that choose it.
pub type Transport = &'static [(&'static str, &'static str)];

pub const SHARED_MEMORY: Transport = &[("OMPI_MCA_pml", "ob1"), ("OMPI_MCA_btl", "self,vader")];
pub const TCP: Transport = &[("OMPI_MCA_pml", "ob1"), ("OMPI_MCA_btl", "self,tcp")];
pub const UCX_POSIX: Transport = &[("OMPI_MCA_pml", "ucx"), ("UCX_TLS", "self,posix")];
pub const UCX_TCP: Transport = &[("OMPI_MCA_pml", "ucx"), ("UCX_TLS", "self,tcp")];

const SETTINGS: [(&str, &str); 8] = [
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_oob_tcp_if_include", "lo"),
    ("OMPI_MCA_btl_tcp_if_include", "lo"),
    ("OMPI_MCA_btl", "self"),
    ("OMPI_MCA_pml_ucx_tls", "any"),
    ("OMPI_MCA_pml_ucx_devices", "any"),
    ("UCX_NET_DEVICES", "lo"),
];

/// Runs `mpirun` with the arguments that `complete` adds. A job that hangs is ended, and fails.
pub fn mpirun(transport: Transport, complete: impl FnOnce(&mut Command) -> &mut Command) -> Output {
    let mut command = Command::new("mpirun");
    command.arg("--oversubscribe");
    with_launcher(command, transport, complete)
}

/// As [`mpirun`], with a command that ends in a launcher of the caller's choice.
pub fn with_launcher(
    mut command: Command,
    transport: Transport,
    complete: impl FnOnce(&mut Command) -> &mut Command,
) -> Output {
    // Waiting ranks spin, so jobs that run together take far longer than in turn.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let session = tempfile::tempdir().unwrap();
    command.args(["--timeout", "300"]);
    command.envs(SETTINGS).envs(transport.iter().copied());
    command.env("OMPI_MCA_orte_tmpdir_base", session.path());
    let output = complete(command.stdin(Stdio::null())).output();
    let output = output.expect("mpirun starts; scripts/install-mpi installs it");
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(!errors.contains("time limit for job"), "it hung: {errors}");
    output
}

/// The arguments that start so many ranks of a program.
pub fn ranks_of(ranks: usize, program: impl AsRef<OsStr>) -> [std::ffi::OsString; 3] {
    [
        "-n".into(),
        ranks.to_string().into(),
        program.as_ref().into(),
    ]
}
