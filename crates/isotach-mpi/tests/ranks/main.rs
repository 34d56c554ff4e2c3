//! Real jobs. Each test starts itself again under `mpirun`, and is then one of the ranks.

#[cfg(target_os = "linux")]
mod binding;
mod endings;
mod files;
#[cfg(target_os = "linux")]
mod gpus;
mod grids;
mod hosts;
mod mpirun;
mod reductions;
mod sparse;
#[cfg(target_os = "linux")]
mod waiting;

use std::ffi::OsString;
use std::process::{Command, Output};

use isotach::prelude::*;
use isotach_mpi::World;
use mpirun::{SHARED_MEMORY, TCP, Transport, UCX_POSIX, UCX_TCP};

/// Marks the ranks, since the tests themselves may run under a launcher.
const CASE: &str = "RANKS_TEST_CASE";

/// In a rank, the case that its test asked for.
fn case() -> Option<String> {
    std::env::var(CASE).ok()
}

/// The command that runs the calling test.
fn this_test() -> [OsString; 4] {
    let program = std::env::current_exe().unwrap();
    let test = std::thread::current().name().unwrap().into();
    [program.into(), test, "--exact".into(), "--nocapture".into()]
}

/// Runs the calling test on some ranks. `options` adds what comes before the program.
fn launch(
    ranks: usize,
    transport: Transport,
    case: &str,
    options: impl FnOnce(&mut Command) -> &mut Command,
) -> Output {
    let [program, arguments @ ..] = this_test();
    mpirun::mpirun(transport, |command| {
        options(command.env(CASE, case))
            .args(mpirun::ranks_of(ranks, program))
            .args(arguments)
    })
}

fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

#[track_caller]
fn assert_passed(output: &Output, ranks: usize) {
    let text = text(output);
    assert!(output.status.success(), "{ranks} ranks: {text}");
    assert_eq!(text.matches("1 passed").count(), ranks, "{text}");
}

/// Runs `job` on 1 to 5 ranks, over each transport, and on the CPU and, if it is there, OpenCL.
fn on_ranks(job: impl Fn(&World, &Stream) -> Result<()>) {
    if let Some(device) = case() {
        return isotach_mpi::run_with_device(Some(&device), |world| {
            // Threads of different numbers, which must not show in any result.
            let threads = 1 + world.rank() % 2;
            job(world, &world.device_with_threads(Some(threads))?.stream())
        });
    }
    let mut jobs = vec![
        (1, SHARED_MEMORY, "cpu"),
        (2, TCP, "cpu"),
        (3, UCX_POSIX, "cpu"),
        (4, UCX_TCP, "cpu"),
        (5, SHARED_MEMORY, "cpu"),
    ];
    if Device::open("opencl").is_ok() {
        jobs.push((3, SHARED_MEMORY, "opencl"));
    }
    for (ranks, transport, device) in jobs {
        assert_passed(&launch(ranks, transport, device, |command| command), ranks);
    }
}

/// A number from Linux's account of the calling thread.
#[cfg(target_os = "linux")]
fn status(name: &str) -> usize {
    let text = std::fs::read_to_string("/proc/thread-self/status").unwrap();
    let value = text
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(':'));
    value
        .unwrap()
        .trim()
        .trim_end_matches(" kB")
        .parse()
        .unwrap()
}

/// The same numbers on every rank.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    /// Of such different sizes that the order of a sum shows.
    fn numbers(&mut self, len: usize) -> Vec<f64> {
        let number =
            |_| (self.below(2001) as f64 - 1000.0) / 7.0 * 2f64.powi(self.below(20) as i32);
        (0..len).map(number).collect()
    }

    /// This rank's count in an uneven cut of `len`.
    fn count(&mut self, world: &World, len: usize) -> usize {
        let mut cuts: Vec<_> = (1..world.size()).map(|_| self.below(len + 1)).collect();
        cuts.extend([0, len]);
        cuts.sort_unstable();
        cuts[world.rank() + 1] - cuts[world.rank()]
    }
}

fn bits(numbers: &[f64]) -> Vec<u64> {
    numbers.iter().map(|number| number.to_bits()).collect()
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, words: &str) {
    let error = result.err().expect("it is refused").to_string();
    assert!(error.contains(words), "{error}");
}
