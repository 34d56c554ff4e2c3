//! The command line.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::PossibleValuesParser;
use clap::{ArgGroup, Args, Parser, Subcommand};

use crate::bench::WORKLOADS;

/// One Rust kernel, at hardware speed and with the same bits everywhere.
///
/// With no command, shows the devices and how close a few workloads come to this machine's limits.
#[derive(Parser)]
#[command(name = "isotach", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
}

#[derive(Subcommand)]
pub enum Command {
    /// List the devices
    Devices {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Run the conformance suite on a device, and exit with 1 if a case fails
    #[cfg(feature = "check")]
    Check {
        /// The device, as `isotach devices` names it [default: the best]
        #[arg(long, value_name = "D")]
        device: Option<String>,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// For the scripts that run it in an emulator: a case to leave out
        #[arg(long, hide = true)]
        skip: Option<String>,
    },
    /// Run the suite, compare digests with the CPU and race hand-written CUDA, as one report to send us
    #[cfg(feature = "check")]
    Evidence(crate::evidence::Evidence),
    /// Solve A x = b by conjugate gradients with a Jacobi preconditioner
    Solve(Solve),
    /// Time the built-in workloads
    Bench(Bench),
    /// Find the best launch shapes for the built-in workloads, or list a tuning table
    Tune(crate::tune::Tune),
    /// Measure a device, and write a page of plots
    Report(crate::report::Report),
    /// Measure and rank the transports between MPI ranks
    #[command(subcommand)]
    Transport(crate::transport::Transport),
    /// Run a program under mpirun, with the best transport and a share of the cores for each rank
    Launch(crate::launch::Launch),
    /// Print a workload's kernels as a GPU's compiler gets them
    Emit {
        /// The workload
        #[arg(value_parser = PossibleValuesParser::new(WORKLOADS.iter().map(|workload| workload.name)))]
        workload: String,
        /// The language: cuda, hip, metal, opencl or wgsl
        #[arg(long)]
        target: isotach::__private::Target,
    },
}

#[derive(Args)]
#[command(
    group(ArgGroup::new("matrix").required(true)),
    after_help = "Exit status: 0 if it converged; 1 if not, or if the matrix does not suit the method; \
                  2 for a malformed file or bad usage."
)]
pub struct Solve {
    /// A symmetric positive definite matrix, as FILE.mtx or FILE.mtx.gz
    #[arg(group = "matrix")]
    pub file: Option<PathBuf>,
    /// Use the 7-point Laplacian on N³ points
    #[arg(long, value_name = "N", group = "matrix")]
    pub laplacian: Option<NonZeroUsize>,
    /// The right-hand side, as a Matrix Market vector or one number to a line [default: A·1]
    #[arg(long, value_name = "FILE")]
    pub rhs: Option<PathBuf>,
    /// Write x as a Matrix Market array
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Stop when the recurrence has ‖r‖ ≤ TOL ‖b‖; 0 asks for all that rounding allows
    #[arg(long, default_value = "1e-8", value_parser = tolerance, allow_hyphen_values = true)]
    pub tol: f64,
    /// Give up after N iterations [default: 10 for each row, and at least 10000]
    #[arg(long, value_name = "N")]
    pub max_iterations: Option<usize>,
    /// The device, as `isotach devices` names it [default: the best]
    #[arg(long, value_name = "D")]
    pub device: Option<String>,
    /// The CPU's threads, up to twice the processors allowed, or 8 if that is more [default: one for each processor allowed]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct Bench {
    /// The workloads [default: all]
    #[arg(value_name = "WORKLOAD", value_parser = PossibleValuesParser::new(WORKLOADS.iter().map(|workload| workload.name)))]
    pub workloads: Vec<String>,
    /// The device, as `isotach devices` names it [default: the best]
    #[arg(long, value_name = "D")]
    pub device: Option<String>,
    /// Print CSV: peer,workload,size,seconds,checksum
    #[arg(long)]
    pub csv: bool,
    /// Run only this size, spelled as in the output; may be repeated
    #[arg(long = "size", value_name = "SIZE")]
    pub sizes: Vec<String>,
    /// Sweep dot and yax from 2⁸ to 2²⁶ elements, and triad over as many bytes
    #[arg(long)]
    pub sweep: bool,
    /// Name the workloads, and run nothing
    #[arg(long)]
    pub list: bool,
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    let number = text
        .parse()
        .ok()
        .filter(|number| (0.0..f64::INFINITY).contains(number));
    number.ok_or("expected a number that is not negative, such as 1e-8")
}
