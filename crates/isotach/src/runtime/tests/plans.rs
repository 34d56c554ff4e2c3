//! What is fused, where the barriers go, and what replays.

use super::kernels::*;
use super::remote::Remote;
use crate::{Buffer, Result, Stream};

const N: usize = 16;

/// The plan of some work on four buffers: each group's length, with `|` for a barrier.
fn plan(work: impl FnOnce(&Stream, &mut [Buffer<u64>; 4]) -> Result<()>) -> String {
    // With one channel, as on a CPU, a batch is not split among its streams.
    let (device, log) = Remote::with_channels(1);
    let stream = device.stream();
    let mut buffers = [(); 4].map(|()| stream.upload(&[1; 2 * N]).unwrap());
    work(&stream, &mut buffers)
        .and_then(|()| stream.wait())
        .unwrap();
    let batches = std::mem::take(&mut log.get().batches);
    let [(groups, _)] = &batches[..] else {
        panic!("one batch")
    };
    let groups = groups.iter().map(|group| {
        format!(
            "{}{}",
            if group.barrier { "| " } else { "" },
            group.records.len()
        )
    });
    groups.collect::<Vec<_>>().join(" ")
}

#[test]
fn launches_that_meet_at_own_elements_fuse_until_a_value_is_used() {
    let plan = plan(|stream, [a, b, c, _]| {
        mix(stream, N, 1, a, b)?;
        mix(stream, N, 1, &b.slice(..N)?, a)?;
        let total = bump_and_sum(stream, N, 1, a)?;
        sum(stream, N, b)?;
        bump(stream, N, &total, c)?;
        bump(stream, N, &total, a)
    });
    assert_eq!(plan, "4 | 2");
}

#[test]
fn any_other_meeting_is_a_barrier() {
    type Meeting = fn(&Stream, &mut Buffer<u64>, &mut Buffer<u64>) -> Result<()>;
    let meetings: [Meeting; 6] = [
        |stream, written, other| mix(stream, N, 1, &written.slice(1..)?, other),
        |stream, written, other| mix_reversed(stream, N, written, other),
        |stream, written, other| scatter(stream, N, other, written),
        |stream, written, _| bump(stream, 1..N + 1, 1, written),
        |stream, written, other| stream.copy(written, other),
        |stream, _, other| bump(&stream.device().stream(), N, 1, other),
    ];
    for meeting in meetings {
        let plan =
            plan(|stream, [a, b, ..]| bump(stream, N, 1, a).and_then(|()| meeting(stream, a, b)));
        assert_eq!(plan, "1 | 1");
    }
    let write_after_read = plan(|stream, [a, b, ..]| {
        mix_reversed(stream, N, a, b)?;
        bump(stream, N, 1, a)
    });
    assert_eq!(write_after_read, "1 | 1");
}

#[test]
fn views_fuse_only_if_they_index_alike() {
    let plan = plan(|stream, [a, b, ..]| {
        for shape in [[4, 8], [4, 8], [8, 4]] {
            mix_grid(
                stream,
                [4, 4],
                &a.reshape(shape)?,
                &mut b.reshape_mut(shape)?,
            )?;
        }
        mix_transposed(
            stream,
            [4, 4],
            &b.reshape([8, 4])?,
            &mut a.reshape_mut([8, 4])?,
        )
    });
    assert_eq!(plan, "2 | 1 | 1");
}

#[test]
fn independent_work_needs_no_barrier_until_it_is_used() {
    let early = plan(|stream, [a, b, c, d]| {
        stream.fill(&mut a.slice_mut(..N)?, 2)?;
        bump(stream, N - 1, 1, &mut a.slice_mut(N..)?)?;
        mix_reversed(stream, N, b, c)?;
        mix_reversed(stream, N, b, d)?;
        bump(stream, 3, 1, &mut c.slice_mut(N..)?)
    });
    assert_eq!(early, "1 1 2 | 1");
    let late = plan(|stream, [a, b, ..]| {
        stream.fill(a, 2)?;
        bump(stream, N, 1, b)?;
        mix(stream, N, 1, a, b)
    });
    assert_eq!(late, "1 | 2");
}

#[test]
fn a_step_replays_with_new_scalars_new_values_and_swapped_buffers() -> Result<()> {
    let (device, log) = Remote::open();
    let stream = device.stream();
    let mut buffers = [(); 3].map(|()| stream.upload(&[1; N]).unwrap());
    let mut total = stream.value(0)?;
    for step in 0..6 {
        let [a, b, _] = &mut buffers;
        mix(&stream, N, &total, a, b)?;
        // The fourth step aliases in another way.
        total = bump_and_sum(&stream, N, step, if step == 3 { a } else { b })?;
        stream.wait()?;
        buffers.rotate_left(1);
    }
    let replayed: Vec<_> = log.get().batches.iter().map(|batch| batch.1).collect();
    assert_eq!(replayed, [false, true, true, false, true, true]);
    Ok(())
}

#[test]
fn a_loop_with_no_wait_is_cut_where_it_repeats() -> Result<()> {
    for period in [3, 7, 100, 333, 700, 2689] {
        let (device, log) = Remote::open();
        let stream = device.stream();
        let mut y = stream.zeros::<u64>(N)?;
        const LAUNCHES: usize = 24_000;
        for launch in 0..LAUNCHES {
            let size = 1 + (launch % period).pow(3) % 1009 % N;
            bump(&stream, size, launch as u64, &mut y)?;
        }
        let replayed: Vec<_> = log.get().batches.iter().map(|batch| batch.1).collect();
        assert!(replayed.len() <= LAUNCHES / 500, "period {period}");
        let later = &replayed[replayed.len() / 2..];
        assert!(!later.contains(&false), "period {period}: {replayed:?}");
    }
    Ok(())
}
