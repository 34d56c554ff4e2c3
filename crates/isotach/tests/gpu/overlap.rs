//! What runs beside what, from the simulator's log. There, work that may overtake other work does.

use std::time::Duration;
use std::{env, fs, thread};

use isotach::Result;
use isotach::prelude::*;
use isotach_testing::test_needing;

use crate::launches::{dot, saxpy};
use crate::simulated::simulate;
use crate::tuning::Table;
use crate::{counts, gpus};

pub const LOG: &str = "SIMULATED_LOG";
const N: usize = 1000;
/// With these costs, every launch is long.
pub const ALL_LONG: &str =
    "kernel,device,size_log2,best_ns\n(submission),,,1\n(byte),,20,1048576\n";

/// Runs the calling test again on the simulator, in a process that has a log, unless this is that.
pub fn is_simulated(variables: &[(&str, &str)]) -> bool {
    if env::var_os(LOG).is_some() {
        return true;
    }
    let test = thread::current().name().unwrap().to_owned();
    let log = format!(
        "{}/{test}-{}.log",
        env!("CARGO_TARGET_TMPDIR"),
        std::process::id()
    );
    simulate(&test, &[variables, &[(LOG, &log)]].concat());
    fs::remove_file(log).unwrap();
    false
}

/// What the simulator logs during some work: its waits, its `saxpy`s, and its copies of `N` floats.
/// Streams 0 to 3 are the channels, and 4 copies.
fn logged(work: impl FnOnce() -> Result<()>) -> Vec<String> {
    let read = || fs::read_to_string(env::var_os(LOG).unwrap()).unwrap();
    let before = read().len();
    work().unwrap();
    let shorten = |line: &str| match Vec::from_iter(line.split(' '))[..] {
        ["waits", _] => Some(line.to_owned()),
        [what, stream, "kernel", name, ..] if name.starts_with("saxpy") => {
            Some(format!("{what} {stream} saxpy"))
        }
        [what, stream, copy, "4000"] => Some(format!("{what} {stream} {copy}")),
        _ => None,
    };
    read()[before..].lines().filter_map(shorten).collect()
}

/// Three buffers of ones, with nothing left in the device's queues.
fn ones(stream: &Stream) -> [Buffer<f32>; 3] {
    let buffers = [(); 3].map(|()| stream.upload(&[1.0f32; N]).unwrap());
    dot(stream, N, &buffers[0], &buffers[1])
        .unwrap()
        .get()
        .unwrap();
    buffers
}

#[test_needing(cxx)]
fn independent_streams_run_at_once_and_each_waits_for_its_own() -> Result<()> {
    if !is_simulated(&[]) {
        return Ok(());
    }
    let first = gpus().next().unwrap();
    let (second, [x, mut y, mut z]) = (first.device().stream(), ones(&first));
    let log = logged(|| {
        saxpy(&first, N, 1.0, &x, &mut y)?;
        saxpy(&second, N, 2.0, &x, &mut z)?;
        first.wait()
    });
    assert_eq!(
        log,
        [
            "queued 0 saxpy",
            "queued 1 saxpy",
            "waits 0",
            "ran 1 saxpy",
            "ran 0 saxpy"
        ]
    );

    // The halves of one buffer are independent too.
    let log = logged(|| {
        let (mut left, mut right) = y.split_at_mut(N / 2)?;
        saxpy(&first, N / 2, 1.0, &x, &mut left)?;
        saxpy(&second, N / 2, 1.0, &x, &mut right)?;
        second.wait()
    });
    assert_eq!(
        log,
        ["queued 0 saxpy", "queued 1 saxpy", "waits 1", "ran 1 saxpy"]
    );
    assert_eq!((y.to_vec()?, z.to_vec()?), (vec![3.0; N], vec![3.0; N]));
    Ok(())
}

