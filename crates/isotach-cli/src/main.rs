//! The `isotach` command.

#![deny(unsafe_code)]

mod arguments;
mod bench;
#[cfg(feature = "check")]
mod check;
mod devices;
mod emit;
#[cfg(feature = "check")]
mod evidence;
mod failure;
mod launch;
mod output;
mod progress;
mod report;
mod solve;
mod tour;
mod transport;
mod tune;

use std::process::ExitCode;

use clap::Parser;

use arguments::{Arguments, Command};

fn main() -> ExitCode {
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(_) if solve::leaves_usage_to_root() => return ExitCode::SUCCESS,
        Err(usage) => usage.exit(),
    };
    let result = match arguments.command {
        None => tour::run(),
        Some(Command::Devices { json }) => devices::run(json),
        Some(Command::Emit { workload, target }) => emit::run(&workload, target),
        #[cfg(feature = "check")]
        Some(Command::Check { device, json, skip }) => {
            check::run(device.as_deref(), json, skip.as_deref())
        }
        #[cfg(feature = "check")]
        Some(Command::Evidence(arguments)) => evidence::run(&arguments),
        Some(Command::Solve(arguments)) => solve::run(&arguments),
        Some(Command::Bench(arguments)) => bench::run(&arguments),
        Some(Command::Tune(arguments)) => tune::run(&arguments),
        Some(Command::Report(arguments)) => report::run(&arguments),
        Some(Command::Transport(command)) => transport::run(&command),
        Some(Command::Launch(arguments)) => launch::run(&arguments),
    };
    result.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}
