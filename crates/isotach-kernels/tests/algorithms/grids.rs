//! The kernels that a GPU is given for each algorithm, from the log of the simulated CUDA driver.

#[path = "../../../isotach/tests/gpu/simulator/mod.rs"]
mod simulator;

use std::process::Command;
use std::{env, fs, thread};

use isotach::Result;
use isotach::prelude::*;
use isotach_kernels::cg::{Options, Solver};
use isotach_kernels::sort::sort;
use isotach_kernels::sparse::{Csr, Stencil};
use isotach_testing::test_needing;

use crate::words;

const LOG: &str = "SIMULATED_LOG";

/// A stream of the simulator. In a process that has none, it runs the calling test in one that has.
fn simulated() -> Option<Stream> {
    if env::var_os(LOG).is_some() {
        return Some(Device::open("cuda").unwrap().stream());
    }
    let log = tempfile::NamedTempFile::new().unwrap();
    let output = Command::new(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap()])
        .envs(simulator::variables("cuda"))
        // As many multiprocessors as an H100 has.
        .env("SIMULATED_CUDA_UNITS", "132")
        .env(LOG, log.path())
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(
        output.status.success() && text.contains("1 passed"),
        "{text}"
    );
    None
}

/// The name and the blocks of each kernel that some work runs, fills and copies included.
fn kernels(stream: &Stream, work: impl FnOnce() -> Result<()>) -> Vec<(String, usize)> {
    let read = || {
        stream
            .wait()
            .map(|()| fs::read_to_string(env::var_os(LOG).unwrap()).unwrap())
    };
    let before = read().unwrap().len();
    work().unwrap();
    let kernel = |line: &str| match Vec::from_iter(line.split(' '))[..] {
        ["ran", _, "kernel", name, blocks, _] => Some((name.to_owned(), blocks.parse().unwrap())),
        _ => None,
    };
    read().unwrap()[before..]
        .lines()
        .filter_map(kernel)
        .collect()
}

#[test_needing(cxx)]
fn a_scan_is_a_few_kernels_with_a_team_for_each_tile() -> Result<()> {
    let Some(stream) = simulated() else {
        return Ok(());
    };
    let cpu = Device::open("cpu")?.stream();
    for (len, count) in [(1000, 2), (1 << 14, 3), (1 << 15, 4), ((1 << 20) + 5000, 5)] {
        let data = Vec::from_iter((0..len).map(|i| 1.0 / (1 + i % 1009) as f32));
        let (input, mut output) = (stream.upload(&data)?, stream.zeros(len)?);
        let ran = kernels(&stream, || {
            stream.inclusive_scan(Sum, &input, &mut output).map(drop)
        });
        assert_eq!(ran.len(), count, "{ran:?}");
        assert_eq!(ran[count - 2].1, len / 1024 + 1, "{ran:?}");
        let mut expected = vec![0.0; len];
        cpu.inclusive_scan(Sum, &data, &mut expected)?;
        assert!(output.to_vec()? == expected, "{len}");
    }
    Ok(())
}

#[test_needing(cxx)]
fn every_pass_of_a_sort_has_a_team_for_each_tile() -> Result<()> {
    let Some(stream) = simulated() else {
        return Ok(());
    };
    // Each multiprocessor gets a team. 2²² keys take the simulator about 20 s.
    let len = env::var("SORTED_KEYS").map_or(132 << 10, |len| len.parse().unwrap());
    let mut expected = Vec::from_iter(words(len).into_iter().map(|word| word as u32));
    let mut keys = stream.upload(&expected)?;
    let mut ran = kernels(&stream, || sort(&stream, &mut keys));
    ran.retain(|(name, _)| name.starts_with("merge_tiles"));
    let tiles = len.div_ceil(1024);
    assert_eq!(ran.len() as u32, 1 + tiles.next_power_of_two().ilog2());
    // A multiprocessor holds 16 teams, and those stride over any further tiles.
    assert!(
        ran.iter().all(|&(_, blocks)| blocks == tiles.min(132 * 16)),
        "{ran:?}"
    );
    expected.sort_unstable();
    assert!(keys.to_vec()? == expected);
    Ok(())
}

#[test_needing(cxx)]
fn a_cg_iteration_is_three_kernels() -> Result<()> {
    let Some(stream) = simulated() else {
        return Ok(());
    };
    let a = Csr::laplacian(Stencil::FivePoint, 100)?;
    let mut solver = Solver::new(&stream, &a).unwrap();
    let (b, mut x) = (stream.upload(&a.row_sums()?)?, stream.zeros(a.rows())?);
    // The first solve also measures the device's costs, on some copies.
    let [_, few, more] = [12, 2, 12].map(|iterations| {
        let mut options = Options::default();
        options.max_iterations = Some(iterations);
        kernels(&stream, || {
            solver.solve(&stream, &b, &mut x, options).map(drop)
        })
    });
    assert_eq!(more.len() - few.len(), 3 * 10, "{more:?}");
    Ok(())
}
