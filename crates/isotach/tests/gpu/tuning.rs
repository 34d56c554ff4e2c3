//! The tuner and its table.

use std::fs;
use std::path::{Path, PathBuf};

use isotach::__private::tuning::{self, Row, conclude, raced, shapes};
use isotach::prelude::*;
use isotach::{DeviceOptions, ErrorKind, Result};
use isotach_testing::test_needing;

use crate::launches::{saxpy, teams};
use crate::{counts, detail, gpus, gpus_with, reference, run_tests};

const N: usize = 5000;

/// A table of this test's own, which is removed with all that lies beside it.
pub struct Table(PathBuf);

impl Table {
    pub fn new(text: &str) -> Self {
        let test = std::thread::current().name().unwrap().replace(':', "-");
        let folder =
            Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{test}-{}", std::process::id()));
        fs::create_dir_all(&folder).unwrap();
        let path = folder.join("table.csv");
        fs::write(&path, text).unwrap();
        Self(path)
    }

    pub fn gpus(&self, tune: bool) -> impl Iterator<Item = Stream> {
        gpus_with(DeviceOptions::new().table(&self.0).tune(tune))
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(self.0.parent().unwrap());
    }
}

#[kernel]
fn double(i: usize, x: &mut [u32], runs: &[Atomic<u32>]) {
    x[i] = 2 * x[i] + 1 + (x[i] >> 31);
    runs[i % 2].fetch_add(1);
}

#[kernel(reduce = Sum)]
fn inverses(i: usize, x: &[u32]) -> f32 {
    1.0 / (1 + x[i] % 1000) as f32
}

/// Steps whose result changes if anything runs twice, out of order or in another order of joins.
fn program(stream: &Stream, steps: usize) -> Result<(Vec<u32>, Vec<u32>)> {
    let (mut x, mut runs) = (
        stream.upload(&Vec::from_iter(0..N as u32))?,
        stream.zeros::<u32>(2)?,
    );
    let (mut sums, mut joins) = (Vec::new(), Vec::new());
    for _ in 0..steps {
        double(stream, N, &mut x, &mut runs)?;
        sums.push(inverses(stream, N, &x)?);
        joins.push(teams(stream, 60..70)?);
    }
    assert_eq!(runs.to_vec()?, [(steps * N / 2) as u32; 2]);
    let joins: Vec<_> = joins.iter().map(Value::get).collect::<Result<_>>()?;
    let sums = sums.iter().map(|sum| sum.get().map(f32::to_bits));
    Ok(([joins, x.to_vec()?].concat(), sums.collect::<Result<_>>()?))
}

/// Only an exact device rounds the sums as `reference` does.
#[track_caller]
fn assert_same(stream: &Stream, steps: usize, expected: &(Vec<u32>, Vec<u32>)) -> Result<()> {
    let (integers, sums) = program(stream, steps)?;
    let device = stream.device();
    assert!(
        integers == expected.0 && (sums == expected.1 || !device.is_exact()),
        "{device}"
    );
    Ok(())
}

#[test_needing(gpu)]
fn results_are_the_same_untuned_while_tuning_and_tuned() -> Result<()> {
    let (table, steps) = (Table::new(""), 60);
    let expected = program(&reference(), steps)?;
    for stream in table.gpus(true) {
        let device = stream.device();
        let outcomes = (0..100).find_map(|_| {
            assert_same(&stream, steps, &expected).unwrap();
            Some(conclude(device).unwrap())
                .filter(|all| all.iter().all(|(_, race)| !race.is_running))
        });
        let outcomes = outcomes.expect("the races end");
        assert!(
            outcomes
                .iter()
                .map(|(row, _)| &*row.kernel)
                .eq(["double", "inverses", "teams"])
        );
        assert!(outcomes[0].1.candidates.len() >= 4);
        for (_, race) in &outcomes {
            assert!((0..race.candidates.len()).all(|k| race.typical(k) > Some(0.0)));
        }

        // Once the races are over, batches are whole again.
        assert_same(&stream, steps, &expected)?;
        let (before, time) = (counts(&stream).submissions, raced(device)?);
        assert_same(&stream, steps, &expected)?;
        assert!(raced(device)? == time && counts(&stream).submissions - before <= 2);

        let is_twin = |twin: &Stream| twin.device().name() == device.name();
        let tuned = table.gpus(false).find(is_twin).unwrap();
        assert_same(&tuned, steps, &expected)?;
        let winners = outcomes.iter().map(|(row, _)| row.shape.to_string());
        assert_eq!(shapes(tuned.device())?, Vec::from_iter(winners));
        assert_same(&gpus().find(is_twin).unwrap(), steps, &expected)?;

        let (rows, backend) = (
            tuning::rows(&table.0).unwrap(),
            device.name().split(':').next().unwrap(),
        );
        for cost in ["(submission)", "(byte)"] {
            let is_kept = |row: &Row| {
                row.kernel == cost && row.device.starts_with(backend) && row.best_ns > Some(0.0)
            };
            assert!(rows.iter().any(is_kept), "{cost} of {device}");
        }
    }
    Ok(())
}

