//! When an error is reported, to whom, and what works afterwards.

use isotach::ErrorKind::{Assertion, OutOfRange};
use isotach::Result;
use isotach::prelude::*;

use crate::kernels::{bump, fail_from, mix, sum};
use crate::{assert_error, counting, private_device};

const N: usize = 20_000;

/// Runs a test on devices where nothing runs before a wait.
fn deferred(test: impl Fn(&Stream) -> Result<()>) {
    for name in Device::all().iter().map(Device::name) {
        test(&private_device(name).stream()).unwrap_or_else(|error| panic!("on {name}: {error}"));
    }
}

#[test]
fn an_error_names_the_kernel_the_item_the_call_and_the_argument() {
    deferred(|stream| {
        let x = stream.zeros::<u64>(N - 7)?;
        let mut y = stream.zeros::<u64>(N)?;
        let call = format!("errors.rs:{}", line!() + 1);
        mix(stream, N, 1, &x, &mut y)?;
        let words = [
            "`mix`",
            &call,
            "item 19993",
            "`x",
            "length 19993",
            "kernels.rs:",
        ];
        assert_error(stream.wait(), OutOfRange, &words);
        Ok(())
    });
}

#[test]
fn the_earliest_launch_wins_even_where_a_fused_one_fails_at_a_lower_item() {
    deferred(|stream| {
        let mut y = stream.zeros::<u64>(N)?;
        bump(stream, N, 1, &mut y)?;
        fail_from(stream, N, N - 3, &mut y)?;
        fail_from(stream, N, 0, &mut y)?;
        assert_error(stream.wait(), Assertion, &["item 19997", "too high"]);
        stream.wait()?;
        stream.fill(&mut y, 1)?;
        bump(stream, N, 2, &mut y)?;
        assert_eq!(y.to_vec()?, vec![5; N]);
        Ok(())
    });
}

#[test]
fn an_error_waits_through_flushes_events_and_full_batches() {
    deferred(|stream| {
        let mut y = stream.zeros::<u64>(4)?;
        let before = stream.record()?;
        fail_from(stream, 4, 2, &mut y)?;
        stream.flush()?;
        let after = stream.record()?;
        for _ in 0..3000 {
            fail_from(stream, 4, 1, &mut y)?;
        }
        stream.upload(&[1u8])?;
        before.wait()?;
        assert_error(after.elapsed_since(&before), Assertion, &["item 2"]);
        stream.wait()
    });
}

#[test]
fn a_read_of_anything_written_since_reports_it_in_place_of_the_wait() {
    deferred(|stream| {
        let earlier = stream.upload(&counting(4))?;
        let total = sum(stream, 4, &earlier)?;
        let mut y = stream.zeros::<u64>(4)?;
        let mut later = stream.zeros::<u64>(4)?;
        fail_from(stream, 4, 2, &mut y)?;
        bump(stream, 4, 1, &mut later)?;
        assert_eq!((earlier.to_vec()?, total.get()?), (counting(4), 6));
        assert_error(later.slice(1..)?.to_vec(), Assertion, &["item 2"]);
        stream.wait()?;
        assert_error(y.to_vec(), Assertion, &["item 2"]);
        Ok(())
    });
}

#[test]
fn a_buffer_made_after_a_failure_is_still_initialized() {
    deferred(|stream| {
        drop(stream.upload(&[7u8; 100])?);
        fail_from(stream, 1, 0, &mut stream.zeros::<u64>(1)?)?;
        let flags = stream.zeros::<bool>(100)?;
        assert_error(flags.to_vec(), Assertion, &[]);
        assert_eq!(flags.to_vec()?, [false; 100]);
        Ok(())
    });
}

#[test]
fn a_value_that_was_never_made_is_an_error_for_good() {
    deferred(|stream| {
        let mut y = stream.zeros::<u64>(4)?;
        let failed = sum(stream, 5, &y)?;
        let skipped = sum(stream, 4, &y)?;
        let error = assert_error(stream.wait(), OutOfRange, &["item 4"]);
        assert_eq!(
            (failed.get(), skipped.get()),
            (Err(error.clone()), Err(error.clone()))
        );
        bump(stream, 4, &skipped, &mut y)?;
        assert_eq!(stream.wait(), Err(error));
        // Their slots are used again.
        drop((failed, skipped));
        stream.fill(&mut y, 1)?;
        let totals = [sum(stream, 4, &y)?, sum(stream, 3, &y)?];
        assert_eq!([totals[0].get()?, totals[1].get()?], [4, 3]);
        Ok(())
    });
}

#[test]
fn other_streams_run_exactly_once_and_see_no_error() {
    deferred(|failing| {
        let other = failing.device().stream();
        let (mut x, mut y) = (failing.zeros::<u64>(N)?, other.zeros::<u64>(N)?);
        bump(&other, N, 1, &mut y)?;
        fail_from(failing, N, N - 1, &mut x)?;
        bump(&other, N, 1, &mut y)?;
        bump(failing, N, 1, &mut x)?;
        let total = sum(&other, N, &y)?;
        other.wait()?;
        assert_eq!((y.to_vec()?, total.get()?), (vec![4; N], 4 * N as u64));
        assert_error(failing.wait(), Assertion, &[]);
        Ok(())
    });
}

#[test]
fn what_another_stream_computes_from_a_failed_launch_is_not_read_silently() {
    type Read = fn(&Stream, &Buffer<u64>) -> Result<()>;
    let reads: [Read; 4] = [
        |other, x| sum(other, 4, x)?.get().map(drop),
        |other, x| mix(other, 4, 1, x, &mut [0; 4]),
        |other, x| other.copy(x, &mut [0; 4]),
        |other, x| {
            let (mut y, mut z) = (other.zeros(4)?, other.zeros(4)?);
            other.copy(x, &mut y)?;
            mix(other, 4, 1, &y, &mut z)?;
            drop(y);
            z.to_vec().map(drop)
        },
    ];
    deferred(|failing| {
        let other = failing.device().stream();
        for read in reads {
            let mut x = failing.zeros::<u64>(4)?;
            fail_from(failing, 4, 3, &mut x)?;
            assert_error(read(&other, &x), Assertion, &["item 3"]);
            failing.wait()?;
            read(&other, &failing.zeros(4)?)?;
        }
        Ok(())
    });
}

#[test]
fn a_host_slice_gets_its_error_from_the_launch() {
    deferred(|stream| {
        assert_error(fail_from(stream, 4, 1, &mut [0; 4]), Assertion, &["item 1"]);
        assert_error(sum(stream, 5, &[0; 4]), OutOfRange, &["item 4"]);
        assert_eq!(sum(stream, 4, &[1; 4])?.get()?, 4);
        Ok(())
    });
}

#[test]
fn what_a_dropped_stream_spoiled_still_reports_its_error() {
    deferred(|stream| {
        let mut y = stream.zeros::<u64>(4)?;
        fail_from(&stream.device().stream(), 4, 1, &mut y)?;
        stream.wait()?;
        assert_error(y.to_vec(), Assertion, &["item 1"]);
        Ok(())
    });
}
