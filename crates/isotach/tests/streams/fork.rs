//! A forked child works or gets an error. Each test forks a process of its own, with no other test in it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

use isotach::prelude::*;
use isotach::{DeviceOptions, ErrorKind};

use crate::assert_error;
use crate::child::in_child;
use crate::kernels::{bump, sum};

const N: usize = 20_000;

/// Runs `work` in a forked child, which then exits as usual.
fn forked(work: impl FnOnce() -> Result<()>) {
    let mut status = 0;
    // SAFETY: these calls touch only `status`. Whether the child can go on is what is tested.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            // Only a hang takes this long.
            libc::alarm(120);
            let outcome = catch_unwind(AssertUnwindSafe(|| work().unwrap()));
            std::process::exit(outcome.is_err().into());
        }
        assert_eq!(libc::waitpid(child, &raw mut status, 0), child);
    }
    assert_eq!(status, 0);
}

fn threaded() -> Result<Device> {
    Device::open_with("cpu", &DeviceOptions::new().threads(3))
}

fn works(device: &Device) -> Result<()> {
    let stream = device.stream();
    let mut y = stream.zeros(N)?;
    bump(&stream, N, 2, &mut y)?;
    assert_eq!(sum(&stream, N, &y)?.get()?, 2 * N as u64);
    Ok(())
}

#[test]
fn a_child_keeps_an_idle_cpu_with_its_buffers_and_its_queued_work() {
    in_child(&[("ISOTACH_PROFILE", "1")], || {
        let (stream, mut unused) = (threaded()?.stream(), Some(threaded()?));
        works(stream.device())?;
        works(unused.as_ref().unwrap())?;
        let mut y = stream.zeros(N)?;
        bump(&stream, N, 1, &mut y)?;
        let mut inherited = Some((stream, y));
        forked(|| {
            let (stream, mut y) = inherited.take().unwrap();
            bump(&stream, N, 1, &mut y)?;
            assert_eq!(y.to_vec()?, vec![4; N]);
            forked(|| works(stream.device()));
            drop(unused.take());
            works(&threaded()?)
        });
        assert_eq!(inherited.unwrap().1.to_vec()?, vec![1; N]);
        Ok(())
    });
}

static IS_HOLDING: AtomicBool = AtomicBool::new(false);
static SHOULD_HOLD: AtomicBool = AtomicBool::new(false);

#[portable]
#[derive(Clone, Copy)]
struct Slow(u64);

impl Default for Slow {
    fn default() -> Self {
        while SHOULD_HOLD.load(SeqCst) {
            IS_HOLDING.store(true, SeqCst);
            thread::sleep(Duration::from_millis(1));
        }
        Self(1)
    }
}

/// A kernel that can print runs as Rust compiled it, so each launch calls `default`.
#[kernel]
fn slow(i: usize, y: &mut [u64]) {
    if i > 0 {
        println!("item {i}");
    }
    y[i] = Slow::default().0;
}

/// Returns once another thread is in the middle of a launch, where it stays while `SHOULD_HOLD`.
fn hold(device: Device) -> thread::JoinHandle<Result<()>> {
    slow(&device.stream(), 1, &mut [0]).unwrap();
    SHOULD_HOLD.store(true, SeqCst);
    let holder = thread::spawn(move || slow(&device.stream(), 1, &mut [0]));
    while !IS_HOLDING.load(SeqCst) {
        thread::sleep(Duration::from_millis(1));
    }
    holder
}

#[test]
fn a_device_that_was_in_use_gives_an_error_and_can_be_opened_again() {
    in_child(&[], || {
        let stream = Device::open("cpu")?.stream();
        let mut inherited = Some((stream.zeros::<u64>(4)?, stream.value(1u64)?));
        let holder = hold(stream.device().clone());
        forked(|| {
            let (mut y, value) = inherited.take().unwrap();
            let outcomes = [
                bump(&stream, 4, &value.clone(), &mut y),
                stream.wait(),
                y.to_vec().map(drop),
                value.get().map(drop),
            ];
            for outcome in outcomes {
                assert_error(
                    outcome,
                    ErrorKind::Device,
                    &["forked", "open the device again"],
                );
            }
            works(&Device::open("cpu")?)
        });
        forked(|| Ok(()));
        SHOULD_HOLD.store(false, SeqCst);
        holder.join().unwrap()?;
        works(stream.device())
    });
}

#[test]
fn an_exit_does_not_wait_for_a_launch_that_never_ends() {
    in_child(&[], || {
        hold(Device::open("cpu")?);
        Ok(())
    });
}

#[test]
fn a_child_gets_an_error_from_a_gpu_and_works_on_every_other_device() {
    in_child(&[], || {
        let devices = Device::all();
        devices.iter().try_for_each(works)?;
        forked(|| {
            for device in &devices {
                let reopened = Device::open(device.name()).and_then(|again| works(&again));
                for outcome in [works(device), reopened] {
                    match device.info().shares_host_memory {
                        true => outcome?,
                        false => _ = assert_error(outcome, ErrorKind::Device, &["forked"]),
                    }
                }
            }
            works(&Device::best()?)
        });
        devices.iter().try_for_each(works)
    });
}
