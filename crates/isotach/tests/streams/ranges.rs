//! Lists, checkerboards and counts as a careless user gives them. The suite has their results.

use isotach::ErrorKind::{Assertion, InvalidArgument, OutOfRange};
use isotach::prelude::*;
use isotach::{DeviceOptions, Error};

use crate::kernels::{bump, fail_from, mix, mix_grid, sum};
use crate::{assert_error, counting, on_each_device, private_device};

#[test]
fn a_repeat_is_refused_wherever_the_list_lies() {
    on_each_device(|stream| {
        let words = ["index 7 is repeated", "positions 1 and 3"];
        let (list, far) = ([2u32, 7, 0, 7], [usize::MAX, 7, 1 << 40, 7]);
        assert_error(stream.indices(&list), InvalidArgument, &words);
        assert_error(stream.indices(&far), InvalidArgument, &words);
        let buffer = stream.upload(&list)?;
        assert_error(stream.indices(&buffer), InvalidArgument, &words);
        assert_eq!(stream.indices(&buffer.slice(..3)?)?.len(), 3);
        // A stride of 0 repeats one element.
        let one = ndarray::arr1(&[5u32]);
        let same = stream.indices(&one.broadcast(2).unwrap());
        assert_error(same, InvalidArgument, &["index 5"]);
        Ok(())
    });
}

#[test]
fn a_list_is_a_copy_that_outlives_its_source_and_its_owner() {
    on_each_device(|stream| {
        let (mut source, mut y) = (stream.upload(&[3u32, 1])?, stream.zeros(4)?);
        let nodes = stream.indices(&source)?;
        stream.fill(&mut source, 1)?;
        bump(stream, &nodes, 5, &mut y)?;
        drop((nodes, source));
        let _reused = stream.indices(&[0u32, 2])?;
        let backwards = ndarray::arr1(&[0usize, 9, 2]);
        let nodes = stream.indices(&backwards.slice(ndarray::s![..;-2]))?;
        bump(stream, &nodes, 1, &mut y)?;
        assert_eq!(y.to_vec()?, [1, 5, 1, 5]);
        Ok(())
    });
}

#[kernel]
fn number_rows(i: usize, runs: &mut Segments<u32>) {
    runs[i].fill(i as u32 + 1);
}

#[kernel]
fn postpone(i: usize, by: u32, starts: &mut [u32]) {
    starts[i] += by;
}

#[test]
fn starts_are_those_that_earlier_work_leaves_and_no_later_work_changes() {
    on_each_device(|stream| {
        let other = stream.device().stream();
        let (mut starts, mut y) = (stream.upload(&[0u32, 0, 2])?, stream.zeros(4)?);
        postpone(&other, 1..3, 1, &mut starts)?;
        let mut runs = y.segments_mut(&starts)?;
        postpone(&other, 2, 2, &mut starts)?;
        stream.copy(&[9, 0, 9], &mut starts)?;
        number_rows(stream, 2, &mut runs)?;
        drop((runs, starts));
        assert_eq!(y.to_vec()?, [1, 2, 2, 0]);
        Ok(())
    });
}

#[test]
fn a_range_of_another_device_is_refused() -> Result<()> {
    let [here, there] = ["cpu", "reference"].map(|name| private_device(name).stream());
    let (mut y, words) = (here.zeros(2)?, ["`range`", "another device (reference)"]);
    let launch = bump(&here, &there.indices(&[1u32])?, 1, &mut y);
    assert_error(launch, InvalidArgument, &words);
    let launch = bump(&here, &there.value(1)?, 1, &mut y);
    assert_error(launch, InvalidArgument, &words);
    assert_eq!(y.to_vec()?, [0, 0]);
    Ok(())
}

#[kernel(reduce = Sum)]
fn count_up_to(i: usize, most: usize) -> usize {
    assert!(i < most, "too many");
    1
}

#[test]
fn a_spoiled_count_runs_no_item_and_spoils_the_outputs() {
    on_each_device(|stream| {
        let mut y = stream.zeros(8)?;
        let launches = count_up_to(stream, 8, 5).and_then(|count| {
            assert_error(count.get(), Assertion, &["too many"]);
            bump(stream, &count, 1, &mut y)?;
            y.to_vec()
        });
        assert_error(launches, Assertion, &["too many"]);
        Ok(())
    });
}

#[test]
fn ranges_at_the_limits_of_usize_are_errors_or_empty() {
    on_each_device(|stream| {
        let (mut y, x) = (stream.zeros(3)?, stream.upload(&counting(3))?);
        let wait = |launch: Result<()>| launch.and_then(|()| stream.wait());
        let top = Checkerboard::new(usize::MAX - 3..usize::MAX, usize::MAX);
        let item = format!("at item {}:", usize::MAX - 2);
        assert_error(wait(bump(stream, top, 1, &mut y)), OutOfRange, &[&item]);
        let (start, end) = (2, 1);
        let reversed = Checkerboard::new(start..end, 0);
        assert_eq!(sum(stream, reversed, &x)?.get()?, 0);
        stream.fill(&mut y, 0)?;
        let launch = fail_from(stream, &stream.value(usize::MAX)?, 2, &mut y);
        let error: Error = wait(launch).unwrap_err();
        // A GPU refuses so long a range, as it does a plain one.
        let text = error.to_string();
        assert!(
            text.contains("at item 2:") || text.contains("cannot count"),
            "{text}"
        );
        Ok(())
    });
}

/// The CPU fuses, tiles and drops dead fills at once here, as it would in a long loop.
#[test]
fn fusion_tiling_and_dead_fills_leave_the_items_that_a_range_skips() -> Result<()> {
    let steps = |stream: Stream| {
        let (n, mut seen) = (61, Vec::new());
        let mut u = stream.upload_nd(&counting(n * n), [n, n], Layout::RowMajor)?;
        let mut v = stream.zeros_nd([n, n], Layout::RowMajor)?;
        let nodes = stream.indices(&Vec::from_iter((0..n * n).rev().step_by(3)))?;
        for step in 0..4 {
            stream.fill(&mut v, 9)?;
            for colour in [0, 1, step] {
                mix_grid(&stream, Checkerboard::new([1..n, 0..n], colour), &u, &mut v)?;
                mix_grid(&stream, [1..n, 0..n.div_ceil(2)], &v, &mut u)?;
            }
            let (mut x, mut y) = (u.reshape_mut([n * n])?, v.reshape_mut([n * n])?);
            mix(&stream, &nodes, 3, &x, &mut y)?;
            mix(&stream, nodes.len(), 5, &y, &mut x)?;
            let count = count_up_to(&stream, 1000, 1000)?;
            mix(&stream, &count, 7, &x, &mut y)?;
            seen.push((sum(&stream, &nodes, &y)?.get()?, y.to_vec()?));
        }
        Ok::<_, Error>(seen)
    };
    let wanted = steps(private_device("reference").stream())?;
    for threads in [1, 3] {
        let options = DeviceOptions::new().threads(threads).eager_cache(1 << 12);
        let device = Device::open_with("cpu", &options.batch(true))?;
        assert!(steps(device.stream())? == wanted, "on {threads} threads");
        assert!(isotach::__private::cpu_counts(&device).is_some_and(|[_, passes]| passes > 0));
    }
    Ok(())
}
