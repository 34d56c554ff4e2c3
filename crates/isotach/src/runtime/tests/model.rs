//! Runs the real streams under loom, over the interleavings of their locks.

use std::sync::Arc;

use super::kernels::{bump, fail_from, mix, sum};
use super::lock::IN_MODEL;
use super::remote::Remote;
use crate::Device;

/// Loom's own stacks are too small for a debug build's launches.
fn spawn<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> loom::thread::JoinHandle<T> {
    loom::thread::Builder::new()
        .stack_size(1 << 17)
        .spawn(work)
        .unwrap()
}

/// Checks a test, and that the device's memory is all freed afterwards.
fn model(test: fn(Device)) {
    IN_MODEL.set(true);
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(move || {
        let whole = spawn(move || {
            let (device, log) = Remote::open();
            test(device);
            assert_eq!(log.get().bytes, 0);
        });
        whole.join().unwrap();
    });
    IN_MODEL.set(false);
}

#[test]
fn memory_dropped_on_another_thread_is_not_reused_too_soon() {
    model(|device| {
        let stream = device.stream();
        let x = Arc::new(stream.upload(&[1u64, 2]).unwrap());
        let a = stream.value(10u64).unwrap();
        let mut y = stream.upload(&[0u64; 2]).unwrap();
        let theirs = (x.clone(), a.clone(), device.stream());
        let other = spawn(move || {
            let (x, a, stream) = theirs;
            drop((x, a));
            let mut z = stream.zeros::<u64>(2).unwrap();
            bump(&stream, 2, &stream.value(7).unwrap(), &mut z).unwrap();
            assert_eq!(z.to_vec().unwrap(), [7, 7]);
        });
        mix(&stream, 2, &a, &x, &mut y).unwrap();
        drop((x, a));
        stream.flush().unwrap();
        assert_eq!(y.to_vec().unwrap(), [10, 20]);
        other.join().unwrap();
    });
}

#[test]
fn a_read_fails_whoever_takes_the_error_and_other_streams_see_none() {
    model(|device| {
        let (failing, healthy) = (Arc::new(device.stream()), device.stream());
        let mut x = failing.upload(&[0u64; 2]).unwrap();
        let mut y = healthy.upload(&[1u64; 2]).unwrap();
        let shared = failing.clone();
        let other = spawn(move || {
            bump(&healthy, 2, 1, &mut y).unwrap();
            let total = sum(&healthy, 2, &y).unwrap();
            _ = shared.wait();
            assert_eq!((healthy.wait(), total.get()), (Ok(()), Ok(8)));
        });
        fail_from(&failing, 2, 1, &mut x).unwrap();
        failing.flush().unwrap();
        assert!(x.to_vec().is_err());
        other.join().unwrap();
        failing.wait().unwrap();
    });
}

#[test]
fn a_launch_on_a_shared_stream_gives_its_result_or_an_error() {
    model(|device| {
        let stream = Arc::new(device.stream());
        let [mut x, mut y] = [(); 2].map(|()| stream.upload(&[1u64; 2]).unwrap());
        let shared = stream.clone();
        let failing = spawn(move || {
            fail_from(&shared, 2, 1, &mut x).unwrap();
            _ = shared.wait();
        });
        bump(&stream, 2, 1, &mut y).unwrap();
        assert!(y.to_vec().ok().is_none_or(|y| y == [4, 4]));
        failing.join().unwrap();
    });
}
