//! Events, and the order of streams, threads and devices.

use std::time::{Duration, Instant};

use isotach::{ErrorKind, Event, Result};
use isotach_testing::test_needing;

use crate::launches::{dot, saxpy};
use crate::{counts, gpus, reference};

const N: usize = 1 << 16;

#[test_needing(gpu)]
fn events_lie_between_kernels_copies_and_fills() -> Result<()> {
    for stream in gpus() {
        let (other, host) = (stream.device().stream(), reference());
        let [mut x, mut y] = [stream.zeros::<f32>(N)?, stream.zeros(N)?];
        let (outside, before) = (Instant::now(), host.record()?);
        let mut events = vec![stream.record()?];
        stream.fill(&mut x, 2.0)?;
        events.push(stream.record()?);
        other.wait_for(&events[1])?;
        other.copy(&x, &mut y)?;
        events.push(other.record()?);
        stream.wait_for(&events[2])?;
        saxpy(&stream, N, 3.0, &x, &mut y)?;
        events.push(stream.record()?);
        host.wait_for(&events[3])?;
        let after = host.record()?;

        let mut sum = Duration::ZERO;
        for pair in events.windows(2) {
            let part = pair[1].elapsed_since(&pair[0])?;
            assert!(!part.is_zero());
            sum += part;
            let backwards = pair[0].elapsed_since(&pair[1]).unwrap_err();
            assert_eq!(backwards.kind(), ErrorKind::InvalidArgument);
        }
        assert_eq!(events[3].elapsed_since(&events[0])?, sum);
        assert!(sum <= outside.elapsed());
        // Another device's events are in order with these.
        events[0].elapsed_since(&before)?;
        after.elapsed_since(&events[3])?;
        assert!(y.to_vec()? == [8.0; N]);
    }
    Ok(())
}

#[test_needing(cuda | opencl)]
fn recording_does_not_wait_where_the_device_has_a_clock() -> Result<()> {
    for stream in gpus().filter(|stream| stream.device().name() != "wgpu") {
        let mut x = stream.zeros::<f32>(N)?;
        stream.wait()?;
        let (start, waits) = (stream.record()?, counts(&stream).waits);
        stream.fill(&mut x, 1.0)?;
        let end = stream.record()?;
        stream.device().stream().wait_for(&end)?;
        assert_eq!(counts(&stream).waits, waits);
        // More than one batch keeps.
        let later: Vec<Event> = (0..200).map(|_| stream.record()).collect::<Result<_>>()?;
        assert!(later[199].elapsed_since(&start)? >= end.elapsed_since(&start)?);
        assert_eq!(counts(&stream).waits, waits + 1);
    }
    Ok(())
}

#[test_needing(gpu)]
fn an_event_reports_only_the_failures_before_it() -> Result<()> {
    for stream in gpus() {
        let [x, mut y] = [stream.zeros::<f32>(9)?, stream.zeros(9)?];
        let before = stream.record()?;
        saxpy(&stream, 10, 1.0, &x, &mut y)?;
        let after = stream.record()?;
        before.wait()?;
        reference().wait_for(&after)?;
        assert_eq!(after.wait().unwrap_err().kind(), ErrorKind::OutOfRange);
        after.elapsed_since(&before)?;
        stream.wait()?;
    }
    Ok(())
}

#[test_needing(gpu)]
fn any_thread_may_launch_wait_and_drop() -> Result<()> {
    for stream in gpus() {
        let work = |scale: f32| {
            let (own, x) = (stream.device().stream(), stream.upload(&[scale; 64])?);
            let start = own.record()?;
            for _ in 0..20 {
                let (value, end) = (dot(&own, 64, &x, &x)?, own.record()?);
                assert_eq!(value.get()?, 64.0 * scale * scale);
                end.elapsed_since(&start)?;
            }
            Result::Ok(())
        };
        std::thread::scope(|scope| {
            let threads = [1.0, 2.0, 3.0].map(|scale| scope.spawn(move || work(scale)));
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap())
        })?;
        std::thread::spawn(move || drop(stream)).join().unwrap();
    }
    Ok(())
}