#[test_needing(gpu)]
fn a_single_launch_is_applied_exactly_once() -> Result<()> {
    let (table, expected) = (Table::new(""), program(&reference(), 1)?);
    for _ in 0..3 {
        table
            .gpus(true)
            .try_for_each(|stream| assert_same(&stream, 1, &expected))?;
    }
    Ok(())
}

#[test_needing(gpu)]
fn a_failure_while_tuning_is_the_failed_launchs() -> Result<()> {
    for stream in Table::new("").gpus(true) {
        let [x, mut y, mut z] = [(); 3].map(|()| stream.upload(&[1.0f32; 9]).unwrap());
        saxpy(&stream, 9, 1.0, &x, &mut z)?;
        stream.fill(&mut y, 0.0)?;
        let line = line!() + 1;
        saxpy(&stream, 10, 1.0, &x, &mut y)?;
        let error = stream.record()?.wait().unwrap_err();
        assert!(
            error.kind() == ErrorKind::OutOfRange
                && error.to_string().contains(&format!("rs:{line},")),
            "{error}"
        );
        assert_eq!(z.to_vec()?, [2.0; 9]);
    }
    Ok(())
}

#[test_needing(gpu)]
fn a_row_by_hand_sets_the_grid_and_changes_no_result() -> Result<()> {
    let expected = program(&reference(), 2)?;
    for stream in Table::new(
        "kernel,device,group_size,groups_per_unit,team_size,reduction\n*,,64,3,64,local\n",
    )
    .gpus(false)
    {
        assert_same(&stream, 2, &expected)?;
        let [x, mut y] = [stream.zeros::<f32>(1 << 17)?, stream.zeros(1 << 17)?];
        stream.wait()?;
        saxpy(&stream, 1 << 17, 1.0, &x, &mut y)?;
        stream.wait()?;
        if stream
            .device()
            .info()
            .details
            .iter()
            .all(|(key, _)| *key != "long loops")
        {
            assert_eq!(
                counts(&stream).groups as usize,
                3 * stream.device().info().compute_units
            );
        }
    }
    Ok(())
}

#[test_needing(gpu)]
fn a_team_whose_scratch_only_just_fits_is_given_no_more_threads() -> Result<()> {
    #[kernel]
    fn fits(i: usize, team: Team, len: usize, y: &mut [u64]) {
        let ones = team.scratch(len, 1u64);
        y[i] = team.reduce(Sum, len, |j| ones[j]);
    }
    for stream in Table::new("kernel,device,team_size\nfits,,256\n").gpus(false) {
        // There is room for the accumulators of 128 threads, and not of 256.
        let (len, mut y) = ((detail(&stream, "team scratch").unwrap() - 1600) / 8, [0]);
        fits(&stream, 1, len, &mut y)?;
        assert_eq!(y, [len as u64]);
    }
    Ok(())
}

#[test_needing(gpu)]
fn a_value_that_the_device_cannot_run_is_a_warning_with_its_line() -> Result<()> {
    const IN_CHILD: &str = "WARNS_IN_CHILD";
    if std::env::var_os(IN_CHILD).is_some() {
        let text =
            "kernel,device,group_size,groups_per_unit,team_size\ndouble,,48,0,\n\nteams,,,,4096\n";
        for stream in Table::new(text).gpus(false) {
            assert_same(&stream, 1, &program(&reference(), 1)?)?;
            assert_eq!(shapes(stream.device())?, ["default"; 3]);
        }
    } else {
        let printed = run_tests("a_value_that_the_device_cannot_run", &[(IN_CHILD, "1")]);
        for words in [
            "line 2: group_size is `48`, and the choices are 32, 64, 128",
            "line 2: groups_per_unit is `0`, and the choices are 1 to",
            "line 4: team_size is `4096`",
        ] {
            assert!(printed.contains(words), "{printed}");
        }
    }
    Ok(())
}

#[test_needing(gpu)]
fn the_costs_in_the_table_decide_when_an_idle_device_is_given_work() -> Result<()> {
    // A byte takes a nanosecond, and a launch touches 8,000.
    for (submission, early_after) in [(100, Some(1)), (600, Some(5)), (100_000, None)] {
        let table = Table::new(&format!(
            "kernel,device,size_log2,best_ns\n(submission),,,{submission}\n(byte),,20,1048576\n"
        ));
        for stream in table.gpus(false) {
            let [x, mut y] = [(); 2].map(|()| stream.upload(&[1.0f32; 1000]).unwrap());
            for launches in 1..=20 {
                saxpy(&stream, 1000, 1.0, &x, &mut y)?;
                let (submissions, after) = (counts(&stream).submissions, early_after.unwrap_or(99));
                // How many more there are depends on how fast the device is.
                assert_eq!(submissions.min(1), (launches >= after).into());
                assert!(submissions <= launches / after);
            }
            assert_eq!(y.to_vec()?, [21.0; 1000]);
        }
    }
    Ok(())
}