#[test_needing(cxx)]
fn streams_that_share_memory_or_an_event_keep_their_order() -> Result<()> {
    if !is_simulated(&[]) {
        return Ok(());
    }
    let first = gpus().next().unwrap();
    let (second, [x, mut y, mut z]) = (first.device().stream(), ones(&first));
    let in_order = [
        "queued 0 saxpy",
        "queued 0 saxpy",
        "waits 0",
        "ran 0 saxpy",
        "waits 0",
        "ran 0 saxpy",
    ];
    // A read after a write, a write after a read, and an event alone.
    for case in 0..3 {
        let log = logged(|| {
            saxpy(&first, N, 1.0, if case == 1 { &z } else { &x }, &mut y)?;
            let event = first.record()?;
            if case == 2 {
                second.wait_for(&event)?;
            }
            saxpy(&second, N, 1.0, if case == 0 { &y } else { &x }, &mut z)?;
            second.wait()
        });
        let log = log.chunk_by(String::eq).flat_map(|same| match &*same[0] {
            "waits 0" => &same[..1],
            _ => same,
        });
        assert_eq!(Vec::from_iter(log), in_order, "case {case}");
    }
    assert_eq!((y.to_vec()?, z.to_vec()?), (vec![6.0; N], vec![5.0; N]));
    Ok(())
}

#[test_needing(cxx)]
fn copies_run_beside_the_kernels_that_do_not_use_their_memory() -> Result<()> {
    if !is_simulated(&[]) {
        return Ok(());
    }
    let stream = gpus().next().unwrap();
    let [mut x, mut y, mut z] = ones(&stream);
    let log = logged(|| {
        saxpy(&stream, N, 1.0, &x, &mut y)?;
        stream.copy(&[5.0; N], &mut z)?;
        assert_eq!(x.to_vec()?, [1.0; N]);
        stream.wait()
    });
    let beside = [
        "queued 0 saxpy",
        "queued 4 upload",
        "queued 4 download",
        "waits 4",
        "ran 4 upload",
        "ran 4 download",
        "waits 0",
        "ran 0 saxpy",
    ];
    assert_eq!(log, beside);

    let log = logged(|| {
        saxpy(&stream, N, 1.0, &x, &mut y)?;
        stream.copy(&[2.0; N], &mut x)?;
        saxpy(&stream, N, 1.0, &x, &mut z)?;
        stream.wait()
    });
    let in_order = [
        "queued 0 saxpy",
        "waits 0",
        "ran 0 saxpy",
        "queued 4 upload",
        "queued 0 saxpy",
        "waits 0",
        "ran 4 upload",
        "ran 0 saxpy",
    ];
    assert_eq!(log, in_order);
    assert_eq!((y.to_vec()?, z.to_vec()?), (vec![3.0; N], vec![7.0; N]));
    Ok(())
}

#[test_needing(cxx)]
fn a_busy_device_always_has_its_next_batch() -> Result<()> {
    if !is_simulated(&[]) {
        return Ok(());
    }
    let stream = gpus().next().unwrap();
    let [x, mut y, _] = ones(&stream);
    let log = logged(|| {
        (0..4).try_for_each(|_| saxpy(&stream, N, 1.0, &x, &mut y).and_then(|()| stream.flush()))
    });
    let (queued, waits, ran) = ("queued 0 saxpy", "waits 0", "ran 0 saxpy");
    assert_eq!(
        log,
        [queued, queued, waits, ran, queued, waits, ran, queued]
    );
    assert_eq!(y.to_vec()?, [5.0; N]);
    Ok(())
}

/// The submissions and the log of five long launches, with some work of the host's before each.
fn between_the_hosts_work() -> Result<(u64, Vec<String>)> {
    let stream = Table::new(ALL_LONG).gpus(false).next().unwrap();
    let [x, mut y, _] = ones(&stream);
    let before = counts(&stream).submissions;
    let log = logged(|| {
        (0..5).try_for_each(|_| {
            thread::sleep(Duration::from_millis(1));
            saxpy(&stream, N, 1.0, &x, &mut y)
        })
    });
    let submissions = counts(&stream).submissions - before;
    assert_eq!(y.to_vec()?, [6.0; N]);
    Ok((submissions, log))
}

#[test_needing(cxx)]
fn a_slow_device_is_given_two_early_batches_and_is_not_waited_for() -> Result<()> {
    if is_simulated(&[]) {
        assert_eq!(
            between_the_hosts_work()?,
            (2, vec!["queued 0 saxpy".to_owned(); 2])
        );
    }
    Ok(())
}

#[test_needing(cxx)]
fn a_device_that_keeps_up_is_polled_and_given_every_long_launch_at_once() -> Result<()> {
    if is_simulated(&[("SIMULATED_QUICK", "1")]) {
        let (submissions, log) = between_the_hosts_work()?;
        assert_eq!(submissions, 5);
        assert!(!log.iter().any(|line| line.starts_with("waits")), "{log:?}");
    }
    Ok(())
}
