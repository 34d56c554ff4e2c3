//! Deferred work gives what the same work would give one launch at a time.

use std::mem::forget;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::Instant;

use isotach::ErrorKind::InvalidArgument;
use isotach::Result;
use isotach::prelude::*;
use rayon::prelude::*;

use crate::kernels::{bump, bump_and_sum, mix, mix_reversed, sum};
use crate::{assert_error, counting, on_each_device, private_device};

const N: usize = 30_000;

#[test]
fn a_buffer_can_be_dropped_while_a_deferred_launch_needs_it() {
    on_each_device(|stream| {
        for elsewhere in [false, true] {
            let x = stream.upload(&counting(N))?;
            let mut y = stream.zeros::<u64>(N)?;
            mix(stream, N, &stream.value(1)?, &x, &mut y)?;
            if elsewhere {
                thread::spawn(move || drop(x)).join().unwrap();
            } else {
                drop(x);
            }
            // These would overwrite the memory if it had been given out again.
            let _successors = (stream.value(9u64)?, stream.upload(&vec![9u64; N])?);
            assert_eq!(y.to_vec()?, counting(N));
        }
        Ok(())
    });
}

#[test]
fn a_shifted_read_is_not_fused_with_the_write_before_it() {
    on_each_device(|stream| {
        let mut y = stream.upload(&counting(N + 2))?;
        let mut z = stream.zeros::<u64>(N)?;
        let (mut host_y, mut host_z) = (counting(N + 2), vec![0; N]);
        // An offset of 0 first, so that there is a fused plan to replay by mistake.
        for offset in [0, 1, 0, 2, 1] {
            stream.wait()?;
            bump(stream, N, 1, &mut y)?;
            mix(stream, N, 1, &y.slice(offset..offset + N)?, &mut z)?;
            bump(stream, N, 2, &mut y)?;
            host_y[..N].iter_mut().for_each(|y| *y = 3 * *y + 1);
            (0..N).for_each(|i| host_z[i] = 3 * host_z[i] + host_y[i + offset]);
            host_y[..N].iter_mut().for_each(|y| *y = 3 * *y + 2);
        }
        assert_eq!((y.to_vec()?, z.to_vec()?), (host_y, host_z));
        Ok(())
    });
}

#[test]
fn a_repeated_step_is_not_disturbed_by_unrelated_work() {
    on_each_device(|stream| {
        let run = |disturbed: bool| {
            let (mut a, mut b) = (stream.upload(&counting(N))?, stream.zeros::<u64>(N)?);
            let mut unrelated = Vec::new();
            for step in 0..12 {
                mix_reversed(stream, N, &a, &mut b)?;
                if disturbed && step % 3 > 0 {
                    unrelated.push(stream.zeros::<u64>(N - step % 2)?);
                    bump(stream, N - 1, 1, unrelated.last_mut().unwrap())?;
                    unrelated.truncate(2);
                }
                let total = bump_and_sum(stream, N, step as u64, &mut b)?;
                bump(stream, N, &total, &mut a)?;
                std::mem::swap(&mut a, &mut b);
                stream.wait()?;
            }
            a.to_vec()
        };
        assert_eq!(run(true)?, run(false)?);
        Ok(())
    });
}

/// Some steps whose result depends on `seed` and on their order.
fn checked_steps(stream: &Stream, seed: u64) -> Result<()> {
    const LEN: usize = 3000;
    let mut y = stream.zeros::<u64>(LEN)?;
    let mut expected = 0;
    for step in 0..10 {
        bump(stream, LEN, seed + step, &mut y)?;
        expected = 3 * expected + seed + step;
        if step % 4 == 1 {
            assert_eq!(sum(stream, LEN, &y)?.get()?, LEN as u64 * expected);
        }
    }
    assert_eq!(y.to_vec()?, vec![expected; LEN]);
    Ok(())
}

#[test]
fn eight_threads_launch_at_once() {
    on_each_device(|shared| {
        thread::scope(|scope| {
            for seed in 0..8 {
                scope.spawn(move || {
                    checked_steps(shared, seed).unwrap();
                    checked_steps(&shared.device().stream(), seed).unwrap();
                });
            }
        });
        Ok(())
    });
}

#[test]
fn rayons_workers_can_launch() {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(4)
        .build()
        .unwrap();
    on_each_device(|shared| {
        pool.install(|| {
            (0..8).into_par_iter().try_for_each(|seed| {
                let own = || checked_steps(&shared.device().stream(), seed);
                let (first, second) = rayon::join(|| checked_steps(shared, seed), own);
                first.and(second)
            })
        })
    });
}

#[test]
fn streams_that_share_a_buffer_are_ordered() {
    on_each_device(|first| {
        let second = first.device().stream();
        let (mut x, mut y) = (first.zeros::<u64>(N)?, second.zeros::<u64>(N)?);
        bump(first, N, 1, &mut x)?;
        mix_reversed(&second, N, &x, &mut y)?;
        first.fill(&mut x, 5)?;
        let total = sum(&second, N, &x)?;
        bump(first, N, &total, &mut y)?;
        assert_eq!(y.to_vec()?, vec![3 + 5 * N as u64; N]);
        Ok(())
    });
}

#[test]
fn events_time_the_work_between_them() {
    on_each_device(|stream| {
        let other = private_device("reference").stream();
        let mut y = stream.zeros::<u64>(N)?;
        let outside = Instant::now();
        let start = stream.record()?;
        bump(stream, N, 1, &mut y)?;
        let end = stream.record()?;
        other.wait_for(&end)?;
        let last = other.record()?;
        let (work, all) = (end.elapsed_since(&start)?, last.elapsed_since(&start)?);
        assert!(!work.is_zero() && work <= all && all <= outside.elapsed());
        assert!(end.elapsed_since(&end)?.is_zero());
        assert_error(
            start.elapsed_since(&end),
            InvalidArgument,
            &["before the start"],
        );
        end.wait()
    });
}

#[test]
fn memory_outlives_its_stream_and_its_device_handle() -> Result<()> {
    let stream = private_device("cpu").stream();
    let mut y = stream.zeros::<u64>(N)?;
    let total = bump_and_sum(&stream, N, 2, &mut y)?;
    drop(stream);
    assert_eq!(y.to_vec()?, vec![2; N]);
    drop(y);
    assert_eq!(total.get()?, 2 * N as u64);
    Ok(())
}

#[test]
fn forgetting_and_unwinding_leave_the_device_sound() -> Result<()> {
    let device = private_device("reference");
    let stream = device.stream();
    let mut y = stream.zeros::<u64>(4)?;
    let mut host = counting(4);
    mix(&stream, 4, 1, &host, &mut y)?;
    forget(bump_and_sum(&stream, 4, 1, &mut y)?);
    forget(stream);
    host.fill(99);
    let unwound = catch_unwind(AssertUnwindSafe(|| {
        let stream = device.stream();
        let ones = stream.upload(&[1u64; 4]).unwrap();
        mix(&stream, 4, 1, &ones, &mut y).unwrap();
        std::panic::resume_unwind(Box::new(()));
    }));
    assert!(unwound.is_err());
    assert_eq!(y.to_vec()?, [4, 13, 22, 31]);
    Ok(())
}
